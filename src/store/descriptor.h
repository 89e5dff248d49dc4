/* store/descriptor.h: exactly so many bytes from or to an open file. `path` is for messages. */
#pragma once
#include "base/error.h"

[[nodiscard]] bool descriptor_read(int file, const char *path, int64_t offset, void *data,
                                   size_t size, Error *err);
[[nodiscard]] bool descriptor_write(int file, const char *path, int64_t offset, const void *data,
                                    size_t size, Error *err);
