#include "plan/plan.h"

#include "plan/definition.h"

Plan *plan_copy(Arena *arena, const Plan *plan)
{
    Plan *copy = arena_copy(arena, plan, sizeof *plan);
    copy->inputs = VEC_COPY(arena, copy->inputs);
    copy->outputs = VEC_COPY(arena, copy->outputs);
    copy->hidden = VEC_COPY(arena, copy->hidden);
    copy->exprs = VEC_COPY(arena, copy->exprs);
    copy->keys = VEC_COPY(arena, copy->keys);
    copy->order = VEC_COPY(arena, copy->order);
    return copy;
}

const Type *plan_schema(Arena *arena, const Plan *plan)
{
    Fields fields = { 0 };
    EACH (output, plan->outputs) {
        PUSH(arena, fields, (Field){ (*output)->name, (*output)->type });
        if ((*output)->char_length)
            LAST(fields).metadata =
                arena_printf(arena, "{" CHAR_DECLARATION "%d)\"}", (*output)->char_length);
    }
    return type_struct(arena, fields);
}

Attribute *plan_output(const Plan *plan, const char *name)
{
    EACH (output, plan->outputs)
        if (name_equal((*output)->name, name))
            return *output;
    return NULL;
}

Plan *plan_scan(Arena *arena, const Type *schema, Scan *scan)
{
    Plan *plan = NEW(arena, Plan, .kind = PLAN_SCAN, .scan = scan);
    EACH (field, schema->fields) {
        PUSH(arena, plan->outputs, attribute_new(arena, field->name, field->type));
        LAST(plan->outputs)->char_length = field_char_length(field);
        LAST(plan->outputs)->declared = arena_copy(arena, field, sizeof *field);
    }
    scan->arrival = attribute_new(arena, ARRIVAL_COLUMN, type_of(T_LONG));
    return plan;
}

Plan *plan_rows(Arena *arena, const Type *schema, const Batch *rows)
{
    return plan_scan(arena, schema, NEW(arena, Scan, .name = "rows", .rows = rows));
}

Plan *plan_file_function(Arena *arena, const char *name, Names paths, Options options)
{
    Plan *call = NEW(arena, Plan, PLAN_TABLE_FUNCTION, .name = name);
    EACH (path, paths)
        PUSH(arena, call->exprs, expr_string(arena, *path));
    EACH (option, options)
        PUSH(arena, call->exprs,
             NEW(arena, Expr, .kind = EXPR_NAMED, .name = option->key,
                 .args = VEC_OF(arena, Exprs, expr_string(arena, option->value))));
    return call;
}

Plan *plan_above(Arena *arena, PlanKind kind, Plan *input)
{
    return NEW(arena, Plan, .kind = kind, .span = input->span,
               .inputs = VEC_OF(arena, Plans, input), .outputs = VEC_COPY(arena, input->outputs),
               .hidden = VEC_COPY(arena, input->hidden));
}

Plan *plan_project(Arena *arena, Plan *input, Exprs exprs, Names names)
{
    Plan *plan = plan_above(arena, PLAN_PROJECT, input);
    plan->exprs = exprs;
    plan->outputs.len = plan->hidden.len = 0;
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < exprs.len; i++) {
        Attribute *same = exprs.items[i]->kind == EXPR_COLUMN ? exprs.items[i]->attribute : NULL;
        if (same && strcmp(same->name, names.items[i]) != 0)
            same = NULL;
        bool is_repeat = same && !g_hash_table_add(kept, GINT_TO_POINTER(same->id));
        Attribute *output =
            same && !is_repeat ? same : attribute_new(arena, names.items[i], exprs.items[i]->type);
        if (is_repeat)
            output->twin = same->id;
        if (output != same && exprs.items[i]->kind == EXPR_COLUMN)
            output->char_length = exprs.items[i]->attribute->char_length;
        PUSH(arena, plan->outputs, output);
    }
    return plan;
}

Plan *plan_keep(Arena *arena, Plan *input, Attributes outputs)
{
    Names names = { 0 };
    EACH (output, outputs)
        PUSH(arena, names, (*output)->name);
    return plan_project(arena, input, expr_columns(arena, outputs), names);
}

Plan *plan_extend(Arena *arena, Plan *input, Expr *expr, const char *name)
{
    Plan *plan = plan_keep(arena, input, input->outputs);
    plan->hidden = VEC_COPY(arena, input->hidden);
    PUSH(arena, plan->exprs, expr);
    PUSH(arena, plan->outputs, attribute_new(arena, name, expr->type));
    return plan;
}

Plan *plan_rename(Arena *arena, Plan *input)
{
    Plan *plan = plan_keep(arena, input, input->outputs);
    EACH (output, plan->outputs)
        *output = attribute_new(arena, (*output)->name, (*output)->type);
    return plan;
}

Plan *plan_hide_last(Arena *arena, Plan *plan)
{
    Plan *shorter =
        plan_keep(arena, plan, (Attributes){ plan->outputs.items, plan->outputs.len - 1 });
    shorter->hidden = VEC_COPY(arena, plan->hidden);
    PUSH(arena, shorter->hidden, LAST(plan->outputs));
    return shorter;
}

Plan *plan_filter(Arena *arena, Plan *input, Expr *condition)
{
    Plan *plan = plan_above(arena, PLAN_FILTER, input);
    plan->condition = condition;
    return plan;
}

Plan *plan_join(Arena *arena, JoinKind join, Plan *left, Plan *right, Expr *condition)
{
    Plan *plan = plan_above(arena, PLAN_JOIN, left);
    PUSH(arena, plan->inputs, right);
    plan->join = join;
    plan->condition = condition;
    if (join != JOIN_SEMI && join != JOIN_ANTI) {
        PUSH_ALL(arena, plan->outputs, right->outputs);
        PUSH_ALL(arena, plan->hidden, right->hidden);
    }
    return plan;
}

Plan *plan_union(Arena *arena, Plans inputs)
{
    Plan *plan = plan_above(arena, PLAN_SET, inputs.items[0]);
    plan->inputs = inputs;
    plan->hidden.len = 0;
    EACH (output, plan->outputs)
        *output = attribute_new(arena, (*output)->name, (*output)->type);
    return plan;
}

Plan *plan_aggregate(Arena *arena, Plan *input, Attributes keys)
{
    return NEW(arena, Plan, .kind = PLAN_AGGREGATE, .span = input->span,
               .inputs = VEC_OF(arena, Plans, input), .outputs = VEC_COPY(arena, keys),
               .keys = expr_columns(arena, keys));
}

Expr *plan_aggregate_output(Arena *arena, Plan *node, Expr *call)
{
    int position = node->keys.len + expr_intern(arena, &node->exprs, call);
    if (position == node->outputs.len)
        PUSH(arena, node->outputs, attribute_new(arena, call->name, call->type));
    return expr_column(arena, node->outputs.items[position]);
}

Plan *plan_observe(Arena *arena, Plan *input, Exprs exprs, const Observer *observer)
{
    Plan *plan = plan_above(arena, PLAN_OBSERVE, input);
    plan->exprs = exprs;
    plan->observer = observer;
    return plan;
}

static bool any_of(Exprs exprs, bool (*test)(const Expr *, void *data), void *data)
{
    EACH (expr, exprs)
        if (expr_any(*expr, test, data))
            return true;
    return false;
}

bool plan_any_expr(const Plan *plan, bool (*test)(const Expr *, void *data), void *data)
{
    EACH (row, plan->rows)
        if (any_of(*row, test, data))
            return true;
    Expr *singles[] = { plan->condition, plan->having, plan->qualify, plan->limit, plan->offset };
    return any_of(plan->exprs, test, data) || any_of(plan->keys, test, data) ||
           any_of(plan->order, test, data) ||
           any_of((Exprs){ singles, G_N_ELEMENTS(singles) }, test, data);
}

typedef struct PlanTest {
    bool (*test)(const Plan *, void *data);
    void *data;
} PlanTest;

static bool test_subquery(const Expr *expr, void *data)
{
    const PlanTest *search = data;
    return expr->query && plan_any(expr->query, search->test, search->data);
}

bool plan_any(const Plan *plan, bool (*test)(const Plan *, void *data), void *data)
{
    if (test(plan, data))
        return true;
    EACH (input, plan->inputs)
        if (plan_any(*input, test, data))
            return true;
    return plan_any_expr(plan, test_subquery, &(PlanTest){ test, data });
}

static bool node_has_flag(const Plan *plan, void *flags)
{
    return plan_any_expr(plan, expr_has_flag, flags);
}

bool plan_has(const Plan *plan, unsigned flags)
{
    return plan_any(plan, node_has_flag, &flags);
}

bool plan_is_observer(const Plan *plan, [[maybe_unused]] void *unused)
{
    return plan->kind == PLAN_OBSERVE;
}

static bool is_stream(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->streaming || (plan->scan && plan->scan->streaming);
}

bool plan_is_streaming(const Plan *plan)
{
    return plan_any(plan, is_stream, NULL);
}

typedef struct ScanList {
    Arena *arena;
    Scans scans;
} ScanList;

static bool collect_scan(const Plan *plan, void *data)
{
    ScanList *list = data;
    if (plan->scan)
        PUSH(list->arena, list->scans, plan->scan);
    return false;
}

Scans plan_scans(Arena *arena, const Plan *plan)
{
    ScanList list = { arena };
    plan_any(plan, collect_scan, &list);
    return list.scans;
}
