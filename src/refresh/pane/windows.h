/* refresh/pane/windows.h: the results of windows, merged from a batch's panes and the saved ones.
 * The state has an item for each key and pane, whose time is the pane's number. */
#pragma once
#include "refresh/pane/intake.h"
#include "refresh/state/store.h"

typedef struct PaneWindows {
    const CellLayout *layout;
    const PaneIntake *intake;
    StateStore *state;
    int64_t slide, width; /* window n has `width` panes, from pane n * slide on */
    int64_t first, last;  /* the windows to give */
    bool only_changed;    /* of those, the ones that this batch's rows fall in */
    bool is_global;       /* there is a row, with an empty key, even if there is no input */
} PaneWindows;

/* A scan of spans: neighbouring windows that hold the same panes of a key, and so have the same
 * results. `columns` are its outputs: the keys, the numbers of the span's first window and of the
 * one after its last, and the result of each accumulator. The state must not change meanwhile. */
Plan *pane_windows_scan(Arena *arena, const PaneWindows *windows, Attributes columns);

/* Merges the batch's panes from `first` on into the state, and drops the earlier ones from it. */
[[nodiscard]] bool pane_windows_settle(const PaneWindows *windows, int64_t first, Error *err);
