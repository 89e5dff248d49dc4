/* cli/project.c: from the command line to a loaded pipeline. */
#include "cli/project.h"
#include "pipeline/check.h"

/* An option's lists, joined. */
static bool parse_tables(Arena *arena, const char *option, char **lists, Names *tables, Error *err)
{
    for (char **list = lists; list && *list; list++) {
        int before = tables->len;
        for (char **name = OWN(arena, g_strsplit(*list, ",", -1), g_strfreev); *name; name++)
            if (*g_strstrip(*name))
                PUSH(arena, *tables, *name);
        if (tables->len == before || !g_utf8_validate(*list, -1, NULL)) {
            command_misused(err, "%s takes table names, separated by commas", option);
            return false;
        }
    }
    return true;
}

ExitStatus project_open(Arena *arena, const ProjectOptions *given, Project *project, Error *err)
{
    SpecRequest request = { given->spec, given->pipeline };
    Selection *selection = &project->selection;
    *selection = (Selection){ .full_refresh_all = given->full_refresh_all };
    if (!command_parse_pairs(arena, "--conf", given->conf, &request.conf, err) ||
        !parse_tables(arena, "--refresh", given->refresh, &selection->refresh, err) ||
        !parse_tables(arena, "--full-refresh", given->full_refresh, &selection->full_refresh, err))
        return EXIT_USAGE;
    if (given->full_refresh_all && (given->refresh || given->full_refresh))
        return command_misused(err,
                               "--full-refresh-all cannot go with --refresh or --full-refresh");

    const Spec *spec = spec_load(arena, &request, err);
    Session *session = spec ? command_open_session(arena, err) : NULL;
    if (!session || !(project->pipeline = pipeline_load(arena, session, spec, err)))
        return EXIT_FAILED;
    session = project->pipeline->session;
    const char *heading = arena_printf(arena, "Pipeline %s, schema %s.%s, lakehouse %s",
                                       spec->id.name, session->current_catalog,
                                       session->current_schema, catalog_home(session->catalog));
    command_print_line(heading);
    return EXIT_DONE;
}

ExitStatus project_open_checked(Arena *arena, const ProjectOptions *given, Project *project,
                                Error *err)
{
    ExitStatus status = project_open(arena, given, project, err);
    if (status != EXIT_DONE)
        return status;
    return check_pipeline(project->pipeline, &project->selection, err) ? EXIT_DONE : EXIT_FAILED;
}

const char *project_flow_label(Arena *arena, const PipelineFlow *flow)
{
    const Dataset *table = flow->target;
    return table->flows.len == 1
               ? table->shown_name
               : arena_printf(arena, "%s (%s)", table->shown_name, flow->short_name);
}
