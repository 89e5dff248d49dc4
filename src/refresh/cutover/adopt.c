/* Each flow gets a state as if it had read the input up to the stated places. One that remembers
 * something of its input, in operators or as AUTO CDC, then reads again what is left of that. */
#include "refresh/cutover/adopt.h"

#include "base/json.h"
#include "bind/erased.h"
#include "delta/transaction.h"
#include "delta/widening.h"
#include "refresh/cdc/memory.h"
#include "refresh/cdc/rebuild.h"
#include "refresh/cdc/snapshot.h"
#include "refresh/cutover/past.h"
#include "refresh/flow_lineage.h"
#include "refresh/input/kafka.h"
#include "refresh/rows.h"
#include "refresh/stream/stateful.h"
#include "source/reread.h"
#include "write/conform.h"
#include "write/metadata.h"
#include "write/record.h"

typedef struct Cutover {
    Arena *arena;
    const Adoption *adoption;
    Adopted *outcome;
    VEC(FlowBatch *) batches; /* the last has the table's metadata */
    Plan *rows;
    Plans events; /* that AUTO CDC flows have read again */
    bool used_time, used_offsets;
    Names used_versions;
    Error *err;
} Cutover;

int64_t adopted_version(const json_object *state)
{
    return json_integer(state, ADOPTED_KEY, -1);
}

static bool fail_unstated(const Cutover *cutover, const Flow *flow, const char *input,
                          const char *option)
{
    fail(cutover->err, "CANNOT_ADOPT", flow->span,
         "flow %s streams from %s, and it is not said how much of that is in the table", flow->name,
         input);
    return error_hint(cutover->err, "Give %s.", option);
}

static bool start_files(Cutover *cutover, const Flow *flow, const Scan *scan)
{
    if (!cutover->adoption->has_file_time)
        return fail_unstated(cutover, flow, scan->name,
                             "--files-through the time of the last file that was loaded");
    cutover->used_time = true;
    file_source_load_until(scan->source, cutover->adoption->file_time);
    PUSH(cutover->arena, cutover->outcome->starts,
         arena_printf(cutover->arena, "%s: %d files count as loaded", scan->name,
                      file_source_file_count(scan->source)));
    return true;
}

/* A table is named by any last parts of its name. */
static const Option *stated_version(const Cutover *cutover, const char *table)
{
    const Option *found = NULL;
    EACH (version, cutover->adoption->versions)
        if (name_equal(version->key, table) || (!*version->key && !found) ||
            g_str_has_suffix(table, arena_printf(cutover->arena, ".%s",
                                                 arena_lower(cutover->arena, version->key))))
            found = version;
    return found;
}

/* The other engine is taken to have kept the two tables in step. */
static int64_t version_when_adopted(Arena *arena, const DeltaSnapshot *table)
{
    Names flows = state_flows(arena, table);
    int64_t version = -1;
    EACH (flow, flows) {
        g_auto(Error) unreadable = { 0 };
        const FlowState *state = state_load(arena, table, *flow, &unreadable);
        version = MAX(version, adopted_version(state ? state->content : NULL));
    }
    return version;
}

static bool start_table(Cutover *cutover, FlowBatch *batch, const Scan *scan, json_object *tables)
{
    Arena *arena = cutover->arena;
    const DeltaSnapshot *table = scan->snapshot;
    const Option *stated = stated_version(cutover, scan->name);
    gint64 version = stated ? -1 : version_when_adopted(arena, table);
    if (!stated && version < 0)
        return fail_unstated(cutover, batch->flow, scan->name,
                             "--version the last version of it that was read, or `none`");
    if (stated && !name_equal(stated->value, "none") &&
        !g_ascii_string_to_signed(stated->value, 10, 0, table->version, &version, NULL))
        return fail(cutover->err, "DELTA_VERSION_NOT_FOUND", NOWHERE,
                    "%s has the versions 0 to %" G_GINT64_FORMAT ", and not '%s'", scan->name,
                    table->version, stated->value);
    if (stated)
        PUSH(arena, cutover->used_versions, stated->key);
    PUSH(arena, cutover->outcome->starts,
         version < 0 ? arena_printf(arena, "%s: read from its start", scan->name)
                     : arena_printf(arena, "%s: read on after version %" G_GINT64_FORMAT,
                                    scan->name, version));
    if (version < 0)
        return true;
    json_object *position = json_add_object(tables, scan->name);
    json_set_string(position, "id", table->metadata.id);
    json_set_integer(position, "version", version);
    return true;
}

static bool start_stream(Cutover *cutover, FlowBatch *batch, const Scan *scan, json_object *tables)
{
    if (scan->source)
        return start_files(cutover, batch->flow, scan);
    if (scan->snapshot)
        return start_table(cutover, batch, scan, tables);
    if (!scan->kafka)
        return fail_unsupported(cutover->err, batch->flow->span,
                                "adoption by a flow of this source");
    cutover->used_offsets = true;
    return cutover->adoption->offsets ||
           fail_unstated(cutover, batch->flow, "Kafka",
                         "--offsets the next to read, as in {\"topic\": {\"0\": 23}}");
}

static bool note_starts(Cutover *cutover, FlowBatch *batch)
{
    json_object *tables = json_add_object(batch->state, "tables");
    json_set_integer(batch->state, ADOPTED_KEY, batch->target->version + 1);
    batch_note_definition(batch);
    if (flow_runs_once(batch->flow))
        return true;
    batch->scans = plan_scans(cutover->arena, batch->rows);
    EACH (scan, batch->scans)
        if ((*scan)->streaming && !start_stream(cutover, batch, *scan, tables))
            return false;
    inputs_note_files(batch->inputs, batch->state);
    return inputs_finish(batch->inputs, cutover->err) &&
           kafka_inputs_start_at(cutover->arena, batch->flow, batch->scans,
                                 cutover->adoption->offsets, batch->state,
                                 &cutover->outcome->starts, cutover->err);
}

static bool check_all_used(const Cutover *cutover)
{
    const Adoption *adoption = cutover->adoption;
    const char *unused = adoption->has_file_time && !cutover->used_time ? "--files-through"
                         : adoption->offsets && !cutover->used_offsets  ? "--offsets"
                                                                        : NULL;
    EACH (version, adoption->versions)
        if (names_find(cutover->used_versions, version->key) < 0)
            unused = arena_printf(cutover->arena, "--version %s", version->key);
    return !unused || fail(cutover->err, "CANNOT_ADOPT", NOWHERE, "no stream into %s goes with %s",
                           LAST(cutover->batches)->flow->target,
                           g_strchomp(arena_strdup(cutover->arena, unused)));
}

static bool check_adoptable(const FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    if (!batch->recomputes && flow->mode != OUTPUT_COMPLETE)
        return true;
    fail(err, "CANNOT_ADOPT", flow->span, "%s holds just what its query gives over all its input",
         flow->target);
    return error_hint(err, "Adopt the tables that it reads, and a run builds it from them.");
}

static bool bind_flows(Cutover *cutover, const Flow *flows, int count, const Type *schema)
{
    cutover->batches.len = 0;
    for (int i = 0; i < count; i++) {
        Flow *flow = arena_copy(cutover->arena, &flows[i], sizeof *flow);
        flow->infer_fully = true; /* no scan will check a guess */
        if (flow->cdc && flow->cdc->snapshots && flow->cdc->snapshots->next)
            return fail_unsupported(cutover->err, flow->span,
                                    "adoption by AUTO CDC from a function's snapshots");
        FlowBatch *batch = flow_bind_at(cutover->arena, flow, schema, NULL, NULL, cutover->err);
        if (!batch || !check_adoptable(batch, cutover->err))
            return false;
        PUSH(cutover->arena, cutover->batches, batch);
        schema = batch->metadata->schema;
    }
    return true;
}

static bool check_has_columns(const Cutover *cutover, const Flow *flow)
{
    if (!flow->cdc)
        return true;
    Names needed = cdc_row_key(cutover->arena, flow->cdc);
    if (flow->cdc->scd_type == 2)
        PUSH(cutover->arena, needed, CDC_END);
    EACH (column, needed)
        if (!plan_output(cutover->rows, *column)) {
            fail(cutover->err, "CANNOT_ADOPT", flow->cdc->span,
                 "the rows to adopt lack the column %s", name_quote(cutover->arena, *column));
            return error_hint(cutover->err,
                              "Adopt a view that gives them the columns, with --from.");
        }
    return true;
}

/* A copy's columns keep their types, unless the flows need wider ones. */
static bool bind_table(Cutover *cutover, const Flow *flows, int count)
{
    Arena *arena = cutover->arena;
    Binder *binder = binder_new(arena, flows->session);
    const Type *schema = NULL;
    if (cutover->adoption->source) {
        if (!(cutover->rows = bind_query(binder, cutover->adoption->source, cutover->err)) ||
            !bind_flows(cutover, flows, count, NULL))
            return false;
        Fields fields = { 0 };
        EACH (column, cutover->rows->outputs)
            PUSH(arena, fields, (Field){ (*column)->name, (*column)->type });
        schema = delta_widen_schema(arena, type_struct(arena, fields),
                                    LAST(cutover->batches)->metadata->schema);
    }
    if (!bind_flows(cutover, flows, count, schema))
        return false;
    FlowBatch *last = LAST(cutover->batches);
    if (!cutover->rows)
        cutover->rows = bind_delta_scan(binder, &(Plan){ PLAN_TABLE }, flows->target, last->target,
                                        cutover->err);
    if (!cutover->rows || !check_has_columns(cutover, flows))
        return false;
    if (last->cdc)
        cdc_cover_table(last);
    Conform how = { flows->target, flows->span, .by_name = true };
    const Type *columns = last->metadata->schema;
    Plan *rows = conform_plan(binder, cutover->rows, columns, how, cutover->err);
    /* AUTO CDC is not to remember whom the write leaves out. */
    if (rows && cutover->adoption->source)
        rows = erased_guard_write(binder, rows, flows->target, type_field_names(arena, columns),
                                  cutover->err);
    return (cutover->rows = rows);
}

static bool streams_feed(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->scan && table_stream_is_feed(plan->scan);
}

static bool is_unread(const FlowBatch *batch)
{
    EACH (scan, batch->scans)
        if ((*scan)->streaming && (*scan)->snapshot &&
            !json_member(json_member(batch->state, "tables"), (*scan)->name))
            return true;
    return false;
}

/* What the operators emit is in the table already. */
static bool recall_input(Cutover *cutover, FlowBatch *batch, TableWrite *write, FlowState *state)
{
    Error *err = cutover->err;
    const Flow *flow = batch->flow;
    if (flow_runs_once(flow) || (flow->cdc && flow->cdc->snapshots))
        return true;
    if (!stateful_plan(batch, err))
        return false;
    if (!batch->stateful &&
        (!batch->cdc || is_unread(batch) || plan_any(batch->rows, streams_feed, NULL)))
        return true;
    FlowBatch *last = LAST(cutover->batches);
    FlowBatch *past = past_bind(cutover->arena, flow, last->metadata->schema, state->content, err);
    Plan *rows = past ? past_rows(past, write, NULL, err) : NULL;
    if (rows && past->cdc) {
        Conform how = { flow->target, flow->span, .by_name = true };
        rows = conform_plan(past->binder, rows, last->cdc->model.event, how, err);
        rows = rows_hold(batch->binder, rows, NULL, err);
        PUSH(cutover->arena, cutover->events, rows);
    } else if (rows && rows_count(past->binder, rows, NULL, err) < 0) {
        return false;
    }
    return rows && past_keep(past, write, state, true, err);
}

static bool save_states(Cutover *cutover, TableWrite *write)
{
    EACH (each, cutover->batches) {
        FlowBatch *batch = *each;
        FlowState state = { .content = batch->state };
        if (!recall_input(cutover, batch, write, &state) ||
            !inputs_save(batch->inputs, write, &state.side_files, cutover->err) ||
            !state_save(write, batch->flow->name, state.content, state.side_files, cutover->err) ||
            !batch_record_lineage(batch, false, cutover->err))
            return false;
    }
    return true;
}

static bool adopt_events(Cutover *cutover, TableWrite *write)
{
    AdoptedRows adopted = { cutover->rows, rows_union_all(cutover->arena, cutover->events),
                            cutover->adoption->sequence };
    FlowBatch *last = LAST(cutover->batches);
    return !last->cdc || cdc_adopt(last, write, adopted, cutover->err);
}

static bool commit(Cutover *cutover)
{
    Error *err = cutover->err;
    const FlowBatch *last = LAST(cutover->batches);
    const Flow *flow = last->flow;
    TableWrite *write =
        write_begin(cutover->arena, flow->session, flow->target, last->target, last->metadata, err);
    if (!write)
        return false;
    write_depends_on_table(write);
    record_inputs(write_transaction(write), cutover->rows);
    return save_states(cutover, write) && adopt_events(cutover, write) &&
           (!cutover->adoption->source || write_append(write, cutover->rows, err)) &&
           write_commit(write, ADOPT_OPERATION, (Options){ 0 }, err) >= 0;
}

Adopted *adopt_table(Arena *arena, const Flow *flows, int count, const Adoption *adoption,
                     Error *err)
{
    Cutover cutover = { arena, adoption, NEW(arena, Adopted, 0), .err = err };
    if (!bind_table(&cutover, flows, count))
        return NULL;
    EACH (batch, cutover.batches)
        if (!note_starts(&cutover, *batch))
            return NULL;
    if (!check_all_used(&cutover) ||
        (cutover.outcome->rows =
             rows_count(LAST(cutover.batches)->binder, cutover.rows, NULL, err)) < 0)
        return NULL;
    return (adoption->only_checks ? adopt_events(&cutover, NULL) : commit(&cutover))
               ? cutover.outcome
               : NULL;
}
