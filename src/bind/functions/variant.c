/* Functions that make VARIANT values, pick their parts and tell their types. */
#include "bind/functions/variant.h"

#include "base/cursor.h"
#include "base/decimal.h"
#include "base/variant.h"
#include "bind/coerce.h"
#include "bind/functions/aggregate.h"
#include "bind/functions/bytes.h"
#include "bind/functions/cast_kernel.h"
#include "delta/schema.h"
#include "sql/parse.h"

enum { QUOTED_CHARACTERS_MAX = 200 };

typedef struct Step {
    enum { STEP_END, STEP_KEY, STEP_INDEX } kind;
    Bytes key;
    int64_t index;
} Step;

typedef struct State {
    VariantBuilder *builder;
    GString *path; /* the one that `steps` were read from */
    VEC(Step) steps;
} State;

static State *state_of(KernelCall *call)
{
    if (!call->state)
        call->state =
            NEW(call->arena, State, variant_builder_new(call->arena), arena_string(call->arena));
    return call->state;
}

static Bytes shortened(Bytes text)
{
    return bytes_between(text.data, utf8_skip(text, QUOTED_CHARACTERS_MAX));
}

static void parse_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    if (!variant_from_json(state_of(call)->builder, text, call->result))
        kernel_reject(call, "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                      "'%.*s' is not JSON of up to 128 MiB without a repeated key; try_parse_json "
                      "gives NULL instead",
                      BYTES_ARGS(shortened(text)));
}

bool variant_can_hold(const Type *type, bool objects)
{
    if (type->kind == T_ARRAY)
        return variant_can_hold(type->element, objects);
    if (type->kind == T_MAP)
        return objects && type_map_key(type)->kind == T_STRING &&
               variant_can_hold(type_map_value(type), objects);
    EACH (field, type->fields)
        if (!variant_can_hold(field->type, objects))
            return false;
    return type->kind == T_STRUCT ? objects : !type_is_interval(type) && type->kind != T_CALENDAR;
}

static void reject_malformed(KernelCall *call)
{
    kernel_reject(call, "MALFORMED_VARIANT", "the bytes of a VARIANT value are not valid");
}

static void reject_cast(KernelCall *call, const Variant *variant, const Type *type)
{
    if (call->lenient)
        return;
    GString *json = arena_string(call->scratch);
    variant_append_json(json, variant, call->zone);
    kernel_fail(call, "INVALID_VARIANT_CAST", "cannot cast the VARIANT %.*s to %s",
                BYTES_ARGS(shortened((Bytes){ json->str, json->len })),
                type_sql(call->scratch, type));
    error_hint(&call->error, "try_variant_get and try_cast give NULL for such a value.");
}

static void append_as(KernelCall *call, const Variant *variant, Column *to);

static void append_item(KernelCall *call, const Variant *holder, int64_t index, Column *to)
{
    int64_t rows = to->rows;
    if (index >= 0) {
        Variant item = variant_item(holder, index);
        append_as(call, &item, to);
    }
    if (to->rows == rows)
        column_append_null(to);
}

static void append_nested(KernelCall *call, const Variant *variant, Column *to)
{
    if (to->type->kind == T_STRUCT) {
        column_append_row(to);
        for (int i = 0; i < to->type->fields.len; i++) {
            const char *name = to->type->fields.items[i].name;
            append_item(call, variant, variant_find(variant, string_bytes(name)), &to->children[i]);
        }
        return;
    }
    Column *items = to->children;
    int64_t first = items->rows;
    bool is_map = to->type->kind == T_MAP;
    for (uint32_t i = 0; i < variant->count; i++) {
        if (is_map) {
            Bytes key = variant_key(variant, i);
            column_append_row(items);
            column_append_text(items->children, key.data, key.length);
        }
        append_item(call, variant, i, is_map ? &items->children[1] : items);
    }
    column_append_slice(to, first);
}

static bool append_scalar(KernelCall *call, const Variant *variant, Column *to)
{
    const int64_t last_second = INT64_MAX / 1000000;
    Text text;
    Column scalar = variant_scalar(variant, &text);
    /* An ordinary cast would stop at the last timestamp. */
    if (scalar.type->kind == T_LONG && to->type->kind == T_TIMESTAMP &&
        (variant->integer > last_second || variant->integer < -last_second))
        return false;
    return cast_is_allowed(scalar.type, to->type, CAST_ANSI) && cast_try(call, &scalar, 0, to);
}

/* Appends nothing for a NULL. */
static void append_as(KernelCall *call, const Variant *variant, Column *to)
{
    TypeKind kind = variant->type.kind, wanted = to->type->kind;
    if (kind == T_VARIANT || wanted == T_VARIANT) {
        if (!variant_from_part(state_of(call)->builder, variant, to))
            reject_malformed(call);
    } else if (kind == T_VOID) {
        return;
    } else if (!type_is_nested(&variant->type)) {
        if (!append_scalar(call, variant, to))
            reject_cast(call, variant, to->type);
    } else if (wanted == T_STRING) {
        variant_append_json(g_string_truncate(call->buffer, 0), variant, call->zone);
        column_append_text(to, call->buffer->str, call->buffer->len);
    } else if (kind == (wanted == T_MAP ? T_STRUCT : wanted)) {
        append_nested(call, variant, to);
    } else {
        reject_cast(call, variant, to->type);
    }
}

void variant_cast(KernelCall *call, const Column *from, int64_t row, Column *to)
{
    if (from->type->kind == T_VARIANT) {
        Variant variant = variant_open(column_bytes(from, row));
        append_as(call, &variant, to);
    } else if (!variant_from_value(state_of(call)->builder, from, row, to)) {
        kernel_reject(call, "VARIANT_SIZE_LIMIT",
                      "a VARIANT holds up to 128 MiB, and no object with a repeated key");
    }
}

static void to_object_row(KernelCall *call, int64_t row)
{
    variant_cast(call, call->args, row, call->result);
}

static Expr *resolve_to_object(Binder *binder, Expr *call, Error *err)
{
    const Type *type = call->args.items[0]->type;
    if (!type_is_nested(type) || !variant_can_hold(type, true))
        return function_mismatch(binder, call, "CAST_WITHOUT_SUGGESTION", err,
                                 "it cannot make a VARIANT of %s", type_sql(binder->arena, type));
    return call;
}

static bool read_step(Cursor *in, Step *step)
{
    *step = (Step){ STEP_KEY };
    if (cursor_take(in, '.')) {
        step->key = cursor_take_until(in, ".[");
        return step->key.length;
    }
    if (!cursor_take(in, '['))
        return false;
    char quote[] = { cursor_peek(in), '\0' };
    if (!cursor_take(in, '\'') && !cursor_take(in, '"')) {
        step->kind = STEP_INDEX;
        return cursor_take_digits(in, 1, 10, &step->index) && cursor_take(in, ']');
    }
    step->key = cursor_take_until(in, quote);
    return cursor_take(in, *quote) && cursor_take(in, ']');
}

/* The steps of the second argument up to a STEP_END, or NULL if the call has failed. */
static const Step *path_of(KernelCall *call, int64_t row)
{
    State *state = state_of(call);
    Bytes text = kernel_bytes(call, 1, row);
    if (state->steps.len && bytes_equal(text, (Bytes){ state->path->str, state->path->len }))
        return state->steps.items;
    bytes_append(g_string_truncate(state->path, 0), text);
    Cursor in = { state->path->str, state->path->str + text.length };
    bool valid = cursor_take(&in, '$');
    state->steps.len = 0;
    for (Step step; valid && !cursor_done(&in) && (valid = read_step(&in, &step));)
        PUSH(call->arena, state->steps, step);
    PUSH(call->arena, state->steps, (Step){ STEP_END });
    if (valid)
        return state->steps.items;
    state->steps.len = 0; /* DuckDB tries a constant once more after it has failed */
    kernel_fail(call, "INVALID_VARIANT_GET_PATH", "'%.*s' is no path such as $.items[0]['id']",
                BYTES_ARGS(shortened(text)));
    return NULL;
}

static void get_row(KernelCall *call, int64_t row)
{
    const Step *step = path_of(call, row);
    Variant variant = variant_open(kernel_bytes(call, 0, row));
    for (; step && step->kind != STEP_END && variant.type.kind != T_VARIANT; step++) {
        if (variant.type.kind != (step->kind == STEP_KEY ? T_STRUCT : T_ARRAY))
            return;
        int64_t index = step->kind == STEP_KEY ? variant_find(&variant, step->key) : step->index;
        if (index < 0 || index >= variant.count)
            return;
        variant = variant_item(&variant, index);
    }
    append_as(call, &variant, call->result);
}

static Expr *resolve_get(Binder *binder, Expr *call, Error *err)
{
    const char *type = literal_text(LAST(call->args));
    call->args.len = 2;
    if (!type)
        return fail(err, "INVALID_SCHEMA.NON_STRING_LITERAL", call->span, "the type is NULL");
    if (!(call->type = parse_schema(binder->arena, type, err)))
        return NULL;
    if (!cast_is_allowed(type_of(T_VARIANT), call->type, CAST_ANSI))
        return function_mismatch(binder, call, "CAST_WITHOUT_SUGGESTION", err,
                                 "a VARIANT cannot become %s", type_sql(binder->arena, call->type));
    return call;
}

static void is_null_row(KernelCall *call, int64_t row)
{
    APPEND(bool, call->result,
           !column_is_null(call->args, row) &&
               variant_open(kernel_bytes(call, 0, row)).type.kind == T_VOID);
}

static void explode_row(KernelCall *call, int64_t row)
{
    Variant variant = variant_open(kernel_bytes(call, 0, row));
    Column *rows = call->result->children;
    int64_t first = rows->rows;
    for (uint32_t i = 0; i < variant.count; i++) {
        column_append_row(rows);
        APPEND(int32_t, &rows->children[0], i);
        if (variant.type.kind == T_STRUCT) {
            Bytes key = variant_key(&variant, i);
            column_append_text(&rows->children[1], key.data, key.length);
        } else {
            column_append_null(&rows->children[1]);
        }
        append_item(call, &variant, i, &rows->children[2]);
    }
    column_append_slice(call->result, first);
}

static const Type *merge_types(Arena *arena, const Type *a, const Type *b);

/* Both have their fields in the order of their names. */
static const Type *merge_objects(Arena *arena, Fields a, Fields b)
{
    Fields all = { 0 };
    for (int i = 0, j = 0; i < a.len || j < b.len;) {
        int order = i == a.len ? 1 : j == b.len ? -1 : strcmp(a.items[i].name, b.items[j].name);
        PUSH(arena, all, order <= 0 ? a.items[i++] : b.items[j++]);
        if (!order)
            LAST(all).type = merge_types(arena, LAST(all).type, b.items[j++].type);
    }
    return type_struct(arena, all);
}

static const Type *merge_numbers(Arena *arena, const Type *lower, const Type *higher)
{
    if (higher->kind != T_DECIMAL)
        return lower->kind == T_DECIMAL ? type_of(T_DOUBLE) : higher;
    lower = coerce_decimal_for(arena, lower);
    int scale = MAX(lower->scale, higher->scale);
    int whole = MAX(lower->precision - lower->scale, higher->precision - higher->scale);
    return whole + scale > DECIMAL_MAX_PRECISION ? type_of(T_DOUBLE)
                                                 : type_decimal(arena, whole + scale, scale);
}

static const Type *merge_types(Arena *arena, const Type *a, const Type *b)
{
    if (a->kind > b->kind)
        return merge_types(arena, b, a);
    if (type_is_numeric(a) && type_is_numeric(b))
        return merge_numbers(arena, a, b);
    if (a->kind == T_VOID || (type_is_datetime(a) && type_is_datetime(b)))
        return b;
    if (a->kind != b->kind)
        return type_of(T_VARIANT);
    return a->kind == T_STRUCT ? merge_objects(arena, a->fields, b->fields)
           : a->element        ? type_array(arena, merge_types(arena, a->element, b->element))
                               : a;
}

static const Type *type_within(Arena *arena, const Variant *variant, int depth)
{
    const Type *type = &variant->type, *element = type_of(T_VOID);
    if (type->kind == T_DECIMAL)
        return type_decimal(arena, MAX(decimal_digit_count(variant->unscaled), type->scale),
                            type->scale);
    if (!type_is_nested(type) || depth > VARIANT_MAX_DEPTH)
        return type_of(type_is_nested(type) ? T_VARIANT : type->kind);
    Fields fields = { 0 };
    for (uint32_t i = 0; i < variant->count; i++) {
        Variant item = variant_item(variant, i);
        const Type *inner = type_within(arena, &item, depth + 1);
        if (type->kind == T_ARRAY) {
            element = merge_types(arena, element, inner);
        } else {
            Bytes key = variant_key(variant, i);
            PUSH(arena, fields, (Field){ arena_strndup(arena, key.data, key.length), inner });
        }
    }
    return type->kind == T_ARRAY ? type_array(arena, element) : type_struct(arena, fields);
}

/* As SQL writes the type, but with OBJECT for STRUCT. Only a quoted name can hold a bracket. */
static void append_schema(Arena *arena, GString *out, const Type *type)
{
    bool quoted = false;
    g_string_append(out, type_sql(arena, type));
    for (size_t at = 0; at < out->len; at++) {
        quoted ^= out->str[at] == '`';
        if (!quoted && g_str_has_prefix(out->str + at, "STRUCT<"))
            g_string_overwrite(out, at, "OBJECT");
    }
}

enum { SCHEMA_AS_SQL, SCHEMA_AS_JSON };

static void schema_row(KernelCall *call, int64_t row)
{
    arena_reset(call->scratch);
    Variant variant = variant_open(kernel_bytes(call, 0, row));
    const Type *type = type_within(call->scratch, &variant, 0);
    if (call->expr->function->variant == SCHEMA_AS_SQL)
        append_schema(call->scratch, call->buffer, type);
    else
        g_string_append(call->buffer,
                        delta_schema_to_json(call->scratch, type_array(call->scratch, type)));
    kernel_append_buffer(call);
}

/* Of an array of the different types, each as JSON of an array of it. */
static void merge_schemas_row(KernelCall *call, int64_t row)
{
    const Type *merged = type_of(T_VOID);
    Slice slice = ARG(Slice, call, 0, row);
    for (uint64_t i = slice.offset; i < slice.offset + slice.length; i++) {
        Bytes json = column_bytes(call->args->children, i);
        const Type *type = delta_schema_from_json(
            call->scratch, arena_strndup(call->scratch, json.data, json.length), &call->error);
        if (!type)
            return;
        merged = merge_types(call->scratch, merged, type->element);
    }
    append_schema(call->scratch, call->buffer, merged);
    kernel_append_buffer(call);
}

static Expr *resolve_merged_schema(Binder *binder, Expr *call, Error *err)
{
    static const Function each = { "type_of_variant", .row = schema_row,
                                   .variant = SCHEMA_AS_JSON };
    static const Function merge = { "merged_schema", .flags = FN_RAISES, .row = merge_schemas_row };
    Expr *types = aggregate_set(binder, call,
                                function_apply(binder->arena, &each, call->type, call->args), err);
    return types ? APPLY(binder->arena, &merge, call->type, types) : NULL;
}

#define PATH_AND_TYPE "variant, string!, const string='variant'"
#define EXPLODED "array<struct<pos: int, key: string, value: variant>>"

const Function variant_functions[] = {
    { "parse_json", "string!", "variant", FN_RAISES, .row = parse_row,
      .doc = "A VARIANT from JSON." },
    { "try_parse_json", "string!", "variant", FN_TRY, .row = parse_row,
      .doc = "parse_json, with NULL for text that is not JSON." },
    { "to_variant_object", "any", "variant", FN_RAISES, resolve_to_object, .row = to_object_row,
      .doc = "A VARIANT from a struct, a map or an array." },
    { "variant_get", PATH_AND_TYPE, NULL, FN_RAISES, resolve_get, .row = get_row,
      .doc = "The part at a path such as $.items[0].id, cast to a type." },
    { "try_variant_get", PATH_AND_TYPE, NULL, FN_TRY | FN_RAISES, resolve_get, .row = get_row,
      .doc = "variant_get, with NULL where the cast fails." },
    { "is_variant_null", "variant", "boolean", FN_SEES_NULLS, .row = is_null_row,
      .doc = "Whether the value is JSON's null, as opposed to SQL's." },
    { "variant_explode", "input:variant", EXPLODED, FN_GENERATOR | FN_RAISES, .row = explode_row,
      .doc = "A row for each element of an array or member of an object." },
    { "variant_explode_outer", "input:variant", EXPLODED, FN_GENERATOR | FN_OUTER | FN_RAISES,
      .row = explode_row, .doc = "variant_explode, with a row of NULLs where there is none." },
    { "schema_of_variant", "variant", "string", .row = schema_row, .variant = SCHEMA_AS_SQL,
      .doc = "The type of what the value holds." },
    { "schema_of_variant_agg", "variant", "string", FN_AGGREGATE, resolve_merged_schema,
      .doc = "The type that fits what all the values hold." },
    { 0 },
};
