/* connect/cache.h: DataFrame.cache(). Rows are kept where computing them again could give other
 * rows or would run Python again, and so are the groups of an aggregate over tables. */
#pragma once
#include "connect/request.h"

/* A NULL level lets go of the rows. */
void cache_set_level(Request *request, const PB(Relation) * relation,
                     const PB(StorageLevel) * level);
/* NULL unless the DataFrame is cached. */
const PB(StorageLevel) * cache_level(Request *request, const PB(Relation) * relation);

/* The FrameHook of a call's session; `data` is the Request. */
[[nodiscard]] Plan *cache_replace(void *data, Binder *binder, int64_t frame, Plan *rows,
                                  Error *err);
/* Changes a query that has just been bound, so that it reads the groups that are cached. */
[[nodiscard]] bool cache_replace_groups(Request *request, Plan *query, Error *err);

/* Notes a CACHE, an UNCACHE or a DROP that has run. */
void cache_note_statement(Request *request, const Statement *statement);
bool cache_has_table(Request *request, Names name);
