/* The sink on a cluster. Spark writes into a folder of its own inside the table's, and each file
 * then gets the name and place that one of ours would have. */
#include "write/sink.h"

#include "base/value_text.h"
#include "delta/add.h"
#include "delta/schema.h"
#include "exec/remote_files.h"
#include "store/store.h"

static Expr *arrival_of(Arena *arena, const SinkRequest *request)
{
    const Type *type = type_of(T_LONG);
    Expr *own = request->numbers_rows
                    ? expr_call(arena, "monotonically_increasing_id", (Exprs){ 0 })
                    : CALL(arena, "coalesce", request->arrival, expr_integer(arena, type, 0));
    return CALL(arena, "+", own, expr_integer(arena, type, request->arrival_base));
}

/* In hexadecimal, which no machine's locale or escaping can garble in a folder's name. */
static Expr *encode_partition(Arena *arena, Expr *value)
{
    if (value->type->kind == T_TIMESTAMP)
        value = CALL(arena, "unix_micros", value);
    else if (value->type->kind == T_BINARY)
        return CALL(arena, "hex", value);
    return CALL(arena, "hex", expr_cast(arena, value, type_of(T_STRING), CAST_ANSI));
}

static bool decode_partition(Arena *arena, const char *hex, const Type *type, Column *column)
{
    column_init(arena, column, type->kind == T_TIMESTAMP ? type_of(T_LONG) : type);
    size_t length = hex ? strlen(hex) / 2 : 0;
    char *text = arena_alloc(arena, length + 1);
    for (size_t i = 0; i < length; i++)
        text[i] = g_ascii_xdigit_value(hex[2 * i]) * 16 + g_ascii_xdigit_value(hex[2 * i + 1]);
    if (!hex)
        column_append_null(column);
    bool parsed = !hex || value_parse(column, text, length, NULL) == PARSE_OK;
    column->type = type;
    return parsed;
}

static bool place_file(TableWrite *write, const SinkRequest *request, const RemoteFile *made,
                       SinkFile *file, Error *err)
{
    Arena *arena = write->arena;
    Exprs partition = request->partition;
    Column *values = NEW_ARRAY(arena, Column, partition.len);
    bool is_sound = made->partition_values.len == partition.len;
    for (int i = 0; is_sound && i < partition.len; i++)
        is_sound = decode_partition(arena, made->partition_values.items[i],
                                    partition.items[i]->type, &values[i]);
    if (!is_sound)
        return fail(err, "INTERNAL_ERROR", NOWHERE, "%s is in no partition's folder", made->path);
    if (request->prefix)
        file->part = partition.len ? column_integer(values, 0) : 0;
    else if (!delta_partition_values(arena, &write->change->metadata, values, 0,
                                     &file->partition_values, err))
        return false;
    file->name = sink_file_name(arena, request, file->partition_values);
    return store_adopt(made->path, write_claim_path(write, arena, file->name), err);
}

/* Adds a field to *fields for each column after the request's own. */
static Plan *rows_to_write(Arena *arena, TableWrite *write, const SinkRequest *request,
                           Fields *fields, Names *partition_columns, Error *err)
{
    Exprs values = VEC_COPY(arena, request->columns);
    if (request->arrival) {
        PUSH(arena, values, arrival_of(arena, request));
        PUSH(arena, *fields, delta_arrival_field(*fields));
    }
    for (int i = 0; i < request->partition.len; i++) {
        PUSH(arena, values, encode_partition(arena, request->partition.items[i]));
        PUSH(arena, *partition_columns, arena_printf(arena, "lochan_part%d", i));
        PUSH(arena, *fields, (Field){ LAST(*partition_columns), type_of(T_STRING) });
    }
    Names names = { 0 };
    EACH (value, values) {
        if (!(*value = bind_expression(write->binder, request->rows, *value, err)))
            return NULL;
        PUSH(arena, names, "");
    }
    return remote_lower(arena, write->binder->session,
                        plan_project(arena, request->rows, values, names), err);
}

bool sink_run_remotely(TableWrite *write, const SinkRequest *request, SinkFiles *files, Error *err)
{
    if (request->format || request->order.len)
        return fail_unsupported(err, NOWHERE, "writing plain or sorted files on a Spark cluster");
    g_autoptr(Arena) scratch = arena_new();
    Arena *arena = write->arena;
    Fields fields = VEC_COPY(arena, request->schema->fields);
    const char *staging = store_join(arena, write->change->base->location, STAGING_FOLDER);
    SparkOutput output = { store_join(arena, staging, store_unique_name(arena)) };
    Plan *rows = rows_to_write(scratch, write, request, &fields, &output.partition_columns, err);
    output.schema = type_struct(arena, fields);
    RemoteFiles made;
    if (!rows || !remote_write(arena, write->binder->session, rows, output, &made, err))
        return false;
    *files = (SinkFiles){ 0 };
    EACH (each, made) {
        PUSH(arena, *files, sink_file_describe(request, each->summary));
        if (!place_file(write, request, each, &LAST(*files), err))
            return false;
    }
    return true;
}
