/* cli/project.c: from the command line to a loaded pipeline. */
#include "cli/project.h"
#include "connect/loader.h"
#include "pipeline/blame.h"
#include "pipeline/check.h"
#include "pipeline/engine.h"
#include "pipeline/survey.h"

/* An option's lists, joined. */
static bool parse_tables(Arena *arena, const char *option, char **lists, Names *tables, Error *err)
{
    for (char **list = lists; list && *list; list++) {
        Names names = command_split_list(arena, *list);
        PUSH_ALL(arena, *tables, names);
        if (!names.len || !g_utf8_validate(*list, -1, NULL)) {
            command_misused(err, "%s takes table names, separated by commas", option);
            return false;
        }
    }
    return true;
}

/* Prints all that can be found but the last, which becomes *err. */
static ExitStatus report_faults(Pipeline *pipeline, Error *err)
{
    survey_pipeline(pipeline);
    EACH (fault, pipeline->faults)
        if (g_str_has_prefix((*fault)->code, "FAILED_READ_FILE"))
            blame_named_file(pipeline, pipeline->session, *fault);
    for (int i = 0; i < pipeline->faults.len - 1; i++)
        command_print_error(pipeline->faults.items[i]);
    error_move(err, LAST(pipeline->faults));
    return EXIT_FAILED;
}

ExitStatus project_read_spec(Arena *arena, const ProjectOptions *given, const Spec **spec,
                             Error *err)
{
    SpecRequest request = { given->spec, given->pipeline, .target = given->target };
    if (!command_parse_pairs(arena, "--conf", given->conf, &request.conf, err) ||
        !command_parse_pairs(arena, "--var", given->variables, &request.variables, err))
        return EXIT_USAGE;
    Spec *loaded = spec_load(arena, &request, err);
    if (!(*spec = loaded))
        return EXIT_FAILED;
    return command_parse_pairs(arena, "--param", given->parameters, &loaded->parameters, err)
               ? EXIT_DONE
               : EXIT_USAGE;
}

/* An error prints them and the event log keeps it, so what looks like a credential is left out. */
static void add_arguments(Arena *arena, GString *text, const char *option, char *const *values)
{
    for (; values && *values; values++)
        if (!g_regex_match_simple(
                "^[^=]*(password|secret|token|credential|jaas|(access|api|private).?key)[^=]*=",
                *values, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            g_string_append_printf(text, " %s %s", option, shell_word(arena, *values));
}

static const char *arguments_of(Arena *arena, const ProjectOptions *given)
{
    GString *text = arena_string(arena);
    add_arguments(arena, text, "--pipeline", (char *[]){ given->pipeline, NULL });
    add_arguments(arena, text, "--target", (char *[]){ given->target, NULL });
    add_arguments(arena, text, "--var", given->variables);
    add_arguments(arena, text, "--conf", given->conf);
    add_arguments(arena, text, "--param", given->parameters);
    return text->str;
}

ExitStatus project_open(Arena *arena, const ProjectOptions *given, Project *project, Error *err)
{
    Selection *selection = &project->selection;
    *selection = (Selection){ .full_refresh_all = given->full_refresh_all,
                              .unread = given->unread,
                              .force = given->force };
    if (!parse_tables(arena, "--refresh", given->refresh, &selection->refresh, err) ||
        !parse_tables(arena, "--full-refresh", given->full_refresh, &selection->full_refresh, err))
        return EXIT_USAGE;
    if (given->full_refresh_all && (given->refresh || given->full_refresh))
        return command_misused(err,
                               "--full-refresh-all cannot go with --refresh or --full-refresh");

    const Spec *spec;
    ExitStatus status = project_read_spec(arena, given, &spec, err);
    if (status != EXIT_DONE)
        return status;
    project->spec = spec;
    Session *session = command_open_session(arena, err);
    if (!session)
        return EXIT_FAILED;
    session->stand_ins = given->stand_ins;
    if (!(project->pipeline = pipeline_load(arena, session, spec, selection, load_python, err)))
        return EXIT_FAILED;
    if (given->engine && !engine_choose(project->pipeline, given->engine, err))
        return EXIT_FAILED;
    project->pipeline->traces = given->traces;
    project->pipeline->arguments = arguments_of(arena, given);
    if (project->pipeline->faults.len)
        return report_faults(project->pipeline, err);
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
    if (check_pipeline(project->pipeline, &project->selection, err))
        return EXIT_DONE;
    pipeline_add_fault(project->pipeline, err);
    return report_faults(project->pipeline, err);
}

const char *project_flow_label(Arena *arena, const PipelineFlow *flow)
{
    const Dataset *table = flow->target;
    return table->flows.len == 1
               ? table->shown_name
               : arena_printf(arena, "%s (%s)", table->shown_name, flow->short_name);
}
