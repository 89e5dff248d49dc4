/* cli/columns.c: pads cells to their column's width. */
#include "cli/columns.h"

#include "cli/command.h"

#include <stdio.h>

Names columns_lay_out(Arena *arena, TextRows rows, const char *alignment)
{
    int count = strlen(alignment), *widths = NEW_ARRAY(arena, int, count);
    EACH (row, rows)
        for (int i = 0; i < count; i++)
            widths[i] = MAX(widths[i], command_text_width(command_visible(arena, row->items[i])));
    Names lines = { 0 };
    EACH (row, rows) {
        GString *line = arena_string(arena);
        for (int i = 0; i < count; i++) {
            const char *cell = command_visible(arena, row->items[i]);
            int gap = widths[i] - command_text_width(cell), before = alignment[i] == 'r' ? gap : 0;
            if (widths[i])
                g_string_append_printf(line, "%*s%s%*s  ", before, "", cell, gap - before, "");
        }
        PUSH(arena, lines, g_strchomp(line->str));
    }
    return lines;
}

void columns_print(Arena *arena, TextRows rows, const char *alignment, const char *indent)
{
    Names lines = columns_lay_out(arena, rows, alignment);
    EACH (line, lines)
        printf("%s%s\n", indent, *line);
}

char *columns_count(Arena *arena, int64_t count)
{
    if (count < 1000)
        return arena_printf(arena, "%d", (int)count);
    return arena_printf(arena, "%s,%03d", columns_count(arena, count / 1000), (int)(count % 1000));
}

char *columns_counted(Arena *arena, int64_t count, const char *noun)
{
    return arena_printf(arena, "%s %s%s", columns_count(arena, count), noun, count == 1 ? "" : "s");
}

char *columns_duration(Arena *arena, double seconds)
{
    if (seconds < 1)
        return arena_printf(arena, "%d ms", (int)(seconds * 1000));
    if (seconds < 60)
        return arena_printf(arena, "%.1f s", seconds);
    return arena_printf(arena, "%d min %02d s", (int)seconds / 60, (int)seconds % 60);
}
