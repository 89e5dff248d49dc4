/* pipeline/define.c: names a new dataset, and refuses one that cannot join the pipeline. */
#include "pipeline/define.h"
#include "bind/policy.h"

static bool check_clauses(const TableDefinition *table, Error *err)
{
    EACH (rule, table->expectations)
        for (const Expectation *earlier = table->expectations.items; earlier < rule; earlier++)
            if (name_equal(earlier->name, rule->name))
                return fail(err, "DUPLICATE_EXPECTATION_NAME", rule->span,
                            "the dataset has two expectations named `%s`", rule->name);
    return true;
}

static bool name_dataset(const Pipeline *pipeline, const Session *session, Dataset *dataset,
                         Error *err)
{
    Arena *arena = pipeline->arena;
    Span span = dataset->definition->span;
    Names written = pipeline_plain_name(dataset->definition->name);
    if (dataset->kind == ENTRY_VIEW && dataset->is_private) {
        if (written.len > 1)
            return fail(err, "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", span,
                        "the name of a temporary view has one part");
        dataset->full_name = dataset->shown_name = arena_lower(arena, written.items[0]);
        dataset->name = VEC_OF(arena, Names, dataset->full_name);
        return true;
    }
    Names name = session_qualify(arena, session, written, span, err);
    if (!name.len || !catalog_check_name(name, err))
        return error_locate(err, span);
    const Session *defaults = pipeline->session;
    bool at_home = g_str_equal(name.items[0], defaults->current_catalog) &&
                   g_str_equal(name.items[1], defaults->current_schema);
    dataset->name = name;
    dataset->full_name = names_join(arena, name, ".");
    dataset->shown_name = at_home ? LAST(name) : dataset->full_name;
    return true;
}

static bool name_policies(Arena *arena, const Session *session, Dataset *dataset, Error *err)
{
    dataset->policies = policies_declared(arena, dataset->definition);
    EACH (policy, dataset->policies) {
        if (dataset->kind == ENTRY_VIEW)
            return fail_unsupported(err, policy->span, "a mask or a row filter on a view");
        policy->is_declared = true;
        policy->function = session_qualify(arena, session, policy->function, policy->span, err);
        if (!policy->function.len)
            return false;
    }
    return true;
}

Dataset *define_dataset(Pipeline *pipeline, const Session *session, const Dataset *written,
                        Error *err)
{
    Arena *arena = pipeline->arena;
    Dataset *dataset = arena_copy(arena, written, sizeof *written);
    if (!check_clauses(dataset->definition, err) ||
        !name_dataset(pipeline, session, dataset, err) ||
        !name_policies(arena, session, dataset, err))
        return NULL;
    const Dataset *other = pipeline_find(pipeline, session, dataset->definition->name);
    if (other || (other = g_hash_table_lookup(pipeline->by_name, dataset->full_name))) {
        Span first = other->definition->span;
        fail(err, "PIPELINE_DUPLICATE_IDENTIFIERS.OUTPUT", dataset->definition->span,
             "`%s` is defined twice", dataset->shown_name);
        return error_hint(err, "It is also the %s at %s:%d.", dataset_kind_name(other),
                          first.source->path, span_line(first));
    }
    g_hash_table_insert(pipeline->by_name, (char *)dataset->full_name, dataset);
    PUSH(arena, pipeline->datasets, dataset);
    return dataset;
}

PipelineFlow *define_flow(Pipeline *pipeline, const FlowDefinition *definition, Dataset *target)
{
    Arena *arena = pipeline->arena;
    PipelineFlow *flow = NEW(arena, PipelineFlow, .definition = definition, .target = target);
    OWN(arena, &flow->error, error_clear);
    if (target && target->kind == ENTRY_MATERIALIZED_VIEW)
        flow->kind = FLOW_MATERIALIZED_VIEW;
    else if (definition->cdc)
        flow->kind = FLOW_CDC;
    else
        flow->kind = definition->once ? FLOW_ONCE : FLOW_APPEND;
    PUSH(arena, pipeline->flows, flow);
    return flow;
}
