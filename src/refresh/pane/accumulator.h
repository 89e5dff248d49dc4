/* refresh/pane/accumulator.h: partial results of aggregates that rows are added to and that merge.
 * A cell holds those of one group in one pane, as words. All zeros is the cell of no rows. */
#pragma once
#include "refresh/pane/box.h"

typedef enum AccumulatorKind {
    ACCUMULATE_COUNT,    /* of the values that are not NULL, or of all rows if there is no value */
    ACCUMULATE_SUM,      /* in 64 bits, of integers that cannot leave them */
    ACCUMULATE_WIDE_SUM, /* of any integers or decimals */
    ACCUMULATE_REAL_SUM,
    /* The variant is 1 for the greatest, of a type of up to 8 bytes. The far end of a BIGINT's
     * range comes out as NULL. */
    ACCUMULATE_EXTREME,
    ACCUMULATE_BIT_OR, /* the variant is 1 for AND */
    ACCUMULATE_BIT_XOR,
    ACCUMULATE_MOMENTS, /* of the pairs (value, other); the variant is a Moment */
    ACCUMULATE_SKETCH,  /* the variant is its precision */
    ACCUMULATE_BAG,     /* of the values whose `other`, the rank, is not NULL; a BagKind */
} AccumulatorKind;

typedef enum Moment {
    MOMENT_COUNT,
    MOMENT_MEAN,
    MOMENT_OTHER_MEAN,
    MOMENT_PRODUCTS,
    MOMENT_POPULATION_COVARIANCE,
    MOMENT_SAMPLE_COVARIANCE,
} Moment;

/* Sums and bits of no values come out as 0, not NULL. */
typedef struct Accumulator {
    AccumulatorKind kind;
    int variant;
    const Type *type;    /* of the result */
    Expr *value, *other; /* its arguments; either may be NULL */
    int word;            /* its first, in a cell */
} Accumulator;

typedef struct CellLayout {
    VEC(Accumulator) accumulators;
    int words;
} CellLayout;

/* The position of an equal accumulator, which is added if there is none. */
int cell_layout_add(Arena *arena, CellLayout *layout, Accumulator accumulator);

/* Such as "sum of double". It changes if the meaning of the accumulator's words does. */
const char *accumulator_describe(Arena *arena, const Accumulator *accumulator);

/* Adds each row to its cell. `arguments` has those of each accumulator in turn. */
void cells_add_rows(const CellLayout *layout, Boxes *boxes, const Column *arguments, int64_t rows,
                    uint64_t *const *cells);

/* The boxes of `into` must be its own, and stay so. */
void cell_merge(const CellLayout *layout, Boxes *boxes, uint64_t *into, const uint64_t *from);
/* Appends the cell, which must be the caller's own. */
void cell_write(const CellLayout *layout, Boxes *boxes, const uint64_t *cell, Buffer *out);
/* Into a cell of zeros. */
void cell_read(const CellLayout *layout, Boxes *boxes, Bytes bytes, uint64_t *cell);

/* Positions from `first` to `last`, both included. */
typedef struct CellRange {
    uint32_t first, last;
} CellRange;

/* Appends the result over each range of `cells`, at most BATCH_ROWS of them, to an empty column. */
void accumulator_results(const Accumulator *accumulator, Boxes *boxes, const uint64_t *const *cells,
                         const CellRange *ranges, int count, Column *results);
