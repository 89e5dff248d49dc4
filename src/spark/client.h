/* spark/client.h: a client of Spark Connect. It keeps a session on the server for each set of
 * settings that its callers have. Any thread may use it. */
#pragma once
#include "spark/address.h"
#include "spark/cluster.h"
#include "spark/query.h"

typedef struct SparkClient SparkClient;

/* Sets *version to the server's. The sessions are released with the arena. */
[[nodiscard]] SparkClient *spark_client_open(Arena *arena, const SparkAddress *address,
                                             const char **version, Error *err);

/* See spark_halt(). */
void spark_client_halt(SparkClient *client);

/* `schema` is that of the query's rows, whose columns have its names. */
[[nodiscard]] bool spark_client_stream(SparkClient *client, const Session *session,
                                       const SparkQuery *query, const Type *schema,
                                       BatchHandler *handle, void *data, Error *err);
/* A BatchHandler that appends to the Batch that it is given as its data. */
bool spark_gather(void *all, const Batch *batch, Error *err);
[[nodiscard]] bool spark_client_write(SparkClient *client, const Session *session,
                                      const SparkQuery *query, const Type *schema,
                                      const SparkOutput *output, Error *err);
