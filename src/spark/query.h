/* spark/query.h: what is sent to Spark: SQL, and the files and rows that it reads by name. */
#pragma once
#include "base/bytes.h"

typedef struct SparkInput {
    const char *name;
    Bytes arrow; /* rows, as an Arrow stream; or else files: */
    const char *format;
    Names paths; /* as the store has them */
    const Type *schema;
    Options options;
    Names columns; /* SQL over the schema's fields and `_metadata`, each with its AS */
} SparkInput;

typedef struct SparkQuery {
    const char *sql;
    VEC(SparkInput) inputs;
} SparkQuery;
