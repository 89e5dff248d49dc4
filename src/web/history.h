/* web/history.h: what each pipeline's updates did, folded from its event log, whichever process
 * ran them. Each event is read once, however often a page asks. */
#pragma once
#include "base/json.h"
#include "catalog/catalog.h"

typedef struct Histories Histories;

Histories *histories_new(Arena *arena, Catalog *catalog);

/* A copy that is freed with the arena. Its members are:
 *   updates   the last 100, newest first: id, state, error, started, ended, rows
 *   update    the one with that id, else the newest, with `flows` too; null if there is none
 *   totals    `flows` over the whole log
 *   outcomes  how many updates ended in each state
 * `flows` is an object by flow's name, of: dataset, type, inputs, status, strategy, reason, error,
 * started, ended, rows, deleted, dropped, and `expectations`, by name, of passed and failed. */
[[nodiscard]] json_object *history_read(Arena *arena, Histories *histories, PipelineId pipeline,
                                        const char *update_id, Error *err);
