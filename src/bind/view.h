/* bind/view.h: views, which keep the columns and the settings of their definition. */
#pragma once
#include "bind/binder.h"

struct CatalogEntry;

/* For ViewShape.settings. */
Options view_settings(Arena *arena, const Session *session);

/* Has the calls of a plan that was bound in the session `own` follow its time zone and ANSI mode,
 * also when `reader` runs them. */
void view_pin_settings(Plan *rows, const Session *own, const Session *reader);

/* What the text of a stored view or function is bound in, with the rights of `owner`. */
[[nodiscard]] Session *view_session(Arena *arena, const Session *reader, const CatalogEntry *entry,
                                    const char *owner, Error *err);

/* The view's rows, for the PLAN_TABLE that names it. */
[[nodiscard]] Plan *bind_stored_view(Binder *binder, const Plan *table,
                                     const struct CatalogEntry *view, Error *err);
[[nodiscard]] Plan *bind_temporary_view(Binder *binder, const Plan *table,
                                        const TemporaryView *view, Error *err);
