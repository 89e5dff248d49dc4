/* backup/manifest.h: the list of a backup's files, which is written last. Private to backup/. */
#pragma once
#include "backup/backup.h"
#include "store/copy.h"

#define MANIFEST_FILE "manifest.jsonl"

typedef struct Item {
    int root;         /* 0 for the lakehouse, else 1 more than its place in `outside` */
    const char *path; /* from that folder; "" for the folder itself */
    bool is_folder;
    Copied copied;
} Item;
typedef VEC(Item) Items;

typedef struct Manifest {
    BackupSummary summary;
    Items items;
} Manifest;

/* Where the backup keeps that root. */
const char *manifest_root(Arena *arena, const char *backup, int root);
/* Counts the files and bytes. */
void manifest_sum(Manifest *manifest);

[[nodiscard]] bool manifest_write(const Manifest *manifest, const char *backup, Error *err);
[[nodiscard]] Manifest *manifest_read(Arena *arena, const char *backup, Error *err);

/* Fails unless the folder is missing or empty. */
[[nodiscard]] bool backup_check_empty(const char *folder, Error *err);
