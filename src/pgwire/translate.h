/* pgwire/translate.h: a query of pg_catalog, from PostgreSQL's SQL to DuckDB's, token by token. */
#pragma once
#include "pgwire/definitions.h"
#include "plan/expr.h"

typedef struct Translated {
    const char *sql;
    Definitions needs;
    bool freezes_time; /* DuckDB may compute the time of day into its plan */
} Translated;

/* Parameters become literals. Refuses a query that reads anything but our definitions. */
[[nodiscard]] bool translate_catalog_query(Arena *arena, const char *text, Exprs parameters,
                                           Translated *translated, Error *err);
/* Whether it is a query of our definitions, and so none of the lakehouse's data. */
bool is_catalog_query(const char *text);
