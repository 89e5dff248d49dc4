/* bind/session.h: what statements run against: the lakehouse, settings and temporary views. */
#pragma once
#include "bind/authorship.h"
#include "catalog/catalog.h"
#include "plan/plan.h"

#define RETENTION_CHECK_SETTING "spark.databricks.delta.retentionDurationCheck.enabled"

typedef struct Session Session;
struct Binder;

/* Settings that statements read from `conf`. */
#define AUTO_MERGE_SETTING "spark.databricks.delta.schema.autoMerge.enabled"
#define OVERWRITE_MODE_SETTING "spark.sql.sources.partitionOverwriteMode"
#define DEFAULT_FORMAT_SETTING "spark.sql.sources.default"
#define USER_METADATA_SETTING "spark.databricks.delta.commitInfo.userMetadata"
#define TXN_APPLICATION_SETTING "spark.databricks.delta.write.txnAppId"
#define TXN_VERSION_SETTING "spark.databricks.delta.write.txnVersion"

/* Computes a bound plan; exec/ supplies it, so that constants need no second evaluator. */
typedef Batch *PlanEvaluator(Arena *arena, Session *session, Plan *plan, Error *err);

/* Sees the bound plan of each DataFrame, and may give another with the same outputs. */
typedef struct FrameHook {
    Plan *(*replace)(void *data, struct Binder *binder, int64_t frame, Plan *rows, Error *err);
    void *data;
} FrameHook;

typedef struct TemporaryView {
    const char *name;
    Plan *query; /* unbound */
    ViewShape shape;
    /* Of a DataFrame's view: the current schema and the views that its query goes on reading. */
    const Session *origin;
} TemporaryView;

struct Session {
    Arena *arena;
    struct Catalog *catalog;
    struct Duck *duck; /* starts DuckDB on first use */
    PlanEvaluator *evaluate;
    FrameHook frames;
    const struct Remote *remote;      /* the cluster that runs its plans (exec/remote.h), or NULL */
    const struct StandIns *stand_ins; /* for its inputs, in a test or a diff; else NULL */
    struct ListingCache *listings;    /* of the update that the session belongs to, or NULL */
    struct WarmTables *warm;          /* of the server that it belongs to, or NULL */

    const char *user; /* whose rights and policies apply; OWNER_USER may do everything */
    /* Within a stored view or function: its owner, whose rights apply in place of the user's. */
    const char *definer;
    const char *way_in; /* for the audit log: "sql", "pipeline", "connect", "postgres", "web"... */
    Option entity;      /* for lineage: PIPELINE or NOTEBOOK, and its id; or NULLs */
    Authorship authorship;
    bool read_only; /* refuses every statement that would change the lakehouse */

    /* Or NULL. From a table's location to the version at which it was first read, and will be. */
    GHashTable *kept_versions;

    const char *current_catalog, *current_schema;
    Options conf;       /* change with session_set; ${key} reads it */
    Options parameters; /* :key, as strings */
    bool indexes_keys;  /* its searches will be made again, as a pipeline's are */
    bool ansi;
    GTimeZone *zone;
    VEC(TemporaryView) views;
    Options functions;         /* temporary SQL functions: the CREATE FUNCTION of each name */
    struct Routines *routines; /* shared with its forks */
};

/* On the lakehouse that the environment names. Closed with the arena. */
Session *session_open(Arena *arena, PlanEvaluator *evaluate, Error *err);
/* Shares the lakehouse; has its own settings and views, which start as the parent's. */
Session *session_fork(Arena *arena, const Session *parent);
/* Refuses a Spark setting that could change a result and that lochan does not follow. */
[[nodiscard]] bool session_set(Session *session, const char *key, const char *value, Error *err);

/* The temporary view that the name stands for, or NULL. */
TemporaryView *temporary_view_find(const Session *session, Names name);
/* The name that a temporary view so written has; NULL if none can be written so. */
const char *temporary_view_name(Arena *arena, Names name);

/* catalog, schema, name in lower case, from one to three parts. Empty on error. */
Names session_qualify(Arena *arena, const Session *session, Names name, Span span, Error *err);
