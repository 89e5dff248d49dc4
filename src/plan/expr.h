/* plan/expr.h: expressions, before and after binding.
 * A parser makes unbound nodes; the binder returns new, typed ones and leaves its input as it
 * was, so one tree can be bound many times. Nodes are shared: copy before changing one. */
#pragma once
#include "base/column.h"
#include "base/error.h"

typedef struct Expr Expr;
typedef VEC(Expr *) Exprs;
struct Plan;
struct Function;

/* A column of a bound plan, or a lambda's parameter. Equal ids mean the same column. */
typedef struct Attribute {
    int id;
    const char *name;
    const Type *type;
    int twin;        /* the id of the column that a projection repeats as this one, or 0 */
    int char_length; /* of a table's CHAR column, under any name; else 0 */
    Names qualifier; /* the alias, or the parts of the table's name */
    /* What a schema says of it, or NULL. Without a type, it gives just the column's metadata. */
    const Field *declared;
} Attribute;
typedef VEC(Attribute *) Attributes;

/* A constant that is not nested; which member holds it follows from the type. */
typedef struct Value {
    bool is_null;
    Int128 integer; /* as column_integer() gives it */
    double real;
    const char *text; /* also ends with a NUL */
    size_t length;
} Value;

typedef enum ExprKind {
    EXPR_LITERAL,         /* value, type */
    EXPR_CALL,            /* name(args). Operators and special syntax are calls too: see below */
    EXPR_CAST,            /* args[0] to type, in cast_mode. Bound, it is a call */
    EXPR_LAMBDA,          /* names -> args[0]; bound, `parameters` replaces `names` */
    EXPR_SORT,            /* args[0], descending, nulls_first */
    EXPR_SCALAR_SUBQUERY, /* (query) */
    EXPR_EXISTS,          /* EXISTS (query) */
    EXPR_IN_SUBQUERY,     /* (args...) IN (query) */
    /* Only before binding: */
    EXPR_NAME,      /* names: a.b.c */
    EXPR_STAR,      /* names.* EXCEPT (args, each an EXPR_NAME); or those that match `name` */
    EXPR_FIELD,     /* args[0].name, where args[0] is not a name */
    EXPR_ALIAS,     /* args[0] AS name, or AS (names) for a generator; metadata in value.text */
    EXPR_NAMED,     /* name => args[0] */
    EXPR_PARAMETER, /* :name */
    /* Only after binding: */
    EXPR_COLUMN, /* attribute */
} ExprKind;

/* Names of the calls that syntax makes; others are as written, in lower case.
 *   + - * / % div & | ^ ~ << >> >>> = < <= > >= <=> and or not negative positive
 *   a != b, NOT IN, NOT LIKE, IS DISTINCT FROM and so on are `not` around the plain form
 *   a || b: concat     a[i]: []     a:path: `:`(a, '$.path')     (a, b): struct
 *   isnull  isnotnull  in(x, items...)  between(x, low, high)  x IS TRUE: <=>(x, true)
 *   like, ilike(x, pattern [, escape])  rlike;  LIKE ANY and ALL are chains of `or` and `and`
 *   case(condition, result, ... [, else]); CASE x WHEN v compares with `=`
 *   extract('field', x)  timestampadd('UNIT', n, t)  timestampdiff('UNIT', from, to)
 *   trim, ltrim, rtrim([characters,] x)  substring  position  overlay, in their call order
 *   TYPED_LITERAL(text), with `type` set: DATE '2024-01-01' and the like. Its capitals keep a
 *   user from calling it without a type. */

/* ANSI and LEGACY are chosen by the session for CAST_SESSION. STORE is what INSERT allows. */
typedef enum CastMode { CAST_SESSION, CAST_ANSI, CAST_LEGACY, CAST_TRY, CAST_STORE } CastMode;

typedef enum BoundKind {
    BOUND_UNBOUNDED_PRECEDING,
    BOUND_PRECEDING,
    BOUND_CURRENT_ROW,
    BOUND_FOLLOWING,
    BOUND_UNBOUNDED_FOLLOWING,
} BoundKind;

typedef struct FrameBound {
    BoundKind kind;
    Expr *offset;
} FrameBound;

typedef struct Window {
    const char *name; /* OVER name; in a WINDOW clause, the name that is defined */
    Exprs partition;
    Exprs order; /* EXPR_SORT */
    enum { FRAME_DEFAULT, FRAME_ROWS, FRAME_RANGE } frame;
    FrameBound start, end;
} Window;

typedef enum CallFlags {
    CALL_DISTINCT = 1 << 0,
    CALL_IGNORE_NULLS = 1 << 1,
    CALL_INFIX = 1 << 2, /* written as an operator, which shows in the default column name */
    /* Set by binding: */
    CALL_AGGREGATE = 1 << 3, /* one DuckDB aggregate; avg may be a tree around two of these */
    CALL_RANDOM = 1 << 4,    /* may differ between evaluations */
    CALL_CLOCK = 1 << 5,     /* current_timestamp and its kin */
    CALL_GENERATOR = 1 << 6, /* of type array<struct<...>>: a row per element, a column per field */
    CALL_OUTER = 1 << 7,     /* a generator that gives a row of NULLs in place of none */
    CALL_CONCEALED = 1 << 11, /* its errors must not show values, which the user may not see */
    CALL_ROUTINE = 1 << 12,   /* of a user's own function, about which nothing can be assumed */
} CallFlags;

struct Expr {
    ExprKind kind;
    Span span;
    const Type *type; /* of every bound node */
    Exprs args;
    const char *name;
    Names names;
    int64_t frame; /* of a name or a star: the Plan.frame that it was taken from, or 0 */
    Value value;
    Attribute *attribute;
    Attributes parameters;
    struct Plan *query;
    CastMode cast_mode;
    bool descending, nulls_first;
    /* A call: */
    unsigned flags;
    Expr *filter;                    /* FILTER (WHERE ...) */
    Exprs order;                     /* WITHIN GROUP (ORDER BY ...), of EXPR_SORT */
    const Window *window;            /* OVER */
    const struct Function *function; /* once bound: how to compute it */
    GTimeZone *zone; /* of the view that it stands in; NULL for that of the session that runs it */
};

Attribute *attribute_new(Arena *arena, const char *name, const Type *type);

Expr *expr_copy(Arena *arena, const Expr *expr); /* of the node, with lists of its own */
Expr *expr_column(Arena *arena, Attribute *attribute);
Exprs expr_columns(Arena *arena, Attributes attributes);
Expr *expr_null(Arena *arena, const Type *type);
Expr *expr_boolean(Arena *arena, bool value);
Expr *expr_integer(Arena *arena, const Type *type, Int128 value); /* any type kept as an integer */
Expr *expr_real(Arena *arena, const Type *type, double value);
Expr *expr_string(Arena *arena, const char *text);
/* The literal for one value of a column that is not nested. */
Expr *expr_value(Arena *arena, const Column *column, int64_t row);
/* The other way: appends a literal's value to a column of its type. */
void value_append(Column *column, const Value *value);
Expr *expr_sort(Arena *arena, Expr *key, bool descending); /* with Spark's place for NULLs */

/* Unbound nodes. Their operands may be bound already: binding passes over those. */
Expr *expr_name(Arena *arena, const char *name);
Expr *expr_alias(Arena *arena, Expr *expr, const char *name);
Expr *expr_cast(Arena *arena, Expr *expr, const Type *type, CastMode mode);
Expr *expr_call(Arena *arena, const char *name, Exprs args);
#define CALL(arena, name, ...) expr_call(arena, name, VEC_OF(arena, Exprs, __VA_ARGS__))

bool expr_is_call(const Expr *expr, const char *name);
/* Whether it is a STRING literal that is not NULL. */
bool expr_is_string(const Expr *expr);

/* The walkers go top down through every operand, but not into subqueries. */

/* Whether `test` holds for some node. Also a plain visit, if `test` returns false. */
bool expr_any(const Expr *expr, bool (*test)(const Expr *, void *data), void *data);
/* Tests for expr_any. Only the last needs data. */
bool expr_is_column(const Expr *expr, void *data);
bool expr_is_subquery(const Expr *expr, void *data);
bool expr_is_window_call(const Expr *expr, void *data);
bool expr_reads_other_rows(const Expr *expr, void *data); /* either of those */
bool expr_is_attribute(const Expr *expr, void *attribute);
/* Whether some call has one of the flags. */
bool expr_has(const Expr *expr, unsigned flags);
/* The same of the node alone, as a test for the walkers; `flags` points at an unsigned. */
bool expr_has_flag(const Expr *expr, void *flags);
/* A tree with nodes replaced by what `rewrite` returns; where it returns NULL, the walk goes on
 * into the node's operands. */
typedef Expr *ExprRewrite(Expr *expr, void *data);
Expr *expr_rewrite(Arena *arena, Expr *expr, ExprRewrite *rewrite, void *data);
/* A copy of the node with each direct operand replaced by `map`'s; NULL if `map` gives NULL. */
Expr *expr_map(Arena *arena, const Expr *expr, ExprRewrite *map, void *data);
/* Whether two bound expressions compute the same. */
bool expr_equal(const Expr *a, const Expr *b);
/* The position of an equal expression, or -1. */
int exprs_find(Exprs exprs, const Expr *expr);
/* The same, after adding the expression if there is none. */
int expr_intern(Arena *arena, Exprs *exprs, Expr *expr);
