/* Files that were put in order together are a cube, and tags record it. A cube is in order
 * whichever of its files is read, so it needs no work until other rows are to join it. */
#include "write/compact.h"

#include "base/json_text.h"
#include "base/number.h"
#include "delta/schema.h"
#include "delta/transaction.h"
#include "duck/duck.h"
#include "parquet/duck_read.h"
#include "store/remote.h"
#include "write/clustering.h"
#include "write/tiers.h"
#include "write/zorder.h"

#define CUBE_TAG "lochan.cube.id"
#define CUBE_COLUMNS_TAG "lochan.cube.columns"
#define SETTING_PREFIX "spark.databricks.delta."

enum {
    USUAL_FILE_BYTES = 128 << 20,
    LARGE_CUBE_FILES = 8,
    FILES_AT_ONCE = 256,
    AUTOMATIC_BYTES = 256 << 20, /* partitions beyond this wait for the next run */
};

typedef VEC(DeltaFiles) FileGroups;

typedef struct Compaction {
    Arena *arena;
    Session *session;
    const char *name;
    DeltaSnapshot *table;
    Names columns; /* to order rows by; may be empty */
    int64_t file_bytes;
    FileGroups chosen; /* each of one partition */
    Options parameters;
    bool purges;
} Compaction;

static FileGroups group_files(Arena *arena, DeltaFiles files,
                              const char *(*key_of)(Arena *, const DeltaFile *))
{
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    FileGroups groups = { 0 };
    EACH (file, files) {
        const char *key = key_of(arena, *file);
        int position = GPOINTER_TO_INT(g_hash_table_lookup(positions, key));
        if (!position) {
            PUSH(arena, groups, (DeltaFiles){ 0 });
            position = groups.len;
            g_hash_table_insert(positions, (char *)key, GINT_TO_POINTER(position));
        }
        PUSH(arena, groups.items[position - 1], *file);
    }
    return groups;
}

static const char *partition_of(Arena *arena, const DeltaFile *file)
{
    Options values = options_sorted(arena, file->partition_values);
    const char *key = "";
    EACH (value, values) {
        const char *text = value->value ?: "";
        key = arena_printf(arena, "%s%zu:%s", key, strlen(text), text);
    }
    return key;
}

static const char *cube_of([[maybe_unused]] Arena *arena, const DeltaFile *file)
{
    return options_get(file->tags, CUBE_TAG) ?: "";
}

static int64_t live_bytes(DeltaFiles files)
{
    int64_t bytes = 0;
    EACH (file, files)
        bytes += file_live_bytes(*file);
    return bytes;
}

/* What is written is full files and one remainder, so a second pass finds nothing to do. */
static DeltaFiles choose_small(const Compaction *job, DeltaFiles partition)
{
    DeltaFiles chosen = { 0 };
    EACH (file, partition)
        if ((*file)->deleted || (*file)->size < job->file_bytes / 4 * 3)
            PUSH(job->arena, chosen, *file);
    return chosen.len == 1 && !chosen.items[0]->deleted ? (DeltaFiles){ 0 } : chosen;
}

static bool is_in_order(const Compaction *job, DeltaFiles cube)
{
    const char *columns = names_join(job->arena, job->columns, ",");
    EACH (file, cube)
        if ((*file)->deleted ||
            !name_equal(columns, options_get((*file)->tags, CUBE_COLUMNS_TAG) ?: ""))
            return false;
    return true;
}

static DeltaFiles choose_unordered(const Compaction *job, DeltaFiles partition, bool full)
{
    FileGroups cubes = group_files(job->arena, partition, cube_of);
    DeltaFiles chosen = { 0 };
    int count = 0;
    bool in_order = true;
    EACH (cube, cubes) {
        bool is_large = live_bytes(*cube) / LARGE_CUBE_FILES >= job->file_bytes;
        if (!full && is_large && is_in_order(job, *cube))
            continue;
        PUSH_ALL(job->arena, chosen, *cube);
        in_order = ++count == 1 && is_in_order(job, *cube);
    }
    return in_order ? (DeltaFiles){ 0 } : chosen;
}

typedef struct Cube {
    Names columns;
    int64_t rows;
} Cube;

static Plan *arrange_cube(void *data, Binder *binder, Plan *rows, Error *err)
{
    const Cube *cube = data;
    return zorder_sort(binder, rows, cube->rows, cube->columns, err);
}

static bool write_cube(const Compaction *job, TableWrite *write, DeltaFiles files, Error *err)
{
    Arena *arena = job->arena;
    Cube cube = { job->columns };
    EACH (file, files)
        cube.rows += file_live_rows(*file);
    DeltaFiles *adds = &write_transaction(write)->adds;
    int first = adds->len;
    if (!write_rewrite(write, files, (Layout){ arrange_cube, &cube, job->file_bytes }, err))
        return false;
    Options tags = VEC_OF(arena, Options, { CUBE_TAG, store_unique_name(arena) },
                          { CUBE_COLUMNS_TAG, names_join(arena, job->columns, ",") });
    for (int i = first; i < adds->len; i++) {
        DeltaFile *tagged = arena_copy(arena, adds->items[i], sizeof *tagged);
        tagged->tags = tags;
        adds->items[i] = tagged;
    }
    return true;
}

/* Each partition is ranked by itself, since a column may follow the partitioning. */
static Compacted *rewrite_chosen(const Compaction *job, Error *err)
{
    Arena *arena = job->arena;
    Compacted *done = NEW(arena, Compacted, .partitions = job->chosen.len);
    if (!job->chosen.len)
        return done;
    TableWrite *write = write_begin(arena, job->session, job->name, job->table, NULL, err);
    if (!write)
        return NULL;
    EACH (files, job->chosen) {
        PUSH_ALL(arena, done->removed, *files);
        if (job->columns.len && !write_cube(job, write, *files, err))
            return NULL;
    }
    if (!job->columns.len &&
        !write_rewrite(write, done->removed, (Layout){ .file_bytes = job->file_bytes }, err))
        return NULL;
    done->added = write_transaction(write)->adds;
    return write_commit(write, job->purges ? "REORG" : "OPTIMIZE", job->parameters, err) < 0 ? NULL
                                                                                             : done;
}

static bool find_file_size(Compaction *job, Error *err)
{
    static const char property[] = "delta.targetFileSize";
    static const char setting[] = SETTING_PREFIX "optimize.maxFileSize";
    const char *own = options_get(job->table->metadata.properties, property);
    const char *text = own ?: options_get(job->session->conf, setting);
    job->file_bytes = USUAL_FILE_BYTES;
    if (text && !g_ascii_string_to_signed(text, 10, 1, INT64_MAX, &job->file_bytes, NULL))
        job->file_bytes = number_parse_size(text);
    return job->file_bytes > 0 ||
           fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s must be a size such as 128mb, not '%s'",
                own ? property : setting, text);
}

static Options history_parameters(Arena *arena, const DeltaMetadata *metadata,
                                  const Optimize *request, bool automatic)
{
    Names predicates = request->predicate ? VEC_OF(arena, Names, request->predicate) : (Names){ 0 };
    return VEC_OF(arena, Options, { "predicate", json_names_text(arena, predicates) },
                  { "zOrderBy", json_names_text(arena, request->zorder_by) },
                  { "clusterBy", json_names_text(arena, clustering_columns(arena, metadata)) },
                  { "auto", automatic ? "true" : "false" });
}

Compacted *compact_optimize(Arena *arena, Session *session, const char *name, DeltaSnapshot *table,
                            const Optimize *request, Error *err)
{
    Compaction job = { arena, session, name, table, request->zorder_by };
    job.parameters = history_parameters(arena, &table->metadata, request, false);
    if (!job.columns.len)
        job.columns = clustering_columns(arena, &table->metadata);
    if (!find_file_size(&job, err))
        return NULL;
    FileGroups partitions = group_files(arena, request->files, partition_of);
    EACH (partition, partitions) {
        DeltaFiles chosen = job.columns.len ? choose_unordered(&job, *partition, request->full)
                                            : choose_small(&job, *partition);
        if (chosen.len)
            PUSH(arena, job.chosen, chosen);
    }
    return rewrite_chosen(&job, err);
}

static void list_fields(GString *sql, const Type *type)
{
    EACH (field, type->fields) {
        g_string_append(sql, ", ");
        duck_quote(sql, field->name, strlen(field->name));
        list_fields(sql, field->type);
    }
    if (type->element)
        list_fields(sql, type->element);
}

/* Adds to `found` the local files that have a field which the table lacks. */
static bool find_dropped_columns(Arena *arena, const Compaction *job, Names paths,
                                 GHashTable *found, Error *err)
{
    GString *sql = g_string_append(arena_string(arena), "SELECT file_name FROM parquet_schema(");
    parquet_read_paths(sql, paths);
    g_string_append(sql, ") WHERE name NOT IN ('" ARRIVAL_COLUMN "', 'list', 'element', "
                         "'key_value', 'key', 'value', 'metadata'");
    list_fields(sql, delta_physical_schema(arena, &job->table->metadata));
    g_string_append(sql, ") GROUP BY 1 HAVING count(*) > 1"); /* no field names the root */
    const Type *result = type_struct(arena, VEC_OF(arena, Fields, { "path", type_of(T_STRING) }));
    const Batch *rows = duck_collect(arena, job->session->duck, sql->str, result, err);
    for (int64_t row = 0; rows && row < rows->rows; row++)
        g_hash_table_add(found, column_string(arena, rows->columns, row));
    return rows;
}

/* Adds to *chosen those of the files that have a deletion vector or a dropped column. Only column
 * mapping lets a column be dropped, and then no two fields share a name in files. */
static bool choose_unpurged(const Compaction *job, DeltaFiles files, DeltaFiles *chosen, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Names paths = { 0 };
    GHashTable *found = arena_string_table(arena);
    EACH (file, files) {
        PUSH(arena, paths, delta_file_location(arena, job->table, *file, err));
        if (!LAST(paths))
            return false;
    }
    if (delta_column_mapping(&job->table->metadata) != MAPPING_NONE &&
        (!store_localize(arena, &paths, err) ||
         !find_dropped_columns(arena, job, paths, found, err)))
        return false;
    for (int i = 0; i < files.len; i++)
        if (files.items[i]->deleted || g_hash_table_contains(found, paths.items[i]))
            PUSH(job->arena, *chosen, files.items[i]);
    return true;
}

Compacted *compact_purge(Arena *arena, Session *session, const char *name, DeltaSnapshot *table,
                         const Optimize *request, Error *err)
{
    Compaction job = { arena, session, name, table, .purges = true };
    job.parameters =
        VEC_OF(arena, Options, history_parameters(arena, &table->metadata, request, false).items[0],
               { "applyPurge", "true" });
    DeltaFiles chosen = { 0 };
    int step = store_is_remote(table->location) ? 1 : FILES_AT_ONCE; /* each is fetched whole */
    for (int first = 0; first < request->files.len; first += step) {
        DeltaFiles some = { request->files.items + first, MIN(step, request->files.len - first) };
        if (!choose_unpurged(&job, some, &chosen, err))
            return NULL;
    }
    job.chosen = group_files(arena, chosen, partition_of);
    return find_file_size(&job, err) ? rewrite_chosen(&job, err) : NULL;
}

static bool is_allowed(Options properties, Options conf)
{
    const char *wish = options_get(conf, SETTING_PREFIX "autoCompact.enabled")
                           ?: options_get(properties, "delta.autoOptimize.autoCompact");
    return !(wish && name_equal(wish, "false")) &&
           options_flag(properties, "pipelines.autoOptimize.managed", true);
}

static bool find_min_files(Options conf, int64_t *count, Error *err)
{
    static const char setting[] = SETTING_PREFIX "autoCompact.minNumFiles";
    const char *text = options_get(conf, setting);
    *count = TIER_FILES;
    return !text || g_ascii_string_to_signed(text, 10, 0, INT_MAX, count, NULL) ||
           fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s must be a number, not '%s'", setting, text);
}

Compacted *compact_automatically(Arena *arena, Session *session, const char *name,
                                 DeltaSnapshot *table, Error *err)
{
    const DeltaMetadata *metadata = &table->metadata;
    Compaction job = { arena, session, name, table, clustering_columns(arena, metadata) };
    job.parameters = history_parameters(arena, metadata, &(Optimize){ .full = false }, true);
    int64_t min_files, bytes = 0;
    if (!is_allowed(metadata->properties, session->conf))
        return rewrite_chosen(&job, err);
    if (!find_file_size(&job, err) || !find_min_files(session->conf, &min_files, err))
        return NULL;
    DeltaFiles small = { 0 };
    EACH (file, table->files)
        if (file_live_bytes(*file) < job.file_bytes / 2)
            PUSH(arena, small, *file);
    FileGroups partitions = group_files(arena, small, partition_of);
    for (int i = 0; i < partitions.len && bytes < AUTOMATIC_BYTES; i++) {
        DeltaFiles chosen = tiers_choose(arena, partitions.items[i], min_files);
        bytes += live_bytes(chosen);
        if (chosen.len)
            PUSH(arena, job.chosen, chosen);
    }
    return rewrite_chosen(&job, err);
}
