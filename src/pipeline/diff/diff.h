/* pipeline/diff/diff.h: what a pipeline's present definitions would make of the inputs that its
 * live tables have read. The tables that an edit affects are built in the scratch folder. */
#pragma once
#include "pipeline/diff/pins.h"
#include "pipeline/diff/row_key.h"
#include "pipeline/pipeline.h"
#include "refresh/verify/compare.h"
#include "refresh/verify/outline.h"

typedef struct TableDiff {
    Dataset *dataset;
    const char *reason;  /* why it is affected, or NULL if it is not */
    DeltaSnapshot *live; /* of a table; its version is -1 if there is none */
    Names notes;
    Error error;               /* that kept it from being built or compared */
    const Dataset *held_up_by; /* whose error it was not built for */

    /* From diff_survey() and diff_build(): */
    VEC(Intake) intakes;       /* one for each flow */
    VEC(int64_t) commit_times; /* of the live batches, if its rows depend on how they were cut */
    RowKey key;
    bool unordered;
    Names stamps; /* the columns that each run gives other values */

    /* From diff_compare(): */
    const Type *before, *after; /* the schemas; a new table has none before */
    Names compared;
    const Comparison *rows;
} TableDiff;

typedef struct Diff {
    Pipeline *pipeline;
    Pins *pins;
    VEC(TableDiff *) tables; /* one for each dataset, in run order */
    GHashTable *by_dataset;  /* the same */
    GHashTable *keys;        /* for row_key_of() */
} Diff;

/* Finds the affected datasets, among which are those that are `forced`. The pipeline must have been
 * loaded with the stand-ins of these pins, and not checked. */
[[nodiscard]] Diff *diff_survey(Pipeline *pipeline, Pins *pins, Datasets forced, Error *err);
TableDiff *diff_table(const Diff *diff, const Dataset *dataset);
/* Builds the affected tables aside, each with its own outcome. Sinks are left out. */
void diff_build(Diff *diff);

typedef struct DiffRequest {
    Names key;     /* in place of the one that is known; may be empty */
    Names ignored; /* columns, which the table need not have */
    int examples;
} DiffRequest;

/* For a table that was built, or a persisted view. The results are in the arena. */
[[nodiscard]] bool diff_compare(Arena *arena, const Diff *diff, TableDiff *table,
                                DiffRequest request, Error *err);

/* Private: notes the key and the stamps of a table, from one of its flows as it is bound. */
void diff_learn_shape(Diff *diff, TableDiff *table, const PipelineFlow *flow,
                      const FlowOutline *outline);
