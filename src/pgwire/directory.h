/* pgwire/directory.h: the names in a client's catalog that its user may see, with the OIDs that
 * stand for them. Each part is read when a query first asks for it. */
#pragma once
#include "pgwire/client.h"

typedef struct Directory Directory;
typedef VEC(Names) TextRows;

Directory *directory_new(Arena *arena, PgClient *client, Session *session);

/* The rows of `databases`, `schemas`, `relations`, `roles`, `types` or `settings`.
 * pgwire/catalog/names.sql says what their values mean. */
[[nodiscard]] bool directory_list(Directory *directory, const char *kind, TextRows *rows,
                                  Error *err);
/* The same for the columns of one relation. */
[[nodiscard]] bool directory_columns(Directory *directory, const char *oid, TextRows *rows,
                                     Error *err);
/* Sets *value to one fact, such as the `name` of an OID, or to NULL if there is none. */
[[nodiscard]] bool directory_fact(Directory *directory, const char *kind, const char *key,
                                  const char **value, Error *err);
