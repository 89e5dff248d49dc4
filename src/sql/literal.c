/* sql/literal.c: constants, with the types that Spark gives them, and lists of options. */
#include "sql/postgres_forms.h"

#include "base/decimal.h"
#include "base/interval.h"

#include <math.h>

static void append_string(Parser *p, GString *text)
{
    int first = p->at++;
    size_t before = text->len;
    if (!p->postgres)
        return lexer_unescape(text, p->text, p->tokens[first]);
    lexer_unescape_postgres(text, p->text, p->tokens[first]);
    if (!g_utf8_validate_len(text->str + before, text->len - before, NULL))
        sql_fail(p, "INVALID_UTF8_STRING", sql_span(p, first), NULL,
                 "the escapes of this string do not make UTF-8 text");
}

/* Adjacent strings are one. */
static Value string_value(Parser *p)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (sql_kind(p, 0) != TOKEN_STRING)
        sql_unexpected(p, "a string in quotes");
    while (sql_kind(p, 0) == TOKEN_STRING)
        append_string(p, text);
    return (Value){ .text = arena_copy(p->arena, text->str, text->len + 1), .length = text->len };
}

const char *sql_string(Parser *p)
{
    if (sql_string_marker(p, p->at, 0))
        return sql_marker(p)->value.text;
    return string_value(p).text;
}

/* A sign and the token after it, with nothing between them. */
static char *signed_number_text(Parser *p)
{
    bool negative = sql_take(p, "-");
    if (sql_kind(p, 0) != TOKEN_NUMBER) {
        sql_unexpected(p, "a number");
        return arena_strdup(p->arena, "0");
    }
    char *digits = sql_text(p, p->at++);
    return negative ? arena_printf(p->arena, "-%s", digits) : digits;
}

int64_t sql_integer(Parser *p)
{
    int first = p->at;
    const char *text = signed_number_text(p);
    int64_t value = 0;
    if (!number_parse_long(text, strlen(text), &value))
        sql_fail(p, "PARSE_SYNTAX_ERROR", sql_span(p, first), NULL,
                 "expected a whole number of at most 64 bits");
    return value;
}

static void fail_range(Parser *p, int first, const Type *type)
{
    sql_fail(p, "INVALID_NUMERIC_LITERAL_RANGE", sql_span(p, first), NULL,
             "this number is outside the range of %s", type_sql(p->arena, type));
}

/* Has just the digits that were written, as Java's BigDecimal counts them. */
static Expr *decimal_literal(Parser *p, int first, const char *text, size_t length)
{
    size_t mantissa = MIN(strcspn(text, "eE"), length);
    const char *point = memchr(text, '.', mantissa);
    int64_t exponent = mantissa < length ? g_ascii_strtoll(text + mantissa + 1, NULL, 10) : 0;
    int64_t scale =
        (point ? text + mantissa - point - 1 : 0) - CLAMP(exponent, -G_MAXINT, G_MAXINT);
    int64_t digits = 0;
    for (size_t i = strspn(text, "-0."); i < mantissa; i++)
        digits += text[i] != '.';
    int64_t precision = MAX(MAX(digits, 1) - MIN(scale, 0), scale);
    if (precision > DECIMAL_MAX_PRECISION) {
        sql_fail(p, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", sql_span(p, first),
                 "The suffix D makes it a DOUBLE.", "this number has more than %d digits",
                 DECIMAL_MAX_PRECISION);
        return expr_null(p->arena, type_of(T_VOID));
    }
    const Type *type = type_decimal(p->arena, precision, MAX(scale, 0));
    Int128 unscaled = 0;
    if (decimal_parse(text, length, type, &unscaled) != PARSE_OK)
        fail_range(p, first, type);
    return expr_integer(p->arena, type, unscaled);
}

static Expr *real_literal(Parser *p, int first, const char *text, size_t length, TypeKind kind)
{
    double value = 0;
    float single = 0;
    bool parsed = kind == T_FLOAT ? number_parse_float(text, length, &single)
                                  : number_parse_double(text, length, &value);
    if (kind == T_FLOAT)
        value = single;
    if (!parsed || isinf(value))
        fail_range(p, first, type_of(kind));
    return expr_real(p->arena, type_of(kind), value);
}

static Expr *number_literal(Parser *p)
{
    int first = p->at;
    const char *text = signed_number_text(p);
    size_t length = strspn(text, "+-.0123456789eE");
    char suffix = g_ascii_toupper(text[length]);
    if (suffix == 'F' || suffix == 'D' || (!suffix && strpbrk(text, "eE")))
        return real_literal(p, first, text, length, suffix == 'F' ? T_FLOAT : T_DOUBLE);
    int64_t value = 0;
    bool whole = number_parse_long(text, length, &value);
    if (suffix == 'B' || (!suffix && !whole))
        return decimal_literal(p, first, text, length);
    TypeKind kind = suffix == 'Y' ? T_BYTE : suffix == 'S' ? T_SHORT : T_LONG;
    if (!suffix && value == (int32_t)value)
        kind = T_INT;
    int64_t beyond = value >> (8 * type_width(type_of(kind)) - 1);
    if (!whole || (beyond != 0 && beyond != -1))
        fail_range(p, first, type_of(kind));
    return expr_integer(p->arena, type_of(kind), value);
}

static Expr *binary_literal(Parser *p)
{
    int first = p->at++;
    Value hex = string_value(p);
    size_t odd = hex.length % 2, length = hex.length / 2 + odd;
    char *bytes = arena_alloc(p->arena, length + 1);
    if (strspn(hex.text, "0123456789abcdefABCDEF") < hex.length)
        sql_fail(p, "INVALID_TYPED_LITERAL", sql_span(p, first), NULL,
                 "a binary literal takes hexadecimal digits only");
    for (size_t i = 0; i < hex.length && !p->failed; i++)
        bytes[(i + odd) / 2] |= g_ascii_xdigit_value(hex.text[i]) << ((i + odd) % 2 ? 0 : 4);
    return NEW(p->arena, Expr, .kind = EXPR_LITERAL, .type = type_of(T_BINARY),
               .value = { .text = bytes, .length = length });
}

static bool is_interval_unit(const Parser *p, int index)
{
    const Token *token = sql_token(p, index);
    return token->kind == TOKEN_WORD &&
           interval_is_unit(p->text + token->start, token->end - token->start);
}

/* The index after a signed number or string at `index`, or 0 if there is none. */
static int after_amount(const Parser *p, int index)
{
    index += sql_match(p, index, "+,-");
    TokenKind kind = sql_token(p, index)->kind;
    return kind == TOKEN_NUMBER || kind == TOKEN_STRING ? index + 1 : 0;
}

static bool has_amount_and_unit(const Parser *p, int index)
{
    return after_amount(p, index) && is_interval_unit(p, after_amount(p, index));
}

static const char *interval_amount(Parser *p)
{
    bool negative = sql_take(p, "-");
    sql_take(p, "+");
    int first = p->at;
    const char *text = sql_kind(p, 0) == TOKEN_STRING ? sql_string(p) : signed_number_text(p);
    if (text[strspn(text, " +-.:0123456789")])
        sql_fail(p, "INVALID_INTERVAL_FORMAT", sql_span(p, first), NULL,
                 "an amount that is followed by its unit must be a number");
    if (!negative)
        return text;
    return *text == '-' ? text + 1 : arena_printf(p->arena, "-%s", text + (*text == '+'));
}

/* '1-2' YEAR TO MONTH */
static const Type *interval_with_fields(Parser *p, int64_t *value, Error *err)
{
    const char *text = interval_amount(p);
    const Type *type = sql_interval_fields(p);
    return interval_parse(text, strlen(text), type, value, err) ? type : NULL;
}

/* 1 HOUR 30 MINUTES, or '1 hour 30 minutes' */
static const Type *interval_with_units(Parser *p, int64_t *value, Error *err)
{
    g_autoptr(GString) text = g_string_new(has_amount_and_unit(p, p->at) ? "" : sql_string(p));
    while (has_amount_and_unit(p, p->at)) {
        g_string_append_printf(text, "%s%s ", text->len ? " " : "", interval_amount(p));
        g_string_append(text, sql_identifier(p));
    }
    if (p->postgres)
        g_string_assign(text, postgres_interval_units(p->arena, arena_strdup(p->arena, text->str)));
    UnitInterval interval;
    if (!interval_parse_units(text->str, text->len, &interval, err))
        return NULL;
    return interval_from_units(p->arena, interval, value, err);
}

static Expr *interval_literal(Parser *p)
{
    int first = p->at++;
    Error err = { 0 };
    int64_t value = 0;
    const Type *type =
        sql_match(p, after_amount(p, p->at) + 1, "TO") && has_amount_and_unit(p, p->at)
            ? interval_with_fields(p, &value, &err)
            : interval_with_units(p, &value, &err);
    if (!type)
        sql_adopt(p, &err, sql_span(p, first));
    return expr_integer(p->arena, type ? type : type_of(T_DAY_TIME), value);
}

static Expr *word_literal(Parser *p)
{
    if (sql_take(p, "NULL"))
        return expr_null(p->arena, type_of(T_VOID));
    if (sql_at(p, "TRUE,FALSE"))
        return expr_boolean(p->arena, sql_match(p, p->at++, "TRUE"));
    bool before_string = sql_kind(p, 1) == TOKEN_STRING;
    if (sql_at(p, "INTERVAL") && (before_string || has_amount_and_unit(p, p->at + 1)))
        return interval_literal(p);
    if (!before_string)
        return NULL;
    if (sql_at(p, "X"))
        return binary_literal(p);
    if (!sql_at(p, "DATE,TIME,TIMESTAMP,TIMESTAMP_LTZ,TIMESTAMP_NTZ"))
        return NULL;
    const Type *type = sql_type(p);
    Expr *call = CALL(p->arena, "TYPED_LITERAL", expr_string(p->arena, sql_string(p)));
    call->type = type;
    return call;
}

Expr *sql_literal(Parser *p)
{
    int first = p->at;
    Expr *literal = NULL;
    if (sql_kind(p, sql_at(p, "-")) == TOKEN_NUMBER)
        literal = number_literal(p);
    else if (sql_kind(p, 0) == TOKEN_STRING)
        literal = NEW(p->arena, Expr, .kind = EXPR_LITERAL, .type = type_of(T_STRING),
                      .value = string_value(p));
    else if (sql_kind(p, 0) == TOKEN_WORD)
        literal = word_literal(p);
    return literal ? sql_place(p, first, literal) : NULL;
}

const char *sql_option_key(Parser *p)
{
    if (sql_kind(p, 0) != TOKEN_STRING)
        return names_join(p->arena, sql_dotted_name(p), ".");
    GString *key = arena_string(p->arena); /* one token: the next string is the value */
    append_string(p, key);
    return key->str;
}

static const char *option_value(Parser *p)
{
    if (!sql_take(p, "=") && sql_at(p, ",,)"))
        return "true";
    if (sql_at(p, "TRUE,FALSE"))
        return arena_lower(p->arena, sql_identifier(p));
    return sql_kind(p, sql_at(p, "-")) == TOKEN_NUMBER ? signed_number_text(p) : sql_string(p);
}

void sql_options(Parser *p, Options *options)
{
    sql_expect(p, "(");
    do {
        int first = p->at;
        const char *key = sql_option_key(p);
        if (options_get(*options, key))
            sql_fail(p, "DUPLICATE_KEY", sql_span(p, first), NULL, "`%s` is given twice", key);
        options_set(p->arena, options, key, option_value(p));
    } while (sql_take(p, ","));
    sql_expect(p, ")");
}
