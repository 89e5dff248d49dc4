/* Before writer version 7, a version stands for all features up to it; from 7 on they are listed.
 */
#include "delta/protocol.h"

#include "delta/schema.h"

typedef struct Feature {
    const char *name;
    int writer; /* the first version that implies it; 0 if it must be listed */
    int reader; /* the version that readers need; 0 if it does not concern them */
    /* A table needs it if it has one of these: */
    const char *flag;            /* a property that is true */
    const char *property_prefix; /* a property */
    const char *field_key;       /* field metadata */
} Feature;

/* All that lochan can read and write under. */
static const Feature known[] = {
    { "appendOnly", 2, .flag = "delta.appendOnly" },
    { "invariants", 2, .field_key = "delta.invariants" },
    { "checkConstraints", 3, .property_prefix = "delta.constraints." },
    { "changeDataFeed", 4, .flag = "delta.enableChangeDataFeed" },
    { "generatedColumns", 4, .field_key = "delta.generationExpression" },
    { "columnMapping", 5, 2, .field_key = "delta.columnMapping.id" },
    { "identityColumns", 6, .field_key = "delta.identity." },
    { "allowColumnDefaults", .field_key = "CURRENT_DEFAULT" },
    { "deletionVectors", .reader = 3, .flag = "delta.enableDeletionVectors" },
    { "domainMetadata" },
    { "inCommitTimestamp", .flag = STAMP_PROPERTY },
    { "timestampNtz", .reader = 3 },
    { "typeWidening", .reader = 3, .flag = "delta.enableTypeWidening" },
    { "typeWidening-preview", .reader = 3 },
    { "v2Checkpoint", .reader = 3 },
    { "vacuumProtocolCheck", .reader = 3 },
    { "variantType", .reader = 3 },
    { "variantType-preview", .reader = 3 },
};
static const VEC(const Feature) features = { known, G_N_ELEMENTS(known) };

static const Feature *find_feature(const char *name)
{
    EACH (feature, features)
        if (name_equal(feature->name, name))
            return feature;
    return NULL;
}

bool protocol_check_readable(const DeltaSnapshot *snapshot, Error *err)
{
    if (snapshot->protocol.reader > READER_WITH_FEATURES)
        return fail(err, "DELTA_INVALID_PROTOCOL_VERSION", NOWHERE,
                    "%s needs Delta reader version %d, and lochan has %d", snapshot->location,
                    snapshot->protocol.reader, READER_WITH_FEATURES);
    EACH (name, snapshot->protocol.reader_features)
        if (!find_feature(*name))
            return fail(err, "DELTA_UNSUPPORTED_FEATURES_FOR_READ", NOWHERE,
                        "cannot read %s: lochan does not support the table feature %s",
                        snapshot->location, *name);
    return true;
}

static bool fail_unwritable(const char *location, const char *kind, const char *what, Error *err)
{
    return fail(err, "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE", NOWHERE,
                "cannot write to %s: lochan does not support %s %s", location, kind, what);
}

bool protocol_check_writable(const char *location, const DeltaProtocol *protocol,
                             const DeltaMetadata *metadata, Error *err)
{
    if (protocol->writer > WRITER_WITH_FEATURES)
        return fail(err, "DELTA_INVALID_PROTOCOL_VERSION", NOWHERE,
                    "%s needs Delta writer version %d, and lochan has %d", location,
                    protocol->writer, WRITER_WITH_FEATURES);
    EACH (name, protocol->writer_features)
        if (!find_feature(*name))
            return fail_unwritable(location, "the table feature", *name, err);
    if (type_find_field(metadata->schema, ARRIVAL_COLUMN) >= 0)
        return fail_unwritable(location, "a column named", ARRIVAL_COLUMN, err);
    return true;
}

static bool has_feature(const DeltaProtocol *protocol, const Feature *feature)
{
    if (protocol->writer >= WRITER_WITH_FEATURES)
        return names_find(protocol->writer_features, feature->name) >= 0;
    return feature->writer && feature->writer <= protocol->writer &&
           feature->reader <= protocol->reader;
}

static bool is_used(const Feature *feature, const DeltaMetadata *metadata)
{
    EACH (property, metadata->properties)
        if (feature->property_prefix && g_str_has_prefix(property->key, feature->property_prefix))
            return true;
    const char *policy = options_get(metadata->properties, "delta.checkpointPolicy");
    return (feature->flag && options_flag(metadata->properties, feature->flag, false)) ||
           (feature->field_key && delta_schema_has(metadata->schema, feature->field_key)) ||
           (g_str_equal(feature->name, "v2Checkpoint") && policy && name_equal(policy, "v2")) ||
           (g_str_equal(feature->name, "variantType") &&
            type_contains(metadata->schema, T_VARIANT)) ||
           (g_str_equal(feature->name, "timestampNtz") &&
            type_contains(metadata->schema, T_TIMESTAMP_NTZ));
}

static void list_features(Arena *arena, DeltaProtocol *protocol)
{
    if (protocol->writer >= WRITER_WITH_FEATURES)
        return;
    EACH (feature, features)
        if (has_feature(protocol, feature))
            PUSH(arena, protocol->writer_features, feature->name);
    protocol->writer = WRITER_WITH_FEATURES;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

Names delta_table_features(Arena *arena, const DeltaProtocol *protocol)
{
    DeltaProtocol listed = *protocol;
    listed.writer_features = VEC_COPY(arena, listed.writer_features);
    list_features(arena, &listed);
    Names names = listed.writer_features;
    if (names.len)
        qsort(names.items, names.len, sizeof *names.items, by_name);
    return names;
}

static void add_feature(Arena *arena, DeltaProtocol *protocol, const Feature *feature)
{
    if (has_feature(protocol, feature))
        return;
    if (feature->writer && protocol->writer < WRITER_WITH_FEATURES) {
        protocol->writer = MAX(protocol->writer, feature->writer);
    } else {
        list_features(arena, protocol);
        PUSH(arena, protocol->writer_features, feature->name);
    }
    protocol->reader = MAX(protocol->reader, feature->reader);
}

static int asked_version(const DeltaMetadata *metadata, const char *key)
{
    const char *text = options_get(metadata->properties, key);
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : 0;
}

/* What the properties delta.minReaderVersion, delta.minWriterVersion and delta.feature.* ask. */
static bool add_asked(Arena *arena, DeltaProtocol *protocol, const DeltaMetadata *metadata,
                      Error *err)
{
    int reader = asked_version(metadata, "delta.minReaderVersion");
    int writer = asked_version(metadata, "delta.minWriterVersion");
    if (reader >= READER_WITH_FEATURES || writer >= WRITER_WITH_FEATURES)
        list_features(arena, protocol);
    protocol->writer = MAX(protocol->writer, writer);
    if (reader == 2)
        add_feature(arena, protocol, find_feature("columnMapping"));
    EACH (property, metadata->properties) {
        if (!g_str_has_prefix(property->key, FEATURE_PREFIX))
            continue;
        const Feature *feature = find_feature(property->key + strlen(FEATURE_PREFIX));
        if (!feature)
            return fail_unsupported(err, NOWHERE,
                                    arena_printf(arena, "the table property %s", property->key));
        add_feature(arena, protocol, feature);
    }
    return true;
}

bool protocol_raise(Arena *arena, DeltaProtocol *protocol, const DeltaMetadata *metadata,
                    Error *err)
{
    if (!protocol->reader)
        *protocol = (DeltaProtocol){ 1, 2 };
    protocol->reader_features = VEC_COPY(arena, protocol->reader_features);
    protocol->writer_features = VEC_COPY(arena, protocol->writer_features);
    /* Listed features come first, so that a version does not drag in others that are unused. */
    for (int legacy = 0; legacy <= 1; legacy++) {
        EACH (feature, features)
            if ((feature->writer > 0) == legacy && is_used(feature, metadata))
                add_feature(arena, protocol, feature);
    }
    if (!add_asked(arena, protocol, metadata, err))
        return false;
    EACH (feature, features)
        if (protocol->reader >= READER_WITH_FEATURES && feature->reader &&
            has_feature(protocol, feature) &&
            names_find(protocol->reader_features, feature->name) < 0)
            PUSH(arena, protocol->reader_features, feature->name);
    return true;
}

/* Features are only ever added. */
bool protocol_equal(const DeltaProtocol *a, const DeltaProtocol *b)
{
    return a->reader == b->reader && a->writer == b->writer &&
           a->reader_features.len == b->reader_features.len &&
           a->writer_features.len == b->writer_features.len;
}

bool protocol_stamps_commits(const DeltaProtocol *protocol, const DeltaMetadata *metadata)
{
    return has_feature(protocol, find_feature("inCommitTimestamp")) &&
           options_flag(metadata->properties, STAMP_PROPERTY, false);
}
