/* An item is its rank and its value, each after its length. A set's values may repeat
 * until its box is full. */
#include "refresh/pane/bag.h"

typedef struct BagItem {
    Bytes rank, value;
} BagItem;

static const char *read_item(const char *at, const char *end, BagItem *item)
{
    return sized_read(sized_read(at, end, &item->rank), end, &item->value);
}

static int compare_items(const void *one, const void *other)
{
    const BagItem *a = one, *b = other;
    return bytes_compare(a->rank, b->rank) ?: bytes_compare(a->value, b->value);
}

/* The items in order, and a set's only once. They stand in the scratch buffer. */
static size_t sort_items(Boxes *boxes, BagKind kind, Bytes bag, BagItem **sorted)
{
    Buffer *list = boxes->scratch;
    list->length = 0;
    for (const char *at = bag.data, *end = at + bag.length; at < end;)
        at = read_item(at, end, buffer_extend(list, sizeof(BagItem)));
    BagItem *items = *sorted = ITEMS(BagItem, *list);
    size_t count = list->length / sizeof *items, kept = 0;
    if (count > 1)
        qsort(items, count, sizeof *items, compare_items);
    for (size_t i = 0; i < count; i++)
        if (kind != BAG_SET || !kept || compare_items(&items[kept - 1], &items[i]))
            items[kept++] = items[i];
    return kept;
}

static void drop_repeats(Boxes *boxes, uint64_t *bag)
{
    BagItem *items;
    size_t count = sort_items(boxes, BAG_SET, box_bytes(*bag), &items);
    g_auto(Buffer) tidy = { 0 };
    for (size_t i = 0; i < count; i++) {
        sized_write(&tidy, items[i].rank);
        sized_write(&tidy, items[i].value);
    }
    box_of(*bag)->length = 0;
    box_append(boxes, bag, buffer_bytes(&tidy));
}

static bool wins(BagKind kind, Bytes items, Bytes holder)
{
    BagItem new, old;
    read_item(items.data, items.data + items.length, &new);
    read_item(holder.data, holder.data + holder.length, &old);
    int order = compare_items(&new, &old);
    return kind == BAG_LEAST ? order < 0 : order > 0;
}

void bag_merge(Boxes *boxes, BagKind kind, uint64_t *bag, Bytes items)
{
    if (!items.length)
        return;
    Box *box = box_of(*bag);
    if (box && (kind == BAG_LEAST || kind == BAG_GREATEST)) {
        if (!wins(kind, items, box_bytes(*bag)))
            return;
        box->length = 0;
    }
    if (kind == BAG_SET && box && box->length + items.length > box->capacity) {
        drop_repeats(boxes, bag);
        box_reserve(boxes, bag, box->length + items.length); /* so that this is seldom */
    }
    box_append(boxes, bag, items);
}

void bag_add(Boxes *boxes, BagKind kind, uint64_t *bag, Bytes rank, const Column *values,
             int64_t row)
{
    Buffer *value = boxes->scratch, *item = boxes->item;
    value->length = item->length = 0;
    (kind == BAG_SET ? row_bytes_write_key : row_bytes_write)(value, values, row);
    sized_write(item, kind == BAG_SET ? (Bytes){ 0 } : rank);
    sized_write(item, buffer_bytes(value));
    bag_merge(boxes, kind, bag, buffer_bytes(item));
}

void bag_append_result(Boxes *boxes, BagKind kind, uint64_t bag, Column *result)
{
    BagItem *items;
    size_t count = sort_items(boxes, kind, box_bytes(bag), &items);
    if (!count) {
        column_append_null(result);
    } else if (kind == BAG_LEAST || kind == BAG_GREATEST) {
        row_bytes_read(items->value.data, result);
    } else {
        int64_t first = result->children->rows;
        for (size_t i = 0; i < count; i++)
            row_bytes_read(items[i].value.data, result->children);
        column_append_slice(result, first);
    }
}

void bag_write(Boxes *boxes, BagKind kind, uint64_t bag, Buffer *out)
{
    if (bag && kind == BAG_SET)
        drop_repeats(boxes, &bag);
    sized_write(out, box_bytes(bag));
}
