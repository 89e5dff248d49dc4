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
/* Runs statements that share their parameters. The list ends with NULL. */
[[nodiscard]] bool database_run_all(Catalog *catalog, const char *const *statements,
                                    const char *const *parameters, Error *err);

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

/* catalog.c: entries as they are stored, and their folders, which are named from the home. */
#define ENTRY_COLUMNS                                                                              \
    "parent, family, name, kind, comment, external_location, is_private, owner_name, owner_spec, " \
    "view_text, view_catalog, view_schema, view_columns, properties, view_outputs, "               \
    "view_settings, managed_location"
CatalogEntry read_entry(Arena *arena, const Catalog *catalog, const char **row);
bool fail_taken(Arena *arena, const CatalogEntry *existing, Error *err);
char *managed_folder(Arena *arena, EntryKind kind, Names name);
[[nodiscard]] bool lock_folder(Arena *arena, Catalog *catalog, const char *folder, Error *err);
[[nodiscard]] bool clear_leftover(Arena *arena, Catalog *catalog, const char *folder, Error *err);
[[nodiscard]] bool move_folder(Arena *arena, const char *from, const char *to, Error *err);

/* places.c. A placed folder is named in full, where others are named from the home. */
bool entry_is_placed(const Catalog *catalog, const CatalogEntry *entry);
char *folder_path(Arena *arena, const Catalog *catalog, const char *folder);
/* Whether an entry, or a dropped one, has that folder or one inside it. */
[[nodiscard]] bool place_is_taken(Catalog *catalog, const char *folder, bool *is_taken, Error *err);
char *private_place(Arena *arena, const Catalog *catalog, const char *folder);

/* dropped.c: within the transaction that drops the entry, keeps the tables that go with it. */
[[nodiscard]] bool dropped_keep(Arena *arena, Catalog *catalog, const CatalogEntry *entry,
                                Dropping how, Error *err);
/* Before a leftover is deleted: moves it away if it holds a dropped table. */
[[nodiscard]] bool dropped_rescue(Arena *arena, Catalog *catalog, const char *folder, Error *err);

/* facts.c: within a transaction. */
[[nodiscard]] bool facts_add(Arena *arena, Catalog *catalog, Fact fact, Error *err);
/* passwords.c: what is kept in place of a password. */
[[nodiscard]] const char *password_secret(Arena *arena, const char *password, Error *err);
