/* Writes bound expressions, all but the calls, and has the pieces that calls are made of. */
#include "bind/function.h"
#include "spark/failure.h"
#include "spark/render.h"

/* Spark's parser and analyzer recurse on a thread's ordinary stack. */
enum { OPERAND_DEPTH_MAX = 150, EXPRESSION_BYTES_MAX = 16 << 20 };

#define EPOCH "TIMESTAMP_NTZ '1970-01-01 00:00:00'"

const char *render_template(const Renderer *out, const char *template, Names values)
{
    GString *sql = arena_string(out->arena);
    for (const char *at = template; *at; at++) {
        if (*at != '$')
            g_string_append_c(sql, *at);
        else if (*++at == '*')
            g_string_append(sql, names_join(out->arena, values, ", "));
        else
            g_string_append(sql, values.items[*at - '1']);
    }
    return sql->str;
}

const char *call_row_name(const Renderer *out, const Expr *call)
{
    const char *names = call->function->name ?: "";
    return arena_strndup(out->arena, names, strcspn(names, " "));
}

const char *render_failure(const Renderer *out, const char *class, const char *message)
{
    return SQL(out, "raise_error('" OWN_FAILURE_MARK "[%s] ' || %s)", class, message);
}

const char *render_strict_cast(const Renderer *out, const char *value, const Type *type,
                               const char *class)
{
    if (out->session->ansi)
        return spark_cast(out->arena, value, type);
    const char *name = spark_type_sql(out->arena, type);
    const char *message = SQL(out, "'the value ' || CAST(%s AS STRING) || %s", value,
                              spark_string(out->arena, SQL(out, " cannot be cast to %s", name)));
    return FILL(out, "CASE WHEN $1 IS NOT NULL THEN coalesce(try_cast($1 AS $2), $3) END", value,
                name, render_failure(out, class, message));
}

const char *render_as_integer(const Renderer *out, const char *value, const Type *type)
{
    switch (type->kind) {
    case T_TIMESTAMP:
        return FILL(out, "unix_micros($1)", value);
    case T_TIMESTAMP_NTZ:
        return render_as_integer(out, FILL(out, "($1 - " EPOCH ")", value), type_of(T_DAY_TIME));
    case T_YEAR_MONTH:
        return FILL(out, "CAST(CAST($1 AS INTERVAL MONTH) AS BIGINT)", value);
    case T_DAY_TIME:
        return FILL(out, "($1 div INTERVAL '0.000001' SECOND)", value);
    default:
        return value;
    }
}

const char *render_from_integer(const Renderer *out, const char *value, const Type *type)
{
    static const char *const templates[T_KIND_COUNT] = {
        [T_TIMESTAMP] = "timestamp_micros($1)",
        [T_TIMESTAMP_NTZ] = ("(" EPOCH " + INTERVAL '0.000001' SECOND * $1)"),
        [T_YEAR_MONTH] = "(INTERVAL '1' MONTH * $1)",
        [T_DAY_TIME] = "(INTERVAL '0.000001' SECOND * $1)",
    };
    return spark_cast(out->arena, FILL(out, templates[type->kind] ?: "$1", value), type);
}

const char *render_column(const Renderer *out, const Attribute *attribute)
{
    return SQL(out, "c%d", attribute->id);
}

Names render_each(Renderer *out, Exprs exprs)
{
    Names written = { 0 };
    EACH (expr, exprs)
        PUSH(out->arena, written, render_expr(out, *expr));
    return written;
}

const char *render_list(Renderer *out, Exprs exprs)
{
    return names_join(out->arena, render_each(out, exprs), ", ");
}

static const char *render_subquery(Renderer *out, const Expr *expr)
{
    out->enclosures++;
    const char *rows = render_outputs(out, expr->query, expr->query->outputs);
    out->enclosures--;
    if (expr->kind == EXPR_IN_SUBQUERY)
        return SQL(out, "((%s) IN (%s))", render_list(out, expr->args), rows);
    return SQL(out, expr->kind == EXPR_EXISTS ? "(EXISTS (%s))" : "(%s)", rows);
}

static const char *render_by_kind(Renderer *out, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_COLUMN:
        return render_column(out, expr->attribute);
    case EXPR_LITERAL:
        return spark_literal(out->arena, expr->type, &expr->value)
                   ?: render_refusal(out, expr->span, "a VARIANT constant that is nested", NULL);
    case EXPR_SORT:
        return SQL(out, "%s %s NULLS %s", render_expr(out, expr->args.items[0]),
                   expr->descending ? "DESC" : "ASC", expr->nulls_first ? "FIRST" : "LAST");
    case EXPR_LAMBDA:
        return SQL(out, expr->parameters.len > 1 ? "(%s) -> %s" : "%s -> %s",
                   render_list(out, expr_columns(out->arena, expr->parameters)),
                   render_expr(out, expr->args.items[0]));
    default:
        return expr->query ? render_subquery(out, expr) : render_call(out, expr);
    }
}

const char *render_expr(Renderer *out, const Expr *expr)
{
    if (out->operand_depth >= OPERAND_DEPTH_MAX)
        return render_refusal(
            out, expr->span,
            SQL(out, "an expression that nests more than %d deep", OPERAND_DEPTH_MAX),
            "name its parts in a subquery");
    out->operand_depth++;
    const char *sql = render_by_kind(out, expr);
    out->operand_depth--;
    if (strlen(sql) <= EXPRESSION_BYTES_MAX)
        return sql;
    return render_refusal(out, expr->span,
                          SQL(out, "an expression of more than %d MiB", EXPRESSION_BYTES_MAX >> 20),
                          "name its parts in a subquery");
}
