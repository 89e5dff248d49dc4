/* Numbers written in other bases, or by a pattern, and read back. */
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

/* A format of to_char and to_number, with a character for each element: 0 and 9 for digits that
 * must or may be there, `,` `.` `$` S, M for MI, and < > for PR. */
typedef struct Picture {
    const char *elements;
    int whole, scale;
} Picture;

static bool read_picture(Arena *arena, const char *format, Picture *picture)
{
    *picture = (Picture){ 0 };
    if (!g_regex_match_simple("^(MI|S)?\\$?([09]+([,G][09]+)*)?([.D][09]*)?\\$?(MI|S|PR)?$", format,
                              G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0))
        return false;
    GString *elements = arena_string(arena);
    bool after_point = false;
    for (const char *at = format; *at; at++) {
        char c = g_ascii_toupper(*at);
        if (number_is_digit(c)) {
            ++*(after_point ? &picture->scale : &picture->whole);
            /* The first digit of a run speaks for the rest. */
            c = at > format && number_is_digit(at[-1]) ? elements->str[elements->len - 1] : c;
        }
        after_point |= c == '.' || c == 'D';
        at += c == 'M' || c == 'P';
        if (c == 'P')
            g_string_prepend_c(elements, '<');
        g_string_append_c(elements, c == 'G' ? ',' : c == 'D' ? '.' : c == 'P' ? '>' : c);
    }
    picture->elements = elements->str;
    return picture->whole + picture->scale > 0;
}

static void prepare_picture(KernelCall *call)
{
    const Value *format = kernel_constant(call, 1);
    call->state = NEW_ARRAY(call->arena, Picture, 1);
    if (!format->is_null)
        read_picture(call->arena, format->text, call->state);
}

/* A sign stays next to the digits, on whichever side of them it is. */
static void append_padding(GString *out)
{
    g_string_insert_c(out, out->len - (out->len && strchr("+-<", out->str[out->len - 1])), ' ');
}

static void append_sign(GString *out, char sign)
{
    char *point = strchr(out->str, '.');
    if (point && (!point[1] || point[1] == ' '))
        *point = ' ';
    size_t end = out->len;
    while (sign && end && out->str[end - 1] == ' ')
        end--;
    if (sign)
        g_string_insert_c(out, end, sign);
}

/* The digit in that place before (negative) or after the point; a space for a leading zero. */
static char digit_in_place(const char *point, int whole, int scale, int place)
{
    return place < 0       ? (-place <= whole ? point[place] : ' ')
           : place < scale ? point[place + 1]
                           : '0';
}

static void to_char_row(KernelCall *call, int64_t row)
{
    const Picture *picture = call->state;
    Decimal value = decimal_at(call->args, row);
    bool negative = value.unscaled < 0;
    char text[NUMBER_TEXT_MAX];
    decimal_format(text, (Decimal){ ABS(value.unscaled), value.scale });
    const char *point = strchrnul(text, '.');
    int whole = point - text - (*text == '0'), scale = value.scale, place = -picture->whole;
    while (scale && point[scale] == '0')
        scale--;
    bool fits = whole <= picture->whole && scale <= picture->scale;
    GString *out = call->buffer;
    for (const char *at = picture->elements; *at; at++) {
        char c = *at;
        if (number_is_digit(c)) {
            c = fits ? digit_in_place(point, whole, scale, place++) : '#';
            c = c == ' ' && *at == '0' ? '0' : c;
        } else if (c == '.' && out->len && out->str[out->len - 1] == ' ') {
            out->str[out->len - 1] = '0';
        } else if (c == ',' && !number_is_digit(out->str[out->len - 1])) {
            c = ' ';
        }
        if (c == ' ')
            append_padding(out);
        else if (c == 'S' || (c == 'M' && negative))
            append_sign(out, negative ? '-' : '+');
        else if (c == '>' && negative)
            append_sign(out, '>');
        else if (c == 'M' || c == '>')
            g_string_append(out, c == 'M' ? " " : "  ");
        else if (c != '<' || negative)
            g_string_append_c(out, c);
    }
    append_sign(out, '\0');
    kernel_append_buffer(call);
}

/* Matches the digits and commas at *text, from the right, to those at *elements. */
static bool read_whole_digits(const char **elements, const char **text, GString *number)
{
    const char *first_element = *elements, *first = *text;
    const char *element = *elements += strspn(*elements, "09,"),
               *at = *text += strspn(*text, G_CSET_DIGITS ",");
    for (const char *c = first; c < at; c++)
        if (*c != ',')
            g_string_append_c(number, *c);
    while (element-- > first_element) {
        if (at > first && (at[-1] == ',') == (*element == ','))
            at--;
        else if (*element == '0' || (at > first && *element == ','))
            return false;
    }
    return at == first;
}

static bool read_pictured(const Picture *picture, const char *text, GString *number)
{
    bool negative = false, is_bracketed = false;
    const char *element = picture->elements;
    while (*element) {
        if (number_is_digit(*element)) {
            text += strspn(text, " ");
            if (!read_whole_digits(&element, &text, number))
                return false;
            text += strspn(text, " ");
            continue;
        }
        char c = *element++;
        bool is_there = c == 'S' ? *text == '+' || *text == '-' : *text == (c == 'M' ? '-' : c);
        if ((c == '$' && !is_there) || (c == '>' && is_there != is_bracketed))
            return false;
        is_bracketed |= c == '<' && is_there;
        negative ^= is_there && (*text == '-' || *text == '<');
        text += is_there;
        if (c == '.') {
            size_t digits = is_there ? strspn(text, G_CSET_DIGITS) : 0;
            g_string_append_len(g_string_append_c(number, '.'), text, MIN(digits, picture->scale));
            text += MIN(digits, picture->scale);
            element += picture->scale;
        }
    }
    g_string_prepend_c(number, negative ? '-' : '+');
    return !text[strspn(text, " ")];
}

static void to_number_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    const char *copy = arena_strndup(call->scratch, text.data, text.length);
    if (strlen(copy) < text.length || !read_pictured(call->state, copy, call->buffer) ||
        value_parse(call->result, call->buffer->str, call->buffer->len, NULL) != PARSE_OK)
        kernel_reject(call, "INVALID_FORMAT.MISMATCH_INPUT", "'%s' does not match the format '%s'",
                      copy, kernel_constant(call, 1)->text);
}

static Expr *resolve_picture(Binder *binder, Expr *call, Error *err)
{
    const Expr *format = LAST(call->args);
    Picture picture = { .whole = 10 };
    if (!format->value.is_null &&
        (!read_picture(binder->arena, format->value.text, &picture) ||
         (!call->type && picture.whole + picture.scale > DECIMAL_MAX_PRECISION))) {
        fail(err, "INVALID_FORMAT.UNEXPECTED_TOKEN", format->span, "'%s' is not a number format",
             format->value.text);
        return error_hint(err, "A format looks like 'S$999,990.00', with up to 38 digits.");
    }
    if (!call->type)
        call->type = type_decimal(binder->arena, picture.whole + picture.scale, picture.scale);
    return call;
}

static Expr *resolve_other_text(Binder *binder, Expr *call, Error *err)
{
    Expr *value = call->args.items[0];
    const char *format = literal_text(LAST(call->args)) ?: "";
    if (value->type->kind != T_BINARY)
        return function_call(binder, "date_format", call->args, err);
    if (name_equal(format, "hex") || name_equal(format, "base64"))
        return FUNCTION(binder, err, arena_lower(binder->arena, format), value);
    return name_equal(format, "utf-8")
               ? FUNCTION(binder, err, "decode", value, LAST(call->args))
               : fail(err, "INVALID_PARAMETER_VALUE.BINARY_FORMAT", call->span,
                      "the format of a BINARY value is 'hex', 'base64' or 'utf-8'");
}

const Function number_text_functions[] = {
    { "bin", "bigint", "string", .row = radix_row, .variant = 2, .doc = "The number in binary." },
    { "conv", "string, int, int", "string", FN_ANSI, .row = conv_row,
      .doc = "A number in one radix, written in another." },
    { "format_number", "numeric!, int|string!", "string", FN_RAISES, .row = format_number_row,
      .doc = "The number with commas and that many decimal places, or by a pattern." },
    { "to_char to_varchar", "decimal, const string", "string", 0, resolve_picture,
      .row = to_char_row, .setup = prepare_picture,
      .doc = "A number written by a format such as '999,990.00', a time by a pattern, or bytes as "
             "'hex', 'base64' or 'utf-8'." },
    { "to_char to_varchar", "date|timestamp|timestamp_ntz|binary, string",
      .resolve = resolve_other_text },
    { "to_number", "string, const string", NULL, FN_RAISES, resolve_picture, .row = to_number_row,
      .setup = prepare_picture,
      .doc = "The decimal that the text is by a format such as '999,990.00'." },
    { "try_to_number", "string, const string", NULL, FN_TRY, resolve_picture, .row = to_number_row,
      .setup = prepare_picture, .doc = "to_number, or NULL if the text does not match." },
    { 0 },
};
