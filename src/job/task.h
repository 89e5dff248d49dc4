/* job/task.h: one attempt at a task, and whether a task's turn lets it run. */
#pragma once
#include "job/child.h"
#include "job/references.h"

/* RUN_RUNNING if the task is to run, now that all it depends on have ended. Otherwise the state
 * that it ends in, with *why. */
RunState task_decide(Arena *arena, const RunFacts *facts, const char **why);

/* Does the work of facts->task, and sets the attempt's state, message and values. `surroundings`
 * has the catalog, the stop and the echo; `conf` goes over the task's own. */
void task_attempt(Arena *arena, const RunFacts *facts, ChildCommand surroundings, Options conf,
                  TaskRun *attempt);
