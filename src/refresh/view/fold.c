/* The fold strategy. A state's "partials" has their "layout" and their "files", oldest first. A
 * group's row in a later file hides those in earlier ones, and one that counts no rows says that
 * the group is gone. */
#include "refresh/view/fold.h"

#include "base/json.h"
#include "bind/function.h"
#include "exec/remote_observer.h"
#include "refresh/rows.h"
#include "refresh/view/fold_partials.h"
#include "write/lookup.h"

enum {
    /* Reading a group in bulk costs about this much less than finding it by key. */
    BULK_ADVANTAGE = 8,
    /* A new file of partial results takes in the last files that are up to this much larger. */
    FILE_GROWTH = 2,
};

struct Fold {
    FlowBatch *batch;
    Partials *partials;
    const Plan *aggregate;
    bool by_key; /* a group's rows in the table depend on no other group, and show its keys: */
    Names key_columns;
};

static bool mixes_rows(const Plan *plan)
{
    return plan->kind == PLAN_LIMIT || plan->kind == PLAN_DISTINCT ||
           plan_any_expr(plan, expr_is_window_call, NULL);
}

/* The output of `plan` that repeats a column of the aggregate below it, or -1. */
static int find_copy(const Plan *plan, const Plan *aggregate, int position)
{
    for (int i = 0; i < plan->outputs.len; i++) {
        const Attribute *column = plan->outputs.items[i];
        for (const Plan *node = plan; column && node != aggregate; node = node->inputs.items[0])
            for (int at = 0; node->kind == PLAN_PROJECT && at < node->outputs.len; at++)
                if (node->outputs.items[at]->id == column->id) {
                    column = node->exprs.items[at]->attribute;
                    break;
                }
        if (column && column->id == aggregate->outputs.items[position]->id)
            return i;
    }
    return -1;
}

static bool find_key_columns(Fold *fold)
{
    FlowBatch *batch = fold->batch;
    for (int i = 0; i < fold->aggregate->keys.len; i++) {
        int column = find_copy(batch->rows, fold->aggregate, i);
        if (column < 0)
            return false;
        PUSH(batch->arena, fold->key_columns, batch->metadata->schema->fields.items[column].name);
    }
    return fold->key_columns.len;
}

Fold *fold_new(FlowBatch *batch, const char **obstacle)
{
    const Plan *node = batch->rows;
    bool mixes = false, has_subquery = false;
    *obstacle = NULL;
    for (; node->kind != PLAN_AGGREGATE; node = node->inputs.items[0]) {
        if (node->inputs.len != 1)
            return NULL;
        mixes |= mixes_rows(node);
        has_subquery |= plan_any_expr(node, expr_is_subquery, NULL);
    }
    if (has_subquery) {
        *obstacle = "it has a subquery above its aggregate";
        return NULL;
    }
    Partials *partials = partials_new(batch->binder, node, obstacle);
    if (!partials)
        return NULL;
    Fold *fold = NEW(batch->arena, Fold, batch, partials, node);
    fold->by_key = !mixes && find_key_columns(fold);
    return fold;
}

Plan *fold_input(const Fold *fold)
{
    return partials_input(fold->partials);
}

static const char *layout_of(const Fold *fold)
{
    return type_name(fold->batch->arena, partials_schema(fold->partials));
}

bool fold_can_resume(const Fold *fold)
{
    json_object *saved = json_member(fold->batch->previous->content, "partials");
    return g_strcmp0(json_string(saved, "layout"), layout_of(fold)) == 0;
}

Names fold_files(Arena *arena, const FlowState *state)
{
    return json_names(arena, json_member(json_member(state->content, "partials"), "files"));
}

Names fold_forget(Arena *arena, FlowState *state)
{
    Names partials = fold_files(arena, state), others = { 0 };
    EACH (file, state->side_files)
        if (names_find(partials, *file) < 0)
            PUSH(arena, others, *file);
    json_object_object_del(state->content, "partials");
    return others;
}

static void save_files(const Fold *fold, Names files, Names *side_files)
{
    json_object *saved = json_add_object(fold->batch->state, "partials");
    json_set_string(saved, "layout", layout_of(fold));
    json_object_object_add(saved, "files", json_of_names(files));
    PUSH_ALL(fold->batch->arena, *side_files, files);
}

/* The node with `results` in the place of the aggregate below it. */
static Plan *replace_aggregate(Arena *arena, const Plan *node, Plan *results)
{
    if (node->kind == PLAN_AGGREGATE)
        return results;
    Plan *copy = plan_copy(arena, node);
    copy->inputs.items[0] = replace_aggregate(arena, node->inputs.items[0], results);
    return copy;
}

static Plan *table_rows(const Fold *fold, Plan *groups)
{
    return replace_aggregate(fold->batch->arena, fold->batch->rows,
                             partials_finish(fold->partials, groups));
}

/* Like the other steps below, it takes NULL for a step before it that failed. */
static bool add_file(const Fold *fold, TableWrite *write, Plan *groups, Names *files, Error *err)
{
    return groups && side_write(write, fold->batch->flow->name, groups, *files, files, NULL, err);
}

bool fold_load(Fold *fold, TableWrite *write, Names *side_files, Error *err)
{
    Plan *groups = rows_hold(fold->batch->binder,
                             partials_of_rows(fold->partials, fold_input(fold)), NULL, err);
    Names files = { 0 };
    if (!add_file(fold, write, groups, &files, err))
        return false;
    save_files(fold, files, side_files);
    return write_overwrite(write, table_rows(fold, groups), err);
}

/* How many groups a merge found to be so. */
typedef struct Tally {
    _Atomic int64_t existing, changed, replaced, unsure;
    _Atomic int64_t blurred; /* changed, with a key that a partition's name cannot tell apart */
} Tally;

typedef struct Folding {
    Fold *fold;
    Arena *arena;
    Binder *binder;
    TableWrite *write;
    FoldChange change;
    Names files;
    bool holds_all; /* `groups` has every group, not only those that the change names */
    Plan *groups;   /* as partials_merge() gives them */
    Tally tally;
} Folding;

static Plan *scan_files(const Folding *folding, Names files, Error *err)
{
    return side_scan(folding->binder, folding->fold->batch->target->location,
                     partials_schema(folding->fold->partials), files, err);
}

static Plan *first_outputs(Arena *arena, Plan *plan, int count)
{
    return plan_keep(arena, plan, (Attributes){ plan->outputs.items, count });
}

static Plan *keys_of(const Folding *folding, Plan *groups)
{
    return first_outputs(folding->arena, groups, folding->fold->aggregate->keys.len);
}

/* Each group's last version in the files: of those with the keys of `wanted`, or if that is NULL,
 * of all. */
static Plan *read_groups(const Folding *folding, Names files, Plan *wanted, Error *err)
{
    Plan *rows = scan_files(folding, files, err);
    if (rows && files.len > 1)
        rows = plan_with_arrival(folding->arena, rows);
    if (rows && wanted)
        rows = lookup_rows(folding->binder, rows, keys_of(folding, rows)->exprs,
                           keys_of(folding, wanted), err);
    return rows && files.len > 1 ? partials_newest(folding->fold->partials, rows, err) : rows;
}

/* The groups of `newer`, which is run twice, and those of `older` that it lacks. */
static Plan *overlay(const Folding *folding, Plan *older, Plan *newer, Error *err)
{
    Plan *others = partials_join(folding->fold->partials, JOIN_ANTI, older, newer, err);
    return others ? plan_union(folding->arena, VEC_OF(folding->arena, Plans, others, newer)) : NULL;
}

/* The first file is usually most of them, and need not be grouped. */
static Plan *read_all_groups(const Folding *folding, Names files, Error *err)
{
    if (files.len < 2)
        return scan_files(folding, files, err);
    Plan *newer = read_groups(folding, (Names){ files.items + 1, files.len - 1 }, NULL, err);
    if (files.len > 2)
        newer = rows_hold(folding->binder, newer, NULL, err);
    return newer ? overlay(folding, scan_files(folding, (Names){ files.items, 1 }, err), newer, err)
                 : NULL;
}

static Expr *fact(Arena *arena, const Plan *groups, GroupFact which)
{
    return expr_column(arena,
                       groups->outputs.items[groups->outputs.len - GROUP_FACT_COUNT + which]);
}

static Plan *where(Arena *arena, Plan *groups, GroupFact which)
{
    return plan_filter(arena, groups, fact(arena, groups, which));
}

static Plan *without_facts(Arena *arena, Plan *groups)
{
    return first_outputs(arena, groups, groups->outputs.len - GROUP_FACT_COUNT);
}

/* Sees the facts, and then whether the key is blurred. */
static bool count_groups(void *data, [[maybe_unused]] void **local, const Batch *batch,
                         [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    const Column *facts = batch->columns;
    int64_t existing = 0, changed = 0, replaced = 0, unsure = 0, blurred = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        existing += VALUES(bool, &facts[GROUP_EXISTS])[row];
        if (!VALUES(bool, &facts[GROUP_CHANGED])[row])
            continue;
        changed++;
        replaced += VALUES(bool, &facts[GROUP_EXISTED])[row];
        unsure += VALUES(bool, &facts[GROUP_UNSURE])[row];
        blurred += VALUES(bool, &facts[GROUP_FACT_COUNT])[row];
    }
    Tally *tally = data;
    tally->existing += existing;
    tally->changed += changed;
    tally->replaced += replaced;
    tally->unsure += unsure;
    tally->blurred += blurred;
    return true;
}

/* Delta stores an empty partition value as NULL, so the table cannot tell those groups apart. */
static Expr *has_blurred_key(const Folding *folding, const Plan *groups, Error *err)
{
    const Fold *fold = folding->fold;
    Binder *binder = folding->binder;
    Expr *blurred = expr_boolean(folding->arena, false);
    for (int i = 0; i < fold->key_columns.len; i++) {
        Expr *key = expr_column(folding->arena, groups->outputs.items[i]);
        if (!type_is_text(key->type) ||
            names_find(fold->batch->metadata->partition_columns, fold->key_columns.items[i]) < 0)
            continue;
        Expr *none = expr_integer(folding->arena, type_of(T_INT), 0);
        Expr *length =
            FUNCTION(binder, err, "coalesce", FUNCTION(binder, err, "length", key), none);
        blurred = FUNCTION(binder, err, "or", blurred, FUNCTION(binder, err, "=", length, none));
    }
    return blurred;
}

static Plan *tally_groups(Folding *folding, Plan *groups, Error *err)
{
    Arena *arena = folding->arena;
    Expr *blurred = groups ? has_blurred_key(folding, groups, err) : NULL;
    if (!blurred)
        return NULL;
    Exprs seen = { 0 };
    for (int i = 0; i < GROUP_FACT_COUNT; i++)
        PUSH(arena, seen, fact(arena, groups, i));
    PUSH(arena, seen, blurred);
    return plan_observe(
        arena, groups, seen,
        NEW(arena, Observer, count_groups, &folding->tally, .by_plans = observer_by_counts));
}

static bool merge_change(Folding *folding, Error *err)
{
    const Fold *fold = folding->fold;
    FoldChange rows = folding->change;
    int64_t touched = 0, saved = side_row_count(folding->arena, folding->files);
    Plan *change =
        rows_hold(folding->binder,
                  partials_of_change(fold->partials, rows.rows, rows.retracts, err), &touched, err);
    if (!change || !touched)
        return change;
    folding->holds_all = !fold->by_key || touched * FILE_GROWTH >= saved;
    Plan *old = folding->holds_all || touched * BULK_ADVANTAGE >= saved
                    ? read_all_groups(folding, folding->files, err)
                    : read_groups(folding, folding->files, change, err);
    Plan *merged = partials_merge(fold->partials, old, change, folding->holds_all, err);
    folding->groups = rows_hold(folding->binder, tally_groups(folding, merged, err), NULL, err);
    return folding->groups;
}

/* The input's rows that belong to the groups. */
static Plan *rows_of_groups(const Folding *folding, Plan *groups, Error *err)
{
    const Fold *fold = folding->fold;
    Plan *rows = folding->change.current;
    Exprs columns = expr_columns(folding->arena, rows->outputs), keys = { 0 };
    Exprs inputs = expr_columns(folding->arena, fold_input(fold)->outputs);
    EACH (key, fold->aggregate->keys)
        PUSH(folding->arena, keys, columns.items[exprs_find(inputs, *key)]);
    return keys.len ? lookup_rows(folding->binder, rows, keys, keys_of(folding, groups), err)
                    : rows;
}

static bool recompute_unsure(Folding *folding, Error *err)
{
    Arena *arena = folding->arena;
    const Fold *fold = folding->fold;
    Plan *groups = folding->groups;
    Plan *rows = rows_of_groups(folding, where(arena, groups, GROUP_UNSURE), err);
    Plan *fresh =
        rows ? rows_hold(folding->binder, partials_of_rows(fold->partials, rows), NULL, err) : NULL;
    Expr *is_sure = FUNCTION(folding->binder, err, "not", fact(arena, groups, GROUP_UNSURE));
    if (!fresh || !is_sure)
        return false;
    for (int i = 0; i < GROUP_FACT_COUNT; i++) /* to say that a new group existed does no harm */
        fresh = plan_extend(arena, fresh, expr_boolean(arena, i != GROUP_UNSURE), "");
    folding->groups =
        plan_union(arena, VEC_OF(arena, Plans, plan_filter(arena, groups, is_sure), fresh));
    return true;
}

/* Takes from the end of the list the files that a new one of that many rows is to replace. */
static Names take_small_files(Arena *arena, Names *files, int64_t rows)
{
    int all = files->len;
    for (; files->len; files->len--) {
        int64_t last = side_row_count(arena, (Names){ &LAST(*files), 1 });
        if (last > rows * FILE_GROWTH)
            break;
        rows += last;
    }
    files->cap = files->len; /* so that adding a file leaves the taken ones as they are */
    return (Names){ files->items + files->len, all - files->len };
}

static bool save_changed_groups(Folding *folding, Error *err)
{
    Arena *arena = folding->arena;
    const Partials *partials = folding->fold->partials;
    Plan *groups = without_facts(arena, where(arena, folding->groups, GROUP_CHANGED));
    Names taken = take_small_files(arena, &folding->files, folding->tally.changed);
    if (taken.len)
        groups = overlay(folding, read_all_groups(folding, taken, err), groups, err);
    if (!folding->files.len)
        groups = partials_existing(partials, groups, err);
    return add_file(folding->fold, folding->write, groups, &folding->files, err);
}

static Plan *existing_groups(Arena *arena, Plan *groups)
{
    return without_facts(arena, where(arena, groups, GROUP_EXISTS));
}

static bool save_groups(Folding *folding, Error *err)
{
    if (!folding->holds_all)
        return save_changed_groups(folding, err);
    folding->files = (Names){ 0 };
    return add_file(folding->fold, folding->write, existing_groups(folding->arena, folding->groups),
                    &folding->files, err);
}

static bool overwrite_table(Folding *folding, Error *err)
{
    const Fold *fold = folding->fold;
    Plan *groups =
        folding->holds_all
            ? existing_groups(folding->arena, folding->groups)
            : partials_existing(fold->partials, read_all_groups(folding, folding->files, err), err);
    return groups && write_overwrite(folding->write, table_rows(fold, groups), err);
}

static bool replace_rows(Folding *folding, Error *err)
{
    Arena *arena = folding->arena;
    const Fold *fold = folding->fold;
    Plan *changed = where(arena, folding->groups, GROUP_CHANGED);
    Plan *rows = table_rows(fold, existing_groups(arena, changed));
    if (!folding->tally.replaced)
        return write_append(folding->write, rows, err);
    Plan *keys = keys_of(folding, where(arena, changed, GROUP_EXISTED));
    return write_replace_by_key(folding->write, fold->key_columns, keys, rows, err);
}

static bool must_overwrite(const Folding *folding)
{
    const Tally *tally = &folding->tally;
    return !folding->fold->by_key || tally->blurred ||
           (folding->holds_all && tally->replaced * 2 > tally->existing);
}

bool fold_change(Fold *fold, TableWrite *write, FoldChange change, Names *side_files,
                 bool *overwrote, Error *err)
{
    FlowBatch *batch = fold->batch;
    Folding *folding = NEW(batch->arena, Folding, fold, batch->arena, batch->binder, write, change,
                           fold_files(batch->arena, batch->previous));
    if ((change.rows && !merge_change(folding, err)) ||
        (folding->tally.unsure && !recompute_unsure(folding, err)))
        return false;
    *overwrote = folding->tally.changed && must_overwrite(folding);
    if (folding->tally.changed &&
        !(save_groups(folding, err) && (*overwrote ? overwrite_table : replace_rows)(folding, err)))
        return false;
    save_files(fold, folding->files, side_files);
    return true;
}
