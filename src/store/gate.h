/* store/gate.h: lets one process hold back the commits of all that use a lakehouse.
 * While the gate is closed, the files are as a crash at that instant would have left them. */
#pragma once
#include "base/error.h"

/* Names the local folder whose lock is the gate. The first call in a process counts. */
void gate_place(const char *folder);
/* Waits until it is open, and keeps it so until the arena is freed. store_lock_folder() does this.
 */
[[nodiscard]] bool gate_pass(Arena *arena, Error *err);
/* Waits for those who are passing, and keeps it closed until the arena is freed. */
[[nodiscard]] bool gate_close(Arena *arena, Error *err);
