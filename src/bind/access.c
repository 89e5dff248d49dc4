#include "bind/access.h"

#include "bind/system_table.h"
#include "catalog/paths.h"
#include "sql/unparse.h"

#include <stdarg.h>

void *access_deny(const Session *session, const char *action, const char *object, Error *err,
                  const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *reason = g_strdup_vprintf(format, args);
    va_end(args);
    fail(err, DENIED, NOWHERE, "permission denied: %s", reason);
    audit_note(session->catalog,
               (AuditEvent){ session->user, session->way_in, action, object, .failure = err });
    return NULL;
}

bool access_require_owner(const Session *session, const char *what, Error *err)
{
    return access_is_unlimited(session) ||
           access_deny(session, "ACT AS OWNER", NULL, err, "only `" OWNER_USER "` may %s", what);
}

static bool is_met(const Rights *rights, Need need)
{
    if (system_name_is_open(need.name) &&
        (need.privilege == PRIVILEGE_SELECT || need.privilege == PRIVILEGE_TO_SEE))
        return g_str_equal(*need.name.items, SYSTEM_CATALOG) ||
               rights_show(rights, ENTRY_CATALOG, name_start(need.name, 1));
    if (need.privilege == PRIVILEGE_TO_SEE)
        return rights_show(rights, need.kind, need.name);
    return (system_table_find(need.name) ? rights_hold : rights_allow)(rights, need.privilege,
                                                                       need.kind, need.name);
}

/* The first thing that is lacking, from the catalog inwards. */
static Need first_lack(const Rights *rights, Need need)
{
    const Need outer[] = { { PRIVILEGE_USE_CATALOG, ENTRY_CATALOG, name_start(need.name, 1) },
                           { PRIVILEGE_USE_SCHEMA, ENTRY_SCHEMA, name_start(need.name, 2) } };
    bool is_held = need.privilege != PRIVILEGE_TO_SEE &&
                   rights_hold(rights, need.privilege, need.kind, need.name);
    for (int i = 0; i < MIN(need.name.len - !is_held, 2); i++)
        if (!g_str_equal(*need.name.items, SYSTEM_CATALOG) && !is_met(rights, outer[i]))
            return outer[i];
    return need;
}

static void *deny(Arena *arena, const Session *session, const Rights *rights, Need need, Error *err)
{
    Need lack = first_lack(rights, need);
    const char *principal = access_principal(session), *object = unparse_name(arena, need.name);
    const char *kind = catalog_kind_name(catalog_family(lack.kind));
    const char *name = unparse_name(arena, lack.name);
    const char *action = need.action
                             ?: need.privilege == PRIVILEGE_TO_SEE ? "DESCRIBE"
                                                                   : privilege_name(need.privilege);
    if (lack.privilege == PRIVILEGE_TO_SEE)
        return access_deny(session, action, object, err, "`%s` has no privilege on the %s %s",
                           principal, kind, name);
    const char *privilege = privilege_name(lack.privilege);
    if (lack.name.len < need.name.len)
        access_deny(session, action, object, err, "`%s` needs %s on the %s %s to reach %s",
                    principal, privilege, kind, name, object);
    else
        access_deny(session, action, object, err, "`%s` does not have %s on the %s %s", principal,
                    privilege, kind, name);
    return error_hint(err, "Its owner can run: GRANT %s ON %s %s TO %s", privilege,
                      (char *)OWN(arena, g_ascii_strup(kind, -1), g_free), name,
                      unparse_identifier(arena, principal));
}

static const Rights *load(Arena *arena, const Session *session, Error *err)
{
    return rights_load(arena, session->catalog, access_principal(session), err);
}

bool access_require(const Session *session, Need need, Error *err)
{
    if (access_is_unlimited(session))
        return true;
    g_autoptr(Arena) arena = arena_new();
    const Rights *rights = load(arena, session, err);
    return rights && (is_met(rights, need) || deny(arena, session, rights, need, err));
}

static void suggest_other_schema(Arena *arena, Catalog *catalog, Names table, Error *err)
{
    g_auto(Error) unread = { 0 };
    CatalogEntries schemas;
    if (!catalog_list(arena, catalog, ENTRY_SCHEMA, name_start(table, 1), &schemas, &unread))
        return;
    EACH (schema, schemas) {
        Names name = VEC_OF(arena, Names, table.items[0], LAST(schema->name), LAST(table));
        CatalogEntry *found;
        if (!catalog_find(arena, catalog, ENTRY_TABLE, name, &found, &unread))
            return;
        if (found && !found->is_private)
            error_hint(err, "Did you mean %s?", names_quote(arena, name));
    }
}

CatalogEntry *access_get(Arena *arena, const Session *session, Need need, Error *err)
{
    const Rights *rights = load(arena, session, err);
    if (!rights)
        return NULL;
    bool is_allowed = is_met(rights, need);
    if (!is_allowed && first_lack(rights, need).name.len < need.name.len)
        return deny(arena, session, rights, need, err);
    CatalogEntry *entry =
        need.kind >= ENTRY_TABLE ? system_entry(arena, need.kind, need.name) : NULL;
    entry = entry ?: catalog_get(arena, session->catalog, need.kind, need.name, err);
    if (!entry && (entry = system_entry(arena, need.kind, need.name)))
        error_clear(err);
    if (!entry && !access_is_unlimited(session)) /* it may suggest a name that is hidden */
        g_clear_pointer(&err->hint, g_free);
    else if (!entry && need.name.len == 3 && error_is(err, "TABLE_OR_VIEW_NOT_FOUND"))
        suggest_other_schema(arena, session->catalog, need.name, err);
    return !entry || is_allowed ? entry : deny(arena, session, rights, need, err);
}

bool access_list(Arena *arena, const Session *session, EntryKind kind, Names parent,
                 CatalogEntries *entries, Error *err)
{
    Need container = { PRIVILEGE_TO_SEE, parent.len == 1 ? ENTRY_CATALOG : ENTRY_SCHEMA, parent };
    if (parent.len && !access_get(arena, session, container, err))
        return false;
    CatalogEntries all = system_entries(arena, kind, parent);
    CatalogEntry *stored = NULL;
    const Rights *rights = load(arena, session, err);
    if (!rights || !catalog_find(arena, session->catalog, container.kind, parent, &stored, err) ||
        ((stored || !parent.len) &&
         !catalog_list(arena, session->catalog, kind, parent, &all, err)))
        return false;
    *entries = (CatalogEntries){ 0 };
    EACH (entry, all)
        if (!entry->is_private && is_met(rights, (Need){ PRIVILEGE_TO_SEE, kind, entry->name }))
            PUSH(arena, *entries, *entry);
    return true;
}

bool access_manages(const Session *session, Names table)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) unread = { 0 };
    const Rights *rights = rights_load(arena, session->catalog, session->user, &unread);
    return rights && rights_allow(rights, PRIVILEGE_MANAGE, ENTRY_TABLE, table);
}

/* Empty unless the path is written as one into a volume. */
static Names volume_named_by(Arena *arena, const char *path)
{
    Names name = { 0 };
    path += g_str_has_prefix(path, "dbfs:") ? strlen("dbfs:") : 0;
    if (!g_str_has_prefix(path, "/Volumes/"))
        return name;
    char **parts = OWN(arena, g_strsplit(path + strlen("/Volumes/"), "/", -1), g_strfreev);
    for (; *parts && name.len < 3; parts++)
        if (**parts)
            PUSH(arena, name, arena_lower(arena, *parts));
    return name.len == 3 ? name : (Names){ 0 };
}

/* The files of a table are the way around its grants and policies. */
static bool check_no_table(Arena *arena, const Session *session, Need need, const char *location,
                           Error *err)
{
    Names folders;
    if (!catalog_external_folders(arena, session->catalog, &folders, err))
        return false;
    size_t plain = strcspn(location, "*?[{\\");
    const char *start =
        arena_printf(arena, "%.*s%s", (int)plain, location, location[plain] ? "" : "/");
    EACH (each, folders) {
        const char *folder = arena_printf(arena, "%s/", *each);
        if (g_str_has_prefix(folder, start) || g_str_has_prefix(start, folder))
            return access_deny(session, privilege_name(need.privilege),
                               unparse_name(arena, need.name), err,
                               "the path takes in the files of a table, which is read by its name");
    }
    return true;
}

char *access_path(Arena *arena, const Session *session, Privilege privilege, const char *path,
                  Error *err)
{
    if (access_is_unlimited(session))
        return catalog_resolve_path(arena, session->catalog, session->conf, path, err);
    Need need = { privilege, ENTRY_VOLUME, volume_named_by(arena, path) };
    if (!need.name.len)
        return access_deny(session, privilege_name(privilege), path, err,
                           "only `" OWNER_USER "` may use a path outside /Volumes");
    char *location = access_get(arena, session, need, err)
                         ? catalog_resolve_path(arena, session->catalog, (Options){ 0 }, path, err)
                         : NULL;
    return location && check_no_table(arena, session, need, location, err) ? location : NULL;
}

void access_mark_read(Arena *arena, const Plan *rows, const char *object)
{
    Scans scans = plan_scans(arena, rows);
    Reading *reading = NEW(arena, Reading, object);
    EACH (scan, scans)
        if (!(*scan)->reading)
            (*scan)->reading = reading;
}

/* A flow reads its inputs again for every batch, which is recorded once an hour. */
static bool is_due(const Session *session, const char *object)
{
    static GMutex lock;
    static GHashTable *recorded;
    static int64_t hour = -1;
    G_MUTEX_AUTO_LOCK(&lock, locked);
    if (hour != g_get_real_time() / G_TIME_SPAN_HOUR) {
        hour = g_get_real_time() / G_TIME_SPAN_HOUR;
        g_clear_pointer(&recorded, g_hash_table_unref);
        recorded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    }
    return g_hash_table_add(recorded,
                            g_strjoin("\n", session->user, session->way_in, object, NULL));
}

bool access_record_read(const Session *session, const Scan *scan, Error *err)
{
    Reading *reading = scan->reading;
    if (!reading || reading->is_recorded)
        return true;
    reading->is_recorded = true;
    if ((scan->streaming || g_str_equal(session->way_in, "pipeline")) &&
        !is_due(session, reading->object))
        return true;
    AuditEvent event = { session->user,
                         session->way_in,
                         "SELECT",
                         reading->object,
                         { &(Option){ "through", reading->through }, 1 } };
    if (!g_str_equal(session->user, OWNER_USER))
        return audit_record(session->catalog, event, err);
    audit_note(session->catalog, event); /* who must be able to work on a full disk */
    return true;
}
