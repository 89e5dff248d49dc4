/* sql/postgres_forms.h: where the grammar turns aside for PostgreSQL's forms, if Parser.postgres is
 * set. Those that may give NULL do so when the cursor is at none of theirs. */
#pragma once
#include "sql/parser.h"
#include "sql/postgres.h"

/* Ready to read the text, which must be valid UTF-8. */
Parser postgres_begin(Arena *arena, const char *text, Exprs parameters, Error *err);

/* $1, ARRAY[...], TIMESTAMPTZ '...' and functions without brackets; or NULL. */
Expr *postgres_operand(Parser *p);
/* Reads the type of a cast. TIMESTAMP means PostgreSQL's after `::`, and else Spark's. */
Expr *postgres_cast(Parser *p, Expr *operand, CastMode mode, bool after_colons);
/* A type that Spark has no such name for, or NULL. */
const Type *postgres_type(Parser *p);
/* AT TIME ZONE and COLLATE, after an operand. */
Expr *postgres_suffixes(Parser *p, int first, Expr *operand);
/* The rest of `left = ANY (...)`, `left ~ pattern` and their kin; or NULL. */
Expr *postgres_comparison(Parser *p, int first, Expr *left);
const char *postgres_function_name(Parser *p, const char *name);
/* The rows of generate_series or unnest, whose column has the name of the alias at the cursor. Any
 * other call stays as it is. */
Plan *postgres_table_function(Parser *p, int first, Plan *call);
/* LIMIT, OFFSET and FETCH FIRST, in any order. */
void postgres_limits(Parser *p, Expr **limit, Expr **offset);
