/* A page is decoded whole, to one item a row, and the wanted rows are picked from that.
 * Where few rows are wanted, the file is mapped, and dictionary codes are read one by one. */
#include "base/checksum.h"
#include "parquet/decoding.h"
#include "parquet/seal.h"

#include <snappy-c.h>

enum { LARGEST_HEADER = 48, SPARSE_RATIO = 128, SNAPPY_BEST_RATIO = 22 };

struct ColumnReader {
    const Type *type;
    int width;
    StoreReader *file;
    const StoredColumn *column;
    int64_t start, offset, end; /* of the pages; `offset` of the first not yet passed */
    int64_t group_rows;
    int64_t seals_size, pages_passed;
    Buffer seals;       /* empty until they are needed */
    const uint8_t *map; /* of the file, if few rows are wanted */

    Arena *dictionary_memory;
    Buffer dictionary;
    uint32_t dictionary_count;

    /* The strings that one call gives may lie in several pages, so a page's bytes are kept until
     * the call after the one that left it. */
    Arena *page_memory[2];
    int64_t page_first, page_end; /* rows */
    bool has_codes, has_nulls, has_values;
    HybridCursor codes; /* if it has a width, in place of `items` */
    Buffer items;       /* values or dictionary codes */
    Buffer levels;      /* uint32_t: 1 where there is a value */
    Buffer scratch;
    Buffer all_values, all_items, all_validity; /* of a StoredChunk */

    void *values;
    uint64_t validity[BATCH_ROWS / 64];
};

typedef struct PageHeader {
    bool is_dictionary;
    Encoding encoding;
    int64_t count, size, offset, stored_size;
    PageSeal seal;
} PageHeader;

static void release_reader(ColumnReader *reader)
{
    buffer_free(&reader->seals);
    buffer_free(&reader->dictionary);
    buffer_free(&reader->items);
    buffer_free(&reader->levels);
    buffer_free(&reader->scratch);
    buffer_free(&reader->all_values);
    buffer_free(&reader->all_items);
    buffer_free(&reader->all_validity);
}

ColumnReader *column_reader_new(Arena *arena, const Type *type)
{
    ColumnReader *reader =
        NEW(arena, ColumnReader, type, type_width(type), .dictionary_memory = arena_child(arena),
            .page_memory = { arena_child(arena), arena_child(arena) },
            .values = arena_alloc(arena, BATCH_ROWS * type_width(type)));
    return OWN(arena, reader, release_reader);
}

void column_reader_start(ColumnReader *reader, StoreReader *file, const RowGroup *group,
                         const StoredColumn *column, int64_t wanted)
{
    PageRange pages = group->leaves.items[column->leaf];
    reader->file = file;
    reader->map = wanted < group->rows / SPARSE_RATIO ? store_reader_map(file) : NULL;
    reader->column = column;
    reader->start = reader->offset = pages.offset;
    reader->end = pages.offset + pages.size;
    reader->group_rows = group->rows;
    reader->seals_size = pages.seals_size;
    reader->seals.length = reader->pages_passed = 0;
    reader->page_first = reader->page_end = reader->dictionary_count = 0;
}

static bool damaged(const ColumnReader *reader, Error *err)
{
    return parquet_fail_damaged(store_reader_path(reader->file), err);
}

/* The file's bytes, from the map or else read into `room`. */
static const uint8_t *fetch(const ColumnReader *reader, int64_t offset, void *room, size_t size,
                            Error *err)
{
    if (reader->map)
        return reader->map + offset;
    return store_reader_read(reader->file, offset, room, size, err) ? room : NULL;
}

static bool check_header(ColumnReader *reader, const uint8_t *header, size_t size, PageSeal *seal,
                         Error *err)
{
    Buffer *seals = &reader->seals;
    if (!seals->length &&
        !store_reader_read(reader->file, reader->end, buffer_extend(seals, reader->seals_size),
                           reader->seals_size, err))
        return false;
    if (++reader->pages_passed * sizeof *seal > seals->length)
        return damaged(reader, err);
    *seal = ITEMS(PageSeal, *seals)[reader->pages_passed - 1];
    return (uint32_t)checksum_of(header, size) == seal->header || damaged(reader, err);
}

/* Reads a header, and moves past its page. */
static bool next_header(ColumnReader *reader, PageHeader *page, Error *err)
{
    enum { SIZE = 2, STORED_SIZE = 3, DATA_HEADER = 5, DICTIONARY_HEADER = 7 };
    enum { COUNT = 1, ENCODING, INNER_FIELDS };
    uint8_t room[LARGEST_HEADER];
    int64_t size = MIN(LARGEST_HEADER, reader->end - reader->offset), inner[INNER_FIELDS] = { 0 };
    const uint8_t *bytes = fetch(reader, reader->offset, room, size, err);
    if (!bytes)
        return false;
    Input in = { bytes, bytes + size };
    *page = (PageHeader){ 0 };
    for (ThriftField field = { 0 }; thrift_next(&in, &field);) {
        page->is_dictionary |= field.id == DICTIONARY_HEADER;
        if (field.id == SIZE || field.id == STORED_SIZE)
            *(field.id == SIZE ? &page->size : &page->stored_size) = (uint32_t)input_zigzag(&in);
        else if (field.id == DATA_HEADER || field.id == DICTIONARY_HEADER)
            thrift_read_integers(&in, inner, INNER_FIELDS);
        else
            thrift_skip(&in, field.type);
    }
    if (reader->seals_size && !check_header(reader, bytes, in.at - bytes, &page->seal, err))
        return false;
    page->count = inner[COUNT];
    page->encoding = inner[ENCODING];
    page->offset = reader->offset + (in.at - bytes);
    reader->offset = page->offset + page->stored_size;
    return (!in.damaged && reader->offset <= reader->end && page->count >= 0 &&
            page->count <= reader->group_rows) ||
           damaged(reader, err);
}

bool column_reader_list_pages(Arena *arena, ColumnReader *reader, StoredPages *pages, Error *err)
{
    while (reader->offset < reader->end) {
        int64_t start = reader->offset;
        PageHeader page;
        if (!next_header(reader, &page, err))
            return false;
        PUSH(arena, *pages,
             (StoredPage){ start, reader->offset - start, page.offset - start + page.size,
                           page.count });
    }
    return true;
}

bool column_reader_count_values(ColumnReader *reader, int64_t *count, Error *err)
{
    for (*count = 0; reader->offset < reader->end;) {
        PageHeader page;
        if (!next_header(reader, &page, err))
            return false;
        *count += page.is_dictionary || page.encoding != ENCODING_RLE_DICTIONARY ? page.count : 0;
    }
    return true;
}

static bool read_body(ColumnReader *reader, Arena *arena, const PageHeader *page, Input *body,
                      Error *err)
{
    void *room = reader->map ? NULL : arena_bytes(arena, page->stored_size + BUFFER_SLACK);
    const uint8_t *stored = fetch(reader, page->offset, room, page->stored_size, err);
    if (!stored)
        return false;
    Input in = { stored, stored + page->stored_size };
    if ((reader->seals_size &&
         (uint32_t)checksum_of(stored, page->stored_size) != page->seal.body) ||
        input_varint(&in) != (uint64_t)page->size ||
        page->size > page->stored_size * SNAPPY_BEST_RATIO)
        return damaged(reader, err);
    /* A block that is one literal needs no copy. */
    if (input_byte(&in) == SNAPPY_LONG_LITERAL && input_take(&in, sizeof(uint32_t)) &&
        in.end - in.at == page->size) {
        *body = in;
        return true;
    }
    size_t size = page->size;
    char *bytes = arena_bytes(arena, size + BUFFER_SLACK);
    *body = (Input){ (uint8_t *)bytes, (uint8_t *)bytes + size };
    return snappy_uncompress((const char *)stored, page->stored_size, bytes, &size) == SNAPPY_OK ||
           damaged(reader, err);
}

static bool load_dictionary(ColumnReader *reader, const PageHeader *page, Error *err)
{
    Input in;
    arena_reset(reader->dictionary_memory);
    if (!read_body(reader, reader->dictionary_memory, page, &in, err))
        return false;
    decode_plain(&in, reader->column, reader->width,
                 buffer_scratch(&reader->dictionary, page->count * reader->width), page->count);
    reader->dictionary_count = page->count;
    return !in.damaged || damaged(reader, err);
}

/* Returns how many rows have a value. */
static size_t decode_levels(ColumnReader *reader, Input *in, size_t rows)
{
    const uint8_t *length = input_take(in, sizeof(uint32_t));
    const uint8_t *start = length ? input_take(in, (uint32_t)load_word(length)) : NULL;
    Input levels = { start, in->at, !start }, run = levels;
    if (input_varint(&run) == rows << 1)
        return input_byte(&run) ? rows : 0;
    uint32_t *present = buffer_scratch(&reader->levels, (rows + DECODE_SLACK) * sizeof *present);
    decode_hybrid(&levels, 1, present, rows);
    in->damaged |= levels.damaged;
    size_t values = 0;
    for (size_t row = 0; row < rows && !levels.damaged; row++)
        values += present[row];
    return values;
}

static void decode_codes(ColumnReader *reader, Input *in, uint32_t *codes, size_t count)
{
    decode_hybrid(in, input_byte(in), codes, count);
    uint32_t too_large = 0, limit = reader->dictionary_count;
    for (size_t i = 0, end = in->damaged ? 0 : count; i < end; i++)
        too_large |= codes[i] >= limit;
    in->damaged |= too_large;
}

/* Moves each item to its row, from the back. NULL rows get zeros. */
ALWAYS_INLINE void spread_items(uint8_t *items, int width, const uint32_t *present, size_t rows,
                                size_t values)
{
    for (size_t row = rows; row > values;) {
        if (present[--row])
            memcpy(items + row * width, items + --values * width, width);
        else
            memset(items + row * width, 0, width);
    }
}

/* Calls function(..., width) with the width as a constant. */
#define FOR_WIDTH(width, call)                                                                     \
    switch (width) {                                                                               \
    case 1:                                                                                        \
        call(1);                                                                                   \
        break;                                                                                     \
    case 2:                                                                                        \
        call(2);                                                                                   \
        break;                                                                                     \
    case 4:                                                                                        \
        call(4);                                                                                   \
        break;                                                                                     \
    case 8:                                                                                        \
        call(8);                                                                                   \
        break;                                                                                     \
    default:                                                                                       \
        call(16);                                                                                  \
    }

static bool load_page(ColumnReader *reader, const PageHeader *page, Error *err)
{
    Input in;
    Arena *arena = reader->page_memory[0];
    if (!read_body(reader, arena, page, &in, err))
        return false;
    size_t rows = page->count, count = decode_levels(reader, &in, rows);
    void *items = buffer_scratch(&reader->items, (rows + DECODE_SLACK) * MAX(reader->width, 8));
    bool is_text = type_is_text(reader->type);
    reader->has_codes = page->encoding == ENCODING_RLE_DICTIONARY;
    reader->has_nulls = count < rows;
    reader->has_values = count;
    reader->codes.width = 0;
    if (!count)
        return !in.damaged || damaged(reader, err);
    if (reader->has_codes && reader->map && !reader->has_nulls) {
        int width = input_byte(&in);
        reader->codes = (HybridCursor){ in, width };
        return width || damaged(reader, err);
    }
    if (reader->has_codes)
        decode_codes(reader, &in, items, count);
    else if (page->encoding == ENCODING_PLAIN)
        decode_plain(&in, reader->column, reader->width, items, count);
    else if (page->encoding == ENCODING_DELTA_BINARY_PACKED &&
             (reader->column->physical == PHYSICAL_INT32 ||
              reader->column->physical == PHYSICAL_INT64))
        decode_deltas(&in, reader->width, items, count);
    else if (page->encoding == ENCODING_DELTA_BYTE_ARRAY && is_text)
        decode_suffixes(arena, &in, &reader->scratch, items, count);
    else
        in.damaged = true;
    if (in.damaged)
        return damaged(reader, err);
#define SPREAD(width) spread_items(items, width, ITEMS(uint32_t, reader->levels), rows, count)
    if (reader->has_nulls)
        FOR_WIDTH(reader->has_codes ? 4 : reader->width, SPREAD)
    return true;
}

static bool advance_to(ColumnReader *reader, int64_t row, Error *err)
{
    PageHeader page;
    do {
        if (!next_header(reader, &page, err) || (page.is_dictionary && !reader->dictionary_count &&
                                                 !load_dictionary(reader, &page, err)))
            return false;
        reader->page_first = reader->page_end;
        reader->page_end += page.is_dictionary ? 0 : page.count;
    } while (reader->page_end <= row);
    return load_page(reader, &page, err);
}

ALWAYS_INLINE void pick_items(const ColumnReader *reader, int width, const uint32_t *rows, int from,
                              int to)
{
    uint8_t *restrict out = reader->values;
    const uint8_t *items = reader->items.bytes, *dictionary = reader->dictionary.bytes;
    size_t first = reader->page_first, start = rows[from] - first, count = to - from;
    bool is_run = rows[to - 1] - rows[from] == count - 1;
    if (is_run && !reader->has_codes)
        memcpy(out + from * width, items + start * width, count * width);
    else if (is_run)
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            memcpy(out + (from + i) * width,
                   dictionary + (size_t)((const uint32_t *)items)[start + i] * width, width);
    else if (reader->has_codes)
        for (int i = from; i < to; i++)
            memcpy(out + i * width,
                   dictionary + (size_t)((const uint32_t *)items)[rows[i] - first] * width, width);
    else
        for (int i = from; i < to; i++)
            memcpy(out + i * width, items + (rows[i] - first) * width, width);
}

static bool seek_items(ColumnReader *reader, const uint32_t *rows, int from, int to, Error *err)
{
    size_t width = reader->width;
    for (int i = from; i < to; i++) {
        uint32_t code = hybrid_seek(&reader->codes, rows[i] - reader->page_first);
        if (code >= reader->dictionary_count)
            return damaged(reader, err);
        memcpy((char *)reader->values + i * width, reader->dictionary.bytes + code * width, width);
    }
    return true;
}

static void mark_nulls(ColumnReader *reader, const uint32_t *rows, int from, int to, Column *out)
{
    if (!out->validity)
        out->validity = memset(reader->validity, 0xff, sizeof reader->validity);
    if (!reader->has_values && !from && to == out->rows) {
        memset(out->validity, 0, sizeof reader->validity);
        return;
    }
    const uint32_t *present = ITEMS(uint32_t, reader->levels);
    for (int i = from; i < to; i++)
        if (!reader->has_values || !present[rows[i] - reader->page_first])
            column_set_null(out, i);
}

bool column_reader_take(ColumnReader *reader, const uint32_t *rows, int count, Column *out,
                        Error *err)
{
    *out = (Column){ reader->type, count, reader->values };
    if (rows[0] < reader->page_first) {
        reader->offset = reader->start;
        reader->page_first = reader->page_end = reader->pages_passed = 0;
    }
    if (rows[count - 1] >= reader->page_end) {
        Arena *free_again = reader->page_memory[1];
        reader->page_memory[1] = reader->page_memory[0];
        arena_reset(reader->page_memory[0] = free_again);
    }
    for (int from = 0, to; from < count; from = to) {
        if (rows[from] >= reader->page_end && !advance_to(reader, rows[from], err))
            return false;
        for (to = rows[count - 1] < reader->page_end ? count : from;
             to < count && rows[to] < reader->page_end;)
            to++;
#define PICK(width) pick_items(reader, width, rows, from, to)
        if (!reader->has_values)
            memset((char *)reader->values + from * reader->width, 0, (to - from) * reader->width);
        else if (!reader->codes.width)
            FOR_WIDTH(reader->width, PICK)
        else if (!seek_items(reader, rows, from, to, err))
            return false;
        if (reader->has_nulls)
            mark_nulls(reader, rows, from, to, out);
    }
    return true;
}

/* Gives each row of the present page its place among the chunk's values. */
static void place_page(ColumnReader *reader, uint32_t *restrict items)
{
    size_t rows = reader->page_end - reader->page_first;
    const uint32_t *codes = ITEMS(uint32_t, reader->items);
    const uint32_t *present = ITEMS(uint32_t, reader->levels);
    uint32_t first = reader->all_values.length / reader->width;
    if (!reader->has_values) {
        memset(items, 0, rows * sizeof *items);
        return;
    }
    if (!reader->has_codes)
        buffer_append(&reader->all_values, reader->items.bytes, rows * reader->width);
    bool has_codes = reader->has_codes;
    for (size_t row = 0; row < rows; row++)
        items[row] = has_codes ? codes[row] + 1 : first + row;
    for (size_t row = 0; reader->has_nulls && row < rows; row++)
        items[row] *= present[row];
}

bool column_reader_load(ColumnReader *reader, StoredChunk *chunk, Error *err)
{
    Buffer *values = &reader->all_values;
    uint32_t *items = buffer_scratch(&reader->all_items, reader->group_rows * sizeof *items);
    bool has_nulls = false;
    *chunk = (StoredChunk){ .items = items, .is_coded = true };
    arena_reset(reader->page_memory[0]);
    buffer_set(values, &(Int128){ 0 }, reader->width);
    while (reader->page_end < reader->group_rows) {
        if (!advance_to(reader, reader->page_end, err))
            return false;
        if (reader->page_end > reader->group_rows)
            return damaged(reader, err);
        if (!reader->page_first)
            buffer_append(values, reader->dictionary.bytes,
                          (size_t)reader->dictionary_count * reader->width);
        if (reader->has_codes && (size_t)reader->dictionary_count * reader->width >= values->length)
            return damaged(reader, err); /* a dictionary after the first page */
        place_page(reader, items + reader->page_first);
        has_nulls |= reader->has_nulls;
        chunk->is_coded &= reader->has_codes || !reader->has_values;
    }
    chunk->is_coded &= reader->dictionary_count > 0;
    chunk->values = (Column){ reader->type, values->length / reader->width, values->bytes };
    if (has_nulls) {
        size_t size = (chunk->values.rows / 64 + 1) * sizeof(uint64_t);
        chunk->values.validity = memset(buffer_scratch(&reader->all_validity, size), 0xff, size);
        column_set_null(&chunk->values, 0);
    }
    return true;
}
