/* pipeline/references.c: walks an unbound plan for the tables that it names. */
#include "pipeline/references.h"

#include "bind/user_function.h"
#include "sql/parse.h"

enum { MAX_CATALOG_VIEW_DEPTH = 32 };

typedef struct Walk {
    const Pipeline *pipeline;
    const Dataset *reader;
    Query *query;
    Binder *binder; /* its session gives names their catalog and schema */
    Names ctes;     /* those in scope */
    int view_depth; /* inside views of the catalog */
    Span view_use;  /* where the query names the outermost of them */
    Error *err;
} Walk;

static const char *constant_text(Binder *binder, const Expr *expr, const char *what, Error *err)
{
    Expr *value = bind_expression(binder, NULL, expr, err);
    if (!value || !(value = bind_constant(binder, value, what, err)))
        return NULL;
    if (value->type->kind != T_STRING || value->value.is_null)
        return fail(err, "NOT_A_CONSTANT_STRING", expr->span, "%s must be a string", what);
    return value->value.text;
}

/* IDENTIFIER() may compute it. Empty on error. */
static Names table_name(Binder *binder, const Plan *table, Error *err)
{
    if (table->names.len)
        return table->names;
    const char *text = constant_text(binder, table->exprs.items[0], "an IDENTIFIER", err);
    return text ? parse_name(binder->arena, text, err) : (Names){ 0 };
}

bool references_argument(Binder *binder, const Plan *call, Names *table, const char **text,
                         Error *err)
{
    *table = (Names){ 0 };
    *text = NULL;
    if (call->exprs.len != 1)
        return fail(err, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", call->span,
                    "%s takes one argument: TABLE(name) or a string", call->name);
    const Expr *argument = call->exprs.items[0];
    if (argument->kind == EXPR_NAME)
        return (*table = argument->names).len;
    if (!argument->query)
        return (*text = constant_text(binder, argument, "the argument", err));
    if (argument->query->kind != PLAN_TABLE)
        return fail_unsupported(err, argument->span, "a query here: write TABLE(name)");
    *table = table_name(binder, argument->query, err);
    return table->len;
}

static bool walk_plan(Walk walk, const Plan *plan);

static void add_input(const Walk *walk, Dataset *dataset, const Plan *use)
{
    bool append_only = use->streaming && !options_flag(use->options, "skipChangeCommits", false) &&
                       !options_flag(use->options, "readChangeFeed", false);
    PUSH(walk->pipeline->arena, walk->query->inputs,
         (Input){ dataset, walk->view_depth ? walk->view_use : use->span, append_only });
}

/* A view from outside the pipeline may read its tables. */
static bool walk_catalog_view(Walk walk, Names name, Span span)
{
    Arena *arena = walk.binder->arena;
    Session *session = walk.binder->session;
    CatalogEntry *entry;
    name = session_qualify(arena, session, name, span, walk.err);
    if (!name.len || !catalog_find(arena, session->catalog, ENTRY_VIEW, name, &entry, walk.err))
        return false;
    if (entry && !walk.view_depth && entry->kind != ENTRY_VIEW && entry->owner.name &&
        !walk.pipeline->left_out.len && !walk.pipeline->faults.len &&
        pipeline_id_equal(entry->owner, walk.pipeline->spec->id))
        notice("%s reads %s, which this pipeline no longer defines, so nothing refreshes it",
               walk.reader->shown_name, LAST(name));
    if (!entry || entry->kind != ENTRY_VIEW || walk.view_depth == MAX_CATALOG_VIEW_DEPTH)
        return true;
    const Plan *query = parse_query(arena, entry->view_text, walk.err);
    session = session_fork(arena, session);
    session->current_catalog = entry->view_catalog;
    session->current_schema = entry->view_schema;
    walk.binder = binder_new(arena, session);
    walk.ctes = (Names){ 0 };
    if (!walk.view_depth++)
        walk.view_use = span;
    return query && walk_plan(walk, query);
}

static bool walk_table(const Walk *walk, const Plan *table)
{
    Names name = table_name(walk->binder, table, walk->err);
    if (!name.len)
        return false;
    if (name.len == 1 && names_find(walk->ctes, name.items[0]) >= 0)
        return true;
    Dataset *dataset = pipeline_find(walk->pipeline, walk->binder->session, name);
    if (!dataset)
        return walk_catalog_view(*walk, pipeline_plain_name(name), table->span);
    if (dataset->sink)
        return fail(walk->err, "INVALID_FLOW_INPUT", table->span,
                    "`%s` is a sink, which cannot be read", dataset->shown_name);
    add_input(walk, dataset, table);
    return true;
}

/* event_log(TABLE(t)) and rejected_rows(t) come after t. */
static bool walk_report(const Walk *walk, const Plan *call)
{
    bool is_log = name_equal(call->name, "event_log");
    Names name;
    const char *text;
    if (!references_argument(walk->binder, call, &name, &text, walk->err))
        return false;
    if (text && is_log)
        return true;
    if (text && !(name = parse_name(walk->binder->arena, text, walk->err)).len)
        return false;
    Dataset *dataset = pipeline_find(walk->pipeline, walk->binder->session, name);
    if (dataset && !(is_log && dataset == walk->reader))
        add_input(walk, dataset, call);
    return true;
}

/* So may a function. What is wrong with one is left for the binder to tell. */
static bool walk_function(Walk walk, const char *name, Span span)
{
    Arena *arena = walk.binder->arena;
    g_auto(Error) later = { 0 };
    const UserFunction *function;
    Session *session;
    if (walk.view_depth == MAX_CATALOG_VIEW_DEPTH ||
        !user_function_find(arena, walk.binder->session, name, &function, &later) || !function ||
        !(session = user_function_session(arena, walk.binder->session, function, &later)))
        return true;
    walk.binder = binder_new(arena, session);
    walk.ctes = (Names){ 0 };
    if (!walk.view_depth++)
        walk.view_use = span;
    const SqlFunction *body = function->definition;
    return walk_plan(walk, body->query ?: &(Plan){ PLAN_SELECT, .condition = body->value });
}

static bool subquery_fails(const Expr *expr, void *walk)
{
    if (expr->kind == EXPR_CALL && !expr->function)
        return !walk_function(*(Walk *)walk, expr->name, expr->span);
    return expr->query && !walk_plan(*(Walk *)walk, expr->query);
}

/* Takes the walk by value, so that a WITH's names go out of scope with it. */
static bool walk_plan(Walk walk, const Plan *plan)
{
    if (plan->kind == PLAN_TABLE)
        return walk_table(&walk, plan);
    if (plan->kind == PLAN_TABLE_FUNCTION &&
        (name_equal(plan->name, "event_log") || name_equal(plan->name, "rejected_rows")))
        return walk_report(&walk, plan);
    if (plan->kind == PLAN_TABLE_FUNCTION && !plan->routine &&
        !walk_function(walk, plan->name, plan->span))
        return false;
    if (plan->kind == PLAN_CTE && plan->recursive)
        PUSH(walk.binder->arena, walk.ctes, plan->name);
    EACH (input, plan->inputs) {
        if (!walk_plan(walk, *input))
            return false;
        if ((*input)->kind == PLAN_CTE)
            PUSH(walk.binder->arena, walk.ctes, (*input)->name);
    }
    return !plan_any_expr(plan, subquery_fails, &walk);
}

bool references_find(const Pipeline *pipeline, const Dataset *reader, Query *query, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Walk walk = { pipeline, reader, query, binder_new(arena, query->session), .err = err };
    query->inputs = (Inputs){ 0 };
    return !query->plan || walk_plan(walk, query->plan);
}
