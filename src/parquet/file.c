/* Places row groups in a file and writes its footer. Field ids are those of parquet.thrift. */
#include "parquet/encoder.h"
#include "parquet/seal.h"
#include "store/store.h"

enum { MAGIC_SIZE = 4, CODEC_SNAPPY = 1, SMALL_CHUNK = 64 << 10 };
static const char magic[] = "PAR1";

typedef struct LeafTotals {
    Bounds bounds;
    int64_t *entries_at; /* as in a Chunk */
} LeafTotals;

struct ParquetFile {
    Arena *arena;
    const ParquetLayout *layout;
    StoreWriter *writer;
    ParquetEncoder *encoder; /* for parquet_write */

    GMutex lock; /* over the rest */
    int64_t size, rows, row_group_count;
    Buffer row_groups; /* the footer's RowGroup structs */
    LeafTotals *totals;
};

static void release_file(ParquetFile *file)
{
    for (int i = 0; i < file->layout->leaves.len; i++)
        bounds_free(&file->totals[i].bounds);
    buffer_free(&file->row_groups);
    g_mutex_clear(&file->lock);
}

ParquetFile *parquet_create(Arena *arena, const ParquetLayout *layout, const char *path, Error *err)
{
    StoreWriter *writer = store_create(arena, path, err);
    return writer ? parquet_start(arena, layout, writer, err) : NULL;
}

ParquetFile *parquet_start(Arena *arena, const ParquetLayout *layout, StoreWriter *writer,
                           Error *err)
{
    if (!store_write_at(writer, 0, magic, MAGIC_SIZE, err))
        return NULL;
    ParquetFile *file =
        NEW(arena, ParquetFile, .arena = arena, .layout = layout, .writer = writer,
            .size = MAGIC_SIZE, .totals = NEW_ARRAY(arena, LeafTotals, layout->leaves.len));
    for (int i = 0; i < layout->leaves.len; i++)
        file->totals[i].entries_at =
            NEW_ARRAY(arena, int64_t, layout->leaves.items[i].max_definition);
    g_mutex_init(&file->lock);
    return OWN(arena, file, release_file);
}

static int64_t stored_size(const Chunk *chunk)
{
    return chunk->dictionary_page.length + chunk->data_pages.length;
}

static void describe_chunk(Thrift *thrift, const Chunk *chunk, int64_t offset)
{
    const Leaf *leaf = chunk->leaf;
    thrift_struct(thrift, THRIFT_ITEM); /* ColumnChunk */
    thrift_i64(thrift, 2, 0);           /* file_offset, which is no longer used */
    thrift_struct(thrift, 3);           /* ColumnMetaData */
    thrift_i32(thrift, 1, leaf->physical);
    thrift_list(thrift, 2, THRIFT_I32, __builtin_popcount(chunk->encodings));
    for (unsigned left = chunk->encodings; left; left &= left - 1)
        thrift_i32(thrift, THRIFT_ITEM, __builtin_ctz(left));
    thrift_list(thrift, 3, THRIFT_BINARY, leaf->path.len);
    EACH (name, leaf->path)
        thrift_string(thrift, THRIFT_ITEM, *name);
    thrift_i32(thrift, 4, CODEC_SNAPPY);
    thrift_i64(thrift, 5, chunk->entries);
    thrift_i64(thrift, 6, chunk->uncompressed_size);
    thrift_i64(thrift, 7, stored_size(chunk));
    thrift_i64(thrift, 9, offset + chunk->dictionary_page.length); /* data_page_offset */
    if (chunk->dictionary_used)
        thrift_i64(thrift, 11, offset);
    thrift_struct(thrift, 12);                             /* Statistics */
    thrift_i64(thrift, 3, chunk->entries - chunk->values); /* null_count */
    bounds_write(&chunk->bounds, leaf, thrift);
    thrift_end(thrift);
    thrift_end(thrift);
    thrift_end(thrift);
}

/* Claims the row group's place in the file and records it for the footer. Returns its offset. */
static int64_t place_row_group(ParquetFile *file, const ParquetEncoder *encoder)
{
    G_MUTEX_AUTO_LOCK(&file->lock, locked);
    int64_t start = file->size, uncompressed_size = 0, size = 0;
    Thrift thrift = { &file->row_groups };
    thrift_list(&thrift, 1, THRIFT_STRUCT, file->layout->leaves.len);
    for (int i = 0; i < file->layout->leaves.len; i++) {
        const Chunk *chunk = &encoder->chunks[i];
        describe_chunk(&thrift, chunk, file->size);
        file->size += stored_size(chunk) + chunk->seals.length;
        size += stored_size(chunk);
        uncompressed_size += chunk->uncompressed_size;
        bounds_merge(&file->totals[i].bounds, chunk->leaf, &chunk->bounds);
        for (int level = 0; level < chunk->leaf->max_definition; level++)
            file->totals[i].entries_at[level] += chunk->entries_at[level];
    }
    thrift_i64(&thrift, 2, uncompressed_size);
    thrift_i64(&thrift, 3, encoder->rows);
    thrift_i64(&thrift, 5, start);
    thrift_i64(&thrift, 6, size);
    thrift_end(&thrift);
    file->rows += encoder->rows;
    file->row_group_count++;
    return start;
}

static bool write_at(ParquetFile *file, int64_t *offset, Buffer *bytes, Error *err)
{
    bool ok =
        !bytes->length || store_write_at(file->writer, *offset, bytes->bytes, bytes->length, err);
    *offset += bytes->length;
    bytes->length = 0;
    return ok;
}

/* Small pieces are joined, to save system calls. */
static bool write_piece(ParquetFile *file, int64_t *offset, Buffer *joined, Buffer *piece,
                        Error *err)
{
    if (piece->length >= SMALL_CHUNK)
        return write_at(file, offset, joined, err) && write_at(file, offset, piece, err);
    buffer_append(joined, piece->bytes, piece->length);
    return joined->length < 16 * SMALL_CHUNK || write_at(file, offset, joined, err);
}

bool parquet_flush(ParquetFile *file, ParquetEncoder *encoder, Error *err)
{
    if (!encoder->rows)
        return true;
    if (encoder->has_null_key)
        return fail(err, "NULL_MAP_KEY", NOWHERE, "a map cannot have NULL as a key");
    Chunk *end = encoder->chunks + file->layout->leaves.len;
    for (Chunk *chunk = encoder->chunks; chunk < end; chunk++) {
        chunk_finish(chunk);
        if (chunk->has_oversized_page)
            return fail(err, "VALUE_TOO_LARGE", NOWHERE,
                        "a value of the column `%s` takes more than 1 GiB",
                        chunk->leaf->path.items[0]);
    }
    int64_t offset = place_row_group(file, encoder);
    Buffer *joined = &encoder->pages.body;
    joined->length = 0;
    for (Chunk *chunk = encoder->chunks; chunk < end; chunk++)
        if (!write_piece(file, &offset, joined, &chunk->dictionary_page, err) ||
            !write_piece(file, &offset, joined, &chunk->data_pages, err) ||
            !write_piece(file, &offset, joined, &chunk->seals, err))
            return false;
    encoder_reset(encoder);
    return write_at(file, &offset, joined, err);
}

int64_t parquet_size(ParquetFile *file)
{
    G_MUTEX_AUTO_LOCK(&file->lock, locked);
    return file->size;
}

bool parquet_write(ParquetFile *file, const Batch *batch, Error *err)
{
    if (!file->encoder)
        file->encoder = parquet_encoder_new(file->arena, file->layout);
    parquet_encode(file->encoder, batch, NULL, batch->rows);
    return !parquet_encoder_is_full(file->encoder) || parquet_flush(file, file->encoder, err);
}

static void write_footer(const ParquetFile *file, Buffer *footer)
{
    const ParquetLayout *layout = file->layout;
    buffer_extend(footer, sizeof(FooterSeal));
    Thrift thrift = { footer }; /* FileMetaData */
    thrift_i32(&thrift, 1, 1);  /* version */
    thrift_list(&thrift, 2, THRIFT_STRUCT, layout->element_count);
    buffer_append(footer, layout->elements.bytes, layout->elements.length);
    thrift_i64(&thrift, 3, file->rows);
    thrift_list(&thrift, 4, THRIFT_STRUCT, file->row_group_count);
    buffer_append(footer, file->row_groups.bytes, file->row_groups.length);
    thrift_string(&thrift, 6, CREATED_BY_LOCHAN);
    thrift_list(&thrift, 7, THRIFT_STRUCT, layout->leaves.len); /* column_orders */
    for (int i = 0; i < layout->leaves.len; i++) {
        thrift_struct(&thrift, THRIFT_ITEM);
        thrift_empty_struct(&thrift, 1); /* the order that its type defines */
        thrift_end(&thrift);
    }
    thrift_end(&thrift);
    uint32_t size = footer->length - sizeof(FooterSeal);
    FooterSeal seal = seal_footer(footer->bytes + sizeof seal, size);
    memcpy(footer->bytes, &seal, sizeof seal);
    buffer_append(footer, &size, sizeof size);
    buffer_append(footer, magic, MAGIC_SIZE);
}

/* The statistics of a struct's fields, which lie `depth` structs down and start at *leaf. */
static ParquetStats *summarize(Arena *arena, const ParquetFile *file, const Type *type, int depth,
                               int *leaf)
{
    const Leaf *leaves = file->layout->leaves.items;
    ParquetStats *stats = NEW_ARRAY(arena, ParquetStats, type->fields.len);
    for (int i = 0; i < type->fields.len; i++) {
        const Type *field = type->fields.items[i].type;
        for (int level = 0; level <= depth; level++)
            stats[i].nulls += file->totals[*leaf].entries_at[level];
        if (field->kind == T_STRUCT) {
            stats[i].fields = summarize(arena, file, field, depth + 1, leaf);
            continue;
        }
        if (!field->element && field->kind != T_VARIANT)
            bounds_export(arena, &file->totals[*leaf].bounds, &leaves[*leaf], &stats[i]);
        *leaf += layout_leaf_count(field);
    }
    return stats;
}

const ParquetSummary *parquet_finish(Arena *arena, ParquetFile *file, Error *err)
{
    if (file->encoder && !parquet_flush(file, file->encoder, err))
        return NULL;
    g_auto(Buffer) footer = { 0 };
    write_footer(file, &footer);
    if (!write_at(file, &file->size, &footer, err) || !store_finish(file->writer, err))
        return NULL;
    return NEW(arena, ParquetSummary, .bytes = file->size, .rows = file->rows,
               .columns = summarize(arena, file, file->layout->schema, 0, &(int){ 0 }));
}
