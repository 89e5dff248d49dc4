/* Our types and columns as DuckDB's types and vectors. */
#include "duck/duck.h"

static const struct {
    duckdb_type id;
    const char *sql;
} plain_types[T_KIND_COUNT] = {
    [T_VOID] = { DUCKDB_TYPE_INTEGER, "INTEGER" },
    [T_BOOLEAN] = { DUCKDB_TYPE_BOOLEAN, "BOOLEAN" },
    [T_BYTE] = { DUCKDB_TYPE_TINYINT, "TINYINT" },
    [T_SHORT] = { DUCKDB_TYPE_SMALLINT, "SMALLINT" },
    [T_INT] = { DUCKDB_TYPE_INTEGER, "INTEGER" },
    [T_LONG] = { DUCKDB_TYPE_BIGINT, "BIGINT" },
    [T_FLOAT] = { DUCKDB_TYPE_FLOAT, "FLOAT" },
    [T_DOUBLE] = { DUCKDB_TYPE_DOUBLE, "DOUBLE" },
    [T_STRING] = { DUCKDB_TYPE_VARCHAR, "VARCHAR" },
    [T_BINARY] = { DUCKDB_TYPE_BLOB, "BLOB" },
    [T_VARIANT] = { DUCKDB_TYPE_BLOB, "BLOB" },
    [T_CALENDAR] = { DUCKDB_TYPE_BLOB, "BLOB" },
    [T_DATE] = { DUCKDB_TYPE_DATE, "DATE" },
    [T_TIMESTAMP_NTZ] = { DUCKDB_TYPE_TIMESTAMP, "TIMESTAMP" },
    [T_TIMESTAMP] = { DUCKDB_TYPE_TIMESTAMP, "TIMESTAMP" },
    [T_YEAR_MONTH] = { DUCKDB_TYPE_INTEGER, "INTEGER" },
    [T_DAY_TIME] = { DUCKDB_TYPE_BIGINT, "BIGINT" },
};

void duck_type_sql(GString *sql, const Type *type)
{
    if (type->kind == T_DECIMAL) {
        g_string_append_printf(sql, "DECIMAL(%d,%d)", type->precision, type->scale);
    } else if (type->element) {
        duck_type_sql(sql, type->element);
        g_string_append(sql, "[]");
    } else if (type->kind == T_STRUCT) {
        /* DuckDB has no empty struct, so that one gets a field that nobody reads. */
        g_string_append(sql, type->fields.len ? "STRUCT(" : "STRUCT(f0 INTEGER");
        for (int i = 0; i < type->fields.len; i++) {
            g_string_append_printf(sql, "%sf%d ", i ? ", " : "", i);
            duck_type_sql(sql, type->fields.items[i].type);
        }
        g_string_append_c(sql, ')');
    } else {
        g_string_append(sql, plain_types[type->kind].sql);
    }
}

static duckdb_logical_type struct_type(Fields fields)
{
    g_autoptr(Arena) arena = arena_new();
    int count = MAX(fields.len, 1);
    duckdb_logical_type *types = NEW_ARRAY(arena, duckdb_logical_type, count);
    const char **names = NEW_ARRAY(arena, const char *, count);
    for (int i = 0; i < count; i++) {
        types[i] = duck_logical_type(fields.len ? fields.items[i].type : type_of(T_INT));
        names[i] = arena_printf(arena, "f%d", i);
    }
    duckdb_logical_type result = duckdb_create_struct_type(types, names, count);
    for (int i = 0; i < count; i++)
        duckdb_destroy_logical_type(&types[i]);
    return result;
}

duckdb_logical_type duck_logical_type(const Type *type)
{
    if (type->kind == T_DECIMAL)
        return duckdb_create_decimal_type(type->precision, type->scale);
    if (type->kind == T_STRUCT)
        return struct_type(type->fields);
    if (!type->element)
        return duckdb_create_logical_type(plain_types[type->kind].id);
    duckdb_logical_type element = duck_logical_type(type->element);
    duckdb_logical_type list = duckdb_create_list_type(element);
    duckdb_destroy_logical_type(&element);
    return list;
}

void duck_view(Arena *arena, duckdb_vector vector, const Type *type, int64_t rows, Column *column)
{
    *column = (Column){ .type = type,
                        .rows = rows,
                        .values = duckdb_vector_get_data(vector),
                        .validity = duckdb_vector_get_validity(vector) };
    if (!type_is_nested(type))
        return;
    column->children = NEW_ARRAY(arena, Column, column_child_count(column));
    if (type->element)
        duck_view(arena, duckdb_list_vector_get_child(vector), type->element,
                  duckdb_list_vector_get_size(vector), column->children);
    for (int i = 0; i < type->fields.len; i++)
        duck_view(arena, duckdb_struct_vector_get_child(vector, i), type->fields.items[i].type,
                  rows, &column->children[i]);
}

static void fill_validity(duckdb_vector vector, const Column *column)
{
    int64_t words = column->validity ? (column->rows + 63) / 64 : 0, full = 0;
    while (full < words && column->validity[full] == UINT64_MAX)
        full++;
    if (full == words)
        return;
    duckdb_vector_ensure_validity_writable(vector);
    memcpy(duckdb_vector_get_validity(vector), column->validity, words * sizeof(uint64_t));
}

static inline bool is_long_string(const Column *column, int64_t row)
{
    return VALUES(Text, column)[row].length > TEXT_INLINE && !column_is_null(column, row);
}

/* Each call of DuckDB costs more than a copy, so it is given many strings as one. Returns the row
 * after the last that was taken. */
static int64_t copy_run(duckdb_vector vector, const Column *column, int64_t first)
{
    char run[32 << 10];
    const Text *from = VALUES(Text, column);
    int64_t end = first;
    size_t size = 0;
    for (; end < column->rows; end++) {
        if (!is_long_string(column, end))
            continue;
        if (size + from[end].length > sizeof run)
            break;
        memcpy(run + size, from[end].pointer, from[end].length);
        size += from[end].length;
    }
    duckdb_unsafe_vector_assign_string_element_len(vector, first, size ? run : from[first].pointer,
                                                   size ?: from[first].length);
    Text *to = duckdb_vector_get_data(vector);
    const char *copied = to[first].pointer;
    for (int64_t row = first; row < end; row++)
        if (is_long_string(column, row)) {
            to[row] = from[row];
            to[row].pointer = copied;
            copied += from[row].length;
        }
    return MAX(end, first + 1);
}

static void copy_long_strings(duckdb_vector vector, const Column *column)
{
    for (int64_t row = 0; row < column->rows;)
        row = is_long_string(column, row) ? copy_run(vector, column, row) : row + 1;
}

void duck_fill(duckdb_vector vector, const Column *column, bool borrow)
{
    const Type *type = column->type;
    if (!column->rows)
        return;
    fill_validity(vector, column);
    if (type->kind != T_STRUCT)
        memcpy(duckdb_vector_get_data(vector), column->values, column->rows * type_width(type));
    if (type_is_text(type) && !borrow)
        copy_long_strings(vector, column);
    if (type->element) {
        duckdb_list_vector_reserve(vector, column->children->rows);
        duckdb_list_vector_set_size(vector, column->children->rows);
        duck_fill(duckdb_list_vector_get_child(vector), column->children, borrow);
    }
    for (int i = 0; i < type->fields.len; i++)
        duck_fill(duckdb_struct_vector_get_child(vector, i), &column->children[i], borrow);
}

void duck_quote(GString *sql, const char *text, size_t length)
{
    bool has_nul = length && memchr(text, '\0', length);
    g_string_append(sql, has_nul ? "('" : "'");
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\'')
            g_string_append(sql, "''");
        else if (text[i] == '\0')
            g_string_append(sql, "' || chr(0) || '");
        else
            g_string_append_c(sql, text[i]);
    }
    g_string_append(sql, has_nul ? "')" : "'");
}
