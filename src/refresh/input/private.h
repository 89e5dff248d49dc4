/* refresh/input/private.h: the inside of Inputs, for the files of this folder. */
#pragma once
#include "refresh/input/inputs.h"
#include "refresh/input/kafka.h"

typedef struct FileInput {
    const char *path, *options;
    bool streaming, skips_existing;
    FileSource *source;
    json_object *entry; /* in `file_entries`, for a stream */
} FileInput;

struct Inputs {
    Arena *arena;
    const Flow *flow;
    json_object *previous;
    json_object *file_entries;
    VEC(FileInput) files;
    KafkaInputs kafka;
    json_object *replayed; /* or NULL */
    const char *unversioned;
    bool infers_fully, misassigned;
    bool has_more, upstream_has_more, is_far_behind, awaits_backfill;
    const char *backfilled;
    int64_t table_rows; /* that the streams of tables and rate sources give */
    RejectedRows *rejected;
    Error reject_error;
};

/* Whether the scan stands for a table that a check has not made. */
static inline bool scan_is_unmade(const Scan *scan)
{
    return !scan->snapshot && !scan->source && !scan->rows && !scan_reads_offsets(scan);
}

/* A few words on what the scan is to read, or NULL if that is nothing. */
const char *scan_news(Arena *arena, const Scan *scan);
