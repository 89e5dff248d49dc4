/* statement/merge_schema.c: which columns a MERGE's clauses set, and which they add. */
#include "statement/edit.h"

#include "write/constraints.h"
#include "write/identity.h"
#include "write/metadata.h"

/* The part of a struct type that lies on the path, or NULL if the path leaves it. */
static const Type *along_path(Arena *arena, const Type *type, Names path)
{
    if (!path.len)
        return type;
    int at = type_find_field(type, path.items[0]);
    if (at < 0)
        return NULL;
    Field field = type->fields.items[at];
    field.type = along_path(arena, field.type, (Names){ path.items + 1, path.len - 1 });
    return field.type ? type_struct(arena, VEC_OF(arena, Fields, field)) : NULL;
}

const Type *merge_evolved_schema(const Edit *edit, const Type *source)
{
    Arena *arena = edit->arena;
    const Type *schema = edit->target->schema;
    EACH (clause, edit->change->clauses) {
        Fields starred = { 0 };
        EACH (field, source->fields)
            if (clause->star && names_find(clause->except, field->name) < 0)
                PUSH(arena, starred, *field);
        schema = schema_merge(arena, schema, type_struct(arena, starred));
        EACH (each, clause->assignments) {
            const Type *set = along_path(arena, source, assignment_path(edit, schema, each->path));
            if (set)
                schema = schema_merge(arena, schema, set);
        }
    }
    return schema;
}

static bool is_computed(Arena *arena, const Field *field)
{
    return field_property(arena, field, FIELD_GENERATED) || identity_of(field, NULL);
}

bool merge_assignments(const Edit *edit, const MergeClause *clause, const Plan *source,
                       Assignments *assignments, Error *err)
{
    Arena *arena = edit->arena;
    *assignments = clause->assignments;
    if (!clause->star)
        return true;
    EACH (name, clause->except)
        if (type_find_field(edit->schema, *name) < 0 && !plan_output(source, *name))
            return fail(err, "UNRESOLVED_COLUMN.WITH_SUGGESTION", clause->span,
                        "EXCEPT names %s, which is not a column", name_quote(arena, *name));
    EACH (field, edit->schema->fields) {
        if (names_find(clause->except, field->name) >= 0)
            continue;
        if (plan_output(source, field->name)) {
            Expr *name = expr_name(arena, field->name);
            name->span = clause->span;
            Assignment each = { name->names, clause->span,
                                bind_expression(edit->binder, source, name, err) };
            if (!each.value)
                return false;
            PUSH(arena, *assignments, each);
        } else if (!edit->evolves && !is_computed(arena, field)) {
            fail(err, "DELTA_MERGE_UNRESOLVED_EXPRESSION", clause->span,
                 "* stands for every column of %s, and the source has no %s", edit->target->label,
                 name_quote(arena, field->name));
            return error_hint(err, "List the columns, or use MERGE WITH SCHEMA EVOLUTION.");
        }
    }
    return true;
}
