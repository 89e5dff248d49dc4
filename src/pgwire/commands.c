/* pgwire/commands.c: the commands that change only the connection. As nothing is written, all
 * that a transaction can take back is settings and cursors. */
#include "pgwire/portal.h"

#include "pgwire/sqlstate.h"
#include "pgwire/types.h"

enum { MOST_SAVEPOINTS = 1000, MOST_SAVEPOINT_NAME = 255 };

typedef struct Savepoint {
    char *name;
    SettingValues settings;
} Savepoint;

static void savepoint_free(void *data)
{
    Savepoint *savepoint = data;
    settings_release(&savepoint->settings);
    g_free(savepoint->name);
    g_free(savepoint);
}

static void savepoint_add(PgClient *client, const char *name)
{
    Savepoint savepoint = { g_strdup(name), settings_save(&client->settings) };
    g_ptr_array_add(client->savepoints, g_memdup2(&savepoint, sizeof savepoint));
}

static void restore(PgClient *client, int index)
{
    const Savepoint *savepoint = client->savepoints->pdata[index];
    settings_restore(&client->settings, savepoint->settings);
}

/* A held cursor lasts from the commit of the transaction that declared it. */
static int ends_with_transaction([[maybe_unused]] void *name, void *value, void *commits)
{
    Portal *portal = value;
    portal->is_held |= commits && portal->result && portal->command->hold;
    return !portal->is_held;
}

void pg_transaction_end(PgClient *client, bool commits)
{
    GHashTable *lasting = client->settings.values.lasting;
    if (client->savepoints && !commits)
        restore(client, 0);
    else
        settings_restore(&client->settings, (SettingValues){ lasting, lasting });
    g_hash_table_foreach_remove(client->portals, ends_with_transaction, commits ? client : NULL);
    g_clear_pointer(&client->savepoints, g_ptr_array_unref);
    g_hash_table_remove_all(client->kept_versions);
    client->status = OUTSIDE_TRANSACTION;
}

static const char *begin(PgClient *client, const char *isolation, Error *err)
{
    if (client->savepoints) {
        put_warning(client->wire.out, "25001", "there is already a transaction in progress");
    } else {
        client->savepoints = g_ptr_array_new_with_free_func(savepoint_free);
        savepoint_add(client, NULL);
        client->status = IN_TRANSACTION;
    }
    bool done = !isolation ||
                settings_set(&client->settings, "transaction_isolation", isolation, true, err);
    return done ? "BEGIN" : NULL;
}

static const char *end(PgClient *client, const PostgresCommand *command, Error *err)
{
    bool commits = command->kind == COMMAND_COMMIT && client->status != IN_FAILED_TRANSACTION;
    g_autofree char *isolation = g_strdup(settings_get(&client->settings, "transaction_isolation"));
    if (!client->savepoints)
        put_warning(client->wire.out, "25P01", "there is no transaction in progress");
    pg_transaction_end(client, commits);
    if (command->chain && !begin(client, isolation, err))
        return NULL;
    return commits ? "COMMIT" : "ROLLBACK";
}

static bool require_transaction(const PgClient *client, const char *what, Error *err)
{
    return client->savepoints ||
           fail(err, "NO_ACTIVE_TRANSACTION", NOWHERE, "%s can be used only after BEGIN", what);
}

static const char *at_savepoint(PgClient *client, const PostgresCommand *command, Error *err)
{
    if (!require_transaction(client, "a savepoint", err))
        return NULL;
    GPtrArray *savepoints = client->savepoints;
    if (command->kind == COMMAND_SAVEPOINT) {
        if (savepoints->len > MOST_SAVEPOINTS || strlen(command->name) > MOST_SAVEPOINT_NAME)
            return fail(err, "CONNECTION_LIMIT_EXCEEDED", NOWHERE,
                        "a transaction can have %d savepoints, with names of %d bytes",
                        MOST_SAVEPOINTS, MOST_SAVEPOINT_NAME);
        savepoint_add(client, command->name);
        return "SAVEPOINT";
    }
    int index = savepoints->len - 1;
    while (index && !g_str_equal(((Savepoint *)savepoints->pdata[index])->name, command->name))
        index--;
    if (!index)
        return fail(err, "SAVEPOINT_NOT_FOUND", NOWHERE, "savepoint \"%s\" does not exist",
                    command->name);
    bool releases = command->kind == COMMAND_RELEASE;
    if (!releases)
        restore(client, index);
    g_ptr_array_set_size(savepoints, index + !releases);
    client->status = IN_TRANSACTION;
    return releases ? "RELEASE" : "ROLLBACK";
}

static const char *prepare(Portal *portal, Error *err)
{
    const PostgresCommand *command = portal->command;
    Oids types = { 0 };
    EACH (type, command->types)
        PUSH(portal->arena, types, pg_oid_of(*type ?: type_of(T_DECIMAL)));
    return prepared_add(portal->client, command->name, command->query, types, err) ? "PREPARE"
                                                                                   : NULL;
}

static const char *declare(Portal *portal, Error *err)
{
    const PostgresCommand *command = portal->command;
    if (!command->hold && !require_transaction(portal->client, "a cursor without HOLD", err))
        return NULL;
    g_autoptr(Portal) cursor = portal_new(portal->client);
    portal->references++; /* for its parameters */
    OWN(cursor->arena, portal, portal_release);
    cursor->parameters = portal->parameters;
    cursor->formats = VEC_OF(cursor->arena, Formats, command->binary);
    if (!portal_start(cursor, command->query, err))
        return NULL;
    if (cursor->command->kind != COMMAND_STATEMENT || !portal_schema(cursor))
        return fail(err, "PARSE_SYNTAX_ERROR", NOWHERE, "a cursor needs a query");
    cursor->command->hold = command->hold;
    return portal_add(cursor, command->name, err) ? "DECLARE CURSOR" : NULL;
}

static void forget(GHashTable *table, const char *name)
{
    if (name)
        g_hash_table_remove(table, name);
    else
        g_hash_table_remove_all(table);
}

const char *pg_command_run(Portal *portal, Error *err)
{
    PgClient *client = portal->client;
    const PostgresCommand *command = portal->command;
    const char *name = command->name;
    switch (command->kind) {
    case COMMAND_BEGIN:
        return begin(client, command->isolation, err);
    case COMMAND_COMMIT:
    case COMMAND_ROLLBACK:
        return end(client, command, err);
    case COMMAND_SAVEPOINT:
    case COMMAND_RELEASE:
    case COMMAND_ROLLBACK_TO:
        return at_savepoint(client, command, err);
    case COMMAND_SET:
        return settings_set(&client->settings, name, command->value, command->local, err) ? "SET"
                                                                                          : NULL;
    case COMMAND_RESET:
        if (!name)
            settings_reset(&client->settings);
        return !name || settings_set(&client->settings, name, NULL, false, err) ? "RESET" : NULL;
    case COMMAND_DISCARD:
        settings_reset(&client->settings);
        forget(client->prepared, NULL);
        forget(client->portals, NULL);
        return "DISCARD ALL";
    case COMMAND_PREPARE:
        return prepare(portal, err);
    case COMMAND_DEALLOCATE:
        if (name && !prepared_get(client, name, err))
            return NULL;
        forget(client->prepared, name);
        return name ? "DEALLOCATE" : "DEALLOCATE ALL";
    case COMMAND_DECLARE:
        return declare(portal, err);
    case COMMAND_CLOSE:
        if (name && !portal_get(client, name, err))
            return NULL;
        forget(client->portals, name);
        return name ? "CLOSE CURSOR" : "CLOSE CURSOR ALL";
    default:
        return name;
    }
}

bool pg_command_check(const PgClient *client, const PostgresCommand *command, Error *err)
{
    CommandKind kind = command->kind;
    return client->status != IN_FAILED_TRANSACTION || kind == COMMAND_EMPTY ||
           kind == COMMAND_COMMIT || kind == COMMAND_ROLLBACK || kind == COMMAND_ROLLBACK_TO ||
           fail(err, "IN_FAILED_TRANSACTION", NOWHERE,
                "current transaction is aborted, commands ignored until end of transaction block");
}
