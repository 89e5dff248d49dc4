/* Takes rows apart into each leaf's levels and values, and hands those to its chunk. */
#include "parquet/encoder.h"

enum {
    ROW_GROUP_BYTES = 64 << 20,
    PAGE_ENTRIES = 16 * BATCH_ROWS,
    /* Entries are bulky until their page ends, so a wide schema gets shorter pages. */
    STAGED_ENTRIES = 64 * PAGE_ENTRIES,
    /* Rows with more text than this in one leaf are taken in halves, to keep pages small. */
    LARGEST_STEP = 4 << 20,
};

/* Some rows of a column: those in `list`, or else `count` from `first` on. */
typedef struct Rows {
    const uint32_t *list;
    size_t first, count;
} Rows;

ALWAYS_INLINE size_t row_at(Rows rows, size_t i)
{
    return rows.list ? rows.list[i] : rows.first + i;
}

static Rows rows_part(Rows rows, size_t from, size_t count)
{
    return (Rows){ rows.list ? rows.list + from : NULL, rows.first + from, count };
}

static void release_encoder(ParquetEncoder *encoder)
{
    Buffer *buffers[] = { &encoder->pages.body,  &encoder->pages.compressed, &encoder->pages.values,
                          &encoder->definitions, &encoder->repetitions,      &encoder->positions,
                          &encoder->values };
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        buffer_free(buffers[i]);
}

ParquetEncoder *parquet_encoder_new(Arena *arena, const ParquetLayout *layout)
{
    ParquetEncoder *encoder = NEW(arena, ParquetEncoder, .layout = layout,
                                  .chunks = NEW_ARRAY(arena, Chunk, layout->leaves.len));
    size_t page_limit = CLAMP(STAGED_ENTRIES / layout->leaves.len / BATCH_ROWS * BATCH_ROWS,
                              BATCH_ROWS, PAGE_ENTRIES);
    for (int i = 0; i < layout->leaves.len; i++)
        chunk_init(arena, &encoder->chunks[i], &layout->leaves.items[i], page_limit,
                   &encoder->pages);
    return OWN(arena, encoder, release_encoder);
}

void encoder_reset(ParquetEncoder *encoder)
{
    for (int i = 0; i < encoder->layout->leaves.len; i++)
        chunk_reset(&encoder->chunks[i]);
    encoder->rows = encoder->bytes = 0;
    encoder->has_null_key = encoder->is_closed = false;
}

/* Whether each bit is `valid`, from the first of the rows to the last or, for a list, anywhere. */
static bool validity_is(const Column *column, Rows rows, bool valid)
{
    if (!column->validity)
        return valid;
    size_t start = rows.list ? 0 : rows.first;
    size_t end = rows.list ? (size_t)column->rows : rows.first + rows.count;
    for (size_t word = start / 64; word * 64 < end; word++) {
        uint64_t others = valid ? ~column->validity[word] : column->validity[word];
        if (end - word * 64 < 64)
            others &= (UINT64_C(1) << end % 64) - 1;
        if (others)
            return false;
    }
    return true;
}

/* The values of the rows, in the leaf's form; where they lie already, if they have that form. */
static const void *gather(ParquetEncoder *encoder, const Leaf *leaf, const Column *column,
                          Rows rows)
{
    size_t width = type_width(leaf->type), size = form_size(leaf->form);
    if (!rows.count)
        return NULL;
    if (!rows.list && width == size && !leaf->part)
        return VALUES(char, column) + rows.first * size;
    void *values = buffer_scratch(&encoder->values, rows.count * size);
    if (leaf->part) {
        for (size_t i = 0; i < rows.count; i++) {
            Bytes part = leaf->part(column_bytes(column, row_at(rows, i)));
            ((Text *)values)[i] = text_view(part.data, part.length);
        }
        return values;
    }
#define GATHER(To, From)                                                                           \
    for (size_t i = 0; i < rows.count; i++)                                                        \
        ((To *)values)[i] = (To)VALUES(From, column)[row_at(rows, i)];                             \
    return values
    switch (width) {
    case 1:
        GATHER(int64_t, int8_t);
    case 2:
        GATHER(int64_t, int16_t);
    case 4:
        GATHER(int64_t, int32_t);
    case 8:
        GATHER(int64_t, int64_t);
    default:
        GATHER(Text, Text);
    }
#undef GATHER
}

/* The entries of a leaf whose structs, if it is in any, are never NULL here. */
static Entries flat_entries(ParquetEncoder *encoder, const Leaf *leaf, const Column *column,
                            Rows rows)
{
    Entries entries = { .count = rows.count, .definition = leaf->max_definition - 1 };
    if (leaf->type->kind == T_VOID || validity_is(column, rows, false))
        return entries;
    if (validity_is(column, rows, true)) {
        entries.definition++;
    } else {
        uint8_t *definitions = buffer_scratch(&encoder->definitions, rows.count);
        uint32_t *valid = buffer_scratch(&encoder->positions, rows.count * sizeof *valid);
        const uint64_t *validity = column->validity;
        size_t count = 0;
        for (size_t i = 0; i < rows.count; i++) {
            size_t row = row_at(rows, i), is_valid = validity[row / 64] >> row % 64 & 1;
            definitions[i] = entries.definition + is_valid;
            valid[count] = row;
            count += is_valid;
        }
        entries.definitions = definitions;
        rows = (Rows){ valid, 0, count };
    }
    entries.values = gather(encoder, leaf, column, rows);
    entries.value_count = rows.count;
    return entries;
}

typedef struct Levels {
    uint8_t definition, repetition;
    uint8_t lists; /* the arrays and maps entered */
} Levels;

/* Adds the entries for one row of `column`, which `step` leads to. */
static void shred(ParquetEncoder *encoder, const Leaf *leaf, const Step *step, const Column *column,
                  uint32_t row, Levels levels)
{
    for (;; column = &column->children[(++step)->child]) {
        if (column_is_null(column, row) || column->type->kind == T_VOID) {
            encoder->has_null_key |= step->required;
            levels.definition -= step->required;
            break;
        }
        levels.definition += !step->required;
        if (step == &LAST(leaf->steps)) {
            buffer_append(&encoder->positions, &row, sizeof row);
            break;
        }
        if (!column->type->element)
            continue;
        Slice slice = VALUES(Slice, column)[row];
        if (!slice.length)
            break;
        levels.definition++;
        levels.lists++;
        for (uint64_t i = 0; i < slice.length; i++) {
            shred(encoder, leaf, step + 1, column->children, slice.offset + i, levels);
            levels.repetition = levels.lists;
        }
        return;
    }
    buffer_byte(&encoder->definitions, levels.definition);
    buffer_byte(&encoder->repetitions, levels.repetition);
}

static Entries leaf_entries(ParquetEncoder *encoder, const Leaf *leaf, const Column *top, Rows rows)
{
    const Column *column = top;
    bool flat = !leaf->max_repetition;
    for (int i = 1; i < leaf->steps.len; i++) {
        flat = flat && validity_is(column, rows, true);
        column = &column->children[leaf->steps.items[i].child];
    }
    if (flat)
        return flat_entries(encoder, leaf, column, rows);

    encoder->definitions.length = encoder->repetitions.length = encoder->positions.length = 0;
    for (size_t i = 0; i < rows.count; i++)
        shred(encoder, leaf, leaf->steps.items, top, row_at(rows, i), (Levels){ 0 });
    Rows valid = { ITEMS(uint32_t, encoder->positions), 0,
                   encoder->positions.length / sizeof(uint32_t) };
    return (Entries){ .count = encoder->definitions.length,
                      .definitions = encoder->definitions.bytes,
                      .repetitions = leaf->max_repetition ? encoder->repetitions.bytes : NULL,
                      .values = gather(encoder, leaf, column, valid),
                      .value_count = valid.count };
}

static void encode_leaf(ParquetEncoder *encoder, Chunk *chunk, const Column *top, Rows rows)
{
    Entries entries = leaf_entries(encoder, chunk->leaf, top, rows);
    if (chunk->leaf->form == FORM_TEXT && rows.count > 1 &&
        total_length(entries.values, entries.value_count) > LARGEST_STEP) {
        size_t half = rows.count / 2;
        encode_leaf(encoder, chunk, top, rows_part(rows, 0, half));
        encode_leaf(encoder, chunk, top, rows_part(rows, half, rows.count - half));
    } else {
        chunk_add(chunk, &entries);
    }
}

void encoder_add_column(ParquetEncoder *encoder, Chunk *chunk, const Column *column,
                        const uint32_t *rows, size_t count)
{
    encode_leaf(encoder, chunk, column, (Rows){ rows, 0, count });
}

const void *encoder_gather(ParquetEncoder *encoder, const Leaf *leaf, const Column *column,
                           const uint32_t *rows, size_t count)
{
    return gather(encoder, leaf, column, (Rows){ rows, 0, count });
}

void parquet_encode(ParquetEncoder *encoder, const Batch *batch, const uint32_t *rows,
                    int64_t count)
{
    Rows all = { rows, 0, count };
    encoder->rows += count;
    encoder->bytes = 0;
    for (Chunk *chunk = encoder->chunks; chunk < encoder->chunks + encoder->layout->leaves.len;
         chunk++) {
        const Column *top = &batch->columns[chunk->leaf->steps.items[0].child];
        for (int64_t from = 0; from < count && !chunk->is_carried; from += BATCH_ROWS)
            encode_leaf(encoder, chunk, top, rows_part(all, from, MIN(count - from, BATCH_ROWS)));
        encoder->bytes += chunk_size(chunk);
    }
}

int64_t parquet_encoder_rows(const ParquetEncoder *encoder)
{
    return encoder->rows;
}

int64_t parquet_encoder_bytes(const ParquetEncoder *encoder)
{
    return encoder->bytes;
}

bool parquet_encoder_is_full(const ParquetEncoder *encoder)
{
    return encoder->is_closed || encoder->rows >= ROW_GROUP_ROWS ||
           encoder->bytes >= ROW_GROUP_BYTES;
}
