/* web/sign_in.c: checks credentials, remembers who has signed in, and slows down guessing. */
#include "web/sign_in.h"

#include "bind/access.h"
#include "catalog/audit.h"
#include "catalog/users.h"

#include <netdb.h>

#define LIFETIME (12 * G_TIME_SPAN_HOUR)

enum { MOST_VISITS_OF_A_USER = 100, LONGEST_NAME = 255 };

typedef struct Visit {
    char *user;
    ScramSecret secret; /* the user's then, so that a new password ends the visit */
    int64_t expires;    /* monotonic */
} Visit;

/* So many failures at once, and from then on one in each interval. */
typedef struct Allowance {
    int burst;
    int64_t interval;
} Allowance;

static const Allowance FOR_A_USER = { 20, G_TIME_SPAN_SECOND },
                       FOR_AN_ADDRESS = { 200, G_TIME_SPAN_SECOND / 10 };

struct SignIns {
    GMutex lock;
    GHashTable *visits;   /* by the hash of the cookie */
    GHashTable *failures; /* to the monotonic time by which they will all be forgiven */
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
    all->failures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    OWN(arena, all->visits, g_hash_table_unref);
    OWN(arena, all->failures, g_hash_table_unref);
    return all;
}

static const char *client_address(const Exchange *exchange)
{
    const struct sockaddr *address =
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr;
    char text[NI_MAXHOST] = "";
    getnameinfo(address, sizeof(struct sockaddr_storage), text, sizeof text, NULL, 0,
                NI_NUMERICHOST);
    return arena_strdup(exchange->arena, text);
}

static bool is_used_up(SignIns *all, const char *key, Allowance allowance)
{
    const int64_t *forgiven = g_hash_table_lookup(all->failures, key);
    return forgiven &&
           *forgiven - g_get_monotonic_time() > (allowance.burst - 1) * allowance.interval;
}

static void count_failure(SignIns *all, const char *key, Allowance allowance)
{
    const int64_t *before = g_hash_table_lookup(all->failures, key);
    int64_t forgiven = MAX(before ? *before : 0, g_get_monotonic_time()) + allowance.interval;
    g_hash_table_insert(all->failures, g_strdup(key), g_memdup2(&forgiven, sizeof forgiven));
}

static gboolean is_forgiven([[maybe_unused]] void *key, void *forgiven, void *now)
{
    return *(int64_t *)forgiven < *(int64_t *)now;
}

static bool check_password(Exchange *exchange, const char *user, const char *password, Error *err)
{
    const Web *web = exchange->web;
    SignIns *all = web->sign_ins;
    const char *address = client_address(exchange);
    const char *guesser = arena_printf(exchange->arena, "%s %.*s", address, LONGEST_NAME, user);
    g_mutex_lock(&all->lock);
    bool must_wait =
        is_used_up(all, address, FOR_AN_ADDRESS) || is_used_up(all, guesser, FOR_A_USER);
    g_mutex_unlock(&all->lock);
    if (must_wait) {
        reply_header(exchange, MHD_HTTP_HEADER_RETRY_AFTER, "1");
        return reply_refuse(exchange, MHD_HTTP_TOO_MANY_REQUESTS, err, "TOO_MANY_ATTEMPTS",
                            "too many sign-ins have failed; try again in a moment");
    }
    if (users_check_password(web->options.session->catalog, web->options.token, user, password))
        return true;
    audit_wrong_password(web->options.session->catalog, user, "web");
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    g_hash_table_foreach_remove(all->failures, is_forgiven, &(int64_t){ g_get_monotonic_time() });
    count_failure(all, address, FOR_AN_ADDRESS);
    count_failure(all, guesser, FOR_A_USER);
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
    session->user = user;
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
