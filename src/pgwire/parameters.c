/* pgwire/parameters.c: reads parameters in text and in binary, and finds the types they need. */
#include "pgwire/parameters.h"

#include "base/bytes.h"
#include "base/value_text.h"
#include "pgwire/types.h"
#include "pgwire/wire.h"
#include "sql/postgres.h"

const Type *parameter_type(Arena *arena, int oid)
{
    const PgType *known = pg_type_find(oid);
    const Type *type = type_of(known ? known->kind : T_VOID);
    return known && oid == known->array_oid ? type_array(arena, type) : type;
}

static void *fail_binary(const PgType *type, Error *err)
{
    return fail(err, "INVALID_BINARY_VALUE", NOWHERE, "these bytes are no value of type %s",
                type->sql_name);
}

static Expr *from_text(Arena *arena, const PgType *type, const char *text, GTimeZone *zone,
                       Error *err)
{
    if (type->oid == OID_UUID && strlen(text) == 32) /* without its hyphens */
        text = arena_printf(arena, "%.8s-%.4s-%.4s-%.4s-%s", text, text + 8, text + 12, text + 16,
                            text + 20);
    if (type->kind == T_STRING)
        return expr_string(arena, text);
    if (type->kind == T_BINARY)
        return postgres_bytes_parse(arena, text, err);
    if (type->kind == T_DAY_TIME)
        return postgres_interval_parse(arena, text, err);
    if (type->kind == T_DECIMAL && number_is_well_formed(text, strlen(text)))
        return CALL(arena, POSTGRES_FUNCTIONS "numeric", expr_string(arena, text));
    g_autoptr(Arena) scratch = arena_new();
    Column *column = NEW_ARRAY(scratch, Column, 1);
    column_init(scratch, column, type_of(type->kind == T_DECIMAL ? T_DOUBLE : type->kind));
    if (value_parse(column, text, strlen(text), zone) != PARSE_OK)
        return fail(err, "CAST_INVALID_INPUT", NOWHERE, "'%s' is no value of type %s", text,
                    type->sql_name);
    return expr_value(arena, column, 0);
}

/* NULL if it is malformed, or has far more digits than a decimal can. */
static const char *numeric_text(Arena *arena, Message *in)
{
    enum { MOST_GROUPS = 100, NOT_A_NUMBER = 0xC000, INFINITE = 0xD000, MINUS_INFINITE = 0xF000 };
    int count = message_integer(in, 2), weight = message_integer(in, 2);
    int sign = (uint16_t)message_integer(in, 2), scale = message_integer(in, 2);
    if (sign == NOT_A_NUMBER || sign == INFINITE || sign == MINUS_INFINITE)
        return sign == NOT_A_NUMBER ? "NaN" : sign == INFINITE ? "Infinity" : "-Infinity";
    if ((sign && sign != NUMERIC_NEGATIVE) || abs(weight) > MOST_GROUPS || scale < 0 ||
        scale > MOST_GROUPS * NUMERIC_GROUP)
        return NULL;
    g_autoptr(GString) text = g_string_new(sign ? "-" : "");
    size_t point = 0;
    for (int place = MAX(weight, 0); place >= 0 || (-place - 1) * NUMERIC_GROUP < scale; place--) {
        int group = place <= weight && count-- > 0 ? message_integer(in, 2) : 0;
        if (group < 0 || group > 9999)
            return NULL;
        g_string_append_printf(text, "%04d%s", group, place ? "" : ".");
        point = place ? point : text->len;
    }
    while (count-- > 0)
        in->malformed |= message_integer(in, 2) != 0;
    return arena_strndup(arena, text->str, point + scale - !scale);
}

static const char *uuid_text(Arena *arena, Message *in)
{
    uint64_t high = message_integer(in, 8), low = message_integer(in, 8);
    return arena_printf(arena, "%016lx%016lx", high, low);
}

static const char *interval_text(Arena *arena, Message *in)
{
    int64_t micros = message_integer(in, 8), days = message_integer(in, 4);
    int64_t months = message_integer(in, 4);
    return arena_printf(arena, "%s %s %s", months ? arena_printf(arena, "%ld mons", months) : "",
                        days ? arena_printf(arena, "%ld days", days) : "",
                        micros || (!months && !days) ? arena_printf(arena, "%ld us", micros) : "");
}

/* Of a type whose values are numbers of a fixed size. */
static Expr *from_bits(Arena *arena, const PgType *type, int64_t bits, Error *err)
{
    const Type *ours = type_of(type->kind);
    if (type->kind == T_FLOAT || type->kind == T_DOUBLE) {
        union {
            int64_t bits;
            float single;
            double real;
        } value = { bits };
        return expr_real(arena, ours, type->kind == T_FLOAT ? value.single : value.real);
    }
    Int128 value = type->kind == T_BOOLEAN                  ? bits != 0
                   : type->kind == T_DATE                   ? bits + POSTGRES_EPOCH_DAYS
                   : type_is_datetime(ours)                 ? (Int128)bits + POSTGRES_EPOCH_MICROS
                   : type->kind == T_LONG && type->size < 8 ? (uint32_t)bits
                                                            : bits;
    return number_fits(value, ours) ? expr_integer(arena, ours, value) : fail_binary(type, err);
}

static const char *checked_text(Arena *arena, const char *bytes, size_t length, Error *err)
{
    return g_utf8_validate_len(bytes, length, NULL)
               ? arena_strndup(arena, bytes, length)
               : fail(err, "INVALID_UTF8_STRING", NOWHERE, "this is not UTF-8 text without NULs");
}

static Expr *from_binary(Arena *arena, const PgType *type, Message in, Error *err)
{
    if (type->oid == OID_JSONB)
        message_integer(&in, 1); /* its version */
    size_t length = in.end - in.at;
    if (type->kind == T_BINARY)
        return NEW(arena, Expr, .kind = EXPR_LITERAL, .type = type_of(T_BINARY),
                   .value = { .text = memcpy(arena_alloc(arena, length + 1), in.at, length),
                              .length = length });
    if (type->kind == T_STRING && type->oid != OID_UUID) {
        const char *text = checked_text(arena, in.at, length, err);
        return text ? expr_string(arena, text) : NULL;
    }
    if (type->size > 0 && length != (size_t)type->size)
        return fail_binary(type, err);
    if (type->size > 0 && type->size <= 8)
        return from_bits(arena, type, message_integer(&in, type->size), err);
    const char *text = type->kind == T_DECIMAL ? numeric_text(arena, &in)
                       : type->oid == OID_UUID ? uuid_text(arena, &in)
                                               : interval_text(arena, &in);
    return text && !in.malformed && in.at == in.end ? from_text(arena, type, text, NULL, err)
                                                    : fail_binary(type, err);
}

enum { MOST_ELEMENTS = 250000 };

static bool add_element(Arena *arena, Exprs *items, Expr *item, Error *err)
{
    if (items->len == MOST_ELEMENTS)
        return fail(err, "QUERY_TOO_COMPLEX", NOWHERE, "an array can have at most %d elements",
                    MOST_ELEMENTS);
    PUSH(arena, *items, item);
    return item;
}

static bool read_binary_array(Arena *arena, Message in, Exprs *items, Error *err)
{
    int dimensions = message_integer(&in, 4);
    message_integer(&in, 4); /* whether it has NULLs */
    const PgType *element = pg_type_find(message_integer(&in, 4));
    if (dimensions > 1)
        return fail_unsupported(err, NOWHERE, "an array of several dimensions as a parameter");
    int count = dimensions ? message_integer(&in, 8) >> 32 : 0;
    for (int i = 0; i < count && element; i++) {
        int length = message_integer(&in, 4);
        const char *bytes = length == -1 ? NULL : message_bytes(&in, length);
        if (in.malformed)
            break;
        if (!add_element(arena, items,
                         parameter_decode(arena, element->oid, true, bytes, length, NULL, err),
                         err))
            return false;
    }
    return (element && !in.malformed && in.at == in.end) ||
           fail(err, "INVALID_BINARY_VALUE", NOWHERE, "these bytes are no array");
}

static bool read_text_array(Arena *arena, const PgType *type, const char *text, GTimeZone *zone,
                            Exprs *items, Error *err)
{
    Names elements;
    if (!postgres_array_parse(arena, text, &elements, err))
        return false;
    EACH (element, elements)
        if (!add_element(arena, items,
                         *element ? from_text(arena, type, *element, zone, err)
                                  : expr_null(arena, type_of(type->kind)),
                         err))
            return false;
    return true;
}

Expr *parameter_decode(Arena *arena, int oid, bool binary, const char *bytes, size_t length,
                       GTimeZone *zone, Error *err)
{
    if (!bytes)
        return expr_null(arena, parameter_type(arena, oid));
    const PgType *type = pg_type_find(oid == OID_NONE || oid == OID_UNKNOWN ? OID_TEXT : oid);
    if (!type || type->kind == T_VOID)
        return fail_unsupported(err, NOWHERE,
                                type ? arena_printf(arena, "the type %s", type->sql_name)
                                     : arena_printf(arena, "the type with the OID %u", oid));
    Message in = { 0, bytes, bytes + length };
    const char *text = binary ? NULL : checked_text(arena, bytes, length, err);
    if (!binary && !text)
        return NULL;
    if (oid != type->array_oid)
        return binary ? from_binary(arena, type, in, err) : from_text(arena, type, text, zone, err);
    Exprs items = { 0 };
    if (binary ? !read_binary_array(arena, in, &items, err)
               : !read_text_array(arena, type, text, zone, &items, err))
        return NULL;
    Expr *array = expr_call(arena, "array", items);
    return items.len ? array : expr_cast(arena, array, parameter_type(arena, oid), CAST_ANSI);
}

int parameters_count(const char *text)
{
    int count = 0;
    for (Token token = lexer_scan_postgres(text, 0); token.kind;
         token = lexer_scan_postgres(text, token.end))
        count = MAX(count, postgres_parameter_number(text, token));
    return count;
}

/* Where Spark needs a constant it is mostly a number, which must not be NULL. */
Exprs parameters_samples(Arena *arena, Oids types)
{
    Exprs samples = { 0 };
    EACH (oid, types) {
        const Type *type = parameter_type(arena, *oid);
        PUSH(arena, samples,
             type_is_integral(type) ? expr_integer(arena, type, 1) : expr_null(arena, type));
    }
    return samples;
}

typedef struct Inference {
    const char *query;
    const SourceText *source; /* of the query, once it is parsed */
    Oids types;
    bool *is_list; /* it stands in ANY (...), and is compared in place of its elements */
} Inference;

static bool token_is(const char *text, Token token, const char *word)
{
    return bytes_is(bytes_between(text + token.start, text + token.end), word);
}

/* The OID of the cast that follows a parameter, if it has one of PostgreSQL's own names. */
static int cast_oid(const char *text, Token parameter)
{
    Token colons = lexer_scan_postgres(text, parameter.end);
    Token word = lexer_scan_postgres(text, colons.end), next = lexer_scan_postgres(text, word.end);
    g_autofree char *name = g_strndup(text + word.start, word.end - word.start);
    const PgType *type = token_is(text, colons, "::") ? pg_type_named(name) : NULL;
    if (!type || token_is(text, next, "with") || token_is(text, next, "("))
        return OID_NONE;
    return token_is(text, next, "[") ? type->array_oid : type->oid;
}

static void infer_from_text(const Inference *inference)
{
    const char *text = inference->query;
    Token before[2] = { 0 };
    for (Token token = lexer_scan_postgres(text, 0); token.kind;
         token = lexer_scan_postgres(text, token.end)) {
        int index = postgres_parameter_number(text, token) - 1;
        if (index >= 0 && index < inference->types.len && !inference->types.items[index]) {
            inference->types.items[index] = cast_oid(text, token);
            inference->is_list[index] =
                token_is(text, before[0], "any") || token_is(text, before[0], "all");
        }
        before[0] = before[1];
        before[1] = token;
    }
}

/* A NULL that was converted is a literal of the new type, in the parameter's place. */
static bool note_conversion(const Expr *expr, void *data)
{
    const Inference *inference = data;
    if (expr->kind != EXPR_LITERAL || expr->type->kind == T_VOID ||
        expr->span.source != inference->source || inference->query[expr->span.start] != '$')
        return false;
    int index = postgres_parameter_number(inference->query,
                                          lexer_scan_postgres(inference->query, expr->span.start)) -
                1;
    if (index >= 0 && index < inference->types.len && !inference->types.items[index]) {
        int oid = pg_oid_of(expr->type);
        inference->types.items[index] =
            inference->is_list[index] ? pg_type_find(oid)->array_oid : oid;
    }
    return false;
}

static bool note_conversions(const Plan *plan, void *data)
{
    return plan_any_expr(plan, note_conversion, data);
}

void parameters_infer(Session *session, const char *query, Oids types)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) left_to_running = { 0 };
    Inference inference = { query, NULL, types, NEW_ARRAY(arena, bool, types.len) };
    infer_from_text(&inference);
    bool is_missing = false;
    EACH (oid, types)
        is_missing |= !*oid;
    const Statement *statement =
        is_missing && session
            ? postgres_parse_statement(arena, query, parameters_samples(arena, types),
                                       &left_to_running)
            : NULL;
    const Plan *plan =
        statement && statement->kind == STATEMENT_QUERY
            ? bind_query(binder_new(arena, session), statement->query, &left_to_running)
            : NULL;
    inference.source = statement ? statement->span.source : NULL;
    if (plan)
        plan_any(plan, note_conversions, &inference);
    for (int i = 0; i < types.len; i++)
        if (!types.items[i])
            types.items[i] = inference.is_list[i] ? pg_type_find(OID_TEXT)->array_oid : OID_TEXT;
}
