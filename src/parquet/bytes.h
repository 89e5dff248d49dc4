/* parquet/bytes.h: reads stored bytes, and Thrift's compact protocol in them.
 * A read past the end gives zeros and sets `damaged`, so callers check once, when they are done. */
#pragma once
#include "parquet/thrift.h"

/* BUFFER_SLACK more bytes can be loaded after `end`. */
typedef struct Input {
    const uint8_t *at, *end;
    bool damaged;
} Input;

/* The next `size` bytes, or NULL. */
static inline const uint8_t *input_take(Input *in, uint64_t size)
{
    if (G_UNLIKELY(in->damaged || size > (uint64_t)(in->end - in->at))) {
        in->damaged = true;
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

static inline uint8_t input_byte(Input *in)
{
    const uint8_t *byte = input_take(in, 1);
    return byte ? *byte : 0;
}

uint64_t input_varint(Input *in);
int64_t input_zigzag(Input *in);

typedef struct ThriftField {
    int id; /* start at 0 */
    ThriftType type;
} ThriftField;

/* Moves to a struct's next field, whose value the caller reads or skips. False at its end. */
bool thrift_next(Input *in, ThriftField *field);
void thrift_skip(Input *in, ThriftType type);
/* The number of items that follow. */
int64_t thrift_read_list(Input *in, ThriftType *item);
char *thrift_read_string(Arena *arena, Input *in);

/* Reads a struct: integers[id] gets each integer field with an id below `count`. */
void thrift_read_integers(Input *in, int64_t *integers, int count);
