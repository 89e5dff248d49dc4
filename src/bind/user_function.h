/* bind/user_function.h: functions that users write in SQL. A call becomes the function's body,
 * bound anew with the arguments in place of the parameters, and with the rights of its owner. */
#pragma once
#include "bind/binder.h"
#include "sql/function.h"

typedef struct UserFunction {
    Names name; /* in full; one part for a temporary one */
    const char *text;
    const SqlFunction *definition;
    const CatalogEntry *entry; /* NULL for a temporary one */
    const char *owner;
} UserFunction;

/* Checks no right. */
[[nodiscard]] const UserFunction *user_function_of(Arena *arena, Catalog *catalog,
                                                   const CatalogEntry *entry, Error *err);
/* Sets *found to the function that a call's name means, or to NULL if it is built in or unknown.
 * Checks no right. */
[[nodiscard]] bool user_function_find(Arena *arena, const Session *session, const char *name,
                                      const UserFunction **found, Error *err);
/* The session's temporary functions, and the full names of those in a schema that it may see. */
[[nodiscard]] bool user_function_names(Arena *arena, const Session *session, Names schema,
                                       Names *names, Error *err);
/* What the function's body is bound in. */
[[nodiscard]] Session *user_function_session(Arena *arena, const Session *caller,
                                             const UserFunction *function, Error *err);

/* These take a call whose operands are bound. They set *bound if it is of such a function, which
 * the session must be allowed to execute. */
[[nodiscard]] bool bind_user_function(Binder *binder, const Expr *call, Expr **bound, Error *err);
/* This one binds the operands itself. */
[[nodiscard]] bool bind_user_table_function(Binder *binder, const Plan *call, Plan **bound,
                                            Error *err);

/* The value of a scalar function for bound arguments, whoever asks. */
[[nodiscard]] Expr *user_function_apply(Binder *binder, const UserFunction *function, Exprs args,
                                        Error *err);
/* The type that its body gives for any arguments; for a table, a struct of its columns. */
[[nodiscard]] const Type *user_function_result(Binder *binder, const UserFunction *function,
                                               Error *err);
