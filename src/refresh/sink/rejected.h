/* refresh/sink/rejected.h: rejected_rows() of a sink. */
#pragma once
#include "bind/binder.h"

/* As flow_rejected_rows(), for the flows whose journals are in the folders within `folder`. */
[[nodiscard]] Plan *sink_rejected_rows(Binder *binder, const char *folder, Error *err);

/* Notes in a table's folder that the query with that id and journal writes to it. */
[[nodiscard]] bool sink_announce(const char *table, const char *id, const char *journal,
                                 Error *err);
/* `rows`, which are the table's own rejected rows, and those of such queries. */
[[nodiscard]] Plan *sink_add_rejected_rows(Binder *binder, const char *table, Plan *rows,
                                           Error *err);
