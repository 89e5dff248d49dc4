/* cli/embedded.h: text files of the repository that cmake/embed.cmake builds into the program. */
#pragma once

typedef struct EmbeddedFile {
    const char *path, *text;
} EmbeddedFile;

/* templates/starter, ended by a NULL path. */
extern const EmbeddedFile starter_files[];
