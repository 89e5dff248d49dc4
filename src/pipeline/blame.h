/* pipeline/blame.h: says which landing record a flow has failed on, and how to get past it. */
#pragma once
#include "pipeline/pipeline.h"

/* flow_run(), whose error names the file and line, and the command that sets them aside, if a
 * record is the cause. Call it without the pipeline's lock. */
[[nodiscard]] FlowResult *blame_flow_run(Arena *arena, Pipeline *pipeline, const Flow *flow,
                                         FlowProgress *progress, Error *err);

/* The same for an error of a reader, which names its file. Says whether it does. */
bool blame_named_file(const Pipeline *pipeline, const Session *session, Error *err);

/* As a shell takes it for one word. */
const char *shell_word(Arena *arena, const char *text);
