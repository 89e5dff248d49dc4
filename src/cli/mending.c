/* cli/mending.c: runs that update, and prints its table. */
#include "cli/mending.h"

#include "cli/columns.h"
#include "cli/project.h"
#include "cli/summary.h"
#include "pipeline/set_aside.h"

#include <stdio.h>

static void print_failure([[maybe_unused]] void *data, const PipelineFlow *flow)
{
    if (flow->status != STATUS_FAILED)
        return;
    g_autoptr(Arena) arena = arena_new();
    command_print_line(arena_printf(arena, "%s failed:", project_flow_label(arena, flow)));
    command_print_error(&flow->error);
}

bool mending_run(Arena *arena, Pipeline *pipeline, Update *update, Datasets tables, Error *err)
{
    Selection selection = set_aside_select(pipeline, tables);
    if (!selection.refresh.len)
        return true;
    fflush(stdout);
    if (!update_run(update, &selection, (UpdateListener){ print_failure }, err))
        return false;
    TextRows rows = { 0 };
    ADD_ROW(arena, rows, "Table", "Status", "Withdrawn", "Written", "Rejected");
    EACH (dataset, pipeline->datasets)
        EACH (each, (*dataset)->flows) {
            const PipelineFlow *flow = *each;
            if (flow->status != STATUS_EXCLUDED)
                ADD_ROW(arena, rows, project_flow_label(arena, flow), summary_status(arena, flow),
                        flow->kind == FLOW_MATERIALIZED_VIEW
                            ? "-"
                            : columns_count(arena, flow->result.rows_withdrawn),
                        columns_count(arena, flow->result.rows_written),
                        columns_count(arena, flow->result.rows_rejected));
        }
    putchar('\n');
    columns_print(arena, rows, "llrrr", "");
    return true;
}
