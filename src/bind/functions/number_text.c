/* Numbers written in other bases, or by a pattern of Java's. */
#include "base/value_text.h"
#include "bind/functions/encodings.h"

#include <stdio.h>

enum { RADIX_MAX = 36, FORMAT_SCALE_MAX = 340 };

/* The variant is the radix. */
static void radix_row(KernelCall *call, int64_t row)
{
    kernel_append_in_radix(call, ARG(int64_t, call, 0, row), call->expr->function->variant);
}

static int digit_value(char c)
{
    return number_is_digit(c)   ? c - '0'
           : g_ascii_isalpha(c) ? g_ascii_toupper(c) - 'A' + 10
                                : RADIX_MAX;
}

/* The number is unsigned, and ends at the first character that is not a digit. A negative target
 * radix makes the result signed. */
static void conv_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    int64_t from = ARG(int32_t, call, 1, row), to = ARG(int32_t, call, 2, row);
    value_trim(&text.data, &text.length);
    if (!text.length || from < 2 || from > RADIX_MAX || ABS(to) < 2 || ABS(to) > RADIX_MAX)
        return;
    bool negative = *text.data == '-';
    UInt128 read = 0;
    for (size_t i = negative;
         i < text.length && digit_value(text.data[i]) < from && read <= UINT64_MAX; i++)
        read = read * from + digit_value(text.data[i]);
    if (read > UINT64_MAX)
        kernel_reject(call, "ARITHMETIC_OVERFLOW", "the number needs more than 64 bits");
    uint64_t value = MIN(read, UINT64_MAX);
    if (negative && to > 0)
        value = value > INT64_MAX ? UINT64_MAX : -value;
    if (to < 0 && (negative || value > INT64_MAX)) {
        g_string_append_c(call->buffer, '-');
        value = value > INT64_MAX ? -value : value;
    }
    kernel_append_in_radix(call, value, ABS(to));
}

/* What format_number follows of a pattern of Java's DecimalFormat. */
typedef struct Layout {
    Bytes prefix, suffix;
    int least_whole, group, least_scale, most_scale;
} Layout;

static bool read_layout(Arena *arena, Bytes pattern, Layout *layout)
{
    const char *text =
        pattern.length ? arena_strndup(arena, pattern.data, pattern.length) : "#,##0";
    const char *at = text + strcspn(text, "#0,.");
    *layout = (Layout){ .prefix = { text, at - text } };
    const char *comma = NULL;
    for (; *at && strchr("#0,", *at); at++) {
        layout->least_whole += *at == '0';
        comma = *at == ',' ? at : comma;
    }
    layout->group = comma ? at - comma - 1 : 0;
    if (*at == '.') {
        if (!layout->least_whole && at > text && at[-1] == '#' && !strchr(at, '0'))
            layout->least_whole = 1;
        layout->least_scale = strspn(++at, "0");
        layout->most_scale = layout->least_scale + strspn(at + layout->least_scale, "#");
        at += layout->most_scale;
    }
    layout->suffix = string_bytes(at);
    return !strpbrk(text, "%;'") && !strpbrk(at, "#0,.E") && !strstr(text, "\u2030") &&
           !strstr(text, "\u00a4");
}

/* The digits of the magnitude without leading zeros, rounded half even and padded to `scale`
 * decimal places, but with no point. Returns whether the value is negative. */
static bool rounded_digits(GString *digits, const Column *column, int64_t row, int scale)
{
    bool is_real = column->type->kind >= T_FLOAT;
    double real = is_real ? column_real(column, row) : 0;
    Decimal value = is_real ? decimal_of_double(real) : decimal_at(column, row);
    Decimal rounded = { .scale = MIN(scale, value.scale) };
    if (is_real && value.scale > scale) {
        /* What looks like a half goes by the exact binary value. */
        g_string_printf(digits, "%.*f", scale, fabs(real));
        g_string_erase(digits, strspn(digits->str, G_CSET_DIGITS), scale > 0);
    } else {
        char text[NUMBER_TEXT_MAX];
        decimal_round(value, rounded.scale, ROUND_HALF_EVEN, &rounded.unscaled);
        decimal_format(text, (Decimal){ ABS(rounded.unscaled), 0 });
        g_string_assign(digits, text);
        for (int i = rounded.scale; i < scale; i++)
            g_string_append_c(digits, '0');
    }
    g_string_erase(digits, 0, strspn(digits->str, "0"));
    return signbit(real) || value.unscaled < 0;
}

static void append_laid_out(GString *out, GString *digits, const Layout *layout)
{
    int scale = layout->most_scale;
    while (digits->len < scale + layout->least_whole)
        g_string_prepend_c(digits, '0');
    int whole = digits->len - scale;
    while (scale > layout->least_scale && digits->str[whole + scale - 1] == '0')
        scale--;
    if (!whole && !scale)
        g_string_append_c(out, '0');
    for (int i = 0; i < whole + scale; i++) {
        if (i == whole)
            g_string_append_c(out, '.');
        else if (i && i < whole && layout->group && (whole - i) % layout->group == 0)
            g_string_append_c(out, ',');
        g_string_append_c(out, digits->str[i]);
    }
}

static void format_number_row(KernelCall *call, int64_t row)
{
    Layout layout = { .least_whole = 1, .group = 3 };
    if (call->args[1].type->kind == T_INT) {
        layout.least_scale = layout.most_scale = MIN(ARG(int32_t, call, 1, row), FORMAT_SCALE_MAX);
    } else if (!read_layout(call->scratch, kernel_bytes(call, 1, row), &layout)) {
        kernel_fail(call, "UNSUPPORTED_FEATURE",
                    "lochan does not support a format_number pattern "
                    "with an exponent, a percentage, a currency, quotes or a negative form");
        return;
    }
    if (layout.most_scale < 0)
        return;
    double real = call->args->type->kind >= T_FLOAT ? column_real(call->args, row) : 0;
    if (!isfinite(real)) {
        column_append_string(call->result, isnan(real) ? "NaN" : real < 0 ? "-\u221e" : "\u221e");
        return;
    }
    g_autoptr(GString) digits = g_string_new(NULL);
    if (rounded_digits(digits, call->args, row, layout.most_scale))
        g_string_append_c(call->buffer, '-');
    g_string_append_len(call->buffer, layout.prefix.data, layout.prefix.length);
    append_laid_out(call->buffer, digits, &layout);
    g_string_append_len(call->buffer, layout.suffix.data, layout.suffix.length);
    kernel_append_buffer(call);
}

const Function number_text_functions[] = {
    { "bin", "bigint", "string", .row = radix_row, .variant = 2, .doc = "The number in binary." },
    { "conv", "string, int, int", "string", FN_ANSI, .row = conv_row,
      .doc = "A number in one radix, written in another." },
    { "format_number", "numeric!, int|string!", "string", FN_RAISES, .row = format_number_row,
      .doc = "The number with commas and that many decimal places, or by a pattern." },
    { 0 },
};
