/* lochan's own logs. Stars take the place of the value, byte for byte, so that a file can be
 * written over while others append to it, and JSON stays valid. */
#include "erase/erasure.h"

#include "base/json.h"
#include "catalog/audit.h"
#include "catalog/erasures.h"
#include "delta/archive.h"
#include "store/store.h"

static Bytes line_around(Bytes text, const char *at)
{
    const char *before = memrchr(text.data, '\n', at - text.data);
    return bytes_between(before ? before + 1 : text.data,
                         memchr(at, '\n', bytes_end(text) - at) ?: bytes_end(text));
}

/* In a line of JSON, the inside of the string that holds the place; NULL data if none does. */
static Bytes string_around(Bytes line, const char *place)
{
    const char *start = NULL;
    for (const char *at = line.data; at < bytes_end(line); at += 1 + (*at == '\\')) {
        if (*at != '"')
            continue;
        if (at >= place)
            return start ? bytes_between(start, at) : (Bytes){ 0 };
        start = start ? NULL : at + 1;
    }
    return start ? bytes_between(start, bytes_end(line)) : (Bytes){ 0 };
}

/* As in `id = 42` and `"id":42`. */
static bool follows_key_column(const Erasure *erasure, Bytes text, const char *at)
{
    for (int word = 0; word < 2; word++) {
        while (at > text.data && (strchr(" \"'`=:(<>\\", at[-1]) ||
                                  (at - text.data >= 4 && memcmp(at - 4, "\\040", 4) == 0)))
            at -= at[-1] == '0' ? 4 : 1;
        if (!word && at - text.data > 2 && bytes_is((Bytes){ at - 2, 2 }, "in") &&
            mention_stands_alone(text, (Bytes){ at - 2, 2 }))
            at -= 2;
    }
    EACH (stop, erasure->stops)
        EACH (key, (*stop)->keys) {
            ptrdiff_t length = strlen(LAST(key->path));
            Bytes name = { at - MIN(length, at - text.data), MIN(length, at - text.data) };
            if (bytes_is(name, LAST(key->path)) && mention_stands_alone(text, name))
                return true;
        }
    return false;
}

/* What goes with a mention: a row that an error quotes in braces, or that a task has shown. */
static Bytes extent_of(const Erasure *erasure, Bytes text, Bytes mention)
{
    Bytes part = line_around(text, mention.data);
    bool is_json =
        part.length > 1 && (memcmp(part.data, "{\"", 2) == 0 || memcmp(part.data, "[\"", 2) == 0 ||
                            memcmp(part.data, "[{", 2) == 0);
    if (is_json)
        part = string_around(part, mention.data);
    if (!part.data || bytes_end(part) < bytes_end(mention) ||
        !(value_is_distinctive(mention) || follows_key_column(erasure, part, mention.data)))
        return (Bytes){ 0 };
    if (!is_json && *part.data == '|')
        return part;
    const char *open = memchr(part.data, '{', mention.data - part.data);
    const char *close = memrchr(bytes_end(mention), '}', bytes_end(part) - bytes_end(mention));
    return open && close ? bytes_between(open + 1, close) : mention;
}

bool logs_redact(void *data, char *text, size_t length)
{
    const Erasure *erasure = data;
    Bytes all = { text, length };
    bool changed = false;
    for (int i = erasure->spellings.len; i-- > 0;) { /* the most escaped first */
        Bytes mention = { erasure->spellings.items[i], strlen(erasure->spellings.items[i]) };
        for (const char *at = text; (at = bytes_find(bytes_between(at, text + length), mention));
             at++) {
            Bytes found = { at, mention.length };
            found =
                mention_stands_alone(all, found) ? extent_of(erasure, all, found) : (Bytes){ 0 };
            if (found.data)
                changed = memset(text + (found.data - text), '*', found.length);
        }
    }
    return changed;
}

/* The audit log is all that knows where they went. */
static void note_backup(Erasure *erasure, Bytes line)
{
    static const char action[] = "\"action_name\":\"BACKUP\"";
    if (!bytes_find(line, string_bytes(action)))
        return;
    g_autofree char *text = g_strndup(line.data, line.length);
    json_object *record = json_parse(erasure->arena, text);
    const char *folder = json_string(record, "object_name");
    if (folder && g_strcmp0(json_string(json_member(record, "response"), "result"), "OK") == 0)
        erasure_note(erasure, &erasure->report->outside,
                     "the backup %s of %s, which brings the person back if it is restored", folder,
                     json_string(record, "event_date") ?: "some day");
}

static bool erase_file(Erasure *erasure, const char *path, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    size_t size;
    char *text = store_read(arena, path, &size, err);
    if (!text)
        return false;
    int64_t count = 0;
    for (char *line = text, *end; line < text + size; line = end + 1) {
        end = memchr(line, '\n', text + size - line) ?: text + size;
        count += logs_redact(erasure, line, end - line);
        note_backup(erasure, bytes_between(line, end));
    }
    erasure->report->log_entries += count;
    return !count || !erasure->removes || store_overwrite(path, text, size, true, err);
}

static bool erase_folder(Erasure *erasure, const char *folder, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    StoreEntries entries;
    if (!store_list(arena, folder, &entries, err))
        return false;
    EACH (entry, entries)
        if (!entry->is_link && !(entry->is_folder ? erase_folder : erase_file)(
                                   erasure, store_join(arena, folder, entry->name), err))
            return false;
    return true;
}

bool logs_erase(Erasure *erasure, Error *err)
{
    Arena *arena = erasure->arena;
    Catalog *catalog = erasure->session->catalog;
    const char *history = store_join(arena, catalog_home(catalog), "sql_history");
    EACH (stop, erasure->stops)
        EACH (site, (*stop)->sites)
            if (!erase_folder(erasure, store_join(arena, (*site)->location, COMMIT_ARCHIVE_FOLDER),
                              err))
                return false;
    return erase_folder(erasure, audit_folder(arena, catalog), err) &&
           erase_folder(erasure, store_join(arena, catalog_home(catalog), "Jobs"), err) &&
           (!store_exists(history) || erase_file(erasure, history, err)) &&
           erasures_redact_logs(catalog, erasure->spellings, logs_redact, erasure, erasure->removes,
                                &erasure->report->log_entries, err);
}
