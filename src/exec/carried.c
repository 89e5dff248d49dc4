#include "exec/carried.h"

#include "delta/schema.h"
#include "exec/details.h"
#include "exec/narrowing.h"
#include "plan/terms.h"

#include <roaring/roaring64.h>

enum {
    FEWEST_ROWS_PER_FILE = 16 * BATCH_ROWS,
    /* A join whose other side is larger may spill, and then gives its rows in any order. */
    MOST_JOINED_BYTES = 32 << 20,
};

static bool is_column_of(const Expr *expr, void *plan)
{
    return expr->kind == EXPR_COLUMN && plan_provides(plan, expr->attribute);
}

static bool is_hash_join(Arena *arena, Plan *join)
{
    Plan *left = join->inputs.items[0], *right = join->inputs.items[1];
    Exprs terms = condition_terms(arena, join->condition);
    EACH (term, terms) {
        if (!expr_is_call(*term, "="))
            continue;
        int sides[2];
        for (int i = 0; i < 2; i++)
            sides[i] = expr_any((*term)->args.items[i], is_column_of, left) -
                       expr_any((*term)->args.items[i], is_column_of, right);
        if (sides[0] * sides[1] < 0)
            return true;
    }
    return false;
}

static bool is_unsized(const Plan *plan, void *bytes)
{
    if (plan->kind == PLAN_SCAN && plan->scan->snapshot) {
        DeltaFiles files = delta_scan_files(plan->scan);
        EACH (file, files)
            *(int64_t *)bytes += (*file)->size;
        return false;
    }
    return plan->kind == PLAN_SCAN ? !plan->scan->rows
                                   : plan->kind == PLAN_RANGE || plan->kind == PLAN_CTE_READ ||
                                         plan->kind == PLAN_JOIN || plan->kind == PLAN_GENERATE;
}

/* Whether the node takes its first input a batch at a time, and keeps the batches' order. */
static bool streams(Arena *arena, Plan *plan)
{
    if (plan_any_expr(plan, expr_reads_other_rows, NULL))
        return false;
    if (plan->kind != PLAN_JOIN)
        return plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER ||
               plan->kind == PLAN_OBSERVE;
    int64_t bytes = 0;
    return plan->join != JOIN_RIGHT && plan->join != JOIN_FULL && !plan->lateral &&
           is_hash_join(arena, plan) && !plan_any(plan->inputs.items[1], is_unsized, &bytes) &&
           bytes <= MOST_JOINED_BYTES;
}

/* Turns each column into the one that it is below the projection, or NULL if it is computed. */
static void look_below(const Plan *projection, Attributes columns)
{
    g_autoptr(GHashTable) exprs = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < projection->outputs.len; i++)
        g_hash_table_insert(exprs, GINT_TO_POINTER(projection->outputs.items[i]->id),
                            projection->exprs.items[i]);
    EACH (column, columns) {
        const Expr *expr =
            *column ? g_hash_table_lookup(exprs, GINT_TO_POINTER((*column)->id)) : NULL;
        if (expr)
            *column = expr->kind == EXPR_COLUMN ? expr->attribute : NULL;
    }
}

typedef struct Descent {
    Arena *arena;
    Attributes columns; /* those asked about, then each observer's details; in the end the scan's */
    Plans observers;
    Plan *scan;
} Descent;

static void follow(Descent *descent, Exprs exprs)
{
    EACH (expr, exprs)
        PUSH(descent->arena, descent->columns,
             (*expr)->kind == EXPR_COLUMN ? (*expr)->attribute : NULL);
}

/* The plan with its scan's address. */
static Plan *descend(Descent *descent, Plan *plan)
{
    Arena *arena = descent->arena;
    if (plan->kind == PLAN_SCAN ? !plan->scan->snapshot || !plan->scan->address
                                : !streams(arena, plan))
        return NULL;
    plan = plan_copy(arena, plan);
    if (plan->kind == PLAN_PROJECT)
        look_below(plan, descent->columns);
    int details = plan->kind == PLAN_OBSERVE ? plan->observer->details : 0;
    if (details) {
        PUSH(arena, descent->observers, plan);
        follow(descent, (Exprs){ &LAST(plan->exprs) - details, details });
    }
    if (plan->kind == PLAN_SCAN) {
        plan->scan = arena_copy(arena, plan->scan, sizeof *plan->scan);
        plan->scan->leads = true;
        descent->scan = plan;
    } else if (!(plan->inputs.items[0] = descend(descent, plan->inputs.items[0]))) {
        return NULL;
    }
    if (!plan_provides(plan, descent->scan->scan->address))
        PUSH(arena, plan->hidden, descent->scan->scan->address);
    return plan;
}

static const char *stored_name(Arena *arena, const Plan *scan, const Attribute *column)
{
    const DeltaMetadata *metadata = &scan->scan->snapshot->metadata;
    EACH (output, scan->outputs) {
        if (!column || (*output)->id != column->id || type_is_nested(column->type) ||
            type_is_encoded(column->type))
            continue;
        int found =
            type_find_field_near(metadata->schema, (*output)->name, output - scan->outputs.items);
        if (found >= 0 && names_find(metadata->partition_columns, (*output)->name) < 0 &&
            names_find(scan->scan->constants, (*output)->name) < 0)
            return delta_physical_name(arena, metadata, &metadata->schema->fields.items[found]);
    }
    return NULL;
}

static int64_t rows_to_read(const DeltaFile *file)
{
    return file->only ? (int64_t)roaring64_bitmap_get_cardinality(file->only)
                      : file->rows - (file->deleted ? file->deleted->cardinality : 0);
}

/* Carrying decodes whole row groups, so most of their rows should be wanted. */
static bool pays(DeltaFiles files)
{
    int64_t wanted = 0, stored = 0, count = 0;
    EACH (file, files) {
        if (!rows_to_read(*file))
            continue;
        if (!(*file)->has_arrival) /* another program's */
            return false;
        wanted += rows_to_read(*file);
        stored += (*file)->rows;
        count++;
    }
    return count && wanted >= count * FEWEST_ROWS_PER_FILE && wanted >= stored / 4;
}

/* Leaves a column to DuckDB if some file lacks it, or has it in a narrower type. A file that cannot
 * be read is left to the scan, which says so if it needs the file. */
static bool read_footers(Arena *arena, const Scan *scan, Attributes columns, Carried *carried)
{
    g_auto(Error) ignored = { 0 };
    DeltaFiles files = delta_scan_files(scan);
    carried->footers = NEW_ARRAY(arena, const ParquetFooter *, files.len);
    for (int file = 0; file < files.len; file++) {
        if (!rows_to_read(files.items[file]))
            continue;
        const char *path = delta_file_location(arena, scan->snapshot, files.items[file], &ignored);
        const ParquetFooter *footer = path ? parquet_read_footer(arena, path, &ignored) : NULL;
        if (!footer || !footer->is_ours)
            return false;
        carried->footers[file] = footer;
        for (int i = 0; i < columns.len; i++) {
            const char *name = carried->names.items[i];
            const StoredColumn *stored = name ? parquet_find_column(footer, name) : NULL;
            if (!stored || !parquet_can_read(stored, columns.items[i]->type))
                carried->names.items[i] = NULL;
        }
    }
    return true;
}

static bool any_name(Names names)
{
    EACH (name, names)
        if (*name)
            return true;
    return false;
}

const Carried *carried_columns(Arena *arena, Plan *rows, Exprs columns)
{
    Descent descent = { arena };
    follow(&descent, columns);
    Carried *carried = NEW(arena, Carried, descend(&descent, rows));
    const Scan *scan = carried->rows ? descent.scan->scan : NULL;
    if (!scan || delta_column_mapping(&scan->snapshot->metadata) == MAPPING_ID ||
        !pays(delta_scan_files(scan)))
        return NULL;
    carried->address = scan->address;
    EACH (column, descent.columns)
        PUSH(arena, carried->names, stored_name(arena, descent.scan, *column));
    carried->names.len = columns.len;
    if (!any_name(carried->names) || !read_footers(arena, scan, descent.columns, carried) ||
        !any_name(carried->names))
        return NULL;
    const char **details = carried->names.items + columns.len;
    EACH (observing, descent.observers) {
        Names names = { details, (*observing)->observer->details };
        details += names.len;
        details_fetch_by_address(arena, *observing, carried, names);
    }
    return carried;
}
