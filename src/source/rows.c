/* Applies the parse mode, the rescued and corrupt columns, and the checks on the schema. */
#include "source/rows.h"

#include "base/json_text.h"

#define NO_REPAIR ((const char *)UINTPTR_MAX)

ColumnRole rows_role_of(const ReadOptions *options, const Field *field)
{
    if (field->type->kind != T_STRING)
        return ROLE_DATA;
    if (options->rescued_column && name_equal(field->name, options->rescued_column))
        return ROLE_RESCUED;
    return name_equal(field->name, options->corrupt_column) ? ROLE_CORRUPT : ROLE_DATA;
}

ColumnRole rows_role(const Rows *rows, int field)
{
    return rows->rules->roles ? rows->rules->roles[field] : ROLE_DATA;
}

static bool is_wanted(const Rows *rows, const Column *column)
{
    return column && (!rows->rules->wanted || rows->rules->wanted[column - rows->root.children]);
}

Rows *rows_new(Arena *arena, const RowRules *rules)
{
    Rows *rows = NEW(arena, Rows, rules, rules->options, .heap = arena_child(arena),
                     .next_repair = NO_REPAIR, .decimal_mark = rules->options->decimal_mark,
                     .rescued = arena_string(arena), .rescued_ending = arena_string(arena),
                     .fault = arena_string(arena), .new_column = arena_string(arena));
    column_init(arena, &rows->root, rules->schema);
    for (int i = 0; i < rules->schema->fields.len; i++) {
        if (rows_role(rows, i) == ROLE_RESCUED)
            rows->rescued_column = &rows->root.children[i];
        if (rows_role(rows, i) == ROLE_CORRUPT)
            rows->corrupt_column = &rows->root.children[i];
    }
    return rows;
}

const Type *rows_guess_if_kept(const Type *guess, const Type *type)
{
    bool kept =
        guess && (guess->kind == type->kind || (guess->kind == T_VOID && type->kind == T_STRING));
    return kept && guess->kind != T_STRING ? guess : NULL; /* a string can hold anything */
}

const Type *rows_guess_for(const Type *guess, const Type *holder, int field)
{
    const Field *about = &holder->fields.items[field];
    int at = guess ? type_find_field_near(guess, about->name, field) : -1;
    return at < 0 ? NULL : rows_guess_if_kept(guess->fields.items[at].type, about->type);
}

bool rows_need(const Rows *rows, int field)
{
    const RowRules *rules = rows->rules;
    const Field *about = &rules->schema->fields.items[field];
    if (rows_role(rows, field) != ROLE_DATA)
        return false;
    if (is_wanted(rows, &rows->root.children[field]) ||
        rows_guess_for(rules->guess, rules->schema, field))
        return true;
    if (rules->new_column != NEW_COLUMN_RESCUED && type_is_nested(about->type))
        return true;
    return about->type->kind != T_STRING &&
           (is_wanted(rows, rows->rescued_column) || is_wanted(rows, rows->corrupt_column) ||
            rows->options->mode == MODE_DROP_MALFORMED || rows->options->mode == MODE_FAIL_FAST);
}

void rows_pad_column(Column *column, int64_t rows)
{
    int64_t first = column->rows;
    if (first >= rows)
        return;
    if (column->children) {
        while (column->rows < rows)
            column_append_null(column);
        return;
    }
    if (rows > column->capacity)
        column_reserve(column, rows);
    int width = type_width(column->type);
    memset(VALUES(char, column) + first * width, 0, (rows - first) * width);
    uint64_t *word = column->validity + first / 64, *last = column->validity + (rows - 1) / 64;
    uint64_t nulls = UINT64_MAX << first % 64;
    for (; word < last; nulls = UINT64_MAX)
        *word++ &= ~nulls;
    *word &= ~(nulls & UINT64_MAX >> (63 - (rows - 1) % 64));
    column->rows = rows;
}

void rows_pad(Rows *rows)
{
    for (int i = 0; i < rows->root.type->fields.len; i++)
        if (is_wanted(rows, &rows->root.children[i]))
            rows_pad_column(&rows->root.children[i], rows->root.rows);
}

static void pass_repairs(Rows *rows, const char *end)
{
    const Chunk *chunk = rows->chunk;
    while (rows->repairs_passed < chunk->repairs.len &&
           chunk->repairs.items[rows->repairs_passed] < end)
        rows->repairs_passed++;
    rows->next_repair = rows->repairs_passed < chunk->repairs.len
                            ? chunk->repairs.items[rows->repairs_passed]
                            : NO_REPAIR;
}

void rows_clear(Rows *rows)
{
    column_clear(&rows->root);
    arena_reset(rows->heap);
    rows->file_first_row = -1;
}

bool rows_begin(Rows *rows, const Syntax *syntax, void *parser, const Chunk *chunk, Error *err)
{
    rows->chunk = chunk;
    rows->at = rows->counted_to = chunk->start;
    rows->counted_line = chunk->line;
    rows->repairs_passed = 0;
    rows->sifts = chunk->file->skipped.len;
    rows->shares_lines = false;
    rows->file_first_row = chunk->first ? rows->root.rows : -1;
    g_string_truncate(rows->rescued_ending, 0);
    pass_repairs(rows, chunk->start);
    return !syntax->begin || syntax->begin(parser, err);
}

static int64_t line_of(Rows *rows, const char *at)
{
    const char *from = MIN(at, rows->counted_to), *to = MAX(at, rows->counted_to);
    int64_t lines = bytes_survey(from, to - from, rows->chunk->line_end).count;
    rows->counted_line += at == to ? lines : -lines;
    rows->counted_to = at;
    return rows->counted_line;
}

const char *rows_place(Rows *rows, const char *at)
{
    return arena_printf(rows->heap, "%s:%" G_GINT64_FORMAT, rows->chunk->file->shown,
                        line_of(rows, at));
}

bool rows_skips(Rows *rows, const char *start)
{
    return rows->sifts && ranges_contain(rows->chunk->file->skipped, line_of(rows, start));
}

void rows_reject(Rows *rows, const char *start, const char *end, const char *reason)
{
    if (!rows->rules->reject || rows_skips(rows, start))
        return;
    const Chunk *chunk = rows->chunk;
    g_autofree char *text = g_utf8_make_valid(start, end - start);
    RejectedRecord record = { chunk->file->shown, line_of(rows, start), reason, text };
    /* Repairs make a chunk up to three times as long as it is in the file. */
    rows->rules->reject(rows->rules->data, chunk->arrival * 3 + (start - chunk->start), &record);
}

void rows_check_guess(Rows *rows, const Type *guess, Guess seen)
{
    if (!guess || guess_covers(guess_of(guess), seen))
        return;
    if (!rows->rules->widening || guess_join(guess_of(guess), seen).kind != T_STRING)
        rows->flawed = rows->outgrown = true;
}

void rows_new_column(Rows *rows, const char *name)
{
    if (rows->rules->new_column == NEW_COLUMN_RESCUED)
        return;
    rows->flawed = rows->has_new_column = true;
    g_string_assign(rows->new_column, name);
    rows->outgrown |= rows->rules->new_column == NEW_COLUMN_CHANGES_SCHEMA;
}

static bool is_first_value(const Rows *rows, const Column *column)
{
    const Column *columns = rows->root.children;
    if (rows->file_first_row < 0 || column < columns ||
        column >= columns + rows->root.type->fields.len)
        return false;
    for (int64_t row = rows->file_first_row; row < column->rows; row++)
        if (!column_is_null(column, row))
            return false;
    return true;
}

void rows_doubt(Rows *rows, const Column *column, const char *text, size_t length,
                Spelling spelling)
{
    rows->doubt = arena_printf(rows->heap, ": it is '%.*s', and %s", (int)length, text,
                               spelling_doubt(spelling));
    if (rows->is_refused || rows->options->faults_expected || rows->corrupt_column ||
        !is_first_value(rows, column))
        return;
    rows->is_refused = true;
    g_string_truncate(rows->fault, 0);
}

static const char *mismatch_reason(Rows *rows, const char *name, const Type *type)
{
    return arena_printf(rows->heap, "the value of `%s` is not a valid %s%s", name,
                        type_sql(rows->heap, type), rows->doubt ?: "");
}

void rows_mismatch(Rows *rows, const char *name, const Type *type)
{
    rows->flawed = true;
    if (rows->rescued_column && !rows->is_refused) {
        if (!rows->outgrown && !rows_skips(rows, rows->at))
            READ_NOTE(rows->options, rows->doubt ? NOTE_RESCUED_DOUBT : NOTE_RESCUED,
                      "%s: %s. Such values are kept in `%s`.", rows_place(rows, rows->at),
                      mismatch_reason(rows, name, type), rows->options->rescued_column);
    } else if (!rows->fault->len) {
        g_string_assign(rows->fault, mismatch_reason(rows, name, type));
    }
    rows->doubt = NULL;
}

static GString *append_number(GString *text, int number)
{
    char digits[NUMBER_TEXT_MAX];
    return g_string_append_len(text, digits, number_format_long(digits, number));
}

/* Without printf, since every record of a file may be ragged. */
void rows_ragged(Rows *rows, int fields, int expected)
{
    rows->flawed = true;
    if (rows->is_refused)
        return;
    GString *fault = g_string_append(g_string_truncate(rows->fault, 0), "the record has ");
    append_number(fault, fields);
    g_string_append(fault, fields == 1 ? " field instead of " : " fields instead of ");
    append_number(fault, expected);
}

GString *rows_rescue(Rows *rows, const char *name)
{
    rows->flawed = true;
    json_append_string(rows->rescued, name, strlen(name));
    return g_string_append_c(rows->rescued, ':');
}

void rows_rescue_text(Rows *rows, const char *name, const char *text, size_t length)
{
    json_append_string(rows_rescue(rows, name), text, length);
    g_string_append_c(rows->rescued, ',');
}

static void forget_record(Rows *rows, const char *end)
{
    rows->flawed = rows->outgrown = rows->has_new_column = rows->is_refused = false;
    rows->doubt = NULL;
    g_string_truncate(rows->rescued, 0);
    g_string_truncate(rows->fault, 0);
    if (rows->chunk)
        pass_repairs(rows, end);
}

static bool fail_changed(Rows *rows, const char *start, Error *err)
{
    const char *place = rows_place(rows, start);
    return fail(err, FILE_SCHEMA_CHANGED, NOWHERE, "%s does not fit the schema so far", place);
}

static bool fail_new_column(Rows *rows, const char *start, Error *err)
{
    const char *place = rows_place(rows, start);
    fail(err, "UNKNOWN_FIELD_EXCEPTION", rows->options->span, "%s has the new column `%s`", place,
         rows->new_column->str);
    return error_hint(err, "schemaEvolutionMode is failOnNewColumns. Add the column to the schema "
                           "or to schemaHints, or take the file away.");
}

static bool fail_fast(Rows *rows, const char *start, const char *reason, Error *err)
{
    if (rows->chunk) {
        const char *place = rows_place(rows, start);
        fail(err, "FAILED_READ_FILE", NOWHERE, "%s: %s (MALFORMED_RECORD_IN_PARSING)", place,
             reason);
    } else {
        fail(err, "MALFORMED_RECORD_IN_PARSING", NOWHERE, "%s", reason);
    }
    return error_hint(err, "The mode is FAILFAST. PERMISSIVE reads past a malformed record.");
}

static void set_last_row(Rows *rows, Column *column, const char *text, size_t length)
{
    rows_pad_column(column, rows->root.rows - 1);
    column_append_text(column, text, length);
}

static void keep_rescued(Rows *rows)
{
    GString *ending = rows->rescued_ending, *members = rows->rescued;
    if (!ending->len) {
        const char *path = rows->chunk->file->shown;
        json_append_string(g_string_append(ending, "\"_file_path\":"), path, strlen(path));
        g_string_append_c(ending, '}');
    }
    size_t length = 1 + members->len + ending->len;
    char *json = arena_bytes(rows->heap, length);
    *json = '{';
    memcpy(mempcpy(json + 1, members->str, members->len), ending->str, ending->len);
    rows_pad_column(rows->rescued_column, rows->root.rows - 1);
    APPEND(Text, rows->rescued_column, text_view(json, length));
}

/* For a row that holds what could be read of its record. */
static bool settle_fault(Rows *rows, const char *start, const char *end, Error *err)
{
    if (rows->options->mode == MODE_FAIL_FAST)
        return fail_fast(rows, start, rows->fault->str, err);
    if (rows->options->mode == MODE_DROP_MALFORMED) {
        column_truncate(&rows->root, rows->root.rows - 1);
        g_string_truncate(rows->rescued, 0);
        rows_reject(rows, start, end, rows->fault->str);
    } else if (rows->corrupt_column) {
        set_last_row(rows, rows->corrupt_column, start, end - start);
    } else if (rows->rescued_column) {
        rows_rescue_text(rows, rows->options->corrupt_column, start, end - start);
        READ_NOTE(rows->options, NOTE_RAGGED, "%s: %s. Such records are kept whole in `%s`.",
                  rows_place(rows, start), rows->fault->str, rows->options->rescued_column);
    } else {
        rows_reject(rows, start, end,
                    g_string_append(rows->fault, "; its row keeps the rest")->str);
    }
    return true;
}

/* Spark reads a byte that is not UTF-8 as U+FFFD. Auto Loader does so only if told to. */
static bool accepts_repair(Rows *rows, const char *start)
{
    const ReadOptions *options = rows->options;
    if (options->auto_loader && !options->encoding_given && options->format != FORMAT_TEXT)
        return false;
    READ_NOTE(options, NOTE_ENCODING,
              "%s has bytes that are not UTF-8, which were read as U+FFFD. If the file is in "
              "another encoding, set the option encoding.",
              rows_place(rows, start));
    return true;
}

bool rows_settle_flawed(Rows *rows, const char *start, const char *end, Error *err)
{
    if (rows->outgrown)
        return fail_changed(rows, start, err);
    if (rows->chunk)
        pass_repairs(rows, start);
    if (rows->next_repair < end && !accepts_repair(rows, start))
        return rows_malformed(rows, rows->root.rows - 1, start, end,
                              "the text is not UTF-8; set the option encoding", err);
    if (rows->is_refused)
        return fail(err, "FAILED_READ_FILE", NOWHERE, "%s: %s", rows_place(rows, start),
                    rows->fault->str);
    if (rows->has_new_column)
        return fail_new_column(rows, start, err);
    bool settled = !rows->fault->len || settle_fault(rows, start, end, err);
    if (settled && rows->rescued->len && rows->rescued_column)
        keep_rescued(rows);
    forget_record(rows, end);
    return settled;
}

static void skip_record(Rows *rows, int64_t first_row, const char *start, const char *end)
{
    const SkipListener *listener = &rows->rules->listener;
    int64_t line = line_of(rows, start);
    column_truncate(&rows->root, first_row);
    forget_record(rows, end);
    if (!ranges_contain(listener->lines, line))
        return;
    g_autofree char *text = g_utf8_make_valid(start, end - start);
    listener->handler(listener->data,
                      &(RejectedRecord){ rows->chunk->file->shown, line, "", text });
}

bool rows_settle_unusual(Rows *rows, const char *start, const char *end, Error *err)
{
    if (!rows_skips(rows, start))
        return (!rows->flawed && end <= rows->next_repair) ||
               rows_settle_flawed(rows, start, end, err);
    skip_record(rows, rows->root.rows - 1, start, end);
    return true;
}

bool rows_malformed(Rows *rows, int64_t first_row, const char *start, const char *end,
                    const char *reason, Error *err)
{
    ParseMode mode = rows->options->mode;
    if (rows_skips(rows, start)) {
        skip_record(rows, first_row, start, end);
        return true;
    }
    column_truncate(&rows->root, first_row);
    forget_record(rows, end);
    rows->saw_malformed = true;
    if (mode == MODE_FAIL_FAST)
        return fail_fast(rows, start, reason, err);
    if (rows->shape)
        return true;
    if (rows->rules->malformed_changes_schema)
        return fail_changed(rows, start, err);
    bool keeps_text = rows->corrupt_column && mode != MODE_DROP_MALFORMED;
    if (keeps_text || mode == MODE_PERMISSIVE) {
        rows->starts[column_append_row(&rows->root) & (BATCH_ROWS - 1)] = start;
        for (int i = 0; i < rows->root.type->fields.len; i++)
            if (rows_role(rows, i) == ROLE_DATA)
                rows_pad_column(&rows->root.children[i], rows->root.rows);
    }
    if (keeps_text)
        set_last_row(rows, rows->corrupt_column, start, end - start);
    else
        rows_reject(rows, start, end, reason);
    return true;
}
