#include "source/format.h"

#include "base/cursor.h"
#include "source/rows.h"

static const Type string = { T_STRING }, binary = { T_BINARY }, integer = { T_LONG },
                  instant = { T_TIMESTAMP };
static Field line[] = { { "value", &string } };
static Field file[] = { { "path", &string },
                        { "modificationTime", &instant },
                        { "length", &integer },
                        { "content", &binary } };
static const Type text_columns = { T_STRUCT, .fields = { line, G_N_ELEMENTS(line) } };
static const Type binary_columns = { T_STRUCT, .fields = { file, G_N_ELEMENTS(file) } };

static const Format formats[FORMAT_UNKNOWN + 1] = {
    [FORMAT_JSON] = { "json", "json jsonl ndjson", &json_syntax, .last_bytes = "\n}]" },
    [FORMAT_CSV] = { "csv", "csv tsv", &csv_syntax },
    [FORMAT_TEXT] = { "text", "txt text", &text_syntax, &text_columns },
    [FORMAT_BINARY] = { "binaryFile", "", &binary_syntax, &binary_columns, .is_binary = true },
    [FORMAT_PARQUET] = { "parquet", "parquet", .is_binary = true, .last_bytes = "1" },
};

const Format *format_traits(FileFormat format)
{
    return &formats[format];
}

FileFormat format_named(const char *name)
{
    FileFormat format = 0;
    while (format < FORMAT_UNKNOWN && !name_equal(formats[format].name, name))
        format++;
    return format;
}

FileFormat format_with_extension(const char *extension, size_t length)
{
    FileFormat format = 0;
    while (format < FORMAT_UNKNOWN && !is_one_of(extension, length, formats[format].extensions))
        format++;
    return format;
}

const char *format_list(Arena *arena)
{
    Names names = { 0 };
    while (names.len < FORMAT_UNKNOWN - 1)
        PUSH(arena, names, formats[names.len].name);
    return arena_printf(arena, "%s and %s", names_join(arena, names, ", "),
                        formats[names.len].name);
}
