/* refresh/mend/trace.h: follows a row back through the tables that it passed, by their origins. */
#pragma once
#include "refresh/mend/origins.h"

/* It keeps the tables that it has opened. */
typedef struct Trace Trace;

Trace *trace_new(Arena *arena, const Session *session);

/* Where a trace ends: at a line of a file, or at a row of a table that does not say where it came
 * from, or nowhere. */
typedef struct TraceEnd {
    const Stretch *stretch; /* or NULL */
    int64_t row;            /* a line or 0, or an arrival */
    DeltaSnapshot *table;   /* unless it is a file */
    const char *reader;     /* the table that loaded the file, unless the trace began there */
    const FlowOrigins *its_origins; /* which have the stretch */
} TraceEnd;

TraceEnd trace_follow(Trace *trace, const FlowOrigins *origins, int64_t number);
