/* The side file of the rows that a flow drops. */
#include "base/fingerprints.h"
#include "parquet/writer.h"
#include "store/store.h"
#include "write/side.h"
#include "write/sink.h"

enum { PENDING_BYTES = 4 << 20 };

/* Rows are gathered in one lane at a time, and each full one is encoded outside the lock. */
typedef struct Lane {
    Batch *pending;
    size_t pending_bytes;
    ParquetEncoder *encoder;
    bool is_encoding;
} Lane;

struct RejectedRows {
    TableWrite *write;
    const char *flow, *name;
    int64_t time;
    Names whole_files; /* from rejected_add_all() */
    const Fingerprints *erased;

    GMutex lock; /* over the rest */
    Arena *arena;
    const Type *schema;
    VEC(Lane *) lanes;
    Lane *filling; /* or NULL */
    const ParquetLayout *layout;
    ParquetFile *file;
    Error uncreated; /* why there is no file, which every thread that has a row must give */
};

const Type *rejected_schema(Arena *arena)
{
    const Type *string = type_of(T_STRING);
    return type_struct(arena,
                       VEC_OF(arena, Fields, { "time", type_of(T_TIMESTAMP) }, { "flow", string },
                              { "reason", string }, { "file", string }, { "line", type_of(T_LONG) },
                              { "record", string }, { "origin", type_of(T_LONG) }));
}

static int64_t number_at(const Column *column, int64_t row)
{
    return column_is_null(column, row) ? 0 : VALUES(int64_t, column)[row];
}

RejectedRow rejected_row_at(Arena *arena, const Batch *batch, int64_t row)
{
    enum { TIME, FLOW, REASON, PLACE, LINE, RECORD, ORIGIN };
    const Column *columns = batch->columns;
    const char *record = column_string(arena, &columns[RECORD], row);
    return (RejectedRow){ column_string(arena, &columns[REASON], row) ?: "",
                          column_string(arena, &columns[PLACE], row),
                          number_at(&columns[LINE], row),
                          record,
                          record ? VALUES(Text, &columns[RECORD])[row].length : 0,
                          !column_is_null(&columns[ORIGIN], row),
                          number_at(&columns[ORIGIN], row),
                          number_at(&columns[TIME], row) };
}

Plan *rejected_scan(Binder *binder, const char *root, Names files, Error *err)
{
    Fields fields = rejected_schema(binder->arena)->fields;
    fields.len--;
    return side_scan(binder, root, type_struct(binder->arena, fields), files, err);
}

RejectedRows *rejected_begin(TableWrite *write, const char *flow, int64_t time)
{
    Arena *arena = arena_child(write->arena);
    RejectedRows *rejected =
        NEW(arena, RejectedRows, .write = write, .flow = arena_strdup(arena, flow), .time = time,
            .name = arena_printf(arena, "%s%s", state_side_prefix(write, flow),
                                 store_unique_name(arena)),
            .arena = arena, .schema = rejected_schema(arena));
    g_mutex_init(&rejected->lock);
    OWN(arena, &rejected->lock, g_mutex_clear);
    OWN(arena, &rejected->uncreated, error_clear);
    return rejected;
}

static bool create_file(RejectedRows *rejected, Error *err)
{
    Arena *arena = rejected->arena;
    Error *failure = &rejected->uncreated;
    if (!failure->code && (rejected->layout = parquet_layout(arena, rejected->schema, failure)))
        rejected->file =
            parquet_create(arena, rejected->layout,
                           write_claim_path(rejected->write, arena, rejected->name), failure);
    if (!rejected->file)
        error_copy(err, failure);
    return rejected->file;
}

static Lane *free_lane(RejectedRows *rejected, Error *err)
{
    Arena *arena = rejected->arena;
    EACH (lane, rejected->lanes)
        if (!(*lane)->is_encoding)
            return *lane;
    if (!rejected->file && !create_file(rejected, err))
        return NULL;
    Arena *own = arena_child(arena);
    PUSH(arena, rejected->lanes,
         NEW(own, Lane, batch_new(own, rejected->schema),
             .encoder = parquet_encoder_new(own, rejected->layout)));
    return LAST(rejected->lanes);
}

static bool encode_pending(RejectedRows *rejected, Lane *lane, Error *err)
{
    parquet_encode(lane->encoder, lane->pending, NULL, lane->pending->rows);
    batch_clear(lane->pending);
    lane->pending_bytes = 0;
    return !parquet_encoder_is_full(lane->encoder) ||
           parquet_flush(rejected->file, lane->encoder, err);
}

static void append_valid(Column *column, const char *text, size_t length)
{
    if (!text) {
        column_append_null(column);
    } else if (g_utf8_validate_len(text, length, NULL)) {
        column_append_text(column, text, length);
    } else {
        g_autofree char *valid = g_utf8_make_valid(text, length);
        column_append_string(column, valid);
    }
}

static void append_row(const RejectedRows *rejected, Lane *lane, const RejectedRow *row)
{
    Column *column = lane->pending->columns;
    column_append_integer(column++, row->time ?: rejected->time);
    column_append_string(column++, rejected->flow);
    append_valid(column++, row->reason, strlen(row->reason));
    append_valid(column++, row->file, row->file ? strlen(row->file) : 0);
    if (row->line)
        column_append_integer(column++, row->line);
    else
        column_append_null(column++);
    append_valid(column++, row->record, row->record_length);
    if (row->has_number)
        column_append_integer(column, row->number);
    else
        column_append_null(column);
    lane->pending_bytes += row->record_length;
    lane->pending->rows++;
}

static bool add_row(RejectedRows *rejected, const RejectedRow *row, Error *err)
{
    G_MUTEX_AUTO_LOCK(&rejected->lock, locked);
    Lane *lane = rejected->filling = rejected->filling ?: free_lane(rejected, err);
    if (!lane)
        return false;
    append_row(rejected, lane, row);
    if (lane->pending->rows < BATCH_ROWS && lane->pending_bytes < PENDING_BYTES)
        return true;
    rejected->filling = NULL;
    lane->is_encoding = true;
    g_mutex_unlock(&rejected->lock);
    bool encoded = encode_pending(rejected, lane, err);
    g_mutex_lock(&rejected->lock);
    lane->is_encoding = false;
    return encoded;
}

bool rejected_add_all(RejectedRows *rejected, Plan *rows, Error *err)
{
    Arena *arena = rejected->write->arena;
    Exprs given = expr_columns(arena, rows->outputs);
    Exprs values = VEC_OF(arena, Exprs, expr_integer(arena, type_of(T_TIMESTAMP), rejected->time),
                          expr_string(arena, rejected->flow), given.items[0],
                          expr_null(arena, type_of(T_STRING)), expr_null(arena, type_of(T_LONG)),
                          given.items[1], expr_null(arena, type_of(T_LONG)));
    SinkRequest request = { rows, rejected->schema, values,
                            .prefix = state_side_prefix(rejected->write, rejected->flow) };
    SinkFiles written;
    if (!sink_run(rejected->write, &request, &written, err))
        return false;
    EACH (file, written)
        if (!side_name_file(rejected->write, file, &rejected->whole_files, err))
            return false;
    return true;
}

void rejected_keep_out(RejectedRows *rejected, const Fingerprints *erased)
{
    rejected->erased = erased;
}

bool rejected_add(RejectedRows *rejected, const RejectedRow *row, Error *err)
{
    Bytes record = { row->record, row->record_length };
    if (!rejected)
        return true;
    if (!rejected->erased || !record.data ||
        !fingerprints_find(rejected->erased, record, record.data).data)
        return add_row(rejected, row, err);
    if (row->file)
        return true;
    g_autofree char *text = g_memdup2(record.data, record.length), *reason = g_strdup(row->reason);
    fingerprints_redact(rejected->erased, text, record.length);
    fingerprints_redact(rejected->erased, reason, strlen(reason));
    RejectedRow redacted = *row;
    redacted.record = text;
    redacted.reason = reason;
    return add_row(rejected, &redacted, err);
}

bool rejected_finish(RejectedRows *rejected, Names *files, int64_t *count, Error *err)
{
    PUSH_ALL(rejected->write->arena, *files, rejected->whole_files);
    if (count)
        *count = side_row_count(rejected->arena, rejected->whole_files);
    if (rejected->filling && !encode_pending(rejected, rejected->filling, err))
        return false;
    EACH (lane, rejected->lanes)
        if (!parquet_flush(rejected->file, (*lane)->encoder, err))
            return false;
    if (!rejected->file)
        return true;
    const ParquetSummary *summary = parquet_finish(rejected->arena, rejected->file, err);
    if (!summary)
        return false;
    if (count)
        *count += summary->rows;
    return side_compact(rejected->write, rejected->flow, rejected->schema, files, err) &&
           side_name_file(rejected->write, &(SinkFile){ rejected->name, .summary = summary }, files,
                          err);
}
