#include "parquet/bytes.h"

enum { THRIFT_I16 = 4, THRIFT_DOUBLE = 7 };

uint64_t input_varint(Input *in)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = input_byte(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

int64_t input_zigzag(Input *in)
{
    uint64_t value = input_varint(in);
    return (value >> 1) ^ -(value & 1);
}

bool thrift_next(Input *in, ThriftField *field)
{
    uint8_t header = input_byte(in);
    field->type = header & 15;
    if (header)
        field->id = (int16_t)(header >> 4 ? field->id + (header >> 4) : input_zigzag(in));
    return header;
}

int64_t thrift_read_list(Input *in, ThriftType *item)
{
    uint8_t header = input_byte(in);
    *item = header & 15;
    uint64_t count = header >> 4 == 15 ? input_varint(in) : header >> 4;
    in->damaged |= count > (uint64_t)(in->end - in->at);
    return in->damaged ? 0 : count;
}

char *thrift_read_string(Arena *arena, Input *in)
{
    uint64_t length = input_varint(in);
    const uint8_t *bytes = input_take(in, length);
    return arena_strndup(arena, (const char *)bytes, bytes ? length : 0);
}

static bool is_integer(int type)
{
    return type == THRIFT_I16 || type == THRIFT_I32 || type == THRIFT_I64;
}

static void skip_within(Input *in, int type, int depth)
{
    ThriftField field = { 0 };
    if (depth > 2 * THRIFT_MAX_DEPTH) {
        in->damaged = true;
    } else if (is_integer(type)) {
        input_varint(in);
    } else if (type == THRIFT_STRUCT) {
        while (thrift_next(in, &field))
            skip_within(in, field.type, depth + 1);
    } else if (type == THRIFT_LIST) {
        for (int64_t left = thrift_read_list(in, &field.type); left && !in->damaged; left--)
            skip_within(in, MAX(field.type, THRIFT_BYTE), depth + 1); /* a boolean item is a byte */
    } else if (type == THRIFT_BINARY) {
        input_take(in, input_varint(in));
    } else if (type == THRIFT_BYTE || type == THRIFT_DOUBLE) {
        input_take(in, type == THRIFT_BYTE ? 1 : sizeof(double));
    } else {
        in->damaged |= type != THRIFT_TRUE && type != THRIFT_FALSE;
    }
}

void thrift_skip(Input *in, ThriftType type)
{
    skip_within(in, type, 0);
}

void thrift_read_integers(Input *in, int64_t *integers, int count)
{
    for (ThriftField field = { 0 }; thrift_next(in, &field);) {
        if (is_integer(field.type) && field.id >= 0 && field.id < count)
            integers[field.id] = input_zigzag(in);
        else
            thrift_skip(in, field.type);
    }
}
