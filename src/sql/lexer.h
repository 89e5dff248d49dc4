/* sql/lexer.h: cuts SQL text into tokens. Keywords are plain words, since Spark reserves none. */
#pragma once
#include "base/error.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_SYMBOL, /* an operator, or any character that starts no other token */
    TOKEN_QUOTED, /* `name` */
    TOKEN_STRING, /* 'text', "text" or r'text' */
    TOKEN_NUMBER, /* with its suffix */
    TOKEN_COMMENT,
    TOKEN_UNCLOSED, /* a string, name or comment that runs to the end of the text */
} TokenKind;

typedef struct Token {
    TokenKind kind;
    int start, end;
    int partner; /* for `(`, the index of its `)`, or 0; the parser fills it in */
} Token;

/* The first token at or after offset `at`. */
Token lexer_scan(const char *text, int at);

/* The same where "name" is a TOKEN_QUOTED, $1 is a TOKEN_SYMBOL, $$text$$ is a string, and a
 * backslash escapes only in E'text'. */
Token lexer_scan_postgres(const char *text, int at);

/* These append the value of a TOKEN_STRING. */
void lexer_unescape(GString *out, const char *text, Token token);
void lexer_unescape_postgres(GString *out, const char *text, Token token);
/* Turns the text of a TOKEN_QUOTED into its name, in place. */
char *lexer_unquote(char *quoted);
