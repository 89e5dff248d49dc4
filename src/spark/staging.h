/* spark/staging.h: reads landing files with our readers, into a Parquet file for Spark. */
#pragma once
#include "bind/session.h"
#include "source/listing.h"

/* The file has the columns of file_scan_schema(), under the names of `schema`. The rows of each of
 * `files` arrive from its number in `first_arrivals` on. */
[[nodiscard]] bool stage_files(const Session *session, FileSource *source, LandingFiles files,
                               const int64_t *first_arrivals, const Type *schema, const char *path,
                               Error *err);
