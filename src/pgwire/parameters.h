/* pgwire/parameters.h: the values that a client gives for $1, $2 and so on, and their types. */
#pragma once
#include "bind/binder.h"

typedef VEC(int) Oids;

enum { MOST_PARAMETERS = UINT16_MAX };

/* A literal, or a call of `array` or a cast of literals. `bytes` is NULL for NULL. Text without a
 * type is a string, which Spark's rules convert to what it meets. */
[[nodiscard]] Expr *parameter_decode(Arena *arena, int oid, bool binary, const char *bytes,
                                     size_t length, GTimeZone *zone, Error *err);

/* VOID if it is none that has values here. */
const Type *parameter_type(Arena *arena, int oid);

/* The highest n of a $n in the text. */
int parameters_count(const char *text);
/* Values of those types, with which to learn the columns of a query without running it. */
Exprs parameters_samples(Arena *arena, Oids types);
/* Fills in the types that are missing: from a cast, else from what the parameter meets when the
 * query is bound in `session`, which may be NULL, else as text. */
void parameters_infer(Session *session, const char *query, Oids types);
