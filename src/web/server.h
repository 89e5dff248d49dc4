/* web/server.h: the web UI, its JSON interface and /metrics, over HTTP. */
#pragma once
#include "job/supervisor.h"
#include "rpc/tls.h"
#include "statement/statement.h"

/* The setting that holds the seconds for which a query may run. */
#define WEB_TIMEOUT_SETTING "lochan.web.query_timeout"

typedef struct Web Web;

typedef struct WebOptions {
    const Session *session; /* each request gets a fork of it, as the user who signed in */
    const char *token;      /* the owner's password */
    StatementHooks statements;
    Supervisor *supervisor;
    const Tls *tls;   /* or NULL */
    const char *name; /* that clients call it by, besides loopback's and the certificate's */
} WebOptions;

/* Serves on threads of its own until the arena is freed, which drops the clients and waits for
 * their queries to stop. `address` is in numbers. Port 0 takes any that is free. */
[[nodiscard]] Web *web_listen(Arena *arena, const WebOptions *options, const char *address,
                              int port, Error *err);
int web_port_number(const Web *web);
