/* Which casts Spark allows, and the type in which two types meet. */
#include "bind/coerce.h"

#include "bind/function.h"
#include "bind/functions/variant.h"

#include "base/decimal.h"

static bool is_exact_number(const Type *type)
{
    return type_is_integral(type) || type->kind == T_DECIMAL;
}

static bool can_store(const Type *from, const Type *to)
{
    return from->kind == to->kind || (to->kind == T_STRING && from->kind != T_CALENDAR) ||
           (type_is_numeric(from) && type_is_numeric(to)) ||
           (type_is_datetime(from) && type_is_datetime(to));
}

static bool can_cast_in_any_mode(const Type *from, const Type *to)
{
    if (from->kind == T_STRING)
        return to->kind != T_VOID;
    if (type_is_interval(from) || type_is_interval(to))
        return is_exact_number(from) || is_exact_number(to);
    return (type_is_numeric(from) && (to->kind == T_BOOLEAN || to->kind == T_TIMESTAMP)) ||
           (type_is_numeric(to) && (from->kind == T_BOOLEAN || from->kind == T_TIMESTAMP));
}

static bool can_cast_without_ansi(const Type *from, const Type *to)
{
    return (type_is_integral(from) && to->kind == T_BINARY) ||
           (from->kind == T_DATE && (type_is_numeric(to) || to->kind == T_BOOLEAN)) ||
           (from->kind == T_TIMESTAMP && to->kind == T_BOOLEAN) ||
           (from->kind == T_BOOLEAN && to->kind == T_TIMESTAMP);
}

bool cast_is_allowed(const Type *from, const Type *to, CastMode mode)
{
    if (from->kind == T_VOID || (to->kind == T_STRING && mode != CAST_STORE))
        return true;
    if (from->kind == T_VARIANT && to->kind != T_VARIANT)
        return mode != CAST_STORE && variant_can_hold(to, true) && !type_contains(to, T_VOID);
    if (to->kind == T_VARIANT && mode != CAST_STORE)
        return variant_can_hold(from, false);
    if (!type_is_nested(from) && !type_is_nested(to))
        return can_store(from, to) || (mode != CAST_STORE && can_cast_in_any_mode(from, to)) ||
               (mode == CAST_LEGACY && can_cast_without_ansi(from, to));
    if (from->kind != to->kind || from->fields.len != to->fields.len)
        return false;
    for (int i = 0; i < from->fields.len; i++)
        if (!cast_is_allowed(from->fields.items[i].type, to->fields.items[i].type, mode))
            return false;
    return !from->element || cast_is_allowed(from->element, to->element, mode);
}

bool coerce_is_implicit(const Binder *binder, const Type *from, const Type *to)
{
    if (from->kind == T_VARIANT && to->kind == T_STRING)
        return true;
    if (from->kind != T_STRING || type_is_nested(to) || type_is_encoded(to))
        return cast_is_allowed(from, to, CAST_STORE);
    return binder->session->ansi || (to->kind != T_BOOLEAN && !type_is_interval(to));
}

const Type *coerce_decimal_for(Arena *arena, const Type *type)
{
    static const struct {
        int precision, scale;
    } sizes[T_KIND_COUNT] = {
        [T_VOID] = { 38, 18 },   [T_BYTE] = { 3, 0 },     [T_SHORT] = { 5, 0 },
        [T_INT] = { 10, 0 },     [T_LONG] = { 20, 0 },    [T_FLOAT] = { 14, 7 },
        [T_DOUBLE] = { 30, 15 }, [T_STRING] = { 38, 18 },
    };
    return type->kind == T_DECIMAL
               ? type
               : type_decimal(arena, sizes[type->kind].precision, sizes[type->kind].scale);
}

const Type *coerce_decimal_of(Arena *arena, const Expr *expr)
{
    /* A literal that came of a cast has that name, and counts as any value of its type. */
    if (expr->kind == EXPR_LITERAL && !expr->name && !expr->value.is_null &&
        type_is_integral(expr->type) && expr->type->kind != T_BYTE)
        return type_decimal(arena, decimal_digit_count(expr->value.integer), 0);
    return coerce_decimal_for(arena, expr->type);
}

static const Type *wider_number(Binder *binder, const Type *a, const Type *b)
{
    const Type *lower = a->kind < b->kind ? a : b, *higher = a->kind < b->kind ? b : a;
    if (higher->kind == T_FLOAT && (binder->session->ansi || lower->kind == T_DECIMAL))
        return type_of(T_DOUBLE);
    if (higher->kind != T_DECIMAL)
        return higher;
    a = coerce_decimal_for(binder->arena, a);
    b = coerce_decimal_for(binder->arena, b);
    int whole = MAX(a->precision - a->scale, b->precision - b->scale);
    int scale = MIN(MAX(a->scale, b->scale), DECIMAL_MAX_PRECISION - whole);
    return type_decimal(binder->arena, whole + scale, scale);
}

static const Type *wider_than_string(const Binder *binder, const Type *other)
{
    if (type_is_nested(other) || other->kind == T_CALENDAR)
        return NULL;
    if (!binder->session->ansi)
        return other->kind == T_BOOLEAN || other->kind == T_BINARY ? NULL : type_of(T_STRING);
    if (type_is_numeric(other))
        return type_of(type_is_integral(other) ? T_LONG : T_DOUBLE);
    return type_is_interval(other) ? NULL : other;
}

static const Type *wider(Binder *binder, const Type *a, const Type *b, bool by_name);

static const Type *wider_nested(Binder *binder, const Type *a, const Type *b, bool by_name)
{
    if (a->kind != b->kind || a->fields.len != b->fields.len)
        return NULL;
    Type *type =
        NEW(binder->arena, Type, .kind = a->kind, .fields = VEC_COPY(binder->arena, a->fields));
    if (a->element && !(type->element = wider(binder, a->element, b->element, by_name)))
        return NULL;
    for (int i = 0; i < a->fields.len; i++) {
        Field *field = &type->fields.items[i];
        const Field *other = &b->fields.items[i];
        field->not_null &= other->not_null;
        field->type = wider(binder, field->type, other->type, by_name);
        if (!field->type || (by_name && !name_equal(field->name, other->name)))
            return NULL;
    }
    return type;
}

static const Type *wider(Binder *binder, const Type *a, const Type *b, bool by_name)
{
    if (type_is_nested(a) && type_is_nested(b))
        return wider_nested(binder, a, b, by_name);
    if (a->kind == T_VOID)
        return b;
    if (b->kind == T_VOID || type_equal(a, b))
        return a;
    if (type_is_numeric(a) && type_is_numeric(b))
        return wider_number(binder, a, b);
    if (type_is_datetime(a) && type_is_datetime(b))
        return a->kind > b->kind ? a : b;
    if (type_is_interval(a) && a->kind == b->kind)
        return type_interval(binder->arena, MIN(a->from, b->from), MAX(a->to, b->to));
    if (a->kind == T_STRING || b->kind == T_STRING)
        return wider_than_string(binder, a->kind == T_STRING ? b : a);
    return NULL;
}

const Type *coerce_wider(Binder *binder, const Type *a, const Type *b)
{
    return wider(binder, a, b, true);
}

static const Type *wider_of(Binder *binder, Exprs exprs, bool by_name)
{
    const Type *type = type_of(T_VOID);
    /* Without ANSI mode a string wins over types that have nothing else in common. */
    EACH (expr, exprs)
        if (!binder->session->ansi && (*expr)->type->kind == T_STRING)
            type = (*expr)->type;
    for (int i = 0; type && i < exprs.len; i++)
        type = wider(binder, type, exprs.items[i]->type, by_name);
    return type;
}

const Type *coerce_wider_of(Binder *binder, Exprs exprs)
{
    return wider_of(binder, exprs, true);
}

static const Type *cast_all(Binder *binder, Exprs exprs, const Type *type, const char *what,
                            Error *err)
{
    if (!type) {
        Names types = { 0 };
        EACH (expr, exprs) {
            const char *name = type_sql(binder->arena, (*expr)->type);
            if (names_find(types, name) < 0)
                PUSH(binder->arena, types, name);
        }
        fail(err, "DATATYPE_MISMATCH.DATA_DIFF_TYPES", LAST(exprs)->span,
             "the values of %s have no type in common: %s", what,
             names_join(binder->arena, types, ", "));
        return error_hint(err, "Cast them to one type.");
    }
    EACH (expr, exprs)
        if (!(*expr = cast_to(binder, *expr, type, CAST_SESSION, err)))
            return NULL;
    return type;
}

const Type *coerce_all(Binder *binder, Exprs exprs, const char *what, Error *err)
{
    return cast_all(binder, exprs, wider_of(binder, exprs, true), what, err);
}

bool coerce_has_order(const Type *type)
{
    return !type_contains(type, T_MAP) && !type_contains(type, T_VARIANT) &&
           !type_contains(type, T_CALENDAR);
}

bool coerce_orderable(Binder *binder, const Expr *expr, Error *err)
{
    return coerce_has_order(expr->type) ||
           fail(err, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", expr->span,
                "values of type %s cannot be compared", type_sql(binder->arena, expr->type));
}

/* The length of a CHAR column or a string literal, and -1 for anything else. */
static long known_length(const Expr *expr)
{
    if (expr->kind == EXPR_COLUMN)
        return expr->attribute->char_length ?: -1;
    bool is_text = expr->kind == EXPR_LITERAL && expr->type->kind == T_STRING;
    return is_text && !expr->value.is_null ? g_utf8_strlen(expr->value.text, expr->value.length)
                                           : -1;
}

/* Where a CHAR column meets others or literals, Spark pads them all to the longest. */
static bool pad_chars(Binder *binder, Exprs exprs, Error *err)
{
    Arena *arena = binder->arena;
    long longest = 0;
    bool any_column = false;
    EACH (expr, exprs) {
        if (known_length(*expr) < 0)
            return true;
        longest = MAX(longest, known_length(*expr));
        any_column |= (*expr)->kind == EXPR_COLUMN;
    }
    EACH (expr, exprs) {
        int lacking = longest - known_length(*expr);
        if (!any_column || !lacking)
            continue;
        bool is_literal = (*expr)->kind == EXPR_LITERAL;
        Expr *padding =
            expr_string(arena, arena_printf(arena, "%s%*s", is_literal ? (*expr)->value.text : "",
                                            lacking, ""));
        if (!(*expr = is_literal ? padding : FUNCTION(binder, err, "concat", *expr, padding)))
            return false;
    }
    return true;
}

bool coerce_list(Binder *binder, Exprs exprs, Error *err)
{
    return pad_chars(binder, exprs, err) &&
           cast_all(binder, exprs, wider_of(binder, exprs, false), "IN", err) &&
           coerce_orderable(binder, exprs.items[0], err);
}

/* The type of `expr` as it stands in a comparison with a value of the type `other`. */
static const Type *compared_as(const Binder *binder, const Expr *expr, const Type *other)
{
    const Type *type = expr->type;
    if (type_is_integral(type) && other->kind == T_DECIMAL)
        return coerce_decimal_of(binder->arena, expr);
    if (binder->session->ansi || type_is_nested(other) || other->kind == T_VOID)
        return type;
    if (type->kind == T_STRING)
        return other->kind == T_DECIMAL && other->scale ? type_of(T_DOUBLE) : other;
    return type->kind == T_BOOLEAN && type_is_numeric(other) ? type_of(T_BYTE) : type;
}

bool coerce_comparison(Binder *binder, Expr **left, Expr **right, Error *err)
{
    Expr *both[] = { *left, *right };
    if (!pad_chars(binder, (Exprs){ both, G_N_ELEMENTS(both) }, err))
        return false;
    *left = both[0];
    *right = both[1];
    const Type *a = (*left)->type, *b = (*right)->type;
    bool mixes = (a->kind == T_STRING && type_is_interval(b)) ||
                 (b->kind == T_STRING && type_is_interval(a));
    const Type *type =
        mixes ? NULL
              : wider(binder, compared_as(binder, *left, b), compared_as(binder, *right, a), false);
    if (!type) {
        fail(err, "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", (*left)->span,
             "cannot compare %s with %s", type_sql(binder->arena, a), type_sql(binder->arena, b));
        return error_hint(err, "Cast one side to the type of the other.");
    }
    return (*left = cast_to(binder, *left, type, CAST_SESSION, err)) &&
           (*right = cast_to(binder, *right, type, CAST_SESSION, err)) &&
           coerce_orderable(binder, *left, err);
}
