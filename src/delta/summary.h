/* delta/summary.h: what a listing says of a table. A server lists the same tables again and again,
 * so the process remembers each summary, and reads a log again only after a commit. */
#pragma once
#include "delta/snapshot.h"

typedef struct DeltaSummary {
    const Type *schema;
    Names partition_columns;
    const char *description; /* or NULL */
    int64_t bytes, rows;     /* rows is -1 if the log does not say */
} DeltaSummary;

/* Of the latest version. Any thread may call it. */
[[nodiscard]] const DeltaSummary *delta_summarize(Arena *arena, struct Duck *duck,
                                                  const char *location, Error *err);
