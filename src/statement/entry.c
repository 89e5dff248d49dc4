/* statement/entry.c: statements that change the catalog's entries alone. */
#include "statement/execution.h"

#include "base/interval.h"
#include "catalog/dropped.h"
#include "catalog/ownership.h"
#include "catalog/places.h"
#include "store/store.h"

#define UNDROP_RETENTION_SETTING "lochan.undrop.retention"

static bool locate_container(Execution *run, CatalogEntry *entry, Error *err)
{
    Catalog *catalog = run->session->catalog;
    entry->external = entry->kind == ENTRY_VOLUME;
    if (!(entry->location = target_location(run, run->statement->table.location, err)) ||
        !catalog_check_location(catalog, entry->location, err))
        return false;
    const char *folder = store_join(run->arena, entry->location, "");
    return (catalog_is_placed(catalog, entry->location) &&
            !g_str_has_prefix(catalog_home(catalog), folder)) ||
           fail(err, "LOCATION_OVERLAP", NOWHERE,
                "%s is in the lakehouse's own folder, or holds it", entry->location);
}

bool run_create_container(Execution *run, Error *err)
{
    const Statement *statement = run->statement;
    EntryKind kind = target_kind(statement->object);
    CatalogEntry entry = { kind, target_name(run, kind, err), statement->comment,
                           .creator = run->session->user };
    return entry.name.len && (!statement->table.location || locate_container(run, &entry, err)) &&
           catalog_create(run->session->catalog, &entry,
                          statement->if_exists ? IF_EXISTS_KEEP : IF_EXISTS_FAIL, err);
}

bool hold_owners(Execution *run, const CatalogEntry *entry, Names *held, Error *err)
{
    Catalog *catalog = run->session->catalog;
    if (entry->kind <= ENTRY_SCHEMA) {
        CatalogEntries children;
        EntryKind kind = entry->kind == ENTRY_CATALOG ? ENTRY_SCHEMA : ENTRY_TABLE;
        if (!catalog_list(run->arena, catalog, kind, entry->name, &children, err))
            return false;
        EACH (child, children)
            if (!hold_owners(run, child, held, err))
                return false;
    }
    if (!entry->owner.name)
        return true;
    const char *lock = catalog_pipeline_lock(run->arena, catalog, entry->owner);
    if (names_find(*held, lock) >= 0)
        return true;
    PUSH(run->arena, *held, lock);
    if (store_lock(run->arena, lock, err))
        return true;
    if (error_is(err, "LOCK_HELD")) {
        error_prefix(err, "`%s` belongs to the pipeline %s, which is running in ",
                     LAST(entry->name), entry->owner.name);
        error_hint(err, "Try again when that run has ended.");
    }
    return false;
}

static bool drop_temporary_view(Session *session, TemporaryView *view)
{
    memmove(view, view + 1, (&LAST(session->views) - view) * sizeof *view);
    session->views.len--;
    return true;
}

static bool check_dropped_kind(const Statement *statement, const CatalogEntry *entry, Error *err)
{
    bool is_view = entry->kind == ENTRY_VIEW;
    if (is_view == (statement->object == OBJECT_VIEW))
        return true;
    fail(err, "WRONG_COMMAND_FOR_OBJECT_TYPE", NOWHERE, "`%s` is a %s", LAST(entry->name),
         catalog_kind_name(entry->kind));
    return error_hint(err, "Use DROP %s.", is_view ? "VIEW" : "TABLE");
}

bool statement_dropping(const Session *session, Dropping *how, Error *err)
{
    static const int64_t longest = G_TIME_SPAN_DAY * 365 * 1000;
    const char *text = options_get(session->conf, UNDROP_RETENTION_SETTING);
    *how = (Dropping){ .user = session->user };
    if (!interval_parse_duration(text ?: "7 days", &how->kept_for, err))
        return error_prefix(err, "cannot read " UNDROP_RETENTION_SETTING ": ");
    how->kept_for = MIN(how->kept_for, longest);
    return true;
}

static bool drop_entry(Execution *run, const CatalogEntry *entry, Error *err)
{
    Catalog *catalog = run->session->catalog;
    Dropping how;
    if (!statement_dropping(run->session, &how, err))
        return false;
    how.cascade = run->statement->cascade;
    if (run->statement->purge)
        how.kept_for = 0;
    return dropped_expire(catalog, err) &&
           catalog_drop(catalog, entry->kind, entry->name, how, err);
}

bool run_drop(Execution *run, Error *err)
{
    const Statement *statement = run->statement;
    Catalog *catalog = run->session->catalog;
    EntryKind kind = target_kind(statement->object);
    TemporaryView *view =
        kind == ENTRY_TABLE ? temporary_view_find(run->session, statement->name) : NULL;
    if (view)
        return drop_temporary_view(run->session, view);
    if (kind == ENTRY_FUNCTION && temporary_function_find(run->session, statement->name)) {
        temporary_function_drop(run->session, *statement->name.items);
        return true;
    }
    if (kind == ENTRY_FUNCTION && statement->temporary)
        return statement->if_exists ||
               fail(err, "ROUTINE_NOT_FOUND", NOWHERE, "there is no temporary function `%s`",
                    LAST(statement->name));
    Names name = target_name(run, kind, err), held = { 0 };
    CatalogEntry *entry;
    if (!name.len || !catalog_find(run->arena, catalog, kind, name, &entry, err))
        return false;
    if (!entry)
        return statement->if_exists || catalog_get(run->arena, catalog, kind, name, err);
    return check_dropped_kind(statement, entry, err) && hold_owners(run, entry, &held, err) &&
           drop_entry(run, entry, err);
}

bool run_set_pipeline(Execution *run, Error *err)
{
    Catalog *catalog = run->session->catalog;
    Names name = target_name(run, ENTRY_TABLE, err), held = { 0 };
    const CatalogEntry *entry =
        name.len ? catalog_get(run->arena, catalog, ENTRY_TABLE, name, err) : NULL;
    if (!entry)
        return false;
    if (!entry->owner.name) {
        fail(err, "WRONG_COMMAND_FOR_OBJECT_TYPE", NOWHERE, "no pipeline made the %s `%s`",
             catalog_kind_name(entry->kind), LAST(name));
        return error_hint(err, "To free its name for a pipeline, DROP it.");
    }
    const PipelineId *owner =
        run->hooks->identify_pipeline(run->arena, run->statement->value, run->statement->key, err);
    return owner && hold_owners(run, entry, &held, err) &&
           ownership_share_asides(catalog, entry->owner, *owner, err) &&
           catalog_set_owner(catalog, name, *owner, err);
}
