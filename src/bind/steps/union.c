/* unionByName: a union whose columns, and the fields of whose structs, are matched by name. */
#include "bind/steps/steps.h"

typedef struct Matching {
    Arena *arena;
    bool allows_missing;
    Span span;
    Error *err;
} Matching;

static const Type *arrange(const Matching *matching, const Type *own, const Type *other,
                           bool other_leads);

static bool add_field(const Matching *matching, Fields *fields, const char *name, const Type *own,
                      const Type *other, bool other_leads)
{
    int mine = type_find_field_near(own, name, fields->len);
    int theirs = type_find_field_near(other, name, fields->len);
    if ((mine < 0 || theirs < 0) && !matching->allows_missing) {
        fail(matching->err, "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", matching->span,
             "only one side of unionByName has `%s`", name);
        return error_hint(matching->err,
                          "With allowMissingColumns=True, the other has NULL there.");
    }
    const Type *type = mine < 0     ? other->fields.items[theirs].type
                       : theirs < 0 ? own->fields.items[mine].type
                                    : arrange(matching, own->fields.items[mine].type,
                                              other->fields.items[theirs].type, other_leads);
    PUSH(matching->arena, *fields, (Field){ name, type });
    return type;
}

/* The type `own` with the fields of both types, those of the leading one first. */
static const Type *arrange(const Matching *matching, const Type *own, const Type *other,
                           bool other_leads)
{
    Arena *arena = matching->arena;
    if (own->kind != other->kind || !type_is_nested(own))
        return own;
    if (own->element) {
        const Type *element = arrange(matching, own->element, other->element, other_leads);
        return element ? NEW(arena, Type, own->kind, .element = element) : NULL;
    }
    const Type *first = other_leads ? other : own, *second = other_leads ? own : other;
    Fields fields = { 0 };
    EACH (field, first->fields)
        if (!add_field(matching, &fields, field->name, own, other, other_leads))
            return NULL;
    EACH (field, second->fields)
        if (type_find_field_near(first, field->name, field - second->fields.items) < 0 &&
            !add_field(matching, &fields, field->name, own, other, other_leads))
            return NULL;
    return type_struct(arena, fields);
}

static bool check_unique(Arena *arena, const Plan *rows, Span span, Error *err)
{
    const ColumnIndex *index = column_index_new(arena, rows->outputs);
    EACH (column, rows->outputs)
        if (column_index_find(index, (*column)->name).items[0] != *column)
            return fail(err, "COLUMN_ALREADY_EXISTS", span,
                        "unionByName cannot tell apart the columns named `%s`", (*column)->name);
    return true;
}

static Plan *arranged_rows(Binder *binder, const Matching *matching, Plan *rows, const Type *whole)
{
    Arena *arena = binder->arena;
    const Type *schema = arrange(matching, plan_schema(arena, rows), whole, true);
    if (!schema)
        return NULL;
    const ColumnIndex *index = column_index_new(arena, rows->outputs);
    Exprs items = { 0 };
    EACH (field, schema->fields) {
        Attributes own = column_index_find(index, field->name);
        Expr *value = own.len ? step_reshape(binder, expr_column(arena, *own.items), field->type,
                                             CAST_SESSION)
                              : expr_null(arena, field->type);
        PUSH(arena, items, expr_alias(arena, value, field->name));
    }
    return step_project(binder, rows, items, matching->err);
}

Plan *step_union_by_name(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Matching matching = { arena, step->outer, step->span, err };
    Plan all = { PLAN_SET, step->span, VEC_COPY(arena, step->inputs) };
    all.inputs.items[0] = input;
    const Type *whole = plan_schema(arena, input);
    EACH (rows, all.inputs) {
        if (!(*rows = bind_plan(binder, *rows, err)) ||
            !check_unique(arena, *rows, step->span, err))
            return NULL;
        if (!step->outer && (*rows)->outputs.len != input->outputs.len) {
            fail(err, "NUM_COLUMNS_MISMATCH", step->span,
                 "one side of unionByName has %d columns, and another %d", input->outputs.len,
                 (*rows)->outputs.len);
            return error_hint(err,
                              "With allowMissingColumns=True, those that are missing are NULL.");
        }
        if (!(whole = arrange(&matching, whole, plan_schema(arena, *rows), false)))
            return NULL;
    }
    EACH (rows, all.inputs)
        if (!(*rows = arranged_rows(binder, &matching, *rows, whole)))
            return NULL;
    return bind_plan(binder, &all, err);
}
