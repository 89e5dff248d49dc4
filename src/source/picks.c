#include "source/picks.h"

#include "source/scan.h"
#include "source/source_state.h"

const LandingFile *source_find_file(const FileSource *source, const char *path)
{
    EACH (file, source->all_files)
        if (g_str_equal(file->path, path))
            return file;
    return NULL;
}

LandingFiles source_listed_files(const FileSource *source)
{
    return source->all_files;
}

const char *source_shown_path(Arena *arena, const FileSource *source, const char *path)
{
    const Listing *listing = &source->listing;
    const LandingFile *listed = source_find_file(source, path);
    if (listed || !listing->root || !g_str_has_prefix(path, listing->root))
        return listed ? listed->shown : NULL;
    const char *rest = path + strlen(listing->root);
    return !*rest || *rest == '/' ? arena_printf(arena, "%s%s", listing->shown_root, rest) : NULL;
}

bool source_reloads(const FileSource *source)
{
    return source->options->listing.allow_overwrites;
}

bool source_find_loaded(const FileSource *source, const char *path, Loading *loading, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    *loading = LOADED_NEVER;
    return !source_shown_path(arena, source, path) ||
           loaded_find(source->request.table_root, source->memory, &source->listing,
                       source_find_file(source, path) ?: &(LandingFile){ path, .size = -1 },
                       loading, err);
}

void source_forget_loaded(FileSource *source, const char *path)
{
    loaded_forget(source->memory, &source->listing, path);
}

bool source_loaded_files(const FileSource *source, LandingFiles *files, bool *are_all, Error *err)
{
    Listing known = source->listing;
    known.files = VEC_COPY(source->arena, source->all_files);
    int64_t altered = 0;
    *files = (LandingFiles){ 0 };
    *are_all = source->options->listing.include_existing;
    if (!source->memory)
        return true;
    if (!loaded_keep_unchanged(source->request.table_root, source->memory, &known, &altered, err))
        return false;
    *files = known.files;
    *are_all &= !altered;
    return true;
}

bool source_read_only(FileSource *source, LandingFiles files, Error *err)
{
    source->files = VEC_COPY(source->arena, files);
    if (file_scan_is_parquet(source) &&
        !(source->outlines = parquet_files_read(source->arena, files, err)))
        return false;
    source_number_rows(source, 0);
    source->line_maps = NULL;
    return true;
}

FileSource *source_of_file(Arena *arena, const FileSource *source, const LandingFile *file,
                           Error *err)
{
    FileSource *copy = source_new(arena, &source->request, NULL);
    copy->options = arena_copy(arena, source->options, sizeof *source->options);
    copy->options->noted = NULL;
    copy->listing = source->listing;
    copy->partitions = source->partitions;
    copy->schema = source->schema;
    copy->roles = source->roles;
    copy->inference.complete = true;
    return source_read_only(copy, (LandingFiles){ (LandingFile *)file, 1 }, err) ? copy : NULL;
}

int64_t source_number_rows(FileSource *source, int64_t first)
{
    source->line_maps = NEW_ARRAY(source->arena, GString *, source->files.len);
    for (int i = 0; i < source->files.len; i++) {
        LandingFile *file = &source->files.items[i];
        file->first_arrival = first;
        first +=
            source->outlines ? source->outlines[i].rows : chunk_arrival_span(source->options, file);
    }
    return first;
}

const char *source_line_map(Arena *arena, const FileSource *source, int file)
{
    if (source->outlines)
        return arena_printf(arena, " 0:1:%" G_GINT64_FORMAT, source->outlines[file].rows);
    return source->line_maps[file] ? source->line_maps[file]->str : "";
}

static void ignore_record([[maybe_unused]] void *data,
                          [[maybe_unused]] const RejectedRecord *record)
{
}

bool source_list_records(const FileSource *source, const LandingFile *file, Ranges lines,
                         RejectHandler *handler, void *data, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    LandingFile whole = *file;
    whole.skipped = ranges_of(arena, 0, INT64_MAX);
    FileSource *copy = source_of_file(arena, source, &whole, err);
    if (!copy)
        return false;
    file_source_on_reject(copy, ignore_record, NULL);
    copy->listener = (SkipListener){ lines, handler, data };
    FileScan *scan =
        file_scan_start(arena, copy, NEW_ARRAY(arena, bool, copy->schema->fields.len + 2));
    const Batch *none;
    void *local = NULL;
    return file_scan_next(scan, arena, &local, &none, err);
}
