/* catalog/folders.h: the folders that the lakehouse keeps for its entries. Private to catalog/.
 * A folder is named from the home, unless it is placed (catalog/places.h), and then in full. One
 * that is being made or removed is on record as a leftover: what a crash leaves there is nobody's.
 */
#pragma once
#include "catalog/database.h"

bool entry_has_folder(const CatalogEntry *entry);
bool entry_is_placed(const Catalog *catalog, const CatalogEntry *entry);
/* The folder of that name unless it is placed; and the one that an entry has. */
char *managed_folder(Arena *arena, EntryKind kind, Names name);
const char *folder_of(Arena *arena, const Catalog *catalog, const CatalogEntry *entry);
/* Where the store has it. */
char *folder_path(Arena *arena, const Catalog *catalog, const char *folder);

/* Whoever fills or empties a folder that has no entry holds its lock. */
[[nodiscard]] bool folder_lock(Arena *arena, Catalog *catalog, const char *folder, Error *err);
[[nodiscard]] bool folder_set_leftover(Catalog *catalog, const char *folder, bool is_leftover,
                                       Error *err);
/* With the lock: deletes the folder if it is a leftover. */
[[nodiscard]] bool folder_clear_locked(Arena *arena, Catalog *catalog, const char *folder,
                                       Error *err);
/* The same, taking the lock meanwhile. */
[[nodiscard]] bool folder_clear(Catalog *catalog, const char *folder, Error *err);
/* With the lock: makes sure that a new entry's folder is empty. */
[[nodiscard]] bool folder_vacate(Arena *arena, Catalog *catalog, const CatalogEntry *entry,
                                 Error *err);

/* These two take paths. A folder that holds anything is somebody's, and stays. */
void folder_prune(Arena *arena, const char *path, int levels);
[[nodiscard]] bool folder_move(Arena *arena, const char *from, const char *to, Error *err);

/* places.c: whether an entry, or a dropped one, has that folder or one inside it. */
[[nodiscard]] bool place_is_taken(Catalog *catalog, const char *folder, bool *is_taken, Error *err);
char *private_place(Arena *arena, const Catalog *catalog, const char *folder);

/* dropped.c: before a leftover is deleted, moves it away if it holds a dropped table. */
[[nodiscard]] bool dropped_rescue(Arena *arena, Catalog *catalog, const char *folder, Error *err);
