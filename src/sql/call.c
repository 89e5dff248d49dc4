/* sql/call.c: function calls, the few with a syntax of their own, and window specifications. */
#include "sql/postgres_forms.h"

static FrameBound frame_bound(Parser *p)
{
    if (sql_take(p, "UNBOUNDED PRECEDING"))
        return (FrameBound){ BOUND_UNBOUNDED_PRECEDING };
    if (sql_take(p, "UNBOUNDED FOLLOWING"))
        return (FrameBound){ BOUND_UNBOUNDED_FOLLOWING };
    if (sql_take(p, "CURRENT ROW"))
        return (FrameBound){ BOUND_CURRENT_ROW };
    FrameBound bound = { .offset = sql_value(p) };
    bound.kind = sql_at(p, "PRECEDING") ? BOUND_PRECEDING : BOUND_FOLLOWING;
    sql_expect(p, "PRECEDING,FOLLOWING");
    return bound;
}

Window *sql_window(Parser *p)
{
    Window *window = NEW(p->arena, Window, .frame = FRAME_DEFAULT);
    if (!sql_take(p, "(")) {
        window->name = sql_identifier(p);
        return window;
    }
    if (sql_is_name(p, p->at) && sql_next_is(p, ")"))
        window->name = sql_identifier(p);
    if (sql_take(p, "PARTITION BY,DISTRIBUTE BY,CLUSTER BY"))
        window->partition = sql_expressions(p);
    if (sql_take(p, "ORDER BY,SORT BY"))
        window->order = sql_sort_keys(p);
    if (sql_at(p, "ROWS,RANGE")) {
        window->frame = sql_match(p, p->at++, "ROWS") ? FRAME_ROWS : FRAME_RANGE;
        bool between = sql_take(p, "BETWEEN");
        window->start = frame_bound(p);
        window->end = (FrameBound){ BOUND_CURRENT_ROW };
        if (between) {
            sql_expect(p, "AND");
            window->end = frame_bound(p);
        }
    }
    sql_expect(p, ")");
    return window;
}

/* Without brackets, a list would take in the arguments that follow it. */
static Exprs one_or_bracketed(Parser *p, Exprs (*list)(Parser *))
{
    int first = p->at;
    bool bracketed = sql_take(p, "(");
    Exprs items = list(p);
    if (bracketed)
        sql_expect(p, ")");
    else if (items.len > 1)
        sql_unsupported(p, first, "a list without brackets after a TABLE argument");
    return items;
}

/* Its `args` are the keys of its partitions. */
static Expr *table_argument(Parser *p)
{
    int first = p->at++;
    Plan *query;
    if (!sql_at(p, "(")) {
        query = sql_table(p);
    } else if (sql_starts_query(p, p->at + 1)) {
        query = sql_bracketed_query(p);
    } else {
        sql_advance(p);
        query = sql_table(p);
        sql_expect(p, ")");
    }
    Expr *table =
        NEW(p->arena, Expr, .kind = EXPR_SCALAR_SUBQUERY, .name = "table", .query = query);
    if (sql_take(p, "PARTITION BY,DISTRIBUTE BY"))
        table->args = one_or_bracketed(p, sql_expressions);
    else
        sql_take(p, "WITH SINGLE PARTITION");
    if (sql_take(p, "ORDER BY,SORT BY"))
        table->order = one_or_bracketed(p, sql_sort_keys);
    return sql_place(p, first, table);
}

static Expr *argument_value(Parser *p)
{
    bool is_table = sql_at(p, "TABLE (") || (sql_at(p, "TABLE") && sql_is_name(p, p->at + 1));
    return is_table ? table_argument(p) : sql_expression(p);
}

Expr *sql_argument(Parser *p)
{
    int first = p->at, last = first;
    while (sql_is_name(p, last) && sql_match(p, last + 1, "."))
        last += 2;
    if (!sql_match(p, last + 1, "=>"))
        return argument_value(p);
    Expr *named = NEW(p->arena, Expr, .kind = EXPR_NAMED, .name = sql_option_key(p));
    sql_expect(p, "=>");
    PUSH(p->arena, named->args, argument_value(p));
    return sql_place(p, first, named);
}

/* trim([BOTH | LEADING | TRAILING] [characters] FROM text), and the plain form. */
static void trim_arguments(Parser *p, Expr *call)
{
    if (!sql_next_is(p, ",,),.")) {
        call->name = sql_at(p, "LEADING") ? "ltrim" : sql_at(p, "TRAILING") ? "rtrim" : "trim";
        sql_take(p, "BOTH,LEADING,TRAILING");
    }
    if (!sql_next_is(p, ",,)"))
        sql_take(p, "FROM");
    do
        PUSH(p->arena, call->args, sql_expression(p));
    while (sql_take(p, "FROM,,"));
}

/* Arguments with commas between them, or else the keywords that the standard puts there. */
static void keyword_arguments(Parser *p, Expr *call, const char *const *keywords)
{
    PUSH(p->arena, call->args, sql_value(p));
    while (*keywords && sql_take(p, *keywords++))
        PUSH(p->arena, call->args, sql_value(p));
    while (sql_take(p, ","))
        PUSH(p->arena, call->args, sql_expression(p));
}

static void null_treatment(Parser *p, Expr *call)
{
    if (sql_take(p, "IGNORE NULLS"))
        call->flags |= CALL_IGNORE_NULLS;
    else
        sql_take(p, "RESPECT NULLS");
}

static void plain_arguments(Parser *p, Expr *call)
{
    if (!sql_next_is(p, ",,),.,=") && sql_at(p, "DISTINCT,ALL"))
        call->flags |= sql_match(p, p->at++, "DISTINCT") ? CALL_DISTINCT : 0;
    do
        PUSH(p->arena, call->args, sql_argument(p));
    while (sql_take(p, ","));
    null_treatment(p, call);
}

static void arguments(Parser *p, Expr *call)
{
    if (expr_is_call(call, "trim")) {
        trim_arguments(p, call);
    } else if (expr_is_call(call, "substring") || expr_is_call(call, "substr")) {
        keyword_arguments(p, call, (const char *[]){ "FROM", "FOR", NULL });
    } else if (expr_is_call(call, "position")) {
        keyword_arguments(p, call, (const char *[]){ "IN", NULL });
    } else if (expr_is_call(call, "overlay")) {
        keyword_arguments(p, call, (const char *[]){ "PLACING", "FROM", "FOR", NULL });
    } else if (expr_is_call(call, "struct")) {
        call->args = sql_named_expressions(p);
    } else if (expr_is_call(call, "extract") && sql_next_is(p, "FROM")) {
        const char *field = sql_option_key(p);
        sql_expect(p, "FROM");
        call->args = VEC_OF(p->arena, Exprs, expr_string(p->arena, field), sql_value(p));
    } else {
        plain_arguments(p, call);
    }
}

/* With three arguments, the first of dateadd, datediff and their kin is a bare unit. */
static void take_time_unit(Parser *p, Expr *call, int name, int unit)
{
    static const char units[] =
        "YEAR,QUARTER,MONTH,WEEK,DAY,DAYOFYEAR,HOUR,MINUTE,SECOND,MILLISECOND,MICROSECOND";
    bool adds = sql_match(p, name, "TIMESTAMPADD,DATEADD,DATE_ADD");
    if (call->args.len != 3 || p->failed ||
        !(adds || sql_match(p, name, "TIMESTAMPDIFF,DATEDIFF,DATE_DIFF,TIMEDIFF")))
        return;
    Expr *given = call->args.items[0];
    if (!sql_match(p, unit, units) || !sql_match(p, unit + 1, ",")) {
        sql_fail(p, "INVALID_PARAMETER_VALUE.DATETIME_UNIT", given->span,
                 "Write a unit from MICROSECOND to YEAR, without quotes.",
                 "the first argument of %s must be a unit of time", call->name);
        return;
    }
    char *upper = OWN(p->arena, g_ascii_strup(given->names.items[0], -1), g_free);
    call->args.items[0] = sql_place(p, unit, expr_string(p->arena, upper));
    call->name = adds ? "timestampadd" : "timestampdiff";
}

const char *sql_function_name(Parser *p, Names name)
{
    return arena_lower(p->arena, name.len == 1 ? name.items[0] : names_join(p->arena, name, "."));
}

/* getArgument('name') is the older way to write a widget's :name. */
static Expr *widget_value(Parser *p, const Expr *call)
{
    const Expr *name = call->args.len == 1 ? call->args.items[0] : NULL;
    if (!expr_is_call(call, "getargument") || !name || name->kind != EXPR_LITERAL ||
        name->type->kind != T_STRING)
        return NULL;
    const Expr *value = sql_named_argument(p, name->value.text);
    p->read_argument |= value != NULL;
    return value ? expr_copy(p->arena, value)
                 : NEW(p->arena, Expr, .kind = EXPR_PARAMETER, .name = name->value.text);
}

Expr *sql_call(Parser *p, int first, Names name)
{
    Expr *call = expr_call(p->arena, sql_function_name(p, name), (Exprs){ 0 });
    sql_expect(p, "(");
    if (!sql_at(p, ")"))
        arguments(p, call);
    if (p->postgres && sql_take(p, "ORDER BY"))
        call->order = sql_sort_keys(p);
    sql_expect(p, ")");
    if (p->postgres)
        call->name = postgres_function_name(p, call->name);
    if (name.len == 1)
        take_time_unit(p, call, first, first + 2);
    if (sql_take(p, "WITHIN GROUP (")) {
        sql_expect(p, "ORDER BY");
        call->order = sql_sort_keys(p);
        sql_expect(p, ")");
    }
    if (sql_take(p, "FILTER (")) {
        sql_expect(p, "WHERE");
        call->filter = sql_expression(p);
        sql_expect(p, ")");
    }
    null_treatment(p, call);
    if (!sql_next_is(p, ",,),FROM") && sql_take(p, "OVER"))
        call->window = sql_window(p);
    return p->failed ? call : widget_value(p, call) ?: call;
}
