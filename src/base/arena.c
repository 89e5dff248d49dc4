#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

enum { FIRST_BLOCK = 4 << 10, LARGEST_BLOCK = 16 << 20, ALIGNMENT = 16 };

/* For the fuzzers, AddressSanitizer is told where each allocation ends. */
#ifdef LOCHAN_FUZZ
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
enum { GAP = 0 };
#endif

void *memory_resize(void *memory, size_t size)
{
    enum { HUGE_PAGE = 2 << 20, ANY_PAGE = 4 << 10 };
    char *resized = g_realloc(memory, size);
    /* Advice on only a part of a mapping would split it, and it could then not grow in place. */
    size_t before = (uintptr_t)resized % ANY_PAGE;
    if (size >= 2 * HUGE_PAGE)
        madvise(resized - before, before + size, MADV_HUGEPAGE);
    return resized;
}

typedef struct Block {
    struct Block *next;
    size_t size;
    _Alignas(ALIGNMENT) char bytes[];
} Block;

typedef struct Owned {
    struct Owned *next;
    void *handle;
    void (*release)(void *);
} Owned;

struct Arena {
    Block *filled; /* the first is being filled */
    Block *spare;
    size_t used;
    Owned *owned;
};

Arena *arena_new(void)
{
    return g_new0(Arena, 1);
}

Arena *arena_child(Arena *parent)
{
    return OWN(parent, arena_new(), arena_free);
}

void arena_reset(Arena *arena)
{
    for (Owned *owned = arena->owned; owned; owned = owned->next)
        owned->release(owned->handle);
    arena->owned = NULL;
    while (arena->filled) {
        Block *block = arena->filled;
        arena->filled = block->next;
        block->next = arena->spare;
        ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
        arena->spare = block;
    }
}

static Block *take_spare(Arena *arena)
{
    Block *block = arena->spare;
    arena->spare = block->next;
    return block;
}

void arena_free(Arena *arena)
{
    if (!arena)
        return;
    arena_reset(arena);
    while (arena->spare)
        g_free(take_spare(arena));
    g_free(arena);
}

void *arena_own(Arena *arena, void *handle, void (*release)(void *))
{
    if (handle)
        arena->owned = NEW(arena, Owned, arena->owned, handle, release);
    return handle;
}

static void start_block(Arena *arena, size_t needed)
{
    while (arena->spare && arena->spare->size < needed)
        g_free(take_spare(arena));
    Block *block;
    if (arena->spare) {
        block = take_spare(arena);
    } else {
        size_t usual = arena->filled ? MIN(arena->filled->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
        size_t size = MAX(usual, needed);
        block = memory_resize(NULL, sizeof(Block) + size);
        block->size = size;
        ASAN_POISON_MEMORY_REGION(block->bytes, size);
    }
    block->next = arena->filled;
    arena->filled = block;
    arena->used = 0;
}

char *arena_bytes(Arena *arena, size_t size)
{
    if (!arena->filled || arena->used + size > arena->filled->size)
        start_block(arena, size);
    char *bytes = arena->filled->bytes + arena->used;
    arena->used += size + GAP;
    ASAN_UNPOISON_MEMORY_REGION(bytes, size);
    return bytes;
}

static void *aligned_bytes(Arena *arena, size_t size)
{
    arena->used = (arena->used + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    return arena_bytes(arena, size);
}

void *arena_alloc(Arena *arena, size_t size)
{
    return memset(aligned_bytes(arena, size), 0, size);
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = aligned_bytes(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_bytes(arena, length + 1);
    copy[length] = '\0';
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return arena_strdup(arena, text);
}

char *arena_lower(Arena *arena, const char *text)
{
    g_autofree char *lower = g_utf8_strdown(text, -1);
    return arena_strdup(arena, lower);
}

char *arena_number(Arena *arena, int64_t number)
{
    return arena_printf(arena, "%" G_GINT64_FORMAT, number);
}

char *arena_utf8(Arena *arena, const char *text)
{
    return arena_own(arena, g_utf8_make_valid(text, -1), g_free);
}

GHashTable *arena_string_table(Arena *arena)
{
    return OWN(arena, g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_unref);
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

GString *arena_string(Arena *arena)
{
    return arena_own(arena, g_string_new(NULL), free_string);
}

void *arena_grow(Arena *arena, const void *items, int len, int *cap, size_t item_size)
{
    *cap = MAX(4, len * 2);
    void *grown = aligned_bytes(arena, item_size * *cap);
    return len ? memcpy(grown, items, item_size * len) : grown;
}
