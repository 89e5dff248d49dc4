/* source/csv/split.h: splits CSV text into records and cells.
 *
 * Unless the option `escape` is given, a quote inside quotes may be doubled, as in RFC 4180, or
 * follow a backslash, as Spark writes it. Where a backslash makes the two readings differ, the
 * one that closes its quotes and gives the right number of cells wins. A quoted line break is
 * accepted on the same terms, so that a stray quote costs one line and not the rest of the file. */
#pragma once
#include "source/bytes.h"
#include "source/options.h"

typedef struct CsvDialect {
    const CsvOptions *options;
    const char *separator;
    size_t separator_length;
    Choice multi_line;
    bool single_record;  /* line breaks are ordinary characters */
    bool doubles_quotes; /* the file has shown that it does */
    bool crlf;           /* lines end so; inside quotes that reads as LF, as in Spark */
    int width;           /* cells in a record; 0 if not known */
} CsvDialect;

typedef struct Cell {
    const char *text;
    uint32_t length;
    bool quoted;
    bool escaped; /* csv_split_plain has left its doubled quotes and CRLFs for csv_unescape */
} Cell;

typedef struct CsvRecord {
    Arena *arena;
    VEC(Cell) cells;
    GString *bytes;  /* the cells' text, one after another */
    const char *end; /* at the line break */
    bool open_quote, doubled_quote, line_break;
} CsvRecord;

CsvDialect csv_dialect(const ReadOptions *options, const char *separator);
CsvRecord csv_record_new(Arena *arena);

/* Passes blank lines and comments. */
const char *csv_pass_ignored(const CsvDialect *dialect, const char *at, const char *end);

/* Splits any record. False if the text ends inside quotes and `more_follows`. */
bool csv_split(const CsvDialect *dialect, const char *at, const char *end, bool more_follows,
               CsvRecord *record);

/* Where the last record that ends by `end`, the start of a line, does end. */
const char *csv_last_border(const CsvDialect *dialect, const char *start, const char *end,
                            const char *text_end, Marks *marks);

/* Marks what csv_split_plain stops at. */
static inline void csv_mark(const CsvDialect *dialect, Marks *marks, const char *text,
                            size_t length)
{
    marks_find(marks, text, length, *dialect->separator, dialect->options->quote,
               dialect->options->escape);
}

static inline bool csv_may_be_plain(const CsvDialect *dialect)
{
    return dialect->separator_length == 1 && dialect->width;
}

/* What csv_split_plain has found. */
typedef struct PlainRecord {
    const char *end; /* at the line break; NULL if the record is not plain */
    int count;       /* of its cells */
    bool doubled_quote, line_break;
} PlainRecord;

/* From the mark `at` inside the quotes of a record: the closing quote, or NULL if it takes
 * csv_split to tell. */
const char *csv_find_close(const CsvDialect *dialect, const Marks *marks, const char *record_start,
                           const char *at, PlainRecord *record);

/* Splits a record that has a separator of one byte, no more cells than it should, and only one
 * reading of its quotes. */
static inline PlainRecord csv_split_plain(const CsvDialect *dialect, const Marks *marks,
                                          const char *record_start, Cell *cells)
{
    const char separator = *dialect->separator, quote = dialect->options->quote;
    const char *start = record_start;
    Cell *cell = cells, *last = cells + dialect->width - 1;
    PlainRecord record = { 0 };
    for (MarkCursor cursor = marks_cursor(marks, start);;) {
        const char *at = marks_take(&cursor);
        *cell = (Cell){ start, at - start };
        if (G_UNLIKELY(*at != separator)) {
            if (!*at || (*at == quote && at != start))
                return record;
            if (*at == quote) {
                at = marks_take(&cursor);
                bool escaped = *at != quote || (at[1] != separator && !is_line_end(at[1]));
                if (G_UNLIKELY(escaped)) {
                    if (!(at = csv_find_close(dialect, marks, record_start, at, &record)))
                        return record;
                    cursor = marks_cursor(marks, at + 1);
                    escaped = record.doubled_quote || record.line_break;
                }
                *cell = (Cell){ start + 1, at - start - 1, true, escaped };
                at = marks_take(&cursor);
            }
            if (is_line_end(*at)) {
                record.count = cell - cells + 1;
                record.end = cell == last || !record.line_break ? at : NULL;
                return record;
            }
            if (*at != separator)
                continue;
        }
        if (G_UNLIKELY(cell++ == last))
            return record;
        start = at + 1;
    }
}

/* Gives an `escaped` cell its value, in the arena and followed by padding. */
void csv_unescape(Arena *arena, const CsvDialect *dialect, const Marks *marks, Cell *cell);

/* Applies ignoreLeadingWhiteSpace and ignoreTrailingWhiteSpace. */
void csv_trim(const CsvOptions *options, Cell *cell);
