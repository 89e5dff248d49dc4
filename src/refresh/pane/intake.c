/* Each thread has its own table of keys, and a key remembers its newest cell. A row of the same
 * pane goes there, and any other starts a new cell, so input in order of time is aggregated as it
 * comes for one look-up a row. Cells that repeat are merged when they are read. */
#include "refresh/pane/intake.h"

#include "base/calendar.h"
#include "catalog/catalog.h"
#include "duck/duck.h"
#include "store/spill.h"

#include <sys/mman.h>

enum {
    FIRST_CHUNK_CELLS = 4,
    MOST_CHUNK_BYTES = 16 << 10,
    SLAB_BYTES = 2 << 20, /* a huge page, which is one page fault */
    STEP_ROWS = 128,
};

/* A cell's words follow its head. */
typedef struct CellHead {
    int64_t pane;
    uint64_t key; /* its position in the partition */
} CellHead;

typedef struct Chunk {
    struct Chunk *older;
    char *end;
    int64_t last_pane; /* no cell of this chunk or an older one is in a later pane */
    char cells[];
} Chunk;

typedef struct Partition {
    Chunk *chunk; /* the newest, whose `end` and `last_pane` are those below until it is full */
    char *next, *end;
    int64_t last_pane, cell_count;
    VEC(Key *) keys;
} Partition;

/* A partition's merged cells, in the file. */
typedef struct Spill {
    Spilled place;
    int64_t cell_count, last_pane;
} Spill;

typedef struct IntakeThread {
    const PaneIntake *intake;
    Arena *arena;
    KeyTable *table;
    Boxes boxes; /* and the lists of keys, and the first chunks */
    Partition partitions[PARTITIONS];
    VEC(char *) slabs;
    size_t chunk_bytes, slab_bytes;
    Buffer *keys;
    uint64_t *unused_cell;

    VEC(Spill) spills; /* of each partition in turn, for each time that memory was full */
} IntakeThread;

struct PaneIntake {
    Observer observer;
    const CellLayout *layout;
    PaneGrid grid;
    int key_count;
    size_t cell_size, budget; /* the latter for each thread */
    SpillFile *file;
    GMutex lock; /* over the rest */
    Arena *arena;
    VEC(IntakeThread *) threads;
};

static IntakeThread *start_thread(PaneIntake *intake)
{
    G_MUTEX_AUTO_LOCK(&intake->lock, locked);
    Arena *arena = arena_child(intake->arena);
    IntakeThread *thread = NEW(arena, IntakeThread, intake, arena, key_table_new(arena),
                               boxes_new(arena), .keys = buffer_new(arena),
                               .unused_cell = NEW_ARRAY(arena, uint64_t, intake->layout->words));
    PUSH(intake->arena, intake->threads, thread);
    return thread;
}

static void *chunk_memory(IntakeThread *thread, size_t size)
{
    thread->chunk_bytes += size;
    if (thread->chunk_bytes < SLAB_BYTES || size > SLAB_BYTES)
        return arena_alloc(thread->boxes.arena, size);
    size_t room = SLAB_BYTES - thread->slab_bytes % SLAB_BYTES;
    thread->slab_bytes += size > room ? room : 0;
    size_t position = thread->slab_bytes;
    if (position / SLAB_BYTES == (size_t)thread->slabs.len) {
        char *slab = g_aligned_alloc(1, SLAB_BYTES, SLAB_BYTES);
        madvise(slab, SLAB_BYTES, MADV_HUGEPAGE);
        PUSH(thread->arena, thread->slabs, OWN(thread->arena, slab, g_aligned_free));
    }
    thread->slab_bytes += size;
    return thread->slabs.items[position / SLAB_BYTES] + position % SLAB_BYTES;
}

static void add_chunk(IntakeThread *thread, Partition *partition)
{
    size_t cell_size = thread->intake->cell_size;
    size_t count = MIN((size_t)partition->cell_count, MOST_CHUNK_BYTES / cell_size);
    size_t size = MAX(count, FIRST_CHUNK_CELLS) * cell_size;
    Chunk *chunk = chunk_memory(thread, sizeof(Chunk) + size);
    chunk->older = partition->chunk;
    if (chunk->older) {
        chunk->older->end = partition->end;
        chunk->older->last_pane = partition->last_pane;
    } else {
        partition->last_pane = INT64_MIN;
    }
    partition->chunk = chunk;
    partition->next = chunk->cells;
    partition->end = chunk->cells + size;
}

static inline void start_cell(IntakeThread *thread, Key *key, int64_t pane)
{
    Partition *partition = &thread->partitions[partition_of(key->hash)];
    if (G_UNLIKELY(!key->cell)) {
        key->number = partition->keys.len;
        PUSH(thread->boxes.arena, partition->keys, key);
    }
    if (G_UNLIKELY(partition->next == partition->end))
        add_chunk(thread, partition);
    CellHead *head = (CellHead *)partition->next;
    partition->next += thread->intake->cell_size;
    __builtin_prefetch(partition->next + 2 * thread->intake->cell_size, 1);
    partition->last_pane = MAX(partition->last_pane, pane);
    partition->cell_count++;
    *head = (CellHead){ pane, key->number };
    key->pane = pane;
    key->cell = memset(head + 1, 0, thread->intake->cell_size - sizeof *head);
}

static bool find_panes(PaneGrid grid, const Batch *batch, int64_t *panes, Error *err)
{
    if (!grid.length) {
        memset(panes, 0, batch->rows * sizeof *panes);
        return true;
    }
    int64_t pane = 0, start = grid.origin;
    for (int64_t row = 0; row < batch->rows; row++) {
        int64_t time = VALUES(int64_t, batch->columns)[row];
        if (column_is_null(batch->columns, row)) {
            panes[row] = PANE_LIMIT;
            continue;
        }
        if ((uint64_t)time - start >= (uint64_t)grid.length) {
            if (time <= -PANE_LIMIT / 2 || time >= PANE_LIMIT / 2)
                return fail(err, "DATETIME_OVERFLOW", NOWHERE,
                            "an event time is more than 73,000 years from 1970");
            pane = floor_div(time - grid.origin, grid.length);
            start = grid.origin + pane * grid.length;
        }
        panes[row] = pane;
    }
    return true;
}

/* Row r's key lies between ends[r] and ends[r + 1]. */
static void write_keys(IntakeThread *thread, const Column *columns, int64_t rows, size_t *ends)
{
    int count = thread->intake->key_count;
    buffer_scratch(thread->keys, 0);
    ends[0] = 0;
    for (int64_t row = 0; row < rows; row++) {
        row_bytes_write_keys(thread->keys, columns, count, row);
        ends[row + 1] = thread->keys->length;
    }
}

/* In steps over a few rows at a time, so that the memory that each step needs is on its way. */
static void find_keys(KeyTable *table, const char *bytes, const size_t *ends, int rows, Key **keys)
{
    uint64_t hashes[STEP_ROWS];
    for (int row = 0; row < rows; row++) {
        hashes[row] = key_hash((Bytes){ bytes + ends[row], ends[row + 1] - ends[row] });
        __builtin_prefetch(&table->slots[hashes[row] & table->mask]);
    }
    for (int row = 0; row < rows; row++) {
        keys[row] = key_table_at(table, key_table_probe(table, hashes[row], hashes[row]));
        __builtin_prefetch(keys[row]);
        __builtin_prefetch(
            (void *)((uintptr_t)keys[row] + sizeof(Key) + ends[row + 1] - ends[row]));
    }
    for (int row = 0; row < rows; row++) {
        Bytes key = { bytes + ends[row], ends[row + 1] - ends[row] };
        if (!keys[row] || !key_is(keys[row], key))
            keys[row] = key_table_find(table, key, hashes[row]);
    }
}

static void find_cells(IntakeThread *thread, const Column *columns, int64_t rows,
                       const int64_t *panes, uint64_t **cells)
{
    size_t ends[BATCH_ROWS + 1];
    write_keys(thread, columns, rows, ends);
    bool keeps_null = thread->intake->grid.keeps_null;
    for (int64_t first = 0; first < rows; first += STEP_ROWS) {
        Key *keys[STEP_ROWS];
        int count = MIN(rows - first, STEP_ROWS);
        find_keys(thread->table, buffer_bytes(thread->keys).data, ends + first, count, keys);
        for (int i = 0; i < count; i++) {
            int64_t pane = panes[first + i];
            bool is_unused = pane == PANE_LIMIT && !keeps_null;
            if (!is_unused && (!keys[i]->cell || keys[i]->pane != pane))
                start_cell(thread, keys[i], pane);
            cells[first + i] = is_unused ? thread->unused_cell : keys[i]->cell;
        }
    }
}

static void read_memory(const IntakeThread *thread, const Partition *partition, int64_t first,
                        int64_t last, PaneSet *set)
{
    if (!partition->chunk || partition->last_pane < first)
        return;
    size_t cell_size = thread->intake->cell_size, size = partition->keys.len * sizeof(uint32_t);
    uint32_t *numbers = memset(buffer_scratch(set->counts, size), 0xff, size);
    for (const Chunk *chunk = partition->chunk; chunk; chunk = chunk->older) {
        bool is_newest = chunk == partition->chunk;
        if (!is_newest && chunk->last_pane < first)
            break;
        const char *end = is_newest ? partition->next : chunk->end;
        for (const char *at = chunk->cells; at < end; at += cell_size) {
            const CellHead *head = (const CellHead *)at;
            if (head->pane < first || head->pane > last)
                continue;
            if (G_UNLIKELY(numbers[head->key] == UINT32_MAX)) {
                const Key *key = partition->keys.items[head->key];
                numbers[head->key] = pane_set_number_key(set, key_bytes(key), key->hash);
            }
            pane_set_add(
                set, (Pane){ head->pane, (const uint64_t *)(head + 1), numbers[head->key], true });
        }
    }
}

static bool spill_partition(IntakeThread *thread, const Partition *partition, PaneSet *set,
                            Error *err)
{
    pane_set_clear(set);
    read_memory(thread, partition, INT64_MIN, INT64_MAX, set);
    pane_set_merge(set);
    g_auto(Buffer) out = { 0 }, cell = { 0 };
    const Pane *panes = ITEMS(Pane, *set->panes);
    for (size_t i = 0; i < pane_set_size(set); i++, cell.length = 0) {
        pane_set_write(set, &panes[i], (Bytes){ 0 }, &cell);
        sized_write(&out, pane_set_key(set, panes[i].key));
        store_word(buffer_extend(&out, sizeof(int64_t)), panes[i].number);
        sized_write(&out, buffer_bytes(&cell));
    }
    PUSH(thread->arena, thread->spills, (Spill){ { 0 }, pane_set_size(set), partition->last_pane });
    return spill_add(thread->intake->file, out.bytes, out.length, &LAST(thread->spills).place, err);
}

static bool spill_thread(IntakeThread *thread, Error *err)
{
    const PaneIntake *intake = thread->intake;
    g_autoptr(Arena) arena = arena_new();
    PaneSet *set = pane_set_new(arena, intake->layout);
    for (int i = 0; i < PARTITIONS; i++)
        if (!spill_partition(thread, &thread->partitions[i], set, err))
            return false;
    memset(thread->partitions, 0, sizeof thread->partitions);
    memset(thread->unused_cell, 0, intake->layout->words * sizeof(uint64_t));
    key_table_clear(thread->table);
    boxes_clear(&thread->boxes);
    thread->chunk_bytes = thread->slab_bytes = 0;
    return true;
}

static bool take_rows(void *data, void **local, const Batch *batch, bool *keep, Error *err)
{
    PaneIntake *intake = data;
    IntakeThread *thread = *local = *local ?: start_thread(intake);
    int64_t panes[BATCH_ROWS];
    uint64_t *cells[BATCH_ROWS];
    if (!find_panes(intake->grid, batch, panes, err))
        return false;
    const Column *keys = batch->columns + (intake->grid.length != 0);
    find_cells(thread, keys, batch->rows, panes, cells);
    cells_add_rows(intake->layout, &thread->boxes, keys + intake->key_count, batch->rows, cells);
    memset(keep, false, batch->rows);
    return thread->chunk_bytes + thread->boxes.bytes + thread->table->bytes < intake->budget ||
           spill_thread(thread, err);
}

PaneIntake *pane_intake_new(Arena *arena, Session *session, const CellLayout *layout, PaneGrid grid,
                            int key_count)
{
    PaneIntake *intake = NEW(
        arena, PaneIntake, .layout = layout, .grid = grid, .key_count = key_count,
        .cell_size = sizeof(CellHead) + layout->words * sizeof(uint64_t),
        .budget = duck_memory_limit(session->duck) / duck_threads(session->duck) / 4 * 3,
        .file = spill_new(arena, catalog_scratch(session->catalog)), .arena = arena_child(arena));
    intake->observer = (Observer){ take_rows, intake };
    g_mutex_init(&intake->lock);
    OWN(arena, &intake->lock, g_mutex_clear);
    return intake;
}

const Observer *pane_intake_observer(PaneIntake *intake)
{
    return &intake->observer;
}

int64_t pane_intake_size(const PaneIntake *intake, int partition)
{
    int64_t size = 0;
    EACH (thread, intake->threads) {
        size += (*thread)->partitions[partition].cell_count;
        for (int i = partition; i < (*thread)->spills.len; i += PARTITIONS)
            size += (*thread)->spills.items[i].cell_count;
    }
    return size;
}

static bool read_spill(const IntakeThread *thread, Spill spill, int64_t first, int64_t last,
                       PaneSet *set, Error *err)
{
    if (!spill.place.size || spill.last_pane < first)
        return true;
    char *bytes = buffer_scratch(set->spare, spill.place.size);
    if (!spill_read(thread->intake->file, spill.place, bytes, err))
        return false;
    for (const char *at = bytes, *end = at + spill.place.size; at < end;) {
        Bytes key, cell;
        at = sized_read(at, end, &key);
        int64_t pane = load_word(at);
        at = sized_read(at + sizeof pane, end, &cell);
        if (pane >= first && pane <= last)
            pane_set_add_written(set, pane_set_number_key(set, key, key_hash(key)), pane, cell,
                                 true);
    }
    return true;
}

bool pane_intake_read(const PaneIntake *intake, int partition, int64_t first, int64_t last,
                      PaneSet *set, Error *err)
{
    EACH (each, intake->threads) {
        const IntakeThread *thread = *each;
        read_memory(thread, &thread->partitions[partition], first, last, set);
        for (int i = partition; i < thread->spills.len; i += PARTITIONS)
            if (!read_spill(thread, thread->spills.items[i], first, last, set, err))
                return false;
    }
    return true;
}
