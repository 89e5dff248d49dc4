/* Goes through the records of a CSV file. */
#include "source/csv/decoder.h"
#include "source/csv/layout.h"

typedef struct CsvParser {
    Rows *rows;
    CsvDecoder *decoder;
    const CsvLayout *layout;
    Marks marks;
    CsvRecord record;
} CsvParser;

static const char *find_border(const ReadOptions *options, const Chunk *chunk, Marks *marks,
                               int *state)
{
    (void)options, (void)state;
    const CsvLayout *layout = chunk->layout;
    return csv_last_border(&layout->dialect, chunk->start, chunk_last_line(chunk), chunk->end,
                           marks);
}

static void *parser_new(Arena *arena, Rows *rows)
{
    CsvParser *parser =
        NEW(arena, CsvParser, rows, csv_decoder_new(arena, rows), .record = csv_record_new(arena));
    marks_init(arena, &parser->marks);
    return parser;
}

static bool begin_chunk(void *handle, Error *err)
{
    CsvParser *parser = handle;
    Rows *rows = parser->rows;
    const Chunk *chunk = rows->chunk;
    const CsvLayout *layout = parser->layout = chunk->layout;
    csv_mark(&layout->dialect, &parser->marks, chunk->start, chunk->end - chunk->start);
    rows->decimal_mark = layout->decimal_mark;
    rows->has_semicolons = *layout->dialect.separator == ';';
    csv_decoder_map(parser->decoder, layout->columns);
    /* csv_split_plain writes straight into this list. */
    while (parser->record.cells.cap < layout->columns.len)
        PUSH(parser->record.arena, parser->record.cells, (Cell){ 0 });
    return !rows->flawed || rows_settle_flawed(rows, chunk->start, chunk->start, err);
}

static void note_quoting(const Rows *rows, bool doubled_quote, bool line_break)
{
    const ReadOptions *options = rows->options;
    const char *file = rows->chunk->file->shown;
    if (doubled_quote && options->csv.escape != options->csv.quote)
        READ_NOTE(options, NOTE_DOUBLED_QUOTES,
                  "%s has doubled quotes, each pair of which is read as one. Spark needs the "
                  "option escape = '%c' for that.",
                  file, options->csv.quote);
    if (line_break && options->multi_line == CHOICE_OPEN)
        READ_NOTE(options, NOTE_MULTI_LINE,
                  "%s has line breaks inside quotes, which are read as part of the field. Spark "
                  "needs the option multiLine for that.",
                  file);
}

static G_NO_INLINE bool parse_any_record(CsvParser *parser, Error *err)
{
    Rows *rows = parser->rows;
    CsvRecord *record = &parser->record;
    const char *start = rows->at;
    csv_split(&parser->layout->dialect, start, rows->chunk->end, false, record);
    note_quoting(rows, record->doubled_quote, record->line_break);
    if (record->open_quote && rows->options->auto_loader) {
        rows->at = pass_line_end(record->end);
        return rows_malformed(rows, rows->root.rows, start, record->end, "a quote is not closed",
                              err);
    }
    if (record->open_quote)
        READ_NOTE(rows->options, NOTE_OPEN_QUOTE,
                  "%s: a quote is not closed, so its field ends with the line.",
                  rows_place(rows, start));
    if (!rows->shape || !rows_skips(rows, start))
        csv_decode_record(parser->decoder, record);
    rows->at = pass_line_end(record->end); /* only now, as notes name the line that it is at */
    return rows->shape || rows_settle(rows, start, record->end, err);
}

/* Gives the cells their values, and the record its full width. */
static G_NO_INLINE void complete_cells(CsvParser *parser, PlainRecord record, Cell *cells)
{
    Rows *rows = parser->rows;
    const CsvDialect *dialect = &parser->layout->dialect;
    note_quoting(rows, record.doubled_quote, record.line_break);
    for (Cell *cell = cells; cell < cells + record.count; cell++)
        if (cell->escaped)
            csv_unescape(rows->heap, dialect, &parser->marks, cell);
    for (int i = record.count; i < dialect->width; i++)
        cells[i] = (Cell){ record.end };
    if (record.count < dialect->width && !rows->shape)
        rows_ragged(rows, record.count, dialect->width);
}

/* Passes blank lines, comments, and the bare separators that a spreadsheet saves for a blank row.
 */
static const char *pass_ignored(const CsvParser *parser, const char *at)
{
    const Chunk *chunk = parser->rows->chunk;
    const CsvDialect *dialect = &parser->layout->dialect;
    for (;;) {
        const char *line = at = csv_pass_ignored(dialect, at, chunk->end);
        while (parser->layout->skips_blank_rows && (*at == *dialect->separator || *at == ' '))
            at++;
        if (at == line || (at < chunk->end && !is_line_end(*at)))
            return line;
        if (parser->rows->options->csv.skip_blank_rows == CHOICE_OPEN)
            READ_NOTE(parser->rows->options, NOTE_BLANK_ROW,
                      "%s has nothing but separators, and is passed over. To get rows of NULLs, "
                      "as in Spark, set the option skipBlankRows to false.",
                      rows_place(parser->rows, line));
    }
}

static bool parse_chunk(void *handle, Error *err)
{
    CsvParser *parser = handle;
    Rows *rows = parser->rows;
    const CsvDialect dialect = parser->layout->dialect;
    const CsvOptions options = *dialect.options;
    const char *chunk_end = rows->chunk->end, separator = *dialect.separator;
    while (rows->root.rows < BATCH_ROWS) {
        char first = *rows->at;
        if (G_UNLIKELY((unsigned char)first <= ' ' || first == options.comment ||
                       first == separator) &&
            (rows->at = pass_ignored(parser, rows->at)) == chunk_end) {
            csv_decoder_end_chunk(parser->decoder);
            rows->at = NULL;
            break;
        }
        Cell *cells = parser->record.cells.items;
        const char *start = rows->at;
        PlainRecord record = csv_may_be_plain(&dialect)
                                 ? csv_split_plain(&dialect, &parser->marks, start, cells)
                                 : (PlainRecord){ 0 };
        if (G_UNLIKELY(!record.end)) {
            if (!parse_any_record(parser, err))
                return false;
            continue;
        }
        if (G_UNLIKELY(record.doubled_quote | record.line_break | (record.count < dialect.width)))
            complete_cells(parser, record, cells);
        for (int i = 0; (options.trim_left || options.trim_right) && i < dialect.width; i++)
            csv_trim(&options, &cells[i]);
        if (G_LIKELY(!rows->shape) || !rows_skips(rows, start))
            csv_decode_cells(parser->decoder, cells);
        rows->at = pass_line_end(record.end);
        if (!rows->shape && !rows_settle(rows, start, record.end, err))
            return false;
    }
    return true;
}

const Syntax csv_syntax = { { csv_open, find_border }, parser_new, begin_chunk, parse_chunk };
