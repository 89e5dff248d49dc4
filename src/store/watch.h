/* store/watch.h: learns which entries of some folders have changed, without listing them.
 * Where the file system gives no events, it asks for a listing every so often instead. A watch is
 * used by one thread at a time. */
#pragma once
#include "base/names.h"
#include "base/waker.h"

typedef struct Watch Watch;

/* It wakes `waker` whenever watch_take() has something to tell. */
Watch *watch_new(Arena *arena, Waker *waker);

/* Adds a folder, without those inside it. It need not exist yet. Call this before listing it. */
void watch_folder(Watch *watch, const char *folder);

/* Tells its watches that this process has changed a remote folder, which gives no events. */
void watch_tell(const char *folder);

typedef struct WatchNews {
    bool unknown; /* anything may have changed: list the folders, and add them again */
    Names paths;  /* made, written, renamed or removed, in that order; none starts with a dot */
} WatchNews;

/* What has happened since the last call. */
WatchNews watch_take(Arena *arena, Watch *watch);
/* Says how long a whole listing took, in microseconds, so that they stay a small part of time. */
void watch_note_listing(Watch *watch, int64_t duration);

typedef enum Writing {
    WRITING_UNKNOWN,
    WRITING_SEEN, /* it was written to, and has not been seen to close */
    WRITING_NOW,  /* some process has it open for writing */
    WRITING_DONE,
} Writing;

/* Whether a file in one of the folders is still being written. */
Writing watch_writing(Watch *watch, const char *path);
/* The same for any file, as far as the kernel will tell. */
Writing watch_ask_kernel(const char *path);
