/* Reads a file's footer. Field ids are those of parquet.thrift. */
#include "base/remedies.h"
#include "parquet/decoding.h"
#include "parquet/seal.h"

#include "store/remote.h"

enum { TAIL_SIZE = 8 }; /* the footer's length and the magic */
/* Our reader takes memory for each row that a group claims, so larger ones are left to DuckDB. */
enum { MOST_GROUP_ROWS = 1 << 21 };

void *parquet_fail_damaged(const char *path, Error *err)
{
    fail(err, "FAILED_READ_FILE", NOWHERE, "%s is damaged, or is not a Parquet file", path);
    error_hint(err, FILE_REMEDY);
    return error_blame_input(err);
}

void *parquet_fail_unread(Error *err)
{
    if (!error_is(err, "PATH_NOT_FOUND"))
        return NULL;
    g_set_str(&err->code, "FAILED_READ_FILE");
    return error_hint(err, FILE_REMEDY " VACUUM deletes the files of old versions.");
}

static void read_logical_type(Arena *arena, Input *in, ParquetFooter *footer)
{
    enum { VARIANT = 16 };
    for (ThriftField field = { 0 }; thrift_next(in, &field); thrift_skip(in, field.type))
        if (field.id == VARIANT)
            PUSH(arena, footer->variant_marks, in->at - 1 - in->end);
}

/* Returns its number of children. */
static int read_element(Arena *arena, Input *in, StoredColumn *column, ParquetFooter *footer)
{
    int children = 0;
    for (ThriftField field = { 0 }; thrift_next(in, &field);) {
        int *integer = field.id == ELEMENT_TYPE       ? &column->physical
                       : field.id == ELEMENT_LENGTH   ? &column->length
                       : field.id == ELEMENT_SCALE    ? &column->scale
                       : field.id == ELEMENT_CHILDREN ? &children
                                                      : NULL;
        if (integer)
            *integer = input_zigzag(in);
        else if (field.id == ELEMENT_NAME)
            column->name = thrift_read_string(arena, in);
        else if (field.id == ELEMENT_LOGICAL && field.type == THRIFT_STRUCT)
            read_logical_type(arena, in, footer);
        else
            thrift_skip(in, field.type);
    }
    return children;
}

/* The elements are the schema's tree in pre-order, from its root. */
static void read_schema(Arena *arena, Input *in, ParquetFooter *footer)
{
    int64_t count = thrift_read_list(in, &(ThriftType){ 0 }), descendants = 0;
    for (int i = 0, leaves = 0; i < count; i++) {
        StoredColumn column = { "" };
        int children = read_element(arena, in, &column, footer);
        if (!i)
            continue;
        column.first_leaf = leaves;
        column.leaf = children ? -1 : leaves++;
        if (descendants)
            descendants--;
        else
            PUSH(arena, footer->columns, column);
        descendants += children;
    }
}

static void index_columns(Arena *arena, ParquetFooter *footer)
{
    enum { FEW_COLUMNS = 64 };
    if (footer->columns.len <= FEW_COLUMNS)
        return;
    footer->by_name = arena_string_table(arena);
    EACH (column, footer->columns)
        g_hash_table_insert(footer->by_name, (char *)column->name, column);
}

static void read_statistics(Input *in, ChunkFacts *facts)
{
    enum { NULLS = 3, MAX_VALUE = 5, MIN_VALUE };
    for (ThriftField field = { 0 }; thrift_next(in, &field);) {
        if (field.id == NULLS) {
            facts->nulls = input_zigzag(in);
        } else if (field.id == MAX_VALUE || field.id == MIN_VALUE) {
            const uint8_t *bytes = input_take(in, input_varint(in));
            *(field.id == MAX_VALUE ? &facts->max : &facts->min) = (Input){ bytes, in->at };
        } else {
            thrift_skip(in, field.type);
        }
    }
}

static void read_chunk_metadata(Input *in, ChunkFacts *facts)
{
    enum { ENCODINGS = 2, FULL_SIZE = 6, SIZE, DATA = 9, DICTIONARY = 11, STATISTICS };
    for (ThriftField field = { 0 }; thrift_next(in, &field);) {
        int64_t *integer = field.id == FULL_SIZE    ? &facts->uncompressed_size
                           : field.id == SIZE       ? &facts->size
                           : field.id == DATA       ? &facts->data_offset
                           : field.id == DICTIONARY ? &facts->dictionary_offset
                                                    : NULL;
        if (integer)
            *integer = input_zigzag(in);
        else if (field.id == STATISTICS)
            read_statistics(in, facts);
        else if (field.id == ENCODINGS)
            for (int64_t left = thrift_read_list(in, &field.type); left; left--)
                facts->encodings |= 1U << (input_zigzag(in) & 31);
        else
            thrift_skip(in, field.type);
    }
}

ChunkFacts parquet_read_chunk_facts(Input *in)
{
    enum { METADATA = 3 };
    ChunkFacts facts = { 0 };
    for (ThriftField field = { 0 }; thrift_next(in, &field);) {
        if (field.id == METADATA)
            read_chunk_metadata(in, &facts);
        else
            thrift_skip(in, field.type);
    }
    return facts;
}

/* Its description is placed from the footer's end, until number_groups() knows where that is. */
static PageRange read_column_chunk(Input *in)
{
    const uint8_t *start = in->at;
    ChunkFacts facts = parquet_read_chunk_facts(in);
    return (PageRange){ facts.dictionary_offset ?: facts.data_offset, facts.size, 0,
                        start - in->end, in->at - start };
}

static RowGroup read_row_group(Arena *arena, Input *in)
{
    enum { COLUMNS = 1, ROWS = 3 };
    RowGroup group = { 0 };
    for (ThriftField field = { 0 }; thrift_next(in, &field);) {
        if (field.id == COLUMNS)
            for (int64_t left = thrift_read_list(in, &field.type); left; left--)
                PUSH(arena, group.leaves, read_column_chunk(in));
        else if (field.id == ROWS)
            group.rows = input_zigzag(in);
        else
            thrift_skip(in, field.type);
    }
    return group;
}

static void note_writer(ParquetFooter *footer, const char *writer)
{
    footer->is_sealed = g_str_equal(writer, CREATED_BY_LOCHAN);
    footer->is_ours = footer->is_sealed || g_str_equal(writer, CREATED_WITHOUT_SEALS);
}

static void read_metadata(Arena *arena, Input *in, ParquetFooter *footer)
{
    enum { SCHEMA = 2, ROWS = 3, ROW_GROUPS = 4, CREATED_BY = 6 };
    for (ThriftField field = { 0 }; thrift_next(in, &field);) {
        if (field.id == SCHEMA)
            read_schema(arena, in, footer);
        else if (field.id == ROWS)
            footer->rows = input_zigzag(in);
        else if (field.id == ROW_GROUPS)
            for (int64_t left = thrift_read_list(in, &field.type); left; left--)
                PUSH(arena, footer->groups, read_row_group(arena, in));
        else if (field.id == CREATED_BY)
            note_writer(footer, thrift_read_string(arena, in));
        else
            thrift_skip(in, field.type);
    }
}

static bool number_groups(ParquetFooter *footer, int64_t file_size)
{
    int64_t rows = 0;
    EACH (group, footer->groups) {
        if (group->rows < 0 || group->rows > INT32_MAX)
            return false;
        group->first_row = rows;
        rows += group->rows;
        EACH (column, footer->columns)
            if (column->leaf >= group->leaves.len)
                return false;
        EACH (pages, group->leaves) {
            pages->description += file_size - TAIL_SIZE;
            if (pages->offset < 0 || pages->size < 0 ||
                pages->size > file_size - BUFFER_SLACK - pages->offset)
                return false;
        }
    }
    return true;
}

/* A chunk's seals fill the gap up to the next chunk, or up to `end`. */
static bool find_seals(ParquetFooter *footer, int64_t end)
{
    for (int group = footer->groups.len; group-- > 0;)
        for (int leaf = footer->groups.items[group].leaves.len; leaf-- > 0;) {
            PageRange *pages = &footer->groups.items[group].leaves.items[leaf];
            pages->seals_size = end - pages->offset - pages->size;
            if (pages->seals_size <= 0)
                return false;
            end = pages->offset;
        }
    return true;
}

static bool read_end(const char *path, int64_t file_size, size_t size, Buffer *bytes, Error *err)
{
    bytes->length = 0;
    return !size || store_read_at(path, file_size - size, buffer_extend(bytes, size), size, err);
}

ParquetFooter *parquet_read_footer(Arena *arena, const char *path, Error *err)
{
    enum { USUAL_SIZE = 4 << 10 }; /* of a small file's footer, which one read then gets */
    g_auto(Buffer) bytes = { 0 };
    int64_t file_size;
    uint32_t tail[2] = { 0 };
    if (!store_size(path, &file_size, err) ||
        !read_end(path, file_size, MIN(file_size, USUAL_SIZE), &bytes, err))
        return NULL;
    if (file_size >= TAIL_SIZE)
        memcpy(tail, bytes.bytes + bytes.length - TAIL_SIZE, TAIL_SIZE);
    if (memcmp(&tail[1], "PAR1", sizeof tail[1]) != 0 || tail[0] > file_size - TAIL_SIZE)
        return parquet_fail_damaged(path, err);

    int64_t size = MIN(tail[0] + sizeof(FooterSeal), (size_t)file_size - TAIL_SIZE);
    int64_t start = file_size - TAIL_SIZE - size;
    if (size + TAIL_SIZE > USUAL_SIZE && !read_end(path, file_size, size + TAIL_SIZE, &bytes, err))
        return NULL;
    const uint8_t *end = bytes.bytes + bytes.length - TAIL_SIZE;
    Input in = { end - tail[0], end };
    /* The mark and the writer's name both say that there is a seal, so one can be damaged. */
    FooterSeal seal = seal_footer(in.at, tail[0]);
    bool is_marked =
        size - tail[0] == sizeof seal && !memcmp(end - size, seal.mark, sizeof seal.mark);
    if (is_marked && memcmp(end - size, &seal, sizeof seal) != 0)
        return parquet_fail_damaged(path, err);
    ParquetFooter *footer = NEW(arena, ParquetFooter, path);
    read_metadata(arena, &in, footer);
    if (in.damaged || !footer->columns.len ||
        (footer->is_ours && !number_groups(footer, file_size)) ||
        (footer->is_sealed && !(is_marked && find_seals(footer, start))))
        return parquet_fail_damaged(path, err);
    EACH (group, footer->groups)
        footer->is_ours &= group->rows <= MOST_GROUP_ROWS;
    index_columns(arena, footer);
    return footer;
}

const char *parquet_unmark_variants(Arena *arena, const char *path, const char *folder, Error *err)
{
    enum { UNKNOWN_ID = 63 << 1 }; /* in one byte of zigzag */
    g_autoptr(Arena) scratch = arena_new();
    const ParquetFooter *footer = parquet_read_footer(scratch, path, err);
    if (!footer || !footer->variant_marks.len)
        return footer ? path : NULL;
    size_t size;
    char *bytes = store_read(scratch, path, &size, err);
    if (!bytes)
        return NULL;
    EACH (mark, footer->variant_marks) {
        int64_t at = (int64_t)size - TAIL_SIZE + *mark;
        if (at < 0)
            return parquet_fail_damaged(path, err);
        bytes[at] = UNKNOWN_ID;
    }
    const char *copy =
        store_delete_later(arena, store_join(arena, folder, store_unique_name(arena)));
    return store_overwrite(copy, bytes, size, false, err) ? copy : NULL;
}

const StoredColumn *parquet_find_column(const ParquetFooter *footer, const char *name)
{
    const StoredColumn *exact = footer->by_name ? g_hash_table_lookup(footer->by_name, name) : NULL;
    if (exact)
        return exact;
    EACH (column, footer->columns)
        if (name_equal(column->name, name))
            return column;
    return NULL;
}

const RowGroup *parquet_find_group(const ParquetFooter *footer, int64_t row)
{
    const RowGroup *group = footer->groups.items;
    while (row >= group->first_row + group->rows)
        group++;
    return group;
}

bool parquet_can_read(const StoredColumn *column, const Type *type)
{
    return column->leaf >= 0 && !type_is_nested(type) && !type_is_encoded(type) &&
           column->physical == (int)physical_type(type) && column->scale == type->scale &&
           (column->physical != PHYSICAL_FIXED ||
            (column->length > 0 && column->length <= (int)sizeof(Int128)));
}
