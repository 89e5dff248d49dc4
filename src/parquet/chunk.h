/* parquet/chunk.h: one leaf column of one row group, from values to compressed pages.
 * A chunk starts with a dictionary and gives it up as soon as that does not pay. */
#pragma once
#include "parquet/bounds.h"
#include "parquet/dictionary.h"
#include "parquet/encoding.h"

/* Whole rows of one leaf: a pair of levels for each entry, and the values that are not NULL. */
typedef struct Entries {
    size_t count;
    const uint8_t *definitions; /* NULL if each is `definition` */
    uint8_t definition;
    const uint8_t *repetitions; /* NULL unless the leaf is in an array or map */
    const void *values;         /* in the leaf's form */
    size_t value_count;
} Entries;

/* Scratch memory that the chunks of one thread share. */
typedef struct PageScratch {
    Buffer body, compressed, values;
} PageScratch;

typedef enum ChunkMode {
    MODE_DICTIONARY, /* `staged` holds codes */
    MODE_WORDS,      /* `staged` holds words; each page picks PLAIN or DELTA_BINARY_PACKED */
    MODE_PLAIN,      /* `staged` holds the PLAIN bytes */
    MODE_SUFFIXES,
} ChunkMode;

typedef struct Chunk {
    const Leaf *leaf;
    size_t page_limit; /* the entries that end a page */
    PageScratch *scratch;
    bool is_carried; /* see parquet/carry.h */

    ChunkMode mode;
    Dictionary dictionary;
    int64_t next_review;  /* of the dictionary, as a number of values */
    int chunks_to_skip;   /* before a dictionary is tried again */
    bool dictionary_used; /* by a finished page */
    bool takes_codes;     /* of a dictionary that it was given, in place of values */

    /* The page being filled: */
    size_t page_entries, page_values;
    Buffer definitions; /* empty while each is `page_definition` */
    uint8_t page_definition;
    Buffer repetitions, staged;
    Suffixes suffixes;

    /* The result: */
    bool is_finished;
    Buffer dictionary_page, data_pages, seals;
    int64_t entries, values, uncompressed_size;
    int64_t *entries_at;     /* for each definition level below the greatest, its entries */
    unsigned encodings;      /* a bit for each Encoding used */
    bool has_oversized_page; /* which Parquet's 32-bit sizes cannot describe */
    Bounds bounds;
} Chunk;

void chunk_init(Arena *arena, Chunk *chunk, const Leaf *leaf, size_t page_limit,
                PageScratch *scratch);
/* For an empty chunk: distinct values, whose strings must last until it is finished. The values of
 * its entries are then their codes. */
void chunk_adopt_dictionary(Chunk *chunk, const void *values, uint32_t count);
void chunk_add(Chunk *chunk, const Entries *entries);
/* For a chunk that also gets pages from elsewhere: one is called while it is empty, and the other
 * before each such page. */
void chunk_forgo_dictionary(Chunk *chunk);
void chunk_end_page(Chunk *chunk);
/* The bytes in use. */
size_t chunk_size(const Chunk *chunk);
/* Completes the result. */
void chunk_finish(Chunk *chunk);
/* Starts the next row group, with what the last one taught. */
void chunk_reset(Chunk *chunk);

/* The rows that make a row group, unless their size ends it sooner. */
enum { ROW_GROUP_ROWS = 240 * BATCH_ROWS };
