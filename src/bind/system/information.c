/* bind/system/information.c: the tables of information_schema, with Unity Catalog's columns. */
#include "bind/system_table.h"

#include "bind/user_function.h"
#include "catalog/policies.h"
#include "delta/summary.h"
#include "sql/unparse.h"

#define TABLE_NAME "table_catalog STRING, table_schema STRING, table_name STRING, "
#define PARTS(name) (name).items[0], (name).items[1], (name).items[2]
#define GRANT_COLUMNS(name)                                                                        \
    "grantor STRING, grantee STRING, " name "privilege_type STRING, is_grantable STRING, "         \
    "inherited_from STRING"
#define TAG_COLUMNS(name) name "tag_name STRING, tag_value STRING"
#define IN_CATALOG "catalog_name STRING, "
#define IN_SCHEMA IN_CATALOG "schema_name STRING, "

/* Lists each entry of the table's kind, below `parent`, that the reader may see. */
static bool list_below(SystemRows *rows, Names parent, Error *err)
{
    EntryKind kind = rows->table->kind;
    EntryKind level = parent.len < 2 ? (EntryKind)parent.len : kind;
    CatalogEntries entries;
    if (!catalog_list(rows->arena, rows->catalog, level, parent, &entries, err))
        return false;
    EACH (entry, entries) {
        if (entry->is_private || (rows->within && !g_str_equal(*entry->name.items, rows->within)))
            continue;
        if (level != kind ? !list_below(rows, entry->name, err)
                          : rights_show(rows->rights, kind, entry->name) &&
                                !rows->table->list(rows, entry, err))
            return false;
    }
    return true;
}

static const char *number(SystemRows *rows, int value)
{
    return arena_printf(rows->arena, "%d", value);
}

static const char *upper(SystemRows *rows, const char *text)
{
    return arena_own(rows->arena, g_ascii_strup(text, -1), g_free);
}

/* A row of what is `before`, the parts of the name, and what is `after`. */
static void add_named(SystemRows *rows, Names before, Names name, Names after)
{
    PUSH_ALL(rows->arena, before, name);
    PUSH_ALL(rows->arena, before, after);
    system_rows_add(rows, before.items);
}
#define NAMED_ROW(rows, name, ...)                                                                 \
    add_named(rows, (Names){ 0 }, name, VEC_OF((rows)->arena, Names, __VA_ARGS__))

static const char *owner_of(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    return rights_owner(rows->arena, rows->catalog, entry->kind, entry->name, err);
}

static bool list_container(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    const char *owner = owner_of(rows, entry, err);
    NAMED_ROW(rows, entry->name, owner, entry->comment);
    return owner;
}

/* A volume has only the first of these columns. */
static bool list_stored(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    const char *owner = owner_of(rows, entry, err);
    bool is_table = entry->kind != ENTRY_VIEW;
    NAMED_ROW(rows, entry->name, catalog_type_name(entry), owner, entry->comment, entry->location,
              is_table ? "DELTA" : NULL, is_table && !entry->owner.name ? "YES" : "NO");
    return owner;
}

static bool list_view(SystemRows *rows, const CatalogEntry *entry, [[maybe_unused]] Error *err)
{
    if (entry->kind == ENTRY_VIEW)
        NAMED_ROW(rows, entry->name, entry->view_text);
    return true;
}

/* For a binder that wants only columns, which would else list them again for a view of them. */
static bool find_empty([[maybe_unused]] void *data, Binder *binder, const Plan *table, Plan **found,
                       Error *err)
{
    Names name = session_qualify(binder->arena, binder->session, table->names, table->span, err);
    const SystemTable *declared = system_table_find(name);
    if (declared)
        *found = system_table_empty(binder->arena, declared);
    return name.len;
}

static Binder *describing_binder(Arena *arena, const SystemRows *rows)
{
    Session *session = session_fork(arena, rows->binder->session);
    session->definer = OWNER_USER;
    session->views.len = 0;
    Binder *binder = binder_new(arena, session);
    binder->tables = (TableHook){ find_empty };
    binder->table_functions = rows->binder->table_functions;
    return binder;
}

/* "DECIMAL" of decimal(10,2). */
static const char *type_family(SystemRows *rows, const Type *type)
{
    const char *full = type_name(rows->arena, type);
    return upper(rows, arena_strndup(rows->arena, full, strcspn(full, "(< ")));
}

static void list_field(SystemRows *rows, Names table, const Field *field, int position,
                       int partition)
{
    const Type *type = field->type;
    bool is_decimal = type->kind == T_DECIMAL;
    NAMED_ROW(rows, table, field->name, number(rows, position), field->not_null ? "NO" : "YES",
              type_name(rows->arena, type), type_family(rows, type),
              is_decimal ? number(rows, type->precision) : NULL,
              is_decimal ? number(rows, type->scale) : NULL,
              partition < 0 ? NULL : number(rows, partition), field->comment);
}

/* A table that cannot be opened, or a view that no longer binds, has no columns to show. */
static bool list_columns(SystemRows *rows, const CatalogEntry *entry, [[maybe_unused]] Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) broken = { 0 };
    DeltaSummary table = { 0 };
    if (entry->kind == ENTRY_VIEW) {
        const Plan *view = bind_query(describing_binder(arena, rows),
                                      &(Plan){ PLAN_TABLE, .names = entry->name }, &broken);
        table.schema = view ? plan_schema(arena, view) : NULL;
    } else {
        const DeltaSummary *summary =
            delta_summarize(arena, rows->binder->session->duck, entry->location, &broken);
        table = summary ? *summary : table;
    }
    for (int i = 0; table.schema && i < table.schema->fields.len; i++) {
        const Field *field = &table.schema->fields.items[i];
        list_field(rows, entry->name, field, i + 1,
                   names_find(table.partition_columns, field->name));
    }
    return true;
}

static bool list_routine(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    const UserFunction *function = user_function_of(rows->arena, rows->catalog, entry, err);
    if (!function)
        return false;
    g_auto(Error) broken = { 0 };
    const SqlFunction *definition = function->definition;
    const Type *result =
        definition->returns
            ?: user_function_result(describing_binder(rows->arena, rows), function, &broken);
    NAMED_ROW(rows, entry->name, PARTS(entry->name), function->owner, "FUNCTION",
              definition->is_table ? "TABLE_TYPE"
              : result             ? type_family(rows, result)
                                   : NULL,
              result ? type_name(rows->arena, result) : NULL, "SQL", definition->body,
              definition->is_random ? "NO" : "YES", "DEFINER", entry->comment);
    return true;
}

static bool list_parameters(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    const SqlFunction *function = parse_function(rows->arena, entry->view_text, err);
    for (int i = 0; function && i < function->parameters.len; i++) {
        const ColumnDefinition *parameter = &function->parameters.items[i];
        const Field *field = &parameter->field;
        NAMED_ROW(rows, entry->name, number(rows, i + 1), field->name,
                  type_family(rows, field->type), type_name(rows->arena, field->type),
                  parameter->default_value.text, field->comment);
    }
    return function;
}

static bool list_grants(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    Facts grants;
    if (!rights_grants(rows->arena, rows->catalog, rows->rights, entry->kind, entry->name, &grants,
                       err))
        return false;
    EACH (grant, grants) {
        const char *privilege = g_strdelimit(arena_strdup(rows->arena, grant->key), " ", '_');
        const char *source = grant->object.len == entry->name.len
                                 ? "NONE"
                                 : upper(rows, catalog_kind_name(grant->family));
        add_named(rows, VEC_OF(rows->arena, Names, grant->value, grant->subject), entry->name,
                  VEC_OF(rows->arena, Names, privilege, "NO", source));
    }
    return true;
}

static bool list_tags_of(SystemRows *rows, const CatalogEntry *entry, bool of_columns, Error *err)
{
    Facts tags;
    if (!facts_find(rows->arena, rows->catalog, (Fact){ FACT_TAG, entry->kind, entry->name }, &tags,
                    err))
        return false;
    EACH (tag, tags)
        if (of_columns && *tag->subject)
            NAMED_ROW(rows, entry->name, tag->subject, tag->key, tag->value);
        else if (!of_columns && !*tag->subject)
            NAMED_ROW(rows, entry->name, tag->key, tag->value);
    return true;
}

static bool list_tags(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    return list_tags_of(rows, entry, false, err);
}

static bool list_column_tags(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    return list_tags_of(rows, entry, true, err);
}

static bool list_policies(SystemRows *rows, const CatalogEntry *entry, bool of_columns, Error *err)
{
    Policies policies;
    if (!policies_of(rows->arena, rows->catalog, entry->name, &policies, err))
        return false;
    EACH (policy, policies) {
        const char *function = names_join(rows->arena, policy->function, ".");
        const char *arguments = names_join(rows->arena, policy->arguments, ", ");
        if (of_columns && policy->column)
            NAMED_ROW(rows, entry->name, policy->column, function, arguments);
        else if (!of_columns && !policy->column)
            NAMED_ROW(rows, entry->name, function, arguments);
    }
    return true;
}

static bool list_masks(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    return list_policies(rows, entry, true, err);
}

static bool list_filters(SystemRows *rows, const CatalogEntry *entry, Error *err)
{
    return list_policies(rows, entry, false, err);
}

static bool fill(SystemRows *rows, Error *err)
{
    return list_below(rows, (Names){ 0 }, err);
}

static bool fill_catalog_name(SystemRows *rows, [[maybe_unused]] Error *err)
{
    SYSTEM_ROW(rows, rows->within ?: SYSTEM_CATALOG);
    return true;
}

#define LISTING(name, comment, entries, lister, columns)                                           \
    { INFORMATION_SCHEMA, name, comment, columns, fill, .kind = (entries), .list = (lister) }

const SystemTable information_tables[] = {
    { INFORMATION_SCHEMA, "information_schema_catalog_name", "The catalog that this schema is in.",
      "catalog_name STRING", fill_catalog_name },
    LISTING("catalogs", "Catalogs.", ENTRY_CATALOG, list_container,
            IN_CATALOG "catalog_owner STRING, comment STRING"),
    LISTING("schemata", "Schemas.", ENTRY_SCHEMA, list_container,
            IN_SCHEMA "schema_owner STRING, comment STRING"),
    LISTING("tables", "Tables and views.", ENTRY_TABLE, list_stored,
            TABLE_NAME
            "table_type STRING, table_owner STRING, comment STRING, storage_path STRING, "
            "data_source_format STRING, is_insertable_into STRING"),
    LISTING("views", "The queries of views.", ENTRY_TABLE, list_view,
            TABLE_NAME "view_definition STRING"),
    LISTING("columns", "The columns of tables and views.", ENTRY_TABLE, list_columns,
            TABLE_NAME "column_name STRING, ordinal_position INT, is_nullable STRING, "
                       "full_data_type STRING, data_type STRING, numeric_precision INT, "
                       "numeric_scale INT, partition_index INT, comment STRING"),
    LISTING("volumes", "Volumes.", ENTRY_VOLUME, list_stored,
            "volume_catalog STRING, volume_schema STRING, volume_name STRING, volume_type STRING, "
            "volume_owner STRING, comment STRING, storage_location STRING"),
    LISTING(
        "routines", "SQL functions.", ENTRY_FUNCTION, list_routine,
        "specific_catalog STRING, specific_schema STRING, specific_name STRING, "
        "routine_catalog STRING, routine_schema STRING, routine_name STRING, routine_owner STRING, "
        "routine_type STRING, data_type STRING, full_data_type STRING, routine_body STRING, "
        "routine_definition STRING, is_deterministic STRING, security_type STRING, comment STRING"),
    LISTING("parameters", "The parameters of SQL functions.", ENTRY_FUNCTION, list_parameters,
            "specific_catalog STRING, specific_schema STRING, specific_name STRING, "
            "ordinal_position INT, parameter_name STRING, data_type STRING, full_data_type STRING, "
            "parameter_default STRING, comment STRING"),
    LISTING("catalog_privileges", "Grants on catalogs.", ENTRY_CATALOG, list_grants,
            GRANT_COLUMNS(IN_CATALOG)),
    LISTING("schema_privileges", "Grants on schemas.", ENTRY_SCHEMA, list_grants,
            GRANT_COLUMNS(IN_SCHEMA)),
    LISTING("table_privileges", "Grants on tables and views.", ENTRY_TABLE, list_grants,
            GRANT_COLUMNS(TABLE_NAME)),
    LISTING("volume_privileges", "Grants on volumes.", ENTRY_VOLUME, list_grants,
            GRANT_COLUMNS("volume_catalog STRING, volume_schema STRING, volume_name STRING, ")),
    LISTING("routine_privileges", "Grants on functions.", ENTRY_FUNCTION, list_grants,
            GRANT_COLUMNS("routine_catalog STRING, routine_schema STRING, routine_name STRING, ")),
    LISTING("catalog_tags", "Tags of catalogs.", ENTRY_CATALOG, list_tags, TAG_COLUMNS(IN_CATALOG)),
    LISTING("schema_tags", "Tags of schemas.", ENTRY_SCHEMA, list_tags, TAG_COLUMNS(IN_SCHEMA)),
    LISTING("table_tags", "Tags of tables and views.", ENTRY_TABLE, list_tags,
            TAG_COLUMNS(IN_SCHEMA "table_name STRING, ")),
    LISTING("column_tags", "Tags of columns.", ENTRY_TABLE, list_column_tags,
            TAG_COLUMNS(IN_SCHEMA "table_name STRING, column_name STRING, ")),
    LISTING("volume_tags", "Tags of volumes.", ENTRY_VOLUME, list_tags,
            TAG_COLUMNS(IN_SCHEMA "volume_name STRING, ")),
    LISTING("routine_tags", "Tags of functions.", ENTRY_FUNCTION, list_tags,
            TAG_COLUMNS(IN_SCHEMA "routine_name STRING, ")),
    LISTING("column_masks", "Column masks.", ENTRY_TABLE, list_masks,
            TABLE_NAME "column_name STRING, mask_name STRING, using_columns STRING"),
    LISTING("row_filters", "Row filters.", ENTRY_TABLE, list_filters,
            TABLE_NAME "filter_name STRING, target_columns STRING"),
    { 0 },
};
