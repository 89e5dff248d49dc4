/* web/definitions.h: a pipeline's graph as its files define it, which needs no run. It is read
 * again only when they change, since that may start Python. */
#pragma once
#include "base/json.h"
#include "job/supervisor.h"

typedef struct Definitions Definitions;

Definitions *definitions_new(Arena *arena);

/* An object that is freed with the arena. `datasets` has each one's name, label, kind, comment,
 * inputs and expectations, and `faults` the text of whatever is wrong. A pipeline without a
 * `folder` is not served, so its Python is not run, and then it has no datasets. */
json_object *definitions_read(Arena *arena, Definitions *definitions,
                              const ServedPipeline *pipeline);
