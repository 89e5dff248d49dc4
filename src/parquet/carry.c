#include "parquet/carry.h"

#include "parquet/decoding.h"
#include "parquet/encoder.h"
#include "parquet/seal.h"

/* Fewer rows and bytes than these do not make a row group by themselves. */
enum { FEWEST_ROWS = 16 * BATCH_ROWS, FEWEST_BYTES = 8 << 20 };
/* More rows than these would leave too few pages as they are. */
enum { MOST_DROPPED = ROW_GROUP_ROWS / (2 * BATCH_ROWS) };

struct Carrier {
    Arena *arena;
    ParquetEncoder *encoder;
    Names names;
    ColumnReader *readers[T_KIND_COUNT][sizeof(Int128) + 1]; /* by a type's kind and width */
    Buffer items, new_codes, used, description;
};

/* One call of carrier_fill. */
typedef struct Load {
    StoreReader *file;
    const RowGroup *group;
    const uint32_t *rows;
    int64_t count;
    bool stands_alone;    /* as a row group */
    bool is_nearly_whole; /* it has the group's rows in their order, but for these: */
    uint32_t dropped[MOST_DROPPED];
    int dropped_count;
} Load;

/* Of a file. */
typedef struct Stretch {
    int64_t offset, size;
} Stretch;

static void release_carrier(Carrier *carrier)
{
    buffer_free(&carrier->items);
    buffer_free(&carrier->new_codes);
    buffer_free(&carrier->used);
    buffer_free(&carrier->description);
}

static const char *name_of(const Carrier *carrier, const Chunk *chunk)
{
    int field = chunk->leaf->steps.items[0].child;
    return field < carrier->names.len ? carrier->names.items[field] : NULL;
}

Carrier *carrier_new(Arena *arena, ParquetEncoder *encoder, Names names)
{
    Carrier *carrier = OWN(arena, NEW(arena, Carrier, arena, encoder, names), release_carrier);
    for (int i = 0; i < encoder->layout->leaves.len; i++)
        encoder->chunks[i].is_carried = name_of(carrier, &encoder->chunks[i]);
    return carrier;
}

static bool add_bound(Chunk *chunk, const StoredColumn *column, Input bound)
{
    const Leaf *leaf = chunk->leaf;
    size_t size = bound.end - bound.at;
    union {
        Text text;
        Int128 wide;
        int64_t word;
    } value;
    if (leaf->form == FORM_TEXT)
        value.text = text_view((const char *)bound.at, size);
    else if (leaf->form == FORM_WIDE)
        decode_plain(&bound, column, sizeof value.wide, &value, 1);
    else if (size && size <= sizeof value.word)
        value.word = (int64_t)(load_word(bound.at) << (64 - 8 * size)) >> (64 - 8 * size);
    else
        return false;
    if (!bound.damaged)
        bounds_add(&chunk->bounds, leaf, &value, 1);
    return !bound.damaged;
}

static bool copy_bytes(const Load *load, Stretch from, Buffer *to, Error *err)
{
    return store_reader_read(load->file, from.offset, buffer_extend(to, from.size), from.size, err);
}

/* Appends whole pages to `to`, and their seals to the chunk's. */
static bool copy_pages(const Load *load, Stretch pages, Stretch seals, Buffer *to, Chunk *chunk,
                       Error *err)
{
    if (!copy_bytes(load, pages, to, err) || !copy_bytes(load, seals, &chunk->seals, err))
        return false;
    const uint8_t *end = chunk->seals.bytes + chunk->seals.length;
    Input sums = { end - seals.size, end };
    return seal_pages_hold(to->bytes + to->length - pages.size, pages.size, &sums) ||
           parquet_fail_damaged(store_reader_path(load->file), err);
}

static Stretch seals_of(PageRange pages, int64_t first, int64_t end)
{
    return (Stretch){ pages.offset + pages.size + first * sizeof(PageSeal),
                      (end - first) * sizeof(PageSeal) };
}

/* Gives the chunk the stored one's bounds, and sets *is_copyable, unless the file has no checksums
 * or the footer leaves out the bounds, as it does for NaN and for long strings. */
static bool read_facts(Carrier *carrier, const Load *load, const StoredColumn *column, Chunk *chunk,
                       ChunkFacts *facts, bool *is_copyable, Error *err)
{
    PageRange pages = load->group->leaves.items[column->leaf];
    uint8_t *bytes = buffer_scratch(&carrier->description, pages.description_size);
    if (!store_reader_read(load->file, pages.description, bytes, pages.description_size, err))
        return false;
    Input in = { bytes, bytes + pages.description_size };
    *facts = parquet_read_chunk_facts(&in);
    int64_t dictionary_size = facts->data_offset - pages.offset;
    bool has_values = facts->nulls != load->group->rows;
    if (in.damaged || dictionary_size < 0 || dictionary_size > pages.size)
        return parquet_fail_damaged(store_reader_path(load->file), err);
    *is_copyable =
        pages.seals_size && (!has_values || (facts->min.at && facts->max.at)) &&
        (column->physical != PHYSICAL_FIXED || column->length == chunk->leaf->plain_size);
    return !*is_copyable || !has_values ||
           (add_bound(chunk, column, facts->min) && add_bound(chunk, column, facts->max)) ||
           parquet_fail_damaged(store_reader_path(load->file), err);
}

static void finish_copy(Chunk *chunk, const Load *load, const ChunkFacts *facts)
{
    chunk->entries = load->count;
    chunk->values = load->count - facts->nulls;
    chunk->entries_at[0] = facts->nulls;
    chunk->encodings |= facts->encodings;
    chunk->is_finished = true;
}

static bool copy_chunk(const Load *load, PageRange pages, const ChunkFacts *facts, Chunk *chunk,
                       Error *err)
{
    Stretch dictionary = { pages.offset, facts->data_offset - pages.offset };
    Stretch data = { facts->data_offset, pages.size - dictionary.size };
    int first_data_page = chunk->dictionary_used = dictionary.size;
    chunk->uncompressed_size = facts->uncompressed_size;
    finish_copy(chunk, load, facts);
    return copy_pages(load, dictionary, seals_of(pages, 0, first_data_page),
                      &chunk->dictionary_page, chunk, err) &&
           copy_pages(load, data,
                      seals_of(pages, first_data_page, pages.seals_size / sizeof(PageSeal)),
                      &chunk->data_pages, chunk, err);
}

/* Takes the dropped rows from the facts' NULLs. Sets *holds if the chunk's bounds stay exact. */
static bool discount_dropped(Carrier *carrier, const Load *load, ColumnReader *reader, Chunk *chunk,
                             ChunkFacts *facts, bool *holds, Error *err)
{
    Column dropped;
    if (!column_reader_take(reader, load->dropped, load->dropped_count, &dropped, err))
        return false;
    Bounds bounds = { 0 };
    for (uint32_t row = 0; row < dropped.rows; row++) {
        if (column_is_null(&dropped, row))
            facts->nulls--;
        else
            bounds_add(&bounds, chunk->leaf,
                       encoder_gather(carrier->encoder, chunk->leaf, &dropped, &row, 1), 1);
    }
    *holds = bounds_lie_inside(&bounds, chunk->leaf, &chunk->bounds);
    bounds_free(&bounds);
    return true;
}

static bool encode_page(Carrier *carrier, ColumnReader *reader, const uint32_t *rows, int64_t count,
                        Chunk *chunk, Error *err)
{
    for (int64_t from = 0; from < count; from += BATCH_ROWS) {
        Column values;
        if (!column_reader_take(reader, rows + from, MIN(count - from, BATCH_ROWS), &values, err))
            return false;
        encoder_add_column(carrier->encoder, chunk, &values, NULL, values.rows);
    }
    chunk_end_page(chunk);
    return true;
}

/* Of a chunk without a dictionary: copies the pages that lose no row, and encodes the others. */
static bool splice_chunk(Carrier *carrier, const Load *load, const StoredColumn *column,
                         ColumnReader *reader, Chunk *chunk, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    PageRange range = load->group->leaves.items[column->leaf];
    StoredPages pages = { 0 };
    column_reader_start(reader, load->file, load->group, column, load->dropped_count);
    if (!column_reader_list_pages(arena, reader, &pages, err))
        return false;
    column_reader_start(reader, load->file, load->group, column, load->dropped_count);
    chunk_forgo_dictionary(chunk);
    int64_t row = 0;
    for (int first = 0, end, passed = 0; first < pages.len; first = end + 1) {
        int64_t next_dropped = passed < load->dropped_count ? load->dropped[passed] : INT64_MAX;
        Stretch intact = { pages.items[first].offset };
        for (end = first; end < pages.len && row + pages.items[end].count <= next_dropped; end++) {
            row += pages.items[end].count;
            intact.size += pages.items[end].size;
            chunk->uncompressed_size += pages.items[end].uncompressed_size;
        }
        if (!copy_pages(load, intact, seals_of(range, first, end), &chunk->data_pages, chunk, err))
            return false;
        if (end == pages.len)
            break;
        int64_t kept_before = row - passed;
        if ((row += pages.items[end].count) > load->group->rows)
            break;
        while (passed < load->dropped_count && load->dropped[passed] < row)
            passed++;
        if (!encode_page(carrier, reader, load->rows + kept_before, row - passed - kept_before,
                         chunk, err))
            return false;
    }
    return row == load->group->rows || parquet_fail_damaged(store_reader_path(load->file), err);
}

/* Finishes the chunk if it can keep the stored pages, or most of them. */
static bool reuse_pages(Carrier *carrier, const Load *load, const StoredColumn *column,
                        ColumnReader *reader, Chunk *chunk, Error *err)
{
    PageRange pages = load->group->leaves.items[column->leaf];
    ChunkFacts facts;
    bool is_copyable = false, bounds_hold = false;
    if (!read_facts(carrier, load, column, chunk, &facts, &is_copyable, err))
        return false;
    if (is_copyable && !load->dropped_count)
        return copy_chunk(load, pages, &facts, chunk, err);
    column_reader_start(reader, load->file, load->group, column, load->dropped_count);
    if (is_copyable && facts.data_offset == pages.offset &&
        !discount_dropped(carrier, load, reader, chunk, &facts, &bounds_hold, err))
        return false;
    if (!bounds_hold) {
        bounds_clear(&chunk->bounds);
        return true;
    }
    if (!splice_chunk(carrier, load, column, reader, chunk, err))
        return false;
    finish_copy(chunk, load, &facts);
    return true;
}

/* The places of the rows among the chunk's values. */
static uint32_t *pick_items(Carrier *carrier, const Load *load, const StoredChunk *stored)
{
    uint32_t *restrict items = buffer_scratch(&carrier->items, load->count * sizeof *items);
    const uint32_t *all = stored->items, *rows = load->rows;
    for (int64_t i = 0, count = load->count; i < count; i++)
        items[i] = all[rows[i]];
    return items;
}

/* Gives the chunk the dictionary values that the items use. Returns the new code of each. */
static const uint32_t *adopt_dictionary(Carrier *carrier, const uint32_t *items, int64_t item_count,
                                        Column values, Chunk *chunk)
{
    size_t size = values.rows * sizeof(uint32_t);
    uint32_t *restrict new_codes = memset(buffer_scratch(&carrier->new_codes, size), 0, size);
    uint32_t *restrict used = buffer_scratch(&carrier->used, size), count = 0;
    /* A small dictionary is soon used in full, so that is checked at growing distances. */
    for (int64_t i = 0, end = 16 * values.rows; i < item_count && count + 1 < values.rows;
         end *= 4) {
        for (; i < MIN(end, item_count); i++)
            new_codes[items[i]] = 1;
        count = 0;
        for (uint32_t item = 1; item < values.rows; item++) {
            used[count] = item;
            count += new_codes[item];
        }
    }
    for (uint32_t code = 0; code < count; code++)
        new_codes[used[code]] = code;
    values.validity = NULL;
    chunk_adopt_dictionary(
        chunk, encoder_gather(carrier->encoder, chunk->leaf, &values, used, count), count);
    return new_codes;
}

static void add_codes(Carrier *carrier, const Load *load, const StoredChunk *stored, Chunk *chunk)
{
    const uint32_t *items = pick_items(carrier, load, stored);
    const uint32_t *new_codes =
        adopt_dictionary(carrier, items, load->count, stored->values, chunk);
    uint32_t codes[BATCH_ROWS];
    uint8_t definitions[BATCH_ROWS];
    for (int64_t from = 0; from < load->count; from += BATCH_ROWS, items += BATCH_ROWS) {
        size_t count = MIN(load->count - from, BATCH_ROWS), values = 0;
        if (!stored->values.validity)
#pragma GCC unroll 4
            for (; values < count; values++)
                codes[values] = new_codes[items[values]];
        else
            for (size_t i = 0; i < count; i++) {
                codes[values] = new_codes[items[i]];
                values += definitions[i] = items[i] != 0;
            }
        chunk_add(chunk, &(Entries){ count, values < count ? definitions : NULL, values == count,
                                     .values = codes, .value_count = values });
    }
    chunk_finish(chunk); /* while the dictionary's strings are there */
}

static void add_values(Carrier *carrier, const Load *load, const StoredChunk *stored, Chunk *chunk)
{
    const uint32_t *items = pick_items(carrier, load, stored);
    for (int64_t from = 0; from < load->count; from += BATCH_ROWS)
        encoder_add_column(carrier->encoder, chunk, &stored->values, items + from,
                           MIN(load->count - from, BATCH_ROWS));
}

static bool fill_chunk(Carrier *carrier, const Load *load, const StoredColumn *column, Chunk *chunk,
                       Error *err)
{
    const Type *type = chunk->leaf->type;
    ColumnReader **reader = &carrier->readers[type->kind][type_width(type)];
    if (!*reader)
        *reader = column_reader_new(carrier->arena, type);
    if (load->is_nearly_whole && !reuse_pages(carrier, load, column, *reader, chunk, err))
        return false;
    if (load->is_nearly_whole && chunk->is_finished)
        return true;
    column_reader_start(*reader, load->file, load->group, column, load->group->rows);
    StoredChunk stored;
    if (!column_reader_load(*reader, &stored, err))
        return false;
    if (load->stands_alone && stored.is_coded)
        add_codes(carrier, load, &stored, chunk);
    else
        add_values(carrier, load, &stored, chunk);
    return true;
}

/* Whether the rows are the group's in their order, but for a few, which it then lists. */
static bool list_dropped(Load *load)
{
    int64_t all = load->group->rows, missing = all - load->count, at = 0;
    if (missing < 0 || missing > MIN(all / (2 * BATCH_ROWS), MOST_DROPPED))
        return false;
    for (uint32_t row = 0; row < all; row++) {
        if (at < load->count && load->rows[at] == row)
            at++;
        else if (load->dropped_count == missing)
            return false;
        else
            load->dropped[load->dropped_count++] = row;
    }
    return true;
}

bool carrier_fill(Carrier *carrier, const ParquetFooter *file, const RowGroup *group,
                  const uint32_t *rows, int64_t count, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    ParquetEncoder *encoder = carrier->encoder;
    double bytes = 0;
    EACH (name, carrier->names)
        if (*name)
            bytes += group->leaves.items[parquet_find_column(file, *name)->leaf].size;
    bool is_large = count >= FEWEST_ROWS || bytes * count / group->rows >= FEWEST_BYTES;
    Load load = { store_open(arena, file->path, err), group, rows, count,
                  is_large && encoder->rows == count };
    if (!load.file)
        return false;
    load.is_nearly_whole = load.stands_alone && list_dropped(&load);
    for (Chunk *chunk = encoder->chunks; chunk < encoder->chunks + encoder->layout->leaves.len;
         chunk++) {
        if (!chunk->is_carried)
            continue;
        size_t before = chunk_size(chunk);
        if (!fill_chunk(carrier, &load, parquet_find_column(file, name_of(carrier, chunk)), chunk,
                        err))
            return false;
        encoder->bytes += chunk_size(chunk) - before;
    }
    encoder->is_closed = is_large;
    return true;
}
