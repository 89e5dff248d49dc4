/* pgwire/prepared.c: a client's prepared statements, and the bound on what it keeps here. */
#include "pgwire/portal.h"

#include "pgwire/translate.h"

enum { MOST_PREPARED = 10000, MOST_HELD_BYTES = 64 << 20, MOST_NAME_BYTES = 255 };

static size_t weight_of(const char *text, int parameters)
{
    return strlen(text) + parameters * sizeof(int);
}

static void prepared_free(void *data)
{
    Prepared *prepared = data;
    prepared->client->held -= weight_of(prepared->text, prepared->types.len);
    g_free(prepared->text);
    g_free(prepared->types.items);
    g_free(prepared);
}

void pg_client_open_tables(PgClient *client)
{
    client->prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, prepared_free);
    client->portals =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)portal_release);
    client->kept_versions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void pg_client_close_tables(PgClient *client)
{
    pg_transaction_end(client, false);
    g_hash_table_unref(client->portals);
    g_hash_table_unref(client->prepared);
    g_hash_table_unref(client->kept_versions);
}

bool pg_client_hold_bytes(PgClient *client, size_t bytes, Error *err)
{
    if (client->held + bytes > MOST_HELD_BYTES)
        return fail(err, "CONNECTION_LIMIT_EXCEEDED", NOWHERE,
                    "a connection's statements and their parameters can come to %d MiB",
                    MOST_HELD_BYTES >> 20);
    client->held += bytes;
    return true;
}

bool prepared_add(PgClient *client, const char *name, const char *text, Oids types, Error *err)
{
    if (!*name)
        g_hash_table_remove(client->prepared, name);
    else if (g_hash_table_contains(client->prepared, name))
        return fail(err, "PREPARED_STATEMENT_ALREADY_EXISTS", NOWHERE,
                    "prepared statement \"%s\" already exists", name);
    else if (g_hash_table_size(client->prepared) >= MOST_PREPARED || strlen(name) > MOST_NAME_BYTES)
        return fail(err, "CONNECTION_LIMIT_EXCEEDED", NOWHERE,
                    "a connection can have %d prepared statements, with names of %d bytes",
                    MOST_PREPARED, MOST_NAME_BYTES);
    int count = MAX(parameters_count(text), types.len);
    if (count > MOST_PARAMETERS)
        return fail(err, "QUERY_TOO_COMPLEX", NOWHERE, "a statement can have %d parameters",
                    MOST_PARAMETERS);
    if (!pg_client_hold_bytes(client, weight_of(text, count), err))
        return false;
    Prepared prepared = { client, g_strdup(text), { g_new0(int, count), count } };
    for (int i = 0; i < types.len; i++)
        prepared.types.items[i] = types.items[i];
    g_hash_table_insert(client->prepared, g_strdup(name), g_memdup2(&prepared, sizeof prepared));
    return true;
}

Prepared *prepared_get(PgClient *client, const char *name, Error *err)
{
    return g_hash_table_lookup(client->prepared, name)
               ?: fail(err, "PREPARED_STATEMENT_NOT_FOUND", NOWHERE,
                       "prepared statement \"%s\" does not exist", name);
}

bool prepared_infer(Prepared *prepared, Error *err)
{
    if (!prepared->types.len)
        return true;
    g_autoptr(Arena) arena = arena_new();
    const PostgresCommand *command = portal_parse(arena, prepared->client, prepared->text, err);
    Session *session = command ? pg_client_fork_session(arena, prepared->client, err) : NULL;
    if (!session)
        return false;
    const char *query = command->query ?: "";
    pg_client_watch(prepared->client, session->duck);
    parameters_infer(is_catalog_query(query) ? NULL : session, query, prepared->types);
    pg_client_watch(prepared->client, NULL);
    return true;
}
