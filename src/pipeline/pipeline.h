/* pipeline/pipeline.h: a pipeline as a graph of datasets and the flows that fill them.
 * It is loaded (here), checked (check.h) and then updated (update.h), once. */
#pragma once
#include "delta/snapshot.h"
#include "pipeline/spec.h"
#include "plan/aside.h"
#include "refresh/flow.h"

typedef struct Dataset Dataset;
typedef VEC(Dataset *) Datasets;

/* A query's use of another dataset of the pipeline. */
typedef struct Input {
    Dataset *dataset;
    Span span;
    bool append_only; /* read as a stream that a rewritten row would break */
} Input;
typedef VEC(Input) Inputs;

/* A flow's or a view's query, with the settings of the place where it was written. */
typedef struct Query {
    Plan *plan; /* unbound; NULL if its Python function has not run, has failed or has given none */
    const char *text;
    Session *session;
    Inputs inputs;
    bool is_python;
    bool awaited; /* its Python function has yet to run */
} Query;

typedef enum FlowStatus {
    STATUS_QUEUED,
    STATUS_RUNNING,
    STATUS_COMPLETED,
    STATUS_IDLE, /* there was nothing new */
    STATUS_FAILED,
    STATUS_SKIPPED,  /* because another flow failed */
    STATUS_EXCLUDED, /* from a selective refresh */
} FlowStatus;

typedef struct PipelineFlow {
    const char *name; /* catalog.schema.flow; an unnamed flow has its table's */
    const char *short_name;
    const FlowDefinition *definition;
    FlowKind kind;
    Query query;
    Dataset *target;

    /* From the check. There is no strategy without a `reason`. */
    Strategy strategy;
    const char *reason;
    bool infer_fully;
    Names caveats; /* of running it on a cluster */

    /* From the update: */
    FlowStatus status;
    FlowProgress progress;
    FlowResult result;
    double seconds;
    Error error;               /* also of a check that met bad input */
    const Dataset *held_up_by; /* whose failure it was skipped for, or left unchecked for */
} PipelineFlow;
typedef VEC(PipelineFlow *) PipelineFlows;

struct Dataset {
    EntryKind kind;  /* a streaming table, a materialized view or a view */
    bool is_private; /* a private table or a temporary view */
    Names name;      /* catalog, schema, name; a temporary view has only the last */
    const char *full_name;
    const char *shown_name; /* without the catalog and schema, if they are the pipeline's */
    const TableDefinition *definition;
    Policies policies; /* those that it declares, with their functions' full names */
    Query view;
    PipelineFlows flows;
    const SinkDefinition *sink; /* to the rest of the pipeline, a private streaming table */

    /* From preview.h: */
    enum { PREVIEW_NONE, PREVIEW_BEGUN, PREVIEW_DONE } preview;
    const Type *previewed; /* the schema, or NULL */

    bool excluded, full_refresh;
    bool replays;                  /* its rejected rows */
    const CatalogEntry *entry;     /* its row in the catalog, if it has one */
    const char *location;          /* of a table */
    const Type *schema;            /* that the check expects; NULL if it could not tell */
    struct Provenance *provenance; /* from a check that `traces`, or NULL */
    DeltaSnapshot *snapshot;       /* once a reader has opened it */
};

typedef struct Pipeline {
    Arena *arena;
    const Spec *spec;
    Session *session;      /* with the spec's settings */
    Datasets datasets;     /* each after those that it reads */
    GHashTable *by_name;   /* full_name to Dataset */
    PipelineFlows flows;   /* in the order of their definitions */
    VEC(Error *) faults;   /* in those definitions */
    int faults_in_files;   /* so many of them were found before any Python function ran */
    struct Remote *remote; /* the cluster of `run --engine`, or NULL */
    Names left_out;        /* as the Selection has it */
    Asides asides;         /* if it `holds_files`, flows also run after one that has failed */
    const char
        *arguments;  /* that load it so, other than --spec, as shell words after a space; or NULL */
    bool traces;     /* the check is to keep each table's provenance */
    bool checking;   /* readers see each table's expected schema, not only what is stored */
    bool continuous; /* tables change while their readers run */
    /* While flows run, guards the arena and whatever changes in datasets and flows. */
    GMutex lock;
} Pipeline;

typedef struct Selection {
    Names refresh, full_refresh; /* tables, as the user wrote them */
    bool full_refresh_all;
    Names left_out;     /* full names of datasets that are to mean the catalog's tables instead */
    bool force;         /* a full refresh may lose rows whose input is gone */
    const char *unread; /* a landing file that loading the pipeline is to pass over, or NULL */
} Selection;

/* Adds what the spec's Python files define, calls graph_attach(), and then gives each of their
 * queries its plan. Fails if Python does; faults in the files go to pipeline_add_fault(). */
typedef bool PythonLoader(Pipeline *pipeline, const Selection *selection, Error *err);

/* A fork of the session with the spec's catalog, schema and settings. */
[[nodiscard]] Session *pipeline_session(Arena *arena, const Session *parent, const Spec *spec,
                                        Error *err);

/* Reads the source files and checks the graph that they make. A pipeline that comes with `faults`
 * cannot be checked or run. */
[[nodiscard]] Pipeline *pipeline_load(Arena *arena, const Session *session, const Spec *spec,
                                      const Selection *selection, PythonLoader *load_python,
                                      Error *err);

/* Takes the error, and drops it if it repeats an earlier fault or may just follow from one. */
void pipeline_add_fault(Pipeline *pipeline, Error *fault);

/* The name without the `LIVE.` prefix of older pipelines. */
Names pipeline_plain_name(Names written);
/* The dataset that a name means in a session, or NULL. */
Dataset *pipeline_find(const Pipeline *pipeline, const Session *session, Names written);

/* "private streaming table", "temporary view" and so on. */
const char *dataset_kind_name(const Dataset *dataset);
/* The tables among a query's inputs, and among the inputs of the views that it reads. */
Inputs query_tables(Arena *arena, const Query *query);
