#include "delta/json.h"

#include "base/json_text.h"

/* A level of a schema takes up to three. */
enum { MAX_DEPTH = 1000 };

json_object *delta_json_parse(const char *text, size_t length)
{
    json_tokener *tokener = json_tokener_new_ex(MIN(length / 2 + 2, MAX_DEPTH));
    json_object *object = json_tokener_parse_ex(tokener, text, MIN(length, INT_MAX));
    bool whole = json_tokener_get_parse_end(tokener) == length;
    json_tokener_free(tokener);
    if (whole && json_object_is_type(object, json_type_object))
        return object;
    json_object_put(object);
    return NULL;
}

const char *delta_json_print(Arena *arena, json_object *object)
{
    int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
    return arena_strdup(arena, json_object_to_json_string_ext(object, flags));
}

Names member_names(Arena *arena, json_object *object, const char *key)
{
    Names names = { 0 };
    json_object *array = json_member(object, key);
    for (size_t i = 0; i < json_length(array); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(array, i));
        PUSH(arena, names, arena_strdup(arena, name ? name : ""));
    }
    return names;
}

Options member_options(Arena *arena, json_object *object, const char *key)
{
    Options options = { 0 };
    json_object *map = json_member(object, key);
    if (!json_object_is_type(map, json_type_object))
        return options;
    json_object_iter entry;
    json_object_object_foreachC(map, entry)
    {
        PUSH(arena, options,
             (Option){ arena_strdup(arena, entry.key),
                       arena_strdup(arena, json_object_get_string(entry.val)) });
    }
    return options;
}

void delta_json_text(GString *out, const char *text)
{
    if (text)
        json_append_string(out, text, strlen(text));
    else
        g_string_append(out, "null");
}

void delta_json_key(GString *out, const char *key)
{
    if (out->str[out->len - 1] != '{')
        g_string_append_c(out, ',');
    delta_json_text(out, key);
    g_string_append_c(out, ':');
}
