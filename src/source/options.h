/* source/options.h: a reader's options, checked and with each flavour's defaults filled in. */
#pragma once
#include "base/datetime_pattern.h"
#include "source/file_source.h"
#include "source/format.h"
#include "source/limit.h"
#include "source/spelling.h"

typedef enum ParseMode {
    MODE_PERMISSIVE,
    MODE_DROP_MALFORMED,
    MODE_FAIL_FAST,
    MODE_REJECT, /* PERMISSIVE, but an unreadable record does not become a row of NULLs */
} ParseMode;

typedef enum Evolution {
    EVOLVE_ADD,
    EVOLVE_ADD_AND_WIDEN,
    EVOLVE_RESCUE,
    EVOLVE_FAIL,
    EVOLVE_NONE,
} Evolution;

/* A flag whose absence lets the reader judge by the file. */
typedef enum Choice { CHOICE_OPEN, CHOICE_NO, CHOICE_YES } Choice;

/* The things that a source says once, however many files give cause. */
typedef enum Note {
    NOTE_MULTI_LINE,
    NOTE_DOUBLED_QUOTES,
    NOTE_SEPARATOR,
    NOTE_TITLE,
    NOTE_HEADER,
    NOTE_RAGGED,
    NOTE_OPEN_QUOTE,
    NOTE_ENCODING,
    NOTE_NAME,
    NOTE_SPACES,
    NOTE_BLANK_ROW,
    NOTE_CODE,
    NOTE_TEXT_VALUE,
    NOTE_LATE_CODE,
    NOTE_RESCUED,
    NOTE_RESCUED_DOUBT,
    NOTE_DATE_SPELLING,
    NOTE_NUMBER_SPELLING,
    NOTE_OPEN_DATE,
    NOTE_OPEN_MARK,
} Note;

typedef struct ListingOptions {
    const char *name_filter, *base_path;
    int64_t modified_after, modified_before;
    Choice recursive;
    bool strict_glob, include_existing, allow_overwrites;
    const char *partition_columns; /* NULL to find them */
    BatchLimit limit;
    const char *how_to_reload; /* a file that has changed, for a notice */
} ListingOptions;

typedef struct JsonOptions {
    bool single_quotes, non_numeric_numbers, comments, unquoted_names, leading_zeros;
    bool any_escape, control_characters;
    bool primitives_as_string, prefer_decimal, drop_null_fields, infer_timestamp;
} JsonOptions;

typedef struct CsvOptions {
    const char *separator;       /* NULL if not given */
    char quote, escape, comment; /* NUL for none */
    bool escape_given, trim_left, trim_right, prefer_date;
    bool keeps_left, keeps_right; /* the options forbid trimming */
    bool exact_names;             /* in a header */
    Choice header, enforce_schema, skip_blank_rows;
    int skip_rows; /* -1 if not given */
    const char *null_value, *empty_value, *nan, *positive_infinity, *negative_infinity;
    /* The data columns, where the user or an earlier file has named them. */
    Names columns;
    Names known; /* the spellings that headers are held to, even where columns may be added */
} CsvOptions;

typedef struct ReadOptions {
    FileFormat format;
    bool auto_loader; /* read_files or cloud_files */
    Span span;
    ListingOptions listing;

    bool infer_types, case_sensitive;
    Evolution evolution;
    bool stops_to_evolve; /* if it is read by a streaming query */
    ParseMode mode;
    const char *rescued_column; /* or NULL */
    const char *corrupt_column;
    bool corrupt_column_given, schema_given;
    bool faults_expected; /* the user has said what becomes of a value that does not fit */
    GHashTable *hinted;   /* see read_options_is_hinted() */

    const char *encoding; /* NULL for UTF-8 */
    bool encoding_given, whole_text;
    const char *line_separator; /* NULL for LF, CRLF and CR */
    Choice multi_line;
    GTimeZone *zone;
    const DatetimePattern *date_pattern, *timestamp_pattern, *ntz_pattern;
    DecimalMark decimal_mark; /* of the locale, if that is given */
    JsonOptions json;
    CsvOptions csv;

    unsigned *noted; /* a bit for each Note that was given; NULL to give none */
} ReadOptions;

/* Refuses by name any option that is unknown or that lochan does not follow. */
[[nodiscard]] ReadOptions *read_options_new(Arena *arena, const FileRequest *request, Error *err);

void read_options_hint(Arena *arena, ReadOptions *options, SchemaHints hints);
/* Whether the column has its type from schemaHints. */
bool read_options_is_hinted(const ReadOptions *options, const char *column);

/* The pattern that was given for a date or a timestamp of that kind, or NULL. */
const DatetimePattern *read_options_pattern(const ReadOptions *options, TypeKind kind);

/* Whether the note is still to be given, which it then no longer is. */
bool read_note_is_due(const ReadOptions *options, Note note);

#define READ_NOTE(options, note, ...)                                                              \
    (read_note_is_due(options, note) ? notice(__VA_ARGS__) : (void)0)
