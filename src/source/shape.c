/* Grows, merges and reads off shapes. */
#include "source/shape.h"

#include <stdlib.h>

Shape *shape_new(Arena *arena)
{
    return NEW(arena, Shape, .arena = arena);
}

Shape *shape_element(Shape *shape)
{
    shape_add(shape, (Guess){ T_ARRAY });
    if (shape->guess.kind != T_ARRAY)
        return NULL;
    return shape->element = shape->element ?: shape_new(shape->arena);
}

static int find_or_add(Shape *shape, const char *name)
{
    Arena *arena = shape->arena;
    if (shape->expected < shape->fields.len &&
        g_str_equal(shape->fields.items[shape->expected]->name, name))
        return shape->expected;
    if (!shape->by_name)
        shape->by_name = arena_string_table(arena);
    g_autofree char *lower = g_utf8_strdown(name, -1);
    void *position;
    if (g_hash_table_lookup_extended(shape->by_name, lower, NULL, &position))
        return GPOINTER_TO_INT(position);
    g_hash_table_insert(shape->by_name, arena_strdup(arena, lower),
                        GINT_TO_POINTER(shape->fields.len));
    PUSH(arena, shape->fields, NEW(arena, Shape, .arena = arena, .arrival = INT64_MAX));
    return shape->fields.len - 1;
}

Shape *shape_field(Shape *shape, const char *name, int64_t arrival)
{
    shape_add(shape, (Guess){ T_STRUCT });
    if (shape->guess.kind != T_STRUCT)
        return NULL;
    int position = find_or_add(shape, name);
    Shape *field = shape->fields.items[position];
    shape->expected = (position + 1) % shape->fields.len;
    if (arrival < field->arrival) {
        field->name = arena_strdup(shape->arena, name);
        field->arrival = arrival;
    }
    if (shape->fields.len > SHAPE_FIELDS_MAX)
        shape->guess.kind = T_MAP;
    return field;
}

void shape_merge(Shape *into, const Shape *from)
{
    shape_add(into, from->guess);
    if (into->guess.kind == T_ARRAY && from->element)
        shape_merge(shape_element(into), from->element);
    EACH (field, from->fields) {
        Shape *target = shape_field(into, (*field)->name, (*field)->arrival);
        if (target)
            shape_merge(target, *field);
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(Shape *const *)a)->name, (*(Shape *const *)b)->name);
}

static int compare_arrivals(const void *left, const void *right)
{
    const Shape *a = *(Shape *const *)left, *b = *(Shape *const *)right;
    return a->arrival == b->arrival ? strcmp(a->name, b->name) : a->arrival < b->arrival ? -1 : 1;
}

static const Type *struct_type(Arena *arena, const Shape *shape, bool sorted)
{
    typeof(shape->fields) order = VEC_COPY(arena, shape->fields);
    qsort(order.items, order.len, sizeof *order.items, sorted ? compare_names : compare_arrivals);
    Fields fields = { 0 };
    EACH (field, order)
        PUSH(arena, fields,
             (Field){ arena_strdup(arena, (*field)->name), shape_type(arena, *field, sorted) });
    return type_struct(arena, fields);
}

const Type *shape_type(Arena *arena, const Shape *shape, bool sorted)
{
    switch (shape->guess.kind) {
    case T_ARRAY:
        return type_array(arena, shape->element ? shape_type(arena, shape->element, sorted)
                                                : type_of(T_VOID));
    case T_MAP:
        return type_map(arena, type_of(T_STRING), type_of(T_STRING));
    case T_STRUCT:
        return struct_type(arena, shape, sorted);
    default:
        return guess_type(arena, shape->guess);
    }
}
