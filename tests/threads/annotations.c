/* annotations.c: tells ThreadSanitizer what it cannot see, since GLib, DuckDB and the other
 * libraries are not instrumented. The linker puts each WRAP here between our code and the library;
 * CMakeLists.txt finds their names in this text.
 *
 * The libraries order their own work by atomics and futexes, so what they do to memory through
 * memcpy and free is left unchecked. In return, our own calls of those, and of GLib's containers,
 * are reported here as the reads and writes that they are. */
#include <duckdb.h>
#include <glib.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
void __tsan_acquire(void *place);
void __tsan_release(void *place);
void __tsan_mutex_pre_lock(void *mutex, unsigned flags);
void __tsan_mutex_post_lock(void *mutex, unsigned flags, int recursion);
int __tsan_mutex_pre_unlock(void *mutex, unsigned flags);
void __tsan_mutex_post_unlock(void *mutex, unsigned flags);
void __tsan_read_range(void *start, long size);
void __tsan_write_range(void *start, long size);

const char *__tsan_default_options(void)
{
    return "ignore_interceptors_accesses=1 report_signal_unsafe=0 report_thread_leaks=0";
}

#define WRAP(Result, name, ...)                                                                    \
    Result __real_##name(__VA_ARGS__);                                                             \
    Result __wrap_##name(__VA_ARGS__)

/* Locks. Passing them on as mutexes also has their order checked. */

static void hold(GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

static void let_go(GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

WRAP(void, g_mutex_lock, GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    hold(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
    let_go(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex)
{
    let_go(mutex);
    __real_g_cond_wait(condition, mutex);
    hold(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *condition, GMutex *mutex, gint64 end)
{
    let_go(mutex);
    gboolean is_signalled = __real_g_cond_wait_until(condition, mutex, end);
    hold(mutex);
    return is_signalled;
}

/* What one thread hands to another. */

#define ENTERS(name)                                                                               \
    WRAP(gboolean, name, void *place)                                                              \
    {                                                                                              \
        gboolean is_first = __real_##name(place);                                                  \
        __tsan_acquire(place);                                                                     \
        return is_first;                                                                           \
    }
ENTERS(g_once_init_enter)
ENTERS(g_once_init_enter_pointer)

#define RELEASES(name)                                                                             \
    WRAP(void, name, void *place, void *value)                                                     \
    {                                                                                              \
        __tsan_release(place);                                                                     \
        __real_##name(place, value);                                                               \
    }
RELEASES(g_once_init_leave)
RELEASES(g_once_init_leave_pointer)
RELEASES(g_async_queue_push)
RELEASES(g_async_queue_push_front)

static void *received(GAsyncQueue *queue, void *item)
{
    if (item)
        __tsan_acquire(queue);
    return item;
}

WRAP(void *, g_async_queue_pop, GAsyncQueue *queue)
{
    return received(queue, __real_g_async_queue_pop(queue));
}

WRAP(void *, g_async_queue_try_pop, GAsyncQueue *queue)
{
    return received(queue, __real_g_async_queue_try_pop(queue));
}

WRAP(void *, g_async_queue_timeout_pop, GAsyncQueue *queue, guint64 time)
{
    return received(queue, __real_g_async_queue_timeout_pop(queue, time));
}

/* A pool's tasks follow their push and come before its end, but are in no order among themselves.
 */
typedef struct Pool {
    GFunc run;
    void *data;
} Pool;

static void run_task(void *task, void *data)
{
    Pool *pool = data;
    __tsan_acquire(&pool->run);
    pool->run(task, pool->data);
    __tsan_release(&pool->data);
}

WRAP(GThreadPool *, g_thread_pool_new, GFunc run, void *data, int threads, gboolean is_exclusive,
     GError **error)
{
    Pool *pool = g_memdup2(&(Pool){ run, data }, sizeof *pool);
    return __real_g_thread_pool_new(run_task, pool, threads, is_exclusive, error);
}

WRAP(gboolean, g_thread_pool_push, GThreadPool *threads, void *task, GError **error)
{
    __tsan_release(&((Pool *)threads->user_data)->run);
    return __real_g_thread_pool_push(threads, task, error);
}

WRAP(void, g_thread_pool_free, GThreadPool *threads, gboolean at_once, gboolean waits)
{
    Pool *pool = threads->user_data;
    __real_g_thread_pool_free(threads, at_once, waits);
    __tsan_acquire(&pool->data);
    if (waits)
        g_free(pool);
}

static _Thread_local GDestroyNotify clear_box;

static void clear_last(void *box)
{
    __tsan_acquire(box);
    if (clear_box)
        clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear)
{
    __tsan_release(box);
    clear_box = clear;
    __real_g_atomic_rc_box_release_full(box, clear_last);
}

/* DuckDB ends a query, and frees a scan's state, only after its callbacks have returned. Those stay
 * in no order among themselves. */

static char returned;
static void *_Atomic callbacks[8];

#define RELAY(slot)                                                                                \
    static void relay##slot(void *info, void *input, void *output)                                 \
    {                                                                                              \
        void *callback = atomic_load_explicit(&callbacks[slot], memory_order_relaxed);             \
        ((typeof(relay##slot) *)callback)(info, input, output);                                    \
        __tsan_release(&returned);                                                                 \
    }
#define EACH_SLOT(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
#define LISTED(slot) relay##slot,
EACH_SLOT(RELAY)

static void *relay_for(void *callback)
{
    static void *const relays[] = { EACH_SLOT(LISTED) };
    for (size_t slot = 0; slot < G_N_ELEMENTS(relays); slot++) {
        void *held = NULL;
        if (atomic_compare_exchange_strong(&callbacks[slot], &held, callback) || held == callback)
            return relays[slot];
    }
    g_error("DuckDB has more callbacks than there are relays");
}

#define CALLS_BACK(name, Function, Callback)                                                       \
    WRAP(void, name, Function function, Callback callback)                                         \
    {                                                                                              \
        __real_##name(function, relay_for(callback));                                              \
    }
CALLS_BACK(duckdb_table_function_set_function, duckdb_table_function, duckdb_table_function_t)
CALLS_BACK(duckdb_scalar_function_set_function, duckdb_scalar_function, duckdb_scalar_function_t)

static _Atomic duckdb_delete_callback_t free_state; /* all scans have the same */

static void free_after_callbacks(void *state)
{
    __tsan_acquire(&returned);
    atomic_load_explicit(&free_state, memory_order_relaxed)(state);
    __tsan_release(&returned);
}

WRAP(void, duckdb_init_set_init_data, duckdb_init_info info, void *state,
     duckdb_delete_callback_t destroy)
{
    atomic_store_explicit(&free_state, destroy, memory_order_relaxed);
    __tsan_release(state);
    __real_duckdb_init_set_init_data(info, state, free_after_callbacks);
}

/* And it starts a scan only after its state is made. */
WRAP(void *, duckdb_function_get_init_data, duckdb_function_info info)
{
    void *state = __real_duckdb_function_get_init_data(info);
    __tsan_acquire(state);
    return state;
}

WRAP(void, duckdb_disconnect, duckdb_connection *connection)
{
    __real_duckdb_disconnect(connection);
    __tsan_acquire(&returned);
}

/* Our own work on memory. */

#define COPIES(name)                                                                               \
    WRAP(void *, name, void *to, void *from, size_t size)                                          \
    {                                                                                              \
        __tsan_read_range(from, size);                                                             \
        __tsan_write_range(to, size);                                                              \
        return __real_##name(to, from, size);                                                      \
    }
COPIES(memcpy)
COPIES(memmove)

WRAP(void *, memset, void *to, int byte, size_t size)
{
    __tsan_write_range(to, size);
    return __real_memset(to, byte, size);
}

WRAP(void, g_free, void *memory)
{
    enum { MOST_CHECKED = 64 << 10 }; /* the rest of a large block is seldom touched */
    __tsan_write_range(memory, MIN(malloc_usable_size(memory), MOST_CHECKED));
    __real_g_free(memory);
}

/* For a function whose first argument is the container, and whose arguments and result are words.
 */
#define TOUCHES(access, name)                                                                      \
    WRAP(void *, name, void *container, void *b, void *c, void *d)                                 \
    {                                                                                              \
        access(container, 1);                                                                      \
        return __real_##name(container, b, c, d);                                                  \
    }
#define READS(name) TOUCHES(__tsan_read_range, name)
#define CHANGES(name) TOUCHES(__tsan_write_range, name)
READS(g_hash_table_lookup)
READS(g_hash_table_lookup_extended)
READS(g_hash_table_contains)
READS(g_hash_table_size)
CHANGES(g_hash_table_insert)
CHANGES(g_hash_table_add)
CHANGES(g_hash_table_remove)
CHANGES(g_hash_table_remove_all)
CHANGES(g_hash_table_foreach_remove)
CHANGES(g_ptr_array_add)
CHANGES(g_ptr_array_remove_fast)
CHANGES(g_queue_push_head)
CHANGES(g_queue_push_tail)
CHANGES(g_queue_pop_head)
CHANGES(g_queue_pop_tail)
CHANGES(g_queue_remove)
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
