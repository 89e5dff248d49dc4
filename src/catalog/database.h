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

/* Runs one statement with a text parameter, maybe NULL, for each `?`. `arena` and `rows` may be
 * NULL if no result is wanted. */
[[nodiscard]] bool database_run(Arena *arena, Catalog *catalog, const char *sql,
                                const char *const *parameters, Rows *rows, Error *err);
#define PARAMETERS(...) ((const char *const[]){ __VA_ARGS__ })

/* Starts a transaction that excludes other writers. If this succeeds, call database_end. */
[[nodiscard]] bool database_begin(Catalog *catalog, Error *err);
/* The same for one whose commit need not wait for the disk. */
[[nodiscard]] bool database_begin_lightly(Catalog *catalog, Error *err);
/* Commits durably if `succeeded`, else rolls back. Returns whether it committed. */
[[nodiscard]] bool database_end(Catalog *catalog, bool succeeded, Error *err);

/* This process's folder below `parent`, which is removed with the arena. */
[[nodiscard]] const char *scratch_open(Arena *arena, const char *parent, Error *err);

/* catalog.c: names, kinds and lists of text as they are stored, and back. */
char *name_path(Arena *arena, Names name);
Names path_name(Arena *arena, const char *path);
EntryKind kind_named(const char *name);
const char *pack_names(Arena *arena, Names names);
Names unpack_names(Arena *arena, const char *json);

/* facts.c: within a transaction. */
[[nodiscard]] bool facts_add(Arena *arena, Catalog *catalog, Fact fact, Error *err);
/* passwords.c: what is kept in place of a password. */
[[nodiscard]] const char *password_secret(Arena *arena, const char *password, Error *err);
