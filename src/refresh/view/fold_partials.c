/* Splits aggregates into parts that can be merged, and merges them. */
#include "refresh/view/fold_partials.h"

#include "bind/function.h"
#include "refresh/rows.h"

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
    int count;  /* the part that counts its values, or for an extreme the rows */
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
        Expr *drift = FUNCTION(binder, err, "sum", FUNCTION(binder, err, "abs", value));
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
        return part_column(partials, add_part(partials, PART_EXTREME, call, 0));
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

static Plan *narrow_input(Arena *arena, const Plan *aggregate)
{
    Plan *input = aggregate->inputs.items[0];
    Attributes offered = rows_all_columns(arena, input), used = { 0 };
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    EACH (column, offered)
        if (plan_any_expr(aggregate, expr_is_attribute, *column) &&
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

Plan *partials_of_rows(const Partials *partials, Plan *rows)
{
    Arena *arena = partials->binder->arena;
    Plan *node = plan_aggregate(arena, rows_relabel(arena, rows, partials->input->outputs),
                                key_outputs(partials, partials->aggregate));
    Exprs values = VEC_COPY(arena, node->keys);
    EACH (part, partials->parts)
        PUSH(arena, values,
             part->kind == PART_DRIFT ? zero(arena, part->call->type)
                                      : compute(arena, node, part->call));
    return project(partials, node, values);
}

#define F(...) FUNCTION(binder, err, __VA_ARGS__)

/* The part over the rows in which `chosen` holds. Drift is over all, whatever their sign. */
static Expr *part_where(Binder *binder, const Part *part, Expr *chosen, Error *err)
{
    if (part->kind == PART_DRIFT)
        return part->call;
    Expr *call = expr_copy(binder->arena, part->call);
    return (call->args.items[0] = F("case", chosen, call->args.items[0])) ? call : NULL;
}

Plan *partials_of_change(const Partials *partials, Plan *rows, bool retracts, Error *err)
{
    if (!retracts)
        return partials_of_rows(partials, rows);
    Binder *binder = partials->binder;
    Arena *arena = binder->arena;
    rows = rows_relabel(arena, rows, partials->input->outputs);
    Plan *node = plan_aggregate(arena, rows, key_outputs(partials, partials->aggregate));
    Expr *sign = expr_column(arena, LAST(rows->outputs)), *none = zero(arena, sign->type);
    Expr *sides[] = { F(">", sign, none), F("<", sign, none) };
    Exprs values = VEC_COPY(arena, node->keys);
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++)
        EACH (part, partials->parts)
            PUSH(arena, values, compute(arena, node, part_where(binder, part, sides[i], err)));
    return project(partials, node, values);
}

Plan *partials_join(const Partials *partials, JoinKind join, Plan *left, Plan *right, Error *err)
{
    if (!left || !right)
        return NULL;
    Binder *binder = partials->binder;
    Arena *arena = binder->arena;
    Expr *same = expr_boolean(arena, true);
    for (int i = 0; i < partials->key_count; i++) {
        Expr *equal = F("<=>", expr_column(arena, left->outputs.items[i]),
                        expr_column(arena, right->outputs.items[i]));
        same = i ? F("and", same, equal) : equal;
    }
    return same ? plan_join(arena, join, left, right, same) : NULL;
}

/* The first two less the third, with NULL as 0. Like a sum, it may have more digits than its type
 * until the aggregate's last step checks it. */
static void add_decimals_row(KernelCall *call, int64_t row)
{
    Int128 terms[3], total;
    for (int i = 0; i < 3; i++)
        terms[i] = column_is_null(&call->args[i], row) ? 0 : column_integer(&call->args[i], row);
    if (__builtin_sub_overflow(terms[1], terms[2], &total) ||
        __builtin_add_overflow(terms[0], total, &total))
        return kernel_fail(call, "ARITHMETIC_OVERFLOW", "the total is out of the range of %s",
                           type_sql(call->scratch, call->result->type));
    column_append_integer(call->result, total);
}

/* A group's parts before a change, and those of the rows that came and went. Any may be NULL. */
typedef struct Merge {
    const Partials *partials;
    Expr **old, **came, **went;
    Exprs merged;                  /* the parts so far */
    Expr *changed, *unsure, *lost; /* `lost` is whether rows went */
} Merge;

static Expr *is_positive(Binder *binder, Expr *count, Error *err)
{
    return F(">", count, zero(binder->arena, type_of(T_LONG)));
}

static Expr *merge_total(Binder *binder, Merge *merge, int part, Error *err)
{
    static const Function add = { "add_change",
                                  .sql = "coalesce($1, 0) + (coalesce($2, 0) - coalesce($3, 0))" };
    static const Function add_decimals = { "add_change", .flags = FN_RAISES | FN_SEES_NULLS,
                                           .row = add_decimals_row };
    Expr *old = merge->old[part], *came = merge->came[part], *went = merge->went[part];
    Expr *none = zero(binder->arena, old->type);
    Expr *cancel = F("=", F("coalesce", came, none), F("coalesce", went, none));
    merge->changed = F("or", merge->changed, F("not", cancel));
    return APPLY(binder->arena, old->type->kind == T_DECIMAL ? &add_decimals : &add, old->type, old,
                 came, went);
}

/* A NaN, an infinity or a cancellation leaves a sum that only the group's rows can mend. */
static Expr *merge_drift(Binder *binder, Merge *merge, int part, Error *err)
{
    const Type *type = type_of(T_DOUBLE);
    Expr *none = zero(binder->arena, type);
    Expr *more = F("+", merge->came[part], F("coalesce", F("abs", merge->old[part - 1]), none));
    Expr *drift = F("+", F("coalesce", merge->old[part], none),
                    F("coalesce", F("case", merge->lost, more), none));
    Expr *limit = F("*", F("abs", LAST(merge->merged)), expr_real(binder->arena, type, DRIFT_MAX));
    Expr *is_finite = F("<", limit, expr_real(binder->arena, type, INFINITY));
    Expr *is_sound = F("and", is_finite, F("<=", drift, limit));
    merge->unsure = F("or", merge->unsure, F("and", merge->lost, F("not", is_sound)));
    return drift;
}

/* An extreme stands unless a row that went had that value, whether it was old or only passing. */
static Expr *merge_extreme(Binder *binder, Merge *merge, int part, Error *err)
{
    bool is_least = is_function(merge->partials->parts.items[part].call, "min");
    Expr *extreme = F(is_least ? "least" : "greatest", merge->old[part], merge->came[part]);
    merge->changed = F("or", merge->changed, F("not", F("<=>", extreme, merge->old[part])));
    merge->unsure = F("or", merge->unsure, F("=", merge->went[part], extreme));
    return extreme;
}

/* Without values, any part but a count is NULL. */
static Expr *merge_part(Binder *binder, Merge *merge, int position, Error *err)
{
    const Part *part = &merge->partials->parts.items[position];
    if (part->kind == PART_COUNT)
        return merge_total(binder, merge, position, err);
    Expr *value = part->kind == PART_SUM     ? merge_total(binder, merge, position, err)
                  : part->kind == PART_DRIFT ? merge_drift(binder, merge, position, err)
                                             : merge_extreme(binder, merge, position, err);
    return F("case", is_positive(binder, merge->merged.items[part->count], err), value);
}

static void add_facts(Binder *binder, const Merge *merge, Exprs *values, Error *err)
{
    Expr *yes = expr_boolean(binder->arena, true), *no = expr_boolean(binder->arena, false);
    bool has_keys = merge->partials->key_count;
    Expr *existed = has_keys ? is_positive(binder, merge->old[0], err) : yes;
    Expr *exists = has_keys ? is_positive(binder, merge->merged.items[0], err) : yes;
    Expr *unsure = F("and", exists, merge->unsure);
    Expr *facts[GROUP_FACT_COUNT] = {
        [GROUP_CHANGED] = F("and", F("or", existed, exists), F("or", merge->changed, unsure)),
        [GROUP_EXISTED] = existed,
        [GROUP_EXISTS] = exists,
        [GROUP_UNSURE] = unsure,
    };
    for (int i = 0; i < GROUP_FACT_COUNT; i++)
        PUSH(binder->arena, *values, F("coalesce", facts[i], no));
}

Plan *partials_merge(const Partials *partials, Plan *old, Plan *change, bool keeps_all, Error *err)
{
    Binder *binder = partials->binder;
    Arena *arena = binder->arena;
    int keys = partials->key_count, parts = partials->parts.len;
    Plan *both =
        partials_join(partials, keeps_all && keys ? JOIN_FULL : JOIN_RIGHT, old, change, err);
    if (!both)
        return NULL;
    Exprs before = expr_columns(arena, old->outputs), news = expr_columns(arena, change->outputs);
    while (news.len < keys + 2 * parts) /* no row went */
        PUSH(arena, news, expr_null(arena, news.items[news.len - parts]->type));
    Expr *no = expr_boolean(arena, false);
    Merge merge = { partials,          before.items + keys,
                    news.items + keys, news.items + keys + parts,
                    .changed = no,     .unsure = no };
    merge.lost = is_positive(binder, merge.went[0], err);
    for (int i = 0; i < parts; i++)
        PUSH(arena, merge.merged, merge_part(binder, &merge, i, err));
    Exprs values = { 0 };
    for (int i = 0; i < keys; i++)
        PUSH(arena, values, F("coalesce", before.items[i], news.items[i]));
    PUSH_ALL(arena, values, merge.merged);
    add_facts(binder, &merge, &values, err);
    return project(partials, both, values);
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
    Expr *has_rows = is_positive(partials->binder, count, err);
    return has_rows ? plan_filter(arena, groups, has_rows) : NULL;
}

Plan *partials_finish(const Partials *partials, Plan *groups)
{
    Arena *arena = partials->binder->arena;
    Plan *results = plan_above(arena, PLAN_PROJECT, rows_relabel(arena, groups, partials->columns));
    results->exprs = partials->results;
    results->outputs = partials->aggregate->outputs;
    return results;
}
