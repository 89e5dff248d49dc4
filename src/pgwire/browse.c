/* pgwire/browse.c: takes a query of pg_catalog to a browser, for its columns and for its rows. */
#include "pgwire/browse.h"

#include "pgwire/browser.h"

enum { BROWSER_COUNT = 4, WAIT_MICROSECONDS = 20000, MOST_ROWS = 1000000 };

struct Browsers {
    GAsyncQueue *idle;
};

Browsers *browsers_new(Arena *arena)
{
    GAsyncQueue *idle = OWN(arena, g_async_queue_new(), g_async_queue_unref);
    for (int i = 0; i < BROWSER_COUNT; i++)
        g_async_queue_push(idle, browser_new(arena));
    return NEW(arena, Browsers, idle);
}

typedef struct Browsing {
    Arena *arena;
    PgClient *client;
    Session *session;
    Translated query;
    const Type *schema;
    Batch *rows;
} Browsing;

typedef bool Work(Browsing *browsing, const DuckPlan *plan, Duck *duck, Error *err);

static bool describe(Browsing *browsing, const DuckPlan *plan, [[maybe_unused]] Duck *duck,
                     [[maybe_unused]] Error *err)
{
    browsing->schema = type_copy(browsing->arena, duck_plan_schema(plan));
    return true;
}

static bool keep_rows(void *data, const Batch *batch, Error *err)
{
    Batch *rows = data;
    batch_append_all(rows, batch);
    return rows->rows <= MOST_ROWS || fail(err, "QUERY_TOO_COMPLEX", NOWHERE,
                                           "a query of pg_catalog can give %d rows", MOST_ROWS);
}

/* All at once, so that a slow client does not keep the browser. */
static bool collect(Browsing *browsing, const DuckPlan *plan, Duck *duck, Error *err)
{
    browsing->rows = batch_new(browsing->arena, browsing->schema);
    return duck_plan_run(duck, plan, browsing->schema, keep_rows, browsing->rows, err);
}

static bool with_browser(Browsing *browsing, Work *work, Error *err)
{
    PgClient *client = browsing->client;
    GAsyncQueue *idle = client->endpoint->browsers->idle;
    Browser *browser;
    while (!(browser = g_async_queue_timeout_pop(idle, WAIT_MICROSECONDS)))
        if (!duck_check_cancelled(browsing->session->duck, err))
            return false;
    Duck *duck = browser_begin(browsing->arena, browser, client, browsing->session);
    Duck *outer = pg_client_watch(client, duck);
    const DuckPlan *plan = browser_plan(browser, browsing->query, err);
    bool done = plan && work(browsing, plan, duck, err);
    pg_client_watch(client, outer);
    browser_end(browser, done);
    g_async_queue_push_front(idle, browser);
    return done;
}

static bool classify(Error *err)
{
    static const Option classes[] = {
        { "Parser Error", "PARSE_SYNTAX_ERROR" },
        { "Function with name", "UNRESOLVED_ROUTINE" },
        { "No function matches", "UNRESOLVED_ROUTINE" },
        { "Table with name", "TABLE_OR_VIEW_NOT_FOUND" },
        { "Referenced column", "UNRESOLVED_COLUMN" },
        { "does not have a column", "UNRESOLVED_COLUMN" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(classes) && error_is(err, "EXECUTION_ERROR"); i++)
        if (strstr(err->message, classes[i].key))
            g_set_str(&err->code, classes[i].value);
    return false;
}

bool browse_run(PgClient *client, Session *session, const char *text, Exprs parameters,
                const ResultSink *sink, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Browsing browsing = { arena, client, session };
    return (translate_catalog_query(arena, text, parameters, &browsing.query, err) &&
            with_browser(&browsing, describe, err) &&
            sink->begin(sink->data, browsing.schema, err) &&
            with_browser(&browsing, collect, err) && sink->rows(sink->data, browsing.rows, err)) ||
           classify(err);
}
