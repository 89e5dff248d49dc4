/* duck/duck.h: the embedded DuckDB, and how our types and columns look inside it.
 * TIMESTAMP holds both of Spark's timestamps, intervals and VOID are integers, a struct's
 * fields are named f0, f1, ... and a map is a list of structs (f0 the key, f1 the value). */
#pragma once
#include "base/column.h"
#include "base/error.h"

#include <duckdb.h>

typedef struct Duck Duck;

/* Starts nothing until first used. Spills go to a private folder under `scratch`. */
Duck *duck_new(Arena *arena, const char *scratch);
/* One for SQL that others wrote: it can reach no file, and has one thread and little memory. */
Duck *duck_new_sealed(Arena *arena);
/* The same DuckDB, for queries that can be interrupted apart from the parent's others. */
Duck *duck_fork(Arena *arena, const Duck *parent);
/* The one from duck_new(), which outlasts its forks. */
Duck *duck_root(Duck *duck);
/* Both hold for all forks. */
[[nodiscard]] bool duck_set_threads(Duck *duck, int threads, Error *err);
[[nodiscard]] bool duck_set_memory_limit(Duck *duck, int64_t bytes, Error *err);
int duck_threads(const Duck *duck);
int64_t duck_memory_limit(const Duck *duck);
/* For an operator's state, which cannot spill: twice a limit that was set, else most of the
 * machine. */
int64_t duck_room_for_state(const Duck *duck);

/* Calls define(connection, name, data) unless a function `name` was defined before. */
typedef void DuckDefinition(duckdb_connection connection, const char *name, const void *data);
[[nodiscard]] bool duck_define(Duck *duck, const char *name, DuckDefinition *define,
                               const void *data, Error *err);

typedef bool BatchHandler(void *data, const Batch *batch, Error *err);

/* Streams the result, whose columns must have the schema's types, to `handle`. With no handler
 * the rows are discarded. An error whose text is that of error_text() comes back whole, whether
 * from duck_error_text() or from error('[CLASS] message') in SQL. */
[[nodiscard]] bool duck_query(Duck *duck, const char *sql, const Type *schema, BatchHandler *handle,
                              void *data, Error *err);

/* A SELECT that others wrote, ready to be run any number of times, by one thread at a time. */
typedef struct DuckPlan DuckPlan;
/* Each column is cast to the nearest of a few types of ours, which `adjust` may change. */
[[nodiscard]] const DuckPlan *duck_plan(Arena *arena, Duck *duck, const char *sql,
                                        void (*adjust)(Arena *, Field *), Error *err);
const Type *duck_plan_schema(const DuckPlan *plan);
/* As duck_query(). `duck` is any fork of the one that planned it. */
[[nodiscard]] bool duck_plan_run(Duck *duck, const DuckPlan *plan, const Type *schema,
                                 BatchHandler *handle, void *data, Error *err);

/* From any thread: makes the queries that are running fail with OPERATION_CANCELED. */
void duck_interrupt(Duck *duck);
/* The same for good: later queries fail too. Both reach the forks. */
void duck_cancel(Duck *duck);
bool duck_is_cancelled(const Duck *duck);
[[nodiscard]] bool duck_check_cancelled(const Duck *duck, Error *err);
/* For work outside DuckDB: it fails the same way if interruptions have come since it saw that many.
 */
unsigned duck_interruptions(const Duck *duck);
[[nodiscard]] bool duck_check_interrupted(const Duck *duck, unsigned seen, Error *err);
/* The whole result in one batch. */
[[nodiscard]] Batch *duck_collect(Arena *arena, Duck *duck, const char *sql, const Type *schema,
                                  Error *err);

/* What a callback passes to DuckDB's set_error functions. Clears *err; g_free the result. */
char *duck_error_text(Error *err);

/* Appends a string literal. The one way that outside text gets into DuckDB SQL. */
void duck_quote(GString *sql, const char *text, size_t length);
void duck_type_sql(GString *sql, const Type *type);
/* The caller destroys it. */
duckdb_logical_type duck_logical_type(const Type *type);

/* Points *column at a flat vector's memory; children are described in `arena`. */
void duck_view(Arena *arena, duckdb_vector vector, const Type *type, int64_t rows, Column *column);
/* Copies a column into an empty vector. With `borrow`, long strings stay where they are. */
void duck_fill(duckdb_vector vector, const Column *column, bool borrow);
