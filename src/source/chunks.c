/* Hands out blocks, passes each file's turn from thread to thread, and checks the encoding. */
#include "source/chunks.h"

#include "source/stream.h"
#include "store/remote.h"

#include <stdlib.h>

enum {
    BLOCK_SIZE = 512 << 10,
    BLOCK_SIZE_MIN = 16,
    HEAD_SIZE = 32 << 10,
    HEADROOM = 4 << 10,   /* left before a block, for the unfinished record */
    EXPANSION_MAX = 4096, /* deflate packs 1032 to 1 at best; an encoding may then grow */
};

typedef struct OpenFile {
    const LandingFile *file;
    bool streamed;
    /* Under the chunker's lock: */
    int64_t claimed, turn; /* blocks */
    bool all_claimed;
    int users;
    /* For the thread whose turn it is: */
    Arena *arena;
    Stream *stream;
    bool opened, ended;
    GString *rest; /* read, but in no chunk yet */
    Survey rest_survey;
    size_t enough; /* how long `rest` must grow before it is worth another look */
    Chunk next;    /* what is known of the chunk that starts with `rest` */
} OpenFile;

struct Chunker {
    const ReadOptions *options;
    const Cutter *cutter;
    LandingFiles files;
    size_t block_size;
    int64_t *progress;
    bool skips_contents;

    GMutex lock;
    GCond turn_passed;
    int next_file;
    GPtrArray *open;
    bool stopped;
};

struct ChunkReader {
    Chunker *chunker;
    OpenFile *open;
    Arena *buffers;
    size_t held;
    Marks marks;
    Chunk chunk;
};

typedef struct Block {
    int64_t number;
    char *text; /* with HEADROOM before it, unless it is the first, and PADDING after */
    size_t length;
    Survey survey;
    bool last;
} Block;

static bool is_text(const ReadOptions *options)
{
    return !format_traits(options->format)->is_binary;
}

static bool is_streamed(const ReadOptions *options, const LandingFile *file)
{
    return is_text(options) && (options->encoding || landing_file_is_gzip(file));
}

int64_t chunk_arrival_span(const ReadOptions *options, const LandingFile *file)
{
    return file->size * (is_streamed(options, file) ? EXPANSION_MAX : 1);
}

size_t chunk_block_size(void)
{
    const char *setting = g_getenv("LOCHAN_BLOCK_SIZE");
    long size = setting ? strtol(setting, NULL, 10) : BLOCK_SIZE;
    return CLAMP(size, BLOCK_SIZE_MIN, RECORD_SIZE_MAX);
}

int chunk_useful_threads(const ReadOptions *options, LandingFiles files, int limit)
{
    enum { OPENING_COST = 16 << 10, USUAL_EXPANSION = 4 }; /* in bytes that take as long */
    int64_t work = 0;
    EACH (file, files)
        work += OPENING_COST + file->size * (is_streamed(options, file) ? USUAL_EXPANSION : 1);
    return MIN(1 + work / (int64_t)chunk_block_size(), limit);
}

const char *chunk_last_line(const Chunk *chunk)
{
    const char *at = chunk->end - (chunk->end > chunk->start && chunk->end[-1] == '\r');
    while (at > chunk->start && !is_line_end(at[-1]))
        at--;
    return at;
}

static void close_file(void *handle)
{
    arena_free(((OpenFile *)handle)->arena);
}

static void release_chunker(Chunker *chunker)
{
    g_ptr_array_unref(chunker->open);
    g_mutex_clear(&chunker->lock);
    g_cond_clear(&chunker->turn_passed);
}

Chunker *chunker_new(Arena *arena, const ReadOptions *options, const Cutter *cutter,
                     LandingFiles files, size_t block_size, int64_t *progress)
{
    Chunker *chunker = NEW(arena, Chunker, options, cutter, files, block_size, progress,
                           .open = g_ptr_array_new_with_free_func(close_file));
    StoreObjects remote = { 0 };
    EACH (file, files)
        if (store_is_remote(file->path))
            PUSH(arena, remote, (StoreObject){ file->path });
    store_expect(arena, remote);
    g_mutex_init(&chunker->lock);
    g_cond_init(&chunker->turn_passed);
    return OWN(arena, chunker, release_chunker);
}

void chunker_skip_contents(Chunker *chunker)
{
    chunker->skips_contents = true;
}

void chunker_stop(Chunker *chunker)
{
    G_MUTEX_AUTO_LOCK(&chunker->lock, locker);
    chunker->stopped = true;
    g_cond_broadcast(&chunker->turn_passed);
}

ChunkReader *chunk_reader_new(Arena *arena, Chunker *chunker)
{
    ChunkReader *reader = NEW(arena, ChunkReader, chunker, .buffers = arena_child(arena));
    marks_init(arena, &reader->marks);
    return reader;
}

void chunk_release(ChunkReader *reader)
{
    arena_reset(reader->buffers);
    reader->held = 0;
}

bool chunk_reader_holds(const ChunkReader *reader, int blocks)
{
    return reader->held * 2 >= reader->chunker->block_size * (2 * blocks - 1);
}

static char *take_buffer(ChunkReader *reader, size_t size)
{
    reader->held += size;
    return arena_bytes(reader->buffers, size + PADDING);
}

/* The next file if one is left, else the open one with the fewest threads on it. */
static OpenFile *choose_file(Chunker *chunker)
{
    OpenFile *chosen = NULL;
    if (chunker->next_file < chunker->files.len) {
        const LandingFile *file = &chunker->files.items[chunker->next_file++];
        Arena *arena = arena_new();
        chosen = NEW(arena, OpenFile, file, is_streamed(chunker->options, file), .arena = arena,
                     .rest = arena_string(arena), .enough = HEAD_SIZE,
                     .next = { file, .arrival = file->first_arrival, .line = 1, .line_end = '\n' });
        g_ptr_array_add(chunker->open, chosen);
        return chosen;
    }
    for (guint i = 0; i < chunker->open->len; i++) {
        OpenFile *open = chunker->open->pdata[i];
        if (!open->all_claimed && (!chosen || open->users < chosen->users))
            chosen = open;
    }
    return chosen;
}

static bool claim_block(ChunkReader *reader, Block *block)
{
    Chunker *chunker = reader->chunker;
    G_MUTEX_AUTO_LOCK(&chunker->lock, locker);
    OpenFile *open = reader->open;
    if (chunker->stopped)
        return false;
    if (!open || open->all_claimed) {
        if (open && !--open->users)
            g_ptr_array_remove_fast(chunker->open, open);
        if (!(open = reader->open = choose_file(chunker)))
            return false;
        open->users++;
    }
    *block = (Block){ .number = open->claimed++, .length = chunker->block_size };
    int64_t size = chunker->skips_contents ? MIN(open->file->size, 1) : open->file->size;
    int64_t left = size - block->number * (int64_t)chunker->block_size;
    if (!open->streamed && left <= (int64_t)block->length) {
        block->length = left;
        block->last = open->all_claimed = true;
    }
    return true;
}

static bool await_turn(Chunker *chunker, const OpenFile *open, const Block *block)
{
    G_MUTEX_AUTO_LOCK(&chunker->lock, locker);
    while (open->turn != block->number && !chunker->stopped)
        g_cond_wait(&chunker->turn_passed, &chunker->lock);
    return !chunker->stopped;
}

static void pass_turn(Chunker *chunker, OpenFile *open)
{
    G_MUTEX_AUTO_LOCK(&chunker->lock, locker);
    open->turn++;
    open->all_claimed |= open->ended;
    if (open->turn < open->claimed)
        g_cond_broadcast(&chunker->turn_passed);
}

static bool read_block(ChunkReader *reader, Block *block, Error *err)
{
    const Chunker *chunker = reader->chunker;
    OpenFile *open = reader->open;
    /* Blocks of one size can reuse each other's memory. */
    size_t headroom = block->number || !block->last ? HEADROOM : 0;
    block->text = take_buffer(reader, headroom + block->length) + headroom;
    int64_t read = block->length;
    if (open->streamed) {
        if (!open->stream &&
            !(open->stream = stream_open(open->arena, open->file, chunker->options->encoding, err)))
            return false;
        int64_t before = stream_position(open->stream);
        if (!stream_read(open->stream, block->text, &block->length, err))
            return false;
        block->last = block->length + CHARACTER_SIZE_MAX <= chunker->block_size;
        read = stream_position(open->stream) - before;
    } else if (!landing_file_read(open->file, block->number * chunker->block_size, block->text,
                                  block->length, err)) {
        return false;
    }
    block->survey = bytes_survey(block->text, block->length, '\n');
    if (chunker->progress)
        __atomic_fetch_add(chunker->progress, read, __ATOMIC_RELAXED);
    return true;
}

static bool starts_with(const Chunk *chunk, const char *prefix)
{
    return !strncmp(chunk->start, prefix, strlen(prefix));
}

static bool refuse_other_content(const Chunk *head, Error *err)
{
    static const char utf16_hint[] = "Set the option encoding to 'UTF-16'.";
    static const char pack_hint[] = "Unpack it, or pack it with gzip and end its name in .gz.";
    static const struct {
        const char *magic, *content, *hint;
    } others[] = {
        { "\xff\xfe", "UTF-16 text", utf16_hint },
        { "\xfe\xff", "UTF-16 text", utf16_hint },
        { "\x1f\x8b", "gzip data", "End its name in .gz." },
        { "PK\x03\x04", "a zip archive or a spreadsheet", pack_hint },
        { "\x28\xb5\x2f\xfd", "zstd data", pack_hint },
        { "BZh91AY", "bzip2 data", pack_hint },
        { "PAR1\x15", "Parquet", "Set the format, or leave the file out with pathGlobFilter." },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (starts_with(head, others[i].magic)) {
            fail(err, "FAILED_READ_FILE", NOWHERE, "%s holds %s", head->file->shown,
                 others[i].content);
            return error_hint(err, "%s", others[i].hint);
        }
    return true;
}

static bool open_file(const Chunker *chunker, OpenFile *open, Chunk *head, Error *err)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    open->opened = true;
    if (!is_text(chunker->options))
        return true;
    if (!refuse_other_content(head, err))
        return false;
    if (starts_with(head, byte_order_mark))
        head->start += strlen(byte_order_mark);
    size_t length = head->end - head->start;
    if (!memchr(head->start, '\n', length) && length && memchr(head->start, '\r', length - 1))
        head->line_end = '\r';
    return !chunker->cutter->open ||
           chunker->cutter->open(open->arena, chunker->options, head, err);
}

/* The unfinished record and the block, as one text. */
static char *join_rest(ChunkReader *reader, const Block *block)
{
    const GString *rest = reader->open->rest;
    char *text;
    if (rest->len <= HEADROOM) {
        text = block->text - rest->len;
    } else {
        text = take_buffer(reader, rest->len + block->length);
        memcpy(text + rest->len, block->text, block->length);
    }
    memset(text + rest->len + block->length, 0, PADDING);
    return memcpy(text, rest->str, rest->len);
}

static bool fail_record_size(const Chunk *chunk, Error *err)
{
    return fail(err, "FAILED_READ_FILE", NOWHERE,
                "%s:%" G_GINT64_FORMAT ": the record is longer than the limit of %d MiB",
                chunk->file->shown, chunk->line, RECORD_SIZE_MAX >> 20);
}

/* The work of a turn. Leaves reader->chunk without a file if the block completes no record. */
static bool cut_block(ChunkReader *reader, Block *block, Error *err)
{
    const Chunker *chunker = reader->chunker;
    OpenFile *open = reader->open;
    Chunk *chunk = &reader->chunk;
    size_t length = open->rest->len + block->length;
    block->survey.count += open->rest_survey.count;
    block->survey.beyond_ascii |= open->rest_survey.beyond_ascii;
    open->ended = block->last;
    if (open->rest->len > RECORD_SIZE_MAX)
        return fail_record_size(&open->next, err);
    if (length < open->enough && !block->last) {
        g_string_append_len(open->rest, block->text, block->length);
        open->rest_survey = block->survey;
        return true;
    }

    char *text = join_rest(reader, block);
    *chunk = open->next;
    chunk->start = text;
    chunk->end = text + length;
    chunk->first = !open->opened;
    chunk->last = block->last;
    if (!open->opened && !open_file(chunker, open, chunk, err))
        return false;
    chunk->line += bytes_survey(text, chunk->start - text, chunk->line_end).count;
    if (chunk->last) {
        chunk->line_ends = chunk->line_end == '\n'
                               ? block->survey.count - (chunk->line - open->next.line)
                               : bytes_survey(chunk->start, chunk->end - chunk->start, '\r').count;
        return true;
    }

    Chunk *next = &open->next;
    const char *border =
        chunker->cutter->border(chunker->options, chunk, &reader->marks, &next->state);
    g_string_truncate(open->rest, 0);
    g_string_append_len(open->rest, border, chunk->end - border);
    open->rest_survey = bytes_survey(border, chunk->end - border, '\n');
    /* Waiting for twice as much keeps the work on a long record linear. */
    open->enough = MIN(open->rest->len * 2, RECORD_SIZE_MAX);
    next->layout = chunk->layout;
    next->line_end = chunk->line_end;
    next->arrival += border - text;
    next->line += chunk->line_end == '\n' ? block->survey.count - open->rest_survey.count
                                          : bytes_survey(text, border - text, '\r').count;
    chunk->line_ends = next->line - chunk->line;
    chunk->end = memset(text + (border - text), 0, PADDING);
    if (chunk->start == chunk->end)
        chunk->file = NULL;
    return true;
}

/* The first byte that is not part of valid UTF-8, or `end`. */
static const char *find_invalid(const char *at, const char *end)
{
    while (!g_utf8_validate_len(at, end - at, &at) && !*at)
        at++; /* GLib stops at a NUL too */
    return at;
}

static void repair_text(ChunkReader *reader)
{
    static const char replacement[] = "\xef\xbf\xbd";
    Chunk *chunk = &reader->chunk;
    const char *at = chunk->start, *end = chunk->end, *invalid = find_invalid(at, end);
    if (invalid == end)
        return;
    char *out = take_buffer(reader, (end - at) * strlen(replacement));
    chunk->start = out;
    for (; invalid < end; at = invalid + 1, invalid = find_invalid(at, end)) {
        out = mempcpy(out, at, invalid - at);
        PUSH(reader->buffers, chunk->repairs, out);
        out = stpcpy(out, replacement);
    }
    chunk->end = memset(mempcpy(out, at, end - at), 0, PADDING);
}

static bool take_block(ChunkReader *reader, Block *block, Error *err)
{
    OpenFile *open = reader->open;
    if (!open->streamed && !read_block(reader, block, err))
        return false;
    if (!await_turn(reader->chunker, open, block))
        return true;
    if (!open->ended &&
        ((open->streamed && !read_block(reader, block, err)) || !cut_block(reader, block, err)))
        return false;
    pass_turn(reader->chunker, open);
    return true;
}

bool chunk_next(ChunkReader *reader, const Chunk **chunk, Error *err)
{
    bool nothing_held = !reader->held;
    *chunk = NULL;
    reader->chunk.file = NULL;
    for (Block block; claim_block(reader, &block);) {
        if (!take_block(reader, &block, err)) {
            chunker_stop(reader->chunker);
            return false;
        }
        if (reader->chunk.file) {
            if (block.survey.beyond_ascii && is_text(reader->chunker->options))
                repair_text(reader);
            *chunk = &reader->chunk;
            break;
        }
        if (nothing_held)
            chunk_release(reader);
    }
    return true;
}
