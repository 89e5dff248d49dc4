#include "write/reads.h"

#include "delta/schema.h"
#include "source/file_skipping.h"
#include "write/record.h"
#include "write/table_write.h"

typedef struct FilteredRead {
    const Plan *scan; /* with the condition */
    const Type *physical;
    GTimeZone *zone;
} FilteredRead;

static bool may_include(void *data, const DeltaFile *file)
{
    const FilteredRead *read = data;
    g_autoptr(Arena) scratch = arena_new();
    return skipping_may_match(scratch, read->scan, read->physical, file, read->zone);
}

static void depend_on_scan(TableWrite *write, const Plan *scan)
{
    DeltaTransaction *change = write->change;
    const DeltaSnapshot *table = scan->scan->snapshot;
    if (!table || g_strcmp0(table->metadata.id, change->base->metadata.id) != 0)
        return;
    if (!scan->condition) {
        change->read_table = true;
        return;
    }
    FilteredRead *read =
        NEW(write->arena, FilteredRead, scan, delta_physical_schema(write->arena, &table->metadata),
            write->binder->session->zone);
    PUSH(write->arena, change->reads, (DeltaRead){ may_include, read });
}

static bool visit_subquery(const Expr *expr, void *write)
{
    if (expr->query)
        write_depends_on_plan(write, expr->query);
    return false;
}

void write_depends_on_plan(TableWrite *write, const Plan *plan)
{
    if (plan->kind == PLAN_SCAN) {
        record_inputs(write->change, plan);
        depend_on_scan(write, plan);
        return;
    }
    plan_any_expr(plan, visit_subquery, write);
    EACH (input, plan->inputs)
        write_depends_on_plan(write, plan->kind == PLAN_FILTER
                                         ? skipping_push(write->arena, *input, plan->condition)
                                         : *input);
}
