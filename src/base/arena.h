/* base/arena.h: memory that is freed all at once, and the growable lists that live in it.
 * An arena belongs to one thread at a time and aborts when memory runs out. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* g_realloc for memory that is about to be filled. Page faults can cost as much as the work, so a
 * large block asks for huge pages. */
void *memory_resize(void *memory, size_t size);

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

/* An arena that is freed with `parent`. */
Arena *arena_child(Arena *parent);

/* Frees the contents but keeps the blocks, so that refilling causes no page faults. */
void arena_reset(Arena *arena);

/* Calls release(handle) when the arena is reset or freed, newest first. Returns the handle. */
void *arena_own(Arena *arena, void *handle, void (*release)(void *));
#define OWN(arena, handle, release)                                                                \
    arena_own(arena, handle, (void (*)(void *))(void (*)(void))(release))

/* Zeroed, and aligned to 16 bytes. */
void *arena_alloc(Arena *arena, size_t size);
/* Neither zeroed nor aligned. */
char *arena_bytes(Arena *arena, size_t size);
void *arena_copy(Arena *arena, const void *data, size_t size);
char *arena_strdup(Arena *arena, const char *text); /* NULL stays NULL */
char *arena_strndup(Arena *arena, const char *text, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
char *arena_lower(Arena *arena, const char *text);
char *arena_number(Arena *arena, int64_t number);
/* A copy with U+FFFD for each byte that is not UTF-8. */
char *arena_utf8(Arena *arena, const char *text);
/* A GString that is freed with the arena. */
GString *arena_string(Arena *arena);
/* Likewise a hash table by strings, which owns neither its keys nor its values. */
GHashTable *arena_string_table(Arena *arena);

#define NEW(arena, T, ...) ((T *)arena_copy(arena, &(T){ __VA_ARGS__ }, sizeof(T)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_alloc(arena, sizeof(T) * (size_t)(count)))

/* A list; all zeros is empty. A copy shares its items: use VEC_COPY before changing one. */
#define VEC(T)                                                                                     \
    struct {                                                                                       \
        T *items;                                                                                  \
        int len, cap;                                                                              \
    }

void *arena_grow(Arena *arena, const void *items, int len, int *cap, size_t item_size);

#define PUSH(arena, vec, ...)                                                                      \
    do {                                                                                           \
        typeof(*(vec).items) pushed_ = (__VA_ARGS__);                                              \
        if ((vec).len >= (vec).cap)                                                                \
            (vec).items = arena_grow(arena, (vec).items, (vec).len, &(vec).cap, sizeof pushed_);   \
        (vec).items[(vec).len++] = pushed_;                                                        \
    } while (0)

#define PUSH_ALL(arena, vec, more)                                                                 \
    do {                                                                                           \
        typeof(more) more_ = (more);                                                               \
        for (int at_ = 0; at_ < more_.len; at_++)                                                  \
            PUSH(arena, vec, more_.items[at_]);                                                    \
    } while (0)

#define VEC_COPY(arena, vec)                                                                       \
    ((typeof(vec)){ arena_copy(arena, (vec).items, sizeof *(vec).items * (vec).len), (vec).len,    \
                    (vec).len })

/* A list of type List that holds the given items. */
#define VEC_OF(arena, List, ...) VEC_NAMED(G_PASTE(of_, __COUNTER__), arena, List, __VA_ARGS__)
#define VEC_NAMED(of, arena, List, ...)                                                            \
    ({                                                                                             \
        typeof (*(List){ 0 }.items)(of)[] = { __VA_ARGS__ };                                       \
        (List){ arena_copy(arena, of, sizeof(of)), G_N_ELEMENTS(of), G_N_ELEMENTS(of) };           \
    })

#define LAST(vec) ((vec).items[(vec).len - 1])

/* Loops with `item` pointing at each element. The list must not grow meanwhile. */
#define EACH(item, vec)                                                                            \
    for (typeof(*(vec).items) *item = (vec).items; item && item < (vec).items + (vec).len; item++)
