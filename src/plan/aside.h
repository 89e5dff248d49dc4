/* plan/aside.h: a landing file, or one record of it, that a pipeline leaves out. */
#pragma once
#include "base/arena.h"

/* The reason that its rejected rows have. */
#define ASIDE_REASON "set aside"

typedef struct Aside {
    const char *place; /* as landing_place() gives it */
    int64_t line;      /* on which the record starts; 0 for the whole file */
    /* Of the file when it was set aside. The size is -1 if what was loaded of it was gone. */
    int64_t size, modified;
    const char *digest; /* of the file or the line; NULL if it was gone */
    const char *rest;   /* of the lines that were not set aside, or NULL */
    bool is_undone;
} Aside;
typedef VEC(Aside) AsideList;

struct FileSource;

typedef struct Asides {
    AsideList list;
    bool holds_files; /* streams are to take no new files */
    /* Unless it is NULL, sees each source once its files are listed. */
    void (*listed)(void *data, struct FileSource *source);
    void *data;
} Asides;
