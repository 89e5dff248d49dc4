/* Finds the records of a JSON file: an object or an array of objects on each line, or else,
 * in a multi-line file, objects and arrays of objects wherever they stand. */
#include "source/json/decoder.h"

typedef struct JsonLayout {
    bool multi_line;
} JsonLayout;

static const JsonLayout by_line = { false }, by_value = { true };

typedef struct JsonParser {
    Rows *rows;
    JsonLexer lexer;
    JsonDecoder *decoder;
    bool in_array; /* of records; Chunk.state says the same of a chunk's start */
} JsonParser;

/* Borders in a multi-line file. These go by brackets alone, so they get past a broken record. */

static const char *pass_string(const JsonOptions *options, const Marks *marks, const char *at,
                               const char *end)
{
    for (char quote = *at++; at < end; at += *at == '\\' ? 2 : 1) {
        if (quote == '"')
            at = marks_next(marks, at);
        if (*at == quote || (*at == '\n' && !options->control_characters))
            break;
    }
    return MIN(at + 1, end);
}

/* The end of the item that starts at `at`, or NULL if the text ends first. */
static const char *find_item_end(const JsonOptions *options, const Marks *marks, const char *at,
                                 const char *end, bool in_array)
{
    for (int64_t depth = 0; at < end;) {
        char c = *at;
        if (c == '"' || (c == '\'' && options->single_quotes)) {
            at = pass_string(options, marks, at, end);
        } else if (c == '/' && options->comments && (at[1] == '/' || at[1] == '*')) {
            const char *close = at[1] == '/' ? "\n" : "*/";
            at = memmem(at + 2, end - at - 2, close, strlen(close));
            at = at ? at + strlen(close) : end;
        } else if (!depth && (in_array ? c == ',' || c == ']' : c == '[' || c == '\n')) {
            return at;
        } else {
            at++;
            depth += (c == '{' || c == '[') - (depth && (c == '}' || c == ']'));
            if (!depth && !in_array && c == '}')
                return at;
        }
    }
    return NULL;
}

static const char *find_border(const ReadOptions *options, const Chunk *chunk, Marks *marks,
                               int *state)
{
    if (chunk->layout == &by_line)
        return chunk_last_line(chunk);
    json_mark(marks, chunk->start, chunk->end - chunk->start);
    const char *border = chunk->start;
    bool in_array = *state;
    for (const char *at = border;
         (at = find_item_end(&options->json, marks, at, chunk->end, in_array));) {
        if (at == chunk->end)
            break;
        char c = *at;
        at += in_array || c == '[' || c == '\n';
        in_array = in_array ? c == ',' : c == '[';
        border = at;
        *state = in_array;
    }
    return border;
}

/* Whether the file opens with a value that runs over several lines and is sound as far as it can
 * be seen, which a file of one record a line with a broken first record is not. */
static bool opens_with_long_value(const ReadOptions *options, const Chunk *head, const char *at)
{
    const char *line_end = memchr(at, head->line_end, head->end - at) ?: head->end,
               *last = line_end;
    while (g_ascii_isspace(last[-1]))
        last--;
    if (line_end + 1 >= head->end || (last[-1] == '}' && line_end[1] == '{'))
        return false;
    g_autoptr(Arena) arena = arena_new();
    JsonLexer *lexer = NEW_ARRAY(arena, JsonLexer, 1);
    json_lexer_init(arena, lexer, &options->json);
    json_lexer_start(lexer, at, head->end - at, true);
    const char *end = json_skip(lexer, at, 0);
    if (end)
        return end > line_end;
    enum { LONGEST_TOKEN = 16 };
    if (!head->last && head->end - lexer->problem_at < LONGEST_TOKEN)
        return true;
    /* An array with a fault further on still shows itself by its first line. */
    return *at == '[' && last == at + 1;
}

static bool open_json(Arena *arena, const ReadOptions *options, Chunk *head, Error *err)
{
    (void)arena;
    const char *at = head->start + strspn(head->start, " \t\r\n");
    head->layout = options->multi_line == CHOICE_YES ? &by_value : &by_line;
    if (*at == '[' && !head->last && !memchr(at, head->line_end, head->end - at)) {
        head->layout = &by_value; /* one long line: its items can be read as they come */
    } else if (options->multi_line == CHOICE_OPEN && (*at == '[' || *at == '{') &&
               opens_with_long_value(options, head, at)) {
        if (!options->auto_loader && !options->schema_given) {
            fail(err, "UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN", options->span,
                 "%s has JSON that runs over several lines", head->file->shown);
            return error_hint(err, "Set the option multiLine to true.");
        }
        head->layout = &by_value;
        READ_NOTE(options, NOTE_MULTI_LINE,
                  "%s has JSON that runs over several lines, and is read so. Spark needs the "
                  "option multiLine for that.",
                  head->file->shown);
    }
    return true;
}

static void *parser_new(Arena *arena, Rows *rows)
{
    JsonParser *parser = NEW(arena, JsonParser, rows);
    json_lexer_init(arena, &parser->lexer, &rows->options->json);
    parser->decoder = json_decoder_new(arena, rows, &parser->lexer);
    return parser;
}

static bool begin_chunk(void *handle, Error *err)
{
    (void)err;
    JsonParser *parser = handle;
    const Chunk *chunk = parser->rows->chunk;
    bool multi_line = ((const JsonLayout *)chunk->layout)->multi_line;
    if (multi_line != parser->lexer.multi_line)
        json_decoder_forget(parser->decoder);
    json_lexer_start(&parser->lexer, chunk->start, chunk->end - chunk->start, multi_line);
    parser->in_array = chunk->state;
    parser->rows->shares_lines = multi_line;
    return true;
}

/* Gives up on the record at `start`, whose problem the lexer knows. */
static bool pass_malformed(JsonParser *parser, int64_t first_row, const char *start, Error *err)
{
    Rows *rows = parser->rows;
    const JsonLexer *lexer = &parser->lexer;
    if (!lexer->multi_line) {
        rows->at = find_line_end(start, lexer->end);
    } else if (rows->options->auto_loader || rows_skips(rows, start)) {
        rows->at = find_item_end(lexer->options, &lexer->marks, start, lexer->end, parser->in_array)
                       ?: lexer->end;
        parser->in_array &= rows->at < lexer->end;
    } else {
        const char *place = rows_place(rows, lexer->problem_at);
        return fail(err, "FAILED_READ_FILE", NOWHERE, "%s: %s", place, lexer->problem);
    }
    return rows_malformed(rows, first_row, start, rows->at, lexer->problem, err);
}

/* Spark drops whatever follows the first value on a line. */
static void finish_line(JsonParser *parser)
{
    Rows *rows = parser->rows;
    const JsonLexer *lexer = &parser->lexer;
    const char *at = json_space(lexer, rows->at);
    if (*at == ',')
        at = json_space(lexer, at + 1);
    rows->at = *at == '{' && rows->options->auto_loader ? at : find_line_end(at, lexer->end);
    rows->shares_lines |= rows->at == at && *at == '{';
    if (rows->at != at)
        rows_reject(rows, at, rows->at, "text follows the record on its line");
}

static inline bool parse_record(JsonParser *parser, const char *start, Error *err)
{
    Rows *rows = parser->rows;
    int64_t first_row = rows->root.rows;
    const char *end;
    if (G_UNLIKELY(*start != '{'))
        end = json_fail(&parser->lexer, start, "a record must be a JSON object");
    else if (G_UNLIKELY(rows->shape))
        end = rows_skips(rows, start)
                  ? json_skip(&parser->lexer, start, 0)
                  : json_describe(&parser->lexer, rows->options, start, rows->shape,
                                  rows->chunk->arrival + (start - rows->chunk->start));
    else
        end = json_decode_record(parser->decoder, start);
    if (G_UNLIKELY(!end))
        return pass_malformed(parser, first_row, start, err);
    if (!rows->shape && !rows_settle(rows, start, end, err))
        return false;
    rows->at = end;
    if (G_LIKELY(*end == '\n'))
        rows->at++;
    else if (!parser->lexer.multi_line && !parser->in_array)
        finish_line(parser);
    return true;
}

static bool holds_only_objects(JsonLexer *lexer, const char *at)
{
    bool more;
    for (bool first = true; (at = json_next_item(lexer, at, ']', first, &more)) && more;
         first = false)
        if (!(at = *at == '{' ? json_skip(lexer, at, 0)
                              : json_fail(lexer, at, "a record must be a JSON object")))
            return false;
    return at;
}

/* Anything but an object at the start of a line. */
static bool step(JsonParser *parser, Error *err)
{
    Rows *rows = parser->rows;
    JsonLexer *lexer = &parser->lexer;
    const char *at = json_space(lexer, rows->at);
    if (at == lexer->end) {
        if (!parser->in_array || !rows->chunk->last) {
            rows->at = NULL;
            return true;
        }
        json_fail(lexer, at, NULL);
        return pass_malformed(parser, rows->root.rows, at, err);
    }
    rows->at = at + 1;
    if (is_line_end(*at) || (*at == ',' && (lexer->multi_line || parser->in_array)))
        return true;
    if (*at == ']' && parser->in_array) {
        parser->in_array = false;
        if (!lexer->multi_line)
            finish_line(parser);
        return true;
    }
    if (*at != '[' || parser->in_array)
        return parse_record(parser, at, err);
    /* A line is one record to Spark, so all of it must be sound before any row is made. */
    if (!lexer->multi_line && !holds_only_objects(lexer, at))
        return pass_malformed(parser, rows->root.rows, at, err);
    parser->in_array = rows->shares_lines = true;
    return true;
}

static bool parse_chunk(void *handle, Error *err)
{
    JsonParser *parser = handle;
    Rows *rows = parser->rows;
    while (rows->at && rows->root.rows < BATCH_ROWS)
        if (!(G_LIKELY(*rows->at == '{') ? parse_record(parser, rows->at, err) : step(parser, err)))
            return false;
    return true;
}

const Syntax json_syntax = { { open_json, find_border }, parser_new, begin_chunk, parse_chunk };
