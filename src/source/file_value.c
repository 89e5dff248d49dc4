/* Decides when another spelling is tried, and says so when one was used. */
#include "source/file_value.h"

#include "base/cursor.h"
#include "base/value_text.h"

static bool is_all_digits(Cursor in)
{
    while (cursor_at_digit(&in))
        in.at++;
    return cursor_done(&in);
}

bool file_value_is_code(const char *text, size_t length)
{
    Cursor in = cursor_trimmed(text, length);
    size_t digits = in.end - in.at;
    return digits > 1 && (*in.at == '0' || digits > DECIMAL_MAX_PRECISION) && is_all_digits(in);
}

/* Whether Spark's reading of a number with these marks could be the wrong one. */
static bool marks_mislead(const Rows *rows, const char *text, size_t length)
{
    bool has_comma = memchr(text, ',', length);
    if (rows->decimal_mark >= MARK_COMMA)
        return has_comma || memchr(text, '.', length);
    return has_comma && rows->has_semicolons;
}

static bool has_currency(const char *text, size_t length)
{
    return length > 1 && number_is_digit(text[length - 1]) &&
           g_unichar_type(g_utf8_get_char(text)) == G_UNICODE_CURRENCY_SYMBOL;
}

void file_value_note_text(Rows *rows, const char *record, const char *name, const char *text,
                          size_t length)
{
    READ_NOTE(rows->options, NOTE_TEXT_VALUE,
              "%s: `%s` is STRING, since it has '%.*s'. A schema or schemaHints can give it "
              "another type.",
              rows_place(rows, record), name,
              (int)(length < NUMBER_TEXT_MAX ? length : strlen("...")),
              length < NUMBER_TEXT_MAX ? text : "...");
}

static Guess keep_as_text(Rows *rows, const char *name, const char *text, size_t length,
                          Spelling spelling, bool was_typed)
{
    if (spelling_doubt(spelling) && spelling != SPELLING_DAY_COUNT)
        READ_NOTE(rows->options, spelling == SPELLING_MARK_OPEN ? NOTE_OPEN_MARK : NOTE_OPEN_DATE,
                  "%s: `%s` is STRING, since it has '%.*s', and %s.", rows->chunk->file->shown,
                  name, (int)length, text, spelling_doubt(spelling));
    else if (spelling == SPELLING_GROUPED || spelling == SPELLING_DECIMAL_COMMA)
        READ_NOTE(rows->options, NOTE_OPEN_MARK,
                  "%s: `%s` is STRING, since it has '%.*s'. If that is a number, set the option "
                  "locale, such as 'en-US' or 'de-DE'.",
                  rows->chunk->file->shown, name, (int)length, text);
    else if (spelling == SPELLING_NEGATIVE || was_typed || has_currency(text, length))
        file_value_note_text(rows, rows->at, name, text, length);
    return (Guess){ T_STRING };
}

/* 1,2 may be a list, and 123 456 a telephone number. */
static bool is_surely_number(const Rows *rows, Spelling spelling, const char *text, size_t length)
{
    if (spelling == SPELLING_GROUPED)
        return rows->options->decimal_mark && memchr(text, ',', length);
    return spelling == SPELLING_DECIMAL_COMMA &&
           (rows->decimal_mark || rows->has_semicolons || text[length - 3] == ',');
}

/* Spark makes a timestamp of a time alone, and of 1234-5. */
static bool has_whole_date(const char *text, size_t length)
{
    const char *first = length > 1 ? memchr(text + 1, '-', length - 1) : NULL;
    return first && !memchr(text, ':', first - text) &&
           memchr(first + 1, '-', text + length - first - 1);
}

Guess file_value_guess(Rows *rows, const char *name, bool was_typed, const char *text,
                       size_t length)
{
    const ReadOptions *options = rows->options;
    Guess guess = scalar_guess(options, text, length);
    if (!rows->chunk)
        return guess;
    if (file_value_is_code(text, length)) {
        READ_NOTE(options, NOTE_CODE,
                  "%s: `%s` is STRING, so that %.*s keeps all its digits. Spark infers a number; "
                  "a schema or schemaHints can ask for one.",
                  rows->chunk->file->shown, name, (int)MIN(length, NUMBER_TEXT_MAX), text);
        return (Guess){ T_STRING };
    }
    if (guess.kind == T_TIMESTAMP && !options->timestamp_pattern && !has_whole_date(text, length))
        return (Guess){ T_STRING };
    if (guess.kind != T_STRING && !marks_mislead(rows, text, length))
        return guess;
    Respelt usual;
    Spelling spelling = respell_number(text, length, rows->decimal_mark, &usual);
    if (is_surely_number(rows, spelling, text, length))
        return scalar_guess(options, usual.text, usual.length);
    if (!spelling && guess.kind != T_STRING)
        return guess;
    if (!spelling && !options->date_pattern && !options->timestamp_pattern)
        spelling = respell_time(text, length, &usual);
    if (spelling == SPELLING_DATE || spelling == SPELLING_TIME)
        return scalar_guess(options, usual.text, usual.length);
    return keep_as_text(rows, name, text, length, spelling, was_typed);
}

static void note_spelling(Rows *rows, Spelling spelling, const char *text, size_t length,
                          const Respelt *usual)
{
    bool is_time = spelling == SPELLING_DATE || spelling == SPELLING_TIME;
    if (is_time || !rows->options->decimal_mark)
        READ_NOTE(rows->options, is_time ? NOTE_DATE_SPELLING : NOTE_NUMBER_SPELLING,
                  "%s has '%.*s', which is read as %.*s. Spark %s.", rows->chunk->file->shown,
                  (int)length, text, (int)usual->length, usual->text,
                  is_time ? "needs the option dateFormat or timestampFormat for that"
                  : spelling == SPELLING_NEGATIVE
                      ? "makes it NULL"
                      : "needs the option locale and a DECIMAL for that");
}

bool file_value_append(Rows *rows, Column *column, const char *text, size_t length)
{
    const ReadOptions *options = rows->options;
    TypeKind kind = column->type->kind;
    bool is_time = type_is_datetime(column->type);
    if (!rows->chunk ||
        (is_time ? read_options_pattern(options, kind) != NULL : !type_is_numeric(column->type)))
        return scalar_append(column, options, text, length);
    if (options->auto_loader)
        value_trim(&text, &length);
    /* To Spark, 45293 is a year. */
    bool misleads = is_time ? length > 4 && is_all_digits((Cursor){ text, text + length })
                            : marks_mislead(rows, text, length);
    if (!misleads && scalar_append(column, options, text, length))
        return true;
    Respelt usual;
    Spelling spelling = is_time ? respell_time(text, length, &usual)
                                : respell_number(text, length, rows->decimal_mark, &usual);
    if (!spelling)
        return misleads && !memchr(text, ',', length) &&
               scalar_append(column, options, text, length);
    if (!spelling_is_clear(spelling)) {
        rows_doubt(rows, column, text, length, spelling);
        return false;
    }
    if (!scalar_append(column, options, usual.text, usual.length))
        return false;
    note_spelling(rows, spelling, text, length, &usual);
    return true;
}
