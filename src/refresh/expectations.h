/* refresh/expectations.h: checks a batch's rows as they pass, counts them, and keeps those that it
 * drops. One Quality serves the flow's table and every view that the flow reads. */
#pragma once
#include "refresh/flow.h"
#include "write/side.h"

typedef struct Quality Quality;

/* `passed` is told of the rows that reach the table's own expectations, from any thread. */
typedef void RowsPassed(void *data, int64_t rows);
Quality *quality_new(Arena *arena, const Flow *flow, RowsPassed *passed, void *data);

/* The rows of a view, less those that its expectations drop. */
[[nodiscard]] Plan *quality_check_view(Quality *quality, Binder *binder, const char *view,
                                       Expectations expectations, Plan *rows, Error *err);
/* The same for the flow's table. Rows for which `exempt`, which may be NULL, is true pass every
 * rule. A rejected row is shown as `shown`, which are outputs of `rows`. */
[[nodiscard]] Plan *quality_check_table(Quality *quality, Binder *binder, Plan *rows, Expr *exempt,
                                        Attributes shown, Error *err);

/* For an observer that these made: a node with the same rows, which counts and keeps none. */
[[nodiscard]] Plan *quality_silence(Binder *binder, const Plan *check, Error *err);

/* The plan with rules that give each row that they drop its arrival plus `first` for a number,
 * wherever `is_numbered` holds for the rows that they see. */
Plan *quality_number_rows(Quality *quality, Plan *rows, int64_t first,
                          bool (*is_numbered)(const Plan *, void *data), void *data);
/* From now on a rule that would fail the flow only counts. */
void quality_relax(Quality *quality);

/* Every rule so far, for noticing edits. */
const char *quality_text(const Quality *quality);

/* Before the plans run: where dropped rows go. */
void quality_start(Quality *quality, RejectedRows *rejected);
/* Afterwards: sets the result's counts. */
void quality_report(const Quality *quality, FlowResult *result);

/* plan_observe of `exprs`, with the `shown` columns as the details of rows that are `faulty`. */
[[nodiscard]] Plan *observe_faults(Binder *binder, Plan *rows, Exprs exprs, Expr *faulty,
                                   Attributes shown, const Observer *observer, Error *err);

/* A row as rejected rows and errors show it: JSON, with its NULLs. */
void quality_append_row(GString *out, const Session *session, const Type *schema,
                        const Column *columns, int64_t row);
