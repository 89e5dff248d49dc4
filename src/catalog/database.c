/* Opening and creating a lakehouse, and running statements on its SQLite file. */
#include "catalog/database.h"

#include "base/remedies.h"
#include "catalog/entries.h"
#include "catalog/moves.h"
#include "store/gate.h"
#include "store/remote.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    BUSY_TIMEOUT_MS = 60 * 1000,
    MOST_PREPARED = 256,
    SHORT_WAL_BYTES = 512 << 10,
};

/* `parent` is the leading parts of a name, joined by slashes. `family` is the kind, with all
 * kinds of table as one. catalog/folders.h describes `leftovers`. */
static const char format_1[] =
    "CREATE TABLE entries (parent TEXT, family TEXT, name TEXT, kind TEXT NOT NULL, comment TEXT,"
    "  external_location TEXT, is_private TEXT, owner_name TEXT, owner_spec TEXT, view_text TEXT,"
    "  view_catalog TEXT, view_schema TEXT, view_columns TEXT, properties TEXT,"
    "  view_outputs TEXT, view_settings TEXT, PRIMARY KEY (parent, family, name)) WITHOUT ROWID;"
    "CREATE TABLE leftovers (folder TEXT PRIMARY KEY) WITHOUT ROWID;"
    "CREATE TABLE events (sequence INTEGER PRIMARY KEY, pipeline TEXT NOT NULL, timestamp INTEGER,"
    "  update_id TEXT, flow_name TEXT, dataset_name TEXT, batch_id INTEGER, level TEXT,"
    "  event_type TEXT, message TEXT, details TEXT, error TEXT);"
    "CREATE TABLE pipelines (name TEXT, spec TEXT, PRIMARY KEY (name, spec)) WITHOUT ROWID;"
    "CREATE INDEX events_by_pipeline ON events (pipeline);"
    "INSERT INTO entries (parent, family, name, kind) VALUES"
    "  ('', 'catalog', 'main', 'catalog'), ('main', 'schema', 'default', 'schema');";

/* catalog/facts.h describes `facts`, whose `object` is a name with its parts joined by slashes. */
static const char format_2[] =
    "CREATE TABLE principals (name TEXT PRIMARY KEY, kind TEXT NOT NULL, secret TEXT)"
    "  WITHOUT ROWID;"
    "CREATE TABLE job_runs (id INTEGER PRIMARY KEY AUTOINCREMENT, job TEXT, name TEXT, file TEXT,"
    "  trigger_type TEXT, user TEXT, parameters TEXT, state TEXT, resumptions INTEGER DEFAULT 0,"
    "  triggered INTEGER, started INTEGER, ended INTEGER DEFAULT 0, message TEXT);"
    "CREATE INDEX job_runs_by_job ON job_runs (job);"
    "CREATE INDEX running_jobs ON job_runs (id) WHERE state = 'RUNNING';"
    "CREATE TABLE task_runs (id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER, key TEXT,"
    "  attempt INTEGER, state TEXT, started INTEGER, ended INTEGER, message TEXT,"
    "  task_values TEXT);"
    "CREATE INDEX task_runs_by_run ON task_runs (run);"
    "CREATE TABLE members (member TEXT, group_name TEXT, PRIMARY KEY (member, group_name))"
    "  WITHOUT ROWID;"
    "CREATE TABLE facts (object TEXT, family TEXT, kind TEXT, subject TEXT, key TEXT, value TEXT,"
    "  PRIMARY KEY (object, family, kind, subject, key)) WITHOUT ROWID;"
    "CREATE TABLE lineage (target TEXT, writer TEXT, target_column TEXT, source TEXT,"
    "  source_column TEXT, is_copy INTEGER, is_direct INTEGER, entity_type TEXT, entity_id TEXT,"
    "  created_by TEXT, time INTEGER,"
    "  PRIMARY KEY (target, writer, target_column, source, source_column, is_copy, is_direct))"
    "  WITHOUT ROWID;"
    "CREATE INDEX facts_by_subject ON facts (kind, subject);";

static const char format_3[] =
    "ALTER TABLE lineage ADD COLUMN forms TEXT NOT NULL DEFAULT '';"
    "CREATE TABLE erasures (target TEXT, path TEXT, print TEXT, PRIMARY KEY (target, path, print))"
    "  WITHOUT ROWID;"
    "CREATE TABLE erasure_secret AS SELECT hex(randomblob(32)) AS secret;"
    /* catalog/places.h describes these two. */
    "ALTER TABLE entries ADD managed_location TEXT;"
    "CREATE TABLE private_places (folder TEXT PRIMARY KEY, location TEXT) WITHOUT ROWID;"
    /* plan/aside.h describes these. */
    "CREATE TABLE asides (pipeline TEXT, place TEXT, line INTEGER, size INTEGER, modified INTEGER,"
    "  digest TEXT, rest TEXT, is_undone INTEGER, UNIQUE (pipeline, place, line, size, modified));"
    /* See catalog/moves.h. */
    "CREATE TABLE checkpoints (folder TEXT PRIMARY KEY) WITHOUT ROWID;"
    "CREATE TABLE moves (old TEXT PRIMARY KEY, new TEXT) WITHOUT ROWID;"
    /* catalog/dropped.c describes these four. */
    "CREATE TABLE dropped (id TEXT PRIMARY KEY, time INTEGER, expires INTEGER, user TEXT,"
    "  stray TEXT) WITHOUT ROWID;"
    "CREATE TABLE dropped_entries AS SELECT '' AS id, " ENTRY_COLUMNS " FROM entries WHERE 0;"
    "CREATE TABLE dropped_facts AS SELECT '' AS id, * FROM facts WHERE 0;"
    "CREATE TABLE dropped_lineage AS SELECT '' AS id, * FROM lineage WHERE 0;";

/* Each takes a catalog from the format before it to its own. */
static const char *const migrations[] = { format_1, format_2, format_3 };
enum { FORMAT_VERSION = G_N_ELEMENTS(migrations) };

static bool fail_database(Catalog *catalog, Error *err)
{
    int code = sqlite3_errcode(catalog->database), cause = sqlite3_system_errno(catalog->database);
    bool has_cause = cause && code == SQLITE_IOERR;
    fail(err, "CATALOG_ERROR", NOWHERE, "cannot use the catalog %s: %s", catalog->file,
         has_cause ? g_strerror(cause) : sqlite3_errmsg(catalog->database));
    if (code == SQLITE_FULL || (has_cause && cause == ENOSPC))
        error_hint(err, FULL_DISK_HINT);
    if (code == SQLITE_CANTOPEN)
        error_hint(err, "Check that its folder can be written, and that the disk is not full.");
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        error_hint(err, "Check the disk. If the file is damaged, restore it from a backup.");
    return false;
}

static bool run_script(Catalog *catalog, const char *sql, Error *err)
{
    return sqlite3_exec(catalog->database, sql, NULL, NULL, NULL) == SQLITE_OK ||
           fail_database(catalog, err);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

/* Preparing a statement takes longer than most take to run. NULL on error. */
static sqlite3_stmt *prepare(Catalog *catalog, const char *sql)
{
    sqlite3_stmt *statement = g_hash_table_lookup(catalog->prepared, sql);
    if (statement || sqlite3_prepare_v2(catalog->database, sql, -1, &statement, NULL) != SQLITE_OK)
        return statement;
    if (g_hash_table_size(catalog->prepared) == MOST_PREPARED)
        g_hash_table_remove_all(catalog->prepared);
    g_hash_table_insert(catalog->prepared, g_strdup(sql), statement);
    return statement;
}

bool database_run(Arena *arena, Catalog *catalog, const char *sql, const char *const *parameters,
                  Rows *rows, Error *err)
{
    G_REC_MUTEX_AUTO_LOCK(&catalog->lock, locked);
    sqlite3_stmt *statement = prepare(catalog, sql);
    if (!statement)
        return fail_database(catalog, err);
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_text(statement, i + 1, parameters[i], -1, SQLITE_STATIC);
    int status, width = sqlite3_column_count(statement);
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        const char **row = NEW_ARRAY(arena, const char *, width);
        for (int i = 0; i < width; i++)
            row[i] = arena_strdup(arena, (const char *)sqlite3_column_text(statement, i));
        PUSH(arena, *rows, row);
    }
    bool done = status == SQLITE_DONE || fail_database(catalog, err);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return done;
}

bool database_run_all(Catalog *catalog, const char *const *statements,
                      const char *const *parameters, Error *err)
{
    for (; *statements; statements++)
        if (!database_run(NULL, catalog, *statements, parameters, NULL, err))
            return false;
    return true;
}

static bool begin(Catalog *catalog, const char *script, Error *err)
{
    g_rec_mutex_lock(&catalog->lock);
    if (run_script(catalog, script, err))
        return true;
    g_rec_mutex_unlock(&catalog->lock);
    return false;
}

bool database_begin(Catalog *catalog, Error *err)
{
    return begin(catalog,
                 store_is_durable() ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                    : "PRAGMA synchronous = OFF; BEGIN IMMEDIATE",
                 err);
}

bool database_begin_lightly(Catalog *catalog, Error *err)
{
    return begin(catalog, "BEGIN IMMEDIATE", err);
}

bool database_end(Catalog *catalog, bool succeeded, Error *err)
{
    store_crash_point();
    bool committed = succeeded && run_script(catalog, "COMMIT", err);
    if (!committed)
        sqlite3_exec(catalog->database, "ROLLBACK", NULL, NULL, NULL);
    sqlite3_exec(catalog->database, "PRAGMA synchronous = NORMAL", NULL, NULL, NULL);
    g_rec_mutex_unlock(&catalog->lock);
    return committed;
}

bool database_change(Catalog *catalog, const char *sql, const char *const *parameters, Error *err)
{
    return database_begin(catalog, err) &&
           database_end(catalog, database_run(NULL, catalog, sql, parameters, NULL, err), err);
}

/* Folding the write-ahead log into the file waits for the disk, so a short log is left as it is.
 * The log's files stay in any case, since on a full disk they could not be made again. */
static void catalog_close(void *handle)
{
    Catalog *catalog = handle;
    g_autofree char *log = g_strconcat(catalog->file, "-wal", NULL);
    struct stat status;
    if (catalog->database && stat(log, &status) == 0 && status.st_size < SHORT_WAL_BYTES)
        sqlite3_db_config(catalog->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    else if (sqlite3_exec(catalog->database, "PRAGMA journal_size_limit = 0", NULL, NULL, NULL) ==
             SQLITE_OK)
        sqlite3_file_control(catalog->database, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){ 1 });
    g_hash_table_unref(catalog->prepared);
    sqlite3_close(catalog->database);
    g_hash_table_unref(catalog->proofs);
    g_rec_mutex_clear(&catalog->lock);
}

static bool make_home(Arena *arena, const char *home, Error *err)
{
    if (store_exists(home))
        return true;
    if (!store_make_folder(store_parent(arena, home), err))
        return false;
    if (mkdir(home, 0700) != 0 && errno != EEXIST)
        return fail_errno(err, "make the folder", home);
    return store_sync_folder(store_parent(arena, home), err);
}

/* 0 for a file that is still empty, -1 on error. */
static int read_format(Arena *arena, Catalog *catalog, Error *err)
{
    Rows rows = { 0 };
    if (!database_run(arena, catalog, "PRAGMA user_version", NULL, &rows, err))
        return -1;
    return (int)g_ascii_strtoull(rows.items[0][0], NULL, 10);
}

/* In one transaction, so a kill leaves the format that was there. */
static bool migrate(Arena *arena, Catalog *catalog, int format, Error *err)
{
    if (!run_script(catalog, "PRAGMA journal_mode = WAL", err) || !database_begin(catalog, err))
        return false;
    bool done = true;
    while (done && format < FORMAT_VERSION)
        done = run_script(catalog, migrations[format++], err);
    const char *stamp = arena_printf(arena, "PRAGMA user_version = %d", format);
    return database_end(catalog, done && run_script(catalog, stamp, err), err);
}

static bool check_format(Catalog *catalog, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    int format = read_format(arena, catalog, err);
    if (format >= 0 && format < FORMAT_VERSION) {
        if (!store_lock_waiting(arena, store_join(arena, catalog->home, "locks/catalog"), err))
            return false;
        format = read_format(arena, catalog, err);
    }
    if (format >= 0 && format < FORMAT_VERSION)
        return migrate(arena, catalog, format, err);
    if (format <= FORMAT_VERSION)
        return format > 0;
    fail(err, "UNSUPPORTED_FORMAT_VERSION", NOWHERE,
         "the lakehouse %s has format %d, and this lochan knows formats up to %d", catalog->home,
         format, FORMAT_VERSION);
    return error_hint(err, "Use a newer lochan, or set LOCHAN_HOME to another folder.");
}

char *catalog_default_home(Arena *arena)
{
    const char *home = g_getenv("LOCHAN_HOME");
    if (!home || !*home)
        home = store_join(arena, g_get_user_data_dir(), "lochan");
    return store_canonical(arena, home);
}

Catalog *catalog_open(Arena *arena, const char *home, Error *err)
{
    home = store_canonical(arena, home);
    if (store_is_remote(home)) {
        fail_unsupported(err, NOWHERE, "a LOCHAN_HOME in S3: the catalog needs a local folder");
        return error_hint(err, "To keep tables in S3, give their catalog or schema a MANAGED "
                               "LOCATION, or the pipeline a `storage`.");
    }
    if (!make_home(arena, home, err))
        return NULL;
    gate_place(home);
    Catalog *catalog =
        NEW(arena, Catalog, .home = home, .file = store_join(arena, home, CATALOG_FILE));
    catalog->prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    catalog->proofs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_rec_mutex_init(&catalog->lock);
    arena_own(arena, catalog, catalog_close);
    if (sqlite3_open(catalog->file, &catalog->database) != SQLITE_OK) {
        fail_database(catalog, err);
        return NULL;
    }
    sqlite3_busy_timeout(catalog->database, BUSY_TIMEOUT_MS);
    /* Else a statement that searches an index is planned again for each set of parameters. */
    sqlite3_db_config(catalog->database, SQLITE_DBCONFIG_ENABLE_QPSG, 1, NULL);
    bool ready = (store_is_durable() || run_script(catalog, "PRAGMA synchronous = OFF", err)) &&
                 check_format(catalog, err) &&
                 (catalog->scratch = scratch_open(arena, store_join(arena, home, "tmp"), err)) &&
                 run_script(catalog, "PRAGMA synchronous = NORMAL", err);
    if (ready)
        store_set_local_folders(arena, catalog->scratch, store_join(arena, home, "locks"));
    return ready ? catalog : NULL;
}

const char *catalog_home(const Catalog *catalog)
{
    return catalog->home;
}

const char *catalog_scratch(const Catalog *catalog)
{
    return catalog->scratch;
}

/* The first counts the commits of other connections, and the second the rows that ours changed. */
int64_t catalog_version(Catalog *catalog, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    G_REC_MUTEX_AUTO_LOCK(&catalog->lock, locked);
    Rows rows = { 0 };
    if (!database_run(arena, catalog, "PRAGMA data_version", NULL, &rows, err))
        return -1;
    return number_of(rows.items[0][0]) + sqlite3_total_changes64(catalog->database);
}
