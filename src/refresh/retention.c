#include "refresh/retention.h"

#include "base/interval.h"
#include "delta/schema.h"
#include "parquet/thin.h"
#include "refresh/mend/rejects.h"

/* A flow that keeps running looks this often, unless the retention is shorter. */
static const int64_t CHECK_INTERVAL = G_TIME_SPAN_HOUR;

bool retention_read(const FlowBatch *batch, const char *name, int64_t *retention, Error *err)
{
    const char *text = options_get(batch->flow->table->properties, name)
                           ?: options_get(batch->flow->session->conf, name);
    *retention = -1;
    if (text && !interval_parse_duration(text, retention, err))
        return error_prefix(err, "cannot read %s: ", name);
    return !text || *retention >= 0 ||
           fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s cannot be negative", name);
}

static bool find_expired(Arena *arena, const ParquetFooter *file, int64_t cutoff,
                         roaring64_bitmap_t *expired, Error *err)
{
    const StoredColumn *time = file->is_ours ? parquet_find_column(file, "time") : NULL;
    StoreReader *stored =
        time ? store_open(arena, file->path, err) : parquet_fail_damaged(file->path, err);
    if (!stored)
        return false;
    ColumnReader *reader = column_reader_new(arena, type_of(T_TIMESTAMP));
    EACH (group, file->groups) {
        StoredChunk chunk;
        column_reader_start(reader, stored, group, time, group->rows);
        if (!column_reader_load(reader, &chunk, err))
            return false;
        for (int64_t row = 0; row < group->rows; row++)
            if (VALUES(int64_t, &chunk.values)[chunk.items[row]] < cutoff)
                roaring64_bitmap_add(expired, group->first_row + row);
    }
    return true;
}

/* The file keeps its name, so that the state stays as it is. */
static bool expire_file(const char *path, int64_t cutoff, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const ParquetFooter *file = parquet_read_footer(arena, path, err);
    roaring64_bitmap_t *expired = OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free);
    if (!file || !find_expired(arena, file, cutoff, expired, err))
        return false;
    if (roaring64_bitmap_is_empty(expired))
        return true;
    Fields fields = VEC_COPY(arena, rejected_schema(arena)->fields);
    fields.len -= !parquet_find_column(file, LAST(fields).name); /* as an earlier release wrote */
    if (parquet_find_column(file, ARRIVAL_COLUMN))
        PUSH(arena, fields, delta_arrival_field(fields));
    Thinning rest = { file, type_struct(arena, fields), expired,
                      arena_printf(arena, "%s.%s", path, store_unique_name(arena)) };
    if (!parquet_can_thin(file, rest.schema))
        return parquet_fail_damaged(path, err);
    return parquet_thin(arena, VEC_OF(arena, Thinnings, &rest), 1, err) &&
           store_rename(rest.to, path, err);
}

bool retention_expire_rejected(const FlowBatch *batch, Error *err)
{
    int64_t retention, now = g_get_monotonic_time();
    if (!retention_read(batch, REJECTED_RETENTION, &retention, err))
        return false;
    if (retention < 0)
        return true;
    FlowCache *cache = batch->flow->cache;
    CacheSlot *slot = cache_slot(cache, "rejected rows");
    int64_t *due = slot->value = slot->value ?: NEW(slot->arena, int64_t, now);
    Names files = now < *due ? (Names){ 0 } : rejects_files(batch->arena, batch->previous);
    if (now >= *due)
        *due = now + CLAMP(retention, G_USEC_PER_SEC, CHECK_INTERVAL);
    if (cache_waker(cache))
        waker_wake_at(cache_waker(cache), *due);
    EACH (name, files)
        if (!expire_file(store_join(batch->arena, batch->target->location, *name),
                         g_get_real_time() - retention, err))
            return false;
    return true;
}
