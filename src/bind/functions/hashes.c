/* Hashes, checksums and message digests. */
#include "bind/functions/encodings.h"
#include "bind/functions/value_hash.h"

#include <openssl/evp.h>
#include <zlib.h>

enum { SPARK_SEED = 42 };
enum { MD5, SHA1, SHA224, SHA256, SHA384, SHA512, DIGEST_COUNT };

static void hash_row(KernelCall *call, int64_t row)
{
    uint64_t hash = SPARK_SEED;
    for (int i = 0; i < call->arg_count; i++)
        hash = value_hash(call->expr->function->variant, &call->args[i], row, hash);
    column_append_integer(call->result, hash);
}

static Expr *resolve_hash(Binder *binder, Expr *call, Error *err)
{
    EACH (arg, call->args) {
        if (type_contains((*arg)->type, T_MAP))
            return function_mismatch(binder, call, "HASH_MAP_TYPE", err,
                                     "equal maps may differ in order, so they have no hash");
        if (type_contains((*arg)->type, T_VARIANT))
            return function_mismatch(
                binder, call, "HASH_VARIANT_TYPE", err,
                "equal VARIANT values may differ in form, so they have no hash");
        if (type_contains((*arg)->type, T_CALENDAR))
            return fail_unsupported(err, call->span, "the hash of a calendar interval");
    }
    return call;
}

static void crc32_row(KernelCall *call, int64_t row)
{
    Bytes bytes = kernel_bytes(call, 0, row);
    APPEND(int64_t, call->result, crc32_z(0, (const Bytef *)bytes.data, bytes.length));
}

/* Looking an algorithm up costs OpenSSL more than running it, so each keeps a context. */
static EVP_MD_CTX *start_digest(KernelCall *call, int digest)
{
    static const char *const names[] = { "MD5", "SHA1", "SHA224", "SHA256", "SHA384", "SHA512" };
    if (!call->state)
        call->state = NEW_ARRAY(call->arena, EVP_MD_CTX *, DIGEST_COUNT);
    EVP_MD_CTX **context = (EVP_MD_CTX **)call->state + digest;
    const EVP_MD *algorithm = NULL;
    if (!*context) {
        *context = OWN(call->arena, EVP_MD_CTX_new(), EVP_MD_CTX_free);
        algorithm = OWN(call->arena, EVP_MD_fetch(NULL, names[digest], NULL), EVP_MD_free);
    }
    if (!EVP_DigestInit_ex2(*context, algorithm, NULL))
        g_error("OpenSSL does not provide %s", names[digest]);
    return *context;
}

static void append_digest(KernelCall *call, int64_t row, int digest)
{
    Bytes bytes = kernel_bytes(call, 0, row);
    EVP_MD_CTX *context = start_digest(call, digest);
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned length;
    EVP_DigestUpdate(context, bytes.data, bytes.length);
    EVP_DigestFinal_ex(context, sum, &length);
    hex_append(call->buffer, (Bytes){ (char *)sum, length }, false);
    kernel_append_buffer(call);
}

static void digest_row(KernelCall *call, int64_t row)
{
    append_digest(call, row, call->expr->function->variant);
}

static void sha2_row(KernelCall *call, int64_t row)
{
    static const int sizes[] = { [SHA224] = 224, [SHA256] = 256, [SHA384] = 384, [SHA512] = 512 };
    int bits = ARG(int32_t, call, 1, row);
    for (int digest = SHA224; digest < DIGEST_COUNT; digest++)
        if (sizes[digest] == (bits ? bits : 256))
            append_digest(call, row, digest);
}

const Function hash_functions[] = {
    { "hash", "any, any...", "int", FN_SEES_NULLS, resolve_hash, .row = hash_row,
      .variant = HASH_MURMUR3, .doc = "Spark's 32-bit hash of the values." },
    { "xxhash64", "any, any...", "bigint", FN_SEES_NULLS, resolve_hash, .row = hash_row,
      .variant = HASH_XX64, .doc = "Spark's 64-bit hash of the values." },
    { "crc32", "binary", "bigint", .row = crc32_row, .doc = "The CRC-32 checksum." },
    { "md5", "binary", "string", .row = digest_row, .variant = MD5,
      .doc = "The MD5 digest, in hex." },
    { "sha1 sha", "binary", "string", .row = digest_row, .variant = SHA1,
      .doc = "The SHA-1 digest, in hex." },
    { "sha2", "binary, int", "string", .row = sha2_row,
      .doc = "The SHA-2 digest of 224, 256, 384 or 512 bits, in hex." },
    { 0 },
};
