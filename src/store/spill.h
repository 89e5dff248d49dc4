/* store/spill.h: a file for what does not fit in memory. It has no name once it is open, so it
 * goes with its arena or its process, and it never waits for the disk. */
#pragma once
#include "base/error.h"

typedef struct SpillFile SpillFile;

typedef struct Spilled {
    int64_t offset, size;
} Spilled;

/* In a local folder. Nothing is made before the first bytes come. */
SpillFile *spill_new(Arena *arena, const char *folder);
/* Any number of threads may add and read at once. */
[[nodiscard]] bool spill_add(SpillFile *file, const void *data, size_t size, Spilled *place,
                             Error *err);
[[nodiscard]] bool spill_read(const SpillFile *file, Spilled place, void *data, Error *err);
