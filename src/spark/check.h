/* spark/check.h: what in a bound plan Spark cannot compute, or computes otherwise than we do.
 * It needs no cluster and reads no file. */
#pragma once
#include "bind/session.h"

typedef struct SparkFinding {
    bool is_refusal;  /* else the plan runs, but its answer may differ */
    const char *what; /* "the Python function `score`", "approx_count_distinct" */
    const char *why;  /* a clause without a full stop, or NULL */
    Span span;
} SparkFinding;
typedef VEC(SparkFinding) SparkFindings;

/* Each thing once. Refused are, among others, a PLAN_OBSERVE, a PLAN_APPLY, a routine, and a scan
 * of Kafka, of a rate or of kept rows. */
SparkFindings spark_check(Arena *arena, Session *session, const Plan *plan);

/* Fails with UNSUPPORTED_FEATURE for the first refusal, if there is one. */
[[nodiscard]] bool spark_accept(SparkFindings findings, Error *err);
