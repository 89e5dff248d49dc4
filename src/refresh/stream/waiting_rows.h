/* refresh/stream/waiting_rows.h: the rows of one side of a join that wait in the state for a
 * partner. A batch recalls those that it needs. Each remembers whether it has had a partner. */
#pragma once
#include "refresh/stream/operator_rows.h"

typedef struct WaitingRows WaitingRows;

/* With `skips_matched`, a row that has had a partner is never recalled. */
WaitingRows *waiting_new(Arena *arena, StateStore *state, int side, Attributes columns,
                         bool skips_matched);

/* Recalls the rows of the keys that it is shown. */
const Observer *waiting_observer(WaitingRows *waiting);
/* Afterwards: recalls the other rows that expire by then and have had no partner. */
void waiting_recall_unmatched(WaitingRows *waiting, int64_t until);
/* The recalled rows. Those that have had a partner are marked. */
HeldRows waiting_recalled(WaitingRows *waiting);

/* Notes in the state which of the recalled rows are marked now. */
void waiting_save_marks(WaitingRows *waiting, const HeldRows *recalled);
/* `values` has the keys and then the columns. */
void waiting_add(WaitingRows *waiting, const Column *values, int key_count, int64_t row,
                 int64_t expiry, bool matched);
