/* statement/assignment.c: from the lists of SET and of a MERGE's INSERT to whole rows. */
#include "statement/edit.h"

#include "bind/fields.h"
#include "bind/function.h"
#include "sql/unparse.h"
#include "write/conform.h"
#include "write/constraints.h"
#include "write/identity.h"
#include "write/reads.h"

static bool starts_with_qualifier(const Edit *edit, Names path, int parts)
{
    int skipped = edit->qualifier.len - parts;
    for (int i = 0; i < parts; i++)
        if (!name_equal(edit->qualifier.items[skipped + i], path.items[i]))
            return false;
    return true;
}

Names assignment_path(const Edit *edit, const Type *schema, Names path)
{
    bool starts_with_column = type_find_field(schema, path.items[0]) >= 0;
    for (int parts = MIN(path.len - 1, edit->qualifier.len); parts > 0; parts--)
        if (starts_with_qualifier(edit, path, parts) &&
            (!starts_with_column || type_find_field(schema, path.items[parts]) >= 0))
            return (Names){ path.items + parts, path.len - parts };
    return path;
}

static bool check_path(const Edit *edit, const Assignment *assignment, Error *err)
{
    Arena *arena = edit->arena;
    const Type *type = edit->schema;
    EACH (part, assignment->path) {
        if (type->kind != T_STRUCT)
            return fail(err, "DELTA_UNSUPPORTED_FIELD_UPDATE_NON_STRUCT", assignment->span,
                        "only a struct's fields can be set, and %s is %s",
                        name_quote(arena, part[-1]), type_sql(arena, type));
        int at = type_find_field(type, *part);
        if (at < 0) {
            fail(err,
                 type == edit->schema ? "UNRESOLVED_COLUMN.WITH_SUGGESTION" : "FIELD_NOT_FOUND",
                 assignment->span, "%s has no column %s", edit->target->label,
                 unparse_name(arena, assignment->path));
            const char *near = names_nearest(type_field_names(arena, type), *part);
            return near ? error_hint(err, "Did you mean %s?", name_quote(arena, near)) : NULL;
        }
        type = type->fields.items[at].type;
    }
    return true;
}

/* A copy with checked paths that start at a column, and with bound values. */
static bool resolve(const Edit *edit, const Plan *input, Assignments *assignments, Error *err)
{
    *assignments = VEC_COPY(edit->arena, *assignments);
    EACH (each, *assignments) {
        each->path = assignment_path(edit, edit->schema, each->path);
        if (!check_path(edit, each, err) ||
            (each->value &&
             !(each->value = bind_expression(edit->binder, input, each->value, err))))
            return false;
    }
    return true;
}

/* Those that are for the field or for a part of it. `depth` is its place in their paths. */
static Assignments for_field(Arena *arena, Assignments assignments, const Field *field, int depth)
{
    Assignments chosen = { 0 };
    EACH (each, assignments)
        if (name_equal(each->path.items[depth], field->name))
            PUSH(arena, chosen, *each);
    return chosen;
}

/* Whether `to` has a field, maybe in an inner struct, that `from` lacks. */
static bool lacks_fields(const Type *from, const Type *to)
{
    if (from->kind != T_STRUCT)
        return false;
    EACH (field, to->fields) {
        int at = type_find_field(from, field->name);
        if (at < 0 || lacks_fields(from->fields.items[at].type, field->type))
            return true;
    }
    return false;
}

static Expr *new_value(Edit *edit, const Field *field, Expr *old, Assignments assignments,
                       int depth, Error *err);

static Expr *new_struct(Edit *edit, Expr *old, Assignments assignments, int depth, Error *err)
{
    Arena *arena = edit->arena;
    Exprs parts = { 0 };
    for (int i = 0; i < old->type->fields.len; i++) {
        const Field *field = &old->type->fields.items[i];
        PUSH(arena, parts, expr_string(arena, field->name));
        PUSH(arena, parts,
             new_value(edit, field, field_at(edit->binder, old, i),
                       for_field(arena, assignments, field, depth), depth, err));
        if (!LAST(parts))
            return NULL;
    }
    return function_call(edit->binder, "named_struct", parts, err);
}

/* Under schema evolution, a struct keeps the fields that its new value lacks. */
static Expr *merge_struct(Edit *edit, Expr *old, const Assignment *whole, Error *err)
{
    Arena *arena = edit->arena;
    const Type *given = whole->value->type;
    if (!edit->evolves || edit->change->action != ROWS_MERGE) {
        fail(err, "DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION", whole->span,
             "%s is %s, and its new value is %s", unparse_name(arena, whole->path),
             type_sql(arena, old->type), type_sql(arena, given));
        return error_hint(err, "Give every field by name, or set single fields.");
    }
    Assignments parts = { 0 };
    for (int i = 0; i < given->fields.len; i++) {
        Assignment part = { VEC_COPY(arena, whole->path), whole->span,
                            field_at(edit->binder, whole->value, i) };
        PUSH(arena, part.path, given->fields.items[i].name);
        if (!check_path(edit, &part, err))
            return NULL;
        PUSH(arena, parts, part);
    }
    return new_struct(edit, old, parts, whole->path.len, err);
}

static Conform conversion(const Edit *edit, Span span)
{
    return (Conform){ edit->target->label, span, .by_name = true, .converts = true };
}

static Expr *new_value(Edit *edit, const Field *field, Expr *old, Assignments assignments,
                       int depth, Error *err)
{
    Arena *arena = edit->arena;
    const Assignment *whole = NULL;
    EACH (each, assignments)
        if (each->path.len == depth + 1)
            whole = each;
    if (!whole)
        return assignments.len ? new_struct(edit, old, assignments, depth + 1, err) : old;
    if (assignments.len > 1)
        return fail(err, "DELTA_CONFLICT_SET_COLUMN", LAST(assignments).span,
                    "%s is set more than once", unparse_name(arena, whole->path));
    if (!whole->value)
        return field_bind_value(edit->binder, NULL, field,
                                field_property(arena, field, FIELD_DEFAULT) ?: "NULL", err);
    if (lacks_fields(whole->value->type, field->type))
        return merge_struct(edit, old, whole, err);
    return conform_expression(edit->binder, whole->value, field, conversion(edit, whole->span),
                              err);
}

Exprs assignments_bind(Edit *edit, const Plan *input, Assignments assignments, Error *err)
{
    Arena *arena = edit->arena;
    if (!resolve(edit, input, &assignments, err))
        return (Exprs){ 0 };
    Exprs values = expr_columns(arena, edit->scan->outputs);
    for (int i = 0; i < values.len; i++) {
        const Field *field = &edit->schema->fields.items[i];
        Assignments own = for_field(arena, assignments, field, 0);
        if (own.len && identity_of(field, NULL)) {
            fail(err, "DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED", own.items->span,
                 "the identity column %s cannot be updated", name_quote(arena, field->name));
            return (Exprs){ 0 };
        }
        if (field_property(arena, field, FIELD_GENERATED) &&
            (!own.len || (own.len == 1 && !own.items->value)))
            values.items[i] = NULL;
        else if (!(values.items[i] = new_value(edit, field, values.items[i], own, 0, err)))
            return (Exprs){ 0 };
    }
    return values;
}

Plan *assignments_apply(Edit *edit, Exprs values, const Plan *fetched, Plan *rows, Error *err)
{
    Arena *arena = edit->arena;
    Exprs exprs = expr_columns(arena, fetched->outputs);
    Names names = type_field_names(arena, plan_schema(arena, fetched));
    for (int i = 0; i < values.len; i++)
        exprs.items[i] = values.items[i] ?: exprs.items[i];
    /* A subquery among the values may read the table. */
    write_depends_on_plan(edit->write, NEW(arena, Plan, PLAN_VALUES, .exprs = exprs));
    rows = plan_project(arena, rows, exprs, names);
    exprs = expr_columns(arena, rows->outputs);
    for (int i = 0; i < values.len; i++) {
        const Field *field = &edit->schema->fields.items[i];
        if (!values.items[i] &&
            !(exprs.items[i] = field_bind_value(
                  edit->binder, rows, field, field_property(arena, field, FIELD_GENERATED), err)))
            return NULL;
    }
    return plan_project(arena, rows, exprs, names);
}

Plan *assignments_insert(Edit *edit, Plan *rows, Assignments assignments, Span span, Error *err)
{
    Arena *arena = edit->arena;
    if (!resolve(edit, rows, &assignments, err))
        return NULL;
    Exprs values = { 0 };
    Names names = { 0 };
    EACH (each, assignments) {
        if (each->path.len > 1)
            return fail(err, "DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION", each->span,
                        "INSERT takes whole columns, and %s is a field",
                        unparse_name(arena, each->path));
        if (each->value) {
            PUSH(arena, values, each->value);
            PUSH(arena, names, each->path.items[0]);
        }
    }
    rows = plan_project(arena, rows, values, names);
    write_depends_on_plan(edit->write, rows);
    return conform_plan(edit->binder, rows, edit->schema, conversion(edit, span), err);
}
