/* Functions that turn bytes into text and back: hex, base64 and character sets. */
#include "bind/functions/encodings.h"

#include "bind/coerce.h"

enum { BASE64_LINE_BYTES = 57 };

void hex_append(GString *out, Bytes bytes, bool capitals)
{
    const char *digits = capitals ? "0123456789ABCDEF" : "0123456789abcdef";
    size_t start = out->len;
    char *to = g_string_set_size(out, start + 2 * bytes.length)->str + start;
    for (size_t i = 0; i < bytes.length; i++) {
        *to++ = digits[bytes.data[i] >> 4 & 15];
        *to++ = digits[bytes.data[i] & 15];
    }
}

void kernel_append_in_radix(KernelCall *call, uint64_t value, unsigned radix)
{
    char digits[64], *end = digits + sizeof digits, *at = end;
    int shift = radix & (radix - 1) ? 0 : __builtin_ctz(radix);
    do
        *--at = (G_CSET_DIGITS G_CSET_A_2_Z)[shift ? value & (radix - 1) : value % radix];
    while ((value = shift ? value >> shift : value / radix));
    g_string_append_len(call->buffer, at, end - at);
    kernel_append_buffer(call);
}

static void hex_row(KernelCall *call, int64_t row)
{
    if (call->args->type->kind == T_LONG)
        return kernel_append_in_radix(call, ARG(uint64_t, call, 0, row), 16);
    hex_append(call->buffer, kernel_bytes(call, 0, row), true);
    kernel_append_buffer(call);
}

bool hex_decode(GString *out, Bytes text)
{
    int byte = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!g_ascii_isxdigit(text.data[i]))
            return false;
        int digit = (text.data[i] & 15) + 9 * (text.data[i] > '9');
        byte = (byte << 4 | digit) & 0xff;
        if ((text.length - i) % 2)
            g_string_append_c(out, byte);
    }
    return true;
}

static void unhex_row(KernelCall *call, int64_t row)
{
    if (hex_decode(call->buffer, kernel_bytes(call, 0, row)))
        kernel_append_buffer(call);
}

static void base64_row(KernelCall *call, int64_t row)
{
    Bytes bytes = kernel_bytes(call, 0, row);
    for (size_t done = 0; done < bytes.length; done += BASE64_LINE_BYTES) {
        g_autofree char *line = g_base64_encode((const guchar *)bytes.data + done,
                                                MIN(bytes.length - done, BASE64_LINE_BYTES));
        g_string_append(g_string_append(call->buffer, done ? "\r\n" : ""), line);
    }
    kernel_append_buffer(call);
}

/* Other characters are passed over: all of them, or if `strict` only white space. */
static bool base64_decode(GString *out, Bytes text, bool strict)
{
    /* Each digit's value plus 1. */
#define TWO(first, value) [first] = (value), [(first) + 1] = (value) + 1
#define TEN(first, value)                                                                          \
    TWO(first, value), TWO((first) + 2, (value) + 2), TWO((first) + 4, (value) + 4),               \
        TWO((first) + 6, (value) + 6), TWO((first) + 8, (value) + 8)
#define LETTERS(first, value)                                                                      \
    TEN(first, value), TEN((first) + 10, (value) + 10), TWO((first) + 20, (value) + 20),           \
        TWO((first) + 22, (value) + 22), TWO((first) + 24, (value) + 24)
    static const uint8_t values[256] = { LETTERS('A', 1), LETTERS('a', 27), TEN('0', 53),
                                         ['+'] = 63, ['/'] = 64 };
    uint32_t bits = 0;
    size_t digits = 0, padding = 0;
    for (size_t i = 0; i < text.length; i++) {
        int digit = values[(uint8_t)text.data[i]];
        padding += text.data[i] == '=';
        if (digit ? padding : strict && text.data[i] != '=' && !g_ascii_isspace(text.data[i]))
            return false;
        if (!digit)
            continue;
        bits = bits << 6 | (digit - 1);
        if (digits++ % 4)
            g_string_append_c(out, bits >> (4 - digits % 4) % 4 * 2);
    }
    size_t missing = (4 - digits % 4) % 4;
    return missing < 3 &&
           (!padding || padding == missing || (!strict && missing && padding > missing));
}

static void append_decoded(KernelCall *call, Bytes text, bool decoded, const char *encoding)
{
    if (decoded)
        kernel_append_buffer(call);
    else
        kernel_reject(call, "CONVERSION_INVALID_INPUT", "'%.*s' is not valid %s", BYTES_ARGS(text),
                      encoding);
}

static void unbase64_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    append_decoded(call, text, base64_decode(call->buffer, text, false), "base64");
}

static void to_binary_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row), format = kernel_bytes(call, 1, row);
    if (bytes_is(format, "hex"))
        append_decoded(call, text, hex_decode(call->buffer, text), "hex");
    else if (bytes_is(format, "base64"))
        append_decoded(call, text, base64_decode(call->buffer, text, true), "base64");
    else if (bytes_is(format, "utf-8") || bytes_is(format, "utf8"))
        column_append_view(call->result, text);
    else
        kernel_reject(call, "DATATYPE_MISMATCH.INVALID_ARG_VALUE",
                      "the format must be hex, base64 or utf-8, not '%.*s'", BYTES_ARGS(format));
}

/* The name that iconv has for the character set in the second argument. */
static const char *charset_of(KernelCall *call, int64_t row)
{
    static const char *const names[][2] = {
        { "UTF-8", "UTF-8" },       { "US-ASCII", "ASCII" },    { "ISO-8859-1", "ISO-8859-1" },
        { "UTF-16BE", "UTF-16BE" }, { "UTF-16LE", "UTF-16LE" }, { "UTF-16", "UTF-16BE" },
        { "UTF-32", "UTF-32BE" },
    };
    Bytes name = kernel_bytes(call, 1, row);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (bytes_is(name, names[i][0]))
            return names[i][1];
    kernel_fail(call, "INVALID_PARAMETER_VALUE.CHARSET",
                "the character set must be US-ASCII, ISO-8859-1, UTF-8, UTF-16BE, UTF-16LE, UTF-16 "
                "or UTF-32, not '%.*s'",
                BYTES_ARGS(name));
    return NULL;
}

static void append_converted(KernelCall *call, Bytes bytes, const char *from, const char *to)
{
    if (g_str_equal(from, to) && bytes_are_utf8(bytes))
        return column_append_view(call->result, bytes);
    gsize length;
    g_autofree char *converted = g_convert(bytes.data, bytes.length, to, from, NULL, &length, NULL);
    if (!converted) {
        kernel_fail(call, "MALFORMED_CHARACTER_CODING", "a value cannot be converted from %s to %s",
                    from, to);
        return;
    }
    g_string_append_len(call->buffer, converted, length);
    kernel_append_buffer(call);
}

static void check_utf8_row(KernelCall *call, int64_t row)
{
    append_converted(call, kernel_bytes(call, 0, row), "UTF-8", "UTF-8");
}

/* UTF-8 needs no conversion, and only a check when it is decoded. */
static Expr *resolve_coding(Binder *binder, Expr *call, Error *err)
{
    static const Function checked = { "decode", .flags = FN_RAISES, .row = check_utf8_row };
    Expr *value = call->args.items[0];
    if (!name_equal(literal_text(LAST(call->args)) ?: "", "UTF-8"))
        return call;
    return call->type->kind == T_BINARY ? cast_to(binder, value, call->type, CAST_SESSION, err)
                                        : APPLY(binder->arena, &checked, call->type, value);
}

static void encode_row(KernelCall *call, int64_t row)
{
    const char *charset = charset_of(call, row);
    Bytes text = kernel_bytes(call, 0, row);
    if (text.length && bytes_is(kernel_bytes(call, 1, row), "UTF-16"))
        g_string_append(call->buffer, "\xfe\xff");
    if (charset)
        append_converted(call, text, "UTF-8", charset);
}

static void decode_row(KernelCall *call, int64_t row)
{
    const char *charset = charset_of(call, row);
    Bytes bytes = kernel_bytes(call, 0, row);
    if (bytes.length >= 2 && bytes_is(kernel_bytes(call, 1, row), "UTF-16")) {
        bool little = memcmp(bytes.data, "\xff\xfe", 2) == 0;
        if (little || memcmp(bytes.data, "\xfe\xff", 2) == 0)
            bytes = bytes_between(bytes.data + 2, bytes_end(bytes));
        charset = little ? "UTF-16LE" : charset;
    }
    if (charset)
        append_converted(call, bytes, charset, "UTF-8");
}

/* decode(x, key, result, ... [, default]) is a CASE in which NULL equals NULL. */
static Expr *resolve_decode_case(Binder *binder, Expr *call, Error *err)
{
    Exprs branches = { 0 };
    for (int i = 1; i < call->args.len; i++) {
        Expr *arg = call->args.items[i];
        bool key = i % 2 && i + 1 < call->args.len;
        PUSH(binder->arena, branches,
             key ? FUNCTION(binder, err, "<=>", call->args.items[0], arg) : arg);
    }
    return function_call(binder, "case", branches, err);
}

const Function encoding_functions[] = {
    { "hex", "bigint|binary|string", "string", .row = hex_row, .doc = "In hexadecimal digits." },
    { "unhex", "string", "binary", .row = unhex_row,
      .doc = "The bytes that hex digits stand for." },
    { "base64", "binary", "string", .row = base64_row,
      .doc = "In base 64, in lines of 76 characters." },
    { "unbase64", "string", "binary", FN_RAISES, .row = unbase64_row,
      .doc = "The bytes that base 64 stands for." },
    { "to_binary", "string, const string='hex'", "binary", FN_RAISES, .row = to_binary_row,
      .doc = "The bytes of text in hex, base64 or utf-8." },
    { "try_to_binary", "string, const string='hex'", "binary", FN_TRY, .row = to_binary_row,
      .doc = "to_binary, with NULL for text that is not valid." },
    { "encode", "string, string", "binary", FN_RAISES, resolve_coding, .row = encode_row,
      .doc = "The bytes of a string in a character set." },
    { "decode", "binary, string", "string", FN_RAISES, resolve_coding, .row = decode_row,
      .doc = "The string that bytes are in a character set, or the result for a matching key." },
    { "decode", "any, any, any, any...", .resolve = resolve_decode_case },
    { 0 },
};
