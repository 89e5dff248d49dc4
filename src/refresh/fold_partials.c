/* Splits aggregates into parts that can be merged, and merges them. */
#include "refresh/fold_partials.h"

#include "bind/function.h"

#include <math.h>

/* A floating-point sum is trusted while all that went through it in retractions is within this
 * factor of it. Its rounding error then stays near 1e-11 of its value. */
static const double DRIFT_MAX = 1e5;

typedef enum PartKind {
    PART_COUNT,
    PART_SUM,
    PART_DRIFT, /* of the floating-point sum before it: the magnitudes that it was rounded at */
    PART_EXTREME,
} PartKind;

typedef struct Part {
    PartKind kind;
    Expr *call; /* the aggregate that computes it from rows */
    int count;  /* for a sum and its drift: the part that counts its values */
} Part;

struct Partials {
    Binder *binder;
    const Plan *aggregate;
    Plan *input;
    int key_count;
    VEC(Part) parts;    /* the first counts rows */
    Attributes columns; /* for the keys and parts */
    Exprs results;      /* the aggregate's outputs, from `columns` */
};

/* Spark's sum would widen its type at every merge. */
static const Function total = { "sum", .flags = FN_AGGREGATE, .sql = "sum($1)" };

static Expr *total_of(Arena *arena, const Type *type, Expr *value)
{
    if (!value)
        return NULL;
    Expr *call = APPLY(arena, &total, type, value);
    call->flags |= CALL_AGGREGATE;
    return call;
}

static Expr *zero(Arena *arena, const Type *type)
{
    return type->kind == T_DOUBLE ? expr_real(arena, type, 0) : expr_integer(arena, type, 0);
}

static Expr *part_column(const Partials *partials, int part)
{
    return expr_column(partials->binder->arena,
                       partials->columns.items[partials->key_count + part]);
}

/* The position of the part, which is added unless an earlier aggregate needed it too. */
static int add_part(Partials *partials, PartKind kind, const Expr *call, int count)
{
    Arena *arena = partials->binder->arena;
    Part part = { kind, expr_copy(arena, call), count };
    part.call->cast_mode = CAST_SESSION;
    for (int i = 0; i < partials->parts.len; i++)
        if (partials->parts.items[i].kind == kind && partials->parts.items[i].count == count &&
            expr_equal(partials->parts.items[i].call, part.call))
            return i;
    const char *name =
        arena_printf(arena, "%s%d", kind == PART_DRIFT ? "drift" : call->name, partials->parts.len);
    PUSH(arena, partials->columns, attribute_new(arena, name, call->type));
    PUSH(arena, partials->parts, part);
    return partials->parts.len - 1;
}

/* The part that counts the values that are not NULL among the rows of `whole`, or -1. */
static int add_count(Partials *partials, const Expr *whole, Expr *value, Error *err)
{
    Expr *call = FUNCTION(partials->binder, err, "count", value);
    if (!call)
        return -1;
    call->filter = whole->filter;
    if (partials->parts.len && !call->filter && value->kind == EXPR_LITERAL &&
        !value->value.is_null)
        return 0;
    return add_part(partials, PART_COUNT, call, -1);
}

static Expr *split_count(Partials *partials, const Expr *whole, Expr *value, Error *err)
{
    int part = add_count(partials, whole, value, err);
    return part < 0 ? NULL : part_column(partials, part);
}

static Expr *split_sum(Partials *partials, const Expr *call, Error *err)
{
    Binder *binder = partials->binder;
    Expr *value = call->args.items[0];
    int count = add_count(partials, call, value, err);
    if (count < 0)
        return NULL;
    int sum = add_part(partials, PART_SUM, call, count);
    if (call->type->kind == T_DOUBLE) {
        Expr *drift = total_of(binder->arena, call->type, FUNCTION(binder, err, "abs", value));
        if (!drift)
            return NULL;
        drift->filter = call->filter;
        add_part(partials, PART_DRIFT, drift, count);
    }
    return part_column(partials, sum);
}

/* From counts, which unlike an extreme survive any retraction. */
static Expr *split_boolean(Partials *partials, const Expr *call, Error *err)
{
    Binder *binder = partials->binder;
    Expr *value = call->args.items[0], *none = zero(binder->arena, type_of(T_LONG));
    Expr *known = split_count(partials, call, value, err);
    Expr *holding = split_count(partials, call, FUNCTION(binder, err, "case", value, value), err);
    Expr *result = g_str_has_prefix(call->function->name, "bool_and")
                       ? FUNCTION(binder, err, "=", holding, known)
                       : FUNCTION(binder, err, ">", holding, none);
    return FUNCTION(binder, err, "case", FUNCTION(binder, err, ">", known, none), result);
}

static bool is_function(const Expr *call, const char *name)
{
    return call->function == function_find(name);
}

/* The call's value from the parts' columns. The error's message is the obstacle. */
static Expr *split(Partials *partials, const Expr *call, Error *err)
{
    if (expr_any(call, expr_is_subquery, NULL))
        return fail(err, "CANNOT_FOLD", NOWHERE, "an aggregate has a subquery");
    if (is_function(call, "min") || is_function(call, "max"))
        return part_column(partials, add_part(partials, PART_EXTREME, call, -1));
    if (call->flags & CALL_DISTINCT)
        return fail(err, "CANNOT_FOLD", NOWHERE, "it aggregates distinct values");
    if (expr_is_call(call, "count"))
        return split_count(partials, call, call->args.items[0], err);
    if (expr_is_call(call, "sum"))
        return split_sum(partials, call, err);
    if (is_function(call, "bool_and") || is_function(call, "bool_or"))
        return split_boolean(partials, call, err);
    return fail(err, "CANNOT_FOLD", NOWHERE, "results of %s cannot be merged", call->name);
}

static bool reads_column(const Expr *expr, void *attribute)
{
    return expr->kind == EXPR_COLUMN && expr->attribute->id == ((Attribute *)attribute)->id;
}

static Plan *narrow_input(Arena *arena, const Plan *aggregate)
{
    Plan *input = aggregate->inputs.items[0];
    Attributes offered = VEC_COPY(arena, input->outputs), used = { 0 };
    PUSH_ALL(arena, offered, input->hidden);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    EACH (column, offered)
        if (plan_any_expr(aggregate, reads_column, *column) &&
            g_hash_table_add(seen, GINT_TO_POINTER((*column)->id)))
            PUSH(arena, used, *column);
    return plan_keep(arena, input, used);
}

static bool split_all(Partials *partials, Error *err)
{
    Arena *arena = partials->binder->arena;
    const Plan *aggregate = partials->aggregate;
    if (aggregate->grouping_sets.len)
        return fail(err, "CANNOT_FOLD", NOWHERE, "it has grouping sets");
    for (int i = 0; i < partials->key_count; i++)
        PUSH(arena, partials->columns,
             attribute_new(arena, arena_printf(arena, "key%d", i), aggregate->keys.items[i]->type));
    partials->results = expr_columns(arena, partials->columns);
    if (add_count(partials, &(Expr){ 0 }, expr_boolean(arena, true), err) < 0)
        return false;
    EACH (call, aggregate->exprs) {
        PUSH(arena, partials->results, split(partials, *call, err));
        if (!LAST(partials->results))
            return false;
    }
    return !type_contains(partials_schema(partials), T_VOID) ||
           fail(err, "CANNOT_FOLD", NOWHERE, "it aggregates an untyped NULL");
}

Partials *partials_new(Binder *binder, const Plan *aggregate, const char **obstacle)
{
    Arena *arena = binder->arena;
    Partials *partials = NEW(arena, Partials, binder, aggregate, narrow_input(arena, aggregate),
                             aggregate->keys.len);
    g_auto(Error) err = { 0 };
    if (split_all(partials, &err))
        return partials;
    *obstacle = arena_strdup(arena, err.message);
    return NULL;
}

const Type *partials_schema(const Partials *partials)
{
    return plan_schema(partials->binder->arena, &(Plan){ .outputs = partials->columns });
}

Plan *partials_input(const Partials *partials)
{
    return partials->input;
}

/* The plan's first outputs as the given attributes, and then the rest of them. */
static Plan *relabel(Arena *arena, Plan *plan, Attributes as)
{
    plan = plan_keep(arena, plan, plan->outputs);
    for (int i = 0; i < as.len; i++)
        plan->outputs.items[i] = as.items[i];
    return plan;
}

/* Projects keys and parts under their names, and then whatever else. NULL if one is NULL. */
static Plan *project(const Partials *partials, Plan *input, Exprs exprs)
{
    Arena *arena = partials->binder->arena;
    Names names = { 0 };
    for (int i = 0; i < exprs.len; i++) {
        if (!exprs.items[i])
            return NULL;
        PUSH(arena, names, i < partials->columns.len ? partials->columns.items[i]->name : "");
    }
    return plan_project(arena, input, exprs, names);
}

static Attributes key_outputs(const Partials *partials, const Plan *plan)
{
    return (Attributes){ plan->outputs.items, partials->key_count };
}

/* The column in which a PLAN_AGGREGATE that is being built gives the call, if that is not NULL. */
static Expr *compute(Arena *arena, Plan *node, Expr *call)
{
    return call ? plan_aggregate_output(arena, node, call) : NULL;
}

static Plan *summarize(const Partials *partials, Plan *rows, bool by_sign, bool measures_drift)
{
    Arena *arena = partials->binder->arena;
    rows = relabel(arena, rows, partials->input->outputs);
    Attributes keys = VEC_COPY(arena, key_outputs(partials, partials->aggregate));
    Exprs values = expr_columns(arena, keys);
    if (by_sign)
        PUSH(arena, keys, LAST(rows->outputs));
    Plan *node = plan_aggregate(arena, rows, keys);
    EACH (part, partials->parts)
        PUSH(arena, values,
             part->kind == PART_DRIFT && !measures_drift ? zero(arena, part->call->type)
                                                         : compute(arena, node, part->call));
    if (by_sign)
        PUSH(arena, values, LAST(node->keys));
    return project(partials, node, values);
}

Plan *partials_of_rows(const Partials *partials, Plan *rows)
{
    return summarize(partials, rows, false, false);
}

Plan *partials_of_change(const Partials *partials, Plan *rows, bool retracts)
{
    return summarize(partials, rows, true, retracts);
}

/* One aggregate over a group's old parts, whose sign is 0, and those of its change. */
typedef struct Merge {
    const Partials *partials;
    Binder *binder;
    Error *err;
    bool retracts;
    Plan *node;
    Attribute **inputs;            /* of the parts */
    Expr *is_old, *is_new, *went;  /* of an input row */
    Exprs merged;                  /* the parts so far */
    Expr *changed, *unsure, *lost; /* of the group; `lost` is whether rows went */
} Merge;

#define F(...) FUNCTION(merge->binder, merge->err, __VA_ARGS__)

static Expr *over_group(Merge *merge, Expr *call)
{
    return compute(merge->binder->arena, merge->node, call);
}

static Expr *sum_over_group(Merge *merge, Expr *value)
{
    return value ? over_group(merge, total_of(merge->binder->arena, value->type, value)) : NULL;
}

static Expr *is_positive(Merge *merge, Expr *count)
{
    return F(">", count, zero(merge->binder->arena, type_of(T_LONG)));
}

static Expr *merge_total(Merge *merge, Expr *value)
{
    if (!merge->retracts)
        return sum_over_group(merge, value);
    Expr *none = zero(merge->binder->arena, value->type);
    value = F("if", merge->went, F("negative", value), value);
    Expr *net = sum_over_group(merge, F("case", merge->is_new, value));
    merge->changed = F("or", merge->changed, F("not", F("=", net, none)));
    return sum_over_group(merge, value);
}

/* A NaN, an infinity or a cancellation leaves a sum that only the group's rows can mend. */
static Expr *merge_drift(Merge *merge, Expr *drift, Expr *addend, Expr *has_values)
{
    Arena *arena = merge->binder->arena;
    Expr *none = zero(arena, drift->type), *size = F("abs", LAST(merge->merged));
    if (merge->retracts)
        drift = F("+", drift, F("abs", addend));
    drift = F("if", has_values, F("coalesce", sum_over_group(merge, drift), none), none);
    if (merge->retracts) {
        Expr *limit = F("*", size, expr_real(arena, none->type, DRIFT_MAX));
        Expr *is_finite = F("<", limit, expr_real(arena, none->type, INFINITY));
        Expr *is_sound = F("and", is_finite, F("<=", drift, limit));
        merge->unsure = F("or", merge->unsure, F("and", merge->lost, F("not", is_sound)));
    }
    return drift;
}

/* An extreme stands unless a row that went had that value, whether it was old or only passing. */
static Expr *merge_extreme(Merge *merge, const Expr *call, Expr *value)
{
    const char *name = is_function(call, "min") ? "min" : "max";
    if (!merge->retracts)
        return over_group(merge, F(name, value));
    Expr *extreme = over_group(merge, F(name, F("case", F("not", merge->went), value)));
    Expr *old = over_group(merge, F(name, F("case", merge->is_old, value)));
    Expr *retracted = over_group(merge, F(name, F("case", merge->went, value)));
    merge->changed = F("or", merge->changed, F("not", F("<=>", extreme, old)));
    merge->unsure = F("or", merge->unsure, F("=", retracted, extreme));
    return F("case", is_positive(merge, merge->merged.items[0]), extreme);
}

static Expr *merge_part(Merge *merge, int position)
{
    Arena *arena = merge->binder->arena;
    const Part *part = &merge->partials->parts.items[position];
    Expr *value = expr_column(arena, merge->inputs[position]);
    if (part->kind == PART_COUNT)
        return merge_total(merge, value);
    if (part->kind == PART_EXTREME)
        return merge_extreme(merge, part->call, value);
    Expr *has_values = is_positive(merge, merge->merged.items[part->count]);
    if (part->kind == PART_SUM)
        return F("case", has_values, merge_total(merge, value));
    return merge_drift(merge, value, expr_column(arena, merge->inputs[position - 1]), has_values);
}

static Plan *merge_all(Merge *merge, Expr *sign)
{
    const Partials *partials = merge->partials;
    Arena *arena = merge->binder->arena;
    Expr *yes = expr_boolean(arena, true), *no = expr_boolean(arena, false);
    merge->is_old = F("=", sign, zero(arena, sign->type));
    merge->is_new = F("not", merge->is_old);
    merge->went = F("<", sign, zero(arena, sign->type));
    merge->lost = over_group(merge, F("bool_or", merge->went));
    merge->changed = merge->retracts ? no : over_group(merge, F("bool_or", merge->is_new));
    merge->unsure = no;
    for (int i = 0; i < partials->parts.len; i++)
        PUSH(arena, merge->merged, merge_part(merge, i));

    Expr *had_rows =
        F("and", merge->is_old, is_positive(merge, expr_column(arena, *merge->inputs)));
    Expr *existed = partials->key_count ? over_group(merge, F("bool_or", had_rows)) : yes;
    Expr *exists = partials->key_count ? is_positive(merge, merge->merged.items[0]) : yes;
    Expr *unsure = F("and", exists, merge->unsure);
    Expr *facts[GROUP_FACT_COUNT] = {
        [GROUP_CHANGED] = F("and", F("or", existed, exists), F("or", merge->changed, unsure)),
        [GROUP_EXISTED] = existed,
        [GROUP_EXISTS] = exists,
        [GROUP_UNSURE] = unsure,
    };
    Exprs values = VEC_COPY(arena, merge->node->keys);
    PUSH_ALL(arena, values, merge->merged);
    for (int i = 0; i < GROUP_FACT_COUNT; i++)
        PUSH(arena, values, F("coalesce", facts[i], no));
    return project(partials, merge->node, values);
}

Plan *partials_merge(const Partials *partials, Plan *old, Plan *change, bool retracts, Error *err)
{
    Arena *arena = partials->binder->arena;
    old = plan_extend(arena, old, zero(arena, LAST(change->outputs)->type), "");
    Plan *both = plan_union(arena, VEC_OF(arena, Plans, old, change));
    Merge merge = { partials,
                    partials->binder,
                    err,
                    retracts,
                    plan_aggregate(arena, both, key_outputs(partials, both)),
                    both->outputs.items + partials->key_count };
    return merge_all(&merge, expr_column(arena, LAST(both->outputs)));
}

Plan *partials_newest(const Partials *partials, Plan *versions, Error *err)
{
    Binder *binder = partials->binder;
    Arena *arena = binder->arena;
    Plan *node = plan_aggregate(arena, versions, key_outputs(partials, versions));
    Exprs values = VEC_COPY(arena, node->keys), inputs = expr_columns(arena, versions->outputs);
    for (int i = values.len; i < partials->columns.len; i++)
        PUSH(arena, values,
             compute(arena, node, FUNCTION(binder, err, "max_by", inputs.items[i], LAST(inputs))));
    return project(partials, node, values);
}

Plan *partials_existing(const Partials *partials, Plan *groups, Error *err)
{
    if (!groups || !partials->key_count)
        return groups;
    Arena *arena = partials->binder->arena;
    Expr *count = expr_column(arena, groups->outputs.items[partials->key_count]);
    Expr *has_rows = FUNCTION(partials->binder, err, ">", count, zero(arena, count->type));
    return has_rows ? plan_filter(arena, groups, has_rows) : NULL;
}

Plan *partials_finish(const Partials *partials, Plan *groups)
{
    Arena *arena = partials->binder->arena;
    Plan *results = plan_above(arena, PLAN_PROJECT, relabel(arena, groups, partials->columns));
    results->exprs = partials->results;
    results->outputs = partials->aggregate->outputs;
    return results;
}
