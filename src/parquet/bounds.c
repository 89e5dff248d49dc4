#include "parquet/bounds.h"

#include "parquet/encoding.h"

#include <math.h>

enum { LONGEST_FOOTER_BOUND = 256, STATISTICS_MAX_VALUE = 5, STATISTICS_MIN_VALUE = 6 };

static void widen_integers(Bounds *bounds, Int128 min, Int128 max)
{
    bounds->min = bounds->any ? MIN(bounds->min, min) : min;
    bounds->max = bounds->any ? MAX(bounds->max, max) : max;
    bounds->any = true;
}

static void widen_reals(Bounds *bounds, double min, double max)
{
    bounds->min_real = bounds->any ? MIN(bounds->min_real, min) : min;
    bounds->max_real = bounds->any ? MAX(bounds->max_real, max) : max;
    bounds->any = true;
}

int text_order(const Text *a, const Text *b)
{
    int order = memcmp(text_data(a), text_data(b), MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static Text as_text(const Buffer *buffer)
{
    return text_view((const char *)buffer->bytes, buffer->length);
}

static void widen_texts(Bounds *bounds, Text min, Text max)
{
    Text old_min = as_text(&bounds->min_text), old_max = as_text(&bounds->max_text);
    if (!bounds->any || text_order(&min, &old_min) < 0)
        buffer_set(&bounds->min_text, text_data(&min), min.length);
    if (!bounds->any || text_order(&max, &old_max) > 0)
        buffer_set(&bounds->max_text, text_data(&max), max.length);
    bounds->any = true;
}

static void add_words(Bounds *bounds, const int64_t *values, size_t count)
{
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        min = MIN(min, values[i]);
        max = MAX(max, values[i]);
    }
    widen_integers(bounds, min, max);
}

static void add_decimals(Bounds *bounds, const char *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Int128 value;
        memcpy(&value, values + i * sizeof value, sizeof value);
        widen_integers(bounds, value, value);
    }
}

static void add_reals(Bounds *bounds, const int64_t *words, size_t count, bool single)
{
    double min = INFINITY, max = -INFINITY;
    bool has_nan = false;
    for (size_t i = 0; i < count; i++) {
        union {
            int64_t word;
            float single;
            double real;
        } bits = { words[i] };
        double value = single ? bits.single : bits.real;
        min = value < min ? value : min;
        max = value > max ? value : max;
        has_nan |= isnan(value) != 0;
    }
    bounds->has_nan |= has_nan;
    if (min <= max)
        widen_reals(bounds, min, max);
}

/* The first 16 bytes, padded with zeros, as a number that orders as they do. */
ALWAYS_INLINE UInt128 order_key(const Text *text)
{
    uint64_t first, second;
    if (text->length <= TEXT_INLINE) {
        first = load_word(text->bytes);
        second = text->words[1] >> 32;
    } else {
        size_t end = MIN(text->length, 16);
        first = load_word(text->pointer);
        second = load_word(text->pointer + end - 8) >> (16 - end) * 8;
    }
    return (UInt128)__builtin_bswap64(first) << 64 | __builtin_bswap64(second);
}

static void add_texts(Bounds *bounds, const Text *texts, size_t count)
{
    /* Starting from the ends leaves little to do for sorted strings. */
    const Text *min = texts, *max = texts + count - 1;
    UInt128 min_key = order_key(min), max_key = order_key(max);
    for (const Text *text = texts; text < texts + count; text++) {
        UInt128 key = order_key(text);
        if (G_UNLIKELY(key <= min_key) && (key < min_key || text_order(text, min) < 0)) {
            min = text;
            min_key = key;
        }
        if (G_UNLIKELY(key >= max_key) && (key > max_key || text_order(text, max) > 0)) {
            max = text;
            max_key = key;
        }
    }
    widen_texts(bounds, *min, *max);
}

void bounds_add(Bounds *bounds, const Leaf *leaf, const void *values, size_t count)
{
    if (!count)
        return;
    if (leaf->form == FORM_TEXT)
        add_texts(bounds, values, count);
    else if (leaf->form == FORM_WIDE)
        add_decimals(bounds, values, count);
    else if (leaf_is_real(leaf))
        add_reals(bounds, values, count, leaf->physical == PHYSICAL_FLOAT);
    else
        add_words(bounds, values, count);
}

void bounds_merge(Bounds *bounds, const Leaf *leaf, const Bounds *other)
{
    bounds->has_nan |= other->has_nan;
    if (!other->any)
        return;
    if (leaf->form == FORM_TEXT)
        widen_texts(bounds, as_text(&other->min_text), as_text(&other->max_text));
    else if (leaf_is_real(leaf))
        widen_reals(bounds, other->min_real, other->max_real);
    else
        widen_integers(bounds, other->min, other->max);
}

bool bounds_lie_inside(const Bounds *inner, const Leaf *leaf, const Bounds *outer)
{
    if (!inner->any || !outer->any)
        return !inner->any;
    if (leaf_is_real(leaf))
        return outer->min_real < inner->min_real && inner->max_real < outer->max_real;
    if (leaf->form != FORM_TEXT)
        return outer->min < inner->min && inner->max < outer->max;
    Text rising[] = { as_text(&outer->min_text), as_text(&inner->min_text),
                      as_text(&inner->max_text), as_text(&outer->max_text) };
    return text_order(&rising[0], &rising[1]) < 0 && text_order(&rising[2], &rising[3]) < 0;
}

void bounds_free(Bounds *bounds)
{
    buffer_free(&bounds->min_text);
    buffer_free(&bounds->max_text);
}

/* The two zeros compare equal, so a bound of zero must cover both. */
static double real_bound(const Bounds *bounds, bool upper)
{
    double bound = upper ? bounds->max_real : bounds->min_real;
    return bound != 0 ? bound : upper ? 0.0 : -0.0;
}

static void write_bound(const Bounds *bounds, const Leaf *leaf, Thrift *thrift, bool upper)
{
    int id = upper ? STATISTICS_MAX_VALUE : STATISTICS_MIN_VALUE;
    if (leaf->form == FORM_TEXT) {
        const Buffer *text = upper ? &bounds->max_text : &bounds->min_text;
        thrift_binary(thrift, id, text->bytes, text->length);
        return;
    }
    Int128 integer = upper ? bounds->max : bounds->min;
    uint64_t value[2] = { integer, integer >> 64 };
    if (leaf->physical == PHYSICAL_FLOAT)
        memcpy(value, &(float){ real_bound(bounds, upper) }, sizeof(float));
    else if (leaf->physical == PHYSICAL_DOUBLE)
        memcpy(value, &(double){ real_bound(bounds, upper) }, sizeof(double));
    g_auto(Buffer) plain = { 0 };
    encode_plain(&plain, leaf, value, 1);
    thrift_binary(thrift, id, plain.bytes, plain.length);
}

void bounds_write(const Bounds *bounds, const Leaf *leaf, Thrift *thrift)
{
    if (!bounds->any || bounds->has_nan ||
        MAX(bounds->min_text.length, bounds->max_text.length) > LONGEST_FOOTER_BOUND)
        return;
    write_bound(bounds, leaf, thrift, true);
    write_bound(bounds, leaf, thrift, false);
}

static ParquetBound export_bound(Arena *arena, const Bounds *bounds, const Leaf *leaf, bool upper)
{
    const Buffer *text = upper ? &bounds->max_text : &bounds->min_text;
    if (leaf->form == FORM_TEXT)
        return (ParquetBound){ .text = arena_strndup(arena, (char *)text->bytes, text->length),
                               .length = text->length };
    if (leaf_is_real(leaf))
        return (ParquetBound){ .real = real_bound(bounds, upper) };
    return (ParquetBound){ .integer = upper ? bounds->max : bounds->min };
}

void bounds_export(Arena *arena, const Bounds *bounds, const Leaf *leaf, ParquetStats *stats)
{
    stats->has_nan = bounds->has_nan;
    stats->has_bounds = bounds->any;
    if (!bounds->any)
        return;
    stats->min = export_bound(arena, bounds, leaf, false);
    stats->max = export_bound(arena, bounds, leaf, true);
}
