/* store/backend.h: what a kind of store provides. store.c picks one by the path; store.h states
 * what each operation promises. */
#pragma once
#include "store/sync_group.h"

typedef struct StoreBackend {
    char *(*read)(Arena *arena, const char *path, size_t *size, Error *err);
    bool (*read_at)(const char *path, int64_t offset, void *data, size_t size, Error *err);
    StoreReader *(*open)(Arena *arena, const char *path, Error *err);
    bool (*reader_read)(const StoreReader *reader, int64_t offset, void *data, size_t size,
                        Error *err);
    const uint8_t *(*reader_map)(StoreReader *reader);
    const void *(*map)(Arena *arena, const char *path, size_t size);
    bool (*stat)(const char *path, StoreEntry *entry, Error *err);
    bool (*exists)(const char *path);
    bool (*list)(Arena *arena, const char *folder, StoreEntries *entries, Error *err);
    bool (*list_names)(Arena *arena, const char *folder, Names *names, Error *err);

    bool (*make_folder)(const char *path, Error *err);
    bool (*sync_folder)(const char *path, Error *err);
    bool (*put_if_absent)(const char *path, const void *data, size_t size, Error *err);
    bool (*replace)(const char *path, const void *data, size_t size, Error *err);
    bool (*overwrite)(const char *path, const void *data, size_t size, bool durable, Error *err);
    bool (*rename)(const char *from, const char *to, Error *err);
    bool (*adopt)(const char *from, const char *to, Error *err); /* NULL if `rename` does it */
    bool (*delete_one)(const char *path, Error *err);
    bool (*delete_tree)(const char *path, Error *err);

    StoreWriter *(*create)(Arena *arena, SyncGroup *group, const char *path, Error *err);
    bool (*write_at)(StoreWriter *writer, int64_t offset, const void *data, size_t size,
                     Error *err);
    bool (*finish)(StoreWriter *writer, Error *err);

    bool (*lock)(Arena *arena, const char *path, bool waits, Error *err);
    bool (*lock_folder)(Arena *arena, const char *path, bool shared, Error *err);
} StoreBackend;

/* A back end's own reader and writer begin with these. */
struct StoreReader {
    const StoreBackend *backend;
    const char *path;
};
struct StoreWriter {
    const StoreBackend *backend;
    const char *path;
};

extern const StoreBackend local_store, s3_store;
