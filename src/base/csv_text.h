/* base/csv_text.h: writes rows as CSV, the way Spark does. */
#pragma once
#include "base/json_text.h"

typedef struct CsvStyle {
    JsonStyle times;
    const char *separator, *null_value, *empty_value;
    char quote, escape, escape_escape, comment;
    bool quote_all, quote_quotes, trim_left, trim_right;
    bool needs_quotes[256]; /* for a byte in a value, besides the separator */
} CsvStyle;

/* From Spark's options for writing. Those that it does not know are added to *rest. */
[[nodiscard]] CsvStyle *csv_style_new(Arena *arena, Options options, GTimeZone *zone, Options *rest,
                                      Error *err);

/* The separator that the option `sep` stands for; NULL if it cannot be one. */
const char *csv_separator(Arena *arena, const char *option);

/* One row, without a line break. */
void csv_append_row(GString *out, const Column *columns, int width, int64_t row,
                    const CsvStyle *style);
