/* pgwire/encode.c: writes each type's values as PostgreSQL does. */
#include "pgwire/encode.h"

#include "base/datetime.h"
#include "base/decimal.h"
#include "base/interval.h"
#include "base/json_text.h"
#include "pgwire/types.h"
#include "pgwire/wire.h"

enum { SHORT_MAX = 96 };

/* Writes a value of at most SHORT_MAX bytes, and gives its end. */
typedef char *ShortWriter(char *to, const Column *column, int64_t row, GTimeZone *zone);
#define SHORT_WRITER(name)                                                                         \
    static char *name(char *to, const Column *column, int64_t row, [[maybe_unused]] GTimeZone *zone)

typedef struct Writer {
    ShortWriter *write; /* NULL for values of any length */
    bool binary;
} Writer;

struct Encoder {
    GTimeZone *zone;
    Writer *writers;
    GString *scratch;
    bool has_copied;
};

static inline char *two_digits(char *to, unsigned value)
{
    to[0] = '0' + value / 10;
    to[1] = '0' + value % 10;
    return to + 2;
}

SHORT_WRITER(boolean_text)
{
    *to = VALUES(bool, column)[row] ? 't' : 'f';
    return to + 1;
}

SHORT_WRITER(integer_text)
{
    return to + number_format_long(to, column_integer(column, row));
}

SHORT_WRITER(decimal_text)
{
    return to + decimal_format(to, decimal_at(column, row));
}

SHORT_WRITER(real_text)
{
    bool single = column->type->kind == T_FLOAT;
    double value = column_real(column, row);
    if (!isfinite(value))
        return to + number_format_double(to, value);
    if (signbit(value))
        *to++ = '-';
    Digits found = number_digits(fabs(value), single);
    char digits[NUMBER_TEXT_MAX];
    int count = number_format_long(digits, found.digits);
    int magnitude = found.digits ? count + found.exponent - 1 : 0;
    bool scientific = magnitude < -4 || magnitude >= (single ? 6 : 15);
    int whole = scientific ? 1 : magnitude + 1; /* digits before the point */
    for (int i = MIN(whole - 1, 0); i < MAX(count, whole); i++) {
        if (i == whole)
            *to++ = '.';
        *to++ = i >= 0 && i < count ? digits[i] : '0';
    }
    return scientific ? to + g_snprintf(to, NUMBER_TEXT_MAX, "e%+03d", magnitude) : to;
}

/* The year before 1 is 1 BC, which the caller says. */
static inline char *write_date(char *to, CivilDate date)
{
    unsigned year = date.year > 0 ? date.year : 1 - date.year;
    to = year < 10000 ? two_digits(two_digits(to, year / 100), year % 100)
                      : to + number_format_long(to, year);
    *to = to[3] = '-';
    two_digits(to + 1, date.month);
    return two_digits(to + 4, date.day);
}

/* What follows the hours of a time: :mm:ss and any fraction. */
static inline char *write_minutes(char *to, uint32_t micros)
{
    unsigned seconds = micros / MICROS_PER_SECOND, fraction = micros % MICROS_PER_SECOND;
    *to = to[3] = ':';
    two_digits(to + 1, seconds / 60);
    to = two_digits(to + 4, seconds % 60);
    if (!fraction)
        return to;
    *to++ = '.';
    to = two_digits(two_digits(two_digits(to, fraction / 10000), fraction / 100 % 100),
                    fraction % 100);
    while (to[-1] == '0')
        to--;
    return to;
}

SHORT_WRITER(date_text)
{
    CivilDate date = calendar_date(VALUES(int32_t, column)[row]);
    to = write_date(to, date);
    return date.year > 0 ? to : stpcpy(to, " BC");
}

SHORT_WRITER(timestamp_text)
{
    bool is_instant = column->type->kind == T_TIMESTAMP;
    int64_t value = VALUES(int64_t, column)[row];
    int offset = is_instant && !zone_is_utc(zone) ? zone_offset(zone, value) : 0;
    int64_t local = value + offset * (uint64_t)MICROS_PER_SECOND;
    uint64_t time = floor_mod(local, MICROS_PER_DAY);
    CivilDate date = calendar_date(floor_div(local, MICROS_PER_DAY));
    to = write_date(to, date);
    *to++ = ' ';
    to = write_minutes(two_digits(to, time / MICROS_PER_HOUR), time % MICROS_PER_HOUR);
    if (offset % 3600) {
        to += offset_format(to, offset, ':');
    } else if (is_instant) {
        *to++ = offset < 0 ? '-' : '+';
        to = two_digits(to, abs(offset) / 3600);
    }
    return date.year > 0 ? to : stpcpy(to, " BC");
}

static CalendarInterval interval_at(const Column *column, int64_t row)
{
    if (column->type->kind == T_CALENDAR)
        return calendar_interval_at(column, row);
    int64_t value = column_integer(column, row);
    return column->type->kind == T_YEAR_MONTH
               ? (CalendarInterval){ .months = value }
               : (CalendarInterval){ .days = value / MICROS_PER_DAY,
                                     .micros = value % MICROS_PER_DAY };
}

SHORT_WRITER(interval_text)
{
    static const char *const units[] = { "year", "mon", "day" };
    CalendarInterval interval = interval_at(column, row);
    const int amounts[] = { interval.months / 12, interval.months % 12, interval.days };
    char *start = to;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (amounts[i])
            to += g_snprintf(to, SHORT_MAX, "%d %s%s ", amounts[i], units[i],
                             amounts[i] == 1 ? "" : "s");
    if (!interval.micros && to > start)
        return to - 1;
    uint64_t micros = interval.micros < 0 ? -(uint64_t)interval.micros : (uint64_t)interval.micros;
    to += g_snprintf(to, SHORT_MAX, "%s%02" G_GUINT64_FORMAT, interval.micros < 0 ? "-" : "",
                     micros / MICROS_PER_HOUR);
    return write_minutes(to, micros % MICROS_PER_HOUR);
}

#define BINARY_WRITER(name, T, size, less)                                                         \
    SHORT_WRITER(name)                                                                             \
    {                                                                                              \
        T value;                                                                                   \
        memcpy(&value, (char *)column->values + row * sizeof value, sizeof value);                 \
        return store_integer(to, (uint64_t)value - (less), size);                                  \
    }
BINARY_WRITER(boolean_binary, bool, 1, 0)
BINARY_WRITER(byte_binary, int8_t, 2, 0)
BINARY_WRITER(two_bytes, int16_t, 2, 0)
BINARY_WRITER(four_bytes, int32_t, 4, 0)
BINARY_WRITER(eight_bytes, int64_t, 8, 0)
BINARY_WRITER(date_binary, int32_t, 4, POSTGRES_EPOCH_DAYS)
BINARY_WRITER(timestamp_binary, int64_t, 8, POSTGRES_EPOCH_MICROS)

SHORT_WRITER(interval_binary)
{
    CalendarInterval interval = interval_at(column, row);
    return store_integer(store_integer(store_integer(to, interval.micros, 8), interval.days, 4),
                         interval.months, 4);
}

/* Divides, and gives the remainder. */
static inline int take_digits(UInt128 *value, unsigned unit)
{
    UInt128 before = *value;
    *value = before >> 64 ? before / unit : (uint64_t)before / unit;
    return before - *value * unit;
}

SHORT_WRITER(decimal_binary)
{
    Decimal value = decimal_at(column, row);
    UInt128 rest = value.unscaled < 0 ? -value.unscaled : value.unscaled;
    int groups[DECIMAL_MAX_PRECISION / NUMERIC_GROUP + 3], count = 0, first = 0;
    int odd = value.scale % NUMERIC_GROUP;
    if (odd && rest)
        groups[count++] =
            take_digits(&rest, decimal_powers[odd]) * (int)decimal_powers[NUMERIC_GROUP - odd];
    while (rest)
        groups[count++] = take_digits(&rest, 10000);
    while (first < count && !groups[first])
        first++;
    int weight = count ? count - 1 - (value.scale + NUMERIC_GROUP - 1) / NUMERIC_GROUP : 0;
    to = store_integer(store_integer(to, count - first, 2), weight, 2);
    to = store_integer(store_integer(to, value.unscaled < 0 ? NUMERIC_NEGATIVE : 0, 2), value.scale,
                       2);
    while (count > first)
        to = store_integer(to, groups[--count], 2);
    return to;
}

static Writer writer_for(const Type *type, bool binary)
{
    static ShortWriter *const writers[T_KIND_COUNT][2] = {
        [T_BOOLEAN] = { boolean_text, boolean_binary },
        [T_BYTE] = { integer_text, byte_binary },
        [T_SHORT] = { integer_text, two_bytes },
        [T_INT] = { integer_text, four_bytes },
        [T_LONG] = { integer_text, eight_bytes },
        [T_DECIMAL] = { decimal_text, decimal_binary },
        [T_FLOAT] = { real_text, four_bytes },
        [T_DOUBLE] = { real_text, eight_bytes },
        [T_DATE] = { date_text, date_binary },
        [T_TIMESTAMP_NTZ] = { timestamp_text, timestamp_binary },
        [T_TIMESTAMP] = { timestamp_text, timestamp_binary },
        [T_YEAR_MONTH] = { interval_text, interval_binary },
        [T_DAY_TIME] = { interval_text, interval_binary },
        [T_CALENDAR] = { interval_text, interval_binary },
    };
    return (Writer){ writers[type->kind][binary], binary };
}

static void put_long_value(GString *out, const Column *column, int64_t row, bool binary,
                           GTimeZone *zone);

/* With its length before it. */
static inline void put_value(GString *out, Writer writer, const Column *column, int64_t row,
                             GTimeZone *zone)
{
    size_t start = out->len;
    char *to = put_room(out, 4 + SHORT_MAX) + 4;
    int64_t length;
    if (column_is_null(column, row)) {
        put_integer(out, -1, 4);
        return;
    }
    if (writer.write) {
        length = writer.write(to, column, row, zone) - to;
    } else if (column->type->kind == T_STRING) {
        const Text *text = &VALUES(Text, column)[row];
        length = text->length;
        if (length <= TEXT_INLINE)
            memcpy(to, text->bytes, TEXT_INLINE);
        else
            memcpy(put_room(out, 4 + length) + 4, text->pointer, length);
    } else {
        out->len += 4;
        put_long_value(out, column, row, writer.binary, zone);
        length = out->len - start - 4;
    }
    store_integer(out->str + start, length, 4);
    out->len = start + 4 + length;
}

static void put_binary_array(GString *out, const Column *elements, Slice slice, GTimeZone *zone)
{
    bool has_null = false;
    for (uint64_t i = 0; i < slice.length; i++)
        has_null |= column_is_null(elements, slice.offset + i);
    put_integer(out, slice.length > 0, 4);
    put_integer(out, has_null, 4);
    put_integer(out, pg_oid_of(elements->type), 4);
    if (slice.length)
        put_integer(out, slice.length << 32 | 1, 8); /* and the first index */
    for (uint64_t i = 0; i < slice.length; i++)
        put_value(out, writer_for(elements->type, true), elements, slice.offset + i, zone);
}

static bool has_any_of(const char *text, size_t length, const char *bytes)
{
    for (; *bytes; bytes++)
        if (memchr(text, *bytes, length))
            return true;
    return false;
}

static void put_quoted(GString *out, const char *text, size_t length, char escape)
{
    g_string_append_c(out, '"');
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"' || text[i] == escape)
            g_string_append_c(out, escape);
        g_string_append_c(out, text[i]);
    }
    g_string_append_c(out, '"');
}

static void put_text_array(GString *out, const Column *elements, Slice slice, GTimeZone *zone)
{
    g_autoptr(GString) value = g_string_new(NULL);
    g_string_append_c(out, '{');
    for (uint64_t i = 0; i < slice.length; i++) {
        if (i)
            g_string_append_c(out, ',');
        put_value(g_string_truncate(value, 0), writer_for(elements->type, false), elements,
                  slice.offset + i, zone);
        const char *text = value->str + 4;
        size_t length = value->len - 4;
        if (column_is_null(elements, slice.offset + i))
            g_string_append(out, "NULL");
        else if (!length || has_any_of(text, length, "{},\"\\ \t\r\n\v\f") ||
                 (length == 4 && g_ascii_strncasecmp(text, "null", 4) == 0))
            put_quoted(out, text, length, '\\');
        else
            g_string_append_len(out, text, length);
    }
    g_string_append_c(out, '}');
}

static void put_bytes(GString *out, const Text *text, bool binary)
{
    static const char digits[] = "0123456789abcdef";
    const char *bytes = text_data(text);
    if (binary) {
        g_string_append_len(out, bytes, text->length);
        return;
    }
    char *to = stpcpy(put_room(out, 2 + 2 * (size_t)text->length), "\\x");
    for (uint32_t i = 0; i < text->length; i++) {
        *to++ = digits[(uint8_t)bytes[i] >> 4];
        *to++ = digits[bytes[i] & 15];
    }
    out->len = to - out->str;
}

static void put_long_value(GString *out, const Column *column, int64_t row, bool binary,
                           GTimeZone *zone)
{
    if (column->type->kind == T_BINARY)
        put_bytes(out, &VALUES(Text, column)[row], binary);
    else if (pg_is_array(column->type))
        (binary ? put_binary_array : put_text_array)(out, column->children,
                                                     VALUES(Slice, column)[row], zone);
    else
        json_append_value(out, column, row,
                          &(JsonStyle){ zone, .keep_nulls = true, .microseconds = true });
}

Encoder *encoder_new(Arena *arena, const Type *schema, Formats formats, GTimeZone *zone)
{
    Writer *writers = NEW_ARRAY(arena, Writer, schema->fields.len);
    for (int i = 0; i < schema->fields.len; i++)
        writers[i] = writer_for(schema->fields.items[i].type, formats_binary(formats, i));
    return NEW(arena, Encoder, zone, writers, arena_string(arena));
}

void encode_description(GString *out, const Type *schema, Formats formats)
{
    size_t start = put_begin(out, 'T');
    put_integer(out, schema->fields.len, 2);
    EACH (field, schema->fields) {
        int oid = pg_oid_of(field->type);
        g_autofree char *name = g_utf8_make_valid(field->name, -1); /* it may spell out bytes */
        put_string(out, name);
        put_integer(out, 0, 6); /* the table and column that it comes from */
        put_integer(out, oid, 4);
        put_integer(out, pg_is_array(field->type) ? -1 : pg_type_find(oid)->size, 2);
        put_integer(out, pg_modifier_of(field->type), 4);
        put_integer(out, formats_binary(formats, field - schema->fields.items), 2);
    }
    put_end(out, start);
}

static void put_tuple(GString *out, const Encoder *encoder, const Batch *batch, int64_t row)
{
    put_integer(out, batch->width, 2);
    for (int i = 0; i < batch->width; i++)
        put_value(out, encoder->writers[i], &batch->columns[i], row, encoder->zone);
}

void encode_row(GString *out, const Encoder *encoder, const Batch *batch, int64_t row)
{
    size_t start = put_begin(out, 'D');
    put_tuple(out, encoder, batch, row);
    put_end(out, start);
}

static void put_copied_text(GString *out, const CopyFormat *format, const char *text, size_t length)
{
    static const char special[] = "\b\f\n\r\t\v", letters[] = "bfnrtv";
    if (format->kind == COPY_CSV) {
        if (has_any_of(text, length, (char[]){ '"', '\r', '\n', format->delimiter, 0 }) ||
            (length == strlen(format->null) && memcmp(text, format->null, length) == 0) ||
            (length == 2 && memcmp(text, "\\.", 2) == 0))
            put_quoted(out, text, length, '"');
        else
            g_string_append_len(out, text, length);
        return;
    }
    for (size_t i = 0; i < length; i++) {
        const char *found = text[i] > 0 && text[i] < ' ' ? strchr(special, text[i]) : NULL;
        if (found || text[i] == '\\' || text[i] == format->delimiter)
            g_string_append_c(out, '\\');
        g_string_append_c(out, found ? letters[found - special] : text[i]);
    }
}

void encode_copy_begin(GString *out, const Type *schema, const CopyFormat *format)
{
    bool binary = format->kind == COPY_BINARY;
    size_t start = put_begin(out, 'H');
    put_integer(out, binary, 1);
    put_integer(out, schema->fields.len, 2);
    for (int i = 0; i < schema->fields.len; i++)
        put_integer(out, binary, 2);
    put_end(out, start);
    if (binary || !format->header)
        return;
    start = put_begin(out, 'd');
    EACH (field, schema->fields) {
        put_copied_text(out, format, field->name, strlen(field->name));
        g_string_append_c(out, field == &LAST(schema->fields) ? '\n' : format->delimiter);
    }
    put_end(out, start);
}

/* Clients expect the binary format's header in the message of the first row. */
static size_t begin_copy_data(GString *out, Encoder *encoder, const CopyFormat *format)
{
    size_t start = put_begin(out, 'd');
    if (format->kind == COPY_BINARY && !encoder->has_copied) {
        put_string(out, "PGCOPY\n\377\r\n");
        put_integer(out, 0, 8); /* no flags, and no extension */
    }
    encoder->has_copied = true;
    return start;
}

void encode_copy_row(GString *out, Encoder *encoder, const CopyFormat *format, const Batch *batch,
                     int64_t row)
{
    size_t start = begin_copy_data(out, encoder, format);
    if (format->kind == COPY_BINARY)
        put_tuple(out, encoder, batch, row);
    for (int i = 0; i < batch->width && format->kind != COPY_BINARY; i++) {
        GString *value = g_string_truncate(encoder->scratch, 0);
        put_value(value, encoder->writers[i], &batch->columns[i], row, encoder->zone);
        if (column_is_null(&batch->columns[i], row))
            g_string_append(out, format->null);
        else
            put_copied_text(out, format, value->str + 4, value->len - 4);
        g_string_append_c(out, i + 1 < batch->width ? format->delimiter : '\n');
    }
    put_end(out, start);
}

void encode_copy_end(GString *out, Encoder *encoder, const CopyFormat *format)
{
    if (format->kind == COPY_BINARY) {
        size_t start = begin_copy_data(out, encoder, format);
        put_integer(out, -1, 2);
        put_end(out, start);
    }
    put_empty(out, 'c');
}
