/* spark/message.h: a query as the Plan that Spark Connect executes. */
#pragma once
#include "spark/cluster.h"
#include "spark/protocol.h"
#include "spark/query.h"

/* That gives the query's rows, or with an output writes them. `columns` names the query's. */
PB(Plan) * spark_message(Arena *arena, upb_Arena *messages, const SparkQuery *query, Names columns,
                         const SparkOutput *output);
