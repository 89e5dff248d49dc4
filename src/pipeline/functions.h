/* pipeline/functions.h: the table functions that show what pipelines did.
 *   event_log(TABLE(t)), event_log('pipeline name or id'): a pipeline's events
 *   rejected_rows(TABLE(t)), rejected_rows('t'): the rows that were kept out of a table */
#pragma once
#include "bind/binder.h"

/* The value for Binder.table_functions. */
TableFunctionHook pipeline_table_functions(void);

struct Pipeline;
/* The same inside a pipeline, whose tables need not be in the catalog. */
TableFunctionHook pipeline_own_table_functions(struct Pipeline *pipeline);
