/* delta/warm.h: keeps the logs of lately read tables in memory, so that a server's next query of
 * one reads only the commits since. Any thread may use it. */
#pragma once
#include "base/arena.h"

typedef struct WarmTables WarmTables;

WarmTables *warm_tables_new(Arena *arena);
/* The table that was read longest ago makes room. One in an object store is left out: times there
 * are whole seconds, too coarse to tell it from a table that is made again in its place. */
void warm_tables_add(WarmTables *tables, const char *location);
