/* refresh/state/row_bytes.h: values of any type as bytes, for an operator's keys and state.
 * A row is its values one after another. Saved state holds these bytes, so they must not change. */
#pragma once
#include "bind/kernel.h"
#include "parquet/buffer.h"

/* Appends one value. */
void row_bytes_write(Buffer *out, const Column *column, int64_t row);
/* The same, but values that group together get equal bytes: there is one zero and one NaN. */
void row_bytes_write_key(Buffer *out, const Column *column, int64_t row);

static inline void row_bytes_write_keys(Buffer *out, const Column *columns, int count, int64_t row)
{
    for (int i = 0; i < count; i++)
        row_bytes_write_key(out, &columns[i], row);
}

/* Appends the value that starts at `at` to a column of its type, and returns where it ends. */
const char *row_bytes_read(const char *at, Column *column);

/* Bytes after their length, and back. Reading gives where they end, or NULL if that is past `end`.
 */
void sized_write(Buffer *out, Bytes bytes);
const char *sized_read(const char *at, const char *end, Bytes *bytes);

static inline Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){ buffer->bytes ? (const char *)buffer->bytes : "", buffer->length };
}

/* A buffer that is freed with the arena. */
Buffer *buffer_new(Arena *arena);
