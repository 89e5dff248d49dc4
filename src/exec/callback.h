/* exec/callback.h: C functions that a query calls for each batch. They take any arguments, NULLs
 * too, of which the first is a handle that says what to do with the others. */
#pragma once
#include "exec/emit.h"

typedef struct Callback {
    const char *name; /* of no other `compute` */
    duckdb_scalar_function_t compute;
    const Type *result;
    bool is_volatile;
} Callback;

/* Writes the call up to and with its handle. The caller adds the rest, and the closing bracket. */
void emit_callback_start(Emitter *out, Callback callback, const void *handle);

static inline void *callback_values(duckdb_data_chunk input, int argument)
{
    return duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, argument));
}

/* The batch must have a row. */
static inline void *callback_handle(duckdb_data_chunk input)
{
    return *(void **)callback_values(input, 0);
}

/* The arguments after the handle, which were written from `exprs`. */
Batch callback_arguments(Arena *arena, duckdb_data_chunk input, Exprs exprs);
/* Fails the query, and clears *err. */
void callback_fail(duckdb_function_info info, Error *err);
