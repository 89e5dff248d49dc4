/* pipeline/libraries.c: finds a pipeline's source files. */
#include "pipeline/libraries.h"

#include "store/store.h"

enum { MAX_FOLDER_DEPTH = 32 }; /* also ends a loop of links */

typedef struct Search {
    Arena *arena;
    Span written;
    OtherFiles others;
    Spec *spec;
    Error *err;
} Search;

char *libraries_path(Arena *arena, const char *path, Span written)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *folder = g_path_get_dirname(written.source ? written.source->path : ".");
    g_autofree char *base = g_canonicalize_filename(folder, here);
    g_autofree char *absolute = g_canonicalize_filename(path, base);
    bool below = g_str_has_prefix(absolute, here) && absolute[strlen(here)] == '/';
    return arena_strdup(arena, below ? absolute + strlen(here) + 1 : absolute);
}

static bool add_file(const Search *search, const char *path)
{
    bool is_sql = g_str_has_suffix(path, ".sql");
    if (is_sql || g_str_has_suffix(path, ".py") || g_str_has_suffix(path, ".ipynb")) {
        Names *files = is_sql ? &search->spec->files : &search->spec->python_files;
        EACH (known, *files)
            if (g_str_equal(*known, path))
                return true;
        PUSH(search->arena, *files, path);
        return true;
    }
    if (search->others == OTHER_FILES_SKIPPED)
        return true;
    fail(search->err, "PIPELINE_UNSUPPORTED_DEFINITIONS_FILE_EXTENSION", search->written,
         "%s is not a .sql, .py or .ipynb file", path);
    return error_hint(search->err, "Move it out of the folder that holds the pipeline's code.");
}

static bool add_folder(const Search *search, const char *folder, int depth)
{
    if (depth > MAX_FOLDER_DEPTH)
        return fail(search->err, "PIPELINE_SPEC_INVALID_GLOB_PATTERN", search->written,
                    "%s is more than %d folders deep", folder, MAX_FOLDER_DEPTH);
    StoreEntries entries = { 0 };
    if (!store_list(search->arena, folder, &entries, search->err))
        return false;
    EACH (entry, entries) {
        if (entry->name[0] == '.' || g_str_has_suffix(entry->name, "~") ||
            g_str_equal(entry->name, "__pycache__"))
            continue;
        const char *path = store_join(search->arena, folder, entry->name);
        if (!(entry->is_folder ? add_folder(search, path, depth + 1) : add_file(search, path)))
            return false;
    }
    return true;
}

bool libraries_add(Arena *arena, const char *pattern, Span written, OtherFiles others, Spec *spec,
                   Error *err)
{
    bool whole_folder = g_str_has_suffix(pattern, "/**") || g_str_equal(pattern, "**");
    const char *named = arena_strndup(arena, pattern, strlen(pattern) - (whole_folder ? 2 : 0));
    if (strpbrk(named, "*?[")) {
        fail(err, "PIPELINE_SPEC_INVALID_GLOB_PATTERN", written, "cannot use the pattern `%s`",
             pattern);
        return error_hint(err, "Name one file, or a whole folder as in `transformations/**`.");
    }
    const char *path = libraries_path(arena, named, written);
    StoreEntry entry;
    if (!store_stat(path, &entry, err)) {
        if (written.source && !g_path_is_absolute(named))
            error_hint(err, "A relative path starts at the folder of %s.", written.source->path);
        return error_locate(err, written);
    }
    Search search = { arena, written, entry.is_folder ? others : OTHER_FILES_REFUSED, spec, err };
    return entry.is_folder ? add_folder(&search, path, 0) : add_file(&search, path);
}
