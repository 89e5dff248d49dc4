/* base/ranges.h: sets of numbers that come in long stretches, such as lines or arrivals. */
#pragma once
#include "base/arena.h"

/* From `start` up to, and without, `end`. */
typedef struct Range {
    int64_t start, end;
} Range;

/* All but ranges_add() want them settled: in order and apart. */
typedef VEC(Range) Ranges;

/* Ranges that are added in order stay settled. An empty one adds nothing. */
void ranges_add(Arena *arena, Ranges *ranges, int64_t start, int64_t end);
void ranges_settle(Ranges *ranges);
/* A settled set of just that range. */
Ranges ranges_of(Arena *arena, int64_t start, int64_t end);

bool ranges_overlap(Ranges ranges, int64_t start, int64_t end);

static inline bool ranges_contain(Ranges ranges, int64_t number)
{
    return ranges_overlap(ranges, number, number + 1);
}

/* Adds to *moved what `ranges` has within `window`, plus `shift`. */
void ranges_move(Arena *arena, Ranges *moved, Ranges ranges, Range window, int64_t shift);
/* The numbers from 0 up that are not among them. */
Ranges ranges_invert(Arena *arena, Ranges ranges);
Ranges ranges_intersect(Arena *arena, Ranges a, Ranges b);

/* As "3-5 9-10", and back. Parsing stops at anything else. */
char *ranges_text(Arena *arena, Ranges ranges);
Ranges ranges_parse(Arena *arena, const char *text);
