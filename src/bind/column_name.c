/* The names that Spark gives to SELECT items without an alias. */
#include "base/value_text.h"
#include "bind/clauses.h"
#include "bind/function.h"
#include "sql/postgres.h"

static void append_expr(Arena *arena, GString *out, const Expr *expr);

static void append_list(Arena *arena, GString *out, const char *before, Exprs exprs,
                        const char *between)
{
    EACH (expr, exprs) {
        g_string_append(out, expr == exprs.items ? before : between);
        append_expr(arena, out, *expr);
    }
}

/* Appends `pattern` with each $ replaced by the next of the operands. */
static void append_pattern(Arena *arena, GString *out, const char *pattern, Exprs operands)
{
    for (int next = 0; *pattern; pattern++) {
        if (*pattern == '$')
            append_expr(arena, out, operands.items[next++]);
        else
            g_string_append_c(out, *pattern);
    }
}

static void append_literal(Arena *arena, GString *out, const Expr *literal)
{
    if (literal->value.is_null) {
        g_string_append(out, "NULL");
        return;
    }
    Column *column = NEW_ARRAY(arena, Column, 1);
    column_init(arena, column, literal->type);
    value_append(column, &literal->value);
    value_format(out, column, 0, NULL);
}

static void append_bound(Arena *arena, GString *out, FrameBound bound)
{
    static const char *const patterns[] = { "UNBOUNDED PRECEDING", "$ PRECEDING", "CURRENT ROW",
                                            "$ FOLLOWING", "UNBOUNDED FOLLOWING" };
    append_pattern(arena, out, patterns[bound.kind], (Exprs){ &bound.offset, 1 });
}

static void append_window(Arena *arena, GString *out, const Expr *call)
{
    Window window = *call->window;
    if (window.frame == FRAME_DEFAULT) {
        bool sees_peers = function_is_aggregate(call->name) || expr_is_call(call, "cume_dist") ||
                          expr_is_call(call, "nth_value");
        window.frame = window.order.len && sees_peers ? FRAME_RANGE : FRAME_ROWS;
        window.start.kind = BOUND_UNBOUNDED_PRECEDING;
        window.end.kind = window.order.len ? BOUND_CURRENT_ROW : BOUND_UNBOUNDED_FOLLOWING;
    }
    g_string_append(out, " OVER (");
    append_list(arena, out, "PARTITION BY ", window.partition, ", ");
    append_list(arena, out, window.partition.len ? " ORDER BY " : "ORDER BY ", window.order, ", ");
    g_string_append(out, window.partition.len || window.order.len ? " " : "");
    g_string_append(out, window.frame == FRAME_ROWS ? "ROWS BETWEEN " : "RANGE BETWEEN ");
    append_bound(arena, out, window.start);
    g_string_append(out, " AND ");
    append_bound(arena, out, window.end);
    g_string_append_c(out, ')');
}

static void append_case(Arena *arena, GString *out, Exprs args)
{
    g_string_append(out, "CASE");
    for (int i = 0; i < args.len; i += 2)
        append_pattern(arena, out, i + 1 < args.len ? " WHEN $ THEN $" : " ELSE $",
                       (Exprs){ args.items + i, 2 });
    g_string_append(out, " END");
}

static const char *call_pattern(Arena *arena, const Expr *call)
{
    static const struct {
        const char *name;
        int operands;
        const char *pattern;
    } forms[] = {
        { "negative", 1, "(- $)" },
        { "positive", 1, "(+ $)" },
        { "not", 1, "(NOT $)" },
        { "~", 1, "~$" },
        { "isnull", 1, "($ IS NULL)" },
        { "isnotnull", 1, "($ IS NOT NULL)" },
        { "and", 2, "($ AND $)" },
        { "or", 2, "($ OR $)" },
        { "[]", 2, "$[$]" },
        { "like", 2, "$ LIKE $" },
        { "ilike", 2, "ilike($, $)" },
        { "rlike", 2, "RLIKE($, $)" },
        { "if", 3, "(IF($, $, $))" },
        { "round", 1, "round($, 0)" },
        { "extract", 2, "extract($ FROM $)" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (expr_is_call(call, forms[i].name) && call->args.len == forms[i].operands)
            return forms[i].pattern;
    bool is_operator = (call->flags & CALL_INFIX) && call->args.len == 2 &&
                       !expr_is_call(call, "concat") && !expr_is_call(call, "in");
    return is_operator ? arena_printf(arena, "($ %s $)", call->name) : NULL;
}

static void append_within_group(Arena *arena, GString *out, const Expr *call)
{
    const Expr *key = call->order.items[0];
    g_string_append(out, " WITHIN GROUP (ORDER BY ");
    if (expr_is_call(call, "listagg") || expr_is_call(call, "string_agg"))
        append_list(arena, out, "", call->order, ", ");
    else
        append_pattern(arena, out, key->descending != expr_is_call(call, "mode") ? "$ DESC" : "$",
                       key->args);
    g_string_append_c(out, ')');
}

static void append_call(Arena *arena, GString *out, const Expr *call)
{
    const char *pattern = call_pattern(arena, call);
    Exprs args = call->args;
    if (pattern) {
        append_pattern(arena, out, pattern, args);
    } else if (expr_is_call(call, "window") || expr_is_call(call, "session_window")) {
        g_string_append(out, call->name);
    } else if (expr_is_call(call, "case")) {
        append_case(arena, out, args);
    } else if (expr_is_call(call, "TYPED_LITERAL")) {
        g_string_append_printf(out, "%s '%s'", type_sql(arena, call->type),
                               args.items[0]->value.text);
    } else if (expr_is_call(call, "in") && args.len) {
        append_pattern(arena, out, "($ IN (", args);
        append_list(arena, out, "", (Exprs){ args.items + 1, args.len - 1 }, ", ");
        g_string_append(out, "))");
    } else {
        bool is_prefixed = g_str_has_prefix(call->name, POSTGRES_FUNCTIONS);
        g_string_append_printf(out, "%s(%s", call->name + is_prefixed * strlen(POSTGRES_FUNCTIONS),
                               call->flags & CALL_DISTINCT ? "DISTINCT " : "");
        append_list(arena, out, "", args, ", ");
        g_string_append_c(out, ')');
    }
    if (call->order.len)
        append_within_group(arena, out, call);
    if (call->filter)
        append_pattern(arena, out, " FILTER (WHERE $)", VEC_OF(arena, Exprs, call->filter));
    if (call->window)
        append_window(arena, out, call);
}

static void append_expr(Arena *arena, GString *out, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_LITERAL:
        return append_literal(arena, out, expr);
    case EXPR_CALL:
        return append_call(arena, out, expr);
    case EXPR_CAST:
        return append_pattern(arena, out,
                              arena_printf(arena, "%sCAST($ AS %s)",
                                           expr->cast_mode == CAST_TRY ? "TRY_" : "",
                                           g_strdelimit(type_sql(arena, expr->type), "$", '_')),
                              expr->args);
    case EXPR_SORT:
        append_expr(arena, out, expr->args.items[0]);
        return g_string_append_printf(out, " %s NULLS %s", expr->descending ? "DESC" : "ASC",
                                      expr->nulls_first ? "FIRST" : "LAST");
    case EXPR_FIELD:
        append_expr(arena, out, expr->args.items[0]);
        return g_string_append_printf(out, ".%s", expr->name);
    case EXPR_ALIAS:
    case EXPR_NAMED:
        return append_expr(arena, out, expr->args.items[0]);
    case EXPR_LAMBDA:
        return append_pattern(arena, out, "lambdafunction($)", expr->args);
    case EXPR_NAME:
        g_string_append(out, LAST(expr->names));
        return;
    case EXPR_COLUMN:
        g_string_append(out, expr->attribute->name);
        return;
    case EXPR_PARAMETER:
        g_string_append(out, expr->name);
        return;
    case EXPR_STAR:
        g_string_append(out, "1"); /* as in count(1) */
        return;
    case EXPR_SCALAR_SUBQUERY:
        g_string_append(out, "scalarsubquery()");
        return;
    case EXPR_EXISTS:
        g_string_append(out, "exists()");
        return;
    case EXPR_IN_SUBQUERY:
        return append_pattern(arena, out, "($ IN (listquery()))", expr->args);
    }
}

/* The last key of the path in `column:a.b`, if it ends with one. */
static const char *last_path_key(const Expr *call)
{
    if (call->args.len != 2 || !expr_is_string(call->args.items[1]))
        return NULL;
    const char *key = strrchr(call->args.items[1]->value.text, '.');
    return key && !strchr(key, '[') ? key + 1 : NULL;
}

const char *column_name(Arena *arena, const Expr *expr)
{
    const Expr *inner = expr;
    while (inner->kind == EXPR_CAST)
        inner = inner->args.items[0];
    if ((inner->kind == EXPR_ALIAS && inner->name) || inner->kind == EXPR_FIELD)
        return inner->name;
    if (inner->kind == EXPR_NAME)
        return LAST(inner->names);
    if (inner->kind == EXPR_COLUMN)
        return inner->attribute->name;
    if (expr_is_call(inner, ":") && last_path_key(inner))
        return last_path_key(inner);
    return column_text(arena, expr);
}

const char *column_text(Arena *arena, const Expr *expr)
{
    GString *text = arena_string(arena);
    append_expr(arena, text, expr);
    return text->str;
}
