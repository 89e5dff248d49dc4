/* parquet/duck_read.h: the DuckDB SQL that reads anybody's Parquet files as a wanted schema.
 * Fields are matched by name without regard to case, at any depth. Those that a file lacks are
 * NULL, and other types are cast. */
#pragma once
#include "base/type.h"

typedef struct ParquetRead {
    Names paths; /* at least one */
    const Type *schema;
    int64_t rows; /* an estimate for the planner, or 0 */
    /* If set, the schema's own fields are matched by field id; those inside them still by name. */
    int (*field_id)(const Field *field);
    bool hides_nan; /* a file's bounds may leave out NaN, as some writers' do */
} ParquetRead;

/* Appends the table function. Besides the fields, it has the columns file_index (a UBIGINT) and
 * file_row_number. */
void parquet_read_source(GString *sql, const ParquetRead *read);
/* Appends the value of a field, in the form that duck/duck.h gives its type. */
void parquet_read_field(GString *sql, const ParquetRead *read, int field);
/* Appends the paths as a list that DuckDB does not expand. */
void parquet_read_paths(GString *sql, Names paths);
