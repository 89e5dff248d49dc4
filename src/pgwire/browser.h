/* pgwire/browser.h: one sealed DuckDB, for one query at a time.
 * To plan a query takes longer than to run it, so the names and the plans of earlier queries are
 * kept. Both are checked against the catalog, and against who is asking, before each use. */
#pragma once
#include "pgwire/client.h"
#include "pgwire/translate.h"

typedef struct Browser Browser;

/* Starts nothing until first used. */
Browser *browser_new(Arena *arena);

/* Up to browser_end() it answers this client. Gives a fork on which to run the plan. */
Duck *browser_begin(Arena *arena, Browser *browser, PgClient *client, Session *session);
/* Once in that time, for which the plan lasts. */
[[nodiscard]] const DuckPlan *browser_plan(Browser *browser, Translated query, Error *err);
void browser_end(Browser *browser, bool succeeded);
