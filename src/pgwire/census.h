/* pgwire/census.h: the names in one catalog that one user may see, at one moment, with the OIDs
 * that stand for them. */
#pragma once
#include "bind/session.h"

typedef VEC(Names) TextRows;
#define ROW(arena, rows, ...) PUSH(arena, rows, VEC_OF(arena, Names, __VA_ARGS__))

typedef enum SeenKind {
    SEEN_DATABASE,
    SEEN_SCHEMA,
    SEEN_RELATION,
    SEEN_ROLE,
    SEEN_KIND_COUNT,
} SeenKind;

typedef struct Seen {
    SeenKind kind;
    const char *oid, *name;    /* a relation's name has its schema before it */
    const CatalogEntry *entry; /* NULL for a role, and for PostgreSQL's own schemas */
    bool is_readable;
} Seen;

typedef struct Census Census;

/* For the session's user and current catalog. */
[[nodiscard]] Census *census_take(const Session *session, Error *err);
void census_free(Census *census);
/* Whether it is what census_take() would give now. If in doubt, it is not. */
bool census_is_current(const Census *census, const Session *session);

/* pgwire/catalog/names.sql says what their values mean. */
TextRows census_rows(const Census *census, SeenKind kind);
bool census_has_same_rows(const Census *census, const Census *other);
/* Both give NULL if there is none. */
const Seen *census_named(const Census *census, SeenKind kind, const char *name);
const Seen *census_find(const Census *census, const char *oid);
