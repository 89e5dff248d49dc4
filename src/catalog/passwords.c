/* catalog/passwords.c: the owner's token, and the secrets that stand for other users' passwords. */
#include "catalog/database.h"
#include "catalog/users.h"
#include "store/store.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <sys/stat.h>

enum { TOKEN_BYTES = 32, ITERATIONS = 4096, MOST_PASSWORD_BYTES = 1000, MOST_REMEMBERED = 4096 };

static void fill_randomly(uint8_t *bytes, int count)
{
    if (RAND_bytes(bytes, count) != 1)
        g_error("no random numbers are to be had");
}

char *users_new_token(Arena *arena)
{
    uint8_t bytes[TOKEN_BYTES];
    fill_randomly(bytes, sizeof bytes);
    GString *token = arena_string(arena);
    for (size_t i = 0; i < sizeof bytes; i++)
        g_string_append_printf(token, "%02x", bytes[i]);
    return token->str;
}

const char *users_owner_token(Arena *arena, const Catalog *catalog, const char **source, Error *err)
{
    const char *token = g_getenv("LOCHAN_TOKEN"), *path = store_join(arena, catalog->home, "token");
    if (source)
        *source = token && *token ? "$LOCHAN_TOKEN" : path;
    if (token && *token)
        return token;
    g_autoptr(Arena) turn = arena_new();
    if (!store_lock_waiting(turn, arena_printf(arena, "%s.lock", path), err))
        return NULL;
    g_autoptr(GError) error = NULL;
    if (!store_exists(path) &&
        !g_file_set_contents_full(path, users_new_token(arena), -1, G_FILE_SET_CONTENTS_CONSISTENT,
                                  S_IRUSR | S_IWUSR, &error))
        return fail(err, "IO_ERROR", NOWHERE, "%s", error->message);
    char *kept = store_read(arena, path, NULL, err);
    return !kept || *g_strstrip(kept) ? kept : fail(err, "IO_ERROR", NOWHERE, "%s is empty", path);
}

static void sign(const void *key, size_t key_size, const char *text, uint8_t out[SCRAM_KEY_BYTES])
{
    HMAC(EVP_sha256(), key, (int)key_size, (const uint8_t *)text, strlen(text), out, NULL);
}

/* Clients bring a password to Unicode's form NFKC first. */
static void derive_keys(ScramSecret *secret, const char *password)
{
    g_autofree char *normal = g_utf8_normalize(password, -1, G_NORMALIZE_NFKC);
    uint8_t salted[SCRAM_KEY_BYTES], client_key[SCRAM_KEY_BYTES];
    PKCS5_PBKDF2_HMAC(normal ?: password, -1, secret->salt, sizeof secret->salt, secret->iterations,
                      EVP_sha256(), sizeof salted, salted);
    sign(salted, sizeof salted, "Client Key", client_key);
    SHA256(client_key, sizeof client_key, secret->stored_key);
    sign(salted, sizeof salted, "Server Key", secret->server_key);
}

static const char *encode(Arena *arena, const uint8_t *bytes, size_t count)
{
    return arena_own(arena, g_base64_encode(bytes, count), g_free);
}

static bool decode(const char *text, uint8_t *bytes, size_t count)
{
    size_t length;
    g_autofree uint8_t *decoded = g_base64_decode(text, &length);
    return length == count && memcpy(bytes, decoded, count);
}

/* The form is that of RFC 5803. */
const char *password_secret(Arena *arena, const char *password, Error *err)
{
    if (!*password || strlen(password) > MOST_PASSWORD_BYTES)
        return fail(err, "INVALID_PASSWORD", NOWHERE, "a password has 1 to %d bytes",
                    MOST_PASSWORD_BYTES);
    ScramSecret secret = { ITERATIONS };
    fill_randomly(secret.salt, sizeof secret.salt);
    derive_keys(&secret, password);
    return arena_printf(arena, "SCRAM-SHA-256$%d:%s$%s:%s", secret.iterations,
                        encode(arena, secret.salt, sizeof secret.salt),
                        encode(arena, secret.stored_key, SCRAM_KEY_BYTES),
                        encode(arena, secret.server_key, SCRAM_KEY_BYTES));
}

static bool read_secret(Catalog *catalog, const char *user, ScramSecret *secret)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) unread = { 0 };
    Rows rows = { 0 };
    if (!database_run(arena, catalog,
                      "SELECT secret FROM principals WHERE name = ? AND secret NOT NULL",
                      PARAMETERS(user), &rows, &unread) ||
        !rows.len)
        return false;
    g_auto(GStrv) parts = g_strsplit_set(rows.items[0][0], "$:", -1);
    return g_strv_length(parts) == 5 &&
           (secret->iterations = (int)g_ascii_strtoull(parts[1], NULL, 10)) > 0 &&
           decode(parts[2], secret->salt, sizeof secret->salt) &&
           decode(parts[3], secret->stored_key, SCRAM_KEY_BYTES) &&
           decode(parts[4], secret->server_key, SCRAM_KEY_BYTES);
}

/* That takes a millisecond, which each request would pay. The salt follows from the token. */
static void derive_owners_keys(ScramSecret *secret, const char *token)
{
    static GMutex lock;
    static ScramSecret last;
    G_MUTEX_AUTO_LOCK(&lock, locked);
    if (!last.iterations || memcmp(last.salt, secret->salt, sizeof last.salt) != 0) {
        derive_keys(secret, token);
        last = *secret;
    }
    *secret = last;
}

ScramSecret users_scram_secret(Catalog *catalog, const char *owner_token, const char *user)
{
    ScramSecret secret;
    if (read_secret(catalog, user, &secret))
        return secret;
    uint8_t steady[SCRAM_KEY_BYTES];
    sign(owner_token, strlen(owner_token), user, steady);
    secret.iterations = ITERATIONS;
    memcpy(secret.salt, steady, sizeof secret.salt);
    if (g_str_equal(user, OWNER_USER)) {
        derive_owners_keys(&secret, owner_token);
    } else {
        fill_randomly(secret.stored_key, SCRAM_KEY_BYTES);
        fill_randomly(secret.server_key, SCRAM_KEY_BYTES);
    }
    return secret;
}

static bool is_same_text(const char *a, const char *b)
{
    uint8_t digests[2][SHA256_DIGEST_LENGTH];
    return CRYPTO_memcmp(SHA256((const uint8_t *)a, strlen(a), digests[0]),
                         SHA256((const uint8_t *)b, strlen(b), digests[1]), sizeof *digests) == 0;
}

/* Whether the proof was known, and has it known from now on if `add`. */
static bool recall(Catalog *catalog, const char *proof, bool add)
{
    G_REC_MUTEX_AUTO_LOCK(&catalog->lock, locked);
    if (g_hash_table_size(catalog->proofs) >= MOST_REMEMBERED)
        g_hash_table_remove_all(catalog->proofs);
    return add ? !g_hash_table_add(catalog->proofs, g_strdup(proof))
               : g_hash_table_contains(catalog->proofs, proof);
}

bool users_check_password(Catalog *catalog, const char *owner_token, const char *user,
                          const char *password)
{
    if (g_str_equal(user, OWNER_USER))
        return is_same_text(password, owner_token);
    ScramSecret secret = users_scram_secret(catalog, owner_token, user), tried = secret;
    g_autofree char *proof = g_compute_hmac_for_string(G_CHECKSUM_SHA256, secret.server_key,
                                                       SCRAM_KEY_BYTES, password, -1);
    if (recall(catalog, proof, false))
        return true;
    derive_keys(&tried, password);
    if (CRYPTO_memcmp(tried.stored_key, secret.stored_key, SCRAM_KEY_BYTES) != 0)
        return false;
    recall(catalog, proof, true);
    return true;
}
