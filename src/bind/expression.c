/* Binds an expression: finds its names, and hands each call to the function table. */
#include "base/type_limits.h"
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "bind/fields.h"
#include "bind/function.h"
#include "bind/routine.h"
#include "bind/user_function.h"
#include "plan/expr_size.h"

typedef struct Walk {
    Binder *binder;
    Error *err;
} Walk;

static Expr *bind_node(Binder *binder, const Expr *expr, Error *err);

static Expr *bind_node_in(Binder *binder, const Scope *scope, const Expr *expr, Error *err)
{
    const Scope *before = binder->scope;
    binder->scope = scope;
    Expr *bound = bind_node(binder, expr, err);
    binder->scope = before;
    return bound;
}

static void *fail_nested_generator(const Expr *call, Error *err)
{
    return fail(err, "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS", call->span,
                "%s must be a whole item of a SELECT list, or a LATERAL VIEW", call->name);
}

/* A lambda waits for its function, which knows the types of its parameters. */
static Expr *bind_operand(Expr *expr, void *data)
{
    Walk *walk = data;
    Expr *bound = expr->kind == EXPR_LAMBDA ? expr : bind_node(walk->binder, expr, walk->err);
    return bound && (bound->flags & CALL_GENERATOR) ? fail_nested_generator(bound, walk->err)
                                                    : bound;
}

static Expr *bind_operands(Binder *binder, const Expr *expr, Error *err)
{
    return expr_map(binder->arena, expr, bind_operand, &(Walk){ binder, err });
}

static Expr *bind_name(Binder *binder, const Expr *name, Error *err)
{
    static const char *const bare_calls[] = { "current_date", "current_timestamp", "current_user",
                                              "session_user", "user" };
    Expr *found;
    if (!scope_find(binder, binder->scope, name, &found, err))
        return NULL;
    if (found)
        return found;
    for (size_t i = 0; name->names.len == 1 && i < G_N_ELEMENTS(bare_calls); i++)
        if (name_equal(name->names.items[0], bare_calls[i]))
            return function_call(binder, bare_calls[i], (Exprs){ 0 }, err);
    return scope_fail_unresolved(binder->arena, binder->scope, name, err);
}

static Expr *bind_parameter(Binder *binder, const Expr *parameter, Error *err)
{
    const char *value = options_get(binder->session->parameters, parameter->name);
    if (value) {
        PUSH(binder->arena, binder->view_texts, value);
        return expr_string(binder->arena, value);
    }
    fail(err, "UNBOUND_SQL_PARAMETER", parameter->span, "the parameter :%s has no value",
         parameter->name);
    return error_hint(err, "Give it one under `parameters` in the pipeline's spec.");
}

/* Casts both sides of IN (query) to the types in which they compare. */
static bool coerce_membership(Binder *binder, Expr *in, Error *err)
{
    Exprs columns = expr_columns(binder->arena, in->query->outputs);
    if (columns.len != in->args.len)
        return fail(err, "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", in->span,
                    "IN has %d values on its left, and a subquery of %d columns", in->args.len,
                    columns.len);
    for (int i = 0; i < columns.len; i++)
        if (!coerce_comparison(binder, &in->args.items[i], &columns.items[i], err))
            return false;
    Names names = type_field_names(binder->arena, plan_schema(binder->arena, in->query));
    in->query = plan_project(binder->arena, in->query, columns, names);
    return true;
}

static Expr *bind_subquery(Binder *binder, const Expr *expr, Error *err)
{
    Expr *bound = bind_operands(binder, expr, err);
    if (!bound || !(bound->query = bind_plan(binder, expr->query, err)))
        return NULL;
    bound->type = type_of(T_BOOLEAN);
    if (expr->kind == EXPR_IN_SUBQUERY)
        return coerce_membership(binder, bound, err) ? bound : NULL;
    if (expr->kind == EXPR_EXISTS)
        return bound;
    if (bound->query->outputs.len != 1)
        return fail(
            err, "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
            expr->span, "a subquery that stands for a value must have one column, not %d",
            bound->query->outputs.len);
    bound->type = bound->query->outputs.items[0]->type;
    return bound;
}

static bool find_named_window(const Scope *scope, Expr *call, Error *err)
{
    for (; scope; scope = scope->outer) {
        if (!scope->select)
            continue;
        EACH (window, scope->select->windows) {
            if (name_equal((*window)->name, call->window->name)) {
                call->window = *window;
                return true;
            }
        }
    }
    return fail(err, "MISSING_WINDOW_SPECIFICATION", call->span, "no WINDOW clause defines `%s`",
                call->window->name);
}

static const char *struct_field_name(Arena *arena, const Expr *arg, int position)
{
    bool named = arg->kind == EXPR_ALIAS || arg->kind == EXPR_NAME || arg->kind == EXPR_FIELD ||
                 arg->kind == EXPR_COLUMN;
    return named ? column_name(arena, arg) : arena_printf(arena, "col%d", position + 1);
}

/* Spells out `*`, and makes struct(a, b) into named_struct('a', a, 'b', b). */
static bool expand_arguments(Binder *binder, Expr *call, Error *err)
{
    Arena *arena = binder->arena;
    bool is_struct = expr_is_call(call, "struct");
    bool counts_rows =
        expr_is_call(call, "count") && call->args.len == 1 && !(call->flags & CALL_DISTINCT);
    SelectItems items = { 0 };
    EACH (arg, call->args) {
        if ((*arg)->kind != EXPR_STAR)
            PUSH(
                arena, items,
                (SelectItem){ is_struct ? struct_field_name(arena, *arg, items.len) : NULL, *arg });
        else if (counts_rows && (*arg)->names.len)
            return fail(err, "INVALID_USAGE_OF_STAR_OR_REGEX", (*arg)->span,
                        "count takes `*` to count rows, or the columns that must not be NULL");
        else if (counts_rows)
            PUSH(arena, items, (SelectItem){ .expr = expr_integer(arena, type_of(T_INT), 1) });
        else if (!scope_expand_star(binder, binder->scope, *arg, &items, err))
            return false;
    }
    call->args = (Exprs){ 0 };
    EACH (item, items) {
        if (is_struct)
            PUSH(arena, call->args, expr_string(arena, item->name));
        PUSH(arena, call->args, item->expr);
    }
    if (is_struct)
        call->name = "named_struct";
    return true;
}

/* Inside an aggregate, a name means a column of the input before it means a SELECT item. */
static Expr *bind_aggregate_operands(Binder *binder, const Expr *call, Error *err)
{
    const Scope *before = binder->scope;
    Scope inside = *before;
    inside.items_first = false;
    binder->scope = &inside;
    Expr *bound = bind_operands(binder, call, err);
    binder->scope = before;
    if (!bound || !expr_holds_aggregate(bound))
        return bound;
    fail(err, "NESTED_AGGREGATE_FUNCTION", call->span, "an aggregate cannot hold another");
    return error_hint(err, "Compute the inner one in a subquery.");
}

static Expr *bind_identifier(Binder *binder, const Expr *call, Error *err)
{
    Expr *name = NEW(binder->arena, Expr, .kind = EXPR_NAME, .span = call->span);
    name->names = bind_identifier_name(binder, call->args.items[0], err);
    return name->names.len ? bind_name(binder, name, err) : NULL;
}

static Expr *bind_call(Binder *binder, const Expr *expr, Error *err)
{
    Attribute *window = binder->scope->time_window;
    if (window && expr_is_call(expr, window->name))
        return expr_column(binder->arena, window);
    if (expr_is_call(expr, "window") || expr_is_call(expr, "session_window")) {
        fail_unsupported(err, expr->span, "a time window outside a select list or GROUP BY");
        return error_hint(err, "Select it as a column first, and use that column here.");
    }
    if (expr_is_call(expr, "identifier") && expr->args.len == 1)
        return bind_identifier(binder, expr, err);
    Expr *call = expr_copy(binder->arena, expr);
    const Routine *routine = routine_of_call(binder->session, call);
    if (routine) {
        call->function = &routine->row;
        call->flags |= CALL_ROUTINE;
    }
    if (call->window && call->window->name && !find_named_window(binder->scope, call, err))
        return NULL;
    if (!expand_arguments(binder, call, err))
        return NULL;
    bool is_grouping = expr_is_call(call, "grouping") || expr_is_call(call, "grouping_id");
    bool is_aggregate = is_grouping || call_aggregates(binder->session, call);
    call = is_aggregate ? bind_aggregate_operands(binder, call, err)
                        : bind_operands(binder, call, err);
    if (!call)
        return NULL;
    Expr *value = NULL;
    if (!is_grouping && (!bind_user_function(binder, call, &value, err) || value))
        return value;
    return is_grouping ? grouping_call(binder->arena, call) : function_bind(binder, call, err);
}

static Expr *bind_by_kind(Binder *binder, const Expr *expr, Error *err)
{
    Expr *bound;
    switch (expr->kind) {
    case EXPR_LITERAL:
    case EXPR_COLUMN:
        return (Expr *)expr;
    case EXPR_NAME:
        return bind_name(binder, expr, err);
    case EXPR_PARAMETER:
        return bind_parameter(binder, expr, err);
    case EXPR_ALIAS:
        return bind_node(binder, expr->args.items[0], err);
    case EXPR_CALL:
        return expr->function && expr->type ? (Expr *)expr : bind_call(binder, expr, err);
    case EXPR_CAST:
        bound = bind_node(binder, expr->args.items[0], err);
        return cast_to(binder, bound, expr->type, expr->cast_mode, err);
    case EXPR_FIELD:
        bound = bind_node(binder, expr->args.items[0], err);
        return bound ? field_access(binder, bound, expr->name, expr->span, err) : NULL;
    case EXPR_SORT:
    case EXPR_NAMED:
        if ((bound = bind_operands(binder, expr, err)))
            bound->type = bound->args.items[0]->type;
        return bound;
    case EXPR_SCALAR_SUBQUERY:
    case EXPR_EXISTS:
    case EXPR_IN_SUBQUERY:
        return expr->type ? (Expr *)expr : bind_subquery(binder, expr, err);
    case EXPR_LAMBDA:
        return fail(err, "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", expr->span,
                    "a lambda belongs inside a function such as transform or filter");
    case EXPR_STAR:
        break;
    }
    return fail(err, "INVALID_USAGE_OF_STAR_OR_REGEX", expr->span, "`*` cannot stand here");
}

static bool check_size(const Expr *bound, Span span, Error *err)
{
    return expr_check_size(bound, span, err) &&
           (!bound->type || type_check_size(bound->type, span, err));
}

static Expr *bind_node(Binder *binder, const Expr *expr, Error *err)
{
    Expr *bound = binder_descend(binder, expr->span, err) ? bind_by_kind(binder, expr, err) : NULL;
    binder->depth--;
    if (bound && bound != expr && bound->args.len && !check_size(bound, expr->span, err))
        return NULL;
    return bound ? bound : error_locate(err, expr->span);
}

Expr *bind_lambda(Binder *binder, const Expr *lambda, Types parameters, Error *err)
{
    if (lambda->kind != EXPR_LAMBDA)
        return fail(err, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", lambda->span,
                    "this must be a lambda, such as x -> x + 1");
    if (lambda->type)
        return (Expr *)lambda;
    if (lambda->names.len > parameters.len)
        return fail(err, "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", lambda->span,
                    "the lambda has %d parameters, but is given %d", lambda->names.len,
                    parameters.len);
    Expr *bound = expr_copy(binder->arena, lambda);
    for (int i = lambda->parameters.len; i < lambda->names.len; i++) /* it may bring its own */
        PUSH(binder->arena, bound->parameters,
             attribute_new(binder->arena, lambda->names.items[i], parameters.items[i]));
    Scope scope = { .input = &(Plan){ .outputs = bound->parameters }, .outer = binder->scope };
    Expr *body = bind_node_in(binder, &scope, lambda->args.items[0], err);
    if (!body)
        return NULL;
    bound->args.items[0] = body;
    bound->type = body->type;
    return bound;
}

bool expr_is_aggregate(const Expr *expr)
{
    return (expr->flags & CALL_AGGREGATE) && !expr->window;
}

static bool test_aggregate(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_is_aggregate(expr);
}

bool expr_holds_aggregate(const Expr *expr)
{
    return expr_any(expr, test_aggregate, NULL);
}

typedef struct Placement {
    const Expr *root;
    const char *clause;
    unsigned allowed;
    Error *err;
} Placement;

static bool is_misplaced(const Expr *expr, void *data)
{
    const Placement *place = data;
    Error *err = place->err;
    bool in_where = strcmp(place->clause, "WHERE") == 0;
    if (expr_is_aggregate(expr) && !(place->allowed & ALLOW_AGGREGATES)) {
        fail(err, in_where ? "INVALID_WHERE_CONDITION" : "UNSUPPORTED_EXPR_FOR_OPERATOR",
             expr->span, "%s cannot hold an aggregate", place->clause);
        err->hint = g_strdup(in_where ? "Filter groups with HAVING." : NULL);
    } else if (expr->window && !(place->allowed & ALLOW_WINDOWS)) {
        fail(err, "UNSUPPORTED_EXPR_FOR_OPERATOR", expr->span, "%s cannot hold a window function",
             place->clause);
        err->hint = g_strdup(in_where ? "Filter on it with QUALIFY." : NULL);
    } else if ((expr->flags & CALL_GENERATOR) &&
               (expr != place->root || !(place->allowed & ALLOW_GENERATOR))) {
        fail_nested_generator(expr, err);
    } else {
        return false;
    }
    return true;
}

Expr *bind_in(Binder *binder, const Scope *scope, const Expr *expr, const char *clause,
              unsigned allowed, Error *err)
{
    Expr *bound = bind_node_in(binder, scope, expr, err);
    if (bound && expr_any(bound, is_misplaced, &(Placement){ bound, clause, allowed, err }))
        return error_locate(err, expr->span);
    return bound;
}

Expr *bind_predicate(Binder *binder, const Scope *scope, const Expr *expr, const char *clause,
                     unsigned allowed, Error *err)
{
    Expr *bound = bind_in(binder, scope, expr, clause, allowed, err);
    if (bound && bound->type->kind != T_BOOLEAN)
        return fail(err, "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", expr->span,
                    "%s must be a BOOLEAN, not %s", clause, type_sql(binder->arena, bound->type));
    return bound;
}

Expr *bind_expression(Binder *binder, const Plan *input, const Expr *expr, Error *err)
{
    return bind_in(binder, &(Scope){ .input = input }, expr, "this expression", 0, err);
}

typedef struct Widening {
    Arena *arena;
    Plan *rows;
} Widening;

static bool output_column(const Expr *expr, void *data)
{
    Widening *widening = data;
    if (expr->kind != EXPR_COLUMN)
        return false;
    EACH (output, widening->rows->outputs)
        if ((*output)->id == expr->attribute->id)
            return false;
    Plan *wider = plan_expose(widening->arena, widening->rows, expr->attribute);
    if (wider) {
        Attributes outputs = VEC_COPY(widening->arena, wider->outputs);
        PUSH(widening->arena, outputs, expr->attribute);
        widening->rows = plan_keep(widening->arena, wider, outputs);
    }
    return false;
}

static const Scope *scopes_below(Arena *arena, const Plan *plan)
{
    return plan ? NEW(arena, Scope, .input = plan,
                      .outer = scopes_below(arena,
                                            plan->is_barrier ? NULL : plan_row_by_row_input(plan)))
                : NULL;
}

Expr *bind_condition(Binder *binder, Plan **input, const Expr *expr, Error *err)
{
    Expr *bound =
        bind_predicate(binder, scopes_below(binder->arena, *input), expr, "a condition", 0, err);
    Widening widening = { binder->arena, *input };
    expr_any(bound, output_column, &widening);
    *input = widening.rows;
    return bound;
}
