/* pipeline/test/suite.h: a project's tests, as docs/testing.md describes their files.
 * Rows are a YAML list of maps, however they were written. Names still hold their ${keys}. */
#pragma once
#include "base/type.h"
#include "pipeline/spec.h"
#include "pipeline/yaml.h"

#define TEST_INVALID "PIPELINE_TEST_INVALID"

typedef enum InputKind { INPUT_TABLE, INPUT_FILES, INPUT_TOPIC } InputKind;

typedef struct TestInput {
    InputKind kind;
    const char *name;
    Span span;
    const Yaml *rows; /* NULL for a file that is given as text */
    const char *text;
    const Type *schema; /* of some columns, or NULL */
    bool replaces;
    bool is_shared; /* by all tests of its file, not all of which need read it */
} TestInput;
typedef VEC(TestInput) TestInputs;

/* What is not written is NULL, and for the count, -1. */
typedef struct Expected {
    const char *name;
    Span span;
    const Yaml *rows, *contains, *rejected, *expectations, *fails;
    int64_t count;
} Expected;

typedef struct TestRun {
    TestInputs inputs;
    VEC(Expected) expected;
    Settings configuration; /* with those of the file, the test and the earlier runs */
    const Yaml *now;
    Names full_refresh;
} TestRun;

typedef struct TestCase {
    const char *file, *name;
    Span span;
    VEC(const Yaml *) setup;
    VEC(TestRun) runs;
    Error fault; /* in how it is written. A file that cannot be read is one such test */
} TestCase;
typedef VEC(TestCase *) TestCases;

/* Those in the folder `tests` beside the spec, which must have some. */
[[nodiscard]] bool suite_read(Arena *arena, const Spec *spec, TestCases *cases, Error *err);

/* A whole number from 0 up; -1 on error. */
int64_t suite_count(const Yaml *value, Error *err);
