#include "base/ranges.h"

#include <stdlib.h>

void ranges_add(Arena *arena, Ranges *ranges, int64_t start, int64_t end)
{
    if (start >= end)
        return;
    if (ranges->len && LAST(*ranges).start <= start && start <= LAST(*ranges).end)
        LAST(*ranges).end = MAX(LAST(*ranges).end, end);
    else
        PUSH(arena, *ranges, (Range){ start, end });
}

static int by_start(const void *left, const void *right)
{
    const Range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void ranges_settle(Ranges *ranges)
{
    if (!ranges->len)
        return;
    qsort(ranges->items, ranges->len, sizeof(Range), by_start);
    Range *last = ranges->items;
    EACH (range, *ranges) {
        if (range->start <= last->end)
            last->end = MAX(last->end, range->end);
        else
            *++last = *range;
    }
    ranges->len = last - ranges->items + 1;
}

Ranges ranges_of(Arena *arena, int64_t start, int64_t end)
{
    Ranges ranges = { 0 };
    ranges_add(arena, &ranges, start, end);
    return ranges;
}

/* The position of the first range that ends above the number. */
static int first_past(Ranges ranges, int64_t number)
{
    int low = 0, high = ranges.len;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (ranges.items[middle].end > number)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool ranges_overlap(Ranges ranges, int64_t start, int64_t end)
{
    int at = first_past(ranges, start);
    return start < end && at < ranges.len && ranges.items[at].start < end;
}

void ranges_move(Arena *arena, Ranges *moved, Ranges ranges, Range window, int64_t shift)
{
    for (int at = first_past(ranges, window.start);
         at < ranges.len && ranges.items[at].start < window.end; at++)
        ranges_add(arena, moved, MAX(ranges.items[at].start, window.start) + shift,
                   MIN(ranges.items[at].end, window.end) + shift);
}

Ranges ranges_invert(Arena *arena, Ranges ranges)
{
    Ranges others = { 0 };
    int64_t start = 0;
    EACH (range, ranges) {
        ranges_add(arena, &others, start, range->start);
        start = range->end;
    }
    ranges_add(arena, &others, start, INT64_MAX);
    return others;
}

Ranges ranges_intersect(Arena *arena, Ranges a, Ranges b)
{
    Ranges both = { 0 };
    EACH (window, b)
        ranges_move(arena, &both, a, *window, 0);
    return both;
}

char *ranges_text(Arena *arena, Ranges ranges)
{
    GString *text = arena_string(arena);
    EACH (range, ranges)
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT,
                               text->len ? " " : "", range->start, range->end);
    return text->str;
}

Ranges ranges_parse(Arena *arena, const char *text)
{
    Ranges ranges = { 0 };
    for (char *at = (char *)text; at && *at;) {
        int64_t start = g_ascii_strtoll(at, &at, 10);
        if (*at != '-')
            break;
        ranges_add(arena, &ranges, start, g_ascii_strtoll(at + 1, &at, 10));
    }
    ranges_settle(&ranges);
    return ranges;
}
