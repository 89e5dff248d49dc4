#include "delta/json.h"

#include "base/json_text.h"

const JsonNode *node_parse(Arena *arena, Bytes text)
{
    const JsonNode *root = json_tree_parse(arena, text, false);
    if (!root || root->kind != JSON_OBJECT)
        return NULL;
    for (const char *rest = bytes_end(root->text); rest < bytes_end(text); rest++)
        if (!g_ascii_isspace(*rest))
            return NULL;
    return root;
}

const JsonNode *node_member(const JsonNode *object, const char *key)
{
    Bytes wanted = string_bytes(key);
    if (object && object->kind == JSON_OBJECT)
        EACH_JSON_KEY (member, object)
            if (bytes_equal(member->text, wanted))
                return member[1].kind == JSON_NULL ? NULL : member + 1;
    return NULL;
}

const char *node_text(Arena *arena, const JsonNode *node)
{
    return node && node->kind != JSON_NULL
               ? arena_strndup(arena, node->text.data, node->text.length)
               : NULL;
}

int64_t node_integer(const JsonNode *node, int64_t fallback)
{
    if (!node)
        return fallback;
    char text[32] = "", *rest;
    memcpy(text, node->text.data, MIN(node->text.length, sizeof text - 1));
    int64_t whole = g_ascii_strtoll(text, &rest, 10);
    if (!*rest || node->kind != JSON_NUMBER)
        return whole;
    double real = g_ascii_strtod(text, NULL);
    return real >= 0x1p63 ? INT64_MAX : real <= -0x1p63 ? INT64_MIN : (int64_t)real;
}

bool node_flag(const JsonNode *node, bool fallback)
{
    return node && node->kind == JSON_BOOLEAN ? *node->text.data == 't' : fallback;
}

Names node_names(Arena *arena, const JsonNode *array)
{
    Names names = { 0 };
    if (array && array->kind == JSON_ARRAY)
        EACH_JSON_ITEM (item, array)
            PUSH(arena, names, node_text(arena, item) ?: "");
    return names;
}

Options node_options(Arena *arena, const JsonNode *object)
{
    Options options = { 0 };
    if (object && object->kind == JSON_OBJECT)
        EACH_JSON_KEY (key, object)
            PUSH(arena, options, (Option){ node_text(arena, key), node_text(arena, key + 1) });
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
