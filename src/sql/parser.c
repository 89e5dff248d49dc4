/* sql/parser.c: the parser's cursor over tokens, their places in the source, and its errors. */
#include "sql/parser.h"

#include <stdarg.h>

enum {
    MAX_DEPTH = 400,
    MOST_TOKENS = 5000000,
    MOST_POSTGRES_TOKENS = 500000,
    SHOWN_CHARACTERS = 40
};

static void fail_unclosed(Parser *p, int index)
{
    char opening = p->text[p->tokens[index].start];
    Span span = sql_span_of(p, index, index);
    if (opening == '/')
        sql_fail(p, "UNCLOSED_BRACKETED_COMMENT", span, "Comments nest: each /* needs its own */.",
                 "this comment is never closed");
    else
        sql_fail(p, "PARSE_SYNTAX_ERROR", span,
                 opening == '`' || p->postgres ? NULL : "Write a quote inside a string as \\'.",
                 "this quote is never closed");
}

void sql_begin(Parser *p)
{
    GArray *tokens = g_array_new(false, false, sizeof(Token));
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(int));
    Token token = { 0 };
    int most = p->postgres ? MOST_POSTGRES_TOKENS : MOST_TOKENS;
    bool is_too_long = false;
    do {
        token = (p->postgres ? lexer_scan_postgres : lexer_scan)(p->text, token.end);
        char symbol = token.kind == TOKEN_SYMBOL ? p->text[token.start] : 0;
        int index = tokens->len;
        if (index == most && token.kind != TOKEN_END && token.kind != TOKEN_COMMENT) {
            is_too_long = true;
            token.kind = TOKEN_END;
        }
        if (symbol == '(')
            g_array_append_val(open, index);
        if (symbol == ')' && open->len) {
            g_array_index(tokens, Token, g_array_index(open, int, open->len - 1)).partner = index;
            g_array_set_size(open, open->len - 1);
        }
        if (token.kind != TOKEN_COMMENT)
            g_array_append_val(tokens, token);
    } while (token.kind != TOKEN_END);
    p->count = tokens->len;
    p->tokens = (Token *)g_array_free(tokens, false);
    if (is_too_long)
        sql_fail(p, "QUERY_TOO_COMPLEX", NOWHERE, "Put long lists of values in a file or a table.",
                 "a statement can have at most %d words and symbols", most);
    else if (p->count > 1 && p->tokens[p->count - 2].kind == TOKEN_UNCLOSED)
        fail_unclosed(p, p->count - 2);
}

bool sql_finish(Parser *p)
{
    while (sql_take(p, ";")) {
    }
    if (sql_kind(p, 0) != TOKEN_END)
        sql_unexpected(p, NULL);
    g_clear_pointer(&p->tokens, g_free);
    return !p->failed;
}

/* The length of the word that starts a pattern. */
static int word_length(const char *pattern)
{
    int length = 1;
    while (pattern[length] && pattern[length] != ' ' && pattern[length] != ',')
        length++;
    return length;
}

int sql_match(const Parser *p, int index, const char *pattern)
{
    bool matching = true;
    for (int count = 0;; pattern++) {
        const Token *token = sql_token(p, index + count++);
        int length = word_length(pattern);
        matching = matching && token->end - token->start == length &&
                   (token->kind == TOKEN_WORD || token->kind == TOKEN_SYMBOL) &&
                   g_ascii_strncasecmp(p->text + token->start, pattern, length) == 0;
        pattern += length;
        if (*pattern == ' ')
            continue;
        if (matching || !*pattern)
            return matching ? count : 0;
        matching = true;
        count = 0;
    }
}

bool sql_take(Parser *p, const char *pattern)
{
    int count = sql_match(p, p->at, pattern);
    p->at += count;
    return count;
}

void sql_expect(Parser *p, const char *pattern)
{
    if (sql_take(p, pattern) || p->failed)
        return;
    GString *expected = g_string_append(arena_string(p->arena), pattern);
    if (g_ascii_isalpha(*pattern))
        g_string_replace(expected, ",", " or ", 0);
    else
        g_string_printf(expected, "'%s'", pattern);
    sql_unexpected(p, expected->str);
}

void sql_advance(Parser *p)
{
    p->at = MIN(p->at + 1, p->count - 1);
}

/* An offset inside a replacement goes to the start of its ${key}, or to the end for `is_end`. */
static int source_offset(const Parser *p, int offset, bool is_end)
{
    int low = 0, high = p->replacements.len;
    while (low < high) {
        int middle = (low + high) / 2;
        if (p->replacements.items[middle].start <= offset - is_end)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return p->offset + offset;
    const Replacement *before = &p->replacements.items[low - 1];
    if (offset < before->end)
        return is_end ? before->source_end : before->source_start;
    return before->source_end + offset - before->end;
}

Span sql_span_of(const Parser *p, int first, int last)
{
    int start = source_offset(p, sql_token(p, first)->start, false);
    int end = source_offset(p, sql_token(p, MAX(first, last))->end, true);
    return (Span){ p->source, start, MAX(start, end) };
}

Span sql_span(const Parser *p, int first)
{
    return sql_span_of(p, first, p->at - 1);
}

char *sql_text(const Parser *p, int first)
{
    int start = sql_token(p, first)->start;
    int end = p->at > first && !p->failed ? p->tokens[p->at - 1].end : start;
    return arena_strndup(p->arena, p->text + start, end - start);
}

void sql_adopt(Parser *p, Error *err, Span span)
{
    if (!p->failed) {
        g_clear_pointer(&err->place, g_free);
        error_move(p->err, err);
        error_locate(p->err, span);
    }
    error_clear(err);
    p->failed = true;
    p->at = p->count - 1;
}

void sql_fail(Parser *p, const char *code, Span span, const char *hint, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    Error err = { g_strdup(code), g_strdup_vprintf(format, args), .hint = g_strdup(hint) };
    va_end(args);
    sql_adopt(p, &err, span);
}

static char *shown_token(const Parser *p, int index)
{
    const char *start = p->text + p->tokens[index].start;
    size_t length =
        MIN((size_t)(p->tokens[index].end - p->tokens[index].start), strcspn(start, "\r\n"));
    if (g_utf8_strlen(start, length) > SHOWN_CHARACTERS)
        length = g_utf8_offset_to_pointer(start, SHOWN_CHARACTERS) - start;
    return arena_strndup(p->arena, start, length);
}

/* The keyword that a word looks like a misspelling of, or NULL. */
static const char *intended_keyword(const Parser *p, int index)
{
    static const char *keywords[] = {
        "SELECT",     "FROM",   "WHERE",     "GROUP",        "HAVING",        "ORDER",
        "LIMIT",      "UNION",  "QUALIFY",   "JOIN",         "CREATE",        "REFRESH",
        "REPLACE",    "TABLE",  "STREAMING", "MATERIALIZED", "TEMPORARY",     "INSERT",
        "CONSTRAINT", "EXPECT", "VIOLATION", "PARTITIONED",  "PARTITION",     "COMMENT",
        "SEQUENCE",   "VALUES", "DESCRIBE",  "DISTINCT",     "TBLPROPERTIES", "BETWEEN",
    };
    if (index < 0 || p->tokens[index].kind != TOKEN_WORD)
        return NULL;
    const char *word = shown_token(p, index);
    const char *near = names_nearest((Names){ keywords, G_N_ELEMENTS(keywords) }, word);
    bool alike = near && strlen(word) > 3 && *near == g_ascii_toupper(*word);
    return alike && !name_equal(near, word) ? near : NULL;
}

static const char *syntax_hint(const Parser *p, bool explained)
{
    for (int index = p->at; index >= p->at - 1; index--) {
        const char *keyword = intended_keyword(p, index);
        if (keyword)
            return arena_printf(p->arena, "Is `%s` a misspelling of %s?", shown_token(p, index),
                                keyword);
    }
    if (p->at == 0)
        return NULL;
    if (sql_at(p, "CREATE,INSERT,APPLY CHANGES,DROP,USE,SET") ||
        (!explained && sql_at(p, "SELECT")))
        return "If a new statement starts here, end the one before it with a semicolon.";
    if (sql_match(p, p->at - 1, ","))
        return "Remove the comma before it, or add what is missing.";
    if (sql_at(p, "-") && p->tokens[p->at - 1].end == p->tokens[p->at].start)
        return "Put a name that has a hyphen in backticks.";
    if (sql_kind(p, 0) == TOKEN_STRING && p->text[p->tokens[p->at].start] == '"')
        return "Double quotes make a string. Quote a name with backticks.";
    if (explained)
        return NULL;
    return sql_at(p, ")") ? "Check that the brackets pair up."
                          : "Look for a missing comma, bracket or operator before it.";
}

void sql_unexpected(Parser *p, const char *expected)
{
    if (p->failed)
        return;
    const char *wish = expected ? arena_printf(p->arena, ": expected %s", expected) : "";
    if (sql_kind(p, 0) == TOKEN_END) {
        Span span = sql_span_of(p, MAX(p->at - 1, 0), 0);
        span.start = span.end;
        sql_fail(p, "PARSE_SYNTAX_ERROR", span, NULL, "syntax error at the end of the input%s",
                 wish);
    } else {
        sql_fail(p, "PARSE_SYNTAX_ERROR", sql_span_of(p, p->at, p->at), syntax_hint(p, expected),
                 "syntax error at or near '%s'%s", shown_token(p, p->at), wish);
    }
}

void sql_unsupported(Parser *p, int first, const char *what)
{
    Error err = { 0 };
    fail_unsupported(&err, NOWHERE, what);
    sql_adopt(p, &err, sql_span(p, first));
}

void sql_refuse(Parser *p, const char *pattern)
{
    int first = p->at;
    if (!sql_take(p, pattern))
        return;
    g_autofree char *phrase = g_ascii_strup(sql_text(p, first), -1);
    sql_unsupported(p, first, phrase);
}

void sql_grow(Parser *p)
{
    if (++p->deepest > MAX_DEPTH)
        sql_fail(p, "FAILED_TO_PARSE_TOO_COMPLEX", sql_span_of(p, p->at, p->at),
                 "Split it into views or tables.", "the statement nests more than %d levels deep",
                 MAX_DEPTH);
}

int sql_descend(Parser *p)
{
    int outer = p->deepest;
    p->deepest = p->depth++;
    sql_grow(p);
    return outer;
}

void sql_ascend(Parser *p, int outer)
{
    p->depth--;
    p->deepest = MAX(outer, p->deepest);
}
