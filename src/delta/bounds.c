#include "delta/bounds.h"

#include "base/value_text.h"
#include "delta/add.h"
#include "delta/json.h"

#include <float.h>

enum { TRUSTED_PREFIX = 32 };

struct FileFacts {
    Arena *arena;
    const DeltaFile *file;
    GTimeZone *zone;
    json_object *stats; /* once parsed */
};

FileFacts *delta_file_facts(Arena *arena, const DeltaFile *file, GTimeZone *zone)
{
    return NEW(arena, FileFacts, arena, file, zone);
}

/* Limits of floating-point columns may leave out NaN, and long decimals may have been doubles. */
static bool has_trusted_limits(const Type *type)
{
    return type->kind != T_FLOAT && type->kind != T_DOUBLE && type->kind != T_BINARY &&
           !type_is_nested(type) && !type_is_encoded(type) && type->precision <= DBL_DIG;
}

static void append_limit(Column *limits, json_object *limit)
{
    const char *text = json_object_get_string(limit);
    bool is_string = json_object_is_type(limit, json_type_string);
    if (!text || !has_trusted_limits(limits->type) ||
        value_parse(limits, text, is_string ? json_object_get_string_len(limit) : strlen(text),
                    NULL) != PARSE_OK)
        column_append_null(limits);
}

static void read_statistics(FileFacts *facts, const Field *field, DeltaBounds *bounds)
{
    const char *stats = facts->file->stats;
    if (stats && !facts->stats)
        facts->stats = OWN(facts->arena, delta_json_parse(stats, strlen(stats)), json_object_put);
    append_limit(&bounds->limits, json_member(json_member(facts->stats, "minValues"), field->name));
    append_limit(&bounds->limits, json_member(json_member(facts->stats, "maxValues"), field->name));
    bounds->trusted_bytes = TRUSTED_PREFIX;
    /* Spark cuts a time down to milliseconds. */
    bool is_time = field->type->kind == T_TIMESTAMP || field->type->kind == T_TIMESTAMP_NTZ;
    if (is_time && VALUES(int64_t, &bounds->limits)[1] < INT64_MAX - 1000)
        VALUES(int64_t, &bounds->limits)[1] += 1000;

    json_object *nulls = json_member(json_member(facts->stats, "nullCount"), field->name);
    if (json_object_is_type(nulls, json_type_int) && !type_is_nested(field->type)) {
        bounds->may_have_nulls = json_object_get_int64(nulls) != 0;
        bounds->may_have_values =
            facts->file->rows < 0 || json_object_get_int64(nulls) != facts->file->rows;
    }
}

static void read_partition(FileFacts *facts, const Field *field, DeltaBounds *bounds)
{
    g_auto(Error) for_the_scan_to_report = { 0 };
    for (int limit = 0; limit < 2; limit++)
        if (!delta_append_partition_value(&bounds->limits, field, facts->file, facts->zone,
                                          &for_the_scan_to_report))
            column_append_null(&bounds->limits);
    bounds->trusted_bytes = SIZE_MAX;
    bounds->may_have_nulls = column_is_null(&bounds->limits, 0);
    bounds->may_have_values = !bounds->may_have_nulls || for_the_scan_to_report.code;
}

const DeltaBounds *delta_bounds(FileFacts *facts, const Field *field, bool is_partition)
{
    DeltaBounds *bounds = NEW(facts->arena, DeltaBounds, true, true);
    column_init(facts->arena, &bounds->limits, field->type);
    (is_partition ? read_partition : read_statistics)(facts, field, bounds);
    return bounds;
}
