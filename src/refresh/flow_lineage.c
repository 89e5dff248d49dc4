/* refresh/flow_lineage.c: traces a flow's query, and says what it writes to. */
#include "refresh/flow_lineage.h"

#include "base/json.h"
#include "bind/lineage.h"
#include "bind/raw_text.h"
#include "catalog/paths.h"
#include "refresh/cdc/model.h"
#include "sql/parse.h"
#include "write/record.h"

Provenance *batch_provenance(Arena *arena, const FlowBatch *batch)
{
    Provenance *traced = provenance_trace(arena, batch->defined);
    if (!batch->cdc)
        return traced;
    typeof(traced->columns) columns = { 0 };
    EACH (field, batch->metadata->schema->fields) {
        bool is_bound = name_equal(field->name, CDC_START) || name_equal(field->name, CDC_END);
        EACH (column, traced->columns)
            if (name_equal(column->name, is_bound ? CDC_SEQUENCE : field->name))
                PUSH(arena, columns,
                     (TracedColumn){ arena_strdup(arena, field->name), column->origins });
    }
    traced->columns = columns;
    return traced;
}

/* NULL for a function, whose own writes are recorded. */
static const char *sink_place(Arena *arena, const Flow *flow)
{
    const Session *session = flow->session;
    const SinkDefinition *sink = flow->sink;
    if (sink->format && name_equal(sink->format, "kafka"))
        return lineage_topic(arena, sink->options);
    g_auto(Error) met_by_the_sink = { 0 };
    const char *path = options_get(sink->options, "path"),
               *table = options_get(sink->options, "tableName");
    if (path)
        return catalog_resolve_path(arena, session->catalog, session->conf, path, &met_by_the_sink);
    Names name = table ? parse_name(arena, table, &met_by_the_sink) : (Names){ 0 };
    name = session_qualify(arena, session, name, NOWHERE, &met_by_the_sink);
    return name.len ? names_join(arena, name, ".") : NULL;
}

const char *flow_place(Arena *arena, const Flow *flow)
{
    return flow->sink ? sink_place(arena, flow) : flow->target;
}

static LineageWrite describe_write(Arena *arena, const Flow *flow)
{
    if (flow->sink)
        return (LineageWrite){ sink_place(arena, flow), flow->location, LINEAGE_REPLACE_OWN };
    return (LineageWrite){ flow->target, flow->name, LINEAGE_REPLACE_ALL, flow->other_flows };
}

/* While a flow runs, only new columns and the views that it reads can change its lineage. */
static unsigned shape_digest(const FlowBatch *batch, bool is_idle)
{
    unsigned digest = is_idle;
    EACH (column, batch->defined->outputs)
        digest = digest * 31 + g_str_hash((*column)->name);
    EACH (text, batch->binder->view_texts)
        digest = digest * 31 + g_str_hash(*text);
    return digest;
}

bool batch_record_lineage(const FlowBatch *batch, bool is_idle, Error *err)
{
    if (!batch->defined)
        return true;
    const Flow *flow = batch->flow;
    CacheSlot *slot = cache_slot(flow->cache, "lineage");
    unsigned digest = shape_digest(batch, is_idle);
    if (slot->value && (is_idle || *(unsigned *)slot->value == digest))
        return true;
    g_autoptr(Arena) arena = arena_new();
    Catalog *catalog = flow->session->catalog;
    LineageWrite write = describe_write(arena, flow);
    if (write.target && !(is_idle && catalog_has_lineage(catalog, &write))) {
        const Provenance *rows = batch_provenance(arena, batch);
        if (!flow->session->stand_ins && !raw_text_mark(catalog, write.target, rows, err))
            return false;
        lineage_record(flow->session, &write, rows);
    }
    slot->value = NEW(slot->arena, unsigned, digest);
    return true;
}

static void record_streamed_tables(const FlowBatch *batch, DeltaTransaction *change)
{
    Scans scans = plan_scans(batch->arena, batch->defined);
    EACH (each, scans) {
        const char *name = (*each)->name;
        json_object *now = name ? json_member(json_member(batch->state, "tables"), name) : NULL;
        if (!now)
            continue;
        json_object *input = record_input(change, name);
        json_object *last = json_member(json_member(batch->previous->content, "tables"), name);
        json_set_integer(input, "version", json_integer(now, "version", -1));
        if (last)
            json_set_integer(input, "after_version", json_integer(last, "version", -1));
    }
}

static void record_topics(const FlowBatch *batch, DeltaTransaction *change)
{
    json_object *streams = json_member(batch->state, "kafka");
    for (size_t i = 0; i < json_length(streams); i++) {
        json_object *stream = json_object_array_get_idx(streams, i);
        json_object *input =
            record_input(change, arena_printf(batch->arena, TOPIC_PREFIX "%s",
                                              json_string(stream, "subscription")));
        json_set_string(input, "from_offsets", json_plain_text(json_member(stream, "batch_from")));
        json_set_string(input, "offsets", json_plain_text(json_member(stream, "offsets")));
    }
}

void batch_record_inputs(const FlowBatch *batch, TableWrite *write)
{
    DeltaTransaction *change = write_transaction(write);
    record_flow(change, batch->flow->name);
    if (!batch->defined)
        return;
    record_inputs(change, batch->defined);
    record_streamed_tables(batch, change);
    record_topics(batch, change);
}
