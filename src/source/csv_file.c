/* Goes through the records of a CSV file. */
#include "source/csv_decoder.h"
#include "source/csv_layout.h"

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
    csv_decoder_map(parser->decoder, layout->columns);
    /* csv_split_plain writes straight into this list. */
    while (parser->record.cells.cap < layout->columns.len)
        PUSH(parser->record.arena, parser->record.cells, (Cell){ 0 });
    return rows_settle(rows, chunk->start, chunk->start, err);
}

static void note_quoting(CsvParser *parser, const char *start)
{
    const ReadOptions *options = parser->rows->options;
    const CsvRecord *record = &parser->record;
    const char *file = parser->rows->chunk->file->shown;
    if (record->doubled_quote && options->csv.escape != options->csv.quote)
        read_note(
            options, NOTE_DOUBLED_QUOTES,
            "%s has doubled quotes, each pair of which is read as one. Spark needs the option "
            "escape = '%c' for that.",
            file, options->csv.quote);
    if (record->line_break && options->multi_line == CHOICE_OPEN)
        read_note(
            options, NOTE_MULTI_LINE,
            "%s has line breaks inside quotes, which are read as part of the field. Spark needs "
            "the option multiLine for that.",
            file);
    if (record->open_quote && !options->auto_loader) {
        g_autofree char *place = rows_place(parser->rows, start);
        read_note(options, NOTE_OPEN_QUOTE,
                  "%s: a quote is not closed, so its field ends with the line.", place);
    }
}

static G_NO_INLINE bool parse_any_record(CsvParser *parser, Error *err)
{
    Rows *rows = parser->rows;
    CsvRecord *record = &parser->record;
    const char *start = rows->at;
    csv_split(&parser->layout->dialect, start, rows->chunk->end, false, record);
    rows->at = pass_line_end(record->end);
    note_quoting(parser, start);
    if (record->open_quote && rows->options->auto_loader)
        return rows_malformed(rows, rows->root.rows, start, record->end, "a quote is not closed",
                              err);
    csv_decode_record(parser->decoder, record);
    return rows->shape || rows_settle(rows, start, record->end, err);
}

static bool parse_chunk(void *handle, Error *err)
{
    CsvParser *parser = handle;
    Rows *rows = parser->rows;
    const CsvDialect dialect = parser->layout->dialect;
    const CsvOptions options = *dialect.options;
    const char *chunk_end = rows->chunk->end;
    while (rows->root.rows < BATCH_ROWS) {
        if (G_UNLIKELY((unsigned char)*rows->at <= ' ' || *rows->at == options.comment) &&
            (rows->at = csv_pass_ignored(&dialect, rows->at, chunk_end)) == chunk_end) {
            rows->at = NULL;
            break;
        }
        Cell *cells = parser->record.cells.items;
        const char *start = rows->at;
        const char *end = dialect.separator_length == 1
                              ? csv_split_plain(&dialect, &parser->marks, start, cells)
                              : NULL;
        if (G_UNLIKELY(!end)) {
            if (!parse_any_record(parser, err))
                return false;
            continue;
        }
        for (int i = 0; (options.trim_left || options.trim_right) && i < dialect.width; i++)
            csv_trim(&options, &cells[i]);
        csv_decode_cells(parser->decoder, cells);
        rows->at = pass_line_end(end);
        if (!rows->shape && !rows_settle(rows, start, end, err))
            return false;
    }
    return true;
}

const Syntax csv_syntax = { { csv_open, find_border }, parser_new, begin_chunk, parse_chunk };
