#include "base/datetime.h"

#include "base/cursor.h"

#include <limits.h>
#include <stdlib.h>

enum { ISO_DATE_LENGTH = 10, ISO_TIME_LENGTH = 19 };

/* Reads eight bytes laid out as dd?dd?dd, checking all of them at once. */
static inline bool read_three_pairs(const char *text, char separator, int pairs[3])
{
    const uint64_t separators = UINT64_C(0x0000ff0000ff0000), ones = UINT64_C(0x0101010101010101);
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = GUINT64_FROM_LE(word) ^ ((ones * '0' & ~separators) | (ones * separator & separators));
    if (((word | (word + ones * 6)) & ones * 0xf0) | (word & separators))
        return false;
    word = word * 10 + (word >> 8);
    pairs[0] = word & 0xff;
    pairs[1] = word >> 24 & 0xff;
    pairs[2] = word >> 48 & 0xff;
    return true;
}

G_ALWAYS_INLINE static inline bool read_iso_date(const char *text, int64_t *days)
{
    unsigned thousands = text[0] - '0', hundreds = text[1] - '0';
    int pairs[3];
    if (thousands > 9 || hundreds > 9 || !read_three_pairs(text + 2, '-', pairs))
        return false;
    /* Tables and unsigned arithmetic, since the year is known to be small. A whole era is added to
     * it so that the one before year 0 is not negative. */
    static const uint8_t longest[] = { 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    static const uint16_t since_march[] = { 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275 };
    unsigned year = thousands * 1000 + hundreds * 100 + pairs[0], month = pairs[1] - 1,
             day = pairs[2] - 1;
    if (month >= 12 || day >= longest[month] ||
        (month == 1 && day == 28 && !calendar_is_leap(year)))
        return false;
    year += 400 - (month < 2);
    *days = (int32_t)(year * 365 + year / 4 - year / 100 + year / 400 + since_march[month] + day) -
            DAYS_PER_ERA - DAYS_FROM_MARCH_OF_YEAR_0;
    return true;
}

/* Reads as many of year, month and day as there are, and says how many: none if it is invalid. */
static int read_date(Cursor *in, int year_digits, CivilDate *date)
{
    int sign = cursor_take_sign(in), count = 1;
    int64_t fields[3] = { 0, 1, 1 };
    if (!cursor_take_digits(in, 4, year_digits, &fields[0]))
        return 0;
    for (; count < 3 && cursor_take(in, '-'); count++)
        if (!cursor_take_digits(in, 1, 2, &fields[count]))
            return 0;
    *date = (CivilDate){ sign * fields[0], fields[1], fields[2] };
    return calendar_is_valid(*date) ? count : 0;
}

static bool take_time_separator(Cursor *in)
{
    return cursor_take(in, ' ') || cursor_take(in, 'T');
}

bool date_parse(const char *text, size_t length, int32_t *days)
{
    int64_t wide;
    if (length != ISO_DATE_LENGTH || !read_iso_date(text, &wide)) {
        Cursor in = cursor_trimmed(text, length);
        CivilDate date;
        int fields = read_date(&in, 7, &date);
        if (!fields || !(cursor_done(&in) || (fields == 3 && take_time_separator(&in))))
            return false;
        wide = calendar_days(date);
    }
    *days = wide;
    return *days == wide;
}

bool written_time_set_zone(WrittenTime *time, const char *id, size_t length)
{
    time->has_offset = zone_parse_offset(id, length, &time->offset);
    return time->has_offset || (time->zone = zone_find(id, length));
}

bool written_time_instant(const WrittenTime *time, GTimeZone *zone, int64_t *instant)
{
    zone = time->zone ? time->zone : zone;
    int offset = time->has_offset    ? time->offset
                 : zone_is_utc(zone) ? 0
                                     : zone_local_offset(zone, time->local);
    return !__builtin_sub_overflow(time->local, offset * MICROS_PER_SECOND, instant);
}

/* What may follow the seconds: a fraction, then a zone. */
G_ALWAYS_INLINE static inline bool read_tail(Cursor in, int *micro, WrittenTime *time)
{
    *micro = cursor_take(&in, '.') ? cursor_take_micros(&in, INT_MAX) : 0;
    if (cursor_done(&in))
        return true;
    if (*in.at == 'Z' && in.at + 1 == in.end)
        return time->has_offset = true;
    cursor_skip_blanks(&in);
    return written_time_set_zone(time, in.at, in.end - in.at);
}

G_ALWAYS_INLINE static inline bool read_iso_timestamp(const char *text, size_t length,
                                                      WrittenTime *time)
{
    int64_t days;
    int clock[3], micro;
    if (length < ISO_TIME_LENGTH || (text[10] != 'T' && text[10] != ' ') ||
        !read_iso_date(text, &days) || !read_three_pairs(text + 11, ':', clock) || clock[0] > 23 ||
        clock[1] > 59 || clock[2] > 59 ||
        !read_tail((Cursor){ text + ISO_TIME_LENGTH, text + length }, &micro, time))
        return false;
    time->local = days * MICROS_PER_DAY +
                  (clock[0] * 3600 + clock[1] * 60 + clock[2]) * MICROS_PER_SECOND + micro;
    return true;
}

static bool read_clock(Cursor in, CivilTime *civil, WrittenTime *time)
{
    int *fields[] = { &civil->hour, &civil->minute, &civil->second };
    for (int i = 0; i < 3; i++) {
        int64_t value;
        if ((i && !cursor_take(&in, ':')) || !cursor_take_digits(&in, 1, 2, &value))
            return false;
        *fields[i] = value;
        if (cursor_done(&in))
            return true;
    }
    return read_tail(in, &civil->micro, time);
}

/* A time alone is read as one on 1970-01-01. */
static bool read_any_timestamp(const char *text, size_t length, WrittenTime *time, bool *has_date)
{
    Cursor in = cursor_trimmed(text, length);
    CivilTime civil = { .date = { 1970, 1, 1 } };
    *time = (WrittenTime){ 0 };
    *has_date =
        !(in.at == text && cursor_take(&in, 'T')) && !memchr(in.at, ':', MIN(3, in.end - in.at));
    if (*has_date) {
        int fields = read_date(&in, 6, &civil.date);
        if (fields && cursor_done(&in))
            return calendar_micros(civil, &time->local);
        if (fields < 3 || !take_time_separator(&in))
            return false;
    }
    return read_clock(in, &civil, time) && calendar_micros(civil, &time->local);
}

static void move_to_today(WrittenTime *time, GTimeZone *zone)
{
    int64_t now = g_get_real_time();
    now = time->has_offset ? now + time->offset * MICROS_PER_SECOND
                           : zone_to_local(time->zone ? time->zone : zone, now);
    time->local += now - floor_mod(now, MICROS_PER_DAY);
}

bool timestamp_parse(const char *text, size_t length, GTimeZone *zone, int64_t *instant)
{
    WrittenTime time = { 0 };
    if (!read_iso_timestamp(text, length, &time)) {
        bool has_date;
        if (!read_any_timestamp(text, length, &time, &has_date))
            return false;
        if (!has_date)
            move_to_today(&time, zone);
    }
    *instant = time.local;
    bool in_utc = time.has_offset ? !time.offset : !time.zone && zone_is_utc(zone);
    return in_utc || written_time_instant(&time, zone, instant);
}

bool timestamp_ntz_parse(const char *text, size_t length, bool allow_zone, int64_t *local)
{
    WrittenTime time = { 0 };
    bool has_date = true;
    if (!read_iso_timestamp(text, length, &time) &&
        !read_any_timestamp(text, length, &time, &has_date))
        return false;
    *local = time.local;
    return has_date && (allow_zone || !(time.has_offset || time.zone));
}

bool timestamp_parse_special(const char *text, size_t length, GTimeZone *zone, int64_t now,
                             int64_t *instant)
{
    static const char *const days[] = { "yesterday", "today", "tomorrow" };
    Cursor in = cursor_trimmed(text, length);
    for (int i = 0; i < 3; i++)
        if (cursor_take_word(&in, days[i]))
            return cursor_done(&in) &&
                   date_to_timestamp(timestamp_to_date(now, zone) + i - 1, zone, instant);
    bool epoch = cursor_take_word(&in, "epoch");
    *instant = epoch ? 0 : now;
    return (epoch || cursor_take_word(&in, "now")) && cursor_done(&in);
}

bool date_to_timestamp(int64_t days, GTimeZone *zone, int64_t *instant)
{
    WrittenTime time = { 0 };
    return !__builtin_mul_overflow(days, MICROS_PER_DAY, &time.local) &&
           written_time_instant(&time, zone, instant);
}

static inline char *put_digits(char *out, uint32_t value, int count)
{
    for (int i = count - 1; i >= 0; i--, value /= 10)
        out[i] = '0' + value % 10;
    return out + count;
}

static inline char *put_pair(char *out, char separator, int value)
{
    if (separator)
        *out++ = separator;
    return put_digits(out, value, 2);
}

static char *put_date(char *out, CivilDate date)
{
    if (date.year >= 0 && date.year <= 9999)
        out = put_digits(out, date.year, 4);
    else
        out += g_snprintf(out, sizeof "+5881580", "%+05d", date.year);
    return put_pair(put_pair(out, '-', date.month), '-', date.day);
}

static char *put_time(char *out, CivilTime time, char separator)
{
    out = put_pair(put_date(out, time.date), separator, time.hour);
    return put_pair(put_pair(out, ':', time.minute), ':', time.second);
}

int date_format(char *out, int32_t days)
{
    return put_date(out, calendar_date(days)) - out;
}

int timestamp_format(char *out, int64_t instant, GTimeZone *zone)
{
    CivilTime time = calendar_time(zone_to_local(zone, instant));
    char *end = put_time(out, time, ' ');
    if (time.micro) {
        *end = '.';
        for (end = put_digits(end + 1, time.micro, 6); end[-1] == '0';)
            end--;
    }
    return end - out;
}

int offset_format(char *out, int seconds, char separator)
{
    int size = abs(seconds);
    char *end = put_pair(out, seconds < 0 ? '-' : '+', size / 3600);
    end = put_pair(end, separator, size / 60 % 60);
    return (size % 60 ? put_pair(end, separator, size % 60) : end) - out;
}

int timestamp_format_iso(char *out, int64_t instant, GTimeZone *zone, int digits, bool with_offset)
{
    CivilTime time = calendar_time(zone_to_local(zone, instant));
    char *end = put_time(out, time, 'T');
    if (digits) {
        *end++ = '.';
        put_digits(end, time.micro, 6);
        end += digits;
    }
    if (with_offset) {
        int offset = zone_offset(zone, instant);
        *end = 'Z';
        end += offset ? offset_format(end, offset, ':') : 1;
    }
    return end - out;
}
