/* spark/settings.c: those that every session on a cluster gets, and those that are passed on. */
#include "spark/settings.h"

#include "base/zone.h"
#include "bind/settings.h"

/* Whatever the cluster's own are. */
static const Option required[] = {
    /* How our SQL is read: */
    { "spark.sql.variable.substitute", "false" },
    { "spark.sql.parser.escapedStringLiterals", "false" },
    { "spark.sql.parser.quotedRegexColumnNames", "false" },
    { "spark.sql.ansi.enforceReservedKeywords", "false" },
    { "spark.sql.orderByOrdinal", "false" },
    { "spark.sql.groupByOrdinal", "false" },
    { "spark.sql.legacy.sizeOfNull", "false" },
    /* Files: */
    { "spark.sql.files.ignoreCorruptFiles", "false" },
    { "spark.sql.files.ignoreMissingFiles", "false" },
    { "spark.sql.files.minPartitionNum", "32" },
    { "spark.sql.files.maxPartitionNum", "2147483647" },
    { "spark.sql.json.enableExactStringParsing", "true" },
    { "spark.sql.parquet.fieldId.read.enabled", "true" },
    { "spark.sql.parquet.fieldId.write.enabled", "true" },
    { "spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS" },
    { "spark.sql.parquet.writeLegacyFormat", "false" },
    { "spark.sql.parquet.variant.annotateLogicalType.enabled", "false" },
    { "spark.sql.variant.writeShredding.enabled", "false" },
    { "spark.sql.variant.pushVariantIntoScan", "false" },
    /* Results: */
    { "spark.sql.execution.arrow.useLargeVarTypes", "false" },
    { "spark.sql.execution.arrow.compression.codec", "none" },
};

#define MAP_KEY_POLICY "spark.sql.mapKeyDedupPolicy"

/* These are passed on if the session sets them. */
static const char *const tuning_prefixes[] = {
    "spark.sql.adaptive.", "spark.sql.autobroadcast", "spark.sql.broadcast",
    "spark.sql.codegen.",  "spark.sql.cterecursion",  "spark.sql.join.",
    "spark.sql.shuffle.",
};

Options spark_settings(Arena *arena, const Session *session)
{
    Options settings = VEC_COPY(arena, settings_fixed());
    PUSH_ALL(arena, settings, ((Options){ (Option *)required, G_N_ELEMENTS(required) }));
    PUSH_ALL(arena, settings,
             VEC_OF(arena, Options, { "spark.sql.ansi.enabled", session->ansi ? "true" : "false" },
                    { "spark.sql.session.timeZone", zone_id(session->zone) },
                    { "spark.sql.files.openCostInBytes",
                      arena_printf(arena, "%d", 1 << SPLIT_LEAST_BITS) },
                    { "spark.sql.files.maxPartitionBytes",
                      arena_printf(arena, "%d", 1 << SPLIT_MOST_BITS) }));
    options_set(arena, &settings, MAP_KEY_POLICY,
                options_get(session->conf, MAP_KEY_POLICY) ?: setting_default(MAP_KEY_POLICY));
    Options given = options_sorted(arena, session->conf);
    EACH (setting, given)
        for (size_t i = 0; i < G_N_ELEMENTS(tuning_prefixes); i++)
            if (g_str_has_prefix(arena_lower(arena, setting->key), tuning_prefixes[i]))
                PUSH(arena, settings, *setting);
    return settings;
}
