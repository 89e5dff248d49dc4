/* web/sign_in.c: checks credentials, and remembers who has signed in. */
#include "web/sign_in.h"

#include "bind/access.h"
#include "bind/settings.h"
#include "catalog/attempts.h"
#include "catalog/users.h"
#include "rpc/socket.h"

#define LIFETIME (12 * G_TIME_SPAN_HOUR)

enum { MOST_VISITS_OF_A_USER = 100 };

typedef struct Visit {
    char *user;
    ScramSecret secret; /* the user's then, so that a new password ends the visit */
    int64_t expires;    /* monotonic */
} Visit;

struct SignIns {
    GMutex lock;
    GHashTable *visits; /* by the hash of the cookie */
};

static void visit_free(void *data)
{
    g_free(((Visit *)data)->user);
    g_free(data);
}

SignIns *sign_ins_new(Arena *arena)
{
    SignIns *all = NEW_ARRAY(arena, SignIns, 1);
    all->visits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, visit_free);
    OWN(arena, all->visits, g_hash_table_unref);
    return all;
}

static bool check_password(Exchange *exchange, const char *user, const char *password, Error *err)
{
    const WebOptions *options = &exchange->web->options;
    int socket = MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                     ->connect_fd;
    Attempt attempt = { socket_peer(exchange->arena, socket), user, "web" };
    if (!attempt_allow(attempt, err)) {
        reply_header(exchange, MHD_HTTP_HEADER_RETRY_AFTER, "1");
        exchange->status = MHD_HTTP_TOO_MANY_REQUESTS;
        return false;
    }
    if (users_check_password(options->session->catalog, options->token, user, password))
        return true;
    attempt_note_failure(options->session->catalog, attempt);
    return reply_refuse(exchange, MHD_HTTP_UNAUTHORIZED, err, WRONG_PASSWORD,
                        "the user or the password is wrong");
}

static ScramSecret secret_of(const Web *web, const char *user)
{
    return users_scram_secret(web->options.session->catalog, web->options.token, user);
}

/* Browsers send a host's cookies to all of its ports, so each server has a name of its own. */
static const char *cookie_name(const Exchange *exchange)
{
    return arena_printf(exchange->arena, "lochan_%d", exchange->web->port);
}

static char *cookie_hash(const Exchange *exchange, const char *cookie)
{
    return OWN(exchange->arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, cookie, -1),
               g_free);
}

static const char *visit_key(const Exchange *exchange)
{
    const char *cookie =
        MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, cookie_name(exchange));
    return cookie ? cookie_hash(exchange, cookie) : "";
}

static void set_cookie(Exchange *exchange, const char *value, int64_t lifetime)
{
    reply_header(exchange, MHD_HTTP_HEADER_SET_COOKIE,
                 arena_printf(exchange->arena,
                              "%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s",
                              cookie_name(exchange), value, (int)(lifetime / G_TIME_SPAN_SECOND),
                              exchange->web->options.tls ? "; Secure" : ""));
}

static const char *user_of_cookie(Exchange *exchange, Error *err)
{
    SignIns *all = exchange->web->sign_ins;
    g_mutex_lock(&all->lock);
    const Visit *found = g_hash_table_lookup(all->visits, visit_key(exchange));
    Visit visit = found ? *found : (Visit){ 0 };
    visit.user = arena_strdup(exchange->arena, visit.user);
    g_mutex_unlock(&all->lock);
    if (visit.expires > g_get_monotonic_time()) {
        ScramSecret now = secret_of(exchange->web, visit.user);
        if (memcmp(now.stored_key, visit.secret.stored_key, sizeof now.stored_key) == 0)
            return visit.user;
    }
    return reply_refuse(exchange, MHD_HTTP_UNAUTHORIZED, err, "UNAUTHENTICATED",
                        "sign in, or send a bearer token or a user and password");
}

static const char *user_of_header(Exchange *exchange, const char *authorization, Error *err)
{
    static const char bearer[] = "Bearer ";
    const char *user = OWNER_USER, *password = "";
    struct MHD_BasicAuthInfo *basic = MHD_basic_auth_get_username_password3(exchange->connection);
    if (basic) {
        OWN(exchange->arena, basic, MHD_free);
        user =
            OWN(exchange->arena, g_utf8_make_valid(basic->username, basic->username_len), g_free);
        user = arena_lower(exchange->arena, user);
        if (basic->password && strlen(basic->password) == basic->password_len)
            password = basic->password;
    } else if (g_ascii_strncasecmp(authorization, bearer, strlen(bearer)) == 0) {
        password = authorization + strlen(bearer);
    }
    return check_password(exchange, user, password, err) ? user : NULL;
}

static void open_session(Exchange *exchange, const char *user)
{
    Session *session = session_fork(exchange->arena, exchange->web->options.session);
    session->duck = duck_fork(exchange->arena, session->duck);
    settings_hand_over(session, user);
    session->way_in = "web";
    exchange->session = session;
}

bool sign_in_identify(Exchange *exchange, Error *err)
{
    const char *authorization = exchange_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    const char *user = authorization ? user_of_header(exchange, authorization, err)
                                     : user_of_cookie(exchange, err);
    if (user)
        open_session(exchange, user);
    return user;
}

/* Drops those that have expired, and the user's oldest if the user has too many. */
static void prune_visits(SignIns *all, const char *user)
{
    int count = 0;
    int64_t earliest = INT64_MAX;
    void *oldest = NULL, *key, *value;
    GHashTableIter each;
    for (g_hash_table_iter_init(&each, all->visits); g_hash_table_iter_next(&each, &key, &value);) {
        const Visit *visit = value;
        if (visit->expires < g_get_monotonic_time()) {
            g_hash_table_iter_remove(&each);
        } else if (g_str_equal(visit->user, user)) {
            count++;
            oldest = visit->expires < earliest ? key : oldest;
            earliest = MIN(earliest, visit->expires);
        }
    }
    if (count >= MOST_VISITS_OF_A_USER)
        g_hash_table_remove(all->visits, oldest);
}

bool sign_in_begin(Exchange *exchange, Error *err)
{
    const char *user = arena_lower(exchange->arena, json_string(exchange->body, "user") ?: "");
    Visit visit = { .secret = secret_of(exchange->web, user),
                    .expires = g_get_monotonic_time() + LIFETIME };
    if (!check_password(exchange, user, json_string(exchange->body, "password") ?: "", err))
        return false;
    visit.user = g_strdup(user);
    const char *cookie = users_new_token(exchange->arena);
    set_cookie(exchange, cookie, LIFETIME);
    open_session(exchange, user);

    SignIns *all = exchange->web->sign_ins;
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    prune_visits(all, user);
    g_hash_table_insert(all->visits, g_strdup(cookie_hash(exchange, cookie)),
                        g_memdup2(&visit, sizeof visit));
    return sign_in_describe(exchange, err);
}

bool sign_in_end(Exchange *exchange, [[maybe_unused]] Error *err)
{
    SignIns *all = exchange->web->sign_ins;
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    g_hash_table_remove(all->visits, visit_key(exchange));
    set_cookie(exchange, "", 0);
    return reply_object(exchange);
}

bool sign_in_describe(Exchange *exchange, [[maybe_unused]] Error *err)
{
    json_object *reply = reply_object(exchange);
    json_set_string(reply, "user", exchange->session->user);
    json_set_boolean(reply, "is_owner", access_is_unlimited(exchange->session));
    return true;
}
