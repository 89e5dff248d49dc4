/* An index file covers one segment of a data file's rows, which bounds the memory to build it.
 * It is three arrays:
 *     buckets[count + 1]    where each begins in the other two, and sums of what it has there
 *     tags[rows]            the bits of each hash that follow those that choose its bucket
 *     rows[rows]            counted from the segment's first
 * Most searches find nothing, and read only the first two. They check just what they read. */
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

typedef struct Bucket {
    uint32_t start, tag_sum, row_sum;
} Bucket;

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
    return start_count(segment) * sizeof(Bucket) + 2 * segment->count * sizeof(uint32_t);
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

/* Of the bucket's tags or rows. It starts from its place and bounds, so zeros do not pass. */
static uint32_t sum_of(const Bucket *buckets, uint32_t bucket, const uint32_t *words)
{
    uint32_t start = buckets[bucket].start, end = buckets[bucket + 1].start;
    uint32_t sum = ~bucket + start * 0x9e3779b1U + end * 0x85ebca6bU;
    for (uint32_t at = start; at < end; at++)
        sum += words[at];
    return sum;
}

/* A counting sort by bucket. */
static Bucket *arrange(Arena *arena, const Segment *segment)
{
    size_t count = start_count(segment) - 1;
    Bucket *buckets = arena_alloc(arena, index_size(segment));
    uint32_t *tags = (uint32_t *)(buckets + count + 1), *rows = tags + segment->count;
    uint32_t *starts = NEW_ARRAY(arena, uint32_t, count + 1);
    for (int64_t row = 0; row < segment->count; row++)
        starts[bucket_of(segment, segment->hashes[row])]++;
    for (size_t bucket = 1; bucket <= count; bucket++) {
        buckets[bucket].start = starts[bucket - 1];
        starts[bucket] += starts[bucket - 1];
    }
    for (int64_t row = segment->count - 1; row >= 0; row--) {
        uint32_t at = --starts[bucket_of(segment, segment->hashes[row])];
        tags[at] = tag_of(segment, segment->hashes[row]);
        rows[at] = row;
    }
    for (size_t bucket = 0; bucket < count; bucket++) {
        buckets[bucket].tag_sum = sum_of(buckets, bucket, tags);
        buckets[bucket].row_sum = sum_of(buckets, bucket, rows);
    }
    return buckets;
}

/* False if the index is damaged. What it has found by then is right. */
static bool search(const Segment *segment, const Bucket *buckets, KeyHashes hashes,
                   roaring64_bitmap_t *found)
{
    const uint32_t *tags = (const uint32_t *)(buckets + start_count(segment));
    const uint32_t *rows = tags + segment->count;
    for (int i = 0; i < hashes.len; i++) {
        if (i + PREFETCH_AHEAD < hashes.len)
            __builtin_prefetch(tags +
                               buckets[bucket_of(segment, hashes.items[i + PREFETCH_AHEAD])].start);
        uint32_t bucket = bucket_of(segment, hashes.items[i]),
                 tag = tag_of(segment, hashes.items[i]), end = buckets[bucket + 1].start;
        if (end > segment->count || sum_of(buckets, bucket, tags) != buckets[bucket].tag_sum)
            return false;
        bool is_checked = false;
        for (uint32_t at = buckets[bucket].start; at < end; at++) {
            if (G_LIKELY(tags[at] != tag))
                continue;
            if (!is_checked && sum_of(buckets, bucket, rows) != buckets[bucket].row_sum)
                return false;
            is_checked = true;
            roaring64_bitmap_add(found, segment->first + rows[at]);
        }
    }
    return true;
}

/* Covers all that decides the hashes: which columns they are, as what type, and who hashes them. */
static const char *index_path(Arena *arena, const DeltaSnapshot *table, const char *file,
                              Attributes columns, const Segment *segment)
{
    GString *text = arena_string(arena);
    g_string_printf(text, "2 %s %s %" G_GINT64_FORMAT, duckdb_library_version(),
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
        const Bucket *index = store_map(arena, path, index_size(&segment));
        if (index && search(&segment, index, hashes, found))
            continue;
        if (!read_hashes(arena, binder->session, scan, file, columns, &segment, err))
            return NULL;
        index = arrange(arena, &segment);
        /* It is only a cache, and the table may be one that we can only read. */
        g_auto(Error) unsaved = { 0 };
        if (!store_replace(path, index, index_size(&segment), &unsaved))
            g_debug("%s", unsaved.message);
        search(&segment, index, hashes, found);
    }
    return location ? found : NULL;
}
