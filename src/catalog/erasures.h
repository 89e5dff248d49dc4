/* catalog/erasures.h: whom each table must not hold again, and what an erasure needs of the
 * catalog: to be the only writer, and to clear its logs. */
#pragma once
#include "catalog/catalog.h"

/* What the fingerprints of this lakehouse are keyed with; it was made with the catalog. */
[[nodiscard]] const char *erasures_secret(Arena *arena, Catalog *catalog, Error *err);

typedef struct ErasedKey {
    const char *table;
    Names path;        /* the column, and then fields of structs */
    const char *print; /* see base/fingerprints.h; when read, a list of all that the path has */
} ErasedKey;
typedef VEC(ErasedKey) ErasedKeys;

/* In one step: remembers the keys, or else forgets them. */
[[nodiscard]] bool erasures_change(Catalog *catalog, ErasedKeys keys, bool remembers, Error *err);
[[nodiscard]] bool erasures_of(Arena *arena, Catalog *catalog, const char *table, ErasedKeys *keys,
                               Error *err);

/* An erasure replaces files, so it waits for whoever writes, and they for it. */
typedef enum HoldKind {
    HOLD_WRITE,   /* may be taken within any other */
    HOLD_BATCH,   /* lets a waiting erasure go first */
    HOLD_PROCESS, /* the same, and stands for all that the process takes meanwhile */
    HOLD_ALONE,   /* that of an erasure, which stands for them too */
} HoldKind;

/* Until the arena is freed. */
[[nodiscard]] bool erasures_hold(Arena *arena, const Catalog *catalog, HoldKind kind, Error *err);
/* Differs after each erasure, for a process that keeps rows in memory. */
int64_t erasures_generation(const Catalog *catalog);

/* Changes text in place, and says whether it did. */
typedef bool Redactor(void *data, char *text, size_t length);

/* Gives `redact` each text in the catalog's logs that has one of the `needles`, and counts those
 * that it changes. If it `saves`, they are stored, and the file is rebuilt without its free pages
 * and write-ahead log. */
[[nodiscard]] bool erasures_redact_logs(Catalog *catalog, Names needles, Redactor *redact,
                                        void *data, bool saves, int64_t *count, Error *err);
/* The full names of the entries whose definitions, comments or tags have the text. */
[[nodiscard]] bool erasures_find_definitions(Arena *arena, Catalog *catalog, const char *text,
                                             Names *names, Error *err);
