/* The methods that group a DataFrame's rows, or turn rows into columns and back. */
#include "base/value_text.h"
#include "bind/coerce.h"
#include "bind/settings.h"
#include "bind/steps/steps.h"

Plan *step_grouped_select(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Plan *select = NEW(arena, Plan, PLAN_SELECT, step->span, VEC_OF(arena, Plans, input),
                       .grouping_sets = step->grouping_sets);
    if (!step_name_items(binder, input, step->keys, &select->keys, err))
        return NULL;
    select->exprs = VEC_COPY(arena, select->keys);
    if (!step_name_items(binder, input, step->exprs, &select->exprs, err))
        return NULL;
    /* Constants alone give one row too. */
    if (!select->keys.len && !plan_any_expr(step, expr_names_aggregate, binder->session))
        select->having = expr_boolean(arena, true);
    return select;
}

Plan *step_aggregate(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Plan *select = step_grouped_select(binder, step, input, err);
    return select ? bind_select(binder, select, (Exprs){ 0 }, err) : NULL;
}

/* The rows of a query in the order of its first column, for a method whose columns come from the
 * data. There may be as many as a setting allows. */
static Batch *collect_sorted(Binder *binder, const Plan *select, const char *setting,
                             const char *code, Error *err)
{
    Arena *arena = binder->arena;
    Expr *first = expr_sort(arena, expr_integer(arena, type_of(T_INT), 1), false);
    Expr *most =
        expr_string(arena, options_get(binder->session->conf, setting) ?: setting_default(setting));
    Plan *rows = bind_select(binder, select, VEC_OF(arena, Exprs, first), err);
    if (!rows || !(most = bind_literal(binder, most, T_INT, setting, err)))
        return NULL;
    if (plan_is_streaming(rows))
        return fail_unsupported(err, select->span, "taking the names of columns from a stream");
    rows = plan_above(arena, PLAN_LIMIT, rows);
    rows->limit = expr_integer(arena, type_of(T_LONG), most->value.integer + 1);
    Batch *batch = binder->session->evaluate(arena, binder->session, rows, err);
    if (!batch || batch->rows <= most->value.integer)
        return batch;
    fail(err, code, select->span, "this would make more than %d columns", (int)most->value.integer);
    return error_hint(err, "If that is meant, raise %s.", setting);
}

/* A value as a column's name, which is part of what the query means. */
static const char *value_name(Binder *binder, const Column *column, int64_t row)
{
    GString *name = arena_string(binder->arena);
    if (column_is_null(column, row))
        g_string_append(name, "null");
    else
        value_format(name, column, row, binder->session->zone);
    PUSH(binder->arena, binder->view_texts, name->str);
    return name->str;
}

static bool find_pivot_values(Binder *binder, const Plan *step, Plan *input, Exprs *values,
                              Error *err)
{
    Arena *arena = binder->arena;
    Plan select = { PLAN_SELECT, step->span, VEC_OF(arena, Plans, input), .distinct = true,
                    .exprs = VEC_OF(arena, Exprs, step->condition) };
    const Batch *found = collect_sorted(binder, &select, "spark.sql.pivotMaxValues",
                                        "PIVOT_VALUES_EXCEED_LIMIT", err);
    if (found && type_is_nested(found->columns->type))
        return fail_unsupported(err, step->span, "a pivot on an array, a map or a struct");
    for (int64_t row = 0; found && row < found->rows; row++)
        PUSH(arena, *values, expr_value(arena, found->columns, row));
    return found;
}

Plan *step_pivot(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Exprs groups = { 0 }, values = VEC_COPY(arena, step->rows.items[0]);
    Plan pivot = { PLAN_PIVOT, step->span, .keys = VEC_OF(arena, Exprs, step->condition) };
    if (!step_name_items(binder, input, step->keys, &groups, err) ||
        !step_name_items(binder, input, step->exprs, &pivot.exprs, err) ||
        (!values.len && !find_pivot_values(binder, step, input, &values, err)))
        return NULL;
    EACH (value, values) {
        if ((*value)->kind != EXPR_LITERAL)
            continue;
        Column *column = NEW_ARRAY(arena, Column, 1);
        column_init(arena, column, (*value)->type);
        value_append(column, &(*value)->value);
        *value = expr_alias(arena, *value, value_name(binder, column, 0));
    }
    PUSH(arena, pivot.rows, values);
    PUSH(arena, pivot.grouping_sets, groups);
    return bind_pivot(binder, &pivot, input, err);
}

static bool add_other_columns(Binder *binder, const Plan *input, Exprs *items, Error *err)
{
    Exprs ids = { 0 };
    if (items->len && !step_columns(binder, input, *items, &ids, err))
        return false;
    EACH (column, input->outputs)
        if (!plan_any_expr(&(Plan){ .exprs = ids }, expr_is_attribute, *column))
            PUSH(binder->arena, *items, expr_column(binder->arena, *column));
    return true;
}

Plan *step_unpivot(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Exprs items = { 0 };
    if (!step_name_items(binder, input, step->keys, &items, err))
        return NULL;
    int ids = items.len;
    if (step->outer ? !add_other_columns(binder, input, &items, err)
                    : !step_name_items(binder, input, step->exprs, &items, err))
        return NULL;
    if (items.len == ids)
        return fail(err, "UNPIVOT_REQUIRES_VALUE_COLUMNS", step->span,
                    "unpivot needs at least one column of values");
    if (!(input = step_project(binder, input, items, err)))
        return NULL;
    Attributes values = { input->outputs.items + ids, input->outputs.len - ids };
    Plan unpivot = { PLAN_UNPIVOT,
                     step->span,
                     .name = step->names.items[0],
                     .names = { step->names.items + 1, 1 },
                     .exprs = expr_columns(arena, values),
                     .outer = true };
    return bind_unpivot(binder, &unpivot, input, err);
}

/* The batch has the index and then the columns that `keys` names. */
static Plan *transposed_rows(Binder *binder, const Batch *batch, Exprs keys, const Type *type)
{
    Arena *arena = binder->arena;
    Fields fields = VEC_OF(arena, Fields, { "key", type_of(T_STRING), .not_null = true });
    for (int64_t row = 0; row < batch->rows; row++)
        PUSH(arena, fields, (Field){ value_name(binder, batch->columns, row), type });
    const Type *schema = type_struct(arena, fields);
    Batch *turned = batch_new(arena, schema);
    for (; turned->rows < keys.len; turned->rows++) {
        column_append_string(turned->columns, keys.items[turned->rows]->attribute->name);
        for (int64_t row = 0; row < batch->rows; row++)
            column_append_from(&turned->columns[row + 1], &batch->columns[turned->rows + 1], row);
    }
    return plan_rows(arena, schema, turned);
}

Plan *step_transpose(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Exprs columns;
    if (!step_columns(binder, input, step->keys, &columns, err))
        return NULL;
    if (!columns.len || step->keys.len > 1 || type_is_nested(columns.items[0]->type))
        return fail(err, "TRANSPOSE_INVALID_INDEX_COLUMN", step->span,
                    "transpose needs one index column that is not an array, a map or a struct");
    columns.len = 1;
    if (!add_other_columns(binder, input, &columns, err))
        return NULL;
    Exprs values = { columns.items + 1, columns.len - 1 };
    const Type *type =
        unpivoted_type(binder, values, "TRANSPOSE_NO_LEAST_COMMON_TYPE", step->span, err);
    if (!type)
        return NULL;
    Plan select = { PLAN_SELECT, step->span, VEC_OF(arena, Plans, input),
                    .exprs = VEC_OF(arena, Exprs, expr_alias(arena, columns.items[0], "")),
                    .condition = CALL(arena, "isnotnull", columns.items[0]) };
    EACH (value, values)
        PUSH(arena, select.exprs, expr_cast(arena, *value, type, CAST_SESSION));
    const Batch *batch = collect_sorted(binder, &select, "spark.sql.transposeMaxValues",
                                        "TRANSPOSE_EXCEED_ROW_LIMIT", err);
    /* These rows are a copy, whose changes no table's history shows. */
    binder->folded_clock = true;
    return batch ? transposed_rows(binder, batch, values, type) : NULL;
}
