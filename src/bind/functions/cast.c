/* Binds casts: as a literal, as DuckDB's own cast where that is exact, or as the cast kernel. */
#include "base/datetime.h"
#include "bind/coerce.h"
#include "bind/function.h"
#include "bind/functions/cast_kernel.h"

static const Function native_cast = { .name = "cast", .sql = "$1" };
static const Function encode_string = { .name = "cast", .sql = "encode($1)" };
static const Function safe_cast = { .name = "cast", .batch = cast_batch };
static const Function checked_cast = { .name = "cast", .flags = FN_ANSI, .batch = cast_batch };

/* Whether DuckDB's cast between numbers never fails and gives Spark's value. */
static bool is_native_number(Arena *arena, const Type *from, const Type *to)
{
    /* Beyond these digits a decimal is not exact as a double, and would be rounded twice. */
    if (from->kind == T_DECIMAL && to->kind > T_DECIMAL)
        return to->kind == T_DOUBLE && from->precision <= DBL_DIG;
    if (to->kind != T_DECIMAL || from->kind > T_DECIMAL)
        return from->kind < to->kind;
    from = coerce_decimal_for(arena, from);
    return to->scale >= from->scale && to->precision - to->scale >= from->precision - from->scale;
}

static bool is_native(Binder *binder, const Type *from, const Type *to)
{
    if (from->kind == T_VOID || type_equal(from, to))
        return true;
    if (type_is_numeric(from) && type_is_numeric(to))
        return is_native_number(binder->arena, from, to);
    if (from->kind == T_BOOLEAN || type_is_integral(from))
        return type_is_integral(to) || to->kind == T_STRING || to->kind == T_BOOLEAN;
    if (from->kind == T_TIMESTAMP || from->kind == T_TIMESTAMP_NTZ)
        return type_is_datetime(to) && zone_is_utc(binder->session->zone);
    if (from->kind != to->kind)
        return false;
    for (int i = 0; i < from->fields.len; i++)
        if (!is_native(binder, from->fields.items[i].type, to->fields.items[i].type))
            return false;
    return from->element ? is_native(binder, from->element, to->element) : to->kind == T_STRUCT;
}

static const Function *cast_row(Binder *binder, const Type *from, const Type *to)
{
    if (is_native(binder, from, to))
        return &native_cast;
    if (from->kind == T_STRING && to->kind == T_BINARY)
        return &encode_string;
    if (type_contains(from, T_VARIANT) || type_contains(to, T_VARIANT))
        return &checked_cast;
    bool is_safe = to->kind == T_STRING || (type_is_numeric(from) && to->kind == T_DOUBLE) ||
                   (from->kind == T_TIMESTAMP && to->kind == T_DATE);
    return is_safe ? &safe_cast : &checked_cast;
}

/* 'now', 'today' and the like, which mean something only as literals. */
static Expr *fold_special_time(Binder *binder, const Expr *literal, const Type *type)
{
    GTimeZone *zone = binder->session->zone;
    int64_t instant;
    if (literal->type->kind != T_STRING || !type_is_datetime(type) ||
        !timestamp_parse_special(literal->value.text, literal->value.length, zone, binder->now,
                                 &instant))
        return NULL;
    if (!instant && type->kind != T_TIMESTAMP)
        zone = NULL;
    Expr *folded = expr_integer(binder->arena, type,
                                type->kind == T_DATE        ? timestamp_to_date(instant, zone)
                                : type->kind == T_TIMESTAMP ? instant
                                                            : zone_to_local(zone, instant));
    folded->flags = instant ? CALL_CLOCK : 0;
    return folded;
}

/* The literal that a cast of a literal comes to; NULL if the cast fails, which must wait until
 * a row needs it. */
static Expr *fold(Binder *binder, const Expr *cast)
{
    const Expr *literal = cast->args.items[0];
    if (literal->value.is_null)
        return expr_null(binder->arena, cast->type);
    /* is_valid_utf8 and its kin look below a cast that would repair the bytes. */
    if (type_is_nested(cast->type) ||
        (literal->type->kind == T_BINARY && cast->type->kind == T_STRING &&
         !bytes_are_utf8((Bytes){ literal->value.text, literal->value.length })))
        return NULL;
    Expr *special = fold_special_time(binder, literal, cast->type);
    if (special)
        return special;

    g_autoptr(Arena) arena = arena_new();
    Column *operand = NEW_ARRAY(arena, Column, 1);
    column_init(arena, operand, literal->type);
    if (type_is_text(literal->type))
        column_append_text(operand, literal->value.text, literal->value.length);
    else if (type_is_real(literal->type))
        column_append_real(operand, literal->value.real);
    else
        column_append_integer(operand, literal->value.integer);
    KernelCall *call = kernel_new(arena, cast, binder->session->zone);
    Expr *folded = kernel_run(call, operand, 1) ? expr_value(binder->arena, call->result, 0) : NULL;
    if (folded)
        folded->flags = literal->flags;
    return folded;
}

static void *refuse(Binder *binder, const Expr *expr, const Type *type, CastMode mode, Error *err)
{
    bool needs_legacy = mode == CAST_ANSI && cast_is_allowed(expr->type, type, CAST_LEGACY);
    fail(err,
         mode == CAST_STORE ? "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST"
         : needs_legacy     ? "DATATYPE_MISMATCH.CAST_WITH_CONF_SUGGESTION"
                            : "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
         expr->span, "cannot %s %s to %s", mode == CAST_STORE ? "safely cast" : "cast",
         type_sql(binder->arena, expr->type), type_sql(binder->arena, type));
    if (mode == CAST_STORE && cast_is_allowed(expr->type, type, CAST_ANSI))
        error_hint(err, "Write the CAST in the query.");
    else if (expr->type->kind == T_DATE && type_is_numeric(type))
        error_hint(err, "unix_date gives the days since 1970.");
    else if (needs_legacy)
        error_hint(err, "That cast needs spark.sql.ansi.enabled = false.");
    return NULL;
}

/* Field names may differ in case between equal types, and then show in the result. */
static bool is_same_type(Arena *arena, const Type *a, const Type *b)
{
    return type_equal(a, b) &&
           (!type_contains(a, T_STRUCT) || strcmp(type_name(arena, a), type_name(arena, b)) == 0);
}

Expr *cast_to(Binder *binder, Expr *expr, const Type *type, CastMode mode, Error *err)
{
    bool is_literal = expr && expr->kind == EXPR_LITERAL;
    if (!expr || (!is_literal && is_same_type(binder->arena, expr->type, type)))
        return expr;
    if (mode == CAST_SESSION)
        mode = binder->session->ansi ? CAST_ANSI : CAST_LEGACY;
    if (!cast_is_allowed(expr->type, type, mode))
        return refuse(binder, expr, type, mode, err);

    /* Spark checks intervals and VARIANT values in either mode, and calendar intervals in none. */
    if (mode == CAST_LEGACY &&
        (type_is_interval(type) || type_is_interval(expr->type) || expr->type->kind == T_VARIANT))
        mode = CAST_ANSI;
    if (type->kind == T_CALENDAR)
        mode = CAST_TRY;
    Expr *cast = APPLY(binder->arena, &checked_cast, type, expr);
    cast->cast_mode = mode;
    Expr *folded = is_literal ? fold(binder, cast) : NULL;
    if (folded) {
        folded->name = cast->name;
        folded->span = expr->span;
        return folded;
    }
    cast->function = cast_row(binder, expr->type, type);
    if (cast->function->sql)
        cast->cast_mode = CAST_ANSI;
    return cast;
}

static Expr *resolve_conversion(Binder *binder, Expr *call, Error *err)
{
    return cast_to(binder, call->args.items[0], call->type, CAST_SESSION, err);
}

#define CONVERSION(type)                                                                           \
    { type, "any", type, .resolve = resolve_conversion, .doc = "Casts the value to " type "." }

const Function cast_functions[] = {
    CONVERSION("boolean"),
    CONVERSION("tinyint"),
    CONVERSION("smallint"),
    CONVERSION("int"),
    CONVERSION("bigint"),
    CONVERSION("decimal"),
    CONVERSION("float"),
    CONVERSION("double"),
    CONVERSION("string"),
    CONVERSION("binary"),
    CONVERSION("date"),
    CONVERSION("timestamp"),
    { "TYPED_LITERAL", .flags = FN_HIDDEN, .resolve = temporal_literal },
    { 0 },
};
