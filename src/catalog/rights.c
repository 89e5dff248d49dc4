/* catalog/rights.c: works out a principal's privileges from its facts. */
#include "catalog/rights.h"

#include "catalog/entries.h"
#include "catalog/users.h"

enum {
    ON_CATALOG = 1 << ENTRY_CATALOG,
    ON_SCHEMA = ON_CATALOG | 1 << ENTRY_SCHEMA,
    ON_FUNCTION = ON_SCHEMA | 1 << ENTRY_FUNCTION,
    ON_VOLUME = ON_SCHEMA | 1 << ENTRY_VOLUME,
    ON_TABLE = ON_SCHEMA | 1 << ENTRY_TABLE,
    ON_ANY = ON_FUNCTION | ON_VOLUME | ON_TABLE,
};

static const struct {
    const char *name;
    unsigned families;
} privileges[] = {
    [PRIVILEGE_ALL] = { "ALL PRIVILEGES", ON_ANY },
    [PRIVILEGE_APPLY_TAG] = { "APPLY TAG", ON_ANY },
    [PRIVILEGE_BROWSE] = { "BROWSE", ON_CATALOG },
    [PRIVILEGE_CREATE_FUNCTION] = { "CREATE FUNCTION", ON_SCHEMA },
    [PRIVILEGE_CREATE_MATERIALIZED_VIEW] = { "CREATE MATERIALIZED VIEW", ON_SCHEMA },
    [PRIVILEGE_CREATE_SCHEMA] = { "CREATE SCHEMA", ON_CATALOG },
    [PRIVILEGE_CREATE_TABLE] = { "CREATE TABLE", ON_SCHEMA },
    [PRIVILEGE_CREATE_VOLUME] = { "CREATE VOLUME", ON_SCHEMA },
    [PRIVILEGE_EXECUTE] = { "EXECUTE", ON_FUNCTION },
    [PRIVILEGE_MANAGE] = { "MANAGE", ON_ANY },
    [PRIVILEGE_MODIFY] = { "MODIFY", ON_TABLE },
    [PRIVILEGE_READ_VOLUME] = { "READ VOLUME", ON_VOLUME },
    [PRIVILEGE_REFRESH] = { "REFRESH", ON_TABLE },
    [PRIVILEGE_SELECT] = { "SELECT", ON_TABLE },
    [PRIVILEGE_USE_CATALOG] = { "USE CATALOG", ON_CATALOG },
    [PRIVILEGE_USE_SCHEMA] = { "USE SCHEMA", ON_SCHEMA },
    [PRIVILEGE_WRITE_VOLUME] = { "WRITE VOLUME", ON_VOLUME },
};

/* A set of privileges has a bit for each, and this one. */
enum { OWNS = 1 << PRIVILEGE_COUNT };

struct Rights {
    bool is_unlimited;
    Names principals;
    GHashTable *held; /* from an entry's key to the set that is held on the entry itself */
};

const char *privilege_name(Privilege privilege)
{
    return privileges[privilege].name;
}

Privilege privilege_named(const char *name)
{
    Privilege privilege = 0;
    while (privilege < PRIVILEGE_COUNT && !name_equal(privileges[privilege].name, name))
        privilege++;
    return privilege;
}

bool privilege_applies(Privilege privilege, EntryKind kind)
{
    return privileges[privilege].families & 1 << catalog_family(kind);
}

/* Of the entry that the first `parts` of the name stand for. */
static char *key_of(EntryKind kind, Names name, int parts)
{
    GString *key = g_string_new(parts < 3 ? "" : catalog_kind_name(catalog_family(kind)));
    for (int i = 0; i < parts; i++)
        g_string_append(g_string_append_c(key, '/'), name.items[i]);
    return g_string_free(key, false);
}

static unsigned held_on(const Rights *rights, EntryKind kind, Names name, int parts)
{
    g_autofree char *key = key_of(kind, name, parts);
    return GPOINTER_TO_UINT(g_hash_table_lookup(rights->held, key));
}

const Rights *rights_load(Arena *arena, Catalog *catalog, const char *principal, Error *err)
{
    Rights *rights = NEW(arena, Rights, .is_unlimited = g_str_equal(principal, OWNER_USER));
    if (rights->is_unlimited)
        return rights;
    if (!users_groups_of(arena, catalog, principal, &rights->principals, err))
        return NULL;
    PUSH(arena, rights->principals, principal);
    Rows rows = { 0 };
    EACH (each, rights->principals)
        if (!database_run(arena, catalog,
                          "SELECT family, object, key FROM facts "
                          "WHERE kind = 'owner' AND subject = ?1 UNION ALL "
                          "SELECT family, object, key FROM facts "
                          "WHERE kind = 'grant' AND subject = ?1",
                          PARAMETERS(*each), &rows, err))
            return NULL;
    rights->held = OWN(arena, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                       g_hash_table_unref);
    EACH (row, rows) {
        EntryKind kind = kind_named((*row)[0]);
        Names name = path_name(arena, (*row)[1]);
        unsigned set = *(*row)[2] ? 1U << privilege_named((*row)[2]) : OWNS;
        g_hash_table_insert(rights->held, key_of(kind, name, name.len),
                            GUINT_TO_POINTER(set | held_on(rights, kind, name, name.len)));
    }
    return rights;
}

bool rights_include(const Rights *rights, const char *principal)
{
    return rights->is_unlimited || names_find(rights->principals, principal) >= 0;
}

bool rights_hold(const Rights *rights, Privilege privilege, EntryKind kind, Names name)
{
    if (rights->is_unlimited)
        return true;
    unsigned enough = 1U << privilege | (privilege == PRIVILEGE_MANAGE ? OWNS : 1 << PRIVILEGE_ALL);
    for (int parts = 1; parts <= name.len; parts++)
        if (held_on(rights, kind, name, parts) & (enough | (parts == name.len ? OWNS : 0)))
            return true;
    return false;
}

bool rights_allow(const Rights *rights, Privilege privilege, EntryKind kind, Names name)
{
    return rights_hold(rights, privilege, kind, name) &&
           (privilege == PRIVILEGE_USE_CATALOG ||
            (privilege == PRIVILEGE_MANAGE && name.len == 1) ||
            rights_hold(rights, PRIVILEGE_USE_CATALOG, ENTRY_CATALOG, name_start(name, 1))) &&
           (name.len == 1 || (privilege == PRIVILEGE_MANAGE && name.len == 2) ||
            rights_hold(rights, PRIVILEGE_USE_SCHEMA, ENTRY_SCHEMA, name_start(name, 2)));
}

bool rights_show(const Rights *rights, EntryKind kind, Names name)
{
    if (rights->is_unlimited || held_on(rights, kind, name, 1) & 1 << PRIVILEGE_BROWSE)
        return true;
    for (Privilege privilege = PRIVILEGE_APPLY_TAG; privilege < PRIVILEGE_COUNT; privilege++)
        if (privilege_applies(privilege, kind) && rights_allow(rights, privilege, kind, name))
            return true;
    return false;
}

bool rights_grants(Arena *arena, Catalog *catalog, const Rights *reader, EntryKind kind, Names name,
                   Facts *grants, Error *err)
{
    bool manages = rights_allow(reader, PRIVILEGE_MANAGE, kind, name);
    *grants = (Facts){ 0 };
    for (int parts = name.len; parts > 0; parts--) {
        EntryKind level = parts == 1 ? ENTRY_CATALOG : parts == 2 ? ENTRY_SCHEMA : kind;
        Facts found;
        if (!facts_find(arena, catalog, (Fact){ FACT_GRANT, level, name_start(name, parts) },
                        &found, err))
            return false;
        EACH (grant, found)
            if (privilege_applies(privilege_named(grant->key), kind) &&
                (manages || rights_include(reader, grant->subject)))
                PUSH(arena, *grants, *grant);
    }
    return true;
}

const char *rights_owner(Arena *arena, Catalog *catalog, EntryKind kind, Names name, Error *err)
{
    Facts owners;
    if (!facts_find(arena, catalog, (Fact){ FACT_OWNER, kind, name }, &owners, err))
        return NULL;
    return owners.len ? owners.items->subject : OWNER_USER;
}

struct Owners {
    GHashTable *by_key;
};

const Owners *owners_load(Arena *arena, Catalog *catalog, Error *err)
{
    Facts facts;
    if (!facts_find(arena, catalog, (Fact){ FACT_OWNER }, &facts, err))
        return NULL;
    GHashTable *by_key = arena_string_table(arena);
    EACH (fact, facts)
        g_hash_table_insert(
            by_key, OWN(arena, key_of(fact->family, fact->object, fact->object.len), g_free),
            (void *)fact->subject);
    return NEW(arena, Owners, by_key);
}

const char *owners_find(const Owners *owners, EntryKind kind, Names name)
{
    g_autofree char *key = key_of(kind, name, name.len);
    return g_hash_table_lookup(owners->by_key, key) ?: OWNER_USER;
}
