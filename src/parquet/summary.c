#include "parquet/summary.h"

#include "parquet/decoding.h"

#include <math.h>

enum { TAIL_SIZE = 8 }; /* the footer's length and the magic */

typedef struct Reading {
    Arena *arena;
    const ParquetFooter *footer;
    const uint8_t *end; /* of the footer, from which the chunks' descriptions are placed */
    int next_leaf;
} Reading;

static bool read_real(Input in, ParquetBound *bound)
{
    float single;
    if (in.end - in.at == sizeof single) {
        memcpy(&single, in.at, sizeof single);
        bound->real = single;
    } else if (in.end - in.at == sizeof bound->real) {
        memcpy(&bound->real, in.at, sizeof bound->real);
    } else {
        return false;
    }
    return !isnan(bound->real);
}

/* Decimals of a fixed length are big-endian, and all other integers little-endian. */
static bool read_integer(Input in, bool big_endian, ParquetBound *bound)
{
    size_t size = in.end - in.at;
    if (!size || size > sizeof bound->integer)
        return false;
    UInt128 bits = (big_endian ? in.at[0] : in.end[-1]) & 0x80 ? ~(UInt128)0 : 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | in.at[big_endian ? i : size - 1 - i];
    bound->integer = (Int128)bits;
    return true;
}

static bool read_bound(Input in, const Type *type, ParquetBound *bound)
{
    if (!in.at)
        return false;
    if (type->kind == T_FLOAT || type->kind == T_DOUBLE)
        return read_real(in, bound);
    if (!type_is_text(type))
        return read_integer(in, physical_type(type) == PHYSICAL_FIXED, bound);
    *bound = (ParquetBound){ .text = (const char *)in.at, .length = in.end - in.at };
    return true;
}

static bool is_less(const ParquetBound *a, const ParquetBound *b)
{
    if (!a->text)
        return a->integer < b->integer || a->real < b->real;
    int order = memcmp(a->text, b->text, MIN(a->length, b->length));
    return order ? order < 0 : a->length < b->length;
}

static void add_chunk(ParquetStats *stats, const Type *type, const ChunkFacts *facts, int64_t rows)
{
    ParquetBound min = { 0 }, max = { 0 };
    if (facts->nulls != rows && !facts->min.at)
        stats->nulls = -1;
    else if (stats->nulls >= 0)
        stats->nulls += facts->nulls;
    if (facts->nulls == rows || type->kind == T_BINARY)
        return;
    if (!read_bound(facts->min, type, &min) || !read_bound(facts->max, type, &max)) {
        stats->has_nan = true;
        return;
    }
    stats->min = !stats->has_bounds || is_less(&min, &stats->min) ? min : stats->min;
    stats->max = !stats->has_bounds || is_less(&stats->max, &max) ? max : stats->max;
    stats->has_bounds = true;
}

static ParquetStats read_leaf(Reading *reading, const Type *type)
{
    ParquetStats stats = { 0 };
    EACH (group, reading->footer->groups) {
        const PageRange *chunk = &group->leaves.items[reading->next_leaf];
        const uint8_t *start = reading->end + chunk->description;
        ChunkFacts facts =
            parquet_read_chunk_facts(&(Input){ start, start + chunk->description_size });
        add_chunk(&stats, type, &facts, group->rows);
    }
    if (stats.min.text) {
        stats.min.text = arena_strndup(reading->arena, stats.min.text, stats.min.length);
        stats.max.text = arena_strndup(reading->arena, stats.max.text, stats.max.length);
    }
    return stats;
}

static ParquetStats *read_fields(Reading *reading, Fields fields)
{
    ParquetStats *all = NEW_ARRAY(reading->arena, ParquetStats, fields.len);
    for (int i = 0; i < fields.len; i++) {
        const Type *type = fields.items[i].type;
        if (type->kind == T_STRUCT) {
            all[i] = (ParquetStats){ -1, .fields = read_fields(reading, type->fields) };
            continue;
        }
        bool is_leaf = !type_is_nested(type) && !type_is_encoded(type);
        all[i] = is_leaf ? read_leaf(reading, type) : (ParquetStats){ -1 };
        reading->next_leaf += layout_leaf_count(type);
    }
    return all;
}

const ParquetSummary *parquet_summarize(Arena *arena, const char *path, const Type *schema,
                                        Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const ParquetFooter *footer = parquet_read_footer(scratch, path, err);
    StoreEntry file;
    if (!footer || !store_stat(path, &file, err))
        return NULL;
    int64_t rows = 0, size = 0;
    EACH (group, footer->groups) {
        if (footer->is_ours || group->leaves.len != layout_leaf_count(schema))
            return fail(err, "FAILED_READ_FILE", NOWHERE,
                        "%s does not have the columns that it was to be written with", path);
        rows += group->rows;
        size = MAX(size, -group->leaves.items[0].description);
    }
    if (rows != footer->rows)
        return parquet_fail_damaged(path, err);
    uint8_t *bytes = arena_alloc(scratch, size + BUFFER_SLACK);
    if (size && !store_read_at(path, file.size - TAIL_SIZE - size, bytes, size, err))
        return NULL;
    Reading reading = { arena, footer, bytes + size };
    return NEW(arena, ParquetSummary, file.size, rows, read_fields(&reading, schema->fields));
}
