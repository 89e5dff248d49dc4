/* Gives one string to the parsers that files use, as a record without a chunk. */
#include "source/record.h"

#include "source/csv/decoder.h"
#include "source/csv/header.h"
#include "source/json/decoder.h"
#include "source/schema.h"

struct RecordFormat {
    const Type *type;
    RowRules rules; /* an array or a map is the one column of their schema */
    Names columns;  /* of CSV */
};

struct RecordParser {
    const RecordFormat *format;
    Rows *rows;
    RecordDropped *dropped;
    void *dropped_data;
    JsonLexer lexer;
    JsonDecoder *json;
    CsvDialect dialect;
    CsvRecord record;
    CsvDecoder *csv;
};

static ReadOptions *record_options(Arena *arena, RecordSyntax syntax, Options given,
                                   GTimeZone *zone, Span span, Error *err)
{
    FileRequest request = {
        .flavour = FILES_SPARK, .options = VEC_COPY(arena, given), .zone = zone, .span = span
    };
    options_set(arena, &request.options, "format", syntax == RECORD_JSON ? "json" : "csv");
    ReadOptions *options = read_options_new(arena, &request, err);
    if (!options)
        return NULL;
    if (options->rescued_column)
        return fail_unsupported(err, span, "a rescued data column outside files");
    if (options->decimal_mark == MARK_COMMA)
        return fail_unsupported(err, span, "a locale with decimal commas outside files");
    if (options->mode == MODE_DROP_MALFORMED)
        return fail(err, "PARSE_MODE_UNSUPPORTED", span,
                    "the mode of a function must be PERMISSIVE or FAILFAST");
    options->noted = NULL;
    options->infer_types = true;
    return options;
}

static CsvDialect record_dialect(const ReadOptions *options)
{
    CsvDialect dialect = csv_dialect(options, options->csv.separator ?: ",");
    dialect.single_record = true;
    return dialect;
}

static const char *pad(Arena *arena, const char *text, size_t length)
{
    char *padded = memcpy(arena_bytes(arena, length + PADDING), text, length);
    memset(padded + length, 0, PADDING);
    return padded;
}

const RecordFormat *record_format_new(Arena *arena, RecordSyntax syntax, const Type *type,
                                      Options options, GTimeZone *zone, Span span, Error *err)
{
    const ReadOptions *read = record_options(arena, syntax, options, zone, span, err);
    if (!read)
        return NULL;
    if (syntax == RECORD_JSON ? !type_is_nested(type) && type->kind != T_VARIANT
                              : type->kind != T_STRUCT)
        return fail(err,
                    syntax == RECORD_JSON ? "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA"
                                          : "INVALID_SCHEMA.NON_STRUCT_TYPE",
                    span, "a record cannot be read as %s", type_sql(arena, type));
    const Type *schema = type->kind == T_STRUCT
                             ? type
                             : type_struct(arena, VEC_OF(arena, Fields, { "value", type }));
    if (!schema_check(schema, read, err))
        return NULL;
    ColumnRole *roles = NEW_ARRAY(arena, ColumnRole, schema->fields.len);
    RecordFormat *format = NEW(arena, RecordFormat, type, { read, schema, roles });
    for (int i = 0; i < schema->fields.len; i++)
        if ((roles[i] = rows_role_of(read, &schema->fields.items[i])) == ROLE_DATA)
            PUSH(arena, format->columns, schema->fields.items[i].name);
    return format;
}

RecordParser *record_parser_new(Arena *arena, const RecordFormat *format)
{
    const ReadOptions *options = format->rules.options;
    RecordParser *parser = NEW(arena, RecordParser, format, rows_new(arena, &format->rules));
    if (options->format == FORMAT_JSON) {
        json_lexer_init(arena, &parser->lexer, &options->json);
        parser->json = json_decoder_new(arena, parser->rows, &parser->lexer);
    } else {
        parser->dialect = record_dialect(options);
        parser->dialect.width = format->columns.len;
        parser->record = csv_record_new(arena);
        parser->csv = csv_decoder_new(arena, parser->rows);
        csv_decoder_map(parser->csv, format->columns);
    }
    return parser;
}

/* Spark takes a lone object as an array of one. */
static const char *bracket(RecordParser *parser, const char *at)
{
    const char *end = json_skip(&parser->lexer, at, 0);
    if (!end)
        return at;
    g_autofree char *array = g_strdup_printf("[%.*s]", (int)(end - at), at);
    size_t length = strlen(array);
    at = pad(parser->rows->heap, array, length);
    json_lexer_start(&parser->lexer, at, length, true);
    return at;
}

/* Makes no row of blank text. */
static bool parse_json(RecordParser *parser, const char *text, size_t length, Error *err)
{
    JsonLexer *lexer = &parser->lexer;
    const Type *type = parser->format->type;
    const char *padded = pad(parser->rows->heap, text, length);
    Rows *rows = parser->rows;
    int64_t row = rows->root.rows;
    json_lexer_start(lexer, padded, length, true);
    const char *at = json_space(lexer, padded);
    if (at == lexer->end)
        return true;
    if (type->kind == T_ARRAY && type->element->kind == T_STRUCT && *at == '{')
        at = bracket(parser, at);
    if (type->kind != T_STRUCT)
        at = json_decode_column(parser->json, at);
    else if (*at == '{')
        at = json_decode_record(parser->json, at);
    else
        at = json_fail(lexer, at, "a JSON object was expected");
    if (at)
        return rows_settle(rows, text, text + length, err);
    if (!rows->corrupt_column)
        parser->dropped(parser->dropped_data, text, length, lexer->problem);
    return rows_malformed(rows, row, text, text + length, lexer->problem, err);
}

static bool parse_csv(RecordParser *parser, const char *text, size_t length, Error *err)
{
    const char *padded = pad(parser->rows->heap, text, length);
    csv_split(&parser->dialect, padded, padded + length, false, &parser->record);
    csv_decode_record(parser->csv, &parser->record);
    return rows_settle(parser->rows, text, text + length, err);
}

Column *record_parse(RecordParser *parser, const Column *texts, int64_t count,
                     RecordDropped *dropped, void *data, Error *err)
{
    Rows *rows = parser->rows;
    parser->dropped = dropped;
    parser->dropped_data = data;
    rows_clear(rows);
    for (int64_t row = 0; row < count; row++) {
        const Text *text = &VALUES(Text, texts)[row];
        if (!column_is_null(texts, row) &&
            !(parser->json ? parse_json : parse_csv)(parser, text_data(text), text->length, err))
            return NULL;
        if (rows->root.rows == row) {
            rows_pad(rows);
            column_append_null(&rows->root);
        }
    }
    rows_pad(rows);
    return parser->format->type->kind == T_STRUCT ? &rows->root : rows->root.children;
}

static const Type *infer_csv(Arena *arena, const ReadOptions *options, const char *text,
                             size_t length)
{
    CsvDialect dialect = record_dialect(options);
    CsvRecord record = csv_record_new(arena);
    csv_split(&dialect, text, text + length, false, &record);
    Shape *shape = shape_new(arena);
    for (int i = 0; i < MIN(record.cells.len, SHAPE_FIELDS_MAX); i++)
        shape_add(shape_field(shape, csv_unnamed_column(arena, i), i),
                  csv_guess(options, record.cells.items[i]));
    return shape_type(arena, shape, false);
}

const Type *record_infer(Arena *arena, RecordSyntax syntax, const char *text, size_t length,
                         Options options, GTimeZone *zone, Span span, Error *err)
{
    const ReadOptions *read = record_options(arena, syntax, options, zone, span, err);
    if (!read)
        return NULL;
    text = pad(arena, text, length);
    if (syntax == RECORD_CSV)
        return schema_complete(arena, infer_csv(arena, read, text, length), read);
    JsonLexer *lexer = NEW_ARRAY(arena, JsonLexer, 1);
    json_lexer_init(arena, lexer, &read->json);
    json_lexer_start(lexer, text, length, true);
    Shape *shape = shape_new(arena);
    const char *at = json_space(lexer, text);
    if (at < lexer->end && !json_describe(lexer, read, at, shape, 0))
        return fail(err, "MALFORMED_RECORD_IN_PARSING", span, "%s", lexer->problem);
    const Type *seen = shape_type(arena, shape, true), *type = schema_complete(arena, seen, read);
    return seen->kind == T_ARRAY && type->kind != T_ARRAY ? type_array(arena, type) : type;
}
