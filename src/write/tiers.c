#include "write/tiers.h"

enum {
    LARGE_BYTES = 32 << 20,
    LARGE_ROWS = 2 << 20,
    MERGED_IN_LARGE_FILES = 4, /* the most that one merge takes */
};

int64_t file_live_bytes(const DeltaFile *file)
{
    if (!file->deleted || file->rows <= 0)
        return file->size;
    return (int64_t)(file->size * (1 - (double)file->deleted->cardinality / file->rows));
}

int64_t file_live_rows(const DeltaFile *file)
{
    return delta_row_estimate((DeltaFiles){ &file, 1 });
}

/* From 1 up, a file is large. */
static double weight(const DeltaFile *file)
{
    return file->size ? (double)file_live_bytes(file) / LARGE_BYTES
                      : (double)file_live_rows(file) / LARGE_ROWS;
}

static int by_rows(const void *left, const void *right)
{
    int64_t a = file_live_rows(*(const DeltaFile *const *)left);
    int64_t b = file_live_rows(*(const DeltaFile *const *)right);
    return (a > b) - (a < b);
}

DeltaFiles tiers_choose(Arena *arena, DeltaFiles files, int min_files)
{
    DeltaFiles small = { 0 };
    EACH (file, files)
        if (weight(*file) < 1)
            PUSH(arena, small, *file);
    if (!small.len || small.len < min_files)
        return (DeltaFiles){ 0 };
    qsort(small.items, small.len, sizeof *small.items, by_rows);
    int count = 0;
    int64_t rows = 0;
    double total = 0;
    for (int i = 0; i < small.len; i++) {
        total += weight(small.items[i]);
        if (total > MERGED_IN_LARGE_FILES)
            break;
        if (file_live_rows(small.items[i]) <= rows)
            count = i + 1;
        rows += file_live_rows(small.items[i]);
    }
    /* Files that make a large one between them need not wait for more. */
    small.len = count >= min_files || total > MERGED_IN_LARGE_FILES ? count : 0;
    return small;
}
