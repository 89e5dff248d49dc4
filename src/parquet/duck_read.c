/* read_parquet's `schema` parameter does the matching; expressions above it rename the fields of
 * structs, turn maps into lists and take the zone off timestamps. */
#include "parquet/duck_read.h"

#include "duck/duck.h"

static void append_literal(GString *sql, const char *text)
{
    duck_quote(sql, text, strlen(text));
}

void parquet_read_paths(GString *sql, Names paths)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    g_string_append_c(sql, '[');
    EACH (path, paths) {
        g_string_truncate(pattern, 0);
        for (const char *c = *path; *c; c++) {
            if (*c == '*' || *c == '?' || *c == '[')
                g_string_append_printf(pattern, "[%c]", *c);
            else
                g_string_append_c(pattern, *c);
        }
        g_string_append(sql, path == paths.items ? "" : ", ");
        append_literal(sql, pattern->str);
    }
    g_string_append_c(sql, ']');
}

/* The type as DuckDB finds it in a file that Spark wrote, so that usually nothing is cast. */
static void append_file_type(GString *out, const Type *type)
{
    if (type->kind == T_TIMESTAMP) {
        g_string_append(out, "TIMESTAMPTZ");
    } else if (type->kind == T_VARIANT) {
        g_string_append(out, "STRUCT(value BLOB, metadata BLOB)");
    } else if (type->kind == T_ARRAY) {
        append_file_type(out, type->element);
        g_string_append(out, "[]");
    } else if (type->kind == T_MAP) {
        g_string_append(out, "MAP(");
        append_file_type(out, type_map_key(type));
        g_string_append(out, ", ");
        append_file_type(out, type_map_value(type));
        g_string_append_c(out, ')');
    } else if (type->fields.len) {
        EACH (field, type->fields) {
            g_autoptr(GString) name = g_string_new(field->name);
            g_string_replace(name, "\"", "\"\"", 0);
            g_string_append_printf(out, "%s\"%s\" ", field == type->fields.items ? "STRUCT(" : ", ",
                                   name->str);
            append_file_type(out, field->type);
        }
        g_string_append_c(out, ')');
    } else {
        duck_type_sql(out, type);
    }
}

void parquet_read_source(GString *sql, const ParquetRead *read)
{
    /* The parameter cannot be empty, and a query that needs only the rows does not read this. */
    Field placeholder = { "_lochan_none", type_of(T_INT) };
    Fields fields = read->schema->fields.len ? read->schema->fields : (Fields){ &placeholder, 1 };
    g_autoptr(GString) type = g_string_new(NULL);

    g_string_append(sql, "read_parquet(");
    parquet_read_paths(sql, read->paths);
    g_string_append(sql, read->hides_nan ? ", can_have_nan = true" : "");
    g_string_append(sql, ", hive_partitioning = false, schema = MAP {");
    for (int i = 0; i < fields.len; i++) {
        g_string_append(sql, i ? ", " : "");
        if (read->field_id)
            g_string_append_printf(sql, "%d", read->field_id(&fields.items[i]));
        else
            append_literal(sql, fields.items[i].name);
        g_string_append_printf(sql, ": {name: 'p%d', type: ", i);
        append_file_type(g_string_truncate(type, 0), fields.items[i].type);
        append_literal(sql, type->str);
        g_string_append(sql, ", default_value: NULL}");
    }
    g_string_append_c(sql, '}');
    if (read->rows > 0)
        g_string_append_printf(sql, ", explicit_cardinality = %" G_GINT64_FORMAT, read->rows);
    g_string_append_c(sql, ')');
}

static bool needs_conversion(const Type *type)
{
    return type->kind == T_ARRAY ? needs_conversion(type->element)
                                 : type->kind == T_TIMESTAMP || type->kind == T_MAP ||
                                       type->kind == T_VARIANT || type->fields.len;
}

static void append_converted(GString *sql, const char *value, const Type *type, int depth);

static void append_struct(GString *sql, const char *value, const Type *type, int depth)
{
    g_string_append(sql, "struct_pack(");
    for (int i = 0; i < type->fields.len; i++) {
        g_autofree char *field = g_strdup_printf("struct_extract_at(%s, %d)", value, i + 1);
        g_string_append_printf(sql, "%sf%d := ", i ? ", " : "", i);
        append_converted(sql, field, type->fields.items[i].type, depth);
    }
    g_string_append_c(sql, ')');
}

static void append_converted(GString *sql, const char *value, const Type *type, int depth)
{
    g_autofree char *element = g_strdup_printf("e%d", depth);
    if (!needs_conversion(type)) {
        g_string_append(sql, value);
    } else if (type->kind == T_TIMESTAMP) {
        /* A cast would go through ICU, which takes ten times as long. */
        g_string_append_printf(sql, "make_timestamp(epoch_us(%s))", value);
    } else if (type->kind == T_VARIANT) {
        g_string_append_printf(sql, "(struct_extract_at(%s, 2) || struct_extract_at(%s, 1))", value,
                               value);
    } else if (type->kind == T_ARRAY) {
        g_string_append_printf(sql, "list_transform(%s, lambda %s: ", value, element);
        append_converted(sql, element, type->element, depth + 1);
        g_string_append_c(sql, ')');
    } else if (type->kind == T_MAP) {
        g_string_append_printf(sql, "list_transform(map_entries(%s), lambda %s: ", value, element);
        append_struct(sql, element, type->element, depth + 1);
        g_string_append_c(sql, ')');
    } else {
        g_string_append_printf(sql, "CASE WHEN %s IS NOT NULL THEN ", value);
        append_struct(sql, value, type, depth);
        g_string_append(sql, " END");
    }
}

void parquet_read_field(GString *sql, const ParquetRead *read, int field)
{
    g_autofree char *column = g_strdup_printf("p%d", field);
    append_converted(sql, column, read->schema->fields.items[field].type, 0);
}
