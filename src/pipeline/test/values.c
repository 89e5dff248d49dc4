/* pipeline/test/values.c: reads YAML's text by a type, or guesses the type from it. */
#include "pipeline/test/values.h"

#include "base/json_text.h"
#include "base/value_text.h"
#include "pipeline/test/suite.h"

static TypeKind scalar_kind(const Yaml *value)
{
    static const struct {
        const char *pattern;
        TypeKind kind;
    } forms[] = {
        { "^(true|false|True|False|TRUE|FALSE)$", T_BOOLEAN },
        { "^-?(0|[1-9]\\d{0,17})$", T_LONG },
        { "^-?(0|[1-9]\\d*)(\\.\\d+)?([eE][-+]?\\d+)?$", T_DOUBLE },
        { "^\\d{4}-\\d\\d-\\d\\d$", T_DATE },
        { "^\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d(:\\d\\d(\\.\\d+)?)?(Z|[-+][\\d:]+)?$",
          T_TIMESTAMP },
    };
    static GRegex *compiled[G_N_ELEMENTS(forms)];
    for (size_t i = 0; value->plain && i < G_N_ELEMENTS(forms); i++) {
        if (g_once_init_enter_pointer(&compiled[i]))
            g_once_init_leave_pointer(&compiled[i], g_regex_new(forms[i].pattern, 0, 0, NULL));
        if (g_regex_match(compiled[i], value->text, 0, NULL))
            return forms[i].kind;
    }
    return T_STRING;
}

static const Type *widen_scalar(const Type *seen, const Yaml *value)
{
    const Type *own = type_of(scalar_kind(value));
    /* A whole number too long for BIGINT is an identifier, whose digits DOUBLE would lose. */
    if (own->kind == T_DOUBLE && !strpbrk(value->text, ".eE"))
        own = type_of(g_ascii_string_to_signed(value->text, 10, INT64_MIN, INT64_MAX, NULL, NULL)
                          ? T_LONG
                          : T_STRING);
    if (seen->kind == T_VOID || seen->kind == own->kind)
        return own;
    bool are_kin = (type_is_numeric(seen) && type_is_numeric(own)) ||
                   (type_is_datetime(seen) && type_is_datetime(own));
    return are_kin ? type_of(MAX(seen->kind, own->kind)) : type_of(T_STRING);
}

/* Where the kinds of the values clash, the first stays, and reading the other fails. */
const Type *values_widen(Arena *arena, const Type *seen, const Yaml *value)
{
    if (value->kind == YAML_SCALAR && !type_is_nested(seen))
        return widen_scalar(seen, value);
    if (value->kind == YAML_LIST && (seen->kind == T_VOID || seen->kind == T_ARRAY)) {
        const Type *element = seen->element ?: seen;
        EACH (item, value->children)
            element = values_widen(arena, element, *item);
        return type_array(arena, element);
    }
    if (value->kind != YAML_MAP || (seen->kind != T_VOID && seen->kind != T_STRUCT))
        return seen;
    Type grown = { T_STRUCT, .fields = VEC_COPY(arena, seen->fields) };
    EACH (child, value->children) {
        if (type_find_field(&grown, (*child)->key) < 0)
            PUSH(arena, grown.fields, (Field){ (*child)->key, type_of(T_VOID) });
        Field *field = &grown.fields.items[type_find_field(&grown, (*child)->key)];
        field->type = values_widen(arena, field->type, *child);
    }
    return type_struct(arena, grown.fields);
}

const Type *values_settle(Arena *arena, const Type *type)
{
    if (type->kind == T_ARRAY)
        return type_array(arena, values_settle(arena, type->element));
    if (type->kind != T_STRUCT)
        return type->kind == T_VOID ? type_of(T_STRING) : type;
    Fields fields = VEC_COPY(arena, type->fields);
    EACH (field, fields)
        field->type = values_settle(arena, field->type);
    return type_struct(arena, fields);
}

int values_field(const Type *type, const Yaml *child, const char *owner, Error *err)
{
    int at = type_find_field(type, child->key);
    if (at >= 0)
        return at;
    g_autoptr(Arena) arena = arena_new();
    Names names = type_field_names(arena, type);
    const char *near = names_nearest(names, child->key);
    fail(err, "UNRESOLVED_COLUMN.WITH_SUGGESTION", child->key_span, "`%s` has no column `%s`",
         owner, child->key);
    error_hint(err, near ? "Did you mean `%s`?" : "It has %s.",
               near ?: names_join(arena, names, ", "));
    return -1;
}

static bool append_struct(Column *column, const Yaml *map, const char *owner, GTimeZone *zone,
                          Error *err)
{
    int64_t row = column_append_row(column);
    EACH (child, map->children) {
        int at = values_field(column->type, *child, owner, err);
        if (at < 0)
            return false;
        if (column->children[at].rows > row)
            return fail(err, TEST_INVALID, (*child)->key_span, "`%s` is given twice",
                        (*child)->key);
        if (!values_append(&column->children[at], *child, (*child)->key, zone, err))
            return false;
    }
    for (int i = 0; i < column->type->fields.len; i++)
        if (column->children[i].rows == row)
            column_append_null(&column->children[i]);
    return true;
}

static bool append_elements(Column *column, const Yaml *value, const char *owner, GTimeZone *zone,
                            Error *err)
{
    Column *elements = column->children;
    int64_t first = elements->rows;
    EACH (child, value->children) {
        Column *values = elements;
        if (column->type->kind == T_MAP) {
            column_append_row(elements);
            Yaml key = { YAML_SCALAR, (*child)->key_span, (*child)->key };
            if (!values_append(&elements->children[0], &key, owner, zone, err))
                return false;
            values = &elements->children[1];
        }
        if (!values_append(values, *child, owner, zone, err))
            return false;
    }
    column_append_slice(column, first);
    return true;
}

/* A cast would round these away, and a test would then pass on a value that it does not state. */
static bool loses_digits(const Type *type, const char *text)
{
    const char *point = strchr(text, '.');
    if (type->kind == T_DATE)
        return strchr(text, ':');
    if (!point || strpbrk(text, "eE") || (type->kind != T_DECIMAL && !type_is_integral(type)))
        return false;
    const char *rest = point + 1 + MIN(strlen(point + 1), (size_t)type->scale);
    return rest[strspn(rest, "0")];
}

bool values_append(Column *column, const Yaml *value, const char *owner, GTimeZone *zone,
                   Error *err)
{
    const Type *type = column->type;
    if (value->kind == YAML_NULL) {
        column_append_null(column);
        return true;
    }
    if (type->kind == T_STRUCT && value->kind == YAML_MAP)
        return append_struct(column, value, owner, zone, err);
    if (type->element && value->kind == (type->kind == T_MAP ? YAML_MAP : YAML_LIST))
        return append_elements(column, value, owner, zone, err);
    if (!type_is_nested(type) && type->kind != T_VOID && value->kind == YAML_SCALAR &&
        !loses_digits(type, value->text) &&
        value_parse(column, value->text, strlen(value->text), zone) == PARSE_OK)
        return true;
    g_autoptr(Arena) arena = arena_new();
    return fail(err, "CAST_INVALID_INPUT", value->span, "`%s` is %s, which cannot hold %s", owner,
                type_sql(arena, type), values_text(arena, value));
}

Batch *values_batch(Arena *arena, const Yaml *rows, const Type *schema, const char *owner,
                    GTimeZone *zone, Error *err)
{
    Column *whole = NEW_ARRAY(arena, Column, 1);
    column_init(arena, whole, schema);
    EACH (row, rows->children)
        if (!append_struct(whole, *row, owner, zone, err))
            return NULL;
    return NEW(arena, Batch, whole->rows, schema->fields.len, whole->children);
}

void values_append_json(GString *out, const Yaml *value)
{
    if (value->kind == YAML_NULL) {
        g_string_append(out, "null");
    } else if (value->kind == YAML_SCALAR) {
        TypeKind kind = scalar_kind(value);
        if (kind == T_BOOLEAN)
            g_string_append(out, name_equal(value->text, "true") ? "true" : "false");
        else if (kind == T_LONG || kind == T_DOUBLE)
            g_string_append(out, value->text);
        else
            json_append_string(out, value->text, strlen(value->text));
    } else {
        g_string_append_c(out, value->kind == YAML_MAP ? '{' : '[');
        EACH (child, value->children) {
            if (child != value->children.items)
                g_string_append_c(out, ',');
            if (value->kind == YAML_MAP) {
                json_append_string(out, (*child)->key, strlen((*child)->key));
                g_string_append_c(out, ':');
            }
            values_append_json(out, *child);
        }
        g_string_append_c(out, value->kind == YAML_MAP ? '}' : ']');
    }
}

const char *values_text(Arena *arena, const Yaml *value)
{
    if (value->kind == YAML_SCALAR)
        return value->text;
    GString *text = arena_string(arena);
    values_append_json(text, value);
    return text->str;
}
