/* exec/remote.h: the other back end. A session with a Remote has a Spark cluster run its plans, and
 * keeps their rows in Parquet files that both sides can reach. exec/exec.h calls these. */
#pragma once
#include "parquet/writer.h"
#include "spark/check.h"
#include "spark/cluster.h"

typedef struct Remote {
    const char *address; /* which may hold a secret */
    const char *name;    /* sc://HOST:PORT */
    SparkCluster *spark; /* NULL while plans are only checked */
    const char *scratch; /* a folder for kept rows */
} Remote;

/* Whether the plan goes to a cluster. One that reads only rows in this process stays here. */
bool remote_runs(const Session *session, const Plan *plan);

/* Whether the cluster failed, and not the plan: another plan would fare no better.
 * `remote` may be NULL. */
bool remote_is_at_fault(const Remote *remote, const Error *err);

/* What would keep the plan from running on a cluster, or change its answer there. */
SparkFindings remote_check(Arena *arena, Session *session, Plan *plan);

/* A plan with the same rows that Spark can run. Its observers have their effect now, and the rows
 * that this takes are kept until the arena is freed. */
[[nodiscard]] Plan *remote_lower(Arena *arena, Session *session, Plan *plan, Error *err);

/* An observer at the top that has no form `by_plans` is shown every row. */
[[nodiscard]] bool remote_drain(Session *session, Plan *plan, Error *err);

/* Runs the plan once. Gives a lowered plan that reads the same outputs from files. */
[[nodiscard]] Plan *remote_keep(Arena *arena, Session *session, Plan *plan, int64_t *count,
                                Error *err);
