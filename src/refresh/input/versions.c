/* The inputs of a flow that reads all of each, as a view does. Its state has "inputs": {scan: {id,
 * version, schema} or {files}}. */
#include "base/json.h"
#include "delta/schema.h"
#include "refresh/input/private.h"
#include "store/store.h"

static bool starts_late(const Inputs *inputs, const Scan *scan)
{
    EACH (input, inputs->files)
        if (input->source == scan->source)
            return input->skips_existing;
    return scan->streaming && !table_stream_is_whole(scan);
}

/* Of all that decides how the table's files are read. */
static char *schema_digest(Arena *arena, const DeltaMetadata *metadata)
{
    const char *text = arena_printf(arena, "%s %s %s", type_name(arena, metadata->schema),
                                    type_name(arena, delta_physical_schema(arena, metadata)),
                                    names_join(arena, metadata->partition_columns, ","));
    return OWN(arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1), g_free);
}

static json_object *version_of(Arena *arena, const Scan *scan)
{
    json_object *version = json_object_new_object();
    if (scan->source) {
        json_set_string(version, "files", file_source_fingerprint(scan->source));
    } else {
        json_set_string(version, "id", scan->snapshot->metadata.id);
        json_set_integer(version, "version", scan->snapshot->version);
        json_set_string(version, "schema", schema_digest(arena, &scan->snapshot->metadata));
    }
    return version;
}

static bool differ_in(const json_object *a, const json_object *b, const char *key)
{
    return g_strcmp0(json_string(a, key), json_string(b, key)) != 0;
}

static const PendingInput *pending_input(const Inputs *inputs, const Scan *scan)
{
    EACH (input, inputs->flow->pending)
        if (strcmp(input->name, scan->name) == 0)
            return input;
    return NULL;
}

/* What a check can tell of a table that is yet to change. */
static History *expected_history(Arena *arena, const Scan *scan, Strategy strategy)
{
    History *history =
        NEW(arena, History, scan, scan->snapshot->files, .loses = strategy != STRATEGY_APPEND);
    if (strategy == STRATEGY_RECOMPUTE)
        history->rows_added = history->rows_removed = delta_row_estimate(history->now);
    return history;
}

static const char *input_key(Arena *arena, Scans scans, int position)
{
    return arena_printf(arena, "%d %s", position, scans.items[position]->name);
}

/* Why the input is not a later version of what was read last, or NULL. */
static const char *why_unrelated(Arena *arena, const Scan *scan, const json_object *last,
                                 const json_object *now)
{
    if (scan->source)
        return differ_in(last, now, "files")
                   ? arena_printf(arena, "the files in %s changed", scan->name)
                   : NULL;
    if (differ_in(last, now, "id"))
        return arena_printf(arena, "%s was replaced", scan->name);
    return differ_in(last, now, "schema")
               ? arena_printf(arena, "the schema of %s changed", scan->name)
               : NULL;
}

/* Returns what keeps the change from being known row by row, or NULL. */
static const char *compare_input(Inputs *inputs, const Scan *scan, const json_object *last,
                                 const json_object *now, InputChanges *changes)
{
    Arena *arena = inputs->arena;
    const char *unrelated = why_unrelated(arena, scan, last, now);
    if (unrelated || scan->source)
        return unrelated;
    int64_t version = json_integer(last, "version", -1);
    if (version > scan->snapshot->version)
        return arena_printf(arena, "%s was replaced", scan->name);
    History *history = NULL;
    g_auto(Error) err = { 0 };
    if (!history_since(arena, scan, version, &history, &err))
        return arena_printf(arena, "the history of %s is gone", scan->name);
    const PendingInput *pending = pending_input(inputs, scan);
    if (pending) {
        bool has_lost = history && history->loses;
        history = expected_history(arena, scan, pending->strategy);
        history->loses |= has_lost;
    }
    if (history)
        PUSH(arena, changes->tables, history);
    if (history && !changes->news)
        changes->news = pending ? arena_printf(arena, "%s is refreshed first", pending->shown_name)
                                : arena_printf(arena, "%s changed", scan->name);
    return NULL;
}

bool inputs_compare(Inputs *inputs, const Plan *plan, bool resumes, json_object *state,
                    InputChanges *changes, Error *err)
{
    Arena *arena = inputs->arena;
    json_object *versions = json_add_object(state, "inputs");
    *changes = (InputChanges){ .is_unversioned = inputs->unversioned };
    if (inputs->unversioned)
        changes->obstacle = arena_printf(arena, "it reads %s", inputs->unversioned);
    Scans scans = plan_scans(arena, plan);
    for (int i = 0; i < scans.len; i++) {
        const Scan *scan = scans.items[i];
        if (starts_late(inputs, scan))
            return fail_unsupported(err, inputs->flow->span,
                                    "an aggregate over a stream that leaves out its earlier rows");
        if (scan->kafka)
            changes->obstacle = "it reads Kafka";
        if (scan_is_unmade(scan) && !changes->obstacle)
            changes->obstacle = scan_news(arena, scan);
        if (!scan->source && !scan->snapshot)
            continue;
        const char *key = input_key(arena, scans, i);
        json_object *last = json_member(json_member(inputs->previous, "inputs"), key),
                    *now = version_of(arena, scan);
        json_object_object_add(versions, key, now);
        if (resumes && !changes->obstacle)
            changes->obstacle = compare_input(inputs, scan, last, now, changes);
    }
    if (changes->obstacle)
        changes->news = changes->obstacle;
    return true;
}

static bool rewind_table(Arena *arena, Scan *scan, int64_t version)
{
    const DeltaSnapshot *now = scan->snapshot;
    if (version == now->version)
        return true;
    g_auto(Error) err = { 0 };
    DeltaSnapshot *then = delta_open_version(arena, now->duck, now->location, version, &err);
    if (!then || scan->files)
        return false;
    EACH (file, then->files) {
        const char *path = delta_file_location(arena, then, *file, &err);
        if (!path || !store_exists(path))
            return false;
    }
    scan->snapshot = then;
    return true;
}

const char *inputs_rewind(Inputs *inputs, const Plan *plan)
{
    Arena *arena = inputs->arena;
    if (inputs->unversioned)
        return arena_printf(arena, "it reads %s", inputs->unversioned);
    Scans scans = plan_scans(arena, plan);
    for (int i = 0; i < scans.len; i++) {
        Scan *scan = scans.items[i];
        if (scan_reads_offsets(scan))
            return scan->kafka ? "it reads Kafka" : "it reads a rate source";
        if (!scan->source && !scan->snapshot)
            continue;
        json_object *last =
            json_member(json_member(inputs->previous, "inputs"), input_key(arena, scans, i));
        const char *unrelated =
            why_unrelated(arena, scan, last, OWN(arena, version_of(arena, scan), json_object_put));
        if (unrelated)
            return unrelated;
        if (scan->snapshot && !rewind_table(arena, scan, json_integer(last, "version", -1)))
            return arena_printf(arena, "the history of %s is gone", scan->name);
    }
    return NULL;
}
