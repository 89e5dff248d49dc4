/* exec/repeated_keys.h: makes deduplication cheap where most keys come once.
 * row_number() is 1 for a row that is alone with its key, so only the others need sorting. */
#pragma once
#include "bind/session.h"

/* A plan that gives the same rows. Finding the repeated keys runs a query. */
[[nodiscard]] Plan *narrow_windows_to_repeated_keys(Arena *arena, Session *session, Plan *plan,
                                                    Error *err);
