/* An index file covers one segment of a data file's rows, which bounds the memory to build it.
 * It is three arrays of uint32_t:
 *     starts[buckets + 1]   where each bucket begins in the other two
 *     tags[rows]            the bits of each hash that follow those that choose its bucket
 *     rows[rows]            counted from the segment's first
 * Most searches find nothing, and read only the first two. */
#include "write/key_index.h"

#include "delta/schema.h"
#include "exec/exec.h"
#include "exec/narrowing.h"
#include "store/store.h"
#include "write/lookup.h"

enum {
    FEWEST_ROWS = 1 << 16,
    SEGMENT_ROWS = 1 << 22,
    BUCKET_ROWS = 16,
    PREFETCH_AHEAD = 8,
};

typedef struct Segment {
    int64_t first, count;
    int bucket_bits;
    uint64_t *hashes; /* while it is built */
} Segment;

bool key_index_suits(const DeltaFile *file)
{
    return file->rows >= FEWEST_ROWS;
}

static uint32_t bucket_of(const Segment *segment, uint64_t hash)
{
    return hash >> (KEY_HASH_BITS - segment->bucket_bits);
}

static uint32_t tag_of(const Segment *segment, uint64_t hash)
{
    return hash >> (KEY_HASH_BITS - segment->bucket_bits - 32);
}

static size_t start_count(const Segment *segment)
{
    return ((size_t)1 << segment->bucket_bits) + 1;
}

static size_t index_size(const Segment *segment)
{
    return (start_count(segment) + 2 * segment->count) * sizeof(uint32_t);
}

static bool note_hashes(void *data, [[maybe_unused]] void **local, const Batch *batch,
                        [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    const Segment *segment = data;
    const int64_t *hashes = batch->columns[0].values, *addresses = batch->columns[1].values;
    for (int64_t row = 0; row < batch->rows; row++)
        segment->hashes[address_row(addresses[row]) - segment->first] = hashes[row];
    return true;
}

static bool read_hashes(Arena *arena, Session *session, const Plan *scan, const DeltaFile *file,
                        Attributes columns, Segment *segment, Error *err)
{
    roaring64_bitmap_t *rows = OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free);
    roaring64_bitmap_add_range(rows, segment->first, segment->first + segment->count);
    Plan *part =
        plan_with_files(arena, scan, VEC_OF(arena, DeltaFiles, delta_file_rows(arena, file, rows)));
    Exprs seen = VEC_OF(arena, Exprs, key_hash(arena, expr_columns(arena, columns)),
                        expr_column(arena, scan->scan->address));
    segment->hashes = NEW_ARRAY(arena, uint64_t, segment->count);
    return exec_drain(session, plan_observe(arena, part, seen, &(Observer){ note_hashes, segment }),
                      err);
}

/* A counting sort by bucket. */
static uint32_t *arrange(Arena *arena, const Segment *segment)
{
    size_t buckets = start_count(segment) - 1;
    uint32_t *starts = arena_alloc(arena, index_size(segment));
    uint32_t *tags = starts + buckets + 1, *rows = tags + segment->count;
    for (int64_t row = 0; row < segment->count; row++)
        starts[bucket_of(segment, segment->hashes[row])]++;
    for (size_t bucket = 1; bucket <= buckets; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (int64_t row = segment->count - 1; row >= 0; row--) {
        uint32_t at = --starts[bucket_of(segment, segment->hashes[row])];
        tags[at] = tag_of(segment, segment->hashes[row]);
        rows[at] = row;
    }
    return starts;
}

static void search(const Segment *segment, const uint32_t *starts, KeyHashes hashes,
                   roaring64_bitmap_t *found)
{
    const uint32_t *tags = starts + start_count(segment), *rows = tags + segment->count;
    for (int i = 0; i < hashes.len; i++) {
        if (i + PREFETCH_AHEAD < hashes.len)
            __builtin_prefetch(tags + starts[bucket_of(segment, hashes.items[i + PREFETCH_AHEAD])]);
        uint32_t bucket = bucket_of(segment, hashes.items[i]),
                 tag = tag_of(segment, hashes.items[i]);
        for (uint32_t at = starts[bucket], end = MIN(starts[bucket + 1], segment->count); at < end;
             at++)
            if (G_UNLIKELY(tags[at] == tag))
                roaring64_bitmap_add(found, segment->first + rows[at]);
    }
}

/* Covers all that decides the hashes: which columns they are, as what type, and who hashes them. */
static const char *index_path(Arena *arena, const DeltaSnapshot *table, const char *file,
                              Attributes columns, const Segment *segment)
{
    GString *text = arena_string(arena);
    g_string_printf(text, "1 %s %s %" G_GINT64_FORMAT, duckdb_library_version(),
                    file + (g_str_has_prefix(file, table->location) ? strlen(table->location) : 0),
                    segment->first);
    EACH (column, columns) {
        int at = type_find_field(table->metadata.schema, (*column)->name);
        const char *mapping = at < 0
                                  ? ""
                                  : delta_physical_name(arena, &table->metadata,
                                                        &table->metadata.schema->fields.items[at]);
        g_string_append_printf(text, "\n%s %s %s", (*column)->name,
                               type_name(arena, (*column)->type), mapping);
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    return arena_printf(arena, "%s/" KEY_INDEX_FOLDER "/%s.%.16s", table->location,
                        strrchr(file, '/') + 1, digest);
}

roaring64_bitmap_t *key_index_find(Binder *binder, const Plan *scan, const DeltaFile *file,
                                   Attributes columns, KeyHashes hashes, Error *err)
{
    const DeltaSnapshot *table = scan->scan->snapshot;
    const char *location = delta_file_location(binder->arena, table, file, err);
    roaring64_bitmap_t *found =
        OWN(binder->arena, roaring64_bitmap_create(), roaring64_bitmap_free);
    for (int64_t first = 0; location && first < file->rows; first += SEGMENT_ROWS) {
        g_autoptr(Arena) arena = arena_new();
        Segment segment = { first, MIN(file->rows - first, SEGMENT_ROWS) };
        segment.bucket_bits = g_bit_storage(segment.count / BUCKET_ROWS);
        const char *path = index_path(arena, table, location, columns, &segment);
        const uint32_t *index = store_map(arena, path, index_size(&segment));
        if (!index) {
            if (!read_hashes(arena, binder->session, scan, file, columns, &segment, err))
                return NULL;
            index = arrange(arena, &segment);
            /* It is only a cache, and the table may be one that we can only read. */
            g_auto(Error) unsaved = { 0 };
            if (!store_replace(path, index, index_size(&segment), &unsaved))
                g_debug("%s", unsaved.message);
        }
        search(&segment, index, hashes, found);
    }
    return location ? found : NULL;
}
