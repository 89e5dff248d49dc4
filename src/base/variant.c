/* Reads VARIANT values and prints them. */
#include "base/variant.h"

#include "base/datetime.h"
#include "base/json_text.h"
#include "base/value_text.h"

enum { METADATA_VERSION = 1 };

static const Variant malformed = { .type.kind = T_VARIANT };

static uint32_t read_unsigned(const char *at, int size)
{
    uint32_t value = (uint8_t)*at;
    for (int i = 1; i < size; i++)
        value |= (uint32_t)(uint8_t)at[i] << 8 * i;
    return value;
}

static Int128 read_signed(const char *at, int size)
{
    Int128 value = (int8_t)at[size - 1] < 0 ? -1 : 0;
    memcpy(&value, at, size);
    return value;
}

static int key_offset_size(Bytes metadata)
{
    return ((uint8_t)*metadata.data >> 6) + 1;
}

Bytes variant_metadata_part(Bytes bytes)
{
    Bytes none = { bytes.data, 0 };
    if (!bytes.length || (*bytes.data & 0xf) != METADATA_VERSION)
        return none;
    size_t size = key_offset_size(bytes);
    if (bytes.length < 1 + size)
        return none;
    size_t keys = 1 + (read_unsigned(bytes.data + 1, size) + (size_t)2) * size;
    if (keys > bytes.length)
        return none;
    size_t end = keys + read_unsigned(bytes.data + keys - size, size);
    return end <= bytes.length ? (Bytes){ bytes.data, end } : none;
}

Bytes variant_value_part(Bytes bytes)
{
    return bytes_between(bytes_end(variant_metadata_part(bytes)), bytes_end(bytes));
}

const Type *variant_parts_type(void)
{
    static const Type binary = { T_BINARY };
    static Field parts[] = { { "value", &binary, true }, { "metadata", &binary, true } };
    static const Type type = { T_STRUCT, .fields = { parts, 2, 2 } };
    return &type;
}

static bool read_container(Variant *variant, int header, Bytes rest)
{
    bool is_object = variant->type.kind == T_STRUCT;
    size_t count_size = header >> (is_object ? 4 : 2) & 1 ? 4 : 1;
    if (rest.length < count_size)
        return false;
    size_t count = variant->count = read_unsigned(rest.data, count_size);
    variant->offset_size = (header & 3) + 1;
    variant->id_size = is_object ? (header >> 2 & 3) + 1 : 0;
    size_t items = count_size + count * variant->id_size + (count + 1) * variant->offset_size;
    if (items > rest.length)
        return false;
    variant->ids = rest.data + count_size;
    variant->offsets = variant->ids + count * variant->id_size;
    variant->items = (Bytes){ rest.data + items, rest.length - items };
    return true;
}

static bool read_decimal(Variant *variant, Bytes rest, int size)
{
    Decimal value = { read_signed(rest.data + 1, size), (uint8_t)*rest.data };
    if (value.scale > DECIMAL_MAX_PRECISION || !decimal_fits(value.unscaled, DECIMAL_MAX_PRECISION))
        return false;
    for (; value.scale && value.unscaled % 10 == 0; value.scale--)
        value.unscaled /= 10;
    variant->unscaled = value.unscaled;
    variant->type.precision = DECIMAL_MAX_PRECISION;
    variant->type.scale = value.scale;
    return true;
}

static bool read_primitive(Variant *variant, size_t code, Bytes rest)
{
    static const struct {
        TypeKind kind;
        size_t size;
    } primitives[] = {
        { T_VOID, 0 },      { T_BOOLEAN, 0 },       { T_BOOLEAN, 0 },  { T_LONG, 1 },
        { T_LONG, 2 },      { T_LONG, 4 },          { T_LONG, 8 },     { T_DOUBLE, 8 },
        { T_DECIMAL, 5 },   { T_DECIMAL, 9 },       { T_DECIMAL, 17 }, { T_DATE, 4 },
        { T_TIMESTAMP, 8 }, { T_TIMESTAMP_NTZ, 8 }, { T_FLOAT, 4 },    { T_BINARY, 4 },
        { T_STRING, 4 },
    };
    if (code >= G_N_ELEMENTS(primitives) || rest.length < primitives[code].size)
        return false;
    size_t size = primitives[code].size;
    switch (variant->type.kind = primitives[code].kind) {
    case T_BOOLEAN:
        variant->truth = code == VARIANT_TRUE;
        return true;
    case T_LONG:
        variant->integer = read_signed(rest.data, size);
        return true;
    case T_DECIMAL:
        return read_decimal(variant, rest, size - 1);
    case T_STRING:
    case T_BINARY:
        variant->text = (Bytes){ rest.data + size, read_unsigned(rest.data, size) };
        return variant->text.length <= rest.length - size;
    default:
        memcpy(&variant->integer, rest.data, size);
        return true;
    }
}

static Variant read_value(Bytes metadata, Bytes value)
{
    if (!metadata.length || !value.length)
        return malformed;
    Variant variant = { metadata };
    size_t form = *value.data & 3, header = (uint8_t)*value.data >> 2;
    Bytes rest = { value.data + 1, value.length - 1 };
    bool is_whole;
    if (form == VARIANT_PRIMITIVE) {
        is_whole = read_primitive(&variant, header, rest);
    } else if (form == VARIANT_SHORT_STRING) {
        variant.type.kind = T_STRING;
        variant.text = (Bytes){ rest.data, header };
        is_whole = header <= rest.length;
    } else {
        variant.type.kind = form == VARIANT_OBJECT ? T_STRUCT : T_ARRAY;
        is_whole = read_container(&variant, header, rest);
    }
    return is_whole && (variant.type.kind != T_STRING || bytes_are_utf8(variant.text)) ? variant
                                                                                       : malformed;
}

Variant variant_open(Bytes bytes)
{
    Bytes metadata = variant_metadata_part(bytes);
    return read_value(metadata, bytes_between(bytes_end(metadata), bytes_end(bytes)));
}

Variant variant_item(const Variant *holder, uint32_t index)
{
    size_t offset =
        read_unsigned(holder->offsets + (size_t)index * holder->offset_size, holder->offset_size);
    if (offset >= holder->items.length)
        return malformed;
    return read_value(holder->metadata,
                      bytes_between(holder->items.data + offset, bytes_end(holder->items)));
}

Bytes variant_key(const Variant *object, uint32_t index)
{
    Bytes metadata = object->metadata, none = { "", 0 };
    size_t size = key_offset_size(metadata), count = read_unsigned(metadata.data + 1, size);
    size_t id = read_unsigned(object->ids + (size_t)index * object->id_size, object->id_size);
    if (id >= count)
        return none;
    const char *offset = metadata.data + 1 + (id + 1) * size;
    size_t keys = 1 + (count + 2) * size, start = keys + read_unsigned(offset, size),
           end = keys + read_unsigned(offset + size, size);
    return start <= end && end <= metadata.length ? (Bytes){ metadata.data + start, end - start }
                                                  : none;
}

/* Not by halving: writers disagree on the order of keys beyond U+FFFF. */
int64_t variant_find(const Variant *object, Bytes key)
{
    for (uint32_t i = 0; i < object->count; i++)
        if (bytes_equal(variant_key(object, i), key))
            return i;
    return -1;
}

Column variant_scalar(const Variant *variant, Text *text)
{
    bool is_text = type_is_text(&variant->type);
    if (is_text)
        *text = text_view(variant->text.data, variant->text.length);
    return (Column){ &variant->type, 1, is_text ? text : (void *)&variant->unscaled };
}

static void append_time(GString *out, const Column *time, GTimeZone *zone)
{
    value_format(g_string_append_c(out, '"'), time, 0, zone);
    if (time->type->kind == T_TIMESTAMP) {
        char offset[DATETIME_TEXT_MAX];
        int seconds = zone_offset(zone, *VALUES(int64_t, time));
        g_string_append_len(out, offset, offset_format(offset, seconds / 60 * 60, ':'));
    }
    g_string_append_c(out, '"');
}

static void append_json(GString *out, const Variant *variant, GTimeZone *zone, int depth)
{
    TypeKind kind = variant->type.kind;
    if (kind == T_VARIANT || depth > VARIANT_MAX_DEPTH) {
        g_string_append(out, "<malformed>");
    } else if (kind == T_STRUCT || kind == T_ARRAY) {
        g_string_append_c(out, kind == T_STRUCT ? '{' : '[');
        for (uint32_t i = 0; i < variant->count; i++) {
            if (i)
                g_string_append_c(out, ',');
            if (kind == T_STRUCT) {
                Bytes key = variant_key(variant, i);
                json_append_string(out, key.data, key.length);
                g_string_append_c(out, ':');
            }
            Variant item = variant_item(variant, i);
            append_json(out, &item, zone, depth + 1);
        }
        g_string_append_c(out, kind == T_STRUCT ? '}' : ']');
    } else {
        Text text;
        Column scalar = variant_scalar(variant, &text);
        if (type_is_datetime(scalar.type))
            append_time(out, &scalar, zone);
        else if (kind == T_DECIMAL)
            value_format(out, &scalar, 0, zone);
        else
            json_append_value(out, &scalar, 0, &(JsonStyle){ 0 });
    }
}

void variant_append_json(GString *out, const Variant *variant, GTimeZone *zone)
{
    append_json(out, variant, zone, 0);
}
