/* connect/client.c: a session's settings, views and stored values, shared by its calls. */
#include "connect/client.h"

#include "bind/routine.h"
#include "bind/settings.h"
#include "connect/cache.h"
#include "connect/stream.h"
#include "duck/duck.h"

/* A call's arena, with a count of what refers into it. */
typedef struct Hold {
    Arena *arena;
} Hold;

typedef struct Held {
    Hold *hold;
    void *value;
} Held;

struct Client {
    char *id, *incarnation;
    Arena *arena;
    Streams *streams;
    GMutex lock;        /* over the rest */
    Session *session;   /* in an arena of its own; its views are in `views` */
    GHashTable *views;  /* a name in lower case to a Held TemporaryView */
    GHashTable *stored; /* a key to a Held value */
    GHashTable *operations;
    GSList *running; /* of OpenRequest */
    int64_t last_active;
    bool closed;
};

typedef struct OpenRequest {
    Request request;
    Hold *hold;
    Arena *during;  /* is freed when the call ends, whatever keeps its arena */
    Session *start; /* as the call found it */
    VEC(Held) views;
    Names tags;
} OpenRequest;

static void hold_clear(void *hold)
{
    arena_free(((Hold *)hold)->arena);
}

static void hold_release(void *hold)
{
    g_atomic_rc_box_release_full(hold, hold_clear);
}

static void hold_until(Arena *holder, Hold *hold)
{
    arena_own(holder, g_atomic_rc_box_acquire(hold), hold_release);
}

static void held_free(void *held)
{
    hold_release(((Held *)held)->hold);
    g_free(held);
}

static GHashTable *held_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, held_free);
}

/* Without a value, removes the key. Letting go of the old value may wait for a thread that needs
 * the client's lock, so that is left to the end of `afterwards`. */
static void held_table_set(Arena *afterwards, GHashTable *table, const char *key, Held held)
{
    const Held *old = g_hash_table_lookup(table, key);
    if (old)
        hold_until(afterwards, old->hold);
    if (held.value) {
        held.hold = g_atomic_rc_box_acquire(held.hold);
        g_hash_table_insert(table, g_strdup(key), g_memdup2(&held, sizeof held));
    } else {
        g_hash_table_remove(table, key);
    }
}

/* A fork that points into nothing of its parent's. */
static Session *session_detach(Arena *arena, const Session *parent)
{
    Session *session = session_fork(arena, parent);
    session->current_catalog = arena_strdup(arena, parent->current_catalog);
    session->current_schema = arena_strdup(arena, parent->current_schema);
    session->user = arena_strdup(arena, parent->user);
    const Options lists[] = { session->conf, session->functions };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        EACH (item, lists[i])
            *item = (Option){ arena_strdup(arena, item->key), arena_strdup(arena, item->value) };
    return session;
}

Client *client_new(const ServerOptions *server, const char *user, const char *id)
{
    Client *client = g_atomic_rc_box_new(Client);
    *client = (Client){ g_strdup(id),
                        g_uuid_string_random(),
                        arena_new(),
                        .session = session_detach(arena_new(), server->session),
                        .views = held_table_new(),
                        .stored = held_table_new(),
                        .operations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .last_active = g_get_monotonic_time() };
    settings_hand_over(client->session, user);
    client->streams = streams_new(client->arena);
    if (!server->pipeline) /* whose SQL files call the functions that its Python registers */
        client->session->routines = routines_new(client->arena);
    return client;
}

Client *client_ref(Client *client)
{
    return g_atomic_rc_box_acquire(client);
}

static void client_clear(void *data)
{
    Client *client = data;
    g_hash_table_unref(client->stored);
    g_hash_table_unref(client->views);
    g_hash_table_unref(client->operations);
    arena_free(client->session->arena);
    arena_free(client->arena);
    g_free(client->id);
    g_free(client->incarnation);
}

void client_unref(Client *client)
{
    g_atomic_rc_box_release_full(client, client_clear);
}

void client_close(Client *client)
{
    g_autoptr(Arena) arena = arena_new();
    streams_close(client->streams);
    client_interrupt(arena, client, NULL, NULL);
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    client->closed = true;
    OWN(arena, client->stored, g_hash_table_unref);
    client->stored = held_table_new();
}

const char *client_id(const Client *client)
{
    return client->id;
}

const char *client_incarnation(const Client *client)
{
    return client->incarnation;
}

Streams *client_streams(const Client *client)
{
    return client->streams;
}

void client_store(Client *client, const char *key, Arena *arena, void *value, Arena *holder)
{
    g_autoptr(Arena) afterwards = arena_new();
    Hold *hold = OWN(afterwards, g_atomic_rc_box_new(Hold), hold_release);
    hold->arena = arena;
    if (holder)
        hold_until(holder, hold);
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    if (!client->closed)
        held_table_set(afterwards, client->stored, key, (Held){ hold, value });
}

int64_t client_idle_time(Client *client)
{
    if (streams_are_active(client->streams))
        return 0;
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    return client->running ? 0 : g_get_monotonic_time() - client->last_active;
}

Request *request_new(const ServerOptions *server, RpcCall *call)
{
    Arena *arena = arena_new();
    upb_Arena *messages = OWN(arena, upb_Arena_New(), upb_Arena_Free);
    OpenRequest *open = NEW(arena, OpenRequest, { arena, messages, .server = server, .call = call },
                            g_atomic_rc_box_new(Hold), arena_new());
    open->hold->arena = arena;
    return &open->request;
}

static void cancel_queries(void *duck)
{
    duck_cancel(duck);
}

void request_join(Request *request, Client *client)
{
    OpenRequest *open = (OpenRequest *)request;
    Arena *arena = request->arena;
    request->client = OWN(open->during, client_ref(client), client_unref);
    g_mutex_lock(&client->lock);
    open->start = session_detach(arena, client->session);
    GHashTableIter views;
    g_hash_table_iter_init(&views, client->views);
    for (Held *view; g_hash_table_iter_next(&views, NULL, (void **)&view);) {
        hold_until(open->during, view->hold);
        PUSH(arena, open->views, *view);
        PUSH(arena, open->start->views, *(TemporaryView *)view->value);
    }
    request->session = session_fork(arena, open->start);
    request->session->duck = duck_fork(arena, open->start->duck);
    request->session->frames = (FrameHook){ cache_replace, request };
    client->running = g_slist_prepend(client->running, open);
    g_mutex_unlock(&client->lock);
    rpc_on_cancel(request->call, cancel_queries, request->session->duck);
}

static void commit_views(OpenRequest *open)
{
    Arena *arena = open->request.arena;
    GHashTable *views = open->request.client->views, *gone = arena_string_table(open->during);
    EACH (view, open->start->views)
        g_hash_table_insert(gone, (char *)view->name, view->query);
    VEC(const TemporaryView *) made = { 0 };
    EACH (view, open->request.session->views) {
        if (g_hash_table_lookup(gone, view->name) == view->query)
            g_hash_table_remove(gone, view->name);
        else
            PUSH(arena, made, view);
    }
    GHashTableIter names;
    g_hash_table_iter_init(&names, gone);
    for (const char *name; g_hash_table_iter_next(&names, (void **)&name, NULL);)
        held_table_set(open->during, views, arena_lower(arena, name), (Held){ 0 });
    EACH (view, made)
        held_table_set(open->during, views, arena_lower(arena, (*view)->name),
                       (Held){ open->hold, arena_copy(arena, *view, sizeof **view) });
}

/* Only what the call changed is taken over, since others may have changed the rest meanwhile. */
static Options merge_changes(Arena *arena, Options now, Options start, Options end)
{
    Options merged = { 0 };
    EACH (item, now)
        if (options_get(end, item->key) || !options_get(start, item->key))
            PUSH(arena, merged, *item);
    EACH (item, end)
        if (item->value != options_get(start, item->key))
            options_set(arena, &merged, item->key, item->value);
    return merged;
}

static void commit_settings(Session *next, const Session *start, const Session *end)
{
    next->conf = merge_changes(next->arena, next->conf, start->conf, end->conf);
    next->functions = merge_changes(next->arena, next->functions, start->functions, end->functions);
    if (end->current_schema != start->current_schema ||
        end->current_catalog != start->current_catalog) {
        next->current_catalog = end->current_catalog;
        next->current_schema = end->current_schema;
    }
    next->ansi = end->ansi != start->ansi ? end->ansi : next->ansi;
    next->zone = end->zone != start->zone ? end->zone : next->zone;
}

void request_commit(Request *request)
{
    OpenRequest *open = (OpenRequest *)request;
    Client *client = request->client;
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    commit_views(open);
    Session *next = session_fork(open->during, client->session);
    commit_settings(next, open->start, request->session);
    OWN(open->during, client->session->arena, arena_free);
    client->session = session_detach(arena_new(), next);
}

void request_leave(Request *request)
{
    Client *client = request->client;
    rpc_on_cancel(request->call, NULL, NULL);
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    client->running = g_slist_remove(client->running, request);
    client->last_active = g_get_monotonic_time();
}

void request_end(Request *request)
{
    OpenRequest *open = (OpenRequest *)request;
    request->call = NULL;
    Arena *during = open->during;
    hold_release(open->hold);
    arena_free(during);
}

/* What is kept may go on to use the call's session, and so its views. */
static void pin_views(const OpenRequest *open)
{
    EACH (view, open->views)
        hold_until(open->request.arena, view->hold);
}

void request_keep(Request *request, Arena *holder)
{
    pin_views((OpenRequest *)request);
    hold_until(holder, ((OpenRequest *)request)->hold);
}

const TemporaryView *request_pin_view(Request *request, const char *name)
{
    EACH (view, ((OpenRequest *)request)->views)
        if (name_equal(((TemporaryView *)view->value)->name, name))
            hold_until(request->arena, view->hold);
    return temporary_view_find(request->session, (Names){ &name, 1 });
}

void request_store(Request *request, const char *key, void *value)
{
    const OpenRequest *open = (OpenRequest *)request;
    Client *client = request->client;
    if (value)
        pin_views(open);
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    if (!client->closed)
        held_table_set(open->during, client->stored, key, (Held){ open->hold, value });
}

void *request_stored(Request *request, const char *key)
{
    G_MUTEX_AUTO_LOCK(&request->client->lock, locked);
    const Held *held = g_hash_table_lookup(request->client->stored, key);
    if (held && held->hold->arena != request->arena)
        hold_until(request->arena, held->hold);
    return held ? held->value : NULL;
}

Names request_stored_keys(Request *request, const char *prefix)
{
    G_MUTEX_AUTO_LOCK(&request->client->lock, locked);
    Names keys = { 0 };
    GHashTableIter stored;
    g_hash_table_iter_init(&stored, request->client->stored);
    for (const char *key; g_hash_table_iter_next(&stored, (void **)&key, NULL);)
        if (g_str_has_prefix(key, prefix))
            PUSH(request->arena, keys, arena_strdup(request->arena, key));
    names_sort(keys);
    return keys;
}

bool request_is_cancelled(const Request *request)
{
    return duck_is_cancelled(request->session->duck);
}

bool request_name_operation(Request *request, const char *id, Names tags, Error *err)
{
    G_MUTEX_AUTO_LOCK(&request->client->lock, locked);
    if (!g_hash_table_add(request->client->operations, g_strdup(id)))
        return fail(err, "INVALID_HANDLE.OPERATION_ALREADY_EXISTS", NOWHERE,
                    "the operation %s was begun before", id);
    request->operation = id;
    ((OpenRequest *)request)->tags = tags;
    return true;
}

Names client_interrupt(Arena *arena, Client *client, const char *id, const char *tag)
{
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    Names ids = { 0 };
    for (const GSList *link = client->running; link; link = link->next) {
        const OpenRequest *open = link->data;
        const char *operation = open->request.operation;
        if (!operation || (id && strcmp(id, operation) != 0) ||
            (tag && names_find(open->tags, tag) < 0))
            continue;
        duck_cancel(open->request.session->duck);
        PUSH(arena, ids, arena_strdup(arena, operation));
    }
    return ids;
}

bool client_knows_operation(Client *client, const char *id)
{
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    return g_hash_table_contains(client->operations, id);
}

void client_forget_operation(Client *client, const char *id)
{
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    g_hash_table_remove(client->operations, id);
}
