/* Opens landing files: lists them, picks those to read, and keeps count of what scans do. */
#include "base/json.h"
#include "delta/schema.h"
#include "source/aside.h"
#include "source/feed.h"
#include "source/listing_cache.h"
#include "source/loaded.h"
#include "source/source_state.h"

enum { REJECTS_NOTICED = 5 };

static void release_source(FileSource *source)
{
    json_object_put(source->memory);
    roaring64_bitmap_free(source->rejected);
    g_mutex_clear(&source->reject_lock);
}

/* The source outlives the binding that asked for it. */
static FileRequest copy_request(Arena *arena, const FileRequest *request)
{
    FileRequest copy = *request;
    copy.path = arena_strdup(arena, request->path);
    copy.shown_path = arena_strdup(arena, request->shown_path);
    copy.schema = request->schema ? type_copy(arena, request->schema) : NULL;
    copy.hints = VEC_COPY(arena, request->hints);
    EACH (hint, copy.hints) {
        hint->type = type_copy(arena, hint->type);
        hint->path = VEC_COPY(arena, hint->path);
        EACH (name, hint->path)
            *name = arena_strdup(arena, *name);
    }
    return copy;
}

static bool choose_new(FileSource *source, Error *err)
{
    if (!loaded_choose_new(source->arena, source->request.table_root, source->memory,
                           &source->listing, source->options, &source->files, err))
        return false;
    return !source->request.replayed ||
           loaded_keep_known(source->request.table_root, source->request.replayed, &source->listing,
                             &source->files, err);
}

static void keep_admitted(FileSource *source)
{
    LandingFiles admitted = { 0 };
    EACH (file, source->listing.files)
        if (source->request.admits(source->request.admits_data, file->path))
            PUSH(source->arena, admitted, *file);
    source->listing.files = admitted;
}

/* An earlier listing serves a stream as long as it is right about the files to read. */
static bool find_files(FileSource *source, bool for_flow, Error *err)
{
    const FileRequest *request = &source->request;
    bool is_fed = feed_is_ready(request->feed);
    if (source->memory && request->listings && !is_fed) {
        if (!listing_cache_read(source->arena, request, source->options, &source->listing, err))
            return false;
        aside_mark_listing(source);
        if (!choose_new(source, err))
            return false;
        if (landing_files_are_current(source->files))
            return true;
    }
    if (request->listing)
        source->listing = *request->listing;
    else if (is_fed ? !feed_list(source->arena, request, source->options, !source->memory,
                                 &source->listing, err)
                    : !listing_read(source->arena, request, source->options, &source->listing, err))
        return false;
    if (request->admits)
        keep_admitted(source);
    aside_mark_listing(source);
    source->files = source->listing.files;
    return !for_flow || !request->streaming || choose_new(source, err);
}

static void mind_writers(FileSource *source)
{
    /* Nor is a first schema to come from half a file. */
    if (landing_files_mind_writers(&source->files, source->request.streaming) &&
        !json_member(source->memory, "partitions"))
        source->listing.files = VEC_COPY(source->arena, source->files);
}

FileSource *source_new(Arena *arena, const FileRequest *request, json_object *memory)
{
    FileSource *source =
        NEW(arena, FileSource, arena, copy_request(arena, request),
            .memory = request->streaming ? json_object_get(memory) : NULL,
            .map_arena = arena_child(arena), .rejected = roaring64_bitmap_create());
    g_mutex_init(&source->reject_lock);
    return OWN(arena, source, release_source);
}

static FileSource *open_source(Arena *arena, const FileRequest *request, json_object *memory,
                               bool for_flow, Error *err)
{
    FileSource *source = source_new(arena, request, memory);
    if (request->schema && request->hints.len)
        return fail(err, "CF_INVALID_SCHEMA_HINTS_OPTION", request->span,
                    "schemaHints are for a schema that is inferred, and here one is given");
    const ReadOptions *options = source->options = read_options_new(arena, &source->request, err);
    if (!options || !find_files(source, for_flow, err) || !aside_sift_files(source, err))
        return NULL;
    if (!feed_is_ready(request->feed) && !request->listing && !request->replayed &&
        (for_flow || !request->streaming))
        mind_writers(source);
    if (request->feed)
        feed_offer(arena, request->feed, options, &source->listing, &source->files);
    return source_settle(source, for_flow, err) ? source : NULL;
}

FileSource *file_source_open(Arena *arena, const FileRequest *request, Error *err)
{
    return open_source(arena, request, NULL, false, err);
}

FileSource *file_source_resume(Arena *arena, const FileRequest *request, json_object *memory,
                               Error *err)
{
    return open_source(arena, request, memory, true, err);
}

void source_reject(void *data, int64_t place, const RejectedRecord *record)
{
    FileSource *source = data;
    G_MUTEX_AUTO_LOCK(&source->reject_lock, locker);
    if (!roaring64_bitmap_add_checked(source->rejected, place))
        return;
    if (source->on_reject) {
        source->on_reject(source->reject_data, record);
        return;
    }
    int count = source->rejects_noticed++;
    if (count < REJECTS_NOTICED)
        notice("%s:%" G_GINT64_FORMAT ": malformed record: %s", record->file, record->line,
               record->reason);
    else if (count == REJECTS_NOTICED)
        notice("%s has more malformed records.", source->request.shown_path);
}

bool file_source_limit(FileSource *source)
{
    return source->request.feed &&
           feed_limit(source->request.feed, source->options->listing.limit, &source->files);
}

const FileRequest *file_source_request(const FileSource *source)
{
    return &source->request;
}

bool file_source_is_raw_text(const FileSource *source, const char *column)
{
    int at = type_find_field(source->schema, column);
    return at >= 0 && source->roles[at] >= ROLE_RESCUED;
}

const Type *file_source_schema(const FileSource *source)
{
    return source->schema;
}

const char *file_source_fingerprint(const FileSource *source)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    EACH (file, source->listing.files)
        landing_file_digest(checksum, file);
    return arena_strdup(source->arena, g_checksum_get_string(checksum));
}

json_object *file_source_memory(const FileSource *source)
{
    json_object *memory = json_object_new_object();
    json_set_string(memory, "format", format_name(source->options->format));
    /* A schema of nothing but hints must not stand in the way of inference from the first files. */
    if (source->listing.files.len || json_member(source->memory, "partitions")) {
        json_object_object_add(memory, "partitions", json_of_names(source->partitions));
        json_set_string(memory, "schema", delta_schema_to_json(source->arena, source->schema));
    }
    /* The files that a first run leaves out count as loaded. */
    bool leaves_out = !source->memory && !source->options->listing.include_existing;
    loaded_remember(memory, source->memory, &source->listing,
                    leaves_out ? source->listing.files : source->files);
    return memory;
}

void file_source_on_reject(FileSource *source, RejectHandler *handler, void *data)
{
    source->on_reject = handler;
    source->reject_data = data;
}

int64_t file_source_bytes(const FileSource *source)
{
    return landing_files_size(source->files);
}

int64_t file_source_bytes_read(const FileSource *source)
{
    return MIN(__atomic_load_n(&source->bytes_read, __ATOMIC_RELAXED), file_source_bytes(source));
}

int64_t file_source_rows_read(const FileSource *source)
{
    int64_t rows = source->rows_read;
    for (int i = 0; source->outlines && i < source->files.len; i++)
        rows += source->outlines[i].rows;
    return rows;
}

Names file_source_paths(Arena *arena, const FileSource *source)
{
    Names paths = { 0 };
    EACH (file, source->files)
        PUSH(arena, paths, file->shown);
    return paths;
}

int file_source_file_count(const FileSource *source)
{
    return source->files.len;
}
