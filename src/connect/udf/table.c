/* connect/udf/table.c: binds mapInPandas, applyInPandas, their kin and Python table functions.
 * The first two arrive as a table function over one input or two. Its `rows` are each input's keys,
 * and `options` has "partitions" if the rows must not be divided. */
#include "connect/udf/udf.h"

#include "bind/clauses.h"
#include "bind/coerce.h"

/* The rows that the function gets from one input. */
typedef struct Side {
    Plan *rows;
    Exprs keys, order, columns;
} Side;

static Plan *apply_node(Binder *binder, const Udf *udf, const Plan *written, Side input,
                        Exprs arguments, Error *err)
{
    Arena *arena = binder->arena;
    Expr *call = function_apply(arena, &udf->routine.row, udf->result, VEC_COPY(arena, arguments));
    call->span = written->span;
    call->flags &= ~CALL_GENERATOR;
    if (!udf_settle_call(binder, call, udf->result, err))
        return NULL;
    Plan *apply = NEW(
        arena, Plan, PLAN_APPLY, written->span, VEC_OF(arena, Plans, input.rows),
        .keys = input.keys, .order = input.order, .rows = VEC_OF(arena, ExprLists, input.columns),
        .exprs = VEC_OF(arena, Exprs, call), .options = written->options,
        .arrival = attribute_new(arena, ARRIVAL_COLUMN, type_of(T_LONG)), .routine = &udf->routine);
    EACH (field, udf->result->fields)
        PUSH(arena, apply->outputs, attribute_new(arena, field->name, field->type));
    return apply;
}

/* Adds a column to the side's rows. */
static Expr *computed(Arena *arena, Side *side, Expr *value, const char *name)
{
    side->rows = plan_extend(arena, side->rows, value, name);
    return expr_column(arena, LAST(side->rows->outputs));
}

/* Appends them to *bound. */
static bool bind_over(Binder *binder, const Plan *rows, Exprs written, Exprs *bound, Error *err)
{
    EACH (expr, written) {
        PUSH(binder->arena, *bound, bind_expression(binder, rows, *expr, err));
        if (!LAST(*bound))
            return false;
    }
    return true;
}

static bool bind_side(Binder *binder, const Plan *rows, Exprs keys, Side *side, Error *err)
{
    if (!(side->rows = bind_plan(binder, rows, err)))
        return false;
    side->columns = expr_columns(binder->arena, side->rows->outputs);
    return bind_over(binder, side->rows, keys, &side->keys, err);
}

static bool match_keys(Binder *binder, Side *sides, Error *err)
{
    if (sides[0].keys.len != sides[1].keys.len)
        return fail(err, "INVALID_PLAN_INPUT", NOWHERE,
                    "cogroup needs as many keys on both sides, not %d and %d", sides[0].keys.len,
                    sides[1].keys.len);
    for (int i = 0; i < sides[0].keys.len; i++)
        if (!coerce_comparison(binder, &sides[0].keys.items[i], &sides[1].keys.items[i], err))
            return false;
    return true;
}

/* A side's keys, the side's number, its rows' numbers, then the columns of every side. */
static Plan *widen(Arena *arena, const Side *sides, int count, int index)
{
    Exprs values = VEC_COPY(arena, sides[index].keys);
    PUSH(arena, values, expr_boolean(arena, index));
    PUSH(arena, values, function_row_position(arena));
    Names names = { 0 };
    while (names.len < values.len)
        PUSH(arena, names, arena_printf(arena, "_%d", names.len));
    for (int i = 0; i < count; i++)
        EACH (column, sides[i].columns) {
            PUSH(arena, values, i == index ? *column : expr_null(arena, (*column)->type));
            PUSH(arena, names, (*column)->attribute->name);
        }
    return plan_project(arena, sides[index].rows, values, names);
}

/* Each group's rows stay in the order that they had. */
static Plan *bind_groups(Binder *binder, const Udf *udf, const Plan *written, Error *err)
{
    Arena *arena = binder->arena;
    int count = written->inputs.len;
    Side sides[2] = { 0 };
    for (int i = 0; i < count; i++)
        if (!bind_side(binder, written->inputs.items[i], written->rows.items[i], &sides[i], err))
            return NULL;
    if (count == 2 && !match_keys(binder, sides, err))
        return NULL;
    Plan *rows = widen(arena, sides, count, 0);
    if (count == 2)
        rows = plan_union(arena, VEC_OF(arena, Plans, rows, widen(arena, sides, count, 1)));
    Exprs columns = expr_columns(arena, rows->outputs);
    int keys = sides[0].keys.len, first = keys + 2, second = first + sides[0].columns.len;
    Side both = { rows,
                  { columns.items, keys },
                  VEC_OF(arena, Exprs, expr_sort(arena, columns.items[keys + 1], false)),
                  { columns.items + first, second - first } };
    Plan *apply = apply_node(binder, udf, written, both, (Exprs){ 0 }, err);
    if (!apply)
        return NULL;
    apply->condition = columns.items[keys];
    if (count == 2)
        PUSH(arena, apply->rows, (Exprs){ columns.items + second, columns.len - second });
    return apply;
}

static Plan *bind_map(Binder *binder, const Udf *udf, const Plan *written, Error *err)
{
    Side side = { 0 };
    return bind_side(binder, written->inputs.items[0], (Exprs){ 0 }, &side, err)
               ? apply_node(binder, udf, written, side, (Exprs){ 0 }, err)
               : NULL;
}

/* The rows of TABLE(t) become the side's, and the argument is then a struct of each. */
static Expr *bind_table_argument(Binder *binder, const Expr *table, Side *side, Error *err)
{
    if (side->rows)
        return fail(err, "TABLE_VALUED_FUNCTION_TOO_MANY_TABLE_ARGUMENTS", table->span,
                    "a table function takes one table at most");
    if (!bind_side(binder, table->query, table->args, side, err) ||
        !bind_over(binder, side->rows, table->order, &side->order, err))
        return NULL;
    return bind_expression(binder, side->rows, expr_call(binder->arena, "struct", side->columns),
                           err);
}

/* One whose arguments come from the rows beside it is a generator, as explode is. */
static Plan *bind_lateral(Binder *binder, const Udf *udf, const Plan *written, Error *err)
{
    Expr *call = expr_call(binder->arena, udf->routine.row.name, written->exprs);
    call->function = &udf->routine.row;
    call->span = written->span;
    Plan select = { PLAN_SELECT, written->span, .exprs = VEC_OF(binder->arena, Exprs, call) };
    return bind_plan(binder, &select, err);
}

static Plan *bind_class(Binder *binder, const Udf *udf, const Plan *written, Error *err)
{
    Arena *arena = binder->arena;
    Side side = { 0 };
    Exprs arguments = VEC_COPY(arena, written->exprs);
    Expr ***values = NEW_ARRAY(arena, Expr **, arguments.len);
    for (int i = 0; i < arguments.len; i++) {
        Expr **value = &arguments.items[i];
        if ((*value)->kind == EXPR_NAMED) {
            *value = expr_copy(arena, *value);
            (*value)->type = type_of(T_VOID);
            value = (*value)->args.items;
        }
        bool is_table = (*value)->query && (*value)->name;
        *value = is_table ? bind_table_argument(binder, *value, &side, err)
                          : bind_in(binder, &(Scope){ .outer = binder->scope }, *value,
                                    "an argument of a table function", 0, err);
        if (!*value)
            return NULL;
        if (!is_table && expr_any(*value, expr_is_column, NULL))
            return bind_lateral(binder, udf, written, err);
        values[i] = value;
    }
    side.rows = side.rows ?: plan_one_row(arena);
    side.columns = (Exprs){ 0 };
    for (int i = 0; i < arguments.len; i++) {
        *values[i] = computed(arena, &side, *values[i], arena_printf(arena, "_%d", i));
        PUSH(arena, side.columns, *values[i]);
    }
    EACH (key, side.keys)
        *key = computed(arena, &side, *key, "key");
    Expr *is_second = side.keys.len ? computed(arena, &side, expr_boolean(arena, false), "") : NULL;
    Plan *apply = apply_node(binder, udf, written, side, arguments, err);
    if (apply)
        apply->condition = is_second;
    return apply;
}

Plan *udf_bind_table(Binder *binder, const Routine *routine, const Plan *call, Error *err)
{
    const Udf *udf = (const Udf *)routine;
    if (udf->shape == UDF_TABLE)
        return bind_class(binder, udf, call, err);
    return (udf->shape == UDF_MAP ? bind_map : bind_groups)(binder, udf, call, err);
}
