/* pgwire/scram.c: the server's side of SCRAM-SHA-256 (RFC 5802 and 7677). Under TLS a client can
 * bind the exchange to our certificate (RFC 5929), which shuts out anyone in the middle. */
#include "pgwire/client.h"

#include "catalog/attempts.h"
#include "catalog/audit.h"
#include "catalog/users.h"
#include "rpc/socket.h"

#include <openssl/hmac.h>
#include <openssl/ssl.h>

#define MECHANISM "SCRAM-SHA-256"
#define BOUND_MECHANISM MECHANISM "-PLUS"
#define BOUND_HEADER "p=tls-server-end-point,,"

enum { MOST_SASL_BYTES = 2000 };
enum { SIGNED_IN = 0, SASL_OFFER = 10, SASL_CHALLENGE = 11, SASL_OUTCOME = 12 };

typedef struct Exchange {
    Arena *arena;
    Wire *wire;
    int64_t deadline;
    ScramSecret secret;
    uint8_t certificate_hash[EVP_MAX_MD_SIZE];
    unsigned hash_length; /* 0 if there is nothing to bind to */
    GString *binding;     /* what the client's last message must repeat */
    const char *nonce;
    GString *transcript; /* which both sides sign */
} Exchange;

static void put_step(GString *out, int step, const char *data, size_t length)
{
    size_t start = put_begin(out, 'R');
    put_integer(out, step, 4);
    g_string_append_len(out, data, length);
    put_end(out, start);
}

static bool fail_malformed(Error *err)
{
    return fail(err, "PROTOCOL_VIOLATION", NOWHERE, "the client's SCRAM message is malformed");
}

static bool ask(Exchange *exchange, int step, const char *data, size_t length, Message *answer,
                Error *err)
{
    put_step(exchange->wire->out, step, data, length);
    return wire_flush(exchange->wire) &&
           wire_receive(exchange->arena, exchange->wire, true, MOST_SASL_BYTES, exchange->deadline,
                        answer, err) &&
           (answer->type == 'p' || fail_malformed(err));
}

static char *base64(Arena *arena, const void *bytes, size_t length)
{
    return OWN(arena, g_base64_encode(bytes, length), g_free);
}

static void hash_certificate(Exchange *exchange)
{
    X509 *certificate = exchange->wire->ssl ? SSL_get_certificate(exchange->wire->ssl) : NULL;
    int digest = NID_undef;
    if (!certificate || !X509_get_signature_info(certificate, &digest, NULL, NULL, NULL))
        return;
    const EVP_MD *method =
        digest == NID_md5 || digest == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(digest);
    if (method)
        X509_digest(certificate, method, exchange->certificate_hash, &exchange->hash_length);
}

/* A client that could bind, and says that it was not offered it, was lied to. */
static const char *expected_header(const Exchange *exchange, const char *mechanism,
                                   const char *first)
{
    if (g_str_equal(mechanism, BOUND_MECHANISM))
        return exchange->hash_length ? BOUND_HEADER : NULL;
    if (!g_str_equal(mechanism, MECHANISM))
        return NULL;
    return *first == 'y' && !exchange->hash_length ? "y,," : "n,,";
}

static bool read_first(Exchange *exchange, Error *err)
{
    static const char offer[] = BOUND_MECHANISM "\0" MECHANISM "\0";
    size_t skipped = exchange->hash_length ? 0 : sizeof BOUND_MECHANISM;
    Message message;
    if (!ask(exchange, SASL_OFFER, offer + skipped, sizeof offer - skipped, &message, err))
        return false;
    const char *mechanism = message_string(&message);
    size_t length = message_integer(&message, 4);
    const char *first = message_bytes(&message, length);
    if (!message_finish(&message, err))
        return false;
    first = arena_strndup(exchange->arena, first, length);
    const char *header = expected_header(exchange, mechanism, first);
    if (!header || !g_str_has_prefix(first, header))
        return fail_malformed(err);
    g_string_append(exchange->binding, header);
    if (*header == 'p')
        g_string_append_len(exchange->binding, (const char *)exchange->certificate_hash,
                            exchange->hash_length);
    const char *bare = first + strlen(header), *nonce = strchr(bare, ',');
    if (!g_str_has_prefix(bare, "n=") || !nonce || !g_str_has_prefix(nonce, ",r="))
        return fail_malformed(err);
    exchange->nonce = arena_printf(exchange->arena, "%.*s%s", (int)strcspn(nonce + 3, ","),
                                   nonce + 3, users_new_token(exchange->arena));
    g_string_append(exchange->transcript, bare);
    return true;
}

/* Gives the client's proof. */
static const char *read_last(Exchange *exchange, Error *err)
{
    Arena *arena = exchange->arena;
    const char *challenge = arena_printf(arena, "r=%s,s=%s,i=%d", exchange->nonce,
                                         base64(arena, exchange->secret.salt, SCRAM_SALT_BYTES),
                                         exchange->secret.iterations);
    Message message;
    if (!ask(exchange, SASL_CHALLENGE, challenge, strlen(challenge), &message, err))
        return NULL;
    const char *last = arena_strndup(arena, message.at, message.end - message.at);
    const char *start = arena_printf(arena, "c=%s,r=%s,",
                                     base64(arena, exchange->binding->str, exchange->binding->len),
                                     exchange->nonce);
    const char *proof = g_strrstr(last, ",p=");
    if (!proof || !g_str_has_prefix(last, start))
        return fail(err, "SIGN_IN_REFUSED", NOWHERE,
                    "the client's answer is for another exchange or another certificate");
    g_string_append_printf(exchange->transcript, ",%s,%.*s", challenge, (int)(proof - last), last);
    return proof + strlen(",p=");
}

static void sign(const Exchange *exchange, const uint8_t *key, uint8_t signature[SCRAM_KEY_BYTES])
{
    HMAC(EVP_sha256(), key, SCRAM_KEY_BYTES, (const uint8_t *)exchange->transcript->str,
         exchange->transcript->len, signature, NULL);
}

static bool is_proven(const Exchange *exchange, const char *encoded)
{
    size_t length;
    g_autofree uint8_t *proof = g_base64_decode(encoded, &length);
    if (length != SCRAM_KEY_BYTES)
        return false;
    uint8_t key[SCRAM_KEY_BYTES], hashed[SCRAM_KEY_BYTES];
    sign(exchange, exchange->secret.stored_key, key);
    for (int i = 0; i < SCRAM_KEY_BYTES; i++)
        key[i] ^= proof[i];
    SHA256(key, sizeof key, hashed);
    return CRYPTO_memcmp(hashed, exchange->secret.stored_key, sizeof hashed) == 0;
}

bool pg_client_authenticate(PgClient *client, const char *user, int64_t deadline, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const PgOptions *options = &client->endpoint->options;
    Exchange exchange = { arena,
                          &client->wire,
                          deadline,
                          users_scram_secret(options->session->catalog, options->token, user),
                          .binding = arena_string(arena),
                          .transcript = arena_string(arena) };
    hash_certificate(&exchange);
    const char *proof = read_first(&exchange, err) ? read_last(&exchange, err) : NULL;
    Attempt attempt = { socket_peer(arena, client->wire.socket), user, WAY_IN };
    if (!proof || !attempt_allow(attempt, err))
        return false;
    if (!is_proven(&exchange, proof)) {
        attempt_note_failure(options->session->catalog, attempt);
        return fail(err, WRONG_PASSWORD, NOWHERE, "password authentication failed for user \"%s\"",
                    user);
    }
    uint8_t signature[SCRAM_KEY_BYTES];
    sign(&exchange, exchange.secret.server_key, signature);
    const char *outcome = arena_printf(arena, "v=%s", base64(arena, signature, sizeof signature));
    put_step(client->wire.out, SASL_OUTCOME, outcome, strlen(outcome));
    put_step(client->wire.out, SIGNED_IN, "", 0);
    return true;
}
