#include "spark/staging.h"

#include "duck/duck.h"
#include "parquet/writer.h"
#include "source/chunks.h"
#include "source/scan.h"

typedef struct Staging {
    const Duck *duck;
    FileScan *scan;
    LandingFiles files;
    const int64_t *first_arrivals;
    const ParquetLayout *layout;
    ParquetFile *file;
    _Atomic bool has_failed;
} Staging;

typedef struct Stager {
    Staging *staging;
    GThread *thread;
    Error err;
} Stager;

/* The last file that starts at or before the arrival. */
static int find_file(LandingFiles files, int64_t arrival)
{
    int low = 0;
    for (int high = files.len; high - low > 1;) {
        int middle = (low + high) / 2;
        *(files.items[middle].first_arrival <= arrival ? &low : &high) = middle;
    }
    return low;
}

static void renumber(const Staging *staging, const Batch *batch)
{
    int64_t *arrivals = batch->columns[batch->width - 1].values;
    for (int64_t row = 0; row < batch->rows; row++) {
        int file = find_file(staging->files, arrivals[row]);
        arrivals[row] += staging->first_arrivals[file] - staging->files.items[file].first_arrival;
    }
}

static bool stage_batches(Staging *staging, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    ParquetEncoder *encoder = parquet_encoder_new(arena, staging->layout);
    void *local = NULL;
    while (!staging->has_failed) {
        const Batch *batch;
        if (!duck_check_cancelled(staging->duck, err) ||
            !file_scan_next(staging->scan, arena, &local, &batch, err))
            return false;
        if (!batch)
            return parquet_flush(staging->file, encoder, err);
        renumber(staging, batch);
        parquet_encode(encoder, batch, NULL, batch->rows);
        if (parquet_encoder_is_full(encoder) && !parquet_flush(staging->file, encoder, err))
            return false;
    }
    return true;
}

static void *run_stager(void *data)
{
    Stager *stager = data;
    if (!stage_batches(stager->staging, &stager->err))
        stager->staging->has_failed = true;
    return NULL;
}

bool stage_files(const Session *session, FileSource *source, LandingFiles files,
                 const int64_t *first_arrivals, const Type *schema, const char *path, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    bool *wanted = memset(NEW_ARRAY(arena, bool, schema->fields.len), true, schema->fields.len);
    Staging staging = { session->duck, file_scan_start_of(arena, source, files, wanted), files,
                        first_arrivals, parquet_layout(arena, schema, err) };
    if (!staging.layout || !(staging.file = parquet_create(arena, staging.layout, path, err)))
        return false;
    int count = MIN(file_scan_useful_threads(source), duck_threads(session->duck));
    Stager *stagers = NEW_ARRAY(arena, Stager, count);
    for (int i = 0; i < count; i++) {
        stagers[i].staging = &staging;
        stagers[i].thread = g_thread_new("staging", run_stager, &stagers[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        g_thread_join(stagers[i].thread);
        if (stagers[i].err.code)
            error_move(err, &stagers[i].err);
    }
    return !staging.has_failed && parquet_finish(arena, staging.file, err);
}
