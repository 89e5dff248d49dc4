/* web/history.h: what each pipeline's updates did, folded from its event log, whichever process
 * ran them. Each event is read once, however often a page asks. */
#pragma once
#include "base/json.h"
#include "catalog/catalog.h"

enum { KEPT_UPDATES = 100 };

typedef struct Histories Histories;

Histories *histories_new(Arena *arena, Catalog *catalog);

typedef struct HistoryRequest {
    int updates; /* how many */
    bool with_flows;
    const char *update_id; /* NULL for the newest */
} HistoryRequest;

/* A copy that is freed with the arena. Its members are:
 *   updates       newest first: id, state, error, started, ended, rows
 *   outcomes      how many updates ended in each state
 *   last_success  when the last that completed ended, or null
 * and `with_flows`:
 *   update        the one with that id, else the newest, with `flows` too; null if there is none
 *   totals        `flows` over the whole log
 * `flows` is an object by flow's name, of: dataset, type, inputs, status, strategy, reason, error,
 * started, ended, rows, deleted, dropped, and `expectations`, by name, of passed and failed. */
[[nodiscard]] json_object *history_read(Arena *arena, Histories *histories, PipelineId pipeline,
                                        HistoryRequest wanted, Error *err);

/* The update's events all come after this sequence. 0 if it is NULL, or has not been read. */
int64_t history_sequence_before(Histories *histories, PipelineId pipeline, const char *update_id);
