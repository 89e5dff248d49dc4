/* Lowering goes from the bottom up. It replaces what exists only in this process: observers by
 * their form as plans, and kept rows by scans of files. */
#include "exec/remote.h"

#include "bind/binder.h"
#include "exec/exec.h"
#include "exec/kept_rows.h"
#include "exec/remote_files.h"
#include "exec/remote_observer.h"
#include "rpc/client.h"

typedef struct Lowering {
    Arena *arena;
    Session *session;
    const Plan *root;
    bool only_checks; /* nothing is run */
    Error *err;
} Lowering;

static bool reads_shared_rows(const Plan *plan, [[maybe_unused]] void *data)
{
    const Scan *scan = plan->scan;
    return plan->kind == PLAN_RANGE || plan->kind == PLAN_CTE_READ ||
           (scan && (scan->snapshot || scan->source || (scan->kept && scan->kept->shared)));
}

bool remote_runs(const Session *session, const Plan *plan)
{
    return session->remote && plan_any(plan, reads_shared_rows, NULL);
}

bool remote_is_at_fault(const Remote *remote, const Error *err)
{
    return remote && (error_is(err, RPC_NO_CONNECTION) || error_is(err, RPC_NOT_ADMITTED) ||
                      error_is(err, "EXECUTION_ERROR") || error_is(err, STORAGE_NOT_SHARED));
}

/* An operator's results, or the empty scan that stands for none. */
static bool is_made_here(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->scan && !plan->scan->rows;
}

static bool needs_lowering(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_OBSERVE ||
           (is_made_here(plan, NULL) && !plan->scan->snapshot && !plan->scan->source);
}

/* Whether running the node again could give other rows, or would cost more than keeping them. */
static bool is_unfit_to_repeat(const Plan *plan, [[maybe_unused]] void *data)
{
    bool is_simple =
        plan->scan ? !plan->scan->source
                   : plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER ||
                         plan->kind == PLAN_WATERMARK ||
                         (plan->kind == PLAN_SET && plan->set == SET_UNION && !plan->distinct);
    return !is_simple || plan_any_expr(plan, expr_reads_other_rows, NULL) ||
           plan_any_expr(plan, expr_has_flag, &(unsigned){ CALL_RANDOM });
}

/* The values, which are over `rows`, as these outputs and then these hidden columns. */
static Plan *present(Arena *arena, Plan *rows, Exprs values, Attributes outputs, Attributes hidden)
{
    Plan *all = NEW(arena, Plan, PLAN_PROJECT, rows->span, VEC_OF(arena, Plans, rows),
                    VEC_COPY(arena, outputs), .exprs = values);
    PUSH_ALL(arena, all->outputs, hidden);
    Plan *shown = plan_keep(arena, all, outputs);
    shown->hidden = VEC_COPY(arena, hidden);
    return shown;
}

static bool reads_column(const Plan *plan, void *column)
{
    return plan_any_expr(plan, expr_is_attribute, column);
}

typedef Plan *Keeper(Arena *arena, Session *session, Plan *plan, int64_t *count, Error *err);

/* The same rows and columns, from files. Hidden columns that nothing reads become NULL. */
static Plan *set_down(const Lowering *lowering, Plan *rows, Keeper *keep)
{
    Arena *arena = lowering->arena;
    Attributes wanted = VEC_COPY(arena, rows->outputs), hidden = VEC_COPY(arena, rows->hidden);
    if (rows->scan && rows->scan->arrival && !plan_provides(rows, rows->scan->arrival))
        PUSH(arena, hidden, rows->scan->arrival);
    bool *is_read = NEW_ARRAY(arena, bool, hidden.len);
    for (int i = 0; i < hidden.len; i++)
        if ((is_read[i] = plan_any(lowering->root, reads_column, hidden.items[i])))
            PUSH(arena, wanted, hidden.items[i]);
    Plan *kept =
        keep(arena, lowering->session, plan_keep(arena, rows, wanted), NULL, lowering->err);
    if (!kept)
        return NULL;
    Exprs values = expr_columns(arena, (Attributes){ kept->outputs.items, rows->outputs.len });
    for (int i = 0, next = values.len; i < hidden.len; i++)
        PUSH(arena, values,
             is_read[i] ? expr_column(arena, kept->outputs.items[next++])
                        : expr_null(arena, hidden.items[i]->type));
    return present(arena, kept, values, rows->outputs, hidden);
}

static Plan *read_kept(Arena *arena, const Plan *plan)
{
    Plan *shared = plan->scan->kept->shared;
    Attribute *arrival = plan->scan->arrival;
    return present(arena, shared, expr_columns(arena, shared->outputs), plan->outputs,
                   arrival ? VEC_OF(arena, Attributes, arrival) : (Attributes){ 0 });
}

/* For a check: the input's columns, from a plan that computes what the observer would see. */
static Plan *compute_observed(Arena *arena, const Plan *node)
{
    Plan *rows = node->inputs.items[0];
    EACH (expr, node->exprs)
        rows = plan_extend(arena, rows, *expr, "");
    rows = plan_keep(arena, rows, node->outputs);
    rows->hidden = node->hidden;
    return rows;
}

static Plan *stand_in_for_observer(const Lowering *lowering, Plan *node)
{
    Plan **input = node->inputs.items;
    if (!node->exprs.len) /* it only reports progress */
        return *input;
    if (lowering->only_checks)
        return compute_observed(lowering->arena, node);
    if (!node->observer->by_plans)
        return fail_unsupported(lowering->err, node->span, "this query on a Spark cluster");
    if (plan_any(*input, is_unfit_to_repeat, NULL) &&
        !(*input = set_down(lowering, *input, remote_keep)))
        return NULL;
    return node->observer->by_plans(binder_new(lowering->arena, lowering->session), node,
                                    lowering->err);
}

static Plan *lower(const Lowering *lowering, Plan *plan);

static Expr *lower_subqueries(Expr *expr, void *data)
{
    const Lowering *lowering = data;
    if (!expr_any(expr, expr_is_subquery, NULL))
        return expr;
    Expr *copy = expr_map(lowering->arena, expr, lower_subqueries, data);
    return copy && copy->query && !(copy->query = lower(lowering, copy->query)) ? NULL : copy;
}

static bool lower_exprs(const Lowering *lowering, Exprs exprs)
{
    EACH (expr, exprs)
        if (*expr && !(*expr = lower_subqueries(*expr, (void *)lowering)))
            return false;
    return true;
}

static Plan *lower(const Lowering *lowering, Plan *plan)
{
    Arena *arena = lowering->arena;
    if (!plan_any(plan, needs_lowering, NULL))
        return plan;
    if (plan->scan && plan->scan->kept && plan->scan->kept->shared)
        return read_kept(arena, plan);
    if (!lowering->only_checks && !remote_runs(lowering->session, plan) &&
        plan_any(plan, is_made_here, NULL))
        return set_down(lowering, plan, remote_hand_over);
    plan = plan_copy(arena, plan);
    EACH (input, plan->inputs)
        if (!(*input = lower(lowering, *input)))
            return NULL;
    if (!lower_exprs(lowering, plan->exprs) || !lower_exprs(lowering, plan->order) ||
        !lower_exprs(lowering, (Exprs){ &plan->condition, 1 }))
        return NULL;
    return plan->kind == PLAN_OBSERVE ? stand_in_for_observer(lowering, plan) : plan;
}

Plan *remote_lower(Arena *arena, Session *session, Plan *plan, Error *err)
{
    return lower(&(Lowering){ arena, session, plan, .err = err }, plan);
}

static bool keeps_calendar_interval(const Plan *plan, [[maybe_unused]] void *data)
{
    EACH (column, plan->outputs)
        if (plan->kind == PLAN_OBSERVE && type_contains((*column)->type, T_CALENDAR))
            return true;
    return false;
}

SparkFindings remote_check(Arena *arena, Session *session, Plan *plan)
{
    Plan *lowered = lower(&(Lowering){ arena, session, plan, .only_checks = true }, plan);
    SparkFindings findings = spark_check(arena, session, lowered);
    if (plan_any(plan, keeps_calendar_interval, NULL))
        PUSH(arena, findings,
             (SparkFinding){ true, "a calendar interval in a view with expectations",
                             "Parquet has no such type" });
    return findings;
}

bool remote_drain(Session *session, Plan *plan, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (plan->kind == PLAN_OBSERVE && !plan->observer->by_plans)
        return observer_show(binder_new(arena, session), plan, NULL, err);
    return remote_lower(arena, session, plan, err);
}

Plan *remote_keep(Arena *arena, Session *session, Plan *plan, int64_t *count, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    return (plan = remote_lower(scratch, session, plan, err))
               ? remote_set_down(arena, session, plan, count, err)
               : NULL;
}
