/* pipeline/selection.c: --refresh, --full-refresh and pipelines.reset.allowed. */
#include "pipeline/selection.h"

#include "sql/parse.h"

#define RESET_PROPERTY "pipelines.reset.allowed"

static bool is_resettable(const Dataset *table)
{
    return options_flag(table->definition->properties, RESET_PROPERTY, true);
}

Dataset *selection_find_table(const Pipeline *pipeline, const char *written, Error *err)
{
    Names name = parse_name(pipeline->arena, written, err);
    Dataset *found = name.len ? pipeline_find(pipeline, pipeline->session, name) : NULL;
    if (found && found->kind != ENTRY_VIEW)
        return found;
    Names tables = { 0 };
    EACH (dataset, pipeline->datasets)
        if ((*dataset)->kind != ENTRY_VIEW)
            PUSH(pipeline->arena, tables, (*dataset)->shown_name);
    fail(err, "TABLE_OR_VIEW_NOT_FOUND", NOWHERE, "the pipeline has no table `%s`", written);
    const char *near = names_nearest(tables, written);
    return error_hint(err, near ? "Try `%s`." : "Its tables are %s.",
                      near ? near : names_join(pipeline->arena, tables, ", "));
}

static bool select_tables(Pipeline *pipeline, Names names, bool full_refresh, Error *err)
{
    EACH (name, names) {
        Dataset *table = selection_find_table(pipeline, *name, err);
        if (!table)
            return false;
        if (full_refresh && !is_resettable(table)) {
            fail(err, "TABLE_NOT_RESETTABLE", table->definition->span,
                 "`%s` does not allow a full refresh", table->shown_name);
            return error_hint(err, "Its property " RESET_PROPERTY " is false.");
        }
        table->excluded = false;
        table->full_refresh |= full_refresh;
    }
    return true;
}

/* Rebuilding its input would break the stream, and it could never be rebuilt itself. */
static bool check_streams_survive(Arena *arena, const Dataset *table, Error *err)
{
    EACH (flow, table->flows) {
        Inputs inputs = query_tables(arena, &(*flow)->query);
        EACH (input, inputs) {
            if (!input->append_only || !input->dataset->full_refresh)
                continue;
            fail(err, "INVALID_RESETTABLE_DEPENDENCY", input->span,
                 "a full refresh of `%s` would break `%s`, which streams from it and cannot be "
                 "rebuilt",
                 input->dataset->shown_name, table->shown_name);
            return error_hint(err, "Give " RESET_PROPERTY " the same value on both, or read with "
                                   "skipChangeCommits.");
        }
    }
    return true;
}

bool selection_apply(Pipeline *pipeline, const Selection *selection, Error *err)
{
    EACH (each, pipeline->datasets) {
        Dataset *dataset = *each;
        dataset->excluded = selection->refresh.len || selection->full_refresh.len;
        dataset->full_refresh = selection->full_refresh_all && is_resettable(dataset);
    }
    if (!select_tables(pipeline, selection->refresh, false, err) ||
        !select_tables(pipeline, selection->full_refresh, true, err))
        return false;
    EACH (dataset, pipeline->datasets)
        if (!is_resettable(*dataset) && !check_streams_survive(pipeline->arena, *dataset, err))
            return false;
    return true;
}
