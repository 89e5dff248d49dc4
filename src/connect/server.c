/* connect/server.c: finds each call's method and session. */
#include "connect/methods.h"

#include "catalog/attempts.h"
#include "catalog/audit.h"
#include "catalog/users.h"
#include "connect/loader.h"
#include "connect/time_limit.h"
#include "duck/duck.h"
#include "rpc/socket.h"

#include <upb/reflection/message.h>

#define SERVICE "/spark.connect.SparkConnectService/"
/* A notebook may lie open over a weekend. */
#define LONGEST_IDLE (7 * G_TIME_SPAN_DAY)
enum { MOST_CLIENTS = 10000 };

struct Server {
    ServerOptions options;
    RpcServer *rpc;
    int64_t query_seconds;
    GMutex lock;
    GHashTable *clients; /* by client_key() */
};

/* Users choose their sessions' ids, and two of them may choose the same. */
static char *client_key(const char *user, const char *id)
{
    return g_strconcat(user, "\n", id, NULL);
}

static bool release_session(Request *request, [[maybe_unused]] const void *message,
                            [[maybe_unused]] void *response, [[maybe_unused]] Error *err)
{
    client_close(request->client);
    return true;
}

typedef struct MethodRow {
    const char *name, *takes, *gives;
    Method *run;
    bool needs_session; /* else it is all the same to the client that its session is gone */
} MethodRow;

static const MethodRow methods[] = {
    { "ExecutePlan", "ExecutePlanRequest", "ExecutePlanResponse", execute_plan, true },
    { "AnalyzePlan", "AnalyzePlanRequest", "AnalyzePlanResponse", analyze_plan, true },
    { "Config", "ConfigRequest", "ConfigResponse", configure, true },
    { "AddArtifacts", "AddArtifactsRequest", "AddArtifactsResponse", add_artifacts, true },
    { "ArtifactStatus", "ArtifactStatusesRequest", "ArtifactStatusesResponse", artifact_statuses,
      true },
    { "Interrupt", "InterruptRequest", "InterruptResponse", interrupt_operations, true },
    { "ReattachExecute", "ReattachExecuteRequest", "ExecutePlanResponse", reattach_execute, true },
    { "FetchErrorDetails", "FetchErrorDetailsRequest", "FetchErrorDetailsResponse",
      fetch_error_details },
    { "ReleaseExecute", "ReleaseExecuteRequest", "ReleaseExecuteResponse", release_execute },
    { "ReleaseSession", "ReleaseSessionRequest", "ReleaseSessionResponse", release_session },
};

static const MethodRow *find_method(Request *request, Error *err)
{
    const char *path = rpc_method(request->call);
    const char *name = g_str_has_prefix(path, SERVICE) ? path + strlen(SERVICE) : path;
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (strcmp(methods[i].name, name) == 0)
            return &methods[i];
    return fail_unsupported(err, NOWHERE, arena_printf(request->arena, "the call %s", name));
}

/* Every request and response has the session's ids, under the same names. */
static const char *text_field(Request *request, const upb_MessageDef *type, const void *message,
                              const char *name)
{
    const upb_FieldDef *field = upb_MessageDef_FindFieldByName(type, name);
    return field ? request_text(request, upb_Message_GetFieldByDef(message, field).str_val) : "";
}

static void set_text_field(Request *request, const upb_MessageDef *type, void *message,
                           const char *name, const char *text)
{
    upb_Message_SetFieldByDef(message, upb_MessageDef_FindFieldByName(type, name),
                              (upb_MessageValue){ .str_val = VIEW(text) }, request->messages);
}

static void close_client(void *client)
{
    client_close(client);
    client_unref(client);
}

static gboolean retire_if_idle([[maybe_unused]] void *id, void *client, void *retired)
{
    bool idle = client_idle_time(client) > LONGEST_IDLE;
    if (idle)
        arena_own(retired, client_ref(client), close_client);
    return idle;
}

/* `seen` is the incarnation that the client has talked to, if any. */
static Client *find_client(Server *server, Arena *arena, const char *user, const char *id,
                           const char *seen, bool needed, Error *err)
{
    G_MUTEX_AUTO_LOCK(&server->lock, locked);
    g_autofree char *key = client_key(user, id);
    Client *client = g_hash_table_lookup(server->clients, key);
    if (needed && *seen && (!client || strcmp(seen, client_incarnation(client)) != 0)) {
        fail(err, "INVALID_HANDLE.SESSION_CHANGED", NOWHERE,
             "the session is gone: it was stopped, or the server has restarted");
        return error_hint(err, "Start a new SparkSession.");
    }
    if (client)
        return OWN(arena, client_ref(client), client_unref);
    client = OWN(arena, client_new(&server->options, user, id), client_unref);
    if (!needed)
        return client;
    g_hash_table_foreach_remove(server->clients, retire_if_idle, arena);
    if (g_hash_table_size(server->clients) >= MOST_CLIENTS)
        return fail(err, "TOO_MANY_SESSIONS", NOWHERE, "the server has %d sessions", MOST_CLIENTS);
    g_hash_table_insert(server->clients, g_steal_pointer(&key), client_ref(client));
    return client;
}

static void forget_client(Server *server, const char *user, const char *id)
{
    G_MUTEX_AUTO_LOCK(&server->lock, locked);
    g_autofree char *key = client_key(user, id);
    g_hash_table_remove(server->clients, key);
}

static const char *named_user(Request *request, const upb_MessageDef *type, const void *message)
{
    const PB(UserContext) *context =
        (const void *)upb_Message_GetFieldByDef(
            message, upb_MessageDef_FindFieldByName(type, "user_context"))
            .msg_val;
    return context ? arena_lower(request->arena,
                                 request_text(request, PB(UserContext_user_id)(context)))
                   : "";
}

/* The token is the owner's whatever the user_id, since pyspark sends the login name by default.
 * Someone else's guesses do not hold up a connection that has signed in. */
static const char *sign_in(Request *request, const upb_MessageDef *type, const void *message,
                           Error *err)
{
    const ServerOptions *options = request->server;
    RpcCall *call = request->call;
    const char *password = rpc_password(call);
    const char *user = password ? named_user(request, type, message) : options->session->user;
    Attempt attempt = { socket_peer(request->arena, rpc_socket(call)), user, "connect" };
    if (!rpc_has_user(call, user) && !attempt_allow(attempt, err))
        return NULL;
    bool is_right = !password ||
                    users_check_password(options->session->catalog, options->token, user, password);
    rpc_set_user(call, is_right ? user : NULL);
    if (is_right)
        return user;
    attempt_note_failure(options->session->catalog, attempt);
    return fail(err, WRONG_PASSWORD, NOWHERE, RPC_WRONG_TOKEN);
}

static bool answer(Server *server, Request *request, Error *err)
{
    const MethodRow *method = find_method(request, err);
    if (!method)
        return false;
    RpcMessage bytes;
    if (!rpc_receive(request->call, &bytes))
        return fail(err, "CONNECT_INVALID_PLAN.CANNOT_PARSE", NOWHERE,
                    "the request is cut short or compressed");
    const upb_MessageDef *takes = protocol_message(method->takes);
    const upb_MessageDef *gives = protocol_message(method->gives);
    upb_StringView kept = { arena_copy(request->arena, bytes.data, bytes.length), bytes.length };
    const void *message = request_decode(request, upb_MessageDef_MiniTable(takes), kept, err);
    const char *user = message ? sign_in(request, takes, message, err) : NULL;
    if (!user)
        return false;

    g_autoptr(Arena) arena = arena_new();
    const char *id = text_field(request, takes, message, "session_id");
    const char *seen =
        text_field(request, takes, message, "client_observed_server_side_session_id");
    Client *client = find_client(server, arena, user, id, seen, method->needs_session, err);
    if (!client)
        return false;
    void *response = upb_Message_New(upb_MessageDef_MiniTable(gives), request->messages);
    set_text_field(request, gives, response, "session_id", id);
    set_text_field(request, gives, response, "server_side_session_id",
                   *seen ? seen : client_incarnation(client));
    request->server = loader_options(request->server);
    request_join(request, client);
    TimeLimit *limit = time_limit_start(request->session, server->query_seconds);
    bool done = method->run(request, message, response, err);
    time_limit_end(limit, err);
    if (method->run == release_session)
        forget_client(server, user, id);
    if (done)
        request_commit(request);
    request_leave(request);
    if (done) {
        upb_StringView last = request_encode(request, upb_MessageDef_MiniTable(gives), response);
        rpc_send(request->call, (RpcMessage){ last.data, last.size });
    }
    return done;
}

static void handle(void *data, RpcCall *call)
{
    Server *server = data;
    g_auto(Error) err = { 0 };
    Request *request = request_new(&server->options, call);
    if (answer(server, request, &err))
        rpc_finish(call, RPC_OK, "", (RpcMessage){ 0 });
    else if (error_is(&err, WRONG_PASSWORD) || error_is(&err, TOO_MANY_ATTEMPTS))
        rpc_finish(call, RPC_UNAUTHENTICATED, err.message, (RpcMessage){ 0 });
    else
        finish_with_error(request, &err);
    request_end(request);
}

static void close_clients(Server *server)
{
    GHashTableIter clients;
    g_hash_table_iter_init(&clients, server->clients);
    for (void *client; g_hash_table_iter_next(&clients, NULL, &client);)
        client_close(client);
    g_hash_table_unref(server->clients);
}

static Server *start(Arena *arena, const ServerOptions *options, const char *host, int port,
                     bool takes_passwords, Error *err)
{
    Server *server = NEW(arena, Server, *options);
    if (!(server->query_seconds = time_limit_seconds(options->session, err)))
        return NULL;
    server->clients =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)client_unref);
    OWN(arena, server, close_clients);
    G_MUTEX_AUTO_LOCK(&server->lock, locked); /* the first calls wait until there is a URL */
    RpcService service = { options->token, handle, server, options->tls, takes_passwords };
    const RpcServer *own = server->rpc = rpc_listen(arena, host, port, &service, err);
    /* Our own Python processes call back on 127.0.0.1, and know no certificate. */
    if (own && (options->tls || !g_str_equal(host, "127.0.0.1"))) {
        service = (RpcService){ users_new_token(arena), handle, server };
        own = rpc_listen(arena, "127.0.0.1", 0, &service, err);
    }
    if (!own)
        return NULL;
    g_autofree char *token = g_uri_escape_string(service.token, NULL, false);
    server->options.url = arena_printf(arena, "sc://localhost:%d/;token=%s", rpc_port(own), token);
    return server;
}

Server *server_listen(Arena *arena, const ServerOptions *options, const char *host, int port,
                      Error *err)
{
    ServerOptions open = *options;
    Session *session = session_fork(arena, options->session);
    session->way_in = "connect";
    open.session = session;
    return start(arena, &open, host, port, true, err);
}

Server *server_listen_privately(Arena *arena, const ServerOptions *options, Error *err)
{
    ServerOptions own = *options;
    own.token = users_new_token(arena);
    return start(arena, &own, "127.0.0.1", 0, false, err);
}

int server_port(const Server *server)
{
    return rpc_port(server->rpc);
}

void server_warm_up(const Session *session)
{
    g_auto(Error) met_again_later = { 0 };
    if (duck_query(session->duck, "SELECT 1", NULL, NULL, NULL, &met_again_later))
        protocol_message("Relation");
}

const char *server_url(const Server *server)
{
    return server->options.url;
}
