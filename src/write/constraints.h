/* write/constraints.h: what a table demands of its rows, and the expressions in its schema. */
#pragma once
#include "bind/binder.h"
#include "delta/snapshot.h"
#include "plan/definition.h"

#include <json-c/json.h>

#define CHECK_PROPERTY_PREFIX "delta.constraints."
#define CHECK_VIOLATED "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"
#define NOT_NULL_VIOLATED "DELTA_NOT_NULL_CONSTRAINT_VIOLATED"

/* Keys of a field's metadata. */
#define FIELD_GENERATED "delta.generationExpression"
#define FIELD_DEFAULT "CURRENT_DEFAULT"

/* The string under that key of the field's metadata, or NULL. */
const char *field_property(Arena *arena, const Field *field, const char *key);
/* These take the key out for NULL. The first takes over the value. */
void field_set_property(Arena *arena, Field *field, const char *key, json_object *value);
void field_set_text(Arena *arena, Field *field, const char *key, const char *text);
/* The n of a CHAR(n) or VARCHAR(n) field, else 0. */
int field_length_limit(Arena *arena, const Field *field);

/* Binds the text of the field's generation expression or default over `input`, which may be NULL,
 * and casts it to the field's type. */
[[nodiscard]] Expr *field_bind_value(Binder *binder, const Plan *input, const Field *field,
                                     const char *text, Error *err);

/* The same rows, in a plan that fails at the first to break NOT NULL, a CHECK constraint, an
 * invariant or a generation expression. Its outputs must have the schema's types. A CHAR is padded,
 * and spaces beyond the length of a CHAR or VARCHAR are cut off. */
[[nodiscard]] Plan *constraints_enforce(Binder *binder, const char *table,
                                        const DeltaMetadata *metadata, Plan *rows, Error *err);
