/* A rule for each kind of node. With d for a change:
 *
 *   row by row   op(dA)
 *   inner join   dA x B now  +  A before x dB
 *   outer join   dA x B now  +  K(A before) x K(B now)  -  K(A before) x K(B before)
 *   keyed        op(K(A now))  -  op(K(A before))
 *
 * K() takes the rows whose keys are among those of the change, which for the join is dB. */
#include "refresh/view/changes.h"

#include "bind/function.h"
#include "exec/narrowing.h"
#include "refresh/rows.h"
#include "refresh/view/net.h"
#include "write/lookup.h"

Plan *change_signed(Arena *arena, Change change)
{
    return rows_union(arena, net_signed(arena, rows_union(arena, change.fresh, change.added), 1),
                      net_signed(arena, change.removed, -1));
}

static bool is_empty(Change change)
{
    return !change.fresh && !change.added && !change.removed;
}

/* Runs *rows, unless it is NULL, and makes it a scan of the result, or NULL if that is empty. */
static bool keep(const Changes *changes, Plan **rows, int64_t *count, Error *err)
{
    *count = 0;
    if (*rows && !(*rows = rows_hold(changes->binder, *rows, count, err)))
        return false;
    if (!*count)
        *rows = NULL;
    return true;
}

static bool is_quick_to_repeat(const Plan *plan)
{
    while ((plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER) &&
           !plan_any_expr(plan, expr_reads_other_rows, NULL))
        plan = plan->inputs.items[0];
    return plan->scan;
}

/* Makes the change fit to be run any number of times. */
static bool settle(const Changes *changes, Change *change, Error *err)
{
    Plan **plans[] = { &change->fresh, &change->added, &change->removed };
    int64_t count;
    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++)
        if (*plans[i] && !is_quick_to_repeat(*plans[i]) && !keep(changes, plans[i], &count, err))
            return false;
    change->counts = false;
    return true;
}

/* Takes out the rows that are both added and removed. */
static bool cancel(const Changes *changes, const Part *part, Change *change, Error *err)
{
    Arena *arena = changes->binder->arena;
    if (!change->added || !change->removed)
        return true;
    Attributes columns = part->plan->outputs;
    bool *compared = NEW_ARRAY(arena, bool, columns.len);
    for (int i = 0; i < columns.len; i++)
        compared[i] = part->under_window || strcmp(columns.items[i]->name, ARRIVAL_COLUMN) != 0;
    Net net;
    if (!net_of(changes->binder, change->added, change->removed, compared, &net, err))
        return false;
    change->added = net_rows(arena, &net, 1);
    change->removed = net_rows(arena, &net, -1);
    return true;
}

static Change scan_change(Arena *arena, const Part *part)
{
    const History *history = part->history;
    Plan *added = history->rows_added ? plan_with_files(arena, part->plan, history->added) : NULL;
    if (!history->loses)
        return (Change){ .fresh = added, .first_fresh = history->first_added };
    return (Change){ .added = added,
                     .removed = plan_with_files(arena, part->plan, history->removed) };
}

static Plan *over(Arena *arena, const Part *part, Plan *rows)
{
    return rows ? part_over(arena, part, 0, rows) : NULL;
}

static Plan *checked(Arena *arena, const Part *part, Plan *rows)
{
    return rows ? plan_observe(arena, rows, part->check->exprs, part->check->observer) : NULL;
}

static bool row_by_row_change(Changes *changes, const Part *part, Change *change, Error *err)
{
    Arena *arena = changes->binder->arena;
    if (!changes_of(changes, part->inputs.items[0], change, err) ||
        (part->check && !cancel(changes, part, change, err)))
        return false;
    change->fresh = (part->check ? checked : over)(arena, part, change->fresh);
    change->added = (part->check ? checked : over)(arena, part, change->added);
    change->removed = over(arena, part, change->removed);
    change->counts |= part->check != NULL;
    return true;
}

static void add_branch(Arena *arena, const Part *part, Plan **all, Plan *rows)
{
    if (!rows)
        return;
    if (!*all) {
        *all = plan_copy(arena, part->plan);
        (*all)->inputs.len = 0;
    }
    PUSH(arena, (*all)->inputs, rows);
}

static bool union_change(Changes *changes, const Part *part, Change *change, Error *err)
{
    Arena *arena = changes->binder->arena;
    EACH (input, part->inputs) {
        Change branch;
        if (!changes_of(changes, *input, &branch, err))
            return false;
        if (branch.fresh)
            change->first_fresh = change->fresh ? -1 : branch.first_fresh;
        add_branch(arena, part, &change->fresh, branch.fresh);
        add_branch(arena, part, &change->added, branch.added);
        add_branch(arena, part, &change->removed, branch.removed);
        change->counts |= branch.counts;
    }
    return true;
}

/* The keys of all rows of the change, or NULL. */
static Plan *keys_in(Arena *arena, Change change, Exprs keys)
{
    Plan *plans[] = { change.fresh, change.added, change.removed }, *all = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++)
        if (plans[i])
            all = rows_union(arena, all, rows_values(arena, plans[i], keys));
    return all;
}

static Plan *distinct(Arena *arena, Plan *rows)
{
    return rows ? plan_above(arena, PLAN_DISTINCT, rows) : NULL;
}

static bool fail_costly(Error *err)
{
    return fail(err, RECOMPUTE_NEEDED, NOWHERE,
                "the keys that changed have more than a quarter of its input's rows");
}

/* Where no index helps, all of `rows` are read, which says nothing of how many have the keys. */
static Plan *find(const Changes *changes, Plan *rows, Exprs keys, Plan *wanted, Error *err)
{
    Arena *arena = changes->binder->arena;
    Plan *found = lookup_rows(changes->binder, rows, keys, wanted, err);
    int64_t read = found ? history_rows_read(arena, found) : 0;
    if (read > changes->most_rows && read < history_rows_read(arena, rows) && !fail_costly(err))
        return NULL;
    return found;
}

/* Sets *wanted to the keys by which the rows of a settled change of that input can be joined. */
static bool join_keys(const Changes *changes, const Part *join, int input, Change change,
                      Plan **wanted, Error *err)
{
    Arena *arena = changes->binder->arena;
    Plan *keys = keys_in(arena, change, join->keys.items[input]);
    for (int i = 0; !join->matches_nulls && i < keys->outputs.len; i++) {
        Expr *known =
            FUNCTION(changes->binder, err, "isnotnull", expr_column(arena, keys->outputs.items[i]));
        if (!known)
            return false;
        keys = plan_filter(arena, keys, known);
    }
    return (*wanted = rows_hold(changes->binder, distinct(arena, keys), NULL, err));
}

/* Joins the change of one input with `others`, which are rows of the other. */
static bool join_with(const Changes *changes, const Part *join, int input, Plan *others,
                      Change *change, Error *err)
{
    Arena *arena = changes->binder->arena;
    bool searches =
        join->keys.items[0].len && history_rows_read(arena, others) >= changes->fewest_searched;
    if ((searches || input != part_leading_input(join)) &&
        !cancel(changes, join->inputs.items[input], change, err))
        return false;
    if ((searches || change->counts) && !settle(changes, change, err))
        return false;
    Plan *wanted = NULL;
    if (searches && !is_empty(*change) &&
        !(join_keys(changes, join, input, *change, &wanted, err) &&
          (others = find(changes, others, join->keys.items[!input], wanted, err))))
        return false;
    Plan **plans[] = { &change->fresh, &change->added, &change->removed };
    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++)
        if (*plans[i])
            *plans[i] = part_join(arena, join, input, *plans[i], others);
    return true;
}

/* Turns the change of the side that gets NULLs into what it does to the other's earlier rows. */
static bool rejoin(const Changes *changes, const Part *join, Change *change, Error *err)
{
    Arena *arena = changes->binder->arena;
    int lead = part_leading_input(join);
    const Part *other = join->inputs.items[!lead];
    Exprs lead_keys = join->keys.items[lead], keys = join->keys.items[!lead];
    Plan *wanted = NULL, *rows = part_before(arena, join->inputs.items[lead]);
    if (!cancel(changes, other, change, err))
        return false;
    if (is_empty(*change))
        return true;
    int64_t count;
    if (!join_keys(changes, join, !lead, *change, &wanted, err) ||
        !(rows = find(changes, rows, lead_keys, wanted, err)) || !keep(changes, &rows, &count, err))
        return false;
    *change = (Change){ 0 };
    if (!rows || count > changes->most_rows)
        return !rows || fail_costly(err);
    Plan *now = find(changes, other->plan, keys, wanted, err);
    Plan *before = now ? find(changes, part_before(arena, other), keys, wanted, err) : NULL;
    if (before)
        *change = (Change){ .added = part_join(arena, join, lead, rows, now),
                            .removed = part_join(arena, join, lead, rows, before) };
    return before;
}

static bool join_change(Changes *changes, const Part *join, Change *change, Error *err)
{
    Arena *arena = changes->binder->arena;
    int lead = part_leading_input(join);
    const Part *leader = join->inputs.items[lead], *other = join->inputs.items[!lead];
    Change second;
    if (!changes_of(changes, leader, change, err) || !changes_of(changes, other, &second, err) ||
        !join_with(changes, join, lead, other->plan, change, err))
        return false;
    if (!(join->plan->join == JOIN_INNER
              ? join_with(changes, join, !lead, part_before(arena, leader), &second, err)
              : rejoin(changes, join, &second, err)))
        return false;
    change->added = rows_union(arena, change->added, rows_union(arena, second.fresh, second.added));
    change->removed = rows_union(arena, change->removed, second.removed);
    return true;
}

/* The rows whose keys are among `wanted`, for JOIN_SEMI, or are not, for JOIN_ANTI. */
static Plan *sift(const Changes *changes, JoinKind how, Plan *rows, Exprs keys, Plan *wanted,
                  Error *err)
{
    Arena *arena = changes->binder->arena;
    wanted = plan_rename(arena, wanted);
    Expr *equal = rows_equal(changes->binder, keys, expr_columns(arena, wanted->outputs), err);
    return equal ? plan_join(arena, how, rows, wanted, equal) : NULL;
}

/* The rows that occur more than once, once each. */
static Plan *repeated(Binder *binder, Plan *keys, Error *err)
{
    Arena *arena = binder->arena;
    Exprs columns = expr_columns(arena, keys->outputs);
    Expr *one = expr_integer(arena, type_of(T_INT), 1);
    Plan select = { PLAN_SELECT, .inputs = VEC_OF(arena, Plans, keys), .exprs = columns,
                    .keys = columns, .having = CALL(arena, ">", CALL(arena, "count", one), one) };
    return bind_query(binder, &select, err);
}

/* The windows over rows that are each alone in their partition. */
static Plan *over_lone_rows(Arena *arena, const Part *part, Plan *rows)
{
    Plan *plan = over(arena, part, rows);
    EACH (call, plan->exprs)
        if ((*call)->window && expr_is_call(*call, "row_number"))
            *call = expr_integer(arena, (*call)->type, 1);
    return plan;
}

typedef struct ColumnSearch {
    Arena *arena;
    Exprs columns;
} ColumnSearch;

static bool note_column(const Expr *expr, void *data)
{
    ColumnSearch *search = data;
    if (expr->kind == EXPR_COLUMN)
        expr_intern(search->arena, &search->columns, (Expr *)expr);
    return false;
}

/* The rows with NULL in each column that the part's window does not read. */
static Plan *blank_unranked(Arena *arena, const Part *part, Plan *rows)
{
    ColumnSearch ranked = { arena };
    expr_any(part_sole_window(part), note_column, &ranked);
    rows = plan_keep(arena, rows, rows->outputs);
    EACH (column, rows->exprs)
        if (exprs_find(ranked.columns, *column) < 0)
            *column = expr_null(arena, (*column)->type);
    return rows;
}

/* The rows that the input of a keyed part gained, and those that it had with the same keys. */
typedef struct Gain {
    const Part *part;
    Exprs keys;
    Plan *rows, *wanted;
    Plan *earlier, *known; /* NULL if there are none; `known` are their keys */
} Gain;

/* Fetching a scattered row costs a page of each column, so no more are read than must be. */
static bool find_earlier(const Changes *changes, Gain *gain, Error *err)
{
    Arena *arena = changes->binder->arena;
    Plan *before = part_before(arena, gain->part->inputs.items[0]);
    if (!(gain->earlier = find(changes, before, gain->keys, gain->wanted, err)))
        return false;
    if (gain->part == changes->stored)
        gain->earlier = blank_unranked(arena, gain->part, gain->earlier);
    int64_t count;
    if (!keep(changes, &gain->earlier, &count, err))
        return false;
    gain->known = gain->earlier ? rows_values(arena, gain->earlier, gain->keys) : NULL;
    return count <= changes->most_rows || fail_costly(err);
}

static Plan *marked(Arena *arena, Plan *rows, bool mark)
{
    return rows ? plan_extend(arena, rows, expr_boolean(arena, mark), "") : NULL;
}

/* Adds the rivals that come first, and sets the keys whose earlier first row they displace. */
static bool add_firsts(Changes *changes, const Gain *gain, Plan *rivals, Change *change, Error *err)
{
    Binder *binder = changes->binder;
    Arena *arena = binder->arena;
    Plan *all = rows_union(arena, marked(arena, rivals, true), marked(arena, gain->earlier, false));
    Plan *numbered = plan_extend(arena, all, part_sole_window(gain->part), "");
    Expr *wins = FUNCTION(binder, err, "and", expr_column(arena, LAST(all->outputs)),
                          FUNCTION(binder, err, "=", expr_column(arena, LAST(numbered->outputs)),
                                   expr_integer(arena, type_of(T_INT), 1)));
    if (!wins)
        return false;
    Plan *firsts = plan_keep(arena, plan_filter(arena, numbered, wins), rivals->outputs);
    int64_t count;
    if (!keep(changes, &firsts, &count, err))
        return false;
    if (!firsts)
        return true;
    change->fresh = rows_union(arena, change->fresh, over_lone_rows(arena, gain->part, firsts));
    if (!gain->known)
        return true;
    Plan *displacing = sift(changes, JOIN_SEMI, firsts, gain->keys, gain->known, err);
    changes->stored_keys = displacing ? rows_values(arena, displacing, gain->keys) : NULL;
    return displacing && keep(changes, &changes->stored_keys, &count, err);
}

/* In a deduplication nearly all new rows have a key of their own, and pass without being sorted or
 * compared. */
static bool window_gain(Changes *changes, const Gain *gain, Change *change, Error *err)
{
    Arena *arena = changes->binder->arena;
    const Part *part = gain->part;
    Plan *shared = repeated(changes->binder, rows_union(arena, gain->wanted, gain->known), err);
    int64_t count;
    if (!shared || !keep(changes, &shared, &count, err))
        return false;
    if (!shared)
        return (change->fresh = over_lone_rows(arena, part, gain->rows));
    Plan *lone = sift(changes, JOIN_ANTI, gain->rows, gain->keys, shared, err);
    Plan *rivals = lone ? sift(changes, JOIN_SEMI, gain->rows, gain->keys, shared, err) : NULL;
    if (!rivals)
        return false;
    change->fresh = over_lone_rows(arena, part, lone);
    if (part == changes->stored)
        return add_firsts(changes, gain, rivals, change, err);
    change->added = over(arena, part, rows_union(arena, rivals, gain->earlier));
    change->removed = over(arena, part, gain->earlier);
    return true;
}

/* Windows or DISTINCT over an input that only gained rows. */
static bool gain_change(Changes *changes, const Part *part, Change *change, Error *err)
{
    Arena *arena = changes->binder->arena;
    if (!changes_of(changes, part->inputs.items[0], change, err) || !settle(changes, change, err))
        return false;
    Gain gain = { part, part->keys.items[0], rows_union(arena, change->fresh, change->added) };
    gain.wanted = keys_in(arena, *change, gain.keys);
    *change = (Change){ .first_fresh = change->added ? -1 : change->first_fresh };
    int64_t count;
    if (!keep(changes, &gain.wanted, &count, err))
        return false;
    if (!gain.wanted)
        return true;
    if (!find_earlier(changes, &gain, err))
        return false;
    if (part->plan->kind != PLAN_DISTINCT)
        return window_gain(changes, &gain, change, err);
    Plan *unknown =
        gain.known ? sift(changes, JOIN_ANTI, gain.rows, gain.keys, gain.known, err) : gain.rows;
    return (change->fresh = over(arena, part, unknown));
}

/* `plan`, which is the keyed part now or before, over just the rows with the wanted keys. */
static Plan *for_keys(const Changes *changes, const Part *part, const Plan *plan, Plan *wanted,
                      Error *err)
{
    Plan *copy = plan_copy(changes->binder->arena, plan);
    for (int i = 0; i < copy->inputs.len; i++)
        if (!(copy->inputs.items[i] = lookup_rows(changes->binder, copy->inputs.items[i],
                                                  part->keys.items[i], wanted, err)))
            return NULL;
    return copy;
}

static bool keyed_change(Changes *changes, const Part *part, Change *change, Error *err)
{
    Arena *arena = changes->binder->arena;
    Plan *wanted = NULL;
    for (int i = 0; i < part->inputs.len; i++) {
        Change input;
        if (!changes_of(changes, part->inputs.items[i], &input, err))
            return false;
        wanted = rows_union(arena, wanted, keys_in(arena, input, part->keys.items[i]));
    }
    int64_t keys;
    wanted = distinct(arena, wanted);
    if (!keep(changes, &wanted, &keys, err))
        return false;
    if (!wanted)
        return true;
    if (!(change->added = for_keys(changes, part, part->plan, wanted, err)))
        return false;
    bool is_stored = part == changes->stored;
    if (history_rows_read(arena, change->added) > changes->most_rows &&
        (!is_stored || keys > changes->most_stored_keys))
        return fail_costly(err);
    if (is_stored)
        return (changes->stored_keys = wanted);
    return (change->removed = for_keys(changes, part, part_before(arena, part), wanted, err));
}

bool changes_of(Changes *changes, const Part *part, Change *change, Error *err)
{
    *change = (Change){ 0 };
    if (!part->changed)
        return true;
    if (part->history) {
        *change = scan_change(changes->binder->arena, part);
        return true;
    }
    PlanKind kind = part->plan->kind;
    if (part->keyed) {
        bool only_gains = (kind == PLAN_PROJECT || kind == PLAN_DISTINCT) &&
                          !part->inputs.items[0]->loses &&
                          (part != changes->stored || changes->keeps_firsts);
        return (only_gains ? gain_change : keyed_change)(changes, part, change, err);
    }
    if (kind == PLAN_JOIN)
        return join_change(changes, part, change, err);
    return (kind == PLAN_SET ? union_change : row_by_row_change)(changes, part, change, err);
}
