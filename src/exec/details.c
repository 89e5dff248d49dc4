/* The observer is wrapped in another, whose details are the computed ones and then the address. */
#include "exec/details.h"

typedef struct Fetch {
    const Observer *observer;
    const ParquetFooter **footers;
    const Type *schema; /* of the details */
    Names names;
    int width;   /* of a batch without details */
    GMutex lock; /* over the arena */
    Arena *arena;
} Fetch;

/* One thread's. */
typedef struct Fetcher {
    void *local;
    Arena *file_memory;
    const RowGroup *group;
    ColumnReader **readers;
    Batch *fetched;
    Column *columns;
} Fetcher;

static Fetcher *fetcher_new(Fetch *fetch)
{
    G_MUTEX_AUTO_LOCK(&fetch->lock, locked);
    Arena *arena = arena_child(fetch->arena);
    Fetcher *fetcher = NEW(arena, Fetcher, .file_memory = arena_child(arena),
                           .readers = NEW_ARRAY(arena, ColumnReader *, fetch->names.len),
                           .fetched = batch_new(arena, fetch->schema),
                           .columns = NEW_ARRAY(arena, Column, fetch->width + fetch->names.len));
    for (int i = 0; i < fetch->names.len; i++)
        if (fetch->names.items[i])
            fetcher->readers[i] = column_reader_new(arena, fetch->schema->fields.items[i].type);
    return fetcher;
}

static bool start_group(const Fetch *fetch, Fetcher *fetcher, const ParquetFooter *footer,
                        const RowGroup *group, Error *err)
{
    arena_reset(fetcher->file_memory);
    StoreReader *file = store_open(fetcher->file_memory, footer->path, err);
    fetcher->group = file ? group : NULL;
    for (int i = 0; file && i < fetch->names.len; i++)
        if (fetcher->readers[i])
            column_reader_start(fetcher->readers[i], file, group,
                                parquet_find_column(footer, fetch->names.items[i]), group->rows);
    return file;
}

/* Fetches the rows, from the first on, that rise within one row group. Their number, or 0. */
static int fetch_run(const Fetch *fetch, Fetcher *fetcher, const int64_t *addresses, int most,
                     Error *err)
{
    int file = address_file(addresses[0]), count = 0;
    const RowGroup *group = parquet_find_group(fetch->footers[file], address_row(addresses[0]));
    if (group != fetcher->group && !start_group(fetch, fetcher, fetch->footers[file], group, err))
        return 0;
    int64_t first = row_address(file, group->first_row);
    uint32_t rows[BATCH_ROWS];
    do
        rows[count] = addresses[count] - first;
    while (++count < most && addresses[count] > addresses[count - 1] &&
           addresses[count] - first < group->rows);
    for (int i = 0; i < fetch->names.len; i++) {
        Column taken;
        if (!fetcher->readers[i])
            continue;
        if (!column_reader_take(fetcher->readers[i], rows, count, &taken, err))
            return 0;
        column_append_all(&fetcher->fetched->columns[i], &taken, count);
    }
    return count;
}

static bool see_with_details(void *data, void **local, const Batch *batch, bool *keep, Error *err)
{
    Fetch *fetch = data;
    Fetcher *fetcher = *local ? *local : (*local = fetcher_new(fetch));
    const Observer *observer = fetch->observer;
    if (batch->width == fetch->width)
        return observer->see(observer->data, &fetcher->local, batch, keep, err);
    const int64_t *addresses = batch->columns[batch->width - 1].values;
    batch_clear(fetcher->fetched);
    for (int done = 0, count; done < batch->rows; done += count)
        if (!(count = fetch_run(fetch, fetcher, addresses + done, batch->rows - done, err)))
            return false;
    Batch whole = { batch->rows, fetch->width + fetch->names.len, fetcher->columns };
    for (int i = 0, given = 0; i < whole.width; i++)
        whole.columns[i] = i >= fetch->width && fetcher->readers[i - fetch->width]
                               ? fetcher->fetched->columns[i - fetch->width]
                               : batch->columns[given++];
    return observer->see(observer->data, &fetcher->local, &whole, keep, err);
}

void details_fetch_by_address(Arena *arena, Plan *observing, const Carried *carried, Names names)
{
    int width = observing->exprs.len - 1 - names.len;
    Exprs exprs = VEC_COPY(arena, ((Exprs){ observing->exprs.items, width }));
    Fields fields = { 0 };
    for (int i = 0; i < names.len; i++) {
        Expr *detail = observing->exprs.items[width + i];
        PUSH(arena, fields, (Field){ "", detail->type });
        if (!names.items[i])
            PUSH(arena, exprs, detail);
    }
    PUSH(arena, exprs, expr_column(arena, carried->address));
    Fetch *fetch = NEW(arena, Fetch, observing->observer, carried->footers,
                       type_struct(arena, fields), names, width, .arena = arena_child(arena));
    observing->observer = NEW(arena, Observer, see_with_details, fetch, exprs.len - width);
    PUSH(arena, exprs, LAST(observing->exprs));
    observing->exprs = exprs;
}
