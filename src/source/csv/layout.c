/* Finds a CSV file's separator, passes any title, and reads its header. Only what the options
 * leave open is judged from the file, and each such judgement gives a notice. */
#include "source/csv/layout.h"

#include "base/number.h"
#include "source/shape.h"

#include <fnmatch.h>

enum { GLANCE_RECORDS = 16, GLANCE_BYTES = 32 << 10 };

/* A record, as far as it tells a title from a header and a header from data. */
typedef struct Outline {
    const char *start;
    int width, filled, numeric; /* cells: all, not empty, starting like a number */
    bool starts_empty;
} Outline;

/* The first records of a file, split in one way. */
typedef struct Glance {
    Outline records[GLANCE_RECORDS];
    int count;
    int usual_width;
    int first_usual; /* the first record of that width that is more than half filled */
} Glance;

typedef struct Opener {
    Arena *arena;
    const ReadOptions *options;
    Chunk *head;
    const char *end; /* of the head's whole lines */
    CsvDialect dialect;
    CsvRecord record;
    Error *err;
} Opener;

/* Reads the next record, if a whole one is there. Returns where it starts. */
static const char *read_record(Opener *opener, const CsvDialect *dialect, const char *at)
{
    at = csv_pass_ignored(dialect, at, opener->end);
    if (at == opener->end)
        return NULL;
    csv_split(dialect, at, opener->end, false, &opener->record);
    return at;
}

static Outline outline(const char *start, const CsvRecord *record)
{
    Outline found = { start, record->cells.len, .starts_empty = !record->cells.items->length };
    EACH (cell, record->cells) {
        found.filled += cell->length > 0;
        found.numeric +=
            cell->length && number_is_digit(cell->text[cell->length > 1 && *cell->text == '-']);
    }
    return found;
}

static void find_usual_width(Glance *glance)
{
    int most = 0;
    for (int i = 0; i < glance->count; i++) {
        int same = 0;
        for (int j = 0; j < glance->count; j++)
            same += glance->records[j].width == glance->records[i].width;
        if (same >= most && (glance->records[i].width > 1 || glance->usual_width <= 1)) {
            most = glance->records[i].width > 1 ? same : 0;
            glance->usual_width = glance->records[i].width;
        }
    }
    for (const Outline *record = glance->records;
         glance->first_usual < glance->count &&
         (record->width != glance->usual_width || record->filled * 2 <= record->width);
         record++)
        glance->first_usual++;
}

static Glance take_glance(Opener *opener, const char *separator)
{
    CsvDialect dialect = opener->dialect;
    dialect.separator = separator;
    dialect.separator_length = strlen(separator);
    Glance glance = { 0 };
    const Outline *first = glance.records;
    for (const char *at = opener->head->start;
         glance.count < GLANCE_RECORDS && (at = read_record(opener, &dialect, at));
         at = opener->record.end) {
        glance.records[glance.count++] = outline(at, &opener->record);
        if (glance.count == 2 && first->filled > 2 && first->filled == first[1].width)
            break; /* plainly a table */
    }
    find_usual_width(&glance);
    return glance;
}

/* Whether sparse lines stand above a record that is all words. */
static bool may_have_title(const Glance *glance)
{
    if (!glance->first_usual || glance->first_usual == glance->count)
        return false;
    const Outline *first = glance->records, *header = first + glance->first_usual;
    if (first->starts_empty && first->filled && first->width == 2)
        return false; /* a header that leaves an index column without a name */
    for (const Outline *above = glance->records; above < header; above++)
        if (above->filled * 2 > header->width)
            return false;
    return header->filled == header->width && !header->numeric;
}

/* Only numbers under that record show that it is a header and not more data. */
static bool has_title(const Glance *glance)
{
    for (int i = glance->first_usual + 1; may_have_title(glance) && i < glance->count; i++)
        if (glance->records[i].numeric && glance->records[i].width == glance->usual_width)
            return true;
    return false;
}

static bool is_table(const Glance *glance)
{
    return glance->usual_width > 1 &&
           (glance->records->width == glance->usual_width || has_title(glance));
}

static void use_separator(Opener *opener, const char *separator)
{
    opener->dialect.separator = separator;
    READ_NOTE(
        opener->options, NOTE_SEPARATOR,
        "%s has '%s' between its fields, and is read so. Spark needs the option sep for that.",
        opener->head->file->shown, *separator == '\t' ? "\\t" : separator);
}

/* Spreadsheets name the separator in a first line such as `sep=;`. */
static bool take_declared_separator(Opener *opener)
{
    const char *at = opener->head->start;
    if (strncmp(at, "sep=", 4) != 0 || !at[4] || !strchr(",;|\t", at[4]) || !is_line_end(at[5]))
        return false;
    use_separator(opener, arena_strndup(opener->arena, at + 4, 1));
    opener->head->start = pass_line_end(at + 5);
    return true;
}

/* Then they may be decimal commas, though they split each record alike. */
static bool has_commas_only_between_digits(const Opener *opener, const Glance *glance)
{
    const char *start = glance->records[glance->count - 1].start;
    for (const char *at = start, *end = find_line_end(at, opener->end); at < end; at++)
        if (*at == ',' && (at == start || !number_is_digit(at[-1]) || !number_is_digit(at[1])))
            return false;
    return true;
}

static Glance choose_separator(Opener *opener)
{
    static const char *const others[] = { ";", "\t", "|" };
    const CsvOptions *csv = &opener->options->csv;
    bool settled = csv->separator || take_declared_separator(opener) || csv->columns.len == 1;
    Glance best = take_glance(opener, opener->dialect.separator);
    if (settled)
        return best;
    if (is_table(&best) && best.records->width > 1) {
        if (!has_commas_only_between_digits(opener, &best))
            return best;
        Glance other = take_glance(opener, ";");
        if (!is_table(&other) || other.usual_width < best.usual_width ||
            (csv->columns.len == best.usual_width && other.usual_width > best.usual_width))
            return best;
        use_separator(opener, ";");
        return other;
    }
    const char *chosen = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        Glance other = take_glance(opener, others[i]);
        if (is_table(&other) && (!is_table(&best) || other.usual_width > best.usual_width) &&
            other.usual_width > best.records->width) {
            best = other;
            chosen = others[i];
        }
    }
    if (chosen)
        use_separator(opener, chosen);
    return best;
}

static bool fail_open(const Opener *opener, const char *problem)
{
    return fail(opener->err, "FAILED_READ_FILE", NOWHERE, "%s: %s", opener->head->file->shown,
                problem);
}

static bool skip_rows(Opener *opener)
{
    Chunk *head = opener->head;
    for (int i = 0; i < opener->options->csv.skip_rows && head->start < opener->end; i++)
        head->start = pass_line_end(find_line_end(head->start, opener->end));
    return head->last ||
           csv_pass_ignored(&opener->dialect, head->start, opener->end) < opener->end ||
           fail_open(opener, "no whole record is in its first block");
}

static bool names_columns(Opener *opener, const char *at)
{
    const ReadOptions *options = opener->options;
    return options->csv.known.len && read_record(opener, &opener->dialect, at) &&
           csv_header_is_likely(options, csv_header_read(opener->arena, options, &opener->record));
}

static bool pass_title(Opener *opener, const Glance *glance)
{
    const ReadOptions *options = opener->options;
    Chunk *head = opener->head;
    if (options->csv.skip_rows >= 0 || !may_have_title(glance))
        return true;
    const char *header = glance->records[glance->first_usual].start;
    int lines = bytes_survey(head->start, header - head->start, head->line_end).count;
    if (has_title(glance) || names_columns(opener, header)) {
        READ_NOTE(options, NOTE_TITLE,
                  "%s has a title above its header, which is passed over. Databricks needs the "
                  "option skipRows = %d for that.",
                  head->file->shown, lines);
        head->start = header;
    } else if (glance->records->filled == 1) {
        fail_open(opener, "the first line has one field and later ones have more");
        return error_hint(
            opener->err,
            "If it is a title, set the option skipRows to %d; if it is the header, to 0.", lines);
    }
    return true;
}

static bool has_spaces_after_separators(const CsvRecord *record)
{
    bool any = false;
    for (int i = 1; i < record->cells.len; i++) {
        Cell cell = record->cells.items[i];
        if (cell.quoted || !cell.length)
            continue;
        if (*cell.text != ' ')
            return false;
        any = true;
    }
    return any;
}

/* Where the header and the first record both have them, such spaces are not part of the values. */
static void pass_spaces_after_separators(Opener *opener)
{
    const CsvOptions *csv = opener->dialect.options;
    const char *at = opener->head->start;
    for (int i = 0; i < 2; i++, at = opener->record.end)
        if (csv->keeps_left || !read_record(opener, &opener->dialect, at) ||
            !has_spaces_after_separators(&opener->record))
            return;
    CsvOptions *trimming = arena_copy(opener->arena, csv, sizeof *csv);
    trimming->trim_left = true;
    opener->dialect.options = trimming;
    READ_NOTE(opener->options, NOTE_SPACES,
              "%s has a space after each separator, which is passed over. Spark needs the option "
              "ignoreLeadingWhiteSpace for that.",
              opener->head->file->shown);
}

static bool finds_header(Opener *opener, const Glance *glance)
{
    const ReadOptions *options = opener->options;
    if (options->csv.header != CHOICE_OPEN || !options->auto_loader)
        return options->csv.header == CHOICE_YES;
    if (!options->csv.columns.len)
        return true;
    bool below_title = options->csv.skip_rows < 0 && may_have_title(glance);
    return names_columns(opener, below_title ? glance->records[glance->first_usual].start
                                             : opener->head->start);
}

static bool check_header_encoding(const Opener *opener)
{
    static const char problem[] = "the header is not UTF-8; set the option encoding";
    const ReadOptions *options = opener->options;
    if (g_utf8_validate(opener->record.bytes->str, -1, NULL))
        return true;
    if (options->auto_loader && !options->encoding_given)
        return fail_open(opener, problem);
    READ_NOTE(options, NOTE_ENCODING, "%s: %s.", opener->head->file->shown, problem);
    return true;
}

/* Whether the header, which was just read, and the first record both do. Spark makes a column of
 * it, and so does its reader here when it infers. */
static bool ends_lines_with_separator(Opener *opener, Names header)
{
    const ReadOptions *options = opener->options;
    const CsvRecord *record = &opener->record;
    if (header.len < 2 || LAST(record->cells).length ||
        names_find(options->csv.known, LAST(header)) >= 0 ||
        (!options->auto_loader && options->csv.columns.len != header.len - 1) ||
        options->csv.columns.len == header.len)
        return false;
    return read_record(opener, &opener->dialect, opener->head->start) &&
           record->cells.len == header.len && !LAST(record->cells).length;
}

static bool read_columns(Opener *opener, bool has_header, Names *columns)
{
    const ReadOptions *options = opener->options;
    Names known = *columns = options->csv.columns;
    if (has_header)
        pass_spaces_after_separators(opener);
    if (!read_record(opener, &opener->dialect, opener->head->start))
        return true;
    if (opener->record.cells.len > SHAPE_FIELDS_MAX)
        return fail_open(opener, "it has more than " G_STRINGIFY(SHAPE_FIELDS_MAX) " columns");
    if (!has_header) {
        for (int i = 0; !known.len && i < opener->record.cells.len; i++)
            PUSH(opener->arena, *columns, csv_unnamed_column(opener->arena, i));
        return true;
    }
    if (!check_header_encoding(opener))
        return false;
    opener->head->start = pass_line_end(opener->record.end);
    CsvHeader header = csv_header_read(opener->arena, options, &opener->record);
    bool has_spare = ends_lines_with_separator(opener, header.names);
    header.names.len -= has_spare;
    if (!csv_header_match(options, opener->head->file->shown, header, columns, opener->err))
        return false;
    if (has_spare) {
        *columns = VEC_COPY(opener->arena, *columns);
        PUSH(opener->arena, *columns, CSV_SPARE_CELL);
    }
    return true;
}

/* A file that has 12,5 and no 12.5 near its start may mean a thousand by 1.000. */
static DecimalMark find_decimal_mark(Opener *opener)
{
    const char *at = opener->head->start, *end = at + MIN(opener->end - at, GLANCE_BYTES / 2);
    if (opener->options->decimal_mark || *opener->dialect.separator == ',' ||
        !memchr(at, ',', end - at))
        return opener->options->decimal_mark;
    DecimalMark mark = MARK_OPEN;
    for (; at < end && read_record(opener, &opener->dialect, at); at = opener->record.end)
        EACH (cell, opener->record.cells) {
            Respelt usual;
            if (respell_number(cell->text, cell->length, MARK_OPEN, &usual) ==
                SPELLING_DECIMAL_COMMA)
                mark = MARK_SEEMS_COMMA;
            else if (memchr(cell->text, '.', cell->length) &&
                     number_is_well_formed(cell->text, cell->length) &&
                     !respell_number(cell->text, cell->length, MARK_COMMA, &usual))
                return MARK_OPEN;
        }
    return mark;
}

/* Spark writes a row of NULLs as bare separators, in files that are named part-00000-... */
static bool skips_blank_rows(const Opener *opener, bool has_header, int width)
{
    const ReadOptions *options = opener->options;
    const char *name = landing_file_name(opener->head->file);
    if (opener->dialect.separator_length > 1 || options->csv.skip_blank_rows != CHOICE_OPEN)
        return opener->dialect.separator_length == 1 && options->csv.skip_blank_rows == CHOICE_YES;
    return (options->auto_loader || (has_header && width > 2)) &&
           fnmatch("part-[0-9][0-9][0-9][0-9][0-9]-*", name, 0) != 0;
}

/* Looks for two quotes that end some text, which an empty cell and an escaped quote do not. */
static bool shows_doubled_quotes(const Opener *opener)
{
    const char quote = opener->options->csv.quote, pair[] = { quote, quote };
    const char *at = opener->head->start, *end = at + MIN(opener->end - at, GLANCE_BYTES);
    while (++at < end && (at = memmem(at, end - at, pair, sizeof pair)))
        if (at[-1] != '\\' && at[-1] != quote && !is_line_end(at[-1]) &&
            !strchr(opener->dialect.separator, at[-1]))
            return true;
    return false;
}

bool csv_open(Arena *arena, const ReadOptions *options, Chunk *head, Error *err)
{
    const CsvOptions *csv = &options->csv;
    Opener opener = { arena,
                      options,
                      head,
                      head->last ? head->end : chunk_last_line(head),
                      csv_dialect(options, csv->separator ?: ","),
                      csv_record_new(arena),
                      err };
    const char *line_end = find_line_end(head->start, head->end);
    opener.dialect.crlf = line_end[0] == '\r' && line_end[1] == '\n';
    if (!skip_rows(&opener))
        return false;
    Glance glance = choose_separator(&opener);
    opener.dialect.doubles_quotes = shows_doubled_quotes(&opener);
    bool has_header = finds_header(&opener, &glance);
    CsvLayout *layout = NEW_ARRAY(arena, CsvLayout, 1);
    if ((has_header && !pass_title(&opener, &glance)) ||
        !read_columns(&opener, has_header, &layout->columns))
        return false;
    layout->dialect = opener.dialect;
    layout->dialect.width = layout->columns.len;
    layout->decimal_mark = find_decimal_mark(&opener);
    layout->skips_blank_rows = skips_blank_rows(&opener, has_header, layout->columns.len);
    head->layout = layout;
    return true;
}
