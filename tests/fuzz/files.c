/* files.c: an input is a line of options, as `key=value;key=value`, and then a JSON or CSV file.
 * Its schema is inferred, and its rows are read. */
#include "fuzz.h"

#include "base/json_tree.h"
#include "base/variant.h"
#include "base/zone.h"
#include "source/scan.h"
#include "sql/parse.h"

static Options read_options(Arena *arena, Bytes line)
{
    Options options = { 0 };
    while (line.length && bytes_are_utf8(line)) {
        Bytes value = fuzz_take_until(&line, ";"), key = fuzz_take_until(&value, "=");
        options_set(arena, &options, arena_strndup(arena, key.data, key.length),
                    arena_strndup(arena, value.data, value.length));
    }
    return options;
}

static void check_rejected([[maybe_unused]] void *data, const RejectedRecord *record)
{
    REQUIRE(record->line > 0 && g_utf8_validate(record->text, -1, NULL));
}

static void check_column(const Column *column, int64_t rows)
{
    REQUIRE(column->rows >= rows);
    fuzz_read_column(column, rows);
    for (int64_t row = 0; column->type->kind == T_STRING && row < rows; row++)
        REQUIRE(column_is_null(column, row) || bytes_are_utf8(column_bytes(column, row)));
}

/* `unwanted` has a bit for each of the first columns that is left out. */
static bool read_rows(Arena *arena, FileSource *source, uint8_t unwanted, Error *err)
{
    int width = file_scan_schema(arena, source)->fields.len;
    bool *wanted = NEW_ARRAY(arena, bool, width);
    for (int i = 0; i < width; i++)
        wanted[i] = i >= CHAR_BIT || !(unwanted >> i & 1);
    file_source_on_reject(source, check_rejected, NULL);
    FileScan *scan = file_scan_start(arena, source, wanted);
    Arena *own = arena_child(arena);
    void *local = NULL;
    const Batch *batch;
    while (file_scan_next(scan, own, &local, &batch, err)) {
        if (!batch)
            return true;
        for (int i = 0; i < width; i++)
            if (wanted[i])
                check_column(&batch->columns[i], batch->rows);
    }
    return false;
}

/* The first two bytes pick the reader's flavour, the size of its blocks, and its columns. */
static Bytes read_file(Arena *arena, const char *format, Bytes input, Error *err)
{
    static char block_size[] = "LOCHAN_BLOCK_SIZE=000000";
    uint8_t choice = fuzz_take_byte(&input), unwanted = fuzz_take_byte(&input);
    g_snprintf(strchr(block_size, '=') + 1, sizeof "000000", "%d", 16 << choice / 3 % 12);
    putenv(block_size);
    FileRequest request = { .flavour = choice % 3,
                            .zone = zone_find("UTC", strlen("UTC")),
                            .options = read_options(arena, fuzz_take_until(&input, "\n")) };
    options_set(arena, &request.options, "format", format);
    request.path = request.shown_path = fuzz_write(arena, "landed", input);
    const char *schema = options_get(request.options, "schema"),
               *hints = options_get(request.options, "schemaHints");
    if (options_get(request.options, "cloudFiles.format") ||
        (schema && !(request.schema = parse_schema(arena, schema, err))) ||
        (request.schema && request.schema->kind != T_STRUCT) ||
        (hints && !parse_schema_hints(arena, hints, &request.hints, err)))
        return input;
    FileSource *source = file_source_open(arena, &request, err);
    REQUIRE((source && read_rows(arena, source, unwanted, err)) || err->code);
    return input;
}

void fuzz_csv(Arena *arena, Bytes input, Error *err)
{
    read_file(arena, "csv", input, err);
}

/* The text also goes to the parsers of the JSON and VARIANT functions. */
void fuzz_json(Arena *arena, Bytes input, Error *err)
{
    Bytes text = read_file(arena, "json", input, err);
    GString *out = arena_string(arena);
    const JsonNode *root = json_tree_parse(arena, text, false);
    if (root)
        json_tree_append(out, root, true);
    Column *variants = NEW_ARRAY(arena, Column, 1);
    column_init(arena, variants, type_of(T_VARIANT));
    if (variant_from_json(variant_builder_new(arena), text, variants))
        fuzz_read_column(variants, 1);
}
