/* source/scalar.h: the type that a piece of text suggests, and its value as a given type, by
 * the rules of Spark's file readers. These are stricter than those of its casts. */
#pragma once
#include "source/options.h"

/* A type that is being inferred, less any children. T_VOID until a value is seen. */
typedef struct Guess {
    TypeKind kind;
    int precision, scale;
} Guess;

static inline Guess guess_of(const Type *type)
{
    return (Guess){ type->kind, type->precision, type->scale };
}

/* For a guess that is not nested. */
const Type *guess_type(Arena *arena, Guess guess);

/* The narrowest type that holds both. The order in which values are joined does not matter. */
Guess guess_join(Guess a, Guess b);
/* Whether joining `seen` leaves `guess` as it is. */
bool guess_covers(Guess guess, Guess seen);

/* DECIMAL for the digits of a number as they are written, or DOUBLE if they are too many. */
Guess scalar_guess_decimal(const char *text, size_t length);
/* TIMESTAMP or STRING. */
Guess scalar_guess_timestamp(const ReadOptions *options, const char *text, size_t length);
/* For a CSV field or a partition value. */
Guess scalar_guess(const ReadOptions *options, const char *text, size_t length);

/* Whether the text starts with the shape of yyyy-MM-dd. */
static inline bool scalar_has_iso_date(const char *text, size_t length)
{
    return length >= 10 && text[4] == '-' && text[7] == '-' && g_ascii_isdigit(text[9]);
}

/* These append the value, or append nothing and return false. */
[[nodiscard]] bool scalar_append_integer(Column *column, int64_t value);
[[nodiscard]] bool scalar_append(Column *column, const ReadOptions *options, const char *text,
                                 size_t length);
