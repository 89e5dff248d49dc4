/* A line of JSON about the whole, and one for each file and folder. */
#include "backup/manifest.h"

#include "base/json.h"

enum { BACKUP_FORMAT = 1 };

const char *manifest_root(Arena *arena, const char *backup, int root)
{
    return store_join(arena, backup, root ? arena_printf(arena, "outside/%d", root) : "lakehouse");
}

void manifest_sum(Manifest *manifest)
{
    BackupSummary *summary = &manifest->summary;
    summary->files = summary->bytes = 0;
    EACH (item, manifest->items) {
        summary->files += !item->is_folder;
        summary->bytes += item->copied.size;
    }
}

static void add_line(GString *text, json_object *line)
{
    g_string_append_c(g_string_append(text, json_plain_text(line)), '\n');
    json_object_put(line);
}

static json_object *item_json(const Item *item)
{
    json_object *line = json_object_new_object();
    json_set_integer(line, "root", item->root);
    json_set_string(line, item->is_folder ? "folder" : "file", item->path);
    if (item->is_folder)
        return line;
    json_set_integer(line, "size", item->copied.size);
    json_set_integer(line, "modified", item->copied.modified);
    json_set_integer(line, "xxh3", (int64_t)item->copied.hash);
    if (item->copied.is_private)
        json_set_boolean(line, "private", true);
    return line;
}

bool manifest_write(const Manifest *manifest, const char *backup, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    GString *text = arena_string(arena);
    json_object *head = json_object_new_object();
    json_set_integer(head, "format", BACKUP_FORMAT);
    json_set_string(head, "lakehouse", manifest->summary.home);
    json_set_integer(head, "time", manifest->summary.time);
    json_object_object_add(head, "outside", json_of_options(manifest->summary.outside));
    json_object_object_add(head, "left_out", json_of_names(manifest->summary.left_out));
    json_set_integer(head, "items", manifest->items.len);
    add_line(text, head);
    EACH (item, manifest->items)
        add_line(text, item_json(item));
    return store_replace(store_join(arena, backup, MANIFEST_FILE), text->str, text->len, err);
}

static bool read_names(Arena *arena, const json_object *list, Names *names)
{
    *names = json_names(arena, list);
    EACH (name, *names)
        if (!*name)
            return false;
    return json_object_is_type(list, json_type_array);
}

static bool stays_inside(const char *path)
{
    g_autofree char *framed = g_strconcat("/", path, "/", NULL);
    return *path != '/' && !strstr(framed, "/../");
}

static bool read_outside(Arena *arena, json_object *folders, Options *outside)
{
    if (!json_object_is_type(folders, json_type_object))
        return false;
    json_object_object_foreach (folders, folder, usual) {
        PUSH(arena, *outside, (Option){ folder, json_object_get_string(usual) });
        if (!usual || !stays_inside(LAST(*outside).value) || !strchr(folder, '/'))
            return false;
    }
    return true;
}

static bool read_item(Arena *arena, const char *text, Manifest *manifest)
{
    json_object *line = json_tokener_parse(text);
    const char *folder = json_string(line, "folder");
    Item item = { json_integer(line, "root", -1),
                  arena_strdup(arena, folder ?: json_string(line, "file")),
                  folder,
                  { json_integer(line, "size", 0), json_integer(line, "modified", 0),
                    json_integer(line, "xxh3", 0), json_boolean(line, "private") } };
    json_object_put(line);
    PUSH(arena, manifest->items, item);
    return item.path && stays_inside(item.path) && item.root >= 0 &&
           item.root <= manifest->summary.outside.len;
}

Manifest *manifest_read(Arena *arena, const char *backup, Error *err)
{
    const char *path = store_join(arena, backup, MANIFEST_FILE);
    if (!store_exists(path)) {
        fail(err, "BACKUP_NOT_FOUND", NOWHERE, "%s holds no finished backup", backup);
        return error_hint(err, "Name a folder for which `lochan backup` ended without an error.");
    }
    char *rest = store_read(arena, path, NULL, err);
    if (!rest)
        return NULL;
    json_object *head = OWN(arena, json_tokener_parse(strsep(&rest, "\n")), json_object_put);
    if (json_integer(head, "format", 0) > BACKUP_FORMAT)
        return fail(err, "UNSUPPORTED_FORMAT_VERSION", NOWHERE, "a newer lochan made the backup %s",
                    backup);
    Manifest *manifest =
        NEW(arena, Manifest, { json_string(head, "lakehouse"), json_integer(head, "time", 0) });
    bool valid = manifest->summary.home &&
                 read_outside(arena, json_member(head, "outside"), &manifest->summary.outside) &&
                 read_names(arena, json_member(head, "left_out"), &manifest->summary.left_out);
    while (valid && rest && *rest)
        valid = read_item(arena, strsep(&rest, "\n"), manifest);
    if (!valid || manifest->items.len != json_integer(head, "items", -1))
        return fail(err, "BACKUP_DAMAGED", NOWHERE, "%s is damaged", path);
    manifest_sum(manifest);
    return manifest;
}

bool backup_check_empty(const char *folder, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Names names;
    if (!store_list_names(arena, folder, &names, err) || !names.len)
        return !err->code;
    fail(err, "PATH_ALREADY_EXISTS", NOWHERE, "%s is not empty", folder);
    return error_hint(err, "Name a new folder. Nothing is ever written over.");
}
