/* arrow/decode.c: an Arrow stream read into columns. nanoarrow checks its structure, and this
 * file its values. */
#include "arrow/ipc.h"

#include "base/variant.h"

#include <errno.h>
#include <nanoarrow/nanoarrow.h>
#include <nanoarrow/nanoarrow_ipc.h>

/* How one Arrow field becomes a column. */
typedef struct Decoder {
    struct ArrowSchemaView arrow;
    const Type *type;
    struct Decoder *children; /* for a dictionary, its values */
} Decoder;

typedef struct Reader {
    struct ArrowBufferView rest;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray array;
    struct ArrowArrayView view;
} Reader;

static void *malformed(Error *err, const char *why)
{
    return fail(err, "INVALID_ARROW_DATA", NOWHERE, "cannot read the Arrow data: %s", why);
}

static TypeKind plain_kind(const struct ArrowSchemaView *arrow)
{
    switch (arrow->type) {
    case NANOARROW_TYPE_NA:
        return T_VOID;
    case NANOARROW_TYPE_BOOL:
        return T_BOOLEAN;
    case NANOARROW_TYPE_INT8:
        return T_BYTE;
    case NANOARROW_TYPE_UINT8:
    case NANOARROW_TYPE_INT16:
        return T_SHORT;
    case NANOARROW_TYPE_UINT16:
    case NANOARROW_TYPE_INT32:
        return T_INT;
    case NANOARROW_TYPE_UINT32:
    case NANOARROW_TYPE_INT64:
        return T_LONG;
    case NANOARROW_TYPE_HALF_FLOAT:
    case NANOARROW_TYPE_FLOAT:
        return T_FLOAT;
    case NANOARROW_TYPE_DOUBLE:
        return T_DOUBLE;
    case NANOARROW_TYPE_STRING:
    case NANOARROW_TYPE_LARGE_STRING:
    case NANOARROW_TYPE_STRING_VIEW:
        return T_STRING;
    case NANOARROW_TYPE_BINARY:
    case NANOARROW_TYPE_LARGE_BINARY:
    case NANOARROW_TYPE_BINARY_VIEW:
    case NANOARROW_TYPE_FIXED_SIZE_BINARY:
        return T_BINARY;
    case NANOARROW_TYPE_DATE32:
    case NANOARROW_TYPE_DATE64:
        return T_DATE;
    case NANOARROW_TYPE_TIMESTAMP:
        return *arrow->timezone ? T_TIMESTAMP : T_TIMESTAMP_NTZ;
    case NANOARROW_TYPE_INTERVAL_MONTHS:
        return T_YEAR_MONTH;
    case NANOARROW_TYPE_DURATION:
        return T_DAY_TIME;
    default:
        return T_KIND_COUNT;
    }
}

static bool is_variant(const struct ArrowSchema *schema, Fields fields)
{
    return type_equal(&(Type){ T_STRUCT, .fields = fields }, variant_parts_type()) &&
           ArrowMetadataHasKey(schema->children[1]->metadata, ArrowCharView("variant"));
}

/* NULL if Spark has none for it. */
static const Type *spark_type(Arena *arena, const Decoder *decoder, Fields fields)
{
    const struct ArrowSchemaView *arrow = &decoder->arrow;
    switch (arrow->type) {
    case NANOARROW_TYPE_UINT64:
        return type_decimal(arena, 20, 0);
    case NANOARROW_TYPE_DECIMAL32:
    case NANOARROW_TYPE_DECIMAL64:
    case NANOARROW_TYPE_DECIMAL128:
        if (arrow->decimal_precision < 1 || arrow->decimal_precision > DECIMAL_MAX_PRECISION ||
            arrow->decimal_scale < 0 || arrow->decimal_scale > arrow->decimal_precision)
            return NULL;
        return type_decimal(arena, arrow->decimal_precision, arrow->decimal_scale);
    case NANOARROW_TYPE_LIST:
    case NANOARROW_TYPE_LARGE_LIST:
    case NANOARROW_TYPE_FIXED_SIZE_LIST:
        return type_array(arena, decoder->children->type);
    case NANOARROW_TYPE_MAP:
        return type_map(arena, decoder->children->children[0].type,
                        decoder->children->children[1].type);
    case NANOARROW_TYPE_STRUCT:
        return is_variant(arrow->schema, fields) ? type_of(T_VARIANT) : type_struct(arena, fields);
    case NANOARROW_TYPE_DICTIONARY:
        return decoder->children->type;
    default:
        return plain_kind(arrow) == T_KIND_COUNT ? NULL : type_of(plain_kind(arrow));
    }
}

/* nanoarrow has bounded the depth. */
static bool decoder_init(Arena *arena, Decoder *decoder, const struct ArrowSchema *schema,
                         Error *err)
{
    struct ArrowError error;
    if (ArrowSchemaViewInit(&decoder->arrow, schema, &error))
        return malformed(err, error.message);
    int64_t count = schema->dictionary ? 1 : schema->n_children;
    decoder->children = NEW_ARRAY(arena, Decoder, count);
    Fields fields = { 0 };
    for (int64_t i = 0; i < count; i++) {
        const struct ArrowSchema *child = schema->dictionary ?: schema->children[i];
        if (!decoder_init(arena, &decoder->children[i], child, err))
            return false;
        const char *name = arena_strdup(arena, child->name ?: "");
        if (!g_utf8_validate(name, -1, NULL))
            return malformed(err, "a field's name is not UTF-8");
        PUSH(arena, fields,
             (Field){ .name = name,
                      .type = decoder->children[i].type,
                      .not_null = !(child->flags & ARROW_FLAG_NULLABLE) });
    }
    if ((decoder->type = spark_type(arena, decoder, fields)))
        return true;
    char name[128];
    ArrowSchemaToString(schema, name, sizeof name, false);
    return fail(err, "UNSUPPORTED_ARROWTYPE", NOWHERE, "Spark has no type for Arrow's %s", name);
}

/* Rows [first, first + count) of an array, on their way to the rows of a column from `at` on. */
typedef struct Transfer {
    const Decoder *decoder;
    const struct ArrowArrayView *view;
    int64_t first, count;
    Column *column;
    int64_t at;
} Transfer;

static bool append(const Decoder *decoder, const struct ArrowArrayView *view, int64_t first,
                   int64_t count, Column *column, Error *err);

static bool is_utf8(const char *text, size_t length)
{
    unsigned char any = 0;
    for (size_t i = 0; i < length; i++)
        any |= text[i];
    const char *stop, *end = text + length;
    while (any >= 0x80 && !g_utf8_validate_len(text, end - text, &stop)) {
        if (*stop) /* GLib stops at a NUL too */
            return false;
        text = stop + 1;
    }
    return true;
}

static bool read_texts(const Transfer *transfer, Error *err)
{
    Column *column = transfer->column;
    Text *texts = VALUES(Text, column) + transfer->at;
    for (int64_t i = 0; i < transfer->count; i++) {
        struct ArrowBufferView bytes = { 0 };
        if (!column_is_null(column, transfer->at + i))
            bytes = ArrowArrayViewGetBytesUnsafe(transfer->view, transfer->first + i);
        if (bytes.size_bytes > INT32_MAX)
            return malformed(err, "a value is longer than 2 GiB");
        if (column->type->kind == T_STRING && !is_utf8(bytes.data.as_char, bytes.size_bytes))
            return malformed(err, "a string is not UTF-8");
        texts[i] = text_copy(column->heap, bytes.data.as_char, bytes.size_bytes);
    }
    return true;
}

static int64_t list_offset(const Transfer *transfer, int64_t i)
{
    const struct ArrowSchemaView *arrow = &transfer->decoder->arrow;
    const struct ArrowBufferView *offsets = &transfer->view->buffer_views[1];
    int64_t row = transfer->first + i;
    if (arrow->type == NANOARROW_TYPE_FIXED_SIZE_LIST)
        return row * arrow->fixed_size;
    return arrow->type == NANOARROW_TYPE_LARGE_LIST ? offsets->data.as_int64[row]
                                                    : offsets->data.as_int32[row];
}

static bool read_lists(const Transfer *transfer, Error *err)
{
    Column *child = transfer->column->children;
    Slice *slices = VALUES(Slice, transfer->column) + transfer->at;
    int64_t first = list_offset(transfer, 0), from = first, base = child->rows;
    for (int64_t i = 0; i < transfer->count; i++) {
        int64_t to = list_offset(transfer, i + 1);
        slices[i] = (Slice){ base + from - first, to - from };
        from = to;
    }
    if (!append(transfer->decoder->children, transfer->view->children[0], first, from - first,
                child, err))
        return false;
    for (int64_t row = base; transfer->column->type->kind == T_MAP && row < child->rows; row++)
        if (column_is_null(child, row) || column_is_null(child->children, row))
            return fail(err, "NULL_MAP_KEY", NOWHERE, "a map cannot have NULL as a key");
    return true;
}

static Int128 read_integer(const Transfer *transfer, int64_t row)
{
    const struct ArrowBufferView *values = &transfer->view->buffer_views[1];
    Int128 wide;
    switch (transfer->decoder->arrow.type) {
    case NANOARROW_TYPE_UINT64:
        return values->data.as_uint64[row];
    case NANOARROW_TYPE_DECIMAL32:
        return values->data.as_int32[row];
    case NANOARROW_TYPE_DECIMAL64:
        return values->data.as_int64[row];
    case NANOARROW_TYPE_DECIMAL128:
        memcpy(&wide, values->data.as_char + row * sizeof wide, sizeof wide);
        return wide;
    default:
        return ArrowArrayViewGetIntUnsafe(transfer->view, row);
    }
}

/* An integer of Arrow's is ours when multiplied by `up` and divided by `down`. */
typedef struct Scale {
    int64_t up, down;
} Scale;

static Scale scale_of(const struct ArrowSchemaView *arrow)
{
    static const Scale to_micros[] = {
        [NANOARROW_TIME_UNIT_SECOND] = { 1000000, 1 },
        [NANOARROW_TIME_UNIT_MILLI] = { 1000, 1 },
        [NANOARROW_TIME_UNIT_MICRO] = { 1, 1 },
        [NANOARROW_TIME_UNIT_NANO] = { 1, 1000 },
    };
    if (arrow->type == NANOARROW_TYPE_TIMESTAMP || arrow->type == NANOARROW_TYPE_DURATION)
        return to_micros[arrow->time_unit];
    return (Scale){ 1, arrow->type == NANOARROW_TYPE_DATE64 ? 86400000 : 1 };
}

static bool read_integers(const Transfer *transfer, Error *err)
{
    Column *column = transfer->column;
    const Type *type = column->type;
    Scale scale = scale_of(&transfer->decoder->arrow);
    int width = type_width(type);
    Int128 limit = type->kind == T_DECIMAL ? 1 : (Int128)1 << (8 * width - 1);
    for (int digit = 0; type->kind == T_DECIMAL && digit < type->precision; digit++)
        limit *= 10;
    column->rows = transfer->at;
    for (int64_t i = 0; i < transfer->count; i++) {
        bool null = column_is_null(column, column->rows);
        Int128 value = null ? 0 : read_integer(transfer, transfer->first + i) * scale.up;
        if (scale.down > 1)
            value = (int64_t)value / scale.down - ((int64_t)value % scale.down < 0);
        if (value >= limit || value <= -limit)
            return malformed(err, "a number or time is outside the range of its type");
        column_append_integer(column, value);
    }
    return true;
}

static bool read_scalars(const Transfer *transfer, Error *err)
{
    Column *column = transfer->column;
    const struct ArrowArrayView *view = transfer->view;
    int64_t width = type_width(column->type), first = transfer->first, count = transfer->count;
    char *values = VALUES(char, column) + transfer->at * width;
    Scale scale = scale_of(&transfer->decoder->arrow);
    if (column->type->kind == T_VOID) {
        memset(values, 0, count * width);
    } else if (column->type->kind == T_BOOLEAN) {
        ArrowBitsUnpackInt8(view->buffer_views[1].data.as_uint8, first, count, (int8_t *)values);
    } else if (view->storage_type == NANOARROW_TYPE_HALF_FLOAT) {
        for (int64_t i = 0; i < count; i++)
            ((float *)values)[i] = (float)ArrowArrayViewGetDoubleUnsafe(view, first + i);
    } else if (column->type->kind != T_DECIMAL && scale.up == scale.down &&
               view->layout.element_size_bits[1] == 8 * width) {
        memcpy(values, view->buffer_views[1].data.as_char + first * width, count * width);
    } else {
        return read_integers(transfer, err);
    }
    return true;
}

static bool append_indexed(const Transfer *transfer, Error *err)
{
    const struct ArrowArrayView *view = transfer->view;
    g_autoptr(Arena) scratch = arena_new();
    Column *values = arena_alloc(scratch, sizeof *values);
    column_init(scratch, values, transfer->column->type);
    if (!append(transfer->decoder->children, view->dictionary, 0, view->dictionary->length, values,
                err))
        return false;
    for (int64_t row = transfer->first; row < transfer->first + transfer->count; row++) {
        int64_t index = ArrowArrayViewGetIntUnsafe(view, row);
        if (ArrowArrayViewIsNull(view, row))
            column_append_null(transfer->column);
        else if (index >= 0 && index < values->rows)
            column_append_from(transfer->column, values, index);
        else
            return malformed(err, "an index is outside its dictionary");
    }
    return true;
}

static bool append_variants(const Transfer *transfer, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Batch *parts = batch_new(arena, variant_parts_type());
    GString *whole = arena_string(arena);
    for (int i = 0; i < parts->width; i++)
        if (!append(&transfer->decoder->children[i], transfer->view->children[i], transfer->first,
                    transfer->count, &parts->columns[i], err))
            return false;
    for (int64_t i = 0; i < transfer->count; i++) {
        if (ArrowArrayViewIsNull(transfer->view, transfer->first - transfer->view->offset + i) ||
            column_is_null(&parts->columns[0], i) || column_is_null(&parts->columns[1], i)) {
            column_append_null(transfer->column);
            continue;
        }
        bytes_append(g_string_truncate(whole, 0),
                     variant_metadata_part(column_bytes(&parts->columns[1], i)));
        if (!whole->len)
            return malformed(err, "a VARIANT's metadata is not valid");
        bytes_append(whole, column_bytes(&parts->columns[0], i));
        column_append_text(transfer->column, whole->str, whole->len);
    }
    return true;
}

static bool fits(int64_t rows, int64_t more, Error *err)
{
    return more <= INT32_MAX - rows || malformed(err, "it has more than 2,147,483,647 values");
}

static bool append(const Decoder *decoder, const struct ArrowArrayView *view, int64_t first,
                   int64_t count, Column *column, Error *err)
{
    Transfer transfer = { decoder, view, view->offset + first, count, column, column->rows };
    if (!count)
        return true;
    if (!fits(column->rows, count, err))
        return false;
    if (view->dictionary)
        return append_indexed(&transfer, err);
    if (column->type->kind == T_VARIANT)
        return append_variants(&transfer, err);
    column_reserve(column, column->rows + count);
    column->rows += count;
    const uint8_t *validity = view->null_count ? view->buffer_views[0].data.as_uint8 : NULL;
    for (int64_t i = 0; (validity || column->type->kind == T_VOID) && i < count; i++)
        if (column->type->kind == T_VOID || !ArrowBitGet(validity, transfer.first + i))
            column_set_null(column, transfer.at + i);
    if (type_is_text(column->type))
        return read_texts(&transfer, err);
    if (column->type->element)
        return read_lists(&transfer, err);
    if (column->type->kind != T_STRUCT)
        return read_scalars(&transfer, err);
    for (int i = 0; i < column->type->fields.len; i++)
        if (!append(&decoder->children[i], view->children[i], transfer.first, count,
                    &column->children[i], err))
            return false;
    return true;
}

static ArrowErrorCode input_read(struct ArrowIpcInputStream *input, uint8_t *to, int64_t wanted,
                                 int64_t *got, struct ArrowError *error G_GNUC_UNUSED)
{
    struct ArrowBufferView *rest = input->private_data;
    if ((*got = MIN(wanted, rest->size_bytes)) > 0) {
        memcpy(to, rest->data.data, *got);
        rest->data.as_char += *got;
        rest->size_bytes -= *got;
    }
    return wanted < 0 ? EINVAL : NANOARROW_OK;
}

static void input_release(struct ArrowIpcInputStream *input)
{
    input->release = NULL;
}

typedef struct ArrowIpcDecoder HeaderDecoder;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HeaderDecoder, ArrowIpcDecoderReset)

/* The reader allocates the size that a message states before it finds the stream too short.
 * Any other fault is left for the reader to name. */
static bool messages_fit(struct ArrowBufferView rest)
{
    g_auto(HeaderDecoder) decoder = { 0 };
    int32_t prefix;
    if (ArrowIpcDecoderInit(&decoder))
        return true;
    while (!ArrowIpcDecoderPeekHeader(&decoder, rest, &prefix, NULL)) {
        int64_t header = decoder.header_size_bytes;
        if (header > rest.size_bytes)
            return false;
        g_autofree char *aligned = g_malloc(header + 8);
        struct ArrowBufferView copy = { { memcpy(aligned + 8 - prefix, rest.data.data, header) },
                                        header };
        if (ArrowIpcDecoderVerifyHeader(&decoder, copy, NULL) || decoder.body_size_bytes < 0)
            break;
        if (decoder.body_size_bytes > rest.size_bytes - header)
            return false;
        rest.data.as_char += header + decoder.body_size_bytes;
        rest.size_bytes -= header + decoder.body_size_bytes;
    }
    return true;
}

static void reader_release(Reader *reader)
{
    ArrowArrayViewReset(&reader->view);
    if (reader->array.release)
        ArrowArrayRelease(&reader->array);
    if (reader->schema.release)
        ArrowSchemaRelease(&reader->schema);
    if (reader->stream.release)
        ArrowArrayStreamRelease(&reader->stream);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_release)

static bool read_batches(Reader *reader, const Decoder *root, Batch *batch, Error *err)
{
    struct ArrowError error = { "" };
    for (;;) {
        if (ArrowArrayStreamGetNext(&reader->stream, &reader->array, &error))
            return malformed(err, error.message);
        if (!reader->array.release)
            return true;
        if (ArrowArrayViewSetArray(&reader->view, &reader->array, &error))
            return malformed(err, error.message);
        int64_t rows = reader->view.length;
        if (!fits(batch->rows, rows, err))
            return false;
        for (int i = 0; i < batch->width; i++)
            if (!append(&root->children[i], reader->view.children[i], 0, rows, &batch->columns[i],
                        err))
                return false;
        batch->rows += rows;
        ArrowArrayRelease(&reader->array);
    }
}

Batch *ipc_decode(Arena *arena, const char *stream, size_t length, const Type **schema, Error *err)
{
    g_auto(Reader) reader = { .rest = { .data.data = stream, .size_bytes = (int64_t)length } };
    struct ArrowIpcInputStream input = { input_read, input_release, &reader.rest };
    struct ArrowError error = { "out of memory" };
    if (!messages_fit(reader.rest))
        return malformed(err, "a message is longer than the stream");
    /* Without options, the reader validates fully. */
    if (ArrowIpcArrayStreamReaderInit(&reader.stream, &input, NULL) ||
        ArrowArrayStreamGetSchema(&reader.stream, &reader.schema, &error) ||
        ArrowArrayViewInitFromSchema(&reader.view, &reader.schema, &error))
        return malformed(err, error.message);
    Decoder root;
    if (!decoder_init(arena, &root, &reader.schema, err))
        return NULL;
    *schema = root.type;
    Batch *batch = batch_new(arena, root.type);
    return read_batches(&reader, &root, batch, err) ? batch : NULL;
}
