/* delta/summary.c: remembers summaries, each with the commit that it is of. */
#include "delta/summary.h"

#include "delta/log.h"

/* A table that has changed counts again. At this many, all are forgotten. */
enum { MOST_REMEMBERED = 20000 };

typedef struct Remembered {
    DeltaSummary summary;
    int64_t version, commit_time;
} Remembered;

static GMutex lock;
static Arena *memory;
static GHashTable *by_location;
static int remembered;

static Remembered *copy_of(Arena *arena, Remembered known)
{
    known.summary.schema = type_copy(arena, known.summary.schema);
    known.summary.partition_columns = VEC_COPY(arena, known.summary.partition_columns);
    EACH (column, known.summary.partition_columns)
        *column = arena_strdup(arena, *column);
    known.summary.description = arena_strdup(arena, known.summary.description);
    return arena_copy(arena, &known, sizeof known);
}

static const Remembered *recall(Arena *arena, const char *location)
{
    G_MUTEX_AUTO_LOCK(&lock, locked);
    const Remembered *known = memory ? g_hash_table_lookup(by_location, location) : NULL;
    return known ? copy_of(arena, *known) : NULL;
}

static void remember(const char *location, Remembered known)
{
    G_MUTEX_AUTO_LOCK(&lock, locked);
    if (remembered++ % MOST_REMEMBERED == 0) {
        g_clear_pointer(&memory, arena_free);
        memory = arena_new();
        by_location = arena_string_table(memory);
    }
    g_hash_table_insert(by_location, arena_strdup(memory, location), copy_of(memory, known));
}

/* Its own commit is asked for last, as cleaning the log removes that one before the next. */
static bool is_latest(const Remembered *known, const char *location)
{
    return known->commit_time >= 0 && log_commit_time(location, known->version + 1) < 0 &&
           log_commit_time(location, known->version) == known->commit_time;
}

const DeltaSummary *delta_summarize(Arena *arena, struct Duck *duck, const char *location,
                                    Error *err)
{
    const Remembered *known = recall(arena, location);
    if (known && is_latest(known, location))
        return &known->summary;
    g_autoptr(Arena) scratch = arena_new();
    const DeltaSnapshot *table = delta_open(scratch, duck, location, err);
    if (!table)
        return NULL;
    Remembered latest = { { table->metadata.schema, table->metadata.partition_columns,
                            table->metadata.description, .rows = delta_row_count(table->files) },
                          table->version,
                          table->commit_time };
    EACH (file, table->files)
        latest.summary.bytes += (*file)->size;
    remember(location, latest);
    return &copy_of(arena, latest)->summary;
}
