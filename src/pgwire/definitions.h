/* pgwire/definitions.h: the tables, views and macros in pgwire/catalog/, which make up pg_catalog
 * and information_schema in DuckDB. */
#pragma once
#include "base/names.h"

/* What information_schema is called there, as DuckDB has one of its own. */
#define STANDARD_SCHEMA "standard."
/* How the name starts of a table that holds rows of a census. */
#define CENSUS_TABLE "seen_"

typedef struct Definition {
    const char *name, *sql;
    bool is_relation;
    VEC(const struct Definition *) needs; /* the others that it names */
} Definition;
typedef VEC(const Definition *) Definitions;

/* By its name in lower case, or NULL. */
const Definition *definition_find(const char *name);
