/* cli/output.h: prints a statement's rows on stdout as they come. */
#pragma once
#include "statement/statement.h"

typedef enum OutputFormat {
    OUTPUT_TABLE,
    OUTPUT_CSV,
    OUTPUT_JSON,
    OUTPUT_PLAIN, /* values with " | " between them */
    OUTPUT_NONE,
} OutputFormat;

typedef struct Output Output;

/* For one statement. Times are shown in `zone`. */
Output *output_new(Arena *arena, OutputFormat format, GTimeZone *zone);
ResultSink output_sink(Output *output);
/* Prints what was held back. Leave it out after a failure, so that no result looks whole. */
[[nodiscard]] bool output_finish(Output *output, Error *err);
