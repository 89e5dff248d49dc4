/* Builds the plans of what a table holds and of what it should hold, and has them compared. */
#include "refresh/verify/verify.h"

#include "base/json.h"
#include "bind/function.h"
#include "refresh/cdc/cdc.h"
#include "refresh/view/clock.h"
#include "refresh/view/view.h"

typedef struct Silencing {
    Binder *binder;
    Error *err;
} Silencing;

static Plan *silence(Silencing *silencing, const Plan *plan);

static Expr *silence_subquery(Expr *expr, void *data)
{
    Silencing *silencing = data;
    if (!expr->query)
        return NULL;
    Expr *copy = expr_copy(silencing->binder->arena, expr);
    copy->query = silence(silencing, expr->query);
    return copy;
}

/* The plan with expectations that drop rows but count and keep none. Check the error afterwards. */
static Plan *silence(Silencing *silencing, const Plan *plan)
{
    Arena *arena = silencing->binder->arena;
    Plan *copy = plan_copy(arena, plan);
    EACH (input, copy->inputs)
        *input = silence(silencing, *input);
    EACH (expr, copy->exprs)
        *expr = expr_rewrite(arena, *expr, silence_subquery, silencing);
    if (copy->condition)
        copy->condition = expr_rewrite(arena, copy->condition, silence_subquery, silencing);
    if (copy->kind != PLAN_OBSERVE)
        return copy;
    return quality_silence(silencing->binder, copy, silencing->err) ?: copy;
}

static bool is_call_among(const Expr *expr, void *names)
{
    return expr->function && (expr->flags & CALL_AGGREGATE) && g_strv_contains(names, expr->name);
}

static bool picks_rows(const Plan *plan, [[maybe_unused]] void *data)
{
    static const char *names[] = { "first",  "first_value", "any_value", "last",       "last_value",
                                   "min_by", "max_by",      "listagg",   "string_agg", NULL };
    return plan->kind == PLAN_LIMIT || plan_any_expr(plan, is_call_among, names);
}

static Verdict *without_comparing(Arena *arena, Outcome outcome, const char *why)
{
    return NEW(arena, Verdict, outcome, .notes = VEC_OF(arena, Names, why));
}

/* An empty partition value is stored as NULL. */
static Expr *as_stored(FlowBatch *batch, Attribute *column, const char *name, Error *err)
{
    Expr *value = expr_column(batch->arena, column);
    if (column->type->kind != T_STRING || names_find(batch->metadata->partition_columns, name) < 0)
        return value;
    return FUNCTION(batch->binder, err, "nullif", value, expr_string(batch->arena, ""));
}

/* Narrows both sides to the columns that can be compared, and lists the others. */
static bool choose_columns(FlowBatch *batch, Plan **stored, Plan **expected, Names *stamps,
                           Error *err)
{
    Arena *arena = batch->arena;
    ClockTrace clock = clock_trace(arena, *expected);
    Attributes kept = { 0 };
    Exprs values = { 0 };
    Names names = { 0 };
    for (int i = 0; i < (*stored)->outputs.len; i++) {
        Attribute *column = (*expected)->outputs.items[i];
        const char *name = (*stored)->outputs.items[i]->name;
        if (clock_is_stamp(&clock, column)) {
            PUSH(arena, *stamps, name);
            continue;
        }
        PUSH(arena, kept, (*stored)->outputs.items[i]);
        PUSH(arena, names, name);
        PUSH(arena, values, as_stored(batch, column, name, err));
        if (!LAST(values))
            return false;
    }
    *stored = plan_keep(arena, *stored, kept);
    *expected = plan_project(arena, *expected, values, names);
    return true;
}

static Verdict *compare_table(FlowBatch *batch, Plan *expected, Error *err)
{
    Arena *arena = batch->arena;
    const Type *has = batch->target->metadata.schema, *wants = batch->metadata->schema;
    if (!type_equal(has, wants))
        return without_comparing(arena, OUTCOME_DIFFERS,
                                 arena_printf(arena, "its columns are %s, and should be %s",
                                              type_name(arena, has), type_name(arena, wants)));
    Plan *stored = bind_delta_scan(batch->binder, &(Plan){ PLAN_TABLE }, batch->flow->target,
                                   batch->target, err);
    Names stamps = { 0 };
    if (!stored || !choose_columns(batch, &stored, &expected, &stamps, err))
        return NULL;
    const Comparison *comparison =
        compare_rows(batch->binder, stored, expected,
                     (CompareRules){ compare_ignores_order(expected), .examples = 5 }, err);
    if (!comparison)
        return NULL;
    bool differs = comparison->sides[0].unmatched || comparison->sides[1].unmatched;
    Verdict *verdict = NEW(arena, Verdict, differs ? OUTCOME_DIFFERS : OUTCOME_MATCHES, comparison);
    if (stamps.len)
        PUSH(arena, verdict->notes,
             arena_printf(arena, "set aside, as they come from the clock: %s",
                          names_join(arena, stamps, ", ")));
    if (differs && plan_any(expected, picks_rows, NULL))
        PUSH(arena, verdict->notes,
             "its query may pick other rows each time, as first(), max_by() and LIMIT do");
    return verdict;
}

static Verdict *verify_view(FlowBatch *batch, Error *err)
{
    const char *obstacle = view_why_volatile(batch);
    if (!obstacle)
        obstacle = inputs_rewind(batch->inputs, batch->rows);
    if (obstacle)
        return without_comparing(batch->arena, OUTCOME_UNCHECKED, obstacle);
    Plan *expected = silence(&(Silencing){ batch->binder, err }, batch->rows);
    return err->code ? NULL : compare_table(batch, expected, err);
}

static Verdict *verify_cdc_target(FlowBatch *batch, Error *err)
{
    if (!type_equal(batch->target->metadata.schema, batch->metadata->schema))
        return without_comparing(batch->arena, OUTCOME_UNCHECKED, "its input has new columns");
    Plan *expected = cdc_expected_rows(batch, err);
    return expected ? compare_table(batch, expected, err) : NULL;
}

Verdict *verify_flow(Arena *arena, const Flow *flow, Error *err)
{
    Flow *exact = arena_copy(arena, flow, sizeof *flow);
    exact->infer_fully = flow->kind == FLOW_MATERIALIZED_VIEW;
    g_auto(Error) unbound = { 0 };
    FlowBatch *batch = flow->kind == FLOW_ONCE ? NULL : flow_bind(arena, exact, &unbound);
    if (batch ? !batch->recomputes && !batch->cdc
              : flow->kind == FLOW_ONCE || flow->kind == FLOW_APPEND)
        return NEW(arena, Verdict, OUTCOME_NOT_APPLICABLE);
    /* The pipeline has been checked, so the fault is in how its inputs stand before the run. */
    if (!batch)
        return without_comparing(arena, OUTCOME_UNCHECKED, arena_strdup(arena, unbound.message));
    if (!batch->previous->content)
        return without_comparing(arena, OUTCOME_UNCHECKED, "its flow has not run yet");
    if (batch_note_definition(batch))
        return without_comparing(arena, OUTCOME_UNCHECKED,
                                 "its definition has changed since its last refresh");
    Verdict *verdict = batch->cdc ? verify_cdc_target(batch, err) : verify_view(batch, err);
    return verdict && verdict->outcome == OUTCOME_DIFFERS &&
                   json_boolean(batch->previous->content, ERASED_MEMBER)
               ? without_comparing(arena, OUTCOME_UNCHECKED,
                                   ERASED_REASON ", and the next run computes it again")
               : verdict;
}
