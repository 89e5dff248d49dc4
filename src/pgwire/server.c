/* pgwire/server.c: accepts clients, gives each a thread, and holds them to the limits. */
#include "pgwire/client.h"

#include "base/calendar.h"
#include "pgwire/browse.h"
#include "rpc/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_STRANGERS = 256, CHECK_MILLISECONDS = 50 };

#define LIMIT_SETTING "lochan.endpoint."

struct PgServer {
    Endpoint endpoint;
    int socket;
    GThread *acceptor;
    GMutex lock; /* over the rest */
    GCond left;
    GQueue strangers, members; /* clients before and after they sign in, oldest first */
    int threads;
    uint32_t last_id;
};

bool pgwire_admit(PgClient *client, Error *err)
{
    PgServer *server = client->server;
    G_MUTEX_AUTO_LOCK(&server->lock, locked);
    if (server->members.length >= (guint)server->endpoint.limits.connections)
        return fail(err, "TOO_MANY_CONNECTIONS", NOWHERE, "the server has its %d clients already",
                    server->endpoint.limits.connections);
    g_queue_remove(&server->strangers, client);
    g_queue_push_tail(&server->members, client);
    return true;
}

void pgwire_cancel(PgServer *server, uint32_t id, uint32_t secret)
{
    G_MUTEX_AUTO_LOCK(&server->lock, locked);
    for (const GList *link = server->members.head; link; link = link->next) {
        PgClient *client = link->data;
        if (client->id == id && client->secret == secret)
            pg_client_interrupt(client, BY_REQUEST);
    }
}

static void forget(PgServer *server, PgClient *client)
{
    g_queue_remove(&server->strangers, client);
    g_queue_remove(&server->members, client);
    pg_client_free(client);
    server->threads--;
    g_cond_signal(&server->left);
}

static void *serve_client(void *data)
{
    PgClient *client = data;
    PgServer *server = client->server;
    pg_client_serve(client);
    G_MUTEX_AUTO_LOCK(&server->lock, locked);
    forget(server, client);
    return NULL;
}

static void hang_up(void *data, [[maybe_unused]] void *unused)
{
    PgClient *client = data;
    shutdown(client->wire.socket, SHUT_RDWR);
    pg_client_interrupt(client, BY_HANG_UP);
}

/* The oldest stranger makes room, so that connections that say nothing keep nobody out. */
static void welcome(PgServer *server, int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    PgClient *client = pg_client_new(server, &server->endpoint, socket);
    G_MUTEX_AUTO_LOCK(&server->lock, locked);
    if (server->strangers.length >= MOST_STRANGERS)
        hang_up(g_queue_pop_head(&server->strangers), NULL);
    client->id = server->last_id = server->last_id % G_MAXINT + 1;
    g_queue_push_tail(&server->strangers, client);
    server->threads++;
    GThread *thread = g_thread_try_new("pg-client", serve_client, client, NULL);
    if (thread)
        g_thread_unref(thread);
    else
        forget(server, client);
}

/* Says whether there are any. */
static bool check_clients(PgServer *server)
{
    G_MUTEX_AUTO_LOCK(&server->lock, locked);
    for (const GList *link = server->members.head; link; link = link->next)
        pg_client_check(link->data);
    return server->threads;
}

static void *accept_clients(void *data)
{
    PgServer *server = data;
    for (;;) {
        poll(&(struct pollfd){ server->socket, POLLIN }, 1,
             check_clients(server) ? CHECK_MILLISECONDS : -1);
        int socket = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (socket >= 0)
            welcome(server, socket);
        else if (errno == EINVAL) /* it was shut down */
            return NULL;
        else if (errno != EAGAIN)
            g_usleep(CHECK_MILLISECONDS * MICROS_PER_MILLI);
    }
}

static void stop(PgServer *server)
{
    shutdown(server->socket, SHUT_RDWR);
    g_thread_join(server->acceptor);
    close(server->socket);
    G_MUTEX_AUTO_LOCK(&server->lock, locked);
    while (server->threads) {
        g_queue_foreach(&server->strangers, hang_up, NULL);
        g_queue_foreach(&server->members, hang_up, NULL);
        g_cond_wait_until(&server->left, &server->lock,
                          g_get_monotonic_time() + CHECK_MILLISECONDS * MICROS_PER_MILLI);
    }
}

static bool read_limit(Arena *arena, Option setting, Limits *limits, Error *err)
{
    Names names = VEC_OF(arena, Names, "sign_in_timeout", "message_timeout", "idle_timeout",
                         "cursor_timeout", "statement_timeout", "max_connections");
    int64_t *times[] = { &limits->sign_in, &limits->message, &limits->idle,
                         &limits->idle_with_cursor, &limits->statement };
    int index = names_find(names, setting.key + strlen(LIMIT_SETTING));
    if (index < 0) {
        fail(err, "INVALID_CONF_VALUE", NOWHERE, "there is no setting %s", setting.key);
        return error_hint(err, "The endpoint has %s.", names_join(arena, names, ", "));
    }
    if (index < (int)G_N_ELEMENTS(times))
        return (settings_parse_time(setting.value, times[index]) && *times[index] &&
                !g_ascii_isdigit(strchr(setting.value, 0)[-1])) ||
               fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s must be a time such as 30s or 10min",
                    setting.key);
    guint64 count;
    if (!g_ascii_string_to_unsigned(setting.value, 10, 1, 10000, &count, NULL))
        return fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s must be from 1 to 10000", setting.key);
    limits->connections = count;
    return true;
}

PgServer *pgwire_listen(Arena *arena, const PgOptions *options, const char *host, int port,
                        Error *err)
{
    Limits limits = { .sign_in = 10 * MICROS_PER_SECOND,
                      .message = 30 * MICROS_PER_SECOND,
                      .idle = 8 * MICROS_PER_HOUR,
                      .idle_with_cursor = 10 * MICROS_PER_MINUTE,
                      .statement = 5 * MICROS_PER_MINUTE,
                      .connections = 200 };
    EACH (setting, options->session->conf)
        if (g_str_has_prefix(setting->key, LIMIT_SETTING) &&
            !read_limit(arena, *setting, &limits, err))
            return NULL;
    int socket = socket_listen(arena, host, port, err);
    if (socket < 0)
        return NULL;
    fcntl(socket, F_SETFL, O_NONBLOCK);
    PgServer *server = NEW(arena, PgServer, { *options, limits, browsers_new(arena) }, socket);
    server->acceptor = g_thread_new("pg-accept", accept_clients, server);
    return OWN(arena, server, stop);
}

int pgwire_port(const PgServer *server)
{
    return socket_port(server->socket);
}
