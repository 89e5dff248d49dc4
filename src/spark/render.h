/* spark/render.h: writes a bound plan as Spark SQL.
 * Every attribute is the column c<id>, and every expression has in Spark the type that binding gave
 * it, so Spark coerces nothing. The same walk, without a client, is the check. */
#pragma once
#include "spark/check.h"
#include "spark/client.h"
#include "spark/text.h"

typedef struct Renderer {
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
} Renderer;

/* Sets out->query to the plan's rows, and returns their schema, which has the query's names. */
const Type *render_query(Renderer *out, const Plan *plan);
/* What may follow FROM: a table with a column for each output, and maybe others. */
const char *render_relation(Renderer *out, const Plan *plan);
/* A SELECT of just the outputs. */
const char *render_outputs(Renderer *out, const Plan *plan, Attributes names);
const char *render_scan(Renderer *out, const Plan *plan);

/* Safe as an operand. Also writes an EXPR_SORT. */
const char *render_expr(Renderer *out, const Expr *expr);
Names render_each(Renderer *out, Exprs exprs);
const char *render_list(Renderer *out, Exprs exprs); /* with commas between */
const char *render_column(const Renderer *out, const Attribute *attribute);
const char *render_call(Renderer *out, const Expr *call);
/* For a call with CALL_AGGREGATE or a window. */
const char *render_aggregate(Renderer *out, const Expr *call);
/* For a call that finishes an aggregate from its parts; NULL for any other. */
const char *render_finish(Renderer *out, const Expr *call, Names args);

/* $1 to $9 stand for the values, and $* for all of them with commas. */
const char *render_template(const Renderer *out, const char *template, Names values);
#define FILL(out, template, ...)                                                                   \
    render_template(out, template, VEC_OF((out)->arena, Names, __VA_ARGS__))
#define SQL(out, ...) arena_printf((out)->arena, __VA_ARGS__)

/* The first name of the call's row in the function table, or of the row that binding made up. */
const char *call_row_name(const Renderer *out, const Expr *call);
/* An expression that fails the query with one of our errors; `message` is SQL. */
const char *render_failure(const Renderer *out, const char *class, const char *message);
/* A cast that fails on a value that does not fit, in any ANSI mode. */
const char *render_strict_cast(const Renderer *out, const char *value, const Type *type,
                               const char *class);
/* Between a time or an interval, and the BIGINT that we keep it as. */
const char *render_as_integer(const Renderer *out, const char *value, const Type *type);
const char *render_from_integer(const Renderer *out, const char *value, const Type *type);

/* Notes a finding. The first returns some SQL, so that writing can go on. */
const char *render_refusal(Renderer *out, Span span, const char *what, const char *why);
void render_difference(Renderer *out, Span span, const char *what, const char *why);
