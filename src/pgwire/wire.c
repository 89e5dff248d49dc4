/* pgwire/wire.c: reads and writes a client's socket, never for longer than a deadline allows. */
#include "pgwire/wire.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

enum { SEND_AT = 128 << 10, KEPT_ROOM = 1 << 20, FAREWELL_MICROSECONDS = 1000000 };

static bool await(const Wire *wire, short events, int64_t deadline)
{
    for (int64_t left; (left = deadline - g_get_monotonic_time()) > 0;) {
        int ready =
            poll(&(struct pollfd){ wire->socket, events }, 1, MIN(left / 1000 + 1, INT_MAX));
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return ready > 0;
    }
    return false;
}

/* After a read or write that gave `result`: waits, and says whether to try again. */
static bool await_retry(Wire *wire, ssize_t result, short events, int64_t deadline)
{
    if (!wire->ssl)
        return result < 0 && (errno == EAGAIN || errno == EINTR) && await(wire, events, deadline);
    int reason = SSL_get_error(wire->ssl, result);
    ERR_clear_error();
    return (reason == SSL_ERROR_WANT_READ || reason == SSL_ERROR_WANT_WRITE) &&
           await(wire, reason == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline);
}

bool wire_start_tls(Wire *wire, const Tls *tls, int64_t deadline)
{
    wire->ssl = tls_attach(tls, wire->socket, "postgresql");
    SSL_set_mode(wire->ssl, SSL_MODE_ENABLE_PARTIAL_WRITE);
    for (int result; !wire->broken && (result = SSL_accept(wire->ssl)) != 1;)
        wire->broken = !await_retry(wire, result, POLLIN, deadline);
    return !wire->broken;
}

bool wire_opens_with_tls(Wire *wire, int64_t deadline)
{
    enum { HANDSHAKE_RECORD = 0x16 };
    char first;
    return await(wire, POLLIN, deadline) && recv(wire->socket, &first, 1, MSG_PEEK) == 1 &&
           first == HANDSHAKE_RECORD;
}

static bool refill(Wire *wire, int64_t deadline)
{
    ssize_t got;
    while ((got = wire->ssl ? SSL_read(wire->ssl, wire->in, sizeof wire->in)
                            : recv(wire->socket, wire->in, sizeof wire->in, 0)) <= 0)
        if (!await_retry(wire, got, POLLIN, deadline))
            return false;
    wire->read_from = 0;
    wire->read_to = got;
    return true;
}

static bool read_bytes(Wire *wire, char *to, size_t count, int64_t deadline)
{
    while (count) {
        if (wire->read_from == wire->read_to && !refill(wire, deadline))
            return false;
        size_t taken = MIN(count, wire->read_to - wire->read_from);
        to = mempcpy(to, wire->in + wire->read_from, taken);
        wire->read_from += taken;
        count -= taken;
    }
    return true;
}

static bool fail_if_late(int64_t deadline, const char *what, Error *err)
{
    if (g_get_monotonic_time() >= deadline)
        fail(err, "CLIENT_TIMEOUT", NOWHERE, "the connection is closed, as the client %s", what);
    return false;
}

bool wire_receive(Arena *arena, Wire *wire, bool is_typed, size_t most, int64_t deadline,
                  Message *message, Error *err)
{
    char head[5];
    if (!read_bytes(wire, head, 1, deadline))
        return fail_if_late(deadline, "was idle for too long", err);
    deadline = MIN(deadline, g_get_monotonic_time() + wire->patience);
    if (!read_bytes(wire, head + 1, 3 + is_typed, deadline))
        return fail_if_late(deadline, "took too long over a message", err);
    int64_t length = message_integer(&(Message){ 0, head + is_typed, head + is_typed + 4 }, 4) - 4;
    if (length < 0)
        return fail(err, "PROTOCOL_VIOLATION", NOWHERE, "a message has an invalid length");
    if ((size_t)length > most)
        return fail(err, "MESSAGE_TOO_LARGE", NOWHERE, "a message can have at most %zu bytes here",
                    most);
    char *body = arena_bytes(arena, length + 1);
    *message = (Message){ is_typed ? *head : 0, body, body + length };
    return read_bytes(wire, body, length, deadline) ||
           fail_if_late(deadline, "took too long over a message", err);
}

bool wire_flush(Wire *wire)
{
    GString *out = wire->out;
    for (size_t sent = 0; sent < out->len && !wire->broken;) {
        int count = MIN(out->len - sent, KEPT_ROOM);
        ssize_t result = wire->ssl ? SSL_write(wire->ssl, out->str + sent, count)
                                   : send(wire->socket, out->str + sent, count, MSG_NOSIGNAL);
        if (result > 0)
            sent += result;
        else
            wire->broken =
                !await_retry(wire, result, POLLOUT, g_get_monotonic_time() + wire->patience);
    }
    if (out->allocated_len > KEPT_ROOM) {
        out->str = g_realloc(out->str, KEPT_ROOM);
        out->allocated_len = KEPT_ROOM;
    }
    g_string_truncate(out, 0);
    return !wire->broken;
}

bool wire_keep_up(Wire *wire)
{
    return wire->out->len < SEND_AT ? !wire->broken : wire_flush(wire);
}

void wire_finish(Wire *wire)
{
    bool has_news = wire->out->len;
    wire->patience = FAREWELL_MICROSECONDS;
    if (wire_flush(wire) && wire->ssl)
        SSL_shutdown(wire->ssl);
    g_clear_pointer(&wire->ssl, SSL_free);
    ERR_clear_error();
    shutdown(wire->socket, SHUT_WR);
    /* Closing with input unread would reset the connection, and lose the last message. */
    int64_t deadline = g_get_monotonic_time() + FAREWELL_MICROSECONDS;
    while (has_news && !wire->broken && g_get_monotonic_time() < deadline &&
           refill(wire, deadline)) {
    }
}

const char *message_bytes(Message *message, size_t count)
{
    message->malformed |= count > (size_t)(message->end - message->at);
    if (message->malformed)
        return NULL;
    message->at += count;
    return message->at - count;
}

int64_t message_integer(Message *message, int size)
{
    const char *bytes = message_bytes(message, size);
    uint64_t swapped = 0;
    if (bytes)
        memcpy(&swapped, bytes, size);
    return (int64_t)GUINT64_FROM_BE(swapped) >> (64 - 8 * size);
}

const char *message_string(Message *message)
{
    return message_bytes(message, strnlen(message->at, message->end - message->at) + 1) ?: "";
}

bool message_finish(const Message *message, Error *err)
{
    return (!message->malformed && message->at == message->end) ||
           fail(err, "PROTOCOL_VIOLATION", NOWHERE, "a message is malformed");
}
