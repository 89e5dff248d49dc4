/* catalog/facts.c: the rows of the table `facts`. */
#include "catalog/facts.h"

#include "catalog/entries.h"

static const char *const kind_names[] = { "owner", "grant", "policy", "tag", RAW_TEXT_FACT };

/* Runs `action`, which names the table, on the facts that are like the pattern. */
static bool run_on_matches(Arena *arena, Catalog *catalog, const char *action, Fact pattern,
                           const char *order, Rows *rows, Error *err)
{
    const char *sql = arena_printf(arena, "%s WHERE kind = ?1%s%s%s%s", action,
                                   pattern.object.len ? " AND object = ?2 AND family = ?3" : "",
                                   pattern.subject ? " AND subject = ?4" : "",
                                   pattern.key ? " AND key = ?5" : "", order);
    return database_run(arena, catalog, sql,
                        PARAMETERS(kind_names[pattern.kind], name_path(arena, pattern.object),
                                   catalog_kind_name(catalog_family(pattern.family)),
                                   pattern.subject, pattern.key),
                        rows, err);
}

bool facts_find(Arena *arena, Catalog *catalog, Fact pattern, Facts *found, Error *err)
{
    Rows rows = { 0 };
    *found = (Facts){ 0 };
    if (!run_on_matches(arena, catalog, "SELECT family, object, subject, key, value FROM facts",
                        pattern, pattern.object.len ? " ORDER BY subject, key" : "", &rows, err))
        return false;
    EACH (each, rows) {
        const char **row = *each;
        PUSH(arena, *found,
             (Fact){ pattern.kind, kind_named(row[0]), path_name(arena, row[1]), row[2], row[3],
                     row[4] });
    }
    return true;
}

bool facts_add(Arena *arena, Catalog *catalog, Fact fact, Error *err)
{
    return database_run(
        NULL, catalog, "REPLACE INTO facts VALUES (?, ?, ?, ?, ?, ?)",
        PARAMETERS(name_path(arena, fact.object), catalog_kind_name(catalog_family(fact.family)),
                   kind_names[fact.kind], fact.subject ?: "", fact.key ?: "", fact.value),
        NULL, err);
}

bool facts_change(Catalog *catalog, Facts patterns, Facts added, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (!database_begin(catalog, err))
        return false;
    bool done = true;
    EACH (pattern, patterns)
        done = done && run_on_matches(arena, catalog, "DELETE FROM facts", *pattern, "", NULL, err);
    EACH (fact, added)
        done = done && facts_add(arena, catalog, *fact, err);
    return database_end(catalog, done, err);
}
