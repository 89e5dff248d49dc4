/* job/cron.c: reads a cron expression into sets of values, and searches the calendar with them. */
#include "job/cron.h"

#include "base/calendar.h"
#include "base/cursor.h"
#include "base/names.h"
#include "base/zone.h"

enum { SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY, YEAR, FIELDS };
enum { FIRST_YEAR = 1970, LAST_YEAR = 2199, SUNDAY = 1, SATURDAY = 7 };

typedef struct FieldRule {
    const char *name;
    int low, high;
    const char *words; /* three letters for each value */
} FieldRule;

static const FieldRule rules[FIELDS] = {
    { "second", 0, 59 },
    { "minute", 0, 59 },
    { "hour", 0, 23 },
    { "day of the month", 1, 31 },
    { "month", 1, 12, "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC" },
    { "day of the week", SUNDAY, SATURDAY, "SUNMONTUEWEDTHUFRISAT" },
    { "year", FIRST_YEAR, LAST_YEAR },
};

struct Cron {
    bool has[FIELDS][LAST_YEAR - FIRST_YEAR + 1]; /* from each field's lowest value */
    bool by_weekday;
    bool from_end;    /* L: the month's last day less `day`, or the last such weekday */
    bool working_day; /* W: the Monday to Friday that is nearest to that day */
    int day;
    int week; /* after #, or 0 */
};

static bool has(const Cron *cron, int field, int value)
{
    return cron->has[field][value - rules[field].low];
}

static bool take_number(Cursor *in, int low, int high, int *value)
{
    int64_t number;
    if (!cursor_take_digits(in, 1, 4, &number))
        return false;
    *value = (int)number;
    return number >= low && number <= high;
}

static bool take_value(Cursor *in, const FieldRule *rule, int *value)
{
    for (const char *word = rule->words; word && *word; word += 3)
        if (strncmp(in->at, word, 3) == 0) {
            in->at += 3;
            *value = rule->low + (int)(word - rule->words) / 3;
            return true;
        }
    return take_number(in, rule->low, rule->high, value);
}

/* A star, `a` or `a-b`, maybe with a step. A range may wrap around, as FRI-MON does. */
static bool take_range(Cron *cron, int field, Cursor *in)
{
    const FieldRule *rule = &rules[field];
    int first = rule->low, last = rule->high, step = 1, size = rule->high - rule->low + 1;
    if (!cursor_take(in, '*') && *in->at != '/') {
        if (!take_value(in, rule, &first))
            return false;
        if (*in->at != '/')
            last = first;
        if (cursor_take(in, '-') && !take_value(in, rule, &last))
            return false;
    }
    if ((cursor_take(in, '/') && !take_number(in, 1, rule->high, &step)) ||
        (field == YEAR && last < first))
        return false;
    for (int value = first; value <= last + (last < first ? size : 0); value += step)
        cron->has[field][(value - rule->low) % size] = true;
    return true;
}

/* L, L-3, LW, L-3W or 15W */
static bool take_special_day(Cron *cron, Cursor *in)
{
    cron->from_end = cursor_take(in, 'L');
    if (cron->from_end ? cursor_take(in, '-') && !take_number(in, 0, 30, &cron->day)
                       : !take_number(in, 1, 31, &cron->day))
        return false;
    cron->working_day = cursor_take(in, 'W');
    return true;
}

/* L, which is Saturday; 6L or 6#3 */
static bool take_special_weekday(Cron *cron, Cursor *in)
{
    int weekday = SATURDAY;
    if (!cursor_take(in, 'L') && !(take_value(in, &rules[WEEKDAY], &weekday) &&
                                   ((cron->from_end = cursor_take(in, 'L')) ||
                                    (cursor_take(in, '#') && take_number(in, 1, 5, &cron->week)))))
        return false;
    return cron->has[WEEKDAY][weekday - SUNDAY] = true;
}

static bool read_field(Cron *cron, int field, const char *text)
{
    Cursor in = { text, text + strlen(text) };
    if ((field == DAY || field == WEEKDAY) && g_str_equal(text, "?"))
        return true;
    if (field == DAY && strpbrk(text, "LW"))
        return take_special_day(cron, &in) && cursor_done(&in);
    if (field == WEEKDAY && strpbrk(text, "L#"))
        return take_special_weekday(cron, &in) && cursor_done(&in);
    do {
        if (!take_range(cron, field, &in))
            return false;
    } while (cursor_take(&in, ','));
    return cursor_done(&in);
}

const Cron *cron_parse(Arena *arena, const char *text, Span span, Error *err)
{
    g_autofree char *upper = g_ascii_strup(text, -1);
    Names fields = { 0 };
    for (char *rest = upper, *field; (field = strsep(&rest, " \t\n"));)
        if (*field)
            PUSH(arena, fields, field);
    if (fields.len != YEAR && fields.len != FIELDS) {
        fail(err, "INVALID_CRON_EXPRESSION", span,
             "a Quartz cron expression has 6 or 7 fields, and this has %d", fields.len);
        return error_hint(err, "They are second, minute, hour, day of the month, month, day of the "
                               "week and maybe year: \"0 30 6 * * ?\" is 06:30 each day.");
    }
    Cron *cron = NEW(arena, Cron, .by_weekday = g_str_equal(fields.items[DAY], "?"));
    for (int field = 0; field < FIELDS; field++)
        if (!read_field(cron, field, field < fields.len ? fields.items[field] : "*")) {
            fail(err, "INVALID_CRON_EXPRESSION", span, "`%s` cannot be a cron expression's %s",
                 fields.items[field], rules[field].name);
            return error_hint(err, "Its values are %d to %d%s.", rules[field].low,
                              rules[field].high, field == WEEKDAY ? ", from Sunday" : "");
        }
    if (cron->by_weekday == g_str_equal(fields.items[WEEKDAY], "?")) {
        fail(err, "INVALID_CRON_EXPRESSION", span,
             "exactly one of the day of the month and the day of the week must be `?`");
        return error_hint(err, "\"0 0 6 * * ?\" is each day, and \"0 0 6 ? * MON\" each Monday.");
    }
    return cron;
}

static int weekday_of(int64_t days)
{
    return (calendar_weekday(days) + 1) % 7 + SUNDAY;
}

static bool fires_on(const Cron *cron, int64_t days)
{
    CivilDate date = calendar_date(days);
    int length = calendar_month_length(date.year, date.month);
    if (!has(cron, YEAR, date.year) || !has(cron, MONTH, date.month))
        return false;
    if (cron->by_weekday)
        return has(cron, WEEKDAY, weekday_of(days)) && (!cron->from_end || date.day + 7 > length) &&
               (!cron->week || (date.day + 6) / 7 == cron->week);
    if (!cron->from_end && !cron->working_day)
        return has(cron, DAY, date.day);
    int wanted = cron->from_end ? length - cron->day : cron->day;
    if (wanted < 1 || wanted > length)
        return false;
    /* The nearest working day never lies in another month. */
    int weekday = weekday_of(days + wanted - date.day);
    if (cron->working_day && weekday == SATURDAY)
        wanted += wanted == 1 ? 2 : -1;
    else if (cron->working_day && weekday == SUNDAY)
        wanted += wanted == length ? -2 : 1;
    return date.day == wanted;
}

/* The seconds in the largest of day, hour, minute and second that does not match; 0 if all do. */
static int64_t unmatched_unit(const Cron *cron, int64_t time)
{
    if (!fires_on(cron, time / SECONDS_PER_DAY))
        return SECONDS_PER_DAY;
    if (!has(cron, HOUR, (int)(time / 3600 % 24)))
        return 3600;
    if (!has(cron, MINUTE, (int)(time / 60 % 60)))
        return 60;
    return has(cron, SECOND, (int)(time % 60)) ? 0 : 1;
}

/* The first time on the wall clock, in seconds, that matches and is not before `time`; or 0. */
static int64_t next_match(const Cron *cron, int64_t time)
{
    int64_t end = calendar_days((CivilDate){ LAST_YEAR + 1, 1, 1 }) * SECONDS_PER_DAY;
    for (time = MAX(time, 1); time < end;) {
        int64_t unmatched = unmatched_unit(cron, time);
        if (!unmatched)
            return time;
        time += unmatched - time % unmatched;
    }
    return 0;
}

/* In seconds east of UTC. */
static int offset_near(GTimeZone *zone, int64_t second, int days)
{
    return zone_offset(zone, (second + days * SECONDS_PER_DAY) * MICROS_PER_SECOND);
}

int64_t cron_next(const Cron *cron, GTimeZone *zone, int64_t after)
{
    bool every_hour = !memchr(cron->has[HOUR], false, 24);
    int64_t now = floor_div(after, MICROS_PER_SECOND), best = 0;
    int64_t time = now + MIN(offset_near(zone, now, -1), offset_near(zone, now, 1));
    /* Around a change of the clocks, a later time on them can be an earlier instant. */
    while ((time = next_match(cron, time + 1))) {
        int64_t first = time - zone_local_offset(zone, time * MICROS_PER_SECOND);
        int64_t readings[] = { first, time - offset_near(zone, first, 1) };
        for (int i = 0; i < 1 + every_hour; i++) {
            bool is_real = readings[i] + offset_near(zone, readings[i], 0) == time;
            if (readings[i] > now && (is_real || !every_hour) && (!best || readings[i] < best))
                best = readings[i];
        }
        if (best && MIN(readings[0], readings[1]) >= best)
            break;
    }
    return best * MICROS_PER_SECOND;
}
