/* Expands globs, walks folders and applies the filters on names and times. */
#include "source/listing.h"

#include "base/remedies.h"
#include "store/remote.h"
#include "store/watch.h"

#include <fnmatch.h>
#include <stdlib.h>

enum { FOLDER_DEPTH_MAX = 32, GLOB_ALTERNATIVES_MAX = 10000, FEW_FOLDERS = 2, FEW_FILES = 2 };

typedef struct Walk {
    Arena *arena;
    const ReadOptions *options;
    Listing *listing;
    Names name_filters;
    Watch *watch;
    const char *volume; /* the folder of the one that the root is in, or NULL */
    GHashTable *ways;   /* for a partial listing: a folder to the set of its paths that matter */
    Error *err;
} Walk;

/* Spells out the alternatives of each {a,b}, which fnmatch does not know. */
static bool expand_braces(Walk *walk, const char *pattern, Names *patterns)
{
    const char *close = strchr(pattern, '}');
    const char *open = close ? memrchr(pattern, '{', close - pattern) : NULL;
    if (patterns->len > GLOB_ALTERNATIVES_MAX)
        return fail(walk->err, "INVALID_GLOB", walk->options->span,
                    "the glob has more than %d alternatives", GLOB_ALTERNATIVES_MAX);
    if (!open)
        PUSH(walk->arena, *patterns, pattern);
    for (const char *at = open; at && at < close;) {
        int length = strcspn(++at, ",}");
        const char *choice = arena_printf(walk->arena, "%.*s%.*s%s", (int)(open - pattern), pattern,
                                          length, at, close + 1);
        if (!expand_braces(walk, choice, patterns))
            return false;
        at += length;
    }
    return true;
}

static bool is_hidden(const StoreEntry *entry)
{
    return entry->name[0] == '.' || g_str_has_suffix(entry->name, "._COPYING_") ||
           (entry->name[0] == '_' && !(entry->is_folder && strchr(entry->name, '=')));
}

static bool passes_filters(const Walk *walk, const StoreEntry *entry)
{
    const ListingOptions *options = &walk->options->listing;
    if (!entry->size || entry->modified <= options->modified_after ||
        entry->modified >= options->modified_before)
        return false;
    EACH (filter, walk->name_filters)
        if (!fnmatch(*filter, entry->name, 0))
            return true;
    return !walk->name_filters.len;
}

static const char *unescape(Arena *arena, const char *start, const char *end)
{
    g_autofree char *text = g_uri_unescape_segment(start, end, NULL);
    return text && g_utf8_validate(text, -1, NULL)
               ? arena_strdup(arena, text)
               : OWN(arena, g_utf8_make_valid(start, end - start), g_free);
}

/* The partition of what is in the folder `name`, itself in a folder of that `partition`. */
static Options enter_folder(const Walk *walk, Options partition, const char *name)
{
    const char *equals = strchr(name, '=');
    if (!equals || equals == name ||
        (!walk->options->auto_loader && walk->options->listing.recursive == CHOICE_YES))
        return partition;
    const char *value = unescape(walk->arena, equals + 1, equals + strlen(equals));
    bool is_null = !*value || g_str_equal(value, "__HIVE_DEFAULT_PARTITION__");
    partition = VEC_COPY(walk->arena, partition);
    PUSH(walk->arena, partition,
         (Option){ unescape(walk->arena, name, equals), is_null ? NULL : value });
    return partition;
}

/* Without printf, since it runs twice for every file. */
static const char *joined(Arena *arena, const char *start, const char *middle, const char *end)
{
    char *text = arena_bytes(arena, strlen(start) + strlen(middle) + strlen(end) + 1);
    stpcpy(stpcpy(stpcpy(text, start), middle), end);
    return text;
}

static void add_file(Walk *walk, const char *path, const StoreEntry *entry, Options partition)
{
    if (!passes_filters(walk, entry))
        return;
    Listing *listing = walk->listing;
    const char *shown = joined(walk->arena, listing->shown_root, "", path + strlen(listing->root));
    if (!g_utf8_validate(shown, -1, NULL))
        shown = arena_utf8(walk->arena, shown);
    PUSH(walk->arena, listing->files,
         (LandingFile){ path, shown, entry->size, entry->modified, partition });
}

static bool descends(const Walk *walk, const char *name)
{
    Choice recursive = walk->options->listing.recursive;
    return strchr(name, '=') || recursive == CHOICE_YES ||
           (recursive == CHOICE_OPEN && walk->options->auto_loader);
}

static GHashTable *ways_from(Walk *walk, const char *folder)
{
    GHashTable *paths = g_hash_table_lookup(walk->ways, folder);
    if (!paths) {
        paths = arena_string_table(walk->arena);
        g_hash_table_insert(walk->ways, (char *)folder, paths);
    }
    return paths;
}

/* Keeps the walk to the ways from the root to the paths. Below those it goes everywhere. */
static void confine(Walk *walk, Names paths)
{
    const char *root = walk->listing->root;
    walk->ways = arena_string_table(walk->arena);
    ways_from(walk, root);
    EACH (each, paths)
        for (const char *path = *each; strlen(path) > strlen(root) && strchr(path, '/');) {
            const char *folder = arena_strndup(walk->arena, path, strrchr(path, '/') - path);
            if (!g_hash_table_add(ways_from(walk, folder), (char *)path))
                break;
            path = folder;
        }
    EACH (path, paths)
        g_hash_table_remove(walk->ways, *path);
}

static bool list_folder(Walk *walk, const char *folder, StoreEntries *entries)
{
    GHashTable *paths = walk->ways ? g_hash_table_lookup(walk->ways, folder) : NULL;
    if (!paths) {
        if (walk->watch)
            watch_folder(walk->watch, folder);
        return store_list(walk->arena, *folder ? folder : "/", entries, walk->err);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, paths);
    for (void *path; g_hash_table_iter_next(&each, &path, NULL);) {
        StoreEntry entry;
        if (store_stat(path, &entry, walk->err))
            PUSH(walk->arena, *entries, entry);
        else if (error_is(walk->err, "PATH_NOT_FOUND"))
            error_clear(walk->err);
        else
            return false;
    }
    return true;
}

static const char *volume_of(Arena *arena, const char *volumes, const char *path)
{
    if (!volumes || !g_str_has_prefix(path, volumes) || path[strlen(volumes)] != '/')
        return NULL;
    const char *end = path + strlen(volumes);
    for (int part = 0; part < 3 && *end; part++)
        end = strchrnul(end + 1, '/');
    return arena_strndup(arena, path, end - path);
}

static bool check_link(const Walk *walk, const char *path)
{
    if (!walk->volume || store_is_within(path, walk->volume))
        return true;
    fail(walk->err, "INVALID_PATH", walk->options->span, "the link %s%s leads out of its volume",
         walk->listing->shown_root, path + strlen(walk->listing->root));
    return error_blame_input(walk->err);
}

/* Whether one listing of all that is below a remote folder beats one for each folder in it. */
static bool has_many_ways(const Walk *walk, const char *folder, StoreEntries entries)
{
    int ways = 0;
    if (store_is_remote(folder))
        EACH (entry, entries)
            ways += entry->is_folder && !is_hidden(entry) && descends(walk, entry->name);
    return ways > FEW_FOLDERS;
}

/* Adds what is under `folder` and matches the glob's remaining `parts`, if any remain. */
static bool walk_folder(Walk *walk, const char *folder, char **parts, Options partition, int depth)
{
    if (depth > FOLDER_DEPTH_MAX) {
        fail(walk->err, "FAILED_READ_FILE", walk->options->span,
             "%s is more than %d folders deep; a link may lead in a circle", folder,
             FOLDER_DEPTH_MAX);
        return error_blame_input(walk->err);
    }
    StoreEntries entries = { 0 };
    if (!list_folder(walk, folder, &entries))
        return false;
    g_autoptr(Arena) surveyed =
        !*parts && !walk->ways && has_many_ways(walk, folder, entries) ? arena_new() : NULL;
    if (surveyed && !store_survey_tree(surveyed, folder, walk->err))
        return false;
    /* Spark takes no partition columns from the folders that a glob names. */
    bool partitioned = !*parts || walk->options->auto_loader || walk->options->listing.base_path;
    bool any_depth =
        *parts && parts[1] && g_str_equal(*parts, "*") && !walk->options->listing.strict_glob;
    EACH (entry, entries) {
        bool named = *parts && g_str_equal(*parts, entry->name);
        if (!named && (is_hidden(entry) || (*parts && fnmatch(*parts, entry->name, 0))))
            continue;
        const char *path = joined(walk->arena, folder, "/", entry->name);
        if (entry->is_link && !check_link(walk, path))
            return false;
        char **rest = *parts ? parts + 1 : parts;
        if (!entry->is_folder && !*rest)
            add_file(walk, path, entry, partition);
        if (!entry->is_folder || (!*parts && !descends(walk, entry->name)))
            continue;
        Options inner = partitioned ? enter_folder(walk, partition, entry->name) : partition;
        if (!walk_folder(walk, path, rest, inner, depth + 1) ||
            (any_depth && !walk_folder(walk, path, parts, inner, depth + 1)))
            return false;
    }
    return true;
}

static bool walk_glob(Walk *walk, const char *glob, Options partition)
{
    Names patterns = { 0 };
    if (!expand_braces(walk, glob, &patterns))
        return false;
    EACH (pattern, patterns) {
        g_auto(GStrv) parts = g_strsplit(*pattern, "/", -1);
        if (!walk_folder(walk, walk->listing->root, parts, partition, 0))
            return false;
    }
    return true;
}

/* The length of the folders before the first that holds a glob; else of the whole path. */
static size_t root_length(const char *path)
{
    size_t length = strcspn(path, "*?[{");
    if (path[length]) {
        const char *slash = memrchr(path, '/', length);
        return slash ? slash - path : 0;
    }
    while (length && path[length - 1] == '/')
        length--;
    return length;
}

/* The key=value folders between the option basePath and the root. */
static bool base_partition(Walk *walk, Options *partition)
{
    const char *base = walk->options->listing.base_path, *root = walk->listing->shown_root;
    if (!base)
        return true;
    size_t length = root_length(base);
    if (strncmp(root, base, length) != 0 || (root[length] && root[length] != '/'))
        return fail(walk->err, "INVALID_OPTION_VALUE", walk->options->span,
                    "the basePath %s does not hold %s", base, root);
    g_auto(GStrv) folders = g_strsplit(root + length, "/", -1);
    for (char **folder = folders; *folder; folder++)
        *partition = enter_folder(walk, *partition, *folder);
    return true;
}

static int compare_arrival(const void *left, const void *right)
{
    const LandingFile *a = left, *b = right;
    return a->modified == b->modified  ? strcmp(a->path, b->path)
           : a->modified < b->modified ? -1
                                       : 1;
}

/* Alternatives of a glob can overlap, so a file may have been found twice. */
static void order_files(LandingFiles *files)
{
    if (!files->len)
        return;
    qsort(files->items, files->len, sizeof *files->items, compare_arrival);
    int kept = 1;
    for (int i = 1; i < files->len; i++)
        if (!g_str_equal(files->items[i].path, files->items[kept - 1].path))
            files->items[kept++] = files->items[i];
    files->len = kept;
}

static bool miss_root(const Walk *walk, const char *shown, bool may_come)
{
    if (!error_is(walk->err, "PATH_NOT_FOUND"))
        return error_blame_input(walk->err);
    if (may_come) {
        notice("the path %s does not exist yet", shown);
        error_clear(walk->err);
        return true;
    }
    fail(walk->err, "PATH_NOT_FOUND", walk->options->span, "the path %s does not exist", shown);
    if (shown[0] == '/' && !g_str_has_prefix(shown, "/Volumes/"))
        error_hint(walk->err,
                   "If its files are elsewhere, map it with the setting mounts: %s=/some/folder",
                   shown);
    return error_blame_input(walk->err);
}

static bool read_path(Arena *arena, const char *volumes, const char *path, const char *shown,
                      const ReadOptions *options, ListingScope scope, Listing *listing, Error *err)
{
    bool literal = !strpbrk(shown, "*?[{") || store_exists(path);
    const char *glob = literal ? NULL : shown + root_length(shown);
    /* Only what the user wrote is a glob: the folders that it was resolved to are not. */
    size_t length = strlen(path);
    for (const char *at = glob; at && *at; at++)
        if (*at != '/' && (at == glob || at[-1] == '/'))
            length = (const char *)(memrchr(path, '/', length) ?: path) - path;
    *listing = (Listing){
        .root = arena_strndup(arena, path, length),
        .shown_root = literal && strpbrk(shown, "*?[{")
                          ? arena_strdup(arena, shown)
                          : arena_strndup(arena, shown, root_length(shown)),
    };
    if (glob == shown && *shown != '/')
        listing->shown_root = ".";

    Walk walk = { arena,
                  options,
                  listing,
                  .watch = scope.watch,
                  .volume = volume_of(arena, volumes, path),
                  .err = err };
    if (scope.partial)
        confine(&walk, scope.paths);
    else if (scope.watch)
        watch_folder(scope.watch, listing->root);
    Options partition = { 0 };
    StoreEntry root;
    const char *filter = options->listing.name_filter;
    if (!store_stat(length ? listing->root : "/", &root, err))
        return miss_root(&walk, shown, scope.may_come);
    if ((filter && !expand_braces(&walk, filter, &walk.name_filters)) ||
        !base_partition(&walk, &partition))
        return false;
    if (!root.is_folder)
        add_file(&walk, listing->root, &root, partition);
    else if (!walk_glob(&walk, path + length + (path[length] == '/'), partition))
        return false;
    order_files(&listing->files);
    return true;
}

bool listing_read(Arena *arena, const FileRequest *request, const ReadOptions *options,
                  Listing *listing, Error *err)
{
    return listing_read_within(arena, request, options, (ListingScope){ 0 }, listing, err);
}

bool listing_read_within(Arena *arena, const FileRequest *request, const ReadOptions *options,
                         ListingScope scope, Listing *listing, Error *err)
{
    if (!read_path(arena, request->volumes, request->path, request->shown_path, options, scope,
                   listing, err))
        return false;
    EACH (path, request->more_paths) {
        Listing more;
        if (!read_path(arena, request->volumes, arena_strdup(arena, path->key), path->value,
                       options, scope, &more, err))
            return false;
        PUSH_ALL(arena, listing->files, more.files);
    }
    return true;
}

bool landing_files_mind_writers(LandingFiles *files, bool leave_out)
{
    /* Asking costs several system calls, and a file that is being written is among the newest. */
    enum { NEWEST_FILES = 256 };
    int count = files->len, kept = MAX(files->len - NEWEST_FILES, 0);
    for (int i = kept; i < files->len; i++) {
        bool is_open = watch_ask_kernel(files->items[i].path) == WRITING_NOW;
        if (is_open)
            notice("%s is still being written, %s.", files->items[i].shown,
                   leave_out ? "and waits for a later run" : "so its end may be missing");
        if (!is_open || !leave_out)
            files->items[kept++] = files->items[i];
    }
    files->len = kept;
    return kept < count;
}

LandingFile landing_file_part(Arena *arena, const LandingFile *file, Ranges lines)
{
    LandingFile part = *file;
    part.skipped = ranges_invert(arena, lines);
    PUSH_ALL(arena, part.skipped, file->skipped);
    ranges_settle(&part.skipped);
    part.is_part = true;
    return part;
}

bool landing_file_read(const LandingFile *file, int64_t offset, void *data, size_t size, Error *err)
{
    return store_read_at(file->path, offset, data, size, err) ||
           (error_is(err, "PATH_NOT_FOUND") && error_hint(err, VANISHED_HINT));
}

bool landing_files_are_current(LandingFiles files)
{
    g_auto(Error) gone = { 0 };
    StoreEntry now;
    if (files.len > FEW_FILES && store_is_remote(files.items->path))
        return false; /* listing again is quicker than asking about each */
    EACH (file, files)
        if (!store_stat(file->path, &now, &gone) || now.size != file->size ||
            now.modified != file->modified)
            return false;
    return true;
}

int64_t landing_files_size(LandingFiles files)
{
    int64_t size = 0;
    EACH (file, files)
        size += file->size;
    return size;
}

const char *landing_file_name(const LandingFile *file)
{
    const char *slash = strrchr(file->shown, '/');
    return slash ? slash + 1 : file->shown;
}

bool landing_file_is_gzip(const LandingFile *file)
{
    return !g_ascii_strcasecmp(strrchr(file->path, '.') ?: "", ".gz");
}

FileFormat landing_file_format(const LandingFile *file)
{
    const char *end =
        landing_file_is_gzip(file) ? strrchr(file->path, '.') : strchr(file->path, '\0');
    const char *dot = memrchr(file->path, '.', end - file->path);
    return dot ? format_with_extension(dot + 1, end - dot - 1) : FORMAT_UNKNOWN;
}

FileFormat listing_format(LandingFiles files)
{
    FileFormat format = files.len ? landing_file_format(files.items) : FORMAT_UNKNOWN;
    EACH (file, files)
        if (landing_file_format(file) != format)
            return FORMAT_UNKNOWN;
    return format;
}

void landing_file_digest(GChecksum *checksum, const LandingFile *file)
{
    int64_t stamp[] = { file->size, file->modified };
    g_checksum_update(checksum, (const guchar *)file->shown, strlen(file->shown) + 1);
    EACH (lines, file->skipped)
        g_checksum_update(checksum, (const guchar *)lines, sizeof *lines);
    g_checksum_update(checksum, (const guchar *)stamp, sizeof stamp);
}
