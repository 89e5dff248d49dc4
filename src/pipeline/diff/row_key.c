/* pipeline/diff/row_key.c: follows grouping keys and those of deduplication up to the outputs. */
#include "pipeline/diff/row_key.h"

#include "plan/terms.h"

/* What is left of one column of a key: its copy, and what is made of it alone, as the start and the
 * end of a window are. */
typedef struct Part {
    Attribute *copy;
    Attributes made;
} Part;

typedef struct Key {
    bool is_known;
    VEC(Part) parts;
} Key;

static Key key_from(Arena *arena, Attributes columns)
{
    Key key = { true };
    EACH (column, columns) {
        key.is_known &= *column != NULL;
        PUSH(arena, key.parts, (Part){ *column });
    }
    return key.is_known ? key : (Key){ 0 };
}

static bool is_of_part(const Expr *expr, void *data)
{
    const Part *part = data;
    EACH (made, part->made)
        if (expr_is_attribute(expr, *made))
            return true;
    return part->copy && expr_is_attribute(expr, part->copy);
}

static bool uses_more_than(const Expr *expr, void *part)
{
    return expr_reads_other_rows(expr, NULL) || (expr->flags & (CALL_CLOCK | CALL_RANDOM)) ||
           (expr->kind == EXPR_COLUMN && !is_of_part(expr, part));
}

static Key projected(Arena *arena, const Plan *project, Key below)
{
    Key key = { below.is_known };
    EACH (part, below.parts) {
        Part left = { 0 };
        for (int i = 0; i < project->exprs.len; i++) {
            const Expr *expr = project->exprs.items[i];
            if (part->copy && !left.copy && expr_is_attribute(expr, part->copy))
                left.copy = project->outputs.items[i];
            else if (expr_any(expr, is_of_part, part) && !expr_any(expr, uses_more_than, part))
                PUSH(arena, left.made, project->outputs.items[i]);
        }
        if (!left.copy && !left.made.len)
            return (Key){ 0 };
        PUSH(arena, key.parts, left);
    }
    return key;
}

/* What the plan's column, if it is a row_number(), is partitioned by. */
static Key numbered_by(Arena *arena, const Plan *plan, const Attribute *number)
{
    if (!plan)
        return (Key){ 0 };
    if (plan->kind != PLAN_PROJECT)
        return numbered_by(arena, plan_row_by_row_input(plan), number);
    const Expr *expr = NULL;
    for (int i = 0; i < plan->exprs.len; i++)
        expr = plan->outputs.items[i]->id == number->id ? plan->exprs.items[i] : expr;
    if (expr && expr->kind == EXPR_COLUMN)
        return projected(arena, plan, numbered_by(arena, plan->inputs.items[0], expr->attribute));
    if (!expr || !expr_is_call(expr, "row_number"))
        return (Key){ 0 };
    Attributes columns = { 0 };
    EACH (part, expr->window->partition)
        PUSH(arena, columns, (*part)->kind == EXPR_COLUMN ? (*part)->attribute : NULL);
    return projected(arena, plan, key_from(arena, columns));
}

static Key stored_key(Arena *arena, const Plan *scan, GHashTable *tables)
{
    const RowKey *stored = g_hash_table_lookup(tables, scan->scan->name ?: "");
    if (!stored || !stored->is_known)
        return (Key){ 0 };
    Attributes columns = { 0 };
    EACH (name, stored->columns)
        PUSH(arena, columns, plan_output(scan, *name));
    return key_from(arena, columns);
}

static Key key_of(Arena *arena, const Plan *plan, GHashTable *tables)
{
    if (plan->kind == PLAN_SCAN)
        return stored_key(arena, plan, tables);
    if (plan->kind == PLAN_AGGREGATE)
        return key_from(arena, (Attributes){ plan->outputs.items, plan->keys.len });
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
    if (plan->kind != PLAN_PROJECT)
        return below;
    if (!plan->is_barrier)
        return projected(arena, plan, below);
    /* A masked column is still that column. */
    Plan unmasked = *plan;
    unmasked.exprs = expr_columns(arena, plan->inputs.items[0]->outputs);
    return projected(arena, &unmasked, below);
}

RowKey row_key_of(Arena *arena, const Plan *plan, GHashTable *tables)
{
    Key key = key_of(arena, plan, tables);
    RowKey found = { key.is_known };
    Attributes columns = { 0 };
    EACH (part, key.parts)
        PUSH_ALL(arena, columns, part->copy ? VEC_OF(arena, Attributes, part->copy) : part->made);
    EACH (column, columns) {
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
