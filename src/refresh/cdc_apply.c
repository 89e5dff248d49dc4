/* How a batch of change events reaches the target and its memory.
 * Most keys advance from their heads (cdc_advance.h), in parts that fit in memory. The rest are
 * replayed: the model runs over their whole past, and the target is made to match it. */
#include "refresh/cdc_advance.h"
#include "refresh/cdc_memory.h"

#include "bind/function.h"
#include "exec/exec.h"
#include "refresh/target.h"
#include "write/conform.h"
#include "write/lookup.h"

enum {
    PART_BYTES = 192 << 20, /* the most that the entries of one part may take */
    MOST_PARTS = 64,
    GUESSED_BYTES = 12,   /* of a value that varies in length, beyond its width */
    MANY_EVENTS = 200000, /* are worth thinning, and a file for their open rows alone */
    HEADS_PER_EVENT = 4,  /* up to this, all heads are read and written, and none looked up */
};

#define COPY_NUMBER "__cdc_copy"
#define REALS "__cdc_reals"

typedef struct Apply {
    FlowBatch *batch;
    Arena *arena;
    Binder *binder;
    TableWrite *write;
    const CdcModel *model;
    CdcMemory *memory;
    Error *err;

    Plan *entries; /* those to apply; they can be read many times */
    int64_t count;
    CdcStep step;
    Names new_heads;
} Apply;

static Plan *materialize(const Apply *apply, Arena *arena, Plan *plan, int64_t *count)
{
    return plan ? exec_materialize(arena, apply->binder->session, plan, count, apply->err) : NULL;
}

static Plan *filter(const Apply *apply, Plan *rows, Expr *condition)
{
    condition = rows ? bind_expression(apply->binder, rows, condition, apply->err) : NULL;
    return condition ? plan_filter(apply->arena, rows, condition) : NULL;
}

static Plan *both(const Apply *apply, Plan *a, Plan *b)
{
    return a && b ? plan_union(apply->arena, VEC_OF(apply->arena, Plans, a, b)) : NULL;
}

/* The rows that agree with some of `wanted` in the columns of those names. */
static Plan *look_up(const Apply *apply, Plan *rows, Names names, Plan *wanted)
{
    Arena *arena = apply->arena;
    if (!rows || !wanted)
        return NULL;
    return lookup_rows(apply->binder, rows, cdc_columns(arena, rows, names)->exprs,
                       cdc_columns(arena, wanted, names), apply->err);
}

static Expr *is_open(Arena *arena)
{
    return CALL(arena, "isnull", expr_name(arena, CDC_END));
}

/* Reading the batch. */

static Plan *scan_cut(const Apply *apply)
{
    Field sequence = apply->model->event->fields.items[apply->model->columns->fields.len];
    const Type *schema = type_struct(apply->arena, VEC_OF(apply->arena, Fields, sequence));
    return cdc_memory_scan(apply->batch, schema, apply->memory->cut, NULL, apply->err);
}

/* Adds the events to the memory, and gives a scan of them. */
static Plan *remember(Apply *apply, Plan *events)
{
    Names files = { 0 };
    if (!events || !side_write(apply->write, CDC_MEMORY, events, apply->memory->events, &files,
                               NULL, apply->err))
        return NULL;
    PUSH_ALL(apply->arena, apply->memory->events, files);
    return cdc_memory_scan(apply->batch, apply->model->event, files, &apply->count, apply->err);
}

static bool read_events(Apply *apply)
{
    Plan *events = apply->batch->rows;
    if (apply->memory->cut.len)
        events = cdc_after(apply->binder, events, scan_cut(apply), apply->err);
    events = cdc_needs_history(apply->model->spec)
                 ? remember(apply, events)
                 : materialize(apply, apply->arena, events, &apply->count);
    apply->entries = events ? cdc_entries(apply->arena, apply->model, events) : NULL;
    return events;
}

/* The entries of every key from the start, with those of this batch. Adds their number to *count.
 */
static Plan *whole_past(const Apply *apply, int64_t *count)
{
    Plan *past = cdc_memory_past(apply->batch, count, apply->err);
    if (cdc_needs_history(apply->model->spec))
        return past;
    *count += apply->count;
    return both(apply, past, apply->entries);
}

/* Empties the target, so that all that is remembered is applied. */
static bool start_afresh(Apply *apply)
{
    int64_t count = 0;
    if (apply->memory->heads.len) {
        apply->entries = whole_past(apply, &count);
        apply->count = count;
    }
    apply->step.starts_afresh = true;
    apply->memory->heads = (Names){ 0 };
    apply->memory->merged_heads = 0;
    apply->memory->edited = -1;
    return apply->entries && write_overwrite(apply->write, NULL, apply->err);
}

/* What a truncate cancels is forgotten, and its sequence keeps out older events from then on. */
static bool truncate_past(Apply *apply)
{
    Arena *arena = apply->arena;
    const CdcModel *model = apply->model;
    int64_t found;
    Plan *last = cdc_last_truncate(apply->binder, apply->entries, apply->err);
    if (!materialize(apply, arena, last, &found))
        return false;
    if (!found) /* all were older than the last cut */
        return true;
    if (!start_afresh(apply))
        return false;
    /* Again, since arrival is comparable only within one scan. */
    last = cdc_last_truncate(apply->binder, apply->entries, apply->err);
    last = materialize(apply, arena, last, NULL);
    apply->entries = cdc_after(apply->binder, apply->entries, last, apply->err);
    apply->memory->cut = apply->memory->events = (Names){ 0 };
    if (!apply->entries || !side_write(apply->write, CDC_MEMORY,
                                       cdc_columns(arena, last, VEC_OF(arena, Names, CDC_SEQUENCE)),
                                       (Names){ 0 }, &apply->memory->cut, NULL, apply->err))
        return false;
    if (!cdc_needs_history(model->spec))
        return true;
    Plan *events =
        remember(apply, cdc_columns(arena, apply->entries, type_field_names(arena, model->event)));
    apply->entries = events ? cdc_entries(arena, model, events) : NULL;
    return events;
}

/* Changing the target. */

static Plan *conformed(const Apply *apply, Plan *rows)
{
    return rows ? target_conform(apply->batch, rows, apply->err) : NULL;
}

static bool append(const Apply *apply, Plan *rows)
{
    return rows && write_append(apply->write, rows, apply->err);
}

/* `rows` can be read many times. */
static bool append_versions(const Apply *apply, Plan *rows)
{
    Arena *arena = apply->arena;
    if (!apply->step.sets_closed_apart)
        return append(apply, rows);
    return append(apply, filter(apply, rows, CALL(arena, "not", is_open(arena)))) &&
           append(apply, filter(apply, rows, is_open(arena)));
}

static bool append_batch(const Apply *apply, const Batch *rows)
{
    return !rows->rows ||
           append(apply, conformed(apply, plan_rows(apply->arena, apply->model->row, rows)));
}

/* The target's rows, with their addresses as the last output. */
static Plan *scan_target(const Apply *apply)
{
    Attribute *address;
    Plan *table = write_scan(apply->write, &address, apply->err);
    return table ? plan_extend(apply->arena, table, expr_column(apply->arena, address),
                               "__cdc_address")
                 : NULL;
}

static bool delete_stale(const Apply *apply, const Batch *stale)
{
    Arena *arena = apply->arena;
    if (!stale->rows)
        return true;
    Plan *table = scan_target(apply);
    if (!table)
        return false;
    Names key = cdc_row_key(arena, apply->model->spec);
    /* A declared schema may hold the start in another type than the sequence's. */
    Plan *wanted = conform_plan(
        apply->binder, plan_rows(arena, cdc_row_fields(arena, apply->model, key), stale),
        plan_schema(arena, cdc_columns(arena, table, key)),
        (Conform){ apply->batch->flow->target, .by_name = true }, apply->err);
    if (apply->model->spec->scd_type == 2)
        table = filter(apply, table, is_open(arena));
    Plan *found = look_up(apply, table, key, wanted);
    return found && write_delete(apply->write, found, NULL, apply->err);
}

/* As text, in which 0.0 and -0.0 differ. */
static Expr *row_reals(const Apply *apply)
{
    Arena *arena = apply->arena;
    Exprs texts = VEC_OF(arena, Exprs, expr_string(arena, " "));
    EACH (field, apply->model->columns->fields)
        if (type_contains(field->type, T_FLOAT) || type_contains(field->type, T_DOUBLE))
            PUSH(arena, texts,
                 expr_cast(arena, expr_name(arena, field->name), type_of(T_STRING), CAST_ANSI));
    return texts.len > 1 ? expr_call(arena, "concat_ws", texts) : texts.items[0];
}

/* Numbers the rows that have one key, so that each can be paired with at most one other. */
static Plan *numbered(const Apply *apply, Arena *part, Plan *rows)
{
    Arena *arena = apply->arena;
    if (!rows)
        return NULL;
    Exprs key = cdc_columns(arena, rows, cdc_row_key(arena, apply->model->spec))->exprs;
    Expr *number = expr_call(arena, "row_number", (Exprs){ 0 });
    number->window = NEW(arena, Window, .partition = key,
                         .order = VEC_OF(arena, Exprs, expr_sort(arena, key.items[0], false)));
    Plan select = { PLAN_SELECT, .inputs = VEC_OF(arena, Plans, rows),
                    .exprs = VEC_OF(arena, Exprs, expr_alias(arena, number, COPY_NUMBER),
                                    expr_alias(arena, row_reals(apply), REALS),
                                    NEW(arena, Expr, EXPR_STAR)) };
    return materialize(apply, part, bind_query(apply->binder, &select, apply->err), NULL);
}

/* Makes the target's rows of those keys be `rows`, and leaves alone those that are already. */
static bool reconcile(const Apply *apply, Arena *part, Plan *keys, Plan *rows)
{
    Arena *arena = apply->arena;
    Names compared = type_field_names(arena, apply->model->row);
    PUSH_ALL(arena, compared, VEC_OF(arena, Names, COPY_NUMBER, REALS));
    Plan *wanted = numbered(apply, part, rows);
    Plan *table = wanted ? scan_target(apply) : NULL;
    Plan *held = numbered(apply, part, look_up(apply, table, apply->model->spec->keys, keys));
    Plan *stale = cdc_match(apply->binder, JOIN_ANTI, held, wanted, compared, apply->err);
    if (!stale || !write_delete(apply->write, stale, NULL, apply->err))
        return false;
    Plan *missing = cdc_match(apply->binder, JOIN_ANTI, wanted, held, compared, apply->err);
    return missing &&
           append_versions(apply, cdc_columns(arena, missing,
                                              type_field_names(arena, plan_schema(arena, rows))));
}

/* The rows that some keys' whole past comes to, after writing their heads. */
static Plan *run_model(Apply *apply, Arena *part, Plan *past)
{
    Binder *binder = apply->binder;
    const CdcModel *model = apply->model;
    Plan *states = materialize(apply, part, cdc_states(binder, model, past, apply->err), NULL);
    Plan *heads = cdc_heads(binder, model, states, apply->step.arrival, apply->err);
    if (!cdc_memory_add_heads(apply->write, heads, &apply->new_heads, apply->err))
        return NULL;
    return conformed(apply, cdc_rows(binder, model, states, apply->err));
}

/* `keys` has the key columns, and may have others. */
static bool replay(Apply *apply, Arena *part, Plan *keys)
{
    int64_t count = 0;
    Plan *past = look_up(apply, whole_past(apply, &count), apply->model->spec->keys, keys);
    if (count > MANY_EVENTS) {
        past = materialize(apply, part, past, &count);
        past = cdc_thin(apply->binder, apply->model, past, &count, apply->err);
    }
    return reconcile(apply, part, keys, run_model(apply, part, past));
}

/* Advancing heads. */

typedef struct Gathering {
    Batch *rows;
    int64_t bytes;
} Gathering;

static int64_t value_bytes(const Column *column)
{
    int64_t bytes = column->rows * type_width(column->type);
    for (int64_t row = 0; type_is_text(column->type) && row < column->rows; row++)
        if (!column_is_null(column, row) && VALUES(Text, column)[row].length > TEXT_INLINE)
            bytes += VALUES(Text, column)[row].length;
    for (int i = 0; i < column_child_count(column); i++)
        bytes += value_bytes(&column->children[i]);
    return bytes;
}

static bool gather(void *data, const Batch *batch, Error *err)
{
    Gathering *gathering = data;
    for (int i = 0; i < batch->width; i++)
        gathering->bytes += value_bytes(&batch->columns[i]);
    if (gathering->bytes > PART_BYTES)
        return fail(err, "INTERNAL_ERROR", NOWHERE, "the part is full");
    batch_append_all(gathering->rows, batch);
    return true;
}

static bool write_outcome(Apply *apply, Arena *part, const CdcOutcome *outcome)
{
    Arena *arena = apply->arena;
    const CdcModel *model = apply->model;
    const Type *keys = cdc_row_fields(arena, model, model->spec->keys);
    return delete_stale(apply, outcome->stale) && append_batch(apply, outcome->closed) &&
           append_batch(apply, outcome->rows) &&
           (!outcome->heads->rows ||
            cdc_memory_add_heads(apply->write, plan_rows(arena, model->entry, outcome->heads),
                                 &apply->new_heads, apply->err)) &&
           (!outcome->late->rows || replay(apply, part, plan_rows(arena, keys, outcome->late)));
}

/* Does nothing if the events and their heads turn out not to fit in memory. */
static bool advance(Apply *apply, Plan *events, int64_t count, bool is_whole, bool *fits)
{
    CdcStep step = apply->step;
    CdcMemory *memory = apply->memory;
    Plan *entries = events;
    if (memory->heads.len) {
        int64_t heads_count;
        Plan *heads = cdc_memory_scan(apply->batch, apply->model->entry, memory->heads,
                                      &heads_count, apply->err);
        step.repeats_heads = heads && is_whole && heads_count <= count * HEADS_PER_EVENT;
        if (!step.repeats_heads)
            heads = look_up(apply, heads, apply->model->spec->keys, events);
        if (!(entries = both(apply, heads, events)))
            return false;
    }
    g_autoptr(Arena) part = arena_new();
    Gathering gathering = { batch_new(part, apply->model->entry) };
    *fits = exec_stream(apply->binder->session, entries, gather, &gathering, apply->err);
    if (gathering.bytes > PART_BYTES) {
        error_clear(apply->err);
        return true;
    }
    if (!*fits)
        return false;
    CdcOutcome outcome = cdc_advance(part, &step, gathering.rows);
    if (!write_outcome(apply, part, &outcome))
        return false;
    if (step.repeats_heads) {
        memory->heads = (Names){ 0 };
        memory->merged_heads = 0;
    }
    return true;
}

/* The entries of the keys whose hash leaves that remainder. */
static Plan *part_of_keys(const Apply *apply, int parts, int remainder)
{
    Arena *arena = apply->arena;
    if (parts == 1)
        return apply->entries;
    Exprs keys = cdc_columns(arena, apply->entries, apply->model->spec->keys)->exprs;
    Expr *part = CALL(arena, "pmod", expr_call(arena, "xxhash64", keys),
                      expr_integer(arena, type_of(T_LONG), parts));
    return filter(apply, apply->entries,
                  CALL(arena, "=", part, expr_integer(arena, type_of(T_LONG), remainder)));
}

/* By plans alone, which spill. */
static bool apply_oversized(Apply *apply, Plan *events)
{
    g_autoptr(Arena) part = arena_new();
    return apply->step.starts_afresh ? append_versions(apply, run_model(apply, part, events))
                                     : replay(apply, part, events);
}

static bool apply_part(Apply *apply, int parts, int remainder)
{
    Plan *events = part_of_keys(apply, parts, remainder);
    bool fits;
    if (!events || !advance(apply, events, apply->count / parts, parts == 1, &fits))
        return false;
    if (fits)
        return true;
    if (parts * 2 > MOST_PARTS)
        return apply_oversized(apply, events);
    return apply_part(apply, parts * 2, remainder) &&
           apply_part(apply, parts * 2, remainder + parts);
}

static int64_t guess_parts(const Apply *apply)
{
    int64_t bytes = 0;
    EACH (field, apply->model->entry->fields)
        bytes += type_width(field->type) +
                 (type_is_text(field->type) || type_is_nested(field->type) ? GUESSED_BYTES : 0);
    return apply->count * bytes * (apply->memory->heads.len ? 2 : 1) / PART_BYTES + 1;
}

static bool apply_entries(Apply *apply)
{
    const Options properties = apply->batch->metadata->properties;
    /* Without deletion vectors, closing a version copies all other rows of its file. */
    apply->step.sets_closed_apart =
        apply->model->spec->scd_type == 2 &&
        (apply->count > MANY_EVENTS ||
         !options_flag(properties, "delta.enableDeletionVectors", false));
    if (apply->count > MANY_EVENTS &&
        !(apply->entries =
              cdc_thin(apply->binder, apply->model, apply->entries, &apply->count, apply->err)))
        return false;
    int64_t parts = guess_parts(apply);
    if (parts > MOST_PARTS)
        return apply_oversized(apply, apply->entries);
    for (int remainder = 0; remainder < parts; remainder++)
        if (!apply_part(apply, parts, remainder))
            return false;
    return true;
}

static bool choose_start(Apply *apply)
{
    const FlowBatch *batch = apply->batch;
    CdcMemory *memory = apply->memory;
    if (batch->cdc->counts[CDC_TRUNCATE] && !truncate_past(apply))
        return false;
    if (apply->step.starts_afresh)
        return true;
    if (batch->flow->full_refresh || batch->cdc->retracks ||
        (!memory->heads.len && !batch->target->files.len))
        return start_afresh(apply);
    if (!cdc_memory_find_edits(apply->batch, apply->err))
        return false;
    apply->step.trusted_from = memory->edited < 0 ? 0 : cdc_head_arrival(memory->edited);
    write_pair_changes(apply->write, cdc_row_key(apply->arena, apply->model->spec));
    return true;
}

bool cdc_write(FlowBatch *batch, TableWrite *write, Error *err)
{
    CdcBatch *cdc = batch->cdc;
    Apply apply = {
        batch,         batch->arena,
        batch->binder, write,
        &cdc->model,   &cdc->memory,
        err,           .step = { &cdc->model, cdc_head_arrival(batch->target->version) }
    };
    if (!read_events(&apply))
        return false;
    cdc->model.has_deletes = cdc->memory.has_deletes || cdc->counts[CDC_DELETE];
    if (!choose_start(&apply) || (apply.count && !apply_entries(&apply)))
        return false;
    PUSH_ALL(batch->arena, cdc->memory.heads, apply.new_heads);
    batch->result->rows_upserted = write_counts(write).rows_added;
    batch->result->rows_deleted = cdc->counts[CDC_DELETE];
    return cdc_memory_save(batch, write, err);
}
