/* connect/stream/batch_function.h: hands a query's batches to the function of foreachBatch or
 * foreach. A Python process follows the batches through a call that stays open, and reports on
 * each. python/lochan/streams.py is the other end. */
#pragma once
#include "connect/calls.h"

/* It lasts as long as the arena. `run_id` is what the process asks for it by. */
SinkCallback batch_function_new(Arena *arena, Client *client, const char *run_id);
/* Starts a process for a function that was sent pickled. Without this, the client follows. */
[[nodiscard]] bool batch_function_start(Arena *arena, const Request *request, SinkCallback callback,
                                        const PB(PythonUDF) * function, bool by_row, Error *err);

/* Before a temporary view of a bound plan is made. The functions of a client's queries share its
 * views, and often their names, so from a view of a batch to the batch's end they take turns. */
[[nodiscard]] bool batch_function_take_turn(const Request *request, const Plan *rows, Error *err);

extern const Call batch_calls[];
