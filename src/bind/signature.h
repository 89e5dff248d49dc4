/* bind/signature.h: matches a call's arguments to the parameters of a row of the function table,
 * whose notation bind/function.h gives. */
#pragma once
#include "bind/function.h"

typedef enum Fit { FIT_WRONG_COUNT, FIT_WRONG_TYPES, FIT_COERCED, FIT_EXACT } Fit;

Fit signature_fit(Binder *binder, const Function *row, const Expr *call);

/* Puts the call's arguments in order, fills in defaults, coerces them and sets its type. */
[[nodiscard]] bool signature_apply(Binder *binder, const Function *row, Expr *call, Error *err);
