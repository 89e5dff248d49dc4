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
    const JsonNode *stats; /* once parsed */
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

static void append_limit(Column *limits, const JsonNode *limit)
{
    if (!limit || limit->kind == JSON_OBJECT || limit->kind == JSON_ARRAY ||
        !has_trusted_limits(limits->type) ||
        value_parse(limits, limit->text.data, limit->text.length, NULL) != PARSE_OK)
        column_append_null(limits);
}

static void read_statistics(FileFacts *facts, const Field *field, DeltaBounds *bounds)
{
    const char *stats = facts->file->stats;
    if (stats && !facts->stats)
        facts->stats = node_parse(facts->arena, string_bytes(stats));
    append_limit(&bounds->limits, node_member(node_member(facts->stats, "minValues"), field->name));
    append_limit(&bounds->limits, node_member(node_member(facts->stats, "maxValues"), field->name));
    bounds->trusted_bytes = TRUSTED_PREFIX;
    /* Spark cuts a time down to milliseconds. */
    bool is_time = field->type->kind == T_TIMESTAMP || field->type->kind == T_TIMESTAMP_NTZ;
    if (is_time && VALUES(int64_t, &bounds->limits)[1] < INT64_MAX - 1000)
        VALUES(int64_t, &bounds->limits)[1] += 1000;

    const JsonNode *nulls = node_member(node_member(facts->stats, "nullCount"), field->name);
    if (nulls && nulls->kind == JSON_NUMBER && !type_is_nested(field->type)) {
        bounds->may_have_nulls = node_integer(nulls, 0) != 0;
        bounds->may_have_values =
            facts->file->rows < 0 || node_integer(nulls, 0) != facts->file->rows;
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
