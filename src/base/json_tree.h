/* base/json_tree.h: one JSON text, checked and indexed, for the functions that pick parts of it.
 * Like Spark, it does not look at what follows the first value. */
#pragma once
#include "base/bytes.h"

typedef enum JsonKind {
    JSON_OBJECT,
    JSON_ARRAY,
    JSON_STRING,
    JSON_NUMBER,
    JSON_BOOLEAN,
    JSON_NULL
} JsonKind;

/* Nodes stand in the order of the text. An object's children are each key, then its value. */
typedef struct JsonNode {
    JsonKind kind;
    int size;   /* this node and all within it */
    Bytes text; /* as it is written, but a string is decoded */
} JsonNode;

#define EACH_JSON_ITEM(item, array)                                                                \
    for (const JsonNode *item = (array) + 1; item < (array) + (array)->size; item += item->size)
/* The value is at key + 1. */
#define EACH_JSON_KEY(key, object)                                                                 \
    for (const JsonNode *key = (object) + 1; key < (object) + (object)->size;                      \
         key += 1 + key[1].size)

/* The root, or NULL if the text is not valid or nests more than 1000 deep. Unless `strict`, a
 * string may have single quotes and raw control characters. */
const JsonNode *json_tree_parse(Arena *arena, Bytes text, bool strict);

/* Appends it without white space. With `as_doubles`, a number with a point or an exponent is
 * written as the nearest double, as Spark does: 1.50 becomes 1.5. */
void json_tree_append(GString *out, const JsonNode *node, bool as_doubles);
