/* The first few partitions to appear are written as their rows pass. The rows of any others are
 * stashed in memory, and once that is full go on to be sorted, which DuckDB can do on disk. Both
 * are then written a partition at a time. So memory and open files are bounded, and yet no
 * partition is split into small files. */
#include "write/sink.h"

#include "base/threads.h"
#include "delta/add.h"
#include "delta/schema.h"
#include "duck/duck.h"
#include "exec/carried.h"
#include "exec/exec.h"
#include "exec/remote.h"
#include "exec/repeated_keys.h"
#include "parquet/buffer.h"
#include "parquet/carry.h"
#include "store/sync_group.h"
#include "write/stash.h"

#include <stdatomic.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FILE_BYTES = 128 << 20,
    THREAD_BYTES = 96 << 20, /* for all of a thread's encoders */
    MAX_DIRECT_PARTITIONS = 32,
    MAX_STASH_BYTES = INT32_MAX,
    MAX_STASH_WRITERS = 8,
    MAX_DIRECT_COLUMNS = 512, /* over all those partitions */
};

typedef struct OpenFile {
    Arena *arena;
    const char *name;
    void *part;
    int users; /* flushes under way, and the partition for as long as this is its file */
} OpenFile;

typedef struct Partition {
    Buffer key;
    Options values;
    int part;
    OpenFile *file; /* or NULL; under the sink's lock */
    int file_count;
} Partition;

/* One thread's row group for one partition. */
typedef struct Lane {
    Partition *partition;
    Arena *arena; /* NULL while there is no encoder */
    void *encoder;
    int64_t peak_bytes; /* an encoder keeps its memory */
    Buffer rows;        /* uint32_t: its rows of the present batch */
} Lane;

typedef struct Sink Sink;

typedef struct Worker {
    Sink *sink;
    Lane lanes[MAX_DIRECT_PARTITIONS];
    uint64_t hashes[MAX_DIRECT_PARTITIONS]; /* of their keys */
    int lane_count;
    Column *columns;
    Buffer key, arrival;
    Stash *stash;         /* or NULL */
    const Batch *stashed; /* its rows, once all have passed */

    /* The rows whose carried columns are still to come are of this stored row group: */
    Carrier *carrier;
    int file;
    const RowGroup *group;
    Buffer owed; /* uint32_t */
} Worker;

struct Sink {
    TableWrite *write;
    const SinkRequest *request;
    const PartFormat *format;
    int width; /* of the files; in a batch, the partition columns come after these */
    int max_direct;
    SyncGroup *syncs;       /* NULL unless there are partitions */
    const Carried *carried; /* or NULL. A batch then has an address in place of those columns */
    Worker *sorted;         /* takes the sorted rows, in its first lane */
    int64_t sorted_rows;    /* in its present file */
    atomic_int_least64_t numbered, stash_room;
    VEC(Partition *) unwritten; /* that only the stashes have rows of */
    atomic_int next_unwritten;

    GMutex lock;  /* over the rest */
    Arena *arena; /* outlives the sink */
    VEC(Partition *) direct;
    VEC(Worker *) workers;
    GHashTable *open_files;
    SinkFiles files;
    Error failure; /* in writing the unwritten */
};

static void free_open_file(void *file)
{
    arena_free(((OpenFile *)file)->arena);
}

char *sink_part_name(Arena *arena, const SinkRequest *request, int number)
{
    return arena_printf(arena, "part-00000-%s-c%03d%s", request->part_id, number,
                        request->format->extension);
}

const char *sink_file_name(Arena *arena, const SinkRequest *request, Options partition_values)
{
    if (request->prefix)
        return arena_printf(arena, "%s%s", request->prefix, store_unique_name(arena));
    return arena_printf(arena, "%s%s", request->folder ?: "",
                        delta_new_file_name(arena, partition_values));
}

SinkFile sink_file_describe(const SinkRequest *request, const ParquetSummary *summary)
{
    SinkFile file = { .summary = summary };
    if (request->arrival) {
        const ParquetStats *arrival = &summary->columns[request->schema->fields.len];
        file.has_arrival = arrival->has_bounds;
        file.arrival_min = arrival->min.integer;
        file.arrival_max = arrival->max.integer;
    }
    return file;
}

static const char *new_file_name(Arena *arena, const SinkRequest *request, Partition *partition)
{
    if (request->part_id)
        return arena_printf(arena, "%s%s", delta_partition_folder(arena, partition->values),
                            sink_part_name(arena, request, partition->file_count++));
    return sink_file_name(arena, request, partition->values);
}

static OpenFile *open_file(Sink *sink, Partition *partition, Error *err)
{
    Arena *arena = arena_new();
    const char *name = arena_strdup(sink->arena, new_file_name(arena, sink->request, partition));
    OpenFile *file = NEW(arena, OpenFile, arena, name, .users = 1);
    g_hash_table_add(sink->open_files, file);
    const char *path = write_claim_path(sink->write, arena, name);
    StoreWriter *writer = store_create_in(arena, sink->syncs, path, err);
    file->part = writer ? sink->format->start(arena, sink->format->layout, writer, err) : NULL;
    return file->part ? file : NULL;
}

/* The last user finishes the file. */
static bool release_file(Sink *sink, const Partition *partition, OpenFile *file, Error *err)
{
    if (!g_atomic_int_dec_and_test(&file->users))
        return true;
    g_mutex_lock(&sink->lock);
    Arena *kept = arena_child(sink->arena);
    g_mutex_unlock(&sink->lock);
    const ParquetSummary *summary = sink->format->finish(kept, file->part, err);
    if (!summary)
        return false;
    SinkFile done = sink_file_describe(sink->request, summary);
    done.name = file->name;
    done.partition_values = partition->values;
    done.part = partition->part;
    G_MUTEX_AUTO_LOCK(&sink->lock, locked);
    PUSH(sink->arena, sink->files, done);
    g_hash_table_remove(sink->open_files, file);
    return true;
}

/* Ends the partition's use of that file, unless another thread has already. */
static bool retire_file(Sink *sink, Partition *partition, OpenFile *file, Error *err)
{
    g_mutex_lock(&sink->lock);
    bool is_current = file && partition->file == file;
    if (is_current)
        partition->file = NULL;
    g_mutex_unlock(&sink->lock);
    return !is_current || release_file(sink, partition, file, err);
}

static OpenFile *acquire_file(Sink *sink, Partition *partition, Error *err)
{
    G_MUTEX_AUTO_LOCK(&sink->lock, locked);
    if (!partition->file && !(partition->file = open_file(sink, partition, err)))
        return NULL;
    g_atomic_int_inc(&partition->file->users);
    return partition->file;
}

static int64_t file_bytes(const Sink *sink)
{
    return sink->request->file_bytes ?: FILE_BYTES;
}

static bool flush_lane(Sink *sink, Lane *lane, Error *err)
{
    if (!lane->encoder || sink->format->encoder_bytes(lane->encoder) < 0)
        return true;
    OpenFile *file = acquire_file(sink, lane->partition, err);
    return file && sink->format->flush(file->part, lane->encoder, err) &&
           (sink->format->size(file->part) < file_bytes(sink) ||
            retire_file(sink, lane->partition, file, err)) &&
           release_file(sink, lane->partition, file, err);
}

static void drop_encoder(Lane *lane)
{
    g_clear_pointer(&lane->arena, arena_free);
    lane->encoder = NULL;
    lane->peak_bytes = 0;
}

static void prepare_encoder(const Sink *sink, Lane *lane)
{
    if (!lane->encoder) {
        lane->arena = arena_new();
        lane->encoder = sink->format->encoder_new(lane->arena, sink->format->layout);
    }
}

static bool is_full(const Sink *sink, const Lane *lane)
{
    return sink->format->encoder_is_full(lane->encoder) ||
           sink->format->encoder_bytes(lane->encoder) >= file_bytes(sink);
}

static bool fill_lane(Sink *sink, Lane *lane, const Batch *batch, const uint32_t *rows,
                      int64_t count, Error *err)
{
    if (!count)
        return true;
    prepare_encoder(sink, lane);
    sink->format->encode(lane->encoder, batch, count == batch->rows ? NULL : rows, count);
    lane->peak_bytes = MAX(lane->peak_bytes, sink->format->encoder_bytes(lane->encoder));
    return !is_full(sink, lane) || flush_lane(sink, lane, err);
}

/* Encodes the rows that the lane has listed. */
static bool fill_listed(Sink *sink, Lane *lane, const Batch *batch, Error *err)
{
    size_t count = lane->rows.length / sizeof(uint32_t);
    lane->rows.length = 0;
    return fill_lane(sink, lane, batch, ITEMS(uint32_t, lane->rows), count, err);
}

static bool limit_memory(Worker *worker, Error *err)
{
    for (;;) {
        int64_t total = 0;
        Lane *largest = worker->lanes;
        for (Lane *lane = worker->lanes; lane < worker->lanes + worker->lane_count; lane++) {
            total += lane->peak_bytes;
            largest = lane->peak_bytes > largest->peak_bytes ? lane : largest;
        }
        if (total <= THREAD_BYTES)
            return true;
        if (!flush_lane(worker->sink, largest, err))
            return false;
        drop_encoder(largest);
    }
}

static void release_worker(Worker *worker)
{
    for (int i = 0; i < MAX_DIRECT_PARTITIONS; i++) {
        drop_encoder(&worker->lanes[i]);
        buffer_free(&worker->lanes[i].rows);
    }
    g_clear_pointer(&worker->stash, stash_free);
    buffer_free(&worker->key);
    buffer_free(&worker->arrival);
    buffer_free(&worker->owed);
}

static Worker *worker_new(Sink *sink)
{
    G_MUTEX_AUTO_LOCK(&sink->lock, locked);
    Worker *worker = NEW(sink->arena, Worker, .sink = sink,
                         .columns = NEW_ARRAY(sink->arena, Column, sink->width));
    PUSH(sink->arena, sink->workers, worker);
    return worker;
}

static bool is_carried(const Sink *sink, int column)
{
    return sink->carried && column < sink->carried->names.len && sink->carried->names.items[column];
}

/* The files' columns of the batch, with arrival moved up to its place in the table. */
static bool file_columns(Worker *worker, const Batch *batch, Batch *result, Error *err)
{
    Sink *sink = worker->sink;
    for (int i = 0, next = 0; i < sink->width; i++)
        if (!is_carried(sink, i))
            worker->columns[i] = batch->columns[next++];
    *result = (Batch){ batch->rows, sink->width, worker->columns };
    if (!sink->request->arrival)
        return true;
    Column *arrival = &worker->columns[sink->width - 1];
    int64_t *shifted = buffer_scratch(&worker->arrival, batch->rows * sizeof *shifted);
    bool overflows = false, numbers = sink->request->numbers_rows;
    int64_t first = numbers ? atomic_fetch_add(&sink->numbered, batch->rows) : 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        int64_t value = numbers                        ? first + row
                        : column_is_null(arrival, row) ? 0
                                                       : VALUES(int64_t, arrival)[row];
        overflows |= __builtin_add_overflow(value, sink->request->arrival_base, &shifted[row]);
    }
    arrival->values = shifted;
    arrival->validity = NULL;
    return !overflows || fail(err, "ARITHMETIC_OVERFLOW", NOWHERE,
                              "%s has used up its arrival numbers", sink->write->name);
}

/* Sets worker->key to bytes that only rows of the same partition have. */
static void make_key(Worker *worker, const Batch *batch, int64_t row)
{
    Buffer *key = &worker->key;
    key->length = 0;
    for (int i = worker->sink->width; i < batch->width; i++) {
        const Column *column = &batch->columns[i];
        buffer_byte(key, column_is_null(column, row));
        if (column_is_null(column, row))
            continue;
        if (type_is_text(column->type)) {
            const Text *text = &VALUES(Text, column)[row];
            buffer_varint(key, text->length);
            buffer_append(key, text_data(text), text->length);
        } else {
            int width = type_width(column->type);
            buffer_append(key, VALUES(char, column) + row * width, width);
        }
    }
}

static bool has_key(const Partition *partition, const Buffer *key)
{
    return partition->key.length == key->length &&
           (!key->length || memcmp(partition->key.bytes, key->bytes, key->length) == 0);
}

/* The partition of the row whose key the worker holds. Call with the lock held. */
static Partition *partition_new(Worker *worker, const Batch *batch, int64_t row, Error *err)
{
    Sink *sink = worker->sink;
    Buffer key = { arena_copy(sink->arena, worker->key.bytes, worker->key.length),
                   worker->key.length };
    Partition *partition = NEW(sink->arena, Partition, key);
    if (sink->request->prefix) {
        partition->part = column_integer(&batch->columns[sink->width], row);
        return partition;
    }
    return delta_partition_values(sink->arena, &sink->write->change->metadata,
                                  batch->columns + sink->width, row, &partition->values, err)
               ? partition
               : NULL;
}

static Lane *find_lane(Worker *worker)
{
    uint64_t hash = XXH3_64bits(worker->key.bytes, worker->key.length);
    for (int i = 0; i < worker->lane_count; i++)
        if (worker->hashes[i] == hash && has_key(worker->lanes[i].partition, &worker->key))
            return &worker->lanes[i];
    return NULL;
}

static void adopt_direct_partitions(Worker *worker)
{
    for (; worker->lane_count < worker->sink->direct.len; worker->lane_count++) {
        Partition *partition = worker->sink->direct.items[worker->lane_count];
        worker->lanes[worker->lane_count].partition = partition;
        worker->hashes[worker->lane_count] =
            XXH3_64bits(partition->key.bytes, partition->key.length);
    }
}

/* Sets *lane to NULL for a row whose partition is not written directly. */
static bool route(Worker *worker, const Batch *batch, int64_t row, Lane **lane, Error *err)
{
    Sink *sink = worker->sink;
    make_key(worker, batch, row);
    if ((*lane = find_lane(worker)) || worker->lane_count == sink->max_direct)
        return true;
    G_MUTEX_AUTO_LOCK(&sink->lock, locked);
    adopt_direct_partitions(worker);
    if ((*lane = find_lane(worker)) || worker->lane_count == sink->max_direct)
        return true;
    Partition *partition = partition_new(worker, batch, row, err);
    if (!partition)
        return false;
    PUSH(sink->arena, sink->direct, partition);
    adopt_direct_partitions(worker);
    *lane = &worker->lanes[worker->lane_count - 1];
    return true;
}

static bool carry_owed(Worker *worker, Error *err)
{
    Sink *sink = worker->sink;
    size_t count = worker->owed.length / sizeof(uint32_t);
    worker->owed.length = 0;
    return !count || (carrier_fill(worker->carrier, sink->carried->footers[worker->file],
                                   worker->group, ITEMS(uint32_t, worker->owed), count, err) &&
                      (!is_full(sink, worker->lanes) || flush_lane(sink, worker->lanes, err)));
}

/* Lists as owed the rows, from the first on, that are of the worker's row group. Their number. */
static int64_t owe_rows(Worker *worker, const int64_t *addresses, int64_t count)
{
    if (!worker->group)
        return 0;
    uint64_t first = row_address(worker->file, worker->group->first_row);
    uint64_t rows = worker->group->rows;
    uint32_t *owed = buffer_room(&worker->owed, count * sizeof *owed);
    int64_t taken = 0;
    for (; taken < count && addresses[taken] - first < rows; taken++)
        owed[taken] = addresses[taken] - first;
    worker->owed.length += taken * sizeof *owed;
    return taken;
}

/* Encodes the computed columns now, and the carried ones when their row group has passed. */
static bool fill_carrying(Worker *worker, const Batch *columns, const int64_t *addresses,
                          Error *err)
{
    const Sink *sink = worker->sink;
    Lane *lane = worker->lanes;
    prepare_encoder(sink, lane);
    if (!worker->carrier)
        worker->carrier = carrier_new(lane->arena, lane->encoder, sink->carried->names);
    for (int64_t from = 0, count; from < columns->rows; from += count) {
        if (!(count = owe_rows(worker, addresses + from, columns->rows - from))) {
            if (!carry_owed(worker, err))
                return false;
            worker->file = address_file(addresses[from]);
            worker->group = parquet_find_group(sink->carried->footers[worker->file],
                                               address_row(addresses[from]));
            continue;
        }
        uint32_t *rows = from ? buffer_scratch(&lane->rows, count * sizeof *rows) : NULL;
        for (int64_t i = 0; rows && i < count; i++)
            rows[i] = from + i;
        sink->format->encode(lane->encoder, columns, rows, count);
        bool is_due = worker->owed.length / sizeof *rows >= (size_t)worker->group->rows ||
                      sink->format->encoder_bytes(lane->encoder) >= THREAD_BYTES;
        if (is_due && !carry_owed(worker, err))
            return false;
    }
    return true;
}

/* For the row whose key the worker holds. */
static bool stash_row(Worker *worker, const Batch *batch, uint32_t row, Error *err)
{
    worker->stash = worker->stash ?: stash_new();
    StashedRows *list = stash_list(worker->stash, &worker->key, row);
    if (list->partition)
        return true;
    G_MUTEX_AUTO_LOCK(&worker->sink->lock, locked);
    list->partition = partition_new(worker, batch, row, err);
    return list->partition;
}

/* The Observer. It keeps the rows that it did not write. */
static bool write_direct(void *data, void **local, const Batch *batch, bool *keep, Error *err)
{
    Sink *sink = data;
    Worker *worker = *local ? *local : (*local = worker_new(sink));
    Batch columns;
    if (!file_columns(worker, batch, &columns, err))
        return false;
    if (!sink->request->partition.len) {
        adopt_direct_partitions(worker);
        memset(keep, false, batch->rows);
        if (sink->carried)
            return fill_carrying(worker, &columns, batch->columns[batch->width - 1].values, err);
        return fill_lane(sink, worker->lanes, &columns, NULL, batch->rows, err);
    }
    bool stashes = sink->stash_room > 0;
    for (uint32_t row = 0; row < batch->rows; row++) {
        Lane *lane;
        if (!route(worker, batch, row, &lane, err))
            return false;
        keep[row] = !lane && !stashes;
        if (lane)
            buffer_append(&lane->rows, &row, sizeof row);
        else if (stashes && !stash_row(worker, batch, row, err))
            return false;
    }
    if (worker->stash)
        sink->stash_room -= stash_keep(worker->stash, &columns);
    for (int i = 0; i < worker->lane_count; i++)
        if (!fill_listed(sink, &worker->lanes[i], &columns, err))
            return false;
    return limit_memory(worker, err);
}

static bool close_lane(Sink *sink, Lane *lane, Error *err)
{
    return !lane->partition || (flush_lane(sink, lane, err) &&
                                retire_file(sink, lane->partition, lane->partition->file, err));
}

static void close_stashes(Sink *sink)
{
    EACH (worker, sink->workers)
        if ((*worker)->stash && !(*worker)->stashed)
            (*worker)->stashed = stash_batch((*worker)->stash);
}

/* Takes the rows of the lane's partition from every stash. */
static bool fill_from_stashes(Sink *sink, Lane *lane, Error *err)
{
    EACH (each, sink->workers) {
        const Worker *worker = *each;
        StashedRows *list = worker->stash ? stash_find(worker->stash, &lane->partition->key) : NULL;
        int64_t count = list ? list->rows.length / sizeof(uint32_t) : 0;
        for (int64_t from = 0; from < count; from += BATCH_ROWS)
            if (!fill_lane(sink, lane, worker->stashed, ITEMS(uint32_t, list->rows) + from,
                           MIN(count - from, BATCH_ROWS), err))
                return false;
        if (list)
            buffer_free(&list->rows);
    }
    return true;
}

static void *write_unwritten(void *data)
{
    Sink *sink = data;
    Lane lane = { 0 };
    g_auto(Error) err = { 0 };
    for (int at; (at = sink->next_unwritten++) < sink->unwritten.len;) {
        lane.partition = sink->unwritten.items[at];
        if (fill_from_stashes(sink, &lane, &err) && close_lane(sink, &lane, &err))
            continue;
        sink->next_unwritten = sink->unwritten.len;
        G_MUTEX_AUTO_LOCK(&sink->lock, locked);
        error_move(&sink->failure, &err);
    }
    drop_encoder(&lane);
    return NULL;
}

/* Lists each partition once, with the first worker that has rows of it. */
static void find_unwritten(Sink *sink)
{
    EACH (worker, sink->workers)
        for (guint i = 0; (*worker)->stash && i < stash_lists((*worker)->stash)->len; i++) {
            const StashedRows *list = stash_lists((*worker)->stash)->pdata[i];
            bool is_first = list->rows.length;
            for (Worker **other = sink->workers.items; is_first && other < worker; other++)
                is_first = !(*other)->stash || !stash_find((*other)->stash, &list->key);
            if (is_first)
                PUSH(sink->arena, sink->unwritten, list->partition);
        }
}

static bool finish_stashes(Sink *sink, Error *err)
{
    close_stashes(sink);
    find_unwritten(sink);
    if (!sink->unwritten.len)
        return true;
    int threads = MIN(duck_threads(sink->write->binder->session->duck), MAX_STASH_WRITERS);
    threads_run("partitions", MIN(threads, sink->unwritten.len), write_unwritten, sink);
    if (!sink->failure.code)
        return true;
    error_move(err, &sink->failure);
    return false;
}

static bool start_partition(Worker *worker, const Batch *batch, int64_t row, Error *err)
{
    Sink *sink = worker->sink;
    g_mutex_lock(&sink->lock);
    worker->lanes->partition = partition_new(worker, batch, row, err);
    close_stashes(sink);
    g_mutex_unlock(&sink->lock);
    return worker->lanes->partition && fill_from_stashes(sink, worker->lanes, err);
}

static bool write_sorted(void *data, const Batch *batch, Error *err)
{
    Sink *sink = data;
    Worker *worker = sink->sorted;
    Lane *lane = worker->lanes;
    Batch columns;
    if (!file_columns(worker, batch, &columns, err))
        return false;
    for (uint32_t row = 0; row < batch->rows; row++) {
        make_key(worker, batch, row);
        bool is_new = !lane->partition || !has_key(lane->partition, &worker->key);
        if (is_new || sink->sorted_rows == sink->request->file_rows) {
            if (!fill_listed(sink, lane, &columns, err) || !close_lane(sink, lane, err))
                return false;
            sink->sorted_rows = 0;
        }
        sink->sorted_rows++;
        if (is_new && !start_partition(worker, batch, row, err))
            return false;
        buffer_append(&lane->rows, &row, sizeof row);
    }
    return fill_listed(sink, lane, &columns, err);
}

static Plan *sort_by_partition(Arena *arena, Plan *rows, Exprs partition, Exprs order)
{
    Plan *sorted = plan_above(arena, PLAN_SORT, rows);
    EACH (column, partition)
        PUSH(arena, sorted->order, expr_sort(arena, *column, false));
    PUSH_ALL(arena, sorted->order, order);
    return sorted;
}

static bool run_sorted(Sink *sink, Plan *plan, Error *err)
{
    sink->sorted = worker_new(sink);
    return exec_stream(sink->write->binder->session, plan, write_sorted, sink, err) &&
           close_lane(sink, sink->sorted->lanes, err);
}

static bool run_plan(Sink *sink, Error *err)
{
    Arena *arena = sink->write->arena;
    const SinkRequest *request = sink->request;
    Plan *rows = find_first_rows(arena, sink->write->binder->session, request->rows, err);
    if (!rows)
        return false;
    if (!request->order.len && !request->partition.len)
        sink->carried = carried_columns(arena, rows, request->columns);
    Exprs exprs = { 0 };
    for (int i = 0; i < request->columns.len; i++)
        if (!is_carried(sink, i))
            PUSH(arena, exprs, request->columns.items[i]);
    if (request->arrival)
        PUSH(arena, exprs, request->arrival);
    if (sink->carried) {
        rows = sink->carried->rows;
        PUSH(arena, exprs, expr_column(arena, sink->carried->address));
    }
    PUSH_ALL(arena, exprs, request->partition);
    Names names = { 0 };
    EACH (expr, exprs)
        PUSH(arena, names, "");
    if (request->order.len) {
        Plan *sorted = sort_by_partition(arena, rows, request->partition, request->order);
        return run_sorted(sink, plan_project(arena, sorted, exprs, names), err);
    }
    Plan *plan = plan_project(arena, rows, exprs, names);
    if (request->in_order)
        return run_sorted(sink, plan, err);
    exprs = expr_columns(arena, plan->outputs);
    plan = plan_observe(arena, plan, exprs, NEW(arena, Observer, write_direct, sink));
    Exprs partition = { exprs.items + exprs.len - request->partition.len, request->partition.len };
    if (partition.len)
        return run_sorted(sink, sort_by_partition(arena, plan, partition, (Exprs){ 0 }), err);
    PUSH(sink->arena, sink->direct, NEW_ARRAY(sink->arena, Partition, 1));
    return exec_drain(sink->write->binder->session, plan, err);
}

static bool finish_direct(Sink *sink, Error *err)
{
    for (int i = 0; i < sink->direct.len; i++) {
        EACH (worker, sink->workers)
            if (!carry_owed(*worker, err) || !flush_lane(sink, &(*worker)->lanes[i], err))
                return false;
        if (!retire_file(sink, sink->direct.items[i], sink->direct.items[i]->file, err))
            return false;
    }
    return true;
}

bool sink_run(TableWrite *write, const SinkRequest *request, SinkFiles *files, Error *err)
{
    if (remote_runs(write->binder->session, request->rows))
        return sink_run_remotely(write, request, files, err);
    Arena *arena = write->arena;
    Fields fields = VEC_COPY(arena, request->schema->fields);
    if (request->arrival)
        PUSH(arena, fields, delta_arrival_field(fields));
    const PartFormat *format =
        request->format ?: part_format_parquet(arena, type_struct(arena, fields), err);
    if (!format)
        return false;
    Sink sink = {
        .write = write,
        .request = request,
        .format = format,
        .width = fields.len,
        .max_direct = CLAMP(MAX_DIRECT_COLUMNS / fields.len, 1, MAX_DIRECT_PARTITIONS),
        .arena = arena_child(arena),
        .open_files = g_hash_table_new_full(NULL, NULL, free_open_file, NULL),
    };
    g_mutex_init(&sink.lock);
    if (request->partition.len) {
        sink.syncs = sync_group_new(arena, write->change->base->location);
        sink.stash_room = MIN(duck_memory_limit(write->binder->session->duck) / 2, MAX_STASH_BYTES);
    }
    bool ok = run_plan(&sink, err) && finish_direct(&sink, err) && finish_stashes(&sink, err) &&
              (!sink.syncs || sync_group_finish(sink.syncs, err));
    EACH (worker, sink.workers)
        release_worker(*worker);
    g_hash_table_unref(sink.open_files);
    g_mutex_clear(&sink.lock);
    *files = VEC_COPY(arena, sink.files);
    return ok;
}
