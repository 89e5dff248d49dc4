/* pgwire/server.h: the read-only SQL endpoint, which speaks PostgreSQL's protocol. */
#pragma once
#include "statement/statement.h"

typedef struct PgServer PgServer;

typedef struct PgOptions {
    const Session *session; /* each client gets a fork of it, as the user who signed in */
    const char *token;      /* the owner's password */
    StatementHooks statements;
    const struct Tls *tls; /* or NULL. With it every client must use TLS; block SIGPIPE then */
} PgOptions;

/* Serves on threads of its own until the arena is freed, which drops the clients and waits for
 * their queries to stop. Port 0 takes any that is free. */
[[nodiscard]] PgServer *pgwire_listen(Arena *arena, const PgOptions *options, const char *host,
                                      int port, Error *err);
int pgwire_port(const PgServer *server);
