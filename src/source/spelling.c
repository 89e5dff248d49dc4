/* Takes a value apart by its shape alone. Whether it is in range is for the usual parsers to say.
 */
#include "source/spelling.h"

#include "base/calendar.h"
#include "base/cursor.h"

enum { LONGEST_SPELLING = 64 };

static void put(Respelt *usual, char byte)
{
    usual->text[usual->length++] = byte;
}

static int take_run_of_digits(Cursor *in, Respelt *usual)
{
    int count = 0;
    for (; cursor_at_digit(in); count++)
        put(usual, *in->at++);
    return count;
}

static bool take_grouping(Cursor *in, char mark)
{
    return cursor_take(in, mark) || cursor_take(in, '\'') || cursor_take_word(in, "\u00a0") ||
           cursor_take_word(in, "\u202f") || cursor_take(in, ' ');
}

/* Groups have three digits, or two before the last one, as in India. */
static bool read_number(Cursor in, char decimal_mark, Respelt *usual)
{
    usual->length = 0;
    if (cursor_take_sign(&in) < 0)
        put(usual, '-');
    bool may_group = cursor_peek(&in) != '0';
    int digits = take_run_of_digits(&in, usual);
    if (!digits)
        return false;
    if (may_group && digits <= 3 && take_grouping(&in, decimal_mark == '.' ? ',' : '.')) {
        do
            digits = take_run_of_digits(&in, usual);
        while ((digits == 3 || (digits == 2 && decimal_mark == '.')) &&
               take_grouping(&in, decimal_mark == '.' ? ',' : '.'));
        if (digits != 3)
            return false;
    }
    if (!cursor_take(&in, decimal_mark))
        return cursor_done(&in);
    put(usual, '.');
    return take_run_of_digits(&in, usual) && cursor_done(&in);
}

static Spelling respell_marks(Cursor in, DecimalMark mark, Respelt *usual)
{
    const char *text = in.at;
    size_t length = in.end - in.at;
    Respelt by_comma;
    bool fits_point = mark != MARK_COMMA && read_number(in, '.', usual);
    bool fits_comma = mark != MARK_POINT && read_number(in, ',', &by_comma);
    bool has_comma = memchr(text, ',', length), has_point = memchr(text, '.', length);
    if (!fits_comma || (fits_point && !has_comma && (!has_point || mark == MARK_OPEN)))
        return fits_point && usual->length < length - (*text == '+') ? SPELLING_GROUPED
                                                                     : SPELLING_UNKNOWN;
    if (fits_point && (has_point || mark == MARK_OPEN))
        return SPELLING_MARK_OPEN;
    /* Only a file's habit keeps 192.168.100.200 from being taken for a number. */
    if (!has_comma && (!has_point || mark == MARK_OPEN))
        return by_comma.length < length && !has_point ? (*usual = by_comma, SPELLING_GROUPED)
                                                      : SPELLING_UNKNOWN;
    *usual = by_comma;
    return SPELLING_DECIMAL_COMMA;
}

static bool take_unusual_minus(Cursor *in)
{
    if (in->end - in->at < 2)
        return false;
    bool at_end = in->end[-1] == '-' || (in->end[-1] == ')' && cursor_take(in, '('));
    in->end -= at_end;
    return (at_end || cursor_take_word(in, "\u2212")) && cursor_at_digit(in);
}

Spelling respell_number(const char *text, size_t length, DecimalMark mark, Respelt *usual)
{
    if (length > LONGEST_SPELLING)
        return SPELLING_UNKNOWN;
    Cursor in = { text, text + length }, magnitude = in;
    if (!take_unusual_minus(&magnitude))
        return respell_marks(in, mark, usual);
    char plain[LONGEST_SPELLING] = "-";
    in = (Cursor){ plain, mempcpy(plain + 1, magnitude.at, magnitude.end - magnitude.at) };
    Spelling spelling = respell_marks(in, mark, usual);
    if (spelling == SPELLING_MARK_OPEN || (!spelling && !read_number(in, '.', usual)))
        return spelling;
    return SPELLING_NEGATIVE;
}

/* A third of a date: digits, or the name of a month. */
typedef struct DatePart {
    int64_t value;
    int digits; /* 0 for a name */
} DatePart;

static bool take_part(Cursor *in, DatePart *part)
{
    const char *start = in->at;
    if (cursor_at_digit(in)) {
        bool taken = cursor_take_digits(in, 1, 4, &part->value);
        part->digits = in->at - start;
        return taken && part->digits != 3;
    }
    for (int month = 1; month <= 12; month++)
        if (cursor_take_word(in, calendar_month_name(month)) ||
            cursor_take_text(in, calendar_month_name(month), 3)) {
            *part = (DatePart){ month };
            return true;
        }
    return false;
}

/* NUL if there is none. */
static char take_divider(Cursor *in)
{
    if (cursor_take_word(in, ", ") || cursor_take_word(in, ". "))
        return ' ';
    return cursor_peek(in) && strchr("-/. ", *in->at) ? *in->at++ : '\0';
}

static Spelling take_date(Cursor *in, Respelt *usual)
{
    DatePart a, b, c;
    char first, second;
    if (!take_part(in, &a) || !(first = take_divider(in)) || !take_part(in, &b) ||
        !(second = take_divider(in)) || !take_part(in, &c) || !c.digits || b.digits == 4 ||
        (!a.digits && !b.digits))
        return SPELLING_UNKNOWN;
    bool is_named = !a.digits || !b.digits, year_first = a.digits == 4;
    if (first != second || (!is_named && first == ' ') || (year_first && c.digits == 4))
        return SPELLING_UNKNOWN;
    /* 1.2.2024 is a date, but 1.2.24 and 2024.1.2 are as likely to be versions. */
    if (first == '.' && !is_named && c.digits != 4 && (b.digits != 2 || c.digits != 2))
        return SPELLING_UNKNOWN;
    if (!year_first && (!is_named || c.digits != 4))
        return c.digits == 1 || MAX(a.value, b.value) > 31 ? SPELLING_UNKNOWN : SPELLING_ORDER_OPEN;
    DatePart year = year_first ? a : c, month = a.digits ? b : a,
             day = year_first ? c
                   : a.digits ? a
                              : b;
    usual->length = g_snprintf(usual->text, sizeof usual->text, "%04d-%02d-%02d", (int)year.value,
                               (int)month.value, (int)day.value);
    return SPELLING_DATE;
}

/* Puts it on the clock of 24 hours, and leaves what follows the hour as it is. */
static bool take_time(Cursor *in, Respelt *usual)
{
    int64_t hour;
    if (!(cursor_take_word(in, ", ") || cursor_take(in, ' ') || cursor_take(in, 'T')) ||
        !cursor_take_digits(in, 1, 2, &hour) || cursor_peek(in) != ':')
        return false;
    Cursor ending = { MAX(in->end - 2, in->at), in->end };
    bool afternoon = cursor_take_word(&ending, "PM");
    if (afternoon || cursor_take_word(&ending, "AM")) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + 12 * afternoon;
        in->end -= 2 + (in->end[-3] == ' ');
    }
    usual->length += g_snprintf(usual->text + usual->length, sizeof usual->text - usual->length,
                                " %02d%.*s", (int)hour, (int)(in->end - in->at), in->at);
    return true;
}

/* 20240131, or a spreadsheet's count of days. */
static Spelling respell_digits(Cursor in, Respelt *usual)
{
    const char *start = in.at;
    usual->length = 0;
    int digits = take_run_of_digits(&in, usual);
    if (digits == 8 && cursor_done(&in) && (*start == '1' || *start == '2')) {
        usual->length = g_snprintf(usual->text, sizeof usual->text, "%.4s-%.2s-%.2s", start,
                                   start + 4, start + 6);
        /* 20112011 could as well be the twentieth of November. */
        return strncmp(start + 4, "12", 2) <= 0 ? SPELLING_DATE : SPELLING_ORDER_OPEN;
    }
    if (cursor_take(&in, '.'))
        take_run_of_digits(&in, usual);
    if (digits < 5 || digits > 8 || !cursor_done(&in))
        return SPELLING_UNKNOWN;
    return digits == 5 ? SPELLING_DAY_COUNT : SPELLING_ORDER_OPEN;
}

Spelling respell_time(const char *text, size_t length, Respelt *usual)
{
    if (length > LONGEST_SPELLING)
        return SPELLING_UNKNOWN;
    Cursor in = cursor_trimmed(text, length), whole = in;
    Spelling date = take_date(&in, usual);
    if (date == SPELLING_UNKNOWN)
        return respell_digits(whole, usual);
    if (cursor_done(&in))
        return date;
    if (date != SPELLING_DATE)
        usual->length = 0;
    return !take_time(&in, usual) ? SPELLING_UNKNOWN : date == SPELLING_DATE ? SPELLING_TIME : date;
}

const char *spelling_doubt(Spelling spelling)
{
    switch (spelling) {
    case SPELLING_MARK_OPEN:
        return "its mark may stand before a fraction or between thousands. Set the option locale, "
               "such as 'en-US' or 'de-DE'";
    case SPELLING_ORDER_OPEN:
        return "the order of day, month and year is not guessed. Set the option dateFormat or "
               "timestampFormat, such as 'dd/MM/yyyy' or 'M/d/yyyy H:mm'";
    case SPELLING_DAY_COUNT:
        return "it may be a spreadsheet's count of days, which no dateFormat reads. Read it as a "
               "number, and use date_add('1899-12-30', days)";
    default:
        return NULL;
    }
}

DecimalMark decimal_mark_of(const char *locale)
{
    static const char point_tags[] = "de-CH it-CH es-MX es-US", comma_tags[] = "en-ZA";
    static const char point_languages[] = "en hi ja ko zh th he ms ga";
    static const char comma_languages[] =
        "de fr es it pt nl pl ru uk sv da nb no fi cs sk hu ro bg el tr id vi hr sl sr et lv lt ca";
    size_t length = strlen(locale), language = strcspn(locale, "-");
    if (is_one_of(locale, length, point_tags))
        return MARK_POINT;
    if (is_one_of(locale, length, comma_tags) || is_one_of(locale, language, comma_languages))
        return MARK_COMMA;
    return is_one_of(locale, language, point_languages) ? MARK_POINT : MARK_OPEN;
}
