/* Converts cells. Each type's usual form has a short cut, which also bears out any guess. */
#include "source/csv/decoder.h"

#include "source/csv/header.h"
#include "source/file_value.h"

typedef enum Action {
    TAKE_STRING,
    TAKE_INT,
    TAKE_LONG,
    TAKE_DOUBLE,
    TAKE_BOOLEAN,
    TAKE_DATE,
    TAKE_TIMESTAMP,
    TAKE_OTHER,
    SKIP,
    RESCUE,
    EXPECT_NOTHING,
    DESCRIBE,
} Action;

/* A column's first value, if it is text. It may be a unit, and all the rest numbers. */
typedef struct Opening {
    const char *record, *text; /* both NULL if there is none, or if more text has followed */
    Guess rest;
} Opening;

/* What to do with the cells in one position. */
typedef struct Slot {
    Action action;
    Column *column;
    const char *name;
    const Type *guess;
    Shape *shape;
    Opening *opening; /* in this chunk; with `shape` */
    bool is_inferred_number;
} Slot;

struct CsvDecoder {
    Rows *rows;
    Arena *slot_arena;
    VEC(Slot) slots;
    DecimalMark decimal_mark; /* that the slots are for */
    size_t null_length;
};

CsvDecoder *csv_decoder_new(Arena *arena, Rows *rows)
{
    return NEW(arena, CsvDecoder, rows, arena_child(arena),
               .null_length = strlen(rows->options->csv.null_value));
}

static Action action_for(const Rows *rows, const Type *type, const Type *guess)
{
    const ReadOptions *options = rows->options;
    switch (type->kind) {
    case T_STRING:
        return guess ? TAKE_OTHER : TAKE_STRING;
    case T_INT:
        return TAKE_INT;
    case T_LONG:
        return TAKE_LONG;
    case T_DOUBLE:
        return rows->decimal_mark >= MARK_COMMA ? TAKE_OTHER : TAKE_DOUBLE;
    case T_BOOLEAN:
        return TAKE_BOOLEAN;
    case T_DATE:
        return options->date_pattern ? TAKE_OTHER : TAKE_DATE;
    case T_TIMESTAMP:
        return options->timestamp_pattern ? TAKE_OTHER : TAKE_TIMESTAMP;
    default:
        return TAKE_OTHER;
    }
}

static Slot slot_for(Rows *rows, const char *name, int position)
{
    if (rows->chunk && g_str_equal(name, CSV_SPARE_CELL))
        return (Slot){ EXPECT_NOTHING, .name = name };
    const Type *schema = rows->root.type;
    int at = type_find_field_near(schema, name, position);
    Slot unread = { rows->rescued_column ? RESCUE : SKIP, .name = name };
    if (at < 0) {
        rows_new_column(rows, name);
        return unread;
    }
    const Field *field = &schema->fields.items[at];
    bool other_case = rows->options->case_sensitive && !g_str_equal(field->name, name);
    if (rows_role(rows, at) >= ROLE_RESCUED || (other_case && rows->rescued_column))
        return unread;
    if (!rows_need(rows, at))
        return (Slot){ SKIP, .name = name };
    const Type *guess = rows_guess_for(rows->rules->guess, schema, at);
    const ReadOptions *options = rows->options;
    return (Slot){ action_for(rows, field->type, guess), &rows->root.children[at], name, guess,
                   .is_inferred_number = rows->chunk && type_is_numeric(field->type) &&
                                         !options->schema_given &&
                                         !read_options_is_hinted(options, field->name) };
}

static Slot describing_slot(Arena *arena, Rows *rows, const char *name, int position)
{
    if (g_str_equal(name, CSV_SPARE_CELL))
        return (Slot){ SKIP, .name = name };
    Shape *shape = shape_field(rows->shape, name, rows->chunk->file->first_arrival + position);
    if (shape && !rows->options->infer_types)
        shape_add(shape, (Guess){ T_STRING });
    return (Slot){ shape ? DESCRIBE : SKIP, .name = name, .shape = shape,
                   .opening = NEW_ARRAY(arena, Opening, 1) };
}

static bool is_mapped(const CsvDecoder *decoder, Names columns)
{
    if (decoder->rows->shape || columns.len != decoder->slots.len ||
        decoder->decimal_mark != decoder->rows->decimal_mark)
        return false;
    for (int i = 0; i < columns.len; i++)
        if (!g_str_equal(columns.items[i], decoder->slots.items[i].name))
            return false;
    return true;
}

void csv_decoder_map(CsvDecoder *decoder, Names columns)
{
    if (is_mapped(decoder, columns))
        return;
    Rows *rows = decoder->rows;
    Arena *arena = decoder->slot_arena;
    arena_reset(arena);
    decoder->decimal_mark = rows->decimal_mark;
    decoder->slots = (typeof(decoder->slots)){ 0 };
    for (int i = 0; i < columns.len; i++) {
        const char *name = arena_strdup(arena, columns.items[i]);
        PUSH(arena, decoder->slots,
             rows->shape ? describing_slot(arena, rows, name, i) : slot_for(rows, name, i));
    }
}

/* False for a NULL. */
static bool cell_value(const CsvOptions *options, Cell *cell)
{
    if (!cell->length && !cell->quoted)
        return false;
    if (!cell->length)
        *cell = (Cell){ options->empty_value, strlen(options->empty_value) };
    return cell->length != strlen(options->null_value) ||
           memcmp(cell->text, options->null_value, cell->length) != 0;
}

Guess csv_guess(const ReadOptions *options, Cell cell)
{
    return cell_value(&options->csv, &cell) && cell.length
               ? scalar_guess(options, cell.text, cell.length)
               : (Guess){ T_VOID };
}

static Guess guess_in_file(Rows *rows, const Slot *slot, Cell cell)
{
    return cell_value(&rows->options->csv, &cell) && cell.length
               ? file_value_guess(rows, slot->name,
                                  slot->shape && slot->shape->guess.kind != T_VOID, cell.text,
                                  cell.length)
               : (Guess){ T_VOID };
}

static void describe_cell(const CsvDecoder *decoder, const Slot *slot, Cell cell)
{
    Rows *rows = decoder->rows;
    Opening *opening = slot->opening;
    TypeKind before = slot->shape->guess.kind;
    if (before != T_STRING)
        shape_add(slot->shape, guess_in_file(rows, slot, cell));
    if (before == T_VOID && slot->shape->guess.kind == T_STRING &&
        !file_value_is_code(cell.text, cell.length)) {
        *opening =
            (Opening){ rows->at, arena_strndup(decoder->slot_arena, cell.text, cell.length) };
    } else if (opening->record) {
        opening->rest = guess_join(opening->rest, csv_guess(rows->options, cell));
        if (opening->rest.kind == T_STRING || file_value_is_code(cell.text, cell.length))
            *opening = (Opening){ 0 };
    }
}

void csv_decoder_end_chunk(const CsvDecoder *decoder)
{
    EACH (slot, decoder->slots) {
        const Opening *opening = slot->opening;
        if (opening && opening->record && opening->rest.kind != T_VOID &&
            !read_options_is_hinted(decoder->rows->options, slot->name))
            file_value_note_text(decoder->rows, opening->record, slot->name, opening->text,
                                 strlen(opening->text));
    }
}

static void rescue(Rows *rows, const char *name, Cell cell)
{
    if (rows->rescued_column && cell_value(&rows->options->csv, &cell))
        rows_rescue_text(rows, name, cell.text, cell.length);
}

/* The column became a number before any of its values had leading zeros. */
static void rescue_code(Rows *rows, const Slot *slot, Cell cell)
{
    READ_NOTE(
        rows->options, NOTE_LATE_CODE,
        "%s: `%s` was inferred as a number, which does not keep the leading zeros of %.*s. To "
        "keep them, make it a STRING with schemaHints, and do a full refresh.",
        rows_place(rows, rows->at), slot->name, (int)MIN(cell.length, NUMBER_TEXT_MAX), cell.text);
    rescue(rows, slot->name, cell);
}

static G_NO_INLINE void decode_cell(const CsvDecoder *decoder, const Slot *slot, Cell cell)
{
    Rows *rows = decoder->rows;
    const ReadOptions *options = rows->options;
    Cell value = cell;
    if (slot->action == DESCRIBE)
        describe_cell(decoder, slot, cell);
    if (slot->action == RESCUE)
        rescue(rows, slot->name, cell);
    if (slot->action == EXPECT_NOTHING && cell.length)
        rows_ragged(rows, decoder->slots.len, decoder->slots.len - 1);
    if (!slot->column)
        return;
    if (!cell_value(&options->csv, &value)) {
        column_append_null(slot->column);
        return;
    }
    if (slot->guess)
        rows_check_guess(rows, slot->guess, guess_in_file(rows, slot, cell));
    if (!file_value_append(rows, slot->column, value.text, value.length)) {
        column_append_null(slot->column);
        rows_mismatch(rows, slot->name, slot->column->type);
        rescue(rows, slot->name, cell);
    } else if (slot->is_inferred_number && !rows->outgrown &&
               file_value_is_code(value.text, value.length)) {
        rescue_code(rows, slot, cell);
    }
}

static inline bool read_long(const char *text, size_t length, int64_t *value)
{
    return G_LIKELY(read_short_long(text, value) == text + length) ||
           number_parse_long(text, length, value);
}

static inline bool take_short_cut(const Slot *slot, const char *text, size_t length,
                                  GTimeZone *zone)
{
    int64_t integer;
    int32_t days;
    double real;
    bool truth;
    if (G_LIKELY(slot->action == TAKE_STRING)) {
        append_text_padded(slot->column, text, length);
    } else if (G_UNLIKELY(has_leading_zero(text, length))) {
        return slot->action == SKIP;
    } else if (slot->action == TAKE_DOUBLE && (read_short_double(text, &real) == text + length ||
                                               number_parse_double(text, length, &real))) {
        APPEND(double, slot->column, real);
    } else if (slot->action == TAKE_TIMESTAMP && scalar_has_iso_date(text, length) &&
               timestamp_parse(text, length, zone, &integer)) {
        APPEND(int64_t, slot->column, integer);
    } else if (slot->action == TAKE_DATE && length == 10 && scalar_has_iso_date(text, length) &&
               date_parse(text, length, &days)) {
        APPEND(int32_t, slot->column, days);
    } else if (slot->action == TAKE_INT && read_long(text, length, &integer) &&
               integer == (int32_t)integer) {
        APPEND(int32_t, slot->column, integer);
    } else if (slot->action == TAKE_LONG && read_long(text, length, &integer)) {
        APPEND(int64_t, slot->column, integer);
    } else if (slot->action == TAKE_BOOLEAN && read_truth(text, &truth) == text + length) {
        APPEND(bool, slot->column, truth);
    } else {
        return slot->action == SKIP;
    }
    return true;
}

void csv_decode_cells(CsvDecoder *decoder, const Cell *cells)
{
    Rows *rows = decoder->rows;
    GTimeZone *zone = rows->options->zone;
    const char *null_value = rows->options->csv.null_value;
    size_t null_length = decoder->null_length;
    column_append_row(&rows->root);
    for (const Slot *slot = decoder->slots.items, *end = slot + decoder->slots.len; slot < end;
         slot++, cells++) {
        bool may_be_null =
            !cells->length || (cells->length == null_length && *cells->text == *null_value);
        if (G_UNLIKELY(!cells->length && !cells->quoted && slot->column))
            column_append_null(slot->column);
        else if (G_UNLIKELY(may_be_null || !take_short_cut(slot, cells->text, cells->length, zone)))
            decode_cell(decoder, slot, *cells);
    }
}

void csv_decode_record(CsvDecoder *decoder, CsvRecord *record)
{
    Rows *rows = decoder->rows;
    int count = record->cells.len, width = decoder->slots.len;
    char *text = arena_bytes(rows->heap, record->bytes->len + sizeof(Text));
    memset(mempcpy(text, record->bytes->str, record->bytes->len), 0, sizeof(Text));
    EACH (cell, record->cells)
        cell->text = text + (cell->text - record->bytes->str);
    while (record->cells.len < width)
        PUSH(record->arena, record->cells, (Cell){ text });
    csv_decode_cells(decoder, record->cells.items);
    if (count == width || rows->shape)
        return;
    rows_ragged(rows, count, width);
    for (int i = width; i < count; i++)
        rescue(rows, csv_unnamed_column(rows->heap, i), record->cells.items[i]);
}
