/* The general path through CSV text, a byte at a time, and the search for a chunk's border. */
#include "source/csv/split.h"

/* How far to look for the quote that closes a line break, unless multiLine is set. */
enum { QUOTED_LINES_MAX = 1 << 20 };

typedef enum Outcome { SPLIT_CLEAN, SPLIT_UNSOUND, SPLIT_CUT_OFF } Outcome;

/* One reading of a record. */
typedef struct Attempt {
    const CsvDialect *dialect;
    const char *start, *end;
    CsvRecord *record;
    char escape;  /* NUL for none */
    bool lenient; /* keeps to one line, and takes unsound quotes as Spark does */
    bool saw_backslash;
    Outcome outcome;
} Attempt;

CsvDialect csv_dialect(const ReadOptions *options, const char *separator)
{
    return (CsvDialect){ &options->csv, separator, strlen(separator), options->multi_line };
}

CsvRecord csv_record_new(Arena *arena)
{
    return (CsvRecord){ arena, .bytes = arena_string(arena) };
}

static bool is_space(char c)
{
    return (unsigned char)c <= ' ';
}

const char *csv_pass_ignored(const CsvDialect *dialect, const char *at, const char *end)
{
    char comment = dialect->options->comment;
    while (at < end) {
        const char *content = comment && *at == comment ? find_line_end(at, end) : at;
        while (content < end && is_space(*content) && !is_line_end(*content))
            content++;
        if (content < end && !is_line_end(*content))
            break;
        at = content < end ? pass_line_end(content) : end;
    }
    return at;
}

void csv_trim(const CsvOptions *options, Cell *cell)
{
    if (cell->quoted)
        return;
    for (; options->trim_left && cell->length && is_space(*cell->text); cell->length--)
        cell->text++;
    while (options->trim_right && cell->length && is_space(cell->text[cell->length - 1]))
        cell->length--;
}

static bool ends_record(const Attempt *attempt, const char *at)
{
    return at >= attempt->end || (is_line_end(*at) && !attempt->dialect->single_record);
}

static bool ends_cell(const Attempt *attempt, const char *at)
{
    const CsvDialect *dialect = attempt->dialect;
    return ends_record(attempt, at) ||
           (*at == *dialect->separator &&
            !strncmp(at, dialect->separator, dialect->separator_length));
}

static const char *pass_spaces(const Attempt *attempt, const char *at)
{
    while (!ends_cell(attempt, at) && is_space(*at))
        at++;
    return at;
}

/* Takes the text from `start` as it stands, up to the first separator from `at` on. */
static const char *take_unquoted(Attempt *attempt, const char *start, const char *at)
{
    while (!ends_cell(attempt, at))
        at++;
    Cell cell = { start, at - start };
    csv_trim(attempt->dialect->options, &cell);
    g_string_append_len(attempt->record->bytes, cell.text, cell.length);
    return at;
}

static const char *give_up(Attempt *attempt, Outcome outcome)
{
    attempt->outcome = outcome;
    return NULL;
}

static bool may_cross_line(const CsvDialect *dialect, size_t record_length)
{
    return dialect->multi_line == CHOICE_YES ||
           (dialect->multi_line == CHOICE_OPEN && record_length < QUOTED_LINES_MAX);
}

static const char *take_quoted(Attempt *attempt, const char *start)
{
    CsvRecord *record = attempt->record;
    const char quote = *start, escape = attempt->escape, *at = start + 1;
    size_t mark = record->bytes->len;
    for (;; at++) {
        if (ends_record(attempt, at)) {
            record->open_quote = attempt->lenient;
            if (attempt->lenient)
                return at;
            if (at >= attempt->end || !may_cross_line(attempt->dialect, at - attempt->start))
                return give_up(attempt, at >= attempt->end ? SPLIT_CUT_OFF : SPLIT_UNSOUND);
            record->line_break = true;
            at += attempt->dialect->crlf && at[0] == '\r' && at[1] == '\n';
        } else if (*at == quote) {
            if (at[1] != quote)
                break;
            record->doubled_quote = true;
            at++;
        } else {
            attempt->saw_backslash |= *at == '\\';
            at += escape && *at == escape && (at[1] == quote || at[1] == escape);
        }
        g_string_append_c(record->bytes, *at);
    }
    const char *after = pass_spaces(attempt, at + 1);
    if (ends_cell(attempt, after))
        return after;
    if (!attempt->lenient)
        return give_up(attempt, SPLIT_UNSOUND);
    g_string_truncate(record->bytes, mark);
    return take_unquoted(attempt, start, after);
}

static Outcome try_split(Attempt *attempt)
{
    const CsvOptions *options = attempt->dialect->options;
    CsvRecord *record = attempt->record;
    record->cells.len = 0;
    record->open_quote = record->doubled_quote = record->line_break = false;
    g_string_truncate(record->bytes, 0);
    for (const char *at = attempt->start;; at += attempt->dialect->separator_length) {
        size_t mark = record->bytes->len;
        if (options->trim_left)
            at = pass_spaces(attempt, at);
        bool quoted = options->quote && *at == options->quote;
        if (!(at = quoted ? take_quoted(attempt, at) : take_unquoted(attempt, at, at)))
            return attempt->outcome;
        PUSH(record->arena, record->cells, (Cell){ NULL, record->bytes->len - mark, quoted });
        record->end = at;
        if (ends_record(attempt, at))
            break;
    }
    const char *text = record->bytes->str;
    EACH (cell, record->cells) {
        cell->text = text;
        text += cell->length;
    }
    return SPLIT_CLEAN;
}

bool csv_split(const CsvDialect *dialect, const char *at, const char *end, bool more_follows,
               CsvRecord *record)
{
    const CsvOptions *options = dialect->options;
    char escapes[2] = { options->escape };
    if (dialect->doubles_quotes && !options->escape_given) {
        escapes[0] = '\0';
        escapes[1] = options->escape;
    }
    Attempt fallback = { dialect, at, end, record, escapes[0], .lenient = true };
    for (int i = 0; i < 2; i++) {
        Attempt attempt = { dialect, at, end, record, escapes[i] };
        Outcome outcome = try_split(&attempt);
        if (outcome == SPLIT_CUT_OFF && more_follows)
            return false;
        if (outcome == SPLIT_CLEAN && (!dialect->width || record->cells.len == dialect->width))
            return true;
        if (outcome == SPLIT_CLEAN && fallback.lenient &&
            (!record->line_break || dialect->multi_line == CHOICE_YES))
            fallback = attempt;
        if (options->escape_given || !attempt.saw_backslash)
            break;
    }
    try_split(&fallback);
    return true;
}

const char *csv_find_close(const CsvDialect *dialect, const Marks *marks, const char *record_start,
                           const char *at, PlainRecord *record)
{
    const char quote = dialect->options->quote, escape = dialect->options->escape;
    for (;; at = marks_next(marks, at + 1)) {
        if (*at == quote) {
            if (at[1] != quote)
                return at[1] == *dialect->separator || is_line_end(at[1]) ? at : NULL;
            record->doubled_quote = true;
            at++;
        } else if (is_line_end(*at)) {
            if (!may_cross_line(dialect, at - record_start))
                return NULL;
            record->line_break = true;
        } else if (!*at || (*at == escape && (at[1] == quote || at[1] == escape))) {
            return NULL;
        }
    }
}

void csv_unescape(Arena *arena, const CsvDialect *dialect, const Marks *marks, Cell *cell)
{
    const char *from = cell->text, *end = from + cell->length;
    char *value = arena_bytes(arena, cell->length + sizeof(Text)), *out = value;
    for (const char *at = from; (at = marks_next(marks, at)) < end; at++)
        if (*at == dialect->options->quote || (dialect->crlf && at[0] == '\r' && at[1] == '\n')) {
            out = mempcpy(out, from, at - from);
            from = ++at;
        }
    out = memset(mempcpy(out, from, end - from), 0, sizeof(Text));
    *cell = (Cell){ value, out - value, true };
}

/* Past the closing quote, if the one at `open` surely starts a whole field within its line; else
 * NULL. The marks need not be followed for that. */
static const char *pass_simple_field(const CsvDialect *dialect, const char *line, const char *open)
{
    const char separator = *dialect->separator, quote = dialect->options->quote;
    const char escape = dialect->options->escape;
    if (dialect->separator_length != 1 ||
        (open > line && open[-1] != separator && !is_line_end(open[-1])))
        return NULL;
    const char *close = open + 1;
    while (*close != quote && (uint8_t)*close > '\r')
        close++;
    bool ends = *close == quote && (close[1] == separator || is_line_end(close[1]));
    return ends && close[-1] != escape && close[-1] != separator ? close + 1 : NULL;
}

/* The start of the first line from `line` on that has a quote of any other kind, or `end`. */
static const char *find_quoting_line(const CsvDialect *dialect, const char *line, const char *end)
{
    const char *at = line;
    for (const char *next = line; next && at;
         next = at ? pass_simple_field(dialect, line, at) : NULL)
        at = next < end ? memchr(next, dialect->options->quote, end - next) : NULL;
    while (at && at > line && !is_line_end(at[-1]))
        at--;
    return at ?: end;
}

const char *csv_last_border(const CsvDialect *dialect, const char *start, const char *end,
                            const char *text_end, Marks *marks)
{
    if (!dialect->options->quote || dialect->multi_line == CHOICE_NO ||
        (start = find_quoting_line(dialect, start, end)) == end)
        return end;
    csv_mark(dialect, marks, start, text_end - start);
    g_autoptr(Arena) arena = arena_new();
    CsvRecord record = csv_record_new(arena);
    Cell *cells = csv_may_be_plain(dialect) ? NEW_ARRAY(arena, Cell, dialect->width) : NULL;
    for (const char *at = start;; at = pass_line_end(record.end)) {
        at = at < end ? csv_pass_ignored(dialect, find_quoting_line(dialect, at, end), end) : end;
        if (at == end)
            return end;
        record.end = cells ? csv_split_plain(dialect, marks, at, cells).end : NULL;
        if ((!record.end || record.end >= end) && !csv_split(dialect, at, end, true, &record))
            return at;
    }
}
