/* source/chunks.h: cuts files into chunks of whole records, for several threads.
 *
 * A thread keeps to one file while others are left to open, then joins in on the open ones.
 * Threads read their blocks of a file side by side. Only then do they take turns, in file
 * order: each puts the unfinished record that the last one left in front of its block, finds
 * where its own last record ends, and leaves the rest for the next. So every chunk starts on a
 * known line and outside quotes, and the same files always give the same chunks. */
#pragma once
#include "source/bytes.h"
#include "source/listing.h"

enum { RECORD_SIZE_MAX = 128 << 20 };

typedef struct Chunk {
    const LandingFile *file;
    const char *start, *end; /* valid UTF-8 unless the format is binary; PADDING follows */
    int64_t arrival;         /* of its first row; rises with the offset in the file */
    int64_t line;
    int64_t line_ends; /* how many it holds */
    char line_end;     /* the byte by which lines are counted */
    bool first, last;
    const void *layout;        /* what Cutter.open learnt about the file */
    int state;                 /* as Cutter.border left it for this chunk; 0 in the first */
    VEC(const char *) repairs; /* the places where U+FFFD stands for a byte that was not UTF-8 */
} Chunk;

/* What a format knows about the borders of its records. The text is not yet checked for UTF-8. */
typedef struct Cutter {
    /* Optional. Looks at the first 32 KiB or more, sets `layout` in the arena, and may move
     * `start` past a header. */
    bool (*open)(Arena *arena, const ReadOptions *options, Chunk *head, Error *err);
    /* Where the last record that is surely whole ends; chunk->start if there is none. */
    const char *(*border)(const ReadOptions *options, const Chunk *chunk, Marks *marks, int *state);
} Cutter;

/* After the last line break; a CR at the very end may be half of one. */
const char *chunk_last_line(const Chunk *chunk);

typedef struct Chunker Chunker;         /* shared */
typedef struct ChunkReader ChunkReader; /* belongs to one thread */

/* How much to read at a time: what suits the caches, or else $LOCHAN_BLOCK_SIZE. */
size_t chunk_block_size(void);

/* Adds the bytes that it reads to *progress, unless that is NULL. */
Chunker *chunker_new(Arena *arena, const ReadOptions *options, const Cutter *cutter,
                     LandingFiles files, size_t block_size, int64_t *progress);
/* Before any is read: each file is to give one chunk, of just its first byte. */
void chunker_skip_contents(Chunker *chunker);
/* No thread gets another chunk. */
void chunker_stop(Chunker *chunker);

ChunkReader *chunk_reader_new(Arena *arena, Chunker *chunker);

/* Sets *chunk, to NULL at the end. It is valid until the next call, its text until released. */
[[nodiscard]] bool chunk_next(ChunkReader *reader, const Chunk **chunk, Error *err);
/* Lets the reader reuse the text of the chunks it gave. */
void chunk_release(ChunkReader *reader);
/* Whether it holds about that many blocks of text. */
bool chunk_reader_holds(const ChunkReader *reader, int blocks);

/* How many threads the files can keep busy: from 1 to `limit`. */
int chunk_useful_threads(const ReadOptions *options, LandingFiles files, int limit);

/* How far apart the first_arrival of this file and the next must be. */
int64_t chunk_arrival_span(const ReadOptions *options, const LandingFile *file);
