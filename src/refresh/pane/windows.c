/* Threads take a few partitions at a time, sort their panes by key and number, and sweep them. */
#include "refresh/pane/windows.h"

#include "base/calendar.h"
#include "exec/emit.h"
#include "exec/kept_rows.h"

#include <stdatomic.h>

enum { SHARE_PANES = 8192 }; /* a thread takes partitions until it has this many panes */

typedef struct SavedPane {
    Bytes key, cell;
    uint64_t hash;
    int64_t number;
} SavedPane;

typedef struct WindowSource {
    PaneWindows windows;
    Arena *arena;
    const Type *schema;
    int key_count;
    int64_t first_pane, last_pane;
    VEC(SavedPane) saved[PARTITIONS]; /* that are wanted whatever the batch holds */
    VEC(int) shares;                  /* share n is the partitions from item n up to item n + 1 */
} WindowSource;

typedef struct WindowScan {
    const WindowSource *source;
    _Atomic int next_share;
} WindowScan;

/* The windows that a pane is in. */
typedef struct Cover {
    int64_t first, end; /* the latter excluded */
    uint32_t key;
    uint32_t new_before; /* how many of the panes before it are new */
} Cover;

typedef struct Sweep {
    const WindowSource *source;
    PaneSet *set;
    Buffer *covers, *cells; /* for each pane; the former ends with a sentinel */
    uint32_t low, high;     /* the panes of the next window, the latter excluded */
    int64_t window;
    Boxes boxes;
    Batch *keys; /* a row for each of the set's keys */
    Batch *spans;
    CellRange ranges[BATCH_ROWS];
    uint32_t span_keys[BATCH_ROWS];
} Sweep;

static bool note_saved(void *data, Bytes key, int64_t number, Bytes cell)
{
    WindowSource *source = data;
    SavedPane pane = { key, cell, key_hash(key), number };
    PUSH(source->arena, source->saved[partition_of(pane.hash)], pane);
    return true;
}

typedef struct Recall {
    PaneSet *set;
    uint32_t key;
} Recall;

static bool add_recalled(void *data, [[maybe_unused]] Bytes key, int64_t number, Bytes cell)
{
    const Recall *recall = data;
    pane_set_add_written(recall->set, recall->key, number, cell, false);
    return true;
}

/* Adds the saved panes that share a window with those of the set, which is in order. */
static void recall_neighbours(const PaneWindows *windows, PaneSet *set)
{
    int64_t reached = INT64_MIN;
    for (size_t i = 0, count = pane_set_size(set); i < count; i++) {
        Pane pane = ITEMS(Pane, *set->panes)[i];
        int64_t first =
            (floor_div(pane.number - windows->width, windows->slide) + 1) * windows->slide;
        if (i && ITEMS(Pane, *set->panes)[i - 1].key == pane.key)
            first = MAX(first, reached + 1);
        reached = floor_div(pane.number, windows->slide) * windows->slide + windows->width - 1;
        state_visit_key(windows->state, pane_set_key(set, pane.key), first, reached, add_recalled,
                        &(Recall){ set, pane.key });
    }
}

static bool gather_share(const WindowSource *source, int share, PaneSet *set, Error *err)
{
    const PaneWindows *windows = &source->windows;
    pane_set_clear(set);
    for (int i = source->shares.items[share]; i < source->shares.items[share + 1]; i++) {
        if (!pane_intake_read(windows->intake, i, source->first_pane, source->last_pane, set, err))
            return false;
        EACH (pane, source->saved[i])
            pane_set_add_written(set, pane_set_number_key(set, pane->key, pane->hash), pane->number,
                                 pane->cell, false);
        Bytes none = { "", 0 };
        if (windows->is_global && i == partition_of(key_hash(none))) {
            uint64_t *empty = NEW_ARRAY(set->boxes.arena, uint64_t, windows->layout->words);
            pane_set_add(set,
                         (Pane){ 0, empty, pane_set_number_key(set, none, key_hash(none)), true });
        }
    }
    pane_set_merge(set);
    size_t size = pane_set_size(set);
    if (windows->only_changed)
        recall_neighbours(windows, set);
    if (pane_set_size(set) > size)
        pane_set_merge(set);
    return true;
}

static void start_sweep(Sweep *sweep)
{
    const PaneSet *set = sweep->set;
    size_t count = pane_set_size(set);
    int64_t slide = sweep->source->windows.slide, width = sweep->source->windows.width;
    const Pane *panes = ITEMS(Pane, *set->panes);
    Cover *covers = buffer_scratch(sweep->covers, (count + 1) * sizeof *covers);
    const uint64_t **cells = (const uint64_t **)buffer_scratch(sweep->cells, count * sizeof *cells);
    uint32_t new_before = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t before = panes[i].number - width, last = panes[i].number;
        if (slide > 1) {
            before = floor_div(before, slide);
            last = floor_div(last, slide);
        }
        covers[i] = (Cover){ before + 1, last + 1, panes[i].key, new_before };
        cells[i] = panes[i].cell;
        new_before += panes[i].is_new;
    }
    covers[count] = (Cover){ .key = UINT32_MAX, .new_before = new_before };
    sweep->low = sweep->high = 0;

    batch_clear(sweep->keys);
    for (uint32_t key = 0; key < pane_set_key_count(set); key++) {
        const char *at = pane_set_key(set, key).data;
        for (int i = 0; i < sweep->keys->width; i++)
            at = row_bytes_read(at, &sweep->keys->columns[i]);
    }
}

/* Goes on until the panes end or a batch is full, and returns the number of spans. The steps that
 * most often differ from span to span take no branch. */
static int find_spans(Sweep *sweep, int64_t *firsts, int64_t *ends)
{
    const PaneWindows windows = sweep->source->windows;
    const Cover *covers = ITEMS(Cover, *sweep->covers);
    uint32_t low = sweep->low, high = sweep->high, count = pane_set_size(sweep->set);
    int64_t window = sweep->window;
    int spans = 0;
    while (low < count && spans < BATCH_ROWS) {
        uint32_t key = covers[low].key;
        window = low == high ? covers[low].first : window;
        high += (covers[high].key == key) & (covers[high].first <= window);
        while (G_UNLIKELY((covers[high].key == key) & (covers[high].first <= window)))
            high++;
        int64_t end = covers[low].end, joins = covers[high].first;
        window = MAX(window, windows.first);
        end = ((covers[high].key == key) & (joins < end)) ? joins : end;
        firsts[spans] = window;
        ends[spans] = MIN(end - 1, windows.last) + 1;
        sweep->ranges[spans] = (CellRange){ low, high - 1 };
        sweep->span_keys[spans] = key;
        bool has_changed = covers[high].new_before > covers[low].new_before;
        spans += (window < ends[spans]) & (has_changed | !windows.only_changed);
        window = end;
        low += covers[low].end <= window;
        while (G_UNLIKELY((low < high) & (covers[low].end <= window)))
            low++;
    }
    sweep->low = low;
    sweep->high = high;
    sweep->window = window;
    return spans;
}

ALWAYS_INLINE void copy_values(char *to, const char *from, const uint32_t *positions, int64_t count,
                               size_t width)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * width, from + positions[i] * width, width);
}

static bool may_have_nulls(const Column *column, const uint32_t *positions, int64_t count)
{
    for (uint32_t word = positions[0] / 64; word <= positions[count - 1] / 64; word++)
        if (column->validity[word] != UINT64_MAX)
            return true;
    return false;
}

/* Fills an empty column with the rows at rising positions of another, whose strings it shares. */
static void repeat_rows(Column *to, const Column *from, const uint32_t *positions, int64_t count)
{
    if (type_is_nested(to->type)) {
        for (int64_t i = 0; i < count; i++)
            column_append_from(to, from, positions[i]);
        return;
    }
    column_reserve(to, count);
    to->rows = count;
    int width = type_width(to->type);
    if (width == 8)
        copy_values(to->values, from->values, positions, count, 8);
    else if (width == 16)
        copy_values(to->values, from->values, positions, count, 16);
    else
        copy_values(to->values, from->values, positions, count, width);
    if (may_have_nulls(from, positions, count))
        for (int64_t i = 0; i < count; i++)
            if (column_is_null(from, positions[i]))
                column_set_null(to, i);
}

static void fill_spans(Sweep *sweep)
{
    Batch *spans = sweep->spans;
    batch_clear(spans);
    boxes_clear(&sweep->boxes);
    Column *firsts = &spans->columns[sweep->keys->width], *ends = firsts + 1, *results = ends + 1;
    column_reserve(firsts, BATCH_ROWS);
    column_reserve(ends, BATCH_ROWS);
    int count = find_spans(sweep, firsts->values, ends->values);
    spans->rows = firsts->rows = ends->rows = count;
    if (!count)
        return;
    for (int i = 0; i < sweep->keys->width; i++)
        repeat_rows(&spans->columns[i], &sweep->keys->columns[i], sweep->span_keys, count);
    EACH (accumulator, sweep->set->layout->accumulators)
        accumulator_results(accumulator, &sweep->boxes, ITEMS(const uint64_t *const, *sweep->cells),
                            sweep->ranges, count, results++);
}

static Sweep *new_sweep(Arena *arena, const WindowSource *source)
{
    Fields all = source->schema->fields;
    int keys = source->key_count;
    Sweep *sweep = NEW_ARRAY(arena, Sweep, 1);
    sweep->source = source;
    sweep->set = pane_set_new(arena, source->windows.layout);
    sweep->covers = buffer_new(arena);
    sweep->cells = buffer_new(arena);
    sweep->boxes = boxes_new(arena);
    sweep->keys = batch_new(arena, type_struct(arena, (Fields){ all.items, keys }));
    sweep->spans = batch_new(arena, source->schema);
    return sweep;
}

static void *start_scan(void *source, Arena *arena, [[maybe_unused]] const bool *wanted)
{
    return NEW(arena, WindowScan, source);
}

static bool next_rows(void *state, Arena *arena, void **local, const Batch **batch, Error *err)
{
    WindowScan *scan = state;
    Sweep *sweep = *local = *local ?: new_sweep(arena, scan->source);
    *batch = NULL;
    while (sweep->low == pane_set_size(sweep->set)) {
        int share = scan->next_share++;
        if (share >= scan->source->shares.len - 1)
            return true;
        if (!gather_share(scan->source, share, sweep->set, err))
            return false;
        start_sweep(sweep);
    }
    fill_spans(sweep);
    *batch = sweep->spans;
    return true;
}

/* Returns the number of panes. */
static int64_t divide_shares(WindowSource *source)
{
    int64_t total = 0, size = 0;
    PUSH(source->arena, source->shares, 0);
    for (int i = 0; i < PARTITIONS; i++) {
        size += pane_intake_size(source->windows.intake, i) + source->saved[i].len;
        if (size >= SHARE_PANES || i == PARTITIONS - 1) {
            PUSH(source->arena, source->shares, i + 1);
            total += size;
            size = 0;
        }
    }
    return total;
}

Plan *pane_windows_scan(Arena *arena, const PaneWindows *windows, Attributes columns)
{
    const Type *schema = plan_schema(arena, &(Plan){ .outputs = columns });
    Plan *scan = plan_scan(arena, schema, NEW(arena, Scan, .name = "windows"));
    scan->outputs = columns;
    if (windows->first > windows->last)
        return scan;
    WindowSource *source =
        NEW(arena, WindowSource, *windows, arena, schema,
            columns.len - 2 - windows->layout->accumulators.len,
            windows->first == INT64_MIN ? INT64_MIN : windows->first * windows->slide,
            windows->last == INT64_MAX ? INT64_MAX
                                       : windows->last * windows->slide + windows->width - 1);
    if (!windows->only_changed)
        state_visit_until(windows->state, source->last_pane, note_saved, source);
    int64_t panes = divide_shares(source);
    scan->scan->arrival = NULL;
    scan->scan->kept = NEW(arena, KeptRows,
                           .source = NEW(arena, BatchSource, schema, panes, source->shares.len - 1,
                                         start_scan, next_rows, source));
    return scan;
}

static void save_panes(StateStore *state, PaneSet *set, Buffer *cell)
{
    pane_set_merge(set);
    const Pane *panes = ITEMS(Pane, *set->panes);
    for (size_t i = 0; i < pane_set_size(set); i++) {
        Bytes key = pane_set_key(set, panes[i].key);
        cell->length = 0;
        pane_set_write(set, &panes[i], state_get(state, key, panes[i].number), cell);
        state_put(state, key, panes[i].number, buffer_bytes(cell));
    }
    pane_set_clear(set);
}

bool pane_windows_settle(const PaneWindows *windows, int64_t first, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    PaneSet *set = pane_set_new(arena, windows->layout);
    Buffer *cell = buffer_new(arena);
    if (first > INT64_MIN)
        state_expire(windows->state, first - 1);
    for (int i = 0; i < PARTITIONS; i++) {
        if (!pane_intake_read(windows->intake, i, first, INT64_MAX, set, err))
            return false;
        if (pane_set_size(set) >= SHARE_PANES || i == PARTITIONS - 1)
            save_panes(windows->state, set, cell);
    }
    return true;
}
