/* base/column.h: values in columns. The layout is DuckDB's, so its vectors are read in place.
 * base/type.h gives each type's form. The value in a NULL row is garbage, as are the rows of
 * a NULL struct's children. */
#pragma once
#include "base/type.h"

typedef __int128 Int128;
typedef unsigned __int128 UInt128;

enum { BATCH_ROWS = 2048, TEXT_INLINE = 12 };

/* A string or binary value. Up to 12 bytes are held inline, padded with zeros. */
typedef union Text {
    struct {
        uint32_t length;
        char bytes[TEXT_INLINE];
    };
    struct {
        uint32_t length_again;
        char prefix[4];
        const char *pointer;
    };
    uint64_t words[2];
} Text;

/* Points into *text when it is short, so take it from a Text that stays where it is. */
static inline const char *text_data(const Text *text)
{
    return text->length <= TEXT_INLINE ? text->bytes : text->pointer;
}

/* Refers to `data` unless it is short. */
static inline Text text_view(const char *data, size_t length)
{
    Text text = { .words = { 0, 0 } };
    text.length = length;
    if (length > TEXT_INLINE) {
        memcpy(text.prefix, data, sizeof text.prefix);
        text.pointer = data;
    } else if (length) {
        memcpy(text.bytes, data, length);
    }
    return text;
}

static inline Text text_copy(Arena *arena, const char *data, size_t length)
{
    return text_view(length > TEXT_INLINE ? memcpy(arena_bytes(arena, length), data, length) : data,
                     length);
}

/* The rows of its child that an array or map holds. */
typedef struct Slice {
    uint64_t offset, length;
} Slice;

typedef struct Column {
    const Type *type;
    int64_t rows;
    void *values;
    uint64_t *validity; /* a set bit per row that is not NULL; may be NULL in a view */
    struct Column *children;
    /* Only in a column made by column_init: */
    int64_t capacity;
    Arena *heap; /* holds the bytes of appended strings until column_clear */
} Column;

#define VALUES(T, column) ((T *)(column)->values)

static inline int column_child_count(const Column *column)
{
    return column->type->element ? 1 : column->type->fields.len;
}

static inline bool column_is_null(const Column *column, int64_t row)
{
    return column->validity && !(column->validity[row >> 6] >> (row & 63) & 1);
}

/* The value of any type that is kept as an integer: also decimals, times and intervals. */
Int128 column_integer(const Column *column, int64_t row);
/* A FLOAT or DOUBLE. */
double column_real(const Column *column, int64_t row);

/* A copy of a value that is kept as Text, with a NUL after it; NULL for a NULL. */
char *column_string(Arena *arena, const Column *column, int64_t row);

/* Building. A column's memory is freed with the arena that it was made in. */
void column_init(Arena *arena, Column *column, const Type *type);
/* Empties it for reuse. */
void column_clear(Column *column);
/* Drops the rows from `rows` on, in the children too. */
void column_truncate(Column *column, int64_t rows);
/* Makes room for `rows` rows in all; rows not yet written count as valid. */
void column_reserve(Column *column, int64_t rows);

/* Marks an existing row of this column alone. */
static inline void column_set_null(Column *column, int64_t row)
{
    column->validity[row >> 6] &= ~(UINT64_C(1) << (row & 63));
}

/* Adds a valid row whose value the caller writes. For a struct, append to each child too. */
static inline int64_t column_append_row(Column *column)
{
    if (G_UNLIKELY(column->rows == column->capacity))
        column_reserve(column, column->rows + 1);
    return column->rows++;
}

#define APPEND(T, column, value)                                                                   \
    do {                                                                                           \
        T appended_ = (value);                                                                     \
        int64_t row_ = column_append_row(column);                                                  \
        VALUES(T, column)[row_] = appended_;                                                       \
    } while (0)

void column_append_null(Column *column);
void column_append_integer(Column *column, Int128 value);
void column_append_real(Column *column, double value);
void column_append_text(Column *column, const char *data, size_t length);
/* A NULL pointer appends NULL. */
void column_append_string(Column *column, const char *string);
/* An array or map of the child's rows from `first` to its last. */
void column_append_slice(Column *column, int64_t first);
/* A deep copy of one value of the same type. */
void column_append_from(Column *column, const Column *from, int64_t row);
/* The same for its first rows. */
void column_append_all(Column *column, const Column *from, int64_t rows);
/* The same for the listed rows, except that a column of strings refers to those of `from`. */
void column_append_picked(Column *column, const Column *from, const int32_t *rows, int64_t count);

typedef struct Batch {
    int64_t rows;
    int width;
    Column *columns;
} Batch;

/* An empty column per field. Set `rows` after appending to them. */
Batch *batch_new(Arena *arena, const Type *schema);
void batch_clear(Batch *batch);
void batch_append_all(Batch *batch, const Batch *from);
