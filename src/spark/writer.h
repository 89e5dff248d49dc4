/* spark/writer.h: writes a bound plan as Spark SQL.
 * Every attribute is the column c<id>, and every expression has in Spark the type that binding gave
 * it, so Spark coerces nothing. The same walk, without a client, is the check. */
#pragma once
#include "spark/check.h"
#include "spark/client.h"
#include "spark/text.h"

typedef struct SqlWriter {
    Arena *arena; /* lives until the query has run */
    Session *session;
    SparkClient *client; /* NULL to check only */
    const char *scratch;
    Error *err; /* set by the first failure; writing goes on, and the caller checks at the end */
    SparkFindings findings;
    SparkQuery query;

    const Plan *root;
    Names parts;       /* of the query's WITH */
    int plan_depth;    /* since the last of those */
    int enclosures;    /* round the node, whose columns or CTEs it may read */
    int operand_depth; /* of the expression */
} SqlWriter;

/* Sets out->query to the plan's rows, and returns their schema, which has the query's names. */
const Type *write_query(SqlWriter *out, const Plan *plan);
/* What may follow FROM: a table with a column for each output, and maybe others. */
const char *write_relation(SqlWriter *out, const Plan *plan);
/* A SELECT of just the outputs. */
const char *write_outputs(SqlWriter *out, const Plan *plan, Attributes names);
const char *write_scan(SqlWriter *out, const Plan *plan);

/* Safe as an operand. Also writes an EXPR_SORT. */
const char *write_expr(SqlWriter *out, const Expr *expr);
Names write_each(SqlWriter *out, Exprs exprs);
const char *write_list(SqlWriter *out, Exprs exprs); /* with commas between */
const char *write_column(const SqlWriter *out, const Attribute *attribute);
const char *write_call(SqlWriter *out, const Expr *call);
/* For a call with CALL_AGGREGATE or a window. */
const char *write_aggregate(SqlWriter *out, const Expr *call);
/* For a call that finishes an aggregate from its parts; NULL for any other. */
const char *write_finish(SqlWriter *out, const Expr *call, Names args);

/* $1 to $9 stand for the values, and $* for all of them with commas. */
const char *write_template(const SqlWriter *out, const char *template, Names values);
#define FILL(out, template, ...)                                                                   \
    write_template(out, template, VEC_OF((out)->arena, Names, __VA_ARGS__))
#define SQL(out, ...) arena_printf((out)->arena, __VA_ARGS__)

/* The first name of the call's row in the function table, or of the row that binding made up. */
const char *call_row_name(const SqlWriter *out, const Expr *call);
/* An expression that fails the query with one of our errors; `message` is SQL. */
const char *write_failure(const SqlWriter *out, const char *class, const char *message);
/* A cast that fails on a value that does not fit, in any ANSI mode. */
const char *write_strict_cast(const SqlWriter *out, const char *value, const Type *type);
/* Between a time or an interval, and the BIGINT that we keep it as. */
const char *write_as_integer(const SqlWriter *out, const char *value, const Type *type);
const char *write_from_integer(const SqlWriter *out, const char *value, const Type *type);

/* Notes a finding. The first returns some SQL, so that writing can go on. */
const char *write_refusal(SqlWriter *out, Span span, const char *what, const char *why);
void write_difference(SqlWriter *out, Span span, const char *what, const char *why);
