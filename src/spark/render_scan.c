/* Writes scans. Spark gets a table's files as a list, and what the log says of each as a small
 * table that is joined to their rows. */
#include "bind/access.h"
#include "delta/schema.h"
#include "source/parquet_rows.h"
#include "source/scan.h"
#include "spark/inputs.h"

#include <roaring/roaring64.h>

static Attributes all_columns(Arena *arena, const Plan *plan)
{
    Attributes columns = VEC_COPY(arena, plan->outputs);
    Attribute *others[] = { plan->scan->arrival, plan->scan->metadata, plan->scan->address };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (others[i])
            PUSH(arena, columns, others[i]);
    return columns;
}

static const char *render_no_rows(Renderer *out, const Plan *plan)
{
    Attributes columns = all_columns(out->arena, plan);
    Names items = VEC_OF(out->arena, Names, "0 AS nothing");
    EACH (column, columns)
        PUSH(out->arena, items, input_item(out, "NULL", *column));
    return SQL(out, "SELECT %s WHERE false", names_join(out->arena, items, ", "));
}

static const char *render_row_scan(Renderer *out, const Plan *plan)
{
    Arena *arena = out->arena;
    const Scan *scan = plan->scan;
    Attributes columns = VEC_COPY(arena, plan->outputs);
    PUSH(arena, columns, scan->arrival);
    Fields fields = { 0 };
    Names items = { 0 };
    EACH (column, columns) {
        PUSH(arena, fields, (Field){ render_column(out, *column), (*column)->type });
        PUSH(arena, items, input_item(out, LAST(fields).name, *column));
    }
    const Type *schema = type_struct(arena, fields);
    Batch *rows = batch_new(arena, schema);
    for (; rows->rows < scan->rows->rows; rows->rows++) {
        for (int i = 0; i < plan->outputs.len; i++) {
            const int32_t *picks = scan->picks ? scan->picks[i] : NULL;
            column_append_from(&rows->columns[i], &scan->rows->columns[i],
                               picks ? picks[rows->rows] : rows->rows);
        }
        APPEND(int64_t, &rows->columns[plan->outputs.len], rows->rows);
    }
    return SQL(out, "SELECT %s FROM %s", names_join(arena, items, ", "),
               input_rows(out, schema, rows));
}

static bool reads_column(const Plan *plan, void *attribute)
{
    EACH (output, plan->outputs)
        if ((*output)->id == ((const Attribute *)attribute)->id)
            return true;
    return plan_any_expr(plan, expr_is_attribute, attribute);
}

static bool is_used(const Renderer *out, Attribute *attribute)
{
    return attribute && plan_any(out->root, reads_column, attribute);
}

static bool has_marks(const ParquetScan *scan)
{
    EACH (file, scan->files)
        if (file->deleted || file->only)
            return true;
    return false;
}

static bool needs_facts(const Renderer *out, const ParquetScan *scan)
{
    bool are_alike = true;
    EACH (file, scan->files)
        are_alike &= file->first_arrival == scan->files.items->first_arrival &&
                     file->stored_arrival == scan->files.items->stored_arrival;
    EACH (column, scan->constant_columns)
        if (is_used(out, *column))
            return true;
    return has_marks(scan) || is_used(out, scan->address) ||
           (!are_alike && is_used(out, scan->arrival));
}

/* Its columns are the scan's stored ones, the file, the row's place in it and its stored arrival.
 */
static const char *add_parquet_input(Renderer *out, const ParquetScan *scan, bool by_id)
{
    Arena *arena = out->arena;
    const Type *stored = spark_stored_type(arena, scan->schema, by_id);
    SparkInput input = { .format = "parquet" };
    Fields fields = { 0 };
    for (int i = 0; i < scan->columns.len; i++) {
        const Field *field = &stored->fields.items[i];
        bool is_void = field->type->kind == T_VOID;
        if (!is_void)
            PUSH(arena, fields, *field);
        PUSH(arena, input.columns,
             input_item(out, is_void ? "NULL" : spark_identifier(arena, field->name),
                        scan->columns.items[i]));
    }
    if (type_find_field(stored, ARRIVAL_COLUMN) < 0)
        PUSH(arena, fields, (Field){ ARRIVAL_COLUMN, type_of(T_LONG) });
    input.schema = type_struct(arena, fields);
    const char *metadata = input_metadata(out, input.schema);
    PUSH_ALL(arena, input.columns,
             VEC_OF(arena, Names, ARRIVAL_COLUMN " AS stored_arrival",
                    SQL(out, "%s.file_path AS " FILE_COLUMN, metadata),
                    SQL(out, "%s.row_index AS place", metadata)));
    /* A change data feed may list a file twice, and then gets its rows twice from the join. */
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (file, scan->files)
        if (g_hash_table_add(listed, (char *)file->path))
            PUSH(arena, input.paths, file->path);
    return input_add(out, input);
}

/* Adds a row for each 64 rows of which some are marked: the first one's address, and their bits. */
static void append_marks(Batch *words, int file, const roaring64_bitmap_t *marks)
{
    Column *addresses = &words->columns[0], *bits = &words->columns[1];
    roaring64_iterator_t *rows = roaring64_iterator_create(marks);
    for (int64_t last = -1; roaring64_iterator_has_value(rows); roaring64_iterator_advance(rows)) {
        int64_t row = (int64_t)roaring64_iterator_value(rows);
        if (row / 64 != last) {
            last = row / 64;
            APPEND(int64_t, addresses, row_address(file, last * 64));
            APPEND(int64_t, bits, 0);
            words->rows++;
        }
        VALUES(uint64_t, bits)[words->rows - 1] |= UINT64_C(1) << row % 64;
    }
    roaring64_iterator_free(rows);
}

/* Leaves out of `rows` those that are deleted or not chosen. A whole bitmap among a file's facts
 * would be copied for each row. */
static const char *render_sifted(Renderer *out, const ParquetScan *scan, const char *rows)
{
    Arena *arena = out->arena;
    const Type *schema = type_struct(
        arena, VEC_OF(arena, Fields, { "word", type_of(T_LONG) }, { "bits", type_of(T_LONG) }));
    Batch *words = batch_new(arena, schema);
    for (int i = 0; i < scan->files.len; i++) {
        const ParquetScanFile *file = &scan->files.items[i];
        if (file->only || file->deleted)
            append_marks(words, i, file->only ?: file->deleted);
    }
    return FILL(out,
                "SELECT * EXCEPT (mark, wanted_bit, word, bits) FROM ($1) LEFT JOIN $2 ON word = "
                "(mark & -64L) WHERE "
                "getbit(coalesce(bits, 0L), CAST(mark & 63L AS INT)) = wanted_bit",
                rows, input_rows(out, schema, words));
}

static FileFacts gather_facts(const Renderer *out, const ParquetScan *scan)
{
    Arena *arena = out->arena;
    FileFacts facts = { 0 };
    Column *uris = facts_column(arena, &facts, "uri", type_of(T_STRING));
    Column *arrivals = facts_column(arena, &facts, "first_arrival", type_of(T_LONG));
    Column *stored = facts_column(arena, &facts, "is_stored", type_of(T_BOOLEAN));
    Column *addresses = facts_column(arena, &facts, "first_address", type_of(T_LONG));
    Column *marks = facts_column(arena, &facts, "first_mark", type_of(T_LONG));
    Column *wanted = facts_column(arena, &facts, "wanted_bit", type_of(T_INT));
    EACH (file, scan->files) {
        column_append_string(uris, spark_file_uri(arena, file->path));
        APPEND(int64_t, arrivals, file->first_arrival);
        APPEND(bool, stored, file->stored_arrival);
        APPEND(int64_t, addresses, row_address(file->position, 0));
        APPEND(int64_t, marks, row_address((int)marks->rows, 0));
        APPEND(int32_t, wanted, file->only != NULL);
    }
    facts_constants(out, &facts, scan->constant_columns, scan->constants, NULL, scan->files.len);
    return facts;
}

static const char *render_parquet_scan(Renderer *out, const ParquetScan *scan, bool by_id)
{
    Arena *arena = out->arena;
    bool has_facts = needs_facts(out, scan);
    const char *input = add_parquet_input(out, scan, by_id);
    const ParquetScanFile *any = scan->files.items;
    Names items = render_each(out, expr_columns(arena, scan->columns));
    EACH (column, scan->constant_columns)
        PUSH(arena, items,
             input_item(out, has_facts ? render_column(out, *column) : "NULL", *column));
    if (scan->address)
        PUSH(arena, items,
             input_item(out, has_facts ? "first_address + place" : "NULL", scan->address));
    if (scan->arrival)
        PUSH(arena, items,
             input_item(out,
                        has_facts ? "first_arrival + if(is_stored, stored_arrival, place)"
                                  : SQL(out, "%" G_GINT64_FORMAT "L + %s", any->first_arrival,
                                        any->stored_arrival ? "stored_arrival" : "place"),
                        scan->arrival));
    if (!has_facts)
        return SQL(out, "SELECT %s FROM %s", names_join(arena, items, ", "), input);
    if (!has_marks(scan))
        return input_with_facts(out, input, gather_facts(out, scan), items, "true");
    PUSH(arena, items, "first_mark + place AS mark, wanted_bit");
    return render_sifted(out, scan,
                         input_with_facts(out, input, gather_facts(out, scan), items, "true"));
}

static const char *render_files(Renderer *out, const Plan *plan)
{
    const DeltaSnapshot *snapshot = plan->scan->snapshot;
    ParquetScan scan;
    DeltaFiles chosen;
    bool is_known = snapshot ? parquet_rows_of_table(out->arena, plan, out->session->zone, &scan,
                                                     &chosen, out->err)
                             : parquet_rows_of_files(out->arena, plan, &scan, out->err);
    if (!is_known || !scan.files.len)
        return render_no_rows(out, plan);
    return render_parquet_scan(out, &scan,
                               snapshot && delta_column_mapping(&snapshot->metadata) == MAPPING_ID);
}

const char *render_scan(Renderer *out, const Plan *plan)
{
    const Scan *scan = plan->scan;
    if (scan_reads_offsets(scan) || scan->kept)
        render_refusal(out, plan->span,
                       scan->kafka  ? "reading from Kafka"
                       : scan->rate ? "the rate source"
                                    : "a scan of rows that lochan holds",
                       NULL);
    if (!out->client || out->err->code || !access_record_read(out->session, scan, out->err))
        return render_no_rows(out, plan);
    if (scan->refusal)
        error_copy(out->err, scan->refusal);
    else if (scan->snapshot || (scan->source && file_scan_is_parquet(scan->source)))
        return render_files(out, plan);
    else if (scan->source && file_source_file_count(scan->source))
        return render_landing_scan(out, plan);
    else if (scan->rows && scan->rows->rows)
        return render_row_scan(out, plan);
    return render_no_rows(out, plan);
}
