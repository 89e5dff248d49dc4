/* The archive is files of JSON lines, each named for its last version. Two writers may copy the
 * same commits, so files can overlap. */
#include "delta/archive.h"

#include "base/json.h"
#include "delta/history.h"
#include "delta/log.h"
#include "store/store.h"

enum { MOST_FILE_BYTES = 16 << 20 };

static bool list_archive(Arena *arena, const DeltaSnapshot *table, Names *files, Error *err)
{
    Names names;
    if (!store_list_names(arena, store_join(arena, table->location, COMMIT_ARCHIVE_FOLDER), &names,
                          err))
        return false;
    *files = (Names){ 0 };
    EACH (name, names)
        if (log_version_of(*name) >= 0 && g_str_has_suffix(*name, ".json"))
            PUSH(arena, *files, *name);
    return true;
}

static bool visit_log(const DeltaSnapshot *table, int64_t version, CommitVisitor *visit, void *data,
                      Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    json_object *info = delta_commit_info(arena, table, version, err);
    if (info)
        visit(data, info);
    return info || !err->code;
}

static bool visit_file(const char *path, int64_t last, int64_t *next, CommitVisitor *visit,
                       void *data, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    char *text = store_read(arena, path, NULL, err), *line;
    if (!text)
        return false;
    while ((line = strsep(&text, "\n")) && *line) {
        json_object *info = json_tokener_parse(line);
        int64_t version = json_integer(info, "version", -1);
        if (version >= *next && version <= last) {
            visit(data, info);
            *next = version + 1;
        }
        json_object_put(info);
        if (version < 0) {
            fail(err, "COMMIT_HISTORY_DAMAGED", NOWHERE, "%s is damaged", path);
            return error_hint(err, "Restore it from a backup, or delete it to read the rest.");
        }
    }
    return true;
}

bool delta_visit_commits(const DeltaSnapshot *table, CommitVisitor *visit, void *data, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Names files;
    int64_t next = 0;
    if (!list_archive(arena, table, &files, err))
        return false;
    EACH (file, files)
        if (!visit_file(
                arena_printf(arena, "%s/" COMMIT_ARCHIVE_FOLDER "/%s", table->location, *file),
                table->version, &next, visit, data, err))
            return false;
    for (next = MAX(next, log_earliest_commit(table)); next <= table->version; next++)
        if (!visit_log(table, next, visit, data, err))
            return false;
    return true;
}

/* A statement's parameters hold its values, which are not to outlive the log. */
static void add_line(void *lines, json_object *info)
{
    json_object_object_del(info, "operationParameters");
    g_string_append_c(g_string_append(lines, json_plain_text(info)), '\n');
}

bool delta_archive_commits(const DeltaSnapshot *table, int64_t cutoff, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Names files;
    if (!list_archive(arena, table, &files, err))
        return false;
    int64_t next = files.len ? log_version_of(LAST(files)) + 1 : 0;
    if (next > table->version || log_commit_time(table->location, next) > cutoff)
        return true;
    GString *lines = arena_string(arena);
    for (next = MAX(next, log_earliest_commit(table)); next <= table->version; next++) {
        if (!visit_log(table, next, add_line, lines, err))
            return false;
        if (next < table->version && lines->len < MOST_FILE_BYTES)
            continue;
        const char *path =
            arena_printf(arena, "%s/" COMMIT_ARCHIVE_FOLDER "/%020" G_GINT64_FORMAT ".json",
                         table->location, next);
        if (!store_put_if_absent(path, lines->str, lines->len, err))
            return false;
        g_string_truncate(lines, 0);
    }
    return true;
}
