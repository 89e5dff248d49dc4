/* plan/expr_size.c: counts an expression's nodes, up to the limits. */
#include "plan/expr_size.h"

enum { MOST_OPERATIONS = 100000, MOST_OPERANDS = 5000000 };

typedef struct Size {
    int operations, operands;
} Size;

static bool outgrows(const Expr *expr, void *data)
{
    Size *size = data;
    return expr->args.len ? ++size->operations > MOST_OPERATIONS : ++size->operands > MOST_OPERANDS;
}

bool expr_check_size(const Expr *expr, Span span, Error *err)
{
    if (!expr_any(expr, outgrows, &(Size){ 0 }))
        return true;
    fail(err, "QUERY_TOO_COMPLEX", span,
         "spelled out, an expression has more than %d operations or %d operands", MOST_OPERATIONS,
         MOST_OPERANDS);
    return error_hint(err, "Compute its repeated parts as columns of a subquery.");
}
