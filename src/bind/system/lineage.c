/* bind/system/lineage.c: system.access.table_lineage and column_lineage. */
#include "catalog/lineage.h"
#include "bind/system_table.h"

/* One end of an edge, in the columns that END_COLUMNS lists. */
typedef struct End {
    const char *values[6];
    bool is_shown;
} End;

#define END_COLUMNS(end)                                                                           \
    end "_table_full_name string, " end "_table_catalog string, " end "_table_schema string, " end \
        "_table_name string, " end "_path string, " end "_type string, "
#define ENTITY_COLUMNS "entity_type string, entity_id string, "
#define EVENT_COLUMNS                                                                              \
    "created_by string, event_time timestamp, event_date date, direct_access boolean"

/* A table without an entry is private to its pipeline. */
static End *describe(const SystemRows *rows, const char *place, Error *err)
{
    Arena *arena = rows->arena;
    if (!lineage_is_table(place))
        return NEW(arena, End,
                   { [4] = place, g_str_has_prefix(place, TOPIC_PREFIX) ? "TOPIC" : "PATH" });
    Names name = name_split(arena, place);
    const char **parts = name.items;
    CatalogEntry *entry;
    if (name.len != 3)
        return NEW(arena, End, { place });
    if (!catalog_find(arena, rows->catalog, ENTRY_TABLE, name, &entry, err))
        return NULL;
    return NEW(arena, End,
               { place, parts[0], parts[1], parts[2], NULL,
                 entry && entry->kind != ENTRY_TABLE ? catalog_type_name(entry) : "TABLE" },
               entry && rights_show(rows->rights, entry->kind, name));
}

static const End *find_end(const SystemRows *rows, GHashTable *known, const char *place, Error *err)
{
    End *end = g_hash_table_lookup(known, place);
    if (!end && (end = describe(rows, place, err)))
        g_hash_table_insert(known, (char *)place, end);
    return end;
}

/* A path or a topic shows to whoever may see the table at the other end. */
static bool may_see(const SystemRows *rows, const End *source, const End *target)
{
    return g_str_equal(rows->binder->session->user, OWNER_USER) ||
           (source->is_shown && (target->is_shown || !target->values[0])) ||
           (target->is_shown && !source->values[0]);
}

static void add_end(Arena *arena, Names *row, const End *end, const char *column)
{
    PUSH_ALL(arena, *row, ((Names){ (const char **)end->values, G_N_ELEMENTS(end->values) }));
    if (*column)
        PUSH(arena, *row, column);
}

static void add_edge(SystemRows *rows, const LineageEdge *edge, const End *source,
                     const End *target)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GDateTime) when = g_date_time_new_from_unix_utc_usec(edge->time);
    const char *time = OWN(arena, g_date_time_format_iso8601(when), g_free);
    Names row = VEC_OF(arena, Names, edge->entity.key, edge->entity.value);
    add_end(arena, &row, source, edge->source_column);
    add_end(arena, &row, target, edge->target_column);
    PUSH_ALL(arena, row,
             VEC_OF(arena, Names, edge->user, time, arena_strndup(arena, time, strcspn(time, "T")),
                    edge->is_direct ? "true" : "false"));
    if (*edge->target_column)
        PUSH(arena, row, edge->is_copy ? "true" : "false");
    system_rows_add(rows, row.items);
}

static bool list_edges(SystemRows *rows, bool of_columns, Error *err)
{
    g_autoptr(GHashTable) ends = g_hash_table_new(g_str_hash, g_str_equal);
    LineageEdges edges;
    if (!catalog_read_lineage(rows->arena, rows->catalog, of_columns, &edges, err))
        return false;
    EACH (edge, edges) {
        const End *source = find_end(rows, ends, edge->source, err);
        const End *target = source ? find_end(rows, ends, edge->target, err) : NULL;
        if (!target)
            return false;
        if (may_see(rows, source, target))
            add_edge(rows, edge, source, target);
    }
    return true;
}

static bool list_tables(SystemRows *rows, Error *err)
{
    return list_edges(rows, false, err);
}

static bool list_columns(SystemRows *rows, Error *err)
{
    return list_edges(rows, true, err);
}

// clang-format off
const SystemTable lineage_tables[] = {
    { "access", "table_lineage", "The tables, paths and topics that each was written from",
      ENTITY_COLUMNS END_COLUMNS("source") END_COLUMNS("target") EVENT_COLUMNS, list_tables },
    { "access", "column_lineage", "The columns that each column was copied or computed from",
      ENTITY_COLUMNS END_COLUMNS("source") "source_column_name string, "
      END_COLUMNS("target") "target_column_name string, " EVENT_COLUMNS ", is_copy boolean",
      list_columns },
    { 0 },
};
// clang-format on
