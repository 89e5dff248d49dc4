#include "rpc/client.h"

#include "rpc/link.h"
#include "rpc/socket.h"
#include "rpc/tls.h"

#include <errno.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SECONDS_TO_CONNECT = 5,
    SECONDS_TO_GREET = 15,
    SECONDS_BEFORE_PING = 30,
    SECONDS_BETWEEN_PINGS = 330, /* gRPC servers drop a client that pings more often */
    SECONDS_TO_ANSWER = 60,      /* a ping, or to take a write */
    POLL_MILLISECONDS = 100,
    MOST_ANSWER_BYTES = 1 << 30, /* of one message */
};

typedef struct Outgoing {
    Arena *arena;
    const RpcRequest *request;
    Link link;
    GString *question, *answer;
    size_t sent;
    const char *http_status, *status, *status_text, *status_details;
    bool greeted, closed;
    int64_t started, ping_due, answer_due; /* the last is 0 unless the server owes one */
} Outgoing;

static int64_t in_seconds(int seconds)
{
    return g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
}

static nghttp2_ssize give_question([[maybe_unused]] nghttp2_session *http,
                                   [[maybe_unused]] int32_t stream, uint8_t *to, size_t room,
                                   uint32_t *flags, [[maybe_unused]] nghttp2_data_source *source,
                                   void *data)
{
    Outgoing *call = data;
    size_t length = MIN(room, call->question->len - call->sent);
    memcpy(to, call->question->str + call->sent, length);
    call->sent += length;
    if (call->sent == call->question->len)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (nghttp2_ssize)length;
}

static int note_header([[maybe_unused]] nghttp2_session *http,
                       [[maybe_unused]] const nghttp2_frame *frame, const uint8_t *name,
                       [[maybe_unused]] size_t name_length, const uint8_t *value, size_t length,
                       [[maybe_unused]] uint8_t flags, void *data)
{
    Outgoing *call = data;
    const char **kept = g_str_equal(name, ":status")                   ? &call->http_status
                        : g_str_equal(name, "grpc-status")             ? &call->status
                        : g_str_equal(name, "grpc-message")            ? &call->status_text
                        : g_str_equal(name, "grpc-status-details-bin") ? &call->status_details
                                                                       : NULL;
    if (kept)
        *kept = arena_strndup(call->arena, (const char *)value, length);
    return 0;
}

static int keep_answer([[maybe_unused]] nghttp2_session *http, [[maybe_unused]] uint8_t flags,
                       [[maybe_unused]] int32_t stream, const uint8_t *bytes, size_t length,
                       void *data)
{
    GString *answer = ((Outgoing *)data)->answer;
    g_string_append_len(answer, (const char *)bytes, (gssize)length);
    return answer->len > MOST_ANSWER_BYTES ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int note_life([[maybe_unused]] nghttp2_session *http, const nghttp2_frame *frame, void *data)
{
    Outgoing *call = data;
    call->greeted = true;
    call->answer_due = 0;
    call->ping_due =
        in_seconds(frame->hd.type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK)
                       ? SECONDS_BETWEEN_PINGS
                       : SECONDS_BEFORE_PING);
    return 0;
}

static int note_end([[maybe_unused]] nghttp2_session *http, [[maybe_unused]] int32_t stream,
                    [[maybe_unused]] uint32_t code, void *data)
{
    ((Outgoing *)data)->closed = true;
    return 0;
}

static void submit(Outgoing *call, const RpcTarget *target)
{
    nghttp2_session_callbacks *callbacks;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, note_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, keep_answer);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, note_life);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, note_end);
    nghttp2_session_client_new(&call->link.http, callbacks, call);
    nghttp2_session_callbacks_del(callbacks);
    link_start(&call->link, 0);

    Arena *arena = call->arena;
    typedef VEC(nghttp2_nv) Headers;
    Headers headers =
        VEC_OF(arena, Headers, link_header(":method", "POST"),
               link_header(":scheme", target->tls ? "https" : "http"),
               link_header(":authority", socket_name(arena, target->host, target->port)),
               link_header(":path", call->request->method), link_header("te", "trailers"),
               link_header("content-type", "application/grpc"));
    EACH (header, target->headers)
        PUSH(arena, headers, link_header(header->key, header->value));
    link_frame(call->question, call->request->message);
    nghttp2_submit_request2(call->link.http, NULL, headers.items, headers.len,
                            &(nghttp2_data_provider2){ .read_callback = give_question }, NULL);
}

static bool fail_connection(const Outgoing *call, Error *err)
{
    SSL *tls = call->link.tls;
    long verdict = tls ? SSL_get_verify_result(tls) : X509_V_OK;
    if (verdict != X509_V_OK)
        return fail(err, RPC_NO_CONNECTION, NOWHERE, "its certificate cannot be trusted: %s",
                    X509_verify_cert_error_string(verdict));
    return fail(err, RPC_NO_CONNECTION, NOWHERE, "%s",
                call->greeted ? "the connection was lost"
                : tls         ? "it does not speak gRPC over TLS"
                              : "it does not speak gRPC without TLS");
}

static bool mind_the_time(Outgoing *call, Error *err)
{
    const RpcRequest *request = call->request;
    int64_t now = g_get_monotonic_time();
    if (call->answer_due && now > call->answer_due)
        return fail(err, RPC_NO_CONNECTION, NOWHERE, "it does not answer");
    if (request->seconds && now > call->started + request->seconds * G_TIME_SPAN_SECOND)
        return fail(err, RPC_NO_CONNECTION, NOWHERE, "it has not answered in %d seconds",
                    request->seconds);
    if (!call->answer_due && now > call->ping_due) {
        nghttp2_submit_ping(call->link.http, 0, NULL);
        call->answer_due = in_seconds(SECONDS_TO_ANSWER);
    }
    return !request->may_go_on || request->may_go_on(request->data, err);
}

static bool hand_over(Outgoing *call, Error *err)
{
    size_t taken = 0;
    bool is_grpc = g_strcmp0(call->http_status, "200") == 0;
    for (RpcMessage message; is_grpc && link_unframe(call->answer, &taken, &message);)
        if (!call->request->take(call->request->data, message, err))
            return false;
    g_string_erase(call->answer, 0, (gssize)taken);
    return true;
}

static bool converse(Outgoing *call, Error *err)
{
    Link *link = &call->link;
    uint8_t *piece = (uint8_t *)arena_bytes(call->arena, PIECE_BYTES);
    if (link->tls && !link_take(link, piece, 0)) /* which begins the handshake */
        return fail_connection(call, err);
    while (!call->closed) {
        if (!mind_the_time(call, err))
            return false;
        link_flush(link);
        if (poll(&(struct pollfd){ link->socket, POLLIN }, 1, POLL_MILLISECONDS) <= 0)
            continue;
        ssize_t length = recv(link->socket, piece, PIECE_BYTES, 0);
        if (length < 0 && errno == EINTR)
            continue;
        if ((length <= 0 || !link_take(link, piece, length)) && !call->closed)
            return fail_connection(call, err);
        if (!hand_over(call, err))
            return false;
    }
    return true;
}

/* gRPC may leave out the padding, which GLib needs. */
static void decode_details(const char *text, GString *details)
{
    g_autofree char *padded = g_strdup_printf("%s%.*s", text, (int)(-strlen(text) % 4), "===");
    gsize length;
    g_autofree guchar *bytes = g_base64_decode(padded, &length);
    g_string_append_len(details, (const char *)bytes, (gssize)length);
}

static bool read_status(const Outgoing *call, Error *err)
{
    if (!call->status && call->http_status && !g_str_equal(call->http_status, "200"))
        return fail(err, RPC_NO_CONNECTION, NOWHERE, "it answers with the HTTP status %s",
                    call->http_status);
    if (!call->status || (g_str_equal(call->status, "0") && call->answer->len))
        return fail_connection(call, err);
    if (g_str_equal(call->status, "0"))
        return true;
    if (call->status_details && call->request->details)
        decode_details(call->status_details, call->request->details);
    const char *written = call->status_text ?: arena_printf(call->arena, "status %s", call->status);
    g_autofree char *plain = g_uri_unescape_string(written, NULL);
    g_autofree char *text = g_utf8_make_valid(plain ?: written, -1);
    long code = strtol(call->status, NULL, 10);
    return fail(err,
                code == RPC_UNAUTHENTICATED ? RPC_NOT_ADMITTED
                : code == RPC_UNAVAILABLE   ? RPC_NO_CONNECTION
                                            : RPC_FAILED,
                NOWHERE, "%s", text);
}

bool rpc_call(const RpcTarget *target, const RpcRequest *request, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    int socket = socket_connect(arena, target->host, target->port, SECONDS_TO_CONNECT, err);
    if (socket < 0)
        return fail(err, RPC_NO_CONNECTION, NOWHERE, "%s", arena_strdup(arena, err->message));
    Outgoing call = { arena,
                      request,
                      { socket,
                        target->tls ? tls_approach(target->tls, target->host, "h2") : NULL },
                      arena_string(arena),
                      arena_string(arena),
                      .started = g_get_monotonic_time(),
                      .answer_due = in_seconds(SECONDS_TO_GREET) };
    link_set_timeout(&call.link, SO_SNDTIMEO, SECONDS_TO_ANSWER);
    submit(&call, target);
    bool done = converse(&call, err) && read_status(&call, err);
    link_end(&call.link);
    close(socket);
    return done;
}
