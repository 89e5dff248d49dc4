#include "bind/functions/collection.h"

#include "bind/coerce.h"
#include "bind/functions/bytes.h"
#include "bind/functions/value_hash.h"

#include <math.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void column_append_items(Column *column, const Column *from, Slice slice)
{
    EACH_ITEM (item, slice)
        column_append_from(column, from, item);
}

bool kernel_check_count(KernelCall *call, UInt128 count)
{
    if (count > ARRAY_MAX)
        kernel_fail(call, "COLLECTION_SIZE_LIMIT_EXCEEDED",
                    "the result of %s would have more than %d elements", call->expr->name,
                    ARRAY_MAX);
    return count <= ARRAY_MAX;
}

static int compare_nested(const Column *a, int64_t a_row, const Column *b, int64_t b_row)
{
    int order = 0;
    if (a->type->kind == T_STRUCT) {
        for (int i = 0; i < a->type->fields.len && !order; i++)
            order = value_compare(&a->children[i], a_row, &b->children[i], b_row);
        return order;
    }
    Slice x = column_slice(a, a_row), y = column_slice(b, b_row);
    for (uint64_t i = 0; i < MIN(x.length, y.length) && !order; i++)
        order = value_compare(a->children, x.offset + i, b->children, y.offset + i);
    return order ? order : COMPARE(x.length, y.length);
}

int value_compare(const Column *a, int64_t a_row, const Column *b, int64_t b_row)
{
    bool a_null = column_is_null(a, a_row), b_null = column_is_null(b, b_row);
    if (a_null || b_null)
        return b_null - a_null;
    if (type_is_nested(a->type))
        return compare_nested(a, a_row, b, b_row);
    if (type_is_text(a->type))
        return bytes_compare(column_bytes(a, a_row), column_bytes(b, b_row));
    if (type_is_real(a->type)) {
        double x = column_real(a, a_row), y = column_real(b, b_row);
        return isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : COMPARE(x, y);
    }
    Int128 x = column_integer(a, a_row), y = column_integer(b, b_row);
    return COMPARE(x, y);
}

int64_t value_find(const Column *items, Slice slice, const Column *value, int64_t row)
{
    const Type *type = items->type;
    if (type_is_nested(type) || type_is_text(type) || type_is_real(type) ||
        column_is_null(value, row)) {
        EACH_ITEM (item, slice)
            if (value_compare(items, item, value, row) == 0)
                return item;
        return -1;
    }
    /* Integers are so quick to compare that asking each one's type would slow the search. */
    Int128 wanted = column_integer(value, row);
    EACH_ITEM (item, slice)
        if (!column_is_null(items, item) && column_integer(items, item) == wanted)
            return item;
    return -1;
}

ValueSet value_set_new(Arena *arena, const Column *column, int64_t most)
{
    uint64_t size = UINT64_C(2) << g_bit_storage(most);
    return (ValueSet){ column, size - 1, NEW_ARRAY(arena, int64_t, size) };
}

static int64_t *find_slot(const ValueSet *set, const Column *column, int64_t row)
{
    for (uint64_t at = value_hash(HASH_XX64, column, row, 0);; at++) {
        int64_t *slot = &set->slots[at & set->mask];
        if (!*slot || value_compare(set->column, *slot - 1, column, row) == 0)
            return slot;
    }
}

int64_t value_set_find(const ValueSet *set, const Column *column, int64_t row)
{
    return *find_slot(set, column, row) - 1;
}

bool value_set_add(ValueSet *set, int64_t row)
{
    int64_t *slot = find_slot(set, set->column, row);
    if (*slot)
        return false;
    *slot = row + 1;
    return true;
}

bool function_cast_arg(Binder *binder, Expr *call, int index, const Type *type, Error *err)
{
    Expr **arg = &call->args.items[index];
    return (*arg = cast_to(binder, *arg, type, CAST_SESSION, err));
}
