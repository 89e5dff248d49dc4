/* write/side.h: rows that belong to a flow's state and not to its table, in Parquet files under
 * <table>/_lochan/<flow>/. Like data files, they are deleted unless the write commits.
 * A side file is known by its path from the table's folder, which is all that a state need keep. */
#pragma once
#include "write/write.h"

/* Runs the bound plan and appends the paths of the files made, if any, to *files. Outputs need
 * distinct names. Arrival is kept, above that of every file in `earlier`. `count` may be NULL. */
[[nodiscard]] bool side_write(TableWrite *write, const char *flow, Plan *rows, Names earlier,
                              Names *files, int64_t *count, Error *err);

/* The same into files[part], where `part` is a bound integer over the rows. */
[[nodiscard]] bool side_split(TableWrite *write, const char *flow, Plan *rows, Expr *part,
                              Names *files, Error *err);

/* A side file in some other format, whose path ends with `suffix` and is put in *name. */
[[nodiscard]] struct StoreWriter *side_create(TableWrite *write, const char *flow,
                                              const char *suffix, const char **name, Error *err);

/* A bound scan, with arrival, of side files of the table whose folder is `root`. Columns are
 * matched by name, and those that a file lacks are NULL. The list may be empty. */
[[nodiscard]] Plan *side_scan(Binder *binder, const char *root, const Type *schema, Names files,
                              Error *err);

/* The rows that the files hold, from their names. */
int64_t side_row_count(Arena *arena, Names files);

/* Those of the files that are due to be merged into one: usually none. Merging just these keeps the
 * number of files, and how often a row is copied, near the logarithm of the number of writes. */
Names side_due(Arena *arena, Names files);
/* Merges the files that side_due() names, keeping their rows and arrival, and replaces *files by a
 * new list. Call it before each state_save(); it costs nothing unless a merge is due. */
[[nodiscard]] bool side_compact(TableWrite *write, const char *flow, const Type *schema,
                                Names *files, Error *err);

/* Collects the rows that a flow drops. */
typedef struct RejectedRows RejectedRows;

typedef struct RejectedRow {
    const char *reason;
    const char *file; /* NULL if unknown */
    int64_t line;     /* 0 if unknown */
    const char *record;
    size_t record_length; /* bytes that are not UTF-8 are replaced */
    bool has_number;
    int64_t number; /* of its input: see refresh/mend/origins.h */
    int64_t time;   /* of a row that was rejected before, else 0 */
} RejectedRow;

/* As they are stored: time timestamp, flow string, reason string, file string, line bigint, record
 * string and origin bigint, which is the number. */
const Type *rejected_schema(Arena *arena);
/* A row of a batch of that schema. */
RejectedRow rejected_row_at(Arena *arena, const Batch *batch, int64_t row);
/* side_scan() of such files, without their last column. */
[[nodiscard]] Plan *rejected_scan(Binder *binder, const char *root, Names files, Error *err);

/* Makes no file until a row comes. `time` is in microseconds. */
RejectedRows *rejected_begin(TableWrite *write, const char *flow, int64_t time);
/* From now on a record from a file that mentions one of these is left out, and any other has the
 * mention redacted. `erased` may be NULL. */
struct Fingerprints;
void rejected_keep_out(RejectedRows *rejected, const struct Fingerprints *erased);
/* Thread-safe. Does nothing if `rejected` is NULL. */
[[nodiscard]] bool rejected_add(RejectedRows *rejected, const RejectedRow *row, Error *err);
/* Many rows at once: those of a bound plan whose outputs are the reason and the record. */
[[nodiscard]] bool rejected_add_all(RejectedRows *rejected, Plan *rows, Error *err);
/* If there were rows, appends the path of their file to *files, which lists the flow's earlier
 * files of rejected rows; those may be merged meanwhile. `count` may be NULL. */
[[nodiscard]] bool rejected_finish(RejectedRows *rejected, Names *files, int64_t *count,
                                   Error *err);
