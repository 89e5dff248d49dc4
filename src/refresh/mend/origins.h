/* refresh/mend/origins.h: which input each of a flow's rows came from, as its state records it.
 * No row carries this. A flow numbers all that it reads, batch after batch, and a row's arrival in
 * its table is its number plus a constant of its batch. So a few words for each batch and each
 * file lead from a row to a row of the table before it, and in the end to a line. */
#pragma once
#include "source/line_map.h"
#include "write/state.h"

/* Numbers that stand for rows of one table or file. */
typedef struct Stretch {
    Range numbers;
    const char *path;  /* of the file, or of the table's folder */
    const char *shown; /* the file as the user wrote it, or the table's name */
    /* Of a table: */
    const char *table_id;
    int64_t first_arrival;
    /* Of a file: */
    int64_t size, modified;
    bool is_part;
    LineMap lines;
    int earlier; /* the position of the last stretch before it of the same input, or -1 */
} Stretch;

/* Rows of the flow's table. */
typedef struct Placing {
    Range arrivals;
    int64_t first_number;
} Placing;

typedef struct FlowOrigins {
    VEC(Stretch) stretches; /* in order */
    VEC(Placing) placings;
    GHashTable *lasts; /* 1 + the position of an input's last stretch, by table id or path */
} FlowOrigins;

/* Some rows of an input: arrivals in a table, or lines of a file. */
typedef struct InputRows {
    const char *path, *table_id;
    Ranges rows;
} InputRows;
typedef VEC(InputRows) InputRowsList;

[[nodiscard]] FlowOrigins *origins_load(Arena *arena, const Session *session,
                                        const DeltaSnapshot *table, const FlowState *state,
                                        Error *err);
/* The side files that hold them. */
Names origins_files(Arena *arena, const FlowState *state);

/* The stretch that has the number, or NULL. *row becomes an arrival, or a line or else 0. */
const Stretch *origins_find(const FlowOrigins *origins, int64_t number, int64_t *row);
/* The last load of the file, or NULL. */
const Stretch *origins_last_load(const FlowOrigins *origins, const char *path);
InputRowsList origins_inputs(Arena *arena, const FlowOrigins *origins, Ranges numbers);
/* Adds to *numbers, and settles them. Lines count in the last load of all of a file and in those
 * after it, unless they start at 0, which stands for all that it ever gave. */
void origins_numbers(Arena *arena, const FlowOrigins *origins, InputRowsList inputs,
                     Ranges *numbers);
/* The arrivals in a table that have numbers. */
Ranges origins_covered(Arena *arena, const FlowOrigins *origins, const char *table_id);

/* Between numbers and arrivals in the flow's table. The last gives -1 for a row without one. */
Ranges origins_arrivals(Arena *arena, const FlowOrigins *origins, Ranges numbers);
Ranges origins_numbers_at(Arena *arena, const FlowOrigins *origins, Ranges arrivals);
int64_t origins_number_at(const FlowOrigins *origins, int64_t arrival);

/* For refresh/mend/origins.c and refresh/mend/origin_notes.c, which is where the text is described.
 */
void origins_parse(Arena *arena, const Session *session, const char *text, FlowOrigins *origins);
/* The text of one of its files, whose name has the extension for that text. */
[[nodiscard]] const char *origins_read_file(Arena *arena, const DeltaSnapshot *table,
                                            const char *name, Error *err);
const char *origins_extension(Arena *arena, const char *text);
/* By how much the rows of the state's last batch were moved up to pass another writer's. */
int64_t origins_last_shift(const DeltaSnapshot *table, const FlowState *state);
