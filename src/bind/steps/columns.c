/* The methods that choose, add, drop, rename and convert a DataFrame's columns. */
#include "bind/coerce.h"
#include "bind/default_name.h"
#include "bind/fields.h"
#include "bind/nullability.h"
#include "bind/steps/steps.h"

static Attribute *declared_as(Arena *arena, const Attribute *column, const Field *field)
{
    Attribute *copy = arena_copy(arena, column, sizeof *column);
    copy->declared = field;
    return copy;
}

bool step_name_items(Binder *binder, const Plan *input, Exprs written, Exprs *items, Error *err)
{
    Arena *arena = binder->arena;
    Scope scope = scope_over(arena, input, binder->scope, written.len);
    EACH (each, written) {
        Expr *item = *each;
        SelectItems columns = { 0 };
        if (item->kind == EXPR_STAR && !scope_expand_star(binder, &scope, item, &columns, err))
            return false;
        EACH (column, columns)
            PUSH(arena, *items, expr_alias(arena, column->expr, column->name));
        if (item->kind == EXPR_ALIAS || expr_names_generator(item))
            PUSH(arena, *items, item);
        else if (item->kind != EXPR_STAR)
            PUSH(arena, *items,
                 expr_alias(arena, item, default_name_in_frame(binder, &scope, item)));
    }
    return true;
}

Plan *step_project(Binder *binder, Plan *input, Exprs items, Error *err)
{
    Arena *arena = binder->arena;
    if (!items.len)
        return plan_keep(arena, input, (Attributes){ 0 });
    Plan select = { PLAN_SELECT, .inputs = VEC_OF(arena, Plans, input), .exprs = items };
    Plan *rows = bind_select(binder, &select, (Exprs){ 0 }, err);
    for (int i = 0; rows && i < items.len; i++) {
        const Expr *item = items.items[i];
        if (item->kind != EXPR_ALIAS || !item->name || !item->value.text)
            continue;
        EACH (output, rows->outputs)
            if (strcmp((*output)->name, item->name) == 0)
                *output =
                    declared_as(arena, *output, NEW(arena, Field, .metadata = item->value.text));
    }
    return rows;
}

bool step_columns(Binder *binder, const Plan *input, Exprs names, Exprs *columns, Error *err)
{
    Scope scope = scope_over(binder->arena, input, binder->scope, names.len);
    *columns =
        names.len ? VEC_COPY(binder->arena, names) : expr_columns(binder->arena, input->outputs);
    EACH (column, *columns)
        if (!(*column = bind_in(binder, &scope, *column, "a list of columns", 0, err)))
            return false;
    return true;
}

Plan *step_select(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Exprs items = { 0 };
    return step_name_items(binder, input, step->exprs, &items, err)
               ? step_project(binder, input, items, err)
               : NULL;
}

/* Long chains of steps share these nodes, where each making its own would take quadratic room. */
static Expr *output_as_expr(Arena *arena, const Plan *plan, int position)
{
    Attribute *column = plan->outputs.items[position];
    Expr *below = plan->kind == PLAN_PROJECT ? plan->exprs.items[position] : NULL;
    return below && below->attribute == column ? below : expr_column(arena, column);
}

static bool check_new_names(const Plan *step, Error *err)
{
    for (int i = 1; i < step->exprs.len; i++)
        for (int before = 0; before < i; before++)
            if (name_equal(step->exprs.items[i]->name, step->exprs.items[before]->name))
                return fail(err, "COLUMN_ALREADY_EXISTS", step->exprs.items[i]->span,
                            "the column `%s` is given twice", step->exprs.items[i]->name);
    return true;
}

Plan *step_with_columns(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Plan *added = check_new_names(step, err) ? step_project(binder, input, step->exprs, err) : NULL;
    if (!added)
        return NULL;
    if (input->outputs.len && !plan_provides(added->inputs.items[0], input->outputs.items[0])) {
        fail(err, "MISSING_GROUP_BY", step->span, "withColumn cannot hold an aggregate");
        return error_hint(err, "Use groupBy and agg, or give the aggregate a window with over.");
    }
    Plan *rows = plan_copy(arena, added);
    rows->outputs = VEC_COPY(arena, input->outputs);
    rows->exprs = (Exprs){ 0 };
    for (int i = 0; i < input->outputs.len; i++)
        PUSH(arena, rows->exprs, output_as_expr(arena, input, i));
    for (int i = 0; i < added->outputs.len; i++) {
        Attribute *column = added->outputs.items[i];
        int replaced = 0;
        for (int at = 0; at < input->outputs.len; at++) {
            if (!name_equal(input->outputs.items[at]->name, column->name))
                continue;
            rows->exprs.items[at] = added->exprs.items[i];
            rows->outputs.items[at] =
                replaced++ ? attribute_new(arena, column->name, column->type) : column;
        }
        if (!replaced) {
            PUSH(arena, rows->exprs, added->exprs.items[i]);
            PUSH(arena, rows->outputs, column);
        }
    }
    return rows;
}

/* A column that is not there is no error. */
Plan *step_drop(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Plan dropped = { 0 };
    EACH (name, step->exprs) {
        Expr *found = NULL;
        if ((*name)->kind == EXPR_NAME &&
            !scope_find(binder, &(Scope){ .input = input }, *name, &found, err))
            return NULL;
        if (found && found->kind == EXPR_COLUMN)
            PUSH(arena, dropped.outputs, found->attribute);
    }
    Attributes kept = { 0 };
    EACH (column, input->outputs)
        if (names_find(step->names, (*column)->name) < 0 && !plan_provides(&dropped, *column))
            PUSH(arena, kept, *column);
    return plan_keep(arena, input, kept);
}

Plan *step_rename(Binder *binder, const Plan *step, Plan *input, [[maybe_unused]] Error *err)
{
    Arena *arena = binder->arena;
    Plan *rows = plan_above(arena, PLAN_PROJECT, input);
    rows->hidden.len = 0;
    for (int at = 0; at < rows->outputs.len; at++) {
        Attribute *column = rows->outputs.items[at];
        const char *name = column->name;
        for (int i = 0; i < step->names.len; i += 2)
            if (name_equal(name, step->names.items[i]))
                name = step->names.items[i + 1];
        PUSH(arena, rows->exprs, output_as_expr(arena, input, at));
        if (strcmp(name, column->name) != 0) {
            rows->outputs.items[at] = attribute_new(arena, name, column->type);
            rows->outputs.items[at]->char_length = column->char_length;
        }
    }
    return rows;
}

Plan *step_to_names(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    if (step->names.len != input->outputs.len)
        return fail(err, "ASSIGNMENT_ARITY_MISMATCH", step->span,
                    "toDF is given %d names for %d columns", step->names.len, input->outputs.len);
    return bind_alias(binder, input, (Names){ 0 }, step->names, step->span, err);
}

/* Projects the values as the schema's columns, which keep what it says of them. */
static Plan *project_as(Binder *binder, Plan *input, Exprs values, const Type *schema, Error *err)
{
    Arena *arena = binder->arena;
    EACH (value, values)
        if (!(*value = bind_expression(binder, input, *value, err)))
            return NULL;
    Plan *rows = plan_project(arena, input, values, type_field_names(arena, schema));
    for (int i = 0; i < values.len; i++)
        rows->outputs.items[i] =
            declared_as(arena, rows->outputs.items[i], &schema->fields.items[i]);
    return rows;
}

/* The same DataFrame may be read twice in one query, and no two places may share a column. */
Plan *step_rows(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Plan *rows = plan_rename(arena, input);
    if (input->scan && !input->hidden.len) {
        Attributes outputs = rows->outputs;
        rows = plan_copy(arena, input);
        rows->outputs = outputs;
        rows->scan = arena_copy(arena, input->scan, sizeof(Scan));
        if (rows->scan->arrival)
            rows->scan->arrival = attribute_new(arena, ARRIVAL_COLUMN, type_of(T_LONG));
        for (int i = 0; i < outputs.len; i++)
            outputs.items[i]->declared = input->outputs.items[i]->declared;
    }
    const Type *schema = step->step->schema;
    if (!schema)
        return rows;
    if (schema->fields.len != rows->outputs.len)
        return fail(err, "ASSIGNMENT_ARITY_MISMATCH", step->span,
                    "the schema has %d columns, and the rows have %d", schema->fields.len,
                    rows->outputs.len);
    Exprs values = expr_columns(arena, rows->outputs);
    for (int i = 0; i < values.len; i++)
        values.items[i] =
            expr_cast(arena, values.items[i], type_nullable(arena, schema->fields.items[i].type),
                      CAST_SESSION);
    return project_as(binder, rows, values, schema, err);
}

Expr *step_reshape(Binder *binder, Expr *value, const Type *type, CastMode mode)
{
    Arena *arena = binder->arena;
    const Type *from = value->type;
    if (from->kind != type->kind || !type_contains(type, T_STRUCT) || type_equal(from, type))
        return expr_cast(arena, value, type, mode);
    if (type->kind == T_STRUCT) {
        Exprs parts = { 0 };
        EACH (field, type->fields) {
            int at = type_find_field(from, field->name);
            PUSH(arena, parts, expr_string(arena, field->name));
            PUSH(arena, parts,
                 at < 0 ? expr_null(arena, field->type)
                        : step_reshape(binder, field_at(binder, value, at), field->type, mode));
        }
        return CALL(arena, "case", CALL(arena, "isnotnull", value),
                    expr_call(arena, "named_struct", parts));
    }
    bool is_map = type->kind == T_MAP;
    Expr *lambda = NEW(arena, Expr, .kind = EXPR_LAMBDA, .span = value->span);
    if (is_map)
        PUSH(arena, lambda->parameters, attribute_new(arena, "key", type_map_key(from)));
    PUSH(arena, lambda->parameters,
         attribute_new(arena, "value", is_map ? type_map_value(from) : from->element));
    EACH (parameter, lambda->parameters)
        PUSH(arena, lambda->names, (*parameter)->name);
    PUSH(arena, lambda->args,
         step_reshape(binder, expr_column(arena, LAST(lambda->parameters)),
                      is_map ? type_map_value(type) : type->element, mode));
    return expr_cast(arena, CALL(arena, is_map ? "transform_values" : "transform", value, lambda),
                     type, mode);
}

Plan *step_to_schema(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Exprs values = { 0 };
    Plan visible = { .outputs = input->outputs };
    Scope scope = scope_over(arena, &visible, NULL, step->step->schema->fields.len);
    EACH (field, step->step->schema->fields) {
        const Type *type = type_nullable(arena, field->type);
        Expr *name = expr_name(arena, field->name), *column;
        if (!scope_find(binder, &scope, name, &column, err))
            return NULL;
        if (!column && field->not_null)
            return scope_fail_unresolved(arena, &scope, name, err);
        if (column && !type_is_nested(type) && !cast_is_allowed(column->type, type, CAST_STORE))
            return fail(err, "INVALID_COLUMN_OR_FIELD_DATA_TYPE", step->span,
                        "the column `%s` is %s, which cannot be stored as %s", field->name,
                        type_sql(arena, column->type), type_sql(arena, type));
        if (column && field->not_null && !plan_field(arena, input, column->attribute).not_null)
            return fail(err, "NULLABLE_COLUMN_OR_FIELD", step->span,
                        "the column `%s` may be NULL, and the schema says that it is not",
                        field->name);
        PUSH(arena, values,
             column ? step_reshape(binder, column, type, CAST_STORE) : expr_null(arena, type));
    }
    return project_as(binder, input, values, step->step->schema, err);
}
