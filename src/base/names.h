/* base/names.h: identifiers and key-value options, both matched without regard to case. */
#pragma once
#include "base/arena.h"

typedef VEC(const char *) Names;

bool name_equal(const char *a, const char *b);
/* The position of `name`, or -1. */
int names_find(Names names, const char *name);
char *names_join(Arena *arena, Names names, const char *separator);
/* The other way. An empty text has no parts. */
Names names_split(Arena *arena, const char *text, const char *separator);
/* In place, by their bytes. */
void names_sort(Names names);
/* The candidate that `name` is most likely a misspelling of, or NULL. */
const char *names_nearest(Names candidates, const char *name);
/* In backticks, as Spark prints an identifier in a message. */
char *name_quote(Arena *arena, const char *name);
/* `a`.`b` */
char *names_quote(Arena *arena, Names parts);

typedef struct Option {
    const char *key, *value;
} Option;
typedef VEC(Option) Options;

/* The value, or NULL. */
const char *options_get(Options options, const char *key);
void options_set(Arena *arena, Options *options, const char *key, const char *value);
/* A copy, in the order of the keys' bytes. */
Options options_sorted(Arena *arena, Options options);
/* Whether the value is "true"; `fallback` when the key is absent. */
bool options_flag(Options options, const char *key, bool fallback);
