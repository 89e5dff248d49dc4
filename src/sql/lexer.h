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

/* Appends the value of a TOKEN_STRING. */
void lexer_unescape(GString *out, const char *text, Token token);
