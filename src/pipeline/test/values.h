/* pipeline/test/values.h: a test's rows as typed columns, or as JSON. */
#pragma once
#include "base/column.h"
#include "pipeline/yaml.h"

/* The type that `seen`, which is VOID at first, must become to hold this value too. */
const Type *values_widen(Arena *arena, const Type *seen, const Yaml *value);
/* The same type with STRING where no value has shown one. */
const Type *values_settle(Arena *arena, const Type *type);

/* A list of maps as rows of that schema. `owner` names the table in errors. */
[[nodiscard]] Batch *values_batch(Arena *arena, const Yaml *rows, const Type *schema,
                                  const char *owner, GTimeZone *zone, Error *err);
/* One value, of any type. */
[[nodiscard]] bool values_append(Column *column, const Yaml *value, const char *owner,
                                 GTimeZone *zone, Error *err);
/* The field that a child of a map is for; -1 on error. */
int values_field(const Type *type, const Yaml *child, const char *owner, Error *err);

/* Numbers keep their digits. */
void values_append_json(GString *out, const Yaml *value);
/* A scalar's text, and any other value as JSON. */
const char *values_text(Arena *arena, const Yaml *value);
