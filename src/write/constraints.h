/* write/constraints.h: what a table demands of its rows, and the expressions in its schema. */
#pragma once
#include "bind/binder.h"
#include "delta/snapshot.h"
#include "plan/definition.h"

/* Keys of a field's metadata. */
#define FIELD_GENERATED "delta.generationExpression"
#define FIELD_DEFAULT "CURRENT_DEFAULT"

/* The string under that key of the field's metadata, or NULL. */
const char *field_property(Arena *arena, const Field *field, const char *key);

/* Binds the text of the field's generation expression or default over `input`, which may be NULL,
 * and casts it to the field's type. */
[[nodiscard]] Expr *field_bind_value(Binder *binder, const Plan *input, const Field *field,
                                     const char *text, Error *err);

/* The same rows, in a plan that fails at the first to break NOT NULL, a CHECK constraint, an
 * invariant or a generation expression. Its outputs must have the schema's types. */
[[nodiscard]] Plan *constraints_enforce(Binder *binder, const char *table,
                                        const DeltaMetadata *metadata, Plan *rows, Error *err);
