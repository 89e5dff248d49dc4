/* Turns the options as the user wrote them into ReadOptions. */
#include "source/options.h"

#include "base/csv_text.h"
#include "base/number.h"

static const char *const mode_names[] = { "PERMISSIVE", "DROPMALFORMED", "FAILFAST", NULL };
static const char *const evolution_names[] = {
    "addNewColumns", "addNewColumnsWithTypeWidening", "rescue", "failOnNewColumns", "none", NULL,
};

/* These tune a cluster, matter only when writing, or are read by the binder. */
static const char *const ignored_keys[] = {
    "path",
    "schema",
    "schemaHints",
    "checkpointLocation",
    "useNotifications",
    "useManagedFileEvents",
    "useIncrementalListing",
    "backfillInterval",
    "validateOptions",
    "fetchParallelism",
    "maxFileAge",
    "latestFirst",
    "mergeSchema",
    "samplingRatio",
    "maxColumns",
    "maxCharsPerColumn",
    "inputBufferSize",
    "compression",
    "quoteAll",
    "escapeQuotes",
    "ignoreNullFields",
    "pretty",
    "columnPruning",
    NULL,
};

/* These are accepted with the one value that describes what lochan does. */
static const Option fixed_options[] = {
    { "ignoreCorruptFiles", "false" },
    { "ignoreMissingFiles", "false" },
    { "cleanSource", "OFF" },
    { "unescapedQuoteHandling", "STOP_AT_DELIMITER" },
    { "datetimeRebaseMode", "CORRECTED" },
    { "int96RebaseMode", "CORRECTED" },
};

typedef struct OptionReader {
    Arena *arena;
    const FileRequest *request;
    Options given;
    Names known;
    Error *err;
} OptionReader;

static int position(const char *const *names, const char *name)
{
    int at = 0;
    while (names[at] && !name_equal(names[at], name))
        at++;
    return at;
}

static const char *take(OptionReader *reader, const char *key, const char *fallback)
{
    PUSH(reader->arena, reader->known, key);
    return options_get(reader->given, key) ?: fallback;
}

static void refuse(OptionReader *reader, const char *key, const char *expected)
{
    fail(reader->err, "INVALID_OPTION_VALUE", reader->request->span,
         "the option `%s` is '%s', but must be %s", key, options_get(reader->given, key), expected);
}

static int take_one_of(OptionReader *reader, const char *key, const char *const *names,
                       int fallback)
{
    const char *value = take(reader, key, NULL);
    if (!value)
        return fallback;
    int at = position(names, value);
    if (names[at])
        return at;
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    refuse(reader, key, arena_printf(reader->arena, "one of %s", list));
    return fallback;
}

static Choice take_choice(OptionReader *reader, const char *key)
{
    return CHOICE_NO + take_one_of(reader, key, (const char *[]){ "false", "true", NULL }, -1);
}

static bool take_flag(OptionReader *reader, const char *key, bool fallback)
{
    Choice choice = take_choice(reader, key);
    return choice == CHOICE_OPEN ? fallback : choice == CHOICE_YES;
}

static char take_character(OptionReader *reader, const char *key, const char *fallback)
{
    const char *value = take(reader, key, fallback);
    if (strlen(value) > 1)
        refuse(reader, key, "one ASCII character");
    return *value;
}

static int64_t take_time(OptionReader *reader, const char *key, GTimeZone *zone, int64_t instant)
{
    const char *value = take(reader, key, NULL);
    if (value && !timestamp_parse(value, strlen(value), zone, &instant))
        refuse(reader, key, "a time such as 2024-01-31T10:00:00");
    return instant;
}

static const DatetimePattern *take_pattern(OptionReader *reader, const char *key)
{
    const char *value = take(reader, key, NULL);
    return value ? pattern_compile(reader->arena, value, PATTERN_PARSE, reader->err) : NULL;
}

static void take_format(OptionReader *reader, ReadOptions *options)
{
    const char *name = take(reader, "format", NULL);
    Span span = options->span;
    options->format = name ? format_named(name) : FORMAT_UNKNOWN;
    if (name && options->format == FORMAT_UNKNOWN) {
        fail_unsupported(reader->err, span, arena_printf(reader->arena, "the format '%s'", name));
        error_hint(reader->err, "The formats are %s.", format_list(reader->arena));
    } else if (!name && reader->request->flavour != FILES_READ_FILES) {
        fail(reader->err, "CF_MISSING_FORMAT", span, "the files' format is not given");
    }
}

static void take_listing(OptionReader *reader, ReadOptions *options)
{
    options->listing = (ListingOptions){
        .name_filter = take(reader, "pathGlobFilter", take(reader, "fileNamePattern", NULL)),
        .base_path = take(reader, "basePath", NULL),
        .modified_after = take_time(reader, "modifiedAfter", options->zone, INT64_MIN),
        .modified_before = take_time(reader, "modifiedBefore", options->zone, INT64_MAX),
        .recursive = take_choice(reader, "recursiveFileLookup"),
        .strict_glob =
            take_flag(reader, "useStrictGlobber", reader->request->flavour != FILES_CLOUD_FILES),
        .include_existing = take_flag(reader, "includeExistingFiles", true),
        .allow_overwrites = take_flag(reader, "allowOverwrites", false),
        .partition_columns = take(reader, "partitionColumns", NULL),
        .how_to_reload = "A full refresh",
    };
    take(reader, "maxFilesPerTrigger", take(reader, "maxBytesPerTrigger", NULL));
    if (reader->request->streaming &&
        !limit_read(reader->given, options->span, &options->listing.limit, reader->err))
        options->listing.limit = (BatchLimit){ 0 };
}

void read_options_hint(Arena *arena, ReadOptions *options, SchemaHints hints)
{
    EACH (hint, hints) {
        options->hinted = options->hinted ?: arena_string_table(arena);
        g_hash_table_add(options->hinted, arena_lower(arena, hint->path.items[0]));
    }
}

bool read_options_is_hinted(const ReadOptions *options, const char *column)
{
    g_autofree char *lower = options->hinted ? g_utf8_strdown(column, -1) : NULL;
    return lower && g_hash_table_contains(options->hinted, lower);
}

static void take_schema_options(OptionReader *reader, ReadOptions *options)
{
    const FileRequest *request = reader->request;
    bool typed = request->flavour == FILES_READ_FILES ||
                 (request->flavour == FILES_SPARK && options->format != FORMAT_CSV);
    bool infer_schema = take_flag(reader, "inferSchema", typed);
    if (request->flavour != FILES_CLOUD_FILES && options->format == FORMAT_CSV)
        typed = infer_schema;
    options->infer_types = take_flag(reader, "inferColumnTypes", typed);
    Choice case_sensitive = take_choice(reader, "readerCaseSensitive");
    options->case_sensitive = case_sensitive != CHOICE_NO;
    options->csv.exact_names = case_sensitive == CHOICE_YES;
    options->schema_given = request->schema;
    read_options_hint(reader->arena, options, request->hints);

    options->evolution =
        take_one_of(reader, "schemaEvolutionMode", evolution_names,
                    options->auto_loader && !request->schema ? EVOLVE_ADD : EVOLVE_NONE);
    if (request->schema && options->evolution <= EVOLVE_ADD_AND_WIDEN) {
        fail(reader->err, "CF_ADD_NEW_NOT_SUPPORTED", request->span,
             "a schema that is given cannot gain new columns");
        error_hint(reader->err, "Give the columns as schemaHints instead.");
    }
    options->stops_to_evolve =
        take(reader, "schemaLocation", NULL) && options->evolution <= EVOLVE_ADD_AND_WIDEN;
    bool rescues =
        request->schema ? options->evolution == EVOLVE_RESCUE : options->evolution != EVOLVE_NONE;
    const char *rescued = take(reader, "rescuedDataColumn", rescues ? "_rescued_data" : "");
    options->rescued_column = *rescued ? rescued : NULL;
    const char *corrupt = take(reader, "columnNameOfCorruptRecord", NULL);
    options->corrupt_column = corrupt ?: "_corrupt_record";
    options->corrupt_column_given = corrupt;
    options->mode = take_one_of(reader, "mode", mode_names,
                                options->auto_loader ? MODE_REJECT : MODE_PERMISSIVE);
    options->faults_expected = corrupt || options_get(reader->given, "mode") ||
                               (*rescued && options_get(reader->given, "rescuedDataColumn"));
}

/* Only the numbers of other languages are known, and not their names for months. */
static void take_locale(OptionReader *reader, ReadOptions *options)
{
    static const char *const patterns[] = { "dateFormat", "timestampFormat", "timestampNTZFormat" };
    const char *locale = take(reader, "locale", NULL);
    if (!locale)
        return;
    bool has_names = false;
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        const char *pattern = options_get(reader->given, patterns[i]) ?: "";
        has_names |= strstr(pattern, "MMM") || strstr(pattern, "LLL");
    }
    options->decimal_mark = decimal_mark_of(locale);
    if (!options->decimal_mark || (has_names && g_ascii_strncasecmp(locale, "en", 2) != 0))
        fail_unsupported(reader->err, options->span,
                         arena_printf(reader->arena, "the option locale = '%s'%s", locale,
                                      options->decimal_mark ? " with names of months" : ""));
}

static void take_text_options(OptionReader *reader, ReadOptions *options)
{
    const char *encoding = take(reader, "encoding", take(reader, "charset", NULL));
    options->encoding_given = encoding;
    if (encoding && !name_equal(encoding, "UTF-8") && !name_equal(encoding, "UTF8"))
        options->encoding = encoding;
    options->whole_text = take_flag(reader, "wholeText", false);
    options->multi_line = take_choice(reader, "multiLine");
    options->date_pattern = take_pattern(reader, "dateFormat");
    options->timestamp_pattern = take_pattern(reader, "timestampFormat");
    options->ntz_pattern = take_pattern(reader, "timestampNTZFormat");

    const char *separator = take(reader, "lineSep", NULL);
    if (separator && *separator && options->format == FORMAT_TEXT)
        options->line_separator = separator;
    else if (separator && (!*separator || separator[strspn(separator, "\r\n")]))
        refuse(reader, "lineSep", "a line break, or any text for the text format");
}

static JsonOptions take_json(OptionReader *reader)
{
    return (JsonOptions){
        .single_quotes = take_flag(reader, "allowSingleQuotes", true),
        .non_numeric_numbers = take_flag(reader, "allowNonNumericNumbers", true),
        .comments = take_flag(reader, "allowComments", false),
        .unquoted_names = take_flag(reader, "allowUnquotedFieldNames", false),
        .leading_zeros = take_flag(reader, "allowNumericLeadingZeros", false),
        .any_escape = take_flag(reader, "allowBackslashEscapingAnyCharacter", false),
        .control_characters = take_flag(reader, "allowUnquotedControlChars", false),
        .primitives_as_string = take_flag(reader, "primitivesAsString", false),
        .prefer_decimal = take_flag(reader, "prefersDecimal", false),
        .drop_null_fields = take_flag(reader, "dropFieldIfAllNull", false),
        .infer_timestamp = take_flag(reader, "inferTimestamp", false),
    };
}

static const char *take_separator(OptionReader *reader)
{
    const char *key = options_get(reader->given, "sep") ? "sep" : "delimiter";
    take(reader, "sep", take(reader, "delimiter", NULL));
    const char *value = options_get(reader->given, key);
    if (!value)
        return NULL;
    const char *separator = csv_separator(reader->arena, value);
    if (!separator)
        refuse(reader, key, "one or more characters other than line breaks");
    return separator;
}

static CsvOptions take_csv(OptionReader *reader)
{
    const char *skip = take(reader, "skipRows", NULL);
    int64_t rows = -1;
    if (skip && (!number_parse_long(skip, strlen(skip), &rows) || rows < 0 || rows > INT_MAX))
        refuse(reader, "skipRows", "a number of rows");
    return (CsvOptions){
        .separator = take_separator(reader),
        .quote = take_character(reader, "quote", "\""),
        .escape = take_character(reader, "escape", "\\"),
        .comment = take_character(reader, "comment", ""),
        .escape_given = options_get(reader->given, "escape"),
        .trim_left = take_flag(reader, "ignoreLeadingWhiteSpace", false),
        .trim_right = take_flag(reader, "ignoreTrailingWhiteSpace", false),
        .prefer_date = take_flag(reader, "preferDate", true),
        .keeps_left = !take_flag(reader, "ignoreLeadingWhiteSpace", true),
        .keeps_right = !take_flag(reader, "ignoreTrailingWhiteSpace", true),
        .enforce_schema = take_choice(reader, "enforceSchema"),
        .skip_blank_rows = take_choice(reader, "skipBlankRows"),
        .header = take_choice(reader, "header"),
        .skip_rows = rows,
        .null_value = take(reader, "nullValue", ""),
        .empty_value = take(reader, "emptyValue", ""),
        .nan = take(reader, "nanValue", "NaN"),
        .positive_infinity = take(reader, "positiveInf", "Inf"),
        .negative_infinity = take(reader, "negativeInf", "-Inf"),
    };
}

static void refuse_the_rest(OptionReader *reader)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_options); i++) {
        Option fixed = fixed_options[i];
        const char *value = take(reader, fixed.key, fixed.value);
        if (!name_equal(value, fixed.value))
            fail_unsupported(reader->err, reader->request->span,
                             arena_printf(reader->arena, "the option %s = '%s'", fixed.key, value));
    }
    EACH (option, reader->given) {
        if (names_find(reader->known, option->key) >= 0 ||
            ignored_keys[position(ignored_keys, option->key)])
            continue;
        fail_unsupported(reader->err, reader->request->span,
                         arena_printf(reader->arena, "the reader option `%s`", option->key));
        const char *near = names_nearest(reader->known, option->key);
        if (near)
            error_hint(reader->err, "Did you mean `%s`?", near);
        return;
    }
}

ReadOptions *read_options_new(Arena *arena, const FileRequest *request, Error *err)
{
    static const char prefix[] = "cloudFiles.";
    g_auto(Error) fault = { 0 };
    OptionReader reader = { arena, request, .err = &fault };
    EACH (option, request->options) {
        bool prefixed = !g_ascii_strncasecmp(option->key, prefix, strlen(prefix));
        options_set(arena, &reader.given, option->key + (prefixed ? strlen(prefix) : 0),
                    arena_strdup(arena, option->value));
    }
    ReadOptions *options = NEW(arena, ReadOptions, .auto_loader = request->flavour != FILES_SPARK,
                               .span = request->span, .noted = NEW_ARRAY(arena, unsigned, 1));
    const char *zone = take(&reader, "timeZone", NULL);
    options->zone = zone ? zone_require(zone, strlen(zone), request->span, &fault) : request->zone;
    take_listing(&reader, options);
    options->json = take_json(&reader);
    options->csv = take_csv(&reader);
    take_format(&reader, options);
    take_schema_options(&reader, options);
    take_text_options(&reader, options);
    take_locale(&reader, options);
    refuse_the_rest(&reader);
    if (!fault.code)
        return options;
    error_move(err, &fault);
    return error_locate(err, request->span);
}

const DatetimePattern *read_options_pattern(const ReadOptions *options, TypeKind kind)
{
    return kind == T_DATE        ? options->date_pattern
           : kind == T_TIMESTAMP ? options->timestamp_pattern
                                 : options->ntz_pattern;
}

bool read_note_is_due(const ReadOptions *options, Note note)
{
    unsigned bit = 1U << note;
    return options->noted && !(g_atomic_int_get(options->noted) & bit) &&
           !(g_atomic_int_or(options->noted, bit) & bit);
}
