/* Functions that take a regular expression, which is always their second argument. */
#include "bind/functions/collection.h"
#include "bind/functions/java_regex.h"

static bool start_matches(KernelCall *call, int64_t row, Matches *matches)
{
    *matches =
        (Matches){ kernel_compiled(call, 1, row, regex_compile), kernel_bytes(call, 0, row) };
    return matches->regex;
}

static void rlike_row(KernelCall *call, int64_t row)
{
    Matches matches;
    if (start_matches(call, row, &matches))
        APPEND(bool, call->result, regex_next(&matches, &call->error));
}

static void count_row(KernelCall *call, int64_t row)
{
    Matches matches;
    int count = 0;
    if (start_matches(call, row, &matches))
        while (regex_next(&matches, &call->error))
            count++;
    APPEND(int32_t, call->result, count);
}

static void instr_row(KernelCall *call, int64_t row)
{
    Matches matches;
    int position = 0;
    if (start_matches(call, row, &matches) && regex_next(&matches, &call->error))
        position = utf8_count(bytes_between(matches.text.data, matches.match.data)) + 1;
    APPEND(int32_t, call->result, position);
}

static void substr_row(KernelCall *call, int64_t row)
{
    Matches matches;
    if (start_matches(call, row, &matches) && regex_next(&matches, &call->error) &&
        matches.match.length)
        column_append_view(call->result, matches.match);
}

static Bytes group_of(KernelCall *call, const Matches *matches, int group)
{
    int count = regex_group_count(matches->regex);
    if (group >= 0 && group <= count)
        return regex_group(matches, group);
    kernel_fail(call, "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
                "the regular expression has the groups 0 to %d, but no group %d", count, group);
    return (Bytes){ "" };
}

static void extract_row(KernelCall *call, int64_t row)
{
    Matches matches;
    bool found = start_matches(call, row, &matches) && regex_next(&matches, &call->error);
    column_append_view(call->result, found ? group_of(call, &matches, ARG(int32_t, call, 2, row))
                                           : (Bytes){ "" });
}

static void extract_all_row(KernelCall *call, int64_t row)
{
    Matches matches;
    Column *items = call->result->children;
    int64_t first = items->rows;
    if (start_matches(call, row, &matches))
        while (regex_next(&matches, &call->error))
            column_append_view(items, group_of(call, &matches, ARG(int32_t, call, 2, row)));
    column_append_slice(call->result, first);
}

/* Reads what follows a dollar: {name}, or as many digits as still make a group's number. */
static int take_reference(KernelCall *call, const Regex *regex, const char **at, const char *end)
{
    const char *close = *at < end && **at == '{' ? memchr(*at, '}', end - *at) : NULL;
    if (close) {
        const char *name = arena_strndup(call->scratch, *at + 1, close - *at - 1);
        *at = close + 1;
        return regex_group_number(regex, name);
    }
    if (*at == end || !g_ascii_isdigit(**at))
        return -1;
    int group = *(*at)++ - '0', count = regex_group_count(regex);
    while (*at < end && g_ascii_isdigit(**at) && group * 10 + **at - '0' <= count)
        group = group * 10 + *(*at)++ - '0';
    return group <= count ? group : -1;
}

static bool append_replacement(KernelCall *call, const Matches *matches, Bytes replacement)
{
    for (const char *at = replacement.data, *end = bytes_end(replacement); at < end;) {
        char byte = *at++;
        if (byte == '$') {
            int group = take_reference(call, matches->regex, &at, end);
            if (group < 0)
                return false;
            bytes_append(call->buffer, regex_group(matches, group));
        } else if (byte == '\\' && at == end) {
            return false;
        } else {
            g_string_append_c(call->buffer, byte == '\\' ? *at++ : byte);
        }
    }
    return true;
}

static void replace_row(KernelCall *call, int64_t row)
{
    Matches matches;
    if (!start_matches(call, row, &matches))
        return;
    Bytes text = matches.text, replacement = kernel_bytes(call, 2, row);
    const char *copied = text.data, *start = utf8_skip(text, ARG(int32_t, call, 3, row) - 1);
    /* Spark searches a region, whose start is also that of the text for ^ and look-behind. */
    matches.text = bytes_between(start, bytes_end(text));
    bool searches = matches.text.length || ARG(int32_t, call, 3, row) == 1;
    while (searches && regex_next(&matches, &call->error)) {
        bytes_append(call->buffer, bytes_between(copied, matches.match.data));
        copied = bytes_end(matches.match);
        if (!append_replacement(call, &matches, replacement)) {
            kernel_fail(call, "INVALID_REGEXP_REPLACE",
                        "in the replacement '%.*s', $ must name a group and \\ must precede a "
                        "character",
                        BYTES_ARGS(replacement));
            return;
        }
        if (!kernel_check_length(call, call->buffer->len))
            return;
    }
    bytes_append(call->buffer, bytes_between(copied, bytes_end(text)));
    kernel_append_buffer(call);
}

/* A walk over the parts of a text between matches, as Java's split finds them. */
typedef struct Parts {
    Matches matches;
    int64_t left;   /* how many parts there may still be */
    bool by_letter; /* an empty pattern gives the characters, and no empty part after them */
    Bytes part;
    size_t taken;
} Parts;

static bool next_part(Parts *parts, Error *err)
{
    if (!parts->left)
        return false;
    Bytes text = parts->matches.text;
    const Bytes *match = &parts->matches.match;
    bool found = --parts->left && regex_next(&parts->matches, err);
    if (found && bytes_end(*match) == text.data)
        found = regex_next(&parts->matches, err);
    found = found && !(parts->by_letter && match->data == bytes_end(text));
    parts->part = bytes_between(text.data + parts->taken, found ? match->data : bytes_end(text));
    if (found)
        parts->taken = bytes_end(*match) - text.data;
    else
        parts->left = 0;
    return true;
}

static Parts parts_of(Regex *regex, Bytes text, int64_t limit, Bytes pattern)
{
    return (Parts){ { regex, text }, !regex ? 0 : limit > 0 ? limit : INT64_MAX, !pattern.length };
}

static void split_row(KernelCall *call, int64_t row)
{
    Column *items = call->result->children;
    int64_t first = items->rows;
    Parts parts = parts_of(kernel_compiled(call, 1, row, regex_compile), kernel_bytes(call, 0, row),
                           ARG(int32_t, call, 2, row), kernel_bytes(call, 1, row));
    while (next_part(&parts, &call->error))
        column_append_view(items, parts.part);
    column_append_slice(call->result, first);
}

/* Gets the text split into entries already, so that a call has one pattern to keep. */
static void split_entries_row(KernelCall *call, int64_t row)
{
    Regex *regex = kernel_compiled(call, 1, row, regex_compile);
    Column *entries = call->result->children;
    int64_t first = entries->rows;
    if (!regex)
        return;
    EACH_ITEM (item, kernel_slice(call, 0, row)) {
        Parts parts = parts_of(regex, column_bytes(call->args[0].children, item), 2,
                               kernel_bytes(call, 1, row));
        column_append_row(entries);
        for (int i = 0; i < 2; i++) {
            if (next_part(&parts, &call->error))
                column_append_view(&entries->children[i], parts.part);
            else
                column_append_null(&entries->children[i]);
        }
    }
    map_finish(call, first);
}

static Expr *resolve_regex(Binder *binder, Expr *call, Error *err)
{
    if (!call->type)
        call->type = type_array(binder->arena, type_of(T_STRING));
    return function_check_pattern(call, 1, regex_compile, err);
}

static Expr *resolve_replace(Binder *binder, Expr *call, Error *err)
{
    const Value *position = &call->args.items[3]->value;
    if (!position->is_null && position->integer < 1)
        return function_mismatch(binder, call, "VALUE_OUT_OF_RANGE", err, "positions count from 1");
    return resolve_regex(binder, call, err);
}

static Expr *resolve_str_to_map(Binder *binder, Expr *call, Error *err)
{
    map_note_policy(binder, call);
    Expr *entries = FUNCTION(binder, err, "split", call->args.items[0], call->args.items[1]);
    if (!entries)
        return NULL;
    call->args = VEC_OF(binder->arena, Exprs, entries, call->args.items[2]);
    call->type = type_map(binder->arena, type_of(T_STRING), type_of(T_STRING));
    return resolve_regex(binder, call, err);
}

const Function regex_functions[] = {
    { "rlike regexp regexp_like", "string, string", "boolean", FN_RAISES, resolve_regex,
      .row = rlike_row, .doc = "Whether a regular expression matches somewhere." },
    { "regexp_count", "string, string", "int", FN_RAISES, resolve_regex, .row = count_row,
      .doc = "The number of matches." },
    { "regexp_instr", "string, string, int=0", "int", FN_RAISES, resolve_regex, .row = instr_row,
      .doc = "The position of the first match, or 0." },
    { "regexp_substr", "string, string", "string", FN_RAISES, resolve_regex, .row = substr_row,
      .doc = "The first match, or NULL." },
    { "regexp_extract", "string, string, int=1", "string", FN_RAISES, resolve_regex,
      .row = extract_row, .doc = "A group of the first match, or an empty string." },
    { "regexp_extract_all", "string, string, int=1", NULL, FN_RAISES, resolve_regex,
      .row = extract_all_row, .doc = "A group of every match." },
    { "regexp_replace", "string, string, string, const int=1", "string", FN_RAISES, resolve_replace,
      .row = replace_row, .doc = "Replaces every match; $1 stands for its first group." },
    { "split", "string, string, int=-1", NULL, FN_RAISES, resolve_regex, .row = split_row,
      .doc = "The parts between matches, up to a limit." },
    { "str_to_map", "string, string=',', string=':'", NULL, FN_RAISES, resolve_str_to_map,
      .row = split_entries_row, .doc = "A map of text split into entries, then keys and values." },
    { 0 },
};
