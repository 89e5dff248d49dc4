/* refresh/compare.h: compares the rows of two plans as multisets, in bounded memory. */
#pragma once
#include "bind/binder.h"

/* Two floating-point values are equal if they differ by at most this much of the larger one, or of
 * 1 if both are smaller. */
#define DOUBLE_TOLERANCE 1e-9
#define FLOAT_TOLERANCE 1e-5

enum { COMPARE_EXAMPLES = 5 };

typedef struct ComparedSide {
    int64_t rows;
    int64_t unmatched; /* that have no partner on the other side */
    Names examples;    /* the first of those, as JSON */
} ComparedSide;

typedef struct Comparison {
    ComparedSide sides[2];
} Comparison;

/* The bound plans have the same types. Each is run once, and again unless they agree exactly. The
 * order of a map's entries never matters, and that of an array's elements if `unordered` is set. */
[[nodiscard]] Comparison *compare_rows(Binder *binder, Plan *left, Plan *right, bool unordered,
                                       Error *err);
