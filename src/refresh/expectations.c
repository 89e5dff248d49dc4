/* A dataset's expectations are one Observer. It sees a BOOLEAN per rule and then, if a rule can
 * drop or fail a row, the columns with which to show that row. */
#include "refresh/expectations.h"

#include "base/json_text.h"
#include "exec/exec.h"
#include "exec/remote_observer.h"
#include "refresh/rows.h"

/* A cluster sends up to so many dropped rows here, and writes more than that itself. */
enum { FEW_DROPPED = 100000 };

typedef struct Rule {
    const char *dataset;
    const Expectation *expectation;
    _Atomic int64_t seen, failed;
} Rule;
typedef VEC(Rule *) Rules;

struct Quality {
    Arena *arena;
    const Flow *flow;
    Rules rules;
    RejectedRows *rejected;
    _Atomic int64_t dropped;
    bool is_relaxed;
    RowsPassed *passed;
    void *data;
};

typedef struct Checkpoint {
    Quality *quality;
    const char *view; /* NULL at the table */
    Rules rules;
    const Type *shown;
    bool has_numbers; /* a last column, plus this: */
    int64_t first_number;
} Checkpoint;

Quality *quality_new(Arena *arena, const Flow *flow, RowsPassed *passed, void *data)
{
    return NEW(arena, Quality, .arena = arena, .flow = flow, .passed = passed, .data = data);
}

void quality_append_row(GString *out, const Session *session, const Type *schema,
                        const Column *columns, int64_t row)
{
    JsonStyle style = { .zone = session->zone, .keep_nulls = true, .microseconds = true };
    json_append_row(out, schema, columns, row, &style);
}

static bool violates(const Column *verdicts, int64_t row)
{
    return column_is_null(verdicts, row) || !VALUES(uint8_t, verdicts)[row];
}

static int64_t count_violations(const Column *verdicts, int64_t rows)
{
    const uint8_t *values = verdicts->values;
    int64_t passed = 0;
    for (int64_t start = 0; start < rows; start += 64) {
        uint64_t valid = verdicts->validity ? verdicts->validity[start >> 6] : UINT64_MAX;
        if (valid == UINT64_MAX && start + 64 <= rows) {
            uint8_t in_word = 0; /* of a fixed length, so that the compiler vectorises it */
            for (int i = 0; i < 64; i++)
                in_word += values[start + i] != 0;
            passed += in_word;
        } else {
            for (int64_t row = start; row < MIN(rows, start + 64); row++)
                passed += !violates(verdicts, row);
        }
    }
    return rows - passed;
}

/* Lists the rules with that action which the row breaks. Returns the first, or NULL. */
static const Rule *list_broken(GString *names, const Checkpoint *point, const Batch *batch,
                               int64_t row, ViolationAction action)
{
    const Rule *first = NULL;
    g_string_truncate(names, 0);
    for (int i = 0; i < point->rules.len; i++) {
        const Rule *rule = point->rules.items[i];
        if (rule->expectation->action != action || !violates(&batch->columns[i], row))
            continue;
        g_string_append(names, first ? ", " : "");
        if (point->view)
            g_string_append_printf(names, "%s.", point->view);
        g_string_append(names, rule->expectation->name);
        first = first ? first : rule;
    }
    return first;
}

static void show_row(GString *out, const Checkpoint *point, const Batch *batch, int64_t row)
{
    g_string_truncate(out, 0);
    quality_append_row(out, point->quality->flow->session, point->shown,
                       batch->columns + point->rules.len, row);
}

static bool fail_update(const Checkpoint *point, const Batch *batch, Error *err)
{
    g_autoptr(GString) names = g_string_new(NULL), record = g_string_new(NULL);
    const Rule *rule = NULL;
    int64_t row = 0;
    while (!(rule = list_broken(names, point, batch, row, VIOLATION_FAIL)))
        row++;
    show_row(record, point, batch, row);
    fail(err, "EXPECTATION_VIOLATION", rule->expectation->span,
         "flow %s failed the expectation %s on the row %s", point->quality->flow->name, names->str,
         record->str);
    return error_hint(err, "Nothing was written. ON VIOLATION DROP ROW would set such rows aside.");
}

static bool drop_rows(const Checkpoint *point, const Batch *batch, const bool *keep, Error *err)
{
    g_autoptr(GString) names = g_string_new(NULL), record = g_string_new(NULL);
    int64_t dropped = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        if (keep[row])
            continue;
        dropped++;
        list_broken(names, point, batch, row, VIOLATION_DROP);
        show_row(record, point, batch, row);
        RejectedRow rejected = { names->str, .record = record->str, .record_length = record->len };
        if ((rejected.has_number = point->has_numbers))
            rejected.number =
                point->first_number + VALUES(int64_t, &batch->columns[batch->width - 1])[row];
        if (!rejected_add(point->quality->rejected, &rejected, err))
            return false;
    }
    point->quality->dropped += dropped;
    return true;
}

static bool check_rows(void *data, [[maybe_unused]] void **local, const Batch *batch, bool *keep,
                       Error *err)
{
    const Checkpoint *point = data;
    bool drops = false;
    for (int i = 0; i < point->rules.len; i++) {
        Rule *rule = point->rules.items[i];
        int64_t failed = count_violations(&batch->columns[i], batch->rows);
        rule->seen += batch->rows;
        rule->failed += failed;
        if (!failed || rule->expectation->action == VIOLATION_WARN ||
            (rule->expectation->action == VIOLATION_FAIL && point->quality->is_relaxed))
            continue;
        if (rule->expectation->action == VIOLATION_FAIL)
            return fail_update(point, batch, err);
        for (int64_t row = 0; row < batch->rows; row++)
            keep[row] &= !violates(&batch->columns[i], row);
        drops = true;
    }
    if (!point->view)
        point->quality->passed(point->quality->data, batch->rows);
    return !drops || drop_rows(point, batch, keep, err);
}

static bool drop_all(void *point, [[maybe_unused]] void **local, const Batch *batch, bool *keep,
                     Error *err)
{
    return drop_rows(point, batch, memset(keep, false, batch->rows), err);
}

/* An unbound AND of one or more conditions, which is shallow however many they are. */
static Expr *all_of(Arena *arena, Exprs terms)
{
    int half = terms.len / 2;
    return half ? CALL(arena, "and", all_of(arena, (Exprs){ terms.items, half }),
                       all_of(arena, (Exprs){ terms.items + half, terms.len - half }))
                : terms.items[0];
}

/* An unbound condition: the row passes every rule with that action. */
static Expr *passes_all(Arena *arena, const Plan *check, ViolationAction action)
{
    const Checkpoint *point = check->observer->data;
    Exprs passes = VEC_OF(arena, Exprs, expr_boolean(arena, true));
    for (int i = 0; i < point->rules.len; i++)
        if (point->rules.items[i]->expectation->action == action)
            PUSH(arena, passes, check->exprs.items[i]);
    return all_of(arena, passes);
}

static Expr *text_pairs(Arena *arena, Names texts)
{
    Exprs items = { 0 };
    EACH (text, texts)
        PUSH(arena, items, expr_string(arena, *text));
    return expr_call(arena, "map", items);
}

/* What drop_rows() does, as a plan. */
static bool reject_by_plan(Binder *binder, const Plan *check, Expr *dropped, Error *err)
{
    Arena *arena = binder->arena;
    const Checkpoint *point = check->observer->data;
    Exprs broken = VEC_OF(arena, Exprs, expr_string(arena, ", ")), members = { 0 };
    for (int i = 0; i < point->rules.len; i++) {
        const Expectation *rule = point->rules.items[i]->expectation;
        const char *name =
            point->view ? arena_printf(arena, "%s.%s", point->view, rule->name) : rule->name;
        if (rule->action == VIOLATION_DROP)
            PUSH(arena, broken,
                 CALL(arena, "case", observer_unless(arena, check->exprs.items[i]),
                      expr_string(arena, name)));
    }
    for (int i = 0; i < point->shown->fields.len; i++) {
        PUSH(arena, members, expr_string(arena, point->shown->fields.items[i].name));
        PUSH(arena, members, check->exprs.items[point->rules.len + i]);
    }
    Names style = VEC_OF(arena, Names, "ignoreNullFields", "false", "timestampFormat",
                         "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX", "timestampNTZFormat",
                         "yyyy-MM-dd'T'HH:mm:ss.SSSSSS");
    Expr *record =
        CALL(arena, "to_json", expr_call(arena, "named_struct", members), text_pairs(arena, style));
    Plan select = { PLAN_SELECT, .inputs = check->inputs, .condition = dropped,
                    .exprs = VEC_OF(arena, Exprs, expr_call(arena, "concat_ws", broken), record) };
    Plan *rows = bind_query(binder, &select, err);
    return rows && rejected_add_all(point->quality->rejected, rows, err);
}

/* One row: how many rows there are, are dropped and fail the update, and break each rule. */
static const Batch *count_verdicts(Binder *binder, const Plan *check, Expr *dropped, Expr *fails,
                                   Error *err)
{
    Arena *arena = binder->arena;
    const Checkpoint *point = check->observer->data;
    Exprs calls = VEC_OF(arena, Exprs, observer_count(arena), CALL(arena, "count_if", dropped),
                         CALL(arena, "count_if", fails));
    for (int i = 0; i < point->rules.len; i++)
        PUSH(arena, calls, CALL(arena, "count_if", observer_unless(arena, check->exprs.items[i])));
    Plan *counts = observer_groups(binder, check->inputs.items[0], (Exprs){ 0 }, calls, err);
    return counts ? exec_collect(arena, binder->session, counts, err) : NULL;
}

static Plan *check_by_plans(Binder *binder, const Plan *check, Error *err)
{
    enum { ROWS, DROPPED, FAILING, FIRST_RULE };
    Arena *arena = binder->arena;
    const Checkpoint *point = check->observer->data;
    Expr *dropped = observer_unless(arena, passes_all(arena, check, VIOLATION_DROP));
    Expr *fails = observer_unless(arena, passes_all(arena, check, VIOLATION_FAIL));
    const Batch *counts = count_verdicts(binder, check, dropped, fails, err);
    if (!counts ||
        (column_integer(&counts->columns[FAILING], 0) && !observer_show(binder, check, fails, err)))
        return NULL;
    int64_t rows = column_integer(&counts->columns[ROWS], 0);
    int64_t drops = column_integer(&counts->columns[DROPPED], 0);
    for (int i = 0; i < point->rules.len; i++) {
        point->rules.items[i]->seen += rows;
        point->rules.items[i]->failed += column_integer(&counts->columns[FIRST_RULE + i], 0);
    }
    if (!point->view)
        point->quality->passed(point->quality->data, rows);
    if (drops > FEW_DROPPED)
        point->quality->dropped += drops;
    Plan dropping = *check;
    dropping.observer = &(Observer){ drop_all, (void *)point, check->observer->details };
    return !drops || (drops > FEW_DROPPED ? reject_by_plan(binder, check, dropped, err)
                                          : observer_show(binder, &dropping, dropped, err))
               ? quality_silence(binder, check, err)
               : NULL;
}

/* A view that is read twice counts toward the same rules. */
static Rule *rule_for(Quality *quality, const char *dataset, const Expectation *expectation)
{
    EACH (rule, quality->rules)
        if ((*rule)->expectation == expectation)
            return *rule;
    Arena *arena = quality->arena;
    PUSH(arena, quality->rules, NEW(arena, Rule, dataset, expectation));
    return LAST(quality->rules);
}

static Expr *bind_rule(Binder *binder, Plan **rows, const Expectation *rule,
                       const Expectation *first, Error *err)
{
    for (const Expectation *earlier = first; earlier < rule; earlier++)
        if (name_equal(earlier->name, rule->name))
            return fail(err, "DUPLICATE_EXPECTATION", rule->span,
                        "two expectations of one dataset are named %s", rule->name);
    if (expr_any(rule->condition, expr_is_subquery, NULL)) {
        fail(err, "INVALID_EXPECTATION", rule->span, "the expectation %s has a subquery",
             rule->name);
        return error_hint(err, "Join the other table in the query, and check the joined column.");
    }
    Expr *condition = bind_condition(binder, rows, rule->condition, err);
    return condition ? condition : error_prefix(err, "in the expectation %s: ", rule->name);
}

/* Makes the verdicts that can stop a row further outputs of *rows, so that each is computed once.
 * Gives an unbound condition on those: the row breaks one of them. NULL if there are none. */
static Expr *compute_verdicts(Arena *arena, Plan **rows, Expectations expectations, Exprs verdicts)
{
    static const char name[] = "_lochan_verdict";
    Exprs passes = { 0 };
    for (int i = 0; i < verdicts.len; i++) {
        Expr *verdict = verdicts.items[i];
        if (expectations.items[i].action == VIOLATION_WARN)
            continue;
        if (passes.len) {
            PUSH(arena, (*rows)->exprs, verdict);
            PUSH(arena, (*rows)->outputs, attribute_new(arena, name, verdict->type));
        } else {
            *rows = plan_extend(arena, *rows, verdict, name);
        }
        verdicts.items[i] = expr_column(arena, LAST((*rows)->outputs));
        PUSH(arena, passes, verdicts.items[i]);
    }
    return passes.len ? CALL(arena, "not",
                             CALL(arena, "<=>", all_of(arena, passes), expr_boolean(arena, true)))
                      : NULL;
}

Plan *observe_faults(Binder *binder, Plan *rows, Exprs exprs, Expr *faulty, Attributes shown,
                     const Observer *observer, Error *err)
{
    Arena *arena = binder->arena;
    if (!(faulty = bind_expression(binder, rows, faulty, err)))
        return NULL;
    PUSH_ALL(arena, exprs, expr_columns(arena, shown));
    if (shown.len)
        PUSH(arena, exprs, faulty);
    return plan_observe(
        arena, rows, exprs,
        NEW(arena, Observer, observer->see, observer->data, shown.len, observer->by_plans));
}

static Plan *observe(Checkpoint *point, Binder *binder, Expectations expectations, Plan *rows,
                     Expr *exempt, Attributes shown, Error *err)
{
    Quality *quality = point->quality;
    Arena *arena = quality->arena;
    Attributes outputs = rows->outputs;
    Expr *yes = expr_boolean(arena, true);
    Exprs verdicts = { 0 };
    EACH (expectation, expectations) {
        Expr *verdict = bind_rule(binder, &rows, expectation, expectations.items, err);
        if (verdict && exempt)
            verdict = bind_expression(binder, rows, CALL(arena, "case", exempt, yes, verdict), err);
        if (!verdict)
            return NULL;
        PUSH(arena, verdicts, verdict);
        PUSH(arena, point->rules,
             rule_for(quality, point->view ? point->view : quality->flow->target, expectation));
    }
    Expr *faulty = compute_verdicts(arena, &rows, expectations, verdicts);
    point->shown = plan_schema(arena, &(Plan){ .outputs = shown });
    const Observer *observer = NEW(arena, Observer, check_rows, point, .by_plans = check_by_plans);
    rows = faulty ? observe_faults(binder, rows, verdicts, faulty, shown, observer, err)
                  : plan_observe(arena, rows, verdicts, observer);
    return !rows || rows->outputs.len == outputs.len ? rows : plan_keep(arena, rows, outputs);
}

Plan *quality_check_view(Quality *quality, Binder *binder, const char *view,
                         Expectations expectations, Plan *rows, Error *err)
{
    if (!expectations.len)
        return rows;
    Checkpoint *point = NEW(quality->arena, Checkpoint, quality, view);
    return observe(point, binder, expectations, rows, NULL, rows->outputs, err);
}

Plan *quality_check_table(Quality *quality, Binder *binder, Plan *rows, Expr *exempt,
                          Attributes shown, Error *err)
{
    Checkpoint *point = NEW(quality->arena, Checkpoint, quality);
    return observe(point, binder, quality->flow->table->expectations, rows, exempt, shown, err);
}

Plan *quality_silence(Binder *binder, const Plan *check, Error *err)
{
    return observer_keep(binder, check, passes_all(binder->arena, check, VIOLATION_DROP), err);
}

typedef struct Numbering {
    Arena *arena;
    int64_t first;
    bool (*is_numbered)(const Plan *, void *data);
    void *data;
} Numbering;

static bool drops_rows(const Plan *node)
{
    const Checkpoint *point =
        node->observer && node->observer->see == check_rows ? node->observer->data : NULL;
    for (int i = 0; point && node->observer->details && i < point->rules.len; i++)
        if (point->rules.items[i]->expectation->action == VIOLATION_DROP)
            return true;
    return false;
}

static Plan *number_checkpoint(Plan *node, void *data)
{
    const Numbering *numbering = data;
    Arena *arena = numbering->arena;
    if (!drops_rows(node) || !numbering->is_numbered(node->inputs.items[0], numbering->data))
        return NULL;
    Checkpoint *point = arena_copy(arena, node->observer->data, sizeof *point);
    point->has_numbers = true;
    point->first_number = numbering->first;
    Observer *observer = arena_copy(arena, node->observer, sizeof *observer);
    observer->data = point;
    observer->details++;
    node = plan_copy(arena, node);
    node->observer = observer;
    node->inputs.items[0] = rows_rewrite(arena, node->inputs.items[0], number_checkpoint, data);
    Expr *faulty = LAST(node->exprs);
    LAST(node->exprs) = expr_column(arena, plan_expose_arrival(arena, &node->inputs.items[0]));
    PUSH(arena, node->exprs, faulty);
    return node;
}

Plan *quality_number_rows(Quality *quality, Plan *rows, int64_t first,
                          bool (*is_numbered)(const Plan *, void *data), void *data)
{
    return rows_rewrite(quality->arena, rows, number_checkpoint,
                        &(Numbering){ quality->arena, first, is_numbered, data });
}

void quality_relax(Quality *quality)
{
    quality->is_relaxed = true;
}

const char *quality_text(const Quality *quality)
{
    GString *text = arena_string(quality->arena);
    EACH (rule, quality->rules) {
        const Expectation *expectation = (*rule)->expectation;
        g_string_append_printf(text, "%s %d %s\n", expectation->name, expectation->action,
                               expectation->text);
    }
    return text->str;
}

void quality_start(Quality *quality, RejectedRows *rejected)
{
    quality->rejected = rejected;
}

void quality_report(const Quality *quality, FlowResult *result)
{
    result->rows_dropped = quality->dropped;
    EACH (rule, quality->rules) {
        const Expectation *expectation = (*rule)->expectation;
        PUSH(quality->arena, result->expectations,
             (ExpectationCount){ (*rule)->dataset, expectation->name, expectation->action,
                                 (*rule)->seen - (*rule)->failed, (*rule)->failed });
    }
}
