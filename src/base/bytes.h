/* base/bytes.h: a run of bytes that belongs to someone else. */
#pragma once
#include "base/column.h"

typedef struct Bytes {
    const char *data; /* has no NUL after it */
    size_t length;
} Bytes;

/* For "%.*s". */
#define BYTES_ARGS(bytes) (int)(bytes).length, (bytes).data

static inline Bytes string_bytes(const char *string)
{
    return (Bytes){ string, strlen(string) };
}

static inline const char *bytes_end(Bytes bytes)
{
    return bytes.data + bytes.length;
}

static inline Bytes bytes_between(const char *from, const char *to)
{
    return (Bytes){ from, to - from };
}

static inline bool bytes_equal(Bytes a, Bytes b)
{
    return a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

/* As strcmp. */
static inline int bytes_compare(Bytes a, Bytes b)
{
    int order = a.length && b.length ? memcmp(a.data, b.data, MIN(a.length, b.length)) : 0;
    return order ?: (a.length > b.length) - (a.length < b.length);
}

/* Whether it is that word, in any case. */
static inline bool bytes_is(Bytes bytes, const char *word)
{
    return strlen(word) == bytes.length && g_ascii_strncasecmp(bytes.data, word, bytes.length) == 0;
}

static inline const char *bytes_find(Bytes bytes, Bytes part)
{
    return memmem(bytes.data, bytes.length, part.data, part.length);
}

static inline void bytes_append(GString *out, Bytes bytes)
{
    g_string_append_len(out, bytes.data, bytes.length);
}

/* A NUL is a character like any other. */
static inline bool bytes_are_utf8(Bytes text)
{
    for (const char *at = text.data, *end = bytes_end(text); at < end; at++)
        if (!g_utf8_validate_len(at, end - at, &at) && *at)
            return false;
    return true;
}

static inline Bytes column_bytes(const Column *column, int64_t row)
{
    const Text *text = &VALUES(Text, column)[row];
    return (Bytes){ text_data(text), text->length };
}
