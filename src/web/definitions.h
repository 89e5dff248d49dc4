/* web/definitions.h: a pipeline's graph as its files define it, which needs no run. `lochan graph`
 * reads them, in a process of its own since it may run the user's Python, and only when they have
 * changed. */
#pragma once
#include "base/json.h"
#include "job/supervisor.h"

typedef struct Definitions Definitions;

/* Freeing the arena stops the readings that are under way. */
[[nodiscard]] Definitions *definitions_new(Arena *arena, const Catalog *catalog, Error *err);

typedef struct Definition {
    json_object *datasets; /* an array of what `lochan graph` prints; freed with the arena */
    const char *fault;     /* or NULL */
    bool is_stale;         /* the files are still being read */
} Definition;

/* Waits a few seconds at most. A pipeline without a `folder` is not served, so its Python is not
 * run, and then it has no datasets. */
Definition definitions_read(Arena *arena, Definitions *definitions, const ServedPipeline *pipeline);
