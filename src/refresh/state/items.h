/* refresh/state/items.h: the inside of a StateStore, for the code that saves and loads it. */
#pragma once
#include "refresh/state/store.h"

/* A file, or the items that are in none yet. An item belongs to the last one that it went into. */
typedef struct Segment {
    char *name; /* from the table's folder */
    GPtrArray *items;
    int64_t size;       /* of the file */
    int64_t live_bytes; /* about as many as its items would take now */
} Segment;

typedef struct StateItem {
    struct StateGroup *group;
    int64_t time;
    Segment *segment;
    uint32_t position; /* among the segment's items */
    bool removed;      /* it stays until it expires, since an older file may hold its value */
    size_t length, capacity;
    char *value;
    char first_value[];
} StateItem;

/* The items of one key. */
typedef struct StateGroup {
    Bytes key;
    uint32_t hash;
    uint32_t first, end, capacity; /* items[first, end) are in order of time */
    StateItem **items;
} StateGroup;

struct StateStore {
    GHashTable *groups;
    GPtrArray *heap;     /* of all items, the earliest on top */
    GPtrArray *segments; /* that are files, oldest first */
    Segment *unsaved;
    int64_t expired, removed_count;
    int64_t put, dropped; /* items, since the last save */
    int64_t memory, room; /* bytes, roughly */
    bool is_full;         /* it has refused an item, and must not be used any further */
};

StateStore *state_store_new(Arena *arena);
void state_store_clear(StateStore *store);
/* Takes an item out of its segment, for the next save. */
void state_store_unsave(StateStore *store, StateItem *item);
/* Makes the unsaved items those of a file. */
void state_store_seal(StateStore *store, const char *name, int64_t size);
