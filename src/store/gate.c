/* The gate is a lock that committers share, and that the kernel frees with its process. */
#include "store/gate.h"

#include "store/backend.h"

static char *gate;

void gate_place(const char *folder)
{
    if (g_once_init_enter_pointer(&gate))
        g_once_init_leave_pointer(&gate, g_strdup(folder));
}

static bool lock_gate(Arena *arena, bool shared, Error *err)
{
    const char *folder = g_atomic_pointer_get(&gate);
    return !folder || local_store.lock_folder(arena, folder, shared, err);
}

bool gate_pass(Arena *arena, Error *err)
{
    return lock_gate(arena, true, err);
}

bool gate_close(Arena *arena, Error *err)
{
    return lock_gate(arena, false, err);
}
