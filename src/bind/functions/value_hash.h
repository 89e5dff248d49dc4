/* bind/functions/value_hash.h: the hashes that Spark gives values of any type, bit for bit. */
#pragma once
#include "base/column.h"

typedef enum HashKind { HASH_MURMUR3, HASH_XX64 } HashKind;

/* NULL leaves the seed as it is. Values that compare as equal have one hash. */
uint64_t value_hash(HashKind kind, const Column *column, int64_t row, uint64_t seed);
