/* refresh/stream/join_model.h: what the condition of a join of two streams says about each side's
 * rows: by which keys they meet, and how long they can still find a partner. */
#pragma once
#include "refresh/stream/operator.h"

#define NO_REACH (INT64_MAX / 8)

typedef struct JoinSide {
    Attributes columns;    /* of the input, as far as they are read */
    Attribute *event_time; /* among them, or NULL */
    Exprs keys;
    Expr *can_match; /* the terms that read this side alone; never NULL as a value */
    /* A row is dropped when the watermark reaches `time` + `patience`. NULL if it never is. */
    Expr *time;
    int64_t patience;
    /* No partner's event time is more than this after the row's own, or NO_REACH. Unlike the
     * patience, which follows Spark, it allows for rounding and for the changes of a time zone. */
    int64_t reach;
    bool is_outer; /* its rows come out even without a partner */
} JoinSide;

typedef struct JoinModel {
    Expr *condition; /* of an inner join, with the filters above it */
    JoinSide sides[2];
} JoinModel;

/* Refuses what Spark does. */
[[nodiscard]] bool join_model(const Operator *op, JoinModel *model, Error *err);
