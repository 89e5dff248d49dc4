/* Moves a search for keys as far down a plan as it can go, and there narrows the scans. */
#include "write/lookup.h"

#include "bind/function.h"
#include "exec/exec.h"
#include "exec/narrowing.h"
#include "write/key_index.h"

enum {
    MOST_KEYS = 1 << 22,
    FEWEST_ROWS = 1 << 16, /* a smaller table is read sooner than searched */
    ROWS_PER_KEY = 8,      /* with more keys than this allows, most pages would be read anyway */
};

/* `key`, over some plan, must equal `value`, an output of the wanted rows. */
typedef struct Match {
    Expr *key;
    Attribute *value;
} Match;
typedef VEC(Match) Matches;

typedef struct Lookup {
    Binder *binder;
    Arena *arena;
    Plan *wanted;
    Error *err;
    /* The last hashes read, since a plan's scans are often searched for the same columns. */
    Exprs hashed;
    KeyHashes hashes;
    bool too_many;
} Lookup;

static Plan *semi_join(const Lookup *lookup, Plan *rows, Matches matches)
{
    Arena *arena = lookup->arena;
    Plan *wanted = plan_rename(arena, lookup->wanted);
    Expr *same = NULL;
    EACH (match, matches) {
        Attribute *value =
            wanted->outputs.items[exprs_find(wanted->exprs, expr_column(arena, match->value))];
        Expr *equal =
            FUNCTION(lookup->binder, lookup->err, "<=>", match->key, expr_column(arena, value));
        if (!(same = same ? FUNCTION(lookup->binder, lookup->err, "and", same, equal) : equal))
            return NULL;
    }
    return plan_join(arena, JOIN_SEMI, rows, wanted, same);
}

static bool add_hashes(void *data, const Batch *batch, [[maybe_unused]] Error *err)
{
    Lookup *lookup = data;
    lookup->too_many |= lookup->hashes.len + batch->rows > MOST_KEYS;
    for (int64_t row = 0; row < batch->rows && !lookup->too_many; row++)
        PUSH(lookup->arena, lookup->hashes, VALUES(uint64_t, batch->columns)[row]);
    return true;
}

static bool read_hashes(Lookup *lookup, Matches matches)
{
    Arena *arena = lookup->arena;
    Exprs values = { 0 };
    EACH (match, matches)
        PUSH(arena, values, expr_column(arena, match->value));
    Expr *hash = key_hash(arena, values);
    if (exprs_find(lookup->hashed, hash) >= 0)
        return true;
    lookup->hashed = VEC_OF(arena, Exprs, hash);
    lookup->hashes.len = lookup->too_many = 0;
    Plan *hashes =
        plan_above(arena, PLAN_SORT,
                   plan_project(arena, lookup->wanted, lookup->hashed, VEC_OF(arena, Names, "")));
    PUSH(arena, hashes->order,
         expr_sort(arena, expr_column(arena, hashes->outputs.items[0]), false));
    if (!exec_stream(lookup->binder->session, hashes, add_hashes, lookup, lookup->err))
        return false;
    int distinct = 0;
    EACH (each, lookup->hashes)
        if (!distinct || *each != lookup->hashes.items[distinct - 1])
            lookup->hashes.items[distinct++] = *each;
    lookup->hashes.len = distinct;
    return true;
}

static const DeltaFile *indexed_rows(Lookup *lookup, const Plan *scan, const DeltaFile *file,
                                     Attributes columns)
{
    if (!key_index_suits(file) || lookup->hashes.len > file->rows / 2)
        return file;
    roaring64_bitmap_t *rows =
        key_index_find(lookup->binder, scan, file, columns, lookup->hashes, lookup->err);
    if (rows && (file->deleted || file->only) && !roaring64_bitmap_is_empty(rows)) {
        const roaring64_bitmap_t *live =
            delta_live_rows(lookup->arena, scan->scan->snapshot, file, lookup->err);
        if (!live)
            return NULL;
        roaring64_bitmap_and_inplace(rows, live);
    }
    return rows ? delta_file_rows(lookup->arena, file, rows) : NULL;
}

static Plan *narrow_by_index(Lookup *lookup, Plan *scan, Matches matches)
{
    DeltaFiles files = VEC_COPY(lookup->arena, delta_scan_files(scan->scan));
    bool any_suits = false;
    EACH (file, files)
        any_suits |= key_index_suits(*file);
    if (!any_suits || !read_hashes(lookup, matches))
        return any_suits ? NULL : scan;
    if (lookup->too_many || lookup->hashes.len > delta_row_count(files) / ROWS_PER_KEY)
        return scan;
    Attributes columns = { 0 };
    EACH (match, matches)
        PUSH(lookup->arena, columns, match->key->attribute);
    EACH (file, files)
        if (!(*file = indexed_rows(lookup, scan, *file, columns)))
            return NULL;
    return plan_with_files(lookup->arena, scan, files);
}

/* A filter on the range of each key, by which files and row groups are skipped. */
static Plan *narrow_by_range(const Lookup *lookup, Plan *scan, Matches matches)
{
    Arena *arena = lookup->arena;
    Plan select = { PLAN_SELECT, .inputs = VEC_OF(arena, Plans, lookup->wanted) };
    Exprs keys = { 0 };
    EACH (match, matches) {
        Expr *value = expr_column(arena, match->value);
        if (type_is_nested(value->type) || value->type->kind == T_VOID)
            continue;
        PUSH(arena, keys, match->key);
        PUSH_ALL(arena, select.exprs,
                 VEC_OF(arena, Exprs, CALL(arena, "min", value), CALL(arena, "max", value),
                        CALL(arena, "count_if", CALL(arena, "isnull", value))));
    }
    if (!keys.len)
        return scan;
    Plan *query = bind_query(lookup->binder, &select, lookup->err);
    const Batch *ranges =
        query ? exec_collect(arena, lookup->binder->session, query, lookup->err) : NULL;
    if (!ranges)
        return NULL;
    Expr *within = expr_boolean(arena, true);
    const Column *range = ranges->columns;
    for (int i = 0; i < keys.len; i++, range += 3)
        if (!column_integer(&range[2], 0))
            within = CALL(arena, "and", within,
                          CALL(arena, "and",
                               CALL(arena, ">=", keys.items[i], expr_value(arena, &range[0], 0)),
                               CALL(arena, "<=", keys.items[i], expr_value(arena, &range[1], 0))));
    within = bind_expression(lookup->binder, scan, within, lookup->err);
    return within ? plan_filter(arena, scan, within) : NULL;
}

static Plan *narrow_scan(Lookup *lookup, Plan *scan, Matches matches)
{
    Matches stored = { 0 };
    Exprs outputs = expr_columns(lookup->arena, scan->outputs);
    EACH (match, matches)
        if (exprs_find(outputs, match->key) >= 0)
            PUSH(lookup->arena, stored, *match);
    /* A change data feed may list one file with several constants, which no index can hold. */
    if (!stored.len || !scan->scan->snapshot || scan->scan->constants.len ||
        delta_row_count(delta_scan_files(scan->scan)) < FEWEST_ROWS)
        return scan;
    return lookup->binder->session->indexes_keys ? narrow_by_index(lookup, scan, stored)
                                                 : narrow_by_range(lookup, scan, stored);
}

static bool splits_partition(const Expr *expr, void *key)
{
    return expr->window && exprs_find(expr->window->partition, key) < 0;
}

/* The column of the other side that a join's condition sets equal to `key`, or NULL. */
static Expr *joined_column(const Expr *condition, const Expr *key)
{
    for (int i = 0; condition && condition->args.len == 2 && i < 2; i++) {
        Expr *other = NULL;
        if (expr_is_call(condition, "and"))
            other = joined_column(condition->args.items[i], key);
        else if ((expr_is_call(condition, "=") || expr_is_call(condition, "<=>")) &&
                 expr_equal(condition->args.items[i], key))
            other = condition->args.items[1 - i];
        if (other && other->kind == EXPR_COLUMN)
            return other;
    }
    return NULL;
}

/* Rows of a side can be left out by a column of a side that is never padded with NULLs. */
static Expr *key_in_side(const Plan *join, int side, Expr *key)
{
    int home = !plan_provides(join->inputs.items[0], key->attribute);
    if (join->join == JOIN_FULL ||
        (join->join != JOIN_INNER && home != (join->join == JOIN_RIGHT)) || (join->lateral && side))
        return NULL;
    return side == home ? key : joined_column(join->condition, key);
}

/* What a column of the plan is in that input, if rows can be left out by it there; else NULL. */
static Expr *key_in_input(Arena *arena, const Plan *plan, int input, Expr *key)
{
    int position = exprs_find(expr_columns(arena, plan->outputs), key);
    switch (plan->kind) {
    case PLAN_PROJECT:
        key = position < 0 ? key : plan->exprs.items[position];
        return plan_any_expr(plan, splits_partition, key) ? NULL : key;
    case PLAN_AGGREGATE:
        return position >= 0 && position < plan->keys.len && !plan->grouping_sets.len ? key : NULL;
    case PLAN_SET:
        return position < 0
                   ? NULL
                   : expr_column(arena, plan->inputs.items[input]->outputs.items[position]);
    case PLAN_JOIN:
        return key_in_side(plan, input, key);
    case PLAN_FILTER:
    case PLAN_SORT:
    case PLAN_DISTINCT:
    case PLAN_GENERATE:
    case PLAN_OBSERVE:
    case PLAN_WATERMARK:
        return key;
    default:
        return NULL;
    }
}

static Plan *restrict_plan(Lookup *lookup, Plan *plan, Matches matches)
{
    Arena *arena = lookup->arena;
    if (plan->scan)
        return (plan = narrow_scan(lookup, plan, matches)) ? semi_join(lookup, plan, matches)
                                                           : NULL;
    plan = plan_copy(arena, plan);
    bool exact = false;
    for (int i = 0; i < plan->inputs.len; i++) {
        Plan **input = &plan->inputs.items[i];
        Matches below = { 0 };
        EACH (match, matches) {
            Expr *key =
                match->key->kind == EXPR_COLUMN ? key_in_input(arena, plan, i, match->key) : NULL;
            if (key && key->kind == EXPR_COLUMN && plan_provides(*input, key->attribute))
                PUSH(arena, below, (Match){ key, match->value });
        }
        if (below.len && !(*input = restrict_plan(lookup, *input, below)))
            return NULL;
        exact = below.len == matches.len && plan->inputs.len == 1;
    }
    return exact ? plan : semi_join(lookup, plan, matches);
}

Plan *lookup_rows(Binder *binder, Plan *rows, Exprs keys, Plan *wanted, Error *err)
{
    Lookup lookup = { binder, binder->arena, wanted, err };
    Matches matches = { 0 };
    for (int i = 0; i < keys.len; i++)
        PUSH(binder->arena, matches, (Match){ keys.items[i], wanted->outputs.items[i] });
    return restrict_plan(&lookup, rows, matches);
}
