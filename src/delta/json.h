/* delta/json.h: reading the members of the log's JSON objects. Private to delta/.
 * A missing object or member is taken as null. */
#pragma once
#include "base/json.h"
#include "base/names.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* NULL unless the text is one whole JSON object. The caller releases it. */
json_object *delta_json_parse(const char *text, size_t length);
const char *delta_json_print(Arena *arena, json_object *object);

static inline const char *member_text(Arena *arena, json_object *object, const char *key)
{
    return arena_strdup(arena, json_string(object, key));
}

static inline bool member_flag(json_object *object, const char *key, bool fallback)
{
    return json_member(object, key) ? json_boolean(object, key) : fallback;
}

Names member_names(Arena *arena, json_object *object, const char *key);
Options member_options(Arena *arena, json_object *object, const char *key);

/* Appends a string, or null for NULL. */
void delta_json_text(GString *out, const char *text);
/* Appends `"key":`, after a comma unless it is the object's first. */
void delta_json_key(GString *out, const char *key);
