/* pipeline/diff/row_key.c: follows grouping keys and those of deduplication up to the outputs. */
#include "pipeline/diff/row_key.h"

#include "plan/terms.h"

typedef struct Key {
    bool is_known;
    Attributes columns;
} Key;

static bool uses_more_than(const Expr *expr, void *attribute)
{
    return expr_reads_other_rows(expr, NULL) || (expr->flags & (CALL_CLOCK | CALL_RANDOM)) ||
           (expr->kind == EXPR_COLUMN && !expr_is_attribute(expr, attribute));
}

/* A column's copy, or else all that is made of it alone, as the start and end of a window are. */
static Attributes standing_for(Arena *arena, const Plan *project, Attribute *column)
{
    Attributes made = { 0 };
    for (int i = 0; i < project->exprs.len; i++) {
        const Expr *expr = project->exprs.items[i];
        if (expr_is_attribute(expr, column))
            return VEC_OF(arena, Attributes, project->outputs.items[i]);
        if (expr_any(expr, expr_is_attribute, column) && !expr_any(expr, uses_more_than, column))
            PUSH(arena, made, project->outputs.items[i]);
    }
    return made;
}

static Key projected(Arena *arena, const Plan *project, Key below)
{
    Key key = { below.is_known };
    EACH (column, below.columns) {
        Attributes outputs = standing_for(arena, project, *column);
        key.is_known &= outputs.len > 0;
        PUSH_ALL(arena, key.columns, outputs);
    }
    return key;
}

/* What the column, if it is a row_number(), is partitioned by. */
static Key numbered_by(Arena *arena, const Plan *plan, const Attribute *number)
{
    for (; plan; plan = plan_row_by_row_input(plan))
        for (int i = 0; plan->kind == PLAN_PROJECT && i < plan->exprs.len; i++) {
            const Expr *expr = plan->exprs.items[i];
            if (plan->outputs.items[i]->id != number->id || !expr_is_call(expr, "row_number"))
                continue;
            Key key = { true };
            EACH (part, expr->window->partition) {
                key.is_known &= (*part)->kind == EXPR_COLUMN;
                PUSH(arena, key.columns, (*part)->attribute);
            }
            return key.is_known ? key : (Key){ 0 };
        }
    return (Key){ 0 };
}

static Key stored_key(Arena *arena, const Plan *scan, GHashTable *tables)
{
    const RowKey *stored = g_hash_table_lookup(tables, scan->scan->name ?: "");
    Key key = { stored && stored->is_known };
    if (key.is_known)
        EACH (name, stored->columns) {
            PUSH(arena, key.columns, plan_output(scan, *name));
            if (!LAST(key.columns))
                return (Key){ 0 };
        }
    return key;
}

static Key key_of(Arena *arena, const Plan *plan, GHashTable *tables)
{
    if (plan->kind == PLAN_SCAN)
        return stored_key(arena, plan, tables);
    if (plan->kind == PLAN_AGGREGATE)
        return (Key){ true, { plan->outputs.items, plan->keys.len } };
    Exprs ones = plan->kind == PLAN_FILTER ? condition_ones(arena, plan->condition) : (Exprs){ 0 };
    EACH (one, ones) {
        Key key =
            (*one)->kind == EXPR_COLUMN ? numbered_by(arena, plan, (*one)->attribute) : (Key){ 0 };
        if (key.is_known)
            return key;
    }
    if (!plan->inputs.len || plan->kind == PLAN_SET || plan->kind == PLAN_APPLY)
        return (Key){ 0 };
    Key below =
        key_of(arena, plan->kind == PLAN_WITH ? LAST(plan->inputs) : plan->inputs.items[0], tables);
    return plan->kind == PLAN_PROJECT ? projected(arena, plan, below) : below;
}

RowKey row_key_of(Arena *arena, const Plan *plan, GHashTable *tables)
{
    Key key = key_of(arena, plan, tables);
    RowKey found = { key.is_known };
    EACH (column, key.columns) {
        const char *name = NULL;
        EACH (output, plan->outputs)
            name = (*output)->id == (*column)->id ? (*output)->name : name;
        if (!name)
            return (RowKey){ 0 };
        if (names_find(found.columns, name) < 0)
            PUSH(arena, found.columns, arena_strdup(arena, name));
    }
    return found;
}
