/* catalog/moves.h: what the catalog needs for a lakehouse to be copied and to go on elsewhere. */
#pragma once
#include "catalog/catalog.h"

#define CATALOG_FILE "catalog.db"

/* Writes the catalog as it is at one instant to a new local file. */
[[nodiscard]] bool catalog_copy(Catalog *catalog, const char *file, Error *err);

/* Records the checkpoint of a streaming query, if it is outside the lakehouse. */
[[nodiscard]] bool catalog_note_checkpoint(Catalog *catalog, const char *folder, Error *err);

typedef struct OutsidePlaces {
    /* The keys are checkpoints, pipelines' tables with a LOCATION, and what catalog/places.h is
     * about. The last have as their value the folder, from the home, that they would else have;
     * others "". */
    Options with_state;
    Names others; /* other tables with a LOCATION, and paths that were written to */
} OutsidePlaces;

/* Some may be gone, and some inside the lakehouse after all. */
[[nodiscard]] bool catalog_outside_places(Arena *arena, Catalog *catalog, OutsidePlaces *places,
                                          Error *err);

/* For a restored catalog. Each move has an old folder as its key and the new one as its value, and
 * the longest that fits a path counts. Rewrites the paths that the catalog holds, pipelines' specs
 * too, and from then on catalog_moved_path() follows the moves. `home` is where it will be. */
[[nodiscard]] bool catalog_apply_moves(Catalog *catalog, const char *home, Options moves,
                                       Error *err);
/* What those moves make of a path; the same pointer if none fits. */
const char *moves_follow(Arena *arena, Options moves, const char *path);

/* Where a folder that code still names has been moved to by a restore; else the path itself. */
[[nodiscard]] const char *catalog_moved_path(Arena *arena, Catalog *catalog, const char *path,
                                             Error *err);
/* Whether a restore has moved anything out of the folder, which is then the old lakehouse's. */
bool catalog_has_left(Catalog *catalog, const char *folder);
