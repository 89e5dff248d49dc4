/* The holds are locks on two folders that every lakehouse has. An erasure keeps the first while it
 * waits for the second, so that batches which overlap cannot keep it waiting for ever. */
#include "catalog/erasures.h"

#include "catalog/entries.h"
#include "store/store.h"

#include <stdatomic.h>

static atomic_int process_holds;

const char *erasures_secret(Arena *arena, Catalog *catalog, Error *err)
{
    Rows rows = { 0 };
    return database_run(arena, catalog, "SELECT secret FROM erasure_secret", NULL, &rows, err) &&
                   (rows.len ||
                    fail(err, "CATALOG_ERROR", NOWHERE, "%s has lost its secret", catalog->file))
               ? rows.items[0][0]
               : NULL;
}

static const char *generation_path(Arena *arena, const Catalog *catalog)
{
    return store_join(arena, catalog->home, "locks/erased");
}

bool erasures_change(Catalog *catalog, ErasedKeys keys, bool remembers, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (!store_replace(generation_path(arena, catalog), "\n", 1, err) ||
        !database_begin(catalog, err))
        return false;
    const char *sql = remembers ? "INSERT OR IGNORE INTO erasures VALUES (?, ?, ?)"
                                : "DELETE FROM erasures WHERE (target, path, print) = (?, ?, ?)";
    bool done = true;
    EACH (key, keys)
        done =
            done && database_run(NULL, catalog, sql,
                                 PARAMETERS(key->table, pack_names(arena, key->path), key->print),
                                 NULL, err);
    return database_end(catalog, done, err);
}

bool erasures_of(Arena *arena, Catalog *catalog, const char *table, ErasedKeys *keys, Error *err)
{
    Rows rows = { 0 };
    *keys = (ErasedKeys){ 0 };
    if (!database_run(arena, catalog,
                      "SELECT path, (SELECT secret FROM erasure_secret) || ' ' || "
                      "group_concat(print, ' ') FROM erasures WHERE target = ? GROUP BY path",
                      PARAMETERS(table), &rows, err))
        return false;
    EACH (row, rows)
        PUSH(arena, *keys, (ErasedKey){ table, unpack_names(arena, (*row)[0]), (*row)[1] });
    return true;
}

static void end_process_hold([[maybe_unused]] void *unused)
{
    process_holds--;
}

bool erasures_hold(Arena *arena, const Catalog *catalog, HoldKind kind, Error *err)
{
    if (process_holds)
        return true;
    g_autoptr(Arena) passing = arena_new();
    bool shared = kind != HOLD_ALONE;
    if ((kind != HOLD_WRITE &&
         !store_lock_folder(passing, store_join(passing, catalog->home, "tmp"), shared, err)) ||
        !store_lock_folder(arena, store_join(arena, catalog->home, "locks"), shared, err))
        return false;
    if (kind >= HOLD_PROCESS) {
        process_holds++;
        arena_own(arena, &process_holds, end_process_hold);
    }
    return true;
}

int64_t erasures_generation(const Catalog *catalog)
{
    g_autoptr(Arena) arena = arena_new();
    const char *path = generation_path(arena, catalog);
    g_auto(Error) missing = { 0 };
    StoreEntry entry;
    return store_stat(path, &entry, &missing) ? entry.modified : 0;
}

typedef struct Redaction {
    Arena *arena;
    Catalog *catalog;
    const char *needles; /* as JSON */
    Redactor *redact;
    void *data;
    bool saves;
    int64_t *count;
} Redaction;

/* The names are those of the catalog's own schema. */
static bool redact_column(const Redaction *job, const char *table, const char *column, Error *err)
{
    Arena *arena = job->arena;
    Rows rows = { 0 };
    if (!database_run(
            arena, job->catalog,
            arena_printf(
                arena,
                "SELECT DISTINCT \"%s\" FROM \"%s\" log WHERE EXISTS "
                "(SELECT 1 FROM json_each(?) needle WHERE instr(log.\"%s\", needle.value))",
                column, table, column),
            PARAMETERS(job->needles), &rows, err))
        return false;
    const char *update = arena_printf(
        arena, "UPDATE OR REPLACE \"%s\" SET \"%s\" = ? WHERE \"%s\" = ?", table, column, column);
    EACH (row, rows) {
        char *text = arena_strdup(arena, **row);
        if (!job->redact(job->data, text, strlen(text)))
            continue;
        ++*job->count;
        if (job->saves &&
            !database_run(NULL, job->catalog, update, PARAMETERS(text, **row), NULL, err))
            return false;
    }
    return true;
}

static bool redact_columns(const Redaction *job, Error *err)
{
    Rows columns = { 0 };
    if (!database_run(job->arena, job->catalog,
                      "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
                      "WHERE t.type = 'table' AND c.type = 'TEXT' AND t.name IN "
                      "('events', 'job_runs', 'task_runs')",
                      NULL, &columns, err))
        return false;
    EACH (column, columns)
        if (!redact_column(job, (*column)[0], (*column)[1], err))
            return false;
    return true;
}

static bool rebuild(Arena *arena, Catalog *catalog, Error *err)
{
    Rows rows = { 0 };
    store_crash_point();
    if (!database_run(NULL, catalog, "VACUUM", NULL, NULL, err) ||
        !database_run(arena, catalog, "PRAGMA wal_checkpoint(TRUNCATE)", NULL, &rows, err))
        return false;
    if (*rows.items[0][0] == '0')
        return true;
    fail(err, "CATALOG_ERROR", NOWHERE, "a reader keeps %s-wal from being emptied", catalog->file);
    return error_hint(err, "End whatever has the file open, and erase again.");
}

bool erasures_redact_logs(Catalog *catalog, Names needles, Redactor *redact, void *data, bool saves,
                          int64_t *count, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Redaction job = { arena, catalog, pack_names(arena, needles), redact, data, saves, count };
    if (!saves)
        return redact_columns(&job, err);
    return database_begin(catalog, err) && database_end(catalog, redact_columns(&job, err), err) &&
           rebuild(arena, catalog, err);
}

bool erasures_find_definitions(Arena *arena, Catalog *catalog, const char *text, Names *names,
                               Error *err)
{
    Rows rows = { 0 };
    if (!database_run(arena, catalog,
                      "SELECT replace(parent || '/' || name, '/', '.') FROM entries WHERE "
                      "instr(concat(view_text, comment, properties), ?1) UNION "
                      "SELECT replace(object, '/', '.') FROM facts WHERE instr(value, ?1)",
                      PARAMETERS(text), &rows, err))
        return false;
    EACH (row, rows)
        PUSH(arena, *names, **row);
    return true;
}
