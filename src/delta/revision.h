/* delta/revision.h: rewrites a table's past, so that every version has other files in the place of
 * some. No commit changes its number or its meaning, so streams read on from wherever they are.
 *
 *     revision_save      once the new files are durable; from here on revision_load finds it
 *     revision_swap      and commit that, as ERASE_OPERATION
 *     revision_finish    rewrites the log, and deletes the old files
 *
 * Each step can be repeated, and every version is a valid one in between. */
#pragma once
#include "delta/transaction.h"

#include <roaring/roaring64.h>

#define ERASE_OPERATION "ERASE"

/* A file that some version has had, with the metadata under which it was written. */
typedef struct PastFile {
    const DeltaFile *file;
    const char *location;
    const DeltaMetadata *metadata; /* the same pointer for all files with those columns */
    bool holds_changes;            /* of the change data feed */
} PastFile;
typedef VEC(PastFile) PastFiles;

/* Each that the log still names, once. Some may have been vacuumed. */
[[nodiscard]] bool revision_past_files(Arena *arena, const DeltaSnapshot *table, PastFiles *files,
                                       Error *err);

typedef struct Replacement {
    const char *old_path;              /* as the log has it */
    const DeltaFile *file;             /* has the other rows, in their order; may have none */
    const roaring64_bitmap_t *removed; /* positions in the old file */
} Replacement;
typedef VEC(Replacement) Replacements;

[[nodiscard]] bool revision_save(const DeltaSnapshot *table, Replacements replacements, Error *err);
/* None unless a revision is unfinished. */
[[nodiscard]] bool revision_load(Arena *arena, const DeltaSnapshot *table,
                                 Replacements *replacements, Error *err);

/* Makes the change replace those of the old files that are live, as one that changes no data. */
[[nodiscard]] bool revision_swap(DeltaTransaction *change, Replacements replacements, Error *err);

/* Changes a line of the log in place, and says whether it did. */
typedef struct LineRedactor {
    bool (*redact)(void *data, char *text, size_t length);
    void *data;
} LineRedactor;

/* `table` is the latest version. Also redacts what commits say about themselves, and drops the
 * bounds of the `vacuumed` files, which are the log's paths. */
[[nodiscard]] bool revision_finish(const DeltaSnapshot *table, Replacements replacements,
                                   Names vacuumed, LineRedactor redactor, Error *err);
