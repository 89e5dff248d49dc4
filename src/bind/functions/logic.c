/* Comparisons, logic and conditionals. They are plain DuckDB SQL, which its optimiser reads. */
#include "bind/coerce.h"
#include "bind/functions/collection.h"

static Expr *resolve_equality(Binder *binder, Expr *call, Error *err)
{
    return coerce_comparison(binder, &call->args.items[0], &call->args.items[1], err) ? call : NULL;
}

static Expr *resolve_inequality(Binder *binder, Expr *call, Error *err)
{
    const Type *a = call->args.items[0]->type, *b = call->args.items[1]->type;
    if ((a->kind == T_BOOLEAN && type_is_numeric(b)) ||
        (b->kind == T_BOOLEAN && type_is_numeric(a)))
        return function_mismatch(binder, call, "BINARY_OP_DIFF_TYPES", err,
                                 "a boolean has no place among numbers");
    if (!resolve_equality(binder, call, err))
        return NULL;
    EACH (arg, call->args)
        *arg = function_sort_key(binder->arena, *arg);
    return call;
}

static Expr *resolve_in(Binder *binder, Expr *call, Error *err)
{
    if (call->args.len == 1) /* isin([]) */
        return expr_boolean(binder->arena, false);
    return coerce_list(binder, call->args, err) ? call : NULL;
}

static Expr *resolve_between(Binder *binder, Expr *call, Error *err)
{
    /* Spark does not pad for a CHAR column here, as it does in a plain comparison. */
    EACH (arg, call->args) {
        if ((*arg)->kind != EXPR_COLUMN || !(*arg)->attribute->char_length)
            continue;
        Attribute *plain = arena_copy(binder->arena, (*arg)->attribute, sizeof *plain);
        plain->char_length = 0;
        *arg = expr_column(binder->arena, plain);
    }
    Expr **args = call->args.items;
    Expr *above = FUNCTION(binder, err, ">=", args[0], args[1]);
    Expr *below = above ? FUNCTION(binder, err, "<=", args[0], args[2]) : NULL;
    if (!below)
        return NULL;
    if (!expr_has(args[0], CALL_RANDOM))
        return FUNCTION(binder, err, "and", above, below);
    /* Both bounds must meet the same draw. */
    call->args = VEC_OF(binder->arena, Exprs, above->args.items[0], above->args.items[1],
                        below->args.items[1]);
    return call;
}

static bool is_case_condition(const Expr *call, int index)
{
    return index % 2 == 0 && index + 1 < call->args.len;
}

static Expr *resolve_case(Binder *binder, Expr *call, Error *err)
{
    Exprs results = { 0 };
    for (int i = 0; i < call->args.len; i++) {
        if (!is_case_condition(call, i))
            PUSH(binder->arena, results, call->args.items[i]);
        else if (call->args.items[i]->type->kind != T_BOOLEAN)
            return function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                                     "a condition must be boolean, not %s",
                                     type_name(binder->arena, call->args.items[i]->type));
    }
    if (!(call->type = coerce_all(binder, results, "CASE", err)))
        return NULL;
    for (int i = 0; i < call->args.len; i++)
        if (!is_case_condition(call, i))
            call->args.items[i] = results.items[i / 2];
    return call;
}

static const char *case_sql(Arena *arena, const Expr *call)
{
    GString *sql = g_string_append(arena_string(arena), "CASE");
    for (int i = 0; i < call->args.len; i++)
        g_string_append_printf(sql, " %s ${%d}",
                               is_case_condition(call, i) ? "WHEN"
                               : i % 2                    ? "THEN"
                                                          : "ELSE",
                               i + 1);
    return g_string_append(sql, " END")->str;
}

static void null_if_row(KernelCall *call, int64_t row)
{
    if (value_compare(call->args, row, &call->args[1], row) != 0)
        column_append_from(call->result, call->args, row);
}

static Expr *resolve_nullif(Binder *binder, Expr *call, Error *err)
{
    static const Function null_if = { "nullif", .flags = FN_SEES_NULLS, .row = null_if_row };
    Arena *arena = binder->arena;
    Expr *value = call->args.items[0];
    Expr *other = call->args.len > 1 ? LAST(call->args) : expr_integer(arena, type_of(T_INT), 0);
    Expr *equal = FUNCTION(binder, err, "=", value, other);
    if (!equal)
        return NULL;
    /* A CASE computes the value twice, and the kernel once. */
    if (value->kind == EXPR_CALL && equal->args.items[0] == value)
        return function_apply(arena, &null_if, value->type, equal->args);
    if (expr_has(value, CALL_RANDOM))
        return fail_unsupported(err, call->span,
                                "nullif of a random value and one of a wider type");
    return FUNCTION(binder, err, "if", equal, expr_null(arena, value->type), value);
}

static Expr *resolve_zeroifnull(Binder *binder, Expr *call, Error *err)
{
    return FUNCTION(binder, err, "coalesce", call->args.items[0],
                    expr_integer(binder->arena, type_of(T_INT), 0));
}

/* The variant is the sign that a better value has in a comparison. */
static void nested_extreme_row(KernelCall *call, int64_t row)
{
    int best = -1, sign = call->expr->function->variant;
    for (int i = 0; i < call->arg_count; i++)
        if (!column_is_null(&call->args[i], row) &&
            (best < 0 || sign * value_compare(&call->args[i], row, &call->args[best], row) > 0))
            best = i;
    if (best >= 0)
        column_append_from(call->result, &call->args[best], row);
}

static Expr *resolve_extreme(Binder *binder, Expr *call, Error *err)
{
    static const Function nested[] = {
        { "least", .flags = FN_SEES_NULLS, .row = nested_extreme_row, .variant = -1 },
        { "greatest", .flags = FN_SEES_NULLS, .row = nested_extreme_row, .variant = 1 },
    };
    bool has_string = false, has_other = false;
    EACH (arg, call->args) {
        has_string |= (*arg)->type->kind == T_STRING;
        has_other |= (*arg)->type->kind != T_STRING && (*arg)->type->kind != T_VOID;
    }
    if (has_string && has_other)
        return function_mismatch(binder, call, "DATA_DIFF_TYPES", err,
                                 "it does not mix strings with other types");
    if (!(call->type = coerce_all(binder, call->args, call->name, err)) ||
        !coerce_orderable(binder, call->args.items[0], err))
        return NULL;
    if (type_is_nested(call->type))
        call->function = &nested[call->function->variant > 0];
    return call;
}

static void raise_error_row(KernelCall *call, int64_t row)
{
    Bytes message =
        column_is_null(call->args, row) ? (Bytes){ "null", 4 } : kernel_bytes(call, 0, row);
    kernel_fail(call, "USER_RAISED_EXCEPTION", "%.*s", (int)message.length, message.data);
}

static Expr *resolve_assert(Binder *binder, Expr *call, Error *err)
{
    Arena *arena = binder->arena;
    Expr *condition = call->args.items[0];
    const char *usual = arena_printf(arena, "'%s' is not true!", span_text(arena, condition->span));
    Expr *raise = FUNCTION(binder, err, "raise_error",
                           call->args.len > 1 ? LAST(call->args) : expr_string(arena, usual));
    if (raise)
        raise->span = call->span;
    return FUNCTION(binder, err, "if", condition, expr_null(arena, type_of(T_VOID)), raise);
}

#define COMPARISON(name, resolver, symbol, text)                                                   \
    { name, "any, any", "boolean", .resolve = resolver, .sql = "$1 " symbol " $2", .doc = text }

const Function logic_functions[] = {
    COMPARISON("= ==", resolve_equality, "=", "Whether the two are equal."),
    COMPARISON("<=> equal_null", resolve_equality, "IS NOT DISTINCT FROM",
               "Whether the two are equal, or both NULL."),
    COMPARISON("<", resolve_inequality, "<", "Whether the first is less."),
    COMPARISON("<=", resolve_inequality, "<=", "Whether the first is less or equal."),
    COMPARISON(">", resolve_inequality, ">", "Whether the first is greater."),
    COMPARISON(">=", resolve_inequality, ">=", "Whether the first is greater or equal."),
    { "in", "any, any...", "boolean", .resolve = resolve_in, .sql = "$1 IN ($2*)",
      .doc = "Whether the value equals one of the list." },
    { "between", "any, any, any", "boolean", .resolve = resolve_between,
      .sql = "$1 BETWEEN $2 AND $3", .doc = "Whether the value is within both bounds." },
    { "and", "boolean, boolean", "boolean", .sql = "$1 AND $2", .doc = "Whether both hold." },
    { "or", "boolean, boolean", "boolean", .sql = "$1 OR $2", .doc = "Whether either holds." },
    { "not !", "boolean", "boolean", .sql = "NOT $1", .doc = "The opposite." },
    { "isnull", "any", "boolean", .sql = "$1 IS NULL", .doc = "Whether the value is NULL." },
    { "isnotnull", "any", "boolean", .sql = "$1 IS NOT NULL", .doc = "Whether there is a value." },
    { "isnan", "double", "boolean", .sql = "isnan($1) IS TRUE",
      .doc = "Whether the value is NaN." },

    { "case when", "any, any, any...", .resolve = resolve_case, .make_sql = case_sql,
      .doc = "The result of the first condition that holds." },
    { "if iff", "boolean!, T, T", "T", .make_sql = case_sql,
      .doc = "The second argument if the first holds, else the third." },
    { "coalesce", "T, T...", "T", .sql = "coalesce($*)",
      .doc = "The first value that is not NULL." },
    { "nvl ifnull", "T, T", "T", .sql = "coalesce($*)",
      .doc = "The second value if the first is NULL." },
    { "nvl2", "any, T, T", "T", .sql = "CASE WHEN $1 IS NOT NULL THEN $2 ELSE $3 END",
      .doc = "The second argument, or the third if the first is NULL." },
    { "nullif", "any, any", .resolve = resolve_nullif,
      .doc = "NULL if the two are equal, else the first." },
    { "nullifzero", "any", .resolve = resolve_nullif, .doc = "NULL in place of zero." },
    { "zeroifnull", "any", .resolve = resolve_zeroifnull, .doc = "Zero in place of NULL." },
    { "nanvl", "double, double", "double", .sql = "CASE WHEN isnan($1) THEN $2 ELSE $1 END",
      .doc = "The second value if the first is NaN." },
    { "nanvl", "float, float", "float", .sql = "CASE WHEN isnan($1) THEN $2 ELSE $1 END" },
    { "least", "any, any, any...", .resolve = resolve_extreme, .sql = "least($*)", .variant = -1,
      .doc = "The least value that is not NULL." },
    { "greatest", "any, any, any...", .resolve = resolve_extreme, .sql = "greatest($*)",
      .variant = 1, .doc = "The greatest value that is not NULL." },

    { "raise_error", "string", "void", FN_RAISES | FN_SEES_NULLS, .row = raise_error_row,
      .doc = "Fails the query with the message." },
    { "assert_true", "boolean, string?", .resolve = resolve_assert,
      .doc = "Fails the query unless the condition holds." },
    { 0 },
};
