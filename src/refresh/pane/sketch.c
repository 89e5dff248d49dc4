/* A box holds the hashes in order, or the registers and one more byte, so that its length tells
 * which. What it holds follows from the set of values alone, whatever their order. */
#include "refresh/pane/sketch.h"

#include "refresh/state/key_table.h"

#include <math.h>

enum { LEAST_PRECISION = 12, MOST_PRECISION = 18, HASH_BITS = 64 };

int sketch_precision(double deviation)
{
    double needed = deviation > 0 ? ceil(2 * log2(1.106 / deviation)) : 0;
    return CLAMP(needed, LEAST_PRECISION, MOST_PRECISION);
}

uint64_t sketch_of_value(Boxes *boxes, const Column *column, int64_t row)
{
    if (type_is_text(column->type))
        return key_hash(column_bytes(column, row)) | 1;
    boxes->scratch->length = 0;
    row_bytes_write_key(boxes->scratch, column, row);
    return key_hash(buffer_bytes(boxes->scratch)) | 1;
}

static bool has_registers(const Box *box)
{
    return box->length & 1;
}

static void raise_register(char *registers, int precision, uint64_t hash)
{
    char *chosen = &registers[hash >> (HASH_BITS - precision)];
    *chosen = MAX(*chosen, __builtin_clzll(hash << precision) + 1);
}

static Box *to_registers(Boxes *boxes, int precision, uint64_t *word)
{
    Bytes hashes = box_bytes(*word);
    size_t length = ((size_t)1 << precision) + 1;
    *word = 0;
    Box *box = box_reserve(boxes, word, length);
    box->length = length;
    for (size_t at = 0; at < hashes.length; at += sizeof(uint64_t))
        raise_register(box->bytes, precision, load_word(hashes.data + at));
    return box;
}

static void add_hash(Boxes *boxes, int precision, uint64_t *word, uint64_t hash)
{
    Box *box = box_of(*word);
    if (has_registers(box))
        return raise_register(box->bytes, precision, hash);
    size_t low = 0, count = box->length / sizeof hash;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t there = load_word(box->bytes + middle * sizeof hash);
        if (there == hash)
            return;
        if (there < hash)
            low = middle + 1;
        else
            high = middle;
    }
    if (box->length == (size_t)1 << precision)
        return raise_register(to_registers(boxes, precision, word)->bytes, precision, hash);
    box = box_reserve(boxes, word, sizeof hash);
    char *place = box->bytes + low * sizeof hash;
    memmove(place + sizeof hash, place, (count - low) * sizeof hash);
    store_word(place, hash);
    box->length += sizeof hash;
}

void sketch_merge(Boxes *boxes, int precision, uint64_t *into, uint64_t from)
{
    if (!from || from == *into)
        return;
    if (!*into) {
        *into = from & 1 ? from : sketch_read(boxes, box_bytes(from));
        return;
    }
    if (*into & 1) {
        uint64_t only = *into;
        *into = 0;
        box_reserve(boxes, into, 2 * sizeof only);
        box_append(boxes, into, (Bytes){ (const char *)&only, sizeof only });
    }
    if (from & 1)
        return add_hash(boxes, precision, into, from);
    const Box *other = box_of(from);
    if (!has_registers(other)) {
        for (size_t at = 0; at < other->length; at += sizeof from)
            add_hash(boxes, precision, into, load_word(other->bytes + at));
        return;
    }
    Box *box = has_registers(box_of(*into)) ? box_of(*into) : to_registers(boxes, precision, into);
    for (size_t i = 0, length = box->length; i < length; i++)
        box->bytes[i] = MAX(box->bytes[i], other->bytes[i]);
}

/* What the registers that are still zero, a share of all, add to the harmonic sum. This is Ertl's
 * estimator, which needs no tables of corrections. No register fills up with so wide a hash. */
static double weight_of_zeros(double share)
{
    double total = share;
    for (double factor = 1, before = -1; total != before; factor *= 2) {
        before = total;
        share *= share;
        total += share * factor;
    }
    return total;
}

int64_t sketch_count(int precision, uint64_t sketch)
{
    if (!sketch || sketch & 1)
        return sketch & 1;
    const Box *box = box_of(sketch);
    if (!has_registers(box))
        return box->length / sizeof sketch;
    int registers = 1 << precision, having[HASH_BITS] = { 0 };
    for (int i = 0; i < registers; i++)
        having[(uint8_t)box->bytes[i]]++;
    double sum = 0;
    for (int value = HASH_BITS - 1; value > 0; value--)
        sum = (sum + having[value]) / 2;
    sum += registers * weight_of_zeros((double)having[0] / registers);
    return llround((double)registers * registers / (2 * G_LN2 * sum));
}

void sketch_write(Buffer *out, uint64_t sketch)
{
    sized_write(out,
                sketch & 1 ? (Bytes){ (const char *)&sketch, sizeof sketch } : box_bytes(sketch));
}

uint64_t sketch_read(Boxes *boxes, Bytes bytes)
{
    uint64_t sketch = 0;
    if (bytes.length == sizeof sketch)
        return load_word(bytes.data);
    if (bytes.length)
        box_append(boxes, &sketch, bytes);
    return sketch;
}
