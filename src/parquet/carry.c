#include "parquet/carry.h"

#include "parquet/decoding.h"
#include "parquet/encoder.h"
#include "parquet/seal.h"

/* Fewer rows and bytes than these do not make a row group by themselves. */
enum { FEWEST_ROWS = 16 * BATCH_ROWS, FEWEST_BYTES = 8 << 20 };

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
    bool stands_alone; /* as a row group */
    bool is_whole;     /* the rows are all of the group's, in their order */
} Load;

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

static bool copy_bytes(const Load *load, int64_t offset, int64_t size, Buffer *to, Error *err)
{
    return store_reader_read(load->file, offset, buffer_extend(to, size), size, err);
}

static bool copy_pages(const Load *load, PageRange pages, int64_t dictionary_size, Chunk *chunk,
                       Error *err)
{
    int64_t data_size = pages.size - dictionary_size;
    if (!copy_bytes(load, pages.offset, dictionary_size, &chunk->dictionary_page, err) ||
        !copy_bytes(load, pages.offset + dictionary_size, data_size, &chunk->data_pages, err) ||
        !copy_bytes(load, pages.offset + pages.size, pages.seals_size, &chunk->seals, err))
        return false;
    Input seals = { chunk->seals.bytes, chunk->seals.bytes + pages.seals_size };
    return (seal_pages_hold(chunk->dictionary_page.bytes, dictionary_size, &seals) &&
            seal_pages_hold(chunk->data_pages.bytes, data_size, &seals)) ||
           parquet_fail_damaged(store_reader_path(load->file), err);
}

/* Sets *copied unless the file has no checksums, or the footer leaves out the bounds, as it does
 * for NaN and for long strings. */
static bool copy_chunk(Carrier *carrier, const Load *load, const StoredColumn *column, Chunk *chunk,
                       bool *copied, Error *err)
{
    PageRange pages = load->group->leaves.items[column->leaf];
    uint8_t *bytes = buffer_scratch(&carrier->description, pages.description_size);
    if (!store_reader_read(load->file, pages.description, bytes, pages.description_size, err))
        return false;
    Input in = { bytes, bytes + pages.description_size };
    ChunkFacts facts = parquet_read_chunk_facts(&in);
    int64_t dictionary_size = facts.data_offset - pages.offset, values = load->count - facts.nulls;
    if (in.damaged || dictionary_size < 0 || dictionary_size > pages.size)
        return parquet_fail_damaged(store_reader_path(load->file), err);
    if (!pages.seals_size || (values && (!facts.min.at || !facts.max.at)) ||
        (column->physical == PHYSICAL_FIXED && column->length != chunk->leaf->plain_size))
        return true;
    if (values && (!add_bound(chunk, column, facts.min) || !add_bound(chunk, column, facts.max)))
        return parquet_fail_damaged(store_reader_path(load->file), err);

    chunk->entries = load->count;
    chunk->values = values;
    chunk->entries_at[0] = facts.nulls;
    chunk->uncompressed_size = facts.uncompressed_size;
    chunk->encodings = facts.encodings;
    chunk->dictionary_used = dictionary_size;
    *copied = chunk->is_finished = true;
    return copy_pages(load, pages, dictionary_size, chunk, err);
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
    bool copied = false;
    if (load->stands_alone && load->is_whole &&
        !copy_chunk(carrier, load, column, chunk, &copied, err))
        return false;
    if (copied)
        return true;
    const Type *type = chunk->leaf->type;
    ColumnReader **reader = &carrier->readers[type->kind][type_width(type)];
    if (!*reader)
        *reader = column_reader_new(carrier->arena, type);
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

static bool is_whole(const RowGroup *group, const uint32_t *rows, int64_t count)
{
    uint32_t differs = count != group->rows;
    for (int64_t i = 0; i < count; i++)
        differs |= rows[i] ^ i;
    return !differs;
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
    Load load = {
        store_open(arena, file->path, err), group, rows, count, is_large && encoder->rows == count,
        is_whole(group, rows, count)
    };
    if (!load.file)
        return false;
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
