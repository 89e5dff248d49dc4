/* source/loaded.h: the files that a stream has loaded, as its flow's state keeps them:
 * {"root": local, "shown_root": as written, "files": {local path: [size, modified]}}.
 * A file is known by its path, and stays known after it is removed. */
#pragma once
#include "source/listing.h"

/* The files of the listing to load now. Gives a notice for those that changed after loading. */
LandingFiles loaded_choose_new(Arena *arena, struct json_object *memory, const Listing *listing,
                               const ReadOptions *options);

/* Sets those members of `updated`, to say that all of the listing is loaded too. */
void loaded_remember(struct json_object *updated, struct json_object *memory,
                     const Listing *listing, const ReadOptions *options);
