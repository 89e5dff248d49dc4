/* The add action for a new file, with statistics that are safe for every reader to prune by. */
#include "delta/add.h"

#include "base/datetime.h"
#include "base/decimal.h"
#include "base/json_text.h"
#include "delta/json.h"
#include "delta/schema.h"

#include <math.h>

enum { PREFIX_CHARACTERS = 32 };

/* 0001-01-01 and 9999-12-31: beyond them, readers do not agree on a date's text. */
enum { FIRST_DAY = -719162, LAST_DAY = 2932896 };

typedef enum Section { MINIMA, MAXIMA, NULL_COUNTS } Section;

/* A short string that is at most the least, or at least the greatest. */
static bool append_text_bound(GString *out, const ParquetBound *bound, Section section)
{
    const char *text = bound->text, *end = text + bound->length, *cut = text;
    for (int i = 0; i < PREFIX_CHARACTERS && cut < end; i++)
        cut = g_utf8_next_char(cut);
    if (cut >= end || section == MINIMA) {
        json_append_string(out, text, MIN(cut, end) - text);
        return true;
    }
    /* Raise the last character that can be raised, staying clear of the surrogates, where the
     * orders of UTF-8 and UTF-16 part. */
    while ((cut = g_utf8_find_prev_char(text, cut))) {
        gunichar last = g_utf8_get_char(cut);
        if (last == 0xd7ff || last == 0xffff || last == 0x10ffff)
            continue;
        g_autoptr(GString) raised = g_string_new_len(text, cut - text);
        g_string_append_unichar(raised, last + 1);
        json_append_string(out, raised->str, raised->len);
        return true;
    }
    return false;
}

/* Readers expect milliseconds, so a bound is rounded outwards. */
static bool append_time_bound(GString *out, const Type *type, int64_t micros, Section section)
{
    int64_t millis = floor_div(micros, 1000) + (section == MAXIMA && micros % 1000);
    int64_t day = floor_div(millis, MICROS_PER_DAY / 1000);
    if (day < FIRST_DAY || day > LAST_DAY)
        return false;
    char text[DATETIME_TEXT_MAX];
    json_append_string(
        out, text, timestamp_format_iso(text, millis * 1000, NULL, 3, type->kind == T_TIMESTAMP));
    return true;
}

/* False if JSON has no safe way to say it. */
static bool append_bound(GString *out, const Type *type, const ParquetBound *bound, Section section)
{
    char text[MAX((int)DATETIME_TEXT_MAX, (int)NUMBER_TEXT_MAX)];
    switch (type->kind) {
    case T_BOOLEAN:
        g_string_append(out, bound->integer ? "true" : "false");
        return true;
    case T_FLOAT:
    case T_DOUBLE:
        g_string_append_len(out, text, number_format_double(text, bound->real));
        return isfinite(bound->real);
    case T_STRING:
        return append_text_bound(out, bound, section);
    case T_DATE:
        json_append_string(out, text, date_format(text, bound->integer));
        return bound->integer >= FIRST_DAY && bound->integer <= LAST_DAY;
    case T_TIMESTAMP:
    case T_TIMESTAMP_NTZ:
        return append_time_bound(out, type, bound->integer, section);
    default:
        g_string_append_len(out, text,
                            decimal_format(text, (Decimal){ bound->integer, type->scale }));
        return true;
    }
}

/* An object with a member for each field that has something to say, until *budget leaves run out.
 */
static bool append_section(GString *out, Fields fields, const ParquetStats *stats, Section section,
                           int64_t *budget)
{
    g_string_append_c(out, '{');
    for (int i = 0; i < fields.len && *budget != 0; i++) {
        const Type *type = fields.items[i].type;
        size_t start = out->len;
        delta_json_key(out, fields.items[i].name);
        if (type->kind == T_STRUCT) {
            if (!append_section(out, type->fields, stats[i].fields, section, budget))
                return false;
            if (out->str[out->len - 2] == '{' && out->str[out->len - 3] == ':')
                g_string_truncate(out, start);
            continue;
        }
        --*budget;
        const ParquetBound *bound = section == MINIMA ? &stats[i].min : &stats[i].max;
        if (section == NULL_COUNTS && stats[i].nulls < 0)
            g_string_truncate(out, start);
        else if (section == NULL_COUNTS)
            g_string_append_printf(out, "%" G_GINT64_FORMAT, stats[i].nulls);
        else if (stats[i].has_nan)
            return false;
        else if (!stats[i].has_bounds || type->kind == T_BINARY)
            g_string_truncate(out, start);
        else if (!append_bound(out, type, bound, section))
            return false;
    }
    g_string_append_c(out, '}');
    return true;
}

static const char *describe_rows(Arena *arena, const DeltaMetadata *metadata,
                                 const ParquetSummary *summary)
{
    static const char *const keys[] = { "minValues", "maxValues", "nullCount" };
    g_autoptr(Arena) scratch = arena_new();
    Fields fields = delta_data_schema(scratch, metadata)->fields;
    const char *limit = options_get(metadata->properties, "delta.dataSkippingNumIndexedCols");
    GString *out = arena_string(scratch);
    g_string_printf(out, "{\"numRecords\":%" G_GINT64_FORMAT, summary->rows);
    size_t bounds_start = out->len;
    for (Section section = MINIMA; section <= NULL_COUNTS; section++) {
        int64_t budget = limit ? g_ascii_strtoll(limit, NULL, 10) : -1;
        delta_json_key(out, keys[section]);
        if (!append_section(out, fields, summary->columns, section, &budget)) {
            /* Some readers lose rows if a file has bounds for one column but not for another. */
            g_string_truncate(out, bounds_start);
            section = MAXIMA;
        }
    }
    return arena_printf(arena, "%s}", out->str);
}

DeltaFile *delta_add_file(Arena *arena, const DeltaMetadata *metadata, const char *name,
                          Options partition_values, const ParquetSummary *summary)
{
    g_autofree char *uri = g_uri_escape_string(name, "/=", false);
    return NEW(arena, DeltaFile, .path = arena_strdup(arena, uri),
               .partition_values = partition_values, .size = summary->bytes,
               .modified = g_get_real_time() / 1000, .data_change = true, .rows = summary->rows,
               .stats = describe_rows(arena, metadata, summary));
}
