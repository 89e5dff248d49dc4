/* source/line_map.h: on which line of its file each row of a scan starts.
 * A map is text: runs of rows in any order, each " offset:line:count", where the offset is the
 * first row's arrival within the file. Each further row starts one line on, unless ":steps"
 * follows, with a character for each: '0' plus the lines that it moves on. */
#pragma once
#include "base/ranges.h"
#include "source/chunks.h"

/* Adds the rows of a chunk, which start at those places. Without `shares_lines`, no two start on
 * one line. */
void line_map_add(GString *map, const Chunk *chunk, const char *const *starts, int64_t count,
                  bool shares_lines);

typedef struct LineRun {
    int64_t offset, line, count;
    const char *steps; /* or NULL */
} LineRun;
typedef VEC(LineRun) LineMap;

/* Points into the text. */
LineMap line_map_parse(Arena *arena, const char *text);
/* 0 if no row has that offset. */
int64_t line_map_line(LineMap map, int64_t offset);
/* Adds the offsets, plus `shift`, of the rows that start on the lines. */
void line_map_offsets(Arena *arena, LineMap map, Ranges lines, int64_t shift, Ranges *offsets);
