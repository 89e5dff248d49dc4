/* pgwire/browse.h: answers queries of pg_catalog and information_schema.
 * They run in a DuckDB apart from the lakehouse's, which can reach no file and holds no data: only
 * the names that the user who is asking may see. */
#pragma once
#include "pgwire/client.h"

/* A few such DuckDBs, each started when it is first needed, and used by one query at a time. */
typedef struct Browsers Browsers;

Browsers *browsers_new(Arena *arena);

/* For a text of which is_catalog_query() holds. */
[[nodiscard]] bool browse_run(PgClient *client, Session *session, const char *text,
                              Exprs parameters, const ResultSink *sink, Error *err);
