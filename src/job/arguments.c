/* job/arguments.c: options are written with `=`, so that no value is taken for another. */
#include "job/arguments.h"

void arguments_add_each(Arena *arena, Names *arguments, const char *option, Names values)
{
    EACH (value, values)
        if (*value)
            PUSH(arena, *arguments, arena_printf(arena, "%s=%s", option, *value));
}

void arguments_add_pairs(Arena *arena, Names *arguments, const char *option, Options pairs)
{
    EACH (pair, pairs)
        PUSH(arena, *arguments, arena_printf(arena, "%s=%s=%s", option, pair->key, pair->value));
}

Names arguments_for_spec(Arena *arena, const char *command, const SpecRequest *request)
{
    Names arguments =
        VEC_OF(arena, Names, command, arena_printf(arena, "--spec=%s", request->path));
    arguments_add_each(arena, &arguments, "--pipeline", VEC_OF(arena, Names, request->pipeline));
    arguments_add_each(arena, &arguments, "--target", VEC_OF(arena, Names, request->target));
    arguments_add_pairs(arena, &arguments, "--var", request->variables);
    arguments_add_pairs(arena, &arguments, "--conf", request->conf);
    return arguments;
}

Names arguments_for_update(Arena *arena, const SpecRequest *request, PipelineStart start)
{
    Names arguments = arguments_for_spec(arena, "run", request);
    PUSH(arena, arguments, start.continuous ? "--continuous" : "--triggered");
    if (start.full_refresh_all)
        PUSH(arena, arguments, "--full-refresh-all");
    if (start.force)
        PUSH(arena, arguments, "--force");
    arguments_add_each(arena, &arguments, "--refresh", start.refresh);
    arguments_add_each(arena, &arguments, "--full-refresh", start.full_refresh);
    return arguments;
}
