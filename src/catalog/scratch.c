/* Each process has a scratch folder of its own, which it keeps locked. A folder that is not locked
 * is what a killed process left, and the next one clears it away. */
#include "catalog/database.h"
#include "store/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Scratch {
    const char *path;
    int descriptor;
} Scratch;

/* Fails if another process holds the folder, or has just removed it. */
static bool hold(Scratch *scratch)
{
    struct stat status;
    scratch->descriptor = open(scratch->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (scratch->descriptor < 0)
        return false;
    if (flock(scratch->descriptor, LOCK_EX | LOCK_NB) == 0 && stat(scratch->path, &status) == 0)
        return true;
    close(scratch->descriptor);
    return false;
}

static void discard(void *handle)
{
    const Scratch *scratch = handle;
    g_auto(Error) err = { 0 };
    if (rmdir(scratch->path) != 0 && !store_delete_tree(scratch->path, &err))
        notice("%s", err.message);
    close(scratch->descriptor);
}

const char *scratch_open(Arena *arena, const char *parent, Error *err)
{
    enum { MOST_ATTEMPTS = 10 };
    Names names = { 0 };
    if (!store_make_folder(parent, err) || !store_list_names(arena, parent, &names, err))
        return NULL;
    EACH (name, names) {
        Scratch left = { store_join(arena, parent, *name) };
        if (hold(&left))
            discard(&left);
    }
    Scratch *own = NEW_ARRAY(arena, Scratch, 1);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        own->path = store_join(arena, parent, store_unique_name(arena));
        if (mkdir(own->path, 0700) != 0)
            break; /* a lakehouse that cannot be written can still be read, until a query spills */
        if (hold(own))
            return ((Scratch *)arena_own(arena, own, discard))->path;
    }
    return own->path;
}
