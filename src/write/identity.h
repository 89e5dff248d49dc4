/* write/identity.h: identity columns. A field's metadata has the column's start and step, and the
 * last value that was given out. A write that gives out more changes the table's metadata, and so
 * conflicts with any other that does. */
#pragma once
#include "delta/transaction.h"
#include "plan/definition.h"

/* Whether the field is an identity column. `identity` may be NULL. */
bool identity_of(const Field *field, Identity *identity);
/* Makes the field one, if its type allows. */
[[nodiscard]] bool identity_declare(Arena *arena, Field *field, const Identity *identity,
                                    Error *err);
/* Fails if the field is GENERATED ALWAYS AS IDENTITY, which takes no given value. */
[[nodiscard]] bool identity_check_given(const Field *field, Span span, Error *err);
/* Makes the column go on after `value`, unless it is past it already. */
void identity_pass(Arena *arena, Field *field, int64_t value);
/* `schema`, where each identity column goes on after its namesake in `earlier`. */
const Type *identity_continue(Arena *arena, const Type *schema, const Type *earlier);

/* The values that one run of a plan gives out. */
typedef struct IdentityValues IdentityValues;

/* Makes *rows, which has the table's columns, number the NULLs in its identity columns. */
IdentityValues *identity_fill(Arena *arena, const Type *schema, Plan **rows);
/* After the plan has run: records in the change which values are now taken. */
[[nodiscard]] bool identity_record(const IdentityValues *values, DeltaTransaction *change,
                                   Error *err);
