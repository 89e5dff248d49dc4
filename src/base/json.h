/* base/json.h: the members of JSON documents. A missing object or member is taken as null. */
#pragma once
#include "base/names.h"

#include <json-c/json.h>

/* Released with the arena. NULL if the text is NULL or is not JSON. */
static inline json_object *json_parse(Arena *arena, const char *text)
{
    return text ? OWN(arena, json_tokener_parse(text), json_object_put) : NULL;
}

/* Of an array; 0 for anything else. */
static inline size_t json_length(const json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* An array's items as text, which points into the document. */
static inline Names json_names(Arena *arena, const json_object *array)
{
    Names names = { 0 };
    for (size_t i = 0; i < json_length(array); i++)
        PUSH(arena, names, json_object_get_string(json_object_array_get_idx(array, i)));
    return names;
}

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

/* For text from outside: sets its first `most` bytes, made valid UTF-8, or nothing if it is NULL.
 */
static inline void json_set_text(json_object *object, const char *key, const char *text,
                                 size_t most)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, (gssize)strnlen(text, most)) : NULL;
    if (valid)
        json_set_string(object, key, valid);
}

static inline void json_set_integer(json_object *object, const char *key, int64_t value)
{
    json_object_object_add(object, key, json_object_new_int64(value));
}

static inline void json_set_boolean(json_object *object, const char *key, bool value)
{
    json_object_object_add(object, key, json_object_new_boolean(value));
}

/* These add a new, empty member or element, and return it. */
static inline json_object *json_add_object(json_object *object, const char *key)
{
    json_object *member = json_object_new_object();
    json_object_object_add(object, key, member);
    return member;
}

static inline json_object *json_add_array(json_object *object, const char *key)
{
    json_object *member = json_object_new_array();
    json_object_object_add(object, key, member);
    return member;
}

static inline json_object *json_push_object(json_object *array)
{
    json_object *element = json_object_new_object();
    json_object_array_add(array, element);
    return element;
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
