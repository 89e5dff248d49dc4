/* web/query.h: runs SQL as the user who asks, and replies with rows in which every value is text.
 */
#pragma once
#include "web/exchange.h"

typedef struct WebQuery {
    const char *sql;
    const char *catalog, *schema; /* NULL for the session's */
    Options parameters;           /* for :name */
    int64_t rows, seconds;        /* the limits; 0 for the usual */
} WebQuery;

/* Runs each statement, and replies with the rows of the last. */
[[nodiscard]] bool query_run(Exchange *exchange, WebQuery query, Error *err);

/* For the SQL in a request's body. */
Handler query_answer;
