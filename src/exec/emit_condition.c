#include "exec/emit_condition.h"

#include "bind/function.h"
#include "plan/terms.h"
#include "source/file_skipping.h"

static bool can_fail(const Expr *expr, [[maybe_unused]] void *data)
{
    return kernel_can_fail(expr);
}

static bool is_column_outside(const Expr *expr, void *plan)
{
    return expr->kind == EXPR_COLUMN && !plan_provides(plan, expr->attribute);
}

static bool is_unrepeatable(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->query || (expr->flags & CALL_RANDOM);
}

/* Whether the term may be the key of a hash join in `rows`, which DuckDB finds only if it is
 * written plainly. */
static bool may_join(const Plan *rows, const Expr *term)
{
    if (!rows || rows->kind != PLAN_JOIN || !(expr_is_call(term, "=") || expr_is_call(term, "<=>")))
        return false;
    EACH (side, rows->inputs)
        if (!expr_any(term, is_column_outside, *side))
            return may_join(*side, term);
    return expr_any(term->args.items[0], expr_is_column, NULL) &&
           expr_any(term->args.items[1], expr_is_column, NULL);
}

static bool is_null_test(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_is_call(expr, "isnull");
}

static void emit_terms(Emitter *out, const Expr *call, const Plan *join, bool selects);

/* `selects` says that the term only picks rows, so that NULL is as good as false. DuckDB assumes so
 * everywhere when it turns `a = b OR (a IS NULL AND b IS NULL)` into `a <=> b`. */
static void emit_term(Emitter *out, const Expr *term, bool selects)
{
    bool is_and = expr_is_call(term, "and");
    bool hides = !selects && is_and && expr_any(term, is_null_test, NULL);
    emit(out, hides ? OPAQUE "(" : "");
    if (selects && (is_and || expr_is_call(term, "or")))
        emit_terms(out, term, NULL, true);
    else
        emit_expr(out, term);
    emit(out, hides ? ")" : "");
}

/* Writes the guarded terms so that they are computed only where none of those before the last
 * of them decides the result. */
static void emit_guarded(Emitter *out, Exprs before, Exprs guarded, bool is_and)
{
    const char *decisive = is_and ? "false" : "true";
    emit(out, "CASE WHEN false THEN NULL");
    EACH (term, before) {
        if (expr_any(*term, is_unrepeatable, NULL))
            continue;
        emit(out, " WHEN ");
        emit_expr(out, *term);
        emit(out, " IS %s THEN %s", decisive, decisive);
    }
    EACH (term, guarded) {
        emit(out, term == guarded.items ? " ELSE " : is_and ? " AND " : " OR ");
        emit_term(out, *term, false);
    }
    emit(out, " END");
}

bool join_has_key(Arena *arena, const Plan *join)
{
    Exprs terms = condition_terms(arena, join->condition);
    EACH (term, terms)
        if (may_join(join, *term))
            return true;
    return false;
}

/* Spark stops at the term that decides, so `b <> 0 AND a / b > 1` is safe. DuckDB may compute
 * them all, in any order. */
static void emit_terms(Emitter *out, const Expr *call, const Plan *join, bool selects)
{
    bool is_and = expr_is_call(call, "and");
    const char *connective = is_and ? " AND " : " OR ";
    Exprs terms = connective_terms(out->arena, call, call->name), guarded = { 0 }, before = { 0 };
    for (int i = 0; i < terms.len; i++) {
        Expr *term = terms.items[i];
        if (i && expr_any(term, can_fail, NULL) && !may_join(join, term)) {
            PUSH(out->arena, guarded, term);
            before = (Exprs){ terms.items, i };
        } else {
            emit(out, "%s", i ? connective : "(");
            emit_term(out, term, selects);
        }
    }
    if (guarded.len) {
        emit(out, "%s", connective);
        emit_guarded(out, before, guarded, is_and);
    }
    emit(out, ")");
}

void emit_connective(Emitter *out, const Expr *call)
{
    emit_terms(out, call, NULL, false);
}

void emit_join_condition(Emitter *out, const Plan *join)
{
    if (expr_is_call(join->condition, "and"))
        emit_terms(out, join->condition, join, true);
    else
        emit_term(out, join->condition, true);
}

static bool count_operand([[maybe_unused]] const Expr *expr, void *count)
{
    ++*(int64_t *)count;
    return false;
}

static bool count_branches(const Plan *plan, void *count)
{
    *(int64_t *)count += plan->kind == PLAN_SET ? plan->inputs.len : 0;
    return false;
}

/* DuckDB optimizes and sets up a filter once for every branch of a union below it. A huge one
 * reads the union's rows from a CTE instead, which the OFFSET keeps it from entering. */
static void emit_filter_input(Emitter *out, const Plan *input, const Expr *condition)
{
    enum { MOST_COPIED_OPERANDS = 200000 };
    int64_t operands = 0, branches = 0;
    expr_any(condition, count_operand, &operands);
    plan_any(input, count_branches, &branches);
    bool shields = operands * branches > MOST_COPIED_OPERANDS;
    emit(out, shields ? " FROM (WITH branches AS MATERIALIZED (SELECT *" : "");
    emit_from(out, input);
    emit(out, shields ? ") FROM branches OFFSET 0)" : "");
}

static bool is_long_list(const Expr *term)
{
    enum { MOST_ITEMS_AS_SQL = 1000 };
    if (!expr_is_call(term, "in") || term->args.len <= MOST_ITEMS_AS_SQL ||
        term->args.items[0]->kind != EXPR_COLUMN)
        return false;
    for (int i = 1; i < term->args.len; i++)
        if (term->args.items[i]->kind != EXPR_LITERAL || term->args.items[i]->value.is_null)
            return false;
    return true;
}

static bool is_below(const Expr *a, const Expr *b)
{
    int order = a->value.length && b->value.length
                    ? memcmp(a->value.text, b->value.text, MIN(a->value.length, b->value.length))
                    : 0;
    return order ? order < 0
                 : a->value.length < b->value.length || a->value.integer < b->value.integer;
}

/* A long list is joined as rows, which DuckDB need not plan one by one. Its bounds still let the
 * scan skip row groups. */
static void emit_long_list(Emitter *out, const Expr *term)
{
    Arena *arena = out->arena;
    Expr *column = term->args.items[0], *least = LAST(term->args), *greatest = least;
    Plan *list = NEW(arena, Plan, PLAN_VALUES,
                     .outputs = VEC_OF(arena, Attributes, attribute_new(arena, "", column->type)));
    for (Expr **item = term->args.items + 1; item <= &LAST(term->args); item++) {
        PUSH(arena, list->rows, (Exprs){ item, 1 });
        least = is_below(*item, least) ? *item : least;
        greatest = is_below(greatest, *item) ? *item : greatest;
    }
    if (!type_is_real(column->type)) {
        emit_expr(out, APPLY(arena, function_find("between"), term->type, column, least, greatest));
        emit(out, " AND ");
    }
    emit_expr(out, NEW(arena, Expr, EXPR_IN_SUBQUERY, .args = { &column, 1 }, .query = list));
}

static bool is_join(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_JOIN;
}

static bool is_conjunction(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_is_call(expr, "and");
}

/* DuckDB searches an OR of ANDs for terms that they share, such as the key of a join, which takes
 * time by the square of their number. It does not search a CASE. */
static void emit_filter_term(Emitter *out, const Plan *input, Expr *term)
{
    enum { MOST_SEARCHED_ALTERNATIVES = 100 };
    if (is_long_list(term))
        return emit_long_list(out, term);
    Exprs alternatives = connective_terms(out->arena, term, "or");
    if (alternatives.len <= MOST_SEARCHED_ALTERNATIVES || !expr_any(term, is_conjunction, NULL) ||
        plan_any(input, is_join, NULL))
        return emit_term(out, term, true);
    EACH (alternative, alternatives) {
        emit(out, alternative == alternatives.items ? "CASE WHEN " : " WHEN ");
        emit_expr(out, *alternative);
        emit(out, " THEN true");
    }
    emit(out, " END");
}

/* DuckDB merges a filter with those below it, in any order, but does not move one through a
 * column that a volatile function computes. So each term that can fail becomes such a column. */
void emit_filter(Emitter *out, const Plan *filter)
{
    const Plan *input = skipping_push(out->arena, filter->inputs.items[0], filter->condition);
    Exprs terms = condition_terms(out->arena, filter->condition), safe = { 0 }, failing = { 0 };
    EACH (term, terms) {
        Exprs *list = expr_any(*term, can_fail, NULL) && !may_join(input, *term) ? &failing : &safe;
        PUSH(out->arena, *list, *term);
    }
    int *verdicts = NEW_ARRAY(out->arena, int, failing.len);
    for (int i = failing.len - 1; i >= 0; i--) {
        verdicts[i] = attribute_new(out->arena, "keep", type_of(T_BOOLEAN))->id;
        emit(out, "SELECT * FROM (SELECT *, ");
        emit_expr(out, failing.items[i]);
        emit(out, " AS keep%d FROM (", verdicts[i]);
    }
    emit(out, "SELECT *");
    emit_filter_input(out, input, filter->condition);
    EACH (term, safe) {
        emit(out, term == safe.items ? " WHERE " : " AND ");
        emit_filter_term(out, input, *term);
    }
    for (int i = 0; i < failing.len; i++)
        emit(out, ")) WHERE keep%d", verdicts[i]);
}
