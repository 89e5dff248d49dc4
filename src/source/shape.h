/* source/shape.h: what has been seen at one place in the records, while a schema is inferred. */
#pragma once
#include "source/scalar.h"

/* An object with more distinct keys than this is taken to be a map of strings. */
#define SHAPE_FIELDS_MAX 10000

typedef struct Shape {
    Arena *arena;
    Guess guess;
    struct Shape *element;
    VEC(struct Shape *) fields;
    GHashTable *by_name; /* in lower case */
    int expected;        /* the field after the last one that was asked for */
    /* Of a field: the spelling that arrived first, and when. */
    const char *name;
    int64_t arrival;
} Shape;

Shape *shape_new(Arena *arena);

static inline void shape_add(Shape *shape, Guess seen)
{
    shape->guess = guess_join(shape->guess, seen);
}

/* These note that an array or an object was seen. NULL if other things were seen too. */
Shape *shape_element(Shape *shape);
Shape *shape_field(Shape *shape, const char *name, int64_t arrival);

void shape_merge(Shape *into, const Shape *from);

/* Holds VOID where only NULLs were seen. Fields go by name if `sorted`, else by arrival. */
const Type *shape_type(Arena *arena, const Shape *shape, bool sorted);
