/* Writes bound expressions as DuckDB SQL. */
#include "base/decimal.h"
#include "bind/function.h"
#include "exec/emit_condition.h"
#include "exec/emit_kernel.h"
#include "exec/variance.h"

#include <stdlib.h>

/* An operand that is written twice doubles the text at each level of nesting. */
enum { SQL_BYTES_MAX = 256 << 20 };
/* Each level doubles DuckDB's time for planning, which cannot be interrupted. */
enum { MOST_NESTED_SUBQUERIES = 16 };

static void emit_type_and_close(Emitter *out, const Type *type)
{
    emit(out, " AS ");
    duck_type_sql(out->sql, type);
    emit(out, ")");
}

static void emit_value(Emitter *out, const Type *type, const Value *value)
{
    char text[NUMBER_TEXT_MAX];
    if (value->is_null) {
        emit(out, "NULL");
    } else if (type->kind == T_STRING) {
        duck_quote(out->sql, value->text, value->length);
    } else if (type->kind == T_BINARY || type_is_encoded(type)) {
        emit(out, "'");
        for (size_t i = 0; i < value->length; i++)
            emit(out, "\\x%02X", (unsigned char)value->text[i]);
        emit(out, "'");
    } else if (type_is_real(type)) {
        number_format_double(text, value->real);
        emit(out, "CAST('%s' AS DOUBLE)", text);
    } else {
        decimal_format(text, (Decimal){ value->integer, type->scale });
        if (type->kind == T_DATE)
            emit(out, "DATE '1970-01-01' + %s", text);
        else if (type->kind == T_TIMESTAMP || type->kind == T_TIMESTAMP_NTZ)
            emit(out, "make_timestamp(CAST(%s AS BIGINT))", text);
        else
            emit(out, type->kind == T_DECIMAL ? "'%s'" : "%s", text);
    }
}

static void emit_exprs_from(Emitter *out, Exprs exprs, int first)
{
    for (int i = first; i < exprs.len; i++) {
        if (i > first)
            emit(out, ", ");
        emit_expr(out, exprs.items[i]);
    }
}

void emit_exprs(Emitter *out, Exprs exprs)
{
    emit_exprs_from(out, exprs, 0);
}

/* Writes what the mark after a dollar stands for, and returns where the mark ends. */
static const char *emit_placeholder(Emitter *out, const Expr *call, const char *mark)
{
    char *end = (char *)mark + 1;
    int number = *mark == '{' ? strtol(mark + 1, &end, 10) : *mark - '0';
    end += *mark == '{';
    if (*mark == '$')
        emit(out, "$");
    else if (*mark == 'T')
        duck_type_sql(out->sql, call->type);
    else if (*mark == '*')
        emit_exprs(out, call->args);
    else if (*end == '*')
        emit_exprs_from(out, call->args, number - 1), end++;
    else if (number >= 1 && number <= call->args.len)
        emit_expr(out, call->args.items[number - 1]);
    else
        fail(out->err, "INTERNAL_ERROR", call->span, "`%s` has no argument %d", call->name, number);
    return end;
}

static void emit_template(Emitter *out, const Expr *call, const char *at, const char *end)
{
    while (at < end) {
        if (*at == '$')
            at = emit_placeholder(out, call, at + 1);
        else
            g_string_append_c(out->sql, *at++);
    }
}

static void emit_clause(Emitter *out, const char *keyword, Exprs exprs)
{
    if (exprs.len)
        emit(out, " %s ", keyword);
    emit_exprs(out, exprs);
}

static void emit_frame_bound(Emitter *out, const Window *window, FrameBound bound)
{
    static const char *const words[] = { "UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW",
                                         " FOLLOWING", "UNBOUNDED FOLLOWING" };
    if (bound.offset) {
        const Type *type = bound.offset->type;
        /* Our intervals are integers, and need DuckDB's own to be added to a time. */
        if (type_is_interval(type) &&
            !type_is_interval(window->order.items[0]->args.items[0]->type))
            emit(out, type->kind == T_YEAR_MONTH ? "to_months" : "to_microseconds");
        emit(out, "(");
        emit_expr(out, bound.offset);
        emit(out, ")");
    }
    emit(out, "%s", words[bound.kind]);
}

/* DuckDB takes PARTITION BY a, a for the same as another window's PARTITION BY a, b. */
static Exprs without_repeats(Arena *arena, Exprs keys)
{
    Exprs distinct = { 0 };
    EACH (key, keys)
        expr_intern(arena, &distinct, *key);
    return distinct;
}

static void emit_window(Emitter *out, const Expr *call)
{
    const Window *window = call->window;
    emit(out, " OVER (");
    emit_clause(out, "PARTITION BY", without_repeats(out->arena, window->partition));
    /* With neither partitions nor an order, DuckDB's first_value ignores its frame. */
    if (!window->partition.len && !window->order.len && window->frame == FRAME_ROWS &&
        g_str_equal(call->function->name, "first_value"))
        emit(out, "PARTITION BY 0");
    emit_clause(out, "ORDER BY", window->order);
    if (window->frame != FRAME_DEFAULT) {
        emit(out, " %s BETWEEN ", window->frame == FRAME_ROWS ? "ROWS" : "RANGE");
        emit_frame_bound(out, window, window->start);
        emit(out, " AND ");
        emit_frame_bound(out, window, window->end);
    }
    emit(out, ")");
}

static void emit_aggregate(Emitter *out, const Expr *call, const char *sql)
{
    const char *inside = strchr(sql, '(') + 1;
    emit_template(out, call, sql, inside);
    if (call->flags & CALL_DISTINCT)
        emit(out, "DISTINCT ");
    emit_template(out, call, inside, strrchr(sql, ')'));
    emit_clause(out, "ORDER BY", call->order);
    emit(out, call->flags & CALL_IGNORE_NULLS ? " IGNORE NULLS)" : ")");
    if (call->filter) {
        emit(out, " FILTER (WHERE ");
        emit_expr(out, call->filter);
        emit(out, ")");
    }
    if (call->window)
        emit_window(out, call);
}

/* The subquery as a table whose columns k0, k1, ... hide none of the outer query's. */
static void emit_renamed(Emitter *out, const Plan *query)
{
    emit(out, "(SELECT ");
    for (int i = 0; i < query->outputs.len; i++) {
        emit(out, i ? ", " : " ");
        emit_attribute(out, query->outputs.items[i]);
        emit(out, " AS k%d", i);
    }
    emit(out, " FROM (");
    emit_dependent(out, query);
    emit(out, "))");
}

/* Spark runs IN (query) and NOT IN (query) as joins, so neither is ever NULL. DuckDB's IN of
 * several columns is NULL whenever a row holds a NULL, even if another of its columns differs. */
static void emit_in_subquery(Emitter *out, const Expr *in, bool negated)
{
    if (in->args.len == 1) {
        emit(out, "coalesce(");
        emit_exprs(out, in->args);
        emit(out, negated ? " NOT IN " : " IN ");
        emit_renamed(out, in->query);
        emit(out, ", false)");
        return;
    }
    emit(out, "(%sEXISTS (SELECT 1 FROM ", negated ? "NOT " : "");
    emit_renamed(out, in->query);
    for (int i = 0; i < in->args.len; i++) {
        emit(out, " %s (k%d = ", i ? "AND" : "WHERE", i);
        emit_expr(out, in->args.items[i]);
        emit(out, negated ? ") IS NOT FALSE" : ")");
    }
    emit(out, "))");
}

/* Spark's steps for a covariance, and for that of a value with itself, differ from DuckDB's. An
 * aggregate of ours cannot be used over a window. */
static const char *choose_aggregate(Emitter *out, const Expr *call, const char *sql)
{
    VarianceKind kind = { .is_sample = expr_is_call(call, "covar_samp") };
    if ((!kind.is_sample && !expr_is_call(call, "covar_pop")) || call->window || out->err->code)
        return sql;
    kind.is_pair = !expr_equal(call->args.items[0], call->args.items[1]);
    const char *name = arena_printf(out->arena, "%s_of_%d", call->name, kind.is_pair + 1);
    return duck_define(out->session->duck, name, variance_define, &kind, out->err)
               ? arena_printf(out->arena, kind.is_pair ? "%s($1, $2)" : "%s($1)", name)
               : sql;
}

static bool is_in_subquery(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->kind == EXPR_IN_SUBQUERY;
}

/* The x of NOT x, x = false or x = true, with *negated flipped for the first two; else NULL. */
static Expr *tested_operand(const Expr *expr, bool *negated)
{
    if (expr_is_call(expr, "not")) {
        *negated = !*negated;
        return expr->args.items[0];
    }
    for (int i = 0; i < 2 && expr_is_call(expr, "="); i++) {
        const Expr *side = expr->args.items[i];
        if (side->kind == EXPR_LITERAL && side->type->kind == T_BOOLEAN && !side->value.is_null) {
            *negated ^= !side->value.integer;
            return expr->args.items[1 - i];
        }
    }
    return NULL;
}

/* Spark moves NOT inward before it makes joins of IN (query), and so finds NOT IN's rule for NULLs
 * also in NOT (a IN (query) OR b). */
static Expr *with_negations_inside(Arena *arena, Expr *expr, bool negated)
{
    Expr *operand = tested_operand(expr, &negated);
    if (operand)
        return with_negations_inside(arena, operand, negated);
    bool is_and = expr_is_call(expr, "and");
    if (!is_and && !expr_is_call(expr, "or"))
        return negated ? APPLY(arena, function_find("not"), expr->type, expr) : expr;
    return APPLY(arena, function_find(is_and != negated ? "and" : "or"), expr->type,
                 with_negations_inside(arena, expr->args.items[0], negated),
                 with_negations_inside(arena, expr->args.items[1], negated));
}

static bool may_hide_not_in(const Expr *call)
{
    bool negated = false;
    const Expr *operand = tested_operand(call, &negated);
    return operand &&
           (!expr_is_call(call, "not") || expr_is_call(operand, "and") ||
            expr_is_call(operand, "or") || tested_operand(operand, &negated)) &&
           expr_any(operand, is_in_subquery, NULL);
}

static void emit_call(Emitter *out, const Expr *call)
{
    const Function *function = call->function;
    const char *sql = function->make_sql ? function->make_sql(out->arena, call) : function->sql;
    if (expr_is_call(call, "and") || expr_is_call(call, "or")) {
        emit_connective(out, call);
    } else if (may_hide_not_in(call)) {
        emit_expr(out, with_negations_inside(out->arena, (Expr *)call, false));
    } else if (expr_is_call(call, "not") && call->args.items[0]->kind == EXPR_IN_SUBQUERY) {
        emit_in_subquery(out, call->args.items[0], true);
    } else if (expr_is_call(call, "regr_count")) {
        /* Where a correlated subquery finds no rows, DuckDB gives 0 only for count. */
        emit(out, "coalesce(");
        emit_aggregate(out, call, sql);
        emit(out, ", 0)::BIGINT");
    } else if (!sql) {
        emit_kernel(out, call);
    } else if (expr_is_call(call, "mode") && type_is_real(call->type)) {
        /* DuckDB counts each NaN by itself, unless it is in a list. */
        emit(out, "(");
        emit_aggregate(out, call, "mode(CASE WHEN $1 IS NOT NULL THEN [$1] END)");
        emit(out, ")[1]");
    } else {
        /* DuckDB drops a cast that changes nothing. */
        emit(out, "CAST(");
        if (call->window || (call->flags & CALL_AGGREGATE))
            emit_aggregate(out, call, choose_aggregate(out, call, sql));
        else
            emit_template(out, call, sql, sql + strlen(sql));
        emit_type_and_close(out, call->type);
    }
}

static void emit_lambda(Emitter *out, const Expr *lambda)
{
    EACH (parameter, lambda->parameters) {
        emit(out, parameter == lambda->parameters.items ? "lambda " : ", ");
        emit_attribute(out, *parameter);
    }
    emit(out, ": ");
    emit_expr(out, lambda->args.items[0]);
}

static void emit_subquery(Emitter *out, const Expr *expr)
{
    if (expr->kind == EXPR_IN_SUBQUERY)
        return emit_in_subquery(out, expr, false);
    if (++out->subqueries_above > MOST_NESTED_SUBQUERIES) {
        fail(out->err, "QUERY_TOO_COMPLEX", expr->span,
             "scalar and EXISTS subqueries nest more than %d deep", MOST_NESTED_SUBQUERIES);
        error_hint(out->err, "Write the inner ones as joins.");
    } else if (expr->kind == EXPR_EXISTS) {
        emit(out, "(EXISTS (");
        emit_dependent(out, expr->query);
        emit(out, "))");
    } else {
        emit_renamed(out, expr->query);
    }
    out->subqueries_above--;
}

void emit_expr(Emitter *out, const Expr *expr)
{
    if (out->err->code)
        return;
    if (out->sql->len > SQL_BYTES_MAX) {
        fail(out->err, "QUERY_TOO_COMPLEX", expr->span, "the query expands to more than %d MiB",
             SQL_BYTES_MAX >> 20);
        error_hint(out->err, "Name deeply nested parts in a subquery.");
    } else if (expr->kind == EXPR_COLUMN) {
        emit_attribute(out, expr->attribute);
    } else if (expr->kind == EXPR_LITERAL) {
        emit(out, "CAST(");
        emit_value(out, expr->type, &expr->value);
        emit_type_and_close(out, expr->type);
    } else if (expr->kind == EXPR_SORT) {
        emit_expr(out, function_sort_key(out->arena, expr->args.items[0]));
        emit(out, " %s NULLS %s", expr->descending ? "DESC" : "ASC",
             expr->nulls_first ? "FIRST" : "LAST");
    } else if (expr->kind == EXPR_LAMBDA) {
        emit_lambda(out, expr);
    } else if (expr->query) {
        emit_subquery(out, expr);
    } else if (expr->function) {
        emit_call(out, expr);
    } else {
        fail(out->err, "INTERNAL_ERROR", expr->span, "an expression was left unbound");
    }
}
