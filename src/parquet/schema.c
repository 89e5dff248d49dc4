/* Rebuilds each file's tree of schema elements, which parquet_schema() lists depth first. */
#include "parquet/schema.h"

#include "parquet/duck_read.h"
#include "store/remote.h"

enum { FILES_AT_ONCE = 256, DEPTH_MAX = 200 };

/* The columns of the query. */
enum {
    PATH,
    NAME,
    PHYSICAL,
    REPETITION,
    CONVERTED,
    LOGICAL,
    CHILDREN,
    PRECISION,
    SCALE,
    ROWS,
    WIDTH
};

typedef struct Elements {
    Arena *arena, *scratch;
    const Batch *batch;
    int64_t next;
    Error *err;
} Elements;

static const char *text_at(const Elements *elements, int column, int64_t row)
{
    const Column *values = &elements->batch->columns[column];
    const Text *text = &VALUES(Text, values)[row];
    return column_is_null(values, row)
               ? ""
               : arena_strndup(elements->scratch, text_data(text), text->length);
}

static int64_t number_at(const Elements *elements, int column, int64_t row)
{
    const Column *values = &elements->batch->columns[column];
    return column_is_null(values, row) ? 0 : column_integer(values, row);
}

static const Type *refuse(const Elements *elements, int64_t row, const char *what)
{
    return fail(elements->err, "PARQUET_TYPE_NOT_SUPPORTED", NOWHERE,
                "in %s, the column `%s` is %s", text_at(elements, PATH, row),
                text_at(elements, NAME, row), what);
}

static const Type *leaf_type(const Elements *elements, int64_t row)
{
    static const struct {
        const char *name;
        TypeKind kind;
    } kinds[] = {
        /* Converted types: */
        { "UTF8", T_STRING },
        { "ENUM", T_STRING },
        { "JSON", T_STRING },
        { "BSON", T_BINARY },
        { "DATE", T_DATE },
        { "INT_8", T_BYTE },
        { "INT_16", T_SHORT },
        { "INT_32", T_INT },
        { "INT_64", T_LONG },
        { "UINT_8", T_SHORT },
        { "UINT_16", T_INT },
        { "UINT_32", T_LONG },
        { "TIMESTAMP_MILLIS", T_TIMESTAMP },
        { "TIMESTAMP_MICROS", T_TIMESTAMP },
        /* Physical types: */
        { "BOOLEAN", T_BOOLEAN },
        { "INT32", T_INT },
        { "INT64", T_LONG },
        { "INT96", T_TIMESTAMP },
        { "FLOAT", T_FLOAT },
        { "DOUBLE", T_DOUBLE },
        { "BYTE_ARRAY", T_BINARY },
        { "FIXED_LEN_BYTE_ARRAY", T_BINARY },
    };
    const char *logical = text_at(elements, LOGICAL, row),
               *converted = text_at(elements, CONVERTED, row);
    int64_t precision = number_at(elements, PRECISION, row),
            scale = number_at(elements, SCALE, row);
    if (g_str_has_prefix(logical, "TimestampType"))
        return type_of(strstr(logical, "isAdjustedToUTC=0") ? T_TIMESTAMP_NTZ : T_TIMESTAMP);
    if (g_str_has_prefix(logical, "StringType") || g_str_has_prefix(logical, "UUIDType"))
        return type_of(T_STRING);
    if (g_str_equal(converted, "UINT_64"))
        return type_decimal(elements->arena, 20, 0);
    if (g_str_equal(converted, "DECIMAL") && precision >= 1 && precision <= DECIMAL_MAX_PRECISION &&
        scale >= 0 && scale <= precision)
        return type_decimal(elements->arena, precision, scale);
    if (g_str_has_prefix(logical, "NullType"))
        return type_of(T_VOID);
    const char *name = *converted ? converted
                       : *logical ? logical
                                  : text_at(elements, PHYSICAL, row);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(name, kinds[i].name))
            return type_of(kinds[i].kind);
    return refuse(elements, row, arena_printf(elements->scratch, "of the type %s", name));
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

static const Type *group_type(const Elements *elements, int64_t row, Fields fields)
{
    const char *converted = text_at(elements, CONVERTED, row);
    bool is_list = g_str_equal(converted, "LIST");
    bool is_map = g_str_has_prefix(converted, "MAP") &&
                  !g_str_equal(text_at(elements, REPETITION, row), "REPEATED");
    if (!is_list && !is_map)
        return type_struct(elements->arena, fields);
    if (fields.len != 1 || fields.items->type->kind != T_ARRAY ||
        (is_map && fields.items->type->element->fields.len != 2))
        return refuse(elements, row, "neither a list nor a map, though it is marked so");
    if (is_list)
        return list_type(elements->arena, text_at(elements, NAME, row), fields.items);
    const Field *entry = fields.items->type->element->fields.items;
    return type_map(elements->arena, entry[0].type, entry[1].type);
}

static const Type *read_element(Elements *elements, int depth)
{
    int64_t row = elements->next++, children = number_at(elements, CHILDREN, row);
    if (depth > DEPTH_MAX)
        return refuse(elements, row, "nested too deeply");
    Fields fields = { 0 };
    for (int64_t i = 0; i < children && elements->next < elements->batch->rows; i++) {
        Field field = { arena_strdup(elements->arena, text_at(elements, NAME, elements->next)) };
        if (!(field.type = read_element(elements, depth + 1)))
            return NULL;
        PUSH(elements->arena, fields, field);
    }
    const Type *type =
        children || !depth ? group_type(elements, row, fields) : leaf_type(elements, row);
    bool repeated = depth && g_str_equal(text_at(elements, REPETITION, row), "REPEATED");
    return type && repeated ? type_array(elements->arena, type) : type;
}

static Batch *query_elements(Arena *arena, Duck *duck, Names paths, Error *err)
{
    GString *list = arena_string(arena);
    parquet_read_paths(list, paths);
    const char *sql =
        arena_printf(arena,
                     "SELECT file_name, name, type, repetition_type, converted_type, logical_type, "
                     "num_children::BIGINT, precision::BIGINT, scale::BIGINT, num_rows::BIGINT "
                     "FROM parquet_schema(%s) JOIN parquet_file_metadata(%s) USING (file_name) "
                     "ORDER BY file_name, column_id",
                     list->str, list->str);
    Fields fields = { 0 };
    for (int i = 0; i < WIDTH; i++)
        PUSH(arena, fields, (Field){ "", type_of(i < CHILDREN ? T_STRING : T_LONG) });
    return duck_collect(arena, duck, sql, type_struct(arena, fields), err);
}

static bool read_some(Arena *arena, Duck *duck, Names paths, ParquetShape *shapes, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    if (!store_localize(scratch, &paths, err))
        return false;
    Elements elements = { arena, scratch, query_elements(scratch, duck, paths, err), .err = err };
    if (!elements.batch) {
        store_name_originals(err);
        return false;
    }
    while (elements.next < elements.batch->rows) {
        const char *path = text_at(&elements, PATH, elements.next);
        ParquetShape shape = { .rows = number_at(&elements, ROWS, elements.next) };
        if (!(shape.schema = read_element(&elements, 0)))
            return false;
        for (int i = 0; i < paths.len; i++)
            if (g_str_equal(paths.items[i], path))
                shapes[i] = shape;
    }
    for (int i = 0; i < paths.len; i++)
        if (!shapes[i].schema)
            return fail(err, "FAILED_READ_FILE", NOWHERE, "%s has no Parquet schema",
                        paths.items[i]);
    return true;
}

ParquetShape *parquet_read_shapes(Arena *arena, Duck *duck, Names paths, Error *err)
{
    ParquetShape *shapes = NEW_ARRAY(arena, ParquetShape, paths.len);
    for (int first = 0; first < paths.len; first += FILES_AT_ONCE) {
        Names some = { paths.items + first, MIN(FILES_AT_ONCE, paths.len - first) };
        if (!read_some(arena, duck, some, shapes + first, err))
            return NULL;
    }
    return shapes;
}
