/* bind/functions/collection.h: what the functions on arrays and maps share. */
#pragma once
#include "bind/function.h"

/* The most elements that a function may make for one value. */
enum { ARRAY_MAX = 50000000 };

static inline Slice column_slice(const Column *column, int64_t row)
{
    return VALUES(Slice, column)[row];
}

static inline Slice kernel_slice(const KernelCall *call, int arg, int64_t row)
{
    return column_slice(&call->args[arg], row);
}

/* Loops over the rows of the child column that a slice holds. */
#define EACH_ITEM(item, slice)                                                                     \
    for (int64_t item = (slice).offset, item##_end = item + (slice).length; item < item##_end;     \
         item++)

void column_append_items(Column *column, const Column *from, Slice slice);

/* Whether an array of that many elements may be made; fails the call if not. */
bool kernel_check_count(KernelCall *call, UInt128 count);

/* Spark's order of two values of one type: NULL is the least and NaN the greatest. */
int value_compare(const Column *a, int64_t a_row, const Column *b, int64_t b_row);

/* The first item of the slice that equals the value, or -1. */
int64_t value_find(const Column *items, Slice slice, const Column *value, int64_t row);

/* Rows of one column, no two with equal values. NULL is a value like any other. */
typedef struct ValueSet {
    const Column *column;
    uint64_t mask;
    int64_t *slots; /* a row plus 1, or 0 */
} ValueSet;

/* An empty set with room for `most` rows. */
ValueSet value_set_new(Arena *arena, const Column *column, int64_t most);
/* The set's row that equals a value from any column of its type, or -1. */
int64_t value_set_find(const ValueSet *set, const Column *column, int64_t row);
/* Adds a row of the set's column; false if its value was there. */
bool value_set_add(ValueSet *set, int64_t row);

/* Ends the map whose entries were appended from `first` on; fails for a NULL or repeated key. */
void map_finish(KernelCall *call, int64_t first);
/* For its resolver: notes in the call's value whether a repeated key's last value is to win. */
void map_note_policy(const Binder *binder, Expr *call);

/* concat, where an argument is an array. */
Resolver array_concat;
/* `[]` and element_at, where the first argument is a map. */
Resolver map_lookup;

/* For resolvers: casts argument `index` in place. */
[[nodiscard]] bool function_cast_arg(Binder *binder, Expr *call, int index, const Type *type,
                                     Error *err);

/* A struct of the values, whose fields have these names, or "" if there are none. */
Expr *struct_of(Arena *arena, Exprs values, Names names);
/* That field of every struct in an array, or of every entry of a map. */
Expr *array_field_at(Arena *arena, Expr *array, int position);
/* An array of structs with the arrays' elements side by side, padded with NULLs. */
Expr *array_zip(Arena *arena, Exprs arrays, Names names);
/* The array in the order of `keys`, an array that is as long. */
Expr *array_sort_by(Arena *arena, Expr *array, Expr *keys);
