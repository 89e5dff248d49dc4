/* catalog/view_shape.h: what a view keeps from the time of its definition, beside its query. */
#pragma once
#include "base/names.h"

typedef struct ViewShape {
    Names outputs;    /* of its query then, so that `*` gains none; empty takes whatever there is */
    Names columns;    /* its column list, if it has one */
    Options settings; /* of the session, that change what the query means */
} ViewShape;
