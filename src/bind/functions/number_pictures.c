/* to_char and to_number, which go by a picture of the number such as '999,990.00'. */
#include "base/value_text.h"
#include "bind/functions/bytes.h"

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

const Function number_picture_functions[] = {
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
