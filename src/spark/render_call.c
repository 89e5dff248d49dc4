/* Writes calls. Most rows of the function table are Spark's functions of the same name. These are
 * the others, and the rows that binding and refresh/ make up, which are known by their names. */
#include "base/zone.h"
#include "bind/function.h"
#include "plan/terms.h"
#include "spark/render.h"

typedef const char *CallRenderer(Renderer *out, const Expr *call, Names args);

typedef struct Translation {
    const char *name;
    const char *template; /* as render_template() takes it */
    CallRenderer *render; /* or this; with neither, DuckDB's template is Spark SQL too */
    const char *difference;
} Translation;

static const Type *arg_type(const Expr *call, int arg)
{
    return call->args.items[arg]->type;
}

static bool is_made_up(const Expr *call)
{
    return !call->function->args && !call->function->resolve;
}

static const char *render_named(const Renderer *out, const char *name, Names args)
{
    return SQL(out, "%s(%s)", name, names_join(out->arena, args, ", "));
}

static const char *render_cast(Renderer *out, const Expr *call, Names args)
{
    const Type *from = arg_type(call, 0), *to = call->type;
    const char *value = args.items[0];
    bool can_fail = call->function->flags & FN_ANSI;
    bool is_always_strict =
        type_is_interval(from) || type_is_interval(to) || from->kind == T_VARIANT;
    if (from->kind == T_BINARY && to->kind == T_STRING)
        return FILL(out, "make_valid_utf8(CAST($1 AS STRING))", value);
    if (can_fail && call->cast_mode == CAST_TRY)
        return FILL(out, "try_cast($1 AS $2)", value, spark_type_sql(out->arena, to));
    if (!can_fail || is_always_strict || (call->cast_mode == CAST_LEGACY) != out->session->ansi)
        return spark_cast(out->arena, value, to);
    if (call->cast_mode != CAST_LEGACY && !type_is_nested(to))
        return render_strict_cast(out, value, to,
                                  from->kind == T_STRING ? "CAST_INVALID_INPUT" : "CAST_OVERFLOW");
    return render_refusal(out, call->span, "a cast in another ANSI mode than the session's", NULL);
}

static const char *render_operator(Renderer *out, const Expr *call, Names args)
{
    static const Option lenient[] = { { "+", "try_add" },
                                      { "-", "try_subtract" },
                                      { "*", "try_multiply" },
                                      { "/", "try_divide" },
                                      { "%", "try_mod" } };
    const char *name = call_row_name(out, call);
    const char *twin = options_get((Options){ (Option *)lenient, G_N_ELEMENTS(lenient) }, name);
    if (twin && call->cast_mode == CAST_TRY)
        return render_named(out, twin, args);
    return SQL(out, "(%s %s %s)", args.items[0], name, args.items[1]);
}

static const char *render_in(Renderer *out, [[maybe_unused]] const Expr *call, Names args)
{
    return SQL(out, "(%s IN (%s))", args.items[0],
               names_join(out->arena, (Names){ args.items + 1, args.len - 1 }, ", "));
}

static const char *render_case(Renderer *out, [[maybe_unused]] const Expr *call, Names args)
{
    GString *sql = g_string_append(arena_string(out->arena), "CASE");
    for (int i = 0; i < args.len; i++)
        g_string_append_printf(sql, " %s %s",
                               i % 2              ? "THEN"
                               : i + 1 < args.len ? "WHEN"
                                                  : "ELSE",
                               args.items[i]);
    return g_string_append(sql, " END")->str;
}

static const char *render_struct(Renderer *out, const Expr *call, Names args)
{
    Names pairs = { 0 };
    for (int i = 0; i < args.len; i++)
        PUSH(out->arena, pairs,
             SQL(out, "%s, %s",
                 spark_string(out->arena, spark_field_name(out->arena, call->type, i)),
                 args.items[i]));
    return render_named(out, "named_struct", pairs);
}

/* To binding, a map is an array of its entries. */
static const char *entries_of(const Renderer *out, const Expr *call, Names args)
{
    return FILL(out, arg_type(call, 0)->kind == T_MAP ? "map_entries($1)" : "$1", args.items[0]);
}

static const char *render_field(Renderer *out, const Expr *call, Names args)
{
    const Type *from = arg_type(call, 0);
    const char *name = spark_field_name(out->arena, from->element ?: from,
                                        (int)call->args.items[1]->value.integer);
    return SQL(out, "(%s).%s", entries_of(out, call, args), spark_identifier(out->arena, name));
}

static const char *render_lambda_call(Renderer *out, const Expr *call, Names args)
{
    return FILL(out, call->type->kind == T_MAP ? "map_from_entries($1($2, $3))" : "$1($2, $3)",
                call_row_name(out, call), entries_of(out, call, args), args.items[1]);
}

/* The start's type is the accumulator's, so it must allow NULL. */
static const char *render_fold(Renderer *out, const Expr *call, Names args)
{
    return FILL(out, "aggregate($1, $2, $3)", args.items[0],
                spark_cast(out->arena, args.items[2], call->type), args.items[1]);
}

static const char *render_ranks(Renderer *out, [[maybe_unused]] const Expr *call, Names args)
{
    return FILL(out, "size(filter($1, e -> coalesce(e < 0, $2)))", args.items[0],
                render_failure(out, "COMPARATOR_RETURNS_NULL", "'the comparator gave NULL'"));
}

static const char *render_time_unit(Renderer *out, const Expr *call, Names args)
{
    const char *unit = call->args.items[0]->value.text ?: "";
    if (!*unit || unit[strspn(unit, G_CSET_A_2_Z G_CSET_a_2_z)])
        return render_refusal(out, call->span, "a unit of time that is not a word", NULL);
    args.items[0] = unit;
    return render_named(out, call_row_name(out, call), args);
}

static const char *render_extract(Renderer *out, const Expr *call, Names args)
{
    IntervalUnit unit = args.len > 1 ? (IntervalUnit)LAST(call->args)->value.integer : UNIT_SECOND;
    return FILL(out, "extract($1 FROM $2)", interval_unit_name(unit), args.items[0]);
}

static const char *render_parse_time(Renderer *out, const Expr *call, Names args)
{
    return render_named(out,
                        call->type->kind == T_TIMESTAMP_NTZ ? "to_timestamp_ntz"
                        : call->cast_mode == CAST_TRY       ? "try_to_timestamp"
                                                            : "to_timestamp",
                        args);
}

static const char *micros_of(const Renderer *out, const Expr *call, Names args)
{
    return render_as_integer(out, args.items[0], arg_type(call, 0));
}

static const char *render_unix_time(Renderer *out, const Expr *call, Names args)
{
    return FILL(out, "($1 div 1000000)", micros_of(out, call, args));
}

static const char *render_last_moment(Renderer *out, const Expr *call, Names args)
{
    return render_from_integer(out, FILL(out, "($1 - 1)", micros_of(out, call, args)), call->type);
}

static const char *render_gap_end(Renderer *out, const Expr *call, Names args)
{
    if (arg_type(call, 1)->kind == T_STRING)
        return render_template(out, "($1 + try_cast($2 AS INTERVAL))", args);
    return render_from_integer(
        out, FILL(out, "($1 + $2)", micros_of(out, call, args), args.items[1]), call->type);
}

static const char *render_bounds(const Renderer *out, const char *start, const char *end,
                                 const Type *time)
{
    return FILL(out, "struct($1, $2)", render_from_integer(out, start, time),
                render_from_integer(out, end, time));
}

/* See bind/time_window.c for the arguments. */
static const char *render_time_window(Renderer *out, const Expr *call, Names args)
{
    if (!(call->flags & CALL_GENERATOR))
        return render_bounds(out, render_template(out, "($1 * $2 + $3)", args),
                             render_template(out, "($1 * $2 + $4)", args),
                             call->type->fields.items[0].type);
    const Type *time = arg_type(call, 0);
    const char *width = args.items[1];
    args.items[0] = micros_of(out, call, args);
    PUSH(out->arena, args, render_template(out, "($1 - pmod($1 - $4, $3))", args));
    if (call->args.items[1]->value.integer == call->args.items[2]->value.integer)
        return FILL(
            out, "CASE WHEN $1 IS NOT NULL THEN array(struct($2)) END", args.items[0],
            render_bounds(out, LAST(args), FILL(out, "($1 + $2)", LAST(args), width), time));
    PUSH(out->arena, args, render_bounds(out, "s", FILL(out, "(s + $1)", width), time));
    return render_template(
        out,
        "CASE WHEN $5 > $1 - $2 THEN transform(sequence($5, $1 - $2 + 1, -$3), s "
        "-> struct($6)) END",
        args);
}

static const char *render_session(Renderer *out, const Expr *call, Names args)
{
    return render_template(
        out,
        call->flags & CALL_GENERATOR
            ? "CASE WHEN $2 > $1 THEN array(struct(named_struct('a', $1, 'b', $2))) END"
            : "named_struct('a', $1, 'b', $2)",
        args);
}

/* After its first argument a bound call has its options. */
static const char *render_record_call(Renderer *out, const Expr *call, Names args)
{
    const char *name = call_row_name(out, call);
    Names given = VEC_OF(out->arena, Names, args.items[0]);
    if (g_str_has_prefix(name, "from_"))
        PUSH(out->arena, given, spark_string(out->arena, spark_type_sql(out->arena, call->type)));
    if (args.len > 1)
        PUSH(out->arena, given, render_named(out, "map", (Names){ args.items + 1, args.len - 1 }));
    return render_named(out, name, given);
}

static const char *render_variant_get(Renderer *out, const Expr *call, Names args)
{
    PUSH(out->arena, args, spark_string(out->arena, spark_type_sql(out->arena, call->type)));
    return render_named(out, call_row_name(out, call), args);
}

/* A row's variant is the position of its seed, after which may come the row's number. */
static const char *render_random(Renderer *out, const Expr *call, Names args)
{
    const char *name = call_row_name(out, call);
    if (args.len > call->function->variant) {
        args.len = call->function->variant + 1;
        render_difference(out, call->span, SQL(out, "%s with a seed", name),
                          "its values depend on how Spark partitions the rows");
    }
    return render_named(out, name, args);
}

#define OPERATOR(name) { name, .render = render_operator }
#define RANDOM(name) { name, .render = render_random }

/* For rows of the function table, and for made-up rows that stand in for those. */
static const Translation listed[] = {
    OPERATOR("="),
    OPERATOR("<=>"),
    OPERATOR("<"),
    OPERATOR("<="),
    OPERATOR(">"),
    OPERATOR(">="),
    OPERATOR("+"),
    OPERATOR("-"),
    OPERATOR("*"),
    OPERATOR("/"),
    OPERATOR("%"),
    OPERATOR("div"),
    OPERATOR("&"),
    OPERATOR("|"),
    OPERATOR("^"),
    OPERATOR("<<"),
    OPERATOR(">>"),
    OPERATOR(">>>"),
    RANDOM("rand"),
    RANDOM("randn"),
    RANDOM("randstr"),
    RANDOM("shuffle"),
    RANDOM("uuid"),
    { "~", "(~$1)" },
    { "not", "(NOT $1)" },
    { "positive", "$1" },
    { "in", .render = render_in },
    { "between", "($1 BETWEEN $2 AND $3)" },
    { "case", .render = render_case },
    { "like", "($1 LIKE $2 ESCAPE $3)" },
    { "[]", "$1[$2]" },
    { "exists", "exists($1, e -> e)" },
    { "forall", "forall($1, e -> e)" },
    { "str_to_map",
      "map_from_entries(transform($1, e -> struct(split(e, $2, 2)[0], get(split(e, $2, 2), 1))))" },
    { "yearofweek", "extract(YEAROFWEEK FROM $1)" },
    { "dayofweek_iso", "extract(DAYOFWEEK_ISO FROM $1)" },
    { "timestampadd", .render = render_time_unit },
    { "timestampdiff", .render = render_time_unit },
    { "url_decode", "CAST(url_decode($1) AS BINARY)" },
    { "try_url_decode", "CAST(try_url_decode($1) AS BINARY)" },
    { "is_valid_utf8", "is_valid_utf8(CAST($1 AS STRING))" },
    { "validate_utf8", "validate_utf8(CAST($1 AS STRING))" },
    { "try_validate_utf8", "try_validate_utf8(CAST($1 AS STRING))" },
    { "from_json", .render = render_record_call },
    { "from_csv", .render = render_record_call },
    { "to_json", .render = render_record_call },
    { "to_csv", .render = render_record_call },
    { "variant_get", .render = render_variant_get },
    { "try_variant_get", .render = render_variant_get },
    { ":", "get_json_object($1, $2)",
      .difference = "Spark matches keys in their exact case only, and writes 1.50 as 1.5" },
    { "monotonically_increasing_id", "monotonically_increasing_id()",
      .difference = "its values depend on how Spark partitions the rows" },
    { "spark_partition_id" },
    { "version" },
    { "collation" },
    { 0 },
};

/* For made-up rows alone. The result is cast to the call's type. */
static const Translation made_up[] = {
    { "[]", "try_element_at($1, $2)" },
    { "size", "coalesce(size($1), -1)" },
    { "like", "($1 LIKE replace($2, '\\\\', '\\\\\\\\'))" },
    { "decode", "decode($1, 'UTF-8')" },
    { "file_uri", "CASE WHEN startswith($1, 'file:') THEN 'file://' || substr($1, 6) WHEN "
                  "startswith($1, '/') AND NOT startswith($1, '/Volumes/') THEN 'file://' || $1 "
                  "ELSE $1 END" },
    { "transform", .render = render_lambda_call },
    { "filter", .render = render_lambda_call },
    { "aggregate", .render = render_fold },
    { "with", "get(transform(filter(array($1), e -> e IS NOT NULL), $2), 0)" },
    { "numbered", "transform($1, (e, i) -> struct(e, i))" },
    { "sort_with", "$3" },
    { "rank", .render = render_ranks },
    { "array_sort", "transform(array_sort(transform($2, (k, i) -> named_struct('k', k, 'i', i))), "
                    "e -> $1[e.i])" },
    { "extract", .render = render_extract },
    { "wall_clock", "$1" },
    { "to_timestamp", .render = render_parse_time },
    { "unix_timestamp", .render = render_unix_time },
    { "window", .render = render_time_window },
    { "session_window", .render = render_session },
    { "session_end", .render = render_gap_end },
    { "window_time", .render = render_last_moment },
    { "position", "row_number() OVER (ORDER BY monotonically_increasing_id())" },
    { "copies", "CASE WHEN $1 > 0 THEN transform(sequence(0L, $1 - 1), i -> struct(i)) END" },
    { "same", "($1 <=> $2)" },
    { "at_most" },
    { "product" },
    { "shift" },
    { "place" },
    { "slope_of" },
    { "intercept_of" },
    { "determination_of" },
    { 0 },
};

static const Translation *find(const Translation *rows, const char *name)
{
    while (rows->name && !g_str_equal(rows->name, name))
        rows++;
    return rows->name ? rows : NULL;
}

static const char *translate(Renderer *out, const Translation *row, const Expr *call, Names args)
{
    if (row->difference)
        render_difference(out, call->span, SQL(out, "`%s`", row->name), row->difference);
    if (row->render)
        return row->render(out, call, args);
    return render_template(out, row->template ?: SQL(out, "(%s)", call->function->sql), args);
}

static bool has_time(const Expr *call)
{
    EACH (arg, call->args)
        if (type_contains((*arg)->type, T_TIMESTAMP))
            return true;
    return type_contains(call->type, T_TIMESTAMP);
}

/* A stored view keeps the settings that it was made with, and Spark has one set for a query. */
static void check_settings(Renderer *out, const Expr *call, bool is_cast)
{
    bool may_overflow = call->function->sql && type_is_integral(call->type) &&
                        call->function->name && strchr("+-*", *call->function->name);
    if (!is_cast && ((call->function->flags & FN_ANSI) || may_overflow) &&
        call->cast_mode == (out->session->ansi ? CAST_LEGACY : CAST_ANSI))
        render_refusal(out, call->span, "a view that was made in another ANSI mode", NULL);
    if (call->zone && !g_str_equal(zone_id(call->zone), zone_id(out->session->zone)) &&
        has_time(call))
        render_refusal(out, call->span, "a view that was made in another time zone", NULL);
}

static const char *render_computed(Renderer *out, const Expr *call, const char *name, Names args)
{
    const Translation *row = is_made_up(call) ? find(made_up, name) : NULL;
    if (row)
        return spark_cast(out->arena, translate(out, row, call, args), call->type);
    const char *sql = render_finish(out, call, args);
    if (sql)
        return sql;
    const Function *known = function_find(name);
    if ((row = find(listed, name)))
        sql = translate(out, row, call, args);
    else if (known && !(known->flags & FN_HIDDEN))
        sql = render_named(out, name, args);
    else
        return render_refusal(out, call->span, SQL(out, "lochan's own function `%s`", name), NULL);
    bool may_differ = type_contains(call->type, T_STRUCT) || (!args.len && call->type->element);
    return may_differ ? spark_cast(out->arena, sql, call->type) : sql;
}

const char *render_call(Renderer *out, const Expr *call)
{
    const char *name = call_row_name(out, call);
    if (call->function->flags & FN_ROUTINE)
        return render_refusal(out, call->span, SQL(out, "the Python function `%s`", name), NULL);
    if (g_str_has_prefix(name, "erased_"))
        return render_refusal(out, call->span, "the keys that were erased from its table", NULL);
    if (call->window || (call->flags & CALL_AGGREGATE))
        return render_aggregate(out, call);
    if (expr_is_call(call, "and") || expr_is_call(call, "or")) {
        /* Spark balances a chain of AND or OR that has no brackets, however long it is. */
        Names terms = render_each(out, connective_terms(out->arena, call, call->name));
        return SQL(out, "(%s)", names_join(out->arena, terms, SQL(out, " %s ", call->name)));
    }
    Names args = render_each(out, call->args);
    if ((call->function->flags & FN_CLOCK) || g_str_equal(name, "sort_key"))
        return args.items[0];
    if (g_str_equal(name, "struct"))
        return render_struct(out, call, args);
    if (g_str_equal(name, "field"))
        return render_field(out, call, args);
    bool is_cast = g_str_equal(name, "cast");
    check_settings(out, call, is_cast);
    return is_cast ? render_cast(out, call, args) : render_computed(out, call, name, args);
}
