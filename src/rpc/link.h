/* rpc/link.h: one end of an HTTP/2 connection, plain or over TLS, and gRPC's framing of messages.
 * Private to rpc/. A link is for one thread at a time. */
#pragma once
#include "rpc/rpc.h"

#include <nghttp2/nghttp2.h>
#include <openssl/types.h>

enum { PIECE_BYTES = 256 << 10 }; /* of a read, a write or a frame */

typedef struct Link {
    int socket;
    SSL *tls; /* or NULL. It works on memory, so it never waits and raises no SIGPIPE */
    nghttp2_session *http;
    GString *output;
} Link;

/* Once `socket`, `tls` and `http` are set. `most_calls` is how many the other end may open. */
void link_start(Link *link, uint32_t most_calls);
/* Frees all but the socket. */
void link_end(Link *link);

/* Takes bytes that came from the socket, and may overwrite all PIECE_BYTES of `piece`. False if
 * they are not TLS or HTTP/2. */
[[nodiscard]] bool link_take(Link *link, uint8_t *piece, size_t length);
/* Writes what there is to send. A failure shuts the socket, which its reader then finds. */
void link_flush(Link *link);
/* SO_RCVTIMEO or SO_SNDTIMEO; 0 for none. */
void link_set_timeout(const Link *link, int option, int seconds);

nghttp2_nv link_header(const char *name, const char *value);
void link_frame(GString *bytes, RpcMessage message);
/* The message at *at, which moves past it. False unless a whole, uncompressed one is there. */
bool link_unframe(const GString *bytes, size_t *at, RpcMessage *message);
