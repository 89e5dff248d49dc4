/* catalog/facts.h: what is attached to the catalog's entries: owners, grants, policies and tags.
 * Facts follow an entry that is replaced or renamed, and go when it is dropped. */
#pragma once
#include "catalog/catalog.h"

typedef enum FactKind {
    FACT_OWNER,    /* subject: a principal. An entry without one is OWNER_USER's */
    FACT_GRANT,    /* subject: a principal; key: the privilege; value: who granted it */
    FACT_POLICY,   /* see catalog/policies.h */
    FACT_TAG,      /* subject: a column, or ""; key and value */
    FACT_RAW_TEXT, /* subject: a column; see bind/raw_text.h. It may come before its table */
} FactKind;

#define RAW_TEXT_FACT "raw text" /* as that kind is stored */

typedef struct Fact {
    FactKind kind;
    EntryKind family; /* ENTRY_TABLE for every kind of table or view */
    Names object;
    const char *subject, *key, *value;
} Fact;
typedef VEC(Fact) Facts;

/* Those that are like the pattern: of its kind, and with its object, subject and key where it has
 * them. Those of one object are sorted. */
[[nodiscard]] bool facts_find(Arena *arena, Catalog *catalog, Fact pattern, Facts *found,
                              Error *err);
/* In one step, removes the facts that are like one of `patterns`, and adds `added`. */
[[nodiscard]] bool facts_change(Catalog *catalog, Facts patterns, Facts added, Error *err);
