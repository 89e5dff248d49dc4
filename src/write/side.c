/* A finished side file's name ends _<rows>_<least arrival>_<greatest arrival>.parquet, so that a
 * scan can be planned without opening it. One without arrival ends _<rows>.parquet. */
#include "write/side.h"

#include "store/store.h"
#include "write/sink.h"
#include "write/tiers.h"

/* The file as the log would have it, if it were part of the table. */
static DeltaFile *describe(Arena *arena, const char *name)
{
    DeltaFile *file = NEW(arena, DeltaFile, .path = name, .rows = -1, .data_change = true);
    g_autofree char *last = g_path_get_basename(name);
    g_auto(GStrv) parts = g_strsplit(last, "_", -1);
    if (g_strv_length(parts) > 1)
        file->rows = g_ascii_strtoll(parts[1], NULL, 10);
    if (g_strv_length(parts) == 4) {
        file->has_arrival = true;
        file->arrival_min = g_ascii_strtoll(parts[2], NULL, 10);
        file->arrival_max = g_ascii_strtoll(parts[3], NULL, 10);
    }
    return file;
}

static DeltaFiles describe_all(Arena *arena, Names names)
{
    DeltaFiles files = { 0 };
    EACH (name, names)
        PUSH(arena, files, describe(arena, *name));
    return files;
}

bool side_name_file(TableWrite *write, const SinkFile *file, Names *files, Error *err)
{
    Arena *arena = write->arena;
    const char *bounds = file->has_arrival
                             ? arena_printf(arena, "_%" G_GINT64_FORMAT "_%" G_GINT64_FORMAT,
                                            file->arrival_min, file->arrival_max)
                             : "";
    const char *name = arena_printf(arena, "%s_%" G_GINT64_FORMAT "%s.parquet", file->name,
                                    file->summary->rows, bounds);
    PUSH(arena, *files, name);
    return store_rename(store_join(arena, write->change->base->location, file->name),
                        write_claim_path(write, arena, name), err);
}

static bool write_files(TableWrite *write, const char *flow, Plan *rows, Exprs part,
                        int64_t arrival_base, Names *files, int64_t *count, Error *err)
{
    Arena *arena = write->arena;
    Plan *with_arrival = plan_with_arrival(arena, rows);
    SinkRequest request = {
        .rows = with_arrival ? with_arrival : rows,
        .schema = plan_schema(arena, rows),
        .columns = expr_columns(arena, rows->outputs),
        /* Rows of unknown order still come after the earlier ones. */
        .arrival = with_arrival ? expr_column(arena, LAST(with_arrival->outputs))
                                : expr_integer(arena, type_of(T_LONG), 0),
        .arrival_base = arrival_base,
        .partition = part,
        .prefix = state_side_prefix(write, flow),
    };
    SinkFiles written;
    if (!sink_run(write, &request, &written, err))
        return false;
    int64_t total = 0;
    EACH (file, written) {
        total += file->summary->rows;
        if (!side_name_file(write, file, &files[file->part], err))
            return false;
    }
    if (count)
        *count = total;
    return true;
}

bool side_write(TableWrite *write, const char *flow, Plan *rows, Names earlier, Names *files,
                int64_t *count, Error *err)
{
    int64_t arrival_base = delta_arrival_end(describe_all(write->arena, earlier));
    return write_files(write, flow, rows, (Exprs){ 0 }, arrival_base, files, count, err);
}

bool side_split(TableWrite *write, const char *flow, Plan *rows, Expr *part, Names *files,
                Error *err)
{
    return write_files(write, flow, rows, VEC_OF(write->arena, Exprs, part), 0, files, NULL, err);
}

StoreWriter *side_create(TableWrite *write, const char *flow, const char *suffix, const char **name,
                         Error *err)
{
    Arena *arena = write->arena;
    *name = arena_printf(arena, "%s%s%s", state_side_prefix(write, flow), store_unique_name(arena),
                         suffix);
    return store_create(arena, write_claim_path(write, arena, *name), err);
}

Plan *side_scan(Binder *binder, const char *root, const Type *schema, Names files, Error *err)
{
    Arena *arena = binder->arena;
    DeltaSnapshot *snapshot = delta_absent(arena, binder->session->duck, root);
    snapshot->version = 0;
    snapshot->metadata.schema = schema;
    snapshot->files = describe_all(arena, files);
    return scan_snapshot(binder, root, snapshot, err);
}

int64_t side_row_count(Arena *arena, Names files)
{
    return delta_row_count(describe_all(arena, files));
}

Names side_due(Arena *arena, Names files)
{
    DeltaFiles chosen = tiers_choose(arena, describe_all(arena, files), TIER_FILES);
    Names due = { 0 };
    EACH (file, chosen)
        PUSH(arena, due, (*file)->path);
    return due;
}

bool side_compact(TableWrite *write, const char *flow, const Type *schema, Names *files, Error *err)
{
    Arena *arena = write->arena;
    Names due = side_due(arena, *files), kept = { 0 };
    if (!due.len)
        return true;
    EACH (name, *files)
        if (names_find(due, *name) < 0)
            PUSH(arena, kept, *name);
    /* A scan counts arrival from the least of its files. */
    int64_t least = INT64_MAX;
    EACH (name, due)
        least = MIN(least, describe(arena, *name)->arrival_min);
    Plan *rows = side_scan(write->binder, write->change->base->location, schema, due, err);
    if (!rows || !write_files(write, flow, rows, (Exprs){ 0 }, least, &kept, NULL, err))
        return false;
    *files = kept;
    return true;
}
