/* pgwire/directory.c: answers from the session, the census and the tables' logs. */
#include "pgwire/directory.h"

#include "bind/policy.h"
#include "delta/summary.h"
#include "pgwire/types.h"
#include "sql/postgres.h"

struct Directory {
    Arena *arena;
    PgClient *client;
    Session *session;
    Census **census;
    GHashTable *summaries; /* of the relations that were opened, by OID */
};

Directory *directory_new(Arena *arena, PgClient *client, Session *session, Census **census)
{
    return NEW(arena, Directory, arena, client, session, census, arena_string_table(arena));
}

static const Census *census_of(Directory *directory, Error *err)
{
    return *directory->census ?: (*directory->census = census_take(directory->session, err));
}

static const char *number(const Directory *directory, int64_t value)
{
    return arena_number(directory->arena, value);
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

/* One that is broken has no columns, and does not keep a client from listing the others. */
static const DeltaSummary *summary_of(Directory *directory, const Seen *relation)
{
    const DeltaSummary *summary = g_hash_table_lookup(directory->summaries, relation->oid);
    if (summary)
        return summary;
    Arena *arena = directory->arena;
    g_auto(Error) broken = { 0 };
    const CatalogEntry *entry = relation->entry;
    summary = entry->kind == ENTRY_VIEW
                  ? summarize_view(directory, entry->name, &broken)
                  : delta_summarize(arena, directory->session->duck, entry->location, &broken);
    summary = summary ?: NEW(arena, DeltaSummary, type_of(T_STRUCT), .bytes = -1);
    g_hash_table_insert(directory->summaries, (void *)relation->oid, (void *)summary);
    return summary;
}

bool directory_columns(Directory *directory, const char *oid, Fields *columns, Error *err)
{
    const Census *census = census_of(directory, err);
    const Seen *seen = census ? census_find(census, oid) : NULL;
    *columns = seen && seen->kind == SEEN_RELATION ? summary_of(directory, seen)->schema->fields
                                                   : (Fields){ 0 };
    return census;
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
    const Census *census = census_of(directory, err);
    if (census)
        *rows = census_rows(census, g_str_equal(kind, "databases")   ? SEEN_DATABASE
                                    : g_str_equal(kind, "schemas")   ? SEEN_SCHEMA
                                    : g_str_equal(kind, "relations") ? SEEN_RELATION
                                                                     : SEEN_ROLE);
    return census;
}

static const char *session_fact(Directory *directory, const char *key)
{
    const Session *session = directory->session;
    return g_str_equal(key, "user")      ? session->user
           : g_str_equal(key, "catalog") ? session->current_catalog
           : g_str_equal(key, "schema")  ? session->current_schema
           : g_str_equal(key, "id")      ? number(directory, directory->client->id)
           : g_str_equal(key, "version") ? POSTGRES_VERSION_TEXT
                                         : NULL;
}

/* Either of a type's names may end with [], for its arrays. */
static const char *type_oid(Directory *directory, const char *name)
{
    bool is_array = g_str_has_suffix(name, "[]");
    const PgType *type =
        pg_type_named(arena_strndup(directory->arena, name, strlen(name) - (is_array ? 2 : 0)));
    return type ? number(directory, is_array ? type->array_oid : type->oid) : NULL;
}

/* The tables of pg_catalog that clients compare with, and their OIDs. */
static const Option own_relations[] = { { "pg_class", "1259" }, { "pg_namespace", "2615" } };

/* The name of a type or of one of those tables, or NULL. */
static const char *own_name(Directory *directory, const char *oid)
{
    for (size_t i = 0; i < G_N_ELEMENTS(own_relations); i++)
        if (g_str_equal(own_relations[i].value, oid))
            return own_relations[i].key;
    int64_t id;
    const PgType *type =
        g_ascii_string_to_signed(oid, 10, 1, INT_MAX, &id, NULL) ? pg_type_find(id) : NULL;
    return !type             ? NULL
           : type->oid == id ? type->sql_name
                             : arena_printf(directory->arena, "%s[]", type->sql_name);
}

/* What needs no census, or NULL. */
static const char *own_fact(Directory *directory, const char *kind, const char *key)
{
    Options relations = { (Option *)own_relations, G_N_ELEMENTS(own_relations) };
    return g_str_equal(kind, "name")       ? own_name(directory, key)
           : g_str_equal(kind, "relation") ? options_get(relations, key)
           : g_str_equal(kind, "setting")  ? settings_get(&directory->client->settings, key)
           : g_str_equal(kind, "session")  ? session_fact(directory, key)
           : g_str_equal(kind, "type")     ? type_oid(directory, key)
                                           : NULL;
}

/* As in DESCRIBE DETAIL, a table's size is kept from those whom its policies hold for. */
static const char *shown_size(Directory *directory, const Seen *relation)
{
    g_auto(Error) unread = { 0 };
    Policies withheld;
    int64_t bytes = summary_of(directory, relation)->bytes;
    bool is_shown = bytes >= 0 &&
                    policies_withholding(directory->arena, directory->session,
                                         relation->entry->name, &withheld, &unread) &&
                    !withheld.len;
    return is_shown ? number(directory, bytes) : NULL;
}

/* `place` is that of a column, from 1, or NULL. */
static const char *comment_on(Directory *directory, const Seen *seen, const char *place)
{
    if (seen->kind != SEEN_RELATION)
        return seen->entry && !place ? seen->entry->comment : NULL;
    const DeltaSummary *summary = summary_of(directory, seen);
    if (!place)
        return summary->description ?: seen->entry->comment;
    Fields fields = summary->schema->fields;
    int64_t at = g_ascii_strtoll(place, NULL, 10);
    return at >= 1 && at <= fields.len ? fields.items[at - 1].comment : NULL;
}

/* `key` is an OID. That of a comment may have a dot and a column's place after it. */
static const char *fact_of_oid(Directory *directory, const Census *census, const char *kind,
                               const char *key)
{
    const char *dot = g_str_equal(kind, "comment") ? strchr(key, '.') : NULL;
    const Seen *seen =
        census_find(census, dot ? arena_strndup(directory->arena, key, dot - key) : key);
    if (!seen)
        return NULL;
    if (g_str_equal(kind, "comment"))
        return comment_on(directory, seen, dot ? dot + 1 : NULL);
    bool is_visible = seen->kind == SEEN_RELATION &&
                      g_str_equal(seen->entry->name.items[1], directory->session->current_schema);
    if (g_str_equal(kind, "name"))
        return is_visible ? LAST(seen->entry->name) : seen->name;
    if (g_str_equal(kind, "visible"))
        return is_visible ? "true" : NULL;
    return !seen->is_readable                ? NULL
           : g_str_equal(kind, "readable")   ? "true"
           : g_str_equal(kind, "definition") ? seen->entry->view_text
           : g_str_equal(kind, "bytes")      ? shown_size(directory, seen)
                                             : NULL;
}

static const char *oid_of(Directory *directory, const Census *census, SeenKind kind,
                          const char *name)
{
    if (kind == SEEN_RELATION && !strchr(name, '.'))
        name = arena_printf(directory->arena, "%s.%s", directory->session->current_schema, name);
    const Seen *seen = census_named(census, kind, name);
    return seen ? seen->oid : NULL;
}

bool directory_fact(Directory *directory, const char *kind, const char *key, const char **value,
                    Error *err)
{
    if ((*value = own_fact(directory, kind, key)) || g_str_equal(kind, "setting") ||
        g_str_equal(kind, "type"))
        return true;
    const Census *census = census_of(directory, err);
    if (census)
        *value = g_str_equal(kind, "relation") ? oid_of(directory, census, SEEN_RELATION, key)
                 : g_str_equal(kind, "schema") ? oid_of(directory, census, SEEN_SCHEMA, key)
                 : g_str_equal(kind, "user")   ? oid_of(directory, census, SEEN_ROLE, key)
                                               : fact_of_oid(directory, census, kind, key);
    return census;
}
