/* store/s3/upload.h: making objects. Each appears whole or not at all. */
#pragma once
#include "store/s3/request.h"

/* In place of any other, and in parts if it is large. *etag may be set to NULL. */
[[nodiscard]] bool upload_bytes(Arena *arena, const char *path, S3Bytes bytes, const char **etag,
                                Error *err);
/* As store_put_if_absent(). Refuses a store that would let it replace an object. */
[[nodiscard]] bool upload_if_absent(const char *path, const void *data, size_t size, Error *err);
/* `from` may be local. */
[[nodiscard]] bool upload_copy(const char *from, const char *to, Error *err);
