#include "source/file_skipping.h"

#include "delta/bounds.h"

static Expr *undo_renaming(Expr *expr, void *data)
{
    const Plan *project = data;
    for (int i = 0; expr->kind == EXPR_COLUMN && i < project->outputs.len; i++)
        if (project->outputs.items[i]->id == expr->attribute->id &&
            project->exprs.items[i]->kind == EXPR_COLUMN)
            return project->exprs.items[i];
    return NULL;
}

static bool is_foreign(const Expr *expr, void *side)
{
    return expr->query || (expr->kind == EXPR_COLUMN && !plan_provides(side, expr->attribute));
}

/* The terms of a conjunction that name columns of that side alone; NULL if there are none. */
static Expr *terms_about(Arena *arena, const Plan *side, Expr *condition)
{
    if (!expr_is_call(condition, "and"))
        return expr_any(condition, expr_is_column, NULL) &&
                       !expr_any(condition, is_foreign, (void *)side)
                   ? condition
                   : NULL;
    Expr *left = terms_about(arena, side, condition->args.items[0]);
    Expr *right = terms_about(arena, side, condition->args.items[1]);
    return left && right ? CALL(arena, "and", left, right) : left ?: right;
}

static const Plan *push_to_sides(Arena *arena, const Plan *join, Expr *condition, bool to_left,
                                 bool to_right)
{
    Plan *copy = plan_copy(arena, join);
    bool changed = false;
    for (int i = 0; i < 2; i++) {
        const Plan *side = join->inputs.items[i];
        Expr *terms = (i ? to_right : to_left) ? terms_about(arena, side, condition) : NULL;
        if (terms)
            copy->inputs.items[i] = (Plan *)skipping_push(arena, side, terms);
        changed |= copy->inputs.items[i] != side;
    }
    return changed ? copy : join;
}

const Plan *skipping_push_on(Arena *arena, const Plan *join)
{
    JoinKind kind = join->join;
    if (!join->condition || kind == JOIN_FULL)
        return join;
    return push_to_sides(arena, join, join->condition, kind != JOIN_LEFT && kind != JOIN_ANTI,
                         kind != JOIN_RIGHT);
}

const Plan *skipping_push(Arena *arena, const Plan *input, Expr *condition)
{
    /* Leaving rows out of a side that gets NULLs would make rows that the filter may keep. */
    if (input->kind == PLAN_JOIN)
        return push_to_sides(arena, input, condition,
                             input->join != JOIN_RIGHT && input->join != JOIN_FULL,
                             input->join == JOIN_INNER || input->join == JOIN_RIGHT);
    if (input->kind == PLAN_SCAN && input->scan->snapshot) {
        Plan *scan = plan_copy(arena, input);
        scan->condition =
            scan->condition ? CALL(arena, "and", scan->condition, condition) : condition;
        return scan;
    }
    if ((input->kind != PLAN_FILTER && input->kind != PLAN_PROJECT) ||
        plan_any_expr(input, expr_is_window_call, NULL))
        return input;
    if (input->kind == PLAN_PROJECT)
        condition = expr_rewrite(arena, condition, undo_renaming, (void *)input);
    const Plan *below = skipping_push(arena, input->inputs.items[0], condition);
    if (below == input->inputs.items[0])
        return input;
    Plan *copy = plan_copy(arena, input);
    copy->inputs.items[0] = (Plan *)below;
    return copy;
}

typedef struct Skipper {
    const Plan *scan;
    const Type *physical;
    FileFacts *facts;
} Skipper;

static bool is_widened_integer(const Expr *expr)
{
    return expr_is_call(expr, "cast") && type_is_integral(expr->type) &&
           type_is_integral(expr->args.items[0]->type) &&
           expr->args.items[0]->type->kind <= expr->type->kind;
}

/* NULL unless the expression is one of the table's columns. */
static const DeltaBounds *bounds_of(const Skipper *skipper, const Expr *expr)
{
    if (is_widened_integer(expr))
        return bounds_of(skipper, expr->args.items[0]);
    const DeltaMetadata *metadata = &skipper->scan->scan->snapshot->metadata;
    EACH (output, skipper->scan->outputs) {
        if (expr->kind != EXPR_COLUMN || (*output)->id != expr->attribute->id)
            continue;
        int found = type_find_field(metadata->schema, (*output)->name);
        if (found >= 0 && type_equal(skipper->physical->fields.items[found].type, expr->type))
            return delta_bounds(skipper->facts, &skipper->physical->fields.items[found],
                                names_find(metadata->partition_columns, (*output)->name) >= 0);
    }
    return NULL;
}

typedef enum Order { BELOW = 1 << 0, EQUAL = 1 << 1, ABOVE = 1 << 2, ANY_ORDER = 7 } Order;

/* Where a limit may stand to the constant. */
static Order order_of(const DeltaBounds *bounds, int limit, const Value *constant)
{
    const Column *limits = &bounds->limits;
    TypeKind kind = limits->type->kind;
    if (column_is_null(limits, limit) || kind == T_FLOAT || kind == T_DOUBLE)
        return ANY_ORDER;
    if (!type_is_text(limits->type)) {
        Int128 value = column_integer(limits, limit);
        return value < constant->integer ? BELOW : value > constant->integer ? ABOVE : EQUAL;
    }
    const Text *text = &VALUES(Text, limits)[limit];
    size_t shared = MIN(MIN(text->length, constant->length), bounds->trusted_bytes);
    int order = shared ? memcmp(text_data(text), constant->text, shared) : 0;
    if (!order && bounds->trusted_bytes != SIZE_MAX)
        return ANY_ORDER;
    if (!order)
        order = (text->length > constant->length) - (text->length < constant->length);
    return order < 0 ? BELOW : order > 0 ? ABOVE : EQUAL;
}

/* Whether some value may stand to the constant in one of the `wanted` orders. */
static bool may_compare(const DeltaBounds *bounds, Order wanted, const Expr *constant)
{
    if (!bounds || constant->kind != EXPR_LITERAL)
        return true;
    if (constant->value.is_null || !bounds->may_have_values)
        return false;
    Order least = order_of(bounds, 0, &constant->value);
    Order greatest = order_of(bounds, 1, &constant->value);
    return (wanted & least & BELOW) || (wanted & greatest & ABOVE) ||
           ((wanted & EQUAL) && least != ABOVE && greatest != BELOW);
}

static bool may_hold(const Skipper *skipper, const Expr *expr)
{
    static const struct {
        const char *name;
        Order order, reversed;
    } comparisons[] = {
        { "=", EQUAL, EQUAL },
        { "<", BELOW, ABOVE },
        { ">", ABOVE, BELOW },
        { "<=", BELOW | EQUAL, ABOVE | EQUAL },
        { ">=", ABOVE | EQUAL, BELOW | EQUAL },
    };
    Expr **args = expr->args.items;
    if (expr_is_call(expr, "and"))
        return may_hold(skipper, args[0]) && may_hold(skipper, args[1]);
    if (expr_is_call(expr, "or"))
        return may_hold(skipper, args[0]) || may_hold(skipper, args[1]);
    if (expr_is_call(expr, "isnull") || expr_is_call(expr, "isnotnull")) {
        const DeltaBounds *bounds = bounds_of(skipper, args[0]);
        return !bounds ||
               (expr_is_call(expr, "isnull") ? bounds->may_have_nulls : bounds->may_have_values);
    }
    if (expr_is_call(expr, "in")) {
        const DeltaBounds *bounds = bounds_of(skipper, args[0]);
        for (int i = 1; i < expr->args.len; i++)
            if (may_compare(bounds, EQUAL, args[i]))
                return true;
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(comparisons); i++)
        if (expr_is_call(expr, comparisons[i].name))
            return may_compare(bounds_of(skipper, args[0]), comparisons[i].order, args[1]) &&
                   may_compare(bounds_of(skipper, args[1]), comparisons[i].reversed, args[0]);
    return true;
}

bool skipping_may_match(Arena *scratch, const Plan *scan, const Type *physical,
                        const DeltaFile *file, GTimeZone *zone)
{
    Skipper skipper = { scan, physical, delta_file_facts(scratch, file, zone) };
    return may_hold(&skipper, scan->condition);
}
