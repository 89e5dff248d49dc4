/* A flow's state has, for streams, "tables" {name: a StreamPosition} and "files" [{path, options,
 * memory}]; or, for a view, "inputs" {scan: {id, version, schema} or {files}}. A stream that an
 * edit takes out keeps its entry, so that putting it back loads nothing twice. */
#include "refresh/input/inputs.h"

#include "base/json.h"
#include "catalog/moves.h"
#include "delta/schema.h"
#include "refresh/input/kafka.h"
#include "refresh/input/rate.h"
#include "source/feed.h"
#include "source/loaded.h"
#include "source/rate.h"
#include "store/store.h"
#include "write/state.h"

/* A flow that waits for input commits after so many, which it would else read at every wake. */
enum { MOST_IDLE_COMMITS = 32 };

typedef struct FileInput {
    const char *path, *options;
    bool streaming, skips_existing;
    FileSource *source;
    json_object *entry; /* in `file_entries`, for a stream */
} FileInput;

struct Inputs {
    Arena *arena;
    const Flow *flow;
    json_object *previous;
    json_object *file_entries;
    VEC(FileInput) files;
    KafkaInputs kafka;
    json_object *replayed; /* or NULL */
    const char *unversioned;
    bool infers_fully, misassigned;
    bool has_more, upstream_has_more, is_far_behind, awaits_backfill;
    const char *backfilled;
    int64_t table_rows; /* that the streams of tables and rate sources give */
    RejectedRows *rejected;
    Error reject_error;
};

Inputs *inputs_new(Arena *arena, const Flow *flow, json_object *previous)
{
    Inputs *inputs = NEW(arena, Inputs, arena, flow, previous, .infers_fully = flow->infer_fully);
    inputs->file_entries = OWN(arena, json_object_new_array(), json_object_put);
    json_object *entries = json_member(previous, "files");
    for (size_t i = 0; entries && i < json_object_array_length(entries); i++)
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

/* What the stream of that entry had loaded by the end of the attempt that is replayed, or NULL. */
static json_object *replayed_memory(const Inputs *inputs, const json_object *entry)
{
    json_object *entries = json_member(inputs->replayed, "files");
    for (size_t i = 0; entries && i < json_object_array_length(inputs->file_entries); i++)
        if (json_object_array_get_idx(inputs->file_entries, i) == entry)
            return json_member(json_object_array_get_idx(entries, i), "memory");
    return NULL;
}

static const char *options_text(Arena *arena, const FileRequest *request)
{
    GString *text = arena_string(arena);
    g_string_printf(text, "%d", request->flavour);
    EACH (option, request->options)
        g_string_append_printf(text, " %s=%s", option->key, option->value ? option->value : "");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    return arena_strndup(arena, digest, 16);
}

static FileInput *claimant(const Inputs *inputs, const json_object *entry)
{
    EACH (input, inputs->files)
        if (input->entry == entry)
            return input;
    return NULL;
}

/* Whether the part of `outer` before its first glob is the path `inner` or a folder above it. */
static bool may_hold(const char *outer, const char *inner)
{
    size_t length = strcspn(outer, "*?[{");
    while (outer[length] && length && outer[length] != '/')
        length--;
    return strncmp(outer, inner, length) == 0 && (!inner[length] || inner[length] == '/');
}

/* As when a table moves to a project that writes the same folder's path in another way. */
static bool is_respelt(const json_object *entry, const char *resolved)
{
    const char *root = json_string(json_member(entry, "memory"), "root");
    return root && *root && may_hold(root, resolved);
}

/* A stream whose options or glob were edited takes over the entry that it had, so that it loads
 * nothing twice. That is a guess, which is undone if the entry's own stream turns up. */
static json_object *claim_entry(Inputs *inputs, const FileInput *input, const char *resolved)
{
    json_object *related = NULL;
    for (size_t i = 0; i < json_object_array_length(inputs->file_entries); i++) {
        json_object *entry = json_object_array_get_idx(inputs->file_entries, i);
        const char *path = json_string(entry, "path");
        FileInput *other = claimant(inputs, entry);
        if (!path)
            continue;
        if (strcmp(path, input->path) == 0 &&
            g_strcmp0(json_string(entry, "options"), input->options) == 0) {
            if (other) {
                *other = inputs->files.items[--inputs->files.len];
                inputs->misassigned = true;
                cache_drop(inputs->flow->cache);
            }
            return entry;
        }
        if (!other && (related ? strcmp(path, input->path) == 0
                               : may_hold(path, input->path) || may_hold(input->path, path) ||
                                     is_respelt(entry, resolved)))
            related = entry;
    }
    if (!related)
        json_object_array_add(inputs->file_entries, related = json_object_new_object());
    return related;
}

/* After a restore, a stream may be edited to name its files' new place. */
static bool follow_moves(Inputs *inputs, const FileInput *input, Error *err)
{
    Catalog *catalog = inputs->flow->session->catalog;
    for (size_t i = 0; i < json_object_array_length(inputs->file_entries); i++) {
        json_object *entry = json_object_array_get_idx(inputs->file_entries, i);
        json_object *memory = json_member(entry, "memory");
        const char *path = json_string(entry, "path"), *root = json_string(memory, "shown_root");
        if (!path || !root || g_str_equal(path, input->path))
            continue;
        if (!(path = catalog_moved_path(inputs->arena, catalog, path, err)) ||
            !(root = catalog_moved_path(inputs->arena, catalog, arena_strdup(inputs->arena, root),
                                        err)))
            return false;
        if (!g_str_equal(path, input->path))
            continue;
        json_set_string(entry, "path", input->path);
        json_set_string(memory, "shown_root", root);
    }
    return true;
}

bool inputs_need_rebinding(Inputs *inputs)
{
    bool needed = inputs->misassigned;
    inputs->misassigned = false;
    return needed;
}

static bool skips_existing(Options options)
{
    return !options_flag(options, "includeExistingFiles", true) ||
           !options_flag(options, "cloudFiles.includeExistingFiles", true);
}

static FileFeed *feed_of(const Inputs *inputs, const FileInput *input)
{
    FlowCache *cache = inputs->flow->cache;
    if (!inputs->flow->followed)
        return NULL;
    CacheSlot *slot =
        cache_slot(cache, arena_printf(inputs->arena, "files %d %s %s", input->streaming,
                                       input->options, input->path));
    return slot->value = slot->value ?: feed_new(slot->arena, cache_waker(cache));
}

FileSource *inputs_open_files(Inputs *inputs, const FileRequest *request, Error *err)
{
    Arena *arena = inputs->arena;
    char *path = arena_strdup(arena, request->shown_path);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    FileInput input = { path, options_text(arena, request), request->streaming,
                        request->streaming && skips_existing(request->options) };
    EACH (open, inputs->files)
        if (open->streaming == input.streaming && strcmp(open->path, input.path) == 0 &&
            strcmp(open->options, input.options) == 0)
            return open->source;
    if (input.streaming && !follow_moves(inputs, &input, err))
        return NULL;
    if (input.streaming)
        input.entry = claim_entry(inputs, &input, request->path);
    FileRequest own = *request;
    own.replayed = replayed_memory(inputs, input.entry);
    own.asides = inputs->flow->asides;
    if (inputs->replayed || inputs->flow->rereads)
        own.listings = NULL;
    else
        own.feed = feed_of(inputs, &input);
    own.table_root = inputs->flow->location;
    input.source = file_source_resume(arena, &own, json_member(input.entry, "memory"), err);
    if (!input.source || (inputs->infers_fully && !file_source_infer_fully(input.source, err)))
        return NULL;
    PUSH(arena, inputs->files, input);
    return input.source;
}

FileSources inputs_file_sources(const Inputs *inputs)
{
    FileSources sources = { 0 };
    EACH (input, inputs->files)
        PUSH(inputs->arena, sources, input->source);
    return sources;
}

void inputs_add_unversioned(Inputs *inputs, const char *name)
{
    inputs->unversioned = arena_strdup(inputs->arena, name);
}

bool inputs_infer_fully(Inputs *inputs, bool *changed, Error *err)
{
    *changed = false;
    inputs->infers_fully = true;
    EACH (input, inputs->files) {
        const Type *guess = file_source_schema(input->source);
        if (!file_source_infer_fully(input->source, err))
            return false;
        *changed |= !type_equal(guess, file_source_schema(input->source));
    }
    return true;
}

bool inputs_reinfer(Inputs *inputs, Error *err)
{
    EACH (input, inputs->files)
        if (!file_source_reinfer(input->source, err))
            return false;
    return true;
}

bool inputs_stop_to_evolve(const Inputs *inputs, Error *err)
{
    EACH (input, inputs->files)
        if (inputs->flow->is_query &&
            !file_source_stop_to_evolve(input->source, inputs->flow->location, err))
            return false;
    return true;
}

static bool is_unmade(const Scan *scan)
{
    return !scan->snapshot && !scan->source && !scan->rows && !scan->kafka && !scan->rate;
}

static const char *stream_news(Arena *arena, const Scan *scan)
{
    if (is_unmade(scan))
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

/* Every stream of one table stops at the same version, though a commit came between their opening.
 */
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
        if (streams_table(*other, scan->name) &&
            options_flag((*other)->options, "readChangeFeed", false)) {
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
        if (!scan->streaming || scan->kafka || scan->rate)
            continue;
        if (scan->rows)
            return fail_unsupported(err, inputs->flow->span,
                                    "a stream of rows that are in no table");
        if (scan->snapshot && !advance_table(inputs, scans, scan, tables, err))
            return false;
        if (scan->source && !inputs->flow->unlimited && file_source_limit(scan->source))
            inputs->has_more = true;
        if (!*news)
            *news = stream_news(inputs->arena, scan);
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

void inputs_note_files(const Inputs *inputs, json_object *state)
{
    json_object_object_add(state, "files", json_object_get(inputs->file_entries));
}

void inputs_note_batch_files(const Inputs *inputs, json_object *state)
{
    json_object *memories = json_object_new_array();
    json_object_object_add(state, "read_once", memories);
    EACH (input, inputs->files)
        if (!input->streaming && !file_source_request(input->source)->more_paths.len)
            json_object_array_add(memories, file_source_memory(input->source));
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
    json_object *versions = json_object_new_object();
    json_object_object_add(state, "inputs", versions);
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
        if (is_unmade(scan) && !changes->obstacle)
            changes->obstacle = stream_news(arena, scan);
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
        if (scan->kafka || scan->rate)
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

void inputs_report(const Inputs *inputs, FlowProgress *progress)
{
    int64_t read = 0, total = 0;
    EACH (input, inputs->files) {
        read += file_source_bytes_read(input->source);
        total += file_source_bytes(input->source);
    }
    progress->bytes_read = read;
    progress->bytes_total = total;
}

bool inputs_finish(Inputs *inputs, Error *err)
{
    if (inputs->reject_error.code) {
        error_move(err, &inputs->reject_error);
        return false;
    }
    EACH (input, inputs->files)
        if (input->entry) {
            json_set_string(input->entry, "path", input->path);
            json_set_string(input->entry, "options", input->options);
            json_object_object_add(input->entry, "memory", file_source_memory(input->source));
        }
    return true;
}

typedef struct RunTarget {
    TableWrite *write;
    const char *flow;
} RunTarget;

static const char *write_run(void *data, const void *bytes, size_t size, Error *err)
{
    const RunTarget *target = data;
    g_autoptr(Arena) arena = arena_new();
    return state_put_file(target->write, target->flow, loaded_run_extension(arena, bytes, size),
                          bytes, size, err);
}

bool inputs_save(Inputs *inputs, TableWrite *write, Names *side_files, Error *err)
{
    RunTarget target = { write, inputs->flow->name };
    for (size_t i = 0; i < json_object_array_length(inputs->file_entries); i++) {
        json_object *entry = json_object_array_get_idx(inputs->file_entries, i);
        json_object *memory = json_member(entry, "memory");
        if (!loaded_spill(memory, inputs->flow->location, write_run, &target, err))
            return false;
        PUSH_ALL(inputs->arena, *side_files, loaded_runs(inputs->arena, memory));
    }
    return true;
}

int64_t inputs_rows_read(const Inputs *inputs)
{
    int64_t rows = inputs->table_rows + kafka_inputs_rows_read(&inputs->kafka);
    EACH (input, inputs->files)
        if (input->streaming)
            rows += file_source_rows_read(input->source);
    return rows;
}
