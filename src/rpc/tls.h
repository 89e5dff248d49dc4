/* rpc/tls.h: the certificate that every port of a server shows, and OpenSSL set up with it;
 * and the same for a client, which checks one. */
#pragma once
#include "base/error.h"

#include <openssl/types.h>

typedef struct Tls {
    const char *certificate, *key; /* the PEM text, for a library that has its own TLS */
    /* TLS 1.2 and later, without renegotiation. ALPN agrees to the protocol whose name is the
     * connection's SSL_set_app_data, and refuses a client that offers only others. */
    SSL_CTX *context;
} Tls;

/* From PEM files: a certificate followed by its chain, and its key, which has no passphrase. */
[[nodiscard]] const Tls *tls_open(Arena *arena, const char *certificate_file, const char *key_file,
                                  Error *err);

/* The server's end of a socket, before its handshake; `protocol` is such as "h2". SSL_free it. */
SSL *tls_attach(const Tls *tls, int socket, const char *protocol);

/* For a client that trusts the authorities in a PEM file, or with NULL the usual ones. */
[[nodiscard]] SSL_CTX *tls_trusting(Arena *arena, const char *authorities, Error *err);
/* A client's end, without a socket. Its handshake needs a certificate for `host`. SSL_free it. */
SSL *tls_approach(SSL_CTX *context, const char *host, const char *protocol);
