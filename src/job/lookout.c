/* job/lookout.c: queues alarms, and sends each unless its topic was sent lately. */
#include "job/lookout.h"

#include "store/store.h"

#define PATROL_PERIOD (G_TIME_SPAN_SECOND / 4)

typedef struct Raised {
    Arena *arena;
    const Notification *to;
    const char *topic;
    Alarm alarm;
} Raised;

struct Lookout {
    Watched watched;
    Notifications notifications;
    const Catalog *catalog; /* NULL if there are none */
    int64_t started;
    bool *has_overrun; /* for each of them */
    void (*patrol)(void *data);
    void *data;
    GAsyncQueue *raised; /* ends with the lookout itself */
    GThread *thread;
};

const char *duration_text(Arena *arena, int64_t micros)
{
    if (micros < 2 * G_TIME_SPAN_MINUTE)
        return arena_printf(arena, "%.3g s", (double)micros / G_TIME_SPAN_SECOND);
    return micros < 2 * G_TIME_SPAN_HOUR
               ? arena_printf(arena, "%.0f min", (double)micros / G_TIME_SPAN_MINUTE)
               : arena_printf(arena, "%.1f h", (double)micros / G_TIME_SPAN_HOUR);
}

Lookout *lookout_new(Arena *arena, Watched watched, Error *err)
{
    const char *home = catalog_default_home(arena);
    Notifications all;
    if (!notifications_load(arena, watched.folder, home, &all, err))
        return NULL;
    Lookout *lookout = NEW(arena, Lookout, watched, .started = g_get_monotonic_time(),
                           .has_overrun = NEW_ARRAY(arena, bool, all.len),
                           .raised = OWN(arena, g_async_queue_new(), g_async_queue_unref));
    EACH (each, all) {
        if (watched.job_folder &&
            (g_str_equal(store_parent(arena, each->file), home) ||
             g_str_equal(each->file, notifications_file(arena, watched.job_folder))))
            each->on_failure = false;
        if (!each->only.len || names_find(each->only, watched.name) >= 0)
            PUSH(arena, lookout->notifications, *each);
    }
    return !lookout->notifications.len || (lookout->catalog = catalog_open(arena, home, err))
               ? lookout
               : NULL;
}

Notifications lookout_notifications(const Lookout *lookout)
{
    return lookout->notifications;
}

void lookout_raise(Lookout *lookout, const Notification *to, const char *topic, Alarm alarm)
{
    Arena *arena = arena_new();
    Watched watched = lookout->watched;
    Options facts =
        VEC_OF(arena, Options, { watched.kind, watched.name }, { "run_id", watched.run_id },
               { "lakehouse", catalog_home(lookout->catalog) });
    EACH (fact, alarm.facts)
        PUSH(arena, facts, (Option){ fact->key, arena_strdup(arena, fact->value) });
    const char *text = arena_printf(arena, "The %s %s %s", watched.kind, watched.name, alarm.text);
    g_async_queue_push(lookout->raised,
                       NEW(arena, Raised, arena, to, arena_strdup(arena, topic),
                           { alarm.event, text, facts, arena_strdup(arena, alarm.message) }));
}

void lookout_raise_failure(Lookout *lookout, const char *text, Options facts, const char *message)
{
    EACH (to, lookout->notifications)
        if (to->on_failure)
            lookout_raise(lookout, to, NULL, (Alarm){ "failure", text, facts, message });
}

/* The file whose time says when the topic was last sent. */
static const char *stamp_of(const Lookout *lookout, const Raised *raised)
{
    Arena *arena = raised->arena;
    const char *key = arena_printf(arena, "%s\n%s\n%s", notification_label(arena, raised->to),
                                   raised->alarm.event, raised->topic);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return arena_printf(arena, "%s/notified/%.32s", catalog_home(lookout->catalog), digest);
}

static bool send_unless_repeated(const Lookout *lookout, const Raised *raised, Error *err)
{
    const char *stamp = raised->topic ? stamp_of(lookout, raised) : NULL;
    g_auto(Error) never_sent = { 0 };
    StoreEntry last;
    if (stamp && store_stat(stamp, &last, &never_sent) &&
        g_get_real_time() - last.modified < raised->to->repeat_after)
        return true;
    return notification_send(lookout->catalog, raised->to, raised->alarm, err) &&
           (!stamp || store_overwrite(stamp, "\n", 1, false, err));
}

static void check_overrun(Lookout *lookout)
{
    g_autoptr(Arena) arena = arena_new();
    int64_t taken = g_get_monotonic_time() - lookout->started;
    for (int i = 0; i < lookout->notifications.len && !lookout->watched.is_endless; i++) {
        const Notification *to = &lookout->notifications.items[i];
        if (!to->overrun_after || taken < to->overrun_after || lookout->has_overrun[i])
            continue;
        lookout->has_overrun[i] = true;
        const char *text = arena_printf(arena, "has run for more than %s",
                                        duration_text(arena, to->overrun_after));
        lookout_raise(lookout, to, NULL, (Alarm){ "overrun", text });
    }
}

static void send_raised(const Lookout *lookout, const Raised *raised)
{
    g_auto(Error) err = { 0 };
    if (!send_unless_repeated(lookout, raised, &err))
        notice("%s", err.message);
    arena_free(raised->arena);
}

static void *keep_watch(void *data)
{
    Lookout *lookout = data;
    for (void *next;
         (next = g_async_queue_timeout_pop(lookout->raised, PATROL_PERIOD)) != lookout;) {
        if (next)
            send_raised(lookout, next);
        check_overrun(lookout);
        if (lookout->patrol)
            lookout->patrol(lookout->data);
    }
    return NULL;
}

void lookout_start(Lookout *lookout, void (*patrol)(void *data), void *data)
{
    lookout->patrol = patrol;
    lookout->data = data;
    if (lookout->notifications.len)
        lookout->thread = g_thread_new("lookout", keep_watch, lookout);
}

void lookout_finish(Lookout *lookout)
{
    if (lookout->thread) {
        g_async_queue_push(lookout->raised, lookout);
        g_thread_join(g_steal_pointer(&lookout->thread));
    }
    check_overrun(lookout);
    for (const Raised *raised; (raised = g_async_queue_try_pop(lookout->raised));)
        send_raised(lookout, raised);
}
