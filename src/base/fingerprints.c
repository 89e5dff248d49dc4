/* The short hash is looked up first, so that a row costs an HMAC only if it is all but sure to
 * match. */
#include "base/fingerprints.h"

#include "base/value_text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FILTER_BITS = 1 << 16, FEWEST_DISTINCTIVE_DIGITS = 7 };

struct Fingerprints {
    const char *secret;
    uint64_t seed;
    VEC(size_t) lengths; /* each once */
    GHashTable *tags, *whole;
    uint8_t filter[FILTER_BITS / 8];
};

static uint64_t seed_of(const char *secret)
{
    return XXH3_64bits(secret, strlen(secret));
}

static uint32_t tag_of(uint64_t seed, Bytes value)
{
    return XXH3_64bits_withSeed(value.data, value.length, seed);
}

static char *print_value(const char *secret, Bytes value)
{
    g_autofree char *digest =
        g_compute_hmac_for_data(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret),
                                (const guchar *)value.data, value.length);
    return g_strdup_printf("%zx:%x:%s", value.length, tag_of(seed_of(secret), value), digest);
}

char *fingerprint_of(Arena *arena, const char *secret, const char *value)
{
    return arena_own(arena, print_value(secret, string_bytes(value)), g_free);
}

static void add_length(Arena *arena, Fingerprints *known, size_t length)
{
    EACH (other, known->lengths)
        if (*other == length)
            return;
    PUSH(arena, known->lengths, length);
}

const Fingerprints *fingerprints_parse(Arena *arena, const char *list)
{
    char **words = OWN(arena, g_strsplit(list, " ", -1), g_strfreev);
    Fingerprints *known = NEW(arena, Fingerprints, words[0], seed_of(words[0]));
    known->tags = OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref);
    known->whole = arena_string_table(arena);
    for (char **word = words + 1, *end; *word; word++) {
        size_t length = g_ascii_strtoull(*word, &end, 16);
        if (!length || *end != ':')
            continue;
        uint32_t tag = g_ascii_strtoull(end + 1, NULL, 16);
        add_length(arena, known, length);
        known->filter[tag % FILTER_BITS / 8] |= 1 << tag % 8;
        g_hash_table_add(known->tags, GUINT_TO_POINTER(tag));
        g_hash_table_add(known->whole, *word);
    }
    return known;
}

bool fingerprints_have(const Fingerprints *known, Bytes value)
{
    uint32_t tag = tag_of(known->seed, value);
    if (!(known->filter[tag % FILTER_BITS / 8] >> tag % 8 & 1) ||
        !g_hash_table_contains(known->tags, GUINT_TO_POINTER(tag)))
        return false;
    g_autofree char *print = print_value(known->secret, value);
    return g_hash_table_contains(known->whole, print);
}

bool fingerprints_have_value(const Fingerprints *known, const Column *column, int64_t row,
                             GString *buffer)
{
    if (column_is_null(column, row))
        return false;
    if (type_is_text(column->type))
        return fingerprints_have(known, column_bytes(column, row));
    g_string_truncate(buffer, 0);
    value_format(buffer, column, row, NULL);
    return fingerprints_have(known, (Bytes){ buffer->str, buffer->len });
}

static bool is_word(char c)
{
    return g_ascii_isalnum(c) || c & 0x80;
}

/* An escape such as \n, or the \040 of a shell's history, ends with a letter or digit too. */
static bool starts_word(Bytes text, const char *at)
{
    ptrdiff_t before = at - text.data;
    return !before || !is_word(at[-1]) || !is_word(*at) || (before >= 2 && at[-2] == '\\') ||
           (before >= 4 && at[-4] == '\\' && at[-3] == '0');
}

static bool ends_word(Bytes text, const char *end)
{
    return end == bytes_end(text) || !is_word(*end) || !is_word(end[-1]);
}

bool mention_stands_alone(Bytes text, Bytes part)
{
    return starts_word(text, part.data) && ends_word(text, bytes_end(part));
}

Bytes fingerprints_find(const Fingerprints *known, Bytes text, const char *from)
{
    for (const char *at = from, *end = bytes_end(text); at < end; at++) {
        if (!starts_word(text, at))
            continue;
        EACH (length, known->lengths)
            if (*length <= (size_t)(end - at) && ends_word(text, at + *length) &&
                fingerprints_have(known, (Bytes){ at, *length }))
                return (Bytes){ at, *length };
    }
    return (Bytes){ 0 };
}

bool value_is_distinctive(Bytes value)
{
    for (size_t i = 0; value.length > 1 && i < value.length; i++)
        if (is_word(value.data[i]) && !g_ascii_isdigit(value.data[i]))
            return true;
    return value.length >= FEWEST_DISTINCTIVE_DIGITS;
}

bool fingerprints_redact(const Fingerprints *known, char *text, size_t length)
{
    bool changed = false;
    for (Bytes found = { text };
         (found = fingerprints_find(known, (Bytes){ text, length }, bytes_end(found))).data;)
        if (value_is_distinctive(found))
            changed = memset(text + (found.data - text), '*', found.length);
    return changed;
}
