/* refresh/pane/bag.h: partial results that keep values of any type. A bag is a word that holds a
 * box of values, each with a rank: bytes that give its place in the order. */
#pragma once
#include "refresh/pane/box.h"

typedef enum BagKind {
    BAG_LEAST,    /* the one value of the least rank */
    BAG_GREATEST, /* or of the greatest */
    BAG_LIST,     /* all values, as an array in order of rank */
    BAG_SET,      /* the different values, as an array; ranks play no part */
} BagKind;

void bag_add(Boxes *boxes, BagKind kind, uint64_t *bag, Bytes rank, const Column *values,
             int64_t row);
/* `items` is the box_bytes() of another bag. */
void bag_merge(Boxes *boxes, BagKind kind, uint64_t *bag, Bytes items);
/* These two may reorder the bag. An empty one gives NULL. */
void bag_append_result(Boxes *boxes, BagKind kind, uint64_t bag, Column *result);
void bag_write(Boxes *boxes, BagKind kind, uint64_t bag, Buffer *out);
