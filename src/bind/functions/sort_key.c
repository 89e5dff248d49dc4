/* Nested values as bytes that compare in Spark's order. */
#include "bind/function.h"

#include <math.h>

static void append_big_endian(GString *key, UInt128 bits, int width)
{
    while (width--)
        g_string_append_c(key, bits >> 8 * width);
}

static void append_real(GString *key, double value)
{
    uint64_t bits;
    value = isnan(value) ? NAN : value + 0.0; /* one NaN, and one zero */
    memcpy(&bits, &value, sizeof bits);
    append_big_endian(key, bits >> 63 ? ~bits : bits | UINT64_C(1) << 63, sizeof bits);
}

static void append_text(GString *key, Bytes text)
{
    for (size_t i = 0; i < text.length; i++) {
        g_string_append_c(key, text.data[i]);
        if (!text.data[i])
            g_string_append_c(key, 1);
    }
    append_big_endian(key, 0, 2);
}

static void append_key(GString *key, const Column *column, int64_t row)
{
    enum { END_OF_ARRAY, ABSENT, PRESENT };
    const Type *type = column->type;
    g_string_append_c(key, column_is_null(column, row) ? ABSENT : PRESENT);
    if (column_is_null(column, row))
        return;
    if (type->element) {
        Slice slice = VALUES(Slice, column)[row];
        for (uint64_t i = 0; i < slice.length; i++)
            append_key(key, column->children, slice.offset + i);
        g_string_append_c(key, END_OF_ARRAY);
    } else if (type->kind == T_STRUCT) {
        for (int i = 0; i < type->fields.len; i++)
            append_key(key, &column->children[i], row);
    } else if (type_is_text(type)) {
        append_text(key, column_bytes(column, row));
    } else if (type_is_real(type)) {
        append_real(key, column_real(column, row));
    } else {
        int width = type_width(type);
        append_big_endian(key, column_integer(column, row) ^ (UInt128)1 << (8 * width - 1), width);
    }
}

static void sort_key_row(KernelCall *call, int64_t row)
{
    append_key(call->buffer, call->args, row);
    kernel_append_buffer(call);
}

Expr *function_sort_key(Arena *arena, Expr *expr)
{
    static const Function sort_key = { "sort_key", .row = sort_key_row };
    return type_is_nested(expr->type) ? APPLY(arena, &sort_key, type_of(T_BINARY), expr) : expr;
}

Expr *function_row_position(Arena *arena)
{
    static const Function position = { "position", .sql = "row_number() OVER ()" };
    return function_apply(arena, &position, type_of(T_LONG), (Exprs){ 0 });
}
