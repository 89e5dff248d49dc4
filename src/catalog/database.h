/* catalog/database.h: the SQLite file behind the catalog. Private to catalog/. */
#pragma once
#include "catalog/facts.h"

#include <sqlite3.h>

struct Catalog {
    const char *home, *scratch, *file;
    sqlite3 *database;
    GRecMutex lock;       /* held for a statement or a whole transaction */
    bool is_confined;     /* see catalog_confine() */
    GHashTable *prepared; /* statements, by their text */
    GHashTable *proofs;   /* of the passwords that were found right */
};

/* A statement's result: every value as text or NULL. */
typedef VEC(const char **) Rows;

static inline int64_t number_of(const char *value)
{
    return g_ascii_strtoll(value, NULL, 10);
}

/* Runs one statement with a text parameter, maybe NULL, for each `?`. `arena` and `rows` may be
 * NULL if no result is wanted. */
[[nodiscard]] bool database_run(Arena *arena, Catalog *catalog, const char *sql,
                                const char *const *parameters, Rows *rows, Error *err);
#define PARAMETERS(...) ((const char *const[]){ __VA_ARGS__ })
/* Runs statements that share their parameters. The list ends with NULL. */
[[nodiscard]] bool database_run_all(Catalog *catalog, const char *const *statements,
                                    const char *const *parameters, Error *err);

/* Starts a transaction that excludes other writers. If this succeeds, call database_end. */
[[nodiscard]] bool database_begin(Catalog *catalog, Error *err);
/* The same for one whose commit need not wait for the disk. */
[[nodiscard]] bool database_begin_lightly(Catalog *catalog, Error *err);
/* Commits durably if `succeeded`, else rolls back. Returns whether it committed. */
[[nodiscard]] bool database_end(Catalog *catalog, bool succeeded, Error *err);

/* One statement as a durable transaction. */
[[nodiscard]] bool database_change(Catalog *catalog, const char *sql, const char *const *parameters,
                                   Error *err);

/* This process's folder below `parent`, which is removed with the arena. */
[[nodiscard]] const char *scratch_open(Arena *arena, const char *parent, Error *err);

/* facts.c: within a transaction. */
[[nodiscard]] bool facts_add(Arena *arena, Catalog *catalog, Fact fact, Error *err);
/* passwords.c: what is kept in place of a password. */
[[nodiscard]] const char *password_secret(Arena *arena, const char *password, Error *err);
