/* postgres.c: an input is all that a client sends to the SQL endpoint, after a first byte that says
 * whether it has to prove its password. The linker puts the __wrap_ functions in place of those
 * that would need a password or a listening server. */
#include "fuzz.h"

#include "cli/command.h"
#include "delta/warm.h"
#include "pgwire/browse.h"
#include "pgwire/client.h"

#include <fcntl.h>
#include <stdlib.h>

static bool must_prove;

// NOLINTBEGIN(bugprone-reserved-identifier)
typeof(pg_client_authenticate) __real_pg_client_authenticate;

bool __wrap_pg_client_authenticate(PgClient *client, const char *user, int64_t deadline, Error *err)
{
    return must_prove ? __real_pg_client_authenticate(client, user, deadline, err)
                      : g_str_equal(user, client->endpoint->options.session->user);
}

bool __wrap_pgwire_admit([[maybe_unused]] PgClient *client, [[maybe_unused]] Error *err)
{
    return true;
}

void __wrap_pgwire_cancel([[maybe_unused]] PgServer *server, [[maybe_unused]] uint32_t id,
                          [[maybe_unused]] uint32_t secret)
{
}
// NOLINTEND(bugprone-reserved-identifier)

static void serve(void *data, int socket)
{
    PgClient *client = data;
    fcntl(socket, F_SETFL, O_NONBLOCK);
    client->wire.socket = socket;
    pg_client_serve(client);
}

static void interrupt(void *client)
{
    pg_client_interrupt(client, BY_HANG_UP);
}

static Arena *lasting;

/* LeakSanitizer cannot follow a kept plan through DuckDB's own allocator. */
static void close_browsers(void)
{
    arena_free(lasting);
}

void fuzz_postgres(Arena *arena, Bytes input, [[maybe_unused]] Error *err)
{
    static Browsers *browsers;
    if (!lasting) {
        browsers = browsers_new(lasting = arena_new());
        (void)atexit(close_browsers);
    }
    const int64_t wait = G_USEC_PER_SEC;
    Session *session = fuzz_session(arena);
    session->warm = warm_tables_new(arena);
    Endpoint endpoint = { { session, "token", command_statement_hooks() },
                          { wait, wait, wait, wait, wait, 1 },
                          browsers };
    must_prove = fuzz_take_byte(&input) == 'p';
    PgClient *client = OWN(arena, pg_client_new(NULL, &endpoint, -1), pg_client_free);
    peer_converse(&(Peer){ serve, NULL, interrupt, client }, input);
}
