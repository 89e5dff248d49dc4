/* refresh/pane/sketch.h: counts distinct values in bounded memory, and can be merged.
 * A sketch is a word: 0 for no value, the odd hash of its only value, or a box. It is exact up to
 * 2^precision / 8 values, and beyond that a HyperLogLog of 2^precision registers. */
#pragma once
#include "refresh/pane/box.h"

/* For a relative standard deviation; 0 stands for Spark's default. */
int sketch_precision(double deviation);

/* The sketch of one value that is not NULL. */
uint64_t sketch_of_value(Boxes *boxes, const Column *column, int64_t row);

/* Only a box of *into is changed, and none is shared afterwards. */
void sketch_merge(Boxes *boxes, int precision, uint64_t *into, uint64_t from);
int64_t sketch_count(int precision, uint64_t sketch);

void sketch_write(Buffer *out, uint64_t sketch);
uint64_t sketch_read(Boxes *boxes, Bytes bytes);
