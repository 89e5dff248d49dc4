/* cli/columns.h: text in aligned columns without borders, and numbers as people read them. */
#pragma once
#include "base/names.h"

typedef VEC(Names) TextRows;
#define ADD_ROW(arena, rows, ...) PUSH(arena, rows, VEC_OF(arena, Names, __VA_ARGS__))

/* A line for each row, with control characters made visible. `alignment` has an `l` or an `r`
 * for each column, and so has every row a cell. */
Names columns_lay_out(Arena *arena, TextRows rows, const char *alignment);
/* The same on stdout, with each line after `indent`. */
void columns_print(Arena *arena, TextRows rows, const char *alignment, const char *indent);

/* 1,234,567 */
char *columns_count(Arena *arena, int64_t count);
/* "1 row", "2,000 rows" */
char *columns_counted(Arena *arena, int64_t count, const char *noun);
/* "12 ms", "1.4 s", "2 min 05 s" */
char *columns_duration(Arena *arena, double seconds);
