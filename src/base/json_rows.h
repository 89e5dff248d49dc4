/* base/json_rows.h: JSON documents as the values of columns. */
#pragma once
#include "base/column.h"

#include <json-c/json.h>

/* As the Delta log has it: a time is in milliseconds. A value of another shape is taken as NULL. */
void column_append_json(Column *column, json_object *value);
/* Appends to each of the columns the member that the struct type names for it. */
void columns_append_members(Column *columns, const Type *type, json_object *object);
