/* delta/warm.h: keeps the logs of lately read tables in memory, so that a server's next query of
 * one reads only the commits since. Any thread may use it. */
#pragma once
#include "base/arena.h"

typedef struct WarmTables WarmTables;

WarmTables *warm_tables_new(Arena *arena);
/* Adds the tables whose locations are the keys of `read`. Those read longest ago make room. */
void warm_tables_add(WarmTables *tables, GHashTable *read);
