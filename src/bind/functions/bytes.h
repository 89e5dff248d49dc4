/* bind/functions/bytes.h: what the kernels on strings and binary values share. */
#pragma once
#include "bind/function.h"

/* The most that a function may make of one value, as in Spark. */
#define BYTES_MAX ((size_t)INT32_MAX)

static inline bool utf8_is_start(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static inline int64_t utf8_count(Bytes text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += utf8_is_start(text.data[i]);
    return count;
}

/* Where the character after the first `count` starts, or the end. */
static inline const char *utf8_skip(Bytes text, int64_t count)
{
    const char *at = text.data, *end = bytes_end(text);
    for (; count > 0 && at < end; count--)
        at = g_utf8_next_char(at);
    return MIN(at, end);
}

/* The character that starts at `at`. */
static inline Bytes utf8_char(const char *at)
{
    return bytes_between(at, g_utf8_next_char(at));
}

#define EACH_CHAR(at, text)                                                                        \
    for (const char *at = (text).data; at < bytes_end(text); at = g_utf8_next_char(at))

/* Appends a value that stays where it is: in an argument, or in the call's scratch. */
static inline void column_append_view(Column *column, Bytes bytes)
{
    APPEND(Text, column, text_view(bytes.data, bytes.length));
}

/* Whether a result of that many bytes may be made; fails the call if not. */
bool kernel_check_length(KernelCall *call, UInt128 length);

/* Makes of a pattern's text what a kernel works with, or returns NULL with *err set. The text
 * ends with a NUL and lives in `arena`. */
typedef void *PatternCompiler(Arena *arena, Bytes text, Error *err);

/* The compiled form of an argument, which is kept in call->state so that a pattern is compiled
 * once however many rows have it. NULL if the call has failed. */
void *kernel_compiled(KernelCall *call, int arg, int64_t row, PatternCompiler *compile);

/* For resolvers: compiles argument `arg` if it is a literal, to fail before anything runs. */
[[nodiscard]] Expr *function_check_pattern(Expr *call, int arg, PatternCompiler *compile,
                                           Error *err);

/* The text of a string literal that is not NULL, else NULL. */
static inline const char *literal_text(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL && !expr->value.is_null && type_is_text(expr->type)
               ? expr->value.text
               : NULL;
}
