/* refresh/mend/reread.h: a flow's query over input that it has read before. */
#pragma once
#include "refresh/batch.h"
#include "refresh/mend/origins.h"
#include "source/picks.h"

/* Input that is no longer to count. */
typedef struct Loss {
    InputRows input; /* all of a file starts at line 0, and leaves out the lines set aside before */
    DeltaFiles removed;        /* of a table: the files that had the rows */
    const struct Aside *aside; /* of a file */
    const FileSource *source;
} Loss;
typedef VEC(Loss) Losses;

/* The numbers that they have among the origins. */
Ranges losses_numbers(Arena *arena, const FlowOrigins *origins, Losses losses);

typedef enum Rereading {
    REREAD_KEPT = 1, /* what the flow has read, less the losses */
    REREAD_LOST = 2,
    REREAD_BOTH = REREAD_KEPT | REREAD_LOST,
} Rereading;

typedef struct Reread {
    FlowBatch *batch;     /* bound, and ready to run; it keeps no rejected rows */
    Scans scans;          /* those that were narrowed */
    const char *lacks;    /* an input that no longer has all that is kept, or NULL */
    const char *lost_too; /* a file that no longer has what is lost, or NULL */
} Reread;

/* flow_bind() apart from any run that is under way, and ready to run. */
[[nodiscard]] FlowBatch *reread_bind(Arena *arena, const Flow *flow, Error *err);
[[nodiscard]] bool reread(Arena *arena, const Flow *flow, Rereading which, Losses losses,
                          Reread *result, Error *err);

/* The scans that a flow reads once: its streams, or if it has none, those that its rows follow. */
Scans reread_scans(const FlowBatch *batch);
/* The arrivals of the rows of a stream's table that it has yet to read. */
[[nodiscard]] bool reread_unread(const FlowBatch *batch, const Scan *scan, Ranges *arrivals,
                                 Error *err);
