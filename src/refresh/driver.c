/* The loop of a flow: a batch, upkeep of what it wrote, and sleep until an input wakes it. */
#include "refresh/driver.h"

#include "catalog/erasures.h"
#include "delta/transaction.h"
#include "duck/duck.h"
#include "refresh/followed.h"
#include "write/state.h"

/* In microseconds. */
enum {
    FIRST_RETRY = G_USEC_PER_SEC / 10,
    CANCEL_CHECK = G_USEC_PER_SEC / 10,
    LONGEST_PAUSE = 60 * G_USEC_PER_SEC,
};

struct Driver {
    Flow flow;
    Trigger trigger;
    DriverHooks hooks;
    Waker *waker;
    int failures;    /* in a row */
    int64_t erasure; /* the last before the cache was filled */

    GMutex lock; /* over the rest */
    GCond changed;
    bool stopped, ended, hurried;
    int64_t asked, answered; /* calls of driver_await_input */
};

static void release_driver(Driver *driver)
{
    g_cond_clear(&driver->changed);
    g_mutex_clear(&driver->lock);
}

Driver *driver_new(Arena *arena, const Flow *flow, Trigger trigger, DriverHooks hooks)
{
    Driver *driver = NEW(arena, Driver, *flow, trigger, hooks, waker_new(arena));
    driver->flow.unlimited |= trigger.kind == TRIGGER_ONCE;
    g_mutex_init(&driver->lock);
    g_cond_init(&driver->changed);
    return OWN(arena, driver, release_driver);
}

void driver_stop(Driver *driver)
{
    G_MUTEX_AUTO_LOCK(&driver->lock, locked);
    driver->stopped = true;
    g_cond_broadcast(&driver->changed);
    waker_wake(driver->waker);
}

bool driver_has_ended(Driver *driver)
{
    G_MUTEX_AUTO_LOCK(&driver->lock, locked);
    return driver->ended;
}

bool driver_await_input(Driver *driver, bool hurry, const Duck *caller, Error *err)
{
    G_MUTEX_AUTO_LOCK(&driver->lock, locked);
    int64_t turn = ++driver->asked;
    waker_wake(driver->waker);
    driver->hurried |= hurry;
    g_cond_broadcast(&driver->changed);
    while (driver->answered < turn && !driver->ended && !duck_is_cancelled(caller))
        g_cond_wait_until(&driver->changed, &driver->lock, g_get_monotonic_time() + CANCEL_CHECK);
    return duck_check_cancelled(caller, err);
}

/* False if the driver is stopped. Else gives the calls that the next batch can answer. */
static bool pause_until(Driver *driver, int64_t time, int64_t *asked)
{
    G_MUTEX_AUTO_LOCK(&driver->lock, locked);
    while (!driver->stopped && !driver->hurried && g_get_monotonic_time() < time)
        g_cond_wait_until(&driver->changed, &driver->lock, time);
    *asked = driver->asked;
    driver->flow.is_awaited = driver->asked > driver->answered;
    return !driver->stopped;
}

static void await_input(Driver *driver, int64_t asked)
{
    g_mutex_lock(&driver->lock);
    driver->answered = asked;
    g_cond_broadcast(&driver->changed);
    g_mutex_unlock(&driver->lock);
    waker_sleep(driver->waker);
}

static bool awaits_files(const Error *err)
{
    return error_is(err, "CF_EMPTY_DIR_FOR_SCHEMA_INFERENCE");
}

static bool may_pass(const Error *err)
{
    static const char *const codes[] = {
        "IO_ERROR",      "PATH_NOT_FOUND",    "FAILED_READ_FILE",      "OUT_OF_MEMORY",
        "CATALOG_ERROR", "KAFKA_UNREACHABLE", "KAFKA_DELIVERY_FAILED", "KAFKA_ERROR"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (error_is(err, codes[i]))
            return true;
    return delta_is_conflict(err);
}

/* How long to wait before trying again, as the hook is told; or -1 to give up. */
static int64_t retry_delay(Driver *driver, const Error *err)
{
    if (driver->trigger.kind != TRIGGER_ON_INPUT)
        return -1;
    if (awaits_files(err))
        return 0;
    if (!may_pass(err) || driver->failures >= driver->trigger.retries)
        return -1;
    int doublings = MIN(driver->failures, 16);
    driver->failures++;
    return MIN((int64_t)FIRST_RETRY << doublings, LONGEST_PAUSE);
}

/* A view rests for as long as it has worked, which leaves the cores to the streams. */
static int64_t next_start(const Driver *driver, int64_t start)
{
    int64_t now = g_get_monotonic_time();
    if (driver->trigger.kind != TRIGGER_ON_INPUT)
        return 0;
    if (driver->trigger.interval || driver->flow.kind != FLOW_MATERIALIZED_VIEW)
        return start + driver->trigger.interval;
    return now + MIN(now - start, LONGEST_PAUSE);
}

static FlowResult *run_batch(Driver *driver, Arena *arena, Error *err)
{
    DriverHooks hooks = driver->hooks;
    const Catalog *catalog = driver->flow.session->catalog;
    g_autoptr(Arena) held = arena_new();
    if (!erasures_hold(held, catalog, HOLD_BATCH, err))
        return NULL;
    int64_t erasure = erasures_generation(catalog);
    if (erasure != driver->erasure) {
        cache_drop(driver->flow.cache);
        if (!state_recheck_files(driver->flow.location, err))
            return NULL;
    }
    driver->erasure = erasure;
    cache_sweep(driver->flow.cache); /* not sooner, since what was dropped still wakes the flow */
    FlowResult *result = hooks.run_batch ? hooks.run_batch(hooks.data, arena, &driver->flow, err)
                                         : flow_run(arena, &driver->flow, NULL, err);
    if (result) {
        driver->failures = 0;
        driver->flow.full_refresh = false;
    }
    return result;
}

static bool run_batches(Driver *driver, Error *err)
{
    for (int64_t due = 0, asked; pause_until(driver, due, &asked);) {
        g_autoptr(Arena) arena = arena_new();
        int64_t start = g_get_monotonic_time();
        const FlowResult *result = run_batch(driver, arena, err);
        if (result) {
            if (!result->runs_again && driver->trigger.kind != TRIGGER_ON_INPUT)
                return true;
            due = result->committed ? next_start(driver, start) : 0;
            followed_after_batch(driver->flow.followed, result);
        } else {
            int64_t delay = retry_delay(driver, err);
            if (delay < 0)
                return false;
            if (driver->hooks.stalled)
                driver->hooks.stalled(driver->hooks.data, err, delay);
            error_clear(err);
            due = g_get_monotonic_time() + delay;
            if (delay)
                continue;
        }
        if (result && result->runs_again)
            continue;
        g_clear_pointer(&arena, arena_free);
        await_input(driver, asked);
    }
    return true;
}

bool driver_run(Driver *driver, Error *err)
{
    Arena *arena = arena_new();
    Waker *waker = driver->trigger.kind == TRIGGER_ON_INPUT ? driver->waker : NULL;
    driver->flow.followed = followed_new(arena, driver->flow.session, waker);
    driver->flow.cache = cache_new(arena, waker);
    bool done = run_batches(driver, err);
    arena_free(arena);

    G_MUTEX_AUTO_LOCK(&driver->lock, locked);
    driver->ended = true;
    g_cond_broadcast(&driver->changed);
    if (driver->stopped)
        error_clear(err);
    return done || driver->stopped;
}
