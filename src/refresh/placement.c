#include "refresh/placement.h"

#include "exec/remote.h"
#include "refresh/stream/stateful.h"
#include "write/identity.h"

#define FALLBACK_SETTING "lochan.engine.fallback"

static bool is_barrier(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->is_barrier;
}

static SparkFindings find_all(FlowBatch *batch)
{
    Arena *arena = batch->arena;
    SparkFindings found = { 0 };
    if (batch->sink)
        PUSH(arena, found, (SparkFinding){ true, "a sink" });
    if (plan_any(batch->rows, is_barrier, NULL) || plan_has(batch->rows, CALL_CONCEALED))
        PUSH(arena, found,
             (SparkFinding){ true, "a table with a row filter or a column mask",
                             "Spark would read what they hide" });
    if (batch->erased)
        PUSH(arena, found,
             (SparkFinding){ true, "keys that were erased from its table",
                             "only lochan can recognise them" });
    EACH (field, batch->metadata->schema->fields)
        if (identity_of(field, NULL))
            PUSH(arena, found,
                 (SparkFinding){
                     true,
                     arena_printf(arena, "the identity column %s", name_quote(arena, field->name)),
                     "its values are given out one by one" });
    PUSH_ALL(arena, found, remote_check(arena, batch->flow->session, batch->rows));
    return found;
}

static void add_caveat(FlowBatch *batch, const char *verdict, const char *what, const char *why)
{
    PUSH(batch->arena, batch->caveats,
         arena_printf(batch->arena, "flow %s %s %s%s%s", batch->flow->name, verdict, what,
                      why ? ": " : "", why ?: ""));
}

static bool note_if_approximate(const Expr *expr, void *data)
{
    FlowBatch *batch = data;
    if (!(expr->flags & CALL_AGGREGATE) || !strstr(expr->name, "approx"))
        return false;
    add_caveat(batch, "gets lochan's answer from", expr->name,
               "it is the same on both engines, and can differ from Spark's own estimate");
    return true;
}

static bool note_approximation(const Plan *plan, void *batch)
{
    return plan_any_expr(plan, note_if_approximate, batch);
}

static bool refuse(const Flow *flow, const SparkFinding *finding, Error *err)
{
    fail(err, "UNSUPPORTED_FEATURE", finding->span.source ? finding->span : flow->span,
         "flow %s cannot run on a Spark cluster, because of %s%s%s", flow->name, finding->what,
         finding->why ? ": " : "", finding->why ?: "");
    return error_hint(err, "Add --conf " FALLBACK_SETTING "=true to compute such flows on this "
                           "machine, and the others on the cluster.");
}

bool placement_choose(FlowBatch *batch, Error *err)
{
    static const char stays[] = "runs on this machine, because of";
    const Flow *flow = batch->flow;
    if (!flow->remote)
        return true;
    flow->session->remote = NULL;
    SparkFindings findings = find_all(batch);
    EACH (finding, findings) {
        if (!finding->is_refusal)
            continue;
        if (!options_flag(flow->session->conf, FALLBACK_SETTING, false))
            return refuse(flow, finding, err);
        add_caveat(batch, stays, finding->what, finding->why);
        return true;
    }
    const char *operator = stateful_needs_every_row(batch);
    if (operator) {
        add_caveat(batch, stays, operator, "its state is here, and takes in every row");
        return true;
    }
    EACH (finding, findings)
        add_caveat(batch, "may answer differently on Spark, because of", finding->what,
                   finding->why);
    plan_any(batch->rows, note_approximation, batch);
    flow->session->remote = flow->remote;
    flow->session->indexes_keys = false;
    return true;
}
