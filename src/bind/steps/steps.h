/* bind/steps/steps.h: how the files that bind a DataFrame's methods call each other. */
#pragma once
#include "bind/clauses.h"
#include "plan/step.h"

/* Binds a step whose first input is bound. */
typedef Plan *StepBinder(Binder *binder, const Plan *step, Plan *input, Error *err);

StepBinder step_rows, step_select, step_with_columns, step_drop, step_rename, step_to_names,
    step_to_schema, step_filter, step_sort, step_deduplicate, step_sample, step_aggregate,
    step_pivot, step_unpivot, step_transpose, step_union_by_name, step_fill, step_drop_missing,
    step_replace, step_summary;

/* The expressions with stars spelled out, and each under the name that a DataFrame gives it. */
[[nodiscard]] bool step_name_items(Binder *binder, const Plan *input, Exprs written, Exprs *items,
                                   Error *err);

/* Binds a SELECT of the items over the input. */
[[nodiscard]] Plan *step_project(Binder *binder, Plan *input, Exprs items, Error *err);
/* The columns that names stand for; all of the input's if there are no names. */
[[nodiscard]] bool step_columns(Binder *binder, const Plan *input, Exprs names, Exprs *columns,
                                Error *err);

/* The input whose columns a bound node could pass on if it were asked to, or NULL. */
Plan *step_passing_input(const Plan *plan);
/* Whether no row of a bound plan comes from a file or a table. */
bool step_is_local(const Plan *plan);
/* Appends the sort keys that give the order of a bound plan's rows, as far as it has one, and
 * returns the plan with those keys among its columns. */
Plan *step_expose_order(Arena *arena, Plan *plan, Exprs *order);

/* A hidden BIGINT by which a row is known in every run of a query, on any number of threads. Random
 * values and monotonically_increasing_id() follow from it where their input has one. */
#define ROW_NUMBER_NAME "row number"
/* Adds that column. If `counts`, it goes up from 0 in the rows' order, which takes a sort. */
[[nodiscard]] Plan *step_identify_rows(Binder *binder, Plan *input, bool counts, Error *err);

/* An unbound cast of a bound value, in which the fields of structs are matched by name and those
 * that are missing are NULL. */
Expr *step_reshape(Binder *binder, Expr *value, const Type *type, CastMode mode);

/* The SELECT block for a STEP_AGGREGATE. */
[[nodiscard]] Plan *step_grouped_select(Binder *binder, const Plan *step, Plan *input, Error *err);
