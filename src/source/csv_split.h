/* source/csv_split.h: splits CSV text into records and cells.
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

/* From an opening quote, the closing one, if no escape, line break or other surprise is between. */
static inline const char *csv_plain_close(MarkCursor *cursor, char separator, char quote)
{
    const char *at;
    do
        at = marks_take(cursor);
    while (*at == separator);
    return *at == quote && (at[1] == separator || is_line_end(at[1])) ? at : NULL;
}

/* Splits a record of the right width, with a separator of one byte, that needs no unescaping.
 * Returns its line break, or NULL for any other record. */
static inline const char *csv_split_plain(const CsvDialect *dialect, const Marks *marks,
                                          const char *start, Cell *cell)
{
    const char separator = *dialect->separator, quote = dialect->options->quote;
    const Cell *last = cell + dialect->width - 1;
    for (MarkCursor cursor = marks_cursor(marks, start);;) {
        const char *at = marks_take(&cursor);
        *cell = (Cell){ start, at - start };
        if (G_UNLIKELY(*at != separator)) {
            if (!*at)
                return NULL;
            if (*at == quote) {
                if (at != start || !(at = csv_plain_close(&cursor, separator, quote)))
                    return NULL;
                *cell = (Cell){ start + 1, at - start - 1, true };
                at = marks_take(&cursor);
            }
            if (is_line_end(*at))
                return cell == last ? at : NULL;
            if (*at != separator)
                continue;
        }
        if (G_UNLIKELY(cell++ == last))
            return NULL;
        start = at + 1;
    }
}

/* Applies ignoreLeadingWhiteSpace and ignoreTrailingWhiteSpace. */
void csv_trim(const CsvOptions *options, Cell *cell);
