#include "parquet/thrift.h"

static void field_header(Thrift *thrift, int id, ThriftType type)
{
    if (id == THRIFT_ITEM)
        return;
    int step = id - thrift->last_id[thrift->depth];
    thrift->last_id[thrift->depth] = id;
    buffer_byte(thrift->out, (step <= 15 ? step << 4 : 0) | type);
    if (step > 15)
        buffer_zigzag(thrift->out, id);
}

void thrift_bool(Thrift *thrift, int id, bool value)
{
    field_header(thrift, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_byte(Thrift *thrift, int id, int8_t value)
{
    field_header(thrift, id, THRIFT_BYTE);
    buffer_byte(thrift->out, value);
}

void thrift_i32(Thrift *thrift, int id, int32_t value)
{
    field_header(thrift, id, THRIFT_I32);
    buffer_zigzag(thrift->out, value);
}

void thrift_i64(Thrift *thrift, int id, int64_t value)
{
    field_header(thrift, id, THRIFT_I64);
    buffer_zigzag(thrift->out, value);
}

void thrift_binary(Thrift *thrift, int id, const void *data, size_t size)
{
    field_header(thrift, id, THRIFT_BINARY);
    buffer_varint(thrift->out, size);
    buffer_append(thrift->out, data, size);
}

void thrift_string(Thrift *thrift, int id, const char *text)
{
    thrift_binary(thrift, id, text, strlen(text));
}

void thrift_struct(Thrift *thrift, int id)
{
    field_header(thrift, id, THRIFT_STRUCT);
    g_assert(thrift->depth + 1 < THRIFT_MAX_DEPTH);
    thrift->last_id[++thrift->depth] = 0;
}

void thrift_empty_struct(Thrift *thrift, int id)
{
    thrift_struct(thrift, id);
    thrift_end(thrift);
}

void thrift_end(Thrift *thrift)
{
    buffer_byte(thrift->out, 0);
    thrift->depth--;
}

void thrift_list(Thrift *thrift, int id, ThriftType item, int64_t count)
{
    field_header(thrift, id, THRIFT_LIST);
    buffer_byte(thrift->out, MIN(count, 15) << 4 | item);
    if (count >= 15)
        buffer_varint(thrift->out, count);
}
