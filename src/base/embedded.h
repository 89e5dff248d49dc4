/* base/embedded.h: files that cmake/embed.cmake builds into the program, in arrays that end with a
 * NULL path. */
#pragma once
#include <stddef.h>

typedef struct EmbeddedFile {
    const char *path, *text;
    size_t size; /* without the zero byte that follows the text */
} EmbeddedFile;
