/* A write to a Delta table is the CREATE TABLE or INSERT that fits what is there, and its options
 * are settings of that statement alone. */
#include "statement/save.h"

#include "bind/lineage.h"
#include "catalog/paths.h"
#include "sql/parse.h"
#include "sql/row_change.h"
#include "statement/execution.h"
#include "store/remote.h"
#include "write/clustering.h"
#include "write/folder.h"
#include "write/kafka_writer.h"

static char *resolve_path(Arena *arena, const Session *session, const char *path, Error *err)
{
    return *path ? access_path(arena, session, PRIVILEGE_WRITE_VOLUME, path, err)
                 : fail(err, "INVALID_EMPTY_LOCATION", NOWHERE, "the path is empty");
}

Names table_name_at(Arena *arena, const Session *session, const char *path, Error *err)
{
    const char *location = access_require_owner(session, "reach a Delta table by its path", err)
                               ? resolve_path(arena, session, path, err)
                               : NULL;
    if (!location)
        return (Names){ 0 };
    const char *managed = arena_printf(arena, "%s/Tables/", catalog_home(session->catalog));
    Names name = { 0 };
    if (g_str_has_prefix(location, managed))
        for (char **part = OWN(arena, g_strsplit(location + strlen(managed), "/", -1), g_strfreev);
             *part; part++)
            PUSH(arena, name, *part);
    return name.len == 3 ? name : VEC_OF(arena, Names, "delta", location);
}

/* The session's setting that a writer's option stands for, or NULL. */
static const char *setting_of(const char *option)
{
    Option settings[] = {
        { "mergeSchema", AUTO_MERGE_SETTING },
        { "partitionOverwriteMode", OVERWRITE_MODE_SETTING },
        { "userMetadata", USER_METADATA_SETTING },
        { "txnAppId", TXN_APPLICATION_SETTING },
        { "txnVersion", TXN_VERSION_SETTING },
    };
    return options_get((Options){ settings, G_N_ELEMENTS(settings) }, option);
}

/* Moves the options that are settings to a fork of the session. */
static Session *session_with_options(Execution *run, Options *options, Error *err)
{
    Session *session = session_fork(run->arena, run->session);
    Options rest = { 0 };
    EACH (option, *options) {
        if (!setting_of(option->key))
            PUSH(run->arena, rest, *option);
        else if (!session_set(session, setting_of(option->key), option->value, err))
            return error_prefix(err, "the option %s: ", option->key);
    }
    *options = rest;
    return session;
}

static bool is_dynamic(const Session *session)
{
    return name_equal(options_get(session->conf, OVERWRITE_MODE_SETTING) ?: "", "dynamic");
}

static bool check_folder(Execution *run, const char *path, Error *err)
{
    const char *home = catalog_home(run->session->catalog);
    if (g_str_has_prefix(store_join(run->arena, home, ""), store_join(run->arena, path, "")))
        return fail(err, "LOCATION_OVERLAP", NOWHERE, "%s holds the lakehouse", path);
    bool is_table;
    if (!store_find(store_join(run->arena, path, "_delta_log"), &is_table, err))
        return false;
    if (!is_table)
        return true;
    fail(err, "DELTA_INCOMPATIBLE_FORMAT", NOWHERE,
         "%s is a Delta table, which plain files would damage", path);
    return error_hint(err, "Write with format(\"delta\"), or to another folder.");
}

static bool save_files(Execution *run, const Session *session, const TableDefinition *table,
                       Error *err)
{
    const Save *save = run->statement->save;
    if (table->cluster_by.len || options_get(run->statement->table.options, "txnAppId"))
        return fail_unsupported(err, NOWHERE, "clusterBy or txnAppId for plain files");
    const char *path = resolve_path(run->arena, session, table->location, err);
    if (!path || (access_is_unlimited(session) && !target_location(run, table->location, err)))
        return false;
    FolderWrite request = { path,
                            table->format,
                            save->mode == SAVE_APPEND   ? STAGING_ADD
                            : save->mode <= SAVE_IGNORE ? STAGING_CREATE
                            : is_dynamic(session)       ? STAGING_REPLACE_FOLDERS
                                                        : STAGING_REPLACE,
                            table->options,
                            table->partition_by,
                            save->single_file };
    if (request.mode != STAGING_CREATE || !store_exists(path)) {
        Plan *rows = bind_query(run->binder, run->statement->query, err);
        if (rows && check_folder(run, path, err) &&
            folder_write(run->binder, &request, rows, err)) {
            lineage_record_statement(session, provenance_path(run->arena, table->location, path),
                                     request.mode == STAGING_REPLACE,
                                     provenance_trace(run->arena, rows));
            return true;
        }
        if (request.mode != STAGING_CREATE || !error_is(err, "PATH_ALREADY_EXISTS"))
            return false;
        error_clear(err);
    }
    if (save->mode == SAVE_IGNORE)
        return true;
    fail(err, "PATH_ALREADY_EXISTS", NOWHERE, "the path %s already exists", table->location);
    return error_hint(err, "Use mode(\"overwrite\") or mode(\"append\").");
}

/* A write to a Delta table, as the statement that creates the table. */
typedef struct TableSave {
    Execution *run;
    Session *session;
    Statement create;
    SaveMode mode;
    Expr *replace_where;
    bool overwrites_schema;
} TableSave;

static bool read_options(TableSave *save, Options options, Error *err)
{
    Arena *arena = save->run->arena;
    /* These tune the files, or are for other formats, and Delta passes over them too. */
    Names idle = VEC_OF(arena, Names, "optimizeWrite", "autoCompact", "compression", "header",
                        "maxRecordsPerFile", "inferSchema", "checkpointLocation", "clusterByAuto");
    TableDefinition *table = &save->create.table;
    table->properties = VEC_COPY(arena, table->properties);
    EACH (option, options) {
        if (name_equal(option->key, "replaceWhere")) {
            if (!(save->replace_where = parse_expression(arena, option->value, err)))
                return false;
        } else if (name_equal(option->key, "overwriteSchema")) {
            save->overwrites_schema = name_equal(option->value, "true");
        } else if (g_str_has_prefix(option->key, "delta.")) {
            options_set(arena, &table->properties, option->key, option->value);
        } else if (names_find(idle, option->key) < 0) {
            return fail_unsupported(
                err, NOWHERE,
                arena_printf(arena, "the option `%s` for writing a Delta table", option->key));
        }
    }
    return true;
}

/* Sets *table to NULL where there is none yet. *taken says whether the name is. */
static bool find_target(TableSave *save, const DeltaSnapshot **table, bool *taken, Error *err)
{
    Execution run = *save->run;
    run.statement = &save->create;
    const char *location, *given = save->create.table.location;
    CatalogEntry *entry = NULL;
    if (!target_path(&run, &location, err))
        return false;
    if (!location) {
        Names name = target_name(&run, ENTRY_TABLE, err);
        if (!name.len ||
            !catalog_find(run.arena, run.session->catalog, ENTRY_TABLE, name, &entry, err) ||
            (given && !(location = target_location(&run, given, err))))
            return false;
    }
    if (entry && location && g_strcmp0(entry->location, location) != 0)
        return fail(err, "DELTA_TABLE_LOCATION_MISMATCH", NOWHERE,
                    "the table `%s` exists, and is not at %s", LAST(entry->name), given);
    location = entry ? entry->location : location;
    *table = location ? delta_open_or_absent(run.arena, run.session->duck, location, err) : NULL;
    if (location && !*table)
        return false;
    if (*table && (*table)->version < 0)
        *table = NULL;
    *taken = entry || (*table && !given);
    return true;
}

static bool run_as(const TableSave *save, const Statement *statement, Error *err)
{
    return statement_run(save->session, statement, save->run->hooks, save->run->sink, err);
}

static bool check_layout(Arena *arena, const char *what, Names given, Names actual, Error *err)
{
    const char *wanted = names_join(arena, given, ", "), *has = names_join(arena, actual, ", ");
    if (!given.len || name_equal(wanted, has))
        return true;
    fail(err, "DELTA_METADATA_MISMATCH", NOWHERE, "the table is %s by (%s), not by (%s)", what, has,
         wanted);
    return error_hint(err, "Leave that out, or overwrite with option(\"overwriteSchema\", True).");
}

/* `table` is NULL if the INSERT is to say why there is none. */
static bool insert(const TableSave *save, const DeltaSnapshot *table, Error *err)
{
    Arena *arena = save->run->arena;
    const TableDefinition *wanted = &save->create.table;
    if (table && (!check_layout(arena, "partitioned", wanted->partition_by,
                                table->metadata.partition_columns, err) ||
                  !check_layout(arena, "clustered", wanted->cluster_by,
                                clustering_columns(arena, &table->metadata), err)))
        return false;
    bool overwrites = save->mode == SAVE_OVERWRITE,
         by_name = !save->run->statement->save->by_position;
    RowChange change = { ROWS_INSERT, .condition = overwrites ? save->replace_where : NULL,
                         .widens_only = by_name };
    Statement statement = { STATEMENT_INSERT,
                            .name = save->create.name,
                            .row_change = &change,
                            .query = save->create.query,
                            .overwrite = overwrites && !change.condition,
                            .by_name = by_name };
    if (run_as(save, &statement, err))
        return true;
    if (error_is(err, "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS") ||
        error_is(err, "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_STRUCT_FIELDS")) {
        error_prefix(err, "schema mismatch: ");
        error_hint(err, "option(\"mergeSchema\", True) adds it to the table.");
    }
    return false;
}

/* Unlike REPLACE TABLE, this keeps the table's comment and properties. */
static bool overwrite_schema(TableSave *save, const DeltaSnapshot *table, Error *err)
{
    Arena *arena = save->run->arena;
    if (save->replace_where || (is_dynamic(save->session) && table->metadata.partition_columns.len))
        return fail(err, "DELTA_ILLEGAL_OPTION", NOWHERE,
                    "overwriteSchema needs all rows to be overwritten, so it goes with neither "
                    "replaceWhere nor dynamic partition overwrite");
    Statement statement = save->create;
    statement.replace = true;
    statement.table.comment = table->metadata.description;
    statement.table.properties = VEC_COPY(arena, table->metadata.properties);
    EACH (property, save->create.table.properties)
        options_set(arena, &statement.table.properties, property->key, property->value);
    return run_as(save, &statement, err);
}

static bool save_table(TableSave *save, Error *err)
{
    const DeltaSnapshot *table = NULL;
    bool taken = false;
    if (!find_target(save, &table, &taken, err))
        return false;
    if (save->mode == SAVE_REPLACE)
        return run_as(save, &save->create, err);
    if (!taken && save->create.must_exist)
        return insert(save, NULL, err);
    if (!taken && (!table || save->mode <= SAVE_IGNORE))
        return run_as(save, &save->create, err);
    if (save->mode == SAVE_IGNORE)
        return true;
    if (save->mode == SAVE_FAIL && save->run->statement->name.len)
        return run_as(save, &save->create, err);
    if (save->mode == SAVE_FAIL)
        return fail(err, "DELTA_PATH_EXISTS", NOWHERE, "a Delta table already exists at %s",
                    save->run->statement->table.location);
    /* A table that is at the location already gets the name first. */
    Statement adopt = { STATEMENT_CREATE_TABLE, .name = save->create.name,
                        .table.location = save->create.table.location };
    if (!taken && !run_as(save, &adopt, err))
        return false;
    return table && save->mode == SAVE_OVERWRITE && save->overwrites_schema
               ? overwrite_schema(save, table, err)
               : insert(save, table, err);
}

static bool save_delta(Execution *run, Session *session, const TableDefinition *table, Error *err)
{
    const Statement *statement = run->statement;
    TableSave save = { run, session, *statement, statement->save->mode,
                       statement->save->replace_where };
    Statement *create = &save.create;
    create->kind = STATEMENT_CREATE_TABLE;
    create->replace = save.mode == SAVE_REPLACE;
    create->if_exists = save.mode == SAVE_IGNORE;
    create->table = *table;
    create->table.options = (Options){ 0 };
    if (!statement->name.len) {
        create->name = table_name_at(run->arena, session, table->location, err);
        create->table.location = NULL;
    }
    if (!(create->table.name = create->name).len || !read_options(&save, table->options, err))
        return false;
    if (save_table(&save, err))
        return true;
    /* Another writer may have made the table meanwhile. */
    if (save.mode < SAVE_APPEND || (!error_is(err, "TABLE_OR_VIEW_ALREADY_EXISTS") &&
                                    !error_is(err, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION")))
        return false;
    error_clear(err);
    return save_table(&save, err);
}

static bool save_messages(Execution *run, Session *session, Options options, Error *err)
{
    SaveMode mode = run->statement->save->mode;
    if (mode != SAVE_FAIL && mode != SAVE_APPEND)
        return fail(err, "UNSUPPORTED_DATA_SOURCE_SAVE_MODE", NOWHERE,
                    "Kafka can only be appended to");
    KafkaWriter *writer = kafka_writer_new(run->arena, session, options, NOWHERE, err);
    Plan *rows = writer ? bind_query(run->binder, run->statement->query, err) : NULL;
    Plan *messages = rows ? kafka_writer_bind(run->arena, writer, rows, err) : NULL;
    if (!messages || kafka_writer_send(writer, session, messages, (KafkaGate){ 0 }, err) < 0)
        return false;
    lineage_record_statement(session, lineage_topic(run->arena, options), false,
                             provenance_trace(run->arena, rows));
    return true;
}

bool run_save(Execution *run, Error *err)
{
    const Statement *statement = run->statement;
    TableDefinition table = statement->table;
    Session *session = session_with_options(run, &table.options, err);
    if (!session)
        return false;
    if (!statement->name.len && !table.format)
        table.format = options_get(session->conf, DEFAULT_FORMAT_SETTING);
    if (!statement->name.len && table.format && name_equal(table.format, "kafka"))
        return save_messages(run, session, table.options, err);
    bool is_plain = table.format && !name_equal(table.format, "delta");
    if (is_plain && !folder_format_is_known(table.format)) {
        fail_unsupported(err, NOWHERE,
                         arena_printf(run->arena, "writing the format '%s'", table.format));
        return error_hint(err, "The formats are delta, parquet, csv, json, text and kafka.");
    }
    if (statement->name.len)
        return table_check_format(&table, err) && save_delta(run, session, &table, err);
    if (!table.location)
        return fail(err, "REQUIRED_PARAMETER_NOT_FOUND", NOWHERE, "a path to write to is missing");
    return (is_plain ? save_files(run, session, &table, err)
                     : save_delta(run, session, &table, err));
}
