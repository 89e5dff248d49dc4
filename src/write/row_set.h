/* write/row_set.h: some of the rows of a write's base table, as a bitmap for each file.
 * Private to write/. */
#pragma once
#include "write/write.h"

#include <roaring/roaring64.h>

typedef struct RowSet {
    int file_count;
    roaring64_bitmap_t **files; /* in the order of the base's; NULL for a file without any */
    GMutex lock;
} RowSet;

RowSet *row_set_new(TableWrite *write);
/* The file's bitmap, which is made if there is none. */
roaring64_bitmap_t *row_set_file(RowSet *set, int file);
int64_t row_set_count(const RowSet *set);
/* Adds the rows of `more`. */
void row_set_add(RowSet *set, const RowSet *more);

/* The same rows, in a plan that adds each one's address to the set as it passes. */
Plan *row_set_observe(Arena *arena, RowSet *set, Plan *rows, Attribute *address);
/* Runs the plan, and adds the addresses in its last output. */
[[nodiscard]] bool row_set_collect(TableWrite *write, RowSet *set, Plan *addresses, Error *err);

/* The base's file at that position, with its number of rows even if the log lacks it. */
[[nodiscard]] const DeltaFile *row_set_counted_file(TableWrite *write, int file, Error *err);
/* Adds the rows of that file that the base has not deleted. */
[[nodiscard]] bool row_set_add_live(TableWrite *write, RowSet *set, int file, Error *err);
/* The same for some of the base's files. */
[[nodiscard]] bool row_set_add_files(TableWrite *write, RowSet *set, DeltaFiles files, Error *err);

/* Reads the rows, laid out as by write_fetch(). The set must not change until the plan has run. */
[[nodiscard]] Plan *row_set_scan(TableWrite *write, const RowSet *set, Error *err);
