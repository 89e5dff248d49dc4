/* write/metadata.h: a table's Delta metadata, from its definition and from the data it receives. */
#pragma once
#include "bind/binder.h"
#include "delta/snapshot.h"
#include "plan/definition.h"

/* The metadata that a definition asks for. The columns are the definition's if it declares any,
 * else those of `query_schema`. `current` is the table's present metadata, or NULL for a new
 * table: its id and creation time carry over, and so do properties that the definition does not
 * set. Checks names, types, partition columns, constraints, defaults and generated columns. */
[[nodiscard]] DeltaMetadata *metadata_define(Binder *binder, const TableDefinition *definition,
                                             const Type *query_schema, const DeltaMetadata *current,
                                             Error *err);

/* Whether committing `b` over `a` would change nothing. */
bool metadata_equal(const DeltaMetadata *a, const DeltaMetadata *b);

/* `schema` with the columns and nested fields that only `incoming` has added at the end; `schema`
 * itself if there are none. A field in both keeps its type, so conform_plan() casts or refuses. */
const Type *schema_merge(Arena *arena, const Type *schema, const Type *incoming);
