/* The methods that treat every column of a kind alike: fillna, dropna, replace and summary. */
#include "base/number.h"
#include "bind/steps/steps.h"
#include "plan/expr_table.h"

/* Whether a value that is given for many columns is meant for this one. */
static bool is_meant_for(const Expr *value, const Type *type)
{
    return type_is_numeric(value->type) ? type_is_numeric(type) : value->type->kind == type->kind;
}

/* NaN counts as missing. */
static Expr *present_value(Arena *arena, Expr *column)
{
    return type_is_real(column->type) ? CALL(arena, "nanvl", column, expr_null(arena, column->type))
                                      : column;
}

typedef Expr *ColumnChange(Arena *arena, const Plan *step, Expr *column, int position);

/* Replaces each column that the step lists by what `change` gives for its place in the list. */
static Plan *change_columns(Binder *binder, const Plan *step, Plan *input, ColumnChange *change,
                            Error *err)
{
    Arena *arena = binder->arena;
    Exprs listed, items = expr_columns(arena, input->outputs);
    if (!step_columns(binder, input, step->keys, &listed, err))
        return NULL;
    GHashTable *places = expr_table_new(arena); /* each column's first, counted from 1 */
    for (int i = listed.len - 1; i >= 0; i--) {
        if (listed.items[i]->kind != EXPR_COLUMN)
            return fail_unsupported(err, step->span, "fillna or replace on a field of a struct");
        g_hash_table_insert(places, listed.items[i], GINT_TO_POINTER(i + 1));
    }
    EACH (item, items) {
        int position = GPOINTER_TO_INT(g_hash_table_lookup(places, *item)) - 1;
        Expr *changed = position < 0 ? NULL : change(arena, step, *item, position);
        const char *name = (*item)->attribute->name;
        *item = expr_alias(
            arena, changed ? expr_cast(arena, changed, (*item)->type, CAST_SESSION) : *item, name);
    }
    return step_project(binder, input, items, err);
}

static Expr *filled(Arena *arena, const Plan *step, Expr *column, int position)
{
    bool is_for_all = step->exprs.len == 1;
    Expr *value = step->exprs.items[is_for_all ? 0 : position];
    if (is_for_all && !is_meant_for(value, column->type))
        return NULL;
    return CALL(arena, "coalesce", present_value(arena, column),
                expr_cast(arena, value, column->type, CAST_SESSION));
}

Plan *step_fill(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    return change_columns(binder, step, input, filled, err);
}

static Expr *replaced(Arena *arena, const Plan *step, Expr *column, [[maybe_unused]] int position)
{
    if (!step->exprs.len || !is_meant_for(step->exprs.items[0], column->type))
        return NULL;
    Exprs branches = { 0 };
    for (int i = 0; i < step->exprs.len; i += 2) {
        PUSH(arena, branches, CALL(arena, "=", column, step->exprs.items[i]));
        PUSH(arena, branches,
             expr_cast(arena, step->exprs.items[i + 1], column->type, CAST_SESSION));
    }
    PUSH(arena, branches, column);
    return expr_call(arena, "case", branches);
}

Plan *step_replace(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    return change_columns(binder, step, input, replaced, err);
}

/* A balanced tree, which stays shallow for any number of columns. */
static Expr *combine(Arena *arena, const char *operator, Expr **terms, int count)
{
    return count == 1 ? terms[0]
                      : CALL(arena, operator, combine(arena, operator, terms, count / 2),
                             combine(arena, operator, terms + count / 2, count - count / 2));
}

Plan *step_drop_missing(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Exprs terms;
    if (!step_columns(binder, input, step->keys, &terms, err))
        return NULL;
    int needed = step->limit ? step->limit->value.integer : terms.len;
    bool counts = needed != terms.len;
    EACH (term, terms) {
        *term = CALL(arena, "isnotnull", present_value(arena, *term));
        if (counts)
            *term = expr_cast(arena, *term, type_of(T_INT), CAST_ANSI);
    }
    Expr *condition = terms.len ? combine(arena, counts ? "+" : "and", terms.items, terms.len)
                                : expr_boolean(arena, needed <= 0);
    if (terms.len && counts)
        condition = CALL(arena, ">=", condition, step->limit);
    return step_filter(binder, &(Plan){ .condition = condition }, input, err);
}

static Expr *statistic_of(Arena *arena, const char *name, Expr *column, Span span, Error *err)
{
    Expr *number = column->type->kind == T_STRING
                       ? expr_cast(arena, column, type_of(T_DOUBLE), CAST_TRY)
                       : column;
    double percent;
    if (g_str_has_suffix(name, "%") && number_parse_double(name, strlen(name) - 1, &percent))
        return CALL(arena, "percentile_approx", number,
                    expr_real(arena, type_of(T_DOUBLE), percent / 100));
    name = arena_lower(arena, name);
    if (strcmp(name, "mean") == 0 || strcmp(name, "stddev") == 0)
        return CALL(arena, name, number);
    if (names_find(VEC_OF(arena, Names, "count", "min", "max", "approx_count_distinct"), name) >= 0)
        return CALL(arena, name, column);
    if (strcmp(name, "count_distinct") == 0) {
        Expr *count = CALL(arena, "count", column);
        count->flags = CALL_DISTINCT;
        return count;
    }
    fail(err, "UNRECOGNIZED_STATISTIC", span, "summary has no statistic named `%s`", name);
    return error_hint(err,
                      "It has count, count_distinct, approx_count_distinct, mean, stddev, min, "
                      "max and percentiles such as 75%%.");
}

/* One aggregate gives all the figures, as an array with a struct for each row of the result. */
Plan *step_summary(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    if (step->keys.len &&
        !(input = step_select(binder, &(Plan){ .exprs = step->keys }, input, err)))
        return NULL;
    Exprs rows = { 0 };
    EACH (statistic, step->names) {
        Exprs row =
            VEC_OF(arena, Exprs, expr_string(arena, "summary"), expr_string(arena, *statistic));
        EACH (column, input->outputs) {
            if (!type_is_numeric((*column)->type) && (*column)->type->kind != T_STRING)
                continue;
            Expr *figure =
                statistic_of(arena, *statistic, expr_column(arena, *column), step->span, err);
            if (!figure)
                return NULL;
            PUSH(arena, row, expr_string(arena, (*column)->name));
            PUSH(arena, row, expr_cast(arena, figure, type_of(T_STRING), CAST_SESSION));
        }
        PUSH(arena, rows, expr_call(arena, "named_struct", row));
    }
    Expr *figures = CALL(arena, "inline_outer", expr_call(arena, "array", rows));
    return step_aggregate(binder, &(Plan){ .exprs = VEC_OF(arena, Exprs, figures) }, input, err);
}
