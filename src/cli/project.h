/* cli/project.h: what the commands that work on a pipeline share: its options, and loading it. */
#pragma once
#include "cli/command.h"
#include "pipeline/selection.h"

typedef struct ProjectOptions {
    char *spec, *pipeline, *target, *engine;
    char **conf, **parameters, **variables, **refresh, **full_refresh;
    gboolean full_refresh_all, force;
    /* Not from the command line: */
    bool traces; /* as in Pipeline */
    const struct StandIns *stand_ins;
    const char *unread; /* as in Selection */
} ProjectOptions;

/* The GOptionEntry rows that fill in a static ProjectOptions. */
// clang-format off
#define PROJECT_SPEC_ENTRIES(given)                                                                \
    { "spec", 0, 0, G_OPTION_ARG_FILENAME, &(given).spec,                                          \
      "The spark-pipeline.yml or bundle YAML, or its folder", "FILE" },                            \
    { "pipeline", 0, 0, G_OPTION_ARG_FILENAME, &(given).pipeline,                                  \
      "Which pipeline of a bundle that has several", "KEY" },                                      \
    { "target", 't', 0, G_OPTION_ARG_FILENAME, &(given).target,                                    \
      "Which target of a bundle, in place of its default", "NAME" },                               \
    { "var", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(given).variables,                                \
      "Set a variable of a bundle", "KEY=VALUE" },                                                 \
    CONF_ENTRY((given).conf, "Override a configuration value or parameter")
/* For the task of a job. */
#define PROJECT_PARAM_ENTRY(given)                                                                 \
    { "param", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME_ARRAY, &(given).parameters }
#define PROJECT_OPTION_ENTRIES(given)                                                              \
    PROJECT_SPEC_ENTRIES(given),                                                                   \
    { "refresh", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(given).refresh,                              \
      "Refresh only these tables", "A,B" },                                                        \
    { "full-refresh", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(given).full_refresh,                    \
      "Rebuild only these tables, from the start of their inputs", "A,B" },                        \
    { "full-refresh-all", 0, 0, G_OPTION_ARG_NONE, &(given).full_refresh_all,                      \
      "Rebuild every table that allows it", NULL },                                                \
    { "force", 0, 0, G_OPTION_ARG_NONE, &(given).force,                                            \
      "Rebuild though input is gone, and lose the rows that it gave", NULL }
// clang-format on

typedef struct Project {
    const Spec *spec; /* set even if the pipeline then fails to load */
    Pipeline *pipeline;
    Selection selection;
} Project;

[[nodiscard]] ExitStatus project_read_spec(Arena *arena, const ProjectOptions *given,
                                           const Spec **spec, Error *err);
/* Loads the pipeline and says on stderr which it is, and in which lakehouse. */
[[nodiscard]] ExitStatus project_open(Arena *arena, const ProjectOptions *given, Project *project,
                                      Error *err);
/* The same, and then checks it, for a command that does not go on to update it. */
[[nodiscard]] ExitStatus project_open_checked(Arena *arena, const ProjectOptions *given,
                                              Project *project, Error *err);

/* Its table's name, and its own if the table has several flows. */
const char *project_flow_label(Arena *arena, const PipelineFlow *flow);
