/* pgwire/result.h: a running statement, whose rows are taken a few at a time.
 * Statements push their rows, so each runs on a thread of its own, which takes turns with the
 * client's: never do both run, and so they share all without locks. */
#pragma once
#include "statement/statement.h"

typedef struct PgResult PgResult;

/* May begin with a NULL schema, so as to do nothing until its rows are asked for. */
typedef bool Producer(void *data, const ResultSink *sink, Error *err);
/* Takes rows [from, to) of the batch. */
typedef bool RowTaker(void *data, const Batch *batch, int64_t from, int64_t to, Error *err);

/* Runs until the columns are known. Freeing the arena stops it. */
[[nodiscard]] PgResult *pg_result_start(Arena *arena, Producer *produce, void *data, Error *err);
/* NULL if the statement has no rows. */
const Type *pg_result_schema(const PgResult *result);
/* Runs on until `most` rows were taken, or the last. Gives their number, or -1. */
[[nodiscard]] int64_t pg_result_take(PgResult *result, int64_t most, RowTaker *take, void *data,
                                     Error *err);
