#include "plan/terms.h"

static void add_terms(Arena *arena, Expr *expr, const char *connective, Exprs *terms)
{
    if (!expr_is_call(expr, connective))
        PUSH(arena, *terms, expr);
    else
        EACH (arg, expr->args)
            add_terms(arena, *arg, connective, terms);
}

Exprs connective_terms(Arena *arena, const Expr *expr, const char *connective)
{
    Exprs terms = { 0 };
    if (expr)
        add_terms(arena, (Expr *)expr, connective, &terms);
    return terms;
}

Exprs condition_terms(Arena *arena, Expr *condition)
{
    return connective_terms(arena, condition, "and");
}

static bool is_one(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL && expr->type->kind == T_INT && expr->value.integer == 1;
}

Exprs condition_ones(Arena *arena, Expr *condition)
{
    Exprs terms = condition_terms(arena, condition), ones = { 0 };
    EACH (term, terms)
        if ((expr_is_call(*term, "=") || expr_is_call(*term, "<=")) && is_one(LAST((*term)->args)))
            PUSH(arena, ones, (*term)->args.items[0]);
    return ones;
}
