/* base/datetime_pattern.c: compiles a pattern to a list of steps, which parsing and formatting
 * both walk. */
#include "base/datetime_pattern.h"

#include "base/cursor.h"

#include <stdlib.h>

enum { MAX_NESTING = 32, MAX_DIGITS = 18, UNSET = INT32_MIN };

#define UNRECOGNISED "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"

typedef enum StepKind {
    STEP_LITERAL,
    STEP_OPTIONAL,
    STEP_NUMBER,
    STEP_NAME,
    STEP_FRACTION,
    STEP_OFFSET,
    STEP_GMT_OFFSET,
    STEP_ZONE,
} StepKind;

typedef struct Step {
    StepKind kind;
    char letter;
    int count;        /* of letters, of a literal's bytes, or of an optional section's steps */
    const char *text; /* of a literal */
    int least, most;  /* digits of a number */
    int reserved;     /* digits that it must leave for the fixed-width numbers that follow */
} Step;

struct DatetimePattern {
    VEC(Step) steps;
    bool has_era; /* then `y` counts within the era */
};

/* Compiling */

typedef struct Compiler {
    Arena *arena;
    const char *text;
    PatternUse use;
    DatetimePattern *pattern;
    int open_number; /* the step that starts the current run of adjacent numbers, or -1 */
    Error *err;
} Compiler;

static bool refuse(Compiler *compiler, const char *code, const char *reason)
{
    return fail(compiler->err, code, NOWHERE, "the datetime pattern '%s' %s", compiler->text,
                reason);
}

/* How often a letter may be repeated; 0 if it has no meaning. */
static int most_letters(char letter, PatternUse use)
{
    static const int8_t most[128] = {
        ['G'] = 4, ['y'] = 6, ['D'] = 3, ['M'] = 4, ['L'] = 4, ['d'] = 2, ['Q'] = 4, ['q'] = 4,
        ['E'] = 4, ['F'] = 1, ['a'] = 1, ['h'] = 2, ['K'] = 2, ['k'] = 2, ['H'] = 2, ['m'] = 2,
        ['s'] = 2, ['S'] = 9, ['V'] = 2, ['z'] = 4, ['O'] = 4, ['X'] = 5, ['x'] = 5, ['Z'] = 5,
    };
    return use == PATTERN_PARSE && strchr("EFQq", letter) ? 0 : most[(int)letter];
}

static bool refuse_letter(Compiler *compiler, char letter)
{
    if (most_letters(letter, PATTERN_FORMAT))
        return refuse(compiler, UNRECOGNISED,
                      arena_printf(compiler->arena,
                                   "has the letter '%c', which can be printed but not parsed",
                                   letter));
    if (strchr("YWwuec", letter)) {
        refuse(compiler, "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN",
               arena_printf(compiler->arena, "has the week-based letter '%c'", letter));
        return error_hint(compiler->err, "Write y for the year, or use EXTRACT for weeks.");
    }
    refuse(compiler, "INVALID_DATETIME_PATTERN",
           arena_printf(compiler->arena, "has the unknown letter '%c'", letter));
    return error_hint(compiler->err, "Put literal text in single quotes.");
}

static void add_step(Compiler *compiler, Step step)
{
    DatetimePattern *pattern = compiler->pattern;
    bool numeric = step.kind == STEP_NUMBER || step.kind == STEP_FRACTION;
    if (numeric && step.least == step.most && compiler->open_number >= 0)
        pattern->steps.items[compiler->open_number].reserved += step.most;
    else
        compiler->open_number = step.kind == STEP_NUMBER ? pattern->steps.len : -1;
    PUSH(compiler->arena, pattern->steps, step);
}

static void add_literal(Compiler *compiler, const char *text, int length)
{
    add_step(compiler, (Step){ STEP_LITERAL, .text = text, .count = length });
}

static Step letter_step(char letter, int count)
{
    Step step = { STEP_NUMBER, letter, count, .least = count, .most = count };
    if (strchr("GEa", letter) || (strchr("MLQq", letter) && count > 2))
        step.kind = STEP_NAME;
    else if (letter == 'S')
        step = (Step){ STEP_FRACTION, letter, count, .least = 1, .most = count };
    else if (letter == 'V' || letter == 'z')
        step.kind = STEP_ZONE;
    else if (letter == 'O' || (letter == 'Z' && count == 4))
        step.kind = STEP_GMT_OFFSET;
    else if (letter == 'Z')
        step = count == 5 ? (Step){ STEP_OFFSET, 'X', 5 } : (Step){ STEP_OFFSET, 'x', 2 };
    else if (letter == 'X' || letter == 'x')
        step.kind = STEP_OFFSET;
    else if (count == 1 || (letter == 'y' && count > 2))
        step.most = MAX_DIGITS;
    else if (letter == 'D')
        step.most = 3;
    return step;
}

static bool add_letters(Compiler *compiler, char letter, int count)
{
    int most = most_letters(letter, compiler->use);
    if (!most)
        return refuse_letter(compiler, letter);
    if (count > most || (letter == 'V' && count != 2) ||
        (letter == 'O' && count != 1 && count != 4))
        return refuse(compiler, UNRECOGNISED,
                      arena_printf(compiler->arena, "cannot have '%c' %d times", letter, count));
    if (letter == 'z' && count == 4)
        return fail_unsupported(compiler->err, NOWHERE, "a time zone's full name (zzzz)");
    compiler->pattern->has_era |= letter == 'G';
    add_step(compiler, letter_step(letter, count));
    return true;
}

/* Returns what follows the quoted text at `at`. Two quotes stand for one, inside or outside. */
static const char *add_quoted(Compiler *compiler, const char *at)
{
    if (at[1] == '\'' && at[2] != '\'') {
        add_literal(compiler, at, 1);
        return at + 2;
    }
    for (;;) {
        const char *close = strchr(++at, '\'');
        if (!close) {
            refuse(compiler, "INVALID_DATETIME_PATTERN", "has a quote that is not closed");
            return NULL;
        }
        bool doubled = close[1] == '\'';
        add_literal(compiler, at, close - at + doubled);
        at = close + 1;
        if (!doubled)
            return at;
    }
}

/* Compiles up to the bracket that closes this section, and returns where that is. */
static const char *compile_section(Compiler *compiler, const char *at, int depth);

static const char *add_optional(Compiler *compiler, const char *at, int depth)
{
    if (depth == MAX_NESTING) {
        refuse(compiler, "INVALID_DATETIME_PATTERN", "nests more than 32 optional sections");
        return NULL;
    }
    int first = compiler->pattern->steps.len;
    add_step(compiler, (Step){ STEP_OPTIONAL });
    at = compile_section(compiler, at + 1, depth + 1);
    compiler->pattern->steps.items[first].count = compiler->pattern->steps.len - first - 1;
    compiler->open_number = -1;
    return at && *at ? at + 1 : at;
}

static const char *compile_section(Compiler *compiler, const char *at, int depth)
{
    while (at && *at && !(depth && *at == ']')) {
        if (g_ascii_isalpha(*at)) {
            int count = strspn(at, (char[]){ *at, '\0' });
            at = add_letters(compiler, *at, count) ? at + count : NULL;
        } else if (*at == '\'') {
            at = add_quoted(compiler, at);
        } else if (*at == '[') {
            at = add_optional(compiler, at, depth);
        } else if (strchr("]{}#", *at)) {
            refuse(compiler, "INVALID_DATETIME_PATTERN",
                   arena_printf(compiler->arena, "needs quotes around '%c'", *at));
            return NULL;
        } else {
            add_literal(compiler, at++, 1);
        }
    }
    return at;
}

const DatetimePattern *pattern_compile(Arena *arena, const char *text, PatternUse use, Error *err)
{
    Compiler compiler = { arena, arena_strdup(arena, text),
                          use,   NEW_ARRAY(arena, DatetimePattern, 1),
                          -1,    err };
    return compile_section(&compiler, compiler.text, 0) ? compiler.pattern : NULL;
}

/* The name of a field's value, of which *length bytes count. */
static const char *field_name(const Step *step, int value, size_t *length)
{
    static const char *const eras[] = { "BC", "AD", "Before Christ", "Anno Domini" };
    static const char *const quarters[] = { "Q1",          "Q2",          "Q3",
                                            "Q4",          "1st quarter", "2nd quarter",
                                            "3rd quarter", "4th quarter" };
    bool full = step->count == 4, abbreviated = !full && strchr("MLE", step->letter);
    const char *name = step->letter == 'G'          ? eras[value + 2 * full]
                       : step->letter == 'a'        ? (value ? "PM" : "AM")
                       : step->letter == 'E'        ? calendar_weekday_name(value)
                       : strchr("Qq", step->letter) ? quarters[value - 1 + 4 * full]
                                                    : calendar_month_name(value);
    *length = abbreviated ? 3 : strlen(name);
    return name;
}

/* Parsing */

typedef struct Parsed {
    Cursor in;
    int era, year, month, day, day_of_year, half, hour, hour_of_half, minute, second, micro;
    WrittenTime time;
} Parsed;

/* A field may be given twice, if both agree. */
static bool set_once(int *field, int64_t value)
{
    if (*field != UNSET && *field != value)
        return false;
    *field = value;
    return value > UNSET && value <= INT32_MAX;
}

static bool set_field(Parsed *parsed, char letter, int64_t value)
{
    switch (letter) {
    case 'G':
        return set_once(&parsed->era, value);
    case 'y':
        return set_once(&parsed->year, value);
    case 'M':
    case 'L':
        return set_once(&parsed->month, value);
    case 'd':
        return set_once(&parsed->day, value);
    case 'D':
        return set_once(&parsed->day_of_year, value);
    case 'a':
        return set_once(&parsed->half, value);
    case 'H':
        return set_once(&parsed->hour, value);
    case 'k':
        return value >= 1 && value <= 24 && set_once(&parsed->hour, value % 24);
    case 'K':
        return value >= 0 && value <= 11 && set_once(&parsed->hour_of_half, value);
    case 'h':
        return value >= 1 && value <= 12 && set_once(&parsed->hour_of_half, value % 12);
    case 'm':
        return set_once(&parsed->minute, value);
    default:
        return set_once(&parsed->second, value);
    }
}

static bool parse_number(const Step *step, Parsed *parsed)
{
    Cursor *in = &parsed->in;
    /* A year of four letters or more has a plus exactly when it is longer than that. */
    bool padded_year = step->letter == 'y' && step->count >= 4;
    bool plus = padded_year && cursor_take(in, '+');
    bool minus = !plus && step->most == MAX_DIGITS && cursor_take(in, '-');
    int most = step->most;
    if (step->reserved && step->least < most) {
        Cursor ahead = *in;
        while (cursor_at_digit(&ahead))
            ahead.at++;
        most = CLAMP(ahead.at - in->at - step->reserved, step->least, most);
    }
    const char *start = in->at;
    int64_t value;
    if (!cursor_take_digits(in, step->least, most, &value) || (minus && !value) ||
        (padded_year && !minus && plus != (in->at - start > step->least)))
        return false;
    if (step->letter == 'y' && step->count == 2)
        value += 2000;
    return set_field(parsed, step->letter, minus ? -value : value);
}

static bool parse_name(const Step *step, Parsed *parsed)
{
    bool month = step->letter == 'M' || step->letter == 'L';
    for (int value = month; value <= (month ? 12 : 1); value++) {
        size_t length;
        const char *name = field_name(step, value, &length);
        if (cursor_take_text(&parsed->in, name, length))
            return set_field(parsed, step->letter, value);
    }
    return false;
}

/* Two digits below 60 after the separator, if any. Reads nothing if they are not there. */
static bool take_offset_part(Cursor *in, bool colon, int64_t *value)
{
    Cursor ahead = *in;
    int64_t part;
    if ((colon && !cursor_take(&ahead, ':')) || !cursor_take_digits(&ahead, 2, 2, &part) ||
        part > 59)
        return false;
    *in = ahead;
    *value = part;
    return true;
}

typedef struct OffsetShape {
    int hour_digits;
    bool colon, needs_minutes, allows_seconds;
} OffsetShape;

static bool parse_signed_offset(Parsed *parsed, OffsetShape shape)
{
    Cursor *in = &parsed->in;
    if (cursor_peek(in) != '+' && cursor_peek(in) != '-')
        return false;
    int sign = cursor_take_sign(in);
    int64_t hours, minutes = 0, seconds = 0;
    if (!cursor_take_digits(in, shape.hour_digits, 2, &hours))
        return false;
    bool has_minutes = take_offset_part(in, shape.colon, &minutes);
    if (has_minutes && shape.allows_seconds)
        take_offset_part(in, shape.colon, &seconds);
    parsed->time.has_offset = true;
    parsed->time.offset = sign * (hours * 3600 + minutes * 60 + seconds);
    return (has_minutes || !shape.needs_minutes) && abs(parsed->time.offset) <= 18 * 3600;
}

static bool parse_offset(const Step *step, Parsed *parsed)
{
    if (step->letter == 'X' && cursor_take_word(&parsed->in, "Z"))
        return parsed->time.has_offset = true;
    return parse_signed_offset(parsed, (OffsetShape){ 2, step->count == 3 || step->count == 5,
                                                      step->count > 1, step->count > 3 });
}

static bool parse_gmt_offset(const Step *step, Parsed *parsed)
{
    if (!cursor_take_word(&parsed->in, "GMT"))
        return false;
    if (cursor_peek(&parsed->in) != '+' && cursor_peek(&parsed->in) != '-')
        return parsed->time.has_offset = true;
    bool full = step->count == 4;
    return parse_signed_offset(parsed, (OffsetShape){ full ? 2 : 1, true, full, true });
}

/* The id for what `z` has read. Of the abbreviations, only those with one plain meaning have one:
 * Java takes IST for Iceland's time and BST for Bougainville's. */
static Cursor expand_abbreviation(Cursor name)
{
    static const char *const regions[][2] = {
        { "EST EDT", "America/New_York" },
        { "CST CDT", "America/Chicago" },
        { "MST MDT", "America/Denver" },
        { "PST PDT", "America/Los_Angeles" },
        { "CET CEST", "Europe/Paris" },
        { "EET EEST", "Europe/Bucharest" },
        { "SGT", "Asia/Singapore" },
        { "HKT", "Asia/Hong_Kong" },
        { "JST", "Asia/Tokyo" },
        { "AEST AEDT", "Australia/Sydney" },
        { "UTC GMT", "UTC" },
    };
    size_t length = name.end - name.at;
    for (size_t i = 0; i < G_N_ELEMENTS(regions); i++)
        if (is_one_of(name.at, length, regions[i][0]))
            return (Cursor){ regions[i][1], strchr(regions[i][1], '\0') };
    return length == 3 && g_ascii_isalpha(*name.at) ? (Cursor){ name.at, name.at } : name;
}

static bool parse_zone(const Step *step, Parsed *parsed)
{
    Cursor *in = &parsed->in, id = *in;
    while (g_ascii_isalnum(cursor_peek(in)) || (cursor_peek(in) && strchr("/_+-:", *in->at)))
        in->at++;
    id.end = in->at;
    if (step->letter == 'z')
        id = expand_abbreviation(id);
    WrittenTime named = { 0 };
    if (!written_time_set_zone(&named, id.at, id.end - id.at))
        return false;
    if (!parsed->time.has_offset)
        parsed->time = named;
    return true;
}

static bool parse_steps(const Step *step, const Step *end, Parsed *parsed);

static bool parse_step(const Step *step, Parsed *parsed)
{
    switch (step->kind) {
    case STEP_LITERAL:
        return cursor_take_text(&parsed->in, step->text, step->count);
    case STEP_OPTIONAL: {
        Parsed attempt = *parsed;
        if (parse_steps(step + 1, step + 1 + step->count, &attempt))
            *parsed = attempt;
        return true;
    }
    case STEP_NUMBER:
        return parse_number(step, parsed);
    case STEP_NAME:
        return parse_name(step, parsed);
    case STEP_FRACTION:
        return cursor_at_digit(&parsed->in) &&
               set_once(&parsed->micro, cursor_take_micros(&parsed->in, step->most));
    case STEP_OFFSET:
        return parse_offset(step, parsed);
    case STEP_GMT_OFFSET:
        return parse_gmt_offset(step, parsed);
    default:
        return parse_zone(step, parsed);
    }
}

static bool parse_steps(const Step *step, const Step *end, Parsed *parsed)
{
    for (; step < end; step += 1 + (step->kind == STEP_OPTIONAL ? step->count : 0))
        if (!parse_step(step, parsed))
            return false;
    return true;
}

static int or_else(int field, int fallback)
{
    return field == UNSET ? fallback : field;
}

static bool resolve_date(Parsed *parsed, CivilDate *date)
{
    int year = or_else(parsed->year, 1970);
    if (parsed->era != UNSET && year < 1)
        return false;
    year = parsed->era == 0 ? 1 - year : year;
    if (parsed->day_of_year != UNSET) {
        if (parsed->day_of_year < 1 || parsed->day_of_year > 365 + calendar_is_leap(year))
            return false;
        CivilDate counted =
            calendar_date(calendar_days((CivilDate){ year, 1, 1 }) + parsed->day_of_year - 1);
        if (!set_once(&parsed->month, counted.month) || !set_once(&parsed->day, counted.day))
            return false;
    }
    *date = (CivilDate){ year, or_else(parsed->month, 1), or_else(parsed->day, 1) };
    return true;
}

static bool resolve_hour(Parsed *parsed, int *hour)
{
    if (parsed->hour != UNSET && (!set_once(&parsed->half, parsed->hour / 12) ||
                                  !set_once(&parsed->hour_of_half, parsed->hour % 12)))
        return false;
    *hour = or_else(parsed->half, 0) * 12 + or_else(parsed->hour_of_half, 0);
    return true;
}

static bool parse_written(const DatetimePattern *pattern, const char *text, size_t length,
                          WrittenTime *time)
{
    Parsed parsed = { { text, text + length },
                      UNSET,
                      UNSET,
                      UNSET,
                      UNSET,
                      UNSET,
                      UNSET,
                      UNSET,
                      UNSET,
                      UNSET,
                      UNSET,
                      UNSET };
    CivilTime civil;
    const Step *steps = pattern->steps.items;
    if ((steps && !parse_steps(steps, steps + pattern->steps.len, &parsed)) ||
        !cursor_done(&parsed.in) || !resolve_date(&parsed, &civil.date) ||
        !resolve_hour(&parsed, &civil.hour))
        return false;
    civil.minute = or_else(parsed.minute, 0);
    civil.second = or_else(parsed.second, 0);
    civil.micro = or_else(parsed.micro, 0);
    *time = parsed.time;
    return calendar_micros(civil, &time->local);
}

bool pattern_parse_timestamp(const DatetimePattern *pattern, const char *text, size_t length,
                             GTimeZone *zone, int64_t *instant)
{
    WrittenTime time;
    return parse_written(pattern, text, length, &time) &&
           written_time_instant(&time, zone, instant);
}

bool pattern_parse_ntz(const DatetimePattern *pattern, const char *text, size_t length,
                       bool allow_zone, int64_t *local)
{
    WrittenTime time;
    if (!parse_written(pattern, text, length, &time))
        return false;
    *local = time.local;
    return allow_zone || !(time.has_offset || time.zone);
}

bool pattern_parse_date(const DatetimePattern *pattern, const char *text, size_t length,
                        int32_t *days)
{
    int64_t local;
    if (!pattern_parse_ntz(pattern, text, length, true, &local))
        return false;
    *days = floor_div(local, MICROS_PER_DAY);
    return true;
}

/* Formatting */

static int field_value(char letter, const CivilTime *time, bool has_era)
{
    CivilDate date = time->date;
    switch (letter) {
    case 'G':
        return date.year > 0;
    case 'y':
        return has_era && date.year < 1 ? 1 - date.year : date.year;
    case 'Q':
    case 'q':
        return (date.month + 2) / 3;
    case 'M':
    case 'L':
        return date.month;
    case 'd':
        return date.day;
    case 'D':
        return calendar_day_of_year(calendar_days(date));
    case 'E':
        return calendar_weekday(calendar_days(date));
    case 'F':
        return (date.day - 1) % 7 + 1;
    case 'a':
        return time->hour / 12;
    case 'H':
        return time->hour;
    case 'k':
        return (time->hour + 23) % 24 + 1;
    case 'K':
        return time->hour % 12;
    case 'h':
        return (time->hour + 11) % 12 + 1;
    case 'm':
        return time->minute;
    default:
        return time->second;
    }
}

static void append_number(GString *out, const Step *step, int value)
{
    if (step->letter == 'y' && step->count == 2)
        value = abs(value) % 100;
    char digits[16], *end = digits + sizeof digits, *at = end;
    for (unsigned rest = abs(value); rest || end - at < step->least; rest /= 10)
        *--at = '0' + rest % 10;
    if (value < 0 || (step->count >= 4 && end - at > step->count))
        *--at = value < 0 ? '-' : '+';
    g_string_append_len(out, at, end - at);
}

static void append_fraction(GString *out, int micro, int count)
{
    for (int unit = 100000; count--; unit /= 10)
        g_string_append_c(out, unit ? '0' + micro / unit % 10 : '0');
}

static void append_offset(GString *out, const Step *step, int offset)
{
    if (step->count < 4)
        offset -= offset % 60;
    if (step->letter == 'X' && !offset) {
        g_string_append_c(out, 'Z');
        return;
    }
    char text[DATETIME_TEXT_MAX];
    int length = offset_format(text, offset, step->count == 3 || step->count == 5 ? ':' : '\0');
    g_string_append_len(out, text, step->count == 1 && offset % 3600 == 0 ? 3 : length);
}

static void append_gmt_offset(GString *out, const Step *step, int offset)
{
    g_string_append(out, "GMT");
    if (!offset)
        return;
    char text[DATETIME_TEXT_MAX];
    int length = offset_format(text, offset, ':'), hours_at = 1;
    if (step->count == 1) {
        length = offset % 3600 ? length : 3;
        hours_at += text[1] == '0';
    }
    g_string_append_c(out, text[0]);
    g_string_append_len(out, text + hours_at, length - hours_at);
}

void pattern_format(GString *out, const DatetimePattern *pattern, int64_t instant, GTimeZone *zone)
{
    CivilTime time = calendar_time(zone_to_local(zone, instant));
    EACH (step, pattern->steps) {
        switch (step->kind) {
        case STEP_LITERAL:
            g_string_append_len(out, step->text, step->count);
            break;
        case STEP_OPTIONAL:
            break;
        case STEP_NUMBER:
            append_number(out, step, field_value(step->letter, &time, pattern->has_era));
            break;
        case STEP_NAME: {
            size_t length;
            const char *name = field_name(step, field_value(step->letter, &time, false), &length);
            g_string_append_len(out, name, length);
            break;
        }
        case STEP_FRACTION:
            append_fraction(out, time.micro, step->count);
            break;
        case STEP_OFFSET:
            append_offset(out, step, zone_offset(zone, instant));
            break;
        case STEP_GMT_OFFSET:
            append_gmt_offset(out, step, zone_offset(zone, instant));
            break;
        case STEP_ZONE:
            g_string_append(out,
                            step->letter == 'V' ? zone_id(zone) : zone_abbreviation(zone, instant));
            break;
        }
    }
}
