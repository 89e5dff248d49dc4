/* write/clustering.h: the columns of CLUSTER BY. They are kept as table properties and not as
 * Delta's `clustering` feature, so that the table stays open to every reader and writer. */
#pragma once
#include "delta/snapshot.h"

/* A field of a struct is named with dots. Empty if the table is not clustered. */
Names clustering_columns(Arena *arena, const DeltaMetadata *metadata);
bool clustering_is_auto(const DeltaMetadata *metadata);

/* Checks the columns against the metadata's schema and partitioning, and gives it properties that
 * record them. No columns is CLUSTER BY NONE; with `automatic`, those that it has stay. */
[[nodiscard]] bool clustering_set(Arena *arena, DeltaMetadata *metadata, Names columns,
                                  bool automatic, Error *err);

/* The names of the fields that lead to a column whose values can be put in order. Empty on error.
 */
Names clustering_path(Arena *arena, const Type *schema, const char *column, Error *err);
