/* pgwire/sign_in.c: the start of a connection: TLS, who the client is, and what it asks for. */
#include "pgwire/client.h"

#include "bind/settings.h"
#include "catalog/rights.h"

enum { MOST_STARTUP_BYTES = 10000, PROTOCOL_MAJOR = 3 };
/* These stand in place of a protocol's version. */
enum { CANCEL_REQUEST = 80877102, TLS_REQUEST = 80877103, GSS_REQUEST = 80877104 };

static bool answer_request(PgClient *client, int request, int64_t deadline, Error *err)
{
    Wire *wire = &client->wire;
    const Tls *tls = request == TLS_REQUEST ? client->endpoint->options.tls : NULL;
    if (tls && wire->read_from != wire->read_to) /* someone else may have put them there */
        return fail(err, "PROTOCOL_VIOLATION", NOWHERE, "plain bytes follow the request for TLS");
    g_string_append_c(wire->out, tls ? 'S' : 'N');
    return wire_flush(wire) && (!tls || wire_start_tls(wire, tls, deadline));
}

/* Leaves the message at its parameters. */
static bool read_startup(Arena *arena, PgClient *client, int64_t deadline, Message *startup,
                         int *version, Error *err)
{
    Wire *wire = &client->wire;
    const Tls *tls = client->endpoint->options.tls;
    if (tls && wire_opens_with_tls(wire, deadline) && !wire_start_tls(wire, tls, deadline))
        return false;
    for (int requests = 0;; requests++) {
        if (!wire_receive(arena, wire, false, MOST_STARTUP_BYTES, deadline, startup, err))
            return false;
        *version = message_integer(startup, 4);
        if ((*version != TLS_REQUEST && *version != GSS_REQUEST) || wire->ssl || requests == 2)
            break;
        if (!answer_request(client, *version, deadline, err))
            return false;
    }
    if (*version == CANCEL_REQUEST) {
        uint32_t id = message_integer(startup, 4), secret = message_integer(startup, 4);
        pgwire_cancel(client->server, id, secret);
        return false;
    }
    if (*version >> 16 != PROTOCOL_MAJOR)
        return fail_unsupported(err, NOWHERE, "any protocol here but version 3 of PostgreSQL's");
    if (!tls || wire->ssl)
        return true;
    fail(err, "SIGN_IN_REFUSED", NOWHERE, "this server takes only connections with TLS");
    return error_hint(err, "Connect with sslmode=require, or verify-full.");
}

/* Tells a client that asks for a later version, or for extensions, that it gets neither. */
static bool read_parameters(Arena *arena, Wire *wire, Message *startup, int version,
                            Options *parameters, Error *err)
{
    Names extensions = { 0 };
    for (const char *key; *(key = message_string(startup));) {
        const char *value = message_string(startup);
        if (!g_utf8_validate(key, -1, NULL) || !g_utf8_validate(value, -1, NULL))
            return fail(err, "INVALID_UTF8_STRING", NOWHERE, "a parameter is not UTF-8 text");
        if (g_str_has_prefix(key, "_pq_."))
            PUSH(arena, extensions, key);
        else
            options_set(arena, parameters, key, value);
    }
    if (!message_finish(startup, err))
        return false;
    if (version != PROTOCOL_MAJOR << 16 || extensions.len) {
        size_t start = put_begin(wire->out, 'v');
        put_integer(wire->out, PROTOCOL_MAJOR << 16, 4);
        put_integer(wire->out, extensions.len, 4);
        EACH (extension, extensions)
            put_string(wire->out, *extension);
        put_end(wire->out, start);
    }
    return true;
}

/* Clients that are given no database ask for the user's name, or for `postgres`. */
static bool choose_catalog(Arena *arena, Session *session, const char *database, Error *err)
{
    if (!database || !*database)
        return true;
    Names name = VEC_OF(arena, Names, arena_lower(session->arena, database));
    const Rights *rights = rights_load(arena, session->catalog, session->user, err);
    CatalogEntry *entry;
    if (!rights || !catalog_find(arena, session->catalog, ENTRY_CATALOG, name, &entry, err))
        return false;
    if (entry && rights_show(rights, ENTRY_CATALOG, name)) {
        session->current_catalog = name.items[0];
        return true;
    }
    if (name_equal(database, session->current_catalog) || name_equal(database, session->user) ||
        name_equal(database, "postgres"))
        return true;
    fail(err, "NO_SUCH_CATALOG_EXCEPTION", NOWHERE,
         "database \"%s\" does not exist, or %s may not use it", database, session->user);
    return error_hint(err, "The database is a catalog, such as main.");
}

/* -c name=value, or --name=value, where a backslash keeps a space. */
static bool apply_options(Arena *arena, Settings *settings, const char *text, Error *err)
{
    for (const char *at = text; *(at += strspn(at, " "));) {
        GString *word = arena_string(arena);
        for (; *at && *at != ' '; at++) {
            at += *at == '\\' && at[1];
            g_string_append_c(word, *at);
        }
        char *name = word->str +
                     2 * (g_str_has_prefix(word->str, "-c") || g_str_has_prefix(word->str, "--"));
        char *equals = strchr(name, '=');
        if (!*name)
            continue;
        if (!equals)
            return fail(err, "INVALID_CONF_VALUE", NOWHERE, "options takes -c name=value");
        *equals = '\0';
        if (!settings_set(settings, g_strdelimit(name, "-", '_'), equals + 1, false, err))
            return false;
    }
    return true;
}

static bool start_session(Arena *arena, PgClient *client, const char *user, Options parameters,
                          Error *err)
{
    Session *session = session_fork(client->arena, client->endpoint->options.session);
    settings_hand_over(session, user);
    session->way_in = WAY_IN;
    session->read_only = true;
    client->session = session;
    if (!choose_catalog(arena, session, options_get(parameters, "database"), err))
        return false;
    settings_init(&client->settings, session, client->endpoint->limits.statement);
    EACH (given, parameters) {
        if (name_equal(given->key, "user") || name_equal(given->key, "database"))
            continue;
        if (name_equal(given->key, "options")
                ? !apply_options(arena, &client->settings, given->value, err)
                : !settings_set(&client->settings, given->key, given->value, false, err))
            return false;
    }
    settings_keep_as_defaults(&client->settings);
    return true;
}

bool pg_client_sign_in(PgClient *client, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    int64_t deadline = g_get_monotonic_time() + client->endpoint->limits.sign_in;
    Message startup;
    int version;
    Options parameters = { 0 };
    if (!read_startup(arena, client, deadline, &startup, &version, err) ||
        !read_parameters(arena, &client->wire, &startup, version, &parameters, err))
        return false;
    const char *user = arena_lower(arena, options_get(parameters, "user") ?: "");
    if (!*user)
        return fail(err, "SIGN_IN_REFUSED", NOWHERE, "the client names no user");
    if (!pg_client_authenticate(client, user, deadline, err) || !pgwire_admit(client, err) ||
        !start_session(arena, client, user, parameters, err))
        return false;
    GString *out = client->wire.out;
    settings_report(&client->settings, out);
    size_t start = put_begin(out, 'K');
    put_integer(out, client->id, 4);
    put_integer(out, client->secret, 4);
    put_end(out, start);
    return true;
}
