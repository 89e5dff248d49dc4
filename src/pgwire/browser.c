/* pgwire/browser.c: keeps a sealed DuckDB's definitions, names and plans up to date. */
#include "pgwire/browser.h"

#include "pgwire/callbacks.h"
#include "pgwire/types.h"

/* A plan's size is not known, and its constants may be huge, so the time to make it stands in. */
enum { MOST_PLANS = 32, MOST_PLANNING_MICROSECONDS = 200000 };

typedef struct KeptPlan {
    Premises premises; /* whose arena has all of it */
    const char *sql;
    const DuckPlan *plan;
    int64_t planning_time;
} KeptPlan;

struct Browser {
    Duck *duck;
    GHashTable *defined;
    Census *census; /* or NULL, and then none of its tables is defined */
    GQueue plans;   /* of KeptPlan, the last used first */
    /* Of the query that has it: */
    Asker asker;
    Session *session;
    bool has_plan; /* which is the first of `plans` */
};

static void plan_free(void *data)
{
    arena_free(((KeptPlan *)data)->premises.arena);
}

static void forget_plans(Browser *browser)
{
    g_queue_clear_full(&browser->plans, plan_free);
}

static void browser_close(Browser *browser)
{
    forget_plans(browser);
    g_clear_pointer(&browser->census, census_free);
    g_hash_table_unref(browser->defined);
}

Browser *browser_new(Arena *arena)
{
    return OWN(arena, NEW(arena, Browser, duck_new_sealed(arena), g_hash_table_new(NULL, NULL)),
               browser_close);
}

/* DuckDB would plan them all again, each time that they are run. */
static bool change_schema(Browser *browser, const char *sql, Error *err)
{
    forget_plans(browser);
    return duck_query(browser->duck, sql, NULL, NULL, NULL, err);
}

/* To make them all at once would take longer than most clients browse. */
static bool define(Browser *browser, const Definition *definition, Error *err)
{
    EACH (needed, definition->needs)
        if (!define(browser, *needed, err))
            return false;
    return g_hash_table_contains(browser->defined, definition) ||
           (change_schema(browser, definition->sql, err) &&
            g_hash_table_add(browser->defined, (void *)definition));
}

static bool drop_census_tables(Browser *browser, Error *err)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, browser->defined);
    for (const Definition *each; g_hash_table_iter_next(&entries, (void **)&each, NULL);) {
        if (!g_str_has_prefix(each->name, CENSUS_TABLE))
            continue;
        g_autofree char *sql = g_strconcat("DROP TABLE ", each->name, NULL);
        if (!change_schema(browser, sql, err))
            return false;
        g_hash_table_iter_remove(&entries);
    }
    return true;
}

/* Most changes of the catalog, such as a pipeline's events, leave the names as they were. If they
 * cannot be read, that is told to the query that needs them. */
static bool renew_census(Browser *browser, Error *err)
{
    if (!browser->census || census_is_current(browser->census, browser->session))
        return true;
    g_auto(Error) unread = { 0 };
    Census *fresh = census_take(browser->session, &unread);
    if (!(fresh && census_has_same_rows(fresh, browser->census)) &&
        !drop_census_tables(browser, err)) {
        g_clear_pointer(&fresh, census_free);
        return false;
    }
    census_free(browser->census);
    browser->census = fresh;
    return true;
}

static bool get_ready(Browser *browser, Definitions needs, Error *err)
{
    if (!callbacks_define(browser->duck, &browser->asker, err) || !renew_census(browser, err) ||
        !define(browser, definition_find("standard"), err))
        return false;
    EACH (needed, needs)
        if (!define(browser, *needed, err))
            return false;
    return true;
}

/* Takes it out of the queue. NULL if there is none that still holds. */
static KeptPlan *take_plan(Browser *browser, const char *sql)
{
    for (GList *link = browser->plans.head; link; link = link->next) {
        KeptPlan *kept = link->data;
        if (g_str_equal(kept->sql, sql) &&
            premises_hold(&kept->premises, browser->asker.directory)) {
            g_queue_delete_link(&browser->plans, link);
            return kept;
        }
    }
    return NULL;
}

static void adjust_column(Arena *arena, Field *field)
{
    /* A driver that asks about array types can read arrays of OIDs already, but not others. */
    if (field->type->element && field->type->element->kind == T_LONG)
        field->type = type_array(arena, &pg_oid_type);
    /* PostgreSQL names a column after its function. */
    const char *name = field->name + (*field->name == '"');
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_DIGITS "_");
    if (length && name[length + (name > field->name)] == '(')
        field->name =
            g_str_equal(name, "count_star()") ? "count" : arena_strndup(arena, name, length);
}

static KeptPlan *make_plan(Browser *browser, const char *sql, Error *err)
{
    Arena *arena = arena_new();
    KeptPlan *kept = NEW(arena, KeptPlan, { arena }, arena_strdup(arena, sql));
    browser->asker.premises = &kept->premises;
    int64_t start = g_get_monotonic_time();
    kept->plan = duck_plan(arena, browser->duck, sql, adjust_column, err);
    kept->planning_time = g_get_monotonic_time() - start;
    browser->asker.premises = NULL;
    if (kept->plan)
        return kept;
    plan_free(kept);
    return NULL;
}

/* The first always stays. */
static void trim_plans(GQueue *plans)
{
    int64_t time = 0;
    unsigned kept = 0;
    for (const GList *link = plans->head; link && kept < MOST_PLANS; link = link->next, kept++)
        if ((time += ((const KeptPlan *)link->data)->planning_time) > MOST_PLANNING_MICROSECONDS)
            break;
    while (plans->length > MAX(kept, 1))
        plan_free(g_queue_pop_tail(plans));
}

Duck *browser_begin(Arena *arena, Browser *browser, PgClient *client, Session *session)
{
    browser->asker = (Asker){ client, directory_new(arena, client, session, &browser->census) };
    browser->session = session;
    return duck_fork(arena, browser->duck);
}

const DuckPlan *browser_plan(Browser *browser, Translated query, Error *err)
{
    if (!get_ready(browser, query.needs, err))
        return NULL;
    KeptPlan *kept = query.freezes_time ? NULL : take_plan(browser, query.sql);
    if (!kept && !(kept = make_plan(browser, query.sql, err)))
        return NULL;
    g_queue_push_head(&browser->plans, kept);
    trim_plans(&browser->plans);
    browser->has_plan = true;
    return kept->plan;
}

/* A run that was broken off keeps its memory and its transaction for as long as its plan lasts. */
void browser_end(Browser *browser, bool succeeded)
{
    if (!succeeded && browser->has_plan)
        plan_free(g_queue_pop_head(&browser->plans));
    browser->has_plan = false;
    browser->asker = (Asker){ 0 };
}
