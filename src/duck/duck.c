/* Opening DuckDB, running queries and reading its errors. */
#include "duck/duck.h"

#include "base/machine.h"
#include "base/remedies.h"

#include <stdatomic.h>

/* Enough for each thread's operators to work at full speed; beyond it they spill. */
#define MEMORY_PER_THREAD (INT64_C(320) << 20)
#define LEAST_STATE_LIMIT (INT64_C(64) << 20)
#define SEALED_MEMORY (INT64_C(128) << 20)

/* What a Duck shares with its forks. */
typedef struct Engine {
    Arena *arena;
    const char *scratch; /* NULL if it is sealed */
    _Atomic int threads;
    _Atomic int64_t memory_limit;
    GMutex lock; /* over the rest */
    duckdb_database database;
    GHashTable *defined;
    GSList *running; /* of Running */
} Engine;

struct Duck {
    Engine *engine;
    const Duck *parent;
    atomic_bool cancelled;
    atomic_uint interruptions;
};

typedef struct Running {
    const Duck *duck;
    duckdb_connection connection;
} Running;

static void engine_close(Engine *engine)
{
    duckdb_close(&engine->database);
    g_hash_table_unref(engine->defined);
}

Duck *duck_new(Arena *arena, const char *scratch)
{
    Arena *own = arena_child(arena);
    Engine *engine = NEW(own, Engine, .arena = own, .scratch = arena_strdup(own, scratch),
                         .defined = g_hash_table_new(g_str_hash, g_str_equal));
    OWN(own, engine, engine_close);
    return NEW(arena, Duck, engine);
}

Duck *duck_new_sealed(Arena *arena)
{
    Duck *duck = duck_new(arena, NULL);
    duck->engine->threads = 1;
    duck->engine->memory_limit = SEALED_MEMORY;
    return duck;
}

Duck *duck_fork(Arena *arena, const Duck *parent)
{
    return NEW(arena, Duck, parent->engine, parent);
}

Duck *duck_root(Duck *duck)
{
    while (duck->parent)
        duck = (Duck *)duck->parent;
    return duck;
}

/* The running DuckDB is told, since other sessions' queries and kept rows are in it. */
static bool resize(Duck *duck, Error *err)
{
    g_autofree char *sql =
        g_strdup_printf("SET memory_limit = '%" G_GINT64_FORMAT "B'", duck_memory_limit(duck));
    g_autofree char *threads = g_strdup_printf("SET threads = %d", duck_threads(duck));
    g_mutex_lock(&duck->engine->lock);
    bool is_started = duck->engine->database;
    g_mutex_unlock(&duck->engine->lock);
    return !is_started || (duck_query(duck, sql, NULL, NULL, NULL, err) &&
                           duck_query(duck, threads, NULL, NULL, NULL, err));
}

bool duck_set_threads(Duck *duck, int threads, Error *err)
{
    duck->engine->threads = threads;
    return resize(duck, err);
}

bool duck_set_memory_limit(Duck *duck, int64_t bytes, Error *err)
{
    duck->engine->memory_limit = bytes;
    return resize(duck, err);
}

int duck_threads(const Duck *duck)
{
    return duck->engine->threads ? duck->engine->threads : machine_own().processors;
}

int64_t duck_memory_limit(const Duck *duck)
{
    int64_t half_of_machine = machine_own().memory / 2;
    int64_t wanted = MEMORY_PER_THREAD * MAX(duck_threads(duck), 2);
    return duck->engine->memory_limit ? duck->engine->memory_limit : MIN(wanted, half_of_machine);
}

int64_t duck_room_for_state(const Duck *duck)
{
    int64_t limit = duck->engine->memory_limit;
    return limit ? 2 * CLAMP(limit, LEAST_STATE_LIMIT, INT64_MAX / 2)
                 : machine_own().memory / 4 * 3;
}

/* Reading Parquet casts between timestamps with and without a zone, which must not follow the
 * machine's. These settings exist only once DuckDB is open. */
static void settle(duckdb_database database, bool is_sealed)
{
    duckdb_connection connection;
    duckdb_connect(database, &connection);
    duckdb_query(connection, "SET GLOBAL TimeZone = 'UTC'", NULL);
    duckdb_query(connection, "SET GLOBAL Calendar = 'gregorian'", NULL);
    if (is_sealed)
        duckdb_query(connection,
                     "SET GLOBAL integer_division = true;"
                     "SET GLOBAL disabled_filesystems = 'LocalFileSystem'",
                     NULL);
    else
        duckdb_query(connection, "SET allowed_configs = ['threads', 'memory_limit']", NULL);
    duckdb_query(connection, "SET lock_configuration = true", NULL);
    duckdb_disconnect(&connection);
}

static bool start(Duck *duck, Error *err)
{
    g_autofree char *unique = g_uuid_string_random();
    bool is_sealed = !duck->engine->scratch;
    const Option settings[] = {
        { "autoinstall_known_extensions", "false" },
        { "autoload_known_extensions", "false" },
        { "allow_community_extensions", "false" },
        { "allow_persistent_secrets", "false" },
        { "enable_external_file_cache", "false" },
        /* The first cannot spill. The second computes a window's input twice, even if it is random.
         * The third can take two different subqueries for the same one. */
        { "disabled_optimizers", "top_n_window_elimination,window_self_join,common_subplan" },
        { "max_expression_depth", "10000" },
        /* Else its free memory goes back to the kernel each time that a statement's thread ends. */
        { "allocator_background_threads", "true" },
        { "temp_directory", is_sealed ? ""
                                      : arena_printf(duck->engine->arena, "%s/spill-%s",
                                                     duck->engine->scratch, unique) },
        { "enable_external_access", is_sealed ? "false" : "true" },
        { "threads", arena_printf(duck->engine->arena, "%d", duck_threads(duck)) },
        { "memory_limit",
          arena_printf(duck->engine->arena, "%" G_GINT64_FORMAT "B", duck_memory_limit(duck)) },
    };
    duckdb_config config;
    duckdb_create_config(&config);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        duckdb_set_config(config, settings[i].key, settings[i].value);
    char *message = NULL;
    if (duckdb_open_ext(NULL, &duck->engine->database, config, &message) != DuckDBSuccess)
        fail(err, "INTERNAL_ERROR", NOWHERE, "cannot start DuckDB: %s", message);
    else
        settle(duck->engine->database, is_sealed);
    duckdb_free(message);
    duckdb_destroy_config(&config);
    return duck->engine->database;
}

/* The caller holds the lock. */
static duckdb_connection connect_to(Duck *duck, Error *err)
{
    duckdb_connection connection = NULL;
    if (duck->engine->database || start(duck, err))
        duckdb_connect(duck->engine->database, &connection);
    return connection;
}

bool duck_define(Duck *duck, const char *name, DuckDefinition *define, const void *data, Error *err)
{
    G_MUTEX_AUTO_LOCK(&duck->engine->lock, locked);
    if (g_hash_table_contains(duck->engine->defined, name))
        return true;
    duckdb_connection connection = connect_to(duck, err);
    if (!connection)
        return false;
    define(connection, name, data);
    duckdb_disconnect(&connection);
    g_hash_table_add(duck->engine->defined, arena_strdup(duck->engine->arena, name));
    return true;
}

char *duck_error_text(Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    char *text = g_utf8_make_valid(error_text(arena, err), -1);
    error_clear(err);
    return text;
}

/* Cuts `text` at the last `marker` and returns what followed it. */
static char *cut_at(char *text, const char *marker)
{
    char *found = g_strrstr(text, marker);
    if (!found)
        return NULL;
    *found = '\0';
    return g_strdup(found + strlen(marker));
}

static bool read_own_error(const char *message, Error *err)
{
    const char *start = strstr(message, "Error: [");
    if (!start || start != strstr(message, "Error: "))
        return false;
    g_autofree char *text = g_strdup(start + strlen("Error: ["));
    size_t code_length = strspn(text, G_CSET_A_2_Z G_CSET_DIGITS "_.");
    if (!code_length || !g_str_has_prefix(text + code_length, "] "))
        return false;
    text[code_length] = '\0';
    char *rest = text + code_length + 2;
    g_free(cut_at(rest, "\n\nLINE "));
    char *hint = cut_at(rest, "\n  hint: "), *place = cut_at(rest, "\n  at ");
    fail(err, text, NOWHERE, "%s", rest);
    err->hint = hint;
    err->place = place;
    return true;
}

static bool read_error(const char *message, Error *err)
{
    static const struct {
        const char *text, *code, *hint;
    } known[] = {
        { "Out of Range Error: Overflow", "ARITHMETIC_OVERFLOW",
          "Cast to a wider type, or use a try_ function." },
        { "More than one row returned by a subquery", "SCALAR_SUBQUERY_TOO_MANY_ROWS", NULL },
        { "INTERRUPT Error", "OPERATION_CANCELED", NULL },
        { ": No space left on device", "IO_ERROR", FULL_DISK_HINT },
        { ": Input/output error", "IO_ERROR", NULL },
        { "IO Error: Could not write", "IO_ERROR", NULL },
        { "failed to offload data block", "IO_ERROR", FULL_DISK_HINT },
        { "Out of Memory Error", "OUT_OF_MEMORY", "Raise the setting lochan.memory_limit." },
        { "IO Error: No files found", "FAILED_READ_FILE", VANISHED_HINT },
        { "\": No such file or directory", "FAILED_READ_FILE", VANISHED_HINT },
        { "IO Error", "FAILED_READ_FILE", NULL },
    };
    if (read_own_error(message, err))
        return false;
    int first_line = strcspn(message, "\n");
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (!strstr(message, known[i].text))
            continue;
        fail(err, known[i].code, NOWHERE, "%.*s", first_line, message);
        err->hint = g_strdup(known[i].hint);
        return false;
    }
    return fail(err, "EXECUTION_ERROR", NOWHERE, "%.*s", first_line, message);
}

static bool read_chunks(duckdb_result *result, const Type *schema, BatchHandler *handle, void *data,
                        Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    for (duckdb_data_chunk chunk; (chunk = duckdb_fetch_chunk(*result));) {
        arena_reset(arena);
        Batch batch = { duckdb_data_chunk_get_size(chunk), schema->fields.len,
                        NEW_ARRAY(arena, Column, schema->fields.len) };
        for (int i = 0; i < batch.width; i++)
            duck_view(arena, duckdb_data_chunk_get_vector(chunk, i), schema->fields.items[i].type,
                      batch.rows, &batch.columns[i]);
        bool handled = handle(data, &batch, err);
        duckdb_destroy_data_chunk(&chunk);
        if (!handled)
            return false;
    }
    return !duckdb_result_error(result) || read_error(duckdb_result_error(result), err);
}

/* A column of another type than the binder gave it would be read as garbage. */
static bool same_layout(duckdb_logical_type actual, const Type *type)
{
    duckdb_logical_type wanted = duck_logical_type(type);
    bool same = duckdb_get_type_id(actual) == duckdb_get_type_id(wanted) &&
                duckdb_decimal_internal_type(actual) == duckdb_decimal_internal_type(wanted) &&
                duckdb_decimal_scale(actual) == duckdb_decimal_scale(wanted);
    if (same && type->element)
        same = same_layout(duckdb_list_type_child_type(actual), type->element);
    for (int i = 0; same && i < type->fields.len; i++)
        same = i < (int)duckdb_struct_type_child_count(actual) &&
               same_layout(duckdb_struct_type_child_type(actual, i), type->fields.items[i].type);
    duckdb_destroy_logical_type(&wanted);
    duckdb_destroy_logical_type(&actual);
    return same;
}

static bool check_types(duckdb_result *result, const Type *schema, Error *err)
{
    for (int i = 0; i < schema->fields.len; i++)
        if (!same_layout(duckdb_column_logical_type(result, i), schema->fields.items[i].type))
            return fail(err, "INTERNAL_ERROR", NOWHERE,
                        "column %d was computed as another type than its own", i + 1);
    return true;
}

/* Takes part in the work, and naps when there is none to take. Left to itself DuckDB would spin,
 * and keep a core from other queries. */
static bool execute(const Running *running, duckdb_prepared_statement statement, bool streams,
                    duckdb_result *result, Error *err)
{
    enum { SHORTEST_NAP = 20, LONGEST_NAP = 500 }; /* microseconds */
    duckdb_pending_result pending;
    bool started = (streams ? duckdb_pending_prepared_streaming
                            : duckdb_pending_prepared)(statement, &pending) == DuckDBSuccess;
    if (duck_is_cancelled(running->duck)) /* starting a query clears an earlier interruption */
        duckdb_interrupt(running->connection);
    duckdb_pending_state state = started ? DUCKDB_PENDING_RESULT_NOT_READY : DUCKDB_PENDING_ERROR;
    for (int nap = SHORTEST_NAP;
         state != DUCKDB_PENDING_RESULT_READY && state != DUCKDB_PENDING_ERROR;) {
        state = duckdb_pending_execute_task(pending);
        if (state == DUCKDB_PENDING_NO_TASKS_AVAILABLE)
            g_usleep(nap);
        nap = state == DUCKDB_PENDING_NO_TASKS_AVAILABLE ? MIN(nap + nap / 4, LONGEST_NAP)
                                                         : SHORTEST_NAP;
    }
    bool done = state == DUCKDB_PENDING_ERROR
                    ? read_error(duckdb_pending_error(pending), err)
                    : duckdb_execute_pending(pending, result) == DuckDBSuccess ||
                          read_error(duckdb_result_error(result), err);
    duckdb_destroy_pending(&pending);
    return done;
}

/* DuckDB plans a query of Parquet files when it is prepared, and all over again when it runs. It
 * cannot do the first to one that it is given as a parameter. */
static bool prepare(duckdb_connection connection, const char *sql,
                    duckdb_prepared_statement *statement, Error *err)
{
    const char *query = strstr(sql, "SELECT");
    bool defers = query && (query == sql || g_str_has_prefix(sql, "CREATE TABLE")) &&
                  strstr(query, "read_parquet(");
    g_autofree char *deferred =
        defers ? g_strdup_printf("%.*sFROM query($1)", (int)(query - sql), sql) : NULL;
    if (duckdb_prepare(connection, deferred ?: sql, statement) != DuckDBSuccess)
        return read_error(duckdb_prepare_error(*statement), err);
    return !defers || duckdb_bind_varchar(*statement, 1, query) == DuckDBSuccess ||
           read_error(duckdb_prepare_error(*statement), err);
}

/* From now until end_running(), an interruption reaches the connection. */
static void begin_running(const Running *running)
{
    Engine *engine = running->duck->engine;
    G_MUTEX_AUTO_LOCK(&engine->lock, locked);
    engine->running = g_slist_prepend(engine->running, (void *)running);
}

static void end_running(const Running *running)
{
    Engine *engine = running->duck->engine;
    G_MUTEX_AUTO_LOCK(&engine->lock, locked);
    engine->running = g_slist_remove(engine->running, running);
}

static bool run_prepared(const Running *running, duckdb_prepared_statement statement,
                         const Type *schema, BatchHandler *handle, void *data, Error *err)
{
    duckdb_result result = { 0 };
    bool done = execute(running, statement, handle, &result, err) &&
                (!handle || (check_types(&result, schema, err) &&
                             read_chunks(&result, schema, handle, data, err)));
    duckdb_destroy_result(&result);
    return done;
}

static duckdb_connection new_connection(Duck *duck, Error *err)
{
    G_MUTEX_AUTO_LOCK(&duck->engine->lock, locked);
    return connect_to(duck, err);
}

bool duck_query(Duck *duck, const char *sql, const Type *schema, BatchHandler *handle, void *data,
                Error *err)
{
    Running running = { duck, new_connection(duck, err) };
    if (!running.connection)
        return false;
    g_debug("%s", sql);
    begin_running(&running);
    duckdb_prepared_statement statement = NULL;
    bool done = duck_check_cancelled(duck, err) &&
                prepare(running.connection, sql, &statement, err) &&
                run_prepared(&running, statement, schema, handle, data, err);
    duckdb_destroy_prepare(&statement);
    end_running(&running);
    duckdb_disconnect(&running.connection); /* waits for callbacks, which may need the lock */
    return done;
}

static const Type *nearest_type(Arena *arena, duckdb_logical_type given)
{
    static const TypeKind kinds[] = {
        [DUCKDB_TYPE_BOOLEAN] = T_BOOLEAN,
        [DUCKDB_TYPE_TINYINT] = T_SHORT,
        [DUCKDB_TYPE_SMALLINT] = T_SHORT,
        [DUCKDB_TYPE_INTEGER] = T_INT,
        [DUCKDB_TYPE_BIGINT] = T_LONG,
        [DUCKDB_TYPE_HUGEINT] = T_LONG,
        [DUCKDB_TYPE_FLOAT] = T_FLOAT,
        [DUCKDB_TYPE_DOUBLE] = T_DOUBLE,
        [DUCKDB_TYPE_DECIMAL] = T_DOUBLE,
        [DUCKDB_TYPE_DATE] = T_DATE,
        [DUCKDB_TYPE_TIMESTAMP] = T_TIMESTAMP_NTZ,
        [DUCKDB_TYPE_TIMESTAMP_TZ] = T_TIMESTAMP,
    };
    duckdb_type id = duckdb_get_type_id(given);
    const Type *type =
        id == DUCKDB_TYPE_LIST
            ? type_array(arena, nearest_type(arena, duckdb_list_type_child_type(given)))
            : type_of(id < G_N_ELEMENTS(kinds) && kinds[id] ? kinds[id] : T_STRING);
    duckdb_destroy_logical_type(&given);
    return type;
}

struct DuckPlan {
    duckdb_connection connection;
    duckdb_prepared_statement statement;
    const Type *schema;
};

static void plan_close(DuckPlan *plan)
{
    duckdb_destroy_prepare(&plan->statement);
    duckdb_disconnect(&plan->connection);
}

static bool plan_select(DuckPlan *plan, const char *sql, Error *err)
{
    g_debug("%s", sql);
    duckdb_destroy_prepare(&plan->statement);
    if (duckdb_prepare(plan->connection, sql, &plan->statement) != DuckDBSuccess)
        return read_error(duckdb_prepare_error(plan->statement), err);
    return duckdb_prepared_statement_type(plan->statement) == DUCKDB_STATEMENT_TYPE_SELECT ||
           fail(err, "PARSE_SYNTAX_ERROR", NOWHERE, "this is not a query");
}

static bool plan_with_casts(Arena *arena, DuckPlan *plan, const char *query, Error *err)
{
    GString *sql = arena_string(arena);
    Fields fields = plan->schema->fields;
    for (int i = 0; i < fields.len; i++) {
        g_string_append_printf(sql, "%s CAST(#%d AS ", i ? "," : "SELECT", i + 1);
        duck_type_sql(sql, fields.items[i].type);
        g_string_append_c(sql, ')');
    }
    g_string_append_printf(sql, " FROM (%s)", query);
    return plan_select(plan, sql->str, err);
}

const DuckPlan *duck_plan(Arena *arena, Duck *duck, const char *sql,
                          void (*adjust)(Arena *, Field *), Error *err)
{
    DuckPlan *plan = OWN(arena, NEW(arena, DuckPlan, new_connection(duck, err)), plan_close);
    if (!plan->connection || !plan_select(plan, sql, err))
        return NULL;
    duckdb_prepared_statement statement = plan->statement;
    Fields fields = { 0 };
    bool needs_casts = false;
    for (idx_t i = 0; i < duckdb_prepared_statement_column_count(statement); i++) {
        char *name =
            OWN(arena, (char *)duckdb_prepared_statement_column_name(statement, i), duckdb_free);
        const Type *type =
            nearest_type(arena, duckdb_prepared_statement_column_logical_type(statement, i));
        PUSH(arena, fields, (Field){ name, type });
        adjust(arena, &LAST(fields));
        needs_casts |= !same_layout(duckdb_prepared_statement_column_logical_type(statement, i),
                                    LAST(fields).type);
    }
    plan->schema = type_struct(arena, fields);
    return !needs_casts || plan_with_casts(arena, plan, sql, err) ? plan : NULL;
}

const Type *duck_plan_schema(const DuckPlan *plan)
{
    return plan->schema;
}

bool duck_plan_run(Duck *duck, const DuckPlan *plan, const Type *schema, BatchHandler *handle,
                   void *data, Error *err)
{
    Running running = { duck, plan->connection };
    begin_running(&running);
    bool done = duck_check_cancelled(duck, err) &&
                run_prepared(&running, plan->statement, schema, handle, data, err);
    end_running(&running);
    return done;
}

void duck_interrupt(Duck *duck)
{
    duck->interruptions++;
    G_MUTEX_AUTO_LOCK(&duck->engine->lock, locked);
    for (const GSList *link = duck->engine->running; link; link = link->next) {
        const Running *running = link->data;
        for (const Duck *above = running->duck; above; above = above->parent)
            if (above == duck)
                duckdb_interrupt(running->connection);
    }
}

void duck_cancel(Duck *duck)
{
    duck->cancelled = true;
    duck_interrupt(duck);
}

bool duck_is_cancelled(const Duck *duck)
{
    return duck && (duck->cancelled || duck_is_cancelled(duck->parent));
}

static bool fail_interrupted(Error *err)
{
    return fail(err, "OPERATION_CANCELED", NOWHERE, "the operation was interrupted");
}

bool duck_check_cancelled(const Duck *duck, Error *err)
{
    return !duck_is_cancelled(duck) || fail_interrupted(err);
}

unsigned duck_interruptions(const Duck *duck)
{
    return duck ? duck->interruptions + duck_interruptions(duck->parent) : 0;
}

bool duck_check_interrupted(const Duck *duck, unsigned seen, Error *err)
{
    return duck_interruptions(duck) == seen ? duck_check_cancelled(duck, err)
                                            : fail_interrupted(err);
}

static bool append_batch(void *data, const Batch *batch, [[maybe_unused]] Error *err)
{
    batch_append_all(data, batch);
    return true;
}

Batch *duck_collect(Arena *arena, Duck *duck, const char *sql, const Type *schema, Error *err)
{
    Batch *all = batch_new(arena, schema);
    return duck_query(duck, sql, schema, append_batch, all, err) ? all : NULL;
}
