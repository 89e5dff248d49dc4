/* rpc/connection.c: gRPC calls as the streams of an HTTP/2 connection.
 * One thread reads the socket. Whichever thread has something to send writes it, under the
 * connection's lock, so an answer waits for no other thread. */
#include "rpc/connection.h"

#include "rpc/link.h"
#include "rpc/tls.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <sys/socket.h>

enum {
    MOST_CALLS = 256, /* at once, on a connection */
    MOST_REQUEST_BYTES = 256 << 20,
    MOST_UNADMITTED_BYTES = 1 << 20,
    MOST_UNSENT_BYTES = 4 << 20, /* of a call, before its handler waits */
    SECONDS_TO_AUTHENTICATE = 10,
    SECONDS_TO_TAKE_A_WRITE = 60,
};

typedef struct Connection {
    const RpcService *service;
    GThreadPool *handlers;
    _Atomic bool authenticated;
    GMutex lock; /* over the rest, and over its calls */
    GCond progress;
    Link link;
    GSList *calls; /* whose streams are open */
    char *user;    /* of its last call, if that had the right password */
} Connection;

struct RpcCall {
    Connection *connection;
    int32_t stream;
    char *method, *password;
    bool authorized, answered, finished, closed;
    GString *request, *response;
    size_t received, sent; /* of those two */
    char *status, *status_text, *status_details;
    void (*cancel)(void *data);
    void *cancel_data;
};

static void call_clear(void *data)
{
    RpcCall *call = data;
    g_string_free(call->request, true);
    g_string_free(call->response, true);
    g_free(call->method);
    g_free(call->password);
    g_free(call->status);
    g_free(call->status_text);
    g_free(call->status_details);
}

static void call_close(void *data)
{
    RpcCall *call = data;
    call->closed = true;
    if (call->cancel)
        call->cancel(call->cancel_data);
    g_cond_broadcast(&call->connection->progress);
    g_atomic_rc_box_release_full(call, call_clear);
}

static void flush(Connection *connection)
{
    link_flush(&connection->link);
    g_cond_broadcast(&connection->progress);
}

static nghttp2_ssize give_response(nghttp2_session *http, int32_t stream, uint8_t *to, size_t room,
                                   uint32_t *flags, nghttp2_data_source *source,
                                   [[maybe_unused]] void *connection)
{
    RpcCall *call = source->ptr;
    size_t length = MIN(room, call->response->len - call->sent);
    memcpy(to, call->response->str + call->sent, length);
    call->sent += length;
    if (call->sent < call->response->len || !call->finished)
        return length ? (nghttp2_ssize)length : NGHTTP2_ERR_DEFERRED;
    nghttp2_nv trailers[] = { link_header("grpc-status", call->status),
                              link_header("grpc-message", call->status_text),
                              link_header("grpc-status-details-bin", call->status_details) };
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    nghttp2_submit_trailer(http, stream, trailers, *call->status_details ? 3 : 2);
    return length;
}

static nghttp2_ssize frame_length([[maybe_unused]] nghttp2_session *http,
                                  [[maybe_unused]] uint8_t type, [[maybe_unused]] int32_t stream,
                                  [[maybe_unused]] int32_t window,
                                  [[maybe_unused]] int32_t stream_window, uint32_t longest,
                                  [[maybe_unused]] void *connection)
{
    return MIN(longest, PIECE_BYTES);
}

/* Tells nghttp2 that the call has more to send. */
static void offer(RpcCall *call)
{
    nghttp2_session *http = call->connection->link.http;
    nghttp2_nv headers[] = { link_header(":status", "200"),
                             link_header("content-type", "application/grpc") };
    if (call->answered)
        nghttp2_session_resume_data(http, call->stream);
    else
        nghttp2_submit_response2(http, call->stream, headers, G_N_ELEMENTS(headers),
                                 &(nghttp2_data_provider2){ { .ptr = call }, give_response });
    call->answered = true;
}

static void finish(RpcCall *call, RpcCode code, const char *text, RpcMessage details)
{
    call->status = g_strdup_printf("%d", code);
    call->status_text = g_uri_escape_string(text, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, false);
    call->status_details = g_base64_encode((const guchar *)details.data, details.length);
    call->finished = true;
    offer(call);
}

void rpc_finish(RpcCall *call, RpcCode code, const char *text, RpcMessage details)
{
    G_MUTEX_AUTO_LOCK(&call->connection->lock, locked);
    if (call->closed)
        return;
    finish(call, code, text, details);
    flush(call->connection);
}

bool rpc_send(RpcCall *call, RpcMessage message)
{
    Connection *connection = call->connection;
    G_MUTEX_AUTO_LOCK(&connection->lock, locked);
    while (!call->closed && call->response->len - call->sent > MOST_UNSENT_BYTES)
        g_cond_wait(&connection->progress, &connection->lock);
    if (call->closed)
        return false;
    g_string_erase(call->response, 0, call->sent);
    call->sent = 0;
    link_frame(call->response, message);
    offer(call);
    flush(connection);
    return true;
}

bool rpc_receive(RpcCall *call, RpcMessage *message)
{
    return link_unframe(call->request, &call->received, message);
}

const char *rpc_method(const RpcCall *call)
{
    return call->method ? call->method : "";
}

void rpc_on_cancel(RpcCall *call, void (*cancel)(void *data), void *data)
{
    G_MUTEX_AUTO_LOCK(&call->connection->lock, locked);
    call->cancel = cancel;
    call->cancel_data = data;
    if (cancel && call->closed)
        cancel(data);
}

static int begin_call(nghttp2_session *http, const nghttp2_frame *frame, void *data)
{
    Connection *connection = data;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    RpcCall *call = g_atomic_rc_box_new(RpcCall);
    *call = (RpcCall){ connection, frame->hd.stream_id, .request = g_string_new(NULL),
                       .response = g_string_new(NULL) };
    connection->calls = g_slist_prepend(connection->calls, call);
    return nghttp2_session_set_stream_user_data(http, call->stream, call);
}

static int take_header(nghttp2_session *http, const nghttp2_frame *frame, const uint8_t *name,
                       [[maybe_unused]] size_t name_length, const uint8_t *value, size_t length,
                       [[maybe_unused]] uint8_t flags, void *data)
{
    const Connection *connection = data;
    RpcCall *call = nghttp2_session_get_stream_user_data(http, frame->hd.stream_id);
    if (call && strcmp((const char *)name, ":path") == 0 && !call->method)
        call->method = g_strndup((const char *)value, length);
    if (call && strcmp((const char *)name, "authorization") == 0) {
        g_autofree char *wanted = g_strconcat("Bearer ", connection->service->token, NULL);
        call->authorized = length == strlen(wanted) && CRYPTO_memcmp(value, wanted, length) == 0;
        g_clear_pointer(&call->password, g_free);
        if (!call->authorized && connection->service->takes_passwords &&
            g_str_has_prefix((const char *)value, "Bearer "))
            call->password = g_strdup((const char *)value + strlen("Bearer "));
    }
    return 0;
}

static void refuse(RpcCall *call)
{
    finish(call, RPC_UNAUTHENTICATED, RPC_WRONG_TOKEN, (RpcMessage){ 0 });
}

static int take_data(nghttp2_session *http, [[maybe_unused]] uint8_t flags, int32_t stream,
                     const uint8_t *bytes, size_t length, [[maybe_unused]] void *connection)
{
    RpcCall *call = nghttp2_session_get_stream_user_data(http, stream);
    if (!call || call->finished)
        return 0;
    if (!call->connection->authenticated && call->request->len + length > MOST_UNADMITTED_BYTES)
        refuse(call);
    else if (call->request->len + length > MOST_REQUEST_BYTES)
        finish(call, RPC_RESOURCE_EXHAUSTED, "a request may be 256 MiB at most", (RpcMessage){ 0 });
    else
        g_string_append_len(call->request, (const char *)bytes, length);
    return 0;
}

const char *rpc_password(const RpcCall *call)
{
    return call->password;
}

int rpc_socket(const RpcCall *call)
{
    return call->connection->link.socket;
}

static void admit(Connection *connection)
{
    if (!connection->authenticated) {
        link_set_timeout(&connection->link, SO_RCVTIMEO, 0);
        link_set_timeout(&connection->link, SO_SNDTIMEO, SECONDS_TO_TAKE_A_WRITE);
    }
    connection->authenticated = true;
}

void rpc_set_user(RpcCall *call, const char *user)
{
    G_MUTEX_AUTO_LOCK(&call->connection->lock, locked);
    g_set_str(&call->connection->user, user);
    if (user)
        admit(call->connection);
}

bool rpc_has_user(RpcCall *call, const char *user)
{
    G_MUTEX_AUTO_LOCK(&call->connection->lock, locked);
    return g_strcmp0(call->connection->user, user) == 0;
}

static int take_frame(nghttp2_session *http, const nghttp2_frame *frame, void *data)
{
    Connection *connection = data;
    RpcCall *call = nghttp2_session_get_stream_user_data(http, frame->hd.stream_id);
    if (!call || call->finished ||
        (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    if (!call->authorized && !call->password) {
        refuse(call);
        return 0;
    }
    if (call->authorized)
        admit(connection);
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        g_thread_pool_push(connection->handlers, g_atomic_rc_box_acquire(call), NULL);
    return 0;
}

static int end_stream(nghttp2_session *http, int32_t stream, [[maybe_unused]] uint32_t code,
                      void *data)
{
    Connection *connection = data;
    RpcCall *call = nghttp2_session_get_stream_user_data(http, stream);
    if (call) {
        connection->calls = g_slist_remove(connection->calls, call);
        call_close(call);
    }
    return 0;
}

static void handle_call(void *call, void *data)
{
    const RpcService *service = ((const Connection *)data)->service;
    service->handle(service->data, call);
    g_atomic_rc_box_release_full(call, call_clear);
}

static void open_http(Connection *connection)
{
    nghttp2_session_callbacks *callbacks;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_call);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, take_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, end_stream);
    nghttp2_session_callbacks_set_data_source_read_length_callback2(callbacks, frame_length);
    /* pyspark may reset the stream of every result that it has read, which nghttp2 would take for
     * a flood. A client without the token is dropped after a few seconds anyway. */
    nghttp2_option *options;
    nghttp2_option_new(&options);
    nghttp2_option_set_stream_reset_rate_limit(options, INT32_MAX, INT32_MAX);
    nghttp2_session_server_new2(&connection->link.http, callbacks, connection, options);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    link_start(&connection->link, MOST_CALLS);
}

static bool read_piece(Connection *connection, uint8_t *piece)
{
    ssize_t length = recv(connection->link.socket, piece, PIECE_BYTES, 0);
    if (length <= 0)
        return length < 0 && (errno == EINTR || errno == EAGAIN);
    G_MUTEX_AUTO_LOCK(&connection->lock, locked);
    bool understood = link_take(&connection->link, piece, length);
    flush(connection);
    return understood && nghttp2_session_want_read(connection->link.http);
}

void connection_serve(int socket, const RpcService *service)
{
    Connection connection = { service, .link = { socket } };
    connection.handlers = g_thread_pool_new(handle_call, &connection, MOST_CALLS, false, NULL);
    link_set_timeout(&connection.link, SO_RCVTIMEO, 1);
    link_set_timeout(&connection.link, SO_SNDTIMEO, 1);
    if (service->tls)
        connection.link.tls = tls_attach(service->tls, socket, "h2");
    open_http(&connection);

    g_autofree uint8_t *piece = g_malloc(PIECE_BYTES);
    int64_t deadline = g_get_monotonic_time() + SECONDS_TO_AUTHENTICATE * G_TIME_SPAN_SECOND;
    while (read_piece(&connection, piece))
        if (!connection.authenticated && g_get_monotonic_time() > deadline)
            break;

    shutdown(socket, SHUT_RDWR);
    g_mutex_lock(&connection.lock);
    link_end(&connection.link);
    g_slist_free_full(connection.calls, call_close);
    g_mutex_unlock(&connection.lock);
    g_thread_pool_free(connection.handlers, false, true);
    g_free(connection.user);
}
