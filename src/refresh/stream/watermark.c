/* Each input keeps the greatest time of each day that the batch has rows in. That is enough to tell
 * a few timestamps far in the future from a stream that has simply gone on. */
#include "refresh/stream/watermark.h"

#include "base/datetime.h"
#include "base/json.h"
#include "bind/function.h"
#include "exec/remote_observer.h"
#include "refresh/expectations.h"
#include "refresh/mend/origin_notes.h"
#include "refresh/stream/event_time.h"

#define POLICY_SETTING "spark.sql.streaming.multipleWatermarkPolicy"

/* A gap in event time, beyond the delay, that is taken for a jump; or a lead over the clock. */
#define JUMP_GAP (7 * MICROS_PER_DAY)
#define JUMP_LEAD MICROS_PER_HOUR

enum { RECENT_DAYS = 64 };

typedef struct Day {
    int64_t number, greatest, rows;
} Day;

typedef struct Input {
    Watermarks *watermarks;
    Observer observer;
    Expr *time;
    int64_t delay;
    GHashTable *days; /* by number */
    int64_t greatest;
} Input;

/* The watermark was taken from about `from` to `to` by an event that looks wrong. */
typedef struct Jump {
    int64_t from, to, event;
    int64_t cost; /* rows that were late, and would not have been */
} Jump;

struct Watermarks {
    Binder *binder;
    const Flow *flow;
    const json_object *saved;
    VEC(Input *) inputs;
    Jump jump; /* that is in force, if it has a `to` */
    FlowBatch *batch;
    RejectedRows *rejected;
    _Atomic int64_t late, late_by_jump;
    GMutex lock; /* over the inputs' days and greatest times */
};

Watermarks *watermarks_new(Binder *binder, const Flow *flow, const json_object *saved)
{
    const json_object *jump = json_member(saved, "jump");
    Watermarks *watermarks =
        NEW(binder->arena, Watermarks, binder, flow, saved,
            .jump = { json_integer(jump, "from", 0), json_integer(jump, "to", 0),
                      json_integer(jump, "event", 0), json_integer(jump, "cost", 0) });
    g_mutex_init(&watermarks->lock);
    OWN(binder->arena, &watermarks->lock, g_mutex_clear);
    return watermarks;
}

static void note_day(Input *input, const Day *day)
{
    if (!day->rows)
        return;
    G_MUTEX_AUTO_LOCK(&input->watermarks->lock, locked);
    input->greatest = MAX(input->greatest, day->greatest);
    Day *known = g_hash_table_lookup(input->days, day);
    if (known)
        *known = (Day){ day->number, MAX(known->greatest, day->greatest), known->rows + day->rows };
    else
        g_hash_table_add(input->days, g_memdup2(day, sizeof *day));
}

static bool see_times(void *data, [[maybe_unused]] void **local, const Batch *batch,
                      [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    Day days[RECENT_DAYS] = { 0 };
    for (int64_t row = 0; row < batch->rows; row++) {
        int64_t time = VALUES(int64_t, batch->columns)[row];
        if (column_is_null(batch->columns, row) || time < 0)
            continue;
        int64_t number = (uint64_t)time / MICROS_PER_DAY;
        Day *day = &days[number & (RECENT_DAYS - 1)];
        if (day->number != number) {
            note_day(data, day);
            *day = (Day){ number };
        }
        day->greatest = MAX(day->greatest, time);
        day->rows++;
    }
    for (int i = 0; i < RECENT_DAYS; i++)
        note_day(data, &days[i]);
    return true;
}

static Plan *see_times_by_plans(Binder *binder, const Plan *node, Error *err)
{
    Arena *arena = binder->arena;
    Expr *time = node->exprs.items[0];
    Expr *day = FUNCTION(binder, err, "div", FUNCTION(binder, err, "unix_micros", time),
                         expr_integer(arena, type_of(T_LONG), MICROS_PER_DAY));
    Exprs calls = VEC_OF(arena, Exprs, CALL(arena, "max", time), observer_count(arena));
    Plan *input = node->inputs.items[0];
    Plan *days = day ? observer_groups(binder, input, VEC_OF(arena, Exprs, day), calls, err) : NULL;
    if (days)
        days = plan_keep(arena, days, (Attributes){ days->outputs.items + 1, calls.len });
    return days && observer_repeat(binder, node, days, err) ? input : NULL;
}

int watermarks_add(Watermarks *watermarks, const Plan *node, Exprs filters, Error *err)
{
    Binder *binder = watermarks->binder;
    Arena *arena = binder->arena;
    Input *input = NEW(arena, Input, watermarks, .time = node->exprs.items[0]);
    input->observer = (Observer){ see_times, input, .by_plans = see_times_by_plans };
    input->days = OWN(arena, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                      g_hash_table_unref);
    Expr *counts = filters.len ? filters.items[0] : NULL;
    for (int i = 1; i < filters.len; i++)
        counts = FUNCTION(binder, err, "and", counts, filters.items[i]);
    if (filters.len)
        input->time = FUNCTION(binder, err, "case", counts, input->time);
    if (!input->time || !event_time_delay(binder, node, &input->delay, err))
        return -1;
    PUSH(arena, watermarks->inputs, input);
    return watermarks->inputs.len - 1;
}

/* The greatest time of the input's earlier batches, unless the query now has other inputs. */
static int64_t greatest_before(const Watermarks *watermarks, int position)
{
    const json_object *times = json_member(watermarks->saved, "greatest");
    bool fits = json_length(times) == (size_t)watermarks->inputs.len;
    return fits ? json_object_get_int64(json_object_array_get_idx(times, position)) : 0;
}

static int64_t greatest_time(const Watermarks *watermarks, int position)
{
    return MAX(greatest_before(watermarks, position), watermarks->inputs.items[position]->greatest);
}

static int64_t watermark_after(const Input *input, int64_t time)
{
    return time - time % MICROS_PER_MILLI - input->delay;
}

int64_t watermarks_last(const Watermarks *watermarks)
{
    return json_integer(watermarks->saved, "next", 0);
}

int64_t watermarks_reached(const Watermarks *watermarks)
{
    const char *policy = options_get(watermarks->flow->session->conf, POLICY_SETTING);
    bool follows_fastest = policy && name_equal(policy, "max");
    int64_t reached = 0;
    for (int i = 0; i < watermarks->inputs.len; i++) {
        int64_t own = watermark_after(watermarks->inputs.items[i], greatest_time(watermarks, i));
        reached = !i ? own : follows_fastest ? MAX(reached, own) : MIN(reached, own);
    }
    return MAX(reached, watermarks_last(watermarks));
}

void watermarks_start(Watermarks *watermarks, FlowBatch *batch, RejectedRows *rejected)
{
    watermarks->batch = batch;
    watermarks->rejected = rejected;
}

Plan *watermarks_observe(Watermarks *watermarks, int position, Plan *input)
{
    Arena *arena = watermarks->binder->arena;
    const Input *own = watermarks->inputs.items[position];
    return plan_observe(arena, input, VEC_OF(arena, Exprs, own->time), &own->observer);
}

static const char *time_text(const Watermarks *watermarks, int64_t time)
{
    char text[DATETIME_TEXT_MAX];
    int length = timestamp_format(text, time, watermarks->flow->session->zone);
    return arena_strndup(watermarks->binder->arena, text, length);
}

typedef struct LateCheck {
    Watermarks *watermarks;
    int64_t until;
    const Type *shown;
    const char *reason, *jump_reason;
} LateCheck;

static bool reject_row(const LateCheck *check, const char *reason, const Batch *batch, int64_t row,
                       Error *err)
{
    const Watermarks *watermarks = check->watermarks;
    g_autoptr(GString) record = g_string_new(NULL);
    quality_append_row(record, watermarks->flow->session, check->shown, batch->columns + 1, row);
    RejectedRow rejected = { reason, .record = record->str, .record_length = record->len };
    if ((rejected.has_number = batch->width > 1 + check->shown->fields.len))
        rejected.number = notes_first_number(watermarks->batch) +
                          VALUES(int64_t, &batch->columns[batch->width - 1])[row];
    return !watermarks->rejected || rejected_add(watermarks->rejected, &rejected, err);
}

/* Lets `observer`, whose data is a LateCheck, see `first`, the columns to show, and once rows can
 * be late, any number that they have. */
static Plan *check_rows(Arena *arena, Plan *input, Expr *first, const Observer *observer)
{
    Attributes shown = { 0 };
    EACH (column, input->outputs)
        if (*(*column)->name) /* the others are computed keys */
            PUSH(arena, shown, *column);
    LateCheck *check = observer->data;
    check->shown = plan_schema(arena, &(Plan){ .outputs = shown });
    Exprs seen = VEC_OF(arena, Exprs, first);
    PUSH_ALL(arena, seen, expr_columns(arena, shown));
    Attribute *number = check->until > 0 && check->watermarks->rejected
                            ? notes_expose(check->watermarks->batch, &input)
                            : NULL;
    if (number)
        PUSH(arena, seen, expr_column(arena, number));
    return plan_observe(arena, input, seen, observer);
}

static bool drop_late_rows(void *data, [[maybe_unused]] void **local, const Batch *batch,
                           bool *keep, Error *err)
{
    const LateCheck *check = data;
    Watermarks *watermarks = check->watermarks;
    const int64_t *times = batch->columns->values;
    for (int64_t row = 0; row < batch->rows; row++) {
        if (G_LIKELY(times[row] > check->until) || column_is_null(batch->columns, row))
            continue;
        keep[row] = false;
        bool is_by_jump = watermarks->jump.to && times[row] > watermarks->jump.from;
        watermarks->late++;
        watermarks->late_by_jump += is_by_jump;
        if (!reject_row(check, is_by_jump ? check->jump_reason : check->reason, batch, row, err))
            return false;
    }
    return true;
}

static Plan *drop_late_by_plans(Binder *binder, const Plan *node, Error *err)
{
    Arena *arena = binder->arena;
    const LateCheck *check = node->observer->data;
    Expr *time = node->exprs.items[0];
    Expr *is_late = CALL(arena, "<=", time, expr_integer(arena, time->type, check->until));
    return observer_show(binder, node, is_late, err)
               ? observer_keep(binder, node, observer_unless(arena, is_late), err)
               : NULL;
}

Plan *watermarks_drop_late(Watermarks *watermarks, Plan *input, Expr *time, int64_t until,
                           int64_t watermark)
{
    Arena *arena = watermarks->binder->arena;
    const char *reason =
        arena_printf(arena, "late: the watermark was %s", time_text(watermarks, watermark));
    LateCheck *check = NEW(arena, LateCheck, watermarks, until, .reason = reason,
                           arena_printf(arena, "%s, after a jump to an event at %s", reason,
                                        time_text(watermarks, watermarks->jump.event)));
    return check_rows(arena, input, time,
                      NEW(arena, Observer, drop_late_rows, check, .by_plans = drop_late_by_plans));
}

static bool drop_lost_rows(void *data, [[maybe_unused]] void **local, const Batch *batch,
                           bool *keep, Error *err)
{
    const LateCheck *check = data;
    for (int64_t row = 0; row < batch->rows; row++) {
        keep[row] = column_is_null(batch->columns, row) || !VALUES(bool, batch->columns)[row];
        if (!keep[row] && !reject_row(check, check->reason, batch, row, err))
            return false;
    }
    return true;
}

Plan *watermarks_reject(Watermarks *watermarks, Plan *input, Expr *is_lost, const char *reason)
{
    Arena *arena = watermarks->binder->arena;
    LateCheck *check = NEW(arena, LateCheck, watermarks, .reason = reason);
    return check_rows(arena, input, is_lost, NEW(arena, Observer, drop_lost_rows, check));
}

static int compare_days(const void *one, const void *other)
{
    const Day *a = one, *b = other;
    return (a->greatest > b->greatest) - (a->greatest < b->greatest);
}

/* The last time that looks right, if later ones do not; else 0. Those lie beyond a gap, either from
 * all earlier batches or as a minority of this one, or they have got ahead of the clock. */
static int64_t last_sound_time(const Input *input, int64_t before, int64_t now)
{
    g_autoptr(GPtrArray) days = g_hash_table_get_keys_as_ptr_array(input->days);
    g_ptr_array_sort_values(days, compare_days);
    int64_t rows = 0, rows_so_far = 0, last = before;
    for (size_t i = 0; i < days->len; i++)
        rows += ((const Day *)days->pdata[i])->rows;
    for (size_t i = 0; i < days->len; i++) {
        const Day *day = days->pdata[i];
        bool is_gap = last && day->greatest - last > JUMP_GAP + input->delay;
        if (is_gap &&
            (rows_so_far * 2 >= rows || (last == before && rows_so_far + day->rows == rows)))
            return last;
        rows_so_far += day->rows;
        last = MAX(last, day->greatest);
    }
    int64_t lead = now + JUMP_LEAD + input->delay;
    return last > lead && before <= lead ? MIN(before ?: now, now) : 0;
}

/* A jump is in force until the stream goes on from where it led. */
static bool find_jump(Watermarks *watermarks)
{
    int64_t reached = watermarks_reached(watermarks);
    if (reached <= MAX(watermarks_last(watermarks), watermarks->jump.to))
        return false;
    Jump earlier = watermarks->jump;
    watermarks->jump = (Jump){ 0 };
    for (int i = 0; i < watermarks->inputs.len; i++) {
        const Input *input = watermarks->inputs.items[i];
        int64_t sound =
            last_sound_time(input, greatest_before(watermarks, i), watermarks->binder->now);
        int64_t from = watermark_after(input, sound);
        if (sound && reached > from)
            watermarks->jump = (Jump){ earlier.cost ? earlier.from : from, reached, input->greatest,
                                       earlier.cost };
    }
    return watermarks->jump.to;
}

static void report_jump(Watermarks *watermarks, FlowResult *result)
{
    Arena *arena = watermarks->binder->arena;
    const Flow *flow = watermarks->flow;
    int64_t cost = watermarks->late_by_jump, cost_before = watermarks->jump.cost;
    watermarks->jump.cost += cost;
    Jump jump = watermarks->jump;
    bool is_new = find_jump(watermarks);
    jump = is_new ? watermarks->jump : jump;
    if (!is_new && !cost)
        return;
    const char *effect =
        cost ? arena_printf(arena,
                            "That has made %" G_GINT64_FORMAT " row%s late in this batch, and "
                            "%" G_GINT64_FORMAT " in all: see rejected_rows('%s')",
                            cost, cost == 1 ? "" : "s", cost_before + cost, flow->target)
             : "Earlier events are late from now on";
    result->warning = arena_printf(
        arena,
        "the watermark of flow %s jumped from %s to %s, because of an event at %s. %s. If that "
        "time is wrong, filter it out before the watermark and run a full refresh",
        flow->name, time_text(watermarks, jump.from), time_text(watermarks, jump.to),
        time_text(watermarks, jump.event), effect);
    /* A flow that runs on is told again each time that the cost doubles. */
    if (is_new || !cache_waker(flow->cache) ||
        g_bit_nth_msf(cost_before, -1) != g_bit_nth_msf(cost_before + cost, -1))
        notice("%s", result->warning);
}

json_object *watermarks_save(Watermarks *watermarks, int64_t next, FlowResult *result)
{
    report_jump(watermarks, result);
    result->rows_late = watermarks->late;
    result->watermark = next;
    json_object *saved = json_object_new_object(), *times = json_object_new_array();
    for (int i = 0; i < watermarks->inputs.len; i++)
        json_object_array_add(times, json_object_new_int64(greatest_time(watermarks, i)));
    json_object_object_add(saved, "greatest", times);
    json_set_integer(saved, "next", next);
    if (watermarks->jump.to) {
        json_object *jump = json_add_object(saved, "jump");
        json_set_integer(jump, "from", watermarks->jump.from);
        json_set_integer(jump, "to", watermarks->jump.to);
        json_set_integer(jump, "event", watermarks->jump.event);
        json_set_integer(jump, "cost", watermarks->jump.cost);
    }
    return saved;
}
