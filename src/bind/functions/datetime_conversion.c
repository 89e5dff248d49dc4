/* Dates and timestamps from and to text, numbers, fields, other zones and the clock. */
#include "base/datetime_pattern.h"
#include "base/decimal.h"
#include "bind/coerce.h"
#include "bind/functions/local_time.h"
#include "bind/functions/words.h"

#include <math.h>

#define DEFAULT_PATTERN "'yyyy-MM-dd HH:mm:ss'"
#define TEXT_OR_TIME "string|date|" ANY_TIMESTAMP

static void *compile_for_parsing(Arena *arena, Bytes text, Error *err)
{
    return (void *)pattern_compile(arena, text.data, PATTERN_PARSE, err);
}

static void *compile_for_printing(Arena *arena, Bytes text, Error *err)
{
    return (void *)pattern_compile(arena, text.data, PATTERN_FORMAT, err);
}

static void parse_row(KernelCall *call, int64_t row)
{
    const DatetimePattern *pattern = kernel_compiled(call, 1, row, compile_for_parsing);
    if (!pattern)
        return;
    Bytes text = kernel_bytes(call, 0, row);
    int64_t time;
    if (call->expr->type->kind == T_TIMESTAMP_NTZ
            ? pattern_parse_ntz(pattern, text.data, text.length, true, &time)
            : pattern_parse_timestamp(pattern, text.data, text.length, call->zone, &time))
        APPEND(int64_t, call->result, time);
    else
        kernel_reject(call, "CANNOT_PARSE_TIMESTAMP",
                      "'%.*s' is no valid time of the pattern '%.*s'; try_to_timestamp and "
                      "try_to_date give NULL instead",
                      BYTES_ARGS(text), BYTES_ARGS(kernel_bytes(call, 1, row)));
}

/* Only text is read by the pattern; the rest is a cast. */
static Expr *convert(Binder *binder, const Expr *call, TypeKind kind, Error *err)
{
    static const Function parse = { "to_timestamp", .flags = FN_ANSI | FN_RAISES,
                                    .row = parse_row };
    CastMode mode = call->function->flags & FN_TRY ? CAST_TRY : call->cast_mode;
    Expr *value = call->args.items[0];
    if (call->args.len == 2 && type_is_numeric(value->type))
        return function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                                 "a pattern is for text, not for a number");
    if (call->args.len == 2 && value->type->kind == T_STRING) {
        value = function_apply(binder->arena, &parse, type_of(kind == T_DATE ? T_TIMESTAMP : kind),
                               call->args);
        value->cast_mode = mode;
        value->span = call->span;
        value = function_check_pattern(value, 1, compile_for_parsing, err);
    }
    return cast_to(binder, value, type_of(kind), mode, err);
}

static Expr *resolve_conversion(Binder *binder, Expr *call, Error *err)
{
    return convert(binder, call, call->type->kind, err);
}

/* Unlike unix_seconds, this rounds towards zero. */
static Expr *resolve_unix_timestamp(Binder *binder, Expr *call, Error *err)
{
    static const Function seconds = { "unix_timestamp", .sql = "(epoch_us($1) // 1000000)" };
    Expr *time = !call->args.len ? function_call(binder, "now", call->args, err)
                 : call->args.items[0]->type->kind == T_TIMESTAMP_NTZ
                     ? call->args.items[0]
                     : convert(binder, call, T_TIMESTAMP, err);
    return time ? APPLY(binder->arena, &seconds, call->type, time) : NULL;
}

static void format_row(KernelCall *call, int64_t row)
{
    const DatetimePattern *pattern = kernel_compiled(call, 1, row, compile_for_printing);
    if (!pattern)
        return;
    pattern_format(call->buffer, pattern, ARG(int64_t, call, 0, row), call->zone);
    kernel_append_buffer(call);
}

static Expr *resolve_format([[maybe_unused]] Binder *binder, Expr *call, Error *err)
{
    return function_check_pattern(call, 1, compile_for_printing, err);
}

static Expr *resolve_from_unixtime(Binder *binder, Expr *call, Error *err)
{
    return FUNCTION(binder, err, "date_format",
                    FUNCTION(binder, err, "timestamp_seconds", call->args.items[0]),
                    call->args.items[1]);
}

/* The variant of these is the size of their unit, in microseconds. */
static void to_epoch_batch(KernelCall *call)
{
    int64_t *out = kernel_fill(call), unit = call->expr->function->variant;
    for (int64_t row = 0; row < call->rows; row++)
        out[row] = floor_div(ARG(int64_t, call, 0, row), unit);
}

static void from_epoch_row(KernelCall *call, int64_t row)
{
    const Column *count = call->args;
    int64_t unit = call->expr->function->variant;
    if (type_is_integral(count->type)) {
        kernel_append_time(call, column_integer(count, row) * unit);
    } else if (count->type->kind == T_DECIMAL) {
        Int128 down, up;
        if (!decimal_round(decimal_at(count, row), 6, ROUND_FLOOR, &down) ||
            !decimal_round(decimal_at(count, row), 6, ROUND_CEILING, &up))
            kernel_reject_overflow(call);
        else if (down != up)
            kernel_fail(call, "DATETIME_OVERFLOW", "a timestamp has at most six decimal places");
        else
            kernel_append_time(call, down);
    } else if (isfinite(column_real(count, row))) {
        double micros = column_real(count, row) * unit;
        kernel_append_time(call, (Int128)CLAMP(micros, -1e30, 1e30));
    }
}

static void from_epoch_batch(KernelCall *call)
{
    if (!type_is_integral(call->args->type) || !words_multiply(call, call->expr->function->variant))
        kernel_run_rows(call);
}

/* Spark converts no argument of these. */
static Expr *resolve_epoch(Binder *binder, Expr *call, Error *err)
{
    const Type *type = call->args.items[0]->type;
    const char *wanted = call->type->kind == T_LONG                     ? "timestamp"
                         : call->function->variant == MICROS_PER_SECOND ? "numeric"
                                                                        : "integral";
    if (type->kind == T_STRING || (type->kind >= T_DATE && type->kind != T_TIMESTAMP)) {
        function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                          "its argument must be %s, not %s", wanted,
                          type_name(binder->arena, type));
        return error_hint(err, "Cast it.");
    }
    return function_coerce_arg(binder, call, 0, wanted, err) ? call : NULL;
}

static GTimeZone *zone_argument(KernelCall *call, int arg, int64_t row)
{
    Bytes id = kernel_bytes(call, arg, row);
    GTimeZone *zone = zone_find(id.data, id.length);
    return zone || call->lenient ? zone : zone_require(id.data, id.length, NOWHERE, &call->error);
}

enum { TO_UTC, FROM_UTC };

static void shift_zone_row(KernelCall *call, int64_t row)
{
    GTimeZone *zone = zone_argument(call, 1, row);
    int64_t time = ARG(int64_t, call, 0, row);
    APPEND(int64_t, call->result,
           call->expr->function->variant == FROM_UTC ? zone_to_local(zone, time)
                                                     : zone_to_instant(zone, time));
}

static void convert_timezone_row(KernelCall *call, int64_t row)
{
    int last = call->arg_count - 1;
    GTimeZone *from = last == 2 ? zone_argument(call, 0, row) : call->zone;
    APPEND(int64_t, call->result,
           zone_to_local(zone_argument(call, last - 1, row),
                         zone_to_instant(from, ARG(int64_t, call, last, row))));
}

static CivilDate date_arguments(const KernelCall *call, int64_t row)
{
    return (CivilDate){ ARG(int32_t, call, 0, row), ARG(int32_t, call, 1, row),
                        ARG(int32_t, call, 2, row) };
}

static void make_date_row(KernelCall *call, int64_t row)
{
    CivilDate date = date_arguments(call, row);
    if (calendar_is_valid(date))
        kernel_append_time(call, calendar_days(date));
    else
        kernel_reject(call, "DATETIME_FIELD_OUT_OF_BOUNDS", "there is no date %d-%02d-%02d",
                      date.year, date.month, date.day);
}

static void make_timestamp_row(KernelCall *call, int64_t row)
{
    enum { HOUR = 3, MINUTE, SECONDS, ZONE };
    CivilTime civil = { date_arguments(call, row), ARG(int32_t, call, HOUR, row),
                        ARG(int32_t, call, MINUTE, row) };
    int64_t micros = ARG(int64_t, call, SECONDS, row), instant;
    WrittenTime time = { 0 };
    GTimeZone *zone = kernel_zone(call, call->expr->type);
    if (call->arg_count > ZONE && !(zone = zone_argument(call, ZONE, row)))
        return;
    /* The 60th second is the start of the next minute. */
    if (micros >= 0 && micros <= MICROS_PER_MINUTE && calendar_micros(civil, &time.local) &&
        !__builtin_add_overflow(time.local, micros, &time.local) &&
        written_time_instant(&time, zone, &instant))
        APPEND(int64_t, call->result, instant);
    else
        kernel_reject(call,
                      micros > MICROS_PER_MINUTE && micros < MICROS_PER_MINUTE + MICROS_PER_SECOND
                          ? "INVALID_FRACTION_OF_SECOND"
                          : "DATETIME_FIELD_OUT_OF_BOUNDS",
                      "there is no time %d-%02d-%02d %02d:%02d:%02g", civil.date.year,
                      civil.date.month, civil.date.day, civil.hour, civil.minute,
                      (double)micros / MICROS_PER_SECOND);
}

static Expr *time_literal(Binder *binder, const Type *type, int64_t instant)
{
    GTimeZone *zone = binder->session->zone;
    return expr_integer(binder->arena, type,
                        type->kind == T_DATE            ? timestamp_to_date(instant, zone)
                        : type->kind == T_TIMESTAMP_NTZ ? zone_to_local(zone, instant)
                                                        : instant);
}

static Expr *resolve_clock(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    call->args = VEC_OF(binder->arena, Exprs, time_literal(binder, call->type, binder->now));
    return call;
}

static Expr *resolve_current_timezone(Binder *binder, [[maybe_unused]] Expr *call,
                                      [[maybe_unused]] Error *err)
{
    const char *written = options_get(binder->session->conf, "spark.sql.session.timeZone");
    return expr_string(binder->arena, written ? written : zone_id(binder->session->zone));
}

Expr *temporal_literal(Binder *binder, Expr *call, Error *err)
{
    static const Function clock = { "now", .flags = FN_CLOCK, .sql = "$1" };
    const Value *text = &call->args.items[0]->value;
    GTimeZone *zone = binder->session->zone;
    const Type *type = call->type;
    int32_t days;
    int64_t time;
    if (type->kind == T_DATE && date_parse(text->text, text->length, &days))
        return expr_integer(binder->arena, type, days);
    if (type->kind == T_TIMESTAMP ? timestamp_parse(text->text, text->length, zone, &time)
                                  : type->kind == T_TIMESTAMP_NTZ &&
                                        timestamp_ntz_parse(text->text, text->length, true, &time))
        return expr_integer(binder->arena, type, time);
    if (timestamp_parse_special(text->text, text->length, zone, binder->now, &time))
        return time ? APPLY(binder->arena, &clock, type, time_literal(binder, type, time))
                    : expr_integer(binder->arena, type, 0);
    fail(err, "INVALID_TYPED_LITERAL", call->span, "'%s' is not a valid %s", text->text,
         type_sql(binder->arena, type));
    return error_hint(err, "Write it as %s.",
                      type->kind == T_DATE ? "2024-01-31" : "2024-01-31 23:59:00");
}

#define TIME_FIELDS "int, int, int, int, int, decimal(16,6)"

const Function datetime_functions[] = {
    { "to_date", TEXT_OR_TIME ", string?", "date", .resolve = resolve_conversion,
      .doc = "A date from text, by a pattern or as a cast reads it." },
    { "try_to_date", TEXT_OR_TIME ", string?", "date", FN_TRY, resolve_conversion,
      .doc = "to_date, with NULL for text that is not valid." },
    { "to_timestamp", TEXT_OR_TIME "|numeric, string?", "timestamp", .resolve = resolve_conversion,
      .doc = "A timestamp from text, by a pattern or as a cast reads it." },
    { "try_to_timestamp", TEXT_OR_TIME "|numeric, string?", "timestamp", FN_TRY, resolve_conversion,
      .doc = "to_timestamp, with NULL for text that is not valid." },
    { "to_timestamp_ltz", TEXT_OR_TIME "|numeric, string?", "timestamp",
      .resolve = resolve_conversion, .doc = "The same as to_timestamp." },
    { "to_timestamp_ntz", TEXT_OR_TIME ", string?", "timestamp_ntz", .resolve = resolve_conversion,
      .doc = "to_timestamp, for a time without a zone." },
    { "unix_timestamp to_unix_timestamp", TEXT_OR_TIME "!, string!=" DEFAULT_PATTERN, "bigint",
      .resolve = resolve_unix_timestamp,
      .doc = "Seconds since 1970 of a time, of text or of now." },
    { "unix_timestamp", "", "bigint", .resolve = resolve_unix_timestamp },
    { "date_format", "timestamp, string", "string", FN_RAISES, resolve_format, .row = format_row,
      .doc = "A time as text, by a pattern." },
    { "from_unixtime", "bigint, string=" DEFAULT_PATTERN, .resolve = resolve_from_unixtime,
      .doc = "Seconds since 1970 as text, by a pattern." },
    { "unix_date", "date!", "int", .sql = "($1 - DATE '1970-01-01')", .doc = "Days since 1970." },
    { "date_from_unix_date", "int", "date", .sql = "(DATE '1970-01-01' + $1)",
      .doc = "The date that many days after 1970 began." },
    { "unix_seconds", "any", "bigint", .resolve = resolve_epoch, .batch = to_epoch_batch,
      .variant = MICROS_PER_SECOND, .doc = "Seconds since 1970." },
    { "unix_millis", "any", "bigint", .resolve = resolve_epoch, .batch = to_epoch_batch,
      .variant = MICROS_PER_MILLI, .doc = "Milliseconds since 1970." },
    { "unix_micros", "any", "bigint", .resolve = resolve_epoch, .sql = "epoch_us($1)",
      .doc = "Microseconds since 1970." },
    { "timestamp_seconds", "any", "timestamp", FN_RAISES, resolve_epoch, .row = from_epoch_row,
      .batch = from_epoch_batch, .variant = MICROS_PER_SECOND,
      .doc = "The time that many seconds after 1970 began." },
    { "timestamp_millis", "any", "timestamp", FN_RAISES, resolve_epoch, .row = from_epoch_row,
      .batch = from_epoch_batch, .variant = MICROS_PER_MILLI,
      .doc = "The time that many milliseconds after 1970 began." },
    { "timestamp_micros", "any", "timestamp", .resolve = resolve_epoch, .row = from_epoch_row,
      .batch = from_epoch_batch, .variant = 1,
      .doc = "The time that many microseconds after 1970 began." },
    { "from_utc_timestamp", "timestamp, string", "timestamp", FN_RAISES, .row = shift_zone_row,
      .variant = FROM_UTC, .doc = "Moves a time in UTC to what a zone's clocks show." },
    { "to_utc_timestamp", "timestamp, string", "timestamp", FN_RAISES, .row = shift_zone_row,
      .variant = TO_UTC, .doc = "Moves a time on a zone's clocks to UTC." },
    { "convert_timezone", "string, string, timestamp_ntz", "timestamp_ntz", FN_RAISES,
      .row = convert_timezone_row, .doc = "A time on one zone's clocks as another's show it." },
    { "convert_timezone", "string, timestamp_ntz", "timestamp_ntz", FN_RAISES,
      .row = convert_timezone_row },
    { "make_date", "int, int, int", "date", FN_ANSI, .row = make_date_row,
      .doc = "The date of a year, a month and a day." },
    { "make_timestamp make_timestamp_ltz", TIME_FIELDS ", string?", "timestamp", FN_ANSI,
      .row = make_timestamp_row, .doc = "The time of six fields, and maybe a zone." },
    { "try_make_timestamp try_make_timestamp_ltz", TIME_FIELDS ", string?", "timestamp", FN_TRY,
      .row = make_timestamp_row, .doc = "make_timestamp, with NULL if there is no such time." },
    { "make_timestamp try_make_timestamp", "date", "timestamp", .resolve = resolve_conversion },
    { "make_timestamp_ntz", TIME_FIELDS, "timestamp_ntz", FN_ANSI, .row = make_timestamp_row,
      .doc = "The time without a zone of six fields." },
    { "try_make_timestamp_ntz", TIME_FIELDS, "timestamp_ntz", FN_TRY, .row = make_timestamp_row,
      .doc = "make_timestamp_ntz, with NULL if there is no such time." },
    { "current_timestamp now getdate", "", "timestamp", FN_CLOCK, resolve_clock, .sql = "$1",
      .doc = "When the statement or batch began." },
    { "localtimestamp", "", "timestamp_ntz", FN_CLOCK, resolve_clock, .sql = "$1",
      .doc = "current_timestamp on the session's clocks." },
    { "current_date curdate", "", "date", FN_CLOCK, resolve_clock, .sql = "$1",
      .doc = "The date of current_timestamp." },
    { "current_timezone", "", .resolve = resolve_current_timezone, .doc = "The session's zone." },
    { 0 },
};
