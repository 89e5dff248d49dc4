/* statement/merge.c: MERGE.
 * The source is run once and kept. It is joined with just those columns of the table that the
 * conditions name, and each pair is kept with the row's address and the clause that applies. The
 * table's other columns are then read for the updated rows alone. */
#include "statement/edit.h"

#include "base/json_text.h"
#include "base/value_text.h"
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "bind/function.h"
#include "exec/exec.h"
#include "plan/terms.h"
#include "write/lookup.h"
#include "write/reads.h"

#include <roaring/roaring64.h>

enum { NO_CLAUSE = -1, CASE_COUNT = WHEN_NOT_MATCHED_BY_SOURCE + 1 };

typedef struct Clause {
    const MergeClause *written;
    Expr *condition; /* bound, or NULL */
    Assignments assignments;
    Exprs values; /* of an UPDATE */
    int64_t rows; /* to which it applies */
} Clause;

/* Kept rows, whose last outputs are these two. */
typedef struct Decisions {
    Plan *rows;
    Attribute *address; /* NULL in a row for a source row without a match */
    Attribute *clause;
} Decisions;

typedef struct Merge {
    Edit *edit;
    Arena *arena;
    Error *err;
    Plan *source;
    int64_t source_rows;
    bool source_reads_table;
    /* DuckDB has no outer join on a subquery, so the pairs are then joined back by this. */
    Attribute *source_number;
    VEC(Clause) clauses;
    int clause_counts[CASE_COUNT];

    /* ON, taken apart: */
    Expr *table_filter, *join_condition; /* either may be NULL */
    Exprs table_keys, source_keys;
    Attributes shown_keys; /* name a row that is matched twice */

    Decisions pairs, unmatched;
    GMutex lock; /* over `matched` and the clauses' counts */
    roaring64_bitmap_t *matched;
} Merge;

static bool is_column_of(const Expr *expr, void *plan);

static bool node_names_column_of(const Plan *node, void *plan)
{
    return plan_any_expr(node, is_column_of, plan);
}

static bool is_column_of(const Expr *expr, void *plan)
{
    return expr->query ? plan_any(expr->query, node_names_column_of, plan)
                       : expr->kind == EXPR_COLUMN && plan_provides(plan, expr->attribute);
}

static bool is_unrepeatable(const Expr *expr, [[maybe_unused]] void *data)
{
    unsigned flags = CALL_RANDOM | CALL_ROUTINE;
    return (expr->flags & flags) || (expr->query && plan_has(expr->query, flags));
}

/* Whether the expression always has one value for a row of `side`. */
static bool follows(const Merge *merge, const Expr *expr, const Plan *side)
{
    Plan *other = side == merge->source ? merge->edit->scan : merge->source;
    return !expr_any(expr, is_column_of, other) && !expr_any(expr, is_unrepeatable, NULL);
}

static Expr *connect(const Merge *merge, const char *connective, Expr *first, Expr *second)
{
    return first ? APPLY(merge->arena, function_find(connective), type_of(T_BOOLEAN), first, second)
                 : second;
}

static bool add_key(Merge *merge, Expr *of_table, Expr *of_source)
{
    if (!follows(merge, of_table, merge->edit->scan) || !follows(merge, of_source, merge->source))
        return true;
    /* A bare column can be looked up, so the source's wider integer is narrowed instead. */
    Expr *inner = expr_is_call(of_table, "cast") ? of_table->args.items[0] : NULL;
    if (inner && type_is_integral(inner->type) && type_is_integral(of_table->type) &&
        inner->type->kind < of_table->type->kind) {
        of_table = inner;
        of_source = cast_to(merge->edit->binder, of_source, inner->type, CAST_TRY, merge->err);
    }
    if (of_source && of_table->kind == EXPR_COLUMN) {
        PUSH(merge->arena, merge->table_keys, of_table);
        PUSH(merge->arena, merge->source_keys, of_source);
    }
    return of_source;
}

static bool add_term(Merge *merge, Expr *term)
{
    Expr **args = term->args.items;
    if (follows(merge, term, merge->edit->scan)) {
        merge->table_filter = connect(merge, "and", merge->table_filter, term);
        return true;
    }
    merge->join_condition = connect(merge, "and", merge->join_condition, term);
    return !(expr_is_call(term, "=") || expr_is_call(term, "<=>")) ||
           (add_key(merge, args[0], args[1]) && add_key(merge, args[1], args[0]));
}

/* The commit depends on what a condition's subqueries read of the table. */
static Expr *bind_test(const Merge *merge, const Plan *input, const Expr *written, const char *what)
{
    Expr *test = bind_predicate(merge->edit->binder, &(Scope){ .input = input }, written, what, 0,
                                merge->err);
    if (test)
        write_depends_on_plan(merge->edit->write,
                              NEW(merge->arena, Plan, PLAN_VALUES, .condition = test));
    return test;
}

static bool bind_clause(Merge *merge, const MergeClause *written, Plan *input)
{
    Edit *edit = merge->edit;
    Clause clause = { written };
    if (written->condition &&
        !(clause.condition = bind_test(merge, input, written->condition, "a WHEN condition")))
        return false;
    if (!merge_assignments(edit, written, merge->source, &clause.assignments, merge->err))
        return false;
    if (written->action == ROWS_UPDATE &&
        !(clause.values = assignments_bind(edit, input, clause.assignments, merge->err)).len)
        return false;
    edit_note_values(edit, input, clause.values);
    if (written->action == ROWS_INSERT) {
        const Plan *rows =
            assignments_insert(edit, merge->source, clause.assignments, written->span, merge->err);
        if (!rows)
            return false;
        edit_note_rows(edit, rows);
    }
    PUSH(merge->arena, merge->clauses, clause);
    merge->clause_counts[written->when]++;
    return true;
}

static bool bind_merge(Merge *merge)
{
    Arena *arena = merge->arena;
    Edit *edit = merge->edit;
    Plan *inputs[] = {
        [WHEN_MATCHED] = plan_join(arena, JOIN_INNER, edit->scan, merge->source, NULL),
        [WHEN_NOT_MATCHED] = merge->source,
        [WHEN_NOT_MATCHED_BY_SOURCE] = edit->scan,
    };
    Expr *on = bind_test(merge, inputs[WHEN_MATCHED], edit->change->condition, "ON");
    if (!on)
        return false;
    Exprs terms = condition_terms(arena, on);
    EACH (term, terms)
        if (!add_term(merge, *term))
            return false;
    EACH (column, edit->scan->outputs)
        if (merge->join_condition &&
            expr_any(merge->join_condition, is_column_of, &(Plan){ .outputs = { column, 1 } }))
            PUSH(arena, merge->shown_keys, *column);
    EACH (written, edit->change->clauses)
        if (!bind_clause(merge, written, inputs[written->when]))
            return false;
    return true;
}

static Expr *clause_number(Arena *arena, int number)
{
    return expr_integer(arena, type_of(T_INT), number);
}

/* The number of the first clause of that kind whose condition holds. Unbound. */
static Expr *choose_clause(const Merge *merge, MergeCase when)
{
    Arena *arena = merge->arena;
    Exprs branches = { 0 };
    for (int i = 0; i < merge->clauses.len; i++) {
        const Clause *clause = &merge->clauses.items[i];
        if (clause->written->when != when)
            continue;
        PUSH(arena, branches, clause->condition ?: expr_boolean(arena, true));
        PUSH(arena, branches, clause_number(arena, i));
    }
    PUSH(arena, branches, clause_number(arena, NO_CLAUSE));
    return branches.len > 1 ? expr_call(arena, "case", branches) : branches.items[0];
}

/* Spark lets several source rows match one row only where their order cannot matter. */
static bool counts_as_match(const Merge *merge, int clause)
{
    const int *counts = merge->clause_counts;
    if (counts[WHEN_MATCHED] == merge->clauses.len)
        return clause != NO_CLAUSE;
    return counts[WHEN_NOT_MATCHED] < merge->clauses.len;
}

static bool allows_repeats(const Merge *merge, int number)
{
    const Clause *clause = number == NO_CLAUSE ? NULL : &merge->clauses.items[number];
    return clause && merge->clause_counts[WHEN_MATCHED] == 1 && !clause->condition &&
           clause->written->action == ROWS_DELETE;
}

static bool fail_repeat(const Merge *merge, const Column *keys, int64_t row, Error *err)
{
    g_autoptr(GString) key = g_string_new(NULL);
    for (int i = 0; i < merge->shown_keys.len; i++) {
        g_string_append_printf(key, "%s%s = ", i ? ", " : " with ",
                               merge->shown_keys.items[i]->name);
        value_format(key, &keys[i], row, merge->edit->binder->session->zone);
    }
    g_autofree char *text = g_utf8_make_valid(key->str, key->len);
    fail(err, "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE", NOWHERE,
         "more than one source row matches the row of %s%s", merge->edit->target->label, text);
    return error_hint(err, "Nothing was changed. Keep one source row for each key, for example "
                           "with QUALIFY row_number() OVER (PARTITION BY ... ORDER BY ...) = 1.");
}

/* The Observer of decisions. It sees the address, the clause and the shown keys. */
static bool count_decisions(void *data, [[maybe_unused]] void **local, const Batch *batch,
                            bool *keep, Error *err)
{
    Merge *merge = data;
    const Column *addresses = &batch->columns[0], *clauses = &batch->columns[1];
    bool are_pairs = !merge->pairs.rows;
    G_MUTEX_AUTO_LOCK(&merge->lock, locked);
    for (int64_t row = 0; row < batch->rows; row++) {
        int clause = VALUES(int32_t, clauses)[row];
        bool is_match = are_pairs && !column_is_null(addresses, row);
        keep[row] =
            clause != NO_CLAUSE || (is_match && merge->clause_counts[WHEN_NOT_MATCHED_BY_SOURCE]);
        if (is_match && counts_as_match(merge, clause) &&
            !roaring64_bitmap_add_checked(merge->matched, VALUES(int64_t, addresses)[row])) {
            if (!allows_repeats(merge, clause))
                return fail_repeat(merge, clauses + 1, row, err);
            keep[row] = false;
        } else if (clause != NO_CLAUSE) {
            merge->clauses.items[clause].rows++;
        }
    }
    return true;
}

/* Runs `rows`, and keeps the columns `carried` of those for which there is something to do. */
static bool decide(Merge *merge, Plan *rows, Expr *choice, Attributes carried, Decisions *decisions)
{
    Arena *arena = merge->arena;
    Edit *edit = merge->edit;
    if (!(choice = bind_expression(edit->binder, NULL, choice, merge->err)))
        return false;
    rows = plan_extend(arena, rows, expr_column(arena, edit->address), "");
    decisions->address = LAST(rows->outputs);
    rows = plan_extend(arena, rows, choice, "");
    decisions->clause = LAST(rows->outputs);
    Attributes seen = VEC_OF(arena, Attributes, decisions->address, decisions->clause);
    carried = VEC_COPY(arena, carried);
    PUSH_ALL(arena, carried, seen);
    PUSH_ALL(arena, seen, merge->shown_keys);
    rows = plan_observe(arena, rows, expr_columns(arena, seen),
                        NEW(arena, Observer, count_decisions, merge));
    return (decisions->rows = exec_materialize(arena, edit->binder->session,
                                               plan_keep(arena, rows, carried), NULL, merge->err));
}

static Expr *same_column(const Merge *merge, Attribute *a, Attribute *b)
{
    return FUNCTION(merge->edit->binder, merge->err, "=", expr_column(merge->arena, a),
                    expr_column(merge->arena, b));
}

static bool keep_source(Merge *merge)
{
    Arena *arena = merge->arena;
    Binder *binder = merge->edit->binder;
    if (merge->clause_counts[WHEN_NOT_MATCHED] && merge->join_condition &&
        expr_any(merge->join_condition, expr_is_subquery, NULL)) {
        Expr *number = expr_call(arena, "row_number", (Exprs){ 0 });
        number->window =
            NEW(arena, Window,
                .order = VEC_OF(arena, Exprs, expr_sort(arena, expr_boolean(arena, true), false)));
        if (!(number = function_bind(binder, number, merge->err)))
            return false;
        merge->source = plan_extend(arena, merge->source, number, "");
        merge->source_number = LAST(merge->source->outputs);
    }
    return (merge->source = exec_materialize(arena, binder->session, merge->source,
                                             &merge->source_rows, merge->err));
}

/* Every matching pair, and every source row without a match if there is a clause for those. */
static Plan *join_with_source(const Merge *merge, Plan *table)
{
    Arena *arena = merge->arena;
    Expr *condition = merge->join_condition;
    if (!merge->clause_counts[WHEN_NOT_MATCHED])
        return plan_join(arena, JOIN_INNER, merge->source, table, condition);
    if (merge->source_number) {
        table = plan_join(arena, JOIN_INNER, merge->source, table, condition);
        table = plan_extend(arena, table, expr_column(arena, merge->source_number), "");
        Attributes kept = VEC_COPY(arena, merge->edit->scan->outputs);
        PUSH_ALL(arena, kept,
                 VEC_OF(arena, Attributes, merge->edit->address, LAST(table->outputs)));
        table = plan_keep(arena, table, kept);
        if (!(condition = same_column(merge, merge->source_number, LAST(kept))))
            return NULL;
    }
    return plan_join(arena, JOIN_LEFT, merge->source, table, condition);
}

static bool decide_pairs(Merge *merge)
{
    Arena *arena = merge->arena;
    Edit *edit = merge->edit;
    Plan *table = edit_addresses_where(edit, merge->table_filter)->inputs.items[0];
    if (merge->table_keys.len) {
        Names names = { 0 };
        EACH (key, merge->source_keys)
            PUSH(arena, names, "");
        Plan *wanted = plan_project(arena, merge->source, merge->source_keys, names);
        if (!(table = lookup_rows(edit->binder, table, merge->table_keys, wanted, merge->err)))
            return false;
    }
    Plan *pairs = join_with_source(merge, table);
    Expr *choice = CALL(arena, "case", CALL(arena, "isnull", expr_column(arena, edit->address)),
                        choose_clause(merge, WHEN_NOT_MATCHED), choose_clause(merge, WHEN_MATCHED));
    return pairs && decide(merge, pairs, choice, merge->source->outputs, &merge->pairs);
}

/* A condition that every row for a NOT MATCHED BY SOURCE clause meets, or NULL. */
static Expr *unmatched_filter(const Merge *merge)
{
    Expr *any = NULL;
    EACH (clause, merge->clauses) {
        if (clause->written->when != WHEN_NOT_MATCHED_BY_SOURCE)
            continue;
        if (!clause->condition || expr_any(clause->condition, is_unrepeatable, NULL))
            return NULL;
        any = connect(merge, "or", any, clause->condition);
    }
    return any;
}

static bool decide_unmatched(Merge *merge)
{
    Edit *edit = merge->edit;
    if (!merge->clause_counts[WHEN_NOT_MATCHED_BY_SOURCE])
        return true;
    Plan *table = edit_addresses_where(edit, unmatched_filter(merge))->inputs.items[0];
    Expr *same = same_column(merge, edit->address, merge->pairs.address);
    return same && decide(merge, plan_join(merge->arena, JOIN_ANTI, table, merge->pairs.rows, same),
                          choose_clause(merge, WHEN_NOT_MATCHED_BY_SOURCE), (Attributes){ 0 },
                          &merge->unmatched);
}

/* Deletes the clause's rows, or appends the plan of its new rows to *updates or *inserts. */
static bool apply_clause(Merge *merge, int number, Plans *updates, Plans *inserts)
{
    Arena *arena = merge->arena;
    Edit *edit = merge->edit;
    Error *err = merge->err;
    const Clause *clause = &merge->clauses.items[number];
    const Decisions *decisions =
        clause->written->when == WHEN_NOT_MATCHED_BY_SOURCE ? &merge->unmatched : &merge->pairs;
    Expr *is_chosen = FUNCTION(edit->binder, err, "=", expr_column(arena, decisions->clause),
                               clause_number(arena, number));
    if (!is_chosen)
        return false;
    Plan *rows = plan_filter(arena, decisions->rows, is_chosen);
    if (clause->written->action == ROWS_INSERT) {
        rows = plan_keep(arena, rows, merge->source->outputs);
        PUSH(arena, *inserts,
             assignments_insert(edit, rows, clause->assignments, clause->written->span, err));
        return LAST(*inserts);
    }
    Plan *addresses = plan_keep(arena, rows, VEC_OF(arena, Attributes, decisions->address));
    if (clause->written->action == ROWS_DELETE)
        return write_delete(edit->write, addresses, NULL, err);
    Plan *fetched = edit_fetch(edit, addresses, err);
    Expr *same =
        fetched ? same_column(merge, fetched->outputs.items[clause->values.len], decisions->address)
                : NULL;
    if (!same)
        return false;
    rows = plan_join(arena, JOIN_INNER, fetched, rows, same);
    PUSH(arena, *updates, assignments_apply(edit, clause->values, fetched, rows, err));
    return LAST(*updates);
}

static bool apply_clauses(Merge *merge)
{
    Arena *arena = merge->arena;
    TableWrite *write = merge->edit->write;
    Plans updates = { 0 }, inserts = { 0 };
    for (int i = 0; i < merge->clauses.len; i++)
        if (merge->clauses.items[i].rows && !apply_clause(merge, i, &updates, &inserts))
            return false;
    if (updates.len && !write_update(write, plan_union(arena, updates), merge->err))
        return false;
    return !inserts.len || (merge->source_reads_table ? write_append_unordered : write_append)(
                               write, plan_union(arena, inserts), merge->err);
}

static void note_clauses(const Merge *merge, MergeCase when, const char *parameter)
{
    static const char *const actions[] = { [ROWS_INSERT] = "insert",
                                           [ROWS_UPDATE] = "update",
                                           [ROWS_DELETE] = "delete" };
    GString *list = g_string_assign(arena_string(merge->arena), "[");
    EACH (clause, merge->edit->change->clauses) {
        if (clause->when != when)
            continue;
        g_string_append(list, list->len > 1 ? ",{" : "{");
        if (clause->condition) {
            const char *text = span_text(merge->arena, clause->condition->span);
            json_append_string(g_string_append(list, "\"predicate\":"), text, strlen(text));
            g_string_append_c(list, ',');
        }
        g_string_append_printf(list, "\"actionType\":\"%s\"}", actions[clause->action]);
    }
    PUSH(merge->arena, merge->edit->parameters,
         (Option){ parameter, g_string_append(list, "]")->str });
}

static void describe_merge(const Merge *merge)
{
    Edit *edit = merge->edit;
    int64_t rows[CASE_COUNT][ROWS_DELETE + 1] = { 0 };
    EACH (clause, merge->clauses)
        rows[clause->written->when][clause->written->action] += clause->rows;
    const int64_t *matched = rows[WHEN_MATCHED], *unmatched = rows[WHEN_NOT_MATCHED_BY_SOURCE];
    int64_t updated = matched[ROWS_UPDATE] + unmatched[ROWS_UPDATE];
    int64_t deleted = matched[ROWS_DELETE] + unmatched[ROWS_DELETE];
    int64_t inserted = rows[WHEN_NOT_MATCHED][ROWS_INSERT];
    WriteCounts counts = write_counts(edit->write);
    edit_note_predicate(edit);
    note_clauses(merge, WHEN_MATCHED, "matchedPredicates");
    note_clauses(merge, WHEN_NOT_MATCHED, "notMatchedPredicates");
    note_clauses(merge, WHEN_NOT_MATCHED_BY_SOURCE, "notMatchedBySourcePredicates");
    edit_note_metric(edit, "numSourceRows", merge->source_rows);
    edit_note_metric(edit, "numOutputRows", counts.rows_added + counts.rows_copied);
    edit_note_metric(edit, "numTargetRowsInserted", inserted);
    edit_note_metric(edit, "numTargetRowsUpdated", updated);
    edit_note_metric(edit, "numTargetRowsMatchedUpdated", matched[ROWS_UPDATE]);
    edit_note_metric(edit, "numTargetRowsNotMatchedBySourceUpdated", unmatched[ROWS_UPDATE]);
    edit_note_metric(edit, "numTargetRowsDeleted", deleted);
    edit_note_metric(edit, "numTargetRowsMatchedDeleted", matched[ROWS_DELETE]);
    edit_note_metric(edit, "numTargetRowsNotMatchedBySourceDeleted", unmatched[ROWS_DELETE]);
    edit_note_metric(edit, "numTargetRowsCopied", counts.rows_copied);
    edit_note_metric(edit, "numTargetFilesAdded", counts.files_added);
    edit_note_metric(edit, "numTargetBytesAdded", counts.bytes_added);
    edit_note_metric(edit, "numTargetFilesRemoved", counts.files_removed);
    edit_note_metric(edit, "numTargetBytesRemoved", counts.bytes_removed);
    edit_note_metric(edit, "numTargetChangeFilesAdded", counts.change_files);
    edit_note_metric(edit, "numTargetDeletionVectorsAdded", counts.vectors_added);
    edit_note_metric(edit, "numTargetDeletionVectorsRemoved", counts.vectors_removed);
    edit_report(edit,
                "num_affected_rows bigint, num_updated_rows bigint, num_deleted_rows bigint, "
                "num_inserted_rows bigint",
                (int64_t[]){ updated + deleted + inserted, updated, deleted, inserted });
}

static void release_merge(Merge *merge)
{
    roaring64_bitmap_free(merge->matched);
    g_mutex_clear(&merge->lock);
}

bool edit_merge(Edit *edit, Error *err)
{
    Arena *arena = edit->arena;
    Plan *source = bind_query(edit->binder, edit->change->source, err);
    if (!source ||
        !edit_begin(edit,
                    edit->evolves ? merge_evolved_schema(edit, plan_schema(arena, source))
                                  : edit->target->schema,
                    err))
        return false;
    write_depends_on_plan(edit->write, source);
    Merge *merge = NEW(arena, Merge, edit, arena, err, .matched = roaring64_bitmap_create(),
                       .source = plan_keep(arena, source, source->outputs),
                       .source_reads_table = edit_is_read_by(edit, source));
    g_mutex_init(&merge->lock);
    OWN(arena, merge, release_merge);
    if (!bind_merge(merge) || !keep_source(merge) || !decide_pairs(merge) ||
        !decide_unmatched(merge) || !apply_clauses(merge) || !write_settle(edit->write, err))
        return false;
    describe_merge(merge);
    return edit_commit(edit, "MERGE", err);
}
