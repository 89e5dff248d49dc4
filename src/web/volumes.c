/* web/volumes.c: keeps paths inside volumes, streams uploads to disk, and reads CSV files. */
#include "web/volumes.h"

#include "bind/access.h"
#include "store/remote.h"
#include "web/query.h"

#include <errno.h>
#include <unistd.h>

enum {
    MOST_LISTED = 2000,
    WRITE_BYTES = 1 << 20,
    PREVIEW_ROWS = 50,
    LOAD_SECONDS = 3600,
    VOLUME_PARTS = 4 /* Volumes, catalog, schema, volume */
};

struct Upload {
    const char *draft, *target;
    StoreWriter *writer;
    GString *unwritten;
    int64_t written;
};

static bool is_plain_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (g_ascii_iscntrl(*at))
            return false;
    return *name && strlen(name) <= NAME_MAX && !g_str_equal(name, ".") && !g_str_equal(name, "..");
}

/* Where the request's `path` is in the store. */
static const char *find_place(const Exchange *exchange, Privilege privilege, bool is_file,
                              Error *err)
{
    const char *path = exchange_require(exchange, "path", err);
    if (!path)
        return NULL;
    bool valid = g_str_has_prefix(path, "/Volumes/") && strlen(path) < PATH_MAX / 2;
    g_auto(GStrv) parts = g_strsplit(valid ? path + 1 : "", "/", -1);
    for (char **part = parts; *part; part++)
        valid &= is_plain_name(*part) || (!is_file && !**part && !part[1]);
    if (!valid || g_strv_length(parts) < VOLUME_PARTS + is_file) {
        fail(err, "INVALID_VOLUME_PATH", NOWHERE, "the path is not that of a %s in a volume",
             is_file ? "file" : "folder");
        return error_hint(err, "Write /Volumes/catalog/schema/volume/..., without `..`.");
    }
    return access_path(exchange->arena, exchange->session, privilege, path, err);
}

static int folders_then_newest(const void *first, const void *second)
{
    const StoreEntry *a = first, *b = second;
    if (a->is_folder != b->is_folder)
        return b->is_folder - a->is_folder;
    if (!a->is_folder && a->modified != b->modified)
        return a->modified > b->modified ? -1 : 1;
    return strcmp(a->name, b->name);
}

bool volumes_list(Exchange *exchange, Error *err)
{
    const char *folder = find_place(exchange, PRIVILEGE_READ_VOLUME, false, err);
    StoreEntries entries = { 0 };
    if (!folder || !store_list(exchange->arena, folder, &entries, err))
        return false;
    if (entries.len)
        qsort(entries.items, entries.len, sizeof *entries.items, folders_then_newest);
    json_object *reply = reply_object(exchange), *files = json_add_array(reply, "files");
    int total = 0;
    EACH (entry, entries) {
        if (*entry->name == '.' || ++total > MOST_LISTED)
            continue;
        json_object *file = json_push_object(files);
        json_set_string(file, "name", entry->name);
        json_set_boolean(file, "is_folder", entry->is_folder);
        json_set_integer(file, "size", entry->size);
        json_set_time(file, "modified", entry->modified);
    }
    json_set_integer(reply, "total", total);
    return true;
}

static bool fail_taken(const Exchange *exchange, Error *err)
{
    return fail(err, "PATH_ALREADY_EXISTS", NOWHERE, "%s exists", exchange_text(exchange, "path"));
}

bool volumes_begin_upload(Exchange *exchange, Error *err)
{
    Arena *arena = exchange->arena;
    const char *target = find_place(exchange, PRIVILEGE_WRITE_VOLUME, true, err);
    if (!target)
        return false;
    if (g_file_test(target, G_FILE_TEST_IS_DIR) ||
        (store_exists(target) && !exchange_flag(exchange, "replace", false)))
        return fail_taken(exchange, err);
    /* Readers and triggers pass over a hidden name. */
    const char *draft =
        arena_printf(arena, "%s/.%s.tmp", store_parent(arena, target), store_unique_name(arena));
    StoreWriter *writer = store_create(arena, draft, err);
    if (writer)
        exchange->upload = NEW(arena, Upload, store_delete_later(arena, draft), target, writer,
                               arena_string(arena));
    return writer;
}

static bool flush(Upload *upload, Error *err)
{
    GString *unwritten = upload->unwritten;
    if (!store_write_at(upload->writer, upload->written, unwritten->str, unwritten->len, err))
        return false;
    upload->written += unwritten->len;
    g_string_truncate(unwritten, 0);
    return true;
}

bool upload_write(Upload *upload, const char *data, size_t size, Error *err)
{
    g_string_append_len(upload->unwritten, data, size);
    return upload->unwritten->len < WRITE_BYTES || flush(upload, err);
}

/* Of two uploads under one name, only one can make the link. */
static bool publish_new(const Exchange *exchange, const Upload *upload, Error *err)
{
    bool is_taken;
    if (store_is_remote(upload->target))
        return store_lock_folder(exchange->arena, store_parent(exchange->arena, upload->target),
                                 false, err) &&
               store_find(upload->target, &is_taken, err) &&
               (is_taken ? fail_taken(exchange, err)
                         : store_rename(upload->draft, upload->target, err));
    if (link(upload->draft, upload->target) == 0)
        return store_delete(upload->draft, err) &&
               store_sync_folder(store_parent(exchange->arena, upload->target), err);
    return errno == EEXIST ? fail_taken(exchange, err)
                           : (bool)fail_errno(err, "create", upload->target);
}

bool volumes_finish_upload(Exchange *exchange, Error *err)
{
    Upload *upload = exchange->upload;
    if (!flush(upload, err) || !store_finish(upload->writer, err) ||
        !(exchange_flag(exchange, "replace", false)
              ? store_rename(upload->draft, upload->target, err)
              : publish_new(exchange, upload, err)))
        return false;
    const Session *session = exchange->session;
    audit_note(session->catalog, (AuditEvent){ session->user, session->way_in, "UPLOAD",
                                               exchange_text(exchange, "path") });
    exchange->status = MHD_HTTP_CREATED;
    json_set_integer(reply_object(exchange), "size", upload->written);
    return true;
}

/* `types` is an object from column to type, for those that are not to be inferred. */
static const char *schema_hints(const Exchange *exchange, Error *err)
{
    Arena *arena = exchange->arena;
    Options types = { 0 };
    if (!exchange_options(exchange, "types", &types, err))
        return NULL;
    Names hints = { 0 };
    EACH (type, types)
        PUSH(arena, hints, arena_printf(arena, "%s %s", name_quote(arena, type->key), type->value));
    return names_join(arena, hints, ", ");
}

/* Runs `opening` followed by a query of the file. What the user wrote goes in as parameters. A
 * record that does not fit is an error, so that a table never lacks any. */
static bool query_csv(Exchange *exchange, const char *opening, Error *err)
{
    Arena *arena = exchange->arena;
    const char *file = find_place(exchange, PRIVILEGE_READ_VOLUME, true, err);
    const char *hints = file ? schema_hints(exchange, err) : NULL;
    if (!hints)
        return false;
    StoreEntry entry;
    bool exists = store_stat(file, &entry, err);
    if (!exists && !error_is(err, "PATH_NOT_FOUND"))
        return false;
    if (!exists || entry.is_folder) /* else it would be taken for a glob */
        return fail(err, "PATH_NOT_FOUND", NOWHERE, "there is no such file");
    Options parameters =
        VEC_OF(arena, Options, { "path", exchange_text(exchange, "path") },
               { "header", exchange_flag(exchange, "header", true) ? "true" : "false" },
               { "hints", hints }, { "separator", exchange_text(exchange, "separator") ?: "" },
               { "table", exchange_text(exchange, "table") ?: "" });
    const char *sql =
        arena_printf(arena,
                     "%s SELECT * FROM read_files(:path, format => 'csv', header => :header, "
                     "mode => 'FAILFAST', schemaEvolutionMode => 'none'%s%s)",
                     opening, *hints ? ", schemaHints => :hints" : "",
                     *options_get(parameters, "separator") ? ", sep => :separator" : "");
    return query_run(
        exchange,
        (WebQuery){ sql, .parameters = parameters, .rows = PREVIEW_ROWS, .seconds = LOAD_SECONDS },
        err);
}

bool volumes_preview_csv(Exchange *exchange, Error *err)
{
    return query_csv(exchange, "", err);
}

bool volumes_load_csv(Exchange *exchange, Error *err)
{
    if (!exchange_require(exchange, "table", err))
        return false;
    bool loaded = query_csv(exchange, "CREATE TABLE IDENTIFIER(:table) AS", err);
    if (loaded || !error_is(err, "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES"))
        return loaded;
    error_clear(err);
    return query_csv(exchange,
                     "CREATE TABLE IDENTIFIER(:table) "
                     "TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS",
                     err);
}
