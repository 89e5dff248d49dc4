/* Bitmaps of 32,768 bits, by which distinct integers are counted exactly, a bucket at a time. */
#include "bind/functions/aggregate.h"
#include "bind/functions/collection.h"

enum { BITMAP_BYTES = 4096, BITMAP_BITS = BITMAP_BYTES * 8 };
typedef enum Merge { SET_BITS, UNITE, INTERSECT } Merge;

static void count_row(KernelCall *call, int64_t row)
{
    Bytes bitmap = kernel_bytes(call, 0, row);
    int64_t count = 0;
    for (size_t i = 0; i < bitmap.length; i++)
        count += __builtin_popcount((uint8_t)bitmap.data[i]);
    APPEND(int64_t, call->result, count);
}

static void set_bit(KernelCall *call, uint8_t *bitmap, int64_t position)
{
    if (position >= 0 && position < BITMAP_BITS)
        bitmap[position / 8] |= 1 << position % 8;
    else
        kernel_fail(call, "INVALID_BITMAP_POSITION", "a bit's position must be from 0 to %d",
                    BITMAP_BITS - 1);
}

/* Of the array of a group's different values. */
static void merge_row(KernelCall *call, int64_t row)
{
    Merge merge = call->expr->function->variant;
    const Column *values = call->args->children;
    uint8_t bitmap[BITMAP_BYTES];
    memset(bitmap, merge == INTERSECT ? UINT8_MAX : 0, sizeof bitmap);
    EACH_ITEM (item, kernel_slice(call, 0, row)) {
        if (merge == SET_BITS) {
            set_bit(call, bitmap, VALUES(int64_t, values)[item]);
            continue;
        }
        Bytes other = column_bytes(values, item);
        for (size_t i = 0; i < sizeof bitmap; i++) {
            uint8_t byte = i < other.length ? other.data[i] : 0;
            bitmap[i] = merge == UNITE ? bitmap[i] | byte : bitmap[i] & byte;
        }
    }
    column_append_text(call->result, (const char *)bitmap, sizeof bitmap);
}

static Expr *resolve_merge(Binder *binder, Expr *call, Error *err)
{
    static const Function merges[] = {
        { "bitmap_of", .flags = FN_RAISES, .row = merge_row, .variant = SET_BITS },
        { "bitmap_union", .row = merge_row, .variant = UNITE },
        { "bitmap_intersection", .row = merge_row, .variant = INTERSECT },
    };
    Expr *values = aggregate_set(binder, call, call->args.items[0], err);
    return values ? APPLY(binder->arena, &merges[call->function->variant], call->type, values)
                  : NULL;
}

const Function bitmap_functions[] = {
    { "bitmap_bucket_number", "bigint", "bigint",
      .sql = "CASE WHEN $1 > 0 THEN 1 + ($1 - 1) // 32768 ELSE $1 // 32768 END",
      .doc = "Which bitmap has the integer's bit." },
    { "bitmap_bit_position", "bigint", "bigint",
      .sql = "CASE WHEN $1 > 0 THEN ($1 - 1) % 32768 ELSE -($1 % 32768) END",
      .doc = "Where the integer's bit is in its bitmap." },
    { "bitmap_count", "binary", "bigint", .row = count_row,
      .doc = "The number of bits that are set." },
    { "bitmap_construct_agg", "bigint", "binary", FN_AGGREGATE, resolve_merge, .variant = SET_BITS,
      .doc = "A bitmap with the bits at those positions set." },
    { "bitmap_or_agg", "binary", "binary", FN_AGGREGATE, resolve_merge, .variant = UNITE,
      .doc = "The union of the bitmaps." },
    { "bitmap_and_agg", "binary", "binary", FN_AGGREGATE, resolve_merge, .variant = INTERSECT,
      .doc = "The intersection of the bitmaps." },
    { 0 },
};
