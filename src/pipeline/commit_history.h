/* pipeline/commit_history.h: the rows of commit_history(table). */
#pragma once
#include "bind/binder.h"

[[nodiscard]] Plan *commit_history_rows(Binder *binder, const CatalogEntry *table, Error *err);
