/* pgwire/portal.c: starts a statement for a client, and sends its rows. */
#include "pgwire/portal.h"

#include "base/cursor.h"
#include "catalog/audit.h"
#include "pgwire/browse.h"
#include "pgwire/translate.h"
#include "pgwire/types.h"

enum { MOST_PORTALS = 32 };

Portal *portal_new(PgClient *client)
{
    Arena *arena = arena_new();
    return NEW(arena, Portal, 1, arena, client);
}

void portal_release(Portal *portal)
{
    if (--portal->references)
        return;
    portal->client->held -= portal->weight;
    arena_free(portal->arena);
}

static bool skip_columns([[maybe_unused]] void *data, [[maybe_unused]] const Type *schema,
                         [[maybe_unused]] Error *err)
{
    return true;
}

static bool skip_rows([[maybe_unused]] void *data, [[maybe_unused]] const Batch *batch,
                      [[maybe_unused]] Error *err)
{
    return true;
}

/* For a write that gets no further than here. Only its first word is recorded. */
static void audit_refusal(const PgClient *client, const char *text, const Error *refusal)
{
    Token first = lexer_scan_postgres(text, 0);
    g_autofree char *action = g_ascii_strup(text + first.start, first.end - first.start);
    audit_note(client->session->catalog,
               (AuditEvent){ client->session->user, WAY_IN, action, .failure = refusal });
}

static bool fail_read_only(const Portal *portal, Error *err)
{
    fail(err, READ_ONLY, NOWHERE, "this endpoint is read-only");
    audit_refusal(portal->client, portal->command->query, err);
    return error_hint(err, "Change the lakehouse with `lochan sql`, a pipeline or pyspark.");
}

PostgresCommand *portal_parse(Arena *arena, const PgClient *client, const char *text, Error *err)
{
    PostgresCommand *command = postgres_parse_command(arena, arena_strdup(arena, text), err);
    if (!command && error_is(err, READ_ONLY))
        audit_refusal(client, text, err);
    return command;
}

/* The session refuses these too, but only those that Spark's grammar has. */
static bool is_write(const char *text)
{
    Token first = lexer_scan_postgres(text, 0);
    return is_one_of(text + first.start, first.end - first.start,
                     "create drop alter insert update delete truncate merge grant revoke comment "
                     "lock reindex vacuum cache");
}

static bool produce_statement(void *data, const ResultSink *sink, Error *err)
{
    Portal *portal = data;
    PgClient *client = portal->client;
    const char *text = portal->command->query;
    if (is_catalog_query(text))
        return browse_run(client, portal->session, text, portal->parameters, sink, err);
    const StatementHooks *hooks = &client->endpoint->options.statements;
    const Statement *statement =
        postgres_parse_statement(portal->arena, text, portal->parameters, err);
    if (!statement)
        return is_write(text) && fail_read_only(portal, err);
    if (statement->temporary) /* it would go with this statement's session */
        return fail_read_only(portal, err);
    if (statement->kind != STATEMENT_USE)
        return statement_run(portal->session, statement, hooks, sink, err);
    if (!sink->begin(sink->data, NULL, err) ||
        !statement_run(portal->session, statement, hooks, &(ResultSink){ skip_columns, skip_rows },
                       err))
        return false;
    settings_adopt_schema(&client->settings, portal->session);
    return true;
}

static bool produce_settings(void *data, const ResultSink *sink, Error *err)
{
    const Portal *portal = data;
    g_autoptr(Arena) arena = arena_new();
    const Settings *settings = &portal->client->settings;
    const char *name = portal->command->name;
    const Type *text = type_of(T_STRING);
    const Type *schema =
        type_struct(arena, name ? VEC_OF(arena, Fields, { settings_spelling(name), text })
                                : VEC_OF(arena, Fields, { "name", text }, { "setting", text }));
    if (!sink->begin(sink->data, schema, err))
        return false;
    Options shown = name ? VEC_OF(arena, Options, { name, settings_get(settings, name) })
                         : settings_list(arena, settings);
    Batch *rows = batch_new(arena, schema);
    EACH (setting, shown) {
        if (!name)
            column_append_string(rows->columns, setting->key);
        column_append_string(&rows->columns[rows->width - 1], setting->value);
        rows->rows++;
    }
    return sink->rows(sink->data, rows, err);
}

/* EXECUTE becomes the statement that it names. */
static bool follow_execute(Portal *portal, Error *err)
{
    Arena *arena = portal->arena;
    const PostgresCommand *execute = portal->command;
    const Prepared *prepared = prepared_get(portal->client, execute->name, err);
    if (!prepared)
        return false;
    if (execute->arguments.len != prepared->types.len)
        return fail(err, "PARSE_SYNTAX_ERROR", NOWHERE, "\"%s\" takes %d parameters", execute->name,
                    prepared->types.len);
    portal->parameters = execute->arguments;
    for (int i = 0; i < prepared->types.len; i++) {
        const Type *type = parameter_type(arena, prepared->types.items[i]);
        if (type->kind != T_VOID && type->kind != T_DECIMAL && !type_is_interval(type))
            portal->parameters.items[i] =
                expr_cast(arena, portal->parameters.items[i], type, CAST_ANSI);
    }
    portal->command = postgres_parse_command(arena, arena_strdup(arena, prepared->text), err);
    return portal->command && (portal->command->kind == COMMAND_STATEMENT ||
                               fail_unsupported(err, NOWHERE, "EXECUTE of anything but a query"));
}

/* SHOW of what is no setting may be Spark's, as in SHOW TABLES. */
static bool settle_show(Portal *portal, Error *err)
{
    PostgresCommand *command = portal->command;
    if (!command->name || settings_get(&portal->client->settings, command->name))
        return true;
    command->kind = COMMAND_STATEMENT;
    return (command->query &&
            postgres_parse_statement(portal->arena, command->query, (Exprs){ 0 }, err)) ||
           fail(err, "SETTING_NOT_FOUND", NOWHERE, "there is no setting %s here", command->name);
}

bool portal_start(Portal *portal, const char *text, Error *err)
{
    PgClient *client = portal->client;
    portal->command = portal_parse(portal->arena, client, text, err);
    if (!portal->command || !pg_command_check(client, portal->command, err) ||
        (portal->command->kind == COMMAND_EXECUTE && !follow_execute(portal, err)) ||
        (portal->command->kind == COMMAND_SHOW && !settle_show(portal, err)))
        return false;
    CommandKind kind = portal->command->kind;
    if (kind != COMMAND_STATEMENT && kind != COMMAND_COPY && kind != COMMAND_SHOW)
        return true;
    if (!portal->session && !(portal->session = pg_client_fork_session(portal->arena, client, err)))
        return false;
    pg_client_watch(client, portal->session->duck);
    portal->result = pg_result_start(
        portal->arena, kind == COMMAND_SHOW ? produce_settings : produce_statement, portal, err);
    pg_client_watch(client, NULL);
    return portal->result;
}

bool portal_add(Portal *portal, const char *name, Error *err)
{
    GHashTable *portals = portal->client->portals;
    if (*name && g_hash_table_contains(portals, name))
        return fail(err, "CURSOR_ALREADY_EXISTS", NOWHERE, "cursor \"%s\" already exists", name);
    if (*name && g_hash_table_size(portals) - g_hash_table_contains(portals, "") >= MOST_PORTALS)
        return fail(err, "CONNECTION_LIMIT_EXCEEDED", NOWHERE,
                    "a connection can have %d open cursors", MOST_PORTALS);
    portal->references++;
    g_hash_table_insert(portals, g_strdup(name), portal);
    return true;
}

Portal *portal_get(PgClient *client, const char *name, Error *err)
{
    return g_hash_table_lookup(client->portals, name)
               ?: fail(err, "CURSOR_NOT_FOUND", NOWHERE, "cursor \"%s\" does not exist", name);
}

static bool is_fetch(const Portal *portal)
{
    return portal->command->kind == COMMAND_FETCH || portal->command->kind == COMMAND_MOVE;
}

/* The portal whose rows it sends, or NULL. */
static const Portal *source_of(const Portal *portal)
{
    if (is_fetch(portal))
        portal = g_hash_table_lookup(portal->client->portals, portal->command->name);
    return portal && portal->result ? portal : NULL;
}

static unsigned signature_of(const Type *schema)
{
    unsigned signature = 1;
    for (int i = 0; schema && i < schema->fields.len; i++)
        signature = signature * 1000003 + pg_oid_of(schema->fields.items[i].type);
    return signature;
}

static Formats formats_of(const Portal *portal, const Portal *source)
{
    return portal->formats.len ? portal->formats : source->formats;
}

const Type *portal_schema(const Portal *portal)
{
    const Portal *source = source_of(portal);
    CommandKind kind = portal->command->kind;
    return source && kind != COMMAND_COPY && kind != COMMAND_MOVE ? pg_result_schema(source->result)
                                                                  : NULL;
}

static bool check_formats(const Portal *portal, const Type *schema, Error *err)
{
    int count = schema ? formats_of(portal, source_of(portal)).len : 0;
    return count <= 1 || count == schema->fields.len ||
           fail(err, "PROTOCOL_VIOLATION", NOWHERE, "there are %d formats for %d columns", count,
                schema->fields.len);
}

bool portal_describe(Portal *portal, Error *err)
{
    GString *out = portal->client->wire.out;
    const Type *schema = portal_schema(portal);
    if (!check_formats(portal, schema, err))
        return false;
    if (schema)
        encode_description(out, schema, formats_of(portal, source_of(portal)));
    else
        put_empty(out, 'n');
    portal->expected = schema ? signature_of(schema) : 0;
    return true;
}

typedef struct Sending {
    Wire *wire;
    const Duck *duck;
    Encoder *encoder; /* NULL to pass over the rows */
    const CopyFormat *copy;
} Sending;

static bool send_rows(void *data, const Batch *batch, int64_t from, int64_t to, Error *err)
{
    const Sending *sending = data;
    for (int64_t row = from; row < to && sending->encoder; row++) {
        if (sending->copy)
            encode_copy_row(sending->wire->out, sending->encoder, sending->copy, batch, row);
        else
            encode_row(sending->wire->out, sending->encoder, batch, row);
        if (!wire_keep_up(sending->wire))
            return fail(err, "CLIENT_GONE", NOWHERE, "the client has stopped reading");
    }
    return duck_check_cancelled(sending->duck, err);
}

/* Gives the number of rows, or -1. */
static int64_t send_result(const Portal *portal, const Portal *source, int64_t most, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    PgClient *client = portal->client;
    const PostgresCommand *command = portal->command;
    const Type *schema = pg_result_schema(source->result);
    Sending sending = { &client->wire, source->session->duck,
                        .copy = schema && command->kind == COMMAND_COPY ? &command->copy : NULL };
    Formats formats = sending.copy ? VEC_OF(arena, Formats, sending.copy->kind == COPY_BINARY)
                                   : formats_of(portal, source);
    if (schema && command->kind != COMMAND_MOVE)
        sending.encoder = encoder_new(arena, schema, formats, source->session->zone);
    if (sending.copy)
        encode_copy_begin(client->wire.out, schema, sending.copy);
    pg_client_watch(client, source->session->duck);
    int64_t count = pg_result_take(source->result, most, send_rows, &sending, err);
    pg_client_watch(client, NULL);
    if (sending.copy && count >= 0)
        encode_copy_end(client->wire.out, sending.encoder, sending.copy);
    return count;
}

static bool complete(GString *out, const char *tag)
{
    if (!tag)
        return false;
    size_t start = put_begin(out, 'C');
    put_string(out, tag);
    put_end(out, start);
    return true;
}

static bool execute_rows(Portal *portal, int64_t most, Error *err)
{
    static const char *const verbs[] = { [COMMAND_STATEMENT] = "SELECT",
                                         [COMMAND_FETCH] = "FETCH",
                                         [COMMAND_MOVE] = "MOVE",
                                         [COMMAND_COPY] = "COPY" };
    PostgresCommand *command = portal->command;
    GString *out = portal->client->wire.out;
    const Portal *source = source_of(portal);
    if (!source)
        return fail(err, "CURSOR_NOT_FOUND", NOWHERE, "cursor \"%s\" does not exist",
                    command->name);
    const Type *schema = portal_schema(portal);
    if (!check_formats(portal, schema, err))
        return false;
    if (portal->expected && portal->expected != signature_of(schema))
        return fail(err, "RESULT_TYPE_CHANGED", NOWHERE, "cached plan must not change result type");
    most = schema ? most : INT64_MAX;
    int64_t count =
        send_result(portal, source, is_fetch(portal) ? MIN(most, command->count) : most, err);
    if (count < 0)
        return false;
    command->count -= count;
    if (count == most) {
        put_empty(out, 's');
        return true;
    }
    if (command->kind == COMMAND_SHOW || !pg_result_schema(source->result))
        return complete(out, command->kind == COMMAND_SHOW ? "SHOW" : "SET");
    g_autofree char *tag = g_strdup_printf("%s %" G_GINT64_FORMAT, verbs[command->kind], count);
    return complete(out, tag);
}

bool portal_execute(Portal *portal, int64_t most, Error *err)
{
    GString *out = portal->client->wire.out;
    if (!pg_command_check(portal->client, portal->command, err))
        return false;
    if (portal->command->kind == COMMAND_EMPTY) {
        put_empty(out, 'I');
        return true;
    }
    if (portal->result || is_fetch(portal))
        return execute_rows(portal, most, err);
    portal->references++; /* the command may close its own portal */
    g_autoptr(Portal) kept = portal;
    return complete(out, pg_command_run(kept, err));
}
