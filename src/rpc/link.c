#include "rpc/link.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

enum {
    WINDOW_BYTES = 16 << 20,
    PREFIX_BYTES = 5, /* before each message: a flag for compression, and its length */
};

void link_start(Link *link, uint32_t most_calls)
{
    link->output = g_string_new(NULL);
    if (link->tls)
        SSL_set_bio(link->tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    const nghttp2_settings_entry settings[] = {
        { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_calls },
        { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES },
        { NGHTTP2_SETTINGS_MAX_FRAME_SIZE, PIECE_BYTES },
    };
    nghttp2_submit_settings(link->http, 0, settings, G_N_ELEMENTS(settings));
    nghttp2_session_set_local_window_size(link->http, 0, 0, WINDOW_BYTES);
}

void link_end(Link *link)
{
    nghttp2_session_del(link->http);
    g_string_free(link->output, true);
    SSL_free(link->tls);
}

static void send_bytes(const Link *link, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t wrote = send(link->socket, (const char *)bytes + done, length - done, MSG_NOSIGNAL);
        if (wrote < 0 && errno != EINTR) {
            shutdown(link->socket, SHUT_RDWR);
            return;
        }
        done += MAX(wrote, 0);
    }
}

static void send_encrypted(const Link *link)
{
    char *bytes;
    long length = BIO_get_mem_data(SSL_get_wbio(link->tls), &bytes);
    send_bytes(link, bytes, length);
    if (length)
        (void)BIO_reset(SSL_get_wbio(link->tls));
}

static void write_bytes(const Link *link, const void *bytes, size_t length)
{
    if (!link->tls) {
        send_bytes(link, bytes, length);
    } else if (!length || SSL_write_ex(link->tls, bytes, length, &(size_t){ 0 }) == 1) {
        send_encrypted(link);
    } else {
        ERR_clear_error();
        shutdown(link->socket, SHUT_RDWR);
    }
}

/* Small frames are joined, to save system calls. */
void link_flush(Link *link)
{
    if (link->tls && !SSL_is_init_finished(link->tls))
        return;
    GString *joined = link->output;
    const uint8_t *bytes;
    nghttp2_ssize length;
    while ((length = nghttp2_session_mem_send2(link->http, &bytes)) > 0) {
        if (joined->len + length < PIECE_BYTES / 4) {
            g_string_append_len(joined, (const char *)bytes, length);
            continue;
        }
        write_bytes(link, joined->str, joined->len);
        write_bytes(link, bytes, length);
        g_string_truncate(joined, 0);
    }
    write_bytes(link, joined->str, joined->len);
    g_string_truncate(joined, 0);
}

/* With TLS, goes on with the handshake, or gives HTTP the records that are whole. */
bool link_take(Link *link, uint8_t *piece, size_t length)
{
    if (!link->tls)
        return nghttp2_session_mem_recv2(link->http, piece, length) >= 0;
    BIO_write(SSL_get_rbio(link->tls), piece, (int)length);
    while (SSL_read_ex(link->tls, piece, PIECE_BYTES, &length) == 1)
        if (nghttp2_session_mem_recv2(link->http, piece, length) < 0)
            return false;
    bool wants_more = SSL_get_error(link->tls, 0) == SSL_ERROR_WANT_READ;
    ERR_clear_error();
    send_encrypted(link);
    return wants_more;
}

void link_set_timeout(const Link *link, int option, int seconds)
{
    setsockopt(link->socket, SOL_SOCKET, option, &(struct timeval){ seconds },
               sizeof(struct timeval));
}

nghttp2_nv link_header(const char *name, const char *value)
{
    return (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value) };
}

void link_frame(GString *bytes, RpcMessage message)
{
    uint32_t length = GUINT32_TO_BE(message.length);
    g_string_append_c(bytes, 0);
    g_string_append_len(bytes, (const char *)&length, sizeof length);
    g_string_append_len(bytes, message.data, message.length);
}

bool link_unframe(const GString *bytes, size_t *at, RpcMessage *message)
{
    const char *prefix = bytes->str + *at;
    size_t left = bytes->len - *at;
    uint32_t length;
    if (left < PREFIX_BYTES || *prefix)
        return false;
    memcpy(&length, prefix + 1, sizeof length);
    *message = (RpcMessage){ prefix + PREFIX_BYTES, GUINT32_FROM_BE(length) };
    if (message->length > left - PREFIX_BYTES)
        return false;
    *at += PREFIX_BYTES + message->length;
    return true;
}
