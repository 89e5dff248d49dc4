/* Functions on arrays. Elements count from 1, except in `[]` and get. */
#include "bind/coerce.h"
#include "bind/fields.h"
#include "bind/functions/bytes.h"
#include "bind/functions/collection.h"

enum { FROM_ZERO, FROM_ONE };
enum { UNION, INTERSECT, EXCEPT };
enum { LEAST = -1, GREATEST = 1 };

static const Type *element_of(const Expr *call, int arg)
{
    const Type *type = call->args.items[arg]->type;
    return type->element ? type->element : type;
}

static Column *items_of(KernelCall *call)
{
    return call->result->children;
}

static Expr *resolve_array(Binder *binder, Expr *call, Error *err)
{
    const Type *element = coerce_all(binder, call->args, "array", err);
    if (!element)
        return error_locate(err, call->span);
    call->type = type_array(binder->arena, element);
    return call;
}

static Expr *resolve_size(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    static const Function legacy = { "size", .sql = "coalesce(len($1), -1)" };
    if (!binder->session->ansi)
        call->function = &legacy;
    return call;
}

static void element_row(KernelCall *call, int64_t row)
{
    Slice slice = kernel_slice(call, 0, row);
    int64_t index = column_integer(&call->args[1], row), at = index;
    bool from_one = call->expr->function->variant == FROM_ONE;
    if (from_one)
        at += index < 0 ? (int64_t)slice.length : -1;
    if (from_one && !index)
        kernel_fail(call, "INVALID_INDEX_OF_ZERO", "elements count from 1, or back from -1");
    else if ((uint64_t)at < slice.length)
        column_append_from(call->result, call->args->children, slice.offset + at);
    else
        kernel_reject(call, from_one ? "INVALID_ARRAY_INDEX_IN_ELEMENT_AT" : "INVALID_ARRAY_INDEX",
                      "the index %" G_GINT64_FORMAT " is outside an array of %d elements; %s gives "
                      "NULL instead",
                      index, (int)slice.length, from_one ? "try_element_at" : "get");
}

static Expr *resolve_element(Binder *binder, Expr *call, Error *err)
{
    Expr *from = call->args.items[0], *key = call->args.items[1];
    if (from->type->kind == T_MAP)
        return map_lookup(binder, call, err);
    bool from_one = call->function->variant == FROM_ONE;
    if (!from_one && literal_text(key) && element_of(call, 0)->kind == T_STRUCT)
        return field_access(binder, from, key->value.text, call->span, err);
    if (from->type->kind != T_ARRAY)
        return fail(err, "INVALID_EXTRACT_BASE_FIELD_TYPE", call->span,
                    "a value of type %s cannot be indexed by one of type %s",
                    type_sql(binder->arena, from->type), type_sql(binder->arena, key->type));
    if (key->type->kind == T_VOID ? from_one : !type_is_integral(key->type))
        return function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                                 "the position must be an integer");
    call->type = from->type->element;
    return function_coerce_arg(binder, call, 1, from_one ? "integral!" : "integral|int", err) &&
                   (!from_one || function_coerce_arg(binder, call, 1, "int", err))
               ? call
               : NULL;
}

/* Gives the array's elements and argument `other`, which is a value or an array, one type. */
static bool unify_elements(Binder *binder, Expr *call, int other, bool is_array, Error *err)
{
    const Type *wanted = is_array ? element_of(call, other) : call->args.items[other]->type;
    const Type *element = coerce_wider(binder, element_of(call, 0), wanted);
    /* Unlike `=`, these functions do not read a string as another type. */
    bool voids = wanted->kind == T_VOID || element_of(call, 0)->kind == T_VOID;
    bool is_tight = is_array || expr_is_call(call, "array_contains") || !element ||
                    element->kind != T_DECIMAL || type_equal(element, wanted) ||
                    type_equal(element, element_of(call, 0));
    if (!element || !is_tight ||
        (!voids && (wanted->kind == T_STRING) != (element_of(call, 0)->kind == T_STRING)))
        return function_mismatch(
            binder, call, is_array ? "BINARY_ARRAY_DIFF_TYPES" : "ARRAY_FUNCTION_DIFF_TYPES", err,
            "elements of type %s do not go with %s", type_sql(binder->arena, element_of(call, 0)),
            type_sql(binder->arena, wanted));
    const Type *array = type_array(binder->arena, element);
    if (!call->type)
        call->type = array;
    return function_cast_arg(binder, call, 0, array, err) &&
           function_cast_arg(binder, call, other, is_array ? array : element, err);
}

static Expr *resolve_ordered(Binder *binder, Expr *call, Error *err)
{
    if (!call->type)
        call->type = element_of(call, 0);
    return coerce_orderable(binder, call->args.items[0], err) ? call : NULL;
}

static Expr *resolve_addition(Binder *binder, Expr *call, Error *err)
{
    return unify_elements(binder, call, call->args.len - 1, false, err) ? call : NULL;
}

static Expr *resolve_search(Binder *binder, Expr *call, Error *err)
{
    if (expr_is_call(call, "array_contains") && LAST(call->args)->type->kind == T_VOID)
        return function_mismatch(binder, call, "NULL_TYPE", err, "the value must have a type");
    return unify_elements(binder, call, 1, false, err) ? resolve_ordered(binder, call, err) : NULL;
}

static Expr *resolve_pair(Binder *binder, Expr *call, Error *err)
{
    return unify_elements(binder, call, 1, true, err) ? resolve_ordered(binder, call, err) : NULL;
}

static bool has_null(const KernelCall *call, int arg, int64_t row)
{
    EACH_ITEM (item, kernel_slice(call, arg, row))
        if (column_is_null(call->args[arg].children, item))
            return true;
    return false;
}

static int64_t find_argument(const KernelCall *call, int64_t row)
{
    return value_find(call->args->children, kernel_slice(call, 0, row), &call->args[1], row);
}

static void contains_row(KernelCall *call, int64_t row)
{
    bool found = find_argument(call, row) >= 0;
    if (found || !has_null(call, 0, row))
        APPEND(bool, call->result, found);
}

static void position_row(KernelCall *call, int64_t row)
{
    int64_t item = find_argument(call, row);
    APPEND(int64_t, call->result, item < 0 ? 0 : item - kernel_slice(call, 0, row).offset + 1);
}

static void remove_row(KernelCall *call, int64_t row)
{
    int64_t first = items_of(call)->rows;
    EACH_ITEM (item, kernel_slice(call, 0, row))
        if (value_compare(call->args->children, item, &call->args[1], row))
            column_append_from(items_of(call), call->args->children, item);
    column_append_slice(call->result, first);
}

static ValueSet set_of(KernelCall *call, int arg, int64_t row)
{
    Slice slice = kernel_slice(call, arg, row);
    ValueSet set = value_set_new(call->scratch, call->args[arg].children, slice.length);
    EACH_ITEM (item, slice)
        value_set_add(&set, item);
    return set;
}

static void overlap_row(KernelCall *call, int64_t row)
{
    const Column *items = call->args->children;
    ValueSet others = set_of(call, 1, row);
    bool found = false;
    EACH_ITEM (item, kernel_slice(call, 0, row))
        found =
            found || (!column_is_null(items, item) && value_set_find(&others, items, item) >= 0);
    bool unknown = kernel_slice(call, 0, row).length && kernel_slice(call, 1, row).length &&
                   (has_null(call, 0, row) || has_null(call, 1, row));
    if (found || !unknown)
        APPEND(bool, call->result, found);
}

static void set_operation_row(KernelCall *call, int64_t row)
{
    int operation = call->expr->function->variant,
        sources = operation == UNION ? call->arg_count : 1;
    Column *out = items_of(call);
    int64_t first = out->rows, most = 0;
    for (int i = 0; i < sources; i++)
        most += kernel_slice(call, i, row).length;
    ValueSet seen = value_set_new(call->scratch, out, most);
    ValueSet others = operation == UNION ? seen : set_of(call, 1, row);
    for (int i = 0; i < sources; i++) {
        const Column *items = call->args[i].children;
        EACH_ITEM (item, kernel_slice(call, i, row)) {
            if ((value_set_find(&others, items, item) >= 0) != (operation == INTERSECT) ||
                (operation != UNION && value_set_find(&seen, items, item) >= 0))
                continue;
            column_append_from(out, items, item);
            value_set_add(&seen, out->rows - 1);
        }
    }
    column_append_slice(call->result, first);
}

static void extreme_row(KernelCall *call, int64_t row)
{
    const Column *items = call->args->children;
    int64_t best = -1;
    EACH_ITEM (item, kernel_slice(call, 0, row))
        if (!column_is_null(items, item) &&
            (best < 0 ||
             value_compare(items, item, items, best) * call->expr->function->variant > 0))
            best = item;
    if (best >= 0)
        column_append_from(call->result, items, best);
}

typedef struct Ordering {
    const Column *keys;
    int direction;
    bool nulls_last;
} Ordering;

static int compare_items(const void *a, const void *b, void *data)
{
    const Ordering *ordering = data;
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    int order = value_compare(ordering->keys, x, ordering->keys, y) * ordering->direction;
    bool null = column_is_null(ordering->keys, x) || column_is_null(ordering->keys, y);
    return null && ordering->nulls_last ? -order : order;
}

/* Puts the first argument in the order of the keys in argument `by`, which is as long. */
static void append_sorted(KernelCall *call, int64_t row, int by, int direction, bool nulls_last)
{
    Slice slice = kernel_slice(call, 0, row), keys = kernel_slice(call, by, row);
    int64_t first = items_of(call)->rows, *order = NEW_ARRAY(call->scratch, int64_t, keys.length);
    EACH_ITEM (key, keys)
        order[key - keys.offset] = key;
    g_sort_array(order, keys.length, sizeof *order, compare_items,
                 &(Ordering){ call->args[by].children, direction, nulls_last });
    for (uint64_t i = 0; i < keys.length; i++)
        column_append_from(items_of(call), call->args->children,
                           order[i] - keys.offset + slice.offset);
    column_append_slice(call->result, first);
}

static void sort_array_row(KernelCall *call, int64_t row)
{
    append_sorted(call, row, 0, ARG(bool, call, 1, row) ? 1 : -1, false);
}

static void array_sort_row(KernelCall *call, int64_t row)
{
    append_sorted(call, row, call->arg_count - 1, 1, true);
}

Expr *array_sort_by(Arena *arena, Expr *array, Expr *keys)
{
    static const Function row = { "array_sort", .row = array_sort_row };
    return APPLY(arena, &row, array->type, array, keys);
}

static void concat_row(KernelCall *call, int64_t row)
{
    int64_t first = items_of(call)->rows;
    for (int i = 0; i < call->arg_count; i++)
        column_append_items(items_of(call), call->args[i].children, kernel_slice(call, i, row));
    column_append_slice(call->result, first);
}

Expr *array_concat(Binder *binder, Expr *call, Error *err)
{
    static const Function row = { "concat", .row = concat_row };
    EACH (arg, call->args)
        if ((*arg)->type->kind != T_ARRAY)
            return function_mismatch(binder, call, "DATA_DIFF_TYPES", err,
                                     "an array can be joined only to arrays");
    call->function = &row;
    call->type = coerce_all(binder, call->args, "concat", err);
    return call->type ? call : error_locate(err, call->span);
}

static void flatten_row(KernelCall *call, int64_t row)
{
    if (has_null(call, 0, row))
        return;
    const Column *arrays = call->args->children;
    int64_t first = items_of(call)->rows;
    EACH_ITEM (array, kernel_slice(call, 0, row))
        column_append_items(items_of(call), arrays->children, column_slice(arrays, array));
    column_append_slice(call->result, first);
}

static Expr *resolve_flatten(Binder *binder, Expr *call, Error *err)
{
    call->type = element_of(call, 0);
    if (call->type->kind != T_ARRAY)
        return function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                                 "it takes an array of arrays");
    return call;
}

static void slice_row(KernelCall *call, int64_t row)
{
    Slice slice = kernel_slice(call, 0, row);
    int64_t start = ARG(int32_t, call, 1, row), length = ARG(int32_t, call, 2, row);
    if (!start || length < 0) {
        kernel_fail(call,
                    start ? "INVALID_PARAMETER_VALUE.LENGTH" : "INVALID_PARAMETER_VALUE.START",
                    "a slice cannot start at 0 or have a negative length");
        return;
    }
    uint64_t at = start < 0 ? start + slice.length : (uint64_t)start - 1;
    int64_t first = items_of(call)->rows;
    if (at < slice.length)
        column_append_items(items_of(call), call->args->children,
                            (Slice){ slice.offset + at, MIN((uint64_t)length, slice.length - at) });
    column_append_slice(call->result, first);
}

static void insert_row(KernelCall *call, int64_t row)
{
    if (column_is_null(&call->args[0], row) || column_is_null(&call->args[1], row))
        return;
    Slice slice = kernel_slice(call, 0, row);
    int64_t position = ARG(int32_t, call, 1, row), length = slice.length;
    if (!position)
        kernel_fail(call, "INVALID_INDEX_OF_ZERO", "positions count from 1, or back from -1");
    /* Beyond either end, NULLs fill the gap. */
    int64_t at = position > 0 ? position - 1 : length + 1 + position, first = items_of(call)->rows;
    if (!position || !kernel_check_count(call, ABS(position)))
        return;
    for (int64_t i = MIN(at, 0); i < MAX(length, at + 1); i++) {
        if (i == at)
            column_append_from(items_of(call), &call->args[2], row);
        if (i >= 0 && i < length)
            column_append_from(items_of(call), call->args->children, slice.offset + i);
        else if (i != at || at < 0)
            column_append_null(items_of(call));
    }
    column_append_slice(call->result, first);
}

/* array_append and array_prepend; the variant is the position to insert at. */
static Expr *resolve_end_insertion(Binder *binder, Expr *call, Error *err)
{
    return FUNCTION(binder, err, "array_insert", call->args.items[0],
                    expr_integer(binder->arena, type_of(T_INT), call->function->variant),
                    call->args.items[1]);
}

static void repeat_row(KernelCall *call, int64_t row)
{
    if (column_is_null(&call->args[1], row))
        return;
    int64_t count = MAX(ARG(int32_t, call, 1, row), 0), first = items_of(call)->rows;
    if (!kernel_check_count(call, count))
        return;
    while (count--)
        column_append_from(items_of(call), call->args, row);
    column_append_slice(call->result, first);
}

static Expr *resolve_repeat(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    call->type = type_array(binder->arena, call->args.items[0]->type);
    return call;
}

static void zip_row(KernelCall *call, int64_t row)
{
    Column *structs = items_of(call);
    uint64_t first = structs->rows, longest = 0;
    for (int i = 0; i < call->arg_count; i++)
        longest = MAX(longest, kernel_slice(call, i, row).length);
    for (uint64_t at = 0; at < longest; at++) {
        column_append_row(structs);
        for (int i = 0; i < call->arg_count; i++) {
            Slice slice = kernel_slice(call, i, row);
            if (at < slice.length)
                column_append_from(&structs->children[i], call->args[i].children,
                                   slice.offset + at);
            else
                column_append_null(&structs->children[i]);
        }
    }
    column_append_slice(call->result, first);
}

Expr *array_zip(Arena *arena, Exprs arrays, Names names)
{
    static const Function row = { "arrays_zip", .row = zip_row };
    Fields fields = { 0 };
    for (int i = 0; i < arrays.len; i++)
        PUSH(arena, fields,
             (Field){ names.len ? names.items[i] : "", arrays.items[i]->type->element });
    return function_apply(arena, &row, type_array(arena, type_struct(arena, fields)), arrays);
}

static Expr *resolve_zip(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    Names names = { 0 };
    EACH (array, call->args) {
        const char *name =
            (*array)->kind == EXPR_COLUMN ? (*array)->attribute->name : field_name(*array);
        PUSH(binder->arena, names, name ? name : arena_printf(binder->arena, "%d", names.len));
    }
    return array_zip(binder->arena, call->args, names);
}

const Function array_functions[] = {
    { "array", NULL, .resolve = resolve_array, .sql = "list_value($*)",
      .doc = "An array of the values." },
    { "size cardinality", "array|map", "int", .resolve = resolve_size, .sql = "len($1)",
      .doc = "The number of elements or entries." },
    { "array_size", "array", "int", .sql = "len($1)", .doc = "The number of elements." },
    { "[]", "any, any", NULL, FN_ANSI | FN_HIDDEN, resolve_element, .row = element_row,
      .variant = FROM_ZERO },
    { "get", "array!, int", NULL, FN_TRY, resolve_element, .row = element_row, .variant = FROM_ZERO,
      .doc = "The element at an index from 0, or NULL." },
    { "element_at", "array|map!, any", NULL, FN_ANSI | FN_RAISES, resolve_element,
      .row = element_row, .variant = FROM_ONE,
      .doc = "The element at a position, or a map's value for a key." },
    { "try_element_at", "array|map!, any", NULL, FN_TRY | FN_RAISES, resolve_element,
      .row = element_row, .variant = FROM_ONE, .doc = "element_at, with NULL beyond the ends." },
    { "array_contains", "array!, any", "boolean", .resolve = resolve_search, .row = contains_row,
      .doc = "Whether it holds the value." },
    { "array_position", "array!, any", "bigint", .resolve = resolve_search, .row = position_row,
      .doc = "The position of the value, or 0." },
    { "array_remove", "array!, any", .resolve = resolve_search, .row = remove_row,
      .doc = "Without the elements that equal the value." },
    { "array_compact", "array", "$1", .sql = "list_filter($1, lambda e: e IS NOT NULL)",
      .doc = "Without its NULLs." },
    { "arrays_overlap", "array!, array!", "boolean", .resolve = resolve_pair, .row = overlap_row,
      .doc = "Whether they share an element." },
    { "array_distinct", "array", "$1", .resolve = resolve_ordered, .row = set_operation_row,
      .variant = UNION, .doc = "Without repeated elements." },
    { "array_union", "array!, array!", .resolve = resolve_pair, .row = set_operation_row,
      .variant = UNION, .doc = "The distinct elements of either." },
    { "array_intersect", "array!, array!", .resolve = resolve_pair, .row = set_operation_row,
      .variant = INTERSECT, .doc = "The distinct elements of both." },
    { "array_except", "array!, array!", .resolve = resolve_pair, .row = set_operation_row,
      .variant = EXCEPT, .doc = "The distinct elements of the first that the second lacks." },
    { "array_min", "array", .resolve = resolve_ordered, .row = extreme_row, .variant = LEAST,
      .doc = "The least element." },
    { "array_max", "array", .resolve = resolve_ordered, .row = extreme_row, .variant = GREATEST,
      .doc = "The greatest element." },
    { "sort_array", "array, boolean!=true", "$1", .resolve = resolve_ordered, .row = sort_array_row,
      .doc = "In rising order with NULLs first, or the reverse of that." },
    { "array_sort", "array!", "$1", .resolve = resolve_ordered, .row = array_sort_row,
      .doc = "In rising order with NULLs last, or in a comparator's order." },
    { "reverse", "array", "$1", .sql = "list_reverse($1)" },
    { "flatten", "array", .resolve = resolve_flatten, .row = flatten_row,
      .doc = "The elements of an array of arrays." },
    { "slice", "array, int, int", "$1", FN_RAISES, .row = slice_row,
      .doc = "The elements from a position on, up to a length." },
    { "array_insert", "array!, int!, any", NULL, FN_RAISES | FN_SEES_NULLS, resolve_addition,
      .row = insert_row, .doc = "With a value put at a position." },
    { "array_append", "array!, any", .resolve = resolve_end_insertion, .variant = -1,
      .doc = "With a value at the end." },
    { "array_prepend", "array!, any", .resolve = resolve_end_insertion, .variant = 1,
      .doc = "With a value at the start." },
    { "array_repeat", "any, int!", NULL, FN_RAISES | FN_SEES_NULLS, resolve_repeat,
      .row = repeat_row, .doc = "An array of the value n times." },
    { "arrays_zip", "array...", .resolve = resolve_zip,
      .doc = "Structs of the arrays' elements, side by side." },
    { 0 },
};
