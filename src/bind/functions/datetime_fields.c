/* Functions that take a field of a date, a timestamp or an interval, or cut off the smaller ones.
 * DuckDB's calendar is Spark's, so it finds the fields once the time is a wall-clock one. */
#include "base/cursor.h"
#include "base/interval.h"
#include "bind/coerce.h"
#include "bind/functions/local_time.h"
#include "bind/time_window.h"

/* The units, each with its names; those from WEEK on also suit trunc. */
typedef enum Unit {
    MICROSECOND,
    MILLISECOND,
    SECOND,
    MINUTE,
    HOUR,
    DAY,
    WEEK,
    MONTH,
    QUARTER,
    YEAR,
    NO_UNIT
} Unit;

static Unit truncation_unit(Bytes name)
{
    static const char *const names[] = { "microsecond", "millisecond", "second", "minute",
                                         "hour",        "day dd",      "week",   "month mon mm",
                                         "quarter",     "year yyyy yy" };
    Unit unit = 0;
    while (unit < NO_UNIT && !is_one_of(name.data, name.length, names[unit]))
        unit++;
    return unit;
}

static int64_t truncate_date(int64_t days, Unit unit)
{
    if (unit == WEEK)
        return days - calendar_weekday(days);
    CivilDate date = calendar_date(days);
    if (unit == MONTH)
        return days - date.day + 1;
    return calendar_days(
        (CivilDate){ date.year, unit == YEAR ? 1 : (date.month - 1) / 3 * 3 + 1, 1 });
}

static int64_t truncate_timestamp(int64_t instant, Unit unit, GTimeZone *zone)
{
    static const int64_t sizes[] = {
        1, MICROS_PER_MILLI, MICROS_PER_SECOND, MICROS_PER_MINUTE, MICROS_PER_HOUR, MICROS_PER_DAY
    };
    int64_t local = zone_to_local(zone, instant);
    if (unit <= DAY)
        return timestamp_move(instant, (uint64_t)local - floor_mod(local, sizes[unit]), zone);
    return zone_to_instant(zone, (uint64_t)truncate_date(floor_div(local, MICROS_PER_DAY), unit) *
                                     MICROS_PER_DAY);
}

static void truncate_batch(KernelCall *call)
{
    bool dates = call->expr->type->kind == T_DATE;
    int names = dates ? 1 : 0;
    bool constant = kernel_constant(call, names);
    Unit unit = NO_UNIT;
    void *out = kernel_fill(call);
    EACH_VALID_ROW (row, call) {
        if (!constant || unit == NO_UNIT)
            unit = truncation_unit(kernel_bytes(call, names, row));
        if (unit == NO_UNIT || (dates && unit < WEEK))
            column_set_null(call->result, row);
        else if (dates)
            ((int32_t *)out)[row] = truncate_date(ARG(int32_t, call, 0, row), unit);
        else
            ((int64_t *)out)[row] =
                truncate_timestamp(ARG(int64_t, call, 1, row), unit, call->zone);
    }
}

/* Of the month if the variant says so, else of the day of the week. */
static void name_batch(KernelCall *call)
{
    Text *names = kernel_fill(call);
    EACH_VALID_ROW (row, call) {
        int32_t days = ARG(int32_t, call, 0, row);
        names[row] = text_view(call->expr->function->variant == MONTH
                                   ? calendar_month_name(calendar_date(days).month)
                                   : calendar_weekday_name(calendar_weekday(days)),
                               3);
    }
}

static void next_day_row(KernelCall *call, int64_t row)
{
    Bytes name = kernel_bytes(call, 1, row);
    int64_t days = ARG(int32_t, call, 0, row);
    for (int weekday = 0; weekday < 7; weekday++) {
        const char *full = calendar_weekday_name(weekday);
        if (bytes_is(name, full) || ((name.length == 2 || name.length == 3) &&
                                     g_ascii_strncasecmp(name.data, full, name.length) == 0)) {
            APPEND(int32_t, call->result,
                   days + 1 + floor_mod(weekday - calendar_weekday(days + 1), 7));
            return;
        }
    }
    kernel_reject(call, "ILLEGAL_DAY_OF_WEEK", "'%.*s' is no day of the week", BYTES_ARGS(name));
}

static Expr *resolve_clock_field(Binder *binder, Expr *call, Error *err)
{
    call->args.items[0] = wall_clock(binder, call->args.items[0], err);
    return call->args.items[0] ? call : NULL;
}

static void interval_field_row(KernelCall *call, int64_t row)
{
    IntervalUnit unit = ARG(int32_t, call, 1, row);
    int64_t value;
    if (call->args->type->kind == T_CALENDAR) {
        CalendarInterval parts = calendar_interval_at(call->args, row);
        if (unit == UNIT_DAY)
            return column_append_integer(call->result, parts.days + parts.micros / MICROS_PER_DAY);
        value = unit < UNIT_DAY ? parts.months : parts.micros;
    } else {
        value = column_integer(call->args, row);
    }
    if (unit != UNIT_YEAR && unit != UNIT_DAY)
        value %= interval_unit_size(unit - 1);
    column_append_integer(call->result,
                          unit == UNIT_SECOND ? value : value / interval_unit_size(unit));
}

static void seconds_row(KernelCall *call, int64_t row)
{
    APPEND(int32_t, call->result, floor_mod(ARG(int64_t, call, 0, row), MICROS_PER_MINUTE));
}

/* The first six stand in the order of IntervalUnit. */
static const struct {
    const char *names, *function;
} fields[] = {
    { "year y years yr yrs", "year" },
    { "month mon mons months", "month" },
    { "day d days", "day" },
    { "hour h hours hr hrs", "hour" },
    { "minute m min mins minutes", "minute" },
    { "second s sec seconds secs" },
    { "yearofweek", "yearofweek" },
    { "quarter qtr", "quarter" },
    { "week w weeks", "weekofyear" },
    { "dayofweek dow", "dayofweek" },
    { "dayofweek_iso dow_iso", "dayofweek_iso" },
    { "doy", "dayofyear" },
};

static Expr *extract_from_interval(Arena *arena, Expr *source, IntervalUnit unit)
{
    static const Function row = { "extract", .row = interval_field_row };
    const Type *type = unit == UNIT_SECOND
                           ? type_decimal(arena, 8, 6)
                           : type_of(unit == UNIT_YEAR || unit == UNIT_DAY ? T_INT : T_BYTE);
    return APPLY(arena, &row, type, source, expr_integer(arena, type_of(T_INT), unit));
}

static Expr *resolve_extract(Binder *binder, Expr *call, Error *err)
{
    static const Function seconds = { "extract", .row = seconds_row };
    Arena *arena = binder->arena;
    const char *name = literal_text(call->args.items[0]);
    if (!name)
        return expr_null(arena, type_of(T_DOUBLE));
    Expr *source = call->args.items[1];
    size_t field = 0;
    while (field < G_N_ELEMENTS(fields) && !is_one_of(name, strlen(name), fields[field].names))
        field++;
    bool is_calendar = source->type->kind == T_CALENDAR;
    bool interval = is_calendar || type_is_interval(source->type);
    if (interval
            ? field < source->type->from || field > (is_calendar ? UNIT_SECOND : source->type->to)
            : field == G_N_ELEMENTS(fields))
        return fail(err, "INVALID_EXTRACT_FIELD", call->span, "a value of type %s has no field %s",
                    type_sql(arena, source->type), name_quote(arena, name));
    if (interval)
        return extract_from_interval(arena, source, field);
    if (fields[field].function)
        return FUNCTION(binder, err, fields[field].function, source);
    if (!function_coerce_arg(binder, call, 1, ANY_TIMESTAMP, err) ||
        !(source = wall_clock(binder, call->args.items[1], err)))
        return NULL;
    return APPLY(arena, &seconds, type_decimal(arena, 8, 6), source);
}

static Expr *resolve_window_time(Binder *binder, Expr *call, Error *err)
{
    return time_window_last(binder, call->args.items[0], err);
}

const Function datetime_field_functions[] = {
    { "year", "date", "int", .sql = "year($1)", .doc = "The year." },
    { "quarter", "date", "int", .sql = "quarter($1)", .doc = "The quarter, from 1 to 4." },
    { "month", "date", "int", .sql = "month($1)", .doc = "The month, from 1 to 12." },
    { "day dayofmonth", "date", "int", .sql = "day($1)", .doc = "The day of the month." },
    { "dayofyear", "date", "int", .sql = "dayofyear($1)", .doc = "The day of the year." },
    { "weekofyear", "date", "int", .sql = "week($1)", .doc = "The ISO week." },
    { "yearofweek", "date", "int", FN_HIDDEN, .sql = "isoyear($1)" },
    { "dayofweek", "date", "int", .sql = "(dayofweek($1) + 1)",
      .doc = "1 for Sunday to 7 for Saturday." },
    { "dayofweek_iso", "date", "int", FN_HIDDEN, .sql = "isodow($1)" },
    { "weekday", "date", "int", .sql = "(isodow($1) - 1)", .doc = "0 for Monday to 6 for Sunday." },
    { "dayname", "date", "string", .batch = name_batch, .doc = "Mon to Sun." },
    { "monthname", "date", "string", .batch = name_batch, .variant = MONTH, .doc = "Jan to Dec." },
    { "hour", ANY_TIMESTAMP, "int", .resolve = resolve_clock_field, .sql = "hour($1)",
      .doc = "The hour, from 0 to 23." },
    { "minute", ANY_TIMESTAMP, "int", .resolve = resolve_clock_field, .sql = "minute($1)",
      .doc = "The minute." },
    { "second", ANY_TIMESTAMP, "int", .resolve = resolve_clock_field, .sql = "second($1)",
      .doc = "The whole second." },
    { "extract date_part datepart", "const string, any", .resolve = resolve_extract,
      .doc = "A field of a date, a timestamp or an interval, by name." },
    { "trunc", "date, string", "date", .batch = truncate_batch,
      .doc = "The first day of the week, month, quarter or year." },
    { "date_trunc", "string, timestamp", "timestamp", .batch = truncate_batch,
      .doc = "The start of the unit, from MICROSECOND to YEAR." },
    { "window_time", "struct", .resolve = resolve_window_time,
      .doc = "The last instant of a window(...)." },
    { "last_day", "date", "date", .sql = "last_day($1)", .doc = "The last day of the month." },
    { "next_day", "date, string", "date", FN_ANSI, .row = next_day_row,
      .doc = "The first later date that is that day of the week." },
    { 0 },
};
