/* base/cursor.h: the steps that hand-written parsers of short values share. */
#pragma once
#include "base/bytes.h"

/* The bytes that are still to be read. */
typedef struct Cursor {
    const char *at, *end;
} Cursor;

static inline bool cursor_done(const Cursor *in)
{
    return in->at == in->end;
}

/* The next byte, or NUL at the end. */
static inline char cursor_peek(const Cursor *in)
{
    return cursor_done(in) ? '\0' : *in->at;
}

static inline bool cursor_at_digit(const Cursor *in)
{
    return (unsigned)(cursor_peek(in) - '0') < 10;
}

static inline bool cursor_take(Cursor *in, char byte)
{
    bool found = !cursor_done(in) && *in->at == byte;
    in->at += found;
    return found;
}

/* Ignores the case of ASCII letters. */
static inline bool cursor_take_text(Cursor *in, const char *text, size_t length)
{
    if ((size_t)(in->end - in->at) < length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (in->at[i] != text[i] && g_ascii_tolower(in->at[i]) != g_ascii_tolower(text[i]))
            return false;
    in->at += length;
    return true;
}

static inline bool cursor_take_word(Cursor *in, const char *word)
{
    return cursor_take_text(in, word, strlen(word));
}

static inline Bytes cursor_take_until(Cursor *in, const char *stops)
{
    const char *start = in->at;
    while (!cursor_done(in) && !strchr(stops, *in->at))
        in->at++;
    return bytes_between(start, in->at);
}

/* -1 after a minus, else 1. */
static inline int cursor_take_sign(Cursor *in)
{
    if (cursor_take(in, '-'))
        return -1;
    cursor_take(in, '+');
    return 1;
}

/* Reads up to `most` digits, at most 18, and says whether there were `least`. */
static inline bool cursor_take_digits(Cursor *in, int least, int most, int64_t *value)
{
    int count = 0;
    for (*value = 0; count < most && cursor_at_digit(in); count++)
        *value = *value * 10 + (*in->at++ - '0');
    return count >= least;
}

/* Reads up to `most` digits that follow a decimal point, as millionths. */
static inline int cursor_take_micros(Cursor *in, int most)
{
    static const int worth[] = { 100000, 10000, 1000, 100, 10, 1 };
    int micros = 0;
    for (int count = 0; count < most && cursor_at_digit(in); count++, in->at++)
        if (count < 6)
            micros += (*in->at - '0') * worth[count];
    return micros;
}

/* Reads four hexadecimal digits, or returns -1. */
static inline int cursor_take_hex4(Cursor *in)
{
    int value = 0;
    for (int i = 0; i < 4; i++) {
        if (!g_ascii_isxdigit(cursor_peek(in)))
            return -1;
        value = value * 16 + g_ascii_xdigit_value(*in->at++);
    }
    return value;
}

/* The code point of a \u escape, after those two letters, which may be a surrogate pair. */
static inline int cursor_take_utf16(Cursor *in)
{
    int high = cursor_take_hex4(in);
    Cursor ahead = *in;
    int low = cursor_take(&ahead, '\\') && cursor_take(&ahead, 'u') ? cursor_take_hex4(&ahead) : -1;
    if (high >> 10 != 0xd800 >> 10 || low >> 10 != 0xdc00 >> 10)
        return high;
    *in = ahead;
    return 0x10000 + (high & 0x3ff) * 0x400 + (low & 0x3ff);
}

/* Whether the text is one of the words, which have spaces between them, in any case. */
static inline bool is_one_of(const char *text, size_t length, const char *words)
{
    for (size_t size; (size = strcspn(words, " ")); words += size + !!words[size])
        if (size == length && g_ascii_strncasecmp(words, text, length) == 0)
            return true;
    return false;
}

/* White space and control characters, which Spark's casts pass over. */
static inline bool is_blank(char byte)
{
    return (unsigned char)byte <= ' ' || byte == 0x7f;
}

static inline void cursor_skip_blanks(Cursor *in)
{
    while (!cursor_done(in) && is_blank(*in->at))
        in->at++;
}

static inline Cursor cursor_trimmed(const char *text, size_t length)
{
    Cursor in = { text, text + length };
    cursor_skip_blanks(&in);
    while (!cursor_done(&in) && is_blank(in.end[-1]))
        in.end--;
    return in;
}
