/* Rebuilds the tree of schema elements, which a footer lists depth first. The numbers are those of
 * parquet.thrift. */
#include "parquet/schema.h"

#include "base/bytes.h"
#include "base/remedies.h"
#include "parquet/bytes.h"
#include "parquet/layout.h"
#include "store/remote.h"

#define ROWS_MAX (INT64_C(1) << 41) /* so that those of all files can be added up */

enum { FILES_AT_ONCE = 256, DEPTH_MAX = 200, ABSENT = -1, REPEATED = 2 };
enum { CONVERTED_MAP = 1, CONVERTED_MAP_ENTRY, CONVERTED_LIST, CONVERTED_DECIMAL = 5 };
enum { CONVERTED_UINT_64 = 14 };
enum { LOGICAL_STRING = 1, LOGICAL_TIMESTAMP = 8, LOGICAL_NULL = 11, LOGICAL_UUID = 14 };

typedef struct Element {
    const char *name;
    int64_t physical, repetition, children, converted, scale, precision, logical;
    bool is_utc; /* of a timestamp */
} Element;

typedef struct SchemaReader {
    Arena *arena;
    const char *path;
    Input in;
    int64_t left; /* elements */
    Error *err;
} SchemaReader;

static void *fail_footer(const char *path, Error *err)
{
    return fail(err, "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER", NOWHERE,
                "%s is not a whole Parquet file, or is encrypted", path);
}

static const Type *refuse(const SchemaReader *reader, const Element *element, const char *what)
{
    return fail(reader->err, "PARQUET_TYPE_NOT_SUPPORTED", NOWHERE, "in %s, the column `%s` is %s",
                reader->path, element->name, what);
}

/* A union of structs. That of a timestamp opens with isAdjustedToUTC. */
static void read_logical_type(Input *in, Element *element)
{
    for (ThriftField kind = { 0 }; thrift_next(in, &kind); thrift_skip(in, kind.type)) {
        Input ahead = *in;
        ThriftField first = { 0 };
        element->logical = kind.id;
        element->is_utc = thrift_next(&ahead, &first) && first.type == THRIFT_TRUE;
    }
}

static Element read_element(Arena *arena, Input *in)
{
    Element element = { "", .physical = ABSENT, .converted = ABSENT };
    int64_t *const integers[ELEMENT_LOGICAL] = {
        [ELEMENT_TYPE] = &element.physical,     [ELEMENT_REPETITION] = &element.repetition,
        [ELEMENT_CHILDREN] = &element.children, [ELEMENT_CONVERTED] = &element.converted,
        [ELEMENT_SCALE] = &element.scale,       [ELEMENT_PRECISION] = &element.precision,
    };
    for (ThriftField field = { 0 }; thrift_next(in, &field);) {
        if (field.type == THRIFT_I32 && (unsigned)field.id < ELEMENT_LOGICAL && integers[field.id])
            *integers[field.id] = input_zigzag(in);
        else if (field.type == THRIFT_BINARY && field.id == ELEMENT_NAME)
            element.name = thrift_read_string(arena, in);
        else if (field.type == THRIFT_STRUCT && field.id == ELEMENT_LOGICAL)
            read_logical_type(in, &element);
        else
            thrift_skip(in, field.type);
    }
    in->damaged |= !g_utf8_validate(element.name, -1, NULL);
    return element;
}

static const Type *converted_type(const SchemaReader *reader, const Element *element)
{
    static const struct {
        const char *name;
        TypeKind kind; /* T_VOID if it cannot be read so */
    } types[] = {
        { "UTF8", T_STRING },
        { "MAP" },
        { "MAP_KEY_VALUE" },
        { "LIST" },
        { "ENUM", T_STRING },
        { "DECIMAL" },
        { "DATE", T_DATE },
        { "TIME_MILLIS" },
        { "TIME_MICROS" },
        { "TIMESTAMP_MILLIS", T_TIMESTAMP },
        { "TIMESTAMP_MICROS", T_TIMESTAMP },
        { "UINT_8", T_SHORT },
        { "UINT_16", T_INT },
        { "UINT_32", T_LONG },
        { "UINT_64" },
        { "INT_8", T_BYTE },
        { "INT_16", T_SHORT },
        { "INT_32", T_INT },
        { "INT_64", T_LONG },
        { "JSON", T_STRING },
        { "BSON", T_BINARY },
        { "INTERVAL" },
    };
    if (element->converted == CONVERTED_UINT_64)
        return type_decimal(reader->arena, 20, 0);
    if (element->converted == CONVERTED_DECIMAL && element->precision >= 1 &&
        element->precision <= DECIMAL_MAX_PRECISION && element->scale >= 0 &&
        element->scale <= element->precision)
        return type_decimal(reader->arena, (int)element->precision, (int)element->scale);
    if ((uint64_t)element->converted >= G_N_ELEMENTS(types))
        return fail_footer(reader->path, reader->err);
    return types[element->converted].kind ? type_of(types[element->converted].kind)
                                          : refuse(reader, element,
                                                   arena_printf(reader->arena, "of the type %s",
                                                                types[element->converted].name));
}

static const Type *leaf_type(const SchemaReader *reader, const Element *element)
{
    static const TypeKind physical[] = { T_BOOLEAN, T_INT,    T_LONG,   T_TIMESTAMP,
                                         T_FLOAT,   T_DOUBLE, T_BINARY, T_BINARY };
    static const char *const logical[] = {
        [7] = "TIME", [15] = "FLOAT16", [17] = "GEOMETRY", [18] = "GEOGRAPHY"
    };
    if (element->logical == LOGICAL_TIMESTAMP)
        return type_of(element->is_utc ? T_TIMESTAMP : T_TIMESTAMP_NTZ);
    if (element->logical == LOGICAL_STRING || element->logical == LOGICAL_UUID)
        return type_of(T_STRING);
    if (element->logical == LOGICAL_NULL)
        return type_of(T_VOID);
    if (element->converted != ABSENT)
        return converted_type(reader, element);
    if (element->logical) {
        const char *name =
            (uint64_t)element->logical < G_N_ELEMENTS(logical) ? logical[element->logical] : NULL;
        return refuse(reader, element,
                      arena_printf(reader->arena, "of the logical type %s",
                                   name ?: arena_number(reader->arena, element->logical)));
    }
    return (uint64_t)element->physical < G_N_ELEMENTS(physical)
               ? type_of(physical[element->physical])
               : fail_footer(reader->path, reader->err);
}

/* The one repeated child of a list either is the element or, more usually, wraps it. */
static const Type *list_type(Arena *arena, const char *name, const Field *repeated)
{
    const Type *inner = repeated->type->element;
    bool wraps = inner->kind == T_STRUCT && inner->fields.len == 1 &&
                 !g_str_equal(repeated->name, "array") &&
                 !g_str_equal(repeated->name, arena_printf(arena, "%s_tuple", name));
    return wraps ? type_array(arena, inner->fields.items->type) : repeated->type;
}

static const Type *group_type(const SchemaReader *reader, const Element *element, Fields fields)
{
    bool is_list = element->converted == CONVERTED_LIST;
    bool is_map =
        (element->converted == CONVERTED_MAP || element->converted == CONVERTED_MAP_ENTRY) &&
        element->repetition != REPEATED;
    if (!is_list && !is_map)
        return type_struct(reader->arena, fields);
    if (fields.len != 1 || fields.items->type->kind != T_ARRAY ||
        (is_map && fields.items->type->element->fields.len != 2))
        return refuse(reader, element, "neither a list nor a map, though it is marked so");
    if (is_list)
        return list_type(reader->arena, element->name, fields.items);
    const Field *entry = fields.items->type->element->fields.items;
    return type_map(reader->arena, entry[0].type, entry[1].type);
}

/* It has no type after a failure. */
static Field read_field(SchemaReader *reader, int depth)
{
    Element element = read_element(reader->arena, &reader->in);
    if (reader->in.damaged || reader->left-- <= 0)
        return (Field){ .type = fail_footer(reader->path, reader->err) };
    if (depth > DEPTH_MAX)
        return (Field){ .type = refuse(reader, &element, "nested too deeply") };
    Fields fields = { 0 };
    while (fields.len < element.children) {
        PUSH(reader->arena, fields, read_field(reader, depth + 1));
        if (!LAST(fields).type)
            return LAST(fields);
    }
    const Type *type = !depth       ? type_struct(reader->arena, fields)
                       : fields.len ? group_type(reader, &element, fields)
                                    : leaf_type(reader, &element);
    bool is_repeated = type && depth && element.repetition == REPEATED;
    return (Field){ element.name, is_repeated ? type_array(reader->arena, type) : type };
}

static const Type *read_schema(Arena *arena, const char *path, Bytes stored, Error *err)
{
    SchemaReader reader = { arena,
                            path,
                            { (const uint8_t *)stored.data, (const uint8_t *)bytes_end(stored) },
                            .err = err };
    reader.left = thrift_read_list(&reader.in, &(ThriftType){ 0 });
    return read_field(&reader, 0).type;
}

/* `copy` is where the file at `path` is on this machine. */
static bool load_footer(Arena *arena, const char *path, const char *copy, Input *footer, Error *err)
{
    int64_t size;
    uint32_t tail[2] = { 0 }; /* the footer's length and the magic */
    if (!store_size(copy, &size, err))
        return false;
    int64_t end = size - (int64_t)sizeof tail;
    if (end >= 0 && !store_read_at(copy, end, tail, sizeof tail, err))
        return false;
    if (memcmp(&tail[1], "PAR1", sizeof tail[1]) != 0 || tail[0] > end)
        return fail_footer(path, err);
    uint8_t *bytes = (uint8_t *)arena_bytes(arena, tail[0] + (size_t)BUFFER_SLACK);
    *footer = (Input){ bytes, bytes + tail[0] };
    return store_read_at(copy, end - tail[0], bytes, tail[0], err);
}

/* Gives the stored schema, which is empty if the footer is damaged. The row groups, which are most
 * of a footer, come later and are not looked at. */
static Bytes find_schema(Input in, int64_t *rows)
{
    enum { SCHEMA = 2, ROWS };
    Bytes schema = { "" };
    *rows = ABSENT;
    for (ThriftField field = { 0 }; (!schema.length || *rows < 0) && thrift_next(&in, &field);) {
        const char *start = (const char *)in.at;
        if (field.id == ROWS && field.type == THRIFT_I64)
            *rows = input_zigzag(&in);
        else
            thrift_skip(&in, field.type);
        if (field.id == SCHEMA && field.type == THRIFT_LIST)
            schema = bytes_between(start, (const char *)in.at);
    }
    return in.damaged || *rows < 0 || *rows > ROWS_MAX ? (Bytes){ "" } : schema;
}

static bool read_some(Arena *arena, Names paths, ParquetOutline *outlines, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    Arena *footer_arena = arena_child(scratch);
    GString *last = arena_string(scratch);
    Names copies = paths;
    if (!store_localize(scratch, &copies, err))
        return false;
    for (int i = 0; i < paths.len; i++, arena_reset(footer_arena)) {
        Input footer;
        if (!load_footer(footer_arena, paths.items[i], copies.items[i], &footer, err))
            return false;
        Bytes stored = find_schema(footer, &outlines[i].rows);
        outlines[i].schema = i && bytes_equal(stored, (Bytes){ last->str, last->len })
                                 ? outlines[i - 1].schema
                                 : read_schema(arena, paths.items[i], stored, err);
        if (!outlines[i].schema)
            return false;
        bytes_append(g_string_truncate(last, 0), stored);
    }
    return true;
}

ParquetOutline *parquet_read_outlines(Arena *arena, Names paths, Error *err)
{
    ParquetOutline *outlines = NEW_ARRAY(arena, ParquetOutline, paths.len);
    for (int first = 0; first < paths.len; first += FILES_AT_ONCE) {
        Names some = { paths.items + first, MIN(FILES_AT_ONCE, paths.len - first) };
        if (!read_some(arena, some, outlines + first, err))
            return error_is(err, "PATH_NOT_FOUND") ? error_hint(err, VANISHED_HINT) : NULL;
    }
    return outlines;
}
