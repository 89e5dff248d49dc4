/* sql/relation.c: the FROM clause: tables, streams, functions, joins, pivots, lateral views. */
#include "plan/step.h"
#include "sql/parser.h"
#include "sql/postgres_forms.h"
#include "sql/table_change.h"

Plan *sql_table(Parser *p)
{
    int first = p->at;
    Plan *table = sql_node(p, PLAN_TABLE, first, NULL);
    if (!sql_at_constant_identifier(p) && sql_take(p, "IDENTIFIER (")) {
        PUSH(p->arena, table->exprs, sql_expression(p));
        sql_expect(p, ")");
    } else {
        table->names = sql_object_name(p);
    }
    table->span = sql_span(p, first);
    return table;
}

static void add_computed_option(Parser *p, Plan *table, const char *key, Expr *value)
{
    PUSH(p->arena, table->keys,
         NEW(p->arena, Expr, .kind = EXPR_NAMED, .span = value->span, .name = key,
             .args = VEC_OF(p->arena, Exprs, value)));
}

/* table_changes(name, from [, to]) is a read of that table with options. */
static Plan *change_feed(Parser *p, const Plan *call)
{
    Plan *table = NEW(p->arena, Plan, PLAN_TABLE, call->span);
    Exprs args = call->exprs;
    if (args.len < 2 || args.len > 3) {
        sql_fail(p, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", call->span, NULL,
                 "table_changes takes a table's name, a start and maybe an end");
        return table;
    }
    PUSH(p->arena, table->exprs, args.items[0]);
    options_set(p->arena, &table->options, "readChangeFeed", "true");
    for (int i = 1; i < args.len; i++)
        add_computed_option(p, table, i == 1 ? "starting" : "ending", args.items[i]);
    return table;
}

static Plan *table_or_function(Parser *p)
{
    int first = p->at;
    if (!sql_is_name(p, first) || sql_at(p, "WHERE,SELECT,JOIN,GROUP BY,ORDER BY"))
        sql_unexpected(p, "a table");
    Plan *plan = sql_table(p);
    if (!plan->names.len || !sql_take(p, "("))
        return plan;
    const char *name = sql_function_name(p, plan->names);
    *plan = (Plan){ .kind = PLAN_TABLE_FUNCTION, .name = name };
    plan->streaming = strcmp(name, "cloud_files") == 0;
    if (!sql_at(p, ")")) {
        do
            PUSH(p->arena, plan->exprs, sql_argument(p));
        while (sql_take(p, ","));
    }
    sql_expect(p, ")");
    plan->span = sql_span(p, first);
    if (p->postgres)
        plan = postgres_table_function(p, first, plan);
    return strcmp(name, "table_changes") == 0 ? change_feed(p, plan) : plan;
}

bool sql_time_travel(Parser *p, Plan *table)
{
    if (sql_take(p,
                 "VERSION AS OF,FOR VERSION AS OF,SYSTEM_VERSION AS OF,FOR SYSTEM_VERSION AS OF"))
        add_computed_option(p, table, "versionAsOf", sql_value(p));
    else if (sql_take(p, "TIMESTAMP AS OF,FOR TIMESTAMP AS OF,SYSTEM_TIME AS OF,"
                         "FOR SYSTEM_TIME AS OF"))
        add_computed_option(p, table, "timestampAsOf", sql_value(p));
    else
        return false;
    return true;
}

/* What follows the @ of t@v3 or t@20240131235959000. */
static void version_suffix(Parser *p, Plan *table)
{
    const Token *token = sql_token(p, p->at);
    const char *text = arena_strndup(p->arena, p->text + token->start, token->end - token->start);
    bool is_version = g_ascii_tolower(*text) == 'v';
    size_t digits = strspn(text + is_version, G_CSET_DIGITS);
    if (text[is_version + digits] || (is_version ? !digits : digits != strlen("yyyyMMddHHmmssSSS")))
        sql_unexpected(p, "a version such as v3, or a time as yyyyMMddHHmmssSSS");
    else if (is_version)
        options_set(p->arena, &table->options, "versionAsOf", text + 1);
    else
        options_set(p->arena, &table->options, "timestampAsOf",
                    arena_printf(p->arena, "%.4s-%.2s-%.2s %.2s:%.2s:%.2s.%.3s", text, text + 4,
                                 text + 6, text + 8, text + 10, text + 12, text + 14));
    sql_advance(p);
}

static void table_options(Parser *p, Plan *table)
{
    if (table->kind != PLAN_TABLE)
        return;
    if (sql_take(p, "@"))
        version_suffix(p, table);
    else
        sql_time_travel(p, table);
    if (sql_take(p, "WITH ( SKIPCHANGECOMMITS )")) {
        options_set(p->arena, &table->options, "skipChangeCommits", "true");
    } else if (sql_at(p, "WITH (")) {
        sql_advance(p);
        sql_options(p, &table->options);
    }
}

static Plan *named_source(Parser *p)
{
    bool bracketed = sql_take(p, "STREAM (");
    bool streaming =
        bracketed || (sql_is_name(p, p->at + 1) && !sql_starts_clause(p, p->at + 1, true) &&
                      !sql_next_is(p, "AS") && sql_take(p, "STREAM"));
    if (bracketed && sql_starts_query(p, p->at))
        sql_unsupported(p, p->at, "STREAM of a query; put STREAM before the table that it reads");
    Plan *plan = table_or_function(p);
    plan->streaming |= streaming;
    if (bracketed) {
        table_options(p, plan);
        sql_expect(p, ")");
    }
    table_options(p, plan);
    return plan;
}

static Plan *values(Parser *p, int first)
{
    ExprLists rows = { 0 };
    do
        PUSH(p->arena, rows, sql_row_items(p, sql_expression(p)));
    while (sql_take(p, ","));
    Plan *plan = sql_node(p, PLAN_VALUES, first, NULL);
    plan->rows = rows;
    return plan;
}

static Plan *watermarked(Parser *p, Plan *input)
{
    int first = p->at;
    if (!sql_take(p, "WATERMARK"))
        return input;
    Expr *time = sql_expression(p);
    if (!sql_at(p, "DELAY OF")) {
        sql_take(p, "AS");
        time = expr_alias(p->arena, time, sql_identifier(p));
    }
    sql_expect(p, "DELAY OF");
    Exprs exprs = VEC_OF(p->arena, Exprs, time, sql_primary(p));
    Plan *plan = sql_node(p, PLAN_WATERMARK, first, input);
    plan->exprs = exprs;
    return plan;
}

/* With `always`, there is a node even if no alias was written. */
static Plan *aliased(Parser *p, Plan *input, bool always)
{
    int first = p->at;
    const char *name = sql_alias(p, true);
    if (!name && !always)
        return input;
    Names columns = name && sql_at(p, "(") ? sql_bracketed_identifiers(p) : (Names){ 0 };
    Plan *alias = sql_node(p, PLAN_ALIAS, first, input);
    alias->name = name;
    alias->names = columns;
    if (!name)
        alias->span = input->span;
    return alias;
}

/* n PERCENT, or BUCKET n OUT OF m. */
static double sample_fraction(Parser *p)
{
    int first = p->at;
    double fraction;
    if (sql_take(p, "BUCKET")) {
        fraction = sql_integer(p);
        sql_expect(p, "OUT OF");
        fraction /= sql_integer(p);
    } else {
        sql_advance(p);
        fraction = g_ascii_strtod(sql_text(p, first), NULL) / 100;
        sql_expect(p, "PERCENT");
    }
    if (sql_token(p, first)->kind == TOKEN_STRING || !(fraction >= 0 && fraction <= 1))
        sql_fail(p, "INVALID_FRACTION", sql_span(p, first), NULL,
                 "a sample is from 0 to 100 percent of the rows");
    return fraction;
}

Plan *sql_sample(Parser *p, Plan *input)
{
    int first = p->at;
    if (!sql_take(p, "TABLESAMPLE ("))
        return input;
    if (!sql_at(p, "BUCKET") && !(sql_kind(p, 0) == TOKEN_NUMBER && sql_next_is(p, "PERCENT"))) {
        Plan *some = sql_node(p, PLAN_LIMIT, first, input);
        some->limit = sql_expression(p);
        sql_expect(p, "ROWS )");
        return some;
    }
    Expr *fraction = expr_real(p->arena, type_of(T_DOUBLE), sample_fraction(p));
    sql_expect(p, ")");
    if (!sql_take(p, "REPEATABLE (")) {
        Plan *lucky = sql_select_all(p, first, input);
        lucky->condition = CALL(p->arena, "<", expr_call(p->arena, "rand", (Exprs){ 0 }), fraction);
        return lucky;
    }
    Plan *sample = plan_step(p->arena, (Step){ STEP_SAMPLE, .seed = sql_integer(p) }, input);
    sample->exprs = VEC_OF(p->arena, Exprs, expr_real(p->arena, type_of(T_DOUBLE), 0), fraction);
    sql_expect(p, ")");
    return sample;
}

Plan *sql_relation(Parser *p)
{
    int first = p->at;
    bool subquery = sql_at(p, "(") && sql_starts_query(p, first + 1);
    Plan *plan;
    if (subquery) {
        plan = sql_bracketed_query(p);
    } else if (sql_take(p, "(")) {
        subquery = (plan = sql_table_description(p));
        plan = plan ?: sql_from(p);
        sql_expect(p, ")");
    } else if (sql_kind(p, 1) != TOKEN_END && !sql_next_is(p, ",,),.") && sql_take(p, "VALUES")) {
        plan = values(p, first);
    } else {
        plan = named_source(p);
    }
    return watermarked(p, aliased(p, watermarked(p, sql_sample(p, plan)), subquery));
}

static JoinKind join_kind(Parser *p)
{
    static const struct {
        const char *pattern;
        JoinKind kind;
    } kinds[] = {
        { "LEFT SEMI,SEMI", JOIN_SEMI },  { "LEFT ANTI,ANTI", JOIN_ANTI },
        { "LEFT OUTER,LEFT", JOIN_LEFT }, { "RIGHT OUTER,RIGHT", JOIN_RIGHT },
        { "FULL OUTER,FULL", JOIN_FULL }, { "INNER,CROSS", JOIN_INNER },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (sql_take(p, kinds[i].pattern))
            return kinds[i].kind;
    return JOIN_INNER;
}

static Plan *join(Parser *p, Plan *left)
{
    int first = p->at;
    Plan *plan = sql_node(p, PLAN_JOIN, first, left);
    bool comma = sql_take(p, ",");
    if (!comma) {
        plan->natural = sql_take(p, "NATURAL");
        plan->join = join_kind(p);
        sql_expect(p, "JOIN");
    }
    plan->lateral = sql_take(p, "LATERAL");
    PUSH(p->arena, plan->inputs, sql_relation(p));
    if (!comma && !plan->natural) {
        if (sql_take(p, "ON"))
            plan->condition = sql_expression(p);
        else if (sql_take(p, "USING"))
            plan->names = sql_bracketed_identifiers(p);
    }
    plan->span = sql_span(p, first);
    return plan;
}

static Plan *lateral_view(Parser *p, Plan *input)
{
    Plan *plan = sql_node(p, PLAN_GENERATE, p->at, input);
    sql_expect(p, "LATERAL VIEW");
    plan->outer = sql_take(p, "OUTER");
    int first = p->at;
    PUSH(p->arena, plan->exprs, sql_place(p, first, sql_call(p, first, sql_dotted_name(p))));
    plan->span = sql_span(p, first);
    if (!sql_at(p, "AS"))
        plan->name = sql_alias(p, true);
    if (sql_take(p, "AS") || (sql_is_name(p, p->at) && !sql_starts_clause(p, p->at, true)))
        plan->names = sql_identifiers(p);
    return plan;
}

static Names one_or_bracketed(Parser *p)
{
    return sql_at(p, "(") ? sql_bracketed_identifiers(p)
                          : VEC_OF(p->arena, Names, sql_identifier(p));
}

/* The end that PIVOT and UNPIVOT have in common: IN (item [AS alias], ...)) */
static Exprs pivot_items(Parser *p)
{
    sql_expect(p, "IN");
    sql_expect(p, "(");
    Exprs items = sql_named_expressions(p);
    sql_expect(p, ")");
    sql_expect(p, ")");
    return items;
}

static Plan *pivot(Parser *p, Plan *input)
{
    Plan *plan = sql_node(p, PLAN_PIVOT, p->at++, input);
    sql_expect(p, "(");
    plan->exprs = sql_named_expressions(p);
    sql_expect(p, "FOR");
    plan->keys = sql_row_items(p, sql_primary(p));
    PUSH(p->arena, plan->rows, pivot_items(p));
    return aliased(p, plan, false);
}

static Plan *unpivot(Parser *p, Plan *input)
{
    Plan *plan = sql_node(p, PLAN_UNPIVOT, p->at++, input);
    plan->outer = sql_at(p, "INCLUDE");
    sql_take(p, "INCLUDE NULLS,EXCLUDE NULLS");
    sql_expect(p, "(");
    plan->names = one_or_bracketed(p);
    sql_expect(p, "FOR");
    plan->name = sql_identifier(p);
    plan->exprs = pivot_items(p);
    return aliased(p, plan, false);
}

/* A comma binds like JOIN, as in Spark: `a, b JOIN c` joins c to both. */
Plan *sql_from_more(Parser *p, Plan *plan)
{
    for (;; sql_grow(p)) {
        if (sql_at(p, ",,JOIN,INNER,CROSS,LEFT,RIGHT,FULL,SEMI,ANTI,NATURAL"))
            plan = join(p, plan);
        else if (sql_at(p, "LATERAL VIEW"))
            plan = lateral_view(p, plan);
        else if (sql_at(p, "PIVOT"))
            plan = pivot(p, plan);
        else if (sql_at(p, "UNPIVOT"))
            plan = unpivot(p, plan);
        else
            return plan;
    }
}

Plan *sql_from(Parser *p)
{
    int outer = sql_descend(p);
    Plan *plan = sql_from_more(p, sql_relation(p));
    sql_ascend(p, outer);
    return plan;
}
