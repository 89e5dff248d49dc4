#include "store/staging.h"

#include "store/remote.h"
#include "store/s3/cache.h"
#include "store/s3/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define HIDDEN_PREFIX ".lochan-"

struct Staging {
    Arena *arena;
    const char *target, *folder;
    bool is_inside;       /* the hidden folder is in the target, not beside it */
    GHashTable *replaced; /* the folders, from the target, whose old files go */
    Names filled;         /* the folders that have gained links */
};

static void remove_stale(Arena *arena, const char *parent)
{
    g_auto(Error) ignored = { 0 };
    Names names;
    if (!store_list_names(arena, parent, &names, &ignored))
        return;
    EACH (name, names) {
        if (!g_str_has_prefix(*name, HIDDEN_PREFIX))
            continue;
        const char *path = store_join(arena, parent, *name);
        if (store_is_stale_draft(path) && !store_delete_tree(path, &ignored))
            g_debug("%s", ignored.message);
    }
}

/* Whether the folder must stay the one that it is. */
static bool is_fixed(const char *target, const char *parent)
{
    struct stat own, above, working;
    return stat(target, &own) == 0 && S_ISDIR(own.st_mode) &&
           (access(parent, W_OK) != 0 || stat(parent, &above) != 0 || above.st_dev != own.st_dev ||
            (stat(".", &working) == 0 && working.st_dev == own.st_dev &&
             working.st_ino == own.st_ino));
}

static const char *hide_nearby(Staging *staging)
{
    Arena *arena = staging->arena;
    staging->target = arena_own(arena, realpath(staging->target, NULL), free) ?: staging->target;
    const char *parent = store_parent(arena, staging->target);
    if ((staging->is_inside = is_fixed(staging->target, parent)))
        parent = staging->target;
    remove_stale(arena, parent);
    return arena_printf(arena, "%s/" HIDDEN_PREFIX "%s.tmp", parent, store_unique_name(arena));
}

Staging *staging_begin(Arena *arena, const char *target, Error *err)
{
    Staging *staging = NEW(arena, Staging, arena, target, .replaced = arena_string_table(arena));
    staging->folder = store_is_remote(target) ? cache_new_file(arena, err) : hide_nearby(staging);
    if (!staging->folder || !store_make_folder(staging->folder, err))
        return NULL;
    store_delete_later(arena, staging->folder);
    return staging;
}

const char *staging_folder(const Staging *staging)
{
    return staging->folder;
}

static const char *under(Arena *arena, const char *folder, const char *name)
{
    return *folder ? store_join(arena, folder, name) : name;
}

/* Gives the tree `to` every file under `from`/`folder` that it lacks and that is not replaced. */
static bool link_missing(Staging *staging, const char *from, const char *to, const char *folder,
                         Error *err)
{
    Arena *arena = staging->arena;
    const char *old = store_join(arena, from, folder), *new = store_join(arena, to, folder);
    Names names;
    struct stat status;
    if (g_hash_table_contains(staging->replaced, folder) || stat(old, &status) != 0)
        return true;
    if (!store_list_names(arena, old, &names, err))
        return false;
    bool gained = mkdir(new, status.st_mode) == 0;
    EACH (name, names) {
        g_autofree char *source = g_build_filename(old, *name, NULL);
        g_autofree char *copy = g_build_filename(new, *name, NULL);
        if (lstat(source, &status) == 0 && S_ISDIR(status.st_mode)) {
            if (!link_missing(staging, from, to, under(arena, folder, *name), err))
                return false;
        } else if (link(source, copy) == 0) {
            gained = true;
        } else if (errno != EEXIST && errno != ENOENT) {
            return fail_errno(err, "link", source);
        }
    }
    if (gained)
        PUSH(arena, staging->filled, new);
    return true;
}

static bool carry_over(Staging *staging, const char *from, const char *to, Error *err)
{
    staging->filled.len = 0;
    if (!link_missing(staging, from, to, "", err))
        return false;
    EACH (folder, staging->filled)
        if (!store_sync_folder(*folder, err) ||
            !store_sync_folder(store_parent(staging->arena, *folder), err))
            return false;
    return true;
}

/* Deletes all in a folder of the target but the `kept` files and the way to them. */
static bool delete_others(Staging *staging, const char *folder, GHashTable *kept, Error *err)
{
    Arena *arena = staging->arena;
    Names names;
    if (!store_list_names(arena, store_join(arena, staging->target, folder), &names, err))
        return false;
    EACH (each, names) {
        const char *name = under(arena, folder, *each);
        const char *path = store_join(arena, staging->target, name);
        if (!g_hash_table_contains(kept, name)
                ? !g_str_has_prefix(*each, HIDDEN_PREFIX) && !store_delete_tree(path, err)
                : g_file_test(path, G_FILE_TEST_IS_DIR) && !delete_others(staging, name, kept, err))
            return false;
    }
    return true;
}

static bool move_one_by_one(Staging *staging, Names names, const char *mark, Error *err)
{
    Arena *arena = staging->arena;
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    names = VEC_COPY(arena, names);
    PUSH(arena, names, mark);
    EACH (name, names) {
        const char *path = store_join(arena, staging->target, *name);
        if (!store_make_folder(store_parent(arena, path), err) ||
            !store_rename(store_join(arena, staging->folder, *name), path, err))
            return false;
        for (const char *part = *name; !g_str_equal(part, "."); part = store_parent(arena, part))
            g_hash_table_add(kept, (char *)part);
    }
    GHashTableIter replaced;
    g_hash_table_iter_init(&replaced, staging->replaced);
    for (const char *folder; g_hash_table_iter_next(&replaced, (void **)&folder, NULL);)
        if (!delete_others(staging, folder, kept, err))
            return false;
    return true;
}

/* Sets *done unless this folder cannot trade places. */
static bool exchange(Staging *staging, bool *done, Error *err)
{
    g_auto(Error) cannot = { 0 };
    struct stat status;
    if (staging->is_inside || !carry_over(staging, staging->target, staging->folder, &cannot))
        return true;
    if (stat(staging->target, &status) == 0 && S_ISDIR(status.st_mode))
        chmod(staging->folder, status.st_mode);
    store_crash_point();
    *done = renameat2(AT_FDCWD, staging->folder, AT_FDCWD, staging->target, RENAME_EXCHANGE) == 0;
    /* Another program may have added files since they were carried over. */
    return !*done || (store_sync_folder(store_parent(staging->arena, staging->target), err) &&
                      carry_over(staging, staging->folder, staging->target, err));
}

static bool is_replaced(Staging *staging, StagingMode mode, const char *folder)
{
    for (; mode != STAGING_REPLACE && !strchr("./", *folder);
         folder = store_parent(staging->arena, folder))
        if (g_hash_table_contains(staging->replaced, folder))
            return true;
    return mode == STAGING_REPLACE;
}

typedef struct Sending {
    const Staging *staging;
    Names names, paths;
} Sending;

static bool send_nth(void *data, int index, Error *err)
{
    const Sending *sending = data;
    g_autofree char *local =
        g_build_filename(sending->staging->folder, sending->names.items[index], NULL);
    return store_copy(local, sending->paths.items[index], err);
}

/* The mark goes last. A failure takes back the new files, so that a second try doubles no rows. */
static bool send_to_remote(Staging *staging, Names names, StagingMode mode, const char *mark,
                           Error *err)
{
    Arena *arena = staging->arena;
    StoreEntry entry;
    bool exists = store_stat(staging->target, &entry, err);
    if (!exists && !error_is(err, "PATH_NOT_FOUND"))
        return false;
    error_clear(err);
    if (exists && (mode == STAGING_CREATE || (mode != STAGING_REPLACE && !entry.is_folder)))
        return fail(err, "PATH_ALREADY_EXISTS", NOWHERE, "%s exists", staging->target);
    Sending sending = { staging, names };
    EACH (name, names) {
        PUSH(arena, sending.paths, store_join(arena, staging->target, *name));
        if (mode == STAGING_REPLACE_FOLDERS)
            g_hash_table_add(staging->replaced, store_parent(arena, *name));
    }
    Names all = { 0 }, old = { 0 };
    if (exists && !entry.is_folder)
        PUSH(arena, old, staging->target);
    else if (exists && mode != STAGING_ADD &&
             !s3_list_below(arena, staging->target, true, &all, err))
        return false;
    EACH (path, all)
        if (is_replaced(staging, mode, store_parent(arena, *path + strlen(staging->target) + 1)))
            PUSH(arena, old, *path);
    g_auto(Error) left = { 0 };
    if (store_in_parallel(names.len, send_nth, &sending, err))
        return store_delete_all(old, err) &&
               store_replace(store_join(arena, staging->target, mark), "", 0, err);
    if (!store_delete_all(sending.paths, &left))
        notice("some of the new files may be left in %s.", staging->target);
    return false;
}

bool staging_commit(Staging *staging, Names names, StagingMode mode, const char *mark, Error *err)
{
    Arena *arena = staging->arena;
    g_autoptr(Arena) locked = arena_new();
    if (store_is_remote(staging->target))
        return store_lock_folder(locked, staging->target, false, err) &&
               send_to_remote(staging, names, mode, mark, err);
    StoreWriter *marked = store_create(arena, store_join(arena, staging->folder, mark), err);
    if (!marked || !store_finish(marked, err) ||
        !store_lock_folder(locked, store_parent(arena, staging->folder), false, err))
        return false;
    if (!store_exists(staging->target))
        return store_rename(staging->folder, staging->target, err);
    if (mode == STAGING_CREATE ||
        (mode != STAGING_REPLACE && !g_file_test(staging->target, G_FILE_TEST_IS_DIR)))
        return fail(err, "PATH_ALREADY_EXISTS", NOWHERE, "%s exists", staging->target);
    if (mode == STAGING_REPLACE)
        g_hash_table_add(staging->replaced, "");
    for (int i = 0; mode == STAGING_REPLACE_FOLDERS && i < names.len; i++)
        g_hash_table_add(staging->replaced, store_parent(arena, names.items[i]));
    bool done = false, is_one_step = mode == STAGING_ADD && names.len <= 1;
    return (is_one_step || exchange(staging, &done, err)) &&
           (done || move_one_by_one(staging, names, mark, err));
}
