/* source/stream.h: the text of a file that must be read from its start, because it is
 * compressed or in another encoding than UTF-8. */
#pragma once
#include "source/listing.h"

typedef struct Stream Stream;

/* `encoding` is NULL for UTF-8. */
[[nodiscard]] Stream *stream_open(Arena *arena, const LandingFile *file, const char *encoding,
                                  Error *err);

/* Reads up to *size bytes and sets *size to how many. Unless the text has ended, that falls
 * short by less than CHARACTER_SIZE_MAX. */
enum { CHARACTER_SIZE_MAX = 8 };
[[nodiscard]] bool stream_read(Stream *stream, char *buffer, size_t *size, Error *err);

/* How much of the file itself has been read. */
int64_t stream_position(const Stream *stream);
