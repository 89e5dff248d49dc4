#include "source/aside.h"

#include "source/loaded.h"
#include "source/source_state.h"
#include "source/stream.h"
#include "store/store.h"

#define XXH_INLINE_ALL
#include <inttypes.h>
#include <xxhash.h>

#define VOLUMES "/Volumes"

enum { READ_SIZE = 256 << 10 };

static const char *replace_folder(Arena *arena, const char *path, const char *from, const char *to)
{
    bool is_within = from && to && g_str_has_prefix(path, from) && path[strlen(from)] == '/';
    return is_within ? arena_printf(arena, "%s%s", to, path + strlen(from)) : path;
}

const char *landing_place(Arena *arena, const char *volumes, const char *path)
{
    return replace_folder(arena, path, volumes, VOLUMES);
}

const char *landing_place_path(Arena *arena, const char *volumes, const char *place)
{
    return replace_folder(arena, place, VOLUMES, volumes);
}

typedef struct Digesting {
    XXH3_state_t hash;
    int64_t line; /* that the next byte is on */
    char line_end;
    bool has_bytes;
} Digesting;

static void digest_block(Digesting *state, const char *at, const char *end, Ranges lines)
{
    if (!state->line_end)
        state->line_end = !memchr(at, '\n', end - at) && memchr(at, '\r', end - at) ? '\r' : '\n';
    for (const char *next; at < end; at = next) {
        const char *line_end = memchr(at, state->line_end, end - at);
        next = line_end ? line_end + 1 : end;
        if (ranges_contain(lines, state->line)) {
            XXH3_128bits_update(&state->hash, at, (line_end ?: end) - at);
            state->has_bytes = true;
        }
        state->line += line_end != NULL;
    }
}

/* Of those lines of the file's text, or without any, of its bytes as they are stored. It is empty
 * if the file has none of them. */
static const char *digest_of(Arena *arena, const FileSource *source, const LandingFile *file,
                             Ranges lines, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    FileFormat format = source->options->format;
    if (format == FORMAT_UNKNOWN)
        format = landing_file_format(file);
    bool is_text = lines.len && !format_traits(format)->is_binary;
    Stream *stream = is_text ? stream_open(scratch, file, source->options->encoding, err) : NULL;
    if (is_text && !stream)
        return NULL;
    char *buffer = arena_bytes(scratch, READ_SIZE);
    Digesting state = { .line = 1, .has_bytes = !is_text };
    XXH3_128bits_reset(&state.hash);
    for (int64_t offset = 0; !is_text || state.line < LAST(lines).end;) {
        size_t size = is_text ? READ_SIZE : MIN(READ_SIZE, file->size - offset);
        if (is_text ? !stream_read(stream, buffer, &size, err)
                    : size && !store_read_at(file->path, offset, buffer, size, err))
            return NULL;
        if (!size)
            break;
        if (is_text)
            digest_block(&state, buffer, buffer + size, lines);
        else
            XXH3_128bits_update(&state.hash, buffer, size);
        offset += size;
    }
    XXH128_hash_t hash = XXH3_128bits_digest(&state.hash);
    return state.has_bytes
               ? arena_printf(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64)
               : "";
}

static Ranges lines_of(Arena *arena, int64_t line)
{
    return line ? ranges_of(arena, line, line + 1) : (Ranges){ 0 };
}

/* The lines that are set aside of that version of the file. */
static Ranges lines_of_version(Arena *arena, AsideList asides, const Aside *version)
{
    Ranges lines = lines_of(arena, version->line);
    EACH (aside, asides)
        if (aside->line && !aside->is_undone && aside->size == version->size &&
            aside->modified == version->modified && g_str_equal(aside->place, version->place))
            ranges_add(arena, &lines, aside->line, aside->line + 1);
    ranges_settle(&lines);
    return lines;
}

bool aside_describe(Arena *arena, const FileSource *source, const LandingFile *file, int64_t line,
                    AsideList earlier, Aside *aside, Error *err)
{
    *aside = (Aside){ landing_place(arena, source->request.volumes, file->path), line, file->size,
                      file->modified, digest_of(arena, source, file, lines_of(arena, line), err) };
    if (!aside->digest || !line)
        return aside->digest;
    Ranges others = ranges_invert(arena, lines_of_version(arena, earlier, aside));
    return (aside->rest = digest_of(arena, source, file, others, err));
}

static bool has_digest(const FileSource *source, const LandingFile *file, Ranges lines,
                       const char *digest)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) unreadable = { 0 }; /* which the scan reports */
    return digest && !g_strcmp0(digest_of(arena, source, file, lines, &unreadable), digest);
}

bool aside_holds(const Aside *aside, const FileSource *source, const LandingFile *file)
{
    g_autoptr(Arena) arena = arena_new();
    if (aside->size == file->size && aside->modified == file->modified)
        return true;
    if (!aside->digest)
        return aside->line;
    return (aside->line || aside->size == file->size) &&
           has_digest(source, file, lines_of(arena, aside->line), aside->digest);
}

static AsideList asides_of(const FileSource *source, const LandingFile *file)
{
    const char *place = landing_place(source->arena, source->request.volumes, file->path);
    AsideList found = { 0 };
    EACH (aside, source->request.asides->list)
        if (!aside->is_undone && g_str_equal(aside->place, place))
            PUSH(source->arena, found, *aside);
    return found;
}

static void mark_file(FileSource *source, LandingFile *file)
{
    AsideList asides = asides_of(source, file);
    file->has_asides = true;
    EACH (aside, asides)
        if (aside_holds(aside, source, file)) {
            ranges_add(source->arena, &file->skipped, aside->line, aside->line + 1);
            file->is_aside |= !aside->line;
        }
    ranges_settle(&file->skipped);
}

void aside_mark_listing(FileSource *source)
{
    const Asides *asides = source->request.asides;
    if (!asides || !asides->list.len)
        return;
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (aside, asides->list)
        if (!aside->is_undone)
            g_hash_table_add(paths, (char *)landing_place_path(
                                        source->arena, source->request.volumes, aside->place));
    source->listing.files = VEC_COPY(source->arena, source->listing.files);
    EACH (file, source->listing.files)
        if (g_hash_table_contains(paths, file->path))
            mark_file(source, file);
}

static bool loaded_as(const FileSource *source, const LandingFile *file, const Aside *version,
                      bool *was, Error *err)
{
    LandingFile then = { file->path, .size = version->size, .modified = version->modified };
    Loading loading;
    bool known = loaded_find(source->request.table_root, source->memory, &source->listing, &then,
                             &loading, err);
    *was = loading == LOADED_AS_IT_IS;
    return known;
}

/* For a file that has changed since it was loaded. If only lines that were set aside have, sets
 * *lines to them. */
static bool find_corrections(const FileSource *source, const LandingFile *file, Ranges *lines,
                             Error *err)
{
    Arena *arena = source->arena;
    AsideList asides = asides_of(source, file);
    const Aside *latest = NULL;
    EACH (aside, asides) {
        bool was_loaded;
        if (!loaded_as(source, file, aside, &was_loaded, err))
            return false;
        latest = was_loaded && aside->line ? aside : latest;
    }
    Ranges left_out = latest ? lines_of_version(arena, asides, latest) : (Ranges){ 0 };
    if (latest && has_digest(source, file, ranges_invert(arena, left_out), latest->rest))
        *lines = left_out;
    return true;
}

static bool add_if_corrected(FileSource *source, const LandingFile *file, Error *err)
{
    Arena *arena = source->arena;
    Loading loading;
    Ranges lines = { 0 };
    if (!loaded_find(source->request.table_root, source->memory, &source->listing, file, &loading,
                     err) ||
        (loading == LOADED_OTHERWISE && !find_corrections(source, file, &lines, err)))
        return false;
    if (lines.len) {
        LandingFiles others = { 0 };
        EACH (other, source->files)
            if (!g_str_equal(other->path, file->path))
                PUSH(arena, others, *other);
        PUSH(arena, others, landing_file_part(arena, file, lines));
        source->files = others;
    } else if (loading == LOADED_OTHERWISE && !source->options->listing.allow_overwrites) {
        notice("%s has changed since it was loaded, and is not read again. `lochan set-aside` of "
               "the whole file replaces its rows.",
               file->shown);
    }
    return true;
}

static LandingFiles without_asides(Arena *arena, LandingFiles files)
{
    LandingFiles kept = { 0 };
    EACH (file, files)
        if (!file->is_aside)
            PUSH(arena, kept, *file);
    return kept;
}

bool aside_sift_files(FileSource *source, Error *err)
{
    const Asides *asides = source->request.asides;
    source->all_files = source->listing.files;
    if (!asides)
        return true;
    if (asides->list.len) {
        source->listing.files = without_asides(source->arena, source->listing.files);
        source->files = without_asides(source->arena, source->files);
        EACH (file, source->listing.files)
            if (file->has_asides && source->memory && !source->request.replayed &&
                !asides->holds_files && !add_if_corrected(source, file, err))
                return false;
    }
    if (asides->holds_files && source->memory)
        source->files = (LandingFiles){ 0 };
    if (asides->listed)
        asides->listed(asides->data, source);
    return true;
}
