/* spark/staging.c: each thread parses chunks, and encodes its own row groups. */
#include "spark/staging.h"

#include "base/threads.h"
#include "duck/duck.h"
#include "parquet/writer.h"
#include "source/chunks.h"
#include "source/scan.h"

#include <stdatomic.h>

typedef struct Staging {
    const Duck *duck;
    FileScan *scan;
    LandingFiles files;
    const int64_t *first_arrivals;
    const ParquetLayout *layout;
    ParquetFile *file;
    _Atomic bool has_failed;
    Error *err; /* of the first thread that fails */
} Staging;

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
    Staging *staging = data;
    g_auto(Error) err = { 0 };
    if (!stage_batches(staging, &err) && !atomic_exchange(&staging->has_failed, true))
        error_move(staging->err, &err);
    return NULL;
}

bool stage_files(const Session *session, FileSource *source, LandingFiles files,
                 const int64_t *first_arrivals, const Type *schema, const char *path, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    bool *wanted = memset(NEW_ARRAY(arena, bool, schema->fields.len), true, schema->fields.len);
    Staging staging = { session->duck,
                        file_scan_start_of(arena, source, files, wanted),
                        files,
                        first_arrivals,
                        parquet_layout(arena, schema, err),
                        .err = err };
    if (!staging.layout || !(staging.file = parquet_create(arena, staging.layout, path, err)))
        return false;
    threads_run("staging", MIN(file_scan_useful_threads(source), duck_threads(session->duck)),
                run_stager, &staging);
    return !staging.has_failed && parquet_finish(arena, staging.file, err);
}
