/* statement/describe.c: DESCRIBE and SHOW CREATE TABLE, with Spark's result columns. */
#include "statement/execution.h"

#include "bind/routine.h"
#include "bind/user_function.h"
#include "catalog/policies.h"
#include "sql/unparse.h"
#include "write/clustering.h"
#include "write/constraints.h"
#include "write/identity.h"

static void list_column(Execution *run, const Field *field)
{
    const char *declared = field_property(run->arena, field, FIELD_DECLARED_TYPE);
    LIST_ROW(run, field->name, declared ?: type_name(run->arena, field->type), field->comment);
}

static void list_columns(Execution *run, const Type *schema)
{
    listing_begin(run, "col_name STRING, data_type STRING, comment STRING");
    EACH (field, schema->fields)
        list_column(run, field);
}

bool run_describe_query(Execution *run, Error *err)
{
    const Plan *plan = bind_query(run->binder, run->statement->query, err);
    if (plan)
        list_columns(run, plan_schema(run->arena, plan));
    return plan;
}

static void list_partitions(Execution *run, const DeltaMetadata *metadata)
{
    if (!metadata->partition_columns.len)
        return;
    LIST_ROW(run, "# Partition Information", "", "");
    LIST_ROW(run, "# col_name", "data_type", "comment");
    EACH (name, metadata->partition_columns)
        list_column(run, &metadata->schema->fields.items[type_find_field(metadata->schema, *name)]);
}

static void list_detail(Execution *run, const char *name, const char *value)
{
    if (value)
        LIST_ROW(run, name, value, "");
}

static const char *comment_of(const Target *target)
{
    const char *described = target->table ? target->table->metadata.description : NULL;
    return described || !target->entry ? described : target->entry->comment;
}

static Options properties_of(Arena *arena, const Target *target)
{
    return options_sorted(arena, target->table ? target->table->metadata.properties
                                               : target->entry->properties);
}

static void list_details(Execution *run, const Target *target)
{
    const CatalogEntry *entry = target->entry;
    LIST_ROW(run, "", "", "");
    LIST_ROW(run, "# Detailed Table Information", "", "");
    if (entry) {
        list_detail(run, "Catalog", entry->name.items[0]);
        list_detail(run, "Database", entry->name.items[1]);
        list_detail(run, "Table", entry->name.items[2]);
        list_detail(run, "Type", catalog_type_name(entry));
        list_detail(run, "Pipeline", entry->owner.name);
        list_detail(run, "Pipeline Spec", entry->owner.spec);
        list_detail(run, "View Text", entry->view_text);
    }
    list_detail(run, "Comment", comment_of(target));
    if (target->table) {
        list_detail(run, "Location", target->table->location);
        list_detail(run, "Provider", "delta");
    }
    Options properties = properties_of(run->arena, target);
    Names pairs = { 0 };
    EACH (property, properties)
        PUSH(run->arena, pairs, arena_printf(run->arena, "%s=%s", property->key, property->value));
    list_detail(run, "Table Properties",
                arena_printf(run->arena, "[%s]", names_join(run->arena, pairs, ",")));
}

static bool find_policies(const Execution *run, const Target *target, Policies *policies,
                          Error *err)
{
    *policies = (Policies){ 0 };
    return !target->entry ||
           policies_of(run->arena, run->session->catalog, target->name, policies, err);
}

/* What follows MASK or ROW FILTER. */
static const char *policy_text(Arena *arena, const Policy *policy)
{
    const char *function = unparse_name(arena, policy->function);
    if (policy->column && !policy->arguments.len)
        return function;
    return arena_printf(arena, "%s %s (%s)", function, policy->column ? "USING COLUMNS" : "ON",
                        names_join(arena, policy->arguments, ", "));
}

static bool list_governance(Execution *run, const Target *target, Error *err)
{
    Policies policies;
    const char *owner =
        rights_owner(run->arena, run->session->catalog, ENTRY_TABLE, target->name, err);
    if (!owner || !find_policies(run, target, &policies, err))
        return false;
    list_detail(run, "Owner", owner);
    EACH (policy, policies) {
        if (policy->column && (policy == policies.items || !policy[-1].column))
            LIST_ROW(run, "# Column Masks", "", "");
        list_detail(run, policy->column ?: "Row Filter", policy_text(run->arena, policy));
    }
    return true;
}

static bool describe_table(Execution *run, Error *err)
{
    const Target *target = target_open(run, err);
    if (!target)
        return false;
    list_columns(run, target->schema);
    if (target->table)
        list_partitions(run, &target->table->metadata);
    if (run->statement->extended && (target->entry || target->table))
        list_details(run, target);
    return !run->statement->extended || !target->entry || list_governance(run, target, err);
}

static bool describe_container(Execution *run, Error *err)
{
    EntryKind kind = target_kind(run->statement->object);
    const CatalogEntry *entry = target_entry(run, kind, err);
    const char *owner =
        entry ? rights_owner(run->arena, run->session->catalog, kind, entry->name, err) : NULL;
    if (!owner)
        return false;
    Names name = entry->name;
    if (kind == ENTRY_VOLUME) {
        listing_begin(run, "name STRING, catalog STRING, database STRING, storage_location STRING, "
                           "volume_type STRING, comment STRING, owner STRING");
        LIST_ROW(run, name.items[2], name.items[0], name.items[1], entry->location,
                 catalog_type_name(entry), entry->comment, owner);
        return true;
    }
    listing_begin(run, "info_name STRING, info_value STRING");
    LIST_ROW(run, "Catalog Name", name.items[0]);
    if (kind == ENTRY_SCHEMA)
        LIST_ROW(run, "Namespace Name", name.items[1]);
    LIST_ROW(run, "Comment", entry->comment ?: "");
    if (entry->location)
        LIST_ROW(run, "Location", entry->location);
    LIST_ROW(run, "Owner", owner);
    return true;
}

static void describe_signatures(Execution *run, const char *name)
{
    LIST_ROW(run, arena_printf(run->arena, "Family: %s", function_family(function_find(name))));
    for (const GSList *each = function_rows(name); each; each = each->next) {
        const Function *row = each->data;
        LIST_ROW(run, arena_printf(run->arena, "Signature: %s(%s)%s%s", name, row->args ?: "any...",
                                   row->result ? " -> " : "", row->result ?: ""));
    }
}

static bool describe_function(Execution *run, Error *err)
{
    const char *name = arena_lower(run->arena, names_join(run->arena, run->statement->name, "."));
    const UserFunction *written;
    if (!user_function_find(run->arena, run->session, name, &written, err))
        return false;
    if (written)
        return describe_user_function(run, written, err);
    const Routine *routine = routines_find(run->session->routines, name);
    const Function *function = routine ? &routine->row : function_find(name);
    if (!function) {
        fail(err, "UNRESOLVED_ROUTINE", NOWHERE, "there is no function `%s`", name);
        return error_hint(err, "SHOW FUNCTIONS lists them.");
    }
    listing_begin(run, "function_desc STRING");
    LIST_ROW(run, arena_printf(run->arena, "Function: %s", name));
    LIST_ROW(run, arena_printf(run->arena, "Usage: %s(%s) - %s", name, function->args ?: "...",
                               function->doc ?: ""));
    if (run->statement->extended && !routine)
        describe_signatures(run, name);
    return true;
}

bool run_describe(Execution *run, Error *err)
{
    ObjectKind object = run->statement->object;
    return object == OBJECT_FUNCTION ? describe_function(run, err)
           : object == OBJECT_TABLE  ? describe_table(run, err)
                                     : describe_container(run, err);
}

static const char *column_definition(Arena *arena, const Field *field)
{
    const char *declared = field_property(arena, field, FIELD_DECLARED_TYPE);
    const char *generated = field_property(arena, field, FIELD_GENERATED);
    const char *fallback = field_property(arena, field, FIELD_DEFAULT);
    GString *text = arena_string(arena);
    g_string_printf(text, "%s %s%s", unparse_identifier(arena, field->name),
                    declared ?: unparse_type(arena, field->type),
                    field->not_null ? " NOT NULL" : "");
    if (generated)
        g_string_append_printf(text, " GENERATED ALWAYS AS (%s)", generated);
    Identity identity;
    if (identity_of(field, &identity))
        g_string_append_printf(text,
                               " GENERATED %s AS IDENTITY (START WITH %" G_GINT64_FORMAT
                               " INCREMENT BY %" G_GINT64_FORMAT ")",
                               identity.always ? "ALWAYS" : "BY DEFAULT", identity.start,
                               identity.step);
    if (fallback)
        g_string_append_printf(text, " DEFAULT %s", fallback);
    if (field->comment)
        g_string_append_printf(text, " COMMENT %s", unparse_string(arena, field->comment));
    return text->str;
}

static void append_list(Arena *arena, GString *text, const char *opening, Names items)
{
    if (items.len)
        g_string_append_printf(text, "%s(\n  %s)", opening, names_join(arena, items, ",\n  "));
}

static Names identifiers(Arena *arena, Names names)
{
    names = VEC_COPY(arena, names);
    EACH (name, names)
        *name = unparse_identifier(arena, *name);
    return names;
}

static void append_table(Arena *arena, GString *text, const Target *target, Policies policies)
{
    Names columns = { 0 };
    EACH (field, target->schema->fields) {
        const Policy *mask = policies_find(policies, field->name);
        PUSH(arena, columns,
             arena_printf(arena, "%s%s%s", column_definition(arena, field), mask ? " MASK " : "",
                          mask ? policy_text(arena, mask) : ""));
    }
    append_list(arena, text, " ", columns);
    g_string_append(text, "\nUSING delta");
    append_list(arena, text, "\nPARTITIONED BY ",
                identifiers(arena, target->table->metadata.partition_columns));
    if (clustering_is_auto(&target->table->metadata))
        g_string_append(text, "\nCLUSTER BY AUTO");
    else
        append_list(arena, text, "\nCLUSTER BY ",
                    identifiers(arena, clustering_columns(arena, &target->table->metadata)));
    if (policies_find(policies, NULL))
        g_string_append_printf(text, "\nWITH ROW FILTER %s",
                               policy_text(arena, policies_find(policies, NULL)));
    if (target->entry->external)
        g_string_append_printf(text, "\nLOCATION %s",
                               unparse_string(arena, target->entry->location));
}

bool run_show_create(Execution *run, Error *err)
{
    Arena *arena = run->arena;
    const Target *target = target_open(run, err);
    Policies policies;
    if (!target || !find_policies(run, target, &policies, err))
        return false;
    if (!target->entry || !(target->table || target->entry->view_text))
        return fail(err, "EXPECT_PERMANENT_VIEW_NOT_TEMP", NOWHERE, "%s is not in the catalog",
                    target->label);
    g_autofree char *kind = g_ascii_strup(catalog_kind_name(target->entry->kind), -1);
    GString *text = arena_string(arena);
    g_string_printf(text, "CREATE %s %s", kind, unparse_name(arena, target->name));
    if (target->table)
        append_table(arena, text, target, policies);
    else
        append_list(arena, text, " ", identifiers(arena, type_field_names(arena, target->schema)));
    if (comment_of(target))
        g_string_append_printf(text, "\nCOMMENT %s", unparse_string(arena, comment_of(target)));
    Options properties = properties_of(arena, target);
    Names pairs = { 0 };
    EACH (property, properties)
        PUSH(arena, pairs,
             arena_printf(arena, "%s = %s", unparse_string(arena, property->key),
                          unparse_string(arena, property->value ?: "")));
    append_list(arena, text, "\nTBLPROPERTIES ", pairs);
    if (!target->table)
        g_string_append_printf(text, "\nAS %s", target->entry->view_text);
    listing_begin(run, "createtab_stmt STRING");
    LIST_ROW(run, text->str);
    return true;
}
