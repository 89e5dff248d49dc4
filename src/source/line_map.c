#include "source/line_map.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LONGEST_STEP = 'Z' - '0',
    MOST_STEPS = 1024, /* of a run, since a search adds them up */
    WORTH_A_RUN = 24,  /* so many steps of one line */
};

static void add_run(GString *map, int64_t offset, int64_t line, int64_t count)
{
    g_string_append_printf(map, " %" PRId64 ":%" PRId64 ":%" PRId64, offset, line, count);
}

/* The end of the rows from `first` on that are one line apart. */
static int64_t end_of_plain(const int64_t *lines, int64_t first, int64_t count)
{
    int64_t end = first + 1;
    while (end < count && lines[end] == lines[end - 1] + 1)
        end++;
    return end;
}

static int64_t end_of_stepped(const int64_t *lines, int64_t first, int64_t count)
{
    int64_t end = first + 1;
    for (int plain = 0; end < MIN(count, first + MOST_STEPS) && plain < WORTH_A_RUN &&
                        lines[end] - lines[end - 1] <= LONGEST_STEP;
         end++)
        plain = lines[end] == lines[end - 1] + 1 ? plain + 1 : 0;
    return end;
}

void line_map_add(GString *map, const Chunk *chunk, const char *const *starts, int64_t count,
                  bool shares_lines)
{
    if (!count)
        return;
    int64_t offset = chunk->arrival - chunk->file->first_arrival;
    if (!shares_lines && count == chunk->line_ends + (chunk->end[-1] != chunk->line_end))
        return add_run(map, offset, chunk->line, count);
    g_autofree int64_t *lines = g_new(int64_t, count);
    const char *counted = chunk->start;
    for (int64_t row = 0, line = chunk->line; row < count; counted = starts[row++])
        lines[row] = line += bytes_survey(counted, starts[row] - counted, chunk->line_end).count;
    for (int64_t first = 0, end; first < count; first = end) {
        end = end_of_plain(lines, first, count);
        bool is_plain = end == count || end - first >= WORTH_A_RUN;
        end = is_plain ? end : end_of_stepped(lines, first, count);
        add_run(map, offset + first, lines[first], end - first);
        if (!is_plain)
            g_string_append_c(map, ':');
        for (int64_t row = first + 1; !is_plain && row < end; row++)
            g_string_append_c(map, '0' + lines[row] - lines[row - 1]);
    }
}

static int by_offset(const void *left, const void *right)
{
    const LineRun *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

LineMap line_map_parse(Arena *arena, const char *text)
{
    LineMap map = { 0 };
    for (char *at = (char *)text; *at == ' ';) {
        LineRun run = { g_ascii_strtoll(at + 1, &at, 10) };
        run.line = *at == ':' ? g_ascii_strtoll(at + 1, &at, 10) : 0;
        run.count = *at == ':' ? g_ascii_strtoll(at + 1, &at, 10) : 0;
        if (*at == ':') {
            run.steps = ++at;
            at += strcspn(at, " ");
            run.count = at - run.steps + 1;
        }
        PUSH(arena, map, run);
    }
    if (map.len)
        qsort(map.items, map.len, sizeof(LineRun), by_offset);
    return map;
}

int64_t line_map_line(LineMap map, int64_t offset)
{
    int low = 0, high = map.len;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (map.items[middle].offset > offset)
            high = middle;
        else
            low = middle + 1;
    }
    const LineRun *run = low ? &map.items[low - 1] : NULL;
    if (!run || offset - run->offset >= run->count)
        return 0;
    int64_t line = run->line + (run->steps ? 0 : offset - run->offset);
    for (int64_t row = 0; run->steps && row < offset - run->offset; row++)
        line += run->steps[row] - '0';
    return line;
}

void line_map_offsets(Arena *arena, LineMap map, Ranges lines, int64_t shift, Ranges *offsets)
{
    EACH (run, map) {
        int64_t first = run->offset + shift, line = run->line;
        if (!run->steps)
            ranges_move(arena, offsets, lines, (Range){ line, line + run->count }, first - line);
        for (int64_t row = 0; run->steps && row < run->count; row++) {
            line += row ? run->steps[row - 1] - '0' : 0;
            if (ranges_contain(lines, line))
                ranges_add(arena, offsets, first + row, first + row + 1);
        }
    }
}
