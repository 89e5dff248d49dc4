/* source/aside.h: keeps what a pipeline has set aside out of its sources.
 * An Aside is about contents: it holds for a file that was copied or touched, and not for one that
 * was corrected. The lines of a Parquet file are its rows, from 1. */
#pragma once
#include "plan/aside.h"
#include "source/listing.h"

/* A path as it is kept: in a volume it starts with /Volumes, so that the lakehouse can move.
 * `volumes` is the folder of all volumes. */
const char *landing_place(Arena *arena, const char *volumes, const char *path);
const char *landing_place_path(Arena *arena, const char *volumes, const char *place);

/* For that line of the file as it is now, or all of it, beside the `earlier` ones. */
[[nodiscard]] bool aside_describe(Arena *arena, const FileSource *source, const LandingFile *file,
                                  int64_t line, AsideList earlier, Aside *aside, Error *err);
/* Whether the file, which is at its place, still has what it set aside. */
bool aside_holds(const Aside *aside, const FileSource *source, const LandingFile *file);

/* The steps of opening a source: once it has its listing, and once it has chosen its files. */
void aside_mark_listing(FileSource *source);
[[nodiscard]] bool aside_sift_files(FileSource *source, Error *err);
