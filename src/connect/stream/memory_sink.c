#include "connect/stream/memory_sink.h"

#include "bind/routine.h"
#include "exec/exec.h"
#include "exec/kept_rows.h"

/* The rows of one batch, which never change. Counted by g_atomic_rc_box. */
typedef struct Portion {
    Arena *arena;
    const Type *schema;
    VEC(Batch *) batches;
} Portion;

typedef struct MemorySink {
    Routine routine;
    bool replaces;
    const Type *schema; /* until there are rows */
    GMutex lock;
    GPtrArray *portions;
} MemorySink;

/* What one query reads. */
typedef VEC(const Batch *) Shown;

static void clear_portion(void *portion)
{
    arena_free(((Portion *)portion)->arena);
}

static void release_portion(void *portion)
{
    g_atomic_rc_box_release_full(portion, clear_portion);
}

static bool copy_rows(void *data, const Batch *rows, [[maybe_unused]] Error *err)
{
    Portion *portion = data;
    PUSH(portion->arena, portion->batches, batch_new(portion->arena, portion->schema));
    batch_append_all(LAST(portion->batches), rows);
    return true;
}

/* A view cannot hold rows of two schemas. Until it has rows, its own is a guess. */
static bool check_schema(const MemorySink *sink, const Portion *portion, Error *err)
{
    const Portion *first = sink->portions->len && !sink->replaces ? sink->portions->pdata[0] : NULL;
    return !first || type_equal(first->schema, portion->schema) ||
           fail(err, "UNKNOWN_FIELD_EXCEPTION", NOWHERE,
                "the columns of a query into memory have changed; start it again");
}

static bool take_rows(void *data, Session *session, SinkRows *rows, Error *err)
{
    MemorySink *sink = data;
    if (!rows->count && !sink->replaces)
        return true;
    Portion *portion = g_atomic_rc_box_new(Portion);
    Arena *arena = arena_new();
    *portion = (Portion){ arena, type_copy(arena, plan_schema(arena, rows->plan)) };
    if (!check_schema(sink, portion, err) ||
        !exec_stream(session, rows->plan, copy_rows, portion, err)) {
        release_portion(portion);
        return false;
    }
    G_MUTEX_AUTO_LOCK(&sink->lock, locked);
    if (sink->replaces)
        g_ptr_array_set_size(sink->portions, 0);
    g_ptr_array_add(sink->portions, portion);
    return true;
}

static void *start_reading(void *data, Arena *arena, [[maybe_unused]] const bool *wanted)
{
    return arena_copy(arena, data, sizeof(Shown));
}

static bool read_next(void *state, [[maybe_unused]] Arena *arena, [[maybe_unused]] void **local,
                      const Batch **batch, [[maybe_unused]] Error *err)
{
    Shown *rest = state;
    *batch = rest->len ? *rest->items++ : NULL;
    rest->len -= *batch != NULL;
    return true;
}

static Plan *bind_rows(Binder *binder, const Routine *routine, [[maybe_unused]] const Plan *call,
                       [[maybe_unused]] Error *err)
{
    Arena *arena = binder->arena;
    MemorySink *sink = (MemorySink *)routine;
    Shown *shown = NEW(arena, Shown, 0);
    BatchSource *source =
        NEW(arena, BatchSource, sink->schema, 0, 1, start_reading, read_next, shown);
    G_MUTEX_AUTO_LOCK(&sink->lock, locked);
    for (guint i = 0; i < sink->portions->len; i++) {
        const Portion *portion =
            OWN(arena, g_atomic_rc_box_acquire(sink->portions->pdata[i]), release_portion);
        source->schema = portion->schema;
        EACH (batch, portion->batches) {
            PUSH(arena, *shown, *batch);
            source->estimated_rows += (*batch)->rows;
        }
    }
    Plan *rows = plan_scan(
        arena, source->schema,
        NEW(arena, Scan, .name = "memory", .kept = NEW(arena, KeptRows, .source = source)));
    rows->scan->arrival = NULL;
    return rows;
}

static void release_sink(MemorySink *sink)
{
    g_ptr_array_unref(sink->portions);
    g_mutex_clear(&sink->lock);
}

SinkCallback memory_sink_new(Arena *arena, bool replaces)
{
    MemorySink *sink = NEW(arena, MemorySink, { .row.name = "memory", .bind_table = bind_rows },
                           replaces, .portions = g_ptr_array_new_with_free_func(release_portion));
    g_mutex_init(&sink->lock);
    return (SinkCallback){ take_rows, OWN(arena, sink, release_sink) };
}

Plan *memory_sink_query(Arena *arena, SinkCallback callback, const Type *schema)
{
    MemorySink *sink = callback.data;
    sink->schema = schema;
    return NEW(arena, Plan, PLAN_TABLE_FUNCTION, .name = sink->routine.row.name,
               .routine = &sink->routine);
}
