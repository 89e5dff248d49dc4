/* Where the order fits in 128 bits, each key's least row is found by an aggregate, which is several
 * times as fast as sorting and still spills. */
#include "exec/first_rows.h"

#include "bind/function.h"

/* DuckDB SQL for $1 as a BIGINT in the same order, or NULL. */
static const char *as_integer(const Type *type)
{
    if (type_is_integral(type) || type->kind == T_BOOLEAN)
        return "$1::BIGINT";
    if (type->kind == T_DATE)
        return "($1 - DATE '1970-01-01')";
    return type->kind == T_TIMESTAMP || type->kind == T_TIMESTAMP_NTZ ? "epoch_us($1)" : NULL;
}

static bool fits_aggregate(Exprs order, const Scan *scan)
{
    return order.len && order.len <= 2 && scan->arrival && !LAST(order)->descending &&
           expr_is_attribute(LAST(order)->args.items[0], scan->arrival) &&
           as_integer(order.items[0]->args.items[0]->type);
}

/* NULL stands just beyond the BIGINTs, and the arrival takes the 63 bits below the value. */
static Expr *address_of_least(Arena *arena, const Expr *sort, const Scan *scan)
{
    Expr *value = sort->args.items[0];
    const char *sql =
        arena_printf(arena, "arg_min($3, coalesce((%s%s)::HUGEINT, %s) * 9223372036854775808 + $2)",
                     sort->descending ? "~" : "", as_integer(value->type),
                     sort->nulls_first ? "-9223372036854775809" : "9223372036854775808");
    return APPLY(arena, NEW(arena, Function, "address_of_least", .flags = FN_AGGREGATE, .sql = sql),
                 type_of(T_LONG), value, expr_column(arena, scan->arrival),
                 expr_column(arena, scan->address));
}

static Plan *by_aggregate(Arena *arena, Plan *rows, const Window *window, const Scan *scan)
{
    Plan *groups = plan_aggregate(arena, rows, (Attributes){ 0 });
    EACH (key, window->partition)
        if (expr_intern(arena, &groups->keys, *key) == groups->outputs.len)
            PUSH(arena, groups->outputs, attribute_new(arena, "key", (*key)->type));
    Expr *address =
        plan_aggregate_output(arena, groups, address_of_least(arena, window->order.items[0], scan));
    return plan_keep(arena, groups, VEC_OF(arena, Attributes, address->attribute));
}

Plan *first_row_addresses(Arena *arena, Plan *numbering, int position, const Scan *scan)
{
    static const Function is_first = { "is_first", .sql = "$1 = 1" };
    const Window *window = numbering->exprs.items[position]->window;
    numbering = plan_expose(arena, numbering, scan->address);
    if (fits_aggregate(window->order, scan))
        return by_aggregate(arena, numbering->inputs.items[0], window, scan);
    Expr *number = expr_column(arena, numbering->outputs.items[position]);
    Plan *firsts =
        plan_filter(arena, numbering, APPLY(arena, &is_first, type_of(T_BOOLEAN), number));
    return plan_keep(arena, firsts, VEC_OF(arena, Attributes, scan->address));
}
