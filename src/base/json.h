/* base/json.h: the members of JSON documents. A missing object or member is taken as null. */
#pragma once
#include "base/names.h"

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

static inline json_object *json_member(const json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

/* Points into the document. */
static inline const char *json_string(const json_object *object, const char *key)
{
    return json_object_get_string(json_member(object, key));
}

static inline int64_t json_integer(const json_object *object, const char *key, int64_t fallback)
{
    return json_member(object, key) ? json_object_get_int64(json_member(object, key)) : fallback;
}

static inline bool json_boolean(const json_object *object, const char *key)
{
    return json_object_get_boolean(json_member(object, key));
}

static inline void json_set_string(json_object *object, const char *key, const char *value)
{
    json_object_object_add(object, key, value ? json_object_new_string(value) : NULL);
}

static inline void json_set_integer(json_object *object, const char *key, int64_t value)
{
    json_object_object_add(object, key, json_object_new_int64(value));
}

static inline void json_set_boolean(json_object *object, const char *key, bool value)
{
    json_object_object_add(object, key, json_object_new_boolean(value));
}

/* A new array, or a new object of strings. */
static inline json_object *json_of_names(Names names)
{
    json_object *array = json_object_new_array();
    EACH (name, names)
        json_object_array_add(array, *name ? json_object_new_string(*name) : NULL);
    return array;
}

static inline json_object *json_of_options(Options options)
{
    json_object *object = json_object_new_object();
    EACH (option, options)
        json_set_string(object, option->key, option->value);
    return object;
}

/* Without spaces. Points into the document. */
static inline const char *json_plain_text(json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

/* The same in the arena; releases the document. */
static inline const char *json_into_text(Arena *arena, json_object *value)
{
    const char *text = arena_strdup(arena, json_plain_text(value));
    json_object_put(value);
    return text;
}
