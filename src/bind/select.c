/* Binds a SELECT block with its ORDER BY. All expressions are first bound over the rows of FROM;
 * then the nodes are stacked in SQL's order: WHERE, GROUP BY, HAVING, windows, QUALIFY,
 * generators, the list itself, DISTINCT, ORDER BY. */
#include "base/type_limits.h"
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "bind/default_name.h"
#include "bind/function.h"
#include "bind/routine.h"
#include "bind/time_window.h"

typedef struct Generator {
    Expr *call;
    Attributes columns;
} Generator;

typedef struct Block {
    Binder *binder;
    const Plan *select;
    Plan *rows;
    Scope scope; /* over `rows`, with the items bound so far */
    VEC(Generator) generators;
    Exprs keys;
    ExprLists sets;
    Expr *having, *qualify;
    Exprs order;
} Block;

static bool is_grouped(const Plan *select)
{
    return select->keys.len || select->grouping_sets.len || select->group_by_all;
}

static void set_rows(Block *block, Plan *rows)
{
    block->scope.input = block->rows = rows;
}

/* Computes a random value once, so that every later use of its alias sees the same. */
static Expr *compute_once(Block *block, Expr *expr)
{
    Arena *arena = block->binder->arena;
    if (!expr_has(expr, CALL_RANDOM) || expr_has(expr, CALL_AGGREGATE) ||
        expr_any(expr, expr_is_window_call, NULL) || is_grouped(block->select))
        return expr;
    set_rows(block, plan_hide_last(arena, plan_extend(arena, block->rows, expr, "")));
    return expr_column(arena, LAST(block->rows->hidden));
}

static bool add_generator(Block *block, const Expr *item, Expr *call, Error *err)
{
    Arena *arena = block->binder->arena;
    Names names = { 0 };
    if (item->kind == EXPR_ALIAS)
        names = item->names.len ? item->names : VEC_OF(arena, Names, item->name);
    Generator generator = { call };
    if (!generator_columns(block->binder, call, names, &generator.columns, err))
        return false;
    PUSH(arena, block->generators, generator);
    EACH (column, generator.columns)
        PUSH(arena, block->scope.items,
             (SelectItem){ (*column)->name, expr_column(arena, *column) });
    return true;
}

bool expr_names_aggregate(const Expr *expr, void *session)
{
    return call_aggregates(session, expr);
}

bool expr_names_generator(const Expr *expr)
{
    return expr->kind == EXPR_CALL && function_is_generator(expr->name);
}

static bool is_generator(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_names_generator(expr);
}

static bool bind_items(Block *block, Error *err)
{
    Binder *binder = block->binder;
    if (!columns_check_count(block->select->exprs.len, block->select->span, err))
        return false;
    bool aggregates = plan_any_expr(block->select, expr_names_aggregate, binder->session);
    bool generates = plan_any_expr(block->select, is_generator, NULL);
    EACH (item, block->select->exprs) {
        if ((*item)->kind == EXPR_STAR) {
            binder->scope = &block->scope;
            bool expanded =
                scope_expand_star(binder, &block->scope, *item, &block->scope.items, err);
            binder->scope = block->scope.outer;
            if (!expanded || !columns_check_count(block->scope.items.len, (*item)->span, err))
                return false;
            continue;
        }
        Expr *bound = bind_in(binder, &block->scope, *item, "SELECT",
                              ALLOW_AGGREGATES | ALLOW_WINDOWS | ALLOW_GENERATOR, err);
        if (!bound)
            return false;
        if (bound->flags & CALL_GENERATOR) {
            if (!add_generator(block, *item, bound, err))
                return false;
        } else if ((*item)->kind == EXPR_ALIAS && (*item)->names.len) {
            return fail(err, "MULTI_ALIAS_WITHOUT_GENERATOR", (*item)->span,
                        "only a generator takes a list of names");
        } else {
            SelectItem added = { default_name_in_sql(binder, &block->scope, *item),
                                 aggregates || generates ? bound : compute_once(block, bound) };
            PUSH(binder->arena, block->scope.items, added);
        }
    }
    return block->scope.items.len || fail(err, "INVALID_USAGE_OF_STAR_OR_REGEX",
                                          block->select->span, "this SELECT has no columns");
}

static bool is_position(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL && expr->type->kind == T_INT && !expr->value.is_null;
}

static Expr *item_at(const Block *block, const Expr *position, const char *code, Error *err)
{
    SelectItems items = block->scope.items;
    if (position->value.integer >= 1 && position->value.integer <= items.len)
        return items.items[position->value.integer - 1].expr;
    return fail(err, code, position->span,
                "the position must be from 1 to %d, the length of the SELECT list", items.len);
}

/* Adds the key to the block's, unless it is there. */
static Expr *bind_key(Block *block, const Expr *written, Error *err)
{
    Expr *key = is_position(written) ? item_at(block, written, "GROUP_BY_POS_OUT_OF_RANGE", err)
                                     : bind_in(block->binder, &block->scope, written, "GROUP BY",
                                               ALLOW_AGGREGATES, err);
    if (!key)
        return NULL;
    if (expr_holds_aggregate(key))
        return fail(err, is_position(written) ? "GROUP_BY_POS_AGGREGATE" : "GROUP_BY_AGGREGATE",
                    written->span, "GROUP BY cannot hold an aggregate");
    if (expr_any(key, expr_is_window_call, NULL))
        return fail(err, "UNSUPPORTED_EXPR_FOR_OPERATOR", written->span,
                    "GROUP BY cannot hold a window function");
    expr_intern(block->binder->arena, &block->keys, key);
    return key;
}

static bool bind_keys(Block *block, Error *err)
{
    Arena *arena = block->binder->arena;
    if (block->select->group_by_all)
        EACH (item, block->scope.items)
            if (!expr_holds_aggregate(item->expr) &&
                !expr_any(item->expr, expr_is_window_call, NULL))
                expr_intern(arena, &block->keys, item->expr);
    EACH (key, block->select->keys)
        if (!bind_key(block, *key, err))
            return false;
    EACH (key, block->keys)
        if (type_contains((*key)->type, T_VARIANT))
            return fail(err, "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE", (*key)->span,
                        "rows cannot be grouped by a VARIANT; cast it");
    EACH (written, block->select->grouping_sets) {
        Exprs set = VEC_COPY(arena, *written);
        EACH (key, set)
            if (!(*key = bind_key(block, *key, err)))
                return false;
        PUSH(arena, block->sets, set);
    }
    return true;
}

static void add_sort(Block *block, const Expr *written, Expr *key)
{
    Expr *sort = expr_sort(block->binder->arena, key, written->descending);
    sort->nulls_first = written->nulls_first;
    PUSH(block->binder->arena, block->order, sort);
}

static bool bind_order(Block *block, Exprs order, Error *err)
{
    Scope scope = block->scope;
    scope.items_first = true;
    EACH (sort, order) {
        const Expr *written = (*sort)->args.items[0];
        if (written->kind == EXPR_STAR) {
            EACH (item, scope.items)
                add_sort(block, *sort, item->expr);
            continue;
        }
        Expr *key = is_position(written) ? item_at(block, written, "ORDER_BY_POS_OUT_OF_RANGE", err)
                                         : bind_in(block->binder, &scope, written, "ORDER BY",
                                                   ALLOW_AGGREGATES, err);
        if (!key || !coerce_orderable(block->binder, key, err))
            return error_locate(err, written->span);
        add_sort(block, *sort, key);
    }
    return true;
}

static bool bind_filters(Block *block, Error *err)
{
    const Plan *select = block->select;
    Scope grouped = block->scope;
    grouped.items_first = true;
    grouped.keys = block->keys;
    if (select->having && !(block->having = bind_predicate(block->binder, &grouped, select->having,
                                                           "HAVING", ALLOW_AGGREGATES, err)))
        return false;
    return !select->qualify ||
           (block->qualify = bind_predicate(block->binder, &block->scope, select->qualify,
                                            "QUALIFY", ALLOW_AGGREGATES | ALLOW_WINDOWS, err));
}

static Pending pending_exprs(Block *block)
{
    Arena *arena = block->binder->arena;
    Pending pending = { block->rows };
    EACH (item, block->scope.items)
        PUSH(arena, pending.exprs, &item->expr);
    EACH (generator, block->generators)
        PUSH(arena, pending.exprs, &generator->call);
    EACH (sort, block->order)
        PUSH(arena, pending.exprs, &(*sort)->args.items[0]);
    if (block->qualify)
        PUSH(arena, pending.exprs, &block->qualify);
    if (block->having)
        PUSH(arena, pending.exprs, &block->having);
    return pending;
}

static bool stack_stages(Block *block, Error *err)
{
    Arena *arena = block->binder->arena;
    Pending pending = pending_exprs(block);
    bool aggregated = is_grouped(block->select) || block->having;
    EACH (expr, pending.exprs)
        aggregated |= expr_holds_aggregate(**expr);
    if (!stage_sessions(block->binder, &pending, block->keys, block->sets.len, err))
        return false;
    if (aggregated && !stage_aggregate(block->binder, &pending, block->keys, block->sets, err))
        return false;
    if (block->having)
        pending.rows = plan_filter(arena, pending.rows, block->having);
    stage_windows(arena, &pending);
    if (block->qualify)
        pending.rows = plan_filter(arena, pending.rows, block->qualify);
    EACH (generator, block->generators)
        pending.rows = plan_generate(arena, pending.rows, generator->call, generator->columns);
    block->rows = pending.rows;
    return true;
}

typedef struct Projection {
    Arena *arena;
    const Plan *list;
    const Expr *missing; /* a column of the input that the list does not give */
} Projection;

static Expr *read_output(Expr *expr, void *data)
{
    Projection *projection = data;
    const Plan *list = projection->list;
    int position = exprs_find(list->exprs, expr);
    if (position >= 0)
        return expr_column(projection->arena, list->outputs.items[position]);
    if (expr->kind == EXPR_COLUMN && plan_provides(list->inputs.items[0], expr->attribute))
        projection->missing = expr;
    return NULL;
}

static Plan *project_and_sort(Block *block, Error *err)
{
    Arena *arena = block->binder->arena;
    Exprs exprs = { 0 };
    Names names = { 0 };
    EACH (item, block->scope.items) {
        PUSH(arena, exprs, item->expr);
        PUSH(arena, names, item->name);
    }
    int listed = exprs.len;
    if (!block->select->distinct)
        EACH (sort, block->order)
            if (expr_intern(arena, &exprs, (*sort)->args.items[0]) == names.len)
                PUSH(arena, names, "");
    Plan *rows = plan_project(arena, block->rows, exprs, names);
    Projection projection = { arena, rows };
    if (block->select->distinct &&
        !(rows =
              refuse_maps(arena, plan_above(arena, PLAN_DISTINCT, rows), block->select->span, err)))
        return NULL;
    if (!block->order.len)
        return rows;

    rows = plan_above(arena, PLAN_SORT, rows);
    EACH (sort, block->order)
        PUSH(arena, rows->order, expr_rewrite(arena, *sort, read_output, &projection));
    if (projection.missing)
        return fail(err, "UNRESOLVED_COLUMN.WITH_SUGGESTION", projection.missing->span,
                    "after DISTINCT, ORDER BY can use only what is selected, and `%s` is not",
                    projection.missing->attribute->name);
    return exprs.len == listed
               ? rows
               : plan_keep(arena, rows, (Attributes){ rows->outputs.items, listed });
}

Plan *bind_select(Binder *binder, const Plan *select, Exprs order, Error *err)
{
    Arena *arena = binder->arena;
    Plan *rows =
        select->inputs.len ? bind_plan(binder, select->inputs.items[0], err) : plan_one_row(arena);
    if (!rows)
        return NULL;
    Block block = { binder, select,
                    .scope = scope_over(arena, rows, binder->scope, select->exprs.len) };
    block.scope.select = select;
    if (select->condition) {
        Expr *where = bind_predicate(binder, &block.scope, select->condition, "WHERE", 0, err);
        if (!where)
            return NULL;
        rows = plan_filter(arena, rows, where);
    }
    if (!bind_time_window(binder, select, &rows, &block.scope.time_window, err))
        return NULL;
    set_rows(&block, rows);
    bool bound = bind_items(&block, err) && bind_keys(&block, err) && bind_filters(&block, err) &&
                 bind_order(&block, order, err) && stack_stages(&block, err);
    return bound ? project_and_sort(&block, err) : NULL;
}
