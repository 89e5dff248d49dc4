#include "bind/functions/letter_case.h"

enum { TO_LOWER, TO_UPPER };
enum { CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2, CAPITAL_DOTTED_I = 0x130 };

#define EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Flips the case of the letters from `first` on, in eight ASCII bytes. */
static inline uint64_t flip_letters(uint64_t word, char first)
{
    uint64_t letters = (word + EVERY_BYTE(0x80 - first)) & ~(word + EVERY_BYTE(0x80 - first - 26));
    return word ^ (letters & EVERY_BYTE(0x80)) >> 2;
}

/* False, leaving *out unset, unless the text is all ASCII. */
static inline bool map_ascii(Arena *arena, const Text *text, char first, Text *out)
{
    if (text->length <= TEXT_INLINE) {
        uint32_t head;
        memcpy(&head, text->bytes, sizeof head);
        if ((head | text->words[1]) & EVERY_BYTE(0x80))
            return false;
        head = flip_letters(head, first);
        out->length = text->length;
        memcpy(out->bytes, &head, sizeof head);
        out->words[1] = flip_letters(text->words[1], first);
        return true;
    }
    char *mapped = arena_bytes(arena, text->length);
    uint64_t seen = 0;
    for (size_t i = 0; i < text->length; i += 8) {
        size_t at = MIN(i, text->length - 8);
        uint64_t word;
        memcpy(&word, text->pointer + at, sizeof word);
        seen |= word;
        word = flip_letters(word, first);
        memcpy(mapped + at, &word, sizeof word);
    }
    *out = text_view(mapped, text->length);
    return !(seen & EVERY_BYTE(0x80));
}

/* GLib's mappings of whole strings follow the locale, which matters only for ASCII letters. */
void case_append_upper(GString *out, Bytes text)
{
    for (const char *at = text.data, *end = bytes_end(text); at < end;) {
        const char *run = at;
        while (at < end && (*at & 0x80))
            at++;
        if (at == run) {
            g_string_append_c(out, g_ascii_toupper(*at++));
        } else {
            g_autofree char *upper = g_utf8_strup(run, at - run);
            g_string_append(out, upper);
        }
    }
}

static bool is_cased(gunichar code)
{
    return g_unichar_isupper(code) || g_unichar_islower(code) || g_unichar_istitle(code);
}

static bool is_case_ignorable(gunichar code)
{
    return g_unichar_ismark(code) || code == '\'' || code == '.' || code == ':' || code == 0x2019;
}

static bool ends_word(Bytes text, const char *at)
{
    const char *before = at, *after = g_utf8_next_char(at);
    do {
        if (before == text.data)
            return false;
        before = g_utf8_prev_char(before);
    } while (is_case_ignorable(g_utf8_get_char(before)));
    while (after < bytes_end(text) && is_case_ignorable(g_utf8_get_char(after)))
        after = g_utf8_next_char(after);
    return is_cased(g_utf8_get_char(before)) &&
           (after == bytes_end(text) || !is_cased(g_utf8_get_char(after)));
}

static void append_lower_char(GString *out, Bytes text, const char *at)
{
    gunichar code = g_utf8_get_char(at);
    if (code == CAPITAL_DOTTED_I)
        g_string_append(out, "i\xcc\x87");
    else if (code == CAPITAL_SIGMA && ends_word(text, at))
        g_string_append_unichar(out, FINAL_SIGMA);
    else
        g_string_append_unichar(out, g_unichar_tolower(code));
}

static void case_batch(KernelCall *call)
{
    bool upper = call->expr->function->variant == TO_UPPER;
    Text *out = kernel_fill(call);
    EACH_VALID_ROW (row, call) {
        if (map_ascii(call->scratch, &ARG(Text, call, 0, row), upper ? 'a' : 'A', &out[row]))
            continue;
        Bytes text = kernel_bytes(call, 0, row);
        GString *buffer = g_string_truncate(call->buffer, 0);
        if (upper)
            case_append_upper(buffer, text);
        else
            EACH_CHAR (at, text)
                append_lower_char(buffer, text, at);
        out[row] = text_copy(call->scratch, buffer->str, buffer->len);
    }
}

/* Where the capital is several letters, as for ß, only the first stays one. */
static void append_title_char(GString *out, const char *at)
{
    size_t start = out->len;
    case_append_upper(out, utf8_char(at));
    size_t rest = g_utf8_next_char(out->str + start) - out->str;
    if (rest == out->len && *at) {
        g_string_append_unichar(g_string_truncate(out, start),
                                g_unichar_totitle(g_utf8_get_char(at)));
        return;
    }
    for (; rest < out->len; rest++)
        out->str[rest] = g_ascii_tolower(out->str[rest]);
}

static void initcap_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    EACH_CHAR (at, text) {
        if (at == text.data || at[-1] == ' ')
            append_title_char(call->buffer, at);
        else
            append_lower_char(call->buffer, text, at);
    }
    kernel_append_buffer(call);
}

const Function letter_case_functions[] = {
    { "lower lcase", "string", "string", .batch = case_batch, .variant = TO_LOWER,
      .doc = "In small letters." },
    { "upper ucase", "string", "string", .batch = case_batch, .variant = TO_UPPER,
      .doc = "In capitals." },
    { "initcap", "string", "string", .row = initcap_row,
      .doc = "With a capital after each space, and small letters elsewhere." },
    { 0 },
};
