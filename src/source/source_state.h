/* source/source_state.h: the inside of a FileSource, for the files that open and scan one. */
#pragma once
#include "source/infer.h"
#include "source/parquet_files.h"
#include "source/rows.h"

#include <roaring/roaring64.h>

struct FileSource {
    Arena *arena;
    FileRequest request;
    ReadOptions *options;
    Listing listing;
    LandingFiles all_files;         /* of the listing, with those that are set aside */
    LandingFiles files;             /* to read */
    const ParquetOutline *outlines; /* of those, if they are Parquet */

    struct json_object *memory;
    const Type *kept; /* the schema of the last run, unless one is given */
    Names partitions;
    Inference inference; /* `seen` is NULL if none was needed */
    const Type *schema;
    const ColumnRole *roles;
    struct KeptNote *note; /* see source/plain.h */

    /* Scans change these: */
    int64_t bytes_read, rows_read;
    int outgrown, rejects_noticed;
    GMutex reject_lock;
    GString **line_maps; /* of the files to read; NULL until source_number_rows() */
    Arena *map_arena;
    SkipListener listener;
    roaring64_bitmap_t *rejected; /* by place */
    RejectHandler *on_reject;
    void *reject_data;
};

/* One that has yet to find its options, files and schema. */
FileSource *source_new(Arena *arena, const FileRequest *request, struct json_object *memory);

/* Gives it its format and schema, once it has its files. A flow's schema may be a guess. */
[[nodiscard]] bool source_settle(FileSource *source, bool for_flow, Error *err);
/* The RowRules.reject of a source, which passes each record on once. */
void source_reject(void *data, int64_t place, const RejectedRecord *record);
/* What a scan must check and do. */
RowRules source_rules(FileSource *source, const bool *wanted);
