/* Goes through the tables in run order, and notes for each column the masked ones that reach it. */
#include "pipeline/exposure.h"

#include "bind/provenance.h"
#include "catalog/lineage.h"
#include "pipeline/policies.h"
#include "sql/parse.h"

typedef struct Search {
    Arena *arena;
    const Pipeline *pipeline;
    GHashTable *reached;  /* a table's full name and a column, to its Exposures */
    GHashTable *policies; /* by a table's full name, once they have been read */
    Error *err;
} Search;

/* By the pipeline's declaration or by ALTER TABLE. Check the error afterwards. */
static bool is_masked(const Search *search, const char *table, const char *column)
{
    const Dataset *dataset = g_hash_table_lookup(search->pipeline->by_name, table);
    Arena *arena = search->arena;
    Policies *policies = g_hash_table_lookup(search->policies, table);
    if (policies)
        return policies_find(*policies, column);
    g_hash_table_insert(search->policies, (char *)table, policies = NEW(arena, Policies, 0));
    bool found = dataset ? dataset_policies(arena, search->pipeline, dataset, policies, search->err)
                         : lineage_is_table(table) &&
                               policies_of(arena, search->pipeline->session->catalog,
                                           name_split(arena, table), policies, search->err);
    return found && policies_find(*policies, column);
}

static const char *label(const Search *search, const char *table, const char *column)
{
    const Dataset *dataset = g_hash_table_lookup(search->pipeline->by_name, table);
    return arena_printf(search->arena, "%s.%s", dataset ? dataset->shown_name : table, column);
}

static char *key_of(const Search *search, const char *table, const char *column)
{
    return arena_lower(search->arena, arena_printf(search->arena, "%s %s", table, column));
}

static void add_exposure(Arena *arena, Exposures *exposures, Exposure exposure)
{
    EACH (known, *exposures)
        if (g_str_equal(known->masked, exposure.masked)) {
            known->is_copy |= exposure.is_copy;
            return;
        }
    PUSH(arena, *exposures, exposure);
}

static Exposures *reaching(const Search *search, const Dataset *table, const TracedColumn *column)
{
    Arena *arena = search->arena;
    Exposures *found = NEW(arena, Exposures, 0);
    const char *name = label(search, table->full_name, column->name);
    EACH (origin, column->origins) {
        if (!origin->place)
            continue;
        const Exposures *upstream =
            g_hash_table_lookup(search->reached, key_of(search, origin->place, origin->column));
        if (is_masked(search, origin->place, origin->column))
            add_exposure(
                arena, found,
                (Exposure){ name, label(search, origin->place, origin->column), origin->is_copy });
        else if (upstream)
            EACH (each, *upstream)
                add_exposure(arena, found,
                             (Exposure){ name, each->masked, each->is_copy && origin->is_copy });
    }
    return found;
}

/* The table of the catalog whose masks cover the dataset's rows. */
static const char *stored_as(const Search *search, const Dataset *dataset)
{
    const char *written = dataset->sink ? options_get(dataset->sink->options, "tableName") : NULL;
    if (!written)
        return dataset->full_name;
    g_auto(Error) met_by_the_check = { 0 };
    Names name = session_qualify(search->arena, dataset->flows.items[0]->query.session,
                                 parse_name(search->arena, written, &met_by_the_check), NOWHERE,
                                 &met_by_the_check);
    return names_join(search->arena, name, ".");
}

bool exposures_find(Arena *arena, const Pipeline *pipeline, Exposures *found, Error *err)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(g_str_hash, g_str_equal);
    Search search = { arena, pipeline, reached, arena_string_table(arena), err };
    *found = (Exposures){ 0 };
    EACH (each, pipeline->datasets) {
        const Dataset *table = *each;
        if (!table->provenance)
            continue;
        EACH (column, table->provenance->columns) {
            Exposures *own = reaching(&search, table, column);
            g_hash_table_insert(reached, key_of(&search, table->full_name, column->name), own);
            if (own->len && (table->sink || !table->is_private) &&
                !is_masked(&search, stored_as(&search, table), column->name))
                PUSH_ALL(arena, *found, *own);
        }
    }
    return !err->code;
}
