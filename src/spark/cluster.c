/* spark/cluster.c: checks a plan, renders it, and hands it to the client. */
#include "spark/render.h"

#include <stdlib.h>

enum { OLDEST_SPARK = 4 };

struct SparkCluster {
    const SparkAddress *address;
    const char *scratch, *version;
    SparkClient *client;
};

SparkCluster *spark_open(Arena *arena, const char *address, const char *scratch, Error *err)
{
    SparkCluster *cluster = NEW(arena, SparkCluster, spark_address_parse(arena, address, err),
                                arena_strdup(arena, scratch));
    if (!cluster->address ||
        !(cluster->client = spark_client_open(arena, cluster->address, &cluster->version, err)))
        return NULL;
    if (strtol(cluster->version, NULL, 10) >= OLDEST_SPARK)
        return cluster;
    return fail(err, "UNSUPPORTED_FEATURE", NOWHERE,
                "%s runs Spark %s, and lochan needs %d.0 or later", cluster->address->name,
                cluster->version, OLDEST_SPARK);
}

const char *spark_version(const SparkCluster *cluster)
{
    return cluster->version;
}

void spark_halt(SparkCluster *cluster)
{
    spark_client_halt(cluster->client);
}

static bool is_barrier(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->is_barrier;
}

/* Spark's errors quote values, and it may compute on rows before a policy has dropped them. */
static bool conceal_error(const Plan *plan, Error *err)
{
    if (!err->about_input && !error_is(err, "OPERATION_CANCELED") &&
        (plan_has(plan, CALL_CONCEALED) || plan_any(plan, is_barrier, NULL))) {
        g_autofree char *class = g_strdup(err->code);
        fail(err, class, NOWHERE, "the query failed on a value that may not be shown to you");
    }
    return false;
}

/* With `handle` or with `output`. */
static bool run(SparkCluster *cluster, Session *session, const Plan *plan, BatchHandler *handle,
                void *data, const SparkOutput *output, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (!spark_accept(spark_check(arena, session, plan), err))
        return false;
    Error failure = { 0 };
    Renderer out = { arena, session, cluster->client, cluster->scratch, &failure };
    const Type *schema = render_query(&out, plan);
    if (failure.code) {
        error_move(err, &failure);
        return false;
    }
    return (output ? spark_client_write(out.client, session, &out.query, schema, output, err)
                   : spark_client_stream(out.client, session, &out.query, schema, handle, data,
                                         err)) ||
           conceal_error(plan, err);
}

bool spark_stream(SparkCluster *cluster, Session *session, Plan *plan, BatchHandler *handle,
                  void *data, Error *err)
{
    return run(cluster, session, plan, handle, data, NULL, err);
}

Batch *spark_collect(Arena *arena, SparkCluster *cluster, Session *session, Plan *plan, Error *err)
{
    Batch *all = batch_new(arena, plan_schema(arena, plan));
    return run(cluster, session, plan, spark_gather, all, NULL, err) ? all : NULL;
}

bool spark_write(SparkCluster *cluster, Session *session, Plan *plan, const SparkOutput *output,
                 Error *err)
{
    return run(cluster, session, plan, NULL, NULL, output, err);
}
