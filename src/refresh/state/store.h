/* refresh/state/store.h: an operator's memory: for each key, values in order of time.
 * Keys and values are bytes (see refresh/state/row_bytes.h). An item lasts until it is removed, or
 * until its time expires. Any number of threads may read while none changes it. */
#pragma once
#include "bind/kernel.h"

typedef struct StateStore StateStore;

/* The time of an item that never expires. */
#define STATE_FOREVER INT64_MAX

/* The sum, as far as there are times. */
static inline int64_t state_time_after(int64_t time, int64_t duration)
{
    return CLAMP((Int128)time + duration, INT64_MIN, STATE_FOREVER);
}

/* Returns whether to go on. The bytes are valid until the store changes, which it must not here. */
typedef bool StateVisit(void *data, Bytes key, int64_t time, Bytes value);

/* Both count removed items until they expire. */
bool state_is_empty(const StateStore *store);
bool state_has_key(const StateStore *store, Bytes key);
/* The value, or NULL data if there is none. */
Bytes state_get(const StateStore *store, Bytes key, int64_t time);
/* The key's items with times from `first` to `last`, both included, in order. */
void state_visit_key(const StateStore *store, Bytes key, int64_t first, int64_t last,
                     StateVisit *visit, void *data);
/* All items with times up to `last`, in no order. It costs no more than they are many. */
void state_visit_until(const StateStore *store, int64_t last, StateVisit *visit, void *data);

/* Both copy the bytes. Neither has an effect at a time that has expired. */
void state_put(StateStore *store, Bytes key, int64_t time, Bytes value);
void state_remove(StateStore *store, Bytes key, int64_t time);
/* Drops the items with times up to `last`, which takes no writing. */
void state_expire(StateStore *store, int64_t last);
/* Fails if a change was not made, because the store had outgrown its memory. */
[[nodiscard]] bool state_check_room(const StateStore *store, Error *err);
