/* pgwire/directory.h: the rows and facts from which pg_catalog is made, for one query. Each part is
 * read when the query first asks for it. */
#pragma once
#include "pgwire/census.h"
#include "pgwire/client.h"

typedef struct Directory Directory;

/* *census is current or NULL, and is set when names are first needed. The caller frees it. */
Directory *directory_new(Arena *arena, PgClient *client, Session *session, Census **census);

/* The rows of `databases`, `schemas`, `relations`, `roles`, `types` or `settings`.
 * pgwire/catalog/names.sql says what their values mean. */
[[nodiscard]] bool directory_list(Directory *directory, const char *kind, TextRows *rows,
                                  Error *err);
/* Sets *columns to those of a relation, or to none if it is not seen. */
[[nodiscard]] bool directory_columns(Directory *directory, const char *oid, Fields *columns,
                                     Error *err);
/* Sets *value to one fact, such as the `name` of an OID, or to NULL if there is none. */
[[nodiscard]] bool directory_fact(Directory *directory, const char *kind, const char *key,
                                  const char **value, Error *err);
