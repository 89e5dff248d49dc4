#include "write/identity.h"

#include "bind/function.h"
#include "write/constraints.h"

#include <stdatomic.h>

#define START_KEY "delta.identity.start"
#define STEP_KEY "delta.identity.step"
#define EXPLICIT_KEY "delta.identity.allowExplicitInsert"
#define MARK_KEY "delta.identity.highWaterMark"

static bool read_number(const Field *field, const char *key, int64_t *number)
{
    if (!field->metadata)
        return false;
    g_autoptr(Arena) arena = arena_new();
    const char *text = field_property(arena, field, key);
    return text && g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, number, NULL);
}

bool identity_of(const Field *field, Identity *identity)
{
    Identity found = { 0 };
    if (!read_number(field, START_KEY, &found.start) ||
        !read_number(field, STEP_KEY, &found.step) || !found.step || field->type->kind != T_LONG)
        return false;
    g_autoptr(Arena) arena = arena_new();
    found.always = g_strcmp0(field_property(arena, field, EXPLICIT_KEY), "true") != 0;
    if (identity)
        *identity = found;
    return true;
}

bool identity_declare(Arena *arena, Field *field, const Identity *identity, Error *err)
{
    if (field->type->kind != T_LONG)
        return fail(err, "DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE", NOWHERE,
                    "an identity column is a BIGINT, not %s", type_sql(arena, field->type));
    if (!identity->step)
        return fail(err, "DELTA_IDENTITY_COLUMNS_ILLEGAL_STEP", NOWHERE,
                    "the step of an identity column cannot be 0");
    field_set_property(arena, field, START_KEY, json_object_new_int64(identity->start));
    field_set_property(arena, field, STEP_KEY, json_object_new_int64(identity->step));
    field_set_property(arena, field, EXPLICIT_KEY, json_object_new_boolean(!identity->always));
    return true;
}

bool identity_check_given(const Field *field, Span span, Error *err)
{
    Identity identity;
    if (!identity_of(field, &identity) || !identity.always)
        return true;
    fail(err, "DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED", span,
         "the column `%s` is GENERATED ALWAYS AS IDENTITY, and takes no given value", field->name);
    return error_hint(err, "Name the other columns alone.");
}

/* How many steps from the start the next value is: the first that is beyond the mark. */
static Int128 next_position(const Field *field, Identity identity)
{
    int64_t mark;
    if (!read_number(field, MARK_KEY, &mark))
        return 0;
    Int128 distance = (Int128)mark - identity.start;
    return distance && (distance < 0) != (identity.step < 0) ? 0 : distance / identity.step + 1;
}

/* Other writers add the step to the mark, so it must be one of the column's own values. */
void identity_pass(Arena *arena, Field *field, int64_t value)
{
    Identity identity;
    if (!identity_of(field, &identity))
        return;
    Int128 distance = (Int128)value - identity.start, position = distance / identity.step;
    if ((!distance || (distance < 0) == (identity.step < 0)) &&
        position >= next_position(field, identity))
        field_set_property(arena, field, MARK_KEY,
                           json_object_new_int64(identity.start + position * identity.step));
}

const Type *identity_continue(Arena *arena, const Type *schema, const Type *earlier)
{
    Fields fields = VEC_COPY(arena, schema->fields);
    EACH (field, fields) {
        int at = type_find_field_near(earlier, field->name, field - fields.items);
        int64_t mark;
        if (at >= 0 && read_number(&earlier->fields.items[at], MARK_KEY, &mark))
            identity_pass(arena, field, mark);
    }
    return type_struct(arena, fields);
}

typedef struct Sequence {
    int column;
    const char *name;
    Int128 first, step;
    atomic_int_least64_t taken;
} Sequence;

struct IdentityValues {
    VEC(Sequence *) sequences;
};

/* (the column, its Sequence). A batch takes its values at once, so threads leave no gaps. */
static void number_nulls(KernelCall *call)
{
    Sequence *sequence = (Sequence *)(intptr_t)kernel_constant(call, 1)->integer;
    const Column *given = call->args;
    int64_t missing = 0;
    for (int64_t row = 0; row < call->rows; row++)
        missing += column_is_null(given, row);
    Int128 next = sequence->first + atomic_fetch_add(&sequence->taken, missing) * sequence->step;
    Int128 last = next + (missing - 1) * sequence->step;
    if (missing && (last < INT64_MIN || last > INT64_MAX)) {
        kernel_fail(call, "ARITHMETIC_OVERFLOW", "the identity column `%s` has run out of values",
                    sequence->name);
        return;
    }
    for (int64_t row = 0; row < call->rows; row++) {
        bool is_missing = column_is_null(given, row);
        APPEND(int64_t, call->result, is_missing ? next : VALUES(int64_t, given)[row]);
        next += is_missing * sequence->step;
    }
}

IdentityValues *identity_fill(Arena *arena, const Type *schema, Plan **rows)
{
    static const Function numbering = { "identity", .flags = FN_RANDOM | FN_RAISES,
                                        .batch = number_nulls };
    IdentityValues *values = NEW(arena, IdentityValues, 0);
    Exprs columns = expr_columns(arena, (*rows)->outputs);
    for (int i = 0; i < schema->fields.len; i++) {
        const Field *field = &schema->fields.items[i];
        Identity identity;
        if (!identity_of(field, &identity))
            continue;
        Int128 first = identity.start + next_position(field, identity) * identity.step;
        PUSH(arena, values->sequences, NEW(arena, Sequence, i, field->name, first, identity.step));
        Expr *handle = expr_integer(arena, field->type, (intptr_t)LAST(values->sequences));
        columns.items[i] = APPLY(arena, &numbering, field->type, columns.items[i], handle);
        columns.items[i]->flags |= CALL_RANDOM;
    }
    if (values->sequences.len)
        *rows = plan_project(arena, *rows, columns, type_field_names(arena, schema));
    return values;
}

bool identity_record(const IdentityValues *values, DeltaTransaction *change, Error *err)
{
    if (!values->sequences.len)
        return true;
    DeltaMetadata metadata = change->metadata;
    Fields fields = VEC_COPY(change->arena, metadata.schema->fields);
    EACH (each, values->sequences) {
        const Sequence *sequence = *each;
        if (sequence->taken)
            identity_pass(change->arena, &fields.items[sequence->column],
                          sequence->first + (sequence->taken - 1) * sequence->step);
    }
    metadata.schema = type_struct(change->arena, fields);
    return delta_set_metadata(change, metadata, err);
}
