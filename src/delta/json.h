/* delta/json.h: reading and writing the log's JSON. Private to delta/.
 * A log can have a million lines, so they are read as base/json_tree.h does it, without a document
 * of allocations for each. A node that is NULL stands for a missing member, or for null. */
#pragma once
#include "base/json_tree.h"
#include "base/names.h"

/* NULL unless the text is one whole JSON object. It points into the text. */
const JsonNode *node_parse(Arena *arena, Bytes text);
const JsonNode *node_member(const JsonNode *object, const char *key);

/* A copy; for any value but a string, of its JSON. */
const char *node_text(Arena *arena, const JsonNode *node);
int64_t node_integer(const JsonNode *node, int64_t fallback);
bool node_flag(const JsonNode *node, bool fallback);
Names node_names(Arena *arena, const JsonNode *array);
Options node_options(Arena *arena, const JsonNode *object);

/* Appends a string, or null for NULL. */
void delta_json_text(GString *out, const char *text);
/* Appends `"key":`, after a comma unless it is the object's first. */
void delta_json_key(GString *out, const char *key);
