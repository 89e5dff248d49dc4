/* A batch's files appear all at once in a hidden folder named for the batch, and are then moved
 * out one by one. That folder stays until the next batch, so a repeat moves only what is left. */
#include "connect/stream/file_sink.h"

#include "bind/lineage.h"
#include "store/remote.h"

typedef struct FileSink {
    FolderWrite folder;
    const char *const *query_id;
    const char *place;
    bool has_lineage;
} FileSink;

static bool move_out(Arena *arena, const char *from, const char *to, Error *err)
{
    StoreEntries entries;
    if (!store_list(arena, from, &entries, err) || !store_make_folder(to, err))
        return false;
    EACH (entry, entries) {
        const char *source = store_join(arena, from, entry->name);
        const char *target = store_join(arena, to, entry->name);
        if (entry->is_folder ? !move_out(arena, source, target, err)
                             : *entry->name != '_' && !store_rename(source, target, err))
            return false;
    }
    return true;
}

static bool write_files(void *data, Session *session, SinkRows *rows, Error *err)
{
    FileSink *sink = data;
    Arena *arena = rows->arena;
    if (!rows->count && rows->batch_id)
        return true;
    const char *hidden =
        arena_printf(arena, "%s/_lochan_batch/%s", sink->folder.path, *sink->query_id);
    FolderWrite staged = sink->folder;
    staged.path = arena_printf(arena, "%s/%" G_GINT64_FORMAT, hidden, rows->batch_id);
    staged.mode = STAGING_CREATE;
    if (!sink->has_lineage)
        lineage_record_statement(session, sink->place, false, rows->plan->scan->provenance);
    sink->has_lineage = true;
    bool is_whole;
    return store_find(store_join(arena, staged.path, "_SUCCESS"), &is_whole, err) &&
           (is_whole || (store_delete_tree(hidden, err) &&
                         folder_write(binder_new(arena, session), &staged, rows->plan, err))) &&
           move_out(arena, staged.path, sink->folder.path, err);
}

SinkCallback file_sink_new(Arena *arena, FolderWrite folder, const char *written,
                           const char *const *query_id)
{
    return (SinkCallback){ write_files, NEW(arena, FileSink, folder, query_id,
                                            provenance_path(arena, written, folder.path)) };
}
