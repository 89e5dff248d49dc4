#include "refresh/cdc/memory.h"

#include "base/json.h"
#include "delta/schema.h"

enum {
    /* All heads are merged once there are this many times as many as the last such merge left, */
    HEAD_GROWTH = 3,
    FEW_HEADS = 1 << 16, /* and more than these */
};

static const char *choice_text(Arena *arena, const ColumnChoice *choice)
{
    return arena_printf(arena, "%s%s", choice->except ? "* except " : "",
                        arena_lower(arena, names_join(arena, choice->names, ", ")));
}

/* The clauses that give remembered events their meaning. */
static const char *model_text(Arena *arena, const CdcSpec *spec)
{
    GString *text = arena_string(arena);
    g_string_printf(text, "KEYS (%s) SCD TYPE %d",
                    arena_lower(arena, names_join(arena, spec->keys, ", ")), spec->scd_type);
    if (spec->snapshots)
        g_string_append(text, " FROM SNAPSHOT");
    if (spec->ignore_null_updates)
        g_string_append(text, " IGNORE NULL UPDATES");
    if (spec->ignore_null_columns.names.len)
        g_string_append_printf(text, " ON %s", choice_text(arena, &spec->ignore_null_columns));
    return text->str;
}

static bool check_same_model(FlowBatch *batch, const json_object *memory, Error *err)
{
    const Flow *flow = batch->flow;
    const char *model = model_text(batch->arena, flow->cdc);
    batch->cdc->retracks = g_strcmp0(json_string(memory, "tracked"),
                                     choice_text(batch->arena, &flow->cdc->track_history)) != 0;
    if (g_strcmp0(json_string(memory, "model"), model) != 0)
        fail(err, "INCOMPATIBLE_AUTO_CDC", flow->cdc->span, "%s was built with %s, not %s",
             flow->target, json_string(memory, "model"), model);
    else if (batch->cdc->retracks && flow->other_flows.len)
        fail(err, "INCOMPATIBLE_AUTO_CDC", flow->cdc->span,
             "%s was built with another TRACK HISTORY clause", flow->target);
    else
        return true;
    return error_hint(err,
                      "All flows into a table must agree on this. After an edit, rebuild the "
                      "table with `lochan run --full-refresh %s`.",
                      flow->target);
}

static void note_list(Arena *arena, json_object *memory, const char *key, Names names, Names *all)
{
    json_object_object_add(memory, key, json_of_names(names));
    PUSH_ALL(arena, *all, names);
}

const Type *cdc_memory_load(FlowBatch *batch, Error *err)
{
    Arena *arena = batch->arena;
    const FlowState *state = batch->flow->full_refresh
                                 ? NEW(arena, FlowState, .version = -1)
                                 : state_load(arena, batch->target, CDC_MEMORY, err);
    if (!state)
        return NULL;
    const json_object *content = state->content;
    batch->cdc->memory = (CdcMemory){
        .events = json_names(arena, json_member(content, "events")),
        .heads = json_names(arena, json_member(content, "heads")),
        .cut = json_names(arena, json_member(content, "cut")),
        .merged_heads = json_integer(content, "merged_heads", 0),
        .seen = json_integer(content, "seen", -1),
        .edited = json_integer(content, "edited", -1),
        .has_deletes = json_boolean(content, "has_deletes"),
        .horizon = json_integer(content, "horizon", INT64_MIN),
        .forgotten = json_integer(content, "forgotten", INT64_MIN),
    };
    if (!content)
        return type_struct(arena, (Fields){ 0 });
    if (!check_same_model(batch, content, err))
        return NULL;
    return delta_schema_from_json(arena, json_string(content, "schema"), err);
}

static bool is_edit(Arena *arena, const DeltaCommit *commit)
{
    Names flows = state_flows(arena, &(DeltaSnapshot){ .txns = commit->txns });
    return (commit->adds.len || commit->removes.len) && names_find(flows, CDC_MEMORY) < 0;
}

bool cdc_memory_find_edits(FlowBatch *batch, Error *err)
{
    CdcMemory *memory = &batch->cdc->memory;
    const DeltaSnapshot *target = batch->target;
    if (memory->heads.len && target->version == memory->seen + 1) /* the memory's own commit */
        return true;
    g_autoptr(Arena) arena = arena_new();
    DeltaCommits commits = { 0 };
    if (!delta_commits_since(arena, target, memory->seen, &commits, err)) {
        if (!error_is(err, "DELTA_MISSING_FILES_UNEXPECTED_VERSION"))
            return false;
        error_clear(err);
        memory->edited = target->version;
        return true;
    }
    EACH (commit, commits)
        if (is_edit(arena, commit))
            memory->edited = commit->version;
    return true;
}

Plan *cdc_memory_scan(FlowBatch *batch, const Type *schema, Names files, int64_t *count, Error *err)
{
    Plan *scan = side_scan(batch->binder, batch->target->location, schema, files, err);
    if (scan && count)
        *count = delta_row_count(plan_scans(batch->arena, scan).items[0]->snapshot->files);
    return scan;
}

Plan *cdc_memory_past(FlowBatch *batch, int64_t *count, Error *err)
{
    const CdcBatch *cdc = batch->cdc;
    if (!cdc_needs_history(cdc->model.spec))
        return cdc_memory_scan(batch, cdc->model.entry, cdc->memory.heads, count, err);
    Plan *events = cdc_memory_scan(batch, cdc->model.event, cdc->memory.events, count, err);
    return events ? cdc_entries(batch->arena, &cdc->model, events) : NULL;
}

bool cdc_memory_add_heads(TableWrite *write, Plan *heads, Names *files, Error *err)
{
    return heads && side_write(write, CDC_MEMORY, heads, (Names){ 0 }, files, NULL, err);
}

/* Tiers keep the files few, but leave large ones alone, whose heads may long be shadowed. */
static bool merge_heads(FlowBatch *batch, TableWrite *write, Error *err)
{
    CdcMemory *memory = &batch->cdc->memory;
    const Type *entry = batch->cdc->model.entry;
    int64_t count;
    if (!cdc_memory_scan(batch, entry, memory->heads, &count, err))
        return false;
    if (!memory->merged_heads)
        memory->merged_heads = count;
    bool merges_all = count > MAX(memory->merged_heads * HEAD_GROWTH, FEW_HEADS);
    Names due = merges_all ? memory->heads : side_due(batch->arena, memory->heads), kept = { 0 };
    if (!due.len)
        return true;
    EACH (name, memory->heads)
        if (names_find(due, *name) < 0)
            PUSH(batch->arena, kept, *name);
    memory->heads = kept;
    Plan *newest = cdc_greatest(batch->binder, cdc_memory_scan(batch, entry, due, NULL, err),
                                batch->flow->cdc->keys, CDC_ARRIVAL, err);
    return cdc_memory_add_heads(write, newest, &memory->heads, err) &&
           (kept.len || cdc_memory_scan(batch, entry, memory->heads, &memory->merged_heads, err));
}

bool cdc_memory_save(FlowBatch *batch, TableWrite *write, Error *err)
{
    Arena *arena = batch->arena;
    const CdcModel *model = &batch->cdc->model;
    CdcMemory *memory = &batch->cdc->memory;
    if (!merge_heads(batch, write, err) ||
        !side_compact(write, CDC_MEMORY, model->event, &memory->events, err))
        return false;
    json_object *content = OWN(arena, json_object_new_object(), json_object_put);
    json_set_string(content, "model", model_text(arena, model->spec));
    json_set_string(content, "tracked", choice_text(arena, &model->spec->track_history));
    json_set_string(content, "schema", delta_schema_to_json(arena, model->event));
    json_set_integer(content, "merged_heads", memory->merged_heads);
    json_set_integer(content, "seen", batch->target->version);
    json_set_integer(content, "edited", memory->edited);
    json_set_boolean(content, "has_deletes", model->has_deletes);
    if (memory->horizon > INT64_MIN) {
        json_set_integer(content, "horizon", memory->horizon);
        json_set_integer(content, "forgotten", memory->forgotten);
    }
    Names files = { 0 };
    note_list(arena, content, "events", memory->events, &files);
    note_list(arena, content, "heads", memory->heads, &files);
    note_list(arena, content, "cut", memory->cut, &files);
    return state_save(write, CDC_MEMORY, content, files, err);
}
