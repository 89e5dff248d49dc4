/* sql/unparse.c: quoting of names and strings, and the spelling of types. */
#include "sql/unparse.h"

char *unparse_identifier(Arena *arena, const char *name)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_";
    bool bare = *name && !g_ascii_isdigit(*name) && !name[strspn(name, plain)];
    return bare ? arena_strdup(arena, name) : name_quote(arena, name);
}

char *unparse_name(Arena *arena, Names parts)
{
    parts = VEC_COPY(arena, parts);
    EACH (part, parts)
        *part = unparse_identifier(arena, *part);
    return names_join(arena, parts, ".");
}

char *unparse_string(Arena *arena, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "'", "\\'", 0);
    g_string_replace(escaped, "${", "$\\{", 0);
    return arena_printf(arena, "'%s'", escaped->str);
}

static char *unparse_member(Arena *arena, const Field *field, const char *separator)
{
    return arena_printf(arena, "%s%s%s%s%s%s", unparse_identifier(arena, field->name), separator,
                        unparse_type(arena, field->type), field->not_null ? " NOT NULL" : "",
                        field->comment ? " COMMENT " : "",
                        field->comment ? unparse_string(arena, field->comment) : "");
}

char *unparse_field(Arena *arena, const Field *field)
{
    return unparse_member(arena, field, " ");
}

char *unparse_type(Arena *arena, const Type *type)
{
    if (type->kind == T_ARRAY)
        return arena_printf(arena, "ARRAY<%s>", unparse_type(arena, type->element));
    if (type->kind == T_MAP)
        return arena_printf(arena, "MAP<%s, %s>", unparse_type(arena, type_map_key(type)),
                            unparse_type(arena, type_map_value(type)));
    if (type->kind != T_STRUCT)
        return type_sql(arena, type);
    Names members = { 0 };
    EACH (field, type->fields)
        PUSH(arena, members, unparse_member(arena, field, ": "));
    return arena_printf(arena, "STRUCT<%s>", names_join(arena, members, ", "));
}
