/* bind/function.h: the function table. One row says how a function is typed and computed.
 * The rows stand in bind/functions/, a file per family, and bind/function.c lists the families. */
#pragma once
#include "bind/binder.h"
#include "bind/kernel.h"

typedef struct Function Function;

typedef enum FunctionFlags {
    /* What kernel_reject does. With none of these three, the kernel must not fail. */
    FN_RAISES = 1 << 0, /* fails the query */
    FN_ANSI = 1 << 1,   /* fails it in ANSI mode, else gives NULL */
    FN_TRY = 1 << 2,    /* gives NULL; add FN_RAISES if the kernel also calls kernel_fail */

    FN_SEES_NULLS = 1 << 3,   /* the RowKernel is called for NULL arguments too */
    FN_RANDOM = 1 << 4,       /* sets CALL_RANDOM */
    FN_CLOCK = 1 << 5,        /* sets CALL_CLOCK */
    FN_GENERATOR = 1 << 6,    /* sets CALL_GENERATOR */
    FN_OUTER = 1 << 7,        /* sets CALL_OUTER */
    FN_AGGREGATE = 1 << 8,    /* sets CALL_AGGREGATE, also under OVER */
    FN_WINDOW = 1 << 9,       /* needs OVER */
    FN_SKIPS_NULLS = 1 << 10, /* takes IGNORE NULLS */
    FN_ORDERED = 1 << 11,     /* takes WITHIN GROUP */
    FN_HIDDEN = 1 << 12,      /* is left out of SHOW FUNCTIONS */
    FN_ROUTINE = 1 << 16,     /* is the row of a Routine; sets CALL_ROUTINE */
} FunctionFlags;

/* Gets a copy of the call to change or replace: `function` is the row, the arguments are coerced
 * as its `args` say, and the type is set if it has a `result`. Returns a bound expression. */
typedef Expr *Resolver(Binder *binder, Expr *call, Error *err);

struct Function {
    /* "ceil ceiling": the name, then any others. Several rows may share a name: of those that
     * take as many arguments, the first that needs no coercion wins, else the first that fits. */
    const char *name;

    /* The parameters, with commas between: "string, int, int=1". NULL takes any arguments.
     *   boolean tinyint smallint int bigint float double string binary date timestamp
     *   timestamp_ntz year_month day_time calendar variant array<string>: coerced to that type
     *   numeric integral decimal array map struct any: of that family, and left as it is
     *   lambda: left unbound, for the resolver
     *   T: coerced to the wider type of all the T arguments
     *   a|b: left as it is if it is either, else coerced to the first that it can be
     *   a!: not coerced, but from a narrower integer, or from NULL if it is not nested
     *   const a: computed while binding, so that it is a literal
     *   a?: optional     a=1, a='text', a=true: optional, and filled in     a...: none or more
     *   name:a: may be passed as name => value */
    const char *args;
    /* A type as above, "T", or "$1" for the type of an argument. NULL leaves it to `resolve`. */
    const char *result;
    unsigned flags;
    Resolver *resolve;

    /* One of the following computes it, unless `resolve` always replaces the call. */

    /* DuckDB SQL, whose value is then cast to the call's type. $1 to $9 are the arguments, each
     * safe as an operand; $* is all of them and $2* those from the second on, with commas;
     * ${12} is any one; $T is the call's type; $$ is a dollar. A lambda is `lambda x, y: body`.
     * An argument that is written twice is computed twice. For an aggregate or a window function
     * it is one call, to which DISTINCT, ORDER BY, FILTER and OVER are added. */
    const char *sql;
    /* The same, where it depends on the call. */
    const char *(*make_sql)(Arena *arena, const Expr *call);
    RowKernel *row;
    BatchKernel *batch;

    KernelSetup *setup;
    int variant; /* tells apart rows that share a kernel or resolver */
    const char *doc;
};

/* Binds a call whose operands are bound, except for lambdas; an EXPR_NAMED holds a bound value.
 * An aggregate may become a tree around several calls with CALL_AGGREGATE, each with the
 * DISTINCT, FILTER and OVER of the original. Those named sum, count, min and max mean just that,
 * though a sum may have a wider type than Spark's. A bound call's cast_mode is CAST_ANSI or
 * CAST_LEGACY, as the session was, or CAST_TRY if it is lenient whatever the session. */
[[nodiscard]] Expr *function_bind(Binder *binder, const Expr *call, Error *err);

/* Binds name(args). If an argument is NULL it returns NULL and leaves *err, so calls nest. */
[[nodiscard]] Expr *function_call(Binder *binder, const char *name, Exprs args, Error *err);
#define FUNCTION(binder, err, name, ...)                                                           \
    function_call(binder, name, VEC_OF((binder)->arena, Exprs, __VA_ARGS__), err)

/* A bound call of a static row, which need not be in a family. Checks and coerces nothing. */
Expr *function_apply(Arena *arena, const Function *row, const Type *type, Exprs args);
#define APPLY(arena, row, type, ...)                                                               \
    function_apply(arena, row, type, VEC_OF(arena, Exprs, __VA_ARGS__))

/* A value that DuckDB orders as Spark orders `expr`: itself, unless it is nested. Spark puts a
 * NULL inside an array or a struct first, and DuckDB last. */
Expr *function_sort_key(Arena *arena, Expr *expr);
/* A bound BIGINT that numbers the rows of a projection's input in their order. */
Expr *function_row_position(Arena *arena);

/* For resolvers: fails with DATATYPE_MISMATCH.<subclass>, naming the call. */
void *function_mismatch(Binder *binder, const Expr *call, const char *subclass, Error *err,
                        const char *format, ...) G_GNUC_PRINTF(5, 6);
/* For resolvers: coerces argument `index` in place, as a parameter such as "int" would. */
[[nodiscard]] bool function_coerce_arg(Binder *binder, Expr *call, int index, const char *parameter,
                                       Error *err);

/* Binds + - * / div negative positive abs try_add try_subtract try_multiply try_divide, by
 * call->name, where an operand is a date, a timestamp or an interval. Nothing is coerced yet. */
Resolver temporal_arithmetic;
/* Binds TYPED_LITERAL(text), whose `type` is a date or a timestamp. */
Resolver temporal_literal;

/* The first row of that name, in lower case, or NULL. */
const Function *function_find(const char *name);
bool function_is_aggregate(const char *name);
bool function_is_generator(const char *name);
/* All the rows of that name. */
const GSList *function_rows(const char *name);
/* The title of the family that a row of the table stands in. */
const char *function_family(const Function *row);
/* Sorted, for SHOW FUNCTIONS. */
Names function_names(Arena *arena);
