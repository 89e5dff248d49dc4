/* exec/variance.h: a variance whose steps, and so whose last digits, are Spark's. */
#pragma once
#include "duck/duck.h"

/* Defines the aggregate `name`(DOUBLE), for a sample if *is_sample, else for a population. */
void variance_define(duckdb_connection connection, const char *name, const void *is_sample);
