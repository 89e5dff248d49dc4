/* source/infer.h: what the records of JSON or CSV files show of their schema. */
#pragma once
#include "source/listing.h"

typedef struct Inference {
    const Type *seen; /* as shape_type gives it */
    bool saw_malformed;
    bool complete; /* no record was left out */
} Inference;

/* Reads the start of some of the files, or all of them if they are small. */
[[nodiscard]] bool infer_from_sample(Arena *arena, const ReadOptions *options, LandingFiles files,
                                     Inference *inference, Error *err);

[[nodiscard]] bool infer_from_all(Arena *arena, const ReadOptions *options, LandingFiles files,
                                  Inference *inference, Error *err);

/* The names in the first CSV file that has any. */
[[nodiscard]] bool infer_first_columns(Arena *arena, const ReadOptions *options, LandingFiles files,
                                       Names *columns, Error *err);
