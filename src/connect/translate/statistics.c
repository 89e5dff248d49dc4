/* connect/translate/statistics.c: the methods under a DataFrame's `na` and `stat`, and `sample`. */
#include "connect/translate/translation.h"

#include <math.h>

#define NAMES(...) REPEATED(translate_names, __VA_ARGS__)

static Expr *real(Arena *arena, double value)
{
    return expr_real(arena, type_of(T_DOUBLE), value);
}

static Expr *as_double(Arena *arena, Expr *value)
{
    return expr_cast(arena, value, type_of(T_DOUBLE), CAST_SESSION);
}

static bool check_flat(Exprs values, Error *err)
{
    EACH (value, values)
        if ((*value)->kind != EXPR_LITERAL)
            return fail_unsupported(err, NOWHERE, "an array, map or struct in fillna or replace");
    return true;
}

static Plan *translate_fill(Request *request, const PB(NAFill) * fill, Error *err)
{
    Plan *plan = translate_step(request, STEP_FILL, PB(NAFill_input)(fill), err);
    if (!plan || !NAMES(request, PB(NAFill_cols), fill, &plan->keys, err) ||
        !REPEATED(translate_literals, request, PB(NAFill_values), fill, &plan->exprs, err) ||
        !check_flat(plan->exprs, err))
        return NULL;
    if (!plan->exprs.len || (plan->exprs.len > 1 && plan->exprs.len != plan->keys.len))
        return fail(err, "INVALID_PLAN_INPUT", NOWHERE,
                    "fillna takes one value, or one for each column");
    return plan;
}

static Plan *translate_drop_missing(Request *request, const PB(NADrop) * drop, Error *err)
{
    Plan *plan = translate_step(request, STEP_DROP_MISSING, PB(NADrop_input)(drop), err);
    if (plan && PB(NADrop_has_min_non_nulls)(drop))
        plan->limit = expr_integer(request->arena, type_of(T_INT), PB(NADrop_min_non_nulls)(drop));
    return plan && NAMES(request, PB(NADrop_cols), drop, &plan->keys, err) ? plan : NULL;
}

static Plan *translate_replace(Request *request, const PB(NAReplace) * replace, Error *err)
{
    Plan *plan = translate_step(request, STEP_REPLACE, PB(NAReplace_input)(replace), err);
    size_t count;
    const PB(NAReplace_Replacement) *const *pairs = PB(NAReplace_replacements)(replace, &count);
    for (size_t i = 0; plan && i < count; i++) {
        const PB(Expression_Literal) * pair[] = { PB(NAReplace_Replacement_old_value)(pairs[i]),
                                                  PB(NAReplace_Replacement_new_value)(pairs[i]) };
        if (!translate_literals(request, pair, G_N_ELEMENTS(pair), &plan->exprs, err))
            return NULL;
    }
    return plan && check_flat(plan->exprs, err) &&
                   NAMES(request, PB(NAReplace_cols), replace, &plan->keys, err)
               ? plan
               : NULL;
}

static Plan *translate_summary(Request *request, const PB(StatSummary) * summary, Error *err)
{
    Plan *plan = translate_step(request, STEP_SUMMARY, PB(StatSummary_input)(summary), err);
    if (plan && !(plan->names = NAMES_OF(request, PB(StatSummary_statistics), summary)).len)
        plan->names = VEC_OF(request->arena, Names, "count", "mean", "stddev", "min", "25%", "50%",
                             "75%", "max");
    return plan;
}

static Plan *translate_describe(Request *request, const PB(StatDescribe) * describe, Error *err)
{
    Plan *plan = translate_step(request, STEP_SUMMARY, PB(StatDescribe_input)(describe), err);
    if (plan)
        plan->names = VEC_OF(request->arena, Names, "count", "mean", "stddev", "min", "max");
    return plan && NAMES(request, PB(StatDescribe_cols), describe, &plan->keys, err) ? plan : NULL;
}

static Plan *translate_crosstab(Request *request, const PB(StatCrosstab) * crosstab, Error *err)
{
    Arena *arena = request->arena;
    upb_StringView texts[] = { PB(StatCrosstab_col1)(crosstab), PB(StatCrosstab_col2)(crosstab) };
    Plan *pivot = translate_step(request, STEP_PIVOT, PB(StatCrosstab_input)(crosstab), err);
    Exprs sides = { 0 };
    if (!pivot || !translate_names(request, texts, G_N_ELEMENTS(texts), &sides, err))
        return NULL;
    EACH (side, sides)
        *side = CALL(arena, "coalesce", expr_cast(arena, *side, type_of(T_STRING), CAST_SESSION),
                     expr_string(arena, "null"));
    const char *name = arena_printf(arena, "%s_%s", request_text(request, texts[0]),
                                    request_text(request, texts[1]));
    PUSH(arena, pivot->keys, expr_alias(arena, sides.items[0], name));
    PUSH(arena, pivot->exprs, CALL(arena, "count", expr_boolean(arena, true)));
    PUSH(arena, pivot->rows, (Exprs){ 0 });
    pivot->condition = sides.items[1];
    Plan *plan = plan_step(arena, (Step){ STEP_FILL }, pivot);
    PUSH(arena, plan->exprs, expr_integer(arena, type_of(T_LONG), 0));
    return plan;
}

/* cov or corr, for which a NULL is 0. */
static Plan *measure_pair(Request *request, const PB(Relation) * input, upb_StringView first,
                          upb_StringView second, const char *name, Error *err)
{
    Arena *arena = request->arena;
    bool is_covariance = g_str_equal(name, "cov");
    Plan *plan = translate_step(request, STEP_AGGREGATE, input, err);
    Exprs pair = { 0 };
    if (!plan || !translate_names(request, (upb_StringView[]){ first, second }, 2, &pair, err))
        return NULL;
    EACH (side, pair)
        *side = CALL(arena, "coalesce", as_double(arena, *side), real(arena, 0));
    Expr *measure =
        CALL(arena, "coalesce", expr_call(arena, is_covariance ? "covar_samp" : "corr", pair),
             real(arena, is_covariance ? 0 : NAN));
    PUSH(arena, plan->exprs, expr_alias(arena, measure, name));
    return plan;
}

static Plan *translate_covariance(Request *request, const PB(StatCov) * cov, Error *err)
{
    return measure_pair(request, PB(StatCov_input)(cov), PB(StatCov_col1)(cov),
                        PB(StatCov_col2)(cov), "cov", err);
}

static Plan *translate_correlation(Request *request, const PB(StatCorr) * corr, Error *err)
{
    if (PB(StatCorr_has_method)(corr) &&
        !name_equal(request_text(request, PB(StatCorr_method)(corr)), "pearson"))
        return fail_unsupported(err, NOWHERE, "a correlation other than Pearson's");
    return measure_pair(request, PB(StatCorr_input)(corr), PB(StatCorr_col1)(corr),
                        PB(StatCorr_col2)(corr), "corr", err);
}

static Plan *translate_quantiles(Request *request, const PB(StatApproxQuantile) * message,
                                 Error *err)
{
    Arena *arena = request->arena;
    Plan *plan =
        translate_step(request, STEP_AGGREGATE, PB(StatApproxQuantile_input)(message), err);
    Exprs columns = { 0 }, fractions = { 0 };
    if (!plan || !NAMES(request, PB(StatApproxQuantile_cols), message, &columns, err))
        return NULL;
    size_t count;
    const double *probabilities = PB(StatApproxQuantile_probabilities)(message, &count);
    for (size_t i = 0; i < count; i++)
        PUSH(arena, fractions, real(arena, probabilities[i]));
    EACH (column, columns) {
        Expr *value =
            CALL(arena, "nanvl", as_double(arena, *column), expr_null(arena, type_of(T_DOUBLE)));
        *column =
            CALL(arena, "coalesce",
                 CALL(arena, "percentile_approx", value, expr_call(arena, "array", fractions)),
                 expr_call(arena, "array", (Exprs){ 0 }));
    }
    PUSH(arena, plan->exprs,
         expr_alias(arena, expr_call(arena, "array", columns), "approx_quantile"));
    return plan;
}

/* An array of the values that at least that share of the rows have. */
static Expr *frequent_values(Arena *arena, Plan *input, Expr *column, double share)
{
    Expr *count = CALL(arena, "count", expr_boolean(arena, true)),
         *total = CALL(arena, "sum", count);
    total->window = NEW(arena, Window, .frame = FRAME_DEFAULT);
    Plan *frequent = NEW(
        arena, Plan, PLAN_SELECT, .inputs = VEC_OF(arena, Plans, input),
        .keys = VEC_OF(arena, Exprs, column),
        .exprs = VEC_OF(
            arena, Exprs,
            expr_alias(arena, CALL(arena, "struct", expr_alias(arena, column, "value")), "item")),
        .qualify = CALL(arena, ">=", count, CALL(arena, "*", total, real(arena, share))));
    Expr *values =
        NEW(arena, Expr, EXPR_FIELD, .name = "value",
            .args = VEC_OF(arena, Exprs, CALL(arena, "collect_list", expr_name(arena, "item"))));
    return NEW(arena, Expr, EXPR_SCALAR_SUBQUERY,
               .query = NEW(arena, Plan, PLAN_SELECT, .inputs = VEC_OF(arena, Plans, frequent),
                            .exprs = VEC_OF(arena, Exprs, values)));
}

static Plan *translate_frequent(Request *request, const PB(StatFreqItems) * message, Error *err)
{
    Arena *arena = request->arena;
    Plan *input = translate_relation(request, PB(StatFreqItems_input)(message), err);
    Plan *plan = NEW(arena, Plan, PLAN_SELECT);
    if (!input || !NAMES(request, PB(StatFreqItems_cols), message, &plan->exprs, err))
        return NULL;
    double share =
        PB(StatFreqItems_has_support)(message) ? PB(StatFreqItems_support)(message) : 0.01;
    EACH (column, plan->exprs)
        *column = expr_alias(
            arena, frequent_values(arena, input, *column, share),
            arena_printf(arena, "%s_freqItems", names_join(arena, (*column)->names, ".")));
    return plan;
}

static Plan *sample_of(Request *request, Step step, const PB(Relation) * input, Expr *low,
                       Expr *high, Error *err)
{
    Plan *rows = translate_relation(request, input, err);
    Plan *plan = rows ? plan_step(request->arena, step, rows) : NULL;
    if (plan)
        plan->exprs = VEC_OF(request->arena, Exprs, low, high);
    return plan;
}

static void *fail_fraction(double fraction, Error *err)
{
    return fail(err, "INVALID_FRACTION_OF_SAMPLE", NOWHERE,
                "a sample's fraction must be from 0 to 1, or more with replacement, and is %g",
                fraction);
}

static Plan *translate_sample(Request *request, const PB(Sample) * sample, Error *err)
{
    const double rounding = 1e-6;
    double low = PB(Sample_lower_bound)(sample), high = PB(Sample_upper_bound)(sample);
    Step step = { STEP_SAMPLE, .replaces = PB(Sample_with_replacement)(sample),
                  .seed = PB(Sample_has_seed)(sample) ? PB(Sample_seed)(sample) : g_random_int() };
    if (!(high >= low) || (!step.replaces && high - low > 1 + rounding))
        return fail_fraction(high - low, err);
    return sample_of(request, step, PB(Sample_input)(sample), real(request->arena, low),
                     real(request->arena, high), err);
}

static Plan *translate_sample_by(Request *request, const PB(StatSampleBy) * sample, Error *err)
{
    Arena *arena = request->arena;
    Expr *column = translate_expression(request, PB(StatSampleBy_col)(sample), err);
    if (!column)
        return NULL;
    Exprs branches = { 0 };
    size_t count;
    const PB(StatSampleBy_Fraction) *const *strata = PB(StatSampleBy_fractions)(sample, &count);
    for (size_t i = 0; i < count; i++) {
        double fraction = PB(StatSampleBy_Fraction_fraction)(strata[i]);
        Expr *value = translate_literal(request, PB(StatSampleBy_Fraction_stratum)(strata[i]), err);
        if (!value || !(fraction >= 0 && fraction <= 1))
            return value ? fail_fraction(fraction, err) : NULL;
        PUSH(arena, branches, CALL(arena, "<=>", column, value));
        PUSH(arena, branches, real(arena, fraction));
    }
    Step step = { STEP_SAMPLE, .seed = PB(StatSampleBy_has_seed)(sample)
                                           ? PB(StatSampleBy_seed)(sample)
                                           : g_random_int() };
    return sample_of(request, step, PB(StatSampleBy_input)(sample), real(arena, 0),
                     count ? expr_call(arena, "case", branches) : real(arena, 0), err);
}

Plan *translate_statistic(Request *request, const PB(Relation) * relation, Error *err)
{
    switch (PB(Relation_rel_type_case)(relation)) {
        CASE(fill_na, translate_fill);
        CASE(drop_na, translate_drop_missing);
        CASE(replace, translate_replace);
        CASE(summary, translate_summary);
        CASE(describe, translate_describe);
        CASE(crosstab, translate_crosstab);
        CASE(cov, translate_covariance);
        CASE(corr, translate_correlation);
        CASE(approx_quantile, translate_quantiles);
        CASE(freq_items, translate_frequent);
        CASE(sample, translate_sample);
        CASE(sample_by, translate_sample_by);
    default:
        return request_refuse("Relation", PB(Relation_rel_type_case)(relation), err);
    }
}
