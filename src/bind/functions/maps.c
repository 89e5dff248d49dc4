/* Functions on maps. A map keeps its entries in the order in which they were given. */
#include "base/value_text.h"
#include "bind/coerce.h"
#include "bind/functions/collection.h"

enum { KEYS, VALUES };

void map_note_policy(const Binder *binder, Expr *call)
{
    const char *policy = options_get(binder->session->conf, "spark.sql.mapKeyDedupPolicy");
    call->value.integer = policy && name_equal(policy, "LAST_WIN");
}

/* Leaves each key where it first stood, with the value that it had last. */
static void keep_last_values(KernelCall *call, int64_t first)
{
    Column *entries = call->result->children, *given = NEW_ARRAY(call->scratch, Column, 1);
    int64_t count = entries->rows - first, *last = NEW_ARRAY(call->scratch, int64_t, count);
    column_init(call->scratch, given, entries->type);
    column_append_items(given, entries, (Slice){ first, count });
    column_truncate(entries, first);
    const Column *keys = &given->children[KEYS];
    ValueSet seen = value_set_new(call->scratch, keys, count);
    for (int64_t i = 0; i < count; i++)
        last[value_set_add(&seen, i) ? i : value_set_find(&seen, keys, i)] = i + 1;
    for (int64_t i = 0; i < count; i++)
        if (last[i])
            column_append_from(entries, given, last[i] - 1);
}

void map_finish(KernelCall *call, int64_t first)
{
    const Column *keys = &call->result->children->children[KEYS];
    ValueSet seen = value_set_new(call->scratch, keys, keys->rows - first);
    for (int64_t key = first; key < keys->rows; key++) {
        if (column_is_null(keys, key)) {
            kernel_fail(call, "NULL_MAP_KEY", "a map's key cannot be NULL");
        } else if (!value_set_add(&seen, key)) {
            if (call->expr->value.integer) {
                keep_last_values(call, first);
                return map_finish(call, first);
            }
            value_format(g_string_truncate(call->buffer, 0), keys, key, call->zone);
            kernel_fail(call, "DUPLICATED_MAP_KEY", "the map has the key %s twice",
                        call->buffer->str);
        }
    }
    column_append_slice(call->result, first);
}

static void append_entry(KernelCall *call, const Column *keys, int64_t key, const Column *values,
                         int64_t value)
{
    Column *entries = call->result->children;
    column_append_row(entries);
    column_append_from(&entries->children[KEYS], keys, key);
    column_append_from(&entries->children[VALUES], values, value);
}

static Expr *set_map_type(Binder *binder, Expr *call, const Type *key, const Type *value,
                          Error *err)
{
    if (type_contains(key, T_MAP) || type_contains(key, T_VARIANT))
        return function_mismatch(binder, call, "INVALID_MAP_KEY_TYPE", err,
                                 "a map's key cannot hold a map or a VARIANT");
    call->type = type_map(binder->arena, key, value);
    map_note_policy(binder, call);
    return call;
}

static void map_row(KernelCall *call, int64_t row)
{
    int64_t first = call->result->children->rows;
    for (int i = 0; i < call->arg_count; i += 2)
        append_entry(call, &call->args[i], row, &call->args[i + 1], row);
    map_finish(call, first);
}

static Expr *resolve_map(Binder *binder, Expr *call, Error *err)
{
    static const Function empty = { "map", .sql = "[]" };
    if (call->args.len % 2)
        return fail(err, "WRONG_NUM_ARGS", call->span, "map takes pairs of key and value");
    const Type *types[2];
    for (int side = KEYS; side <= VALUES; side++) {
        Exprs given = { 0 };
        for (int i = side; i < call->args.len; i += 2)
            PUSH(binder->arena, given, call->args.items[i]);
        if (!(types[side] = coerce_all(binder, given, "map", err)))
            return error_locate(err, call->span);
        for (int i = 0; i < given.len; i++)
            call->args.items[2 * i + side] = given.items[i];
    }
    if (!call->args.len)
        call->function = &empty;
    return set_map_type(binder, call, types[KEYS], types[VALUES], err);
}

static void from_arrays_row(KernelCall *call, int64_t row)
{
    Slice keys = kernel_slice(call, 0, row), values = kernel_slice(call, 1, row);
    if (keys.length != values.length) {
        kernel_fail(call, "MAP_KEY_VALUE_DIFF_SIZES", "there are %d keys but %d values",
                    (int)keys.length, (int)values.length);
        return;
    }
    int64_t first = call->result->children->rows;
    for (uint64_t i = 0; i < keys.length; i++)
        append_entry(call, call->args[0].children, keys.offset + i, call->args[1].children,
                     values.offset + i);
    map_finish(call, first);
}

static Expr *resolve_from_arrays(Binder *binder, Expr *call, Error *err)
{
    return set_map_type(binder, call, call->args.items[0]->type->element,
                        call->args.items[1]->type->element, err);
}

/* The arguments are maps or arrays of entries, which are laid out alike. */
static void gather_entries_row(KernelCall *call, int64_t row)
{
    int64_t first = call->result->children->rows;
    for (int i = 0; i < call->arg_count; i++) {
        const Column *entries = call->args[i].children;
        EACH_ITEM (entry, kernel_slice(call, i, row)) {
            if (column_is_null(entries, entry))
                return;
            column_append_from(call->result->children, entries, entry);
        }
    }
    map_finish(call, first);
}

static Expr *resolve_from_entries(Binder *binder, Expr *call, Error *err)
{
    Fields fields = call->args.items[0]->type->element->fields;
    if (fields.len != 2)
        return function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                                 "it takes an array of structs with two fields");
    return set_map_type(binder, call, fields.items[KEYS].type, fields.items[VALUES].type, err);
}

static Expr *resolve_concat(Binder *binder, Expr *call, Error *err)
{
    map_note_policy(binder, call);
    call->type = coerce_all(binder, call->args, "map_concat", err);
    return call->type ? call : error_locate(err, call->span);
}

static int64_t find_entry(const KernelCall *call, int64_t row)
{
    return value_find(&call->args->children->children[KEYS], kernel_slice(call, 0, row),
                      &call->args[1], row);
}

static void lookup_row(KernelCall *call, int64_t row)
{
    int64_t entry = find_entry(call, row);
    if (entry >= 0)
        column_append_from(call->result, &call->args->children->children[VALUES], entry);
}

static void contains_key_row(KernelCall *call, int64_t row)
{
    APPEND(bool, call->result, find_entry(call, row) >= 0);
}

static Expr *unify_keys(Binder *binder, Expr *call, Error *err)
{
    const Type *map = call->args.items[0]->type, *given = call->args.items[1]->type;
    const Type *key = type_map_key(map);
    if (key->kind != T_STRING && given->kind != T_STRING)
        key = coerce_wider(binder, key, given);
    if (!key || !coerce_is_implicit(binder, given, key))
        return function_mismatch(binder, call, "MAP_FUNCTION_DIFF_TYPES", err,
                                 "the keys of %s are not of type %s", type_sql(binder->arena, map),
                                 type_sql(binder->arena, given));
    return function_cast_arg(binder, call, 0, type_map(binder->arena, key, type_map_value(map)),
                             err) &&
                   function_cast_arg(binder, call, 1, key, err)
               ? call
               : NULL;
}

/* Unlike `[]`, element_at does not convert between a string or a decimal and another kind of key.
 */
static bool check_key_kind(Binder *binder, Expr *call, Error *err)
{
    const Type *key = type_map_key(call->args.items[0]->type), *given = LAST(call->args)->type;
    bool is_apart = key->kind == T_STRING || given->kind == T_STRING ||
                    (key->kind == T_DECIMAL) != (given->kind == T_DECIMAL);
    return key->kind == given->kind || key->kind == T_VOID || given->kind == T_VOID || !is_apart ||
           function_mismatch(binder, call, "MAP_FUNCTION_DIFF_TYPES", err,
                             "the key must be %s, not %s", type_name(binder->arena, key),
                             type_name(binder->arena, given));
}

Expr *map_lookup(Binder *binder, Expr *call, Error *err)
{
    static const Function row = { "[]", .row = lookup_row };
    if (g_str_has_suffix(call->function->name, "element_at") && !check_key_kind(binder, call, err))
        return NULL;
    call->function = &row;
    call->type = type_map_value(call->args.items[0]->type);
    return unify_keys(binder, call, err);
}

static Expr *resolve_contains(Binder *binder, Expr *call, Error *err)
{
    const Type *key = type_map_key(call->args.items[0]->type), *given = LAST(call->args)->type;
    if (given->kind == T_VOID ||
        (key->kind != T_VOID && (key->kind == T_STRING) != (given->kind == T_STRING)))
        return function_mismatch(binder, call, "MAP_FUNCTION_DIFF_TYPES", err,
                                 "the key must be %s, not %s", type_name(binder->arena, key),
                                 type_name(binder->arena, given));
    return unify_keys(binder, call, err);
}

static Expr *resolve_side(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    return array_field_at(binder->arena, call->args.items[0], call->function->variant);
}

static Expr *resolve_entries(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    call->type = type_array(binder->arena, call->args.items[0]->type->element);
    return call;
}

const Function map_functions[] = {
    { "map", NULL, NULL, FN_RAISES | FN_SEES_NULLS, resolve_map, .row = map_row,
      .doc = "A map of pairs of key and value." },
    { "map_from_arrays", "array, array", NULL, FN_RAISES, resolve_from_arrays,
      .row = from_arrays_row, .doc = "A map of an array of keys and one of values." },
    { "map_from_entries", "array", NULL, FN_RAISES, resolve_from_entries, .row = gather_entries_row,
      .doc = "A map of an array of structs of key and value." },
    { "map_concat", "map!, map!...", NULL, FN_RAISES, resolve_concat, .row = gather_entries_row,
      .doc = "The entries of all the maps." },
    { "map_keys", "map", .resolve = resolve_side, .variant = KEYS, .doc = "The keys." },
    { "map_values", "map", .resolve = resolve_side, .variant = VALUES, .doc = "The values." },
    { "map_entries", "map", .resolve = resolve_entries, .sql = "$1",
      .doc = "The entries, as structs of key and value." },
    { "map_contains_key", "map, any", "boolean", .resolve = resolve_contains,
      .row = contains_key_row, .doc = "Whether it has the key." },
    { 0 },
};
