/* pipeline/set_aside.h: what setting a landing file or a record aside comes to in a pipeline.
 * Saving the asides is the one step that counts. The flows do the rest (refresh/mend/mend.h). */
#pragma once
#include "pipeline/pipeline.h"

typedef struct AsideRequest {
    const char *file; /* as the user wrote it */
    int64_t line;     /* 0 for all of it */
    bool undoes;
} AsideRequest;

typedef struct AsideEffect {
    const char *table;
    const char *text;
    bool stays; /* it tells of something that cannot be withdrawn */
} AsideEffect;

typedef struct AsidePlan {
    const char *shown; /* the file */
    AsideList changes; /* to save; none if the pipeline has them already */
    const char *note;  /* about the file, or NULL */
    int64_t records;   /* -1 if they cannot be counted */
    Datasets readers;
    VEC(AsideEffect) effects;
} AsidePlan;

/* Changes nothing. */
[[nodiscard]] AsidePlan *set_aside_plan(Pipeline *pipeline, AsideRequest request, Error *err);
/* With the pipeline's lock held. */
[[nodiscard]] bool set_aside_save(Pipeline *pipeline, const AsidePlan *plan, AsideRequest request,
                                  Error *err);

/* Makes the pipeline's update one that takes no new landing files, and that goes on past a flow
 * which fails. It is to refresh the tables that have been built, of those given and after them. */
Selection set_aside_select(Pipeline *pipeline, Datasets tables);
