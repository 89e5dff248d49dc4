/* A value starts with a varint that is 0 for NULL. Otherwise that is one more than the length of a
 * string, an array or a map, and 1 for other types. The bytes, elements or fields follow. */
#include "refresh/state/row_bytes.h"

#include <math.h>

Buffer *buffer_new(Arena *arena)
{
    return OWN(arena, NEW_ARRAY(arena, Buffer, 1), buffer_free);
}

static void write_canonical_real(Buffer *out, const Column *column, int64_t row)
{
    double value = column_real(column, row);
    value = isnan(value) ? NAN : value + 0.0;
    if (column->type->kind == T_FLOAT)
        buffer_append(out, &(float){ value }, sizeof(float));
    else
        buffer_append(out, &value, sizeof value);
}

static void write_value(Buffer *out, const Column *column, int64_t row, bool is_key)
{
    const Type *type = column->type;
    if (column_is_null(column, row)) {
        buffer_byte(out, 0);
    } else if (type_is_text(type)) {
        Bytes text = column_bytes(column, row);
        buffer_varint(out, text.length + 1);
        buffer_append(out, text.data, text.length);
    } else if (type->element) {
        Slice slice = VALUES(Slice, column)[row];
        buffer_varint(out, slice.length + 1);
        for (uint64_t i = 0; i < slice.length; i++)
            write_value(out, column->children, slice.offset + i, is_key);
    } else {
        buffer_byte(out, 1);
        for (int i = 0; i < type->fields.len; i++)
            write_value(out, &column->children[i], row, is_key);
        if (is_key && (type->kind == T_FLOAT || type->kind == T_DOUBLE))
            write_canonical_real(out, column, row);
        else if (type->kind != T_STRUCT)
            buffer_append(out, VALUES(char, column) + row * type_width(type), type_width(type));
    }
}

void row_bytes_write(Buffer *out, const Column *column, int64_t row)
{
    write_value(out, column, row, false);
}

void row_bytes_write_key(Buffer *out, const Column *column, int64_t row)
{
    write_value(out, column, row, true);
}

/* `end` may be NULL for bytes that are known to be whole. */
static const char *read_varint(const char *at, const char *end, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && at != end; shift += 7) {
        *value |= (uint64_t)(*at & 0x7f) << shift;
        if (!(*at++ & 0x80))
            return at;
    }
    return NULL;
}

const char *row_bytes_read(const char *at, Column *column)
{
    const Type *type = column->type;
    uint64_t head;
    at = read_varint(at, NULL, &head);
    if (!head--) {
        column_append_null(column);
    } else if (type_is_text(type)) {
        column_append_text(column, at, head);
        at += head;
    } else if (type->element) {
        int64_t first = column->children->rows;
        while (head--)
            at = row_bytes_read(at, column->children);
        column_append_slice(column, first);
    } else if (type->kind == T_STRUCT) {
        column_append_row(column);
        for (int i = 0; i < type->fields.len; i++)
            at = row_bytes_read(at, &column->children[i]);
    } else {
        int64_t row = column_append_row(column), width = type_width(type);
        memcpy(VALUES(char, column) + row * width, at, width);
        at += width;
    }
    return at;
}

void sized_write(Buffer *out, Bytes bytes)
{
    buffer_varint(out, bytes.length);
    buffer_append(out, bytes.data, bytes.length);
}

const char *sized_read(const char *at, const char *end, Bytes *bytes)
{
    uint64_t length;
    if (!(at = read_varint(at, end, &length)) || length > (uint64_t)(end - at))
        return NULL;
    *bytes = (Bytes){ at, length };
    return at + length;
}
