/* A finished side file's name ends _<rows>_<least arrival>_<greatest arrival>.parquet, so that a
 * scan can be planned without opening it. */
#include "write/side.h"

#include "store/store.h"
#include "write/sink.h"

/* The file as the log would have it, if it were part of the table. */
static DeltaFile *describe(Arena *arena, const char *name)
{
    DeltaFile *file = NEW(arena, DeltaFile, .path = name, .rows = -1, .data_change = true);
    g_autofree char *last = g_path_get_basename(name);
    g_auto(GStrv) parts = g_strsplit(last, "_", -1);
    if (g_strv_length(parts) == 4) {
        file->rows = g_ascii_strtoll(parts[1], NULL, 10);
        file->has_arrival = true;
        file->arrival_min = g_ascii_strtoll(parts[2], NULL, 10);
        file->arrival_max = g_ascii_strtoll(parts[3], NULL, 10);
    }
    return file;
}

static bool name_file(TableWrite *write, const SinkFile *file, Names *files, Error *err)
{
    Arena *arena = write->arena;
    const char *name = arena_printf(
        arena, "%s_%" G_GINT64_FORMAT "_%" G_GINT64_FORMAT "_%" G_GINT64_FORMAT ".parquet",
        file->name, file->summary->rows, file->arrival_min, file->arrival_max);
    PUSH(arena, *files, name);
    return store_rename(store_join(arena, write->change->base->location, file->name),
                        write_claim_path(write, arena, name), err);
}

bool side_write(TableWrite *write, const char *flow, Plan *rows, Names earlier, Names *files,
                int64_t *count, Error *err)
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
        .prefix = state_side_prefix(write, flow),
    };
    EACH (name, earlier)
        request.arrival_base = MAX(request.arrival_base, describe(arena, *name)->arrival_max + 1);
    SinkFiles written;
    if (!sink_run(write, &request, &written, err))
        return false;
    int64_t total = 0;
    EACH (file, written) {
        total += file->summary->rows;
        if (!name_file(write, file, files, err))
            return false;
    }
    if (count)
        *count = total;
    return true;
}

Plan *side_scan(Binder *binder, const char *root, const Type *schema, Names files, Error *err)
{
    Arena *arena = binder->arena;
    DeltaSnapshot *snapshot = delta_absent(arena, binder->session->duck, root);
    snapshot->version = 0;
    snapshot->metadata.schema = schema;
    EACH (name, files)
        PUSH(arena, snapshot->files, describe(arena, *name));
    return scan_snapshot(binder, root, snapshot, err);
}
