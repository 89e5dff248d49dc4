/* statement/target.c: finds the catalog, schema, table or view that a statement names. */
#include "statement/execution.h"

#include "catalog/paths.h"
#include "sql/table_change.h"
#include "sql/unparse.h"

EntryKind target_kind(ObjectKind object)
{
    return object == OBJECT_CATALOG    ? ENTRY_CATALOG
           : object == OBJECT_SCHEMA   ? ENTRY_SCHEMA
           : object == OBJECT_FUNCTION ? ENTRY_FUNCTION
           : object == OBJECT_VOLUME   ? ENTRY_VOLUME
                                       : ENTRY_TABLE;
}

Names target_name(const Execution *run, EntryKind kind, Error *err)
{
    const Session *session = run->session;
    Names written = run->statement->name;
    if (kind > ENTRY_SCHEMA)
        return session_qualify(run->arena, session, written, run->statement->name_span, err);
    Names name = VEC_OF(run->arena, Names, session->current_catalog, session->current_schema);
    name.len = kind == ENTRY_CATALOG ? 1 : 2;
    if (written.len > name.len) {
        fail(err, "IDENTIFIER_TOO_MANY_NAME_PARTS", NOWHERE, "%s is not the name of a %s",
             unparse_name(run->arena, written), catalog_kind_name(kind));
        return (Names){ 0 };
    }
    for (int i = 0; i < written.len; i++)
        name.items[name.len - written.len + i] = arena_lower(run->arena, written.items[i]);
    return name;
}

/* A new name of one part is in the table's own schema. */
Names target_new_name(const Execution *run, Names name, Error *err)
{
    Names given = run->statement->table_change->names;
    if (given.len > name.len)
        return session_qualify(run->arena, run->session, given, NOWHERE, err);
    name = VEC_COPY(run->arena, name);
    for (int i = 0; i < given.len; i++)
        name.items[name.len - given.len + i] = arena_lower(run->arena, given.items[i]);
    return name;
}

CatalogEntry *target_entry(const Execution *run, EntryKind kind, Error *err)
{
    Need need = { PRIVILEGE_TO_SEE, kind, target_name(run, kind, err) };
    return need.name.len ? access_get(run->arena, run->session, need, err) : NULL;
}

const char *target_location(const Execution *run, const char *path, Error *err)
{
    if (!access_require_owner(run->session, "reach a table by its path or give one a LOCATION",
                              err))
        return NULL;
    Catalog *catalog = run->session->catalog;
    const char *location = catalog_resolve_path(run->arena, catalog, run->session->conf, path, err);
    const char *managed = arena_printf(run->arena, "%s/Tables/", catalog_home(catalog));
    if (!location || !g_str_has_prefix(arena_printf(run->arena, "%s/", location), managed))
        return location;
    fail(err, "LOCATION_OVERLAP", NOWHERE, "%s is where the catalog keeps its own tables",
         location);
    return error_hint(err, "Use the table's name, or a folder outside %s.", managed);
}

bool target_path(const Execution *run, const char **location, Error *err)
{
    Names name = run->statement->name;
    *location = NULL;
    if (name.len != 2 || !name_equal(name.items[0], "delta") || !strchr(name.items[1], '/'))
        return true;
    return (*location = target_location(run, name.items[1], err));
}

static bool find_in_catalog(Execution *run, Target *target, Error *err)
{
    if (!(target->entry = target_entry(run, ENTRY_TABLE, err)))
        return false;
    target->name = target->entry->name;
    target->label = names_join(run->arena, target->name, ".");
    return true;
}

Target *target_open(Execution *run, Error *err)
{
    const Statement *statement = run->statement;
    Target *target = NEW(run->arena, Target, .label = unparse_name(run->arena, statement->name));
    const char *location;
    if (!target_path(run, &location, err))
        return NULL;
    if (!location && !temporary_view_find(run->session, statement->name)) {
        if (!find_in_catalog(run, target, err))
            return NULL;
        location = target->entry->location;
    }
    if (location) {
        target->table = delta_open(run->arena, run->session->duck, location, err);
        target->schema = target->table ? target->table->metadata.schema : NULL;
    } else {
        Plan view = { PLAN_TABLE, statement->name_span, .names = statement->name };
        const Plan *bound = bind_query(run->binder, &view, err);
        target->schema = bound ? plan_schema(run->arena, bound) : NULL;
    }
    return target->schema ? target : NULL;
}

bool target_refuse_owned(const CatalogEntry *entry, const char *action, Error *err)
{
    fail(err, "TABLE_OWNED_BY_PIPELINE", NOWHERE,
         "cannot %s the %s `%s`: it belongs to the pipeline %s (%s)", action,
         catalog_kind_name(entry->kind), LAST(entry->name), entry->owner.name, entry->owner.spec);
    return error_hint(err, "Change it through that pipeline, or DROP it first.");
}
