/* cli/graph.c: `lochan graph`, which prints a pipeline's datasets and what each one reads. */
#include "base/json.h"
#include "cli/project.h"
#include "cli/summary.h"

#include <stdio.h>

static ProjectOptions given;

static const GOptionEntry options[] = { PROJECT_SPEC_ENTRIES(given), G_OPTION_ENTRY_NULL };

static void add_inputs(Arena *arena, Names *names, const Query *query)
{
    EACH (input, query->inputs)
        if (names_find(*names, input->dataset->full_name) < 0)
            PUSH(arena, *names, input->dataset->full_name);
}

static json_object *describe_dataset(Arena *arena, const Dataset *dataset)
{
    json_object *json = json_object_new_object(), *rules = json_object_new_object();
    json_set_string(json, "name", dataset->full_name);
    json_set_string(json, "label", dataset->shown_name);
    json_set_string(json, "kind", dataset_kind_name(dataset));
    json_set_string(json, "comment", dataset->definition->comment);
    Names inputs = { 0 };
    add_inputs(arena, &inputs, &dataset->view);
    EACH (flow, dataset->flows)
        add_inputs(arena, &inputs, &(*flow)->query);
    json_object_object_add(json, "inputs", json_of_names(inputs));
    EACH (expectation, dataset->definition->expectations) {
        Options rule = VEC_OF(arena, Options, { "condition", expectation->text },
                              { "action", summary_action(expectation->action) });
        json_object_object_add(rules, expectation->name, json_of_options(rule));
    }
    json_object_object_add(json, "expectations", rules);
    return json;
}

static ExitStatus print_graph(Arena *arena, [[maybe_unused]] Names arguments, Error *err)
{
    Project project;
    ExitStatus status = project_open(arena, &given, &project, err);
    if (status == EXIT_DONE)
        EACH (dataset, project.pipeline->datasets)
            puts(json_into_text(arena, describe_dataset(arena, *dataset)));
    return status;
}

const Command graph_command = {
    .name = "graph",
    .summary = "Print a pipeline's datasets and their inputs, as JSON",
    .details = "It prints one object a line, each after those that it reads, and writes nothing.",
    .options = options,
    .run = print_graph,
};
