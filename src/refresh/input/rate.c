/* A flow's state has "rates": [{start, position}], in the order of the scans. */
#include "refresh/input/rate.h"

#include "base/json.h"
#include "source/rate.h"

static json_object *entry_at(json_object *state, size_t place)
{
    json_object *entries = json_member(state, "rates");
    return entries ? json_object_array_get_idx(entries, place) : NULL;
}

static void wake_for_next(Waker *waker, const RateSource *rate, int64_t now)
{
    int64_t wait = rate->by_batch ? 0 : rate_time_at(rate, rate->to + 1) - now;
    waker_wake_at(waker, g_get_monotonic_time() + wait * 1000);
}

/* A flow that does not wait for input ends with the rows that there were at its start. */
static bool has_taken_its_share(const Flow *flow)
{
    CacheSlot *slot = cache_slot(flow->cache, "rates");
    bool taken = slot->value && !cache_waker(flow->cache);
    slot->value = slot;
    return taken;
}

bool rate_inputs_advance(const Flow *flow, Scans scans, json_object *previous,
                         json_object *replayed, json_object *state)
{
    json_object *entries = NULL;
    bool moved = false, rests = false;
    int64_t now = g_get_real_time() / 1000;
    EACH (scan, scans) {
        RateSource *rate = (*scan)->rate;
        if (!rate)
            continue;
        if (!entries) {
            json_object_object_add(state, "rates", entries = json_object_new_array());
            rests = has_taken_its_share(flow);
        }
        size_t place = json_length(entries);
        json_object *last = entry_at(previous, place), *again = entry_at(replayed, place);
        rate->start = json_integer(again ?: last, "start", rate->by_batch ? rate->start : now);
        rate->from = json_integer(last, "position", 0);
        int64_t latest = rate->by_batch ? rate->from + 1 : (now - rate->start) / 1000;
        rate->to = json_integer(again, "position", rests ? rate->from : MAX(rate->from, latest));
        json_object *entry = json_push_object(entries);
        json_set_integer(entry, "start", rate->start);
        json_set_integer(entry, "position", rate->to);
        moved |= rate->to > rate->from;
        if (cache_waker(flow->cache))
            wake_for_next(cache_waker(flow->cache), rate, now);
    }
    return moved;
}
