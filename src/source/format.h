/* source/format.h: the formats of landing files, and what sets each apart. */
#pragma once
#include "base/type.h"

typedef enum FileFormat {
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_TEXT,
    FORMAT_BINARY,
    FORMAT_PARQUET,
    FORMAT_UNKNOWN, /* read_files goes by the files' names */
} FileFormat;

/* The columns of binaryFile. */
enum { BINARY_PATH, BINARY_MODIFIED, BINARY_LENGTH, BINARY_CONTENT };

typedef struct Format {
    const char *name;
    const char *extensions;      /* with spaces between */
    const struct Syntax *syntax; /* its parser (source/rows.h); NULL if DuckDB reads it */
    const Type *columns;         /* NULL unless they are the same in every file */
    bool is_binary;              /* it has no lines, no encoding and no gzip around it */
    const char *last_bytes;      /* a whole file ends with one of these; NULL for any */
} Format;

/* That of FORMAT_UNKNOWN is all zeros. */
const Format *format_traits(FileFormat format);

/* Whether its columns are inferred from its records. */
static inline bool format_is_inferred(FileFormat format)
{
    return format_traits(format)->syntax && !format_traits(format)->columns;
}

static inline const char *format_name(FileFormat format)
{
    return format_traits(format)->name;
}

/* These give FORMAT_UNKNOWN if there is none such. */
FileFormat format_named(const char *name);
FileFormat format_with_extension(const char *extension, size_t length);
/* "json, csv and text" */
const char *format_list(Arena *arena);
