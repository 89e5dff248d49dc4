/* base/json.h: the members of JSON documents. A missing object or member is taken as null. */
#pragma once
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
