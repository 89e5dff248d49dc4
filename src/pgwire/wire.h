/* pgwire/wire.h: one client's socket, with or without TLS, and the framing of its messages. */
#pragma once
#include "base/error.h"
#include "rpc/tls.h"

enum { WIRE_BUFFER = 16 << 10 };

typedef struct Wire {
    int socket; /* does not block */
    SSL *ssl;
    int64_t patience; /* how long a client may take over a message, or leave ours unread */
    bool broken;      /* nothing more can be sent */
    GString *out;
    size_t read_from, read_to;
    char in[WIRE_BUFFER];
} Wire;

/* Reading past its end gives zeros and sets `malformed`. */
typedef struct Message {
    char type;
    const char *at, *end;
    bool malformed;
} Message;

/* Deadlines are on the clock of g_get_monotonic_time(). These give false at one, or at the end. */
[[nodiscard]] bool wire_start_tls(Wire *wire, const Tls *tls, int64_t deadline);
/* Whether the first byte, which it leaves unread, starts a TLS handshake. */
bool wire_opens_with_tls(Wire *wire, int64_t deadline);
/* A message of at most `most` bytes, without a type if it is the first. `err` stays empty if the
 * client has just left. */
[[nodiscard]] bool wire_receive(Arena *arena, Wire *wire, bool is_typed, size_t most,
                                int64_t deadline, Message *message, Error *err);
bool wire_flush(Wire *wire);
/* Flushes if much is waiting. */
bool wire_keep_up(Wire *wire);
/* Sends what is waiting, and sees that the client gets it though it may still be sending. */
void wire_finish(Wire *wire);

/* Big-endian, of 1 to 8 bytes, with a sign. */
int64_t message_integer(Message *message, int size);
const char *message_bytes(Message *message, size_t count);
/* Up to a NUL. */
const char *message_string(Message *message);
/* Whether all of it was read, and no more. */
[[nodiscard]] bool message_finish(const Message *message, Error *err);

/* Room for so many more bytes, which the caller writes and adds to `len`. */
static inline char *put_room(GString *out, size_t size)
{
    size_t length = out->len;
    if (G_UNLIKELY(length + size >= out->allocated_len))
        g_string_set_size(out, length + size)->len = length;
    return out->str + length;
}

static inline char *store_integer(char *to, int64_t value, int size)
{
    uint64_t swapped = GUINT64_TO_BE((uint64_t)value << (64 - 8 * size));
    return (char *)memcpy(to, &swapped, size) + size;
}

static inline void put_integer(GString *out, int64_t value, int size)
{
    store_integer(put_room(out, size), value, size);
    out->len += size;
}

static inline void put_string(GString *out, const char *text)
{
    g_string_append_len(out, text, strlen(text) + 1);
}

/* Starts a message; gives what put_end needs. */
static inline size_t put_begin(GString *out, char type)
{
    put_integer(out, (int64_t)type << 32, 5);
    return out->len - 4;
}

static inline void put_end(GString *out, size_t start)
{
    store_integer(out->str + start, out->len - start, 4);
}

static inline void put_empty(GString *out, char type)
{
    put_end(out, put_begin(out, type));
}
