/* Rebuilds types: completed, evolved and hinted. */
#include "source/schema.h"

#include "source/scalar.h"

/* NULL if nothing is left of it. */
static const Type *complete(Arena *arena, const Type *seen, bool drop_nulls)
{
    if (seen->kind == T_VOID)
        return drop_nulls ? NULL : type_of(T_STRING);
    if (seen->kind == T_ARRAY) {
        const Type *element = complete(arena, seen->element, drop_nulls);
        return element ? type_array(arena, element) : NULL;
    }
    if (seen->kind != T_STRUCT)
        return seen;
    Fields fields = { 0 };
    EACH (field, seen->fields) {
        const Type *type = complete(arena, field->type, drop_nulls);
        if (type && *field->name)
            PUSH(arena, fields, (Field){ field->name, type });
    }
    return fields.len ? type_struct(arena, fields) : NULL;
}

const Type *schema_complete(Arena *arena, const Type *seen, const ReadOptions *options)
{
    return complete(arena, seen, options->format == FORMAT_JSON && options->json.drop_null_fields)
               ?: type_struct(arena, (Fields){ 0 });
}

const Type *schema_with_field(Arena *arena, const Type *schema, const char *name, const Type *type)
{
    Fields fields = VEC_COPY(arena, schema->fields);
    int at = type_find_field(schema, name);
    if (at < 0)
        PUSH(arena, fields, (Field){ arena_strdup(arena, name), type });
    else
        fields.items[at].type = type;
    return type_struct(arena, fields);
}

const Type *schema_evolve(Arena *arena, const Type *kept, const Type *seen, bool widen)
{
    if (type_equal(kept, seen))
        return kept;
    if (widen && type_is_numeric(kept) && type_is_numeric(seen))
        return guess_type(arena, guess_join(guess_of(kept), guess_of(seen)));
    if (kept->kind != seen->kind || !type_is_nested(kept))
        return kept->kind == T_VOID ? seen : kept;
    if (kept->kind == T_ARRAY)
        return type_array(arena, schema_evolve(arena, kept->element, seen->element, widen));
    if (kept->kind == T_MAP)
        return type_map(arena, type_map_key(kept),
                        schema_evolve(arena, type_map_value(kept), type_map_value(seen), widen));
    Fields fields = VEC_COPY(arena, kept->fields);
    EACH (field, seen->fields) {
        int at = type_find_field_near(kept, field->name, field - seen->fields.items);
        if (at < 0)
            PUSH(arena, fields, *field);
        else
            fields.items[at].type = schema_evolve(arena, fields.items[at].type, field->type, widen);
    }
    return type_struct(arena, fields);
}

const char *schema_new_column(const Type *before, const Type *after)
{
    if (before->element && after->element)
        return schema_new_column(before->element, after->element);
    EACH (field, after->fields) {
        int at = type_find_field_near(before, field->name, field - after->fields.items);
        const char *added =
            at < 0 ? field->name : schema_new_column(before->fields.items[at].type, field->type);
        if (added)
            return added;
    }
    return NULL;
}

/* `type` is NULL where the files have shown nothing. NULL if the path leads into a scalar. */
static const Type *apply_hint(Arena *arena, const Type *type, const SchemaHint *hint, int step)
{
    if (step == hint->path.len)
        return hint->type;
    const char *name = hint->path.items[step];
    if (!type || type->kind == T_STRING) {
        const Type *inner = apply_hint(arena, NULL, hint, step + 1);
        return name_equal(name, "element")
                   ? type_array(arena, inner)
                   : type_struct(arena, VEC_OF(arena, Fields, { name, inner }));
    }
    if (type->kind == T_ARRAY && name_equal(name, "element")) {
        const Type *element = apply_hint(arena, type->element, hint, step + 1);
        return element ? type_array(arena, element) : NULL;
    }
    if (type->kind != T_MAP && type->kind != T_STRUCT)
        return NULL;
    const Type *holder = type->element ?: type;
    int at = type_find_field(holder, name);
    if (at < 0 && type->kind == T_MAP)
        return NULL;
    const Type *inner =
        apply_hint(arena, at < 0 ? NULL : holder->fields.items[at].type, hint, step + 1);
    if (!inner)
        return NULL;
    holder = schema_with_field(arena, holder, name, inner);
    return type->kind == T_STRUCT
               ? holder
               : type_map(arena, holder->fields.items[0].type, holder->fields.items[1].type);
}

/* There may be a hint for each of thousands of columns, so their list is copied only once. */
const Type *schema_apply_hints(Arena *arena, const Type *schema, SchemaHints hints, Span span,
                               Error *err)
{
    Type hinted = { T_STRUCT, .fields = VEC_COPY(arena, schema->fields) };
    int at = -1;
    EACH (hint, hints) {
        const char *name = hint->path.items[0];
        at = type_find_field_near(&hinted, name, at + 1);
        const Type *type = apply_hint(arena, at < 0 ? NULL : hinted.fields.items[at].type, hint, 1);
        if (!type) {
            fail(err, "CF_INVALID_SCHEMA_HINTS_OPTION", span,
                 "the schema hint for `%s` does not suit the types around it",
                 names_join(arena, hint->path, "."));
            return error_hint(
                err, "Go into an array with `.element`, into a map with `.key` or `.value`.");
        }
        if (at < 0)
            PUSH(arena, hinted.fields, (Field){ arena_strdup(arena, name), type });
        else
            hinted.fields.items[at].type = type;
    }
    return type_struct(arena, hinted.fields);
}

static bool has_only_string_keys(const Type *type)
{
    if (type->kind == T_MAP && type_map_key(type)->kind != T_STRING)
        return false;
    EACH (field, type->fields)
        if (!has_only_string_keys(field->type))
            return false;
    return !type->element || has_only_string_keys(type->element);
}

bool schema_check(const Type *schema, const ReadOptions *options, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (options->format == FORMAT_JSON && !has_only_string_keys(schema))
        return fail(err, "DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE", options->span,
                    "the keys of a map that is read from JSON must be STRING");
    EACH (field, schema->fields)
        if (options->format == FORMAT_CSV && type_is_nested(field->type))
            return fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", options->span,
                        "CSV cannot hold the column `%s` of type %s", field->name,
                        type_sql(arena, field->type));
    return true;
}
