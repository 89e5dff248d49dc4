/* connect/loader/declarations.h: what the files behind loader.h share.
 * python/lochan/pipelines/ is the other end of their calls. */
#pragma once
#include "connect/calls.h"
#include "pipeline/pipeline.h"
#include "refresh/cdc/snapshot.h"

typedef struct Declarations Declarations;

/* A function of the user's that gives a view or a flow its DataFrame, or takes a sink's. */
typedef struct QueryFunction {
    Declarations *declarations;
    int id; /* Python's */
    Span span;
    Query *query;       /* NULL for a sink */
    PipelineFlow *flow; /* NULL for a view */
    Options conf;
    bool decides_kind; /* of its table, by whether it gives a stream */
    bool running;

    /* If it gives snapshots: */
    SnapshotSource *snapshots;
    Snapshot last;  /* that its table had taken when the pipeline was loaded */
    Snapshot first; /* what it gave after that */
    bool first_is_taken;
} QueryFunction;

/* The spark_conf of a table, which its flows start from. */
typedef struct TableSettings {
    const Dataset *table;
    Options conf;
} TableSettings;

/* A flow's wish for its next snapshot, or for a sink's function to take its `rows`. */
typedef struct Wish {
    QueryFunction *function;
    const char *after;
    Arena *arena;
    Snapshot *next;
    Error *err;
    SinkRows *rows;
    bool answered;
} Wish;

struct Declarations {
    Pipeline *pipeline;
    const Selection *selection;
    json_object *sources; /* the cells that Python runs, by file */
    GHashTable *texts;    /* SourceTexts, by the name that Python has for each file */
    Process *process;
    GThread *watcher;

    /* Guards what follows, and the pipeline until it is loaded. */
    GMutex lock;
    GCond changed;
    enum { PHASE_IMPORTING, PHASE_DECLARED, PHASE_LOADED } phase;
    Error ending; /* once Python has ended */
    Arena *calls; /* keeps those that declared something, until Python and the server are gone */
    VEC(QueryFunction *) functions;
    VEC(TableSettings) settings;
    Options notes;          /* of loader_note() */
    VEC(Names) early_reads; /* tables that were looked at while the files were imported */
    const Query *needed;    /* for the columns that a running function has asked for */
    GQueue wishes;
    /* While the function of a sink runs, calls are served as a notebook's are. */
    ServerOptions plain;
    atomic_bool in_sink;
};

/* loader.c: the SinkCallback of a QueryFunction. */
bool loader_take_batch(void *function, Session *session, SinkRows *rows, Error *err);

/* declare.c: adds one dataset, flow or sink. */
[[nodiscard]] bool declare(Request *request, json_object *declaration, Error *err);

/* declared_query.c */

/* Gives the function's query the DataFrame of `result`, or adds faults to the pipeline. */
void declared_query_take(Request *request, QueryFunction *function, json_object *result);
/* Sets *snapshot from such a result; it lasts as long as `arena`. */
[[nodiscard]] bool declared_snapshot_take(Arena *arena, Request *request,
                                          const QueryFunction *function, json_object *result,
                                          Snapshot *snapshot, Error *err);
/* The server's TableHook: gives the pipeline's datasets their columns, and refuses their rows. */
bool declared_table_find(void *data, Binder *binder, const Plan *use, Plan **found, Error *err);

/* places.c: where things stand in the user's files. */

/* The line that {"file": ..., "line": ...} names. */
Span place_span(Arena *arena, const Declarations *declarations, const json_object *place);
/* Sets *err from an exception, as Python has described it. */
void place_exception(const Declarations *declarations, const json_object *fault, Span otherwise,
                     Error *err);
/* Puts an error that has no place, or one only within a string, at `written`. */
void place_error(Error *err, Span written);
/* Moves the parts of an unbound plan that were parsed from strings to where the file has those
 * strings, from `written` on; or to `written` itself. */
void place_plan(Plan *plan, Span written);
void place_expression(Expr *expr, Span written);

/* sources.c: adds the SQL cells of the spec's Python files and notebooks to the pipeline, and sets
 * `sources` and `texts`. Returns what pip is to install. */
Names sources_read(Declarations *declarations);
