/* source/csv/decoder.h: the cells of one CSV record into columns, or into the shape being
 * inferred. */
#pragma once
#include "source/csv/split.h"
#include "source/rows.h"

typedef struct CsvDecoder CsvDecoder;

CsvDecoder *csv_decoder_new(Arena *arena, Rows *rows);

/* Says which column each cell is for. Reports a name that the schema lacks as a new column. */
void csv_decoder_map(CsvDecoder *decoder, Names columns);

/* Appends a row for a cell per column. Padding must follow their text, which strings point to. */
void csv_decode_cells(CsvDecoder *decoder, const Cell *cells);
/* The same for what csv_split gave, which may have too few cells or too many. */
void csv_decode_record(CsvDecoder *decoder, CsvRecord *record);
/* Gives the notes that take a whole chunk to decide. */
void csv_decoder_end_chunk(const CsvDecoder *decoder);

/* T_VOID for a NULL. */
Guess csv_guess(const ReadOptions *options, Cell cell);
