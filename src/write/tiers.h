/* write/tiers.h: which small files to merge, so that few are left and no row is copied often.
 * Private to write/. */
#pragma once
#include "delta/snapshot.h"

enum { TIER_FILES = 16 };

/* The smallest of the files, as many as leave none with more than half of their rows; or none,
 * if that makes fewer than `min_files`. A row's file thus doubles whenever the row is copied.
 * Large files are never chosen, and the total is bounded. A file's size may be unknown, as 0. */
DeltaFiles tiers_choose(Arena *arena, DeltaFiles files, int min_files);

/* A guess, if the file does not say. */
int64_t file_live_rows(const DeltaFile *file);
/* The share of the file's size that its rows that are not deleted take. */
int64_t file_live_bytes(const DeltaFile *file);
