/* sql/lexer.c: the shapes of Spark SQL's tokens, and the escapes in its strings. */
#include "sql/lexer.h"

static bool is_space(const char *at)
{
    if ((signed char)*at >= 0)
        return g_ascii_isspace(*at) || *at == '\v';
    gunichar c = g_utf8_get_char_validated(at, -1);
    return g_unichar_validate(c) && (g_unichar_isspace(c) || c == 0xFEFF);
}

/* Steps over one character, or over one byte that starts none. */
static const char *next_character(const char *at)
{
    return g_unichar_validate(g_utf8_get_char_validated(at, -1)) ? g_utf8_next_char(at) : at + 1;
}

static bool is_word_character(const char *at)
{
    if ((signed char)*at >= 0)
        return g_ascii_isalnum(*at) || *at == '_';
    gunichar c = g_utf8_get_char_validated(at, -1);
    return g_unichar_validate(c) && g_unichar_isalpha(c);
}

static const char *skip_digits(const char *at)
{
    while (g_ascii_isdigit(*at))
        at++;
    return at;
}

/* The end of the number at `start`, or NULL where it is the start of a word such as 2024_q1. */
static const char *skip_number(const char *start)
{
    const char *at = skip_digits(start);
    if (*at == '.')
        at = skip_digits(at + 1);
    if (g_ascii_toupper(*at) == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        if (g_ascii_isdigit(*exponent))
            at = skip_digits(exponent);
    }
    if (g_ascii_strncasecmp(at, "BD", 2) == 0)
        at += 2;
    else if (*at && strchr(at == skip_digits(start) ? "LSYDF" : "DF", g_ascii_toupper(*at)))
        at++;
    return is_word_character(at) ? NULL : at;
}

/* These two give NULL if the text ends first. */
static const char *skip_quoted(const char *at, bool raw)
{
    char quote = *at++;
    for (; *at; at++) {
        if (!raw && at[1] && (*at == quote ? at[1] == quote : *at == '\\' && quote != '`'))
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return NULL;
}

static const char *skip_block_comment(const char *at)
{
    for (int depth = 0; *at; at++) {
        if (at[0] == '/' && at[1] == '*') {
            depth++;
            at++;
        } else if (at[0] == '*' && at[1] == '/') {
            if (--depth == 0)
                return at + 2;
            at++;
        }
    }
    return NULL;
}

static const char *skip_symbol(const char *at)
{
    static const char *const symbols[] = { "<=>", ">>>", "<=", ">=", "<>", "!=", "==", "!<",
                                           "!>",  "<<",  ">>", "||", "|>", "::", "->", "=>" };
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        if (*at == *symbols[i] && strncmp(at, symbols[i], strlen(symbols[i])) == 0)
            return at + strlen(symbols[i]);
    return next_character(at);
}

static TokenKind classify(const char *at, const char **end)
{
    if (at[0] == '-' && at[1] == '-') {
        *end = at + strcspn(at, "\r\n");
        return TOKEN_COMMENT;
    }
    if (at[0] == '/' && at[1] == '*') {
        *end = skip_block_comment(at);
        return TOKEN_COMMENT;
    }
    bool raw = g_ascii_toupper(*at) == 'R' && (at[1] == '\'' || at[1] == '"');
    if (raw || *at == '\'' || *at == '"' || *at == '`') {
        *end = skip_quoted(at + raw, raw);
        return *at == '`' ? TOKEN_QUOTED : TOKEN_STRING;
    }
    if (g_ascii_isdigit(at[*at == '.']) && (*end = skip_number(at)))
        return TOKEN_NUMBER;
    if (is_word_character(at)) {
        for (*end = at; is_word_character(*end);)
            *end = g_utf8_next_char(*end);
        return TOKEN_WORD;
    }
    *end = skip_symbol(at);
    return TOKEN_SYMBOL;
}

static const char *skip_standard_quoted(const char *at)
{
    char quote = *at;
    while ((at = strchr(at + 1, quote)))
        if (*++at != quote)
            return at;
    return NULL;
}

/* The length of the $$ or $tag$ that opens a string at `at`, or 0. */
static size_t dollar_tag_length(const char *at)
{
    size_t length = *at == '$' ? 1 + strspn(at + 1, G_CSET_a_2_z G_CSET_A_2_Z "_") : 0;
    return length && at[length] == '$' ? length + 1 : 0;
}

static TokenKind classify_postgres(const char *at, const char **end)
{
    size_t tag = dollar_tag_length(at), negated = *at == '!';
    if (tag) {
        g_autofree char *closing = g_strndup(at, tag);
        *end = strstr(at + tag, closing);
        *end = *end ? *end + tag : NULL;
        return TOKEN_STRING;
    }
    if (*at == '\'' || *at == '"') {
        *end = skip_standard_quoted(at);
        return *at == '"' ? TOKEN_QUOTED : TOKEN_STRING;
    }
    if (g_ascii_toupper(*at) == 'E' && at[1] == '\'') {
        *end = skip_quoted(at + 1, false);
        return TOKEN_STRING;
    }
    if (*at == '$') {
        *end = skip_digits(at + 1);
    } else if (at[negated] == '~') {
        *end = at + negated + 1 + (at[negated + 1] == '~');
        *end += **end == '*';
    } else {
        return classify(at, end);
    }
    return TOKEN_SYMBOL;
}

static Token scan(const char *text, int at, TokenKind (*read)(const char *, const char **))
{
    const char *start = text + at, *end;
    while (is_space(start))
        start = g_utf8_next_char(start);
    if (!*start)
        return (Token){ TOKEN_END, start - text, start - text };
    TokenKind kind = read(start, &end);
    if (!end)
        return (Token){ TOKEN_UNCLOSED, start - text, start - text + strlen(start) };
    return (Token){ kind, start - text, end - text };
}

Token lexer_scan(const char *text, int at)
{
    return scan(text, at, classify);
}

Token lexer_scan_postgres(const char *text, int at)
{
    return scan(text, at, classify_postgres);
}

char *lexer_unquote(char *quoted)
{
    char quote = *quoted, *to = quoted;
    for (const char *from = quoted + 1; from[1]; from += 1 + (*from == quote))
        *to++ = *from;
    *to = '\0';
    return quoted;
}

/* The value of exactly `count` digits, or -1. */
static int64_t read_digits(const char *at, int count, int base)
{
    int64_t value = 0;
    for (int i = 0; i < count; i++) {
        int digit = g_ascii_xdigit_value(at[i]);
        if (digit < 0 || digit >= base)
            return -1;
        value = value * base + digit;
    }
    return value;
}

/* Appends the character of \uXXXX, \UXXXXXXXX or \ooo. `at` is after the backslash. Returns the
 * length that it read, or 0. Half a surrogate pair becomes `?`, as it does in Java. */
static int append_coded(GString *out, const char *at)
{
    int length = *at == 'u' ? 5 : *at == 'U' ? 9 : 3;
    int64_t code = length == 3 ? read_digits(at, 3, 8) : read_digits(at + 1, length - 1, 16);
    if (code < 0 || (length == 3 && code > 0177))
        return 0;
    if (code >> 10 == 0xD800 >> 10 && at[length] == '\\' && at[length + 1] == 'u') {
        int64_t low = read_digits(at + length + 2, 4, 16);
        if (low >> 10 == 0xDC00 >> 10) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
            length += 6;
        }
    }
    g_string_append_unichar(out, g_unichar_validate(code) ? code : '?');
    return length;
}

static int append_escape(GString *out, const char *at)
{
    static const char letters[] = "0bnrtZ", meanings[] = "\0\b\n\r\t\x1A";
    int length = append_coded(out, at);
    if (length)
        return length;
    if (*at == '%' || *at == '_') /* kept whole, for LIKE */
        g_string_append_c(out, '\\');
    const char *letter = strchr(letters, *at);
    g_string_append_c(out, letter ? meanings[letter - letters] : *at);
    return 1;
}

void lexer_unescape(GString *out, const char *text, Token token)
{
    const char *at = text + token.start, *end = text + token.end - 1;
    char quote = *at++;
    if (quote != *end) {
        g_string_append_len(out, at + 1, end - at - 1);
        return;
    }
    while (at < end) {
        char c = *at++;
        if (c == '\\') {
            at += append_escape(out, at);
        } else {
            g_string_append_c(out, c);
            at += c == quote;
        }
    }
}

static int append_postgres_escape(GString *out, const char *at)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    int64_t code = *at == 'x' ? read_digits(at + 1, 2, 16) : read_digits(at, 3, 8);
    if (code >= 0) {
        g_string_append_c(out, code);
        return 3;
    }
    int length = append_coded(out, at);
    const char *letter = strchr(letters, *at);
    if (!length)
        g_string_append_c(out, letter ? meanings[letter - letters] : *at);
    return MAX(length, 1);
}

void lexer_unescape_postgres(GString *out, const char *text, Token token)
{
    const char *at = text + token.start, *end = text + token.end - 1;
    size_t tag = dollar_tag_length(at);
    bool escapes = g_ascii_toupper(*at) == 'E';
    if (tag) {
        g_string_append_len(out, at + tag, token.end - token.start - 2 * tag);
    } else if (!escapes && *at != '\'') {
        lexer_unescape(out, text, token);
    } else {
        for (at += 1 + escapes; at < end;) {
            char c = *at++;
            if (escapes && c == '\\') {
                at += append_postgres_escape(out, at);
            } else {
                g_string_append_c(out, c);
                at += c == '\'';
            }
        }
    }
}
