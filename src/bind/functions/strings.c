/* Functions that measure, search, cut and join strings. Positions count characters from 1, or
 * bytes in a BINARY value. */
#include "bind/coerce.h"
#include "bind/functions/bytes.h"
#include "bind/functions/collection.h"

enum { LEFT = 1, RIGHT = 2, BOTH = LEFT | RIGHT, CHARACTERS_FIRST = 4 };

static bool is_binary(const KernelCall *call)
{
    return call->expr->type->kind == T_BINARY;
}

static int64_t unit_count(const KernelCall *call, Bytes text)
{
    return is_binary(call) ? (int64_t)text.length : utf8_count(text);
}

static const char *unit_skip(const KernelCall *call, Bytes text, int64_t count)
{
    return is_binary(call) ? text.data + CLAMP(count, 0, (int64_t)text.length)
                           : utf8_skip(text, count);
}

static Bytes substring(const KernelCall *call, Bytes text, int64_t position, int64_t length)
{
    int64_t start = position > 0 ? position - 1 : position ? unit_count(call, text) + position : 0;
    Bytes rest = bytes_between(unit_skip(call, text, start), bytes_end(text));
    length += MIN(start, 0);
    return length >= (int64_t)rest.length ? rest
                                          : bytes_between(rest.data, unit_skip(call, rest, length));
}

static void substring_batch(KernelCall *call)
{
    Text *out = kernel_fill(call);
    EACH_VALID_ROW (row, call) {
        Bytes part = substring(call, kernel_bytes(call, 0, row), ARG(int32_t, call, 1, row),
                               call->arg_count > 2 ? ARG(int32_t, call, 2, row) : INT32_MAX);
        out[row] = text_view(part.data, part.length);
    }
}

static void side_row(KernelCall *call, int64_t row)
{
    int64_t count = MAX(ARG(int32_t, call, 1, row), 0);
    column_append_view(call->result,
                       substring(call, kernel_bytes(call, 0, row),
                                 call->expr->function->variant == LEFT ? 1 : -count, count));
}

static void overlay_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row), insert = kernel_bytes(call, 1, row);
    int64_t position = ARG(int32_t, call, 2, row), length = ARG(int32_t, call, 3, row);
    bytes_append(call->buffer, substring(call, text, 1, position - 1));
    bytes_append(call->buffer, insert);
    position += length < 0 ? unit_count(call, insert) : length;
    bytes_append(call->buffer, substring(call, text, position, INT32_MAX));
    kernel_append_buffer(call);
}

static const char *find_last(Bytes text, const char *before, Bytes part)
{
    for (ptrdiff_t i = MIN(before - text.data - 1, (ptrdiff_t)(text.length - part.length)); i >= 0;
         i--)
        if (memcmp(text.data + i, part.data, part.length) == 0)
            return text.data + i;
    return NULL;
}

static void substring_index_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row), delimiter = kernel_bytes(call, 1, row);
    int64_t count = delimiter.length ? ARG(int32_t, call, 2, row) : 0;
    const char *at = count < 0 ? bytes_end(text) : text.data;
    for (int64_t i = 0; at && i < count; i++)
        at = bytes_find(bytes_between(at + (i > 0), bytes_end(text)), delimiter);
    for (int64_t i = 0; at && i > count; i--)
        at = find_last(text, at, delimiter);
    if (at)
        text = count < 0 ? bytes_between(at + delimiter.length, bytes_end(text))
                         : bytes_between(text.data, at);
    column_append_view(call->result, text);
}

/* Takes the part before the next delimiter off *rest, whose data is NULL after the last. */
static Bytes take_part(Bytes *rest, Bytes delimiter)
{
    const char *found = delimiter.length ? bytes_find(*rest, delimiter) : NULL;
    Bytes part = found ? bytes_between(rest->data, found) : *rest;
    *rest = found ? bytes_between(found + delimiter.length, bytes_end(*rest)) : (Bytes){ 0 };
    return part;
}

static void split_part_row(KernelCall *call, int64_t row)
{
    Bytes rest = kernel_bytes(call, 0, row), delimiter = kernel_bytes(call, 1, row), part = { "" };
    int64_t number = ARG(int32_t, call, 2, row);
    if (!number) {
        kernel_fail(call, "INVALID_INDEX_OF_ZERO", "parts count from 1, or back from -1");
        return;
    }
    if (number < 0) {
        number++;
        for (Bytes all = rest; all.data; number++)
            take_part(&all, delimiter);
    }
    for (; number > 0 && rest.data; number--)
        part = take_part(&rest, delimiter);
    column_append_view(call->result, number ? (Bytes){ "" } : part);
}

static void find_in_set_row(KernelCall *call, int64_t row)
{
    Bytes wanted = kernel_bytes(call, 0, row), rest = kernel_bytes(call, 1, row);
    int found = 0;
    for (int number = 1; rest.data && !found; number++)
        if (bytes_equal(take_part(&rest, (Bytes){ ",", 1 }), wanted))
            found = number;
    APPEND(int32_t, call->result, found);
}

static void locate_row(KernelCall *call, int64_t row)
{
    int start = column_is_null(&call->args[2], row) ? INT32_MIN : ARG(int32_t, call, 2, row);
    if (!column_is_null(&call->args[2], row) &&
        (column_is_null(&call->args[0], row) || column_is_null(&call->args[1], row)))
        return;
    int position = start > 0;
    if (start > 0 && kernel_bytes(call, 0, row).length) {
        Bytes text = kernel_bytes(call, 1, row);
        const char *found = bytes_find(bytes_between(utf8_skip(text, start - 1), bytes_end(text)),
                                       kernel_bytes(call, 0, row));
        position = found ? utf8_count(bytes_between(text.data, found)) + 1 : 0;
    }
    APPEND(int32_t, call->result, position);
}

static void trim_spaces_batch(KernelCall *call)
{
    int sides = call->expr->function->variant;
    Text *out = kernel_fill(call);
    EACH_VALID_ROW (row, call) {
        Bytes text = kernel_bytes(call, 0, row);
        const char *from = text.data, *to = bytes_end(text);
        while ((sides & LEFT) && from < to && *from == ' ')
            from++;
        while ((sides & RIGHT) && from < to && to[-1] == ' ')
            to--;
        out[row] = (size_t)(to - from) == text.length ? ARG(Text, call, 0, row)
                                                      : text_view(from, to - from);
    }
}

static void trim_characters_row(KernelCall *call, int64_t row)
{
    int variant = call->expr->function->variant, text_at = !!(variant & CHARACTERS_FIRST);
    Bytes text = kernel_bytes(call, text_at, row), set = kernel_bytes(call, !text_at, row);
    const char *from = text.data, *to = bytes_end(text);
    while ((variant & LEFT) && from < to && bytes_find(set, utf8_char(from)))
        from = g_utf8_next_char(from);
    while ((variant & RIGHT) && from < to && bytes_find(set, utf8_char(g_utf8_prev_char(to))))
        to = g_utf8_prev_char(to);
    column_append_view(call->result, bytes_between(from, to));
}

static void pad_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    Bytes pad =
        call->arg_count > 2 ? kernel_bytes(call, 2, row) : (Bytes){ is_binary(call) ? "" : " ", 1 };
    int64_t width = ARG(int32_t, call, 1, row), missing = width - unit_count(call, text);
    if (missing <= 0 || !pad.length) {
        column_append_view(call->result, substring(call, text, 1, width));
        return;
    }
    int64_t pad_units = unit_count(call, pad);
    if (!kernel_check_length(call, missing / pad_units * pad.length + text.length))
        return;
    for (; missing > 0; missing -= pad_units)
        bytes_append(call->buffer, substring(call, pad, 1, missing));
    g_string_insert_len(call->buffer, call->expr->function->variant == LEFT ? -1 : 0, text.data,
                        text.length);
    kernel_append_buffer(call);
}

static void repeat_row(KernelCall *call, int64_t row)
{
    Bytes text = call->arg_count > 1 ? kernel_bytes(call, 0, row) : (Bytes){ " ", 1 };
    int64_t count = text.length ? MAX(ARG(int32_t, call, call->arg_count - 1, row), 0) : 0;
    if (!kernel_check_length(call, count * text.length))
        return;
    while (count--)
        bytes_append(call->buffer, text);
    kernel_append_buffer(call);
}

static void reverse_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    char *reversed = arena_bytes(call->scratch, text.length + 1), *to = reversed + text.length;
    for (const char *at = text.data; at < bytes_end(text);) {
        if ((unsigned char)*at < 0x80) {
            *--to = *at++;
            continue;
        }
        Bytes character = utf8_char(at);
        memcpy(to -= character.length, at, character.length);
        at += character.length;
    }
    column_append_view(call->result, (Bytes){ reversed, text.length });
}

static void translate_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row), from = kernel_bytes(call, 1, row),
          to = kernel_bytes(call, 2, row);
    EACH_CHAR (at, text) {
        const char *found = bytes_find(from, utf8_char(at));
        const char *other = found ? utf8_skip(to, utf8_count(bytes_between(from.data, found))) : at;
        if (!found || other != bytes_end(to))
            bytes_append(call->buffer, utf8_char(other));
    }
    kernel_append_buffer(call);
}

static void binary_contains_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row), part = kernel_bytes(call, 1, row);
    int sides = call->expr->function->variant;
    if (sides != BOTH && part.length < text.length)
        text = (Bytes){ sides == LEFT ? text.data : bytes_end(text) - part.length, part.length };
    APPEND(bool, call->result, bytes_find(text, part) != NULL);
}

static const char *concat_sql(Arena *arena, const Expr *call)
{
    GString *sql = g_string_append(arena_string(arena), call->args.len ? "(" : "(''");
    for (int i = 1; i <= call->args.len; i++)
        g_string_append_printf(sql, "%s${%d}", i > 1 ? " || " : "", i);
    return g_string_append_c(sql, ')')->str;
}

/* Makes the arguments from `first` on all strings, unless they are all binary. */
static Expr *unify_text(Binder *binder, Expr *call, int first, Error *err)
{
    bool binary = call->args.len > first;
    for (int i = first; i < call->args.len; i++)
        binary &= call->args.items[i]->type->kind == T_BINARY;
    call->type = type_of(binary ? T_BINARY : T_STRING);
    for (int i = first; i < call->args.len && !binary; i++)
        if (!function_coerce_arg(binder, call, i, "string", err))
            return NULL;
    return call;
}

static Expr *resolve_concat(Binder *binder, Expr *call, Error *err)
{
    EACH (arg, call->args)
        if ((*arg)->type->kind == T_ARRAY)
            return array_concat(binder, call, err);
    return unify_text(binder, call, 0, err);
}

static Expr *resolve_elt(Binder *binder, Expr *call, Error *err)
{
    return unify_text(binder, call, 1, err);
}

static void elt_row(KernelCall *call, int64_t row)
{
    if (column_is_null(&call->args[0], row))
        return;
    int index = ARG(int32_t, call, 0, row);
    if (index < 1 || index >= call->arg_count)
        kernel_reject(call, "INVALID_ARRAY_INDEX", "elt has no value number %d: there are %d",
                      index, call->arg_count - 1);
    else
        column_append_from(call->result, &call->args[index], row);
}

static void join_value(KernelCall *call, const Column *column, int64_t row, Bytes separator,
                       bool *started)
{
    if (column_is_null(column, row))
        return;
    if (column->type->kind == T_ARRAY) {
        EACH_ITEM (item, column_slice(column, row))
            join_value(call, column->children, item, separator, started);
        return;
    }
    if (*started)
        bytes_append(call->buffer, separator);
    bytes_append(call->buffer, column_bytes(column, row));
    *started = true;
}

static void concat_ws_row(KernelCall *call, int64_t row)
{
    if (column_is_null(&call->args[0], row))
        return;
    bool started = false;
    for (int i = 1; i < call->arg_count; i++)
        join_value(call, &call->args[i], row, kernel_bytes(call, 0, row), &started);
    kernel_append_buffer(call);
}

static void array_join_row(KernelCall *call, int64_t row)
{
    const Column *items = call->args[0].children;
    bool started = false;
    EACH_ITEM (item, kernel_slice(call, 0, row)) {
        bool replaced = call->arg_count > 2 && column_is_null(items, item);
        join_value(call, replaced ? &call->args[2] : items, replaced ? row : item,
                   kernel_bytes(call, 1, row), &started);
    }
    kernel_append_buffer(call);
}

static void chr_row(KernelCall *call, int64_t row)
{
    int64_t code = ARG(int64_t, call, 0, row);
    if (code >= 0)
        g_string_append_unichar(call->buffer, code & 0xff);
    kernel_append_buffer(call);
}

static void mask_row(KernelCall *call, int64_t row)
{
    enum { UPPER = 1, LOWER, DIGIT, OTHER };
    if (column_is_null(&call->args[0], row))
        return;
    Bytes text = kernel_bytes(call, 0, row);
    EACH_CHAR (at, text) {
        gunichar code = g_utf8_get_char(at);
        GUnicodeType type = code > 0xffff ? G_UNICODE_SURROGATE : g_unichar_type(code);
        int mask = type == G_UNICODE_UPPERCASE_LETTER   ? UPPER
                   : type == G_UNICODE_LOWERCASE_LETTER ? LOWER
                   : type == G_UNICODE_DECIMAL_NUMBER   ? DIGIT
                                                        : OTHER;
        bool kept = mask >= call->arg_count || column_is_null(&call->args[mask], row);
        /* Spark masks UTF-16 units, of which a character beyond the first plane has two. */
        for (int units = !kept && code > 0xffff ? 2 : 1; units--;)
            bytes_append(call->buffer, kept ? utf8_char(at) : kernel_bytes(call, mask, row));
    }
    kernel_append_buffer(call);
}

static Expr *resolve_mask(Binder *binder, Expr *call, Error *err)
{
    for (int i = 1; i < call->args.len; i++) {
        const char *mask = literal_text(call->args.items[i]);
        if (mask && g_utf8_strlen(mask, -1) != 1)
            return function_mismatch(binder, call, "INPUT_SIZE_NOT_ONE", err,
                                     "a mask must be one character, not '%s'", mask);
    }
    return call;
}

static void soundex_row(KernelCall *call, int64_t row)
{
    /* By letter. A vowel (0) lets a sound be repeated; H and W (-) do not. */
    static const char sounds[] = "0123012-02245501262301-202";
    Bytes text = kernel_bytes(call, 0, row);
    if (!text.length || !g_ascii_isalpha(*text.data)) {
        column_append_view(call->result, text);
        return;
    }
    char code[] = { g_ascii_toupper(*text.data), '0', '0', '0' }, last = sounds[code[0] - 'A'];
    for (size_t i = 1, length = 1; i < text.length && length < sizeof code; i++) {
        char sound =
            g_ascii_isalpha(text.data[i]) ? sounds[g_ascii_toupper(text.data[i]) - 'A'] : '0';
        if (sound == '-')
            continue;
        if (sound != '0' && sound != last)
            code[length++] = sound;
        last = sound;
    }
    column_append_text(call->result, code, sizeof code);
}

static void levenshtein_row(KernelCall *call, int64_t row)
{
    Bytes a = kernel_bytes(call, 0, row), b = kernel_bytes(call, 1, row);
    int count = utf8_count(b);
    int *costs = NEW_ARRAY(call->scratch, int, count + 1);
    for (int j = 0; j <= count; j++)
        costs[j] = j;
    EACH_CHAR (from, a) {
        int diagonal = costs[0]++, j = 1;
        EACH_CHAR (to, b) {
            int replaced =
                diagonal + (*from != *to || !bytes_equal(utf8_char(from), utf8_char(to)));
            diagonal = costs[j];
            int moved = MIN(costs[j], costs[j - 1]) + 1;
            costs[j++] = MIN(replaced, moved);
        }
    }
    bool too_far = call->arg_count > 2 && costs[count] > ARG(int32_t, call, 2, row);
    APPEND(int32_t, call->result, too_far ? -1 : costs[count]);
}

static void luhn_check_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    bool digits = text.length > 0;
    int64_t sum = 0;
    for (size_t i = 0; i < text.length && digits; i++) {
        unsigned digit = text.data[text.length - 1 - i] - '0';
        digits = digit < 10;
        sum += i % 2 ? digit * 2 % 10 + digit / 5 : digit;
    }
    APPEND(bool, call->result, digits &&sum % 10 == 0);
}

const Function string_functions[] = {
    { "length len char_length character_length", "string", "int", .sql = "length($1)",
      .doc = "The number of characters, or of bytes in a binary value." },
    { "length len char_length character_length", "binary", "int", .sql = "octet_length($1)" },
    { "octet_length", "string", "int", .sql = "strlen($1)", .doc = "The number of bytes." },
    { "octet_length", "binary", "int", .sql = "octet_length($1)" },
    { "bit_length", "string", "int", .sql = "(strlen($1) * 8)", .doc = "The number of bits." },
    { "bit_length", "binary", "int", .sql = "(octet_length($1) * 8)" },
    { "concat", NULL, .resolve = resolve_concat, .make_sql = concat_sql,
      .doc = "Joins strings, binary values or arrays; NULL if any is." },
    { "concat_ws", "string, string|array<string>...", "string", FN_SEES_NULLS, .row = concat_ws_row,
      .doc = "Joins the values that are not NULL with a separator." },
    { "array_join", "array<string>, string!, string!?", "string", .row = array_join_row,
      .doc = "Joins the elements with a separator, replacing or skipping NULLs." },
    { "substring substr", "string|binary, int, int?", "$1", .batch = substring_batch,
      .doc = "The part from a position on, up to a length." },
    { "left", "string|binary, int", "$1", .row = side_row, .variant = LEFT,
      .doc = "The first characters." },
    { "right", "string, int", "string", .row = side_row, .variant = RIGHT,
      .doc = "The last characters." },
    { "overlay", "string, string, int, int=-1", "string", .row = overlay_row,
      .doc = "Replaces the part at a position." },
    { "overlay", "binary, binary, int, int=-1", "binary", .row = overlay_row },
    { "substring_index", "string, string, int", "string", .row = substring_index_row,
      .doc = "What precedes the nth delimiter, or follows it if n counts from the end." },
    { "split_part", "string, string, int", "string", FN_RAISES, .row = split_part_row,
      .doc = "The nth part between delimiters." },
    { "find_in_set", "string, string", "int", .row = find_in_set_row,
      .doc = "The position in a list with commas, or 0." },
    { "instr", "string, string", "int", .sql = "instr($1, $2)",
      .doc = "The position of the second string in the first, or 0." },
    { "locate position charindex", "string, string, int=1", "int", FN_SEES_NULLS, .row = locate_row,
      .doc = "The position of the first string in the second, or 0." },
    { "contains", "string, string", "boolean", .sql = "contains($1, $2)",
      .doc = "Whether the first holds the second." },
    { "contains", "binary, binary", "boolean", .row = binary_contains_row, .variant = BOTH },
    { "startswith", "string, string", "boolean", .sql = "prefix($1, $2)",
      .doc = "Whether the first starts with the second." },
    { "startswith", "binary, binary", "boolean", .row = binary_contains_row, .variant = LEFT },
    { "endswith", "string, string", "boolean", .sql = "suffix($1, $2)",
      .doc = "Whether the first ends with the second." },
    { "endswith", "binary, binary", "boolean", .row = binary_contains_row, .variant = RIGHT },
    { "trim btrim", "string", "string", .batch = trim_spaces_batch, .variant = BOTH,
      .doc = "Drops spaces, or the given characters, from both ends." },
    { "ltrim", "string", "string", .batch = trim_spaces_batch, .variant = LEFT,
      .doc = "Drops spaces, or the given characters, from the start." },
    { "rtrim", "string", "string", .batch = trim_spaces_batch, .variant = RIGHT,
      .doc = "Drops spaces, or the given characters, from the end." },
    { "btrim", "string, string", "string", .row = trim_characters_row, .variant = BOTH },
    { "trim", "string, string", "string", .row = trim_characters_row,
      .variant = BOTH | CHARACTERS_FIRST },
    { "ltrim", "string, string", "string", .row = trim_characters_row,
      .variant = LEFT | CHARACTERS_FIRST },
    { "rtrim", "string, string", "string", .row = trim_characters_row,
      .variant = RIGHT | CHARACTERS_FIRST },
    { "lpad", "string, int, string?", "string", FN_RAISES, .row = pad_row, .variant = LEFT,
      .doc = "Pads on the left, or cuts, to a length." },
    { "lpad", "binary, int, binary?", "binary", FN_RAISES, .row = pad_row, .variant = LEFT },
    { "rpad", "string, int, string?", "string", FN_RAISES, .row = pad_row, .variant = RIGHT,
      .doc = "Pads on the right, or cuts, to a length." },
    { "rpad", "binary, int, binary?", "binary", FN_RAISES, .row = pad_row, .variant = RIGHT },
    { "repeat", "string, int", "string", FN_RAISES, .row = repeat_row,
      .doc = "The string n times." },
    { "space", "int", "string", FN_RAISES, .row = repeat_row, .doc = "That many spaces." },
    { "reverse", "string", "string", .row = reverse_row,
      .doc = "The characters, or an array's elements, from last to first." },
    { "replace", "string, string, string=''", "string", .sql = "replace($1, $2, $3)",
      .doc = "Replaces every occurrence of a string." },
    { "translate", "string, string, string", "string", .row = translate_row,
      .doc = "Replaces characters by those at the same place in another list." },
    { "elt", "int, any, any...", NULL, FN_ANSI | FN_SEES_NULLS, resolve_elt, .row = elt_row,
      .doc = "The nth of the other arguments." },
    { "ascii", "string", "int", .sql = "ascii($1)", .doc = "The first character's code point." },
    { "chr char", "bigint", "string", .row = chr_row,
      .doc = "The character with that code, modulo 256." },
    { "mask",
      "str:string!, upperChar:const string='X', lowerChar:const string='x', "
      "digitChar:const string='n', otherChar:const string?",
      "string", FN_SEES_NULLS, resolve_mask, .row = mask_row,
      .doc = "Hides capitals, small letters, digits and other characters." },
    { "soundex", "string!", "string", .row = soundex_row, .doc = "The Soundex code." },
    { "levenshtein", "string, string, int?", "int", .row = levenshtein_row,
      .doc = "The edit distance, or -1 if it is over the threshold." },
    { "luhn_check", "string", "boolean", .row = luhn_check_row,
      .doc = "Whether a card number's check digit is right." },
    { 0 },
};
