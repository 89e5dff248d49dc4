/* Functions that make rows. Each is an array of structs: a row per element. */
#include "bind/coerce.h"
#include "bind/functions/collection.h"

enum { PLAIN, NUMBERED };

static const char *explode_sql([[maybe_unused]] Arena *arena, const Expr *call)
{
    bool map = call->args.items[0]->type->kind == T_MAP;
    if (call->function->variant == PLAIN)
        return map ? "$1" : "list_transform($1, lambda e: {'f0': e})";
    return map ? "list_transform($1, lambda e, i: {'f0': CAST(i - 1 AS INTEGER), "
                 "'f1': struct_extract(e, 'f0'), 'f2': struct_extract(e, 'f1')})"
               : "list_transform($1, lambda e, i: {'f0': CAST(i - 1 AS INTEGER), 'f1': e})";
}

static Expr *resolve_explode(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    Arena *arena = binder->arena;
    const Type *from = call->args.items[0]->type;
    Fields columns = { 0 };
    if (call->function->variant == NUMBERED)
        PUSH(arena, columns, (Field){ "pos", type_of(T_INT) });
    if (from->kind == T_ARRAY)
        PUSH(arena, columns, (Field){ "col", from->element });
    else
        EACH (side, from->element->fields)
            PUSH(arena, columns, *side);
    call->type = type_array(arena, type_struct(arena, columns));
    return call;
}

static Expr *resolve_inline(Binder *binder, Expr *call, Error *err)
{
    if (call->type->element->kind != T_STRUCT)
        return function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                                 "it takes an array of structs");
    return call;
}

/* The type of every `width`th value from `first` on. Unlike UNION, stack does not widen. */
static const Type *stacked_type(Binder *binder, const Expr *call, int first, int width, Error *err)
{
    const Type *type = type_of(T_VOID);
    for (int i = first; i < call->args.len; i += width) {
        const Type *given = call->args.items[i]->type;
        if (type->kind == T_VOID)
            type = given;
        else if (given->kind != T_VOID && !type_equal(type, given))
            return function_mismatch(binder, call, "STACK_COLUMN_DIFF_TYPES", err,
                                     "column %d has values of types %s and %s", first,
                                     type_sql(binder->arena, type), type_sql(binder->arena, given));
    }
    return type;
}

static void stack_row(KernelCall *call, int64_t row)
{
    Column *rows = call->result->children;
    int64_t first = rows->rows, count = ARG(int32_t, call, 0, row), arg = 1;
    if (!kernel_check_count(call, count))
        return;
    while (count--) {
        column_append_row(rows);
        for (int i = 0; i < rows->type->fields.len; i++, arg++) {
            if (arg < call->arg_count)
                column_append_from(&rows->children[i], &call->args[arg], row);
            else
                column_append_null(&rows->children[i]);
        }
    }
    column_append_slice(call->result, first);
}

static Expr *resolve_stack(Binder *binder, Expr *call, Error *err)
{
    const Value *rows = &call->args.items[0]->value;
    if (rows->is_null || rows->integer < 1)
        return function_mismatch(binder, call, "VALUE_OUT_OF_RANGE", err,
                                 "the number of rows must be positive");
    int width = (call->args.len - 2) / rows->integer + 1;
    Fields columns = { 0 };
    for (int i = 0; i < width; i++) {
        const Type *type = stacked_type(binder, call, i + 1, width, err);
        if (!type)
            return NULL;
        PUSH(binder->arena, columns, (Field){ arena_printf(binder->arena, "col%d", i), type });
    }
    call->type = type_array(binder->arena, type_struct(binder->arena, columns));
    return call;
}

const Function generator_functions[] = {
    { "explode", "collection:array|map", NULL, FN_GENERATOR, resolve_explode,
      .make_sql = explode_sql, .doc = "A row for each element or entry." },
    { "explode_outer", "collection:array|map", NULL, FN_GENERATOR | FN_OUTER, resolve_explode,
      .make_sql = explode_sql, .doc = "explode, with a row of NULLs where there is none." },
    { "posexplode", "collection:array|map", NULL, FN_GENERATOR, resolve_explode,
      .make_sql = explode_sql, .variant = NUMBERED, .doc = "explode, with each index from 0." },
    { "posexplode_outer", "collection:array|map", NULL, FN_GENERATOR | FN_OUTER, resolve_explode,
      .make_sql = explode_sql, .variant = NUMBERED,
      .doc = "posexplode, with a row of NULLs where there is none." },
    { "inline", "input:array", "$1", FN_GENERATOR, resolve_inline, .sql = "$1",
      .doc = "A row for each struct in an array." },
    { "inline_outer", "input:array", "$1", FN_GENERATOR | FN_OUTER, resolve_inline, .sql = "$1",
      .doc = "inline, with a row of NULLs where there is none." },
    { "stack", "const int, any, any...", NULL, FN_GENERATOR | FN_RAISES | FN_SEES_NULLS,
      resolve_stack, .row = stack_row, .doc = "Deals the values out into that many rows." },
    { 0 },
};
