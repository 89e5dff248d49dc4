/* source/bytes.h: the vector loops of the readers. They make a bitmap of the bytes that matter,
 * so that a parser finds the end of a value with one load, whatever the processor. */
#pragma once
#include "base/number.h"
#include "base/padded.h"

/* Parsers may read this far beyond their text, and must find zeros there. */
enum { PADDING = 128 };

/* For tests, as is $LOCHAN_PORTABLE: the portable forms are used on any processor. */
extern bool bytes_stay_portable;

typedef struct Survey {
    int64_t count; /* of the byte that was asked for */
    bool beyond_ascii;
} Survey;

Survey bytes_survey(const char *text, size_t length, char counted);

/* A bit for each byte of a text. */
typedef struct Marks {
    const char *text;
    uint8_t *bits;
    size_t capacity;
} Marks;

/* The bitmap is freed with the arena; *marks must stay where it is. */
void marks_init(Arena *arena, Marks *marks);
/* Marks control characters and the bytes a, b and c, in a text that is followed by PADDING. */
void marks_find(Marks *marks, const char *text, size_t length, char a, char b, char c);

/* The first marked byte from `at` on. The NUL after the text ends the search. */
static inline const char *marks_next(const Marks *marks, const char *at)
{
    for (;; at += 56) {
        size_t offset = at - marks->text;
        uint64_t word = load_word(marks->bits + offset / 8) >> offset % 8;
        if (G_LIKELY(word))
            return at + __builtin_ctzll(word);
    }
}

/* Visits marked bytes in turn, which is quicker than searching for each. */
typedef struct MarkCursor {
    const char *base;
    const uint8_t *bits;
    uint64_t word;
} MarkCursor;

static inline MarkCursor marks_cursor(const Marks *marks, const char *at)
{
    size_t offset = at - marks->text;
    const uint8_t *bits = marks->bits + offset / 8;
    return (MarkCursor){ at - offset % 8, bits, load_word(bits) & ~UINT64_C(0) << offset % 8 };
}

static inline const char *marks_take(MarkCursor *cursor)
{
    while (!cursor->word) {
        cursor->base += 64;
        cursor->bits += 8;
        cursor->word = load_word(cursor->bits);
    }
    const char *at = cursor->base + __builtin_ctzll(cursor->word);
    cursor->word &= cursor->word - 1;
    return at;
}

/* Appends a string that is followed by padding, and that stays where it is. */
static inline void append_text_padded(Column *column, const char *data, size_t length)
{
    enum { TEXTS_AHEAD = 8 };
    Text text = text_view_padded(data, length);
    int64_t row = column_append_row(column);
    Text *place = VALUES(Text, column) + row;
    /* A row fills more columns side by side than the processor follows by itself. */
    __builtin_prefetch(place + TEXTS_AHEAD, 1);
    *place = text;
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The number in the first `count` bytes of a word, from 1 to 8, which each hold a digit's value. */
static inline uint32_t join_digits(uint64_t word, int count)
{
    word <<= 64 - count * 8;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return word * 10000 + (word >> 32);
}

/* The top bit of each byte that is not a digit's value, at least up to the first such. */
static inline uint64_t non_digits(uint64_t word)
{
    return ((word + EACH_BYTE(0x80 - 10)) | word) & EACH_BYTE(0x80);
}

/* Reads from 1 to 15 digits without a loop. Returns where they end, or NULL. */
static inline const char *read_short_long(const char *text, int64_t *value)
{
    static const int32_t powers[] = { 1, 10, 100, 1000, 10000, 100000, 1000000, 10000000 };
    uint64_t word = load_word(text) ^ EACH_BYTE('0'), others = non_digits(word);
    if (G_LIKELY(others)) {
        int count = __builtin_ctzll(others) / 8;
        *value = join_digits(word, MAX(count, 1));
        return count ? text + count : NULL;
    }
    uint64_t more = load_word(text + 8) ^ EACH_BYTE('0');
    if (!(others = non_digits(more)))
        return NULL;
    int count = __builtin_ctzll(others) / 8;
    *value = (int64_t)join_digits(word, 8) * powers[count] + (count ? join_digits(more, count) : 0);
    return text + 8 + count;
}

/* Reads a number such as -12.5, of up to eight bytes after its sign, without a loop, whose end
 * would be mispredicted. Returns where it stopped, or NULL; more of the number may follow. */
static inline const char *read_short_double(const char *text, double *value)
{
    bool negative = *text == '-';
    text += negative;
    uint64_t word = load_word(text) ^ EACH_BYTE('0');
    uint64_t others = non_digits(word);
    if (G_UNLIKELY(!others || others & 0x80))
        return NULL;
    int whole = __builtin_ctzll(others) / 8, fraction = 0;
    if (text[whole] == '.') {
        uint64_t before = (UINT64_C(1) << whole * 8) - 1;
        word = (word & before) | (word >> 8 & ~before);
        fraction = __builtin_ctzll((others & (others - 1)) >> 8 | UINT64_C(1) << 63) / 8 - whole;
    }
    double magnitude = join_digits(word, whole + fraction) / number_powers[fraction];
    *value = negative ? -magnitude : magnitude;
    return text + whole + fraction + (fraction > 0);
}

/* Reads true or false. Returns where it ends, or NULL. */
static inline const char *read_truth(const char *text, bool *value)
{
    uint64_t word = load_word(text);
    bool is_false = word << 24 == load_word("\0\0\0false");
    *value = (uint32_t)word == (uint32_t)load_word("true\0\0\0");
    return G_LIKELY(*value != is_false) ? text + 4 + is_false : NULL;
}

static inline bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

/* The first line break from `at` on, or `end`. */
static inline const char *find_line_end(const char *at, const char *end)
{
    while (at < end && !is_line_end(*at))
        at++;
    return at;
}

/* Passes the LF, CRLF or CR at `at`, if there is one. */
static inline const char *pass_line_end(const char *at)
{
    return at + is_line_end(*at) + (at[0] == '\r' && at[1] == '\n');
}
