/* refresh/state/archive.h: rows that an operator remembers for ever. They stay in Parquet side
 * files and are found by key, so that a batch neither loads nor holds them all. */
#pragma once
#include "bind/binder.h"
#include "write/write.h"

typedef struct Archive {
    const char *root; /* the table's folder */
    Names files;
    Plan *added; /* the rows that this batch adds, or NULL */
} Archive;

/* Whether Parquet can hold such rows. */
bool archive_suits(Attributes columns);

/* The earlier batches' rows, as `columns`, whose `keys` are those of some row of `wanted`. That is
 * as in lookup_rows(). */
[[nodiscard]] Plan *archive_find(Binder *binder, const Archive *archive, Attributes columns,
                                 Attributes keys, Plan *wanted, Error *err);

/* Writes the added rows, and brings `files` up to date. */
[[nodiscard]] bool archive_save(Arena *arena, Archive *archive, TableWrite *write, const char *flow,
                                Error *err);
