#include "write/conform.h"

#include "bind/coerce.h"
#include "delta/widening.h"
#include "write/constraints.h"
#include "write/identity.h"

typedef struct Conformer {
    Binder *binder;
    Arena *arena;
    Conform how;
    int parameters; /* of lambdas, so far */
    Error *err;
} Conformer;

/* Whether a cast, which pairs the fields of structs by position, also pairs them by name. */
static bool names_line_up(const Type *from, const Type *to)
{
    if (from->kind != to->kind)
        return true;
    if (from->element)
        return names_line_up(from->element, to->element);
    bool same = from->fields.len == to->fields.len;
    for (int i = 0; same && i < to->fields.len; i++)
        same = name_equal(from->fields.items[i].name, to->fields.items[i].name) &&
               names_line_up(from->fields.items[i].type, to->fields.items[i].type);
    return same;
}

/* For types whose fields pair by position. */
static bool suits_limits(const Conform *how, const Type *from, const Type *to)
{
    if (from->kind == T_VOID || type_equal(from, to))
        return true;
    if (from->kind == to->kind && from->element)
        return suits_limits(how, from->element, to->element);
    if (from->kind == to->kind && from->kind == T_STRUCT) {
        for (int i = 0; i < MIN(from->fields.len, to->fields.len); i++)
            if (!suits_limits(how, from->fields.items[i].type, to->fields.items[i].type))
                return false;
        return true;
    }
    bool cuts = type_is_integral(to) && type_is_numeric(from) && !type_is_integral(from) &&
                (from->kind != T_DECIMAL || from->scale);
    return how->widens_only ? delta_type_widens(from, to) : !how->keeps_fractions || !cuts;
}

static Expr *conform_value(Conformer *c, Expr *value, const Type *from, const Type *to,
                           const char *path);

static Expr *conform_struct(Conformer *c, Expr *value, const Type *from, const Type *to,
                            const char *path)
{
    Arena *arena = c->arena;
    EACH (field, from->fields)
        if (type_find_field(to, field->name) < 0)
            return fail(c->err, "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_STRUCT_FIELDS", c->how.span,
                        "the column %s of %s has no field %s", path, c->how.table,
                        name_quote(arena, field->name));
    Exprs parts = { 0 };
    EACH (field, to->fields) {
        int at = type_find_field(from, field->name);
        Expr *part = expr_null(arena, field->type);
        if (at >= 0) {
            const Field *given = &from->fields.items[at];
            part = NEW(arena, Expr, .kind = EXPR_FIELD, .name = given->name,
                       .args = VEC_OF(arena, Exprs, value));
            part =
                conform_value(c, part, given->type, field->type,
                              arena_printf(arena, "%s.%s", path, name_quote(arena, field->name)));
        }
        if (!part)
            return NULL;
        PUSH(arena, parts, expr_string(arena, field->name));
        PUSH(arena, parts, part);
    }
    return CALL(arena, "case", CALL(arena, "isnotnull", value),
                expr_call(arena, "named_struct", parts));
}

/* function(value, (parameters) -> the conformed one of them) */
static Expr *conform_each(Conformer *c, const char *function, int parameters, int chosen,
                          Expr *value, const Type *from, const Type *to, const char *path)
{
    Arena *arena = c->arena;
    if (!value || type_equal(from, to))
        return value;
    Names names = { 0 };
    for (int i = 0; i < parameters; i++)
        PUSH(arena, names, arena_printf(arena, "item %d", c->parameters++));
    Expr *body = conform_value(c, expr_name(arena, names.items[chosen]), from, to, path);
    if (!body)
        return NULL;
    return CALL(
        arena, function, value,
        NEW(arena, Expr, .kind = EXPR_LAMBDA, .names = names, .args = VEC_OF(arena, Exprs, body)));
}

/* An unbound expression of the type `to`. */
static Expr *conform_value(Conformer *c, Expr *value, const Type *from, const Type *to,
                           const char *path)
{
    CastMode mode = c->how.converts ? CAST_ANSI : CAST_STORE;
    if (!c->how.by_name || names_line_up(from, to)) {
        bool suits = suits_limits(&c->how, from, to);
        if (!suits || !cast_is_allowed(from, to, mode)) {
            fail(c->err,
                 suits ? "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST"
                       : "DELTA_FAILED_TO_MERGE_FIELDS",
                 c->how.span, "the column %s of %s is %s, and cannot safely take %s", path,
                 c->how.table, type_sql(c->arena, to), type_sql(c->arena, from));
            return error_hint(c->err, "Cast the value explicitly.");
        }
    } else if (to->kind == T_STRUCT) {
        value = conform_struct(c, value, from, to, path);
    } else if (to->kind == T_ARRAY) {
        value = conform_each(c, "transform", 1, 0, value, from->element, to->element, path);
    } else {
        value = conform_each(c, "transform_keys", 2, 0, value, type_map_key(from), type_map_key(to),
                             path);
        value = conform_each(c, "transform_values", 2, 1, value, type_map_value(from),
                             type_map_value(to), path);
    }
    if (!value)
        return NULL;
    Expr *cast = expr_cast(c->arena, value, to, mode);
    cast->span = c->how.span;
    return cast;
}

static void *fail_unknown_column(Conformer *c, const Type *schema, const char *name)
{
    fail(c->err,
         c->how.by_name ? "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS"
                        : "UNRESOLVED_COLUMN.WITH_SUGGESTION",
         c->how.span, "%s has no column %s", c->how.table, name_quote(c->arena, name));
    const char *near = names_nearest(type_field_names(c->arena, schema), name);
    return near ? error_hint(c->err, "Did you mean %s?", name_quote(c->arena, near)) : NULL;
}

/* For each field of the schema, the output that goes to it, or NULL. */
static Attribute **match_outputs(Conformer *c, const Plan *rows, const Type *schema)
{
    Arena *arena = c->arena;
    Names names = c->how.by_name       ? type_field_names(arena, plan_schema(arena, rows))
                  : c->how.columns.len ? c->how.columns
                                       : type_field_names(arena, schema);
    if (names.len != rows->outputs.len)
        return fail(c->err,
                    names.len < rows->outputs.len
                        ? "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
                        : "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
                    c->how.span, "%s takes %d columns (%s), and the query gives %d", c->how.table,
                    names.len, names_join(arena, names, ", "), rows->outputs.len);
    Attribute **given = NEW_ARRAY(arena, Attribute *, schema->fields.len);
    for (int i = 0; i < names.len; i++) {
        int at = type_find_field_near(schema, names.items[i], i);
        if (at < 0)
            return fail_unknown_column(c, schema, names.items[i]);
        if (given[at])
            return fail(c->err,
                        c->how.by_name ? "INCOMPATIBLE_DATA_FOR_TABLE.AMBIGUOUS_COLUMN_NAME"
                                       : "COLUMN_ALREADY_EXISTS",
                        c->how.span, "the column %s of %s is given twice",
                        name_quote(arena, names.items[i]), c->how.table);
        given[at] = rows->outputs.items[i];
    }
    return given;
}

Expr *conform_expression(Binder *binder, Expr *value, const Field *field, Conform how, Error *err)
{
    if (type_equal(value->type, field->type))
        return value;
    Conformer c = { binder, binder->arena, how, .err = err };
    value = conform_value(&c, value, value->type, field->type, name_quote(c.arena, field->name));
    return value ? bind_expression(binder, NULL, value, err) : NULL;
}

static Expr *column_value(Conformer *c, const Field *field, Attribute *given)
{
    Arena *arena = c->arena;
    if (!given) {
        const char *text = field_property(arena, field, FIELD_DEFAULT);
        return text ? field_bind_value(c->binder, NULL, field, text, c->err)
                    : expr_null(arena, field->type);
    }
    if (given->type->kind != T_VOID && !identity_check_given(field, c->how.span, c->err))
        return NULL;
    return conform_expression(c->binder, expr_column(arena, given), field, c->how, c->err);
}

static Plan *compute_generated(Conformer *c, Plan *rows, const Type *schema, Attribute **given)
{
    Exprs values = expr_columns(c->arena, rows->outputs);
    bool any = false;
    for (int i = 0; i < values.len; i++) {
        const Field *field = &schema->fields.items[i];
        const char *text = given[i] ? NULL : field_property(c->arena, field, FIELD_GENERATED);
        if (text && !(values.items[i] = field_bind_value(c->binder, rows, field, text, c->err)))
            return NULL;
        any = any || text;
    }
    return any ? plan_project(c->arena, rows, values, type_field_names(c->arena, schema)) : rows;
}

Plan *conform_plan(Binder *binder, Plan *rows, const Type *schema, Conform how, Error *err)
{
    Arena *arena = binder->arena;
    Conformer c = { binder, arena, how, .err = err };
    Attribute **given = match_outputs(&c, rows, schema);
    if (!given)
        return NULL;
    Exprs values = { 0 };
    for (int i = 0; i < schema->fields.len; i++) {
        PUSH(arena, values, column_value(&c, &schema->fields.items[i], given[i]));
        if (!LAST(values))
            return NULL;
    }
    rows = plan_project(arena, rows, values, type_field_names(arena, schema));
    return compute_generated(&c, rows, schema, given);
}
