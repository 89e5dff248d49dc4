/* source/csv/header.h: the names in a CSV header, and how they fit the columns that are known. */
#pragma once
#include "source/csv/split.h"

/* In place of a name, for the empty cell after a separator that ends each line. */
#define CSV_SPARE_CELL ""

typedef struct CsvHeader {
    Names names;
    const char *respelt, *respelt_as; /* the first name that is not as it was written, or NULL */
} CsvHeader;

/* Names lose the spaces around them, and take the spelling of a known column from which they differ
 * only in case, spaces or underscores. */
CsvHeader csv_header_read(Arena *arena, const ReadOptions *options, const CsvRecord *record);

/* Whether a first record names the columns that are known, and so is a header. */
bool csv_header_is_likely(const ReadOptions *options, CsvHeader header);

/* Sets the column for each cell: by the header's names, or else by position. */
[[nodiscard]] bool csv_header_match(const ReadOptions *options, const char *file, CsvHeader header,
                                    Names *columns, Error *err);

/* _c0, _c1, ... */
char *csv_unnamed_column(Arena *arena, int position);
