#include "base/json_rows.h"

#include "base/json.h"

void columns_append_members(Column *columns, const Type *type, json_object *object)
{
    for (int i = 0; i < type->fields.len; i++)
        column_append_json(&columns[i], json_member(object, type->fields.items[i].name));
}

static void append_entries(Column *column, json_object *object)
{
    Column *entries = column->children;
    int64_t first = entries->rows;
    json_object_object_foreach (object, key, value) {
        column_append_row(entries);
        column_append_string(&entries->children[0], key);
        column_append_json(&entries->children[1], value);
    }
    column_append_slice(column, first);
}

void column_append_json(Column *column, json_object *value)
{
    TypeKind kind = column->type->kind;
    bool is_object = json_object_is_type(value, json_type_object);
    if (kind == T_STRING && value) {
        bool is_string = json_object_is_type(value, json_type_string);
        g_autofree char *text = g_utf8_make_valid(
            is_string ? json_object_get_string(value) : json_plain_text(value), -1);
        column_append_string(column, text);
    } else if (kind == T_STRUCT && is_object) {
        column_append_row(column);
        columns_append_members(column->children, column->type, value);
    } else if (kind == T_MAP && is_object) {
        append_entries(column, value);
    } else if (kind == T_ARRAY && json_object_is_type(value, json_type_array)) {
        int64_t first = column->children->rows;
        for (size_t i = 0; i < json_object_array_length(value); i++)
            column_append_json(column->children, json_object_array_get_idx(value, i));
        column_append_slice(column, first);
    } else if (value && !type_is_nested(column->type)) {
        column_append_integer(column, (Int128)json_object_get_int64(value) *
                                          (kind == T_TIMESTAMP ? 1000 : 1));
    } else {
        column_append_null(column);
    }
}
