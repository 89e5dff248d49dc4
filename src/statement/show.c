/* statement/show.c: the SHOW statements that list things, with Spark's result columns. */
#include "statement/execution.h"

#include "bind/routine.h"
#include "bind/user_function.h"

bool show_pattern_matches(const char *written, const char *name)
{
    if (!written)
        return true;
    g_auto(GStrv) alternatives = g_strsplit(written, "|", -1);
    for (char **alternative = alternatives; *alternative; alternative++) {
        g_autoptr(GString) pattern = g_string_new(g_strstrip(*alternative));
        g_string_replace(pattern, "*", ".*", 0);
        g_string_append(g_string_prepend(pattern, "^(?:"), ")$");
        g_autoptr(GRegex) regex = g_regex_new(pattern->str, G_REGEX_CASELESS, 0, NULL);
        if (regex && g_regex_match(regex, name, 0, NULL))
            return true;
    }
    return false;
}

static bool is_wanted(const Execution *run, const char *name)
{
    return show_pattern_matches(run->statement->pattern, name);
}

const char *global_view_name(const TemporaryView *view)
{
    static const char prefix[] = GLOBAL_VIEW_SCHEMA ".";
    return g_ascii_strncasecmp(view->name, prefix, strlen(prefix)) ? NULL
                                                                   : view->name + strlen(prefix);
}

static void list_entry(Execution *run, const CatalogEntry *entry)
{
    ObjectKind object = run->statement->object;
    const char *name = LAST(entry->name);
    bool is_view = entry->kind == ENTRY_VIEW || entry->kind == ENTRY_MATERIALIZED_VIEW;
    if (!is_wanted(run, name) || (object == OBJECT_VIEW && !is_view))
        return;
    if (object <= OBJECT_SCHEMA)
        LIST_ROW(run, name);
    else
        LIST_ROW(run, entry->name.items[1], name, "false");
}

static bool show_entries(Execution *run, Error *err)
{
    static const char *const columns[] = {
        [OBJECT_CATALOG] = "catalog STRING",
        [OBJECT_SCHEMA] = "namespace STRING",
        [OBJECT_VOLUME] = "database STRING, volume_name STRING",
        [OBJECT_TABLE] = "namespace STRING, tableName STRING, isTemporary BOOLEAN",
        [OBJECT_VIEW] = "namespace STRING, viewName STRING, isTemporary BOOLEAN",
    };
    ObjectKind object = run->statement->object;
    Names parent = { 0 };
    if (object != OBJECT_CATALOG) {
        parent = target_name(run, object == OBJECT_SCHEMA ? ENTRY_CATALOG : ENTRY_SCHEMA, err);
        if (!parent.len)
            return false;
    }
    CatalogEntries entries = { 0 };
    bool of_globals = object >= OBJECT_TABLE && name_equal(LAST(parent), GLOBAL_VIEW_SCHEMA);
    if (!of_globals &&
        !access_list(run->arena, run->session, target_kind(object), parent, &entries, err))
        return false;
    listing_begin(run, columns[object]);
    EACH (entry, entries)
        list_entry(run, entry);
    EACH (view, run->session->views) {
        const char *global = global_view_name(view), *name = global ?: view->name;
        if (object >= OBJECT_TABLE && (!global || of_globals) && is_wanted(run, name))
            LIST_ROW(run, global ? GLOBAL_VIEW_SCHEMA : "", arena_lower(run->arena, name), "true");
    }
    return true;
}

static bool show_functions(Execution *run, Error *err)
{
    const char *wanted = run->statement->key;
    Names names = { 0 }, schema = target_name(run, ENTRY_SCHEMA, err);
    if (!schema.len)
        return false;
    if (g_strcmp0(wanted, "system") != 0) {
        names = routines_names(run->arena, run->session->routines);
        if (!user_function_names(run->arena, run->session, schema, &names, err))
            return false;
    }
    if (g_strcmp0(wanted, "user") != 0)
        PUSH_ALL(run->arena, names, function_names(run->arena));
    names_sort(names);
    listing_begin(run, "function STRING");
    EACH (name, names)
        if (is_wanted(run, *name) || is_wanted(run, LAST(name_split(run->arena, *name))))
            LIST_ROW(run, *name);
    return true;
}

static void show_columns(Execution *run, const Target *target)
{
    listing_begin(run, "col_name STRING");
    EACH (field, target->schema->fields)
        LIST_ROW(run, field->name);
}

static void show_properties(Execution *run, const Target *target)
{
    Options properties = target->table   ? target->table->metadata.properties
                         : target->entry ? target->entry->properties
                                         : (Options){ 0 };
    const char *key = run->statement->key;
    listing_begin(run, "key STRING, value STRING");
    if (key) {
        LIST_ROW(run, key,
                 options_get(properties, key)
                     ?: arena_printf(run->arena, "Table %s does not have property: %s",
                                     target->label, key));
        return;
    }
    properties = options_sorted(run->arena, properties);
    EACH (property, properties)
        LIST_ROW(run, property->key, property->value);
}

bool run_show(Execution *run, Error *err)
{
    ObjectKind object = run->statement->object;
    if (object == OBJECT_FUNCTION)
        return show_functions(run, err);
    if (object != OBJECT_COLUMN && object != OBJECT_PROPERTY)
        return show_entries(run, err);
    const Target *target = target_open(run, err);
    if (target)
        (object == OBJECT_COLUMN ? show_columns : show_properties)(run, target);
    return target;
}
