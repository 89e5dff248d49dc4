/* source/rows.h: where a format's parser puts its rows, and what becomes of a record that does
 * not fit: it is rescued, kept as corrupt, rejected, or shows that the schema must change.
 * A parser appends a row to `root` and its data columns, reports anything amiss, and calls
 * rows_settle. On a clean record that is one test. */
#pragma once
#include "source/chunks.h"
#include "source/shape.h"

typedef enum ColumnRole { ROLE_DATA, ROLE_PARTITION, ROLE_RESCUED, ROLE_CORRUPT } ColumnRole;

/* Is told of the records on some of the lines that are skipped. */
typedef struct SkipListener {
    Ranges lines;
    RejectHandler *handler;
    void *data;
} SkipListener;

/* Shared by the threads of one scan. */
typedef struct RowRules {
    const ReadOptions *options;
    const Type *schema;
    const ColumnRole *roles; /* NULL if all are data */
    const bool *wanted;      /* NULL if all are */
    /* The data columns as they were inferred, if the records must bear that out. */
    const Type *guess;
    bool widening; /* only a wider number counts against the guess */
    enum { NEW_COLUMN_RESCUED, NEW_COLUMN_CHANGES_SCHEMA, NEW_COLUMN_FAILS } new_column;
    bool malformed_changes_schema; /* since inference would add the corrupt record column */
    /* Optional. `place` is the same each time that the record is read. */
    void (*reject)(void *data, int64_t place, const RejectedRecord *record);
    void *data;
    SkipListener listener;
} RowRules;

typedef struct Rows {
    const RowRules *rules;
    const ReadOptions *options;
    Column root; /* a struct of the schema; columns that no record set lag behind */
    Column *rescued_column, *corrupt_column;
    Arena *heap;  /* holds text for the rows until they are cleared */
    Shape *shape; /* if set, parsers describe their records here and make no rows */
    bool saw_malformed;

    const Chunk *chunk; /* NULL for a record that is from no file */
    const char *at;     /* the next record; the chunk is done when this is NULL */
    const char *next_repair, *counted_to;
    int repairs_passed;
    int64_t file_first_row; /* -1 unless the rows hold the start of the chunk's file */
    DecimalMark decimal_mark;
    bool has_semicolons; /* between fields, which leaves the comma free for fractions */
    int64_t counted_line;
    GString *rescued_ending; /* names the file; empty until it is needed */

    bool sifts;                     /* the chunk's file has lines to skip */
    bool shares_lines;              /* two of the chunk's records may start on one line */
    const char *starts[BATCH_ROWS]; /* of each row's record */

    /* About the record being parsed: */
    bool flawed, outgrown, has_new_column, is_refused;
    GString *rescued; /* JSON members, each followed by a comma */
    GString *fault, *new_column;
    const char *doubt; /* about the value that rows_mismatch is about to report, or NULL */
} Rows;

/* A format that is read in chunks. */
typedef struct Syntax {
    Cutter cutter;
    void *(*parser_new)(Arena *arena, Rows *rows);
    /* Optional; called by rows_begin. */
    bool (*begin)(void *parser, Error *err);
    /* Parses until the chunk is done or there are BATCH_ROWS rows. */
    bool (*parse)(void *parser, Error *err);
} Syntax;

extern const Syntax json_syntax, csv_syntax, text_syntax, binary_syntax;

Rows *rows_new(Arena *arena, const RowRules *rules);
void rows_clear(Rows *rows);
[[nodiscard]] bool rows_begin(Rows *rows, const Syntax *syntax, void *parser, const Chunk *chunk,
                              Error *err);
/* Fills the wanted columns that lag behind with NULLs. */
void rows_pad(Rows *rows);
void rows_pad_column(Column *column, int64_t rows);

/* The role that the options give a column, unless it is a partition column. */
ColumnRole rows_role_of(const ReadOptions *options, const Field *field);
ColumnRole rows_role(const Rows *rows, int field);
/* Whether a data column must be parsed: for its values, or for what could be wrong with them. */
bool rows_need(const Rows *rows, int field);
/* What was guessed for a field of a struct, unless a hint has overruled it; else NULL. */
const Type *rows_guess_for(const Type *guess, const Type *holder, int field);
/* The same, given the guess for that very value. */
const Type *rows_guess_if_kept(const Type *guess, const Type *type);

/* Reports on the record being parsed. */
void rows_check_guess(Rows *rows, const Type *guess, Guess seen);
void rows_new_column(Rows *rows, const char *name);
/* A value with two readings. If it is the column's first in the file, the load will fail. */
void rows_doubt(Rows *rows, const Column *column, const char *text, size_t length,
                Spelling spelling);
void rows_mismatch(Rows *rows, const char *name, const Type *type);
void rows_ragged(Rows *rows, int fields, int expected);
/* Starts a rescued member and returns where its JSON value goes; the caller adds the comma. */
GString *rows_rescue(Rows *rows, const char *name);
void rows_rescue_text(Rows *rows, const char *name, const char *text, size_t length);

bool rows_settle_flawed(Rows *rows, const char *start, const char *end, Error *err);
bool rows_settle_unusual(Rows *rows, const char *start, const char *end, Error *err);
/* Whether the record that starts there is left out. Only a parser that describes need ask. */
bool rows_skips(Rows *rows, const char *start);

/* Ends the record whose text this is, and which made the last row. */
[[nodiscard]] static inline bool rows_settle(Rows *rows, const char *start, const char *end,
                                             Error *err)
{
    rows->starts[(rows->root.rows - 1) & (BATCH_ROWS - 1)] = start;
    return G_LIKELY(!rows->flawed && !rows->sifts && end <= rows->next_repair) ||
           rows_settle_unusual(rows, start, end, err);
}

/* Ends a record that cannot be read, and takes back any rows from `first_row` on. */
[[nodiscard]] bool rows_malformed(Rows *rows, int64_t first_row, const char *start, const char *end,
                                  const char *reason, Error *err);
/* Passes text to the reject handler, whatever the mode. */
void rows_reject(Rows *rows, const char *start, const char *end, const char *reason);
/* "file:line" for a place in the chunk, valid until the rows are cleared. */
const char *rows_place(Rows *rows, const char *at);
