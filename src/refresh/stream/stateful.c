/* Finds a plan's operators and watermarks, and runs them from the bottom up. A batch's own events
 * may decide what it emits, so every watermark's input is read before any timed operator emits. */
#include "refresh/stream/stateful.h"

#include "base/json.h"
#include "delta/schema.h"
#include "duck/duck.h"
#include "refresh/rows.h"
#include "refresh/sink/format.h"
#include "refresh/state/files.h"
#include "refresh/stream/event_time.h"
#include "refresh/stream/operator.h"
#include "refresh/stream/operator_nodes.h"
#include "refresh/stream/watermark.h"

/* The first that matches a node stands for it. */
static const OperatorKind *const kinds[] = { &session_operator, &aggregate_operator,
                                             &dedup_operator, &join_operator, &limit_operator };

/* An operator or a watermark, with the nearest of either below it. */
typedef struct Stage {
    const Plan *node;
    Operator *op; /* NULL for a watermark */
    int input;    /* a watermark's position */
    VEC(struct Stage *) below;
    bool is_timed;   /* it is a watermark, or has one below */
    bool is_chained; /* it has a timed operator below */
    bool is_drained; /* a watermark that an operator reads before any emits */
    bool aggregates; /* it is an aggregate, or has one below */
    const json_object *saved;
} Stage;

typedef struct Stateful {
    FlowBatch *batch;
    const json_object *saved;
    Watermarks *watermarks;
    VEC(Stage *) operators, inputs; /* the former from the bottom up */
    GHashTable *stages;             /* by node */
    GHashTable *replacements;       /* by node: the plan that stands for it in this batch */
    bool has_run, is_held;
    int64_t applied, next; /* the watermarks of this batch and the next */
} Stateful;

static const OperatorKind *kind_of(const Plan *node)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i]->matches(node) && plan_is_streaming(node))
            return kinds[i];
    return NULL;
}

bool stateful_is_operator(const Plan *node, [[maybe_unused]] void *unused)
{
    return kind_of(node);
}

bool stateful_merges_node(const Plan *node, [[maybe_unused]] void *unused)
{
    return kind_of(node) && kind_of(node) != &dedup_operator;
}

bool stateful_merges_rows(const FlowBatch *batch)
{
    return batch->stateful && plan_any(batch->rows, stateful_merges_node, NULL);
}

void stateful_forget(FlowBatch *batch)
{
    json_object *saved = json_member(batch->previous->content, "stateful");
    json_object *operators = json_member(saved, "operators");
    for (size_t i = 0; i < json_length(operators); i++) {
        json_object *empty = json_object_new_object();
        json_set_string(empty, "layout",
                        json_string(json_object_array_get_idx(operators, i), "layout"));
        json_object_array_put_idx(operators, i, empty);
    }
    if (json_member(saved, "watermark"))
        json_set_integer(json_member(saved, "watermark"), "next",
                         json_integer(saved, "applied", 0));
}

Plan *operator_drop_late(Operator *op, Plan *input, Expr *time, int64_t until)
{
    return watermarks_drop_late(op->watermarks, input, time, until, op->late_until);
}

static void add_below(Arena *arena, Stage *above, Stage *stage)
{
    PUSH(arena, above->below, stage);
    above->is_timed |= stage->is_timed;
    above->is_chained |= stage->op && stage->is_timed;
    above->aggregates |= stage->aggregates;
}

static bool add_watermark(Stateful *stateful, Stage *stage, Exprs filters, Error *err)
{
    if (stage->is_timed) {
        fail(err, "INVALID_WATERMARK_REDEFINITION", stage->node->span,
             "this stream has a watermark already, and redefining it is disallowed");
        return error_hint(err, "Keep only the first: it passes through windows and joins.");
    }
    stage->is_timed = true;
    stage->input = watermarks_add(stateful->watermarks, stage->node, filters, err);
    PUSH(stateful->batch->arena, stateful->inputs, stage);
    return stage->input >= 0;
}

/* Whether it is a deduplication that the watermark does not end. */
static bool ignores_time(const Plan *node)
{
    EACH (key, node->keys)
        if (event_time_source(node->inputs.items[0], (*key)->attribute))
            return false;
    return node->deduplication == DEDUPLICATE_ALWAYS;
}

static bool add_operator(Stateful *stateful, Stage *stage, const OperatorKind *kind, Error *err)
{
    const FlowBatch *batch = stateful->batch;
    if (stage->aggregates && batch->flow->mode != OUTPUT_APPEND && !ignores_time(stage->node))
        return fail(err, OUTPUT_MODE_ERROR, stage->node->span,
                    "%s over a streaming aggregate needs the append output mode", kind->name);
    stage->aggregates |= stage->node->kind == PLAN_AGGREGATE;
    EACH (below, stage->below)
        (*below)->is_drained = !stage->is_chained;
    stage->op =
        NEW(batch->arena, Operator, kind, stage->node, batch->binder, batch->flow->mode,
            .batch_number = json_integer(stateful->saved, "batches", 0), .late_until = NO_WATERMARK,
            .evict_until = NO_WATERMARK, .watermarks = stateful->watermarks);
    PUSH(batch->arena, stateful->operators, stage);
    return true;
}

static bool prepare_operators(const Stateful *stateful, Error *err)
{
    const FlowBatch *batch = stateful->batch;
    GHashTable *read = operator_nodes_read(batch->arena, batch->rows, stateful_is_operator);
    EACH (stage, stateful->operators) {
        Operator *op = (*stage)->op;
        op->read = *(Attributes *)g_hash_table_lookup(read, op->node);
        if (!op->kind->prepare(op, err))
            return error_locate(err, batch->flow->span);
    }
    return true;
}

static bool is_shared_stream(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_CTE && plan_is_streaming(plan);
}

/* `filters` are the conditions that have come down to the plan. */
static bool find_stages(Stateful *stateful, const Plan *plan, Exprs filters, Stage *above,
                        Error *err)
{
    Arena *arena = stateful->batch->arena;
    Stage *stage = g_hash_table_lookup(stateful->stages, plan);
    if (stage) {
        if (stage->op)
            stage->op->filters.len = 0;
        add_below(arena, above, stage);
        return true;
    }
    const OperatorKind *kind = kind_of(plan);
    if (kind || (plan->kind == PLAN_WATERMARK && plan_is_streaming(plan)))
        stage = NEW(arena, Stage, plan);
    Exprs passed = { 0 };
    for (int i = 0; i < plan->inputs.len; i++) {
        passed = event_time_filters(arena, plan, filters, i);
        if (!find_stages(stateful, plan->inputs.items[i], passed, stage ?: above, err))
            return false;
    }
    if (!stage)
        return true;
    if (!(kind ? add_operator(stateful, stage, kind, err)
               : add_watermark(stateful, stage, passed, err)))
        return false;
    if (kind)
        stage->op->filters = filters;
    g_hash_table_insert(stateful->stages, (void *)plan, stage);
    add_below(arena, above, stage);
    return true;
}

static const char *layout_of(Arena *arena, const Operator *op)
{
    return arena_printf(arena, "%s: %s", op->kind->name, op->layout);
}

static bool fail_misfit(const FlowBatch *batch, const char *had, const char *has, Error *err)
{
    fail(err, "STATE_STORE_SCHEMA_NOT_COMPATIBLE", batch->flow->span,
         "the query of flow %s no longer fits its saved state, which is of %s; now it has %s",
         batch->flow->name, had, has);
    return advise_full_refresh(err, batch->flow);
}

static const char *count_text(Arena *arena, size_t count)
{
    return arena_printf(arena, "%zu stateful operator%s", count, count == 1 ? "" : "s");
}

static bool match_saved(const FlowBatch *batch, const Stateful *stateful, Error *err)
{
    Arena *arena = batch->arena;
    const json_object *saved = json_member(stateful->saved, "operators");
    size_t count = json_length(saved);
    if (count != (size_t)stateful->operators.len)
        return fail_misfit(batch, count_text(arena, count),
                           count_text(arena, stateful->operators.len), err);
    for (size_t i = 0; i < count; i++) {
        Stage *stage = stateful->operators.items[i];
        stage->saved = json_object_array_get_idx(saved, i);
        const char *had = json_string(stage->saved, "layout"), *has = layout_of(arena, stage->op);
        if (g_strcmp0(had, has) != 0)
            return fail_misfit(batch, had ?: "nothing", has, err);
    }
    return true;
}

bool stateful_plan(FlowBatch *batch, Error *err)
{
    Arena *arena = batch->arena;
    Stateful *stateful =
        NEW(arena, Stateful, batch, json_member(batch->previous->content, "stateful"));
    batch->rows = operator_nodes(arena, batch->rows, batch->flow->mode);
    if (plan_any(batch->rows, stateful_is_operator, NULL)) {
        if (plan_any(batch->rows, is_shared_stream, NULL))
            return fail_unsupported(err, batch->flow->span,
                                    "a stateful query with a recursive or random CTE of a stream");
        stateful->watermarks =
            watermarks_new(batch->binder, batch->flow, json_member(stateful->saved, "watermark"));
        stateful->stages = OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref);
        stateful->replacements = OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref);
        if (!find_stages(stateful, batch->rows, (Exprs){ 0 }, &(Stage){ 0 }, err) ||
            !prepare_operators(stateful, err))
            return false;
        batch->stateful = stateful;
    }
    return !batch->previous->content || match_saved(batch, stateful, err);
}

const char *stateful_needs_every_row(const FlowBatch *batch)
{
    if (batch->stateful)
        EACH (stage, batch->stateful->operators)
            if ((*stage)->op->needs_every_row)
                return (*stage)->op->needs_every_row;
    return NULL;
}

BatchPace stateful_pace(const FlowBatch *batch)
{
    if (batch->sink && batch->sink->replayed)
        return json_integer(batch->sink->replayed, "pace", PACE_CAUGHT_UP);
    return inputs_have_more(batch->inputs)    ? PACE_LIMITED
           : inputs_in_backlog(batch->inputs) ? PACE_BACKLOG
                                              : PACE_CAUGHT_UP;
}

bool stateful_is_due(const FlowBatch *batch)
{
    const Stateful *stateful = batch->stateful;
    return stateful && batch->flow->mode != OUTPUT_COMPLETE &&
           stateful_pace(batch) == PACE_CAUGHT_UP &&
           watermarks_reached(stateful->watermarks) > json_integer(stateful->saved, "applied", 0);
}

/* The plan with what stands for its operators and watermarks. */
static Plan *substitute(Stateful *stateful, Plan *plan)
{
    Plan *result = g_hash_table_lookup(stateful->replacements, plan);
    if (result)
        return result;
    result = plan;
    for (int i = 0; i < plan->inputs.len; i++) {
        Plan *input = substitute(stateful, plan->inputs.items[i]);
        if (input != plan->inputs.items[i] && result == plan)
            result = plan_copy(stateful->batch->arena, plan);
        result->inputs.items[i] = input;
    }
    const Stage *stage = g_hash_table_lookup(stateful->stages, plan);
    return stage && !stage->op
               ? watermarks_observe(stateful->watermarks, stage->input, result->inputs.items[0])
               : result;
}

static bool replace(Stateful *stateful, const Stage *stage, Plan *rows)
{
    g_hash_table_insert(stateful->replacements, (void *)stage->node, rows);
    return rows;
}

static bool read_ahead(Stateful *stateful, const Stage *watermark, Error *err)
{
    Plan *rows = substitute(stateful, (Plan *)watermark->node);
    return replace(stateful, watermark, rows_hold_whole(stateful->batch->binder, rows, true, err));
}

static bool absorb(Stateful *stateful, const Stage *stage, Error *err)
{
    Plans inputs = VEC_COPY(stateful->batch->arena, stage->node->inputs);
    EACH (input, inputs)
        *input = substitute(stateful, *input);
    return stage->op->kind->absorb(stage->op, inputs, err);
}

static bool emit(Stateful *stateful, const Stage *stage, Error *err)
{
    return replace(stateful, stage, stage->op->kind->emit(stage->op, err));
}

static int64_t input_watermark(const Stateful *stateful, const Stage *stage)
{
    int64_t least = INT64_MAX;
    EACH (each, stage->below) {
        const Operator *op = (*each)->op;
        if (!(*each)->is_timed)
            continue;
        int64_t own = !op                          ? stateful->applied
                      : op->kind->output_watermark ? op->kind->output_watermark(op, op->evict_until)
                                                   : op->evict_until;
        least = MIN(least, own);
    }
    return MAX(least, stage->op->late_until);
}

static const char *archive_member(int position)
{
    return position ? "second_archive" : "archive";
}

static bool load_states(Stateful *stateful, Error *err)
{
    const FlowBatch *batch = stateful->batch;
    for (int i = 0; i < stateful->operators.len; i++) {
        const Stage *stage = stateful->operators.items[i];
        CacheSlot *slot = cache_slot(batch->flow->cache, arena_printf(batch->arena, "state %d", i));
        StateStore *store = slot->value;
        bool loaded =
            state_files_load(slot->arena, batch->target->location, stage->saved,
                             duck_room_for_state(batch->flow->session->duck), &store, err);
        slot->value = stage->op->state = store;
        if (!loaded)
            return error_is(err, "FLOW_STATE_DAMAGED") && advise_full_refresh(err, batch->flow);
        for (int input = 0; input < OPERATOR_ARCHIVES; input++)
            stage->op->archives[input] =
                (Archive){ batch->target->location,
                           json_names(batch->arena,
                                      json_member(stage->saved, archive_member(input))) };
        if (stage->is_timed)
            stage->op->late_until = json_integer(stage->saved, "watermark", 0);
    }
    return true;
}

static bool read_inputs(Stateful *stateful, Error *err)
{
    EACH (stage, stateful->operators)
        if (!(*stage)->is_timed && (!absorb(stateful, *stage, err) || !emit(stateful, *stage, err)))
            return false;
    EACH (stage, stateful->inputs)
        if (!(*stage)->is_drained && !read_ahead(stateful, *stage, err))
            return false;
    EACH (stage, stateful->operators)
        if ((*stage)->is_timed && !(*stage)->is_chained && !absorb(stateful, *stage, err))
            return false;
    return true;
}

void stateful_hold_watermark(const FlowBatch *batch, int64_t watermark)
{
    Stateful *stateful = batch->stateful;
    if (!stateful)
        return;
    stateful->is_held = true;
    stateful->applied = stateful->next = watermark;
}

bool stateful_run(FlowBatch *batch, BatchPace pace, RejectedRows *rejected, Error *err)
{
    Stateful *stateful = batch->stateful;
    if (!stateful)
        return true;
    stateful->has_run = true;
    watermarks_start(stateful->watermarks, batch, rejected);
    if (!load_states(stateful, err) || !read_inputs(stateful, err))
        return false;
    int64_t last = watermarks_last(stateful->watermarks);
    if (!stateful->is_held) {
        stateful->next = pace == PACE_BACKLOG ? last : watermarks_reached(stateful->watermarks);
        stateful->applied = pace == PACE_CAUGHT_UP ? stateful->next : last;
    }
    EACH (each, stateful->operators) {
        const Stage *stage = *each;
        if (!stage->is_timed)
            continue;
        if (stage->is_chained && !absorb(stateful, stage, err))
            return false;
        stage->op->evict_until = input_watermark(stateful, stage);
        if (!emit(stateful, stage, err))
            return false;
    }
    EACH (stage, stateful->operators)
        if (!state_check_room((*stage)->op->state, err))
            return false;
    batch->rows = substitute(stateful, batch->rows);
    return true;
}

Names stateful_files(Arena *arena, const FlowState *state)
{
    const json_object *operators =
        json_member(json_member(state->content, "stateful"), "operators");
    Names files = { 0 };
    for (size_t i = 0; i < json_length(operators); i++) {
        const json_object *saved = json_object_array_get_idx(operators, i);
        PUSH_ALL(arena, files, json_names(arena, json_member(saved, "files")));
        for (int input = 0; input < OPERATOR_ARCHIVES; input++)
            PUSH_ALL(arena, files, json_names(arena, json_member(saved, archive_member(input))));
    }
    return files;
}

static void carry_over(FlowBatch *batch)
{
    json_object_object_add(batch->state, "stateful",
                           json_object_get(json_member(batch->previous->content, "stateful")));
    PUSH_ALL(batch->arena, batch->side_files, stateful_files(batch->arena, batch->previous));
}

static bool save_archive(FlowBatch *batch, Archive *archive, const char *member, TableWrite *write,
                         json_object *saved, Error *err)
{
    int64_t before = side_row_count(batch->arena, archive->files);
    if (!archive_save(batch->arena, archive, write, batch->flow->name, err))
        return false;
    if (archive->files.len)
        json_object_object_add(saved, member, json_of_names(archive->files));
    PUSH_ALL(batch->arena, batch->side_files, archive->files);
    int64_t rows = side_row_count(batch->arena, archive->files);
    json_set_integer(saved, "rows", json_integer(saved, "rows", 0) + rows);
    json_set_integer(saved, "updated", json_integer(saved, "updated", 0) + rows - before);
    return true;
}

static bool save_operator(FlowBatch *batch, const Stage *stage, TableWrite *write,
                          json_object *saved, Error *err)
{
    Operator *op = stage->op;
    json_set_string(saved, "layout", layout_of(batch->arena, op));
    Names columns = { 0 };
    for (int i = 0; i < OPERATOR_ARCHIVES && (op->stored[i].len || op->stored[1].len); i++)
        PUSH(batch->arena, columns,
             delta_schema_to_json(batch->arena,
                                  plan_schema(batch->arena, &(Plan){ .outputs = op->stored[i] })));
    json_object_object_add(saved, "columns", json_of_names(columns));
    if (stage->is_timed)
        json_set_integer(saved, "watermark", op->evict_until);
    if ((op->kind->settle && !op->kind->settle(op, err)) || !state_check_room(op->state, err) ||
        !state_files_save(batch->arena, op->state, write, batch->flow->name, saved,
                          &batch->side_files, err))
        return false;
    for (int input = 0; input < OPERATOR_ARCHIVES; input++)
        if (!save_archive(batch, &op->archives[input], archive_member(input), write, saved, err))
            return false;
    batch->result->state_rows += json_integer(saved, "rows", 0);
    return true;
}

bool stateful_save(FlowBatch *batch, TableWrite *write, Error *err)
{
    Stateful *stateful = batch->stateful;
    if (!stateful)
        return true;
    if (!stateful->has_run) {
        carry_over(batch);
        return true;
    }
    json_object *saved = json_add_object(batch->state, "stateful");
    json_object *operators = json_add_array(saved, "operators");
    EACH (stage, stateful->operators)
        if (!save_operator(batch, *stage, write, json_push_object(operators), err))
            return false;
    json_set_integer(saved, "batches", json_integer(stateful->saved, "batches", 0) + 1);
    json_set_integer(saved, "applied", stateful->applied);
    json_object_object_add(saved, "watermark",
                           watermarks_save(stateful->watermarks, stateful->next, batch->result));
    return true;
}
