/* statement/columns.c: the forms of ALTER TABLE that change columns. None touches a data file. */
#include "statement/table_change.h"

#include "base/json.h"
#include "bind/policy.h"
#include "delta/schema.h"
#include "delta/widening.h"
#include "exec/exec.h"
#include "sql/parse.h"
#include "sql/unparse.h"
#include "write/clustering.h"
#include "write/constraints.h"
#include "write/identity.h"

/* Where a path leads, in a copy of the schema that may be changed along that path. */
typedef struct Place {
    Type *parent;
    Field *field;      /* NULL for an array's element, and if the parent has no such field */
    const Type **type; /* NULL if there is nothing there */
    bool in_map;       /* it is a map's key or value itself */
    bool in_collection;
} Place;

static Type *make_own(Arena *arena, const Type **slot)
{
    Type *copy = arena_copy(arena, *slot, sizeof **slot);
    copy->fields = VEC_COPY(arena, copy->fields);
    *slot = copy;
    return copy;
}

static const char *path_text(const Alteration *alteration, Names path)
{
    return unparse_name(alteration->run->arena, path);
}

static bool fail_missing(const Alteration *alteration, const ColumnChange *column, Names path,
                         const Type *parent, Error *err)
{
    Arena *arena = alteration->run->arena;
    fail(err, "UNRESOLVED_COLUMN.WITH_SUGGESTION", column->span, "%s has no column %s",
         alteration->target->label, path_text(alteration, path));
    const char *near = names_nearest(type_field_names(arena, parent), LAST(path));
    return near && error_hint(err, "Did you mean %s?", name_quote(arena, near));
}

/* The last part of the path need not exist. */
static bool find_place(Alteration *alteration, const ColumnChange *column, Place *place, Error *err)
{
    Arena *arena = alteration->run->arena;
    *place = (Place){ .type = &alteration->metadata.schema };
    for (int i = 0; i < column->path.len; i++) {
        const char *name = column->path.items[i];
        if (!place->type)
            return fail_missing(alteration, column, (Names){ column->path.items, i }, place->parent,
                                err);
        Type *parent = make_own(arena, place->type);
        bool in_map = parent->kind == T_MAP;
        *place = (Place){ parent, .in_map = in_map,
                          .in_collection = place->in_collection || parent->element };
        if (in_map)
            place->parent = parent = make_own(arena, &parent->element);
        int at = type_find_field(parent, name);
        if (at >= 0)
            place->field = &parent->fields.items[at];
        place->type = at >= 0                                                  ? &place->field->type
                      : parent->kind == T_ARRAY && name_equal(name, "element") ? &parent->element
                                                                               : NULL;
    }
    return true;
}

static bool check_struct_field(const Alteration *alteration, const ColumnChange *column,
                               Place place, Error *err)
{
    if (place.parent->kind == T_STRUCT && !place.in_map)
        return true;
    fail(err, "INVALID_FIELD_NAME", column->span, "%s is not a column or a field of a struct",
         path_text(alteration, column->path));
    return error_hint(err, "A struct in an array or a map is named as in items.element.price.");
}

static bool check_name_free(const Alteration *alteration, const ColumnChange *column, Place place,
                            const char *name, Error *err)
{
    int at = type_find_field(place.parent, name);
    return at < 0 || (column->given.field.name && &place.parent->fields.items[at] == place.field) ||
           fail(err, "FIELD_ALREADY_EXISTS", column->span, "%s has %s there already",
                alteration->target->label, name_quote(alteration->run->arena, name));
}

static void remove_field(Type *parent, Field *field)
{
    memmove(field, field + 1, (&LAST(parent->fields) - field) * sizeof *field);
    parent->fields.len--;
}

static bool insert_field(const Alteration *alteration, const ColumnChange *column, Type *parent,
                         Field field, Error *err)
{
    Arena *arena = alteration->run->arena;
    int at = column->first   ? 0
             : column->after ? type_find_field(parent, column->after) + 1
                             : parent->fields.len;
    if (column->after && !at)
        return fail_missing(alteration, column, VEC_OF(arena, Names, column->after), parent, err);
    PUSH(arena, parent->fields, field);
    Field *slot = &parent->fields.items[at];
    memmove(slot + 1, slot, (&LAST(parent->fields) - slot) * sizeof *slot);
    *slot = field;
    return true;
}

static void name_columns(Alteration *alteration, const char *operation)
{
    Arena *arena = alteration->run->arena;
    Names paths = { 0 };
    EACH (column, alteration->run->statement->table_change->columns)
        PUSH(arena, paths, path_text(alteration, column->path));
    alteration->operation = operation;
    options_set(arena, &alteration->parameters, "columns",
                json_into_text(arena, json_of_names(paths)));
}

/* The rows that the table has would not agree with any of these. */
static bool check_plain_column(const Alteration *alteration, const ColumnChange *column, Error *err)
{
    const ColumnDefinition *given = &column->given;
    if (given->default_value.text) {
        fail(err, "WRONG_COLUMN_DEFAULTS_FOR_DELTA_ALTER_TABLE_ADD_COLUMN_NOT_SUPPORTED",
             column->span, "a column cannot be added with a DEFAULT");
        return error_hint(err, "Add it, then use ALTER COLUMN ... SET DEFAULT for later rows.");
    }
    const char *refused = given->field.not_null                              ? "NOT NULL"
                          : given->generated.text || given->identity         ? "GENERATED"
                          : alteration->run->statement->table.properties.len ? "CHECK"
                                                                             : NULL;
    if (!refused)
        return true;
    fail(err, "DELTA_OPERATION_NOT_ALLOWED", column->span, "a column cannot be added with %s",
         refused);
    return error_hint(err, "Add it, fill it with UPDATE, and then add any constraint.");
}

static bool prepare_mask(Alteration *alteration, const ColumnChange *column, Error *err)
{
    Execution *run = alteration->run;
    const Target *target = alteration->target;
    if (!target->entry || column->path.len > 1)
        return fail_unsupported(err, column->span, "a mask on a nested field, or on a path");
    Policy mask = *column->given.mask;
    mask.column = *column->path.items;
    return access_require(run->session,
                          (Need){ PRIVILEGE_MANAGE, ENTRY_TABLE, target->name, "SET MASK" }, err) &&
           policy_prepare(run, target->name, alteration->metadata.schema, mask, &run->facts, err);
}

bool add_columns(Alteration *alteration, Error *err)
{
    name_columns(alteration, "ADD COLUMNS");
    EACH (column, alteration->run->statement->table_change->columns) {
        Field field = column->given.field;
        field.name = LAST(column->path);
        Place place;
        if (field.metadata && column->path.len > 1)
            return fail_unsupported(err, column->span, "CHAR or VARCHAR inside a struct");
        if (!check_plain_column(alteration, column, err) ||
            !find_place(alteration, column, &place, err) ||
            !check_struct_field(alteration, column, place, err) ||
            !check_name_free(alteration, column, place, field.name, err) ||
            !insert_field(alteration, column, place.parent, field, err))
            return false;
    }
    EACH (column, alteration->run->statement->table_change->columns)
        if (column->given.mask && !prepare_mask(alteration, column, err))
            return false;
    return true;
}

static bool paths_overlap(Names a, Names b)
{
    for (int i = 0; i < MIN(a.len, b.len); i++)
        if (!name_equal(a.items[i], b.items[i]))
            return false;
    return true;
}

static bool names_path(const Expr *expr, void *path)
{
    if (expr->kind != EXPR_NAME)
        return false;
    /* A name does not spell the way into an array or a map as a path does. */
    Names plain = *(Names *)path;
    for (int i = 1; i < plain.len; i++)
        if (name_equal(plain.items[i], "element") || name_equal(plain.items[i], "key") ||
            name_equal(plain.items[i], "value"))
            plain.len = i;
    return paths_overlap(expr->names, plain);
}

/* An expression that does not parse may use anything. */
static bool uses_column(Arena *arena, const char *text, Names path)
{
    g_auto(Error) unparsed = { 0 };
    const Expr *expr = parse_expression(arena, text, &unparsed);
    return !expr || expr_any(expr, names_path, &path);
}

static bool check_no_policy(const Alteration *alteration, const ColumnChange *column, Error *err)
{
    const Execution *run = alteration->run;
    Policies policies = { 0 };
    if (alteration->target->entry &&
        !policies_of(run->arena, run->session->catalog, alteration->target->name, &policies, err))
        return false;
    EACH (policy, policies) {
        if (!policy_uses_column(policy, *column->path.items))
            continue;
        fail(err, "COLUMN_USED_BY_POLICY", column->span, "`%s` is used by a %s",
             *column->path.items, policy->column ? "mask" : "row filter");
        return error_hint(err, "Drop that first, and set it again afterwards.");
    }
    return true;
}

static bool check_unused(const Alteration *alteration, const ColumnChange *column, Error *err)
{
    if (!check_no_policy(alteration, column, err))
        return false;
    Arena *arena = alteration->run->arena;
    const char *name = path_text(alteration, column->path);
    EACH (property, alteration->metadata.properties) {
        if (!g_str_has_prefix(property->key, CHECK_PROPERTY_PREFIX) ||
            !uses_column(arena, property->value, column->path))
            continue;
        fail(err, "DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE", column->span,
             "the CHECK constraint %s (%s) uses %s", property->key + strlen(CHECK_PROPERTY_PREFIX),
             property->value, name);
        return error_hint(err, "Drop the constraint first.");
    }
    EACH (field, alteration->metadata.schema->fields) {
        const char *text = field_property(arena, field, FIELD_GENERATED);
        if (text && uses_column(arena, text, column->path))
            return fail(err, "DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE", column->span,
                        "the generated column %s (%s) uses %s", name_quote(arena, field->name),
                        text, name);
    }
    return true;
}

static bool check_mapped(const Alteration *alteration, const ColumnChange *column, const char *code,
                         const char *deed, Error *err)
{
    if (delta_column_mapping(&alteration->metadata) != MAPPING_NONE)
        return true;
    fail(err, code, column->span, "a column can be %s only under column mapping", deed);
    return error_hint(err,
                      "First run ALTER TABLE %s SET TBLPROPERTIES ('" MAPPING_MODE_PROPERTY
                      "' = 'name'). Some readers cannot read such a table.",
                      path_text(alteration, alteration->run->statement->name));
}

/* Each clustering column that is the column or inside it is renamed, or with no name refused. */
static bool follow_in_clustering(Alteration *alteration, const ColumnChange *column,
                                 const char *name, Error *err)
{
    Arena *arena = alteration->run->arena;
    DeltaMetadata *metadata = &alteration->metadata;
    Names columns = clustering_columns(arena, metadata);
    bool any = false;
    EACH (clustered, columns) {
        Names path = clustering_path(arena, alteration->target->schema, *clustered, err);
        if (!path.len)
            return false;
        if (!paths_overlap(path, column->path))
            continue;
        if (!name)
            return fail(err, "DELTA_UNSUPPORTED_DROP_CLUSTERING_COLUMN", column->span,
                        "the table is clustered by %s", *clustered);
        path.items[column->path.len - 1] = name;
        *clustered = names_join(arena, path, ".");
        any = true;
    }
    return !any || clustering_set(arena, metadata, columns, clustering_is_auto(metadata), err);
}

static int partition_position(const Alteration *alteration, const ColumnChange *column)
{
    return names_find(alteration->metadata.partition_columns, column->path.items[0]);
}

bool drop_columns(Alteration *alteration, Error *err)
{
    const Statement *statement = alteration->run->statement;
    name_columns(alteration, "DROP COLUMNS");
    EACH (column, statement->table_change->columns) {
        Place place;
        if (!find_place(alteration, column, &place, err) ||
            !check_struct_field(alteration, column, place, err))
            return false;
        if (!place.field && statement->if_exists)
            continue;
        if (!place.field)
            return fail_missing(alteration, column, column->path, place.parent, err);
        if (partition_position(alteration, column) >= 0)
            return fail(err, "DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN", column->span,
                        "the table is partitioned by %s", place.field->name);
        if (!check_mapped(alteration, column, "DELTA_UNSUPPORTED_DROP_COLUMN", "dropped", err) ||
            !check_unused(alteration, column, err) ||
            !follow_in_clustering(alteration, column, NULL, err))
            return false;
        remove_field(place.parent, place.field);
    }
    return true;
}

static bool rename_field(Alteration *alteration, const ColumnChange *column, Place place,
                         Error *err)
{
    Arena *arena = alteration->run->arena;
    const char *name = column->given.field.name;
    if (!check_mapped(alteration, column, "DELTA_UNSUPPORTED_RENAME_COLUMN", "renamed", err) ||
        !check_name_free(alteration, column, place, name, err) ||
        !check_unused(alteration, column, err))
        return false;
    place.field->name = name;
    Names *partitions = &alteration->metadata.partition_columns;
    int at = partition_position(alteration, column);
    *partitions = VEC_COPY(arena, *partitions);
    if (at >= 0)
        partitions->items[at] = name;
    Names renamed = VEC_COPY(arena, column->path);
    LAST(renamed) = name;
    alteration->operation = "RENAME COLUMN";
    alteration->parameters =
        VEC_OF(arena, Options, { "oldColumnPath", path_text(alteration, column->path) },
               { "newColumnPath", path_text(alteration, renamed) });
    return follow_in_clustering(alteration, column, name, err);
}

static bool fail_type_change(const Alteration *alteration, const ColumnChange *column,
                             const char *from, const char *to, Error *err)
{
    fail(err, "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP", column->span,
         "the column %s cannot change from %s to %s", path_text(alteration, column->path), from,
         to);
    return error_hint(err, "Write the table again with CREATE OR REPLACE TABLE ... AS SELECT.");
}

/* A length may rise or go, except that a CHAR's rows are padded to the one that it has. */
static bool change_length(Alteration *alteration, const ColumnChange *column, Field *field,
                          Error *err)
{
    Arena *arena = alteration->run->arena;
    const Field *given = &column->given.field;
    const char *from = field ? field_property(arena, field, FIELD_DECLARED_TYPE) : NULL;
    const char *to = field_property(arena, given, FIELD_DECLARED_TYPE);
    if (g_strcmp0(from, to) == 0)
        return true;
    if (to && (!from || field_char_length(given) ||
               field_length_limit(arena, given) < field_length_limit(arena, field)))
        return fail_type_change(alteration, column, from ?: "string", to, err);
    field_set_text(arena, field, FIELD_DECLARED_TYPE, to);
    return true;
}

static bool change_type(Alteration *alteration, const ColumnChange *column, Place place, Error *err)
{
    Arena *arena = alteration->run->arena;
    const Type *from = *place.type, *to = column->given.field.type;
    if (type_equal(from, to))
        return change_length(alteration, column, place.field, err);
    bool widens = delta_type_widens(from, to) && !(place.field && identity_of(place.field, NULL));
    if (!widens || !options_flag(alteration->metadata.properties, WIDENING_PROPERTY, false)) {
        fail_type_change(alteration, column, type_sql(arena, from), type_sql(arena, to), err);
        if (widens)
            error_hint(err, "It can, once the table has TBLPROPERTIES ('" WIDENING_PROPERTY
                            "' = 'true'). Some readers cannot read such a table.");
        else if (from->kind == to->kind && type_is_nested(from))
            error_hint(err, "Change its parts one by one, as in a.b, a.element or a.value.");
        return false;
    }
    if (place.field && field_property(arena, place.field, FIELD_GENERATED))
        return fail(err, "DELTA_GENERATED_COLUMNS_DATA_TYPE_MISMATCH", column->span,
                    "the type of a generated column cannot change");
    *place.type = to;
    return check_unused(alteration, column, err);
}

static bool change_default(Alteration *alteration, const ColumnChange *column, Field *field,
                           Error *err)
{
    Arena *arena = alteration->run->arena;
    const char *text = column->given.default_value.text;
    if (text && (column->path.len > 1 || identity_of(field, NULL) ||
                 field_property(arena, field, FIELD_GENERATED)))
        return fail(err, "DELTA_OPERATION_NOT_ALLOWED", column->span,
                    "a nested field, a generated column or an identity column has no DEFAULT");
    field_set_text(arena, field, FIELD_DEFAULT, text);
    return !text || field_bind_value(alteration->run->binder, NULL, field, text, err) ||
           error_locate(err, column->span);
}

/* Makes the column go on after the values that were inserted by hand. */
static bool sync_identity(Alteration *alteration, const ColumnChange *column, Field *field,
                          Error *err)
{
    Execution *run = alteration->run;
    Arena *arena = run->arena;
    Identity identity;
    if (!identity_of(field, &identity))
        return fail(err, "DELTA_IDENTITY_COLUMNS_ALTER_NON_IDENTITY_COLUMN", column->span,
                    "%s is not an identity column", path_text(alteration, column->path));
    Plan *rows = alteration_scan(alteration, err);
    Expr *furthest = CALL(arena, identity.step > 0 ? "max" : "min", expr_name(arena, field->name));
    Plan select = { PLAN_SELECT, column->span, VEC_OF(arena, Plans, rows),
                    .exprs = VEC_OF(arena, Exprs, furthest) };
    rows = rows ? bind_query(run->binder, &select, err) : NULL;
    const Batch *found = rows ? exec_collect(arena, run->session, rows, err) : NULL;
    if (found && !column_is_null(found->columns, 0))
        identity_pass(arena, field, column_integer(found->columns, 0));
    alteration->read_rows = true;
    return found;
}

static bool alter_field(Alteration *alteration, const ColumnChange *column, Place place, Error *err)
{
    const ColumnDefinition *given = &column->given;
    Field *field = place.field;
    if (given->field.name)
        return rename_field(alteration, column, place, err);
    if (column->syncs_identity)
        return sync_identity(alteration, column, field, err);
    if (given->default_value.text || column->drops_default)
        return change_default(alteration, column, field, err);
    if (given->field.not_null && place.in_collection)
        return fail(err, "DELTA_NESTED_NOT_NULL_CONSTRAINT", column->span,
                    "a field inside an array or a map cannot be made NOT NULL");
    if (given->field.not_null && !field->not_null)
        alteration->violation = "DELTA_NEW_NOT_NULL_VIOLATION";
    field->not_null = given->field.not_null || (field->not_null && !column->drops_not_null);
    if (column->sets_comment)
        field->comment = given->field.comment;
    if (!column->first && (!column->after || name_equal(column->after, field->name)))
        return true;
    Field moved = *field;
    remove_field(place.parent, field);
    return insert_field(alteration, column, place.parent, moved, err);
}

bool alter_columns(Alteration *alteration, Error *err)
{
    name_columns(alteration, "CHANGE COLUMN");
    EACH (column, alteration->run->statement->table_change->columns) {
        Place place;
        if (!find_place(alteration, column, &place, err))
            return false;
        if (!place.type)
            return fail_missing(alteration, column, column->path, place.parent, err);
        const Type *type = column->given.field.type;
        if (type && !change_type(alteration, column, place, err))
            return false;
        if (type && !column->sets_comment && !column->first && !column->after)
            continue;
        if (!check_struct_field(alteration, column, place, err) ||
            !alter_field(alteration, column, place, err))
            return false;
    }
    return true;
}
