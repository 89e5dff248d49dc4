#include "bind/frame.h"

#include "bind/coerce.h"

#include <math.h>

/* The type that an offset from the sort key needs, or NULL if it is of no such type. */
static const Type *range_offset_type(const Type *key, const Type *offset)
{
    bool is_interval = type_is_interval(offset);
    if (type_is_numeric(key))
        return type_is_numeric(offset) ? key : NULL;
    if (key->kind == T_DATE && type_is_integral(offset))
        return type_of(T_INT);
    if (key->kind >= T_DATE && key->kind <= T_TIMESTAMP)
        return is_interval ? offset : NULL;
    return is_interval && key->kind == offset->kind ? offset : NULL;
}

static const Type *offset_type(Binder *binder, const Window *window, const Expr *offset, Error *err)
{
    if (window->frame == FRAME_ROWS)
        return type_is_integral(offset->type)
                   ? type_of(T_INT)
                   : fail(err, "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                          offset->span, "a ROWS frame needs a whole number of rows");
    if (window->order.len > 1)
        return fail(err, "DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER", offset->span,
                    "a RANGE frame with an offset needs just one ORDER BY key");
    const Type *key = window->order.items[0]->args.items[0]->type;
    const Type *type = range_offset_type(key, offset->type);
    return type ? type
                : fail(err, "DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE", offset->span,
                       "a RANGE frame over %s cannot have an offset of type %s",
                       type_sql(binder->arena, key), type_sql(binder->arena, offset->type));
}

static bool check_bound(Binder *binder, const Window *window, FrameBound *bound, Error *err)
{
    if (!bound->offset)
        return true;
    Span span = bound->offset->span;
    const Type *type = offset_type(binder, window, bound->offset, err);
    Expr *offset = type ? cast_to(binder, bound->offset, type, CAST_ANSI, err) : NULL;
    if (!offset || !(offset = bind_constant(binder, offset, "a frame's offset", err)))
        return false;
    if (offset->value.is_null)
        return fail(err, "DATATYPE_MISMATCH.UNEXPECTED_NULL", span, "a frame's offset is NULL");
    bound->offset = offset = expr_copy(binder->arena, offset);
    if (offset->value.integer < 0 || offset->value.real < 0) {
        offset->value =
            (Value){ .integer = -offset->value.integer, .real = fabs(offset->value.real) };
        bound->kind = bound->kind == BOUND_PRECEDING ? BOUND_FOLLOWING : BOUND_PRECEDING;
    }
    return true;
}

/* How far from the current row a bound is, in order. */
static long double position(FrameBound bound)
{
    if (!bound.offset)
        return bound.kind == BOUND_CURRENT_ROW  ? 0
               : bound.kind < BOUND_CURRENT_ROW ? -HUGE_VALL
                                                : HUGE_VALL;
    long double distance = (long double)bound.offset->value.integer + bound.offset->value.real;
    return bound.kind == BOUND_PRECEDING ? -distance : distance;
}

const Window *frame_check(Binder *binder, const Window *window, Error *err)
{
    if (window->frame == FRAME_DEFAULT)
        return window;
    bool is_whole = window->start.kind == BOUND_UNBOUNDED_PRECEDING &&
                    window->end.kind == BOUND_UNBOUNDED_FOLLOWING;
    if (window->frame == FRAME_RANGE && !window->order.len && !is_whole)
        return fail(err, "DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER", NOWHERE,
                    "a RANGE frame needs an ORDER BY");
    Window *checked = arena_copy(binder->arena, window, sizeof *window);
    if (!check_bound(binder, window, &checked->start, err) ||
        !check_bound(binder, window, &checked->end, err))
        return NULL;
    FrameBound *start = &checked->start, *end = &checked->end;
    if (start->offset && end->offset && start->offset->type->kind != end->offset->type->kind)
        return fail(err, "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_DIFF_TYPES", NOWHERE,
                    "the two offsets of a frame must have the same type");
    if (position(*start) > position(*end) || start->kind == BOUND_UNBOUNDED_FOLLOWING ||
        end->kind == BOUND_UNBOUNDED_PRECEDING)
        return fail(err, "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON", NOWHERE,
                    "the frame ends before it starts");
    return checked;
}
