/* Row groups are taken in order, so the one that a thread waits for is always in another's hands.
 */
#include "parquet/thin.h"

#include "base/threads.h"
#include "parquet/carry.h"

typedef struct Output {
    Thinning *request;
    Arena *arena;
    const ParquetLayout *layout;
    ParquetFile *file;
    int flushed; /* groups */
} Output;

typedef struct Work {
    GMutex lock; /* over the rest, and each output's `flushed` */
    GCond advanced;
    Output *next, *end;
    int next_group;
    Error *err;
} Work;

bool parquet_can_thin(const ParquetFooter *file, const Type *schema)
{
    EACH (field, schema->fields) {
        const StoredColumn *column = file->is_ours ? parquet_find_column(file, field->name) : NULL;
        if (!column || type_is_nested(field->type) || type_is_encoded(field->type) ||
            !parquet_can_read(column, field->type))
            return false;
    }
    return file->groups.len;
}

static Output *take_group(Work *work, int *group)
{
    G_MUTEX_AUTO_LOCK(&work->lock, locked);
    Output *output = work->next;
    if (output == work->end || work->err->code)
        return NULL;
    *group = work->next_group++;
    if (work->next_group == output->request->from->groups.len) {
        work->next++;
        work->next_group = 0;
    }
    return output;
}

static int64_t list_kept(const RowGroup *group, const roaring64_bitmap_t *removed, uint32_t *rows)
{
    roaring64_iterator_t *gone = roaring64_iterator_create(removed);
    bool has_more = roaring64_iterator_move_equalorlarger(gone, group->first_row);
    int64_t count = 0;
    for (int64_t row = 0; row < group->rows; row++) {
        int64_t end =
            has_more ? (int64_t)roaring64_iterator_value(gone) - group->first_row : group->rows;
        for (end = MIN(end, group->rows); row < end; row++)
            rows[count++] = row;
        has_more = has_more && roaring64_iterator_advance(gone);
    }
    roaring64_iterator_free(gone);
    return count;
}

static bool await_turn(Work *work, const Output *output, int group)
{
    G_MUTEX_AUTO_LOCK(&work->lock, locked);
    while (output->flushed < group && !work->err->code)
        g_cond_wait(&work->advanced, &work->lock);
    return !work->err->code;
}

static bool flush_group(Output *output, int group, ParquetEncoder *encoder, Error *err)
{
    Thinning *request = output->request;
    if (!group && !(output->file = parquet_create(output->arena, output->layout, request->to, err)))
        return false;
    return parquet_flush(output->file, encoder, err) &&
           (group < request->from->groups.len - 1 ||
            (request->summary = parquet_finish(output->arena, output->file, err)));
}

/* What a thread keeps for as long as its files have one layout. */
typedef struct Tools {
    const ParquetLayout *layout;
    ParquetEncoder *encoder;
    Carrier *carrier;
    Batch *no_columns;
} Tools;

static void *thin_groups(void *data)
{
    Work *work = data;
    g_autoptr(Arena) arena = arena_new();
    g_autofree uint32_t *rows = NULL;
    Tools tools = { 0 };
    int position;
    for (Output *output; (output = take_group(work, &position));) {
        const Thinning *request = output->request;
        if (tools.layout != output->layout) {
            arena_reset(arena);
            tools = (Tools){ output->layout, parquet_encoder_new(arena, output->layout) };
            tools.carrier =
                carrier_new(arena, tools.encoder, type_field_names(arena, request->schema));
            tools.no_columns = batch_new(arena, request->schema);
        }
        const RowGroup *group = &request->from->groups.items[position];
        rows = g_renew(uint32_t, rows, group->rows + 1);
        int64_t count = list_kept(group, request->removed, rows);
        parquet_encode(tools.encoder, tools.no_columns, NULL, count);
        g_auto(Error) err = { 0 };
        bool done =
            (!count || carrier_fill(tools.carrier, request->from, group, rows, count, &err)) &&
            await_turn(work, output, position) &&
            flush_group(output, position, tools.encoder, &err);
        G_MUTEX_AUTO_LOCK(&work->lock, locked);
        output->flushed += done;
        if (err.code && !work->err->code)
            error_move(work->err, &err);
        g_cond_broadcast(&work->advanced);
    }
    return NULL;
}

bool parquet_thin(Arena *arena, Thinnings files, int threads, Error *err)
{
    Output *outputs = NEW_ARRAY(arena, Output, files.len + 1);
    for (int i = 0; i < files.len; i++) {
        Thinning *file = files.items[i];
        bool is_alike = i && file->schema == files.items[i - 1]->schema;
        outputs[i] =
            (Output){ file, arena_child(arena),
                      is_alike ? outputs[i - 1].layout : parquet_layout(arena, file->schema, err) };
        if (!outputs[i].layout)
            return false;
    }
    Work work = { .next = outputs, .end = outputs + files.len, .err = err };
    g_mutex_init(&work.lock);
    g_cond_init(&work.advanced);
    threads_run("thinning", files.len ? threads : 1, thin_groups, &work);
    g_cond_clear(&work.advanced);
    g_mutex_clear(&work.lock);
    return !err->code;
}
