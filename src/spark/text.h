/* spark/text.h: strings, names, types, constants and paths as Spark reads them. */
#pragma once
#include "plan/expr.h"

/* A string literal. With spark_identifier(), the one way that outside text gets into Spark SQL. */
const char *spark_quote(Arena *arena, const char *text, size_t length);
const char *spark_string(Arena *arena, const char *text);
const char *spark_identifier(Arena *arena, const char *name);

/* A struct's fields keep their names in Spark, unless one is empty or not the only such. */
const char *spark_field_name(Arena *arena, const Type *type, int field);
const char *spark_type_sql(Arena *arena, const Type *type);
/* The type with those names, NULL allowed throughout, and no metadata but maybe the field ids. */
const Type *spark_stored_type(Arena *arena, const Type *type, bool with_ids);
const char *spark_cast(Arena *arena, const char *value, const Type *type);

/* Safe as an operand. NULL for a VARIANT that holds an object or an array. */
const char *spark_literal(Arena *arena, const Type *type, const Value *value);

/* A path of the store as Hadoop is given it, and as `_metadata.file_path` gives it back. */
const char *spark_path(Arena *arena, const char *path);
const char *spark_file_uri(Arena *arena, const char *path);
