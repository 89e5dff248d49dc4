/* How a batch of change events reaches the target and its memory.
 * Most keys advance from their heads (refresh/cdc/advance.h), in parts that fit in memory. The rest
 * are replayed: the model runs over their whole past, and the target is made to match it. */
#include "refresh/cdc/advance.h"
#include "refresh/cdc/gather.h"
#include "refresh/cdc/memory.h"
#include "refresh/cdc/retention.h"

#include "base/json.h"
#include "bind/function.h"
#include "exec/exec.h"
#include "refresh/cdc/cdc.h"
#include "refresh/rows.h"
#include "refresh/target.h"
#include "write/conform.h"
#include "write/lookup.h"

enum {
    MOST_PARTS = 1024,
    MOST_HALVINGS = 3, /* of a part that turns out not to fit, as that of a busy key never will */
    MANY_EVENTS = 200000, /* are worth thinning, and a file for their open rows alone */
    HEADS_PER_EVENT = 4,  /* up to this, all heads are read and written, and none looked up */
};

#define COPY_NUMBER "__cdc_copy"
#define REALS "__cdc_reals"

typedef struct Apply {
    FlowBatch *batch;
    Arena *arena;
    Binder *binder;
    Session *session;
    TableWrite *write;
    const CdcModel *model;
    CdcMemory *memory;
    Error *err;

    Plan *entries; /* those to apply; they can be read many times */
    int64_t count;
    Gathering *held; /* the batch's own entries, if they fit in memory */
    CdcStep step;
    Names new_heads;
} Apply;

static Plan *materialize(const Apply *apply, Arena *arena, Plan *plan, int64_t *count)
{
    return plan ? exec_materialize(arena, apply->session, plan, count, apply->err) : NULL;
}

static Plan *filter(const Apply *apply, Plan *rows, Expr *condition)
{
    return rows_where(apply->binder, rows, condition, apply->err);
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
    return lookup_rows(apply->binder, rows, rows_named(arena, rows, names)->exprs,
                       rows_named(arena, wanted, names), apply->err);
}

static Expr *is_open(Arena *arena)
{
    return CALL(arena, "isnull", expr_name(arena, CDC_END));
}

/* Reading the batch. */

static Plan *scan_cut(const Apply *apply)
{
    Field sequence = cdc_sequence_field(apply->model);
    const Type *schema = type_struct(apply->arena, VEC_OF(apply->arena, Fields, sequence));
    return cdc_memory_scan(apply->batch, schema, apply->memory->cut, NULL, apply->err);
}

/* Adds the entries' events to the memory, as the files *added. */
static bool remember(Apply *apply, Plan *entries, Names *added)
{
    Arena *arena = apply->arena;
    Plan *events = rows_named(arena, entries, type_field_names(arena, apply->model->event));
    if (!side_write(apply->write, CDC_MEMORY, events, apply->memory->events, added, &apply->count,
                    apply->err))
        return false;
    PUSH_ALL(arena, apply->memory->events, *added);
    return true;
}

static bool read_back(Apply *apply, Names files)
{
    Plan *events = cdc_memory_scan(apply->batch, apply->model->event, files, NULL, apply->err);
    apply->entries = events ? cdc_entries(apply->arena, apply->model, events) : NULL;
    return events;
}

static bool hold(Apply *apply, Gathering *gathering)
{
    apply->held = gathering;
    apply->entries = gathering->scan;
    return true;
}

static bool read_and_remember(Apply *apply, Plan *entries, Gathering *gathering)
{
    Names files = { 0 };
    if (!remember(apply, gathering ? gather_passing(gathering, entries, true) : entries, &files))
        return false;
    if (gathering && !gathering->is_full)
        return hold(apply, gathering);
    if (gathering)
        arena_reset(gathering->arena);
    return read_back(apply, files);
}

/* What does not fit in memory waits in files that no state names, and that go with the commit. */
static bool read_only(Apply *apply, Plan *entries, Gathering *gathering)
{
    Names files = { 0 };
    if (!side_write(apply->write, CDC_MEMORY,
                    gathering ? gather_passing(gathering, entries, false) : entries, (Names){ 0 },
                    &files, &apply->count, apply->err))
        return false;
    apply->count += gathering ? gathering->rows->rows : 0;
    if (gathering && !gathering->is_full)
        return hold(apply, gathering);
    apply->entries = cdc_memory_scan(apply->batch, apply->model->entry, files, NULL, apply->err);
    if (gathering)
        apply->entries = both(apply, gathering->scan, apply->entries);
    return apply->entries;
}

/* Runs the flow's query, which may be run only once. */
static bool read_events(Apply *apply)
{
    Arena *arena = apply->arena;
    const Type *entry = apply->model->entry;
    Plan *events = apply->batch->rows;
    int64_t expected = gather_streamed_rows(arena, events);
    Gathering *gathering =
        !apply->session->remote && gather_parts(apply->session, entry, expected) == 1
            ? gather_new(arena_child(arena), apply->session, entry)
            : NULL;
    for (int i = 0; gathering && i < gathering->rows->width; i++)
        column_reserve(&gathering->rows->columns[i], expected);
    if (apply->memory->cut.len &&
        !(events = cdc_after(apply->binder, events, scan_cut(apply), apply->err)))
        return false;
    Plan *entries = cdc_entries(arena, apply->model, events);
    return cdc_needs_history(apply->model->spec) ? read_and_remember(apply, entries, gathering)
                                                 : read_only(apply, entries, gathering);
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
                                       rows_named(arena, last, VEC_OF(arena, Names, CDC_SEQUENCE)),
                                       (Names){ 0 }, &apply->memory->cut, NULL, apply->err))
        return false;
    Names files = { 0 };
    return !cdc_needs_history(model->spec) ||
           (remember(apply, apply->entries, &files) && read_back(apply, files));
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

static bool append_any(const Apply *apply, Plan *rows)
{
    return !rows || append(apply, conformed(apply, rows));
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

static bool delete_stale(const Apply *apply, Plan *stale)
{
    Arena *arena = apply->arena;
    if (!stale)
        return true;
    Plan *table = scan_target(apply);
    if (!table)
        return false;
    Names key = cdc_row_key(arena, apply->model->spec);
    /* A declared schema may hold the start in another type than the sequence's. */
    Plan *wanted =
        conform_plan(apply->binder, stale, plan_schema(arena, rows_named(arena, table, key)),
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
    Exprs key = rows_named(arena, rows, cdc_row_key(arena, apply->model->spec))->exprs;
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
    Plan *stale = rows_match(apply->binder, JOIN_ANTI, held, wanted, compared, apply->err);
    if (!stale || !write_delete(apply->write, stale, NULL, apply->err))
        return false;
    Plan *missing = rows_match(apply->binder, JOIN_ANTI, wanted, held, compared, apply->err);
    return missing &&
           append_versions(apply, rows_named(arena, missing,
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

static bool replay(Apply *apply, Arena *part, Plan *keys)
{
    int64_t count = 0;
    Plan *past = look_up(apply, whole_past(apply, &count), apply->model->spec->keys, keys);
    if (count > MANY_EVENTS && !apply->session->remote) {
        past = materialize(apply, part, past, &count);
        past = cdc_thin(apply->binder, apply->model, past, &count, apply->err);
    }
    return reconcile(apply, part, keys, run_model(apply, part, past));
}

/* Advancing heads. */

static bool write_outcome(Apply *apply, Arena *part, const CdcOutcome *outcome)
{
    return delete_stale(apply, outcome->stale) && append_any(apply, outcome->closed) &&
           append_any(apply, outcome->rows) &&
           (!outcome->heads ||
            cdc_memory_add_heads(apply->write, outcome->heads, &apply->new_heads, apply->err)) &&
           (!outcome->late || replay(apply, part, outcome->late));
}

/* Sets *entries to the heads of the events' keys and the events, or to NULL if they do not fit. */
static bool load_part(Apply *apply, Arena *part, Plan *events, bool all_heads, Batch **entries)
{
    const Names files = apply->memory->heads;
    const Gathering *held = apply->held && events == apply->held->scan ? apply->held : NULL;
    if (held && !files.len) {
        *entries = held->rows;
        return true;
    }
    Plan *rows = events;
    if (files.len) {
        rows = cdc_memory_scan(apply->batch, apply->model->entry, files, NULL, apply->err);
        if (!all_heads)
            rows = look_up(apply, rows, apply->model->spec->keys, events);
        if (!held)
            rows = both(apply, rows, events);
    }
    Gathering *gathering = gather_new(part, apply->session, apply->model->entry);
    if (!rows || !gather_all(gathering, rows, apply->err))
        return false;
    if (held)
        gather_add(gathering, held->rows);
    *entries = gathering->is_full ? NULL : gathering->rows;
    return true;
}

/* Does nothing if the events and their heads turn out not to fit in memory. */
static bool advance(Apply *apply, Plan *events, bool *fits)
{
    CdcMemory *memory = apply->memory;
    CdcStep step = apply->step;
    int64_t heads;
    if (!cdc_memory_scan(apply->batch, apply->model->entry, memory->heads, &heads, apply->err))
        return false;
    step.repeats_heads = events == apply->entries && heads <= apply->count * HEADS_PER_EVENT;
    g_autoptr(Arena) part = arena_new();
    Batch *entries;
    if (!load_part(apply, part, events, step.repeats_heads, &entries))
        return false;
    if (!(*fits = entries))
        return true;
    CdcOutcome outcome = cdc_advance(part, &step, entries);
    if (!write_outcome(apply, part, &outcome))
        return false;
    if (step.repeats_heads) {
        memory->heads = (Names){ 0 };
        memory->merged_heads = 0;
    }
    return true;
}

/* The remainder that the hash of an entry's key leaves. */
static Expr *part_number(const Apply *apply, Plan *entries, int parts)
{
    Arena *arena = apply->arena;
    Exprs keys = rows_named(arena, entries, apply->model->spec->keys)->exprs;
    return CALL(arena, "pmod", expr_call(arena, "xxhash64", keys),
                expr_integer(arena, type_of(T_LONG), parts));
}

/* Plans spill, and can run on a cluster. */
static bool apply_by_plans(Apply *apply, Plan *events)
{
    g_autoptr(Arena) part = arena_new();
    if (apply->step.starts_afresh)
        return append_versions(apply, run_model(apply, part, events));
    Plan *keys = rows_named(apply->arena, events, apply->model->spec->keys);
    keys = materialize(apply, part, plan_above(apply->arena, PLAN_DISTINCT, keys), NULL);
    return keys && replay(apply, part, keys);
}

/* The events are those whose part_number() is the remainder. */
static bool apply_part(Apply *apply, Plan *events, int parts, int remainder, int halvings)
{
    Arena *arena = apply->arena;
    bool fits;
    if (!events || !advance(apply, events, &fits))
        return false;
    if (!fits && halvings == MOST_HALVINGS)
        return apply_by_plans(apply, events);
    for (int half = remainder; !fits && half < 2 * parts; half += parts) {
        Expr *is_in_half = CALL(arena, "=", part_number(apply, events, 2 * parts),
                                expr_integer(arena, type_of(T_LONG), half));
        if (!apply_part(apply, filter(apply, events, is_in_half), 2 * parts, half, halvings + 1))
            return false;
    }
    return true;
}

/* Several parts wait in files that no state names, so that each is read alone. */
static bool apply_in_parts(Apply *apply, int parts)
{
    Plan *entries = apply->entries;
    if (parts == 1)
        return apply_part(apply, entries, 1, 0, 0);
    Names *files = NEW_ARRAY(apply->arena, Names, parts);
    Expr *part =
        bind_expression(apply->binder, entries, part_number(apply, entries, parts), apply->err);
    if (!part || !side_split(apply->write, CDC_MEMORY, entries, part, files, apply->err))
        return false;
    for (int i = 0; i < parts; i++) {
        Plan *events =
            cdc_memory_scan(apply->batch, apply->model->entry, files[i], NULL, apply->err);
        if (files[i].len && !apply_part(apply, events, parts, i, 0))
            return false;
    }
    return true;
}

static bool apply_entries(Apply *apply)
{
    const Options properties = apply->batch->metadata->properties;
    /* Without deletion vectors, closing a version copies all other rows of its file. */
    apply->step.sets_closed_apart =
        apply->model->spec->scd_type == 2 &&
        (apply->count > MANY_EVENTS ||
         !options_flag(properties, "delta.enableDeletionVectors", false));
    if (apply->session->remote)
        return apply_by_plans(apply, apply->entries);
    if (apply->held && apply->entries == apply->held->scan)
        return apply_in_parts(apply, 1);
    if (apply->count > MANY_EVENTS &&
        !(apply->entries =
              cdc_thin(apply->binder, apply->model, apply->entries, &apply->count, apply->err)))
        return false;
    int64_t parts = gather_parts(apply->session, apply->model->entry,
                                 apply->count * (apply->memory->heads.len ? 2 : 1));
    return apply_in_parts(apply, MIN(parts, MOST_PARTS));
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
        json_boolean(batch->previous->content, ERASED_MEMBER) ||
        (!memory->heads.len && !batch->target->files.len))
        return start_afresh(apply);
    if (!cdc_memory_find_edits(apply->batch, apply->err))
        return false;
    apply->step.trusted_from = memory->edited < 0 ? 0 : cdc_head_arrival(memory->edited);
    write_pair_changes(apply->write, cdc_row_key(apply->arena, apply->model->spec));
    return true;
}

static Apply apply_new(FlowBatch *batch, TableWrite *write, Error *err)
{
    CdcBatch *cdc = batch->cdc;
    return (Apply){ batch,
                    batch->arena,
                    batch->binder,
                    batch->flow->session,
                    write,
                    &cdc->model,
                    &cdc->memory,
                    err,
                    .step = { &cdc->model, cdc_head_arrival(batch->target->version) } };
}

bool cdc_write(FlowBatch *batch, TableWrite *write, RejectedRows *rejected, Error *err)
{
    CdcBatch *cdc = batch->cdc;
    Apply apply = apply_new(batch, write, err);
    if (!cdc_retention_reject(batch, rejected, err) || !read_events(&apply))
        return false;
    cdc->model.has_deletes = cdc->memory.has_deletes || cdc->counts[CDC_DELETE];
    if (!choose_start(&apply) || (apply.count && !apply_entries(&apply)))
        return false;
    PUSH_ALL(batch->arena, cdc->memory.heads, apply.new_heads);
    batch->result->rows_upserted = write_counts(write).rows_added;
    batch->result->rows_deleted = cdc->counts[CDC_DELETE];
    return cdc_retention_forget(batch, write, err) && cdc_memory_save(batch, write, err);
}

/* Withdrawing events. */

/* Takes out of some of the memory's files the rows that agree with one of `rows` in the columns. */
static bool forget(const Apply *apply, const Type *schema, Names *files, Plan *rows, Names columns)
{
    Plan *others = rows_match(apply->binder, JOIN_ANTI,
                              cdc_memory_scan(apply->batch, schema, *files, NULL, apply->err), rows,
                              columns, apply->err);
    *files = (Names){ 0 };
    return others && side_write(apply->write, CDC_MEMORY, others, *files, files, NULL, apply->err);
}

/* A table without history needs all events of the keys whose heads were lost. Any other needs just
 * those that tied with a lost one. */
static bool replace_events(Apply *apply, Plan *lost, Plan *kept)
{
    Arena *arena = apply->arena;
    const CdcModel *model = apply->model;
    CdcMemory *memory = apply->memory;
    Names keys = model->spec->keys, moment = cdc_moment(arena, model->spec), added = { 0 };
    bool has_history = cdc_needs_history(model->spec);
    lost = rows_match(apply->binder, JOIN_SEMI, lost,
                      cdc_memory_past(apply->batch, NULL, apply->err), moment, apply->err);
    lost = materialize(apply, arena, lost, NULL);
    kept = filter(apply, kept, CALL(arena, "not", cdc_is_operation(arena, CDC_TRUNCATE)));
    if (memory->cut.len)
        kept = cdc_after(apply->binder, kept, scan_cut(apply), apply->err);
    kept =
        rows_match(apply->binder, JOIN_SEMI, kept, lost, has_history ? moment : keys, apply->err);
    if (!kept || !(apply->entries =
                       materialize(apply, arena, cdc_entries(arena, model, kept), &apply->count)))
        return false;
    memory->merged_heads = 0;
    return (!has_history || (forget(apply, model->event, &memory->events, lost, moment) &&
                             remember(apply, apply->entries, &added))) &&
           forget(apply, model->entry, &memory->heads, lost, keys) && replay(apply, arena, lost);
}

bool cdc_withdraw(FlowBatch *batch, TableWrite *write, Plan *lost, Plan *kept, Error *err)
{
    CdcBatch *cdc = batch->cdc;
    Apply apply = apply_new(batch, write, err);
    int64_t truncates;
    if (!materialize(&apply, batch->arena,
                     filter(&apply, lost, cdc_is_operation(batch->arena, CDC_TRUNCATE)),
                     &truncates))
        return false;
    if (truncates || cdc->retracks) { /* any key may differ */
        cdc->memory = (CdcMemory){ .seen = cdc->memory.seen,
                                   .edited = -1,
                                   .has_deletes = true,
                                   .horizon = INT64_MIN,
                                   .forgotten = INT64_MIN };
        cdc->retracks = true;
        cdc->counts[CDC_TRUNCATE] = batch->flow->cdc->truncate_when != NULL;
        batch->rows = kept;
        return cdc_write(batch, write, NULL, err);
    }
    cdc->model.has_deletes = cdc->memory.has_deletes || batch->flow->cdc->delete_when;
    write_pair_changes(write, cdc_row_key(batch->arena, cdc->model.spec));
    if (!cdc_memory_find_edits(batch, err) || !replace_events(&apply, lost, kept))
        return false;
    PUSH_ALL(batch->arena, cdc->memory.heads, apply.new_heads);
    return cdc_memory_save(batch, write, err);
}
