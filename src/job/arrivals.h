/* job/arrivals.h: tells when files have arrived in a folder, also while nothing was looking. */
#pragma once
#include "base/error.h"

typedef struct Arrivals Arrivals;

/* `memory` is the file that keeps which files are known. Without it, those that are there are. */
[[nodiscard]] Arrivals *arrivals_open(Arena *arena, const char *folder, const char *memory,
                                      Error *err);
/* Lists the folder, unless that was done a moment ago. Sets *ready if there are new files, which
 * have stood still from one listing to the next and for `quiet` microseconds. */
[[nodiscard]] bool arrivals_look(Arrivals *arrivals, int64_t quiet, bool *ready, Error *err);
/* The files of the last listing are known from now on. */
[[nodiscard]] bool arrivals_accept(Arrivals *arrivals, Error *err);
