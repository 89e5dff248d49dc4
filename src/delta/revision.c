/* The log is rewritten in two passes. The first goes from the newest commit down; it adds the new
 * file where the old one was added, and removes both where the old one was removed, which is right
 * whichever of them an earlier commit adds. The second drops the removals of old files. */
#include "delta/revision.h"

#include "base/checksum.h"
#include "delta/deletion_vector.h"
#include "delta/log.h"
#include "delta/protocol.h"
#include "store/remote.h"

#define PENDING_FILE "_lochan/_revision"
#define OLD_PATH_TAG "old"
#define REMOVED_TAG "removed"

typedef struct LogListing {
    const char *folder;
    Names names;
    int64_t base; /* the checkpoint that the log starts with, or -1 if it starts with commit 0 */
    int64_t earliest; /* commit, which may be before the base */
} LogListing;

static bool list_log(Arena *arena, const DeltaSnapshot *table, LogListing *log, Error *err)
{
    *log = (LogListing){ store_join(arena, table->location, "_delta_log"), .base = -1,
                         .earliest = table->version + 1 };
    if (!store_list_names(arena, log->folder, &log->names, err))
        return false;
    while (log->earliest && log_commit_time(table->location, log->earliest - 1) >= 0)
        log->earliest--;
    EACH (name, log->names)
        if (log->earliest && log->base < 0 && log_version_of(*name) >= log->earliest - 1 &&
            log_checkpoint_paths(arena, table->location, *name).len)
            log->base = log_version_of(*name);
    return true;
}

typedef struct Census {
    Arena *arena;
    const DeltaSnapshot *table;
    const DeltaMetadata *metadata;
    GHashTable *seen;
    PastFiles *files;
} Census;

static bool count_files(Census *census, DeltaFiles files, bool hold_changes, Error *err)
{
    EACH (file, files) {
        const char *location = delta_file_location(census->arena, census->table, *file, err);
        if (!location)
            return false;
        if (g_hash_table_add(census->seen, (char *)(*file)->path))
            PUSH(census->arena, *census->files,
                 (PastFile){ *file, location, census->metadata, hold_changes });
    }
    return true;
}

bool revision_past_files(Arena *arena, const DeltaSnapshot *table, PastFiles *files, Error *err)
{
    *files = (PastFiles){ 0 };
    Census census = { arena, table, &table->metadata, arena_string_table(arena), files };
    LogListing log;
    if (!list_log(arena, table, &log, err))
        return false;
    if (log.base >= 0) {
        DeltaSnapshot *base =
            delta_open_version(arena, table->duck, table->location, log.base, err);
        if (!base)
            return false;
        census.metadata = &base->metadata;
        if (!count_files(&census, base->files, false, err))
            return false;
    }
    for (int64_t version = log.earliest; version <= table->version; version++) {
        DeltaCommit commit;
        if (!log_read_commit(arena, table->location, version, &commit, err))
            return false;
        const DeltaMetadata *next = commit.metadata;
        if (next && !(g_str_equal(next->schema_json, census.metadata->schema_json) &&
                      metadata_same_partitions(next, census.metadata)))
            census.metadata = next;
        if (!count_files(&census, commit.adds, false, err) ||
            !count_files(&census, commit.compaction_adds, false, err) ||
            !count_files(&census, commit.change_files, true, err) ||
            !count_files(&census, commit.removes, false, err) ||
            !count_files(&census, commit.compaction_removes, false, err))
            return false;
    }
    return true;
}

/* The file holds an add action for each replacement, with the rest in its tags. */
bool revision_save(const DeltaSnapshot *table, Replacements replacements, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    DeltaCommit all = { 0 };
    EACH (each, replacements) {
        size_t size = roaring64_bitmap_portable_size_in_bytes(each->removed);
        char *bytes = arena_bytes(arena, size);
        roaring64_bitmap_portable_serialize(each->removed, bytes);
        DeltaFile *file = arena_copy(arena, each->file, sizeof *file);
        file->tags =
            VEC_OF(arena, Options, { OLD_PATH_TAG, each->old_path },
                   { REMOVED_TAG, OWN(arena, g_base64_encode((guchar *)bytes, size), g_free) });
        PUSH(arena, all.adds, file);
    }
    GString *text = arena_string(arena);
    actions_print(text, &all);
    return !text->len || store_replace(store_join(arena, table->location, PENDING_FILE), text->str,
                                       text->len, err);
}

bool revision_load(Arena *arena, const DeltaSnapshot *table, Replacements *replacements, Error *err)
{
    *replacements = (Replacements){ 0 };
    const char *path = store_join(arena, table->location, PENDING_FILE);
    bool is_pending;
    if (!store_find(path, &is_pending, err) || !is_pending)
        return !err->code;
    const char *text = store_read(arena, path, NULL, err);
    DeltaCommit all = { 0 };
    if (!text || !actions_parse(arena, path, text, &all, NULL, err))
        return false;
    EACH (file, all.adds) {
        gsize size;
        g_autofree guchar *bytes =
            g_base64_decode(options_get((*file)->tags, REMOVED_TAG) ?: "", &size);
        roaring64_bitmap_t *removed =
            roaring64_bitmap_portable_deserialize_safe((const char *)bytes, size);
        const char *old_path = options_get((*file)->tags, OLD_PATH_TAG);
        if (removed)
            OWN(arena, removed, roaring64_bitmap_free);
        if (!removed || !old_path)
            return fail(err, "DELTA_CORRUPT_LOG", NOWHERE, "%s is damaged", path);
        PUSH(arena, *replacements, (Replacement){ old_path, *file, removed });
    }
    return true;
}

typedef struct Revision {
    Arena *arena;
    const DeltaSnapshot *table;
    GHashTable *replacements; /* by old path */
    GHashTable *vacuumed;
    LineRedactor redactor;
} Revision;

static Revision revision_new(Arena *arena, const DeltaSnapshot *table, Replacements replacements)
{
    Revision revision = { arena, table, arena_string_table(arena), arena_string_table(arena) };
    EACH (each, replacements)
        g_hash_table_insert(revision.replacements, (char *)each->old_path, each);
    return revision;
}

static const Replacement *replacement_of(const Revision *revision, const DeltaFile *file)
{
    return g_hash_table_lookup(revision->replacements, file->path);
}

/* A vector that ends up empty is kept, since it is what tells two states of a file apart. One that
 * was vacuumed stays as it is named. */
static const DeletionVector *moved_vector(const Revision *revision, const Replacement *replacement,
                                          const DeletionVector *old, Error *err)
{
    Arena *arena = revision->arena;
    const char *location =
        old->storage == 'i' ? NULL : deletion_vector_location(arena, revision->table, old, err);
    bool is_there = true;
    if (err->code || (location && !store_find(location, &is_there, err)) || !is_there)
        return err->code ? NULL : old;
    const roaring64_bitmap_t *before = deletion_vector_read(arena, revision->table, old, err);
    if (!before)
        return NULL;
    roaring64_bitmap_t *after = OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free);
    roaring64_iterator_t *row = roaring64_iterator_create(before);
    for (; roaring64_iterator_has_value(row); roaring64_iterator_advance(row)) {
        uint64_t position = roaring64_iterator_value(row);
        if (!roaring64_bitmap_contains(replacement->removed, position))
            roaring64_bitmap_add(after,
                                 position - roaring64_bitmap_rank(replacement->removed, position));
    }
    roaring64_iterator_free(row);
    const char *identity = arena_printf(arena, "%s %s %" G_GINT64_FORMAT, replacement->file->path,
                                        old->data, old->offset);
    return deletion_vector_write_once(arena, revision->table, after, identity, err);
}

static bool has_bounds(const DeltaFile *file)
{
    return file->stats && strstr(file->stats, "minValues");
}

/* The action as it is to be, which may be the same. NULL on error. */
static const DeltaFile *revised(const Revision *revision, const DeltaFile *file, Error *err)
{
    Arena *arena = revision->arena;
    const Replacement *replacement = replacement_of(revision, file);
    if (!replacement &&
        !(has_bounds(file) && g_hash_table_contains(revision->vacuumed, file->path)))
        return file;
    DeltaFile *next = arena_copy(arena, file, sizeof *file);
    if (!replacement) {
        next->stats = arena_printf(arena, "{\"numRecords\":%" G_GINT64_FORMAT "}", file->rows);
        return next;
    }
    const DeltaFile *new = replacement->file;
    next->path = new->path;
    next->partition_values = new->partition_values;
    next->size = new->size;
    next->rows = new->rows;
    next->stats = new->stats;
    const DeletionVector *vector =
        file->deleted ? moved_vector(revision, replacement, file->deleted, err) : NULL;
    if (vector)
        deletion_vector_attach(arena, next, vector);
    next->data_change = file->data_change;
    return err->code ? NULL : next;
}

bool revision_swap(DeltaTransaction *change, Replacements replacements, Error *err)
{
    Arena *arena = change->arena;
    Revision revision = revision_new(arena, change->base, replacements);
    change->compaction = true;
    EACH (file, change->base->files) {
        if (!replacement_of(&revision, *file))
            continue;
        DeltaFile *next = (DeltaFile *)revised(&revision, *file, err);
        if (!next)
            return false;
        next->data_change = false;
        PUSH(arena, change->removes, *file);
        if (next->rows)
            PUSH(arena, change->adds, next);
    }
    return true;
}

/* What a pass knows of the commit that it is rewriting. */
typedef struct CommitPass {
    const Revision *revision;
    bool is_second;
    GHashTable *named; /* the files that the commit adds or removes */
    GHashTable *added;
} CommitPass;

static bool revise_list(const CommitPass *pass, DeltaFiles *files, bool removes, bool *changed,
                        Error *err)
{
    const Revision *revision = pass->revision;
    DeltaFiles result = { 0 };
    EACH (file, *files) {
        const DeltaFile *next = revised(revision, *file, err);
        if (!next)
            return false;
        bool is_old_removal = removes && replacement_of(revision, *file);
        /* The swap's own removals stay, for readers that have the version before it in memory. */
        bool keeps_old =
            is_old_removal && (!pass->is_second || g_hash_table_contains(pass->added, next));
        bool adds_new = !is_old_removal || !g_hash_table_contains(pass->named, next);
        if (keeps_old)
            PUSH(revision->arena, result, *file);
        if (adds_new)
            PUSH(revision->arena, result, next);
        *changed |= next != *file && (adds_new || !keeps_old);
    }
    *files = result;
    return true;
}

/* Lines that do not change are left as they are, with whatever lochan does not know of them. */
static bool revise_line(const CommitPass *pass, const char *path, char *line, GString *out,
                        bool *changed, Error *err)
{
    const Revision *revision = pass->revision;
    DeltaCommit action = { 0 };
    bool differs = false;
    if (!actions_parse(revision->arena, path, line, &action, NULL, err) ||
        !revise_list(pass, &action.adds, false, &differs, err) ||
        !revise_list(pass, &action.compaction_adds, false, &differs, err) ||
        !revise_list(pass, &action.change_files, false, &differs, err) ||
        !revise_list(pass, &action.removes, true, &differs, err) ||
        !revise_list(pass, &action.compaction_removes, true, &differs, err))
        return false;
    *changed |= differs || (action.info &&
                            revision->redactor.redact(revision->redactor.data, line, strlen(line)));
    if (differs)
        actions_print(out, &action);
    else
        g_string_append_printf(out, "%s\n", line);
    return true;
}

/* The file keeps its time, which is that of the version. */
static bool revise_commit(Revision revision, int64_t version, bool is_second, Error *err)
{
    g_autoptr(Arena) arena = revision.arena = arena_new();
    const char *location = revision.table->location;
    const char *path = log_path(arena, location, version, ".json");
    DeltaCommit commit;
    size_t size;
    char *text = store_read(arena, path, &size, err), *rest;
    if (!text || !log_read_commit(arena, location, version, &commit, err))
        return false;
    const char *summed = checksum_check_member(text, size, COMMIT_OPENING);
    bool has_checksum = summed && summed > text + strlen(COMMIT_OPENING);
    if (has_checksum)
        text = arena_printf(arena, COMMIT_OPENING "%s", summed);
    CommitPass pass = { &revision, is_second, file_set_new(arena), file_set_new(arena) };
    file_set_add(pass.added, commit.compaction_adds);
    file_set_add(pass.named, commit.compaction_adds);
    file_set_add(pass.named, commit.removes);
    file_set_add(pass.named, commit.compaction_removes);
    GString *out = arena_string(arena);
    bool changed = false;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (!revise_line(&pass, path, line, out, &changed, err))
            return false;
    if (has_checksum)
        checksum_add_member(out, COMMIT_OPENING);
    int64_t time = log_commit_time(location, version);
    return !changed ||
           (store_delete(arena_printf(arena, "%s/.%s.crc", store_parent(arena, path),
                                      strrchr(path, '/') + 1),
                         err) &&
            store_replace(path, out->str, out->len, err) && store_backdate(path, time, err));
}

static bool revise_checkpoint(const Revision *revision, const DeltaSnapshot *table, Error *err)
{
    Arena *arena = revision->arena;
    DeltaSnapshot next = *table;
    DeltaFiles tombstones;
    if (!checkpoint_tombstones(arena, table, &tombstones, err))
        return false;
    next.unread_tombstones = NULL;
    next.files = next.tombstones = (DeltaFiles){ 0 };
    GHashTable *known = file_set_new(arena);
    DeltaFiles lists[] = { table->files, tombstones };
    for (int i = 0; i < 2; i++)
        EACH (each, lists[i]) {
            const DeltaFile *file = revised(revision, *each, err);
            if (!file)
                return false;
            if (g_hash_table_add(known, (void *)file))
                PUSH(arena, *(i ? &next.tombstones : &next.files), file);
        }
    return checkpoint_write(&next, err);
}

/* Checkpoints, checksums and compacted commits only repeat what the commits say. */
static bool delete_summaries(const Revision *revision, const LogListing *log, bool spares_base,
                             Error *err)
{
    Arena *arena = revision->arena;
    EACH (name, log->names) {
        int64_t version = log_version_of(*name);
        const char *kind = version < 0 ? "" : strchr(*name, '.');
        bool is_needed = version == log->base || version >= revision->table->version;
        bool stays = version < 0
                         ? !g_str_has_suffix(*name, ".crc") && !g_str_has_suffix(*name, ".tmp")
                     : g_str_equal(kind, ".json")
                         ? version >= log->earliest
                         : (is_needed && g_str_equal(kind, ".checkpoint.parquet")) ||
                               (spares_base && version == log->base);
        if (!stays && !store_delete(store_join(arena, log->folder, *name), err))
            return false;
    }
    return spares_base || store_delete_tree(store_join(arena, log->folder, "_sidecars"), err);
}

static bool revise_base(const Revision *revision, const LogListing *log, Error *err)
{
    const DeltaSnapshot *table = revision->table;
    if (log->base < 0 || log->base == table->version)
        return true;
    DeltaSnapshot *base =
        delta_open_version(revision->arena, table->duck, table->location, log->base, err);
    if (!base || !revise_checkpoint(revision, base, err))
        return false;
    /* Writing a checkpoint makes it the one that readers start from. */
    DeltaSnapshot *latest =
        delta_open_version(revision->arena, table->duck, table->location, table->version, err);
    return latest && revise_checkpoint(revision, latest, err);
}

static bool delete_old_files(const Revision *revision, Replacements replacements, Error *err)
{
    Arena *arena = revision->arena;
    const char *root = revision->table->location;
    EACH (each, replacements) {
        const char *path = log_resolve(arena, root, each->old_path, err);
        if (!path || !store_delete(path, err))
            return false;
    }
    const char *pending = store_join(arena, root, PENDING_FILE);
    return !store_exists(pending) || store_delete(pending, err);
}

bool revision_finish(const DeltaSnapshot *table, Replacements replacements, Names vacuumed,
                     LineRedactor redactor, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Revision revision = revision_new(arena, table, replacements);
    revision.redactor = redactor;
    EACH (path, vacuumed)
        g_hash_table_add(revision.vacuumed, (char *)*path);
    bool changes_files = replacements.len || vacuumed.len;
    LogListing log;
    if (!list_log(arena, table, &log, err) ||
        (changes_files && !(revise_checkpoint(&revision, table, err) &&
                            delete_summaries(&revision, &log, true, err))))
        return false;
    for (int64_t version = table->version; version >= log.earliest; version--)
        if (!revise_commit(revision, version, false, err))
            return false;
    if (changes_files &&
        !(revise_base(&revision, &log, err) && delete_summaries(&revision, &log, false, err)))
        return false;
    for (int64_t version = log.earliest; replacements.len && version <= table->version; version++)
        if (!revise_commit(revision, version, true, err))
            return false;
    return delete_old_files(&revision, replacements, err);
}
