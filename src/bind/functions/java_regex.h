/* bind/functions/java_regex.h: Java's regular expressions, run by PCRE2. */
#pragma once
#include "bind/functions/bytes.h"

typedef struct Regex Regex; /* belongs to one thread */

/* A PatternCompiler, whose result is a Regex. */
void *regex_compile(Arena *arena, Bytes pattern, Error *err);
int regex_group_count(const Regex *regex);
/* The number of a named group, or a negative one. */
int regex_group_number(const Regex *regex, const char *name);

/* A walk over the matches in a text. Start it with the first two members. */
typedef struct Matches {
    Regex *regex;
    Bytes text;
    size_t next; /* where the search goes on */
    Bytes match;
} Matches;

/* Finds the next match. False if there is none, or with *err set if the search took too long. */
bool regex_next(Matches *matches, Error *err);
/* A group of the latest match; empty if it took no part. */
Bytes regex_group(const Matches *matches, int group);
