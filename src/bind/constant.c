/* Expressions that must be known while binding, such as a path or a LIMIT. */
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "sql/parse.h"

typedef struct Parameters {
    Arena *arena;
    Plan seen; /* its outputs are the lambda parameters met so far */
} Parameters;

static bool varies(const Expr *expr, void *data)
{
    Parameters *parameters = data;
    PUSH_ALL(parameters->arena, parameters->seen.outputs, expr->parameters);
    if (expr->kind == EXPR_COLUMN)
        return !plan_provides(&parameters->seen, expr->attribute);
    return expr->query || expr->window || (expr->flags & (CALL_AGGREGATE | CALL_RANDOM));
}

Expr *bind_constant(Binder *binder, Expr *expr, const char *what, Error *err)
{
    Arena *arena = binder->arena;
    if (expr->kind == EXPR_LITERAL)
        return expr;
    if (type_is_nested(expr->type) || expr_any(expr, varies, &(Parameters){ arena }))
        return fail(err, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", expr->span,
                    "%s must be a constant", what);
    Plan *plan = plan_extend(arena, plan_one_row(arena), expr, "value");
    Batch *value = binder->session->evaluate(arena, binder->session, plan, err);
    if (!value)
        return error_locate(err, expr->span);
    binder->folded_clock |= expr_has(expr, CALL_CLOCK);
    Expr *literal = expr_value(arena, value->columns, 0);
    literal->span = expr->span;
    return literal;
}

Expr *bind_literal(Binder *binder, const Expr *expr, TypeKind kind, const char *what, Error *err)
{
    Expr *bound =
        cast_to(binder, bind_expression(binder, NULL, expr, err), type_of(kind), CAST_ANSI, err);
    if (!bound || !(bound = bind_constant(binder, bound, what, err)))
        return error_locate(err, expr->span);
    return bound->value.is_null ? fail(err, "DATATYPE_MISMATCH.UNEXPECTED_NULL", expr->span,
                                       "%s must not be NULL", what)
                                : bound;
}

Names bind_identifier_name(Binder *binder, const Expr *expr, Error *err)
{
    Expr *text = bind_literal(binder, expr, T_STRING, "the argument of IDENTIFIER", err);
    return text ? parse_name(binder->arena, text->value.text, err) : (Names){ 0 };
}
