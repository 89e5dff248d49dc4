/* refresh/verify/compare.h: compares the rows of two plans as multisets, in bounded memory. */
#pragma once
#include "bind/binder.h"

/* Two floating-point values are equal if they differ by at most this much of the larger one, or of
 * 1 if both are smaller. */
#define DOUBLE_TOLERANCE 1e-9
#define FLOAT_TOLERANCE 1e-5

typedef struct CompareRules {
    bool unordered; /* the order of an array's elements does not matter; a map's never does */
    int examples;   /* the most of each kind */
    /* If just one row of each side is left with the same values in these columns, it has changed.
     */
    bool is_keyed;
    Names key;
} CompareRules;

/* Whether the plan makes arrays in no fixed order. */
bool compare_ignores_order(const Plan *plan);

typedef struct ComparedSide {
    int64_t rows;
    int64_t unmatched; /* that have no partner on the other side */
    Names examples;    /* the first of those, as JSON */
} ComparedSide;

typedef struct RowChangeExample {
    const char *rows[2]; /* as JSON */
    Names columns;       /* in which they differ */
} RowChangeExample;

typedef struct Comparison {
    ComparedSide sides[2];
    /* With a key. These rows are not `unmatched`. */
    int64_t changed;
    int64_t *changed_by_column;
    VEC(RowChangeExample) changes;
} Comparison;

/* The bound plans have the same types. Each is run once, and again unless they agree exactly. */
[[nodiscard]] Comparison *compare_rows(Binder *binder, Plan *left, Plan *right, CompareRules rules,
                                       Error *err);
