/* pgwire/portal.h: statements that a client has prepared, and those that are ready to run or are
 * running. A cursor is a portal too. */
#pragma once
#include "pgwire/client.h"
#include "pgwire/encode.h"
#include "pgwire/parameters.h"
#include "pgwire/result.h"

typedef struct Prepared {
    PgClient *client;
    char *text;
    Oids types;       /* 0 where neither the client nor a description has said */
    unsigned columns; /* a signature of those that the client was last told, or 0 */
} Prepared;

typedef struct Portal {
    int references;
    Arena *arena;
    PgClient *client;
    size_t weight; /* its part of PgClient.held */
    PostgresCommand *command;
    Exprs parameters;
    Formats formats;
    Session *session;
    PgResult *result; /* NULL for a command that makes no rows */
    /* The prepared statement that it came from, and the columns that the client expects, or 0. */
    const char *origin;
    unsigned expected;
    bool is_held; /* beyond the end of its transaction */
} Portal;

/* prepared.c */

/* Gives the client its tables of both, and takes them away. */
void pg_client_open_tables(PgClient *client);
void pg_client_close_tables(PgClient *client);
[[nodiscard]] bool pg_client_hold_bytes(PgClient *client, size_t bytes, Error *err);

/* The one without a name is replaced; any other name must be free. */
[[nodiscard]] bool prepared_add(PgClient *client, const char *name, const char *text, Oids types,
                                Error *err);
[[nodiscard]] Prepared *prepared_get(PgClient *client, const char *name, Error *err);
/* Settles the types of its parameters. */
[[nodiscard]] bool prepared_infer(Prepared *prepared, Error *err);

/* portal.c */

/* Empty. Its arena is for its parameters. */
Portal *portal_new(PgClient *client);
void portal_release(Portal *portal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Portal, portal_release)

/* postgres_parse_command(), with a record in the audit log if it refuses a write. */
[[nodiscard]] PostgresCommand *portal_parse(Arena *arena, const PgClient *client, const char *text,
                                            Error *err);
/* Reads the statement, and binds a query, but changes nothing. */
[[nodiscard]] bool portal_start(Portal *portal, const char *text, Error *err);
/* Gives the client a reference, under the rule of prepared_add(). */
[[nodiscard]] bool portal_add(Portal *portal, const char *name, Error *err);
[[nodiscard]] Portal *portal_get(PgClient *client, const char *name, Error *err);
/* Of the DataRows that it sends, or NULL. */
const Type *portal_schema(const Portal *portal);
/* A RowDescription or NoData; sets `expected`. */
[[nodiscard]] bool portal_describe(Portal *portal, Error *err);
/* Sends up to `most` rows, and then CommandComplete or PortalSuspended. */
[[nodiscard]] bool portal_execute(Portal *portal, int64_t most, Error *err);

/* commands.c */

/* Runs a command that makes no rows, and gives its tag. */
[[nodiscard]] const char *pg_command_run(Portal *portal, Error *err);
/* A failed transaction takes only what ends it. */
[[nodiscard]] bool pg_command_check(const PgClient *client, const PostgresCommand *command,
                                    Error *err);
/* The end of a transaction, also of the one that lasts until the next ReadyForQuery. */
void pg_transaction_end(PgClient *client, bool commits);
