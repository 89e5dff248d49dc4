/* Functions that encode, decode and take apart URLs. */
#include "bind/coerce.h"
#include "bind/functions/encodings.h"

static void url_encode_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    for (const char *at = text.data; at < bytes_end(text); at++) {
        if (g_ascii_isalnum(*at) || (*at && strchr(".-*_ ", *at)))
            g_string_append_c(call->buffer, *at == ' ' ? '+' : *at);
        else
            hex_append(g_string_append_c(call->buffer, '%'), (Bytes){ at, 1 }, true);
    }
    kernel_append_buffer(call);
}

static void url_decode_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    for (const char *at = text.data; at < bytes_end(text); at++) {
        if (*at != '%') {
            g_string_append_c(call->buffer, *at == '+' ? ' ' : *at);
        } else if (bytes_end(text) - at > 2 && hex_decode(call->buffer, (Bytes){ at + 1, 2 })) {
            at += 2;
        } else {
            kernel_reject(call, "CANNOT_DECODE_URL", "in '%.*s' a %% lacks its two hex digits",
                          BYTES_ARGS(text));
            return;
        }
    }
    kernel_append_buffer(call);
}

/* Decodes to bytes, which the cast then makes valid UTF-8. */
static Expr *resolve_url_decode(Binder *binder, Expr *call, Error *err)
{
    return cast_to(binder, call, type_of(T_STRING), CAST_LEGACY, err);
}

/* A part that the URL lacks has no data. */
typedef struct Url {
    Bytes protocol, authority, user, host, path, query, file, fragment;
} Url;

/* Cuts *bytes at the first `mark`, and returns what followed it. */
static Bytes cut_at(Bytes *bytes, char mark)
{
    const char *found = memchr(bytes->data, mark, bytes->length), *end = bytes_end(*bytes);
    if (!found)
        return (Bytes){ 0 };
    bytes->length = found - bytes->data;
    return bytes_between(found + 1, end);
}

static bool is_made_of(Bytes bytes, const char *others)
{
    for (size_t i = 0; i < bytes.length; i++)
        if (!g_ascii_isalnum(bytes.data[i]) && !strchr(others, bytes.data[i]))
            return false;
    return bytes.length > 0;
}

static bool has_url_characters(Bytes text)
{
    for (const char *at = text.data, *end = bytes_end(text); at < end; at++)
        if ((unsigned char)*at <= ' ' || strchr("\"<>\\^`{|}\x7f", *at) ||
            (*at == '%' && (end - at < 3 || !g_ascii_isxdigit(at[1]) || !g_ascii_isxdigit(at[2]))))
            return false;
    return true;
}

/* As in java.net.URI, an authority that is no valid [user@]host[:port] has no parts. */
static void split_authority(Url *url)
{
    Bytes user = url->authority, host = cut_at(&user, '@');
    if (!host.data) {
        host = user;
        user = (Bytes){ 0 };
    }
    const char *bracket = memchr(host.data, ']', host.length);
    if (bracket)
        host.length = bracket + 1 - host.data;
    Bytes port = bracket ? (Bytes){ 0 } : cut_at(&host, ':');
    for (size_t i = 0; i < port.length; i++)
        if (!g_ascii_isdigit(port.data[i]))
            return;
    if (is_made_of(host, bracket ? "[]:.%" : ".-")) {
        url->host = host;
        url->user = user;
    }
}

static bool split_url(Bytes rest, Url *url)
{
    if (!has_url_characters(rest))
        return false;
    url->fragment = cut_at(&rest, '#');
    Bytes scheme = rest, after = cut_at(&scheme, ':');
    if (after.data && !memchr(scheme.data, '/', scheme.length) &&
        !memchr(scheme.data, '?', scheme.length)) {
        if (!is_made_of(scheme, "+-.") || !g_ascii_isalpha(*scheme.data) || !after.length)
            return false;
        url->protocol = scheme;
        if (*after.data != '/')
            return true;
        rest = after;
    }
    const char *end = bytes_end(rest);
    url->query = cut_at(&rest, '?');
    if (rest.length >= 2 && memcmp(rest.data, "//", 2) == 0) {
        Bytes authority = bytes_between(rest.data + 2, bytes_end(rest));
        cut_at(&authority, '/');
        rest = bytes_between(bytes_end(authority), bytes_end(rest));
        if (authority.length) {
            url->authority = authority;
            split_authority(url);
        }
    }
    url->path = rest;
    url->file = bytes_between(rest.data, end);
    return true;
}

static Bytes query_value(Bytes query, Bytes key)
{
    while (query.data) {
        Bytes name = query;
        query = cut_at(&name, '&');
        Bytes value = cut_at(&name, '=');
        if (value.data && bytes_equal(name, key))
            return value;
    }
    return query;
}

static void parse_url_row(KernelCall *call, int64_t row)
{
    static const char *const names[] = { "QUERY", "PROTOCOL", "AUTHORITY", "USERINFO",
                                         "HOST",  "PATH",     "FILE",      "REF" };
    Bytes text = kernel_bytes(call, 0, row), name = kernel_bytes(call, 1, row);
    Url url = { 0 };
    if (!split_url(text, &url)) {
        kernel_reject(call, "INVALID_URL", "'%.*s' is not a valid URL", BYTES_ARGS(text));
        return;
    }
    Bytes parts[] = { url.query, url.protocol, url.authority, url.user,
                      url.host,  url.path,     url.file,      url.fragment };
    bool keyed = call->arg_count > 2;
    if (keyed)
        parts[0] = query_value(url.query, kernel_bytes(call, 2, row));
    for (size_t i = 0; i < (keyed ? 1 : G_N_ELEMENTS(names)); i++)
        if (parts[i].data && bytes_equal(name, (Bytes){ names[i], strlen(names[i]) }))
            column_append_view(call->result, parts[i]);
}

const Function url_functions[] = {
    { "url_encode", "string", "string", .row = url_encode_row,
      .doc = "Encodes it as a form does." },
    { "url_decode", "string", "binary", FN_RAISES, resolve_url_decode, .row = url_decode_row,
      .doc = "Undoes url_encode." },
    { "try_url_decode", "string", "binary", FN_TRY, resolve_url_decode, .row = url_decode_row,
      .doc = "url_decode, with NULL for text that is not valid." },
    { "parse_url", "string, string, string?", "string", FN_ANSI, .row = parse_url_row,
      .doc = "A part of a URL, such as HOST, PATH or QUERY." },
    { "try_parse_url", "string, string, string?", "string", FN_TRY, .row = parse_url_row,
      .doc = "parse_url, with NULL for a URL that is not valid." },
    { 0 },
};
