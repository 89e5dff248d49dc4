#include "bind/settings.h"

#include "catalog/paths.h"

/* Spark's settings that only tune its own speed, by prefix, in lower case. */
static const char *const tuning_prefixes[] = {
    "spark.sql.adaptive.",
    "spark.sql.autobroadcast",
    "spark.sql.broadcast",
    "spark.sql.cbo.",
    "spark.sql.codegen.",
    "spark.sql.connect.",
    "spark.sql.cterecursion", /* these the binder follows */
    "spark.sql.execution.arrow.",
    "spark.sql.execution.pandas.", /* these pyspark follows, as it does the next */
    "spark.sql.execution.py",
    "spark.sql.pyspark.",
    "spark.sql.repl.",
    "spark.sql.session.localrelation",
    "spark.sql.stacktracesindataframecontext",
    "spark.sql.debug.",
    "spark.sql.catalogimplementation",
    "spark.sql.files.max",
    "spark.sql.files.min",
    "spark.sql.files.opencost",
    "spark.sql.inmemorycolumnarstorage.",
    "spark.sql.join.",
    "spark.sql.mapkeydeduppolicy", /* this the functions that make maps follow */
    "spark.sql.optimizer.",
    "spark.sql.parquet.enablevectorizedreader",
    "spark.sql.parquet.filterpushdown",
    "spark.sql.parquet.vorder.",
    "spark.sql.pivotmaxvalues", /* this the binder follows, as it does the next */
    "spark.sql.transposemaxvalues",
    "spark.sql.sources.bucketing.",
    "spark.sql.statistics.",
    "spark.sql.ui.",
    "spark.sql.parquet.compression.",
    "spark.sql.shuffle.",
    "spark.sql.streaming.statestore.",
    "spark.sql.streaming.checkpointlocation", /* this connect/ follows, as it does the next */
    "spark.sql.streaming.numrecentprogressupdates",
    "spark.sql.streaming.forcedeletetempcheckpointlocation",
    "spark.sql.streaming.metricsenabled",
    "spark.sql.streaming.minbatchestoretain",
    "spark.sql.streaming.nodataprogresseventinterval",
    "spark.sql.streaming.pollingdelay",
    "spark.sql.streaming.schemainference",
    "spark.sql.streaming.stoptimeout",
    "spark.sql.streaming.ui.",
    "spark.sql.streaming.multiplewatermarkpolicy", /* this refresh/ follows */
    "spark.sql.warehouse.",
    "spark.sql.extensions",
    "spark.sql.catalog.spark_catalog",
    "spark.databricks.adaptive.",
    "spark.databricks.cluster.",
    "spark.databricks.delta.autocompact.",
    "spark.databricks.delta.formatcheck.",
    "spark.databricks.delta.merge.enablelowshuffle",
    "spark.databricks.delta.merge.repartitionbeforewrite.",
    "spark.databricks.delta.optimize",
    "spark.databricks.delta.properties.defaults.", /* these CREATE TABLE follows */
    "spark.databricks.delta.vacuum.parallel",
    "spark.databricks.delta.preview.",
    "spark.databricks.io.",
    "spark.databricks.optimizer.",
    "spark.databricks.photon.",
};

/* Settings that lochan follows at this one value. */
static const Option fixed_settings[] = {
    { "spark.sql.caseSensitive", "false" },
    { "spark.sql.crossJoin.enabled", "true" },
    { "spark.sql.decimalOperations.allowPrecisionLoss", "true" },
    { "spark.sql.legacy.timeParserPolicy", "CORRECTED" },
    { "spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED" },
    { "spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED" },
    { "spark.sql.parquet.int96RebaseModeInRead", "CORRECTED" },
    { "spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED" },
    { "spark.sql.storeAssignmentPolicy", "ANSI" },
    { "spark.sql.timestampType", "TIMESTAMP_LTZ" },
};

/* What pyspark, or a program, asks for without having set it. */
static const Option default_settings[] = {
    { "spark.app.name", "lochan" },
    { "spark.connect.session.planCompression.defaultAlgorithm", "NONE" },
    { "spark.connect.session.planCompression.threshold", "-1" },
    { "spark.databricks.delta.retentionDurationCheck.enabled", "true" },
    { "spark.databricks.delta.schema.autoMerge.enabled", "false" },
    { "spark.python.sql.dataFrameDebugging.enabled", "true" },
    { "spark.sql.adaptive.coalescePartitions.enabled", "true" },
    { "spark.sql.adaptive.enabled", "true" },
    { "spark.sql.adaptive.skewJoin.enabled", "true" },
    { "spark.sql.ansi.enabled", "true" },
    { "spark.sql.autoBroadcastJoinThreshold", "10485760b" },
    { "spark.sql.connect.serverStacktrace.enabled", "false" },
    { "spark.sql.execution.arrow.maxRecordsPerBatch", "10000" },
    { "spark.sql.execution.arrow.pyspark.enabled", "true" },
    { "spark.sql.execution.arrow.pyspark.selfDestruct.enabled", "false" },
    { "spark.sql.execution.arrow.useLargeVarTypes", "false" },
    { "spark.sql.execution.pandas.convertToArrowArraySafely", "true" },
    { "spark.sql.execution.pandas.inferPandasDictAsMap", "false" },
    { "spark.sql.execution.pandas.structHandlingMode", "legacy" },
    { "spark.sql.execution.pyspark.binaryAsBytes", "true" },
    { "spark.sql.execution.pythonUDF.arrow.enabled", "false" },
    { "spark.sql.execution.pythonUDTF.arrow.enabled", "false" },
    { "spark.sql.files.maxPartitionBytes", "134217728b" },
    { "spark.sql.mapKeyDedupPolicy", "EXCEPTION" },
    { "spark.sql.parquet.compression.codec", "snappy" },
    { "spark.sql.pivotMaxValues", "10000" },
    { "spark.sql.pyspark.inferNestedDictAsStruct.enabled", "false" },
    { "spark.sql.pyspark.jvmStacktrace.enabled", "false" },
    { "spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled", "false" },
    { "spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled", "false" },
    { "spark.sql.repl.eagerEval.enabled", "false" },
    { "spark.sql.repl.eagerEval.maxNumRows", "20" },
    { "spark.sql.repl.eagerEval.truncate", "20" },
    { "spark.sql.session.localRelationBatchOfChunksSizeBytes", "67108864" },
    { "spark.sql.session.localRelationCacheThreshold", "4194304" },
    { "spark.sql.session.localRelationChunkSizeBytes", "16777216" },
    { "spark.sql.session.localRelationChunkSizeRows", "1000000" },
    { "spark.sql.session.timeZone", "UTC" },
    { "spark.sql.shuffle.partitions", "200" },
    { "spark.sql.sources.partitionOverwriteMode", "STATIC" },
    { "spark.sql.stackTracesInDataFrameContext", "1" },
    { "spark.sql.transposeMaxValues", "500" },
};

#define LOOK_UP(table, key) options_get((Options){ (Option *)(table), G_N_ELEMENTS(table) }, key)

Options settings_fixed(void)
{
    return (Options){ (Option *)fixed_settings, G_N_ELEMENTS(fixed_settings) };
}

const char *setting_default(const char *key)
{
    return LOOK_UP(default_settings, key) ?: LOOK_UP(fixed_settings, key);
}

bool setting_check(Arena *arena, const char *key, const char *value, Error *err)
{
    const char *lower = arena_lower(arena, key);
    if (!g_str_has_prefix(lower, "spark.sql.") && !g_str_has_prefix(lower, "spark.databricks."))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(tuning_prefixes); i++)
        if (g_str_has_prefix(lower, tuning_prefixes[i]))
            return true;
    const char *fixed = LOOK_UP(fixed_settings, key);
    if (fixed && name_equal(value, fixed))
        return true;
    fail_unsupported(err, NOWHERE, arena_printf(arena, "the setting %s = %s", key, value));
    return fixed ? error_hint(err, "It is always %s.", fixed)
                 : error_hint(err, "It could change results, so it is not ignored. Remove it.");
}

static bool is_public(const char *key)
{
    static const char *const followed[] = { "spark.databricks.delta.", "spark.sql.cteRecursion",
                                            DEFAULT_FORMAT_SETTING, BASE_FOLDER_SETTING,
                                            LAKEHOUSE_SETTING };
    for (size_t i = 0; i < G_N_ELEMENTS(followed); i++)
        if (g_ascii_strncasecmp(key, followed[i], strlen(followed[i])) == 0)
            return true;
    return name_equal(key, MOUNTS_SETTING) || setting_default(key);
}

void settings_hand_over(Session *session, const char *user)
{
    session->user = arena_strdup(session->arena, user);
    if (g_str_equal(user, OWNER_USER))
        return;
    Options kept = { 0 };
    EACH (setting, session->conf)
        if (is_public(setting->key))
            PUSH(session->arena, kept, *setting);
    session->conf = kept;
}

int64_t settings_seconds(Options conf, const char *key, int64_t usual, Error *err)
{
    const char *value = options_get(conf, key);
    if (!value || g_ascii_string_to_signed(value, 10, 1, INT32_MAX, &usual, NULL))
        return usual;
    fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s cannot be '%s'", key, value);
    error_hint(err, "Give a whole number of seconds, from 1 up.");
    return 0;
}
