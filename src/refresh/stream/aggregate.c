/* The stateful operator for GROUP BY. Every case is one of windows over panes: without a window,
 * the event time among the keys is a window of one microsecond, and no event time is one endless
 * pane. */
#include "base/calendar.h"
#include "bind/function.h"
#include "bind/time_window.h"
#include "exec/exec.h"
#include "refresh/pane/accumulator_calls.h"
#include "refresh/pane/partials.h"
#include "refresh/pane/windows.h"
#include "refresh/stream/event_time.h"
#include "refresh/stream/operator.h"

typedef struct StreamAggregate {
    Exprs keys;         /* over the input, less the window */
    Attributes scanned; /* the outputs of the scan of windows */
    Exprs outputs;      /* the node's, over those */
    AccumulatorCalls calls;
    Attribute *first, *end; /* among `scanned`: the windows of a span */
    Attribute *number;      /* of a row's window */

    Attribute *window; /* the key that panes stand in for, or NULL */
    TimeWindow shape;  /* its `time` is NULL if there is none */
    bool closes;       /* whether the watermark ends groups */
    Attribute *set;    /* the position of a row's grouping set, if there are any */

    PaneGrid grid;
    PaneWindows windows;
} StreamAggregate;

static bool matches(const Plan *node)
{
    return node->kind == PLAN_AGGREGATE;
}

/* The plan without the step that repeats each row for its windows, and with the hidden column
 * `time` in place of the window. NULL if anything else needs the window. */
static Plan *without_windows(Arena *arena, const Plan *plan, Attribute *window, Attribute *time,
                             TimeWindow *shape)
{
    if (plan->kind == PLAN_GENERATE && LAST(plan->outputs)->id == window->id &&
        time_window_shape(plan->exprs.items[0], shape)) {
        Plan *rows = plan_extend(arena, plan->inputs.items[0], shape->time, "");
        LAST(rows->outputs) = time;
        return plan_hide_last(arena, rows);
    }
    if (plan->kind != PLAN_PROJECT || plan->arrival)
        return NULL;
    Plan *rows =
        NEW(arena, Plan, PLAN_PROJECT, plan->span, .hidden = VEC_OF(arena, Attributes, time));
    for (int i = 0; i < plan->outputs.len; i++)
        if (plan->outputs.items[i]->id != window->id) {
            PUSH(arena, rows->outputs, plan->outputs.items[i]);
            PUSH(arena, rows->exprs, plan->exprs.items[i]);
        }
    EACH (column, plan->hidden)
        if ((*column)->id != window->id)
            PUSH(arena, rows->hidden, *column);
    PUSH(arena, rows->inputs, without_windows(arena, plan->inputs.items[0], window, time, shape));
    return LAST(rows->inputs) && !plan_any_expr(rows, expr_is_attribute, window) ? rows : NULL;
}

static void find_window(Arena *arena, const Plan *node, StreamAggregate *self)
{
    EACH (key, node->keys) {
        Attribute *column = (*key)->attribute;
        if (node->grouping_sets.len || column->type->kind != T_STRUCT ||
            plan_any_expr(&(Plan){ .exprs = node->exprs }, expr_is_attribute, column))
            continue;
        Attribute *time = attribute_new(arena, "", column->type->fields.items[0].type);
        TimeWindow shape;
        if (without_windows(arena, node->inputs.items[0], column, time, &shape)) {
            self->window = column;
            self->shape = shape;
            self->shape.time = expr_column(arena, time);
            return;
        }
    }
}

/* Whether a row's grouping set has the key. */
static Expr *is_grouped_by(const Operator *op, const Attribute *set, const Expr *key, Error *err)
{
    Arena *arena = op->binder->arena;
    Exprs args = VEC_OF(arena, Exprs, expr_column(arena, (Attribute *)set));
    for (int i = 0; i < op->node->grouping_sets.len; i++)
        if (exprs_find(op->node->grouping_sets.items[i], key) >= 0)
            PUSH(arena, args, expr_integer(arena, set->type, i));
    return function_call(op->binder, "in", args, err);
}

static Expr *within_sets(const Operator *op, const Expr *key, Expr *value, Error *err)
{
    const StreamAggregate *self = op->self;
    return self->set
               ? FUNCTION(op->binder, err, "case", is_grouped_by(op, self->set, key, err), value)
               : value;
}

static bool find_event_time(Operator *op, Error *err)
{
    StreamAggregate *self = op->self;
    const Plan *node = op->node;
    const Expr *found = NULL;
    EACH (key, node->keys) {
        if (op->mode == OUTPUT_COMPLETE ||
            !event_time_source(node->inputs.items[0], (*key)->attribute))
            continue;
        if (found)
            return fail(err, "MULTIPLE_EVENT_TIME_COLUMNS", node->span,
                        "a streaming aggregate can group by only one event time, not by `%s` and "
                        "`%s`",
                        found->attribute->name, (*key)->attribute->name);
        found = *key;
    }
    if (!found && op->mode == OUTPUT_APPEND) {
        fail(err, OUTPUT_MODE_ERROR, node->span,
             "the append output mode does not allow a streaming aggregate without a WATERMARK on "
             "one of its keys, since no group would ever be final");
        return error_hint(err, "Group by window() of the column that has the watermark, or use "
                               "the update or complete mode or a materialized view.");
    }
    self->closes = found;
    if (found && found->attribute != self->window) {
        self->window = NULL;
        Expr *time = within_sets(op, found, event_time_of(op->binder, found->attribute), err);
        self->shape = (TimeWindow){ time, .width = 1, .slide = 1 };
        return time;
    }
    return true;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static void lay_grid(StreamAggregate *self)
{
    TimeWindow shape = self->shape;
    int64_t length = common_divisor(shape.width, shape.slide);
    self->grid = (PaneGrid){ shape.start, length, .keeps_null = !self->window };
    self->windows = (PaneWindows){ &self->calls.layout, .slide = length ? shape.slide / length : 1,
                                   .width = length ? shape.width / length : 1 };
}

static bool plan_keys(Operator *op, Error *err)
{
    Arena *arena = op->binder->arena;
    StreamAggregate *self = op->self;
    self->number = self->first = attribute_new(arena, "", type_of(T_LONG));
    self->end = attribute_new(arena, "", type_of(T_LONG));
    if (self->shape.width > self->shape.slide)
        self->number = attribute_new(arena, "", type_of(T_LONG));
    EACH (key, op->node->keys) {
        if ((*key)->attribute == self->window) {
            PUSH(arena, self->outputs,
                 time_window_numbered(arena, self->shape, (*key)->type,
                                      expr_column(arena, self->number)));
            continue;
        }
        PUSH(arena, self->keys, within_sets(op, *key, *key, err));
        PUSH(arena, op->stored[0], (*key)->attribute ?: attribute_new(arena, "", (*key)->type));
        PUSH(arena, self->scanned, attribute_new(arena, "", (*key)->type));
        PUSH(arena, self->outputs, expr_column(arena, LAST(self->scanned)));
    }
    if (self->set) {
        PUSH(arena, self->keys, expr_column(arena, self->set));
        PUSH(arena, self->scanned, self->set);
    }
    PUSH(arena, self->scanned, self->first);
    PUSH(arena, self->scanned, self->end);
    return !err->code;
}

static Expr *plan_call(Operator *op, const Expr *call, Error *err)
{
    Arena *arena = op->binder->arena;
    StreamAggregate *self = op->self;
    if (!self->set || strcmp(call->function->name, "grouping") != 0)
        return accumulate_call(&self->calls, call, err);
    return FUNCTION(op->binder, err, "if", is_grouped_by(op, self->set, call->args.items[0], err),
                    expr_integer(arena, call->type, 0), expr_integer(arena, call->type, 1));
}

static const char *describe(const Operator *op)
{
    Arena *arena = op->binder->arena;
    const StreamAggregate *self = op->self;
    GString *text = g_string_append(arena_string(arena), "keys (");
    EACH (key, self->keys)
        g_string_append_printf(text, "%s%s", key == self->keys.items ? "" : ", ",
                               type_name(arena, (*key)->type));
    g_string_append_c(text, ')');
    if (self->window)
        g_string_append_printf(
            text, ", window (%" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ")",
            self->shape.width, self->shape.slide, self->shape.start);
    g_string_append(text, self->closes ? ", watermarked" : "");
    g_string_append(text, op->mode == OUTPUT_APPEND ? ", appending" : "");
    g_string_append(text, accumulator_calls_describe(&self->calls));
    return text->str;
}

static bool prepare(Operator *op, Error *err)
{
    Arena *arena = op->binder->arena;
    const Plan *node = op->node;
    StreamAggregate *self = op->self = NEW(
        arena, StreamAggregate, .calls = { op->binder, node->inputs.items[0], op->batch_number },
        .set = node->grouping_sets.len ? attribute_new(arena, "", type_of(T_INT)) : NULL);
    find_window(arena, node, self);
    if (!find_event_time(op, err) || !plan_keys(op, err))
        return false;
    lay_grid(self);
    EACH (call, node->exprs) {
        PUSH(arena, self->outputs, plan_call(op, *call, err));
        if (!LAST(self->outputs))
            return false;
    }
    PUSH_ALL(arena, self->scanned, self->calls.results);
    op->layout = describe(op);
    if (!pane_partials_suit(&self->calls.layout))
        op->needs_every_row = "a streaming aggregate that Spark cannot compute in parts";
    return true;
}

/* The first window that the watermark has not closed. */
static int64_t first_open(const StreamAggregate *self, int64_t watermark)
{
    if (!self->closes)
        return INT64_MIN;
    TimeWindow shape = self->shape;
    return self->window ? floor_div(watermark - shape.start - shape.width, shape.slide) + 1
                        : MIN(watermark, PANE_LIMIT - 1) + 1;
}

static Plan *repeat_for_sets(const Operator *op, Plan *rows, Error *err)
{
    Arena *arena = op->binder->arena;
    Attribute *set = ((const StreamAggregate *)op->self)->set;
    Exprs positions = { 0 };
    for (int i = 0; i < op->node->grouping_sets.len; i++)
        PUSH(arena, positions, expr_integer(arena, set->type, i));
    Expr *generator =
        FUNCTION(op->binder, err, "explode", function_call(op->binder, "array", positions, err));
    return generator ? plan_generate(arena, rows, generator, VEC_OF(arena, Attributes, set)) : NULL;
}

/* Hides the columns that the expressions do not read, so that they need not be parsed. */
static Plan *hide_unread(Arena *arena, Plan *rows, Exprs exprs, const Expr *time)
{
    Attributes read = { 0 }, hidden = VEC_COPY(arena, rows->hidden);
    EACH (column, rows->outputs)
        if (plan_any_expr(&(Plan){ .exprs = exprs }, expr_is_attribute, *column) ||
            expr_any(time, expr_is_attribute, *column))
            PUSH(arena, read, *column);
        else
            PUSH(arena, hidden, *column);
    rows = plan_keep(arena, rows, read);
    rows->hidden = hidden;
    return rows;
}

static Exprs intake_values(Arena *arena, const StreamAggregate *self)
{
    Exprs values = { 0 };
    if (self->shape.time)
        PUSH(arena, values, self->shape.time);
    PUSH_ALL(arena, values, self->keys);
    PUSH_ALL(arena, values, accumulator_calls_arguments(&self->calls));
    return values;
}

static bool absorb(Operator *op, Plans inputs, Error *err)
{
    Arena *arena = op->binder->arena;
    StreamAggregate *self = op->self;
    Plan *rows = inputs.items[0];
    TimeWindow shape = self->shape, written = self->shape;
    if (self->window)
        rows = without_windows(arena, rows, self->window, shape.time->attribute, &written);
    rows = accumulator_calls_input(&self->calls, rows);
    if (self->set && !(rows = repeat_for_sets(op, rows, err)))
        return false;
    Exprs values = intake_values(arena, self);
    if (self->closes) {
        /* Before there is a watermark only times before 1970 are late. */
        if (op->late_until == 0)
            rows = hide_unread(arena, rows, values, written.time);
        int64_t open_from = first_open(self, op->late_until) * shape.slide + shape.start;
        rows = operator_drop_late(op, rows, shape.time, open_from - 1);
    }
    const CellLayout *layout = &self->calls.layout;
    if (op->binder->session->remote) {
        const PanePartials *partials =
            pane_partials(op->binder, rows, shape.time, self->grid, self->keys, layout, err);
        if (!partials)
            return false;
        rows = partials->rows;
        values = partials->values;
        layout = &partials->layout;
    }
    PaneIntake *intake =
        pane_intake_new(arena, op->binder->session, layout, self->grid, self->keys.len);
    self->windows.intake = intake;
    self->windows.state = op->state;
    return exec_drain(op->binder->session,
                      plan_observe(arena, rows, values, pane_intake_observer(intake)), err);
}

/* The node's outputs, less the window if it is not known yet. */
static Plan *project_outputs(const Operator *op, Plan *spans, const Attribute *left_out)
{
    Arena *arena = op->binder->arena;
    const StreamAggregate *self = op->self;
    Plan *rows = NEW(arena, Plan, PLAN_PROJECT, op->node->span, VEC_OF(arena, Plans, spans));
    for (int i = 0; i < self->outputs.len; i++)
        if (!left_out || op->node->outputs.items[i]->id != left_out->id) {
            PUSH(arena, rows->outputs, op->node->outputs.items[i]);
            PUSH(arena, rows->exprs, self->outputs.items[i]);
        }
    return rows;
}

/* Results are finished and filtered once for each span, before it becomes a row for each window. */
static Plan *spread_spans(const Operator *op, Plan *spans)
{
    static const Function numbers = { "window_numbers",
                                      .sql = "list_transform(range($1, $2), lambda n: {'f0': n})" };
    Arena *arena = op->binder->arena;
    const StreamAggregate *self = op->self;
    Plan *rows = project_outputs(op, spans, self->window);
    rows->hidden = VEC_OF(arena, Attributes, self->first, self->end);
    for (int i = 0; i < op->filters.len; i++) {
        if (expr_any(op->filters.items[i], expr_is_attribute, self->window))
            break;
        rows = plan_filter(arena, rows, op->filters.items[i]);
    }
    Expr *first = expr_column(arena, self->first), *end = expr_column(arena, self->end);
    if (self->number != self->first) {
        const Type *element = type_struct(arena, VEC_OF(arena, Fields, { "", first->type }));
        rows = plan_generate(arena, rows,
                             APPLY(arena, &numbers, type_array(arena, element), first, end),
                             VEC_OF(arena, Attributes, self->number));
    }
    rows = project_outputs(op, rows, NULL);
    for (int i = 0; i < rows->outputs.len; i++)
        if (rows->outputs.items[i]->id != self->window->id)
            rows->exprs.items[i] = expr_column(arena, rows->outputs.items[i]);
    return rows;
}

static Plan *emit(Operator *op, [[maybe_unused]] Error *err)
{
    Arena *arena = op->binder->arena;
    const StreamAggregate *self = op->self;
    PaneWindows windows = self->windows;
    windows.first = first_open(self, op->late_until);
    windows.last = op->mode == OUTPUT_APPEND ? first_open(self, op->evict_until) - 1 : INT64_MAX;
    windows.only_changed = op->mode == OUTPUT_UPDATE;
    windows.is_global = !op->node->keys.len && !self->set;
    Plan *spans = pane_windows_scan(arena, &windows, self->scanned);
    return self->window ? spread_spans(op, spans) : project_outputs(op, spans, NULL);
}

static bool settle(Operator *op, Error *err)
{
    const StreamAggregate *self = op->self;
    int64_t first = first_open(self, op->evict_until);
    return pane_windows_settle(&self->windows, self->closes ? first * self->windows.slide : first,
                               err);
}

const OperatorKind aggregate_operator = { "an aggregate", matches, prepare, absorb, emit, settle };
