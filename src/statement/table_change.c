/* statement/table_change.c: ALTER TABLE and COMMENT ON, each of which is one Delta commit or one
 * change to the catalog. */
#include "statement/table_change.h"

#include "base/json.h"
#include "bind/raw_text.h"
#include "catalog/lineage.h"
#include "exec/exec.h"
#include "write/clustering.h"
#include "write/constraints.h"
#include "write/record.h"

static bool remove_property(Arena *arena, Options *properties, const char *key)
{
    Options rest = { 0 };
    EACH (property, *properties)
        if (!name_equal(property->key, key))
            PUSH(arena, rest, *property);
    bool found = rest.len < properties->len;
    *properties = rest;
    return found;
}

static void add_parameter(Alteration *alteration, const char *key, const char *value)
{
    options_set(alteration->run->arena, &alteration->parameters, key, value);
}

static bool add_constraint(Alteration *alteration, Error *err)
{
    Options *properties = &alteration->metadata.properties;
    alteration->operation = "ADD CONSTRAINT";
    EACH (check, alteration->run->statement->table.properties) {
        const char *name = check->key + strlen(CHECK_PROPERTY_PREFIX);
        if (options_get(*properties, check->key)) {
            fail(err, "DELTA_CONSTRAINT_ALREADY_EXISTS", NOWHERE,
                 "%s has a constraint `%s` already: %s", alteration->target->label, name,
                 options_get(*properties, check->key));
            return error_hint(err, "Drop it first, or choose another name.");
        }
        PUSH(alteration->run->arena, *properties, *check);
        add_parameter(alteration, "name", name);
        add_parameter(alteration, "expr", check->value);
        alteration->violation = "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION";
    }
    return true;
}

static bool drop_constraint(Alteration *alteration, Error *err)
{
    Arena *arena = alteration->run->arena;
    const Statement *statement = alteration->run->statement;
    alteration->operation = "DROP CONSTRAINT";
    add_parameter(alteration, "name", statement->key);
    if (remove_property(arena, &alteration->metadata.properties,
                        arena_printf(arena, CHECK_PROPERTY_PREFIX "%s", statement->key)) ||
        statement->if_exists)
        return true;
    fail(err, "DELTA_CONSTRAINT_DOES_NOT_EXIST", NOWHERE, "%s has no CHECK constraint `%s`",
         alteration->target->label, statement->key);
    return error_hint(err, "SHOW TBLPROPERTIES lists them. Primary and foreign keys are not kept.");
}

/* SET or UNSET TBLPROPERTIES. As in Spark, unsetting one that is absent is no error. */
static Options changed_properties(const Execution *run, Options properties)
{
    properties = VEC_COPY(run->arena, properties);
    EACH (property, run->statement->table.properties)
        options_set(run->arena, &properties, property->key, property->value);
    EACH (key, run->statement->table_change->names)
        remove_property(run->arena, &properties, *key);
    return properties;
}

static bool set_properties(Alteration *alteration, Error *err)
{
    Execution *run = alteration->run;
    Options given = run->statement->table.properties;
    EACH (property, given)
        if (g_str_has_prefix(arena_lower(run->arena, property->key), CHECK_PROPERTY_PREFIX))
            return fail(err, "DELTA_ADD_CONSTRAINTS", NOWHERE,
                        "a CHECK constraint is added with ALTER TABLE ADD CONSTRAINT");
    alteration->metadata.properties = changed_properties(run, alteration->metadata.properties);
    alteration->operation = "SET TBLPROPERTIES";
    add_parameter(alteration, "properties", json_into_text(run->arena, json_of_options(given)));
    return true;
}

static bool unset_properties(Alteration *alteration, [[maybe_unused]] Error *err)
{
    Execution *run = alteration->run;
    alteration->metadata.properties = changed_properties(run, alteration->metadata.properties);
    alteration->operation = "UNSET TBLPROPERTIES";
    add_parameter(alteration, "properties",
                  json_into_text(run->arena, json_of_names(run->statement->table_change->names)));
    return true;
}

static bool set_clustering(Alteration *alteration, Error *err)
{
    Arena *arena = alteration->run->arena;
    const TableDefinition *given = &alteration->run->statement->table;
    alteration->operation = "CLUSTER BY";
    add_parameter(alteration, "oldClusteringColumns",
                  names_join(arena, clustering_columns(arena, &alteration->metadata), ","));
    add_parameter(alteration, "newClusteringColumns", names_join(arena, given->cluster_by, ","));
    return clustering_set(arena, &alteration->metadata, given->cluster_by, given->cluster_by_auto,
                          err);
}

static bool set_comment(Alteration *alteration, [[maybe_unused]] Error *err)
{
    Arena *arena = alteration->run->arena;
    alteration->metadata.description = alteration->run->statement->comment;
    Options given = VEC_OF(arena, Options, { "comment", alteration->metadata.description });
    alteration->operation = "SET TBLPROPERTIES";
    add_parameter(alteration, "properties", json_into_text(arena, json_of_options(given)));
    return true;
}

Plan *alteration_scan(const Alteration *alteration, Error *err)
{
    Execution *run = alteration->run;
    DeltaSnapshot *altered = arena_copy(run->arena, alteration->target->table, sizeof *altered);
    altered->metadata = alteration->metadata;
    return bind_delta_scan(run->binder, &(Plan){ PLAN_TABLE }, alteration->target->label, altered,
                           err);
}

static bool check_rows(const Alteration *alteration, Error *err)
{
    Execution *run = alteration->run;
    Plan *rows = alteration_scan(alteration, err);
    if (rows)
        rows = constraints_enforce(run->binder, alteration->target->label, &alteration->metadata,
                                   rows, err);
    if (rows && exec_drain(run->session, rows, err))
        return true;
    if (!error_is(err, CHECK_VIOLATED) && !error_is(err, NOT_NULL_VIOLATED))
        return false;
    fail(err, alteration->violation, NOWHERE, "the table's rows do not allow this change: %s",
         arena_strdup(run->arena, err->message));
    return error_hint(err, "Update or delete such rows first.");
}

static bool alter_table(Execution *run, const Target *target, Error *err)
{
    static Alterer *const alterers[] = {
        [CHANGE_ADD_COLUMNS] = add_columns,
        [CHANGE_ALTER_COLUMNS] = alter_columns,
        [CHANGE_DROP_COLUMNS] = drop_columns,
        [CHANGE_ADD_CONSTRAINT] = add_constraint,
        [CHANGE_DROP_CONSTRAINT] = drop_constraint,
        [CHANGE_SET_PROPERTIES] = set_properties,
        [CHANGE_UNSET_PROPERTIES] = unset_properties,
        [CHANGE_CLUSTERING] = set_clustering,
        [CHANGE_COMMENT] = set_comment,
    };
    Alteration alteration = { run, target, target->table->metadata };
    alteration.metadata.properties = VEC_COPY(run->arena, alteration.metadata.properties);
    if (!alterers[run->statement->table_change->kind](&alteration, err))
        return false;
    DeltaTransaction *change = delta_begin(run->arena, target->table, alteration.operation);
    record_author(change, run->session);
    change->parameters = alteration.parameters;
    change->read_table = alteration.read_rows || alteration.violation;
    return delta_set_metadata(change, alteration.metadata, err) &&
           delta_check_writable(change, err) &&
           (!alteration.violation || check_rows(&alteration, err)) && delta_commit(change, err);
}

static bool save_entry(const Execution *run, const CatalogEntry *entry, Error *err)
{
    return catalog_create(run->session->catalog, entry, IF_EXISTS_REPLACE, err);
}

static bool comment_on_entry(const Execution *run, CatalogEntry *entry, Error *err)
{
    entry->comment = run->statement->comment;
    return save_entry(run, entry, err);
}

static bool comment_on_container(Execution *run, Error *err)
{
    CatalogEntry *entry = target_entry(run, target_kind(run->statement->object), err);
    return entry && comment_on_entry(run, entry, err);
}

static bool rename_entry(Execution *run, const CatalogEntry *entry, Error *err)
{
    Names name = target_new_name(run, entry->name, err);
    return name.len && catalog_rename(run->session->catalog, entry->name, name, err);
}

/* A pipeline's definition decides all else, and would undo the change or be undone by it. */
static bool check_not_owned(const CatalogEntry *entry, TableChangeKind kind, Error *err)
{
    bool outlasts_runs = kind >= CHANGE_ADD_CONSTRAINT && kind <= CHANGE_UNSET_PROPERTIES;
    outlasts_runs |= kind == CHANGE_RESTORE; /* which takes the flows back too */
    if (!entry || !entry->owner.name || (outlasts_runs && entry->kind != ENTRY_VIEW))
        return true;
    return target_refuse_owned(entry, kind == CHANGE_NAME ? "rename" : "alter", err);
}

/* Does not open the table, whose folder an interrupted rename may have moved already. */
static bool rename_table(Execution *run, Error *err)
{
    const char *path;
    if (!target_path(run, &path, err))
        return false;
    if (path || temporary_view_find(run->session, run->statement->name))
        return fail_unsupported(err, NOWHERE, "renaming a path or a temporary view");
    Names name = target_name(run, ENTRY_TABLE, err);
    const CatalogEntry *entry =
        name.len ? catalog_get(run->arena, run->session->catalog, ENTRY_TABLE, name, err) : NULL;
    return entry && check_not_owned(entry, CHANGE_NAME, err) && rename_entry(run, entry, err);
}

static bool alter_view(Execution *run, const Target *target, Error *err)
{
    TableChangeKind kind = run->statement->table_change->kind;
    CatalogEntry *entry = target->entry;
    if (entry && !entry->view_text)
        return fail_unsupported(err, NOWHERE, "changing a system table");
    if (entry && kind == CHANGE_COMMENT)
        return comment_on_entry(run, entry, err);
    if (!entry || (kind != CHANGE_SET_PROPERTIES && kind != CHANGE_UNSET_PROPERTIES))
        return fail(err, "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", NOWHERE,
                    "%s is a view, and this statement needs a table", target->label);
    entry->properties = changed_properties(run, entry->properties);
    return save_entry(run, entry, err);
}

/* A column's tags and lineage follow it to a new name, and go when it is dropped. A new column gets
 * its mask only now, while it is empty, since a mask without its column closes the table. */
static bool follow_columns(Execution *run, Names table, Error *err)
{
    const TableChange *change = run->statement->table_change;
    Facts removed = { 0 }, added = run->facts, tags;
    EACH (column, change->columns) {
        const char *renamed =
            change->kind == CHANGE_ALTER_COLUMNS ? column->given.field.name : NULL;
        if (column->path.len > 1 || (!renamed && change->kind != CHANGE_DROP_COLUMNS))
            continue;
        Fact pattern = { FACT_TAG, ENTRY_TABLE, table,
                         arena_lower(run->arena, *column->path.items) };
        if (!facts_find(run->arena, run->session->catalog, pattern, &tags, err) ||
            !catalog_move_column_lineage(run->session->catalog, names_join(run->arena, table, "."),
                                         *column->path.items, renamed, err))
            return false;
        PUSH_ALL(run->arena, removed, tags);
        for (int i = 0; renamed && i < tags.len; i++) {
            tags.items[i].subject = arena_lower(run->arena, renamed);
            PUSH(run->arena, added, tags.items[i]);
        }
    }
    return (!removed.len && !added.len) || facts_change(run->session->catalog, removed, added, err);
}

static bool follow_raw_text(Execution *run, Names table, Error *err)
{
    const TableChange *change = run->statement->table_change;
    EACH (column, change->columns)
        if (change->kind == CHANGE_ALTER_COLUMNS && column->given.field.name &&
            column->path.len == 1 &&
            !raw_text_rename(run->session->catalog, table, *column->path.items,
                             column->given.field.name, err))
            return false;
    return true;
}

bool run_table_change(Execution *run, Error *err)
{
    TableChangeKind kind = run->statement->table_change->kind;
    if (run->statement->object != OBJECT_TABLE)
        return comment_on_container(run, err);
    if (kind == CHANGE_NAME)
        return rename_table(run, err);
    const Target *target = target_open(run, err);
    if (!target || !check_not_owned(target->entry, kind, err))
        return false;
    if (!target->table)
        return alter_view(run, target, err);
    if (kind == CHANGE_RESTORE)
        return restore_table(run, target, err);
    return (!target->entry || follow_raw_text(run, target->name, err)) &&
           alter_table(run, target, err) &&
           (!target->entry || follow_columns(run, target->name, err)) &&
           (kind != CHANGE_COMMENT || !target->entry || comment_on_entry(run, target->entry, err));
}
