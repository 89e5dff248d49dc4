#include "write/constraints.h"

#include "base/json.h"
#include "base/value_text.h"
#include "bind/coerce.h"
#include "bind/function.h"
#include "delta/schema.h"
#include "exec/remote_observer.h"
#include "sql/parse.h"

static const char check_prefix[] = CHECK_PROPERTY_PREFIX;

typedef struct Check {
    const char *description;
    Expr *condition;
} Check;

/* The observer sees the table's columns, and then each check's condition. */
typedef struct Constraints {
    Binder *binder;
    const char *table;
    const Type *schema;
    Plan *rows;
    VEC(Check) checks;
} Constraints;

const char *field_property(Arena *arena, const Field *field, const char *key)
{
    json_object *metadata = field->metadata ? json_tokener_parse(field->metadata) : NULL;
    const char *text = arena_strdup(arena, json_string(metadata, key));
    json_object_put(metadata);
    return text;
}

void field_set_property(Arena *arena, Field *field, const char *key, json_object *value)
{
    json_object *metadata = json_tokener_parse(field->metadata ?: "{}");
    if (value)
        json_object_object_add(metadata, key, value);
    else
        json_object_object_del(metadata, key);
    const char *text = json_into_text(arena, metadata);
    field->metadata = g_str_equal(text, "{}") ? NULL : text;
}

void field_set_text(Arena *arena, Field *field, const char *key, const char *text)
{
    field_set_property(arena, field, key, text ? json_object_new_string(text) : NULL);
}

/* Spark stores both as STRING, and notes the declared type. */
int field_length_limit(Arena *arena, const Field *field)
{
    const char *declared = field_property(arena, field, FIELD_DECLARED_TYPE);
    const char *length = declared && field->type->kind == T_STRING ? strchr(declared, '(') : NULL;
    return length ? (int)strtol(length + 1, NULL, 10) : 0;
}

static Expr *bind_text(Binder *binder, const Plan *input, const char *text, Error *err)
{
    Expr *expr = parse_expression(binder->arena, text, err);
    return expr ? bind_expression(binder, input, expr, err) : NULL;
}

Expr *field_bind_value(Binder *binder, const Plan *input, const Field *field, const char *text,
                       Error *err)
{
    Expr *value =
        cast_to(binder, bind_text(binder, input, text, err), field->type, CAST_STORE, err);
    return value ? value
                 : error_prefix(err, "in the definition of the column %s: ",
                                name_quote(binder->arena, field->name));
}

static bool add_check(Constraints *constraints, const char *description, const char *text,
                      Error *err)
{
    Arena *arena = constraints->binder->arena;
    description = arena_printf(arena, "%s (%s)", description, text);
    Expr *condition = bind_text(constraints->binder, constraints->rows, text, err);
    if (!condition)
        return error_prefix(err, "in %s: ", description);
    if (condition->type->kind != T_BOOLEAN)
        return fail(err, "DELTA_NON_BOOLEAN_CHECK_CONSTRAINT", NOWHERE, "%s is not a BOOLEAN",
                    description);
    if (expr_any(condition, expr_is_subquery, NULL))
        return fail(err, "DELTA_UNSUPPORTED_SUBQUERY", NOWHERE, "%s cannot hold a subquery",
                    description);
    if (expr_has(condition, CALL_RANDOM))
        return fail(err, "DELTA_NON_DETERMINISTIC_EXPRESSION_IN_CHECK_CONSTRAINT", NOWHERE,
                    "%s cannot be random", description);
    PUSH(arena, constraints->checks, (Check){ description, condition });
    return true;
}

static bool add_invariants(Constraints *constraints, const Type *type, Error *err)
{
    Arena *arena = constraints->binder->arena;
    EACH (field, type->fields) {
        const char *invariant = field_property(arena, field, "delta.invariants");
        const char *text =
            json_string(json_member(json_parse(arena, invariant), "expression"), "expression");
        if (invariant && !text)
            return fail(err, "DELTA_UNRECOGNIZED_INVARIANT", NOWHERE,
                        "cannot read the invariant of the column %s",
                        name_quote(arena, field->name));
        if ((text && !add_check(constraints, "the invariant", text, err)) ||
            !add_invariants(constraints, field->type, err))
            return false;
    }
    return true;
}

static bool add_generated(Constraints *constraints, int column, Error *err)
{
    Binder *binder = constraints->binder;
    Arena *arena = binder->arena;
    const Field *field = &constraints->schema->fields.items[column];
    const char *text = field_property(arena, field, FIELD_GENERATED);
    if (!text)
        return true;
    Expr *value = field_bind_value(binder, constraints->rows, field, text, err);
    if (value && expr_has(value, CALL_RANDOM | CALL_CLOCK))
        return fail(err, "DELTA_NON_DETERMINISTIC_EXPRESSION_IN_GENERATED_COLUMN", NOWHERE,
                    "the generated column %s cannot be (%s), which varies",
                    name_quote(arena, field->name), text);
    Expr *given = expr_column(arena, constraints->rows->outputs.items[column]);
    Check check = { arena_printf(arena, "the generated column %s (%s)",
                                 name_quote(arena, field->name), text),
                    FUNCTION(binder, err, "<=>", given, value) };
    PUSH(arena, constraints->checks, check);
    return check.condition;
}

static bool add_length_limit(Constraints *constraints, const Field *field, Error *err)
{
    Arena *arena = constraints->binder->arena;
    int limit = field_length_limit(arena, field);
    if (!limit)
        return true;
    const char *name = name_quote(arena, field->name);
    return add_check(
        constraints,
        arena_printf(arena, "the length of %s", field_property(arena, field, FIELD_DECLARED_TYPE)),
        arena_printf(arena, "%s IS NULL OR length(%s) <= %d", name, name, limit), err);
}

/* The rows under the schema's names. A value that is too long stays so, to be refused. */
static Plan *fit_lengths(Binder *binder, const Type *schema, Plan *rows, Error *err)
{
    Arena *arena = binder->arena;
    Exprs values = expr_columns(arena, rows->outputs);
    for (int i = 0; i < values.len; i++) {
        const Field *field = &schema->fields.items[i];
        int limit = field_length_limit(arena, field);
        if (!limit)
            continue;
        Expr *value = values.items[i], *length = expr_integer(arena, type_of(T_INT), limit);
        Expr *fits = CALL(arena, "<=", CALL(arena, "length", CALL(arena, "rtrim", value)), length);
        Expr *fitted = CALL(arena, field_char_length(field) ? "rpad" : "left", value, length);
        if (!(values.items[i] =
                  bind_expression(binder, NULL, CALL(arena, "case", fits, fitted, value), err)))
            return NULL;
    }
    Plan *named = plan_project(arena, rows, values, type_field_names(arena, schema));
    for (int i = 0; i < values.len; i++)
        if (field_char_length(&schema->fields.items[i]))
            named->outputs.items[i]->char_length = field_char_length(&schema->fields.items[i]);
    return named;
}

static bool demands_values(const Type *type)
{
    if (type->kind == T_MAP)
        return LAST(type->element->fields).not_null || demands_values(type_map_value(type));
    if (type->element)
        return type->no_null_elements || demands_values(type->element);
    EACH (field, type->fields)
        if (field->not_null || demands_values(field->type))
            return true;
    return false;
}

/* Whether a NOT NULL field within the rows is NULL. If so, *path gets its names. */
static bool finds_null(const Field *field, const Column *column, Slice rows, GString **path)
{
    const Type *type = field->type;
    bool descends = demands_values(type), found = false;
    if (!descends && (!field->not_null || !column->validity))
        return false;
    for (uint64_t row = rows.offset; !found && row < rows.offset + rows.length; row++) {
        if (column_is_null(column, row))
            found = field->not_null;
        else if (descends && type->element)
            found = finds_null(&(Field){ type->no_null_elements ? "element" : NULL, type->element,
                                         type->no_null_elements },
                               column->children, VALUES(Slice, column)[row], path);
        else
            for (int i = 0; descends && !found && i < type->fields.len; i++)
                found = finds_null(&type->fields.items[i], &column->children[i], (Slice){ row, 1 },
                                   path);
    }
    if (found && field->name)
        *path = *path ? g_string_prepend(g_string_prepend_c(*path, '.'), field->name)
                      : g_string_new(field->name);
    return found;
}

static bool fail_check(const Constraints *constraints, const Check *check, const Batch *batch,
                       int64_t row, Error *err)
{
    g_autoptr(GString) values = g_string_new(NULL);
    for (int i = 0; i < constraints->schema->fields.len; i++) {
        Attribute *column = constraints->rows->outputs.items[i];
        if (!expr_any(check->condition, expr_is_attribute, column))
            continue;
        g_string_append_printf(values, "%s%s = ", values->len ? ", " : " with ", column->name);
        value_format(values, &batch->columns[i], row, constraints->binder->session->zone);
    }
    g_autofree char *text = g_utf8_make_valid(values->str, values->len);
    return fail(err, CHECK_VIOLATED, NOWHERE, "a row%s violates %s of %s", text, check->description,
                constraints->table);
}

static bool check_rows(void *data, [[maybe_unused]] void **local, const Batch *batch,
                       [[maybe_unused]] bool *keep, Error *err)
{
    const Constraints *constraints = data;
    const Column *column = batch->columns;
    EACH (field, constraints->schema->fields) {
        g_autoptr(GString) path = NULL;
        if (finds_null(field, column++, (Slice){ 0, batch->rows }, &path))
            return fail(err, NOT_NULL_VIOLATED, NOWHERE,
                        "the column `%s` of %s is NOT NULL, and a row has no value for it",
                        path->str, constraints->table);
    }
    EACH (check, constraints->checks) {
        for (int64_t row = 0; row < batch->rows; row++)
            if (column_is_null(column, row) || !VALUES(bool, column)[row])
                return fail_check(constraints, check, batch, row, err);
        column++;
    }
    return true;
}

/* Holds for every value in which finds_null() would find one. */
static Expr *may_lack_value(Arena *arena, const Field *field, Expr *value)
{
    Expr *within = expr_boolean(arena, field->type->element && demands_values(field->type));
    EACH (inner, field->type->fields)
        if (inner->not_null || demands_values(inner->type)) {
            Expr *part = NEW(arena, Expr, EXPR_FIELD, .args = VEC_OF(arena, Exprs, value),
                             .name = inner->name);
            within = CALL(arena, "or", within, may_lack_value(arena, inner, part));
        }
    return CALL(arena, "if", CALL(arena, "isnull", value), expr_boolean(arena, field->not_null),
                within);
}

static Plan *check_by_plans(Binder *binder, const Plan *node, Error *err)
{
    Arena *arena = binder->arena;
    Fields fields = ((const Constraints *)node->observer->data)->schema->fields;
    Expr *suspect = expr_boolean(arena, false);
    for (int i = 0; i < node->exprs.len; i++)
        suspect =
            CALL(arena, "or", suspect,
                 i < fields.len ? may_lack_value(arena, &fields.items[i], node->exprs.items[i])
                                : observer_unless(arena, node->exprs.items[i]));
    return observer_show(binder, node, suspect, err) ? node->inputs.items[0] : NULL;
}

Plan *constraints_enforce(Binder *binder, const char *table, const DeltaMetadata *metadata,
                          Plan *rows, Error *err)
{
    Arena *arena = binder->arena;
    const Type *schema = delta_demanded_schema(arena, metadata);
    Plan *named = fit_lengths(binder, schema, rows, err);
    if (!named)
        return NULL;
    Constraints *constraints = NEW(arena, Constraints, binder, table, schema, named);
    EACH (property, metadata->properties)
        if (g_ascii_strncasecmp(property->key, check_prefix, strlen(check_prefix)) == 0 &&
            !add_check(constraints,
                       arena_printf(arena, "the CHECK constraint %s",
                                    property->key + strlen(check_prefix)),
                       property->value, err))
            return NULL;
    for (int i = 0; i < schema->fields.len; i++)
        if (!add_generated(constraints, i, err) ||
            !add_length_limit(constraints, &schema->fields.items[i], err))
            return NULL;
    if (!add_invariants(constraints, schema, err))
        return NULL;
    if (!constraints->checks.len && !demands_values(schema))
        return rows;
    Exprs shown = expr_columns(arena, named->outputs);
    EACH (check, constraints->checks)
        PUSH(arena, shown, check->condition);
    return plan_observe(arena, named, shown,
                        NEW(arena, Observer, check_rows, constraints, .by_plans = check_by_plans));
}
