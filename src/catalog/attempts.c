/* catalog/attempts.c: an allowance of failures for each address, and for each user from it. */
#include "catalog/attempts.h"

#include "catalog/audit.h"

enum { LONGEST_NAME = 255 };

/* So many failures at once, and from then on one in each interval. */
typedef struct Allowance {
    int burst;
    int64_t interval;
} Allowance;

static const Allowance FOR_A_USER = { 20, G_TIME_SPAN_SECOND },
                       FOR_AN_ADDRESS = { 200, G_TIME_SPAN_SECOND / 10 };

static GMutex lock;
static GHashTable *failures; /* to the monotonic time by which they will all be forgiven */

static char *user_key(Attempt attempt)
{
    return g_strdup_printf("%s %.*s", attempt.address, LONGEST_NAME, attempt.user);
}

static bool is_used_up(const char *key, Allowance allowance)
{
    const int64_t *forgiven = failures ? g_hash_table_lookup(failures, key) : NULL;
    return forgiven &&
           *forgiven - g_get_monotonic_time() > (allowance.burst - 1) * allowance.interval;
}

bool attempt_allow(Attempt attempt, Error *err)
{
    g_autofree char *key = user_key(attempt);
    G_MUTEX_AUTO_LOCK(&lock, locked);
    if (is_used_up(attempt.address, FOR_AN_ADDRESS) || is_used_up(key, FOR_A_USER))
        return fail(err, TOO_MANY_ATTEMPTS, NOWHERE,
                    "too many sign-ins have failed; try again in a moment");
    return true;
}

static void count_failure(const char *key, Allowance allowance)
{
    const int64_t *before = g_hash_table_lookup(failures, key);
    int64_t forgiven = MAX(before ? *before : 0, g_get_monotonic_time()) + allowance.interval;
    g_hash_table_insert(failures, g_strdup(key), g_memdup2(&forgiven, sizeof forgiven));
}

static gboolean is_forgiven([[maybe_unused]] void *key, void *forgiven, void *now)
{
    return *(int64_t *)forgiven < *(int64_t *)now;
}

static void count(Attempt attempt)
{
    g_autofree char *key = user_key(attempt);
    G_MUTEX_AUTO_LOCK(&lock, locked);
    failures = failures ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_foreach_remove(failures, is_forgiven, &(int64_t){ g_get_monotonic_time() });
    count_failure(attempt.address, FOR_AN_ADDRESS);
    count_failure(key, FOR_A_USER);
}

void attempt_note_failure(Catalog *catalog, Attempt attempt)
{
    count(attempt);
    audit_wrong_password(catalog, attempt.user, attempt.way_in);
}
