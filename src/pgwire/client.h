/* pgwire/client.h: one connection to the endpoint, which has a thread of its own. */
#pragma once
#include "duck/duck.h"
#include "pgwire/server.h"
#include "pgwire/settings.h"
#include "pgwire/wire.h"

#define WAY_IN "postgres"

/* Times are in microseconds. */
typedef struct Limits {
    int64_t sign_in, message, idle, idle_with_cursor, statement;
    int connections;
} Limits;

/* What all clients share. */
typedef struct Endpoint {
    PgOptions options;
    Limits limits;
    struct Browsers *browsers;
} Endpoint;

typedef enum Interruption { NOT_INTERRUPTED, BY_REQUEST, BY_TIMEOUT, BY_HANG_UP } Interruption;

typedef struct PgClient {
    PgServer *server;
    const Endpoint *endpoint;
    Arena *arena;
    Wire wire;
    uint32_t id, secret; /* which a request to cancel must give */

    Session *session;
    Settings settings;
    GHashTable *prepared, *portals; /* by name */
    size_t held;                    /* bytes of the texts and parameters of those */
    /* As ReadyForQuery says it. */
    enum { OUTSIDE_TRANSACTION = 'I', IN_TRANSACTION = 'T', IN_FAILED_TRANSACTION = 'E' } status;
    GPtrArray *savepoints;     /* the first is the start of the transaction */
    GHashTable *kept_versions; /* of the tables that a repeatable read has seen */

    GMutex lock;      /* over the rest */
    int64_t deadline; /* of the work in hand; 0 between statements */
    Duck *running;
    Interruption interruption;
} PgClient;

/* server.c */

/* Counts a client that has signed in, if there is room for it. */
[[nodiscard]] bool pgwire_admit(PgClient *client, Error *err);
void pgwire_cancel(PgServer *server, uint32_t id, uint32_t secret);

/* sign_in.c: from the first byte to a session. False without an error if there is nothing to say.
 */
[[nodiscard]] bool pg_client_sign_in(PgClient *client, Error *err);

/* scram.c: has the client prove that it knows the user's password. */
[[nodiscard]] bool pg_client_authenticate(PgClient *client, const char *user, int64_t deadline,
                                          Error *err);

/* messages.c: answers a client that has signed in, until it leaves or must be dropped. */
void pg_client_converse(PgClient *client, Error *err);

/* client.c */

/* Takes over the socket. */
PgClient *pg_client_new(PgServer *server, const Endpoint *endpoint, int socket);
void pg_client_serve(PgClient *client);
void pg_client_free(PgClient *client);

/* A statement's time runs from the last call of the first. The second says in `err` why it was
 * interrupted. */
void pg_client_begin_work(PgClient *client);
void pg_client_end_work(PgClient *client, Error *err);
/* Names what an interruption cancels, or NULL. Gives what it named before. */
Duck *pg_client_watch(PgClient *client, Duck *running);
/* From any thread. It does nothing between statements. */
void pg_client_interrupt(PgClient *client, Interruption why);
/* Interrupts a statement whose time is up, or whose client has gone. */
void pg_client_check(PgClient *client);

/* For one statement: with the client's settings, and queries that can be cancelled alone. */
[[nodiscard]] Session *pg_client_fork_session(Arena *arena, PgClient *client, Error *err);
