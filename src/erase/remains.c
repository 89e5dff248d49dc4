/* What is tied to the table by lineage, in any direction, and may still hold the value. */
#include "erase/erasure.h"

#include "bind/function.h"
#include "catalog/erasures.h"
#include "exec/exec.h"

static Names related_places(Erasure *erasure)
{
    Arena *arena = erasure->arena;
    Names places = VEC_OF(arena, Names, erasure->stops.items[0]->name);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(seen, (char *)places.items[0]);
    /* The rest of its pipeline has the same people, though no query may join the two. */
    PipelineId owner = erasure->stops.items[0]->sites.items[0]->report->owner;
    EACH (edge, erasure->edges) {
        CatalogEntry *entry;
        g_auto(Error) unlisted = { 0 };
        if (owner.name && !*edge->target_column && lineage_is_table(edge->target) &&
            catalog_find(arena, erasure->session->catalog, ENTRY_TABLE,
                         name_split(arena, edge->target), &entry, &unlisted) &&
            entry && pipeline_id_equal(entry->owner, owner) &&
            g_hash_table_add(seen, (char *)edge->target))
            PUSH(arena, places, edge->target);
    }
    for (int i = 0; i < places.len; i++)
        EACH (edge, erasure->edges) {
            const char *other = *edge->target_column                         ? NULL
                                : g_str_equal(edge->source, places.items[i]) ? edge->target
                                : g_str_equal(edge->target, places.items[i]) ? edge->source
                                                                             : NULL;
            if (other && g_hash_table_add(seen, (char *)other))
                PUSH(arena, places, other);
        }
    return places;
}

/* Whether the key's column is made of that one, however indirectly. */
static bool feeds(const Erasure *erasure, const char *table, const char *column, const char *target,
                  const char *target_column, int depth)
{
    EACH (edge, erasure->edges)
        if (depth && (edge->is_copy || *edge->forms) && g_str_equal(edge->target, target) &&
            name_equal(edge->target_column, target_column) &&
            ((g_str_equal(edge->source, table) && name_equal(edge->source_column, column)) ||
             (!trail_find(erasure, edge->source) &&
              feeds(erasure, table, column, edge->source, edge->source_column, depth - 1))))
            return true;
    return false;
}

/* By equality, so that statistics rule out most columns unread. */
static bool search_column(Erasure *erasure, const char *place, Plan *rows, Attribute *column,
                          Error *err)
{
    Arena *arena = erasure->arena;
    Binder *binder = erasure->binder;
    g_auto(Error) other_type = { 0 };
    Expr *key = bind_expression(
        binder, NULL,
        expr_cast(arena, erasure->stops.items[0]->keys.items->value, column->type, CAST_TRY),
        &other_type);
    key = key ? bind_constant(binder, key, "a key", &other_type) : NULL;
    Expr *same = FUNCTION(binder, &other_type, "=", expr_column(arena, column), key);
    if (!same)
        return true;
    rows = plan_copy(arena, rows);
    rows->condition = same;
    rows = plan_above(
        arena, PLAN_LIMIT,
        plan_keep(arena, plan_filter(arena, rows, same), VEC_OF(arena, Attributes, column)));
    rows->limit = expr_integer(arena, type_of(T_INT), 1);
    const Batch *first = exec_collect(arena, erasure->session, rows, err);
    if (first && first->rows)
        erasure_note(erasure, &erasure->report->elsewhere, "%s, in the column %s", place,
                     column->name);
    return first;
}

static bool search_table(Erasure *erasure, const char *place, const char *location, Error *err)
{
    enum { LONGEST_CHAIN = 16 };
    Arena *arena = erasure->arena;
    const Stop *root = erasure->stops.items[0], *stop = trail_find(erasure, place);
    DeltaSnapshot *table = delta_open_or_absent(arena, erasure->session->duck, location, err);
    if (!table || !table->files.len)
        return table;
    Plan *rows = bind_delta_scan(erasure->binder, &(Plan){ PLAN_TABLE }, place, table, err);
    if (!rows)
        return false;
    EACH (each, rows->outputs) {
        Attribute *column = *each;
        bool is_erased = stop && names_find(stop->mentioning, column->name) >= 0;
        for (int i = 0; stop && i < stop->keys.len; i++)
            is_erased |= name_equal(stop->keys.items[i].path.items[0], column->name);
        bool may_hold = (erasure->is_distinctive && column->type->kind == T_STRING) ||
                        feeds(erasure, place, column->name, root->name,
                              root->keys.items->path.items[0], LONGEST_CHAIN);
        if (may_hold && !is_erased && !type_is_nested(column->type) &&
            !search_column(erasure, place, rows, column, err))
            return false;
    }
    return true;
}

static bool is_read(const Erasure *erasure, const char *place)
{
    EACH (edge, erasure->edges)
        if (g_str_equal(edge->source, place))
            return true;
    return false;
}

bool remains_begin(Erasure *erasure, Error *err)
{
    Names folders = { 0 };
    erasure->related = related_places(erasure);
    EACH (place, erasure->related) {
        if (lineage_is_table(*place) || g_str_has_prefix(*place, TOPIC_PREFIX) ||
            !is_read(erasure, *place))
            continue;
        const char *table;
        if (!trail_locate(erasure, *place, &table, err))
            return false;
        if (!table)
            PUSH(erasure->arena, folders, *place);
    }
    erasure->landing = landing_begin(erasure, folders);
    return true;
}

bool remains_find(Erasure *erasure, Error *err)
{
    EraseReport *report = erasure->report;
    Names defined = { 0 };
    EACH (place, erasure->related) {
        const char *location;
        if (!trail_locate(erasure, *place, &location, err))
            return false;
        g_auto(Error) failure = { 0 };
        bool is_topic = g_str_has_prefix(*place, TOPIC_PREFIX);
        if (location && !search_table(erasure, *place, location, &failure))
            erasure_note(erasure, &report->unfollowed, "%s was not searched: [%s]", *place,
                         failure.code);
        if (location || lineage_is_table(*place))
            continue;
        if (trail_find(erasure, *place))
            erasure_note(erasure, &report->outside, "%s, which is written from these tables",
                         *place);
        else if (is_topic && is_read(erasure, *place))
            erasure_note(erasure, &report->outside, "%s, which is read and was not searched",
                         *place);
    }
    landing_report(erasure, erasure->landing);
    if (erasure->is_distinctive &&
        !erasures_find_definitions(erasure->arena, erasure->session->catalog,
                                   erasure->spellings.items[0], &defined, err))
        return false;
    EACH (name, defined)
        erasure_note(erasure, &report->elsewhere, "%s, in its definition, comment or tags", *name);
    return true;
}
