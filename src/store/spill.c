#include "store/spill.h"

#include "store/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <glib/gstdio.h>

struct SpillFile {
    char *path;
    GMutex lock;    /* over the rest */
    int descriptor; /* -1 until it is needed */
    int64_t size;
};

static void release_spill(SpillFile *file)
{
    g_clear_fd(&file->descriptor, NULL);
    g_mutex_clear(&file->lock);
}

SpillFile *spill_new(Arena *arena, const char *folder)
{
    char *path = arena_printf(arena, "%s/spill-XXXXXX", folder);
    return OWN(arena, NEW(arena, SpillFile, path, .descriptor = -1), release_spill);
}

static bool claim_place(SpillFile *file, Spilled *place, Error *err)
{
    G_MUTEX_AUTO_LOCK(&file->lock, locked);
    if (file->descriptor < 0) {
        g_autofree char *path = g_strdup(file->path);
        if ((file->descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600)) < 0)
            return fail_errno(err, "create", path);
        unlink(memcpy(file->path, path, strlen(path))); /* else it goes with its folder */
    }
    place->offset = file->size;
    file->size += place->size;
    return true;
}

bool spill_add(SpillFile *file, const void *data, size_t size, Spilled *place, Error *err)
{
    *place = (Spilled){ .size = (int64_t)size };
    return !size ||
           (claim_place(file, place, err) &&
            descriptor_write(file->descriptor, file->path, place->offset, data, size, err));
}

bool spill_read(const SpillFile *file, Spilled place, void *data, Error *err)
{
    return !place.size ||
           descriptor_read(file->descriptor, file->path, place.offset, data, place.size, err);
}
