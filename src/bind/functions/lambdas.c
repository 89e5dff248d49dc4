/* Functions that take a lambda. DuckDB runs the lambdas. Where one has several parameters, their
 * values are first put together in an array of structs, and it gets a struct at a time. */
#include "bind/coerce.h"
#include "bind/fields.h"
#include "bind/functions/collection.h"

static const Function list_transform = { "transform", .sql = "list_transform($1, $2)" },
                      list_filter = { "filter", .sql = "list_filter($1, $2)" };

/* A bound lambda of the parameters, which are columns that new_parameter made. */
static Expr *lambda_of(Arena *arena, Exprs parameters, Expr *body)
{
    Expr *lambda = NEW(arena, Expr, .kind = EXPR_LAMBDA, .type = body->type,
                       .args = VEC_OF(arena, Exprs, body));
    EACH (parameter, parameters)
        PUSH(arena, lambda->parameters, (*parameter)->attribute);
    return lambda;
}

static Expr *new_parameter(Arena *arena, const Type *type)
{
    return expr_column(arena, attribute_new(arena, "item", type));
}

static Expr *transform(Arena *arena, Expr *array, Expr *item, Expr *body)
{
    return APPLY(arena, &list_transform, type_array(arena, body->type), array,
                 lambda_of(arena, VEC_OF(arena, Exprs, item), body));
}

static Expr *filter(Arena *arena, Expr *array, Expr *item, Expr *condition)
{
    return APPLY(arena, &list_filter, array->type, array,
                 lambda_of(arena, VEC_OF(arena, Exprs, item), condition));
}

/* `body` with `name` standing for `value`, which is computed once; NULL if the value is. */
static Expr *with_value(Arena *arena, Expr *name, Expr *value, Expr *body)
{
    static const Function row = {
        "with", .sql = "list_transform(list_filter([$1], lambda e: e IS NOT NULL), $2)[1]"
    };
    return APPLY(arena, &row, body->type, value,
                 lambda_of(arena, VEC_OF(arena, Exprs, name), body));
}

typedef struct Substitution {
    Attributes parameters;
    Exprs values;
} Substitution;

static Expr *substitute(Expr *expr, void *data)
{
    const Substitution *substitution = data;
    for (int i = 0; expr->kind == EXPR_COLUMN && i < substitution->parameters.len; i++)
        if (substitution->parameters.items[i]->id == expr->attribute->id)
            return substitution->values.items[i];
    return NULL;
}

/* The body of the call's lambda, argument `arg`, with these values for its parameters. */
static Expr *inline_lambda(Binder *binder, const Expr *call, int arg, Exprs values, Error *err)
{
    const Expr *written = call->args.items[arg];
    if (written->kind == EXPR_LAMBDA && written->names.len != values.len)
        return fail(err, "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", written->span,
                    "the lambda has %d parameters, but %s passes %d", written->names.len,
                    call->name, values.len);
    Types types = { 0 };
    EACH (value, values)
        PUSH(binder->arena, types, (*value)->type);
    Expr *lambda = bind_lambda(binder, written, types, err);
    return lambda ? expr_rewrite(binder->arena, lambda->args.items[0], substitute,
                                 &(Substitution){ lambda->parameters, values })
                  : NULL;
}

/* The call's last argument, a lambda, applied to the elements of an array. */
typedef struct Mapping {
    Expr *array, *item, *body;
} Mapping;

/* With `spread`, the lambda's parameters are the fields of each element. No body on failure. */
static Mapping map_over(Binder *binder, const Expr *call, Expr *array, bool spread, Error *err)
{
    Expr *item = new_parameter(binder->arena, array->type->element);
    Exprs values = { 0 };
    for (int i = 0; i < (spread ? item->type->fields.len : 1); i++)
        PUSH(binder->arena, values, spread ? field_at(binder, item, i) : item);
    return (Mapping){ array, item, inline_lambda(binder, call, call->args.len - 1, values, err) };
}

static Expr *mapped(Arena *arena, Mapping mapping)
{
    return mapping.body ? transform(arena, mapping.array, mapping.item, mapping.body) : NULL;
}

static Expr *check_result(Binder *binder, const Expr *call, Expr *body, const Type *type,
                          Error *err)
{
    if (body && body->type->kind != T_VOID && !type_equal(body->type, type))
        return function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                                 "the lambda must give %s, not %s", type_sql(binder->arena, type),
                                 type_sql(binder->arena, body->type));
    return cast_to(binder, body, type, CAST_SESSION, err);
}

static Mapping as_test(Binder *binder, const Expr *call, Mapping mapping, Error *err)
{
    mapping.body = check_result(binder, call, mapping.body, type_of(T_BOOLEAN), err);
    return mapping;
}

static bool wants_index(const Expr *call)
{
    return call->args.items[1]->names.len == 2;
}

/* Over the first argument, with each element's index if the lambda has a parameter for it. */
static Mapping map_elements(Binder *binder, const Expr *call, Error *err)
{
    static const Function numbered = {
        "numbered",
        .sql = "list_transform($1, lambda e, i: {'f0': e, 'f1': CAST(i - 1 AS INTEGER)})"
    };
    Arena *arena = binder->arena;
    Expr *array = call->args.items[0];
    if (wants_index(call)) {
        Fields fields = VEC_OF(arena, Fields, { "", array->type->element }, { "", type_of(T_INT) });
        array = APPLY(arena, &numbered, type_array(arena, type_struct(arena, fields)), array);
    }
    return map_over(binder, call, array, wants_index(call), err);
}

static Expr *resolve_transform(Binder *binder, Expr *call, Error *err)
{
    return mapped(binder->arena, map_elements(binder, call, err));
}

static Expr *resolve_filter(Binder *binder, Expr *call, Error *err)
{
    Expr *from = call->args.items[0];
    bool map = from->type->kind == T_MAP;
    Mapping test = as_test(
        binder, call,
        map ? map_over(binder, call, from, true, err) : map_elements(binder, call, err), err);
    if (!test.body)
        return NULL;
    Expr *kept = filter(binder->arena, test.array, test.item, test.body);
    return !map && wants_index(call) ? array_field_at(binder->arena, kept, 0) : kept;
}

/* The variant is the result that settles it: true for exists, false for forall. */
static void quantifier_row(KernelCall *call, int64_t row)
{
    const Column *results = call->args->children;
    bool decisive = call->expr->function->variant, unknown = false;
    EACH_ITEM (item, kernel_slice(call, 0, row)) {
        if (column_is_null(results, item)) {
            unknown = true;
        } else if (VALUES(bool, results)[item] == decisive) {
            APPEND(bool, call->result, decisive);
            return;
        }
    }
    if (!unknown)
        APPEND(bool, call->result, !decisive);
}

static Expr *resolve_quantifier(Binder *binder, Expr *call, Error *err)
{
    Mapping test =
        as_test(binder, call, map_over(binder, call, call->args.items[0], false, err), err);
    call->args = VEC_OF(binder->arena, Exprs, mapped(binder->arena, test));
    return test.body ? call : NULL;
}

static Expr *resolve_zip_with(Binder *binder, Expr *call, Error *err)
{
    Exprs arrays = VEC_OF(binder->arena, Exprs, call->args.items[0], call->args.items[1]);
    Expr *pairs = array_zip(binder->arena, arrays, (Names){ 0 });
    return mapped(binder->arena, map_over(binder, call, pairs, true, err));
}

static Expr *pair(Arena *arena, Expr *first, Expr *second)
{
    return struct_of(arena, VEC_OF(arena, Exprs, first, second), (Names){ 0 });
}

/* DuckDB folds only values of one type, so where they differ each is a pair of an accumulator and
 * an element. */
static Expr *resolve_aggregate(Binder *binder, Expr *call, Error *err)
{
    static const Function list_reduce = { "aggregate", .sql = "list_reduce($1, $2, $3)" };
    Arena *arena = binder->arena;
    Expr *array = call->args.items[0], *start = call->args.items[1];
    Expr *item = new_parameter(arena, array->type->element),
         *no_item = expr_null(arena, item->type);
    if (call->args.len == 3 && type_equal(item->type, start->type) && !type_is_nested(item->type)) {
        Exprs both = VEC_OF(arena, Exprs, new_parameter(arena, item->type), item);
        Expr *sum =
            check_result(binder, call, inline_lambda(binder, call, 2, both, err), item->type, err);
        return sum ? APPLY(arena, &list_reduce, item->type, array, lambda_of(arena, both, sum),
                           start)
                   : NULL;
    }
    Expr *pairs = transform(arena, array, item, pair(arena, expr_null(arena, start->type), item));
    Expr *so_far = new_parameter(arena, pairs->type->element),
         *next = new_parameter(arena, so_far->type);
    Expr *total = field_at(binder, so_far, 0);
    Expr *merged =
        inline_lambda(binder, call, 2, VEC_OF(arena, Exprs, total, field_at(binder, next, 1)), err);
    if (!(merged = check_result(binder, call, merged, start->type, err)))
        return NULL;
    Expr *step = lambda_of(arena, VEC_OF(arena, Exprs, so_far, next), pair(arena, merged, no_item));
    Expr *last = APPLY(arena, &list_reduce, so_far->type, pairs, step, pair(arena, start, no_item));
    if (call->args.len == 3)
        return field_at(binder, last, 0);
    Expr *end = new_parameter(arena, last->type);
    Expr *finished =
        inline_lambda(binder, call, 3, VEC_OF(arena, Exprs, field_at(binder, end, 0)), err);
    return finished ? with_value(arena, end, last, finished) : NULL;
}

#define NO_ORDER "error('[COMPARATOR_RETURNS_NULL] the comparator gave NULL')"

static Expr *compare(Binder *binder, const Expr *call, Expr *left, Expr *right, Error *err)
{
    Expr *order = inline_lambda(binder, call, 1, VEC_OF(binder->arena, Exprs, left, right), err);
    return check_result(binder, call, order, type_of(T_INT), err);
}

/* Ranks each element by how many the comparator puts before it. */
static Expr *sort_by_ranks(Binder *binder, const Expr *call, Expr *array, Error *err)
{
    static const Function count_negative = {
        "rank", .sql = "len(list_filter($1, lambda e: coalesce(e < 0, " NO_ORDER ")))"
    };
    Arena *arena = binder->arena;
    Expr *item = new_parameter(arena, array->type->element),
         *other = new_parameter(arena, item->type);
    Expr *order = compare(binder, call, other, item, err);
    if (!order)
        return NULL;
    Expr *rank =
        APPLY(arena, &count_negative, type_of(T_LONG), transform(arena, array, other, order));
    return array_sort_by(arena, array, transform(arena, array, item, rank));
}

/* Ranking is quadratic, so a long array's positions go through a bitonic network. In each step,
 * a place meets the one that differs from it by a mask. Ties keep their order. */
static Expr *resolve_array_sort(Binder *binder, Expr *call, Error *err)
{
    static const Function sort = {
        "sort_with",
        .sql = "CASE WHEN len($1) <= 500 THEN $3 ELSE list_select($1, list_reduce("
               "flatten(list_transform(range(len(bin(len($1) - 1))), lambda bit: list_transform("
               "range(bit + 1), lambda s: [if(s = 0, (2 << bit) - 1, 1 << (bit - s))]))), "
               "lambda places, mask: list_transform(places, lambda x, i: list_transform("
               "[coalesce(places[xor(i - 1, mask[1]) + 1], x)], lambda y: CASE WHEN x = y THEN x "
               "WHEN coalesce(list_transform([{'f0': $1[greatest(x, y)], 'f1': $1[least(x, y)]}], "
               "$2)[1] < 0, " NO_ORDER ") = (xor(i - 1, mask[1]) >= i) THEN greatest(x, y) "
               "ELSE least(x, y) END)[1]), range(1, len($1) + 1))) END"
    };
    Arena *arena = binder->arena;
    Expr *array = new_parameter(arena, call->args.items[0]->type);
    Field side = { "", array->type->element };
    Expr *both = new_parameter(arena, type_struct(arena, VEC_OF(arena, Fields, side, side)));
    Expr *order = compare(binder, call, field_at(binder, both, 0), field_at(binder, both, 1), err);
    Expr *ranked = order ? sort_by_ranks(binder, call, array, err) : NULL;
    if (!ranked)
        return NULL;
    Expr *comparator = lambda_of(arena, VEC_OF(arena, Exprs, both), order);
    return with_value(arena, array, call->args.items[0],
                      APPLY(arena, &sort, array->type, array, comparator, ranked));
}

/* A map of the entries, whose first field is the key; the variant says which side is mapped. */
static Expr *map_of_entries(Binder *binder, const Expr *call, Expr *entries, Error *err)
{
    Mapping mapping = map_over(binder, call, entries, true, err);
    if (!mapping.body)
        return NULL;
    Expr *sides[] = { field_at(binder, mapping.item, 0), field_at(binder, mapping.item, 1) };
    sides[call->function->variant] = mapping.body;
    mapping.body = pair(binder->arena, sides[0], sides[1]);
    return FUNCTION(binder, err, "map_from_entries", mapped(binder->arena, mapping));
}

static Expr *resolve_transform_entries(Binder *binder, Expr *call, Error *err)
{
    return map_of_entries(binder, call, call->args.items[0], err);
}

static Expr *resolve_map_zip_with(Binder *binder, Expr *call, Error *err)
{
    Arena *arena = binder->arena;
    Expr *both = pair(arena, call->args.items[0], call->args.items[1]);
    Expr *maps = new_parameter(arena, both->type);
    Expr *left = field_at(binder, maps, 0), *right = field_at(binder, maps, 1);
    Expr *keys = FUNCTION(binder, err, "array_union", array_field_at(arena, left, 0),
                          array_field_at(arena, right, 0));
    if (!keys)
        return NULL;
    Expr *key = new_parameter(arena, keys->type->element);
    Expr *entry = FUNCTION(binder, err, "struct", key, FUNCTION(binder, err, "[]", left, key),
                           FUNCTION(binder, err, "[]", right, key));
    return entry ? map_of_entries(binder, call,
                                  with_value(arena, maps, both, transform(arena, keys, key, entry)),
                                  err)
                 : NULL;
}

const Function lambda_functions[] = {
    { "transform", "array!, lambda", .resolve = resolve_transform,
      .doc = "The lambda's result for each element, and maybe its index." },
    { "filter", "array!, lambda", .resolve = resolve_filter,
      .doc = "The elements for which the lambda holds." },
    { "exists", "array!, lambda", "boolean", .resolve = resolve_quantifier, .row = quantifier_row,
      .variant = true, .doc = "Whether the lambda holds for some element." },
    { "forall", "array!, lambda", "boolean", .resolve = resolve_quantifier, .row = quantifier_row,
      .variant = false, .doc = "Whether the lambda holds for every element." },
    { "aggregate reduce", "array!, any, lambda, lambda?", .resolve = resolve_aggregate,
      .doc = "Folds the elements into a start value, then applies a last lambda." },
    { "zip_with", "array!, array!, lambda", .resolve = resolve_zip_with,
      .doc = "The lambda's result for the elements of two arrays, side by side." },
    { "array_sort", "array!, lambda", .resolve = resolve_array_sort },
    { "map_filter", "map!, lambda", .resolve = resolve_filter,
      .doc = "The entries for whose key and value the lambda holds." },
    { "transform_keys", "map!, lambda", .resolve = resolve_transform_entries, .variant = 0,
      .doc = "With the lambda's results as the keys." },
    { "transform_values", "map!, lambda", .resolve = resolve_transform_entries, .variant = 1,
      .doc = "With the lambda's results as the values." },
    { "map_zip_with", "map!, map!, lambda", .resolve = resolve_map_zip_with, .variant = 1,
      .doc = "The lambda's result for each key of two maps and its two values." },
    { 0 },
};
