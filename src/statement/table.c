/* statement/table.c: CREATE TABLE, which is one Delta commit. */
#include "statement/execution.h"

#include "bind/lineage.h"
#include "bind/policy.h"
#include "bind/raw_text.h"
#include "catalog/places.h"
#include "write/conform.h"
#include "write/metadata.h"
#include "write/record.h"
#include "write/write.h"

/* A replaced table keeps its id, and of its properties only those that describe its files. */
static const DeltaMetadata *replaced_metadata(Arena *arena, const DeltaSnapshot *base)
{
    if (base->version < 0)
        return NULL;
    DeltaMetadata *kept = NEW(arena, DeltaMetadata, .id = base->metadata.id,
                              .schema = type_of(T_STRUCT), .created = base->metadata.created);
    EACH (property, base->metadata.properties)
        if (g_str_has_prefix(property->key, "delta.columnMapping."))
            PUSH(arena, kept->properties, *property);
    return kept;
}

/* A table that is being replaced gets its policies before its new rows. */
static bool declare_policies(Execution *run, const Type *schema, Error *err)
{
    Catalog *catalog = run->session->catalog;
    Policies policies = policies_declared(run->arena, &run->statement->table);
    if (!policies.len)
        return true;
    if (strchr(LAST(run->statement->name), '/'))
        return fail_unsupported(err, policies.items->span, "a mask or a row filter on a path");
    Names name = target_name(run, ENTRY_TABLE, err);
    EACH (policy, policies)
        if (!policy_prepare(run, name, schema, *policy, &run->facts, err))
            return false;
    CatalogEntry *existing;
    return catalog_find(run->arena, catalog, ENTRY_TABLE, name, &existing, err) &&
           (!existing || facts_change(catalog, (Facts){ 0 }, run->facts, err));
}

/* `rows` is NULL for an empty table. */
static bool write_definition(Execution *run, const char *label, const char *location, Plan *rows,
                             Error *err)
{
    const Statement *statement = run->statement;
    DeltaSnapshot *base = delta_open_or_absent(run->arena, run->session->duck, location, err);
    const DeltaMetadata *metadata =
        base ? metadata_define(run->binder, &statement->table,
                               rows ? plan_schema(run->arena, rows) : NULL,
                               replaced_metadata(run->arena, base), err)
             : NULL;
    if (!metadata)
        return false;
    bool is_repeat;
    if (!commit_is_repeat(run->session, base, &is_repeat, err))
        return false;
    if (is_repeat)
        return true;
    if (rows && !metadata->schema->fields.len)
        return fail(err, "DELTA_EMPTY_DATA", NOWHERE, "the rows have no columns");
    if (base->version >= 0 && !statement->replace)
        return fail(err, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION", NOWHERE,
                    "there is a Delta table at %s already", location);
    const char *operation = arena_printf(run->arena, "%s TABLE%s",
                                         statement->must_exist ? "REPLACE"
                                         : statement->replace  ? "CREATE OR REPLACE"
                                                               : "CREATE",
                                         rows ? " AS SELECT" : "");
    ColumnDefinitions columns = statement->table.columns;
    bool renames = columns.len && !columns.items[0].field.type;
    Conform how = { label, statement->name_span, .by_name = !renames };
    if (rows && !(rows = conform_plan(run->binder, rows, metadata->schema, how, err)))
        return false;
    const Provenance *read = rows ? provenance_trace(run->arena, rows) : &(Provenance){ 0 };
    if (!declare_policies(run, metadata->schema, err) ||
        !raw_text_mark(run->session->catalog, label, read, err))
        return false;
    TableWrite *write = write_begin(run->arena, run->session, label, base, metadata, err);
    if (!write)
        return false;
    commit_note_txn(run->session, write);
    if (rows)
        record_inputs(write_transaction(write), rows);
    if (!write_overwrite(write, rows, err) || !copy_forget_files(write, base, err) ||
        write_commit(write, operation, (Options){ 0 }, err) < 0)
        return false;
    lineage_record_statement(run->session, label, true, read);
    return true;
}

/* Whether the statement only gives a name to the table that is at its LOCATION. */
static bool check_adoption(Execution *run, const DeltaSnapshot *found, Error *err)
{
    const TableDefinition *table = &run->statement->table;
    const DeltaMetadata *actual = &found->metadata;
    Fields declared = { 0 };
    EACH (column, table->columns)
        if (column->field.type)
            PUSH(run->arena, declared, column->field);
    bool same =
        !table->columns.len || type_equal(type_struct(run->arena, declared), actual->schema);
    same &= !table->partition_by.len ||
            name_equal(names_join(run->arena, table->partition_by, ","),
                       names_join(run->arena, actual->partition_columns, ","));
    EACH (property, table->properties)
        same &= g_strcmp0(options_get(actual->properties, property->key), property->value) == 0;
    if (same)
        return declare_policies(run, actual->schema, err);
    fail(err, "DELTA_CREATE_TABLE_SCHEME_MISMATCH", NOWHERE,
         "the table at %s has other columns, partitions or properties; its schema is %s",
         found->location, type_name(run->arena, actual->schema));
    return error_hint(err, "Give only the name and the LOCATION to take the table as it is.");
}

static bool fill_location(Execution *run, const char *label, const char *location, Error *err)
{
    const Statement *statement = run->statement;
    const DeltaSnapshot *found =
        delta_open_or_absent(run->arena, run->session->duck, location, err);
    if (!found)
        return false;
    bool defines = statement->query || statement->table.columns.len;
    if (found->version >= 0 && !statement->query && !(statement->replace && defines))
        return check_adoption(run, found, err);
    if (!defines && statement->table.location) {
        fail(err, "DELTA_CREATE_EXTERNAL_TABLE_WITHOUT_SCHEMA", NOWHERE, "%s has no columns",
             label);
        return error_hint(err, "List them, add AS SELECT, or give the LOCATION of a Delta table.");
    }
    Plan *rows = statement->query ? bind_query(run->binder, statement->query, err) : NULL;
    return (rows || !statement->query) && write_definition(run, label, location, rows, err);
}

/* Sets the location of `entry`, which takes the place of `existing` if that is not NULL. */
static bool choose_location(Execution *run, CatalogEntry *entry, const CatalogEntry *existing,
                            Error *err)
{
    const char *given = run->statement->table.location;
    if (given && !(entry->location = target_location(run, given, err)))
        return false;
    if (existing) {
        if (given && strcmp(entry->location, existing->location) != 0)
            return fail(err, "DELTA_TABLE_LOCATION_MISMATCH", NOWHERE,
                        "the table to replace is at %s", existing->location);
        entry->location = existing->location;
        entry->external = existing->external;
        return true;
    }
    Catalog *catalog = run->session->catalog;
    if ((entry->external = given))
        return catalog_check_location(catalog, entry->location, err) &&
               catalog_reserve_table(run->arena, catalog, entry->name, err);
    entry->location = catalog_place(run->arena, catalog, ENTRY_TABLE, entry->name, NULL, err);
    return entry->location &&
           catalog_reserve_place(run->arena, catalog, entry->name, entry->location, err);
}

static bool create_at_path(Execution *run, const char *location, Error *err)
{
    const DeltaSnapshot *found = (run->statement->must_exist ? delta_open : delta_open_or_absent)(
        run->arena, run->session->duck, location, err);
    if (!found || (found->version >= 0 && run->statement->if_exists))
        return found;
    return fill_location(run, location, location, err);
}

bool table_check_format(const TableDefinition *table, Error *err)
{
    if (!table->format || name_equal(table->format, "delta") ||
        (name_equal(table->format, "parquet") && !table->location))
        return true;
    fail(err, "UNSUPPORTED_FEATURE", table->span,
         "lochan does not support tables USING %s; every table is a Delta table", table->format);
    return error_hint(err,
                      "Read other files with read_files(), or a TEMPORARY VIEW that has USING.");
}

bool run_create_table(Execution *run, Error *err)
{
    const Statement *statement = run->statement;
    Catalog *catalog = run->session->catalog;
    const char *path;
    if (statement->table.options.len)
        return fail_unsupported(err, NOWHERE, "OPTIONS on a table; use LOCATION or TBLPROPERTIES");
    if (!table_check_format(&statement->table, err) || !target_path(run, &path, err))
        return false;
    if (path)
        return create_at_path(run, path, err);

    CatalogEntry entry = { ENTRY_TABLE, target_name(run, ENTRY_TABLE, err),
                           statement->table.comment, .creator = run->session->user };
    CatalogEntry *existing;
    if (!entry.name.len ||
        !catalog_find(run->arena, catalog, ENTRY_TABLE, entry.name, &existing, err))
        return false;
    if (!existing && statement->must_exist)
        return catalog_get(run->arena, catalog, ENTRY_TABLE, entry.name, err);
    if (existing && statement->if_exists)
        return true;
    if (existing && statement->replace && existing->owner.name)
        return target_refuse_owned(existing, "replace", err);
    bool replaces = existing && statement->replace && existing->kind != ENTRY_VIEW;
    if (!choose_location(run, &entry, replaces ? existing : NULL, err)) {
        bool lost_race = statement->if_exists && error_is(err, "TABLE_OR_VIEW_ALREADY_EXISTS");
        if (lost_race)
            error_clear(err);
        return lost_race;
    }
    if (!fill_location(run, names_join(run->arena, entry.name, "."), entry.location, err))
        return false;
    entry.facts = run->facts.items;
    entry.fact_count = run->facts.len;
    return catalog_create(catalog, &entry, replaces ? IF_EXISTS_REPLACE : IF_EXISTS_FAIL, err);
}
