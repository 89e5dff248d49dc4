/* Binds the ways to name files in FROM: read_files, cloud_files and format.`path`. */
#include "bind/clauses.h"
#include "catalog/paths.h"
#include "source/file_source.h"
#include "sql/parse.h"

/* `table` gives the span, and whether it is a stream. */
static Plan *open_files(Binder *binder, const Plan *table, FileFlavour flavour, Options options,
                        Error *err)
{
    Arena *arena = binder->arena;
    Session *session = binder->session;
    const char *shown = options_get(options, "path"), *format = options_get(options, "format");
    if (!shown)
        return fail(err, "REQUIRED_PARAMETER_NOT_FOUND", table->span, "a path to read is missing");
    const char *path = catalog_resolve_path(arena, session->catalog, session->conf, shown, err);
    if (!path)
        return NULL;
    if (format && name_equal(format, "delta") && flavour == FILES_SPARK) {
        struct DeltaSnapshot *snapshot = bind_snapshot(binder, path, err);
        return snapshot ? bind_delta_scan(binder, table, path, snapshot, err) : NULL;
    }

    bool streaming = table->streaming || (flavour == FILES_CLOUD_FILES && binder->allow_streams);
    FileRequest *request =
        NEW(arena, FileRequest, .path = path, .shown_path = shown, .flavour = flavour,
            .streaming = streaming, .options = options, .zone = session->zone,
            .duck = session->duck, .listings = session->listings, .span = table->span);
    const char *schema = options_get(options, "schema"),
               *hints = options_get(options, "schemaHints");
    hints = hints ? hints : options_get(options, "cloudFiles.schemaHints");
    if (schema && !(request->schema = parse_schema(arena, schema, err)))
        return error_prefix(err, "in the schema of %s: ", shown);
    if (request->schema && request->schema->kind != T_STRUCT)
        return fail(err, "INVALID_SCHEMA.NON_STRUCT_TYPE", table->span,
                    "a schema lists columns, as in 'id INT, name STRING'");
    if (hints && !parse_schema_hints(arena, hints, &request->hints, err))
        return error_prefix(err, "in the schemaHints of %s: ", shown);
    FileHook hook = binder->files;
    FileSource *source = hook.open ? hook.open(hook.data, binder, request, err)
                                   : file_source_open(arena, request, err);
    if (!source)
        return NULL;
    return plan_file_scan(arena, file_source_schema(source),
                          NEW(arena, Scan, .name = shown, .streaming = streaming, .source = source),
                          table->span);
}

static bool add_option(Binder *binder, Options *options, const char *key, const Expr *written,
                       Error *err)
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
        if (!key || !add_option(binder, options, key->value.text, map->args.items[i + 1], err))
            return false;
    }
    return true;
}

static bool add_argument(Binder *binder, FileFlavour flavour, int position, const Expr *arg,
                         Options *options, Error *err)
{
    if (arg->kind == EXPR_NAMED)
        return add_option(binder, options, arg->name, arg->args.items[0], err);
    if (position == 0)
        return add_option(binder, options, "path", arg, err);
    if (flavour == FILES_CLOUD_FILES)
        return position == 1 ? add_option(binder, options, "format", arg, err)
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
    for (int i = 0; i < call->exprs.len; i++)
        if (!add_argument(binder, flavour, i, call->exprs.items[i], &options, err))
            return false;
    return (*found = open_files(binder, call, flavour, options, err));
}

bool bind_path_table(Binder *binder, const Plan *table, Plan **found, Error *err)
{
    const char *formats[] = { "delta", "json", "csv", "parquet", "text", "binaryFile" };
    /* No table's name has a slash or a dot, so a schema named like a format still works. */
    if (table->names.len != 2 || !strpbrk(table->names.items[1], "/.") ||
        names_find((Names){ formats, G_N_ELEMENTS(formats) }, table->names.items[0]) < 0)
        return true;
    Options options = VEC_COPY(binder->arena, table->options);
    options_set(binder->arena, &options, "format", table->names.items[0]);
    options_set(binder->arena, &options, "path", table->names.items[1]);
    return (*found = open_files(binder, table, FILES_SPARK, options, err));
}
