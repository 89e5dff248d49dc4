#include "delta/feed.h"

#include "base/datetime.h"
#include "delta/changes.h"
#include "delta/protocol.h"
#include "delta/schema.h"
#include "delta/widening.h"

Fields delta_feed_constants(Arena *arena)
{
    return VEC_OF(arena, Fields, { FILE_CHANGE_COLUMN, type_of(T_STRING) },
                  { COMMIT_VERSION_COLUMN, type_of(T_LONG) },
                  { COMMIT_TIMESTAMP_COLUMN, type_of(T_TIMESTAMP) });
}

/* A version, and the metadata that it had. */
typedef struct Era {
    int64_t version;
    const DeltaMetadata *metadata;
    bool only_removed_from; /* it ended before the first commit */
} Era;
typedef VEC(Era) Eras;

/* Where no commit has metadata, the table's own is taken to be theirs. */
static bool find_eras(Arena *arena, const DeltaSnapshot *table, DeltaCommits commits, Eras *eras,
                      Error *err)
{
    *eras = (Eras){ 0 };
    EACH (commit, commits)
        if (commit->metadata)
            PUSH(arena, *eras, (Era){ commit->version, commit->metadata });
    if (!commits.len)
        return true;
    const DeltaCommit *first = commits.items;
    if (!eras->len && LAST(commits).version == table->version) {
        PUSH(arena, *eras, (Era){ first->version, &table->metadata });
    } else if (!first->metadata || first->removes.len) {
        bool ended = first->metadata;
        const DeltaSnapshot *start =
            delta_open_version(arena, table->duck, table->location, first->version - ended, err);
        if (!start)
            return false;
        PUSH(arena, *eras, (Era){ start->version, &start->metadata, ended });
    }
    return true;
}

/* The name in `logical` of a field of `stored` that `wanted` cannot read, or NULL. */
static const char *unreadable_field(const Type *logical, const Type *stored, const Type *wanted)
{
    if (stored->kind != wanted->kind || !type_is_nested(stored))
        return type_equal(stored, wanted) || delta_type_widens(stored, wanted) ? NULL : "";
    if (stored->element)
        return unreadable_field(logical->element, stored->element, wanted->element);
    for (int i = 0; i < stored->fields.len; i++) {
        const Field *field = &stored->fields.items[i], *named = &logical->fields.items[i];
        int at = type_find_field_near(wanted, field->name, i);
        if (at < 0 || unreadable_field(named->type, field->type, wanted->fields.items[at].type))
            return named->name;
    }
    return NULL;
}

static Names physical_partitions(Arena *arena, const DeltaMetadata *metadata)
{
    Names names = VEC_COPY(arena, metadata->partition_columns);
    const Type *schema = metadata->schema;
    EACH (name, names)
        *name = delta_physical_name(arena, metadata,
                                    &schema->fields.items[type_find_field(schema, *name)]);
    return names;
}

static bool check_eras_readable(Arena *arena, const DeltaSnapshot *table, Eras eras,
                                const char *code, Error *err)
{
    const Type *wanted = delta_physical_schema(arena, &table->metadata);
    const char *partitions = names_join(arena, physical_partitions(arena, &table->metadata), ",");
    EACH (era, eras) {
        const DeltaMetadata *old = era->metadata;
        const char *column =
            unreadable_field(old->schema, delta_physical_schema(arena, old), wanted);
        if (column)
            return fail(err, code, NOWHERE,
                        "the column %s that %s had at version %" G_GINT64_FORMAT
                        " was dropped or has changed its type",
                        name_quote(arena, column), table->location, era->version);
        if (!name_equal(names_join(arena, physical_partitions(arena, old), ","), partitions))
            return fail(err, code, NOWHERE,
                        "%s had other partition columns at version %" G_GINT64_FORMAT,
                        table->location, era->version);
    }
    return true;
}

bool delta_check_commits_readable(const DeltaSnapshot *table, DeltaCommits commits,
                                  const char *code, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Eras eras;
    return find_eras(arena, table, commits, &eras, err) &&
           check_eras_readable(arena, table, eras, code, err);
}

static bool check_recorded(const DeltaSnapshot *table, Era era, Error *err)
{
    if (era.only_removed_from || options_flag(era.metadata->properties, FEED_PROPERTY, false))
        return true;
    fail(err, FEED_NOT_RECORDED, NOWHERE,
         "%s did not record its changes at version %" G_GINT64_FORMAT, table->location,
         era.version);
    return error_hint(err, "A table records them from the version that sets TBLPROPERTIES "
                           "('" FEED_PROPERTY "' = 'true').");
}

static void append_tagged(Arena *arena, DeltaFiles *feed, DeltaFiles files, const char *change,
                          const DeltaCommit *commit)
{
    char time[DATETIME_TEXT_MAX];
    int length = timestamp_format_iso(time, commit->timestamp * 1000, NULL, 3, true);
    Options constants = VEC_OF(arena, Options, { FILE_CHANGE_COLUMN, change },
                               { COMMIT_VERSION_COLUMN, arena_number(arena, commit->version) },
                               { COMMIT_TIMESTAMP_COLUMN, arena_strndup(arena, time, length) });
    EACH (file, files) {
        DeltaFile *tagged = arena_copy(arena, *file, sizeof **file);
        tagged->partition_values = VEC_COPY(arena, tagged->partition_values);
        PUSH_ALL(arena, tagged->partition_values, constants);
        PUSH(arena, *feed, tagged);
    }
}

/* Old writers left them out of remove actions. */
static bool check_partition_values(const DeltaSnapshot *table, DeltaFiles files, Error *err)
{
    EACH (file, files)
        if ((*file)->partition_values.len < table->metadata.partition_columns.len)
            return fail(err, "DELTA_REMOVE_FILE_CDC_MISSING_EXTENDED_METADATA", NOWHERE,
                        "the log of %s removes %s without saying which partition it was in",
                        table->location, (*file)->path);
    return true;
}

bool delta_feed_of_commits(Arena *arena, const DeltaSnapshot *table, DeltaCommits commits,
                           DeltaFiles *files, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    Eras eras;
    if (!find_eras(scratch, table, commits, &eras, err))
        return false;
    EACH (era, eras)
        if (!check_recorded(table, *era, err))
            return false;
    if (!check_eras_readable(scratch, table, eras, FEED_RESHAPED, err))
        return false;
    *files = (DeltaFiles){ 0 };
    EACH (commit, commits) {
        DeltaChanges changes = { 0 };
        if (!commit->change_files.len &&
            (!delta_commit_changes(arena, table, commit, &changes, err) ||
             !check_partition_values(table, changes.removed, err)))
            return false;
        append_tagged(arena, files, commit->change_files, NULL, commit);
        append_tagged(arena, files, changes.removed, "delete", commit);
        append_tagged(arena, files, changes.added, "insert", commit);
    }
    /* A scan numbers the rows of files that store no arrival by the files' age. */
    for (int i = 0; i < files->len; i++) {
        DeltaFile *file = (DeltaFile *)files->items[i];
        file->has_arrival = false;
        file->modified = i;
    }
    return true;
}

bool delta_feed_of_snapshot(Arena *arena, const DeltaSnapshot *table, DeltaFiles *files, Error *err)
{
    *files = (DeltaFiles){ 0 };
    append_tagged(arena, files, table->files, "insert",
                  &(DeltaCommit){ table->version, table->timestamp });
    return check_recorded(table, (Era){ table->version, &table->metadata }, err);
}
