/* exec/variance.h: variance and covariance by Spark's steps, and so with its last digits. */
#pragma once
#include "duck/duck.h"

typedef struct VarianceKind {
    bool is_sample; /* else of a population */
    bool is_pair;   /* a covariance, of two arguments */
} VarianceKind;

/* A DuckDefinition of an aggregate of doubles, whose data is a VarianceKind. */
void variance_define(duckdb_connection connection, const char *name, const void *data);
