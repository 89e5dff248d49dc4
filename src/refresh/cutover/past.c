/* The batch starts from a state in which nothing is read yet, and repeats the given one. */
#include "refresh/cutover/past.h"

#include "base/json.h"
#include "refresh/input/kafka.h"
#include "refresh/mend/origin_notes.h"
#include "refresh/mend/replay.h"
#include "refresh/stream/stateful.h"
#include "source/scan.h"
#include "write/withdrawal.h"

json_object *past_copy(Arena *arena, json_object *document)
{
    json_object *copy = NULL;
    json_object_deep_copy(document, &copy, NULL);
    return OWN(arena, copy, json_object_put);
}

static size_t count_of(const json_object *state, const char *key)
{
    const json_object *member = json_member(state, key);
    return !member ? 0
           : json_object_is_type(member, json_type_array)
               ? json_length(member)
               : (size_t)json_object_object_length(member);
}

/* It keeps the schemas of the files, and a table starts with its rows as of its position. */
static json_object *unread(Arena *arena, json_object *state)
{
    json_object *start = past_copy(arena, state), *tables = json_member(start, "tables");
    for (size_t i = 0; i < count_of(start, "files"); i++) {
        json_object *memory =
            json_member(json_object_array_get_idx(json_member(start, "files"), i), "memory");
        if (!memory)
            continue;
        json_set_string(memory, "files", "");
        json_object_object_del(memory, "runs");
    }
    if (!tables)
        return start;
    json_object_object_foreach (tables, name, position) {
        (void)name;
        json_set_boolean(position, "in_snapshot", true);
        json_set_integer(position, "files", 0);
    }
    return start;
}

static bool check_rereadable(const FlowBatch *batch, Error *err)
{
    EACH (scan, batch->scans)
        if ((*scan)->streaming && ((*scan)->rate || table_stream_is_feed(*scan))) {
            fail_unsupported(err, batch->flow->span,
                             "reprocessing a flow that reads a rate source or a change data feed");
            return advise_full_refresh(err, batch->flow);
        }
    return true;
}

/* What the flow has yet to read would be in the table twice. */
static bool check_no_new_stream(const FlowBatch *batch, const json_object *state, Error *err)
{
    static const char *const kinds[] = { "files", "tables", "kafka" };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (count_of(batch->state, kinds[i]) != count_of(state, kinds[i])) {
            fail(err, "FLOW_HAS_NOT_RUN", batch->flow->span,
                 "flow %s has a source that it has not begun to read", batch->flow->name);
            return error_hint(err, "Run the pipeline first.");
        }
    return true;
}

FlowBatch *past_bind(Arena *arena, const Flow *flow, const Type *schema, json_object *state,
                     Error *err)
{
    Flow *alone = flow_apart(arena, flow);
    alone->unlimited = true;
    json_object *end = past_copy(arena, state);
    kafka_inputs_rewind(end);
    FlowBatch *batch = flow_bind_at(arena, alone, schema, unread(arena, state), end, err);
    if (!batch)
        return NULL;
    batch->previous = NEW(arena, FlowState, .version = -1);
    batch->scans = plan_scans(arena, batch->rows);
    const char *news;
    return check_rereadable(batch, err) && (flow_runs_once(flow) || stateful_plan(batch, err)) &&
                   inputs_advance(batch->inputs, batch->rows, batch->state, &news, err) &&
                   check_no_new_stream(batch, state, err)
               ? batch
               : NULL;
}

Plan *past_rows(FlowBatch *batch, TableWrite *write, const json_object *state, Error *err)
{
    RejectedRows *unkept = batch_begin_rejects(batch, write);
    quality_start(batch->quality, unkept);
    inputs_start(batch->inputs, unkept);
    const json_object *live = json_member(state, "stateful");
    if (live)
        stateful_hold_watermark(batch, json_integer(live, "applied", 0));
    batch_choose(batch, STRATEGY_APPEND, "its past is read again");
    notes_begin(batch);
    if (!stateful_run(batch, PACE_CAUGHT_UP, unkept, err))
        return NULL;
    notes_follow(batch);
    return batch->rows;
}

bool past_append(FlowBatch *batch, TableWrite *write, Plan *rows, const FlowState *state,
                 Error *err)
{
    int64_t start = write_next_arrival(write);
    if (!write_append(write, rows, err))
        return false;
    batch->previous = (FlowState *)state;
    if (batch->notes)
        notes_place(batch, write, start, notes_first_number(batch));
    return true;
}

/* Moves the batch's side files to the state, in place of `old`. */
static void swap_files(FlowBatch *batch, FlowState *state, Names old)
{
    EACH (file, state->side_files)
        if (names_find(old, *file) < 0)
            PUSH(batch->arena, batch->side_files, *file);
    state->side_files = batch->side_files;
    batch->side_files = (Names){ 0 };
}

/* The rows outside the range still come of the files' earlier loads. */
static bool keep_origins(FlowBatch *batch, TableWrite *write, FlowState *state, Error *err)
{
    EACH (scan, batch->scans) {
        LandingFiles files =
            (*scan)->source ? file_scan_files((*scan)->source) : (LandingFiles){ 0 };
        EACH (file, files)
            file->is_part = true;
    }
    if (!notes_save(batch, write, err))
        return false;
    swap_files(batch, state, origins_files(batch->arena, state));
    json_object_object_add(state->content, "origins",
                           json_object_get(json_member(batch->state, "origins")));
    return true;
}

static bool keep_operators(FlowBatch *batch, TableWrite *write, FlowState *state, Error *err)
{
    if (!stateful_save(batch, write, err))
        return false;
    swap_files(batch, state, stateful_files(batch->arena, state));
    json_object *fresh = json_member(batch->state, "stateful"),
                *live = json_member(state->content, "stateful");
    if (live)
        json_object_object_add(live, "operators", json_object_get(json_member(fresh, "operators")));
    else
        json_object_object_add(state->content, "stateful", json_object_get(fresh));
    return true;
}

bool past_keep(FlowBatch *batch, TableWrite *write, FlowState *state, bool operators, Error *err)
{
    bool has_appended = batch->notes && batch->previous == state;
    json_set_integer(state->content, BACKFILLED_MEMBER, batch->binder->now);
    return (!has_appended || keep_origins(batch, write, state, err)) &&
           (!operators || !batch->stateful || keep_operators(batch, write, state, err));
}
