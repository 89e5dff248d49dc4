/* A commit claims the next version's file. Whoever finds it taken reads the winner, and tries the
 * version after it unless the two changes conflict. */
#include "delta/transaction.h"

#include "base/checksum.h"
#include "base/json.h"
#include "delta/conflict.h"
#include "delta/log.h"
#include "delta/protocol.h"
#include "delta/schema.h"
#include "store/remote.h"

enum { SHORT_LIFE_MILLIS = 10 * 60 * 1000 };

static int64_t now_in_millis(void)
{
    return g_get_real_time() / 1000;
}

DeltaTransaction *delta_begin(Arena *arena, const DeltaSnapshot *base, const char *operation)
{
    return NEW(arena, DeltaTransaction, .arena = arena, .base = base, .metadata = base->metadata,
               .protocol = base->protocol, .operation = operation);
}

static bool same_metadata(Arena *arena, const DeltaMetadata *a, const DeltaMetadata *b)
{
    EACH (property, a->properties)
        if (g_strcmp0(property->value, options_get(b->properties, property->key)) != 0)
            return false;
    return a->properties.len == b->properties.len && metadata_same_partitions(a, b) &&
           g_strcmp0(a->name, b->name) == 0 && g_strcmp0(a->description, b->description) == 0 &&
           g_str_equal(delta_schema_to_json(arena, a->schema),
                       delta_schema_to_json(arena, b->schema));
}

bool delta_set_metadata(DeltaTransaction *change, DeltaMetadata wanted, Error *err)
{
    Arena *arena = change->arena;
    const DeltaMetadata *old = &change->base->metadata;
    DeltaProtocol protocol = change->base->protocol;
    wanted.properties = VEC_COPY(arena, wanted.properties);
    if (!metadata_check(&wanted, old, err))
        return false;
    delta_note_type_changes(arena, &wanted, old);
    delta_map_columns(arena, &wanted, old);
    wanted.partition_columns = VEC_COPY(arena, wanted.partition_columns);
    EACH (column, wanted.partition_columns)
        *column = wanted.schema->fields.items[type_find_field(wanted.schema, *column)].name;
    wanted.id = old->id ? old->id : store_unique_name(arena);
    wanted.created = old->id ? old->created : now_in_millis();
    wanted.schema_json = delta_schema_to_json(arena, wanted.schema);

    bool changed = !old->id || !same_metadata(arena, &wanted, old);
    if (changed && !protocol_raise(arena, &protocol, &wanted, err))
        return false;
    change->metadata_changed = changed;
    change->metadata = changed ? wanted : *old;
    change->protocol = protocol;
    return true;
}

bool delta_check_writable(const DeltaTransaction *change, Error *err)
{
    const DeltaSnapshot *base = change->base;
    if (!change->metadata.id)
        return fail(err, "DELTA_MISSING_DELTA_TABLE", NOWHERE, "%s is not a Delta table",
                    base->location);
    if (change->removes.len && !change->compaction &&
        options_flag(change->metadata.properties, "delta.appendOnly", false))
        return fail(err, "DELTA_CANNOT_MODIFY_APPEND_ONLY", NOWHERE,
                    "cannot change or remove rows of %s, where delta.appendOnly is true",
                    base->location);
    return protocol_check_writable(base->location, &change->protocol, &change->metadata, err);
}

/* A table that was dropped and made again may have reached the same version. */
static bool check_same_table(const DeltaSnapshot *base, Error *err)
{
    int64_t time = base->commit_time;
    if (base->version >= 0 && !log_find_commit_time(base->location, base->version, &time, err))
        return false;
    return time == base->commit_time ||
           fail(err, "DELTA_METADATA_CHANGED", NOWHERE,
                "%s was dropped, renamed or replaced while this write was running", base->location);
}

/* Two appends to one version number their rows from the same start. The loser's come later.
 * Files that start below `first_new` hold older rows, which keep their place. */
static void arrive_after(Arena *arena, DeltaFiles adds, int64_t first_new,
                         const DeltaCommit *winner)
{
    int64_t end = delta_arrival_end(winner->adds), shift = 0;
    EACH (file, adds)
        if ((*file)->has_arrival && (*file)->arrival_min >= first_new)
            shift = MAX(shift, end - (*file)->arrival_min);
    EACH (file, adds) {
        if (!shift || !(*file)->has_arrival || (*file)->arrival_min < first_new)
            continue;
        DeltaFile *later = arena_copy(arena, *file, sizeof **file);
        later->arrival_shift += shift;
        later->arrival_min += shift;
        later->arrival_max += shift;
        *file = later;
    }
}

static DeltaCommit gather_actions(DeltaTransaction *change, bool is_busy)
{
    Arena *arena = change->arena;
    int64_t now = now_in_millis();
    DeltaCommit commit = { .operation = change->operation,
                           .txns = VEC_COPY(arena, change->txns),
                           .domains = change->domains,
                           .change_files = change->change_files };
    if (!protocol_equal(&change->protocol, &change->base->protocol))
        commit.protocol = &change->protocol;
    if (change->metadata_changed)
        commit.metadata = &change->metadata;
    EACH (txn, commit.txns)
        txn->updated = now;
    EACH (file, change->adds)
        PUSH(arena, *((*file)->data_change ? &commit.adds : &commit.compaction_adds), *file);
    EACH (file, change->removes) {
        DeltaFile *removal = arena_copy(arena, *file, sizeof **file);
        if (is_busy && now - removal->modified < SHORT_LIFE_MILLIS) {
            removal->tags = VEC_COPY(arena, removal->tags);
            options_set(arena, &removal->tags, SHORT_LIVED_TAG, "true");
        }
        removal->modified = now;
        removal->data_change = !change->compaction;
        PUSH(arena, *(change->compaction ? &commit.compaction_removes : &commit.removes), removal);
    }
    return commit;
}

/* A table that starts stamping its commits late in life records from where on it does. */
static void note_first_stamp(DeltaTransaction *change, const DeltaCommit *commit)
{
    Arena *arena = change->arena;
    const DeltaSnapshot *base = change->base;
    if (base->version < 0 || protocol_stamps_commits(&base->protocol, &base->metadata))
        return;
    options_set(arena, &change->metadata.properties, "delta.inCommitTimestampEnablementVersion",
                arena_number(arena, commit->version));
    options_set(arena, &change->metadata.properties, "delta.inCommitTimestampEnablementTimestamp",
                arena_number(arena, commit->timestamp));
}

static void describe_commit(DeltaTransaction *change, DeltaCommit *commit)
{
    GString *info = arena_string(change->arena);
    g_string_printf(info, "{\"timestamp\":%" G_GINT64_FORMAT, commit->timestamp);
    if (protocol_stamps_commits(&change->protocol, &change->metadata)) {
        g_string_append_printf(info, ",\"inCommitTimestamp\":%" G_GINT64_FORMAT, commit->timestamp);
        note_first_stamp(change, commit);
    }
    delta_json_key(info, "operation");
    delta_json_text(info, change->operation);
    actions_print_options(info, "operationParameters", change->parameters);
    actions_print_options(info, "operationMetrics", change->metrics);
    if (change->user_metadata) {
        delta_json_key(info, "userMetadata");
        delta_json_text(info, change->user_metadata);
    }
    if (change->record) {
        json_object_object_foreach (change->record, key, value) {
            delta_json_key(info, key);
            g_string_append(info, json_plain_text(value));
        }
    }
    if (change->base->version >= 0)
        g_string_append_printf(info, ",\"readVersion\":%" G_GINT64_FORMAT, change->base->version);
    g_string_append_printf(info,
                           ",\"isolationLevel\":\"%s\",\"isBlindAppend\":%s,"
                           "\"engineInfo\":\"lochan\",\"txnId\":\"%s\"}",
                           conflict_isolation_level(change),
                           conflict_is_blind_append(change) ? "true" : "false",
                           store_unique_name(change->arena));
    commit->info = info->str;
}

/* Fails with PATH_ALREADY_EXISTS if the version is taken. */
static bool claim_version(DeltaTransaction *change, DeltaCommit *commit, const char *path,
                          Error *err)
{
    if (!store_is_remote(path) && store_exists(path))
        return fail(err, "PATH_ALREADY_EXISTS", NOWHERE, "%s exists", path);
    g_autoptr(GString) text = g_string_new(NULL);
    describe_commit(change, commit);
    actions_print(text, commit);
    checksum_add_member(text, COMMIT_OPENING);
    /* No flow of this process builds on a commit that a power cut could still undo. */
    [[maybe_unused]] g_autoptr(GMutexLocker) hold =
        follow_hold(follow_find(change->arena, change->base->location));
    return store_put_if_absent(path, text->str, text->len, err);
}

/* The commit may have appeared before the store failed. */
static void *fail_unclaimed(const char *location, int64_t version, Error *err)
{
    if (log_commit_time(location, version) < 0)
        return NULL;
    return error_hint(err,
                      "Version %" G_GINT64_FORMAT " may have been committed. A pipeline can just "
                      "be run again; before repeating a statement, see DESCRIBE HISTORY.",
                      version);
}

DeltaSnapshot *delta_commit(DeltaTransaction *change, Error *err)
{
    Arena *arena = change->arena;
    const DeltaSnapshot *base = change->base;
    /* Whoever moves or deletes the table's folder waits for this lock, and holds it meanwhile. */
    g_autoptr(Arena) locked = arena_new();
    if (!delta_check_writable(change, err) ||
        !store_lock_folder(locked, base->location, true, err) || !check_same_table(base, err))
        return NULL;
    ConflictCheck check = { change };
    DeltaCommits commits = { 0 };
    bool is_tended = follow_is_tended(follow_find(arena, base->location));
    DeltaCommit ours = gather_actions(change, is_tended), last = { base->version, base->timestamp };
    for (;;) {
        int64_t now = now_in_millis();
        ours.version = last.version + 1;
        ours.timestamp = MAX(now, last.timestamp + 1);
        if (claim_version(change, &ours, log_path(arena, base->location, ours.version, ".json"),
                          err))
            break;
        if (!error_is(err, "PATH_ALREADY_EXISTS"))
            return fail_unclaimed(base->location, ours.version, err);
        error_clear(err);
        if (!log_read_commit(arena, base->location, ours.version, &last, err) ||
            !conflict_check(&check, &last, err))
            return NULL;
        arrive_after(arena, ours.adds, delta_next_arrival(base), &last);
        PUSH(arena, commits, last);
    }
    PUSH(arena, commits, ours);
    DeltaSnapshot *snapshot = log_advance(arena, base, commits);
    if (!is_tended)
        log_checkpoint_if_due(snapshot, CHECKPOINT_INTERVAL);
    return snapshot;
}
