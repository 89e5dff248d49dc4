/* Builds VARIANT values, with the bytes that Spark gives them. A container's items are written
 * first, and then moved up to make room for its header, whose size depends on them. */
#include "base/variant.h"

#include "base/decimal.h"
#include "base/json_tree.h"

#include <stdlib.h>
#include <xxhash.h>

enum { SHORT_STRING_MAX = 63, FEW_KEYS = 32 };

typedef struct Item {
    Bytes key;
    uint32_t id, offset;
} Item;

struct VariantBuilder {
    Arena *arena, *scratch; /* the second is reset for each value */
    GString *value, *whole;
    VEC(Bytes) keys;
    GHashTable *ids; /* from each key to its id plus 1, once there are more than a few */
    VEC(Item) items; /* of the containers that are open */
    bool failed;
};

/* A container that is being written. */
typedef struct Open {
    size_t start;
    int first_item;
} Open;

static guint hash_key(const void *key)
{
    return XXH3_64bits(((const Bytes *)key)->data, ((const Bytes *)key)->length);
}

static gboolean equal_keys(const void *a, const void *b)
{
    return bytes_equal(*(const Bytes *)a, *(const Bytes *)b);
}

VariantBuilder *variant_builder_new(Arena *arena)
{
    return NEW(arena, VariantBuilder, arena, arena_child(arena), arena_string(arena),
               arena_string(arena),
               .ids = OWN(arena, g_hash_table_new(hash_key, equal_keys), g_hash_table_unref));
}

static uint32_t key_id(VariantBuilder *builder, Bytes key)
{
    for (int i = 0; i < MIN(builder->keys.len, FEW_KEYS); i++)
        if (bytes_equal(builder->keys.items[i], key))
            return i;
    if (builder->keys.len >= FEW_KEYS) {
        guint known = GPOINTER_TO_UINT(g_hash_table_lookup(builder->ids, &key));
        if (known)
            return known - 1;
        g_hash_table_insert(builder->ids, arena_copy(builder->scratch, &key, sizeof key),
                            GUINT_TO_POINTER(builder->keys.len + 1));
    }
    PUSH(builder->arena, builder->keys, key);
    return builder->keys.len - 1;
}

static int size_for(size_t value)
{
    return value <= 0xff ? 1 : value <= 0xffff ? 2 : value <= 0xffffff ? 3 : 4;
}

static char *put_unsigned(char *at, uint32_t value, int size)
{
    for (int i = 0; i < size; i++, value >>= 8)
        *at++ = (char)value;
    return at;
}

static void add_primitive(VariantBuilder *builder, int code, const void *data, size_t size)
{
    g_string_append_c(builder->value, code << 2 | VARIANT_PRIMITIVE);
    g_string_append_len(builder->value, data, size);
}

static void add_integer(VariantBuilder *builder, int64_t value)
{
    int wider = value == (int8_t)value    ? 0
                : value == (int16_t)value ? 1
                : value == (int32_t)value ? 2
                                          : 3;
    add_primitive(builder, VARIANT_INT8 + wider, &value, 1 << wider);
}

static void add_decimal(VariantBuilder *builder, Decimal value)
{
    int digits = MAX(decimal_digit_count(value.unscaled), value.scale);
    int wider = digits <= 9 ? 0 : digits <= DECIMAL_64_BIT_PRECISION ? 1 : 2;
    add_primitive(builder, VARIANT_DECIMAL4 + wider, &(uint8_t){ value.scale }, 1);
    g_string_append_len(builder->value, (const char *)&value.unscaled, 4 << wider);
}

static void add_text(VariantBuilder *builder, int code, Bytes text)
{
    if (code == VARIANT_STRING && text.length <= SHORT_STRING_MAX)
        g_string_append_c(builder->value, text.length << 2 | VARIANT_SHORT_STRING);
    else
        add_primitive(builder, code, &(uint32_t){ text.length }, sizeof(uint32_t));
    bytes_append(builder->value, text);
}

static Open open_container(const VariantBuilder *builder)
{
    return (Open){ builder->value->len, builder->items.len };
}

/* The item's value is to follow. An array's items have no key. */
static void add_item(VariantBuilder *builder, Open open, const Bytes *key)
{
    Item item = { .offset = builder->value->len - open.start };
    if (key)
        item.id = key_id(builder, item.key = *key);
    PUSH(builder->arena, builder->items, item);
    builder->failed |= builder->value->len > VARIANT_MAX_BYTES;
}

static int compare_items(const void *left, const void *right)
{
    return bytes_compare(((const Item *)left)->key, ((const Item *)right)->key);
}

static void sort_items(Item *items, int count)
{
    if (count > FEW_KEYS)
        return qsort(items, count, sizeof *items, compare_items);
    for (int i = 1, at; i < count; i++) {
        Item item = items[i];
        for (at = i; at && compare_items(&items[at - 1], &item) > 0; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void close_container(VariantBuilder *builder, Open open, bool is_object)
{
    int count = builder->items.len - open.first_item;
    Item *items = count ? builder->items.items + open.first_item : NULL;
    uint32_t greatest_id = 0;
    if (is_object)
        sort_items(items, count);
    for (int i = 0; is_object && i < count; i++) {
        greatest_id = MAX(greatest_id, items[i].id);
        builder->failed |= i && items[i].id == items[i - 1].id;
    }
    size_t length = builder->value->len - open.start;
    bool is_large = count > UINT8_MAX;
    int count_size = is_large ? 4 : 1, offset_size = size_for(length),
        id_size = is_object ? size_for(greatest_id) : 0;
    size_t header = 1 + count_size + (size_t)count * id_size + (count + (size_t)1) * offset_size;
    char *at = g_string_set_size(builder->value, builder->value->len + header)->str + open.start;
    memmove(at + header, at, length);
    *at++ = (char)((offset_size - 1) << 2 |
                   (is_object ? is_large << 6 | (id_size - 1) << 4 | VARIANT_OBJECT
                              : is_large << 4 | VARIANT_ARRAY));
    at = put_unsigned(at, count, count_size);
    for (int i = 0; i < count; i++)
        at = put_unsigned(at, items[i].id, id_size);
    for (int i = 0; i < count; i++)
        at = put_unsigned(at, items[i].offset, offset_size);
    put_unsigned(at, length, offset_size);
    builder->items.len = open.first_item;
}

static void begin(VariantBuilder *builder)
{
    if (builder->keys.len > FEW_KEYS)
        g_hash_table_remove_all(builder->ids);
    arena_reset(builder->scratch);
    g_string_truncate(builder->value, 0);
    builder->keys.len = builder->items.len = 0;
    builder->failed = false;
}

static bool finish(VariantBuilder *builder, Column *to)
{
    size_t length = 0, count = builder->keys.len;
    EACH (key, builder->keys)
        length += key->length;
    if (builder->failed || MAX(length, builder->value->len) > VARIANT_MAX_BYTES)
        return false;
    int size = size_for(MAX(length, count));
    char *at = g_string_set_size(builder->whole, 1 + (count + 2) * size)->str;
    *at++ = (char)(1 | (size - 1) << 6);
    at = put_unsigned(put_unsigned(at, count, size), length = 0, size);
    EACH (key, builder->keys)
        at = put_unsigned(at, length += key->length, size);
    EACH (key, builder->keys)
        bytes_append(builder->whole, *key);
    g_string_append_len(builder->whole, builder->value->str, builder->value->len);
    column_append_text(to, builder->whole->str, builder->whole->len);
    return true;
}

/* An integer if it can be, else a decimal if it has no exponent and fits, else a double. */
static void add_json_number(VariantBuilder *builder, Bytes text)
{
    int64_t integer;
    if (number_parse_long(text.data, text.length, &integer))
        return add_integer(builder, integer);
    const char *point = memchr(text.data, '.', text.length);
    Type type = { T_DECIMAL, DECIMAL_MAX_PRECISION, point ? bytes_end(text) - point - 1 : 0 };
    Decimal exact = { .scale = type.scale };
    if (!memchr(text.data, 'e', text.length) && !memchr(text.data, 'E', text.length) &&
        type.scale <= DECIMAL_MAX_PRECISION &&
        decimal_parse(text.data, text.length, &type, &exact.unscaled) == PARSE_OK)
        return add_decimal(builder, exact);
    double real = 0;
    builder->failed |= !number_parse_double(text.data, text.length, &real);
    add_primitive(builder, VARIANT_DOUBLE, &real, sizeof real);
}

static void add_json(VariantBuilder *builder, const JsonNode *node)
{
    Open open = open_container(builder);
    switch (node->kind) {
    case JSON_OBJECT:
        EACH_JSON_KEY (key, node) {
            add_item(builder, open, &key->text);
            add_json(builder, key + 1);
        }
        return close_container(builder, open, true);
    case JSON_ARRAY:
        EACH_JSON_ITEM (item, node) {
            add_item(builder, open, NULL);
            add_json(builder, item);
        }
        return close_container(builder, open, false);
    case JSON_STRING:
        return add_text(builder, VARIANT_STRING, node->text);
    case JSON_NUMBER:
        return add_json_number(builder, node->text);
    case JSON_BOOLEAN:
        return add_primitive(builder, *node->text.data == 't' ? VARIANT_TRUE : VARIANT_FALSE, "",
                             0);
    case JSON_NULL:
        return add_primitive(builder, VARIANT_NULL, "", 0);
    }
}

bool variant_from_json(VariantBuilder *builder, Bytes text, Column *to)
{
    begin(builder);
    const JsonNode *root = json_tree_parse(builder->scratch, text, true);
    if (root)
        add_json(builder, root);
    return root && finish(builder, to);
}

static void add_value(VariantBuilder *builder, const Column *from, int64_t row);

static void add_part(VariantBuilder *builder, const Variant *part, int depth)
{
    TypeKind kind = part->type.kind;
    builder->failed |= kind == T_VARIANT || depth > VARIANT_MAX_DEPTH;
    if (builder->failed)
        return;
    if (kind != T_STRUCT && kind != T_ARRAY) {
        Text text;
        Column scalar = variant_scalar(part, &text);
        return add_value(builder, &scalar, 0);
    }
    Open open = open_container(builder);
    for (uint32_t i = 0; i < part->count && !builder->failed; i++) {
        Bytes key = kind == T_STRUCT ? variant_key(part, i) : (Bytes){ 0 };
        Variant item = variant_item(part, i);
        add_item(builder, open, key.data ? &key : NULL);
        add_part(builder, &item, depth + 1);
    }
    close_container(builder, open, kind == T_STRUCT);
}

bool variant_from_part(VariantBuilder *builder, const Variant *part, Column *to)
{
    begin(builder);
    add_part(builder, part, 0);
    return finish(builder, to);
}

static void add_nested(VariantBuilder *builder, const Column *from, int64_t row)
{
    Open open = open_container(builder);
    const Column *items = from->children;
    bool is_map = from->type->kind == T_MAP;
    for (int i = 0; i < from->type->fields.len; i++) {
        const char *name = from->type->fields.items[i].name;
        add_item(builder, open, &(Bytes){ name, strlen(name) });
        add_value(builder, &items[i], row);
    }
    Slice slice = from->type->element ? VALUES(Slice, from)[row] : (Slice){ 0 };
    for (uint64_t i = slice.offset; i < slice.offset + slice.length; i++) {
        Bytes key = is_map ? column_bytes(items->children, i) : (Bytes){ 0 };
        add_item(builder, open, is_map ? &key : NULL);
        add_value(builder, is_map ? &items->children[1] : items, i);
    }
    close_container(builder, open, from->type->kind != T_ARRAY);
}

static void add_value(VariantBuilder *builder, const Column *from, int64_t row)
{
    static const int codes[T_KIND_COUNT] = {
        [T_FLOAT] = VARIANT_FLOAT,         [T_DOUBLE] = VARIANT_DOUBLE,
        [T_STRING] = VARIANT_STRING,       [T_BINARY] = VARIANT_BINARY,
        [T_DATE] = VARIANT_DATE,           [T_TIMESTAMP_NTZ] = VARIANT_TIMESTAMP_NTZ,
        [T_TIMESTAMP] = VARIANT_TIMESTAMP,
    };
    const Type *type = from->type;
    if (column_is_null(from, row) || type->kind == T_VOID) {
        add_primitive(builder, VARIANT_NULL, "", 0);
    } else if (type->kind == T_BOOLEAN) {
        add_primitive(builder, VALUES(bool, from)[row] ? VARIANT_TRUE : VARIANT_FALSE, "", 0);
    } else if (type_is_integral(type)) {
        add_integer(builder, column_integer(from, row));
    } else if (type->kind == T_DECIMAL) {
        add_decimal(builder, decimal_at(from, row));
    } else if (type->kind == T_VARIANT) {
        Variant whole = variant_open(column_bytes(from, row));
        add_part(builder, &whole, 0);
    } else if (type_is_text(type)) {
        add_text(builder, codes[type->kind], column_bytes(from, row));
    } else if (type_is_nested(type)) {
        add_nested(builder, from, row);
    } else {
        int width = type_width(type);
        add_primitive(builder, codes[type->kind], VALUES(char, from) + row * width, width);
    }
}

bool variant_from_value(VariantBuilder *builder, const Column *from, int64_t row, Column *to)
{
    begin(builder);
    add_value(builder, from, row);
    return finish(builder, to);
}
