/* refresh/view/fold.h: the fold strategy. A view over one GROUP BY of sums, counts, averages and
 * extremes keeps each group's partial results in side files, and merges changes into them. */
#pragma once
#include "refresh/batch.h"

typedef struct Fold Fold;

/* Takes batch->rows apart, and runs nothing. NULL if they cannot fold: *obstacle then says why, or
 * is NULL if they have no aggregate on top. The clock and random functions are not looked at. */
Fold *fold_new(FlowBatch *batch, const char **obstacle);

/* The bound rows below the aggregate, with only the outputs that it needs. */
Plan *fold_input(const Fold *fold);

/* Whether the flow's last state has partial results of this layout, as fold_change() needs. */
bool fold_can_resume(const Fold *fold);

/* How fold_input() differs from what the partial results hold. */
typedef struct FoldChange {
    /* Its outputs and then a sign, which is 1 for a row that came and -1 for one that went. The two
     * may cancel. It is run once. NULL if there is no change. */
    Plan *rows;
    bool retracts; /* whether any sign may be -1 */
    /* fold_input() as it is now, for groups that must be computed again, with its expectations
     * applied but not counted. It has the same outputs by position. */
    Plan *current;
} FoldChange;

/* Both of these write the table, note the partial results in batch->state, and append their files
 * to *side_files, for state_save(). A commit that calls neither drops the partial results. */

/* Overwrites the table from all of the input. */
[[nodiscard]] bool fold_load(Fold *fold, TableWrite *write, Names *side_files, Error *err);
/* *overwrote says whether all groups passed through the table's expectations, and not only those
 * that changed. */
[[nodiscard]] bool fold_change(Fold *fold, TableWrite *write, FoldChange change, Names *side_files,
                               bool *overwrote, Error *err);

/* The side files that hold a state's partial results. */
Names fold_files(Arena *arena, const FlowState *state);
/* Takes the partial results out of a state's content, and gives the side files that are left. */
Names fold_forget(Arena *arena, FlowState *state);
