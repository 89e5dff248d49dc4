/* parquet/thrift.h: writes Thrift's compact protocol, the form of Parquet's metadata.
 * Fields are given by the ids of parquet.thrift, in rising order within a struct. */
#pragma once
#include "parquet/buffer.h"

enum { THRIFT_MAX_DEPTH = 8 };

typedef enum ThriftType {
    THRIFT_TRUE = 1,
    THRIFT_FALSE = 2,
    THRIFT_BYTE = 3,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
} ThriftType;

/* Starts inside a struct, which the last thrift_end closes. */
typedef struct Thrift {
    Buffer *out;
    int depth;
    int last_id[THRIFT_MAX_DEPTH];
} Thrift;

void thrift_bool(Thrift *thrift, int id, bool value);
void thrift_byte(Thrift *thrift, int id, int8_t value);
void thrift_i32(Thrift *thrift, int id, int32_t value);
void thrift_i64(Thrift *thrift, int id, int64_t value);
void thrift_binary(Thrift *thrift, int id, const void *data, size_t size);
void thrift_string(Thrift *thrift, int id, const char *text);
void thrift_struct(Thrift *thrift, int id);
void thrift_empty_struct(Thrift *thrift, int id);
void thrift_end(Thrift *thrift);

/* Each item follows as a field with the id THRIFT_ITEM. */
void thrift_list(Thrift *thrift, int id, ThriftType item, int64_t count);
enum { THRIFT_ITEM = 0 };
