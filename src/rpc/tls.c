/* rpc/tls.c: loads a certificate and its key into OpenSSL. */
#include "rpc/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_length,
                           const unsigned char *offered, unsigned int length,
                           [[maybe_unused]] void *data)
{
    const char *ours = SSL_get_app_data(ssl);
    if (!ours)
        return SSL_TLSEXT_ERR_NOACK;
    for (unsigned at = 0; at < length && at + offered[at] < length; at += 1 + offered[at])
        if (offered[at] == strlen(ours) && memcmp(offered + at + 1, ours, offered[at]) == 0) {
            *chosen = offered + at + 1;
            *chosen_length = offered[at];
            return SSL_TLSEXT_ERR_OK;
        }
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static const char *read_text(Arena *arena, const char *path, Error *err)
{
    char *text;
    g_autoptr(GError) error = NULL;
    return g_file_get_contents(path, &text, NULL, &error)
               ? OWN(arena, text, g_free)
               : fail(err, "INVALID_CERTIFICATE", NOWHERE, "%s", error->message);
}

static void *fail_file(const char *path, const char *wanted, Error *err)
{
    fail(err, "INVALID_CERTIFICATE", NOWHERE, "%s is not %s (%s)", path, wanted,
         ERR_reason_error_string(ERR_peek_error()) ?: "unreadable");
    ERR_clear_error();
    return NULL;
}

const Tls *tls_open(Arena *arena, const char *certificate_file, const char *key_file, Error *err)
{
    Tls *tls = NEW(arena, Tls, read_text(arena, certificate_file, err));
    if (!tls->certificate || !(tls->key = read_text(arena, key_file, err)))
        return NULL;
    SSL_CTX *context = tls->context = OWN(arena, SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* else it would ask at the terminal */
    if (SSL_CTX_use_certificate_chain_file(context, certificate_file) != 1)
        return fail_file(certificate_file, "a certificate in PEM form", err);
    if (SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return fail_file(key_file, "the certificate's key, in PEM form without a passphrase", err);
    return tls;
}

SSL *tls_attach(const Tls *tls, int socket, const char *protocol)
{
    SSL *ssl = SSL_new(tls->context);
    if (!ssl || SSL_set_fd(ssl, socket) != 1)
        g_error("OpenSSL is out of memory");
    SSL_set_app_data(ssl, protocol);
    SSL_set_accept_state(ssl);
    return ssl;
}

SSL_CTX *tls_trusting(Arena *arena, const char *authorities, Error *err)
{
    SSL_CTX *context = OWN(arena, SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (!authorities)
        SSL_CTX_set_default_verify_paths(context);
    else if (SSL_CTX_load_verify_file(context, authorities) != 1)
        return fail_file(authorities, "a certificate in PEM form", err);
    return context;
}

SSL *tls_approach(SSL_CTX *context, const char *host, const char *protocol)
{
    g_autofree char *offer = g_strdup_printf("%c%s", (int)strlen(protocol), protocol);
    SSL *ssl = SSL_new(context);
    if (!ssl || SSL_set1_host(ssl, host) != 1 ||
        SSL_set_alpn_protos(ssl, (const unsigned char *)offer, strlen(offer)) != 0)
        g_error("OpenSSL is out of memory");
    if (!g_hostname_is_ip_address(host))
        SSL_set_tlsext_host_name(ssl, host);
    SSL_set_connect_state(ssl);
    return ssl;
}
