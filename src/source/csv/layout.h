/* source/csv/layout.h: what the start of a CSV file shows: its dialect and its columns. */
#pragma once
#include "source/chunks.h"
#include "source/csv/header.h"

typedef struct CsvLayout {
    CsvDialect dialect;
    Names columns; /* the name for each cell of a record; none if the file has no records */
    DecimalMark decimal_mark;
    bool skips_blank_rows;
} CsvLayout;

/* The Cutter.open of CSV. */
[[nodiscard]] bool csv_open(Arena *arena, const ReadOptions *options, Chunk *head, Error *err);
