/* delta.c: an input is a table's log and deletion vectors: for each file its name on a line, its
 * bytes, and two form feeds. All that a scan, a stream or a writer asks of the log is asked. */
#include "fuzz.h"

#include "base/zone.h"
#include "delta/add.h"
#include "delta/bounds.h"
#include "delta/changes.h"
#include "delta/deletion_vector.h"
#include "delta/feed.h"
#include "delta/history.h"
#include "delta/log.h"
#include "delta/schema.h"
#include "store/store.h"

enum { MOST_FILES = 8, LONGEST_NAME = 100 };

static void write_files(Arena *arena, Bytes input)
{
    for (int i = 0; i < MOST_FILES && input.length; i++) {
        Bytes content = fuzz_take_until(&input, "\f\f"), line = fuzz_take_until(&content, "\n");
        char *name = arena_strndup(arena, line.data, MIN(line.length, LONGEST_NAME));
        g_strcanon(name, G_CSET_a_2_z G_CSET_DIGITS "._-", '_');
        const char *folder = g_str_has_suffix(name, ".bin") ? "table" : "table/_delta_log";
        if (*name && *name != '.')
            fuzz_write(arena, store_join(arena, folder, name), content);
    }
}

static void read_columns(Arena *arena, const DeltaSnapshot *table, const DeltaFile *file,
                         Error *err)
{
    GTimeZone *zone = zone_find("UTC", strlen("UTC"));
    FileFacts *facts = delta_file_facts(arena, file, zone);
    Fields fields = delta_physical_schema(arena, &table->metadata)->fields;
    for (int i = 0; i < fields.len; i++) {
        const char *name = table->metadata.schema->fields.items[i].name;
        bool is_partition = names_find(table->metadata.partition_columns, name) >= 0;
        const DeltaBounds *bounds = delta_bounds(facts, &fields.items[i], is_partition);
        fuzz_read_column(&bounds->limits, bounds->limits.rows);
        Column *values = NEW_ARRAY(arena, Column, 1);
        column_init(arena, values, fields.items[i].type);
        if (is_partition && delta_append_partition_value(values, &fields.items[i], file, zone, err))
            fuzz_read_column(values, 1);
    }
}

static void read_file_entry(Arena *arena, const DeltaSnapshot *table, const DeltaFile *file,
                            Error *err)
{
    const char *path = delta_file_location(arena, table, file, err);
    REQUIRE(!path || store_is_within(path, table->location));
    read_columns(arena, table, file, err);
    if (file->deleted && deletion_vector_read(arena, table, file->deleted, err))
        deletion_vector_attach(arena, arena_copy(arena, file, sizeof *file), file->deleted);
}

static void read_commits(Arena *arena, const DeltaSnapshot *table, Error *err)
{
    DeltaCommits commits = { 0 };
    if (!delta_version_times(arena, table, &(VersionTimes){ 0 }, err) ||
        !delta_commits_since(arena, table, MAX(table->version - MOST_FILES, -1), &commits, err))
        return;
    EACH (commit, commits) {
        actions_print(arena_string(arena), commit);
        REQUIRE(delta_commit_changes(arena, table, commit, &(DeltaChanges){ 0 }, err) || err->code);
    }
    REQUIRE(delta_feed_of_commits(arena, table, commits, &(DeltaFiles){ 0 }, err) || err->code);
}

void fuzz_delta(Arena *arena, Bytes input, Error *err)
{
    const char *location = store_delete_later(arena, fuzz_path(arena, "table"));
    write_files(arena, input);
    const DeltaSnapshot *table = delta_open(arena, fuzz_session(arena)->duck, location, err);
    if (!table)
        return;
    delta_table_features(arena, &table->protocol);
    delta_data_schema(arena, &table->metadata);
    delta_demanded_schema(arena, &table->metadata);
    delta_schema_to_json(arena, table->metadata.schema);
    delta_row_count(table->files);
    delta_row_estimate(table->files);
    delta_next_arrival(table);
    EACH (file, table->files)
        read_file_entry(arena, table, *file, err);
    read_commits(arena, table, err);
}
