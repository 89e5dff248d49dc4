/* statement/edit.h: what the statements that change rows share: the table, a write to it, and a
 * scan for their expressions to name. Private to statement/. */
#pragma once
#include "sql/row_change.h"
#include "statement/execution.h"
#include "write/write.h"

typedef struct Edit {
    Execution *run;
    Arena *arena;
    Binder *binder;
    const RowChange *change;
    const Target *target;
    Names qualifier; /* the table's alias, or its name */
    bool evolves;    /* by the statement's own words or by the session's setting */
    int64_t started;
    bool is_repeat; /* by commit_is_repeat(), so the statement must do nothing */

    /* From edit_begin(): */
    const Type *schema;
    TableWrite *write;
    Plan *scan;
    Attribute *address; /* a hidden column of the scan */

    /* For lineage, from edit_note_rows(): */
    struct Provenance *written;
    bool replaces_all;

    Options parameters, metrics; /* for the history */
} Edit;

/* Refuses a view, and a table that its pipeline keeps from this statement. */
[[nodiscard]] Edit *edit_open(Execution *run, Error *err);
/* `schema` is the table's, or one that adds to it. */
[[nodiscard]] bool edit_begin(Edit *edit, const Type *schema, Error *err);

/* The addresses of the scan's rows for which a bound condition holds; NULL is true. The commit
 * comes to depend on them. */
Plan *edit_addresses_where(Edit *edit, Expr *condition);
/* write_fetch(), with the scan's own attributes for the table's columns. */
[[nodiscard]] Plan *edit_fetch(Edit *edit, Plan *addresses, Error *err);
/* Whether a bound plan reads the table. */
bool edit_is_read_by(const Edit *edit, const Plan *plan);

/* Notes the lineage of rows that are written, whose outputs have the names of the columns. */
void edit_note_rows(Edit *edit, const Plan *rows);
/* The same for the values of assignments_bind(), over that input. */
void edit_note_values(Edit *edit, Plan *input, Exprs values);
/* The `predicate` parameter, from the statement's condition. */
void edit_note_predicate(Edit *edit);
void edit_note_metric(Edit *edit, const char *name, int64_t value);
/* Commits, unless nothing has changed. Metrics must have been noted after write_settle(). */
[[nodiscard]] bool edit_commit(Edit *edit, const char *operation, Error *err);
/* The statement's result: one row with a count for each of the `columns`, a schema in text. */
void edit_report(Edit *edit, const char *columns, const int64_t *counts);

/* assignment.c */

/* An assignment's path without the table's name or alias. */
Names assignment_path(const Edit *edit, const Type *schema, Names path);

/* The new value of each of the table's columns, bound over `input`, which has the scan's columns.
 * It is NULL for a generated column that is to be computed anew. Empty on error. */
Exprs assignments_bind(Edit *edit, const Plan *input, Assignments assignments, Error *err);
/* What write_update() takes. `rows` has the columns of `fetched` and any that `values` need. */
[[nodiscard]] Plan *assignments_apply(Edit *edit, Exprs values, const Plan *fetched, Plan *rows,
                                      Error *err);
/* New rows for the table, one for each of `rows`, with the values that are listed. */
[[nodiscard]] Plan *assignments_insert(Edit *edit, Plan *rows, Assignments assignments, Span span,
                                       Error *err);

/* merge.c */
[[nodiscard]] bool edit_merge(Edit *edit, Error *err);

/* merge_schema.c */

/* The schema that a MERGE with schema evolution gives the table. */
const Type *merge_evolved_schema(const Edit *edit, const Type *source);
/* The clause's assignments, with a star spelled out. */
[[nodiscard]] bool merge_assignments(const Edit *edit, const MergeClause *clause,
                                     const Plan *source, Assignments *assignments, Error *err);
