/* store/staging.h: changes many files of a folder at once. They are written to a hidden folder,
 * which then trades places with the real one, so a kill leaves the folder as it was or as it is
 * meant to be. Where that cannot be done (the folder is a mount point, or its file system cannot
 * exchange names), the new files are moved in one by one before any old one is deleted. For
 * a remote folder the hidden one is local, and its files are sent in the same way. */
#pragma once
#include "base/error.h"
#include "base/names.h"

typedef struct Staging Staging;

typedef enum StagingMode {
    STAGING_ADD,
    STAGING_CREATE, /* fails with PATH_ALREADY_EXISTS if anything is at the path */
    STAGING_REPLACE,
    STAGING_REPLACE_FOLDERS, /* those that directly hold a new file */
} StagingMode;

/* Makes the hidden folder, which is deleted with the arena. `target` need not exist. */
[[nodiscard]] Staging *staging_begin(Arena *arena, const char *target, Error *err);
const char *staging_folder(const Staging *staging);

/* `names` are the files that were written, as paths from the hidden folder; the target has none of
 * them. The target also gets an empty file named `mark`. */
[[nodiscard]] bool staging_commit(Staging *staging, Names names, StagingMode mode, const char *mark,
                                  Error *err);
