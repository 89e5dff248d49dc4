#include "refresh/cdc/gather.h"

#include "delta/snapshot.h"
#include "exec/exec.h"
#include "source/scan.h"

enum {
    PERCENT_OF_LIMIT = 50,
    MOST_BYTES = 512 << 20,
    GUESSED_BYTES = 12, /* of a value that varies in length, beyond its width */
};

static int64_t room(const Session *session)
{
    return CLAMP(duck_memory_limit(session->duck) / 100 * PERCENT_OF_LIMIT, 1, MOST_BYTES);
}

Gathering *gather_new(Arena *arena, Session *session, const Type *schema)
{
    Batch *rows = batch_new(arena, schema);
    Gathering *gathering =
        NEW(arena, Gathering, arena, session, rows, plan_rows(arena, schema, rows));
    g_mutex_init(&gathering->lock);
    OWN(arena, &gathering->lock, g_mutex_clear);
    return gathering;
}

static int64_t bytes_of(const Column *column)
{
    int64_t bytes = column->rows * type_width(column->type);
    const Text *texts = type_is_text(column->type) ? column->values : NULL;
    for (int64_t row = 0; texts && row < column->rows; row++)
        if (!column_is_null(column, row) && texts[row].length > TEXT_INLINE)
            bytes += texts[row].length;
    for (int i = 0; i < column_child_count(column); i++)
        bytes += bytes_of(&column->children[i]);
    return bytes;
}

bool gather_add(Gathering *gathering, const Batch *rows)
{
    int64_t bytes = 0;
    for (int i = 0; i < rows->width; i++)
        bytes += bytes_of(&rows->columns[i]);
    G_MUTEX_AUTO_LOCK(&gathering->lock, locked);
    gathering->bytes += bytes;
    gathering->is_full = gathering->bytes > room(gathering->session);
    if (!gathering->is_full)
        batch_append_all(gathering->rows, rows);
    return !gathering->is_full;
}

static bool add_or_stop(void *gathering, [[maybe_unused]] void **local, const Batch *rows,
                        [[maybe_unused]] bool *keep, Error *err)
{
    return gather_add(gathering, rows) || fail(err, "INTERNAL_ERROR", NOWHERE, "too many rows");
}

bool gather_all(Gathering *gathering, Plan *plan, Error *err)
{
    Arena *arena = gathering->arena;
    plan = plan_observe(arena, plan, expr_columns(arena, plan->outputs),
                        NEW(arena, Observer, add_or_stop, gathering));
    if (exec_drain(gathering->session, plan, err))
        return true;
    if (gathering->is_full)
        error_clear(err);
    return gathering->is_full;
}

static bool add_passing(void *data, [[maybe_unused]] void **local, const Batch *rows, bool *keep,
                        [[maybe_unused]] Error *err)
{
    Gathering *gathering = data;
    if (gather_add(gathering, rows) && !gathering->passes_on)
        memset(keep, false, rows->rows);
    return true;
}

Plan *gather_passing(Gathering *gathering, Plan *plan, bool gives_all)
{
    Arena *arena = gathering->arena;
    gathering->passes_on = gives_all;
    return plan_observe(arena, plan, expr_columns(arena, plan->outputs),
                        NEW(arena, Observer, add_passing, gathering));
}

int64_t gather_parts(const Session *session, const Type *schema, int64_t rows)
{
    int64_t bytes = 0;
    EACH (field, schema->fields) {
        bool varies = type_is_text(field->type) || type_is_nested(field->type);
        bytes += type_width(field->type) + (varies ? GUESSED_BYTES : 0);
    }
    return rows * bytes / room(session) + 1;
}

int64_t gather_streamed_rows(Arena *arena, const Plan *plan)
{
    int64_t rows = 0;
    Scans scans = plan_scans(arena, plan);
    EACH (each, scans) {
        const Scan *scan = *each;
        if (scan->streaming && scan->source)
            rows += file_scan_estimate_rows(scan->source);
        else if (scan->streaming && scan->files)
            rows += MAX(delta_row_count(*scan->files), 0);
    }
    return rows;
}
