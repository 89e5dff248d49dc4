/* write/sink.h: runs a plan into files, a series of them for each partition.
 * Every thread encodes row groups of its own and adds them to files that all share. */
#pragma once
#include "write/part_format.h"
#include "write/table_write.h"

typedef struct SinkFile {
    const char *name; /* from the table's folder */
    Options partition_values;
    int part; /* of a side file */
    const ParquetSummary *summary;
    bool has_arrival;
    int64_t arrival_min, arrival_max;
} SinkFile;
typedef VEC(SinkFile) SinkFiles;

typedef struct SinkRequest {
    Plan *rows;
    const Type *schema;   /* of the files, less the arrival column */
    Exprs columns;        /* one for each of its fields */
    Expr *arrival;        /* or NULL */
    int64_t arrival_base; /* added to it */
    Exprs partition;      /* the table's partition columns; for side files, a part; or none */
    const char *prefix;   /* of the names of side files; NULL for data files */
    const char *folder;   /* ends with a slash, and goes before the names of data files; or NULL */
    bool numbers_rows;    /* in the order of writing, in place of the value of `arrival` */
    Exprs order;          /* EXPR_SORT over `rows`, which the files are to follow; or none */
    int64_t file_bytes;   /* or 0 for the usual size */
    /* For plain files: */
    const PartFormat *format; /* NULL for Parquet */
    const char *part_id;      /* goes into their names */
    bool in_order;            /* they follow the order of `rows`, also where `order` is empty */
    int64_t file_rows;        /* the most that one may hold, if above 0; needs `in_order` */
} SinkRequest;

/* The files are durable, and none is empty. */
[[nodiscard]] bool sink_run(TableWrite *write, const SinkRequest *request, SinkFiles *files,
                            Error *err);

/* sink_remote.c: the same for a plan that goes to a cluster. */
[[nodiscard]] bool sink_run_remotely(TableWrite *write, const SinkRequest *request,
                                     SinkFiles *files, Error *err);

/* A new name for a data or side file, from the table's folder. */
const char *sink_file_name(Arena *arena, const SinkRequest *request, Options partition_values);
/* A finished file, with all but its name and partition. */
SinkFile sink_file_describe(const SinkRequest *request, const ParquetSummary *summary);

/* The name of a partition's plain file with that number, without its folders. */
char *sink_part_name(Arena *arena, const SinkRequest *request, int number);
