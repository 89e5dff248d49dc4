/* arrow/encode.c: columns gathered in Arrow's layout, and written as a stream. */
#include "arrow/ipc.h"

#include "base/interval.h"
#include "base/variant.h"

#include <nanoarrow/nanoarrow.h>
#include <nanoarrow/nanoarrow_ipc.h>

/* One Arrow array. Its buffers are kept from batch to batch. */
typedef struct Builder {
    const Type *type;
    int64_t rows;
    struct ArrowBitmap validity; /* ends at the last NULL, so it is empty when there is none */
    struct ArrowBitmap bits;     /* a BOOLEAN's values */
    struct ArrowBuffer values;   /* or the offsets of strings and lists */
    struct ArrowBuffer bytes;    /* of strings */
    struct ArrowArray array;     /* tells nanoarrow how many buffers there are */
    VEC(struct Builder) children;
} Builder;

struct IpcEncoder {
    Builder root;
    struct ArrowArrayView view;
    struct ArrowIpcEncoder messages;
    struct ArrowBuffer schema, header, stream;
    int builders;
};

/* nanoarrow fails here only when memory runs out. */
static void must(ArrowErrorCode code)
{
    if (code != NANOARROW_OK)
        g_error("cannot encode Arrow data: %s", g_strerror(code));
}

static void describe(Arena *arena, struct ArrowSchema *schema, const Type *type, const char *zone,
                     bool rename);

static const char *distinct_name(Arena *arena, Fields fields, int position)
{
    const char *name = fields.items[position].name;
    int before = 0, all = 0;
    for (int i = 0; i < fields.len; i++)
        if (strcmp(fields.items[i].name, name) == 0) {
            all++;
            before += i < position;
        }
    return all > 1 ? arena_printf(arena, "%s_%d", name, before) : name;
}

static void describe_struct(Arena *arena, struct ArrowSchema *schema, Fields fields,
                            const char *zone, bool rename)
{
    must(ArrowSchemaSetTypeStruct(schema, fields.len));
    for (int i = 0; i < fields.len; i++) {
        const Field *field = &fields.items[i];
        struct ArrowSchema *child = schema->children[i];
        describe(arena, child, field->type, zone, true);
        must(ArrowSchemaSetName(child, rename ? distinct_name(arena, fields, i) : field->name));
        if (field->not_null && field->type->kind != T_VOID)
            child->flags &= ~ARROW_FLAG_NULLABLE;
    }
}

/* pyspark knows it from any other struct by a mark on its second field. */
static void describe_variant(Arena *arena, struct ArrowSchema *schema)
{
    struct ArrowBuffer mark;
    describe_struct(arena, schema, variant_parts_type()->fields, NULL, false);
    must(ArrowMetadataBuilderInit(&mark, NULL));
    must(ArrowMetadataBuilderAppend(&mark, ArrowCharView("variant"), ArrowCharView("true")));
    must(ArrowSchemaSetMetadata(schema->children[1], (const char *)mark.data));
    ArrowBufferReset(&mark);
}

static void describe(Arena *arena, struct ArrowSchema *schema, const Type *type, const char *zone,
                     bool rename)
{
    static const enum ArrowType plain[T_KIND_COUNT] = {
        [T_VOID] = NANOARROW_TYPE_NA,       [T_BOOLEAN] = NANOARROW_TYPE_BOOL,
        [T_BYTE] = NANOARROW_TYPE_INT8,     [T_SHORT] = NANOARROW_TYPE_INT16,
        [T_INT] = NANOARROW_TYPE_INT32,     [T_LONG] = NANOARROW_TYPE_INT64,
        [T_FLOAT] = NANOARROW_TYPE_FLOAT,   [T_DOUBLE] = NANOARROW_TYPE_DOUBLE,
        [T_STRING] = NANOARROW_TYPE_STRING, [T_BINARY] = NANOARROW_TYPE_BINARY,
        [T_DATE] = NANOARROW_TYPE_DATE32,   [T_YEAR_MONTH] = NANOARROW_TYPE_INTERVAL_MONTHS,
        [T_ARRAY] = NANOARROW_TYPE_LIST,    [T_MAP] = NANOARROW_TYPE_MAP,
    };
    switch (type->kind) {
    case T_DECIMAL:
        must(ArrowSchemaSetTypeDecimal(schema, NANOARROW_TYPE_DECIMAL128, type->precision,
                                       type->scale));
        break;
    case T_TIMESTAMP:
    case T_TIMESTAMP_NTZ:
    case T_DAY_TIME:
        must(ArrowSchemaSetTypeDateTime(
            schema, type->kind == T_DAY_TIME ? NANOARROW_TYPE_DURATION : NANOARROW_TYPE_TIMESTAMP,
            NANOARROW_TIME_UNIT_MICRO, type->kind == T_TIMESTAMP ? zone : NULL));
        break;
    case T_VARIANT:
        describe_variant(arena, schema);
        break;
    case T_CALENDAR:
        must(ArrowSchemaSetType(schema, NANOARROW_TYPE_INTERVAL_MONTH_DAY_NANO));
        break;
    case T_STRUCT:
        describe_struct(arena, schema, type->fields, zone, rename);
        break;
    default:
        must(ArrowSchemaSetType(schema, plain[type->kind]));
    }
    if (type->kind == T_ARRAY) {
        describe(arena, schema->children[0], type->element, zone, true);
        must(ArrowSchemaSetName(schema->children[0], "element"));
    } else if (type->kind == T_MAP) {
        describe(arena, schema->children[0]->children[0], type_map_key(type), zone, true);
        describe(arena, schema->children[0]->children[1], type_map_value(type), zone, true);
    }
}

static bool has_offsets(const Type *type)
{
    return type_is_text(type) || type->element;
}

/* Bytes that a row adds to Builder.values. */
static int value_width(const Type *type)
{
    if (type->kind == T_VOID || type->kind == T_BOOLEAN || type->kind == T_STRUCT)
        return 0;
    if (has_offsets(type))
        return sizeof(int32_t);
    return type->kind == T_DECIMAL ? sizeof(Int128) : type_width(type);
}

/* Adds that many bytes, for the caller to write. */
static void *extend(struct ArrowBuffer *buffer, int64_t size)
{
    must(ArrowBufferReserve(buffer, MAX(size, 1)));
    buffer->size_bytes += size;
    return buffer->data + buffer->size_bytes - size;
}

static void builder_clear(Builder *builder)
{
    builder->rows = builder->validity.size_bits = builder->bits.size_bits = 0;
    builder->validity.buffer.size_bytes = builder->bits.buffer.size_bytes = 0;
    builder->values.size_bytes = builder->bytes.size_bytes = 0;
    if (has_offsets(builder->type))
        must(ArrowBufferAppendInt32(&builder->values, 0));
    EACH (child, builder->children)
        builder_clear(child);
}

static void builder_release(Builder *builder)
{
    ArrowBitmapReset(&builder->validity);
    ArrowBitmapReset(&builder->bits);
    ArrowBufferReset(&builder->values);
    ArrowBufferReset(&builder->bytes);
}

/* Returns how many builders it made. */
static int builder_init(Arena *arena, Builder *builder, const Type *type)
{
    static const Type sixteen_bytes = { T_DECIMAL, DECIMAL_MAX_PRECISION };
    if (type_is_encoded(type))
        type = type->kind == T_VARIANT ? variant_parts_type() : &sixteen_bytes;
    builder->type = type;
    ArrowBitmapInit(&builder->validity);
    ArrowBitmapInit(&builder->bits);
    ArrowBufferInit(&builder->values);
    ArrowBufferInit(&builder->bytes);
    OWN(arena, builder, builder_release);
    builder->array.n_buffers = type->kind == T_VOID     ? 0
                               : type->kind == T_STRUCT ? 1
                               : type_is_text(type)     ? 3
                                                        : 2;
    builder->children.len = type->element ? 1 : type->fields.len;
    builder->children.items = NEW_ARRAY(arena, Builder, builder->children.len);
    int made = 1;
    for (int i = 0; i < builder->children.len; i++)
        made += builder_init(arena, &builder->children.items[i],
                             type->element ? type->element : type->fields.items[i].type);
    return made;
}

static size_t builder_bytes(const Builder *builder)
{
    size_t bytes = builder->values.size_bytes + builder->bytes.size_bytes + builder->rows / 4;
    EACH (child, builder->children)
        bytes += builder_bytes(child);
    return bytes;
}

/* The first row from `row` on whose being NULL is not `null`, or `end`. */
static int64_t run_end(const Column *column, int64_t row, int64_t end, bool null)
{
    if (!column->validity)
        return null ? row : end;
    while (row < end) {
        uint64_t word = column->validity[row >> 6], others = (null ? word : ~word) >> (row & 63);
        if (others)
            return MIN(row + __builtin_ctzll(others), end);
        row = (row | 63) + 1;
    }
    return end;
}

static void mark_nulls(Builder *builder, int64_t first, int64_t count)
{
    struct ArrowBitmap *validity = &builder->validity;
    must(ArrowBitmapReserve(validity, first + count - validity->size_bits));
    ArrowBitmapAppendUnsafe(validity, 1, first - validity->size_bits);
    ArrowBitmapAppendUnsafe(validity, 0, count);
}

static void append_nulls(Builder *builder, int64_t count)
{
    const Type *type = builder->type;
    mark_nulls(builder, builder->rows, count);
    builder->rows += count;
    int64_t size = count * value_width(type);
    int32_t *values = memset(extend(&builder->values, size), 0, size);
    for (int64_t i = 0; has_offsets(type) && i < count; i++)
        values[i] = values[-1];
    if (type->kind == T_BOOLEAN)
        must(ArrowBitmapAppend(&builder->bits, 0, count));
    for (int i = 0; i < type->fields.len; i++)
        append_nulls(&builder->children.items[i], count);
}

/* These append the rows [first, end) of a column, and return false when offsets would overflow. */
static bool append(Builder *builder, const Column *column, int64_t first, int64_t end);

static bool append_texts(Builder *builder, const Column *column, int64_t first, int64_t end)
{
    const Text *texts = column->values;
    int64_t start = builder->bytes.size_bytes, size = start;
    int32_t *offsets = extend(&builder->values, (end - first) * sizeof(int32_t));
    for (int64_t row = first; row < end; row++) {
        size += column_is_null(column, row) ? 0 : texts[row].length;
        offsets[row - first] = (int32_t)size;
    }
    if (size > INT32_MAX)
        return false;
    /* A short string is copied with its padding, which the next one overwrites. */
    char *bytes = extend(&builder->bytes, size - start + TEXT_INLINE);
    builder->bytes.size_bytes = size;
    for (int64_t row = first; row < end; row++) {
        if (column_is_null(column, row))
            continue;
        if (texts[row].length <= TEXT_INLINE)
            memcpy(bytes, texts[row].bytes, TEXT_INLINE);
        else
            memcpy(bytes, texts[row].pointer, texts[row].length);
        bytes += texts[row].length;
    }
    return true;
}

static bool append_lists(Builder *builder, const Column *column, int64_t first, int64_t end)
{
    Builder *child = builder->children.items;
    int32_t *offsets = extend(&builder->values, (end - first) * sizeof(int32_t));
    int64_t size = child->rows, from = 0, to = 0; /* adjoining elements that are still to copy */
    for (int64_t row = first; row < end; row++) {
        Slice slice = column_is_null(column, row) ? (Slice){ 0 } : VALUES(Slice, column)[row];
        if ((size += slice.length) > INT32_MAX)
            return false;
        offsets[row - first] = (int32_t)size;
        if (slice.length && slice.offset != to) {
            if (!append(child, column->children, from, to))
                return false;
            from = to = slice.offset;
        }
        to += slice.length;
    }
    return append(child, column->children, from, to);
}

static bool append_structs(Builder *builder, const Column *column, int64_t first, int64_t end)
{
    while (first < end) {
        bool null = column_is_null(column, first);
        int64_t stop = run_end(column, first, end, null);
        for (int i = 0; i < builder->children.len; i++)
            if (null)
                append_nulls(&builder->children.items[i], stop - first);
            else if (!append(&builder->children.items[i], &column->children[i], first, stop))
                return false;
        first = stop;
    }
    return true;
}

static void append_booleans(Builder *builder, const Column *column, int64_t first, int64_t end)
{
    int64_t at = builder->bits.size_bits;
    must(ArrowBitmapAppend(&builder->bits, 0, end - first));
    uint8_t *bits = builder->bits.buffer.data;
    for (int64_t row = first; row < end; row++, at++)
        bits[at >> 3] |= (VALUES(uint8_t, column)[row] & 1) << (at & 7);
}

static void append_numbers(Builder *builder, const Column *column, int64_t first, int64_t end)
{
    int64_t from = type_width(builder->type), to = value_width(builder->type), count = end - first;
    char *values = extend(&builder->values, count * to);
    if (from == to) {
        memcpy(values, VALUES(char, column) + first * from, count * to);
        return;
    }
    for (int64_t row = first; row < end; row++, values += to) {
        Int128 wide = from == 8   ? VALUES(int64_t, column)[row]
                      : from == 4 ? VALUES(int32_t, column)[row]
                                  : VALUES(int16_t, column)[row];
        memcpy(values, &wide, sizeof wide);
    }
}

/* Marks the NULLs among rows that were just appended, and wipes the garbage in their values. */
static void copy_nulls(Builder *builder, const Column *column, int64_t first, int64_t end)
{
    int64_t width = has_offsets(builder->type) ? 0 : value_width(builder->type);
    while ((first = run_end(column, first, end, false)) < end) {
        int64_t stop = run_end(column, first, end, true), at = builder->rows - (end - first);
        mark_nulls(builder, at, stop - first);
        if (width)
            memset(builder->values.data + at * width, 0, (stop - first) * width);
        first = stop;
    }
}

/* One value of a column whose type is encoded, in the builder's form. */
static bool append_encoded(Builder *builder, const Column *column, int64_t row)
{
    if (column_is_null(column, row)) {
        append_nulls(builder, 1);
        return true;
    }
    if (column->type->kind == T_CALENDAR) {
        CalendarInterval interval = calendar_interval_at(column, row);
        return !__builtin_mul_overflow(interval.micros, 1000, &interval.micros) &&
               append(builder, &(Column){ builder->type, 1, &interval }, 0, 1);
    }
    Bytes whole = column_bytes(column, row), metadata = variant_metadata_part(whole);
    Text texts[] = { text_view(bytes_end(metadata), whole.length - metadata.length),
                     text_view(metadata.data, metadata.length) };
    Column parts[] = { { type_of(T_BINARY), 1, &texts[0] }, { type_of(T_BINARY), 1, &texts[1] } };
    return append(builder, &(Column){ builder->type, 1, .children = parts }, 0, 1);
}

static bool append(Builder *builder, const Column *column, int64_t first, int64_t end)
{
    const Type *type = builder->type;
    if (type_is_encoded(column->type)) {
        while (first < end && append_encoded(builder, column, first))
            first++;
        return first == end;
    }
    builder->rows += end - first;
    if (first == end || type->kind == T_VOID)
        return true;
    bool fits = true;
    if (type_is_text(type))
        fits = append_texts(builder, column, first, end);
    else if (type->element)
        fits = append_lists(builder, column, first, end);
    else if (type->kind == T_STRUCT)
        fits = append_structs(builder, column, first, end);
    else if (type->kind == T_BOOLEAN)
        append_booleans(builder, column, first, end);
    else
        append_numbers(builder, column, first, end);
    if (fits)
        copy_nulls(builder, column, first, end);
    return fits;
}

static struct ArrowBufferView view_of(const struct ArrowBuffer *buffer)
{
    return (struct ArrowBufferView){ .data.data = buffer->data, .size_bytes = buffer->size_bytes };
}

static void fill_view(struct ArrowArrayView *view, Builder *builder)
{
    struct ArrowBitmap *validity = &builder->validity;
    view->array = &builder->array;
    view->length = builder->rows;
    view->null_count = 0;
    if (validity->size_bits) {
        mark_nulls(builder, builder->rows, 0);
        view->null_count =
            builder->rows - ArrowBitCountSet(validity->buffer.data, 0, builder->rows);
    }
    view->buffer_views[0] = view_of(&validity->buffer);
    view->buffer_views[1] =
        view_of(builder->type->kind == T_BOOLEAN ? &builder->bits.buffer : &builder->values);
    view->buffer_views[2] = view_of(&builder->bytes);
    for (int i = 0; i < builder->children.len; i++)
        fill_view(view->children[i], &builder->children.items[i]);
}

static void encoder_release(IpcEncoder *encoder)
{
    ArrowArrayViewReset(&encoder->view);
    ArrowIpcEncoderReset(&encoder->messages);
    ArrowBufferReset(&encoder->schema);
    ArrowBufferReset(&encoder->header);
    ArrowBufferReset(&encoder->stream);
}

IpcEncoder *ipc_encoder_new(Arena *arena, const Type *schema, const char *zone)
{
    IpcEncoder *encoder = arena_alloc(arena, sizeof *encoder);
    encoder->builders = builder_init(arena, &encoder->root, schema);
    builder_clear(&encoder->root);
    ArrowBufferInit(&encoder->schema);
    ArrowBufferInit(&encoder->header);
    ArrowBufferInit(&encoder->stream);

    struct ArrowSchema described;
    ArrowSchemaInit(&described);
    describe(arena, &described, schema, zone, false);
    must(ArrowArrayViewInitFromSchema(&encoder->view, &described, NULL));
    must(ArrowIpcEncoderInit(&encoder->messages));
    must(ArrowIpcEncoderEncodeSchema(&encoder->messages, &described, NULL));
    must(ArrowIpcEncoderFinalizeBuffer(&encoder->messages, true, &encoder->schema));
    ArrowSchemaRelease(&described);
    return OWN(arena, encoder, encoder_release);
}

bool ipc_encoder_add_rows(IpcEncoder *encoder, const Batch *batch, int64_t first, int64_t end,
                          Error *err)
{
    Builder *root = &encoder->root;
    for (int i = 0; i < root->children.len; i++)
        if (!append(&root->children.items[i], &batch->columns[i], first, end))
            return fail(err, "ARROW_BATCH_TOO_LARGE", NOWHERE,
                        "column `%s` holds more than the 2 GiB that fit in one Arrow batch",
                        root->type->fields.items[i].name);
    root->rows += end - first;
    return true;
}

bool ipc_encoder_add(IpcEncoder *encoder, const Batch *batch, Error *err)
{
    return ipc_encoder_add_rows(encoder, batch, 0, batch->rows, err);
}

int64_t ipc_encoder_rows(const IpcEncoder *encoder)
{
    return encoder->root.rows;
}

size_t ipc_encoder_bytes(const IpcEncoder *encoder)
{
    return builder_bytes(&encoder->root);
}

/* The body is written in place, after room for the schema and for a header of the largest size. */
const char *ipc_encoder_finish(IpcEncoder *encoder, size_t *length)
{
    static const int32_t end_mark[] = { -1, 0 };
    enum { SLACK_PER_ARRAY = 256 };
    struct ArrowBuffer *schema = &encoder->schema, *header = &encoder->header;
    int64_t slack = SLACK_PER_ARRAY * (int64_t)encoder->builders;
    int64_t body_room = (int64_t)ipc_encoder_bytes(encoder) + slack;
    encoder->stream.size_bytes = header->size_bytes = 0;
    uint8_t *stream = extend(&encoder->stream, schema->size_bytes + slack + body_room);
    struct ArrowBuffer body = { .data = stream + schema->size_bytes + slack,
                                .capacity_bytes = body_room };

    fill_view(&encoder->view, &encoder->root);
    must(ArrowIpcEncoderEncodeSimpleRecordBatch(&encoder->messages, &encoder->view, &body, NULL));
    must(ArrowIpcEncoderFinalizeBuffer(&encoder->messages, true, header));
    must(ArrowBufferAppend(&body, end_mark, sizeof end_mark));
    builder_clear(&encoder->root);

    uint8_t *start = memcpy(body.data - header->size_bytes, header->data, header->size_bytes);
    *length = schema->size_bytes + header->size_bytes + body.size_bytes;
    return memcpy(start - schema->size_bytes, schema->data, schema->size_bytes);
}
