#include "base/column.h"

/* DuckDB aligns its 16-byte integers to 8 bytes only. */
typedef Int128 LooseInt128 __attribute__((aligned(8)));

Int128 column_integer(const Column *column, int64_t row)
{
    switch (type_width(column->type)) {
    case 1:
        return VALUES(int8_t, column)[row];
    case 2:
        return VALUES(int16_t, column)[row];
    case 4:
        return VALUES(int32_t, column)[row];
    case 8:
        return VALUES(int64_t, column)[row];
    default:
        return VALUES(LooseInt128, column)[row];
    }
}

double column_real(const Column *column, int64_t row)
{
    return column->type->kind == T_FLOAT ? VALUES(float, column)[row] : VALUES(double, column)[row];
}

char *column_string(Arena *arena, const Column *column, int64_t row)
{
    const Text *text = &VALUES(Text, column)[row];
    return column_is_null(column, row) ? NULL : arena_strndup(arena, text_data(text), text->length);
}

static void release_buffers(void *handle)
{
    Column *column = handle;
    g_free(column->values);
    g_free(column->validity);
}

void column_init(Arena *arena, Column *column, const Type *type)
{
    *column = (Column){ .type = type, .heap = type_is_text(type) ? arena_child(arena) : NULL };
    arena_own(arena, column, release_buffers);
    int children = column_child_count(column);
    column->children = children ? NEW_ARRAY(arena, Column, children) : NULL;
    for (int i = 0; i < children; i++)
        column_init(arena, &column->children[i],
                    type->element ? type->element : type->fields.items[i].type);
}

void column_reserve(Column *column, int64_t rows)
{
    if (rows <= column->capacity)
        return;
    int64_t capacity = (MAX(rows, column->capacity * 2) + 63) & ~INT64_C(63);
    column->values = memory_resize(column->values, capacity * type_width(column->type));
    column->validity = g_realloc(column->validity, capacity / 8);
    memset(column->validity + column->capacity / 64, 0xff, (capacity - column->capacity) / 8);
    column->capacity = capacity;
}

void column_truncate(Column *column, int64_t rows)
{
    if (column->type->kind == T_STRUCT) {
        for (int i = 0; i < column->type->fields.len; i++)
            column_truncate(&column->children[i], rows);
    } else if (column->type->element && rows <= column->rows) {
        Slice last = rows ? VALUES(Slice, column)[rows - 1] : (Slice){ 0 };
        column_truncate(column->children, last.offset + last.length);
    }
    if (rows >= column->rows)
        return;
    int64_t word = rows >> 6;
    column->validity[word] |= ~UINT64_C(0) << (rows & 63);
    memset(column->validity + word + 1, 0xff, (((column->rows - 1) >> 6) - word) * 8);
    column->rows = rows;
}

static void reset_heaps(Column *column)
{
    if (column->heap)
        arena_reset(column->heap);
    for (int i = 0; i < column_child_count(column); i++)
        reset_heaps(&column->children[i]);
}

void column_clear(Column *column)
{
    column_truncate(column, 0);
    reset_heaps(column);
}

void column_append_null(Column *column)
{
    int64_t row = column_append_row(column);
    column_set_null(column, row);
    if (column->type->element) {
        VALUES(Slice, column)[row] = (Slice){ column->children->rows, 0 };
    } else if (column->type->kind == T_STRUCT) {
        for (int i = 0; i < column->type->fields.len; i++)
            column_append_null(&column->children[i]);
    } else {
        int width = type_width(column->type);
        memset(VALUES(char, column) + row * width, 0, width);
    }
}

void column_append_integer(Column *column, Int128 value)
{
    switch (type_width(column->type)) {
    case 1:
        APPEND(int8_t, column, value);
        break;
    case 2:
        APPEND(int16_t, column, value);
        break;
    case 4:
        APPEND(int32_t, column, value);
        break;
    case 8:
        APPEND(int64_t, column, value);
        break;
    default:
        APPEND(Int128, column, value);
    }
}

void column_append_real(Column *column, double value)
{
    if (column->type->kind == T_FLOAT)
        APPEND(float, column, value);
    else
        APPEND(double, column, value);
}

void column_append_text(Column *column, const char *data, size_t length)
{
    APPEND(Text, column, text_copy(column->heap, data, length));
}

void column_append_string(Column *column, const char *string)
{
    if (string)
        column_append_text(column, string, strlen(string));
    else
        column_append_null(column);
}

void column_append_slice(Column *column, int64_t first)
{
    APPEND(Slice, column, ((Slice){ first, column->children->rows - first }));
}

void column_append_from(Column *column, const Column *from, int64_t row)
{
    const Type *type = column->type;
    if (column_is_null(from, row)) {
        column_append_null(column);
    } else if (type_is_text(type)) {
        const Text *text = &VALUES(Text, from)[row];
        column_append_text(column, text_data(text), text->length);
    } else if (type->element) {
        Slice slice = VALUES(Slice, from)[row];
        int64_t first = column->children->rows;
        for (uint64_t i = 0; i < slice.length; i++)
            column_append_from(column->children, from->children, slice.offset + i);
        column_append_slice(column, first);
    } else if (type->kind == T_STRUCT) {
        column_append_row(column);
        for (int i = 0; i < type->fields.len; i++)
            column_append_from(&column->children[i], &from->children[i], row);
    } else {
        int64_t width = type_width(type), to = column_append_row(column);
        memcpy(VALUES(char, column) + to * width, VALUES(char, from) + row * width, width);
    }
}

Batch *batch_new(Arena *arena, const Type *schema)
{
    int width = schema->fields.len;
    Batch *batch = NEW(arena, Batch, .width = width, .columns = NEW_ARRAY(arena, Column, width));
    for (int i = 0; i < width; i++)
        column_init(arena, &batch->columns[i], schema->fields.items[i].type);
    return batch;
}

void batch_clear(Batch *batch)
{
    batch->rows = 0;
    for (int i = 0; i < batch->width; i++)
        column_clear(&batch->columns[i]);
}

void column_append_all(Column *column, const Column *from, int64_t rows)
{
    int64_t first = column->rows;
    column_reserve(column, first + rows);
    if (type_is_nested(column->type)) {
        for (int64_t row = 0; row < rows; row++)
            column_append_from(column, from, row);
        return;
    }
    size_t width = type_width(column->type);
    char *values = memcpy(VALUES(char, column) + first * width, from->values, rows * width);
    column->rows += rows;
    for (int64_t row = 0; from->validity && row < rows; row++)
        if (column_is_null(from, row)) {
            column_set_null(column, first + row);
            memset(values + row * width, 0, width);
        }
    Text *texts = type_is_text(column->type) ? (Text *)values : NULL;
    for (int64_t row = 0; texts && row < rows; row++)
        if (texts[row].length > TEXT_INLINE)
            texts[row] = text_copy(column->heap, texts[row].pointer, texts[row].length);
}

void column_append_picked(Column *column, const Column *from, const int32_t *rows, int64_t count)
{
    int64_t first = column->rows;
    int width = type_width(column->type);
    column_reserve(column, first + count);
    if (type_is_nested(column->type) || (width != sizeof(Text) && width != sizeof(int64_t))) {
        for (int64_t i = 0; i < count; i++)
            column_append_from(column, from, rows[i]);
        return;
    }
    column->rows += count;
    for (int64_t i = 0; i < count; i++) {
        if (width == sizeof(Text))
            VALUES(Text, column)[first + i] = VALUES(Text, from)[rows[i]];
        else
            VALUES(int64_t, column)[first + i] = VALUES(int64_t, from)[rows[i]];
        if (column_is_null(from, rows[i]))
            column_set_null(column, first + i);
    }
}

void batch_append_all(Batch *batch, const Batch *from)
{
    for (int i = 0; from->rows && i < batch->width; i++)
        column_append_all(&batch->columns[i], &from->columns[i], from->rows);
    batch->rows += from->rows;
}
