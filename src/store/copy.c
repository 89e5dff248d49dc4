/* Reads and writes in pieces, hashing them on the way. */
#include "store/copy.h"

#include "store/remote.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { PIECE_BYTES = 8 << 20 };

static bool copy_bytes(Arena *arena, const StoreReader *reader, StoreWriter *writer, Copied *copied,
                       Error *err)
{
    char *piece = arena_bytes(arena, MIN(copied->size, PIECE_BYTES) + 1);
    XXH3_state_t hash;
    XXH3_64bits_reset(&hash);
    for (int64_t at = 0; at < copied->size; at += PIECE_BYTES) {
        size_t size = MIN(copied->size - at, PIECE_BYTES);
        if (!store_reader_read(reader, at, piece, size, err) ||
            !store_write_at(writer, at, piece, size, err))
            return false;
        XXH3_64bits_update(&hash, piece, size);
    }
    copied->hash = XXH3_64bits_digest(&hash);
    return true;
}

static bool set_attributes(const char *path, const Copied *like, Error *err)
{
    return store_backdate(path, like->modified, err) &&
           (!like->is_private || store_is_remote(path) || chmod(path, 0600) == 0 ||
            fail_errno(err, "protect", path));
}

bool store_duplicate(const char *from, const char *to, SyncGroup *group, const Copied *like,
                     Copied *copied, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    StoreEntry entry;
    const StoreReader *reader = store_open(arena, from, err);
    if (!reader || !store_stat(from, &entry, err))
        return false;
    struct stat status;
    *copied = (Copied){ entry.size, entry.modified,
                        .is_private = !store_is_remote(from) && stat(from, &status) == 0 &&
                                      !(status.st_mode & 0077) };
    StoreWriter *writer = store_create_in(arena, group, to, err);
    return writer && copy_bytes(arena, reader, writer, copied, err) &&
           set_attributes(to, like ?: copied, err) && store_finish(writer, err);
}

bool store_link(const char *from, const char *to)
{
    return !store_is_remote(from) && linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) == 0;
}

bool store_make_private(const char *folder, Error *err)
{
    return store_is_remote(folder) ||
           (store_make_folder(folder, err) &&
            (chmod(folder, 0700) == 0 || fail_errno(err, "protect", folder)));
}

bool store_path_starts(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) &&
           (g_str_has_suffix(folder, "/") || strchr("/", path[strlen(folder)]));
}
