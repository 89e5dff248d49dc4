#include "parquet/chunk.h"

#include "parquet/seal.h"

#include <math.h>

enum {
    PAGE_BYTES = 256 << 10,
    /* To fetch one row, a page must be decoded whole unless it holds dictionary codes. */
    SHORT_PAGE_ENTRIES = BATCH_ROWS,
    LARGEST_PAGE = 1 << 30,
    DICTIONARY_MAX_BYTES = 6 << 20,
    DICTIONARY_MAX_VALUES = 150000,
    FIRST_REVIEW = 2 * BATCH_ROWS,
    CHUNKS_BETWEEN_TRIALS = 3,
};

typedef enum PageType { PAGE_DATA = 0, PAGE_DICTIONARY = 2 } PageType;

static void release_chunk(Chunk *chunk)
{
    dictionary_free(&chunk->dictionary);
    suffixes_free(&chunk->suffixes);
    bounds_free(&chunk->bounds);
    buffer_free(&chunk->definitions);
    buffer_free(&chunk->repetitions);
    buffer_free(&chunk->staged);
    buffer_free(&chunk->dictionary_page);
    buffer_free(&chunk->data_pages);
    buffer_free(&chunk->seals);
}

void chunk_init(Arena *arena, Chunk *chunk, const Leaf *leaf, size_t page_limit,
                PageScratch *scratch)
{
    *chunk = (Chunk){ .leaf = leaf,
                      .page_limit = page_limit,
                      .scratch = scratch,
                      .entries_at = NEW_ARRAY(arena, int64_t, leaf->max_definition) };
    OWN(arena, chunk, release_chunk);
    chunk_reset(chunk);
}

void chunk_reset(Chunk *chunk)
{
    if (chunk->leaf->physical == PHYSICAL_BOOLEAN)
        chunk->mode = MODE_WORDS;
    else if (chunk->chunks_to_skip)
        chunk->chunks_to_skip--;
    else
        chunk->mode = MODE_DICTIONARY;
    dictionary_clear(&chunk->dictionary);
    bounds_clear(&chunk->bounds);
    memset(chunk->entries_at, 0, chunk->leaf->max_definition * sizeof *chunk->entries_at);
    chunk->next_review = MIN(FIRST_REVIEW, chunk->page_limit);
    chunk->dictionary_used = chunk->has_oversized_page = false;
    chunk->takes_codes = chunk->is_finished = false;
    chunk->dictionary_page.length = chunk->data_pages.length = chunk->seals.length = 0;
    chunk->entries = chunk->values = chunk->uncompressed_size = 0;
    chunk->encodings = 1 << ENCODING_RLE;
}

static size_t page_size(const Chunk *chunk)
{
    return chunk->staged.length + chunk->suffixes.bytes.length;
}

size_t chunk_size(const Chunk *chunk)
{
    return chunk->data_pages.length + page_size(chunk) + chunk->definitions.length +
           chunk->repetitions.length + 2 * chunk->suffixes.lengths.length +
           dictionary_size(&chunk->dictionary) + chunk->dictionary.slots.length;
}

/* The dictionary is made last, and stored first. */
static void add_seal(Buffer *seals, PageType type, PageSeal seal)
{
    uint8_t *place = buffer_extend(seals, sizeof seal);
    if (type == PAGE_DICTIONARY) {
        place = seals->bytes;
        memmove(place + sizeof seal, place, seals->length - sizeof seal);
    }
    memcpy(place, &seal, sizeof seal);
}

/* Compresses the scratch body and appends it to `out` under a PageHeader. */
static void write_page(Chunk *chunk, Buffer *out, PageType type, Encoding encoding, size_t count)
{
    Buffer *body = &chunk->scratch->body, *compressed = &chunk->scratch->compressed;
    if (body->length > LARGEST_PAGE) {
        chunk->has_oversized_page = true;
        return;
    }
    compressed->length = 0;
    /* Fetching any row of the group takes its whole dictionary. */
    size_t left =
        encode_snappy(compressed, body->bytes, body->length, type == PAGE_DICTIONARY ? 4 : 2);

    size_t start = out->length;
    Thrift thrift = { out };
    thrift_i32(&thrift, 1, type);
    thrift_i32(&thrift, 2, body->length);
    thrift_i32(&thrift, 3, compressed->length + left);
    thrift_struct(&thrift, type == PAGE_DATA ? 5 : 7);
    thrift_i32(&thrift, 1, count);
    thrift_i32(&thrift, 2, encoding);
    if (type == PAGE_DATA) {
        thrift_i32(&thrift, 3, ENCODING_RLE); /* of the definition levels */
        thrift_i32(&thrift, 4, ENCODING_RLE); /* of the repetition levels */
    }
    thrift_end(&thrift);
    thrift_end(&thrift);
    size_t header_size = out->length - start;
    chunk->uncompressed_size += header_size + body->length;
    chunk->encodings |= 1 << encoding;
    buffer_append(out, compressed->bytes, compressed->length);
    buffer_append(out, body->bytes, left);
    add_seal(&chunk->seals, type,
             seal_page(out->bytes + start, header_size, compressed->length + left));
}

/* Empty `levels` stand for a page in which each is `same`. */
static void write_levels(Chunk *chunk, Buffer *levels, int same, int max)
{
    Buffer *body = &chunk->scratch->body;
    size_t start = body->length;
    buffer_extend(body, sizeof(uint32_t));
    if (levels->length)
        encode_levels(body, levels->bytes, levels->length, bit_width(max));
    else
        encode_run(body, same, chunk->page_entries, bit_width(max));
    uint32_t size = body->length - start - sizeof size;
    memcpy(body->bytes + start, &size, sizeof size);
    levels->length = 0;
}

static Encoding write_words(Chunk *chunk, Buffer *body)
{
    const Leaf *leaf = chunk->leaf;
    const int64_t *words = ITEMS(int64_t, chunk->staged);
    size_t count = chunk->page_values, start = body->length;
    Bounds page = { 0 };
    bounds_add(&page, leaf, words, count);
    bounds_merge(&chunk->bounds, leaf, &page);
    /* Readers disagree about differences that overflow, so none may. */
    int widest = leaf->physical == PHYSICAL_INT32 ? 31 : DELTA_MAX_BITS;
    if (leaf_is_integer(leaf) && bit_width(page.max - page.min) < widest) {
        encode_deltas(body, words, count);
        if (body->length - start < count * leaf->plain_size / 4 * 3)
            return ENCODING_DELTA_BINARY_PACKED;
        body->length = start;
    }
    encode_plain(body, leaf, words, count);
    return ENCODING_PLAIN;
}

static Encoding write_values(Chunk *chunk, Buffer *body)
{
    if (!chunk->page_values)
        return ENCODING_PLAIN;
    switch (chunk->mode) {
    case MODE_DICTIONARY: {
        int width = MAX(bit_width(chunk->dictionary.count - 1), 1);
        buffer_byte(body, width);
        encode_codes(body, ITEMS(uint32_t, chunk->staged), chunk->page_values, width);
        chunk->dictionary_used = true;
        return ENCODING_RLE_DICTIONARY;
    }
    case MODE_WORDS:
        return write_words(chunk, body);
    case MODE_SUFFIXES:
        encode_suffixes(body, &chunk->suffixes);
        return ENCODING_DELTA_BYTE_ARRAY;
    default:
        buffer_append(body, chunk->staged.bytes, chunk->staged.length);
        return ENCODING_PLAIN;
    }
}

void chunk_end_page(Chunk *chunk)
{
    if (!chunk->page_entries)
        return;
    const Leaf *leaf = chunk->leaf;
    chunk->scratch->body.length = 0;
    if (leaf->max_repetition)
        write_levels(chunk, &chunk->repetitions, 0, leaf->max_repetition);
    write_levels(chunk, &chunk->definitions, chunk->page_definition, leaf->max_definition);
    Encoding encoding = write_values(chunk, &chunk->scratch->body);
    write_page(chunk, &chunk->data_pages, PAGE_DATA, encoding, chunk->page_entries);
    chunk->page_entries = chunk->page_values = chunk->staged.length = 0;
}

static void stage_values(Chunk *chunk, const void *values, size_t count)
{
    const Leaf *leaf = chunk->leaf;
    if (chunk->takes_codes) {
        buffer_append(&chunk->staged, values, count * sizeof(uint32_t));
    } else if (chunk->mode == MODE_DICTIONARY) {
        uint32_t *codes = buffer_extend(&chunk->staged, count * sizeof *codes);
        dictionary_encode(&chunk->dictionary, leaf->form, values, count, codes);
    } else if (chunk->mode == MODE_WORDS) {
        buffer_append(&chunk->staged, values, count * sizeof(int64_t));
    } else {
        bounds_add(&chunk->bounds, leaf, values, count);
        if (chunk->mode == MODE_SUFFIXES)
            suffixes_add(&chunk->suffixes, values, count);
        else
            encode_plain(&chunk->staged, leaf, values, count);
    }
}

/* The mode that suits values like the dictionary's. */
static ChunkMode fallback_mode(const Chunk *chunk)
{
    if (chunk->leaf->form != FORM_TEXT)
        return chunk->leaf->form == FORM_WORD ? MODE_WORDS : MODE_PLAIN;
    const Text *texts = ITEMS(Text, chunk->dictionary.values);
    size_t count = MIN(chunk->dictionary.count, BATCH_ROWS), shared = 0;
    for (size_t i = 1; i < count; i++)
        shared += shared_prefix(&texts[i - 1], &texts[i]);
    /* Readers rebuild such strings one by one, which only a large saving is worth. */
    bool pays = count >= BATCH_ROWS / 8 && shared * 2 > total_length(texts, count);
    return pays ? MODE_SUFFIXES : MODE_PLAIN;
}

/* Stages the page's values again, in the present mode, from their codes. */
static void restage(Chunk *chunk)
{
    size_t size = form_size(chunk->leaf->form), count = chunk->page_values;
    uint8_t *values = buffer_scratch(&chunk->scratch->values, count * size);
    for (size_t i = 0; i < count; i++)
        memcpy(values + i * size,
               chunk->dictionary.values.bytes + ITEMS(uint32_t, chunk->staged)[i] * size, size);
    chunk->staged.length = 0;
    stage_values(chunk, values, count);
}

static void give_up_dictionary(Chunk *chunk)
{
    /* Restaging spells out every repeat, which long strings make too costly. */
    size_t average = dictionary_size(&chunk->dictionary) / chunk->dictionary.count;
    if (chunk->dictionary_used || average * chunk->page_values > 2 * DICTIONARY_MAX_BYTES)
        chunk_end_page(chunk);
    chunk->mode = fallback_mode(chunk);
    chunk->chunks_to_skip = CHUNKS_BETWEEN_TRIALS;
    restage(chunk);
    if (!chunk->dictionary_used)
        dictionary_free(&chunk->dictionary);
}

static bool dictionary_rises(const Chunk *chunk)
{
    const Text *texts = ITEMS(Text, chunk->dictionary.values);
    const int64_t *words = ITEMS(int64_t, chunk->dictionary.values);
    size_t count = MIN(chunk->dictionary.count, BATCH_ROWS), rises = 0;
    for (size_t i = 1; i < count; i++)
        rises += chunk->leaf->form == FORM_TEXT ? text_order(&texts[i - 1], &texts[i]) < 0
                                                : words[i - 1] < words[i];
    return rises > count / 10 * 9;
}

/* Whether a delta encoding would do about as well as the dictionary, with less work. */
static bool deltas_suit(const Chunk *chunk)
{
    const Leaf *leaf = chunk->leaf;
    const Dictionary *dictionary = &chunk->dictionary;
    if (dictionary->count < chunk->values / 16)
        return false;
    if (leaf->form == FORM_TEXT)
        return dictionary_rises(chunk) && fallback_mode(chunk) == MODE_SUFFIXES;
    if (!leaf_is_integer(leaf))
        return false;
    Bounds range = { 0 };
    bounds_add(&range, leaf, dictionary->values.bytes, dictionary->count);
    return dictionary_rises(chunk) ||
           (dictionary->count > BATCH_ROWS &&
            bit_width(range.max - range.min) <= bit_width(dictionary->count) + 6);
}

/* Whether the values come from too many shows early: n values drawn evenly from d hold
 * d(1 - e^(-n/d)) distinct ones. */
static bool too_many_distinct(const Chunk *chunk)
{
    double drawn_from = DICTIONARY_MAX_VALUES;
    return chunk->dictionary.count > -drawn_from * expm1(-(double)chunk->values / drawn_from);
}

static void review_dictionary(Chunk *chunk)
{
    bool due = chunk->values >= chunk->next_review;
    if (due)
        chunk->next_review = 2 * chunk->values;
    if (dictionary_size(&chunk->dictionary) > DICTIONARY_MAX_BYTES ||
        (due && (too_many_distinct(chunk) || deltas_suit(chunk))))
        give_up_dictionary(chunk);
}

static void stage_definitions(Chunk *chunk, const Entries *entries)
{
    Buffer *levels = &chunk->definitions;
    if (!chunk->page_entries)
        chunk->page_definition = entries->definition;
    if (!levels->length) {
        if (!entries->definitions && entries->definition == chunk->page_definition)
            return;
        memset(buffer_extend(levels, chunk->page_entries), chunk->page_definition,
               chunk->page_entries);
    }
    if (entries->definitions)
        buffer_append(levels, entries->definitions, entries->count);
    else
        memset(buffer_extend(levels, entries->count), entries->definition, entries->count);
}

static void count_nulls(Chunk *chunk, const Entries *entries)
{
    int max = chunk->leaf->max_definition;
    size_t nulls = entries->count - entries->value_count;
    if (!nulls)
        return;
    if (!entries->definitions || max == 1) {
        chunk->entries_at[entries->definitions ? 0 : entries->definition] += nulls;
        return;
    }
    for (size_t i = 0; i < entries->count; i++)
        if (entries->definitions[i] < max)
            chunk->entries_at[entries->definitions[i]]++;
}

void chunk_adopt_dictionary(Chunk *chunk, const void *values, uint32_t count)
{
    buffer_set(&chunk->dictionary.values, values, count * form_size(chunk->leaf->form));
    chunk->dictionary.count = count;
    chunk->mode = MODE_DICTIONARY;
    chunk->chunks_to_skip = 0;
    chunk->takes_codes = true;
}

void chunk_forgo_dictionary(Chunk *chunk)
{
    if (chunk->mode == MODE_DICTIONARY)
        chunk->mode = fallback_mode(chunk);
}

void chunk_add(Chunk *chunk, const Entries *entries)
{
    stage_definitions(chunk, entries);
    count_nulls(chunk, entries);
    if (entries->repetitions)
        buffer_append(&chunk->repetitions, entries->repetitions, entries->count);
    if (entries->value_count)
        stage_values(chunk, entries->values, entries->value_count);
    chunk->page_entries += entries->count;
    chunk->page_values += entries->value_count;
    chunk->entries += entries->count;
    chunk->values += entries->value_count;
    if (chunk->mode == MODE_DICTIONARY && !chunk->takes_codes)
        review_dictionary(chunk);
    size_t limit = chunk->mode == MODE_DICTIONARY ? chunk->page_limit : SHORT_PAGE_ENTRIES;
    if (chunk->page_entries >= limit || page_size(chunk) >= PAGE_BYTES)
        chunk_end_page(chunk);
}

void chunk_finish(Chunk *chunk)
{
    const Dictionary *dictionary = &chunk->dictionary;
    if (chunk->is_finished)
        return;
    chunk->is_finished = true;
    if (chunk->mode == MODE_DICTIONARY && !chunk->dictionary_used && !chunk->takes_codes &&
        dictionary->count > chunk->values / 4 * 3) {
        give_up_dictionary(chunk);
        if (chunk->values < BATCH_ROWS)
            chunk->chunks_to_skip = 0; /* so few values say little about the next chunk */
    }
    chunk_end_page(chunk);
    if (!chunk->dictionary_used)
        return;
    bounds_add(&chunk->bounds, chunk->leaf, dictionary->values.bytes, dictionary->count);
    chunk->scratch->body.length = 0;
    encode_plain(&chunk->scratch->body, chunk->leaf, dictionary->values.bytes, dictionary->count);
    write_page(chunk, &chunk->dictionary_page, PAGE_DICTIONARY, ENCODING_PLAIN, dictionary->count);
}
