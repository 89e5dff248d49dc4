/* source/json/lexer.h: JSON's tokens, with the liberties that Spark's allow* options grant.
 * Each function takes a place in the text and returns the place after what it read, or NULL
 * with `problem` set. None reads past the NUL that follows the text. */
#pragma once
#include "base/number.h"
#include "source/bytes.h"
#include "source/options.h"

#define JSON_DEPTH_MAX 100

typedef struct JsonLexer {
    const JsonOptions *options;
    Marks marks; /* quotes, backslashes and control characters */
    const char *end;
    bool multi_line; /* otherwise a line break ends the record */
    GString *unescaped, *key;
    const char *problem, *problem_at;
} JsonLexer;

typedef enum JsonKind {
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_INTEGER,
    JSON_FRACTION,
    JSON_NON_NUMERIC, /* NaN, Infinity */
    JSON_STRING,
} JsonKind;

typedef struct JsonScalar {
    JsonKind kind;
    const char *text; /* of a string, without escapes, valid until the next string is read */
    size_t length;
} JsonScalar;

static inline void json_mark(Marks *marks, const char *text, size_t length)
{
    marks_find(marks, text, length, '"', '\\', '\\');
}

void json_lexer_init(Arena *arena, JsonLexer *lexer, const JsonOptions *options);
/* PADDING must follow the text. */
void json_lexer_start(JsonLexer *lexer, const char *text, size_t length, bool multi_line);

const char *json_fail(JsonLexer *lexer, const char *at, const char *problem);
/* Passes white space and comments. Never fails. */
const char *json_space(const JsonLexer *lexer, const char *at);
const char *json_scalar(JsonLexer *lexer, const char *at, JsonScalar *scalar);
/* Reads a key into lexer->key, and goes on to its value. */
const char *json_key(JsonLexer *lexer, const char *at);
/* From an opening bracket (`first`) or the end of an item: to the next item with *more set, or
 * past the bracket `close`. */
const char *json_next_item(JsonLexer *lexer, const char *at, char close, bool first, bool *more);
/* Whether a value inside so many brackets may open another. */
[[nodiscard]] bool json_may_nest(JsonLexer *lexer, const char *at, int depth);
/* Checks any value and passes it. */
const char *json_skip(JsonLexer *lexer, const char *at, int depth);
/* Appends a value that json_skip has passed, as Spark writes it back: compact and normalised. */
const char *json_rewrite(JsonLexer *lexer, const char *at, GString *out);

static inline const char *json_pass_digits(const char *at)
{
    while (number_is_digit(*at))
        at++;
    return at;
}

/* Whether digits and a fraction that end there have no leading zero and nothing more to them. */
static inline bool json_number_ends(const char *at, const char *end)
{
    at += *at == '-';
    return !((*at == '0') & number_is_digit(at[1])) && !number_is_digit(*end) && *end != '.' &&
           (*end | ' ') != 'e';
}

/* The end of a number in strict JSON without an exponent; NULL for anything else. */
static inline const char *json_plain_number(const char *at)
{
    const char *digits = at + (*at == '-'), *end = json_pass_digits(digits);
    if (end == digits)
        return NULL;
    if (*end == '.' && number_is_digit(end[1]))
        end = json_pass_digits(end + 2);
    return json_number_ends(at, end) ? end : NULL;
}
