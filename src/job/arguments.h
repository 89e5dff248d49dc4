/* job/arguments.h: the command lines that lochan gives to its own child processes. */
#pragma once
#include "job/job.h"

/* Adds `option=value` for each that is not NULL. */
void arguments_add_each(Arena *arena, Names *arguments, const char *option, Names values);
/* Adds `option=key=value` for each pair. */
void arguments_add_pairs(Arena *arena, Names *arguments, const char *option, Options pairs);

/* For a command on a pipeline, such as "graph". */
Names arguments_for_spec(Arena *arena, const char *command, const SpecRequest *request);
Names arguments_for_update(Arena *arena, const SpecRequest *request, PipelineStart start);
