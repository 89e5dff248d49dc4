/* delta/warm.c: follows a bounded number of tables. */
#include "delta/warm.h"

#include "delta/follow.h"
#include "store/remote.h"

enum { MOST_TABLES = 64 };

typedef struct Warm {
    Arena *arena; /* the table is followed as long as it lasts */
    const char *location;
} Warm;

struct WarmTables {
    GMutex lock;
    Warm latest_first[MOST_TABLES];
};

static void release(WarmTables *tables)
{
    for (int i = 0; i < MOST_TABLES && tables->latest_first[i].arena; i++)
        arena_free(tables->latest_first[i].arena);
}

WarmTables *warm_tables_new(Arena *arena)
{
    return OWN(arena, NEW_ARRAY(arena, WarmTables, 1), release);
}

void warm_tables_add(WarmTables *tables, const char *location)
{
    if (store_is_remote(location))
        return;
    G_MUTEX_AUTO_LOCK(&tables->lock, locked);
    Warm *all = tables->latest_first;
    int at = 0;
    while (at < MOST_TABLES - 1 && all[at].arena && !g_str_equal(all[at].location, location))
        at++;
    Warm warm = all[at];
    if (g_strcmp0(warm.location, location) != 0) {
        g_clear_pointer(&warm.arena, arena_free);
        warm.arena = arena_new();
        warm.location = arena_strdup(warm.arena, location);
        delta_follow(warm.arena, location, false);
    }
    memmove(all + 1, all, at * sizeof *all);
    all[0] = warm;
}
