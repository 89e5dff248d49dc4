/* PIVOT as an aggregate with a filter per value, and UNPIVOT as a generator. */
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "bind/functions/collection.h"
#include "bind/routine.h"

typedef struct UsedColumns {
    Arena *arena;
    Plan list; /* as its outputs */
} UsedColumns;

static bool note_column(const Expr *expr, void *data)
{
    UsedColumns *used = data;
    if (expr->kind == EXPR_COLUMN)
        PUSH(used->arena, used->list.outputs, expr->attribute);
    return false;
}

/* Binds *exprs in place, and takes the columns that they use out of *others. */
static bool bind_and_consume(Binder *binder, const Plan *input, Exprs *exprs, unsigned allowed,
                             Attributes *others, Error *err)
{
    UsedColumns used = { binder->arena };
    *exprs = VEC_COPY(binder->arena, *exprs);
    EACH (expr, *exprs) {
        if (!(*expr = bind_in(binder, &(Scope){ .input = input }, *expr, "PIVOT or UNPIVOT",
                              allowed, err)))
            return false;
        expr_any(*expr, note_column, &used);
    }
    Attributes left = { 0 };
    EACH (column, *others)
        if (!plan_provides(&used.list, *column))
            PUSH(binder->arena, left, *column);
    *others = left;
    return true;
}

typedef struct Cell {
    Arena *arena;
    Expr *condition;
    const Session *session;
} Cell;

static Expr *restrict_aggregate(Expr *expr, void *data)
{
    Cell *cell = data;
    if (!call_aggregates(cell->session, expr))
        return NULL;
    expr = expr_copy(cell->arena, expr);
    expr->filter =
        expr->filter ? CALL(cell->arena, "and", expr->filter, cell->condition) : cell->condition;
    return expr;
}

/* The unbound test of whether a row belongs to a value's column. */
static Expr *cell_condition(Arena *arena, Exprs keys, Expr *value, Error *err)
{
    Expr *bare = value->kind == EXPR_ALIAS ? value->args.items[0] : value, *condition = NULL;
    Exprs parts = keys.len > 1 && expr_is_call(bare, "struct") ? bare->args : (Exprs){ &bare, 1 };
    if (parts.len != keys.len)
        return fail(err, "PIVOT_VALUE_DATA_TYPE_MISMATCH", value->span,
                    "this must give a value for each of the %d pivot columns", keys.len);
    for (int i = 0; i < keys.len; i++) {
        Expr *equal = CALL(arena, "<=>", keys.items[i],
                           expr_cast(arena, parts.items[i], keys.items[i]->type, CAST_SESSION));
        condition = condition ? CALL(arena, "and", condition, equal) : equal;
    }
    return condition;
}

/* Without an alias, the value as a cast to STRING gives it. */
static const char *value_name(Arena *arena, const Expr *value)
{
    if (value->kind == EXPR_LITERAL && value->value.is_null)
        return "null";
    if (expr_is_call(value, "TYPED_LITERAL"))
        return value->args.items[0]->value.text;
    if (!expr_is_call(value, "struct"))
        return column_name(arena, value);
    Names parts = { 0 };
    EACH (part, value->args)
        PUSH(arena, parts, value_name(arena, *part));
    return arena_printf(arena, "{%s}", names_join(arena, parts, ", "));
}

Plan *bind_pivot(Binder *binder, const Plan *pivot, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Exprs keys = pivot->keys, aggregates = pivot->exprs;
    Attributes groups = input->outputs;
    if (!bind_and_consume(binder, input, &keys, 0, &groups, err) ||
        !bind_and_consume(binder, input, &aggregates, ALLOW_AGGREGATES, &groups, err))
        return NULL;
    Plan select = { PLAN_SELECT, pivot->span, VEC_OF(arena, Plans, input) };
    /* A DataFrame says what it groups by. */
    select.keys =
        pivot->grouping_sets.len ? pivot->grouping_sets.items[0] : expr_columns(arena, groups);
    select.exprs = VEC_COPY(arena, select.keys);
    EACH (value, pivot->rows.items[0]) {
        Cell cell = { arena, cell_condition(arena, keys, *value, err), binder->session };
        if (!cell.condition)
            return NULL;
        for (int i = 0; i < aggregates.len; i++) {
            Expr *written = pivot->exprs.items[i];
            Expr *result = expr_rewrite(arena, written, restrict_aggregate, &cell);
            if (type_is_numeric(aggregates.items[i]->type)) /* a count of no rows is NULL here */
                result = CALL(arena, "case", CALL(arena, "bool_or", cell.condition), result);
            const char *name = value_name(arena, *value);
            if (aggregates.len > 1)
                name = arena_printf(arena, "%s_%s", name, column_name(arena, written));
            PUSH(arena, select.exprs, expr_alias(arena, result, name));
        }
    }
    return bind_plan(binder, &select, err);
}

/* The bound items of IN, as a list for each of the value columns, and their labels. */
static bool bind_unpivoted(Binder *binder, const Plan *unpivot, const Plan *input, Exprs *values,
                           Names *labels, Attributes *kept, Error *err)
{
    Arena *arena = binder->arena;
    int width = unpivot->names.len;
    EACH (item, unpivot->exprs) {
        Expr *bare = (*item)->kind == EXPR_ALIAS ? (*item)->args.items[0] : *item;
        Exprs parts = width > 1 && expr_is_call(bare, "struct") ? bare->args : (Exprs){ &bare, 1 };
        if (parts.len != width)
            return fail(err, "UNPIVOT_VALUE_SIZE_MISMATCH", bare->span,
                        "this must have a column for each of the %d value columns", width);
        Names names = { 0 };
        EACH (part, parts)
            PUSH(arena, names, column_name(arena, *part));
        PUSH(arena, *labels, bare == *item ? names_join(arena, names, "_") : (*item)->name);
        if (!bind_and_consume(binder, input, &parts, 0, kept, err))
            return false;
        for (int i = 0; i < width; i++)
            PUSH(arena, values[i], parts.items[i]);
    }
    return true;
}

const Type *unpivoted_type(Binder *binder, Exprs values, const char *code, Span span, Error *err)
{
    int typed = 0, strings = 0;
    EACH (value, values) {
        typed += (*value)->type->kind != T_VOID;
        strings += (*value)->type->kind == T_STRING;
    }
    const Type *type = coerce_wider_of(binder, values);
    if (type && (!strings || strings == typed))
        return type;
    fail(err, code, span, "the columns that become one have no type in common");
    return error_hint(err, "Cast them to one type first.");
}

Plan *bind_unpivot(Binder *binder, const Plan *unpivot, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    int width = unpivot->names.len;
    Exprs *values = NEW_ARRAY(arena, Exprs, width), structs = { 0 };
    Names labels = { 0 }, names = VEC_OF(arena, Names, unpivot->name);
    Attributes kept = input->outputs, columns = { 0 };
    if (!bind_unpivoted(binder, unpivot, input, values, &labels, &kept, err))
        return NULL;
    for (int i = 0; i < width; i++)
        if (!unpivoted_type(binder, values[i], "UNPIVOT_VALUE_DATA_TYPE_MISMATCH",
                            LAST(values[i])->span, err) ||
            !coerce_all(binder, values[i], "UNPIVOT", err))
            return NULL;
    PUSH_ALL(arena, names, unpivot->names);
    for (int row = 0; row < labels.len; row++) {
        Exprs fields = VEC_OF(arena, Exprs, expr_string(arena, labels.items[row]));
        for (int i = 0; i < width; i++)
            PUSH(arena, fields, values[i].items[row]);
        PUSH(arena, structs, struct_of(arena, fields, names));
    }
    Expr *generator = FUNCTION(binder, err, "inline", function_call(binder, "array", structs, err));
    if (!generator || !generator_columns(binder, generator, (Names){ 0 }, &columns, err))
        return NULL;
    Plan *rows = plan_generate(arena, input, generator, columns);
    Expr *present = NULL;
    for (int i = 1; i <= width; i++) {
        Expr *has = FUNCTION(binder, err, "isnotnull", expr_column(arena, columns.items[i]));
        present = present ? FUNCTION(binder, err, "or", present, has) : has;
    }
    PUSH_ALL(arena, kept, columns);
    return plan_keep(arena, unpivot->outer ? rows : plan_filter(arena, rows, present), kept);
}
