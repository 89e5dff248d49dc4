/* The data files of one table: of every version, of its change feed, and those that no log names.
 */
#include "erase/erasure.h"

#include "base/json.h"
#include "delta/add.h"
#include "delta/deletion_vector.h"
#include "delta/feed.h"
#include "delta/schema.h"
#include "parquet/reader.h"
#include "refresh/view/fold.h"
#include "store/remote.h"

#define CHANGES_FOLDER "_change_data/"

enum { DEEPEST_FOLDER = 128 };

/* Under column mapping a column may have had another name. */
static Names present_names(Arena *arena, const DeltaMetadata *then, const DeltaMetadata *now)
{
    Names names = type_field_names(arena, then->schema);
    Names stored = type_field_names(arena, delta_physical_schema(arena, now));
    for (int i = 0; i < names.len; i++) {
        int at =
            names_find(stored, delta_physical_name(arena, then, &then->schema->fields.items[i]));
        if (at >= 0)
            names.items[i] = now->schema->fields.items[at].name;
    }
    return names;
}

static FileGroup *group_for(Arena *arena, Site *site, const PastFile *past)
{
    EACH (group, site->groups)
        if ((*group)->written_under == past->metadata &&
            ((*group)->holds == HOLDS_CHANGES) == past->holds_changes)
            return *group;
    DeltaSnapshot *files = arena_copy(arena, site->table, sizeof *files);
    files->metadata = *past->metadata;
    files->files = (DeltaFiles){ 0 };
    Fields fields = VEC_COPY(arena, past->metadata->schema->fields);
    if (past->holds_changes)
        PUSH(arena, fields, (Field){ CHANGE_TYPE_COLUMN, type_of(T_STRING) });
    files->metadata.schema = type_struct(arena, fields);
    PUSH(arena, site->groups,
         NEW(arena, FileGroup, files, past->metadata,
             present_names(arena, past->metadata, &site->table->metadata),
             past->holds_changes ? HOLDS_CHANGES : HOLDS_ROWS));
    return LAST(site->groups);
}

static void add_file(Arena *arena, Site *site, const PastFile *past)
{
    DeltaFile *whole = arena_copy(arena, past->file, sizeof *whole);
    whole->deleted = NULL;
    FileGroup *group = group_for(arena, site, past);
    PUSH(arena, group->files->files, whole);
}

/* What is in the table's folder, other than its log, its flows' states and other tables. */
typedef struct Contents {
    Names files, folders; /* from the table's folder; the deepest folders first */
} Contents;

static bool list_contents(Arena *arena, const char *root, const char *within, int depth,
                          Contents *contents, Error *err)
{
    StoreEntries entries;
    if (!store_list(arena, store_join(arena, root, within), &entries, err))
        return false;
    EACH (entry, entries)
        if (depth && g_str_equal(entry->name, "_delta_log"))
            return true;
    EACH (entry, entries) {
        const char *name = arena_printf(arena, "%s%s", within, entry->name);
        bool is_apart = (*name == '_' || *name == '.') && !strchr(name, '=') &&
                        !g_str_has_prefix(name, "_change_data");
        if (!entry->is_folder)
            PUSH(arena, contents->files, name);
        if (!entry->is_folder || is_apart || entry->is_link || depth == DEEPEST_FOLDER)
            continue;
        if (!list_contents(arena, root, arena_printf(arena, "%s/", name), depth + 1, contents, err))
            return false;
        PUSH(arena, contents->folders, name);
    }
    return true;
}

static Options partition_in(Arena *arena, const char *name)
{
    Options values = { 0 };
    char **parts = OWN(arena, g_strsplit(name, "/", -1), g_strfreev);
    for (char **part = parts; part[1]; part++) {
        char *text = OWN(arena, g_uri_unescape_string(*part, NULL), g_free);
        char *equals = text ? strchr(text, '=') : NULL;
        if (!equals)
            continue;
        *equals++ = '\0';
        PUSH(arena, values,
             (Option){ text, g_str_equal(equals, "__HIVE_DEFAULT_PARTITION__") ? NULL : equals });
    }
    return values;
}

/* One that a kill cut short cannot be searched, and is of no use. */
static bool add_strays(Erasure *erasure, Site *site, Names files, Error *err)
{
    Arena *arena = erasure->arena;
    EACH (name, files) {
        const char *path = store_join(arena, site->location, *name);
        if (g_hash_table_contains(site->logged, path) || !g_str_has_suffix(path, ".parquet"))
            continue;
        g_auto(Error) damaged = { 0 };
        const ParquetFooter *footer = parquet_read_footer(arena, path, &damaged);
        if (!footer && erasure->removes && !store_delete(path, err))
            return false;
        if (!footer)
            continue;
        DeltaFile *file =
            NEW(arena, DeltaFile, OWN(arena, g_uri_escape_string(*name, "/=", false), g_free),
                partition_in(arena, *name), .rows = footer->rows);
        PastFile stray = { file, path, &site->table->metadata };
        add_file(arena, site, &stray);
    }
    return true;
}

static bool count_hits(Arena *arena, const Site *site, Error *err)
{
    g_autoptr(GHashTable) live = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (file, site->table->files)
        g_hash_table_insert(live, (char *)(*file)->path, (void *)*file);
    ErasedTable *report = site->report;
    EACH (each, site->hits) {
        const Hit *hit = *each;
        const DeltaFile *file = g_hash_table_lookup(live, hit->file->path);
        int64_t all = roaring64_bitmap_get_cardinality(hit->removed), current = file ? all : 0;
        if (file && file->deleted) {
            const roaring64_bitmap_t *deleted =
                deletion_vector_read(arena, site->table, file->deleted, err);
            if (!deleted)
                return false;
            current -= roaring64_bitmap_and_cardinality(hit->removed, deleted);
        }
        report->rows += current;
        report->past_rows += all - current;
        report->redacted_rows += hit->redacted_rows;
        report->files++;
    }
    return true;
}

bool table_commit(Erasure *erasure, Site *site, Replacements replacements, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    TableWrite *write =
        write_begin(arena, erasure->session, site->report->name, site->table, NULL, err);
    if (!write || !revision_swap(write_transaction(write), replacements, err))
        return false;
    Names flows = state_flows(arena, site->table);
    EACH (flow, flows) {
        if (!site->turns_stale || g_str_equal(*flow, CDC_MEMORY))
            continue;
        FlowState *state = state_load(arena, site->table, *flow, err);
        if (!state)
            return false;
        if (!state->content)
            continue;
        Names kept = fold_forget(arena, state);
        json_set_boolean(state->content, ERASED_MEMBER, true);
        json_object_object_del(json_member(state->content, "result"), "reason");
        if (!state_save(write, *flow, state->content, kept, err))
            return false;
    }
    Options parameters = VEC_OF(arena, Options, { "table", erasure->stops.items[0]->name },
                                { "column", erasure->request->column });
    return write_commit(write, ERASE_OPERATION, parameters, err) >= 0 &&
           (site->table = delta_open(erasure->arena, erasure->session->duck, site->location, err));
}

static bool finish_revision(Erasure *erasure, Site *site, Replacements replacements, Names vacuumed,
                            Error *err)
{
    return ((!replacements.len && !site->turns_stale) ||
            table_commit(erasure, site, replacements, err)) &&
           revision_finish(site->table, replacements, vacuumed,
                           (LineRedactor){ logs_redact, erasure }, err) &&
           (site->table = delta_open(erasure->arena, erasure->session->duck, site->location, err));
}

/* The new files of a revision that had not begun may have been vacuumed since. */
static bool finish_earlier(Erasure *erasure, Site *site, Error *err)
{
    Arena *arena = erasure->arena;
    Replacements saved, usable = { 0 };
    if (!revision_load(arena, site->table, &saved, err))
        return false;
    g_autoptr(GHashTable) live = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (file, site->table->files)
        g_hash_table_add(live, (char *)(*file)->path);
    EACH (each, saved) {
        const char *path = delta_file_location(arena, site->table, each->file, err);
        bool is_there;
        if (!path || !store_find(path, &is_there, err))
            return false;
        if (is_there || !g_hash_table_contains(live, each->old_path))
            PUSH(arena, usable, *each);
    }
    return finish_revision(erasure, site, usable, (Names){ 0 }, err);
}

bool table_search(Erasure *erasure, const Stop *stop, Site *site, Error *err)
{
    Arena *arena = erasure->arena;
    PastFiles files;
    Contents contents = { 0 };
    Replacements unfinished;
    if (!revision_load(arena, site->table, &unfinished, err) ||
        !revision_past_files(arena, site->table, &files, err) ||
        !list_contents(arena, site->location, "", 0, &contents, err))
        return false;
    site->was_unfinished = unfinished.len;
    if (unfinished.len && !erasure->removes)
        erasure_note(erasure, &erasure->report->unfollowed,
                     "%s: an earlier erasure was cut short, and the next one finishes it",
                     site->report->name);
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (name, contents.files)
        g_hash_table_add(present, store_join(arena, site->location, *name));
    site->logged = arena_string_table(arena);
    EACH (past, files) {
        g_hash_table_add(site->logged, (char *)past->location);
        bool is_there = g_hash_table_contains(present, past->location);
        if (!is_there && !store_find(past->location, &is_there, err))
            return false;
        if (is_there)
            add_file(arena, site, past);
        else
            PUSH(arena, site->vacuumed, *past);
    }
    if (!add_strays(erasure, site, contents.files, err))
        return false;
    EACH (group, site->groups)
        if (!search_files(erasure, stop, *group, &site->hits, err))
            return false;
    return count_hits(arena, site, err) &&
           (!site->hits.len ||
            delta_check_writable(delta_begin(arena, site->table, ERASE_OPERATION), err));
}

/* The partition values with NULL for the key. Says whether one was the key. */
static bool blank_partition(Erasure *erasure, const Stop *stop, const PastFile *past,
                            Options *values)
{
    Arena *arena = erasure->arena;
    Names stored = type_field_names(arena, delta_physical_schema(arena, past->metadata));
    bool found = false;
    *values = VEC_COPY(arena, past->file->partition_values);
    EACH (value, *values) {
        int at = names_find(stored, value->key);
        const char *column = at < 0 ? "" : past->metadata->schema->fields.items[at].name;
        KeyTraces keys = search_keys_named(arena, stop, column);
        Bytes text = { value->value, value->value ? strlen(value->value) : 0 };
        bool is_key = text.length && names_find(stop->mentioning, column) >= 0 &&
                      fingerprints_find(erasure->known, text, text.data).data;
        EACH (key, keys)
            is_key |= g_strcmp0(key->text, value->value) == 0;
        if (is_key)
            value->value = NULL;
        found |= is_key;
    }
    return found;
}

static bool name_new_file(Erasure *erasure, const Stop *stop, NewFile *file)
{
    Arena *arena = erasure->arena;
    bool had_key = blank_partition(erasure, stop, &file->old, &file->partition_values);
    file->name = arena_printf(arena, "%s%s", file->old.holds_changes ? CHANGES_FOLDER : "",
                              delta_new_file_name(arena, file->partition_values));
    return had_key;
}

bool table_name_new_files(Erasure *erasure, const Stop *stop, Site *site, Hits *hits, Error *err)
{
    Arena *arena = erasure->arena;
    EACH (each, site->hits) {
        Hit *hit = *each;
        const char *path = delta_file_location(arena, site->table, hit->file, err);
        if (!path)
            return false;
        if (!g_hash_table_contains(site->logged, path)) {
            PUSH(arena, site->strays, path);
            continue;
        }
        NewFile file = { { hit->file, path, hit->group->written_under,
                           hit->group->holds == HOLDS_CHANGES },
                         .hit = hit };
        name_new_file(erasure, stop, &file);
        hit->to = store_join(arena, site->location, file.name);
        PUSH(arena, site->new_files, file);
        PUSH(arena, *hits, hit);
    }
    return true;
}

/* A file that is gone has left its partition and its bounds in the log. */
static void list_vacuumed(Erasure *erasure, const Stop *stop, Site *site, Names *bounded)
{
    EACH (past, site->vacuumed) {
        NewFile file = { *past };
        if (name_new_file(erasure, stop, &file))
            PUSH(erasure->arena, site->new_files, file);
        else if (past->file->stats && strstr(past->file->stats, "minValues"))
            PUSH(erasure->arena, *bounded, past->file->path);
    }
}

static bool describe_new_files(Arena *arena, const Site *site, Replacements *replacements,
                               Error *err)
{
    EACH (file, site->new_files) {
        const ParquetSummary *summary =
            file->hit ? file->hit->summary
                      : rewrite_empty(arena, file->old.metadata,
                                      store_join(arena, site->location, file->name), err);
        if (!summary)
            return false;
        const roaring64_bitmap_t *removed =
            file->hit ? file->hit->removed
                      : OWN(arena, roaring64_bitmap_from_range(0, MAX(file->old.file->rows, 1), 1),
                            roaring64_bitmap_free);
        PUSH(arena, *replacements,
             (Replacement){ file->old.file->path,
                            delta_add_file(arena, file->old.metadata, file->name,
                                           file->partition_values, summary),
                            removed });
    }
    return true;
}

/* A folder's name may be the key. Hadoop's checksum of a deleted file would keep it there. */
static bool delete_empty_folders(Arena *arena, const Site *site, Error *err)
{
    Contents contents = { 0 };
    if (!list_contents(arena, site->location, "", 0, &contents, err))
        return false;
    EACH (name, contents.files) {
        const char *path = store_join(arena, site->location, *name), *last = strrchr(path, '/') + 1;
        if (*last != '.' || !g_str_has_suffix(last, ".parquet.crc"))
            continue;
        const char *summed = arena_printf(arena, "%.*s%.*s", (int)(last - path), path,
                                          (int)(strlen(last) - strlen("..crc")), last + 1);
        if (!store_exists(summed) && !store_delete(path, err))
            return false;
    }
    EACH (name, contents.folders) {
        const char *path = store_join(arena, site->location, *name);
        Names left;
        if (!store_list_names(arena, path, &left, err) || (!left.len && !store_delete(path, err)))
            return false;
    }
    return true;
}

/* Not before the tables downstream are done, since a stream may have read the old files meanwhile,
 * and its rows are found from those. */
static bool catch_up(Erasure *erasure, const Stop *stop, Site *site, Error *err)
{
    ErasedTable counted = *site->report;
    if (!finish_earlier(erasure, site, err))
        return false;
    *site = (Site){ site->location, site->table, site->report, .turns_stale = site->turns_stale };
    Hits hits = { 0 };
    bool done = table_search(erasure, stop, site, err) &&
                table_name_new_files(erasure, stop, site, &hits, err) &&
                rewrite_files(erasure, hits, err);
    *site->report = counted;
    return done;
}

bool table_erase(Erasure *erasure, const Stop *stop, Site *site, Error *err)
{
    Arena *arena = erasure->arena;
    Names bounded = { 0 };
    Replacements replacements = { 0 };
    if (site->has_alias &&
        !(site->table = delta_open(arena, erasure->session->duck, site->location, err)))
        return false;
    if ((site->was_unfinished || site->has_alias) && !catch_up(erasure, stop, site, err))
        return false;
    EACH (path, site->strays)
        if (!store_delete(*path, err))
            return false;
    list_vacuumed(erasure, stop, site, &bounded);
    return describe_new_files(arena, site, &replacements, err) &&
           revision_save(site->table, replacements, err) &&
           finish_revision(erasure, site, replacements, bounded, err) &&
           store_delete_tree(store_join(arena, site->location, STAGING_FOLDER), err) &&
           delete_empty_folders(arena, site, err);
}
