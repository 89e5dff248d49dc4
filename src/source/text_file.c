/* The formats that parse nothing: text, by the line or whole, and binaryFile. */
#include "source/rows.h"

typedef struct TextParser {
    Rows *rows;
    Marks marks;
} TextParser;

static const char *find_border(const ReadOptions *options, const Chunk *chunk, Marks *marks,
                               int *state)
{
    (void)marks, (void)state;
    const char *separator = options->line_separator, *border = chunk->start, *found;
    if (options->whole_text || options->format == FORMAT_BINARY)
        return chunk->start;
    if (!separator)
        return chunk_last_line(chunk);
    while ((found = memmem(border, chunk->end - border, separator, strlen(separator))))
        border = found + strlen(separator);
    return border;
}

static void *parser_new(Arena *arena, Rows *rows)
{
    TextParser *parser = NEW(arena, TextParser, rows);
    marks_init(arena, &parser->marks);
    return parser;
}

static bool begin_chunk(void *handle, Error *err)
{
    (void)err;
    TextParser *parser = handle;
    const Chunk *chunk = parser->rows->chunk;
    parser->rows->shares_lines = parser->rows->options->line_separator;
    marks_find(&parser->marks, chunk->start, chunk->end - chunk->start, '\n', '\n', '\n');
    return true;
}

/* Returns the end of the record at rows->at, and moves that on to the next. */
static const char *take_record(TextParser *parser)
{
    Rows *rows = parser->rows;
    const char *separator = rows->options->line_separator, *limit = rows->chunk->end, *end = limit;
    if (rows->options->whole_text) {
        rows->at = limit;
    } else if (separator) {
        end = memmem(rows->at, limit - rows->at, separator, strlen(separator)) ?: limit;
        rows->at = end < limit ? end + strlen(separator) : limit;
    } else {
        for (end = rows->at; (end = marks_next(&parser->marks, end)) < limit && !is_line_end(*end);)
            end++;
        rows->at = pass_line_end(end);
    }
    return end;
}

static bool parse_text(void *handle, Error *err)
{
    TextParser *parser = handle;
    Rows *rows = parser->rows;
    Column *values = rows->root.children;
    for (int i = 0; rows_role(rows, i) != ROLE_DATA; i++)
        values++;
    while (rows->at < rows->chunk->end && rows->root.rows < BATCH_ROWS) {
        const char *start = rows->at, *end = take_record(parser);
        column_append_row(&rows->root);
        append_text_padded(values, start, end - start);
        if (!rows_settle(rows, start, end, err))
            return false;
    }
    if (rows->at == rows->chunk->end)
        rows->at = NULL;
    return true;
}

static bool parse_binary(void *handle, Error *err)
{
    Rows *rows = ((TextParser *)handle)->rows;
    const Chunk *chunk = rows->chunk;
    Column *columns = rows->root.children;
    column_append_row(&rows->root);
    column_append_string(&columns[BINARY_PATH], chunk->file->shown);
    column_append_integer(&columns[BINARY_MODIFIED], chunk->file->modified);
    column_append_integer(&columns[BINARY_LENGTH], chunk->file->size);
    APPEND(Text, &columns[BINARY_CONTENT], text_view(chunk->start, chunk->end - chunk->start));
    rows->at = NULL;
    return rows_settle(rows, chunk->start, chunk->start, err);
}

const Syntax text_syntax = { { NULL, find_border }, parser_new, begin_chunk, parse_text };
const Syntax binary_syntax = { { NULL, find_border }, parser_new, NULL, parse_binary };
