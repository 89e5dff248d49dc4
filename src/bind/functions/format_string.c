/* format_string, with the conversions of java.util.Formatter. */
#include "base/cursor.h"
#include "base/value_text.h"
#include "bind/functions/letter_case.h"

#include <inttypes.h>
#include <math.h>

/* %[argument$][flags][width][.precision]conversion, or the text between two of those. */
typedef struct Directive {
    Bytes text;
    char conversion; /* NUL for plain text */
    int argument, width, precision;
    bool left, zeros, plus, space, groups, brackets, prefix, upper;
} Directive;
typedef VEC(Directive) Directives;

enum { SIZE_DIGITS = 6 };

static bool *flag_of(Directive *directive, char flag)
{
    static const char flags[] = "-0+ ,(#";
    bool *members[] = { &directive->left,  &directive->zeros,  &directive->plus,
                        &directive->space, &directive->groups, &directive->brackets,
                        &directive->prefix };
    const char *found = flag ? strchr(flags, flag) : NULL;
    return found ? members[found - flags] : NULL;
}

/* `counted` is the last argument taken in turn, and `latest` the last one used. */
static bool read_directive(Cursor *in, Directive *directive, int *counted, int *latest)
{
    int64_t number, argument = -1;
    Cursor ahead = *in;
    if (cursor_take_digits(&ahead, 1, SIZE_DIGITS, &number) && cursor_take(&ahead, '$')) {
        argument = number;
        *in = ahead;
    } else if (cursor_take(in, '<')) {
        argument = *latest;
    }
    for (bool *flag; (flag = flag_of(directive, cursor_peek(in))); in->at++)
        *flag = true;
    directive->width = cursor_take_digits(in, 1, SIZE_DIGITS, &number) ? number : 0;
    directive->precision = -1;
    if (cursor_take(in, '.')) {
        if (!cursor_take_digits(in, 1, SIZE_DIGITS, &number))
            return false;
        directive->precision = number;
    }
    char letter = cursor_peek(in);
    if (!letter || !strchr("sSbBcCdoxXeEfgG%n", letter))
        return false;
    in->at++;
    directive->conversion = g_ascii_tolower(letter);
    directive->upper = g_ascii_isupper(letter);
    if (letter != '%' && letter != 'n')
        *latest = directive->argument = argument < 0 ? ++*counted : argument;
    return argument != 0 && (directive->width || !(directive->left || directive->zeros));
}

static void *compile_format(Arena *arena, Bytes format, Error *err)
{
    Directives *directives = NEW_ARRAY(arena, Directives, 1);
    int counted = 0, latest = 0;
    for (Cursor in = { format.data, bytes_end(format) }; !cursor_done(&in);) {
        Directive directive = { .text.data = in.at };
        if (!cursor_take(&in, '%')) {
            while (!cursor_done(&in) && *in.at != '%')
                in.at++;
        } else if (!read_directive(&in, &directive, &counted, &latest)) {
            fail(err, "INVALID_PARAMETER_VALUE.FORMAT", NOWHERE,
                 "the format '%.*s' is not valid or not supported from '%s' on", BYTES_ARGS(format),
                 directive.text.data);
            return error_hint(err, "The conversions are s, b, c, d, o, x, e, f, g, n and %%.");
        }
        directive.text.length = in.at - directive.text.data;
        PUSH(arena, *directives, directive);
    }
    return directives;
}

/* A magnitude as decimal digits, with the point after the first `point` of them. */
typedef struct Figures {
    char digits[NUMBER_TEXT_MAX];
    int count, point;
} Figures;

/* Java rounds the digits that it would print, not the binary value. */
static Figures figures_of(Decimal value)
{
    Figures figures;
    figures.count = decimal_format(figures.digits, (Decimal){ ABS(value.unscaled) });
    figures.point = value.unscaled ? figures.count - value.scale : 1;
    return figures;
}

static void round_figures(Figures *figures, int keep)
{
    if (keep >= figures->count)
        return;
    bool carry = keep >= 0 && figures->digits[keep] >= '5';
    figures->count = MAX(keep, 0);
    while (carry && figures->count && figures->digits[figures->count - 1] == '9')
        figures->count--;
    if (carry && figures->count) {
        figures->digits[figures->count - 1]++;
    } else if (carry) {
        figures->digits[figures->count++] = '1';
        figures->point++;
    }
}

static char figure_at(const Figures *figures, int i)
{
    return i >= 0 && i < figures->count ? figures->digits[i] : '0';
}

static void append_fixed(GString *out, Figures figures, int decimals, bool groups)
{
    round_figures(&figures, figures.point + decimals);
    for (int i = MIN(0, figures.point - 1); i < figures.point; i++) {
        if (groups && i > 0 && (figures.point - i) % 3 == 0)
            g_string_append_c(out, ',');
        g_string_append_c(out, figure_at(&figures, i));
    }
    if (decimals)
        g_string_append_c(out, '.');
    for (int i = 0; i < decimals; i++)
        g_string_append_c(out, figure_at(&figures, figures.point + i));
}

static void append_magnitude(GString *out, const Directive *directive, Figures figures)
{
    int decimals = directive->precision < 0 ? 6 : directive->precision;
    char style = directive->conversion;
    if (style == 'g') {
        round_figures(&figures, decimals = MAX(decimals, 1));
        style = figures.point > -4 && figures.point <= decimals ? 'f' : 'e';
        decimals -= style == 'f' ? figures.point : 1;
    }
    if (style != 'e') {
        append_fixed(out, figures, style == 'd' ? 0 : decimals, directive->groups);
        return;
    }
    round_figures(&figures, decimals + 1);
    int exponent = figures.point - 1;
    figures.point = 1;
    append_fixed(out, figures, decimals, false);
    g_string_append_printf(out, "e%+03d", exponent);
}

static void pad_at(GString *out, size_t position, char pad, int64_t count)
{
    if (count > 0) {
        g_autofree char *padding = g_strnfill(count, pad);
        g_string_insert(out, position, padding);
    }
}

static void append_signed(GString *out, const Directive *directive, const Column *column,
                          int64_t row)
{
    bool floating = type_is_real(column->type);
    double real = floating ? column_real(column, row) : 0;
    if (isnan(real)) {
        g_string_append(out, "NaN");
        return;
    }
    Decimal value = floating ? decimal_of_double(isinf(real) ? 0 : real) : decimal_at(column, row);
    bool negative = floating ? signbit(real) : value.unscaled < 0;
    if (negative || directive->plus || directive->space)
        g_string_append_c(out, negative ? "-("[directive->brackets] : " +"[directive->plus]);
    size_t digits_at = out->len;
    if (isinf(real))
        g_string_append(out, "Infinity");
    else
        append_magnitude(out, directive, figures_of(value));
    if (negative && directive->brackets)
        g_string_append_c(out, ')');
    if (directive->zeros && !isinf(real))
        pad_at(out, digits_at, '0', directive->width - (int64_t)out->len);
}

static void append_bits(GString *out, const Directive *directive, const Column *column, int64_t row)
{
    uint64_t bits = column_integer(column, row) & UINT64_MAX >> (64 - 8 * type_width(column->type));
    bool octal = directive->conversion == 'o';
    if (directive->prefix)
        g_string_append(out, octal ? "0" : "0x");
    int width = directive->zeros ? MAX(directive->width - (int)out->len, 0) : 0;
    g_string_append_printf(out, octal ? "%0*" PRIo64 : "%0*" PRIx64, width, bits);
}

/* Spark hands Java the stored form of a value, so a date or a time is a number. */
static bool append_value(GString *out, const Directive *directive, const Column *column,
                         int64_t row)
{
    TypeKind kind = column->type->kind;
    char conversion = directive->conversion;
    bool temporal = kind >= T_DATE && kind <= T_DAY_TIME, null = column_is_null(column, row);
    bool whole = temporal || type_is_integral(column->type);
    if (conversion == 'b') {
        g_string_append(out, !null && (kind != T_BOOLEAN || VALUES(bool, column)[row]) ? "true"
                                                                                       : "false");
    } else if (!null && conversion == 's' && kind == T_DECIMAL) {
        decimal_append_as_java(out, decimal_at(column, row));
    } else if (null || (conversion == 's' && !temporal && kind != T_BINARY)) {
        value_format(out, column, row, NULL);
    } else if (conversion == 's' && temporal) {
        g_string_append_printf(out, "%" PRId64, (int64_t)column_integer(column, row));
    } else if (conversion == 'c' && whole && g_unichar_validate(column_integer(column, row))) {
        g_string_append_unichar(out, column_integer(column, row));
    } else if ((conversion == 'o' || conversion == 'x') && whole) {
        append_bits(out, directive, column, row);
    } else if (conversion == 'd'
                   ? whole && directive->precision < 0
                   : strchr("efg", conversion) && (kind == T_FLOAT || kind == T_DOUBLE)) {
        append_signed(out, directive, column, row);
        return true;
    } else {
        return false;
    }
    if (directive->precision >= 0)
        g_string_truncate(out, utf8_skip((Bytes){ out->str, out->len }, directive->precision) -
                                   out->str);
    return true;
}

/* Java's width counts a character beyond U+FFFF twice. */
static int64_t utf16_count(const GString *text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text->len; i++)
        count += utf8_is_start(text->str[i]) + ((uint8_t)text->str[i] >= 0xf0);
    return count;
}

static bool apply_directive(KernelCall *call, int64_t row, const Directive *directive,
                            GString *piece)
{
    if (!directive->argument) {
        g_string_append_c(piece, directive->conversion == 'n' ? '\n' : '%');
    } else if (directive->argument >= call->arg_count) {
        kernel_fail(call, "INVALID_PARAMETER_VALUE.FORMAT", "there is no argument for %.*s",
                    BYTES_ARGS(directive->text));
    } else if (!append_value(piece, directive, &call->args[directive->argument], row)) {
        kernel_fail(call, "INVALID_PARAMETER_VALUE.FORMAT", "%.*s cannot format a value of type %s",
                    BYTES_ARGS(directive->text),
                    type_sql(call->scratch, call->args[directive->argument].type));
    }
    pad_at(piece, directive->left ? piece->len : 0, ' ', directive->width - utf16_count(piece));
    return !call->error.code;
}

static void format_row(KernelCall *call, int64_t row)
{
    const Directives *directives =
        column_is_null(call->args, row) ? NULL : kernel_compiled(call, 0, row, compile_format);
    if (!directives)
        return;
    g_autoptr(GString) piece = g_string_new(NULL);
    EACH (directive, *directives) {
        if (!directive->conversion)
            bytes_append(call->buffer, directive->text);
        else if (!apply_directive(call, row, directive, g_string_truncate(piece, 0)))
            return;
        else
            (directive->upper ? case_append_upper
                              : bytes_append)(call->buffer, (Bytes){ piece->str, piece->len });
    }
    kernel_append_buffer(call);
}

static Expr *resolve_format([[maybe_unused]] Binder *binder, Expr *call, Error *err)
{
    return function_check_pattern(call, 0, compile_format, err);
}

const Function format_string_functions[] = {
    { "format_string printf", "string, any...", "string", FN_RAISES | FN_SEES_NULLS, resolve_format,
      .row = format_row, .doc = "Fills in a format such as '%s owes %,.2f'." },
    { 0 },
};
