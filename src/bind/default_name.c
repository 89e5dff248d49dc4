/* An expression is rewritten to the form that Spark prints, which has its own names for some
 * functions and shows arguments that were left out. bind/column_name.c then writes that as text. */
#include "bind/default_name.h"

#include "base/cursor.h"
#include "base/zone.h"
#include "bind/clauses.h"
#include "bind/fields.h"
#include "bind/function.h"

typedef struct Spelling {
    const char *name;
    const char *printed;
    /* The text of each argument that has a default, from position `first` on. */
    int first;
    const char *defaults[7];
    int shown; /* how many arguments are printed; 0 for all, -1 for none */
} Spelling;

#define ITEM "namedlambdavariable()"
#define SAME_VALUE "lambdafunction(" ITEM ", " ITEM ")"
#define NULLS_LAST                                                                                 \
    "lambdafunction((IF(((" ITEM " IS NULL) AND (" ITEM " IS NULL)), 0, (IF((" ITEM                \
    " IS NULL), 1, "                                                                               \
    "(IF((" ITEM " IS NULL), -1, (IF((" ITEM " < " ITEM "), -1, (IF((" ITEM " > " ITEM             \
    "), 1, 0)))))))))), " ITEM ", " ITEM ")"

static const Spelling spellings[] = {
    { "log", "LOG" },
    { "dateadd", "date_add" },
    { "bround", .first = 1, .defaults = { "0" } },
    { "lag", .first = 1, .defaults = { "1", "NULL" } },
    { "lead", .first = 1, .defaults = { "1", "NULL" } },
    { "first", .shown = 1 },
    { "last", .shown = 1 },
    { "first_value", .shown = 1 },
    { "last_value", .shown = 1 },
    { "any_value", .shown = 1 },
    { "mode", .shown = 1 },
    { "approx_count_distinct", .shown = 1 },
    { "array_agg", "collect_list" },
    { "substr", .first = 2, .defaults = { "2147483647" } },
    { "substring", .first = 2, .defaults = { "2147483647" } },
    { "replace", .first = 2, .defaults = { "" } },
    { "position", .first = 2, .defaults = { "1" } },
    { "regexp_replace", .first = 3, .defaults = { "1" } },
    { "regexp_extract_all", .first = 2, .defaults = { "1" } },
    { "regexp_instr", .first = 2, .defaults = { "0" } },
    { "listagg", .first = 1, .defaults = { "NULL" } },
    { "string_agg", .first = 1, .defaults = { "NULL" } },
    { "to_unix_timestamp", .first = 1, .defaults = { "yyyy-MM-dd HH:mm:ss" } },
    { "unix_timestamp", .defaults = { "current_timestamp()", "yyyy-MM-dd HH:mm:ss" } },
    { "from_json", .shown = 1 },
    { "from_csv", .shown = 1 },
    { "to_json", .shown = 1 },
    { "to_csv", .shown = 1 },
    { "schema_of_json", .shown = 1 },
    { "schema_of_csv", .shown = 1 },
    { "shuffle", .shown = 1 },
    { "variant_get", .shown = 2 },
    { "try_variant_get", .shown = 2 },
    { "to_varchar", "to_char" },
    { "aes_encrypt", .first = 2, .defaults = { "GCM", "DEFAULT", "", "" } },
    { "aes_decrypt", .first = 2, .defaults = { "GCM", "DEFAULT", "" } },
    { "aggregate", .first = 3, .defaults = { SAME_VALUE } },
    { "reduce", .first = 3, .defaults = { SAME_VALUE } },
    { "array_sort", .first = 1, .defaults = { NULLS_LAST } },
    { "sort_array", .first = 1, .defaults = { "true" } },
    { "from_unixtime", .first = 1, .defaults = { "yyyy-MM-dd HH:mm:ss" } },
    { "months_between", .first = 2, .defaults = { "true" } },
    { "locate", .first = 2, .defaults = { "1" } },
    { "lpad", .first = 2, .defaults = { " " } },
    { "rpad", .first = 2, .defaults = { " " } },
    { "overlay", .first = 3, .defaults = { "-1" } },
    { "mask", .first = 1, .defaults = { "X", "x", "n", "NULL" } },
    { "split", .first = 2, .defaults = { "-1" } },
    { "str_to_map", .first = 1, .defaults = { ",", ":" } },
    { "regexp_extract", .first = 2, .defaults = { "1" } },
    { "ntile", .defaults = { "1" } },
    { "percentile", .first = 2, .defaults = { "1" } },
    { "percentile_approx", .first = 2, .defaults = { "10000" } },
    { "approx_percentile", .first = 2, .defaults = { "10000" } },
    { "make_ym_interval", .defaults = { "0", "0" } },
    { "make_dt_interval", .defaults = { "0", "0", "0", "0.000000" } },
    { "make_interval", .defaults = { "0", "0", "0", "0", "0", "0", "0.000000" } },
    { "try_make_interval", .defaults = { "0", "0", "0", "0", "0", "0", "0.000000" } },
    { "try_make_timestamp", .shown = 6 },
    { "ilike", .shown = 2 },
    { "uuid", .shown = -1 },
    { "rank", "RANK", .shown = -1 },
    { "dense_rank", "DENSE_RANK", .shown = -1 },
    { "percent_rank", "PERCENT_RANK", .shown = -1 },
    { "curdate", "current_date" },
    { "current_database", "current_schema" },
};

/* These are printed in capitals. */
static const char capitals[] =
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cot csc degrees e "
    "exp expm1 hypot log10 log1p log2 pi power radians sec signum sin sinh "
    "sqrt tan tanh regexp regexp_like spark_partition_id";

typedef struct Naming {
    Binder *binder;
    Scope scope;
    bool is_sql;
    Names parameters; /* of the lambdas around */
} Naming;

/* NULL if it cannot be bound on its own, or would cost a query's binding. */
static const Expr *try_binding(const Naming *naming, const Expr *expr)
{
    g_auto(Error) ignored = { 0 };
    return expr_any(expr, expr_is_subquery, NULL)
               ? NULL
               : bind_in(naming->binder, &naming->scope, expr, "", ALLOW_AGGREGATES | ALLOW_WINDOWS,
                         &ignored);
}

static const Type *type_if_known(const Naming *naming, const Expr *expr)
{
    const Expr *bound = try_binding(naming, expr);
    return bound ? bound->type : type_of(T_VOID);
}

static bool takes_field(const Naming *naming, const Expr *call)
{
    if (!expr_is_call(call, "[]") || call->args.items[1]->kind != EXPR_LITERAL ||
        call->args.items[1]->type->kind != T_STRING || call->args.items[1]->value.is_null)
        return false;
    const Expr *holder = try_binding(naming, call->args.items[0]);
    return holder && holder->type->kind != T_MAP;
}

static void respell(Arena *arena, Expr *call)
{
    bool is_plain_rounding =
        (expr_is_call(call, "ceil") || expr_is_call(call, "floor")) && call->args.len == 1;
    if (is_plain_rounding || is_one_of(call->name, strlen(call->name), capitals)) {
        call->name = OWN(arena, g_ascii_strup(call->name, -1), g_free);
        return;
    }
    for (const Spelling *row = spellings; row < spellings + G_N_ELEMENTS(spellings); row++) {
        if (!expr_is_call(call, row->name))
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(row->defaults) && row->defaults[i]; i++)
            if (call->args.len == row->first + (int)i)
                PUSH(arena, call->args, expr_string(arena, row->defaults[i]));
        if (row->shown)
            call->args.len = CLAMP(row->shown, 0, call->args.len);
        call->name = row->printed ?: call->name;
        return;
    }
}

/* lag and lead have their offset as a frame. There and in a DataFrame, every offset is printed as
 * one that follows. */
static void respell_frame(Arena *arena, Expr *call, bool is_sql)
{
    Window *window = (Window *)call->window; /* expr_map made it */
    bool is_offset =
        (expr_is_call(call, "lag") || expr_is_call(call, "lead")) && call->args.len > 1;
    if (is_sql && !is_offset)
        return;
    if (is_offset) {
        window->frame = FRAME_ROWS;
        window->start = window->end =
            (FrameBound){ expr_is_call(call, "lag") ? BOUND_PRECEDING : BOUND_FOLLOWING,
                          call->args.items[1] };
    }
    FrameBound *bounds[] = { &window->start, &window->end };
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++)
        if (bounds[i]->kind == BOUND_PRECEDING)
            *bounds[i] = (FrameBound){
                BOUND_FOLLOWING,
                expr_name(arena, arena_printf(arena, "-%s", column_text(arena, bounds[i]->offset)))
            };
}

static void spell_out_stars(const Naming *naming, Expr *call)
{
    Arena *arena = naming->binder->arena;
    g_auto(Error) ignored = { 0 };
    SelectItems items = { 0 };
    EACH (arg, call->args)
        if ((*arg)->kind != EXPR_STAR ||
            !scope_expand_star(naming->binder, &naming->scope, *arg, &items, &ignored))
            PUSH(arena, items, (SelectItem){ .expr = *arg });
    call->args = (Exprs){ 0 };
    EACH (item, items)
        PUSH(arena, call->args, item->expr);
}

static const char *literal_form(Arena *arena, const Expr *literal)
{
    if (!literal->value.is_null && type_is_datetime(literal->type))
        return arena_printf(arena, "%s '%s'", type_sql(arena, literal->type),
                            column_text(arena, literal));
    if (literal->value.is_null || literal->type->kind != T_BINARY)
        return NULL;
    GString *text = g_string_append(arena_string(arena), "X'");
    for (size_t i = 0; i < literal->value.length; i++)
        g_string_append_printf(text, "%02X", (unsigned char)literal->value.text[i]);
    return g_string_append_c(text, '\'')->str;
}

/* A cast that is written as a call, such as int(x). */
static bool is_conversion(const Expr *expr)
{
    const Function *row =
        expr->kind == EXPR_CALL && expr->args.len == 1 ? function_find(expr->name) : NULL;
    return row && row->result && g_str_equal(row->name, row->result);
}

#define OPERAND(position) column_text(arena, expr->args.items[position])

/* The text of a node that has a syntax of its own, or NULL. */
static const char *special_form(Arena *arena, const Expr *expr)
{
    int count = expr->args.len;
    if (expr->kind == EXPR_LITERAL)
        return literal_form(arena, expr);
    if (expr->kind == EXPR_ALIAS && expr->name)
        return arena_printf(arena, "%s AS %s", OPERAND(0), expr->name);
    if (expr->kind == EXPR_NAMED)
        return arena_printf(arena, "%s => %s", expr->name, OPERAND(0));
    if (expr_is_call(expr, "negative") && !(expr->flags & CALL_INFIX) && count == 1)
        return arena_printf(arena, "negative(%s)", OPERAND(0));
    if (expr_is_call(expr, "update_fields") && count)
        return count == 1 ? arena_printf(arena, "update_fields(%s, dropfield())", OPERAND(0))
                          : arena_printf(arena, "update_fields(%s, WithField(%s))", OPERAND(0),
                                         OPERAND(1));
    if (expr_is_call(expr, "assert_true") && count == 1)
        return arena_printf(arena, "assert_true(%s, '%s' is not true!)", OPERAND(0), OPERAND(0));
    if (expr_is_call(expr, "mode") && count == 2 && LAST(expr->args)->value.integer)
        return arena_printf(arena, "mode() WITHIN GROUP (ORDER BY %s DESC)", OPERAND(0));
    if (expr_is_call(expr, "like") && count == 3)
        return arena_printf(arena, "%s LIKE %s ESCAPE '%s'", OPERAND(0), OPERAND(1), OPERAND(2));
    if (expr_is_call(expr, "datepart") && count == 2)
        return arena_printf(arena, "datepart(%s FROM %s)", OPERAND(0), OPERAND(1));
    if (expr_is_call(expr, "convert_timezone") && count == 2)
        return arena_printf(arena, "convert_timezone(current_timezone(), %s, %s)", OPERAND(0),
                            OPERAND(1));
    if (expr->kind == EXPR_CAST ? type_is_nested(expr->type) : is_conversion(expr))
        return OPERAND(0);
    const char *side = expr_is_call(expr, "trim")    ? "BOTH"
                       : expr_is_call(expr, "ltrim") ? "LEADING"
                       : expr_is_call(expr, "rtrim") ? "TRAILING"
                                                     : NULL;
    return side && count == 2
               ? arena_printf(arena, "TRIM(%s %s FROM %s)", side, OPERAND(0), OPERAND(1))
               : NULL;
}

/* A field is printed from its column on, without the table. */
static const char *name_form(const Naming *naming, const Expr *name)
{
    Arena *arena = naming->binder->arena;
    Names parts = VEC_COPY(arena, name->names);
    if (names_find(naming->parameters, parts.items[0]) >= 0) {
        parts.items[0] = ITEM;
        return names_join(arena, parts, ".");
    }
    const Expr *bound = try_binding(naming, name);
    if (!bound && naming->is_sql && parts.len == 1 && !function_find(parts.items[0]))
        return arena_printf(arena, "lateralAliasReference(%s)", parts.items[0]);
    if (bound && (bound->flags & CALL_CLOCK))
        return arena_printf(arena, "%s()", bound->name);
    int kept = 1;
    for (; bound && field_name(bound) && kept < parts.len; bound = bound->args.items[0])
        kept++;
    return names_join(arena, (Names){ parts.items + parts.len - kept, kept }, ".");
}

/* Adding to a date or a timestamp has forms of its own. The left side of a long sum is not bound
 * again at each step. */
static const char *time_form(const Naming *naming, const Expr *written, const Expr *expr)
{
    Arena *arena = naming->binder->arena;
    bool adds = expr_is_call(expr, "+");
    if ((!adds && !expr_is_call(expr, "-")) || expr->args.len != 2 || expr->function)
        return NULL;
    const Expr *left = written->args.items[0];
    const Type *by = type_if_known(naming, written->args.items[1]);
    bool is_span = type_is_interval(by) || by->kind == T_CALENDAR;
    if (!is_span && (!type_is_integral(by) || (left->flags & CALL_INFIX)))
        return NULL;
    const Type *point = type_if_known(naming, left);
    const char *by_days = adds ? "date_add" : "date_sub";
    if (point->kind == T_DATE && !is_span)
        return arena_printf(arena, "%s(%s, %s)", by_days, OPERAND(0), OPERAND(1));
    if (point->kind == T_DATE && by->kind == T_DAY_TIME && by->to == UNIT_DAY)
        return arena_printf(arena,
                            adds ? "date_add(%s, extractansiintervaldays(%s))"
                                 : "date_add(%s, (- extractansiintervaldays(%s)))",
                            OPERAND(0), OPERAND(1));
    return is_span && type_is_datetime(point)
               ? arena_printf(arena, "%s %s %s", OPERAND(0), expr->name, OPERAND(1))
               : NULL;
}

static const char *scaled_interval_form(const Naming *naming, const Expr *written, const Expr *expr)
{
    Arena *arena = naming->binder->arena;
    bool multiplies = expr_is_call(expr, "*");
    if ((!multiplies && !expr_is_call(expr, "/")) || expr->args.len != 2 || expr->function ||
        (written->args.items[0]->flags & CALL_INFIX) ||
        type_if_known(naming, written->args.items[0])->kind != T_CALENDAR)
        return NULL;
    return arena_printf(arena, "%s_interval(%s, %s)", multiplies ? "multiply" : "divide",
                        OPERAND(0), OPERAND(1));
}

/* Spark prints a path into a VARIANT with the alias that it gives it. */
static const char *variant_path_form(const Naming *naming, const Expr *written, const Expr *expr)
{
    Arena *arena = naming->binder->arena;
    if (!expr_is_call(expr, ":") || expr->function || written->args.len != 2 ||
        type_if_known(naming, written->args.items[0])->kind != T_VARIANT)
        return NULL;
    return arena_printf(arena, "variant_get(%s, %s) AS %s", OPERAND(0), OPERAND(1),
                        column_name(arena, written));
}

static Expr *printed_form(Expr *expr, void *data);

static Expr *lambda_form(Naming naming, Expr *lambda)
{
    Arena *arena = naming.binder->arena;
    naming.parameters = VEC_COPY(arena, naming.parameters);
    PUSH_ALL(arena, naming.parameters, lambda->names);
    Expr *call = CALL(arena, "lambdafunction", printed_form(lambda->args.items[0], &naming));
    for (int i = 0; i < lambda->names.len; i++)
        PUSH(arena, call->args, expr_name(arena, ITEM));
    return call;
}

static Expr *printed_form(Expr *expr, void *data)
{
    const Naming *naming = data;
    Arena *arena = naming->binder->arena;
    if (expr->kind == EXPR_LAMBDA)
        return lambda_form(*naming, expr);
    Expr *printed = expr_map(arena, expr, printed_form, data);
    const char *special =
        expr->kind == EXPR_NAME ? name_form(naming, expr) : special_form(arena, printed);
    special = special ?: time_form(naming, expr, printed);
    special = special ?: scaled_interval_form(naming, expr, printed);
    special = special ?: variant_path_form(naming, expr, printed);
    const Expr *time = expr_is_call(expr, "TYPED_LITERAL") ? try_binding(naming, expr) : NULL;
    if (time && time->kind == EXPR_LITERAL && zone_is_utc(naming->binder->session->zone))
        special = literal_form(arena, time);
    if (expr_is_call(expr, "from_json") && type_if_known(naming, expr)->kind == T_MAP)
        special = "entries";
    if (special)
        return expr_name(arena, special);
    if (takes_field(naming, expr))
        return NEW(arena, Expr, .kind = EXPR_FIELD, .name = expr->args.items[1]->value.text,
                   .args = { printed->args.items, 1 });
    if (expr->kind != EXPR_CALL || expr->function)
        return printed;
    if (!expr_is_call(expr, "count") || (expr->flags & CALL_DISTINCT))
        spell_out_stars(naming, printed);
    respell(arena, printed);
    if (printed->window)
        respell_frame(arena, printed, naming->is_sql);
    return printed;
}

static const char *default_name(Naming naming, Expr *expr)
{
    Arena *arena = naming.binder->arena;
    const Expr *inner = expr->kind == EXPR_CAST || is_conversion(expr) ? expr->args.items[0] : expr;
    while (inner->kind == EXPR_CAST && (!naming.is_sql || expr_is_call(inner->args.items[0], ":")))
        inner = inner->args.items[0];
    if (inner->kind == EXPR_NAME && naming.is_sql &&
        g_str_has_prefix(inner->names.items[0], "current_"))
        return name_form(&naming, inner);
    if (inner != expr && inner->kind == EXPR_NAME && naming.is_sql && inner->names.len > 1 &&
        field_name(try_binding(&naming, inner) ?: inner))
        return column_text(arena, printed_form(expr, &naming));
    if (inner->kind == EXPR_NAME || inner->kind == EXPR_COLUMN || inner->kind == EXPR_ALIAS ||
        expr_is_call(inner, ":") || (inner->kind == EXPR_FIELD && !naming.is_sql))
        return column_name(arena, inner);
    return column_text(arena, printed_form(expr, &naming));
}

static Naming naming_over(Binder *binder, const Scope *scope, bool is_sql)
{
    return (Naming){ binder, { scope->input, binder->scope, .index = scope->index }, is_sql };
}

const char *default_name_in_frame(Binder *binder, const Scope *scope, Expr *expr)
{
    return default_name(naming_over(binder, scope, false), expr);
}

const char *default_name_in_sql(Binder *binder, const Scope *scope, Expr *expr)
{
    return default_name(naming_over(binder, scope, true), expr);
}
