/* refresh/verify/verify.h: checks a flow's table against what computing it afresh gives. It goes by
 * the input that the table has taken in, so newer input is no difference. Nothing is written. */
#pragma once
#include "refresh/flow.h"
#include "refresh/verify/compare.h"

typedef enum Outcome {
    OUTCOME_MATCHES,
    OUTCOME_DIFFERS,
    OUTCOME_UNCHECKED,
    OUTCOME_NOT_APPLICABLE, /* the flow only appends, so its rows are its own record */
} Outcome;

enum { SIDE_STORED, SIDE_RECOMPUTED };

typedef struct Verdict {
    Outcome outcome;
    const Comparison *comparison; /* if the rows were compared */
    Names notes;                  /* why they were not, or what was set aside */
} Verdict;

/* The table must exist. */
[[nodiscard]] Verdict *verify_flow(Arena *arena, const Flow *flow, Error *err);
