/* pipeline/test/run.h: runs a pipeline's tests, each in a scratch lakehouse.
 * It sets LOCHAN_HOME, and the process's writes no longer wait for the disk. */
#pragma once
#include "pipeline/pipeline.h"
#include "pipeline/test/suite.h"

/* What the tests of one pipeline share. */
typedef struct Tester Tester;

Tester *tester_new(Arena *arena, const Spec *spec, PythonLoader *load_python);

/* Sets *differences to lines on what is not as expected; with none, the test has passed. Fails if
 * the test cannot be run as it is written. */
[[nodiscard]] bool tester_run(Arena *arena, Tester *tester, const TestCase *test,
                              Names *differences, Error *err);
