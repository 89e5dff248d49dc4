/* base/variant.h: VARIANT values, in the binary encoding that Spark and Parquet share.
 * A column holds a value's two parts as one Text: its metadata, which lists the keys of its objects
 * and tells its own length, and then the value proper. Other programs write these bytes too, so
 * every read is checked against their ends. */
#pragma once
#include "base/bytes.h"
#include "base/error.h"

enum { VARIANT_MAX_DEPTH = 1000, VARIANT_MAX_BYTES = 128 << 20 };

/* The low two bits of a value's first byte. */
enum { VARIANT_PRIMITIVE, VARIANT_SHORT_STRING, VARIANT_OBJECT, VARIANT_ARRAY };

/* The other six bits, for a primitive. Wider integers and decimals follow the first of each. */
enum {
    VARIANT_NULL,
    VARIANT_TRUE,
    VARIANT_FALSE,
    VARIANT_INT8,
    VARIANT_DOUBLE = VARIANT_INT8 + 4,
    VARIANT_DECIMAL4,
    VARIANT_DATE = VARIANT_DECIMAL4 + 3,
    VARIANT_TIMESTAMP,
    VARIANT_TIMESTAMP_NTZ,
    VARIANT_FLOAT,
    VARIANT_BINARY,
    VARIANT_STRING,
};

/* A value, or one within it. */
typedef struct Variant {
    Bytes metadata;
    /* T_VOID for a null, T_LONG for any integer, T_STRUCT for an object, and T_VARIANT for what
     * cannot be read. A decimal has no zeros at the end of its fraction. */
    Type type;
    union {
        bool truth;
        int32_t days;
        int64_t integer; /* also a timestamp */
        Int128 unscaled; /* of a decimal, whose precision is given as 38 */
        float single;
        double real;
        Bytes text;
    };
    /* An object or an array: */
    uint32_t count;
    int id_size, offset_size;
    const char *ids, *offsets;
    Bytes items;
} Variant;

Bytes variant_metadata_part(Bytes bytes);
Bytes variant_value_part(Bytes bytes);
/* How Parquet and Arrow hold the two: struct<value: binary, metadata: binary>. */
const Type *variant_parts_type(void);

Variant variant_open(Bytes bytes);
/* An array's element, or the value of an object's member; members stand in the order of keys. */
Variant variant_item(const Variant *holder, uint32_t index);
Bytes variant_key(const Variant *object, uint32_t index);
/* The index of a member, or -1. */
int64_t variant_find(const Variant *object, Bytes key);

/* A value that is not nested as a column of one row, which points into it and into *text. */
Column variant_scalar(const Variant *variant, Text *text);
void variant_append_json(GString *out, const Variant *variant, GTimeZone *zone);

/* Building. A builder makes one value after another, and each call below appends its value to a
 * VARIANT column, or else appends nothing. */
typedef struct VariantBuilder VariantBuilder;
VariantBuilder *variant_builder_new(Arena *arena);

/* False if the text is not JSON, repeats a key or is too large. */
[[nodiscard]] bool variant_from_json(VariantBuilder *builder, Bytes text, Column *to);
/* From any type but an interval; a map's keys are strings. False if it is too large, or a struct
 * repeats a name. */
[[nodiscard]] bool variant_from_value(VariantBuilder *builder, const Column *from, int64_t row,
                                      Column *to);
/* Part of another value, with only the keys that it needs. False if it is malformed. */
[[nodiscard]] bool variant_from_part(VariantBuilder *builder, const Variant *part, Column *to);
