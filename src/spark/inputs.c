/* spark/inputs.c: names the inputs of a query, and joins facts about files to their rows. */
#include "spark/inputs.h"

#include "arrow/ipc.h"
#include "parquet/writer.h"
#include "store/store.h"

/* A request to Spark may be 128 MiB, and its rows are copied into every task. */
enum { SENT_BYTES_MAX = 2 << 20 };

/* Spark makes an input a temporary view for a moment, in a session that other queries share. */
const char *input_add(Renderer *out, SparkInput input)
{
    static _Atomic unsigned made;
    input.name = SQL(out, "input%u", made++);
    PUSH(out->arena, out->query.inputs, input);
    return input.name;
}

const char *input_metadata(const Renderer *out, const Type *schema)
{
    const char *name = "_metadata";
    while (type_find_field(schema, name) >= 0)
        name = SQL(out, "_%s", name);
    return name;
}

const char *input_item(const Renderer *out, const char *value, const Attribute *attribute)
{
    return SQL(out, "%s AS %s", spark_cast(out->arena, value, attribute->type),
               render_column(out, attribute));
}

const char *input_scratch_path(const Renderer *out, Arena *arena)
{
    const char *name = arena_printf(arena, "rows-%s.parquet", store_unique_name(arena));
    return store_delete_later(arena, store_join(arena, out->scratch, name));
}

const char *input_staged(Renderer *out, const char *path, const Type *schema)
{
    return input_add(out, (SparkInput){ .format = "parquet",
                                        .paths = VEC_OF(out->arena, Names, path),
                                        .schema = schema,
                                        .columns = VEC_OF(out->arena, Names, "*") });
}

static const char *stage_rows(Renderer *out, const Type *schema, const Batch *rows)
{
    g_autoptr(Arena) arena = arena_new();
    const char *path = input_scratch_path(out, out->arena);
    const ParquetLayout *layout = parquet_layout(arena, schema, out->err);
    ParquetFile *file = layout ? parquet_create(arena, layout, path, out->err) : NULL;
    return file && parquet_write(file, rows, out->err) && parquet_finish(arena, file, out->err)
               ? input_staged(out, path, schema)
               : "";
}

const char *input_rows(Renderer *out, const Type *schema, const Batch *rows)
{
    schema = spark_stored_type(out->arena, schema, false);
    IpcEncoder *encoder = ipc_encoder_new(out->arena, schema, "UTC");
    for (int64_t first = 0; first < rows->rows; first += BATCH_ROWS) {
        if (!ipc_encoder_add_rows(encoder, rows, first, MIN(first + BATCH_ROWS, rows->rows),
                                  out->err))
            return "";
        if (ipc_encoder_bytes(encoder) > SENT_BYTES_MAX)
            return stage_rows(out, schema, rows);
    }
    SparkInput input = { 0 };
    input.arrow.data = ipc_encoder_finish(encoder, &input.arrow.length);
    return input_add(out, input);
}

Column *facts_column(Arena *arena, FileFacts *facts, const char *name, const Type *type)
{
    Column *column = NEW_ARRAY(arena, Column, 1);
    column_init(arena, column, type);
    PUSH(arena, facts->fields, (Field){ name, type });
    PUSH(arena, facts->columns, column);
    return column;
}

void facts_constants(const Renderer *out, FileFacts *facts, Attributes attributes,
                     const Batch *constants, const int32_t *rows, int count)
{
    for (int i = 0; i < attributes.len; i++) {
        const Column *all = &constants->columns[i];
        Column *column =
            facts_column(out->arena, facts, render_column(out, attributes.items[i]), all->type);
        for (int row = 0; row < count; row++)
            column_append_from(column, all, rows ? rows[row] : row);
    }
}

/* A file that Spark spells otherwise than we expect fails the query, and loses no rows. */
const char *input_with_facts(Renderer *out, const char *input, FileFacts facts, Names items,
                             const char *condition)
{
    Arena *arena = out->arena;
    Batch rows = { facts.columns.items[0]->rows, facts.columns.len,
                   NEW_ARRAY(arena, Column, facts.columns.len) };
    for (int i = 0; i < rows.width; i++)
        rows.columns[i] = *facts.columns.items[i];
    return FILL(
        out,
        "SELECT /*+ BROADCAST(facts) */ $1 FROM $2 LEFT JOIN $3 AS facts ON " FILE_COLUMN
        " = $4 WHERE CASE WHEN $4 IS NULL THEN isnull($5) ELSE $6 END",
        names_join(arena, items, ", "), input,
        input_rows(out, type_struct(arena, facts.fields), &rows), facts.fields.items[0].name,
        render_failure(out, "INTERNAL_ERROR", "'Spark has read the unknown file ' || " FILE_COLUMN),
        condition);
}
