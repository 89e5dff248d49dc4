/* pgwire/directory.c: reads the catalog as the rows and facts from which pg_catalog is made. */
#include "pgwire/directory.h"

#include "bind/policy.h"
#include "catalog/rights.h"
#include "delta/summary.h"
#include "pgwire/types.h"
#include "sql/postgres.h"

#include <xxhash.h>

enum { FIRST_FREE_OID = 16384 };

typedef struct Relation {
    const CatalogEntry *entry;
    const DeltaSummary *summary; /* once it is opened; of a view, only the schema */
} Relation;

struct Directory {
    Arena *arena;
    PgClient *client;
    Session *session;
    const Rights *rights;  /* once the names are read */
    GHashTable *facts;     /* by "kind key" */
    GHashTable *relations; /* by OID */
    TextRows database_rows, schema_rows, relation_rows, role_rows;
};

#define ROW(arena, rows, ...) PUSH(arena, rows, VEC_OF(arena, Names, __VA_ARGS__))

static const char *number(const Directory *directory, int64_t value)
{
    return arena_number(directory->arena, value);
}

static void note(Directory *directory, const char *kind, const char *key, const char *value)
{
    g_hash_table_insert(directory->facts, arena_printf(directory->arena, "%s %s", kind, key),
                        arena_strdup(directory->arena, value));
}

static const char *recall(const Directory *directory, const char *kind, const char *key)
{
    g_autofree char *joined = g_strconcat(kind, " ", key, NULL);
    return g_hash_table_lookup(directory->facts, joined);
}

static void note_name(Directory *directory, const char *kind, const char *name, const char *oid)
{
    note(directory, kind, name, oid);
    note(directory, "name", oid, name);
}

/* It follows from the name, so that it is the same in every query. */
static const char *oid_for(Directory *directory, const char *kind, const char *name)
{
    const char *oid = recall(directory, kind, name);
    for (uint64_t seed = (unsigned char)*kind; !oid; seed += 256) {
        uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), seed);
        const char *drawn =
            arena_number(directory->arena, FIRST_FREE_OID + hash % (INT32_MAX - FIRST_FREE_OID));
        oid = recall(directory, "name", drawn) ? NULL : drawn;
    }
    note_name(directory, kind, name, oid);
    return oid;
}

Directory *directory_new(Arena *arena, PgClient *client, Session *session)
{
    Directory *directory =
        NEW(arena, Directory, arena, client, session, .facts = arena_string_table(arena),
            .relations = arena_string_table(arena));
    note(directory, "session", "user", session->user);
    note(directory, "session", "catalog", session->current_catalog);
    note(directory, "session", "schema", session->current_schema);
    note(directory, "session", "id", number(directory, client->id));
    note(directory, "session", "version", POSTGRES_VERSION_TEXT);
    for (const PgType *type = pg_types; type->name; type++) {
        const char *oid = number(directory, type->oid);
        const char *array = number(directory, type->array_oid);
        note(directory, "type", type->name, oid);
        note(directory, "type", arena_printf(arena, "%s[]", type->name), array);
        note_name(directory, "type", type->sql_name, oid);
        note_name(directory, "type", arena_printf(arena, "%s[]", type->sql_name), array);
    }
    note_name(directory, "relation", "pg_class", "1259");
    note_name(directory, "relation", "pg_namespace", "2615");
    return directory;
}

static const char *role_oid(Directory *directory, const char *name)
{
    bool is_new = !recall(directory, "user", name);
    const char *oid = oid_for(directory, "user", name);
    if (is_new)
        ROW(directory->arena, directory->role_rows, oid, name);
    return oid;
}

static bool read_entries(Directory *directory, EntryKind kind, Names parent, Error *err);

static bool add_entry(Directory *directory, EntryKind kind, const CatalogEntry *entry, Error *err)
{
    Arena *arena = directory->arena;
    Session *session = directory->session;
    const char *owner = rights_owner(arena, session->catalog, kind, entry->name, err);
    if (!owner)
        return false;
    const char *name = LAST(entry->name), *role = role_oid(directory, owner);
    if (kind != ENTRY_TABLE) {
        const char *oid = oid_for(directory, kind == ENTRY_SCHEMA ? "schema" : "database", name);
        note(directory, "comment", oid, entry->comment);
        ROW(arena, *(kind == ENTRY_SCHEMA ? &directory->schema_rows : &directory->database_rows),
            oid, name, role);
        return kind == ENTRY_CATALOG || read_entries(directory, ENTRY_TABLE, entry->name, err);
    }
    const char *schema = entry->name.items[1];
    const char *oid = oid_for(directory, "relation", arena_printf(arena, "%s.%s", schema, name));
    if (g_str_equal(schema, session->current_schema)) {
        note_name(directory, "relation", name, oid);
        note(directory, "visible", oid, "true");
    }
    if (rights_allow(directory->rights, PRIVILEGE_SELECT, kind, entry->name)) {
        note(directory, "readable", oid, "true");
        note(directory, "definition", oid, entry->view_text);
    }
    g_hash_table_insert(directory->relations, (void *)oid, NEW(arena, Relation, entry));
    ROW(arena, directory->relation_rows, oid, name, role, recall(directory, "schema", schema),
        schema, entry->kind == ENTRY_VIEW ? "v" : "r");
    return true;
}

static bool read_entries(Directory *directory, EntryKind kind, Names parent, Error *err)
{
    CatalogEntries entries = { 0 };
    if (!catalog_list(directory->arena, directory->session->catalog, kind, parent, &entries, err))
        return false;
    EACH (entry, entries)
        if (!entry->is_private && rights_show(directory->rights, kind, entry->name) &&
            !add_entry(directory, kind, entry, err))
            return false;
    return true;
}

static bool read_names(Directory *directory, Error *err)
{
    Arena *arena = directory->arena;
    Session *session = directory->session;
    if (directory->rights)
        return true;
    if (!(directory->rights = rights_load(arena, session->catalog, session->user, err)))
        return false;
    role_oid(directory, session->user);
    const char *owner = role_oid(directory, OWNER_USER);
    ROW(arena, directory->schema_rows, "11", "pg_catalog", owner);
    ROW(arena, directory->schema_rows, "13000", "information_schema", owner);
    EACH (row, directory->schema_rows)
        note_name(directory, "schema", row->items[1], row->items[0]);
    return read_entries(directory, ENTRY_CATALOG, (Names){ 0 }, err) &&
           read_entries(directory, ENTRY_SCHEMA, VEC_OF(arena, Names, session->current_catalog),
                        err);
}

/* Whoever sees a view is told its columns, and that is no attempt to read it. */
static const DeltaSummary *summarize_view(Directory *directory, Names name, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Session *describing = session_fork(arena, directory->session);
    describing->definer = OWNER_USER;
    const Plan *bound =
        bind_query(binder_new(arena, describing), &(Plan){ PLAN_TABLE, .names = name }, err);
    return bound ? NEW(directory->arena, DeltaSummary,
                       type_copy(directory->arena, plan_schema(arena, bound)), .bytes = -1)
                 : NULL;
}

/* NULL if there is none. One that is broken has no columns, and does not keep a client from listing
 * the others. */
static const Relation *open_relation(Directory *directory, const char *oid)
{
    Relation *relation = g_hash_table_lookup(directory->relations, oid);
    if (!relation || relation->summary)
        return relation;
    Arena *arena = directory->arena;
    g_auto(Error) broken = { 0 };
    const CatalogEntry *entry = relation->entry;
    const DeltaSummary *summary =
        entry->kind == ENTRY_VIEW
            ? summarize_view(directory, entry->name, &broken)
            : delta_summarize(arena, directory->session->duck, entry->location, &broken);
    relation->summary = summary ?: NEW(arena, DeltaSummary, type_of(T_STRUCT), .bytes = -1);
    note(directory, "comment", oid, relation->summary->description ?: entry->comment);
    Fields fields = relation->summary->schema->fields;
    for (int i = 0; i < fields.len; i++)
        if (fields.items[i].comment)
            note(directory, "comment", arena_printf(arena, "%s.%d", oid, i + 1),
                 fields.items[i].comment);
    return relation;
}

/* As in DESCRIBE DETAIL, a table's size is kept from those whom its policies hold for. */
static const char *shown_size(Directory *directory, const char *oid)
{
    g_auto(Error) unread = { 0 };
    Policies withheld;
    const Relation *relation = open_relation(directory, oid);
    bool is_shown = relation && relation->summary->bytes >= 0 &&
                    recall(directory, "readable", oid) &&
                    policies_withholding(directory->arena, directory->session,
                                         relation->entry->name, &withheld, &unread) &&
                    !withheld.len;
    return is_shown ? arena_number(directory->arena, relation->summary->bytes) : NULL;
}

bool directory_columns(Directory *directory, const char *oid, TextRows *rows, Error *err)
{
    Arena *arena = directory->arena;
    *rows = (TextRows){ 0 };
    if (!read_names(directory, err))
        return false;
    const Relation *relation = open_relation(directory, oid);
    if (relation)
        EACH (field, relation->summary->schema->fields)
            ROW(arena, *rows, field->name, arena_number(arena, rows->len + 1),
                arena_number(arena, pg_oid_of(field->type)),
                arena_number(arena, pg_modifier_of(field->type)), field->not_null ? "t" : "f",
                field->comment, type_name(arena, field->type));
    return true;
}

static TextRows list_types(Directory *directory)
{
    Arena *arena = directory->arena;
    TextRows rows = { 0 };
    for (const PgType *type = pg_types; type->name; type++) {
        const char *oid = number(directory, type->oid), *array = number(directory, type->array_oid);
        ROW(arena, rows, oid, type->name, number(directory, type->size),
            arena_strndup(arena, &type->category, 1), "0", array);
        ROW(arena, rows, array, arena_printf(arena, "_%s", type->name), "-1", "A", oid, "0");
    }
    return rows;
}

static TextRows list_settings(Directory *directory)
{
    Options settings = settings_list(directory->arena, &directory->client->settings);
    TextRows rows = { 0 };
    EACH (setting, settings)
        ROW(directory->arena, rows, setting->key, setting->value);
    return rows;
}

bool directory_list(Directory *directory, const char *kind, TextRows *rows, Error *err)
{
    if (g_str_equal(kind, "types") || g_str_equal(kind, "settings")) {
        *rows = *kind == 't' ? list_types(directory) : list_settings(directory);
        return true;
    }
    if (!read_names(directory, err))
        return false;
    *rows = g_str_equal(kind, "databases")   ? directory->database_rows
            : g_str_equal(kind, "schemas")   ? directory->schema_rows
            : g_str_equal(kind, "relations") ? directory->relation_rows
                                             : directory->role_rows;
    return true;
}

bool directory_fact(Directory *directory, const char *kind, const char *key, const char **value,
                    Error *err)
{
    *value = g_str_equal(kind, "setting") ? settings_get(&directory->client->settings, key)
                                          : recall(directory, kind, key);
    if (*value || g_str_equal(kind, "setting") || g_str_equal(kind, "type"))
        return true;
    if (!read_names(directory, err))
        return false;
    if (g_str_equal(kind, "comment"))
        open_relation(directory, arena_strndup(directory->arena, key, strcspn(key, ".")));
    *value = g_str_equal(kind, "bytes") ? shown_size(directory, key) : recall(directory, kind, key);
    return true;
}
