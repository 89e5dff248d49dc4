/* Moves a flow's streams on. Its state has "tables": {name: a StreamPosition}. A stream of any kind
 * that an edit takes out keeps its entry, so that putting it back loads nothing twice. */
#include "refresh/input/inputs.h"

#include "base/json.h"
#include "refresh/input/private.h"
#include "refresh/input/rate.h"
#include "source/rate.h"

/* A flow that waits for input commits after so many, which it would else read at every wake. */
enum { MOST_IDLE_COMMITS = 32 };

Inputs *inputs_new(Arena *arena, const Flow *flow, json_object *previous)
{
    Inputs *inputs = NEW(arena, Inputs, arena, flow, previous, .infers_fully = flow->infer_fully);
    inputs->file_entries = OWN(arena, json_object_new_array(), json_object_put);
    json_object *entries = json_member(previous, "files");
    for (size_t i = 0; i < json_length(entries); i++)
        json_object_array_add(inputs->file_entries,
                              json_object_get(json_object_array_get_idx(entries, i)));
    OWN(arena, &inputs->reject_error, error_clear);
    return inputs;
}

void inputs_replay(Inputs *inputs, json_object *state, bool in_backlog)
{
    inputs->replayed = state;
    inputs->has_more = in_backlog;
}

bool inputs_are_replayed(const Inputs *inputs)
{
    return inputs->replayed;
}

void inputs_add_unversioned(Inputs *inputs, const char *name)
{
    inputs->unversioned = arena_strdup(inputs->arena, name);
}

const char *scan_news(Arena *arena, const Scan *scan)
{
    if (scan_is_unmade(scan))
        return arena_printf(arena, "%s is yet to be written", scan->name);
    int count = scan->source ? file_source_file_count(scan->source) : scan->files->len;
    if (!count)
        return NULL;
    return arena_printf(arena, "%d new file%s in %s", count, count == 1 ? "" : "s", scan->name);
}

static bool streams_table(const Scan *scan, const char *name)
{
    return scan->streaming && scan->snapshot && strcmp(scan->name, name) == 0;
}

/* All streams of a table stop at one version, though a commit came between their opening. */
static const DeltaSnapshot *first_snapshot(Scans scans, const Scan *scan)
{
    const Scan *const *first = (const Scan *const *)scans.items;
    while (!streams_table(*first, scan->name))
        first++;
    return (*first)->snapshot;
}

static bool same_options(Options a, Options b)
{
    EACH (option, a)
        if (g_strcmp0(option->value, options_get(b, option->key)) != 0)
            return false;
    return a.len == b.len;
}

/* Streams of one table share a position, so they can have a limit only if they read alike. */
static bool table_limit(const Flow *flow, Scans scans, const Scan *scan, BatchLimit *limit,
                        Error *err)
{
    if (!limit_read(scan->options, flow->span, limit, err))
        return false;
    bool applies = flow->followed && !flow->unlimited;
    EACH (other, scans)
        applies &=
            !streams_table(*other, scan->name) || same_options(scan->options, (*other)->options);
    if (!applies)
        *limit = (BatchLimit){ 0 };
    return true;
}

/* A flow that does not wait for input ends with the version that it first saw. */
static int64_t last_version(const Inputs *inputs, const DeltaSnapshot *table)
{
    FlowCache *cache = inputs->flow->cache;
    if (cache_waker(cache))
        return table->version;
    CacheSlot *slot = cache_slot(cache, arena_printf(inputs->arena, "end %s", table->metadata.id));
    slot->value = slot->value ?: NEW(slot->arena, int64_t, table->version);
    return *(int64_t *)slot->value;
}

static json_object *position_json(StreamPosition position)
{
    json_object *saved = json_object_new_object();
    json_set_string(saved, "id", position.table_id);
    json_set_integer(saved, "version", position.version);
    if (position.files)
        json_set_integer(saved, "files", position.files);
    if (position.in_snapshot)
        json_set_boolean(saved, "in_snapshot", true);
    if (position.in_backlog)
        json_set_boolean(saved, "in_backlog", true);
    return saved;
}

static bool is_further(const json_object *a, const json_object *b)
{
    int64_t ahead = json_integer(a, "version", -1) - json_integer(b, "version", -1);
    ahead = ahead ?: json_boolean(b, "in_snapshot") - json_boolean(a, "in_snapshot");
    return (ahead ?: json_integer(a, "files", 0) - json_integer(b, "files", 0)) > 0;
}

/* A table that is read by its path has another once the lakehouse has moved, but the same id. */
static json_object *saved_position(json_object *tables, const Scan *scan)
{
    json_object *found = NULL;
    if (tables && strchr(scan->name, '/')) {
        json_object_object_foreach (tables, name, position)
            if (strchr(name, '/') &&
                !g_strcmp0(json_string(position, "id"), scan->snapshot->metadata.id) &&
                (!found || is_further(position, found)))
                found = position;
    }
    return found ?: json_member(tables, scan->name);
}

static StreamPosition position_in(const json_object *state, const Scan *scan)
{
    json_object *saved = saved_position(json_member(state, "tables"), scan);
    return (StreamPosition){ json_string(saved, "id"), json_integer(saved, "version", -1),
                             json_integer(saved, "files", 0), json_boolean(saved, "in_snapshot"),
                             json_boolean(saved, "in_backlog") };
}

StreamPosition inputs_position(const Inputs *inputs, const Scan *scan)
{
    return position_in(inputs->previous, scan);
}

/* The watermark waits for commits that come after the backfill. */
static bool stop_for_backfill(Inputs *inputs, Scans scans, const Scan *scan, bool has_more,
                              Error *err)
{
    EACH (other, scans)
        if (streams_table(*other, scan->name) && table_stream_is_feed(*other)) {
            fail_unsupported(
                err, inputs->flow->span,
                "a backfill of a table that one flow reads both as rows and as a feed");
            return advise_full_refresh(err, inputs->flow);
        }
    inputs->awaits_backfill = true;
    inputs->upstream_has_more |= has_more;
    if (!scan->files->len)
        inputs->backfilled = scan->name;
    return true;
}

static bool advance_table(Inputs *inputs, Scans scans, Scan *scan, json_object *tables, Error *err)
{
    const DeltaSnapshot *table = first_snapshot(scans, scan);
    StreamPosition from = position_in(inputs->previous, scan), position = from;
    StreamPosition until = position_in(inputs->replayed, scan);
    BatchLimit limit = { 0 };
    if (g_strcmp0(until.table_id, table->metadata.id) != 0) {
        until = (StreamPosition){ .version = last_version(inputs, table) };
        if (!table_limit(inputs->flow, scans, scan, &limit, err))
            return false;
    }
    if (!table_stream_advance(inputs->arena, inputs->flow, scan, table, &position, until, limit,
                              err))
        return false;
    json_object_object_add(tables, scan->name, position_json(position));
    if (position.before_backfill &&
        !stop_for_backfill(inputs, scans, scan, position.version + 1 < until.version, err))
        return false;
    inputs->has_more |=
        !position.before_backfill && (position.in_snapshot || position.version < until.version);
    inputs->upstream_has_more |= position.in_backlog;
    inputs->table_rows += delta_row_estimate(*scan->files);
    inputs->is_far_behind |= position.version - from.version > MOST_IDLE_COMMITS;
    return true;
}

bool inputs_advance(Inputs *inputs, const Plan *plan, json_object *state, const char **news,
                    Error *err)
{
    json_object *last = json_member(inputs->previous, "tables"), *tables = NULL;
    if (!last || json_object_deep_copy(last, &tables, NULL) != 0)
        tables = json_object_new_object();
    json_object_object_add(state, "tables", tables);
    inputs_note_files(inputs, state);
    Scans scans = plan_scans(inputs->arena, plan);
    if (!kafka_inputs_advance(inputs->arena, inputs->flow, scans, inputs->previous,
                              inputs->replayed, state, &inputs->kafka, err))
        return false;
    if (inputs->kafka.is_cut)
        inputs_note_backlog(inputs);
    *news = inputs->kafka.news;
    if (rate_inputs_advance(inputs->flow, scans, inputs->previous, inputs->replayed, state))
        *news = "its rate source has new rows";
    inputs->table_rows = 0;
    EACH (each, scans) {
        Scan *scan = *each;
        if (scan->rate)
            inputs->table_rows += rate_row_count(scan->rate);
        if (!scan->streaming || scan_reads_offsets(scan))
            continue;
        if (scan->rows)
            return fail_unsupported(err, inputs->flow->span,
                                    "a stream of rows that are in no table");
        if (scan->snapshot && !advance_table(inputs, scans, scan, tables, err))
            return false;
        if (scan->source && !inputs->flow->unlimited && file_source_limit(scan->source))
            inputs->has_more = true;
        if (!*news)
            *news = scan_news(inputs->arena, scan);
    }
    if (inputs->backfilled)
        *news = arena_printf(inputs->arena, "%s was backfilled", inputs->backfilled);
    if (inputs_in_backlog(inputs))
        json_set_boolean(state, "backlog", true);
    else if (!*news && json_boolean(inputs->previous, "backlog"))
        *news = "its backlog has ended";
    if (!*news && inputs->is_far_behind && cache_waker(inputs->flow->cache))
        *news = "its input has had many commits without rows";
    return true;
}

bool inputs_await_backfill(const Inputs *inputs)
{
    return inputs->awaits_backfill;
}

const char *inputs_backfilled(const Inputs *inputs)
{
    return inputs->backfilled;
}

void inputs_note_backlog(Inputs *inputs)
{
    inputs->has_more = true;
}

bool inputs_in_backlog(const Inputs *inputs)
{
    return inputs->has_more || inputs->upstream_has_more;
}

bool inputs_have_more(const Inputs *inputs)
{
    return inputs->has_more;
}

static void reject_record(void *data, const RejectedRecord *record)
{
    Inputs *inputs = data;
    RejectedRow row = { record->reason, record->file, record->line, record->text,
                        strlen(record->text) };
    g_auto(Error) err = { 0 };
    if (rejected_add(inputs->rejected, &row, &err))
        return;
    static GMutex lock; /* several sources may be read at once */
    G_MUTEX_AUTO_LOCK(&lock, locked);
    error_move(&inputs->reject_error, &err);
}

void inputs_start(Inputs *inputs, RejectedRows *rejected)
{
    inputs->rejected = rejected;
    kafka_inputs_on_reject(&inputs->kafka, reject_record, inputs);
    EACH (input, inputs->files)
        file_source_on_reject(input->source, reject_record, inputs);
}

int64_t inputs_rows_read(const Inputs *inputs)
{
    int64_t rows = inputs->table_rows + kafka_inputs_rows_read(&inputs->kafka);
    EACH (input, inputs->files)
        if (input->streaming)
            rows += file_source_rows_read(input->source);
    return rows;
}
