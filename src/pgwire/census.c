/* pgwire/census.c: reads the catalog's names through a user's rights. */
#include "pgwire/census.h"

#include "catalog/rights.h"

#include <xxhash.h>

enum { FIRST_FREE_OID = 16384 };

struct Census {
    Arena *arena;
    Catalog *catalog;
    const char *user, *catalog_name;
    int64_t version;
    const Rights *rights;
    const Owners *owners;
    GHashTable *by_oid, *by_name[SEEN_KIND_COUNT];
    TextRows rows[SEEN_KIND_COUNT];
};

const Seen *census_named(const Census *census, SeenKind kind, const char *name)
{
    return g_hash_table_lookup(census->by_name[kind], name);
}

const Seen *census_find(const Census *census, const char *oid)
{
    return g_hash_table_lookup(census->by_oid, oid);
}

/* It follows from the name, so that it is the same in every query. */
static const char *draw_oid(const Census *census, SeenKind kind, const char *name)
{
    for (uint64_t seed = (unsigned char)"dsru"[kind];; seed += 256) {
        uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), seed);
        const char *oid =
            arena_number(census->arena, FIRST_FREE_OID + hash % (INT32_MAX - FIRST_FREE_OID));
        if (!census_find(census, oid))
            return oid;
    }
}

/* Gives its OID, which is drawn unless it has one. */
static const char *add(Census *census, Seen seen)
{
    seen.oid = seen.oid ?: draw_oid(census, seen.kind, seen.name);
    Seen *kept = arena_copy(census->arena, &seen, sizeof seen);
    g_hash_table_insert(census->by_oid, (void *)seen.oid, kept);
    g_hash_table_insert(census->by_name[seen.kind], (void *)seen.name, kept);
    return seen.oid;
}

static const char *role_oid(Census *census, const char *name)
{
    const Seen *known = census_named(census, SEEN_ROLE, name);
    if (known)
        return known->oid;
    const char *oid = add(census, (Seen){ SEEN_ROLE, .name = name });
    ROW(census->arena, census->rows[SEEN_ROLE], oid, name);
    return oid;
}

static void add_relation(Census *census, const CatalogEntry *entry, const char *role)
{
    Arena *arena = census->arena;
    const char *schema = entry->name.items[1], *name = LAST(entry->name);
    const char *oid = add(
        census, (Seen){ SEEN_RELATION, NULL, arena_printf(arena, "%s.%s", schema, name), entry,
                        rights_allow(census->rights, PRIVILEGE_SELECT, ENTRY_TABLE, entry->name) });
    ROW(arena, census->rows[SEEN_RELATION], oid, name, role,
        census_named(census, SEEN_SCHEMA, schema)->oid, schema,
        entry->kind == ENTRY_VIEW ? "v" : "r");
}

/* A user's schema may have the name of one of PostgreSQL's own, and so its OID. */
static void add_container(Census *census, Seen seen, const char *role)
{
    const Seen *namesake = census_named(census, seen.kind, seen.name);
    seen.oid = namesake ? namesake->oid : seen.oid;
    ROW(census->arena, census->rows[seen.kind], add(census, seen), seen.name, role);
}

static bool read_entries(Census *census, EntryKind kind, Names parent, Error *err)
{
    CatalogEntries entries = { 0 };
    if (!catalog_list(census->arena, census->catalog, kind, parent, &entries, err))
        return false;
    EACH (entry, entries) {
        if (entry->is_private || !rights_show(census->rights, kind, entry->name))
            continue;
        const char *role = role_oid(census, owners_find(census->owners, kind, entry->name));
        SeenKind container = kind == ENTRY_SCHEMA ? SEEN_SCHEMA : SEEN_DATABASE;
        if (kind == ENTRY_TABLE)
            add_relation(census, entry, role);
        else
            add_container(census, (Seen){ container, NULL, LAST(entry->name), entry }, role);
        if (kind == ENTRY_SCHEMA && !read_entries(census, ENTRY_TABLE, entry->name, err))
            return false;
    }
    return true;
}

/* The version comes first, so that a change during the reading makes the census out of date. */
static bool read_names(Census *census, Error *err)
{
    Arena *arena = census->arena;
    if ((census->version = catalog_version(census->catalog, err)) < 0 ||
        !(census->rights = rights_load(arena, census->catalog, census->user, err)) ||
        !(census->owners = owners_load(arena, census->catalog, err)))
        return false;
    role_oid(census, census->user);
    const char *owner = role_oid(census, OWNER_USER);
    add_container(census, (Seen){ SEEN_SCHEMA, "11", "pg_catalog" }, owner);
    add_container(census, (Seen){ SEEN_SCHEMA, "13000", INFORMATION_SCHEMA }, owner);
    return read_entries(census, ENTRY_CATALOG, (Names){ 0 }, err) &&
           read_entries(census, ENTRY_SCHEMA, VEC_OF(arena, Names, census->catalog_name), err);
}

Census *census_take(const Session *session, Error *err)
{
    Arena *arena = arena_new();
    Census *census =
        NEW(arena, Census, arena, session->catalog, arena_strdup(arena, session->user),
            arena_strdup(arena, session->current_catalog), .by_oid = arena_string_table(arena));
    for (SeenKind kind = 0; kind < SEEN_KIND_COUNT; kind++)
        census->by_name[kind] = arena_string_table(arena);
    if (read_names(census, err))
        return census;
    census_free(census);
    return NULL;
}

void census_free(Census *census)
{
    arena_free(census->arena);
}

bool census_is_current(const Census *census, const Session *session)
{
    g_auto(Error) unread = { 0 };
    return census->catalog == session->catalog && g_str_equal(census->user, session->user) &&
           g_str_equal(census->catalog_name, session->current_catalog) &&
           census->version == catalog_version(session->catalog, &unread);
}

TextRows census_rows(const Census *census, SeenKind kind)
{
    return census->rows[kind];
}

bool census_has_same_rows(const Census *census, const Census *other)
{
    for (SeenKind kind = 0; kind < SEEN_KIND_COUNT; kind++) {
        TextRows ours = census->rows[kind], theirs = other->rows[kind];
        if (ours.len != theirs.len)
            return false;
        for (int row = 0; row < ours.len; row++)
            for (int i = 0; i < ours.items[row].len; i++)
                if (!g_str_equal(ours.items[row].items[i], theirs.items[row].items[i]))
                    return false;
    }
    return true;
}
