/* pgwire/client.c: a connection's life, and how its statements are interrupted. */
#include "pgwire/client.h"

#include "pgwire/sqlstate.h"

#include <openssl/rand.h>
#include <poll.h>
#include <unistd.h>

PgClient *pg_client_new(PgServer *server, const Endpoint *endpoint, int socket)
{
    Arena *arena = arena_new();
    PgClient *client =
        NEW(arena, PgClient, server, endpoint, arena, .status = OUTSIDE_TRANSACTION,
            .wire = { socket, .patience = endpoint->limits.message, .out = arena_string(arena) });
    if (RAND_bytes((unsigned char *)&client->secret, sizeof client->secret) != 1)
        g_error("there are no random numbers");
    return client;
}

void pg_client_serve(PgClient *client)
{
    g_auto(Error) err = { 0 };
    if (pg_client_sign_in(client, &err))
        pg_client_converse(client, &err);
    if (err.code)
        put_error(client->wire.out, "FATAL", &err);
    wire_finish(&client->wire);
}

void pg_client_free(PgClient *client)
{
    close(client->wire.socket);
    settings_clear(&client->settings);
    arena_free(client->arena);
}

void pg_client_begin_work(PgClient *client)
{
    int64_t limit = settings_statement_time(&client->settings);
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    if (!client->deadline)
        client->interruption = NOT_INTERRUPTED;
    client->deadline = g_get_monotonic_time() + limit;
}

void pg_client_end_work(PgClient *client, Error *err)
{
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    client->deadline = 0;
    if (!err->code || !client->interruption)
        return;
    if (client->interruption != BY_TIMEOUT) {
        fail(err, "OPERATION_CANCELED", NOWHERE, "canceling statement due to user request");
        return;
    }
    fail(err, "STATEMENT_TIMEOUT", NOWHERE, "canceling statement due to statement timeout");
    error_hint(err, "The limit is %g seconds.", settings_statement_time(&client->settings) / 1e6);
}

Duck *pg_client_watch(PgClient *client, Duck *running)
{
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    Duck *before = client->running;
    client->running = running;
    if (running && client->deadline && client->interruption)
        duck_cancel(running);
    return before;
}

void pg_client_interrupt(PgClient *client, Interruption why)
{
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    if (!client->deadline)
        return;
    client->interruption = client->interruption ?: why;
    if (client->running)
        duck_cancel(client->running);
}

void pg_client_check(PgClient *client)
{
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    if (!client->deadline)
        return;
    if (!client->interruption && g_get_monotonic_time() >= client->deadline)
        client->interruption = BY_TIMEOUT;
    else if (poll(&(struct pollfd){ client->wire.socket, POLLRDHUP }, 1, 0) > 0)
        client->interruption = BY_HANG_UP;
    if (client->interruption && client->running)
        duck_cancel(client->running);
}

Session *pg_client_fork_session(Arena *arena, PgClient *client, Error *err)
{
    Session *session = session_fork(arena, client->session);
    session->duck = duck_fork(arena, session->duck);
    if (client->status != OUTSIDE_TRANSACTION && settings_repeat_reads(&client->settings))
        session->kept_versions = client->kept_versions;
    return settings_apply(&client->settings, session, err) ? session : NULL;
}
