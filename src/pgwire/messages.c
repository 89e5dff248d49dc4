/* pgwire/messages.c: the messages of simple and extended queries. */
#include "pgwire/portal.h"

#include "pgwire/sqlstate.h"
#include "pgwire/types.h"

enum { MOST_MESSAGE_BYTES = 16 << 20 };

/* Its arena lasts as long as the message. */
typedef bool Handler(Arena *arena, PgClient *client, Message *message, Error *err);

static bool check_text(const char *text, Error *err)
{
    return g_utf8_validate(text, -1, NULL) ||
           fail(err, "INVALID_UTF8_STRING", NOWHERE, "the statement is not UTF-8 text");
}

static bool run_simply(PgClient *client, const char *text, Error *err)
{
    g_autoptr(Portal) portal = portal_new(client);
    portal->weight = pg_client_hold_bytes(client, strlen(text), err) ? strlen(text) : 0;
    return !err->code && portal_start(portal, text, err) &&
           (!portal_schema(portal) || portal_describe(portal, err)) &&
           portal_execute(portal, INT64_MAX, err) && wire_keep_up(&client->wire);
}

static bool on_query(Arena *arena, PgClient *client, Message *message, Error *err)
{
    const char *text = message_string(message);
    if (!message_finish(message, err) || !check_text(text, err))
        return false;
    g_hash_table_remove(client->portals, "");
    Names statements = postgres_split(arena, text);
    if (!statements.len)
        put_empty(client->wire.out, 'I');
    EACH (statement, statements) {
        pg_client_begin_work(client);
        if (!run_simply(client, *statement, err))
            return false;
    }
    return true;
}

static bool on_parse(Arena *arena, PgClient *client, Message *message, Error *err)
{
    const char *name = message_string(message), *text = message_string(message);
    Oids types = { 0 };
    for (int count = (uint16_t)message_integer(message, 2); count; count--) {
        int oid = message_integer(message, 4);
        PUSH(arena, types, oid == OID_UNKNOWN ? OID_NONE : oid);
    }
    if (!*name)
        g_hash_table_remove(client->prepared, name);
    if (!message_finish(message, err) || !check_text(text, err))
        return false;
    Names statements = postgres_split(arena, text);
    if (statements.len > 1)
        return fail(err, "PARSE_SYNTAX_ERROR", NOWHERE,
                    "cannot insert multiple commands into a prepared statement");
    if (!prepared_add(client, name, statements.len ? statements.items[0] : "", types, err))
        return false;
    put_empty(client->wire.out, '1');
    return true;
}

static Formats read_formats(Arena *arena, Message *message)
{
    Formats formats = { 0 };
    for (int count = (uint16_t)message_integer(message, 2); count; count--) {
        int format = message_integer(message, 2);
        message->malformed |= format != 0 && format != 1;
        PUSH(arena, formats, format);
    }
    return formats;
}

static bool read_parameters(Portal *portal, Prepared *prepared, Message *message, Error *err)
{
    Formats formats = read_formats(portal->arena, message);
    int count = (uint16_t)message_integer(message, 2);
    if (count != prepared->types.len || (formats.len > 1 && formats.len != count))
        return fail(err, "PROTOCOL_VIOLATION", NOWHERE,
                    "the statement takes %d parameters, and is given %d in %d formats",
                    prepared->types.len, count, formats.len);
    for (int i = 0; i < count; i++) {
        int length = message_integer(message, 4);
        const char *bytes = length == -1 ? NULL : message_bytes(message, length);
        bool binary = formats_binary(formats, i);
        if (bytes && binary && !prepared->types.items[i] && !prepared_infer(prepared, err))
            return false;
        Expr *value = parameter_decode(portal->arena, prepared->types.items[i], binary, bytes,
                                       length, portal->session->zone, err);
        if (!value)
            return error_prefix(err, "parameter $%d: ", i + 1);
        PUSH(portal->arena, portal->parameters, value);
    }
    return true;
}

static bool on_bind([[maybe_unused]] Arena *arena, PgClient *client, Message *message, Error *err)
{
    size_t size = message->end - message->at;
    const char *name = message_string(message), *origin = message_string(message);
    if (message->malformed)
        return message_finish(message, err);
    if (!*name)
        g_hash_table_remove(client->portals, name);
    Prepared *prepared = prepared_get(client, origin, err);
    if (!prepared || !pg_client_hold_bytes(client, size + strlen(prepared->text), err))
        return false;
    g_autoptr(Portal) portal = portal_new(client);
    portal->weight = size + strlen(prepared->text);
    portal->origin = arena_strdup(portal->arena, origin);
    portal->expected = prepared->columns;
    if (!(portal->session = pg_client_fork_session(portal->arena, client, err)) ||
        !read_parameters(portal, prepared, message, err))
        return false;
    portal->formats = read_formats(portal->arena, message);
    if (!message_finish(message, err) || !portal_start(portal, prepared->text, err) ||
        !portal_add(portal, name, err))
        return false;
    put_empty(client->wire.out, '2');
    return true;
}

static bool describe_prepared(PgClient *client, const char *name, Error *err)
{
    Prepared *prepared = prepared_get(client, name, err);
    if (!prepared || !prepared_infer(prepared, err))
        return false;
    g_autoptr(Portal) portal = portal_new(client);
    portal->parameters = parameters_samples(portal->arena, prepared->types);
    if (!portal_start(portal, prepared->text, err))
        return false;
    GString *out = client->wire.out;
    size_t start = put_begin(out, 't');
    put_integer(out, prepared->types.len, 2);
    EACH (oid, prepared->types)
        put_integer(out, *oid, 4);
    put_end(out, start);
    bool done = portal_describe(portal, err);
    prepared->columns = portal->expected;
    return done;
}

/* 'S' is for a prepared statement, and 'P' for a portal. */
static const char *read_target(Message *message, bool *is_portal, Error *err)
{
    char kind = message_integer(message, 1);
    const char *name = message_string(message);
    *is_portal = kind == 'P';
    message->malformed |= kind != 'P' && kind != 'S';
    return message_finish(message, err) ? name : NULL;
}

static bool on_describe([[maybe_unused]] Arena *arena, PgClient *client, Message *message,
                        Error *err)
{
    bool is_portal;
    const char *name = read_target(message, &is_portal, err);
    if (!name || !is_portal)
        return name && describe_prepared(client, name, err);
    Portal *portal = portal_get(client, name, err);
    if (!portal || !portal_describe(portal, err))
        return false;
    Prepared *origin =
        portal->origin ? g_hash_table_lookup(client->prepared, portal->origin) : NULL;
    if (origin)
        origin->columns = portal->expected;
    return true;
}

static bool on_execute([[maybe_unused]] Arena *arena, PgClient *client, Message *message,
                       Error *err)
{
    const char *name = message_string(message);
    int most = message_integer(message, 4);
    Portal *portal = message_finish(message, err) ? portal_get(client, name, err) : NULL;
    return portal && portal_execute(portal, most > 0 ? most : INT64_MAX, err);
}

static bool on_close([[maybe_unused]] Arena *arena, PgClient *client, Message *message, Error *err)
{
    bool is_portal;
    const char *name = read_target(message, &is_portal, err);
    if (!name)
        return false;
    g_hash_table_remove(is_portal ? client->portals : client->prepared, name);
    put_empty(client->wire.out, '3');
    return true;
}

static bool on_function_call([[maybe_unused]] Arena *arena, [[maybe_unused]] PgClient *client,
                             [[maybe_unused]] Message *message, Error *err)
{
    return fail_unsupported(err, NOWHERE, "the protocol's function calls");
}

static void say_ready(PgClient *client)
{
    GString *out = client->wire.out;
    if (client->status == OUTSIDE_TRANSACTION)
        pg_transaction_end(client, true);
    settings_report(&client->settings, out);
    size_t start = put_begin(out, 'Z');
    put_integer(out, client->status, 1);
    put_end(out, start);
    wire_flush(&client->wire);
}

static bool handle(Arena *arena, PgClient *client, Handler *handler, Message *message)
{
    g_auto(Error) err = { 0 };
    pg_client_begin_work(client);
    bool done = handler(arena, client, message, &err);
    pg_client_end_work(client, &err);
    if (done || !err.code)
        return done;
    put_error(client->wire.out, "ERROR", &err);
    if (client->status == IN_TRANSACTION)
        client->status = IN_FAILED_TRANSACTION;
    return false;
}

/* After an error in an extended query, all is passed over up to the next Sync. */
static bool answer(PgClient *client, bool *is_skipping, Error *err)
{
    static Handler *const handlers[UCHAR_MAX + 1] = {
        ['Q'] = on_query,   ['P'] = on_parse, ['B'] = on_bind,          ['D'] = on_describe,
        ['E'] = on_execute, ['C'] = on_close, ['F'] = on_function_call,
    };
    g_autoptr(Arena) arena = arena_new();
    const Limits *limits = &client->endpoint->limits;
    int64_t wait = g_hash_table_size(client->portals) ? MIN(limits->idle_with_cursor, limits->idle)
                                                      : limits->idle;
    Message message;
    if (!wire_receive(arena, &client->wire, true, MOST_MESSAGE_BYTES, g_get_monotonic_time() + wait,
                      &message, err) ||
        message.type == 'X')
        return false;
    Handler *handler = handlers[(unsigned char)message.type];
    if (!handler && (!message.type || !strchr("SHdcf", message.type)))
        return fail(err, "PROTOCOL_VIOLATION", NOWHERE, "there is no message of type %d",
                    (unsigned char)message.type);
    bool ends = message.type == 'S' || (!*is_skipping && strchr("QF", message.type));
    bool failed = handler && !*is_skipping && !handle(arena, client, handler, &message);
    *is_skipping = !ends && (*is_skipping || failed);
    if (ends)
        say_ready(client);
    return failed || message.type == 'H' ? wire_flush(&client->wire) : wire_keep_up(&client->wire);
}

void pg_client_converse(PgClient *client, Error *err)
{
    pg_client_open_tables(client);
    say_ready(client);
    for (bool is_skipping = false; answer(client, &is_skipping, err);) {
    }
    pg_client_close_tables(client);
}
