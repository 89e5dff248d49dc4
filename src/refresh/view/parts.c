#include "refresh/view/parts.h"

#include "exec/narrowing.h"
#include "plan/terms.h"
#include "refresh/expectations.h"
#include "refresh/rows.h"

/* Goes from the root down, so that a node finds which of its columns are needed. */
typedef struct Dissection {
    Binder *binder;
    Arena *arena;
    Histories histories;
    GHashTable *needed; /* ids of attributes */
    Error *err;
} Dissection;

static Part *dissect(Dissection *cut, const Plan *plan, bool under_window);

static bool is_needed(const Dissection *cut, const Attribute *attribute)
{
    return g_hash_table_contains(cut->needed, GINT_TO_POINTER(attribute->id));
}

static void need_all(Dissection *cut, Attributes attributes)
{
    EACH (attribute, attributes)
        g_hash_table_add(cut->needed, GINT_TO_POINTER((*attribute)->id));
}

static bool need_in_node(const Plan *plan, void *cut);

static bool need_in_expr(const Expr *expr, void *cut)
{
    if (expr->kind == EXPR_COLUMN)
        need_all(cut, (Attributes){ (Attribute **)&expr->attribute, 1 });
    return expr->query && plan_any(expr->query, need_in_node, cut);
}

static bool need_in_node(const Plan *plan, void *cut)
{
    return plan_any_expr(plan, need_in_expr, cut);
}

static bool has_windows(const Plan *plan)
{
    return plan->kind == PLAN_PROJECT && plan_any_expr(plan, expr_is_window_call, NULL);
}

/* The needed columns of a projection or a scan, hidden or not, as the outputs of a projection. */
static Plan *needed_columns(const Dissection *cut, const Plan *plan)
{
    Arena *arena = cut->arena;
    Attributes columns = rows_all_columns(arena, plan);
    Plan *project = NEW(arena, Plan, .kind = PLAN_PROJECT, .span = plan->span);
    for (int i = 0; i < columns.len; i++) {
        Attribute *column = columns.items[i];
        if (!is_needed(cut, column) || plan_provides(project, column))
            continue;
        PUSH(arena, project->outputs, column);
        PUSH(arena, project->exprs,
             !plan->scan && i < plan->exprs.len ? plan->exprs.items[i]
                                                : expr_column(arena, column));
    }
    if (!project->outputs.len) { /* its rows are only counted */
        PUSH(arena, project->exprs, expr_boolean(arena, true));
        PUSH(arena, project->outputs, attribute_new(arena, "", type_of(T_BOOLEAN)));
    }
    return project;
}

static const History *history_of(const Dissection *cut, const Scan *scan)
{
    EACH (history, cut->histories)
        if ((*history)->scan == scan)
            return *history;
    return NULL;
}

static bool reads_changed_table(const Plan *plan, void *cut)
{
    return history_of(cut, plan->scan);
}

static bool has_changed_subquery(const Expr *expr, void *cut)
{
    return expr->query && plan_any(expr->query, reads_changed_table, cut);
}

static Part *dissect_scan(Dissection *cut, const Plan *plan, bool under_window)
{
    Part *part = NEW(cut->arena, Part, needed_columns(cut, plan), .under_window = under_window);
    part->history = history_of(cut, plan->scan);
    part->changed = part->history;
    part->loses = part->changed && part->history->loses;
    PUSH(cut->arena, part->plan->inputs,
         part->changed ? plan_with_files(cut->arena, plan, part->history->now) : (Plan *)plan);
    return part;
}

/* A part with just these outputs. */
static Part *dissect_to(Dissection *cut, const Plan *plan, Attributes outputs, bool under_window)
{
    Arena *arena = cut->arena;
    need_all(cut, outputs);
    Part *input = dissect(cut, plan, under_window);
    if (!input)
        return NULL;
    Part *part = NEW(arena, Part, plan_keep(arena, input->plan, outputs), .changed = input->changed,
                     .loses = input->loses, .under_window = under_window);
    PUSH(arena, part->inputs, input);
    return part;
}

/* Of the outputs of `plan`, which is the set operation or one of its inputs. */
static Attributes set_columns(Arena *arena, const Plan *plan, const bool *needed)
{
    Attributes columns = { 0 };
    for (int i = 0; i < plan->outputs.len; i++)
        if (needed[i])
            PUSH(arena, columns, plan->outputs.items[i]);
    return columns;
}

static bool dissect_set(Dissection *cut, Part *part)
{
    Arena *arena = cut->arena;
    Plan *plan = part->plan;
    part->keyed = plan->set != SET_UNION || plan->distinct;
    bool *needed = NEW_ARRAY(arena, bool, plan->outputs.len), any = false;
    for (int i = plan->outputs.len - 1; i >= 0; i--)
        any |= needed[i] = part->keyed || is_needed(cut, plan->outputs.items[i]) || (!i && !any);
    plan->outputs = set_columns(arena, plan, needed);
    EACH (input, plan->inputs) {
        Attributes columns = set_columns(arena, *input, needed);
        PUSH(arena, part->inputs, dissect_to(cut, *input, columns, part->under_window));
        if (!LAST(part->inputs))
            return false;
        *input = LAST(part->inputs)->plan;
        PUSH(arena, part->keys, expr_columns(arena, (*input)->outputs));
    }
    return true;
}

static bool dissect_inputs(Dissection *cut, Part *part)
{
    Plan *plan = part->plan;
    need_in_node(plan, cut);
    if (plan->lateral)
        plan_any(LAST(plan->inputs), need_in_node, cut);
    if (plan->kind == PLAN_DISTINCT)
        need_all(cut, plan->outputs);
    EACH (input, plan->inputs) {
        PUSH(cut->arena, part->inputs,
             dissect(cut, *input, part->under_window || has_windows(plan)));
        if (!LAST(part->inputs))
            return false;
        *input = LAST(part->inputs)->plan;
    }
    return true;
}

/* Gives a node that passes its inputs' columns on those that they now have. */
static void inherit_outputs(Arena *arena, Plan *plan, const Plan *original)
{
    if (!plan->inputs.len || plan->kind == PLAN_PROJECT || plan->kind == PLAN_SET ||
        plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_DISTINCT)
        return;
    Plan *first = plan->inputs.items[0];
    plan->outputs = plan->kind == PLAN_JOIN
                        ? plan_join(arena, plan->join, first, LAST(plan->inputs), NULL)->outputs
                        : VEC_COPY(arena, first->outputs);
    if (plan->kind == PLAN_GENERATE)
        for (int i = original->inputs.items[0]->outputs.len; i < original->outputs.len; i++)
            PUSH(arena, plan->outputs, original->outputs.items[i]);
}

static bool reads_from(const Expr *expr, void *plan)
{
    return expr->query || (expr->kind == EXPR_COLUMN && plan_provides(plan, expr->attribute));
}

static bool is_of_side(const Expr *expr, const Plan *join, int side)
{
    return expr_any(expr, reads_from, join->inputs.items[side]) &&
           !expr_any(expr, reads_from, join->inputs.items[!side]);
}

static void note_equality(Arena *arena, Part *join, const Expr *term)
{
    if (!expr_is_call(term, "=") && !expr_is_call(term, "<=>"))
        return;
    for (int first = 0; first < 2; first++) {
        Expr *left = term->args.items[first], *right = term->args.items[!first];
        if (is_of_side(left, join->plan, 0) && is_of_side(right, join->plan, 1) &&
            type_equal(left->type, right->type)) {
            PUSH(arena, join->keys.items[0], left);
            PUSH(arena, join->keys.items[1], right);
            join->matches_nulls |= expr_is_call(term, "<=>");
        }
    }
}

static Exprs shared_exprs(Arena *arena, Exprs some, Exprs others)
{
    Exprs shared = { 0 };
    EACH (expr, some)
        if (exprs_find(others, *expr) >= 0)
            expr_intern(arena, &shared, *expr);
    return shared;
}

static Exprs shared_keys(Arena *arena, const Plan *plan)
{
    if (plan->kind == PLAN_DISTINCT)
        return expr_columns(arena, plan->outputs);
    Exprs keys = plan->keys;
    EACH (set, plan->grouping_sets)
        keys = shared_exprs(arena, keys, *set);
    bool is_first = true;
    EACH (call, plan->exprs)
        if ((*call)->window) {
            Exprs partition = (*call)->window->partition;
            keys = shared_exprs(arena, is_first ? partition : keys, partition);
            is_first = false;
        }
    return keys;
}

static void find_keys(Arena *arena, Part *part)
{
    const Plan *plan = part->plan;
    if (plan->kind == PLAN_JOIN) {
        part->keys = VEC_OF(arena, ExprLists, { 0 }, { 0 });
        part->keyed = plan->join == JOIN_FULL;
        Exprs terms = condition_terms(arena, plan->lateral ? NULL : plan->condition);
        EACH (term, terms)
            note_equality(arena, part, *term);
    } else if (plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_DISTINCT || has_windows(plan)) {
        part->keys = VEC_OF(arena, ExprLists, shared_keys(arena, plan));
        part->keyed = true;
    }
}

#define IS_ONE_OF(call, ...)                                                                       \
    (names_find((Names){ (const char *[]){ __VA_ARGS__ },                                          \
                         sizeof((const char *[]){ __VA_ARGS__ }) / sizeof(char *) },               \
                (call)->name) >= 0)

static bool breaks_ties(const Window *window)
{
    const Expr *last = window->order.len ? LAST(window->order)->args.items[0] : NULL;
    return last && last->kind == EXPR_COLUMN && strcmp(last->attribute->name, ARRIVAL_COLUMN) == 0;
}

static bool depends_on_order(const Expr *call, const Plan *input)
{
    const Window *window = call->window;
    if (IS_ONE_OF(call, "first", "first_value", "any_value", "last", "last_value", "min_by",
                  "max_by", "mode", "collect_list", "array_agg", "collect_set", "listagg",
                  "string_agg", "list"))
        return true;
    if (!window || IS_ONE_OF(call, "rank", "dense_rank", "percent_rank", "cume_dist"))
        return false;
    if (expr_is_call(call, "row_number"))
        return !breaks_ties(window) || plan_may_share_arrival(input);
    return !(call->flags & CALL_AGGREGATE) ||
           (window->frame == FRAME_ROWS && (window->start.kind != BOUND_UNBOUNDED_PRECEDING ||
                                            window->end.kind != BOUND_UNBOUNDED_FOLLOWING));
}

static void judge_calls(Part *part)
{
    EACH (each, part->plan->exprs) {
        const Expr *call = *each;
        if (!call->window && !(call->flags & CALL_AGGREGATE))
            continue;
        part->unrepeatable |= depends_on_order(call, part->plan->inputs.items[0]);
        part->inexact |= (call->flags & CALL_AGGREGATE) && type_contains(call->type, T_DOUBLE) &&
                         !IS_ONE_OF(call, "min", "max");
    }
}

int part_leading_input(const Part *join)
{
    return join->plan->join == JOIN_RIGHT ||
           (join->plan->join == JOIN_INNER && !join->plan->lateral &&
            plan_is_streaming(join->plan->inputs.items[1]));
}

static void judge_change(Part *part)
{
    const Plan *plan = part->plan;
    EACH (input, part->inputs) {
        part->changed |= (*input)->changed;
        part->loses |= (*input)->loses;
    }
    if (part->keyed && plan->kind != PLAN_DISTINCT)
        part->loses = part->changed;
    else if (plan->kind == PLAN_JOIN && plan->join != JOIN_INNER)
        part->loses |= part->inputs.items[!part_leading_input(part)]->changed;
}

static Part *dissect(Dissection *cut, const Plan *plan, bool under_window)
{
    Arena *arena = cut->arena;
    if (plan->scan)
        return dissect_scan(cut, plan, under_window);
    if (plan->kind == PLAN_OBSERVE && !plan->exprs.len)
        return dissect(cut, plan->inputs.items[0], under_window);
    Part *part = NEW(arena, Part, .under_window = under_window);
    part->plan = plan->kind == PLAN_PROJECT ? needed_columns(cut, plan) : plan_copy(arena, plan);
    part->plan->inputs = VEC_COPY(arena, plan->inputs);
    part->plan->hidden.len = 0;
    if (!(plan->kind == PLAN_SET ? dissect_set(cut, part) : dissect_inputs(cut, part)))
        return NULL;
    inherit_outputs(arena, part->plan, plan);
    if (plan->kind == PLAN_OBSERVE) {
        part->check = part->plan;
        if (!(part->plan = quality_silence(cut->binder, part->check, cut->err)))
            return NULL;
    }
    part->changed_subquery = plan_any_expr(part->plan, has_changed_subquery, cut);
    find_keys(arena, part);
    judge_calls(part);
    judge_change(part);
    return part;
}

Part *parts_of(Binder *binder, Plan *rows, Histories histories, Error *err)
{
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    Dissection cut = { binder, binder->arena, histories, needed, err };
    return dissect_to(&cut, rows, rows->outputs, false);
}

static bool has_checked_subquery(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->query && plan_any(expr->query, plan_is_observer, NULL);
}

static bool is_unsorted_limit(const Plan *plan, [[maybe_unused]] void *data)
{
    if (plan->kind != PLAN_LIMIT)
        return false;
    do
        plan = plan->inputs.items[0];
    while (plan->kind == PLAN_PROJECT);
    return plan->kind != PLAN_SORT;
}

/* Rows of several tables tie by their arrival, which counts from each table's earliest file. */
static bool is_renumbered(const Part *part, bool in_union)
{
    EACH (input, part->inputs)
        if (is_renumbered(*input, in_union || part->plan->kind == PLAN_SET))
            return true;
    return in_union && part->history && part->history->renumbered;
}

static const char *keyless_obstacle(const Plan *plan)
{
    switch (plan->kind) {
    case PLAN_JOIN:
        return "it has an outer, semi or anti join without an equality";
    case PLAN_AGGREGATE:
        return plan->keys.len ? "its grouping sets share no key" : "it aggregates all rows as one";
    default:
        return "its window functions share no PARTITION BY key";
    }
}

static const char *obstacle_to_change(const Part *part)
{
    const Plan *plan = part->plan;
    if (plan->kind == PLAN_LIMIT)
        return "it has a LIMIT or OFFSET";
    if (part->history && plan_output(plan, "_metadata"))
        return "it reads the _metadata of a table that changed";
    bool other_side_changed =
        plan->kind == PLAN_JOIN && part->inputs.items[!part_leading_input(part)]->changed;
    if (plan->lateral && other_side_changed)
        return "it has a LATERAL subquery of a table that changed";
    if ((part->keyed || (other_side_changed && plan->join != JOIN_INNER)) &&
        !part->keys.items[0].len)
        return keyless_obstacle(plan);
    if (part_only_numbers(part) && is_renumbered(part, false))
        return "it numbers the rows of a UNION, and a table lost its earliest file";
    return NULL;
}

static const char *obstacle_in(const Part *root, const Part *part, const Part *exempt)
{
    if (part->changed_subquery)
        return "it has a subquery of a table that changed";
    if (plan_any_expr(part->plan, has_checked_subquery, NULL))
        return "it has a subquery of a view with expectations";
    const char *obstacle = part->changed ? obstacle_to_change(part) : NULL;
    if (!obstacle && part->unrepeatable && part != exempt && (part->changed || root->loses))
        obstacle = "it has a function that depends on the order of rows, whose keys are not among "
                   "its columns";
    for (int i = 0; !obstacle && i < part->inputs.len; i++)
        obstacle = obstacle_in(root, part->inputs.items[i], exempt);
    return obstacle;
}

const char *parts_obstacle(const Part *root, const Part *exempt)
{
    if (plan_any(root->plan, is_unsorted_limit, NULL))
        return "it has a LIMIT or OFFSET";
    return obstacle_in(root, root, exempt);
}

Plan *part_over(Arena *arena, const Part *part, int input, Plan *rows)
{
    Plan *plan = plan_copy(arena, part->plan);
    plan->inputs.items[input] = rows;
    return plan;
}

Plan *part_join(Arena *arena, const Part *join, int input, Plan *rows, Plan *others)
{
    Plan *plan = part_over(arena, join, input, rows);
    plan->inputs.items[!input] = others;
    return plan;
}

Plan *part_before(Arena *arena, const Part *part)
{
    if (part->history)
        return plan_with_files(arena, part->plan, part->history->before);
    if (!part->changed)
        return part->plan;
    Plan *plan = plan_copy(arena, part->plan);
    for (int i = 0; i < part->inputs.len; i++)
        plan->inputs.items[i] = part_before(arena, part->inputs.items[i]);
    return plan;
}

bool part_only_numbers(const Part *part)
{
    EACH (call, part->plan->exprs)
        if ((*call)->window && !expr_is_call(*call, "row_number"))
            return false;
    return has_windows(part->plan);
}

Expr *part_sole_window(const Part *part)
{
    Expr *found = NULL;
    EACH (call, part->plan->exprs) {
        if ((*call)->window && found)
            return NULL;
        found = (*call)->window ? *call : found;
    }
    return found;
}
