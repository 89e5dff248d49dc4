/* Binds a read of a Delta table: as it is, as it was, or as the feed of its changes. */
#include "delta/history.h"
#include "base/datetime.h"
#include "bind/clauses.h"
#include "bind/function.h"
#include "bind/stand_ins.h"
#include "delta/feed.h"
#include "delta/schema.h"

/* The range of table_changes() is in versions or in times, whichever its arguments are. */
static bool add_computed_option(Binder *binder, const Expr *named, Options *options, Error *err)
{
    Arena *arena = binder->arena;
    const char *key = named->name, *text;
    Expr *value = bind_expression(binder, NULL, named->args.items[0], err);
    if (!value)
        return false;
    if (!g_str_has_suffix(key, "AsOf"))
        key = arena_printf(arena, "%s%s", key,
                           type_is_integral(value->type) ? "Version" : "Timestamp");
    bool is_version = strstr(key, "ersion");
    if (type_is_numeric(value->type) && !(is_version && type_is_integral(value->type)))
        return fail(err, "INVALID_TIME_TRAVEL_TIMESTAMP_EXPR.INPUT", named->args.items[0]->span,
                    "a version is a whole number, and a time is a timestamp, a date or a string");
    value = bind_literal(binder, value, is_version ? T_LONG : T_TIMESTAMP,
                         is_version ? "the version" : "the time", err);
    if (!value)
        return false;
    if (is_version) {
        text = arena_number(arena, (int64_t)value->value.integer);
    } else {
        char time[DATETIME_TEXT_MAX];
        text = arena_strndup(arena, time,
                             timestamp_format_iso(time, value->value.integer, NULL, 6, true));
    }
    options_set(arena, options, key, text);
    return true;
}

bool bind_computed_options(Binder *binder, Plan *table, Error *err)
{
    table->options = VEC_COPY(binder->arena, table->options);
    EACH (named, table->keys)
        if (!add_computed_option(binder, *named, &table->options, err))
            return error_locate(err, table->span);
    table->keys.len = 0;
    return true;
}

static bool check_options(Arena *arena, const Plan *table, Error *err)
{
    static const char *const known[] = {
        "skipChangeCommits", "ignoreDeletes",   "ignoreChanges",      "versionAsOf",
        "timestampAsOf",     "readChangeFeed",  "startingVersion",    "startingTimestamp",
        "endingVersion",     "endingTimestamp", "maxFilesPerTrigger", "maxBytesPerTrigger",
    };
    Options options = table->options;
    bool is_feed = options_flag(options, "readChangeFeed", false);
    EACH (option, options) {
        const char *key = arena_lower(arena, option->key);
        if (names_find((Names){ (const char **)known, G_N_ELEMENTS(known) }, key) < 0)
            return fail_unsupported(err, table->span,
                                    arena_printf(arena, "the option %s on a table", option->key));
        if (g_str_has_suffix(key, "asof") && (table->streaming || is_feed))
            return fail(err, "UNSUPPORTED_FEATURE.TIME_TRAVEL", table->span,
                        "a %s cannot be read as of a version or time",
                        is_feed ? "change data feed" : "stream");
        if (g_str_has_prefix(key, "ending") && (table->streaming || !is_feed))
            return fail(err, "DELTA_ILLEGAL_OPTION", table->span,
                        "%s is only for a change data feed that is not a stream", option->key);
    }
    static const char *const rivals[][2] = { { "versionAsOf", "timestampAsOf" },
                                             { "startingVersion", "startingTimestamp" },
                                             { "endingVersion", "endingTimestamp" } };
    for (size_t i = 0; i < G_N_ELEMENTS(rivals); i++)
        if (options_get(options, rivals[i][0]) && options_get(options, rivals[i][1]))
            return fail(err, "DELTA_ILLEGAL_OPTION", table->span, "give %s or %s, not both",
                        rivals[i][0], rivals[i][1]);
    return true;
}

/* The option's value as a BIGINT or a TIMESTAMP. */
static bool option_value(Binder *binder, const Scan *scan, const char *key, TypeKind kind,
                         int64_t *value, Error *err)
{
    Expr *text = expr_string(binder->arena, options_get(scan->options, key));
    const Expr *literal = bind_literal(binder, text, kind, key, err);
    if (literal)
        *value = literal->value.integer;
    return literal;
}

static bool travel_in_time(Binder *binder, Scan *scan, Error *err)
{
    const DeltaSnapshot *table = scan->snapshot;
    bool by_version = options_get(scan->options, "versionAsOf");
    int64_t point;
    if (!by_version && !options_get(scan->options, "timestampAsOf"))
        return true;
    return option_value(binder, scan, by_version ? "versionAsOf" : "timestampAsOf",
                        by_version ? T_LONG : T_TIMESTAMP, &point, err) &&
           (scan->snapshot = (by_version ? delta_open_version : delta_open_timestamp)(
                binder->arena, table->duck, table->location, point, err));
}

/* Leaves *version as it is if the scan does not give that end of its range. */
static bool range_end(Binder *binder, const Scan *scan, bool is_start, int64_t *version, Error *err)
{
    const char *by_version = is_start ? "startingVersion" : "endingVersion";
    const char *by_time = is_start ? "startingTimestamp" : "endingTimestamp";
    int64_t time;
    if (options_get(scan->options, by_version))
        return option_value(binder, scan, by_version, T_LONG, version, err);
    if (!options_get(scan->options, by_time))
        return true;
    return option_value(binder, scan, by_time, T_TIMESTAMP, &time, err) &&
           (*version =
                (is_start ? delta_version_from : delta_version_at)(scan->snapshot, time, err)) >= 0;
}

static bool choose_range(Binder *binder, const Scan *scan, int64_t *first, int64_t *last,
                         Error *err)
{
    int64_t latest = *last = scan->snapshot->version;
    *first = INT64_MIN;
    if (!range_end(binder, scan, true, first, err) || !range_end(binder, scan, false, last, err))
        return false;
    if (*first == INT64_MIN)
        return fail(err, "DELTA_NO_START_FOR_CDC_READ", NOWHERE,
                    "a change data feed needs a startingVersion or a startingTimestamp");
    if (*first < 0 || *first > latest)
        return fail(err, "DELTA_CDC_START_VERSION_AFTER_LATEST", NOWHERE,
                    "%s has no version %" G_GINT64_FORMAT "; its latest is %" G_GINT64_FORMAT,
                    scan->name, *first, latest);
    *last = MIN(*last, latest);
    return *first <= *last || fail(err, "DELTA_INVALID_CDC_RANGE", NOWHERE,
                                   "the changes cannot end at version %" G_GINT64_FORMAT
                                   ", before their start at %" G_GINT64_FORMAT,
                                   *last, *first);
}

/* The scan becomes one of a table of its own, whose rows are the changes. */
static bool choose_changes(Binder *binder, Scan *scan, Error *err)
{
    Arena *arena = binder->arena;
    DeltaSnapshot *table = scan->snapshot;
    DeltaCommits commits;
    int64_t first, last;
    if (!choose_range(binder, scan, &first, &last, err) ||
        !delta_commits_between(arena, table, first, last, &commits, err))
        return false;
    /* As in Delta, columns that can be renamed and dropped are those of the range's end. */
    if (last < table->version && delta_column_mapping(&table->metadata) != MAPPING_NONE &&
        !(table = delta_open_version(arena, table->duck, table->location, last, err)))
        return false;
    scan->snapshot = arena_copy(arena, table, sizeof *table);
    scan->snapshot->version = last;
    scan->snapshot->metadata.id = arena_printf(arena, "%s:%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT,
                                               table->metadata.id, first, last);
    return delta_feed_of_commits(arena, table, commits, &scan->snapshot->files, err);
}

/* A stream's files are chosen when its flow runs. */
static Plan *bind_feed(Binder *binder, Scan *scan, Span span, Error *err)
{
    Arena *arena = binder->arena;
    if (!scan->streaming && scan->snapshot->version >= 0 && !choose_changes(binder, scan, err))
        return error_locate(err, span);
    Fields fields = VEC_COPY(arena, scan->snapshot->metadata.schema->fields);
    Fields constants = delta_feed_constants(arena);
    int width = fields.len;
    PUSH(arena, fields, (Field){ CHANGE_TYPE_COLUMN, type_of(T_STRING) });
    PUSH_ALL(arena, fields, constants);
    scan->constants = type_field_names(arena, type_struct(arena, constants));
    Plan *rows = plan_scan(arena, type_struct(arena, fields), scan);
    rows->span = span;

    Exprs all = expr_columns(arena, rows->outputs), shown = { 0 };
    Names names = { 0 };
    for (int i = 0; i < all.len; i++) {
        if (i == width + 1)
            continue;
        PUSH(arena, names, fields.items[i].name);
        PUSH(arena, shown,
             i == width ? FUNCTION(binder, err, "coalesce", all.items[i + 1], all.items[i])
                        : all.items[i]);
    }
    return shown.items[width] ? plan_project(arena, rows, shown, names) : NULL;
}

Plan *bind_delta_scan(Binder *binder, const Plan *table, const char *name, DeltaSnapshot *snapshot,
                      Error *err)
{
    Arena *arena = binder->arena;
    Scan *scan =
        NEW(arena, Scan, .name = name, .streaming = table->streaming, .options = table->options,
            .snapshot = snapshot, .address = attribute_new(arena, "address", type_of(T_LONG)));
    const StandIns *stand_ins = binder->session->stand_ins;
    if (!check_options(arena, table, err) ||
        (stand_ins && !stand_ins->table(stand_ins->data, arena, scan, err)) ||
        !travel_in_time(binder, scan, err))
        return error_locate(err, table->span);
    if (scan->snapshot->metadata.id && !scan->snapshot->metadata.schema->fields.len) {
        fail(err, "DELTA_READ_TABLE_WITHOUT_COLUMNS", table->span, "%s has no columns yet", name);
        return error_hint(err, "Write to it with mergeSchema, which gives it some.");
    }
    if (options_flag(scan->options, "readChangeFeed", false))
        return bind_feed(binder, scan, table->span, err);
    return plan_file_scan(arena, scan->snapshot->metadata.schema, scan, table->span);
}
