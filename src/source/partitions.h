/* source/partitions.h: the columns that key=value folders give. */
#pragma once
#include "source/listing.h"

/* Those of the option partitionColumns, else those that all the files have. */
[[nodiscard]] bool partitions_find(Arena *arena, const ReadOptions *options, LandingFiles files,
                                   Names *names, Error *err);

const Type *partition_type(Arena *arena, const ReadOptions *options, LandingFiles files,
                           const char *name);

/* Appends the file's value, which is NULL if it has no such folder. */
[[nodiscard]] bool partition_append(Column *column, const ReadOptions *options,
                                    const LandingFile *file, const char *name, Error *err);
