/* pipeline/test/results.h: compares a table with what a test expects of it. */
#pragma once
#include "pipeline/pipeline.h"
#include "pipeline/test/suite.h"

typedef struct Subject {
    const Expected *expected;
    const Dataset *named; /* by the test */
    const Dataset *table; /* that has its rows, which for a view is one that was added */
    const Error *failure; /* that kept it from being refreshed, or NULL */
} Subject;

/* After an update: adds lines for what is not as expected. Fails if the test is at fault. */
[[nodiscard]] bool results_check(Arena *arena, Pipeline *pipeline, const Subject *subject,
                                 Names *lines, Error *err);
