#include "base/type.h"

#define KIND(kind_, name_, width_, ...) [kind_] = { name_, width_, { .kind = kind_, __VA_ARGS__ } }

static const struct {
    const char *name;
    int width;
    Type type;
} kinds[T_KIND_COUNT] = {
    KIND(T_VOID, "void", 4),
    KIND(T_BOOLEAN, "boolean", 1),
    KIND(T_BYTE, "tinyint", 1),
    KIND(T_SHORT, "smallint", 2),
    KIND(T_INT, "int", 4),
    KIND(T_LONG, "bigint", 8),
    KIND(T_DECIMAL, "decimal", 16, .precision = 10),
    KIND(T_FLOAT, "float", 4),
    KIND(T_DOUBLE, "double", 8),
    KIND(T_STRING, "string", 16),
    KIND(T_BINARY, "binary", 16),
    KIND(T_VARIANT, "variant", 16),
    KIND(T_CALENDAR, "interval", 16),
    KIND(T_DATE, "date", 4),
    KIND(T_TIMESTAMP_NTZ, "timestamp_ntz", 8),
    KIND(T_TIMESTAMP, "timestamp", 8),
    KIND(T_YEAR_MONTH, "interval", 4, .from = UNIT_YEAR, .to = UNIT_MONTH),
    KIND(T_DAY_TIME, "interval", 8, .from = UNIT_DAY, .to = UNIT_SECOND),
    KIND(T_ARRAY, "array", 16),
    KIND(T_MAP, "map", 16),
    KIND(T_STRUCT, "struct", 0),
};

const Type *type_of(TypeKind kind)
{
    return &kinds[kind].type;
}

const Type *type_decimal(Arena *arena, int precision, int scale)
{
    return NEW(arena, Type, .kind = T_DECIMAL, .precision = precision, .scale = scale);
}

const Type *type_interval(Arena *arena, IntervalUnit from, IntervalUnit to)
{
    return NEW(arena, Type, .kind = from <= UNIT_MONTH ? T_YEAR_MONTH : T_DAY_TIME, .from = from,
               .to = to);
}

const Type *type_array(Arena *arena, const Type *element)
{
    return NEW(arena, Type, .kind = T_ARRAY, .element = element);
}

const Type *type_map(Arena *arena, const Type *key, const Type *value)
{
    Fields entry = VEC_OF(arena, Fields, { "key", key, .not_null = true }, { "value", value });
    return NEW(arena, Type, .kind = T_MAP, .element = type_struct(arena, entry));
}

const Type *type_struct(Arena *arena, Fields fields)
{
    fields.cap = fields.len; /* a PUSH onto a copy of the list must not write into ours */
    return NEW(arena, Type, .kind = T_STRUCT, .fields = fields);
}

const Type *type_copy(Arena *arena, const Type *type)
{
    Type *copy = arena_copy(arena, type, sizeof *type);
    if (type->element)
        copy->element = type_copy(arena, type->element);
    copy->fields = VEC_COPY(arena, copy->fields);
    EACH (field, copy->fields) {
        field->name = arena_strdup(arena, field->name);
        field->type = type_copy(arena, field->type);
        field->comment = arena_strdup(arena, field->comment);
        field->metadata = arena_strdup(arena, field->metadata);
    }
    return copy;
}

int type_width(const Type *type)
{
    if (type->kind == T_DECIMAL && type->precision <= 18)
        return type->precision <= 4 ? 2 : type->precision <= 9 ? 4 : 8;
    return kinds[type->kind].width;
}

bool type_equal(const Type *a, const Type *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
        a->from != b->from || a->to != b->to || a->fields.len != b->fields.len)
        return false;
    for (int i = 0; i < a->fields.len; i++) {
        const Field *left = &a->fields.items[i], *right = &b->fields.items[i];
        if (!name_equal(left->name, right->name) || !type_equal(left->type, right->type))
            return false;
    }
    return !a->element || type_equal(a->element, b->element);
}

bool type_contains(const Type *type, TypeKind kind)
{
    EACH (field, type->fields)
        if (type_contains(field->type, kind))
            return true;
    return type->kind == kind || (type->element && type_contains(type->element, kind));
}

int type_find_field(const Type *type, const char *name)
{
    for (int i = 0; i < type->fields.len; i++)
        if (strcmp(type->fields.items[i].name, name) == 0)
            return i;
    for (int i = 0; i < type->fields.len; i++)
        if (name_equal(type->fields.items[i].name, name))
            return i;
    return -1;
}

int type_find_field_near(const Type *type, const char *name, int likely)
{
    return likely < type->fields.len && g_str_equal(type->fields.items[likely].name, name)
               ? likely
               : type_find_field(type, name);
}

Names type_field_names(Arena *arena, const Type *type)
{
    Names names = { 0 };
    EACH (field, type->fields)
        PUSH(arena, names, field->name);
    return names;
}

const char *interval_unit_name(IntervalUnit unit)
{
    static const char *const names[] = { "year", "month", "day", "hour", "minute", "second" };
    return names[unit];
}

static void append_word(GString *out, const char *word, bool sql)
{
    for (; *word; word++)
        g_string_append_c(out, sql ? g_ascii_toupper(*word) : *word);
}

/* In SQL form a name is quoted where it must be, so that the type can be parsed again. */
static void append_field_name(GString *out, const char *name, bool sql)
{
    bool plain = *name && !g_ascii_isdigit(*name) &&
                 !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")];
    g_autoptr(Arena) arena = sql && !plain ? arena_new() : NULL;
    g_string_append_printf(out, sql ? "%s: " : "%s:", arena ? name_quote(arena, name) : name);
}

static void append_type(GString *out, const Type *type, bool sql)
{
    append_word(out, kinds[type->kind].name, sql);
    if (type->kind == T_DECIMAL)
        g_string_append_printf(out, "(%d,%d)", type->precision, type->scale);
    if (type_is_interval(type)) {
        g_string_append_c(out, ' ');
        append_word(out, interval_unit_name(type->from), sql);
        if (type->to != type->from) {
            append_word(out, " to ", sql);
            append_word(out, interval_unit_name(type->to), sql);
        }
    }
    if (!type_is_nested(type))
        return;
    g_string_append_c(out, '<');
    if (type->kind == T_ARRAY)
        append_type(out, type->element, sql);
    Fields fields = type->kind == T_MAP ? type->element->fields : type->fields;
    EACH (field, fields) {
        if (field != fields.items)
            g_string_append(out, sql ? ", " : ",");
        if (type->kind == T_STRUCT)
            append_field_name(out, field->name, sql);
        append_type(out, field->type, sql);
    }
    g_string_append_c(out, '>');
}

char *type_name(Arena *arena, const Type *type)
{
    GString *out = arena_string(arena);
    append_type(out, type, false);
    return out->str;
}

char *type_sql(Arena *arena, const Type *type)
{
    GString *out = arena_string(arena);
    append_type(out, type, true);
    return out->str;
}

const Type *type_nullable(Arena *arena, const Type *type)
{
    if (type->kind == T_ARRAY)
        return type_array(arena, type_nullable(arena, type->element));
    if (type->kind == T_MAP)
        return type_map(arena, type_nullable(arena, type_map_key(type)),
                        type_nullable(arena, type_map_value(type)));
    if (type->kind != T_STRUCT)
        return type;
    Fields fields = VEC_COPY(arena, type->fields);
    EACH (field, fields) {
        field->type = type_nullable(arena, field->type);
        field->not_null = false;
    }
    return type_struct(arena, fields);
}
