/* Fills batches from chunks, and adds the columns that come from a file's name and place. */
#include "source/scan.h"

#include "source/line_map.h"
#include "source/partitions.h"
#include "source/source_state.h"

struct FileScan {
    FileSource *source;
    const Syntax *syntax;
    const bool *wanted;
    RowRules rules;
    Chunker *chunker;
    bool notes_lines;
};

/* One thread's part in a scan. */
typedef struct Scanner {
    const FileScan *scan;
    ChunkReader *reader;
    Rows *rows;
    void *parser;
    Column metadata, arrival;
    int64_t next_arrival;
    GArray *starts; /* of the chunk's rows so far; NULL unless their lines are noted */
    Batch batch;
} Scanner;

const Type *file_metadata_type(void)
{
    static const Type string = { T_STRING }, integer = { T_LONG }, time = { T_TIMESTAMP };
    static Field fields[] = {
        { "file_path", &string },          { "file_name", &string },
        { "file_size", &integer },         { "file_block_start", &integer },
        { "file_block_length", &integer }, { "file_modification_time", &time },
    };
    static const Type metadata = { T_STRUCT, .fields = { fields, G_N_ELEMENTS(fields) } };
    return &metadata;
}

static void append_metadata(Column *metadata, const LandingFile *file)
{
    Column *fields = metadata->children;
    column_append_row(metadata);
    column_append_string(&fields[0], file->shown);
    column_append_string(&fields[1], landing_file_name(file));
    column_append_integer(&fields[2], file->size);
    column_append_integer(&fields[3], 0);
    column_append_integer(&fields[4], file->size);
    column_append_integer(&fields[5], file->modified);
}

const Type *file_scan_schema(Arena *arena, const FileSource *source)
{
    Fields fields = VEC_COPY(arena, source->schema->fields);
    PUSH(arena, fields, (Field){ "_metadata", file_metadata_type() });
    PUSH(arena, fields, (Field){ "arrival", type_of(T_LONG) });
    return type_struct(arena, fields);
}

Attribute *file_scan_metadata(Arena *arena, const Scan *scan)
{
    return scan->metadata ?: attribute_new(arena, "_metadata", file_metadata_type());
}

int64_t file_scan_estimate_rows(const FileSource *source)
{
    enum { JSON_FIELD_BYTES = 24, CSV_FIELD_BYTES = 12, GZIP_RATIO = 5 };
    int64_t rows = 0;
    int64_t row_bytes =
        MAX(source->schema->fields.len, 1) *
        (source->options->format == FORMAT_CSV ? CSV_FIELD_BYTES : JSON_FIELD_BYTES);
    for (int i = 0; i < source->files.len; i++) {
        const LandingFile *file = &source->files.items[i];
        rows += source->outlines
                    ? source->outlines[i].rows
                    : 1 + file->size * (landing_file_is_gzip(file) ? GZIP_RATIO : 1) / row_bytes;
    }
    return rows;
}

int file_scan_useful_threads(const FileSource *source)
{
    return chunk_useful_threads(source->options, source->files, G_MAXINT16);
}

FileScan *file_scan_start(Arena *arena, FileSource *source, const bool *wanted)
{
    return file_scan_start_of(arena, source, source->files, wanted);
}

FileScan *file_scan_start_of(Arena *arena, FileSource *source, LandingFiles files,
                             const bool *wanted)
{
    const Syntax *syntax = format_traits(source->options->format)->syntax;
    wanted = arena_copy(arena, wanted, source->schema->fields.len + 2);
    Chunker *chunker = chunker_new(arena, source->options, &syntax->cutter, files,
                                   chunk_block_size(), &source->bytes_read);
    if (syntax == &binary_syntax && !wanted[BINARY_CONTENT])
        chunker_skip_contents(chunker);
    return NEW(arena, FileScan, source, syntax, wanted, source_rules(source, wanted), chunker,
               source->line_maps && files.items == source->files.items);
}

static Scanner *scanner_new(Arena *arena, const FileScan *scan)
{
    int width = scan->rules.schema->fields.len + 2;
    Scanner *scanner = NEW(arena, Scanner, scan, chunk_reader_new(arena, scan->chunker),
                           rows_new(arena, &scan->rules),
                           .batch = { .width = width, .columns = NEW_ARRAY(arena, Column, width) });
    scanner->parser = scan->syntax->parser_new(arena, scanner->rows);
    column_init(arena, &scanner->metadata, file_metadata_type());
    column_init(arena, &scanner->arrival, type_of(T_LONG));
    if (scan->notes_lines && scan->wanted[width - 1])
        scanner->starts = OWN(arena, g_array_new(false, false, sizeof(char *)), g_array_unref);
    return scanner;
}

/* For a column without arrays or maps. */
static void repeat_last(Column *column, int64_t rows)
{
    int64_t last = column->rows - 1, width = type_width(column->type);
    column_reserve(column, rows);
    column->rows = rows;
    for (int64_t filled = 1; width && last + filled < rows; filled *= 2)
        memcpy(VALUES(char, column) + (last + filled) * width, VALUES(char, column) + last * width,
               MIN(filled, rows - last - filled) * width);
    for (int64_t row = last + 1; column_is_null(column, last) && row < rows; row++)
        column_set_null(column, row);
    for (int i = 0; i < column_child_count(column); i++)
        repeat_last(&column->children[i], rows);
}

/* Completes the rows from `first` on, which are all of the current chunk. */
static bool add_file_columns(Scanner *scanner, int64_t first, Error *err)
{
    Rows *rows = scanner->rows;
    const LandingFile *file = rows->chunk->file;
    const bool *wanted = scanner->scan->wanted;
    Fields fields = rows->root.type->fields;
    int64_t count = rows->root.rows;
    if (first == count)
        return true;
    for (int i = 0; i < fields.len; i++) {
        if (!wanted[i] || rows_role(rows, i) != ROLE_PARTITION)
            continue;
        if (!partition_append(&rows->root.children[i], rows->options, file, fields.items[i].name,
                              err))
            return false;
        repeat_last(&rows->root.children[i], count);
    }
    if (wanted[fields.len]) {
        append_metadata(&scanner->metadata, file);
        repeat_last(&scanner->metadata, count);
    }
    if (wanted[fields.len + 1]) {
        column_reserve(&scanner->arrival, count);
        int64_t *arrivals = scanner->arrival.values, shift = scanner->next_arrival - first;
        for (int64_t row = first; row < count; row++)
            arrivals[row] = row + shift;
        scanner->arrival.rows = count;
        scanner->next_arrival += count - first;
    }
    rows_pad(rows);
    return true;
}

static void note_lines(Scanner *scanner, int64_t first)
{
    const Rows *rows = scanner->rows;
    GArray *starts =
        g_array_append_vals(scanner->starts, rows->starts + first, rows->root.rows - first);
    if (rows->at)
        return;
    FileSource *source = scanner->scan->source;
    g_autoptr(GString) runs = g_string_new(NULL);
    line_map_add(runs, rows->chunk, (const char **)starts->data, starts->len, rows->shares_lines);
    g_array_set_size(starts, 0);
    G_MUTEX_AUTO_LOCK(&source->reject_lock, locked);
    GString **map = &source->line_maps[rows->chunk->file - source->files.items];
    *map = g_string_append(*map ?: arena_string(source->map_arena), runs->str);
}

/* Small chunks share a batch. The text of all of them stays until the batch is done with. */
static bool fill_batch(Scanner *scanner, Error *err)
{
    const Syntax *syntax = scanner->scan->syntax;
    Rows *rows = scanner->rows;
    /* Each column costs something for every batch, so a wide one is worth more text. */
    enum { COLUMNS_PER_BLOCK = 40, MOST_BLOCKS = 16 };
    int blocks = CLAMP(rows->root.type->fields.len / COLUMNS_PER_BLOCK, 1, MOST_BLOCKS);
    rows_clear(rows);
    column_clear(&scanner->metadata);
    column_clear(&scanner->arrival);
    while (rows->root.rows < BATCH_ROWS) {
        int64_t first = rows->root.rows;
        if (!rows->at) {
            if (!first)
                chunk_release(scanner->reader);
            else if (chunk_reader_holds(scanner->reader, blocks))
                break;
            const Chunk *chunk;
            if (!chunk_next(scanner->reader, &chunk, err))
                return false;
            if (!chunk)
                break;
            scanner->next_arrival = chunk->arrival;
            if (!rows_begin(rows, syntax, scanner->parser, chunk, err))
                return false;
        }
        if (!syntax->parse(scanner->parser, err) || !add_file_columns(scanner, first, err))
            return false;
        if (scanner->starts)
            note_lines(scanner, first);
    }
    return true;
}

bool file_scan_next(FileScan *scan, Arena *arena, void **local, const Batch **batch, Error *err)
{
    Scanner *scanner = *local = *local ?: scanner_new(arena, scan);
    if (!fill_batch(scanner, err)) {
        if (error_is(err, FILE_SCHEMA_CHANGED))
            g_atomic_int_set(&scan->source->outgrown, true);
        chunker_stop(scan->chunker);
        return false;
    }
    const Column *root = &scanner->rows->root;
    int width = root->type->fields.len;
    memcpy(scanner->batch.columns, root->children, width * sizeof(Column));
    scanner->batch.columns[width] = scanner->metadata;
    scanner->batch.columns[width + 1] = scanner->arrival;
    scanner->batch.rows = root->rows;
    __atomic_fetch_add(&scan->source->rows_read, root->rows, __ATOMIC_RELAXED);
    *batch = root->rows ? &scanner->batch : NULL;
    return true;
}

bool file_scan_is_parquet(const FileSource *source)
{
    return source->options->format == FORMAT_PARQUET;
}

LandingFiles file_scan_files(const FileSource *source)
{
    return source->files;
}

const void *file_scan_skipped_rows(Arena *arena, const FileSource *source, int file)
{
    Ranges lines = source->files.items[file].skipped, rows = { 0 };
    if (!lines.len)
        return NULL;
    roaring64_bitmap_t *skipped = OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free);
    ranges_move(arena, &rows, lines, (Range){ 1, source->outlines[file].rows + 1 }, -1);
    EACH (range, rows)
        roaring64_bitmap_add_range(skipped, range->start, range->end);
    return skipped;
}

bool file_scan_is_stored(const FileSource *source, const char *column)
{
    return names_find(source->partitions, column) < 0;
}

Batch *file_scan_constants(Arena *arena, const FileSource *source, Error *err)
{
    Fields fields = { 0 };
    EACH (field, source->schema->fields)
        if (!file_scan_is_stored(source, field->name))
            PUSH(arena, fields, *field);
    int partitions = fields.len;
    PUSH(arena, fields, (Field){ "_metadata", file_metadata_type() });
    Batch *batch = batch_new(arena, type_struct(arena, fields));
    EACH (file, source->files) {
        for (int i = 0; i < partitions; i++)
            if (!partition_append(&batch->columns[i], source->options, file, fields.items[i].name,
                                  err))
                return NULL;
        append_metadata(&batch->columns[partitions], file);
        batch->rows++;
    }
    return batch;
}
