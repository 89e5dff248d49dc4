/* Reads a file's footer. Field ids are those of parquet.thrift. */
#include "parquet/bytes.h"
#include "parquet/layout.h"
#include "parquet/reader.h"

enum { TAIL_SIZE = 8 }; /* the footer's length and the magic */

void *parquet_fail_damaged(const char *path, Error *err)
{
    return fail(err, "FAILED_READ_FILE", NOWHERE, "%s is damaged, or is not a Parquet file", path);
}

/* Returns its number of children. */
static int read_element(Arena *arena, Input *in, StoredColumn *column)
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
        int children = read_element(arena, in, &column);
        if (!i)
            continue;
        column.leaf = children ? -1 : leaves++;
        if (descendants)
            descendants--;
        else
            PUSH(arena, footer->columns, column);
        descendants += children;
    }
}

static PageRange read_column_chunk(Input *in)
{
    enum { METADATA = 3, SIZE = 7, DATA_OFFSET = 9, DICTIONARY_OFFSET = 11, FIELDS };
    int64_t metadata[FIELDS] = { 0 };
    for (ThriftField field = { 0 }; thrift_next(in, &field);) {
        if (field.id == METADATA)
            thrift_read_integers(in, metadata, FIELDS);
        else
            thrift_skip(in, field.type);
    }
    return (PageRange){ metadata[metadata[DICTIONARY_OFFSET] ? DICTIONARY_OFFSET : DATA_OFFSET],
                        metadata[SIZE] };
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
            footer->is_ours = strcmp(thrift_read_string(arena, in), CREATED_BY_LOCHAN) == 0;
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
        EACH (pages, group->leaves)
            if (pages->offset < 0 || pages->size < 0 ||
                pages->size > file_size - BUFFER_SLACK - pages->offset)
                return false;
    }
    return true;
}

ParquetFooter *parquet_read_footer(Arena *arena, const char *path, Error *err)
{
    StoreEntry file;
    uint32_t tail[2] = { 0 };
    if (!store_stat(path, &file, err) ||
        (file.size >= TAIL_SIZE &&
         !store_read_at(path, file.size - TAIL_SIZE, tail, TAIL_SIZE, err)))
        return NULL;
    if (memcmp(&tail[1], "PAR1", sizeof tail[1]) != 0 || tail[0] > file.size - TAIL_SIZE)
        return parquet_fail_damaged(path, err);
    g_auto(Buffer) bytes = { 0 };
    if (!store_read_at(path, file.size - TAIL_SIZE - tail[0], buffer_extend(&bytes, tail[0]),
                       tail[0], err))
        return NULL;
    ParquetFooter *footer = NEW(arena, ParquetFooter, path);
    Input in = { bytes.bytes, bytes.bytes + bytes.length };
    read_metadata(arena, &in, footer);
    return footer->is_ours && (in.damaged || !number_groups(footer, file.size))
               ? parquet_fail_damaged(path, err)
               : footer;
}

const StoredColumn *parquet_find_column(const ParquetFooter *footer, const char *name)
{
    EACH (column, footer->columns)
        if (name_equal(column->name, name))
            return column;
    return NULL;
}

bool parquet_can_read(const StoredColumn *column, const Type *type)
{
    return column->leaf >= 0 && !type_is_nested(type) &&
           column->physical == (int)physical_type(type) && column->scale == type->scale &&
           (column->physical != PHYSICAL_FIXED ||
            (column->length > 0 && column->length <= (int)sizeof(Int128)));
}
