/* write/part_text.c: CSV, JSON and lines of text as a PartFormat. A file is a series of blocks of
 * whole lines. Each block is a gzip member of its own, so that threads compress side by side. */
#include "write/part_format.h"

#include "base/csv_text.h"
#include "store/store.h"

#include <stdatomic.h>
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 20, GZIP_WINDOW = 16 + MAX_WBITS, GZIP_MEMORY = 8, GZIP_LEVEL = 3 };

typedef struct TextLayout {
    const Type *schema;
    const CsvStyle *csv; /* at most one of these two is set */
    const JsonStyle *json;
    const char *line_end;
    const char *encoding; /* NULL for UTF-8 */
    bool header, gzip;
} TextLayout;

typedef struct TextEncoder {
    const TextLayout *layout;
    GString *text, *packed;
    int64_t rows;
} TextEncoder;

typedef struct TextFile {
    StoreWriter *writer;
    atomic_int_least64_t bytes, rows;
} TextFile;

static void *encoder_new(Arena *arena, const void *layout)
{
    return NEW(arena, TextEncoder, layout, arena_string(arena), arena_string(arena));
}

static void encode_row(const TextLayout *layout, GString *out, const Column *columns, int64_t row)
{
    size_t start = out->len;
    if (layout->csv) {
        csv_append_row(out, columns, layout->schema->fields.len, row, layout->csv);
        if (out->len == start) /* as in Spark, since readers pass over a blank line */
            return;
    } else if (layout->json) {
        json_append_row(out, layout->schema, columns, row, layout->json);
    } else if (!column_is_null(columns, row)) {
        const Text *text = &VALUES(Text, columns)[row];
        g_string_append_len(out, text_data(text), text->length);
    }
    g_string_append(out, layout->line_end);
}

static void encode(void *data, const Batch *batch, const uint32_t *rows, int64_t count)
{
    TextEncoder *encoder = data;
    for (int64_t i = 0; i < count; i++)
        encode_row(encoder->layout, encoder->text, batch->columns, rows ? rows[i] : i);
    encoder->rows += count;
}

static int64_t encoder_bytes(const void *data)
{
    const TextEncoder *encoder = data;
    return encoder->rows ? (int64_t)encoder->text->len : -1;
}

static bool encoder_is_full(const void *encoder)
{
    return encoder_bytes(encoder) >= BLOCK_BYTES;
}

static bool convert(GString *text, const char *encoding, Error *err)
{
    g_autoptr(GError) problem = NULL;
    gsize length;
    g_autofree char *converted =
        g_convert(text->str, text->len, encoding, "UTF-8", NULL, &length, &problem);
    if (!converted)
        return fail(err, "MALFORMED_CHARACTER_CODING", NOWHERE, "cannot write the text as %s: %s",
                    encoding, problem->message);
    g_string_append_len(g_string_truncate(text, 0), converted, length);
    return true;
}

static const GString *compress_block(const GString *text, GString *packed)
{
    z_stream deflater = { 0 };
    if (deflateInit2(&deflater, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    g_string_set_size(packed, deflateBound(&deflater, text->len));
    deflater.next_in = (Bytef *)text->str;
    deflater.next_out = (Bytef *)packed->str;
    for (int status = Z_OK; status == Z_OK;) {
        size_t left = text->len - deflater.total_in;
        deflater.avail_in = MIN(left, UINT_MAX);
        deflater.avail_out = MIN(packed->len - deflater.total_out, UINT_MAX);
        status = deflate(&deflater, left == deflater.avail_in ? Z_FINISH : Z_NO_FLUSH);
    }
    g_string_set_size(packed, deflater.total_out);
    deflateEnd(&deflater);
    return packed;
}

static bool flush(void *data, void *encoded, Error *err)
{
    TextFile *file = data;
    TextEncoder *encoder = encoded;
    const TextLayout *layout = encoder->layout;
    if (layout->encoding && !convert(encoder->text, layout->encoding, err))
        return false;
    const GString *block =
        layout->gzip ? compress_block(encoder->text, encoder->packed) : encoder->text;
    bool written = store_write_at(file->writer, atomic_fetch_add(&file->bytes, block->len),
                                  block->str, block->len, err);
    file->rows += encoder->rows;
    encoder->rows = 0;
    g_string_truncate(encoder->text, 0);
    return written;
}

static bool write_header(Arena *arena, const TextLayout *layout, TextFile *file, Error *err)
{
    Fields fields = layout->schema->fields;
    Column *names = NEW_ARRAY(arena, Column, fields.len);
    for (int i = 0; i < fields.len; i++) {
        column_init(arena, &names[i], type_of(T_STRING));
        column_append_string(&names[i], fields.items[i].name);
    }
    TextEncoder *encoder = encoder_new(arena, layout);
    encode_row(layout, encoder->text, names, 0);
    return flush(file, encoder, err);
}

static void *start(Arena *arena, const void *data, StoreWriter *writer, Error *err)
{
    const TextLayout *layout = data;
    TextFile *file = NEW(arena, TextFile, writer);
    return !layout->header || write_header(arena, layout, file, err) ? file : NULL;
}

static int64_t size(void *file)
{
    return ((TextFile *)file)->bytes;
}

static const ParquetSummary *finish(Arena *arena, void *data, Error *err)
{
    TextFile *file = data;
    return store_finish(file->writer, err) ? NEW(arena, ParquetSummary, file->bytes, file->rows)
                                           : NULL;
}

static bool check_columns(Arena *arena, const char *format, const Type *schema, Error *err)
{
    bool is_text = name_equal(format, "text");
    if (is_text && schema->fields.len != 1)
        return fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", NOWHERE,
                    "the text format takes a single column, and there are %d", schema->fields.len);
    EACH (field, schema->fields) {
        const Type *type = field->type;
        if (is_text ? type->kind != T_STRING
                    : name_equal(format, "csv") &&
                          (type_is_nested(type) || type_is_encoded(type) || type->kind == T_VOID)) {
            fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", NOWHERE,
                 "the format %s cannot hold the column %s of the type %s", format,
                 name_quote(arena, field->name), type_sql(arena, type));
            return error_hint(err, "Cast it to a string, or use to_json.");
        }
    }
    return true;
}

/* The options of all three formats. */
static bool read_file_option(Arena *arena, TextLayout *layout, Option option, Options *rest,
                             Error *err)
{
    const char *key = option.key, *value = option.value;
    bool valid = true;
    if (name_equal(key, "compression") || name_equal(key, "codec")) {
        layout->gzip = name_equal(value, "gzip") || g_str_has_suffix(value, ".GzipCodec");
        valid = layout->gzip || name_equal(value, "none") || name_equal(value, "uncompressed");
    } else if (name_equal(key, "encoding") || name_equal(key, "charset")) {
        layout->encoding = name_equal(value, "UTF-8") || name_equal(value, "UTF8") ? NULL : value;
        /* Each block of these would start with a byte order mark. */
        valid = names_find(VEC_OF(arena, Names, "UTF-16", "UTF16", "UTF-32", "UTF32"), value) < 0;
    } else if (name_equal(key, "lineSep")) {
        valid = *(layout->line_end = value);
    } else if (name_equal(key, "header")) {
        valid = name_equal(value, "true") || name_equal(value, "false");
        layout->header = layout->csv && name_equal(value, "true");
    } else {
        PUSH(arena, *rest, option);
    }
    return valid || fail_unsupported(err, NOWHERE,
                                     arena_printf(arena, "writing with %s = '%s'", key, value));
}

const PartFormat *part_format_text(Arena *arena, const char *name, const Type *schema,
                                   Options options, GTimeZone *zone, Options *rest, Error *err)
{
    TextLayout *layout = NEW(arena, TextLayout, schema, .line_end = "\n");
    Options others = { 0 };
    if (!check_columns(arena, name, schema, err))
        return NULL;
    if (name_equal(name, "csv")) {
        if (!(layout->csv = csv_style_new(arena, options, zone, &others, err)))
            return NULL;
    } else if (name_equal(name, "json")) {
        JsonStyle *style = NEW(arena, JsonStyle, zone);
        if (!json_style_read(arena, options, style, &others, err))
            return NULL;
        layout->json = style;
    } else {
        others = options;
    }
    EACH (option, others)
        if (!read_file_option(arena, layout, *option, rest, err))
            return NULL;
    const char *extension = arena_printf(arena, ".%s%s",
                                         layout->csv    ? "csv"
                                         : layout->json ? "json"
                                                        : "txt",
                                         layout->gzip ? ".gz" : "");
    return NEW(arena, PartFormat, layout, extension, encoder_new, encode, encoder_bytes,
               encoder_is_full, start, flush, size, finish);
}
