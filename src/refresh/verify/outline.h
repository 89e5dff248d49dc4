/* refresh/verify/outline.h: what binding a flow shows of it, without running it. */
#pragma once
#include "bind/provenance.h"
#include "refresh/flow.h"

typedef struct FlowOutline {
    const Plan *rows;   /* bound; for AUTO CDC, the events */
    const Type *schema; /* of its table */
    const Provenance *provenance;
    bool is_edited; /* since its last commit */
    /* Apart from any state that it keeps, its rows depend on when each batch ran. */
    bool depends_on_time;
} FlowOutline;

[[nodiscard]] FlowOutline *flow_outline(Arena *arena, const Flow *flow, Error *err);

/* The flows whose progress the table keeps. */
Names flow_names_in(Arena *arena, const struct DeltaSnapshot *table);
