/* store/s3/cache.h: what this process holds of remote objects: pieces in memory, which are fetched
 * ahead of their readers, and whole copies in its scratch folder, for DuckDB. It is for objects
 * that never change, or that are listed before they are read. */
#pragma once
#include "base/error.h"

[[nodiscard]] bool cache_read(const char *path, int64_t offset, void *data, size_t size,
                              Error *err);
[[nodiscard]] bool cache_size_of(const char *path, int64_t *size, Error *err);

/* A listing has shown the object with this ETag, which may be NULL. */
void cache_confirm(const char *path, const char *etag);
void cache_forget(const char *path);

/* These keep what has just been written. */
void cache_keep_bytes(const char *path, const char *etag, const void *data, size_t size);
/* Takes over a file that cache_new_file() named. */
void cache_keep_file(const char *path, const char *etag, const char *file, int64_t size);
/* What is held of one object is that of its copy from now on. */
void cache_move(const char *from, const char *to, const char *etag);

/* An unused path in the scratch folder. */
[[nodiscard]] char *cache_new_file(Arena *arena, Error *err);
/* The local path that stands for a remote one when it is locked. */
[[nodiscard]] char *cache_lock_path(Arena *arena, const char *path, Error *err);
