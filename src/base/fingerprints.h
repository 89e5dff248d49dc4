/* base/fingerprints.h: recognises values without holding them, by a keyed hash.
 * A list is text: the secret, and then each fingerprint after a space. */
#pragma once
#include "base/bytes.h"

/* The value's length, a short hash that rules most others out, and its HMAC-SHA-256. */
char *fingerprint_of(Arena *arena, const char *secret, const char *value);

typedef struct Fingerprints Fingerprints;

/* Any number of threads may use the result. */
const Fingerprints *fingerprints_parse(Arena *arena, const char *list);
bool fingerprints_have(const Fingerprints *known, Bytes value);
/* The same for the text of a value that is not nested. `buffer` is scratch. */
bool fingerprints_have_value(const Fingerprints *known, const Column *column, int64_t row,
                             GString *buffer);

/* The first mention from `from` on: a value that is no part of a longer word. Its data is NULL if
 * there is none. */
Bytes fingerprints_find(const Fingerprints *known, Bytes text, const char *from);
/* Whether the bytes at `part` of the text are no part of a longer word. */
bool mention_stands_alone(Bytes text, Bytes part);
/* Whether a mention of the value is unlikely to be chance, as that of a small number is. */
bool value_is_distinctive(Bytes value);
/* Writes stars over the mentions of distinctive values, and says whether there were any. */
bool fingerprints_redact(const Fingerprints *known, char *text, size_t length);
