/* source/schema.h: the steps from what inference saw to the schema that is read. */
#pragma once
#include "source/options.h"

/* Makes STRING of what was always NULL, and drops structs without fields. */
const Type *schema_complete(Arena *arena, const Type *seen, const ReadOptions *options);

/* `kept` with the fields that only `seen` has, at any depth. With `widen`, numbers widen too. */
const Type *schema_evolve(Arena *arena, const Type *kept, const Type *seen, bool widen);

/* Replaces the types that the hints name, and adds the fields that are missing. */
[[nodiscard]] const Type *schema_apply_hints(Arena *arena, const Type *schema, SchemaHints hints,
                                             Span span, Error *err);

/* The struct with that field's type replaced, or with it added last. */
const Type *schema_with_field(Arena *arena, const Type *schema, const char *name, const Type *type);

/* Refuses a type that JSON or CSV cannot hold. */
[[nodiscard]] bool schema_check(const Type *schema, const ReadOptions *options, Error *err);

/* The name of a field, at any depth, that only `after` has; or NULL. */
const char *schema_new_column(const Type *before, const Type *after);
