/* A flow's state records its definition and its mode, so that the next run can tell an edit. */
#include "refresh/batch.h"

#include "base/json.h"
#include "write/metadata.h"

/* The length keeps neighbouring parts apart. */
static void add_part(GString *text, const char *part)
{
    g_string_append_printf(text, "%zu:%s", part ? strlen(part) : 0, part ? part : "");
}

/* No other setting that a session accepts can change a result. */
static void add_settings(GString *text, const Session *session)
{
    add_part(text, session->ansi ? "ansi" : "legacy");
    add_part(text, g_time_zone_get_identifier(session->zone));
}

static void add_columns(Arena *arena, GString *text, const TableDefinition *table)
{
    EACH (column, table->columns) {
        add_part(text, column->field.name);
        add_part(text, column->field.type ? type_name(arena, column->field.type) : NULL);
        add_part(text, column->field.not_null ? "not null" : NULL);
        add_part(text, column->generated.text);
        add_part(text, column->default_value.text);
    }
    add_part(text, names_join(arena, table->partition_by, ","));
}

bool batch_note_definition(FlowBatch *batch)
{
    const Flow *flow = batch->flow;
    GString *text = arena_string(batch->arena);
    add_part(text, flow->text);
    add_part(text, flow->cdc ? flow->cdc->text : NULL);
    EACH (view, batch->binder->view_texts)
        add_part(text, *view);
    add_part(text, quality_text(batch->quality));
    add_columns(batch->arena, text, flow->table);
    add_settings(text, flow->session);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    json_set_string(batch->state, "definition", digest);
    return g_strcmp0(digest, json_string(batch->previous->content, "definition")) != 0;
}

static const char *mode_of(const FlowBatch *batch)
{
    if (batch->flow->kind == FLOW_MATERIALIZED_VIEW)
        return "a materialized view";
    if (batch->recomputes)
        return "a streaming aggregate";
    if (batch->flow->mode == OUTPUT_COMPLETE && !batch->sink)
        return "a streaming aggregate of Kafka";
    return batch->flow->kind == FLOW_CDC ? "AUTO CDC" : "appends";
}

static bool check_mode(const FlowBatch *batch, const FlowState *state, Error *err)
{
    const char *earlier = json_string(state->content, "mode");
    if (!earlier || strcmp(earlier, mode_of(batch)) == 0)
        return true;
    fail(err, "INCOMPATIBLE_FLOW_TYPES", batch->flow->span,
         "the rows of %s come from %s, so they cannot now come from %s", batch->flow->target,
         earlier, mode_of(batch));
    return advise_full_refresh(err, batch->flow);
}

bool batch_note_mode(FlowBatch *batch, Error *err)
{
    json_set_string(batch->state, "mode", mode_of(batch));
    if (batch->previous->content || batch->flow->full_refresh)
        return check_mode(batch, batch->previous, err);
    Names others = state_flows(batch->arena, batch->target);
    EACH (other, others) {
        const FlowState *state = state_load(batch->arena, batch->target, *other, err);
        if (!state || !check_mode(batch, state, err))
            return false;
    }
    return true;
}

bool batch_check_only_flow(const FlowBatch *batch, Error *err)
{
    if (!batch->flow->other_flows.len)
        return true;
    fail_unsupported(err, batch->flow->span, "a streaming aggregate in a table with several flows");
    return error_hint(err, "Give the aggregate a materialized view of its own.");
}

bool batch_redefines(const FlowBatch *batch)
{
    return !batch->sink && (batch->target->version < 0 ||
                            !metadata_equal(&batch->target->metadata, batch->metadata));
}

TableWrite *batch_begin_write(const FlowBatch *batch, Error *err)
{
    return write_begin(batch->arena, batch->flow->session, batch->flow->target, batch->target,
                       batch_redefines(batch) ? batch->metadata : NULL, err);
}

RejectedRows *batch_begin_rejects(const FlowBatch *batch, TableWrite *write)
{
    RejectedRows *rejected = rejected_begin(write, batch->flow->name, batch->binder->now);
    rejected_keep_out(rejected, batch->erased);
    return rejected;
}

Flow *flow_apart(Arena *arena, const Flow *flow)
{
    Flow *apart = arena_copy(arena, flow, sizeof *flow);
    apart->cache = NULL;
    apart->followed = NULL;
    apart->remote = NULL;
    return apart;
}

void *advise_full_refresh(Error *err, const Flow *flow)
{
    return error_hint(err, "Rebuild the table with `lochan run --full-refresh %s`.", flow->target);
}
