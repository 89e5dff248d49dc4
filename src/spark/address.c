/* spark/address.c: reads an address, and decides whether it needs TLS. */
#include "spark/address.h"

#include "rpc/socket.h"
#include "rpc/tls.h"

#define SCHEME "sc://"
#define HOST_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_"

enum { USUAL_PORT = 15002, HOST_LENGTH_MAX = 253 };

static void *refuse(const char *problem, Error *err)
{
    fail(err, "INVALID_CONNECT_URL", NOWHERE, "the cluster's address %s", problem);
    return error_hint(err, "Write sc://HOST:PORT, or 'sc://HOST:PORT/;token=TOKEN;use_ssl=true'.");
}

static bool read_place(Arena *arena, const char *text, RpcTarget *target, Error *err)
{
    bool in_brackets = *text == '[';
    text += in_brackets;
    size_t length = strspn(text, in_brackets ? G_CSET_DIGITS "abcdefABCDEF:." : HOST_CHARACTERS);
    if (!length || length > HOST_LENGTH_MAX || (in_brackets && text[length] != ']'))
        return refuse("has no host", err);
    target->host = arena_strndup(arena, text, length);
    text += length + in_brackets;
    int64_t port = USUAL_PORT;
    if (*text && (*text != ':' || !g_ascii_string_to_signed(text + 1, 10, 1, 65535, &port, NULL)))
        return refuse("has no port from 1 to 65535 after its host", err);
    target->port = (int)port;
    return true;
}

static bool suits_header(const char *value)
{
    while (g_ascii_isprint(*value))
        value++;
    return !*value;
}

static bool read_parameters(Arena *arena, const char *text, Options *parameters, Error *err)
{
    if (*text && *text != ';')
        return refuse("cannot have a path", err);
    g_auto(GStrv) parts = g_strsplit(text, ";", -1);
    for (char **part = parts; *part; part++) {
        if (!**part)
            continue;
        size_t length = strspn(*part, HOST_CHARACTERS);
        g_autofree char *value =
            (*part)[length] == '=' ? g_uri_unescape_string(*part + length + 1, NULL) : NULL;
        if (!length || !value || !suits_header(value))
            return refuse("has a parameter that is not key=value in printable ASCII", err);
        options_set(arena, parameters, arena_lower(arena, arena_strndup(arena, *part, length)),
                    arena_strdup(arena, value));
    }
    return true;
}

static bool is_this_machine(const char *host)
{
    return name_equal(host, "localhost") || g_str_equal(host, "::1") ||
           (g_hostname_is_ip_address(host) && g_str_has_prefix(host, "127."));
}

static bool choose_security(Arena *arena, const char *use_ssl, SparkAddress *address, Error *err)
{
    if (use_ssl && !name_equal(use_ssl, "true") && !name_equal(use_ssl, "false"))
        return refuse("must have use_ssl=true or use_ssl=false", err);
    bool needs_tls = address->token && !is_this_machine(address->target.host);
    if (needs_tls && use_ssl && name_equal(use_ssl, "false"))
        return refuse("has use_ssl=false, which would show the token to the network", err);
    if (!needs_tls && !(use_ssl && name_equal(use_ssl, "true")))
        return true;
    return (address->target.tls =
                tls_trusting(arena, g_getenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"), err));
}

const SparkAddress *spark_address_parse(Arena *arena, const char *text, Error *err)
{
    if (!g_str_has_prefix(text, SCHEME))
        return refuse("must start with " SCHEME, err);
    text += strlen(SCHEME);
    size_t length = strcspn(text, "/");
    const char *token = g_getenv("SPARK_CONNECT_AUTHENTICATE_TOKEN");
    SparkAddress *address =
        NEW(arena, SparkAddress, .token = token, .user = g_get_user_name(), .agent = "lochan");
    RpcTarget *target = &address->target;
    Options parameters = { 0 };
    if (!read_place(arena, arena_strndup(arena, text, length), target, err) ||
        !read_parameters(arena, text + length + (text[length] == '/'), &parameters, err))
        return NULL;
    EACH (parameter, parameters) {
        if (g_str_equal(parameter->key, "token"))
            address->token = parameter->value;
        else if (g_str_equal(parameter->key, "user_id"))
            address->user = parameter->value;
        else if (g_str_equal(parameter->key, "user_agent"))
            address->agent = parameter->value;
        else if (g_str_equal(parameter->key, "session_id"))
            return refuse("cannot have a session_id, since lochan opens its own sessions", err);
        else if (!g_str_equal(parameter->key, "use_ssl"))
            PUSH(arena, target->headers, *parameter);
    }
    if (address->token && !*address->token)
        address->token = NULL;
    if (address->token && !suits_header(address->token))
        return refuse("needs a token in printable ASCII", err);
    if (address->token)
        options_set(arena, &target->headers, "authorization",
                    arena_printf(arena, "Bearer %s", address->token));
    address->name =
        arena_printf(arena, SCHEME "%s", socket_name(arena, target->host, target->port));
    return choose_security(arena, options_get(parameters, "use_ssl"), address, err) ? address
                                                                                    : NULL;
}
