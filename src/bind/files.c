/* Binds the ways to name files in FROM: read_files, cloud_files and format.`path`. */
#include "bind/access.h"
#include "bind/clauses.h"
#include "bind/stand_ins.h"
#include "catalog/paths.h"
#include "source/file_source.h"
#include "source/format.h"
#include "sql/parse.h"
#include "store/store.h"

static bool parse_schema_options(Arena *arena, FileRequest *request, Error *err)
{
    Options options = request->options;
    const char *schema = options_get(options, "schema"),
               *hints = options_get(options, "schemaHints");
    hints = hints ? hints : options_get(options, "cloudFiles.schemaHints");
    if (schema && !(request->schema = parse_schema(arena, schema, err)))
        return error_prefix(err, "in the schema of %s: ", request->shown_path);
    if (request->schema && request->schema->kind != T_STRUCT)
        return fail(err, "INVALID_SCHEMA.NON_STRUCT_TYPE", request->span,
                    "a schema lists columns, as in 'id INT, name STRING'");
    return !hints || parse_schema_hints(arena, hints, &request->hints, err) ||
           error_prefix(err, "in the schemaHints of %s: ", request->shown_path);
}

static Plan *open_delta(Binder *binder, const FileRequest *request, Error *err)
{
    if (!access_require_owner(binder->session, "reach a Delta table by its path", err))
        return NULL;
    if (request->more_paths.len)
        return fail(err, "DELTA_MULTIPLE_LOAD_PATHS", request->span,
                    "a Delta table is read from one path, that of its folder");
    Plan table = { PLAN_TABLE, request->span, .streaming = request->streaming };
    Names used = VEC_OF(binder->arena, Names, "path", "format", "schema");
    EACH (option, request->options)
        if (names_find(used, option->key) < 0)
            PUSH(binder->arena, table.options, *option);
    struct DeltaSnapshot *snapshot = bind_snapshot(binder, request->path, err);
    Plan *rows = snapshot ? bind_delta_scan(binder, &table, request->path, snapshot, err) : NULL;
    if (rows && request->schema && !type_equal(request->schema, plan_schema(binder->arena, rows)))
        return fail(err, "DELTA_UNSUPPORTED_SCHEMA_DURING_READ", request->span,
                    "a Delta table has a schema of its own, and the given one differs");
    if (rows)
        access_mark_read(binder->arena, rows, request->path);
    return rows;
}

/* Spark's own default is Parquet, and that of Databricks is Delta. */
static const char *default_format(Arena *arena, const Session *session, const char *path)
{
    return options_get(session->conf, DEFAULT_FORMAT_SETTING)
               ?: store_exists(store_join(arena, path, "_delta_log")) ? "delta"
                                                                      : "parquet";
}

/* `table` gives the span, and whether it is a stream. */
static Plan *open_files(Binder *binder, const Plan *table, FileFlavour flavour, Options options,
                        Names more_paths, Error *err)
{
    Arena *arena = binder->arena;
    Session *session = binder->session;
    const char *shown = options_get(options, "path");
    if (!shown)
        return fail(err, "REQUIRED_PARAMETER_NOT_FOUND", table->span, "a path to read is missing");
    const char *path = access_path(arena, session, PRIVILEGE_READ_VOLUME, shown, err);
    if (!path)
        return NULL;
    if (flavour == FILES_SPARK && !options_get(options, "format"))
        options_set(arena, &options, "format", default_format(arena, session, path));

    bool streaming = table->streaming || (flavour == FILES_CLOUD_FILES && binder->allow_streams);
    FileRequest *request =
        NEW(arena, FileRequest, .path = path, .shown_path = shown, .flavour = flavour,
            .streaming = streaming, .options = options, .zone = session->zone,
            .listings = session->listings, .span = table->span,
            .volumes = catalog_volumes_folder(arena, session->catalog));
    EACH (more, more_paths) {
        if (!(path = access_path(arena, session, PRIVILEGE_READ_VOLUME, *more, err)))
            return NULL;
        PUSH(arena, request->more_paths, (Option){ path, *more });
    }
    const StandIns *stand_ins = session->stand_ins;
    if (!parse_schema_options(arena, request, err) ||
        (stand_ins && !stand_ins->files(stand_ins->data, arena, request, err)))
        return NULL;
    if (flavour == FILES_SPARK && name_equal(options_get(options, "format"), "delta"))
        return open_delta(binder, request, err);
    FileHook hook = binder->files;
    FileSource *source = hook.open ? hook.open(hook.data, binder, request, err)
                                   : file_source_open(arena, request, err);
    if (!source)
        return NULL;
    return plan_file_scan(arena, file_source_schema(source),
                          NEW(arena, Scan, .name = shown, .streaming = streaming, .source = source,
                              .reading = NEW(arena, Reading, shown)),
                          table->span);
}

bool bind_option(Binder *binder, Options *options, const char *key, const Expr *written, Error *err)
{
    if (options_get(*options, key))
        return fail(err, "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
                    written->span, "%s is given twice", key);
    Expr *value = bind_literal(binder, written, T_STRING, key, err);
    if (value)
        options_set(binder->arena, options, key, value->value.text);
    return value;
}

static bool add_option_map(Binder *binder, Options *options, const Expr *map, Error *err)
{
    if (!expr_is_call(map, "map") || map->args.len % 2)
        return fail(err, "INVALID_OPTIONS.NON_MAP_FUNCTION", map->span,
                    "options are written as map('key', 'value', ...)");
    for (int i = 0; i < map->args.len; i += 2) {
        Expr *key = bind_literal(binder, map->args.items[i], T_STRING, "an option's name", err);
        if (!key || !bind_option(binder, options, key->value.text, map->args.items[i + 1], err))
            return false;
    }
    return true;
}

static bool add_argument(Binder *binder, FileFlavour flavour, int position, const Expr *arg,
                         Options *options, Error *err)
{
    if (arg->kind == EXPR_NAMED)
        return bind_option(binder, options, arg->name, arg->args.items[0], err);
    if (position == 0)
        return bind_option(binder, options, "path", arg, err);
    if (flavour == FILES_CLOUD_FILES)
        return position == 1 ? bind_option(binder, options, "format", arg, err)
                             : add_option_map(binder, options, arg, err);
    return fail(err, "UNEXPECTED_POSITIONAL_ARGUMENT", arg->span,
                "after the path, arguments are named, as in format => 'json'");
}

bool bind_file_function(Binder *binder, const Plan *call, Plan **found, Error *err)
{
    const char *names[] = { [FILES_READ_FILES] = "read_files",
                            [FILES_CLOUD_FILES] = "cloud_files",
                            [FILES_SPARK] = "spark_read" };
    int flavour = names_find((Names){ names, G_N_ELEMENTS(names) }, call->name);
    if (flavour < 0)
        return true;
    Options options = { 0 };
    Names more_paths = { 0 };
    for (int i = 0; i < call->exprs.len; i++) {
        const Expr *arg = call->exprs.items[i];
        /* SQL gives one path; more come only from plan_file_function(). */
        if (i && !arg->span.source && !call->streaming && arg->kind == EXPR_LITERAL &&
            arg->value.text)
            PUSH(binder->arena, more_paths, arg->value.text);
        else if (!add_argument(binder, flavour, i, arg, &options, err))
            return false;
    }
    return (*found = open_files(binder, call, flavour, options, more_paths, err));
}

bool bind_path_table(Binder *binder, const Plan *table, Plan **found, Error *err)
{
    /* No table's name has a slash or a dot, so a schema named like a format still works. */
    if (table->names.len != 2 || !strpbrk(table->names.items[1], "/.") ||
        (!name_equal(table->names.items[0], "delta") &&
         format_named(table->names.items[0]) == FORMAT_UNKNOWN))
        return true;
    Options options = VEC_COPY(binder->arena, table->options);
    options_set(binder->arena, &options, "format", table->names.items[0]);
    options_set(binder->arena, &options, "path", table->names.items[1]);
    return (*found = open_files(binder, table, FILES_SPARK, options, (Names){ 0 }, err));
}
