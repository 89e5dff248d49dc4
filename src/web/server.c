/* web/server.c: runs libmicrohttpd, with a thread for each connection, and takes in bodies. */
#include "web/server.h"

#include "bind/settings.h"
#include "rpc/socket.h"
#include "web/definitions.h"
#include "web/history.h"
#include "web/routes.h"
#include "web/sign_in.h"
#include "web/volumes.h"

enum {
    MOST_BODY_BYTES = 1 << 20,
    /* A client hears a refusal only once it has sent its body, so this much is read and dropped. */
    MOST_DROPPED_BYTES = 64 << 20,
    CONNECTION_MEMORY = 64 << 10, /* which bounds a request's headers */
    CLOSING_CONNECTIONS = 64,
    USUAL_QUERY_SECONDS = 60,
};

typedef struct Call {
    Exchange exchange;
    const Route *route;
    GString *body;
    int64_t received, dropped;
    Error error;
} Call;

static bool check_size(Call *call, uint64_t bytes)
{
    bool uploads = call->route->begin;
    if (bytes <= (uploads ? MOST_UPLOAD_BYTES : MOST_BODY_BYTES))
        return true;
    return reply_refuse(&call->exchange, MHD_HTTP_CONTENT_TOO_LARGE, &call->error, "BODY_TOO_LARGE",
                        uploads ? "an upload is at most 16 GiB" : "a request is at most 1 MiB");
}

static Call *call_new(Web *web, struct MHD_Connection *connection, const char *path)
{
    Arena *arena = arena_new();
    Watch *watch =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    Call *call =
        NEW(arena, Call, { arena, web, connection, watch, path }, .body = arena_string(arena));
    OWN(arena, &call->error, error_clear);
    return call;
}

static enum MHD_Result take_headers(Call *call, const char *method)
{
    Exchange *exchange = &call->exchange;
    uint64_t announced =
        g_ascii_strtoull(exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH) ?: "", NULL, 10);
    call->route = routes_admit(exchange, method, &call->error);
    bool admitted = call->route && check_size(call, announced) &&
                    (!call->route->begin || call->route->begin(exchange, &call->error));
    /* Until its user is known, a connection must give way like one that has sent nothing. */
    if (exchange->session)
        watch_transfer(exchange->watch, 0);
    if (!admitted &&
        (announced > MOST_DROPPED_BYTES || exchange_header(exchange, MHD_HTTP_HEADER_EXPECT)))
        return reply_send(exchange, &call->error);
    return MHD_YES;
}

static enum MHD_Result take_data(Call *call, const char *data, size_t size)
{
    if (call->exchange.session)
        watch_extend(call->exchange.watch, (int64_t)size);
    if (call->error.code || !check_size(call, call->received += size))
        return (call->dropped += size) <= MOST_DROPPED_BYTES ? MHD_YES : MHD_NO;
    if (call->route->begin)
        upload_write(call->exchange.upload, data, size, &call->error);
    else
        g_string_append_len(call->body, data, size);
    return MHD_YES;
}

static bool holds_nul_escape(const char *json)
{
    for (const char *at = json; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (g_str_has_prefix(at, "\\u0000"))
            return true;
    return false;
}

/* A form on another site cannot send this content type. */
static bool parse_body(Exchange *exchange, const GString *text, Error *err)
{
    if (!text->len)
        return true;
    if (!g_str_has_prefix(exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE) ?: "",
                          "application/json"))
        return reply_refuse(exchange, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, err, "BAD_REQUEST",
                            "the Content-Type must be application/json");
    json_tokener *tokener = OWN(exchange->arena, json_tokener_new(), json_tokener_free);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    if (g_utf8_validate_len(text->str, text->len, NULL) && !holds_nul_escape(text->str))
        exchange->body = OWN(exchange->arena, json_tokener_parse_ex(tokener, text->str, text->len),
                             json_object_put);
    return json_object_is_type(exchange->body, json_type_object) ||
           fail(err, "BAD_REQUEST", NOWHERE,
                "the body must be a JSON object in UTF-8, without NUL");
}

static enum MHD_Result answer(Call *call)
{
    Exchange *exchange = &call->exchange;
    watch_pause(exchange->watch);
    if (!call->error.code && parse_body(exchange, call->body, &call->error) &&
        call->route->handle(exchange, &call->error))
        error_clear(&call->error);
    return reply_send(exchange, &call->error);
}

/* Called with the headers, with each piece of the body, and then with none. */
static enum MHD_Result on_request(void *web, struct MHD_Connection *connection, const char *path,
                                  const char *method, [[maybe_unused]] const char *version,
                                  const char *data, size_t *size, void **call)
{
    if (!*call)
        return take_headers(*call = call_new(web, connection, path), method);
    size_t taken = *size;
    *size = 0;
    return taken ? take_data(*call, data, taken) : answer(*call);
}

static void on_request_end([[maybe_unused]] void *data,
                           [[maybe_unused]] struct MHD_Connection *connection, void **state,
                           [[maybe_unused]] enum MHD_RequestTerminationCode why)
{
    Call *call = g_steal_pointer(state);
    if (call) {
        watch_await_request(call->exchange.watch);
        arena_free(call->exchange.arena);
    }
}

static void on_connection(void *watchdog, struct MHD_Connection *connection, void **watch,
                          enum MHD_ConnectionNotificationCode what)
{
    if (what == MHD_CONNECTION_NOTIFY_STARTED)
        *watch = watch_begin(
            watchdog,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        watch_end(*watch);
}

static struct MHD_Daemon *start_daemon(Web *web, int socket)
{
    const Tls *tls = web->options.tls;
    struct MHD_OptionItem secure[] = {
        { MHD_OPTION_HTTPS_MEM_CERT, 0, tls ? (void *)tls->certificate : NULL },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, tls ? (void *)tls->key : NULL },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2" },
        { MHD_OPTION_END },
    };
    return MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
            (tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, web, MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_ARRAY,
        tls ? secure : secure + G_N_ELEMENTS(secure) - 1, MHD_OPTION_NOTIFY_COMPLETED,
        on_request_end, NULL, MHD_OPTION_NOTIFY_CONNECTION, on_connection, web->watchdog,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(MOST_CONNECTIONS + CLOSING_CONNECTIONS),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)PATIENCE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, MHD_OPTION_END);
}

Web *web_listen(Arena *arena, const WebOptions *options, const char *address, int port, Error *err)
{
    Web *web = NEW(arena, Web, *options, .started = g_get_real_time());
    web->query_seconds =
        settings_seconds(options->session->conf, WEB_TIMEOUT_SETTING, USUAL_QUERY_SECONDS, err);
    if (!web->query_seconds ||
        !(web->definitions = definitions_new(arena, options->session->catalog, err)))
        return NULL;
    int socket = socket_listen(arena, address, port, err);
    if (socket < 0)
        return NULL;
    web->port = socket_port(socket);
    web->watchdog = watchdog_new(arena);
    web->sign_ins = sign_ins_new(arena);
    web->histories = histories_new(arena, options->session->catalog);
    struct MHD_Daemon *daemon = start_daemon(web, socket);
    if (!daemon)
        return fail(err, "IO_ERROR", NOWHERE, "cannot start the web server%s",
                    options->tls ? " with this certificate and key" : "");
    /* This shuts every connection, at which the watchdog cancels its query. */
    OWN(arena, daemon, MHD_stop_daemon);
    return web;
}

int web_port_number(const Web *web)
{
    return web->port;
}
