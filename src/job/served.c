/* job/served.c: what served pipelines and jobs have in common. */
#include "job/served.h"

#define FIRST_BACKOFF G_TIME_SPAN_SECOND
#define LONGEST_BACKOFF (5 * G_TIME_SPAN_MINUTE)

Edition *edition_new(void)
{
    Edition *edition = g_atomic_rc_box_new0(Edition);
    edition->arena = arena_new();
    return edition;
}

static void edition_clear(void *data)
{
    arena_free(((Edition *)data)->arena);
}

void edition_release(Edition *edition)
{
    g_atomic_rc_box_release_full(edition, edition_clear);
}

const Edition *edition_hold(Arena *arena, Edition *edition)
{
    return OWN(arena, g_atomic_rc_box_acquire(edition), edition_release);
}

void served_note_fault(char **fault, const Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (g_set_str(fault, err->code ? error_text(arena, err) : NULL) && *fault)
        notice("%s", *fault);
}

int64_t served_backoff(int *failures, int64_t lasted)
{
    if (lasted > LONGEST_BACKOFF)
        *failures = 0;
    int doublings = MIN(*failures, 30);
    ++*failures;
    return MIN(FIRST_BACKOFF << doublings, LONGEST_BACKOFF);
}

void *errand_end(Errand *errand)
{
    g_atomic_int_set(&errand->done, true);
    waker_wake(errand->waker);
    return NULL;
}
