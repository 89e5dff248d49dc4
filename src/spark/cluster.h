/* spark/cluster.h: runs bound plans on a Spark cluster, as Spark SQL over Spark Connect.
 * Spark reads landing files and tables' data files where they are, so it must see them under the
 * same paths (s3:// becomes s3a://). It never reads or writes a Delta log. Several threads may run
 * plans at once. Each runs with the ANSI mode and time zone of its Session, and is interrupted
 * once that session's Duck is cancelled. A plan that spark/check.h refuses fails before it is sent.
 *
 * Landing files in which Spark meets a record that our readers might take otherwise are read here
 * instead, once for each FileSource, and handed over as Parquet. So rejected records reach the
 * source's handler, and a scan may fail with FILE_SCHEMA_CHANGED, just as on DuckDB. */
#pragma once
#include "bind/session.h"
#include "duck/duck.h"

typedef struct SparkCluster SparkCluster;

/* Connects to sc://HOST[:PORT][/;token=...;use_ssl=true;user_id=...] and checks Spark's version.
 * `scratch` is a folder that the cluster sees too, for rows that are too many to send; what is put
 * there is deleted again. Spark's sessions are released with the arena. */
[[nodiscard]] SparkCluster *spark_open(Arena *arena, const char *address, const char *scratch,
                                       Error *err);
const char *spark_version(const SparkCluster *cluster);

/* For a process that is about to end by a signal: stops its jobs, which Spark would go on with.
 * The calls that wait for them never return. */
void spark_halt(SparkCluster *cluster);

/* Hands the rows to `handle` in order, on the calling thread, up to BATCH_ROWS at a time. */
[[nodiscard]] bool spark_stream(SparkCluster *cluster, Session *session, Plan *plan,
                                BatchHandler *handle, void *data, Error *err);
/* All rows in one batch, for small results. */
[[nodiscard]] Batch *spark_collect(Arena *arena, SparkCluster *cluster, Session *session,
                                   Plan *plan, Error *err);

/* How many arrivals a scan of JSON, CSV or text files takes up on a cluster. */
int64_t spark_arrival_span(const struct FileSource *source);

typedef struct SparkOutput {
    const char *folder; /* must not exist yet */
    /* A field for each of the plan's outputs, with its name in the files, at every depth, and its
     * "parquet.field.id" if it has one. */
    const Type *schema;
    /* Of those fields, the ones that become name=value folders and are left out of the files. */
    Names partition_columns;
    Options options;  /* of Spark's Parquet writer, such as maxRecordsPerFile */
    int64_t *written; /* gets the number of rows, if Spark tells it; may be NULL */
} SparkOutput;

/* Has Spark write the rows as part-*.parquet files under the folder, beside which it leaves files
 * whose names start with `_` or `.`. A file may have no rows. After a failure, nothing in the
 * folder counts. The caller deletes it. */
[[nodiscard]] bool spark_write(SparkCluster *cluster, Session *session, Plan *plan,
                               const SparkOutput *output, Error *err);
