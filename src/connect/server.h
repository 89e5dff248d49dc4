/* connect/server.h: the Spark Connect server. */
#pragma once
#include "connect/python.h"
#include "statement/statement.h"

typedef struct Server Server;

typedef struct ServerOptions {
    const Session *session; /* each client starts with a fork of it */
    const char *token;      /* that every call must carry; a private server makes its own */
    StatementHooks statements;
    TableHook tables; /* for every call's binder, on the call's thread; may be empty */
    FileHook files;   /* the same */
    const Interpreter *interpreter; /* runs clients' functions */
    struct Declarations *pipeline;  /* the pipeline that is being declared, or NULL */
    const struct Tls *tls;          /* or NULL */
    /* The server's own: */
    const char *url;
    struct Declarations *paused; /* in place of `pipeline`, while the function of a sink runs */
} ServerOptions;

/* Both serve on threads of their own until the arena is freed, which interrupts the calls that are
 * running and waits for them. */

/* Port 0 takes any that is free. */
[[nodiscard]] Server *server_listen(Arena *arena, const ServerOptions *options, const char *host,
                                    int port, Error *err);
/* For processes that lochan starts itself. */
[[nodiscard]] Server *server_listen_privately(Arena *arena, const ServerOptions *options,
                                              Error *err);

/* Does what a first request would wait for, in the time that Python takes to import pyspark. */
void server_warm_up(const Session *session);

int server_port(const Server *server);
/* What SparkSession.builder.remote() takes, token included. Pass it in the environment, as
 * SPARK_REMOTE, and never on a command line. */
const char *server_url(const Server *server);
