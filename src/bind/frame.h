/* bind/frame.h: the rules for a window's frame. */
#pragma once
#include "bind/binder.h"

/* A copy of a bound window, whose offsets are literals that are not negative: an INT for ROWS;
 * for RANGE the type of the sort key, or days or an interval if that is a date or a timestamp. */
[[nodiscard]] const Window *frame_check(Binder *binder, const Window *window, Error *err);
