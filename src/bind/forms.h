/* bind/forms.h: the ways in which a computed column can still tell one value of its source from
 * all others: by a cast, inside a struct, hashed. A form is text that lists such steps, so that the
 * catalog can keep it. */
#pragma once
#include "bind/binder.h"

/* A form without steps, and what stands between the forms of one edge. */
#define FORM_START "="
#define FORM_SEPARATOR "\x1d"

/* What a bound call does to that argument, to be appended to its form; NULL if it loses it. */
const char *form_step(Arena *arena, const Expr *call, int argument);

/* A literal, and the fields of structs that lead to it. */
typedef struct PlacedValue {
    Names fields;
    Expr *value;
} PlacedValue;

/* What becomes of the value. False if it does not get through, as when another field is taken. */
bool form_apply(Binder *binder, const char *form, PlacedValue *placed);
