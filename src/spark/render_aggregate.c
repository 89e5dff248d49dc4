/* Writes aggregates and window functions, and the calls that finish an aggregate from its parts. */
#include "base/number.h"
#include "bind/function.h"
#include "spark/render.h"

static const char *render_frame_bound(Renderer *out, const Window *window, FrameBound bound)
{
    static const char *const words[] = { "UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW",
                                         " FOLLOWING", "UNBOUNDED FOLLOWING" };
    const char *offset = bound.offset ? render_expr(out, bound.offset) : "";
    if (bound.offset && window->frame == FRAME_ROWS)
        offset = SQL(out, "%d", (int)CLAMP(bound.offset->value.integer, -INT32_MAX, INT32_MAX));
    return SQL(out, "%s%s", offset, words[bound.kind]);
}

/* The functions that need an order have a frame of their own, except for nth_value. */
static const char *render_window(Renderer *out, const Expr *call)
{
    const Window *window = call->window;
    bool ranks = !(call->flags & CALL_AGGREGATE) && !expr_is_call(call, "nth_value");
    GString *sql = g_string_append(arena_string(out->arena), " OVER (");
    if (window->partition.len)
        g_string_append_printf(sql, "PARTITION BY %s", render_list(out, window->partition));
    if (window->order.len || ranks)
        g_string_append_printf(sql, " ORDER BY %s",
                               window->order.len ? render_list(out, window->order) : "true");
    if (window->frame != FRAME_DEFAULT && !ranks)
        g_string_append_printf(sql, " %s BETWEEN %s AND %s",
                               window->frame == FRAME_ROWS ? "ROWS" : "RANGE",
                               render_frame_bound(out, window, window->start),
                               render_frame_bound(out, window, window->end));
    return g_string_append_c(sql, ')')->str;
}

/* name(args), `after`, and the call's FILTER and OVER. Spark does not take those two together, so
 * there the function must pass over NULL in its first argument. */
static const char *apply(Renderer *out, const Expr *call, const char *name, Names args,
                         const char *after)
{
    const char *filter = call->filter ? render_expr(out, call->filter) : NULL;
    if (filter && call->window) {
        args = VEC_COPY(out->arena, args);
        args.items[0] = FILL(out, "CASE WHEN $1 THEN $2 END", filter, args.items[0]);
    }
    bool is_distinct = (call->flags & CALL_DISTINCT) && !g_str_equal(name, "collect_set");
    if (is_distinct && call->window)
        render_refusal(out, call->span, SQL(out, "%s with DISTINCT and OVER", name), NULL);
    return SQL(out, "%s(%s%s)%s%s", name, is_distinct ? "DISTINCT " : "",
               names_join(out->arena, args, ", "), after,
               call->window ? render_window(out, call)
               : filter     ? SQL(out, " FILTER (WHERE %s)", filter)
                            : "");
}

#define APPLY_TO(out, call, name, ...)                                                             \
    apply(out, call, name, VEC_OF((out)->arena, Names, __VA_ARGS__), "")

/* The pairs for named_struct of the keys k0, k1, ... */
static const char *render_keys(Renderer *out, Exprs order)
{
    Names pairs = { 0 };
    EACH (key, order)
        PUSH(out->arena, pairs,
             SQL(out, "'k%d', %s", pairs.len, render_expr(out, (*key)->args.items[0])));
    return names_join(out->arena, pairs, ", ");
}

/* An array of the group's values in the call's order. */
static const char *render_sorted(Renderer *out, const Expr *call, const char *value)
{
    GString *tests = arena_string(out->arena);
    for (int i = 0; i < call->order.len; i++) {
        const Expr *key = call->order.items[i];
        g_string_append(
            tests,
            FILL(out,
                 " WHEN NOT l.$1 <=> r.$1 THEN CASE WHEN l.$1 IS NULL THEN $2 WHEN r.$1 "
                 "IS NULL THEN -($2) WHEN l.$1 < r.$1 THEN $3 ELSE -($3) END",
                 SQL(out, "k%d", i), key->nulls_first ? "-1" : "1", key->descending ? "1" : "-1"));
    }
    const char *item = FILL(out, "named_struct($1, 'v', $2)", render_keys(out, call->order), value);
    return FILL(out, "array_sort($1, (l, r) -> CASE$2 ELSE 0 END).v",
                APPLY_TO(out, call, "collect_list", item), tests->str);
}

static bool is_plain_order(Exprs order)
{
    EACH (key, order)
        if ((*key)->descending || !(*key)->nulls_first)
            return false;
    return true;
}

static const char *render_pick(Renderer *out, const Expr *call, bool is_last, const char *value)
{
    const char *name = is_last ? "last" : "first";
    if (call->order.len &&
        (call->window || (call->flags & CALL_DISTINCT) || !is_plain_order(call->order)))
        return FILL(out, "try_element_at($1, $2)", render_sorted(out, call, value),
                    is_last ? "-1" : "1");
    if (call->order.len)
        return APPLY_TO(out, call, is_last ? "max_by" : "min_by", value,
                        FILL(out, "named_struct($1)", render_keys(out, call->order)));
    if (call->window && call->filter)
        return FILL(out, "($1).v",
                    APPLY_TO(out, call, name, FILL(out, "named_struct('v', $1)", value), "true"));
    return APPLY_TO(out, call, name, value, call->flags & CALL_IGNORE_NULLS ? "true" : "false");
}

static const char *render_collection(Renderer *out, const Expr *call, const char *value)
{
    if (!(call->flags & CALL_DISTINCT))
        return call->order.len ? render_sorted(out, call, value)
                               : APPLY_TO(out, call, "collect_list", value);
    render_difference(out, call->span, "collect_set", "its elements may come in another order");
    return APPLY_TO(out, call, "collect_set", value);
}

static const char *render_count(Renderer *out, const Expr *call, const char *value)
{
    return call->window && (call->flags & CALL_DISTINCT)
               ? FILL(out, "size($1)", APPLY_TO(out, call, "collect_set", value))
               : APPLY_TO(out, call, "count", value);
}

/* Our sum of BIGINT values, or of intervals, is a decimal that cannot overflow. */
static const char *render_sum(Renderer *out, const Expr *call, const char *value)
{
    const Type *type = call->args.items[0]->type;
    if (call->type->kind == T_DECIMAL && type->kind != T_DECIMAL)
        value = FILL(out, "CAST($1 AS DECIMAL(20,0))", render_as_integer(out, value, type));
    return APPLY_TO(out, call, "sum", value);
}

static const char *within_group(Renderer *out, const Expr *call)
{
    return call->order.len ? SQL(out, " WITHIN GROUP (ORDER BY %s)", render_list(out, call->order))
                           : "";
}

static const char *render_mode(Renderer *out, const Expr *call, Names args)
{
    if (!call->order.len)
        render_difference(out, call->span, "mode",
                          "of values that are equally common it may give another");
    else if (call->window && call->filter)
        return render_refusal(out, call->span, "mode with WITHIN GROUP, FILTER and OVER", NULL);
    return apply(out, call, "mode", call->order.len ? (Names){ 0 } : args, within_group(out, call));
}

/* It is the key whose NULL makes these pass over a row. */
static const char *render_by_key(Renderer *out, const Expr *call, const char *name, Names args)
{
    if (call->window && call->filter)
        args.items[1] =
            FILL(out, "CASE WHEN $1 THEN $2 END", render_expr(out, call->filter), args.items[1]);
    return apply(out, call, name, args, "");
}

static bool is_one_of(const char *name, const char *first, const char *second)
{
    return g_str_equal(name, first) || g_str_equal(name, second);
}

static const char *render_by_name(Renderer *out, const Expr *call, const char *name, Names args)
{
    const char *value = args.len ? args.items[0] : NULL;
    if (is_one_of(name, "first", "first_value") || is_one_of(name, "last", "last_value"))
        return render_pick(out, call, *name == 'l', value);
    if (is_one_of(name, "count", "approx_count_distinct"))
        return render_count(out, call, value);
    if (is_one_of(name, "min_by", "max_by"))
        return render_by_key(out, call, name, args);
    if (g_str_equal(name, "collect_list"))
        return render_collection(out, call, value);
    if (g_str_equal(name, "sum"))
        return render_sum(out, call, value);
    if (g_str_equal(name, "mode"))
        return render_mode(out, call, args);
    if (g_str_equal(name, "listagg"))
        return apply(out, call, name, args, within_group(out, call));
    if (g_str_equal(name, "product"))
        return FILL(out, "aggregate($1, CAST(NULL AS DOUBLE), (p, e) -> coalesce(p * e, e))",
                    APPLY_TO(out, call, "collect_list", value));
    if (g_str_equal(name, "percentile_approx")) {
        render_difference(out, call->span, "a discrete percentile with OVER",
                          "Spark's is approximate in a frame of more than a million rows");
        return APPLY_TO(out, call, name, value, args.items[1], "2000000");
    }
    if (g_str_equal(name, "number"))
        name = "row_number";
    else if (!function_find(name) && !g_str_equal(name, "grouping"))
        return render_refusal(out, call->span, SQL(out, "lochan's own aggregate `%s`", name), NULL);
    return apply(out, call, name, args, call->flags & CALL_IGNORE_NULLS ? " IGNORE NULLS" : "");
}

const char *render_aggregate(Renderer *out, const Expr *call)
{
    if (!call->window && expr_has(call, CALL_RANDOM))
        render_refusal(out, call->span, "an aggregate of random values",
                       "compute them in a subquery");
    Names args = render_each(out, call->args);
    return spark_cast(out->arena, render_by_name(out, call, call_row_name(out, call), args),
                      call->type);
}

/* Finishing. */

/* An exact number as the call's type, failing or not as the call does. */
static const char *render_total(const Renderer *out, const Expr *call, const char *total)
{
    const Type *type = type_is_interval(call->type)
                           ? type_of(call->type->kind == T_YEAR_MONTH ? T_INT : T_LONG)
                           : call->type;
    const char *fitted = FILL(out, "try_cast($1 AS $2)", total, spark_type_sql(out->arena, type));
    if (call->cast_mode == CAST_LEGACY && call->type->kind == T_LONG)
        fitted = spark_cast(out->arena, total, type);
    else if (call->cast_mode != CAST_LEGACY && call->cast_mode != CAST_TRY)
        fitted = FILL(out, "CASE WHEN $1 IS NOT NULL THEN coalesce($2, $3) END", total, fitted,
                      render_failure(out,
                                     type == call->type ? "ARITHMETIC_OVERFLOW"
                                                        : "INTERVAL_ARITHMETIC_OVERFLOW",
                                     "'the total is out of the range of its type'"));
    return render_from_integer(out, fitted, call->type);
}

/* Spark's `/` would round twice. This divides only what divides evenly, and rounds by the rest. */
static const char *render_mean(Renderer *out, const Expr *call, Names args)
{
    const Type *type = call->type;
    const char *total = args.items[0], *rows = FILL(out, "nullif($1, 0L)", args.items[1]);
    if (type->kind == T_DOUBLE)
        return FILL(out, "(CAST($1 AS DOUBLE) / $2)", total, rows);
    if (type->kind == T_DECIMAL && type->precision <= DBL_DIG) {
        const char *unit = SQL(out, "%.0f", number_powers[call->args.items[0]->type->scale]);
        return render_total(out, call,
                            FILL(out, "(CAST($1 * $3BD AS DOUBLE) / $2 / $3D)", total, rows, unit));
    }
    const Type *exact = type_decimal(out->arena, DECIMAL_MAX_PRECISION - 1,
                                     MIN(type->scale, DECIMAL_MAX_PRECISION - 1));
    const char *name = spark_type_sql(out->arena, exact),
               *last_place = SQL(out, "E-%d", exact->scale);
    total = render_strict_cast(out, total, exact, "ARITHMETIC_OVERFLOW");
    const char *step = FILL(out, "CAST($1 || '$2' AS $3)", rows, last_place, name);
    const char *rest = FILL(out, "($1 % $2)", total, step);
    return render_total(out, call,
                        FILL(out,
                             "(CAST(($1 - $2) / CAST($3 AS DECIMAL(19,0)) AS $5) + CAST(CASE WHEN "
                             "abs($2) + abs($2) < $4 "
                             "THEN '0' WHEN $1 < 0 THEN '-1$6' ELSE '1$6' END AS $5))",
                             total, rest, rows, step, name, last_place));
}

/* Spark gives up digits of the scale where a sum's precision would pass 38. */
static const char *render_change(const Renderer *out, const Expr *call, Names args)
{
    const Type *type = call->type;
    if (type->kind == T_DECIMAL && type->scale > 6 && type->precision > DECIMAL_MAX_PRECISION - 2)
        type = type_decimal(out->arena, MAX(DECIMAL_MAX_PRECISION - 2, type->scale), type->scale);
    EACH (arg, args)
        *arg = FILL(out, "coalesce($1, $2)",
                    type == call->type ? *arg
                                       : render_strict_cast(out, *arg, type, "ARITHMETIC_OVERFLOW"),
                    spark_cast(out->arena, "0", type));
    return render_strict_cast(out, render_template(out, "($1 + ($2 - $3))", args), call->type,
                              "ARITHMETIC_OVERFLOW");
}

/* One of Spark's aggregates, of the elements `v` of an array. */
static const char *render_over_array(const Renderer *out, const Expr *call, const char *aggregate,
                                     const char *array)
{
    return spark_cast(out->arena,
                      FILL(out, "(SELECT $1 FROM explode($2) AS items(v))", aggregate, array),
                      call->type);
}

/* See bind/functions/percentile.c for the variants. `a` is sorted, and `p` is the fraction. */
static const char *render_percentile(const Renderer *out, const Expr *call, Names args)
{
    enum { NEAREST_RANK = 1, DESCENDING = 2 };
    int variant = call->function->variant;
    const Type *element = call->args.items[0]->type->element,
               *result = call->type->element ?: call->type;
    const char *values = args.items[0];
    if (element->kind == T_STRUCT) {
        values =
            FILL(out, "flatten(transform($1, e -> array_repeat(e.`#0`, CAST(e.`#1` AS INT))))",
                 FILL(out, "filter($1, e -> e.`#0` IS NOT NULL AND e.`#1` IS NOT NULL)", values));
        element = element->fields.items[0].type;
    }
    const char *value = "element_at(a, CAST(greatest(ceil(p * size(a)), 1) AS INT))";
    if (!(variant & NEAREST_RANK)) {
        const char *at = "(p * (size(a) - 1))";
        const char *low = render_as_integer(out, FILL(out, "a[floor($1)]", at), element);
        const char *high = render_as_integer(out, FILL(out, "a[ceil($1)]", at), element);
        value = FILL(
            out,
            "CASE WHEN $2 = $3 THEN CAST($2 AS DOUBLE) ELSE (ceil($1) - $1) * CAST($2 AS DOUBLE) "
            "+ ($1 - floor($1)) * CAST($3 AS DOUBLE) END",
            at, low, high);
        if (type_is_interval(result))
            value = render_from_integer(out, FILL(out, "CAST($1 AS BIGINT)", value), result);
    }
    bool is_many = call->type->element;
    const char *all = FILL(out, "transform($1, p -> $2)",
                           FILL(out, is_many ? "$1" : "array($1)", args.items[1]), value);
    return spark_cast(
        out->arena,
        FILL(out,
             "transform(array(sort_array($1, $2)), a -> CASE WHEN size(a) > 0 THEN $3 END)[0]$4",
             values, variant & DESCENDING ? "false" : "true", all, is_many ? "" : "[0]"),
        call->type);
}

const char *render_finish(Renderer *out, const Expr *call, Names args)
{
    static const Option over_arrays[] = {
        { "skewness_of", "skewness(v)" },
        { "kurtosis_of", "kurtosis(v)" },
        { "bitmap_of", "bitmap_construct_agg(v)" },
        { "bitmap_union", "bitmap_or_agg(v)" },
        { "bitmap_intersection", "bitmap_and_agg(v)" },
    };
    const char *name = call_row_name(out, call);
    const char *aggregate =
        options_get((Options){ (Option *)over_arrays, G_N_ELEMENTS(over_arrays) }, name);
    if (aggregate)
        return render_over_array(out, call, aggregate, args.items[0]);
    if (g_str_equal(name, "checked_total"))
        return render_total(out, call, args.items[0]);
    if (g_str_equal(name, "mean_of"))
        return render_mean(out, call, args);
    if (g_str_equal(name, "add_change"))
        return render_change(out, call, args);
    if (g_str_equal(name, "percentile_of"))
        return render_percentile(out, call, args);
    if (g_str_equal(name, "array_or_empty"))
        return FILL(out, "coalesce($1, $2)", args.items[0],
                    spark_cast(out->arena, "array()", call->type));
    if (g_str_equal(name, "correlation_of"))
        return render_template(out, "CASE WHEN $4 > 1 THEN $1 / sqrt($2 * $3) END", args);
    if (is_one_of(name, "merged_schema", "type_of_variant"))
        return render_refusal(out, call->span, "schema_of_variant_agg", NULL);
    return NULL;
}
