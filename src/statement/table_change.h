/* statement/table_change.h: what the statements that change a table's definition share.
 * Private to statement/. */
#pragma once
#include "delta/transaction.h"
#include "sql/table_change.h"
#include "statement/execution.h"

/* An ALTER TABLE in the making. */
typedef struct Alteration {
    Execution *run;
    const Target *target;
    DeltaMetadata metadata; /* starts as the table's */
    const char *operation;
    Options parameters; /* for the history */
    bool read_rows;     /* the change holds only for the rows that the table has now */
    /* The class to fail with if a row breaks the new metadata; NULL if none can. */
    const char *violation;
} Alteration;

typedef bool Alterer(Alteration *alteration, Error *err);

Alterer add_columns, alter_columns, drop_columns; /* columns.c */

/* A bound scan of the table with the new metadata. */
[[nodiscard]] Plan *alteration_scan(const Alteration *alteration, Error *err);

[[nodiscard]] bool restore_table(Execution *run, const Target *target, Error *err); /* restore.c */
