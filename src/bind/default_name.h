/* bind/default_name.h: what the column of an unbound expression without an alias is called. */
#pragma once
#include "bind/scope.h"

/* Both look only at the scope's input. SQL differs from a DataFrame in a few forms. */
const char *default_name_in_frame(Binder *binder, const Scope *scope, Expr *expr);
const char *default_name_in_sql(Binder *binder, const Scope *scope, Expr *expr);
