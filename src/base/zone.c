#include "base/zone.h"

#include "base/calendar.h"
#include "base/cursor.h"

#include <dlfcn.h>
#include <stdio.h>

enum { ID_MAX = 64, OFFSET_MAX = 18 * 3600 };

GTimeZone *zone_utc;
static GHashTable *zone_by_id, *id_by_zone;
static GMutex lock;

__attribute__((constructor)) static void start_zones(void)
{
    zone_utc = g_time_zone_new_utc();
    zone_by_id = g_hash_table_new(g_str_hash, g_str_equal);
    id_by_zone = g_hash_table_new(NULL, NULL);
}

/* After the sign: h, hh, hhmm, hhmmss, h[h]:m[m] or h[h]:mm:ss. */
static bool read_offset_size(Cursor *in, int *size)
{
    int64_t hours, minutes = 0, seconds = 0;
    size_t length = in->end - in->at;
    if (!cursor_take_digits(in, 1, 2, &hours))
        return false;
    if (cursor_take(in, ':')) {
        if (!cursor_take_digits(in, in->end - in->at > 2 ? 2 : 1, 2, &minutes) ||
            (cursor_take(in, ':') && !cursor_take_digits(in, 2, 2, &seconds)))
            return false;
    } else if ((length > 2 && !cursor_take_digits(in, 2, 2, &minutes)) ||
               (length > 4 && !cursor_take_digits(in, 2, 2, &seconds))) {
        return false;
    }
    *size = hours * 3600 + minutes * 60 + seconds;
    return cursor_done(in) && minutes < 60 && seconds < 60 && *size <= OFFSET_MAX;
}

bool zone_parse_offset(const char *id, size_t length, int *seconds)
{
    Cursor in = { id, id + length };
    if (length >= 3 && (memcmp(id, "UTC", 3) == 0 || memcmp(id, "GMT", 3) == 0))
        in.at += 3;
    else if (length >= 2 && memcmp(id, "UT", 2) == 0)
        in.at += 2;
    else if (length == 1)
        cursor_take(&in, 'Z');
    *seconds = 0;
    if (cursor_done(&in))
        return length > 0;
    if (*in.at != '+' && *in.at != '-')
        return false;
    int sign = cursor_take_sign(&in);
    if (!read_offset_size(&in, seconds))
        return false;
    *seconds *= sign;
    return true;
}

static const char *expand_short_id(const char *id)
{
    static const char *const ids[][2] = {
        { "ACT", "Australia/Darwin" },
        { "AET", "Australia/Sydney" },
        { "AGT", "America/Argentina/Buenos_Aires" },
        { "ART", "Africa/Cairo" },
        { "AST", "America/Anchorage" },
        { "BET", "America/Sao_Paulo" },
        { "BST", "Asia/Dhaka" },
        { "CAT", "Africa/Harare" },
        { "CNT", "America/St_Johns" },
        { "CST", "America/Chicago" },
        { "CTT", "Asia/Shanghai" },
        { "EAT", "Africa/Addis_Ababa" },
        { "ECT", "Europe/Paris" },
        { "EST", "-05:00" },
        { "HST", "-10:00" },
        { "IET", "America/Indiana/Indianapolis" },
        { "IST", "Asia/Kolkata" },
        { "JST", "Asia/Tokyo" },
        { "MIT", "Pacific/Apia" },
        { "MST", "-07:00" },
        { "NET", "Asia/Yerevan" },
        { "NST", "Pacific/Auckland" },
        { "PLT", "Asia/Karachi" },
        { "PNT", "America/Phoenix" },
        { "PRT", "America/Puerto_Rico" },
        { "PST", "America/Los_Angeles" },
        { "SST", "Pacific/Guadalcanal" },
        { "VST", "Asia/Ho_Chi_Minh" },
        { "Etc/UTC", "UTC" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        if (strcmp(id, ids[i][0]) == 0)
            return ids[i][1];
    return id;
}

static bool is_zone_file(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    char magic[4];
    bool found = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", 4) == 0;
    fclose(file);
    return found;
}

/* GLib is given a path, since it would read an unknown name as a POSIX rule. Ids come from data,
 * so none with a dot may reach the file system. */
static GTimeZone *load_region(const char *id)
{
    if (!g_ascii_isupper(*id))
        return NULL;
    for (const char *at = id; *at; at++)
        if (!g_ascii_isalnum(*at) && !strchr("/_+-", *at))
            return NULL;
    if (strstr(id, "//"))
        return NULL;
    /* The environment that GLib comes from has tzdata too. */
    Dl_info glib;
    dladdr(g_time_zone_new_identifier, &glib);
    g_autofree char *libraries = g_path_get_dirname(glib.dli_fname);
    g_autofree char *installed = g_strconcat(libraries, "/../share/zoneinfo", NULL);
    const char *folders[] = { g_getenv("TZDIR"), installed, "/usr/share/zoneinfo" };
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = folders[i] ? g_canonicalize_filename(id, folders[i]) : NULL;
        if (path && !g_str_has_suffix(id, "/") && is_zone_file(path))
            return g_time_zone_new_identifier(path);
    }
    return NULL;
}

static GTimeZone *load_zone(const char *id)
{
    const char *full = expand_short_id(id);
    int offset;
    GTimeZone *zone = !zone_parse_offset(full, strlen(full), &offset) ? load_region(full)
                      : offset ? g_time_zone_new_offset(offset)
                               : zone_utc;
    if (!zone)
        return NULL;
    g_hash_table_insert(zone_by_id, g_strdup(id), zone);
    if (!g_hash_table_contains(id_by_zone, zone))
        g_hash_table_insert(id_by_zone, zone, g_strdup(full));
    return zone;
}

GTimeZone *zone_find(const char *id, size_t length)
{
    static _Thread_local struct {
        char id[ID_MAX + 1];
        GTimeZone *zone;
    } last;
    if (!length || length > ID_MAX || memchr(id, '\0', length))
        return NULL;
    if (memcmp(last.id, id, length) == 0 && !last.id[length])
        return last.zone;
    memcpy(last.id, id, length);
    last.id[length] = '\0';
    g_mutex_lock(&lock);
    last.zone = g_hash_table_lookup(zone_by_id, last.id);
    if (!last.zone)
        last.zone = load_zone(last.id);
    g_mutex_unlock(&lock);
    return last.zone;
}

GTimeZone *zone_require(const char *id, size_t length, Span span, Error *err)
{
    GTimeZone *zone = zone_find(id, length);
    if (zone)
        return zone;
    fail(err, "INVALID_TIMEZONE", span, "there is no time zone '%.*s'", (int)length, id);
    return error_hint(err, "Name a region such as Asia/Kolkata, or an offset such as +05:30.");
}

const char *zone_id(GTimeZone *zone)
{
    if (zone_is_utc(zone))
        return "UTC";
    g_mutex_lock(&lock);
    const char *id = g_hash_table_lookup(id_by_zone, zone);
    g_mutex_unlock(&lock);
    return id ? id : g_time_zone_get_identifier(zone);
}

/* GLib spells out a zone's rules up to the year 2999. The calendar repeats every 400 years, so
 * later times are moved back. */
static int find_interval(GTimeZone *zone, int64_t second)
{
    const int64_t era = DAYS_PER_ERA * SECONDS_PER_DAY;
    if (second >= 2 * era)
        second = era + second % era;
    return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, second);
}

/* GLib searches its transitions one by one, so spans of six days without any are remembered. */
static int offset_at(GTimeZone *zone, int64_t second)
{
    enum { SPAN_BITS = 19, SLOTS = 512 };
    static _Thread_local struct QuietSpan {
        GTimeZone *zone;
        int32_t span, offset;
    } quiet[SLOTS];
    int32_t span = second >> SPAN_BITS;
    struct QuietSpan *slot = &quiet[(span + (uintptr_t)zone / 16) % SLOTS];
    if (slot->zone == zone && slot->span == span)
        return slot->offset;
    int64_t start = span * (INT64_C(1) << SPAN_BITS);
    int interval = find_interval(zone, start);
    if (interval != find_interval(zone, start + (1 << SPAN_BITS) - 1))
        return g_time_zone_get_offset(zone, find_interval(zone, second));
    *slot = (struct QuietSpan){ zone, span, g_time_zone_get_offset(zone, interval) };
    return slot->offset;
}

int zone_offset(GTimeZone *zone, int64_t instant)
{
    return zone_is_utc(zone) ? 0 : offset_at(zone, floor_div(instant, MICROS_PER_SECOND));
}

int zone_local_offset(GTimeZone *zone, int64_t local)
{
    if (zone_is_utc(zone))
        return 0;
    int64_t second = floor_div(local, MICROS_PER_SECOND);
    int before = offset_at(zone, second - OFFSET_MAX), after = offset_at(zone, second + OFFSET_MAX);
    if (before == after || offset_at(zone, second - before) == before)
        return before;
    return offset_at(zone, second - after) == after ? after : before;
}

const char *zone_abbreviation(GTimeZone *zone, int64_t instant)
{
    if (zone_is_utc(zone))
        return "UTC";
    const char *name = g_time_zone_get_abbreviation(
        zone, find_interval(zone, floor_div(instant, MICROS_PER_SECOND)));
    return g_ascii_isalpha(*name) ? name : zone_id(zone);
}
