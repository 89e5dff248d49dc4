/* connect/calls.h: what lochan's own Python package asks beyond Spark's protocol.
 * A call is a Command whose extension has the type URL "lochan/NAME" and a JSON object for its
 * value, and is answered in JSON likewise. python/lochan/calls.py is the other end. */
#pragma once
#include "connect/request.h"

#include <json-c/json.h>

typedef struct Call {
    const char *name; /* "fs.resolve" */
    /* May set *answer, which is then released for it. */
    bool (*run)(Request *request, json_object *arguments, json_object **answer, Error *err);
} Call;

/* Sends and releases an answer ahead of the last, for a call that has many. */
[[nodiscard]] bool call_answer(const Request *request, json_object *answer, Error *err);

/* The families, which calls.c lists. Each ends with a row of zeros. */
extern const Call pipeline_calls[]; /* loader/loader.c */
extern const Call delta_calls[];
extern const Call object_calls[];

/* A member that is an object of strings; none if it is anything else. */
Options call_options(Arena *arena, const json_object *arguments, const char *key);
/* A DataFrame or a Column among the arguments, as the message that it was sent as. */
[[nodiscard]] const PB(Relation) * call_relation(Request *request, json_object *value, Error *err);
[[nodiscard]] const PB(Expression) *
    call_expression(Request *request, json_object *value, Error *err);
/* Whether the value is a Column. */
bool call_is_expression(json_object *value);
