/* pipeline/survey.c: checks each dataset that can be, and the calls and readers of all. */
#include "pipeline/survey.h"

#include "pipeline/preview.h"
#include "pipeline/resolve.h"

typedef struct Survey {
    Pipeline *pipeline;
    Binder *binder;
    Span written;
} Survey;

static void add_fault(const Survey *survey, Error *err)
{
    error_locate(err, survey->written);
    pipeline_add_fault(survey->pipeline, err);
}

/* Bound with NULLs for operands other than literals, so that only its name can be unknown. */
static bool try_call(const Expr *expr, void *data)
{
    const Survey *survey = data;
    if (expr->kind != EXPR_CALL || expr->function)
        return false;
    Arena *arena = survey->binder->arena;
    Expr *call = expr_call(arena, expr->name, VEC_COPY(arena, expr->args));
    call->span = expr->span;
    call->type = expr->type; /* of a typed literal */
    EACH (operand, call->args)
        if ((*operand)->kind != EXPR_LITERAL)
            *operand = expr_null(arena, type_of(T_VOID));
    g_auto(Error) err = { 0 };
    if (!bind_expression(survey->binder, NULL, call, &err) && error_is(&err, "UNRESOLVED_ROUTINE"))
        add_fault(survey, &err);
    return false;
}

static bool try_node(const Plan *plan, void *data)
{
    const Survey *survey = data;
    g_auto(Error) err = { 0 };
    if (plan->kind == PLAN_TABLE_FUNCTION && !bind_query(survey->binder, plan, &err) &&
        (g_str_has_prefix(err.code, "UNSUPPORTED_") || error_is(&err, "DATA_SOURCE_NOT_FOUND") ||
         error_is(&err, "UNRESOLVABLE_TABLE_VALUED_FUNCTION")))
        add_fault(survey, &err);
    return plan_any_expr(plan, try_call, data);
}

void survey_plan(Pipeline *pipeline, Session *session, const Plan *plan, Span written)
{
    if (!plan)
        return;
    g_autoptr(Arena) arena = arena_new();
    Binder *binder = resolve_binder(arena, pipeline, session);
    plan_any(plan, try_node, &(Survey){ pipeline, binder, written });
}

static void survey_dataset(Pipeline *pipeline, Dataset *dataset)
{
    Span written = dataset->definition->span;
    Query *awaited;
    g_auto(Error) err = { 0 };
    if (preview_dataset(pipeline, dataset, &awaited, &err))
        return;
    if (!err.about_input && !error_is(&err, "PIPELINE_GRAPH_CYCLE") &&
        !error_is(&err, INPUT_UNKNOWN))
        pipeline_add_fault(pipeline, &err);
    Plan rules = { PLAN_SELECT };
    EACH (rule, dataset->definition->expectations)
        PUSH(pipeline->arena, rules.exprs, rule->condition);
    survey_plan(pipeline, pipeline->session, &rules, written);
    survey_plan(pipeline, dataset->view.session, dataset->view.plan, written);
}

void survey_pipeline(Pipeline *pipeline)
{
    EACH (dataset, pipeline->datasets)
        survey_dataset(pipeline, *dataset);
    EACH (each, pipeline->flows) {
        const PipelineFlow *flow = *each;
        if (!flow->target || !flow->target->previewed)
            survey_plan(pipeline, flow->query.session, flow->query.plan, flow->definition->span);
    }
}
