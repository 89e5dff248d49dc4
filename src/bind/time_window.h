/* bind/time_window.h: window(...) and session_window(...), which group rows by event time. */
#pragma once
#include "bind/clauses.h"

/* Adds the hidden column `window` to *input if the block calls window(...), repeating each row
 * for every window that it falls in. For session_window(...) the column has that name, and holds
 * the session that the row would make alone. */
[[nodiscard]] bool bind_time_window(Binder *binder, const Plan *select, Plan **input,
                                    Attribute **window, Error *err);

/* If `window` is a session's, merges the sessions that meet among rows whose other keys are equal,
 * and has the keys and the pending expressions read the merged ones. */
[[nodiscard]] bool stage_sessions(Binder *binder, Pending *pending, Attribute *window, Exprs keys,
                                  Error *err);
