/* source/plain_value.h: regular expressions for values that Spark and our readers read alike. */
#pragma once
#include "source/options.h"

/* Spark's names of the options that give a pattern for each kind of time. */
const char *plain_pattern_option(TypeKind kind);

/* For the bare text of a value that is neither a string nor nested; NULL if no such value is plain.
 * `given` are the options as the user wrote them. `guess` is as rows_guess_for() gives it. */
const char *plain_value(Arena *arena, const ReadOptions *options, Options given, const Type *type,
                        const Type *guess, DecimalMark mark);

/* For just that text. */
const char *plain_literal(Arena *arena, const char *text);
