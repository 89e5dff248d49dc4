/* Finds the landing files that mention the key. Text is searched as bytes, on all threads, and only
 * up to the first mention in each file. */
#include "erase/erasure.h"

#include "base/threads.h"
#include "bind/erased.h"
#include "catalog/paths.h"
#include "exec/exec.h"
#include "source/listing.h"
#include "store/store.h"

#include <stdatomic.h>
#include <zlib.h>

enum { PIECE_BYTES = 256 << 10, CONTEXT_BYTES = 4, GZIP_WINDOW = 16 + MAX_WBITS };

typedef enum Outcome { LACKS_KEY, HAS_KEY, IS_PARQUET, IS_UNREADABLE } Outcome;

typedef struct Candidate {
    const LandingFile *file;
    const char *name; /* within its folder */
    Outcome outcome;
} Candidate;

struct LandingSearch {
    Names spellings;
    bool names_count; /* as mentions */
    VEC(Candidate) files;
    atomic_int next;
    int threads;
    GThread *running;
};

/* A file's bytes, unpacked if need be. */
typedef struct Stream {
    StoreReader *reader;
    int64_t offset, size;
    z_stream *packed;
    uint8_t *input;
} Stream;

static int64_t read_stored(Stream *stream, void *out, int64_t room)
{
    g_auto(Error) err = { 0 };
    int64_t count = MIN(room, stream->size - stream->offset);
    stream->offset += count;
    return !count || store_reader_read(stream->reader, stream->offset - count, out, count, &err)
               ? count
               : -1;
}

/* 0 at the end, -1 on error. */
static int64_t read_more(Stream *stream, char *out, int64_t room)
{
    z_stream *packed = stream->packed;
    if (!packed)
        return read_stored(stream, out, room);
    packed->next_out = (uint8_t *)out;
    for (packed->avail_out = room; packed->avail_out;) {
        if (!packed->avail_in) {
            int64_t count = read_stored(stream, packed->next_in = stream->input, PIECE_BYTES);
            if (count < 0)
                return -1;
            packed->avail_in = count;
        }
        int status = inflate(packed, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR)
            break;
        if (status == Z_STREAM_END ? inflateReset(packed) != Z_OK : status != Z_OK)
            return -1;
    }
    return room - packed->avail_out;
}

/* A mention must start from `first` on, and unless the text `is_last`, end before it does. */
static bool has_mention(Names spellings, Bytes text, size_t first, bool is_last)
{
    EACH (spelling, spellings) {
        Bytes wanted = { *spelling, strlen(*spelling) };
        for (const char *at = text.data + first;
             (at = bytes_find(bytes_between(at, bytes_end(text)), wanted)); at++)
            if ((is_last || at + wanted.length < bytes_end(text)) &&
                mention_stands_alone(text, (Bytes){ at, wanted.length }))
                return true;
    }
    return false;
}

static Outcome search_file(const LandingSearch *search, const LandingFile *file, Arena *arena)
{
    g_auto(Error) err = { 0 };
    Stream stream = { store_open(arena, file->path, &err), .size = file->size };
    if (!stream.reader)
        return IS_UNREADABLE;
    if (landing_file_is_gzip(file)) {
        stream.packed = NEW_ARRAY(arena, z_stream, 1);
        stream.input = (uint8_t *)arena_bytes(arena, PIECE_BYTES);
        if (inflateInit2(stream.packed, GZIP_WINDOW) != Z_OK)
            return IS_UNREADABLE;
        OWN(arena, stream.packed, inflateEnd);
    }
    size_t overlap = 0, held = 0, first = 0;
    EACH (spelling, search->spellings)
        overlap = MAX(overlap, strlen(*spelling) + CONTEXT_BYTES);
    char *text = arena_bytes(arena, overlap + PIECE_BYTES);
    for (int64_t count; (count = read_more(&stream, text + held, PIECE_BYTES)) >= 0;) {
        if (!held && count >= 4 && memcmp(text, "PAR1", 4) == 0)
            return IS_PARQUET;
        held += count;
        if (has_mention(search->spellings, (Bytes){ text, held }, first, !count))
            return HAS_KEY;
        if (!count)
            return LACKS_KEY;
        if (held > overlap) {
            memmove(text, text + held - overlap, overlap);
            held = overlap;
            first = CONTEXT_BYTES;
        }
    }
    return IS_UNREADABLE;
}

static void *search_some(void *data)
{
    LandingSearch *search = data;
    g_autoptr(Arena) arena = arena_new();
    for (int at; (at = search->next++) < search->files.len; arena_reset(arena)) {
        Candidate *candidate = &search->files.items[at];
        const char *shown = candidate->file->shown;
        bool is_named =
            search->names_count && has_mention(search->spellings, (Bytes){ shown, strlen(shown) },
                                               candidate->name - shown, true);
        candidate->outcome = is_named ? HAS_KEY : search_file(search, candidate->file, arena);
    }
    return NULL;
}

static void *search_all(void *data)
{
    LandingSearch *search = data;
    threads_run("landing", CLAMP(search->files.len, 1, search->threads), search_some, search);
    return NULL;
}

static void await_search(LandingSearch *search)
{
    g_clear_pointer(&search->running, g_thread_join);
}

static void abandon_search(LandingSearch *search)
{
    search->next = search->files.len;
    await_search(search);
}

static Outcome search_parquet(Erasure *erasure, const LandingFile *file)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    Binder *binder = binder_new(arena, erasure->session);
    Plan *rows =
        bind_query(binder,
                   plan_file_function(arena, "read_files", VEC_OF(arena, Names, file->path),
                                      VEC_OF(arena, Options, { "format", "parquet" })),
                   &err);
    if (!rows)
        return IS_UNREADABLE;
    Expr *found = expr_boolean(arena, false);
    EACH (column, rows->outputs) {
        Expr *value = expr_column(arena, *column);
        bool is_text = type_is_text(value->type) || type_is_nested(value->type);
        if (is_text || search_keys_named(arena, erasure->stops.items[0], (*column)->name).len)
            found = erased_either(
                arena, found,
                (is_text ? erased_mentions : erased_equals)(arena, value, erasure->prints));
    }
    rows = plan_above(arena, PLAN_LIMIT, plan_filter(arena, rows, found));
    rows->limit = expr_integer(arena, type_of(T_INT), 1);
    const Batch *first = exec_collect(arena, erasure->session, rows, &err);
    return !first ? IS_UNREADABLE : first->rows ? HAS_KEY : LACKS_KEY;
}

static void list_files(Erasure *erasure, const char *place, LandingSearch *search)
{
    Arena *arena = erasure->arena;
    Session *session = erasure->session;
    g_auto(Error) err = { 0 };
    FileRequest request = {
        catalog_resolve_path(arena, session->catalog, session->conf, place, &err), place,
        .options = VEC_OF(arena, Options, { "format", "text" }), .zone = session->zone,
        .volumes = catalog_volumes_folder(arena, session->catalog)
    };
    const ReadOptions *options = request.path ? read_options_new(arena, &request, &err) : NULL;
    Listing listing;
    if (!options || !listing_read_within(arena, &request, options,
                                         (ListingScope){ .may_come = true }, &listing, &err))
        return erasure_note(erasure, &erasure->report->unfollowed, "%s was not searched: %s", place,
                            err.message);
    EACH (file, listing.files)
        PUSH(arena, search->files, (Candidate){ file, file->shown + strlen(listing.shown_root) });
}

LandingSearch *landing_begin(Erasure *erasure, Names places)
{
    LandingSearch *search =
        NEW(erasure->arena, LandingSearch, erasure->spellings, erasure->is_distinctive,
            .threads = duck_threads(erasure->session->duck));
    EACH (place, places)
        list_files(erasure, *place, search);
    search->running = g_thread_new("landing", search_all, search);
    return OWN(erasure->arena, search, abandon_search);
}

void landing_report(Erasure *erasure, LandingSearch *search)
{
    EraseReport *report = erasure->report;
    await_search(search);
    EACH (candidate, search->files) {
        const LandingFile *file = candidate->file;
        Outcome outcome =
            candidate->outcome == IS_PARQUET ? search_parquet(erasure, file) : candidate->outcome;
        if (outcome == HAS_KEY)
            PUSH(erasure->arena, report->landing_files, file->shown);
        else if (outcome == IS_UNREADABLE)
            erasure_note(erasure, &report->unfollowed, "%s could not be read", file->shown);
    }
}
