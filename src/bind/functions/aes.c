/* AES encryption. A ciphertext is the initialisation vector, the data, then GCM's tag. */
#include "bind/functions/bytes.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

enum { DATA, KEY, MODE, PADDING, VECTOR };
enum { BLOCK_BYTES = 16 };

typedef struct Mode {
    const char *name, *padding;
    size_t vector_bytes, tag_bytes;
} Mode;

static const Mode modes[] = { { "GCM", "NONE", 12, 16 }, { "CBC", "PKCS", 16 }, { "ECB", "PKCS" } };

typedef struct Cipher {
    EVP_CIPHER_CTX *context;
    EVP_CIPHER *algorithms[G_N_ELEMENTS(modes)][3]; /* by mode and length of key */
} Cipher;

static const Mode *find_mode(KernelCall *call, int64_t row)
{
    Bytes name = kernel_bytes(call, MODE, row), padding = kernel_bytes(call, PADDING, row);
    for (const Mode *mode = modes; mode < modes + G_N_ELEMENTS(modes); mode++)
        if (bytes_is(name, mode->name) &&
            (bytes_is(padding, "DEFAULT") || bytes_is(padding, mode->padding)))
            return mode;
    kernel_reject(call, "UNSUPPORTED_FEATURE.AES_MODE", "there is no mode %.*s with padding %.*s",
                  BYTES_ARGS(name), BYTES_ARGS(padding));
    return NULL;
}

/* The mode, if the key and the last argument, the authenticated data, suit it. */
static const Mode *check_arguments(KernelCall *call, int64_t row)
{
    size_t key_bytes = kernel_bytes(call, KEY, row).length;
    if (key_bytes != 16 && key_bytes != 24 && key_bytes != 32) {
        kernel_reject(call, "INVALID_PARAMETER_VALUE.AES_KEY_LENGTH",
                      "the key must have 16, 24 or 32 bytes, not %zu", key_bytes);
        return NULL;
    }
    const Mode *mode = find_mode(call, row);
    if (!mode || mode->tag_bytes || !kernel_bytes(call, call->arg_count - 1, row).length)
        return mode;
    kernel_reject(call, "UNSUPPORTED_FEATURE.AES_MODE_AAD", "only GCM authenticates further data");
    return NULL;
}

static void start_cipher(KernelCall *call)
{
    call->state = NEW(call->arena, Cipher,
                      .context = OWN(call->arena, EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free));
}

static const EVP_CIPHER *algorithm_for(KernelCall *call, const Mode *mode, size_t key_bytes)
{
    EVP_CIPHER **slot = &((Cipher *)call->state)->algorithms[mode - modes][key_bytes / 8 - 2];
    if (!*slot) {
        const char *name = arena_printf(call->scratch, "AES-%zu-%s", key_bytes * 8, mode->name);
        *slot = OWN(call->arena, EVP_CIPHER_fetch(NULL, name, NULL), EVP_CIPHER_free);
    }
    return *slot;
}

/* Appends the encrypted or decrypted data to the buffer. `tag` is written or checked. */
static bool run_cipher(KernelCall *call, int64_t row, const Mode *mode, bool encrypt,
                       const char *vector, Bytes data, char *tag)
{
    EVP_CIPHER_CTX *context = ((Cipher *)call->state)->context;
    Bytes key = kernel_bytes(call, KEY, row), extra = kernel_bytes(call, call->arg_count - 1, row);
    size_t start = call->buffer->len;
    guchar *out =
        (guchar *)g_string_set_size(call->buffer, start + data.length + BLOCK_BYTES)->str + start;
    int length = 0, last = 0;
    bool done =
        EVP_CipherInit_ex2(context, algorithm_for(call, mode, key.length), (const guchar *)key.data,
                           (const guchar *)vector, encrypt, NULL) &&
        (!extra.length ||
         EVP_CipherUpdate(context, NULL, &length, (const guchar *)extra.data, extra.length)) &&
        EVP_CipherUpdate(context, out, &length, (const guchar *)data.data, data.length) &&
        (encrypt || !mode->tag_bytes ||
         EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, mode->tag_bytes, tag)) &&
        EVP_CipherFinal_ex(context, out + length, &last) &&
        (!encrypt || !mode->tag_bytes ||
         EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, mode->tag_bytes, tag));
    g_string_truncate(call->buffer, start + length + last);
    return done;
}

static void encrypt_row(KernelCall *call, int64_t row)
{
    const Mode *mode = check_arguments(call, row);
    if (!mode)
        return;
    Bytes given = kernel_bytes(call, VECTOR, row);
    if (given.length && given.length != mode->vector_bytes) {
        kernel_fail(call,
                    mode->vector_bytes ? "INVALID_PARAMETER_VALUE.AES_IV_LENGTH"
                                       : "UNSUPPORTED_FEATURE.AES_MODE_IV",
                    "%s takes an initialisation vector of %zu bytes, not %zu", mode->name,
                    mode->vector_bytes, given.length);
        return;
    }
    char vector[BLOCK_BYTES] = { 0 }, tag[BLOCK_BYTES];
    memcpy(vector, given.data, given.length);
    bool ready = given.length || RAND_bytes((guchar *)vector, mode->vector_bytes) == 1;
    g_string_append_len(call->buffer, vector, mode->vector_bytes);
    if (!ready || !run_cipher(call, row, mode, true, vector, kernel_bytes(call, DATA, row), tag)) {
        kernel_fail(call, "INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", "OpenSSL cannot encrypt");
        return;
    }
    g_string_append_len(call->buffer, tag, mode->tag_bytes);
    kernel_append_buffer(call);
}

static void decrypt_row(KernelCall *call, int64_t row)
{
    const Mode *mode = check_arguments(call, row);
    if (!mode)
        return;
    Bytes all = kernel_bytes(call, DATA, row);
    if (all.length >= mode->vector_bytes + mode->tag_bytes) {
        Bytes data = bytes_between(all.data + mode->vector_bytes, bytes_end(all) - mode->tag_bytes);
        char tag[BLOCK_BYTES];
        memcpy(tag, bytes_end(data), mode->tag_bytes);
        if (run_cipher(call, row, mode, false, all.data, data, tag)) {
            kernel_append_buffer(call);
            return;
        }
    }
    kernel_reject(call, "INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR",
                  "the data was not encrypted with this key and mode, or has been changed");
}

static Expr *resolve_encrypt([[maybe_unused]] Binder *binder, Expr *call,
                             [[maybe_unused]] Error *err)
{
    const Expr *vector = call->args.items[VECTOR];
    const char *mode = literal_text(call->args.items[MODE]);
    if (!(mode && name_equal(mode, "ECB")) && !(literal_text(vector) && vector->value.length))
        call->flags |= CALL_RANDOM;
    return call;
}

#define AES_PARAMETERS "binary, binary, string='GCM', string='DEFAULT', binary=''"

const Function aes_functions[] = {
    { "aes_encrypt", AES_PARAMETERS ", binary=''", "binary", FN_RAISES, resolve_encrypt,
      .row = encrypt_row, .setup = start_cipher,
      .doc = "Encrypts with a key, in the mode GCM, CBC or ECB." },
    { "aes_decrypt", AES_PARAMETERS, "binary", FN_RAISES, .row = decrypt_row, .setup = start_cipher,
      .doc = "Undoes aes_encrypt." },
    { "try_aes_decrypt", AES_PARAMETERS, "binary", FN_TRY, .row = decrypt_row,
      .setup = start_cipher, .doc = "aes_decrypt, with NULL where that fails." },
    { 0 },
};
