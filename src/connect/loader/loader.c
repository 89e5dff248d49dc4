/* connect/loader/loader.c: starts a pipeline's Python, and tells it which function to call next. */
#include "connect/loader.h"

#include "base/json.h"
#include "connect/held.h"
#include "connect/loader/declarations.h"
#include "duck/duck.h"
#include "pipeline/functions.h"
#include "pipeline/graph.h"
#include "pipeline/publish.h"
#include "pipeline/resolve.h"
#include "pipeline/selection.h"
#include "store/store.h"

#include <signal.h>

static void wait_for_change(Declarations *all)
{
    g_cond_wait(&all->changed, &all->lock);
}

/* A function cannot be interrupted, so cancelling `caller`, which may be NULL, ends Python. */
static bool await_wish(Declarations *all, Wish *wish, const Duck *caller)
{
    enum { CANCEL_CHECK = G_USEC_PER_SEC / 10 };
    g_queue_push_tail(&all->wishes, wish);
    g_cond_broadcast(&all->changed);
    while (!wish->answered && !all->ending.code) {
        if (duck_is_cancelled(caller))
            process_signal(all->process, SIGKILL);
        g_cond_wait_until(&all->changed, &all->lock, g_get_monotonic_time() + CANCEL_CHECK);
    }
    g_queue_remove(&all->wishes, wish);
    if (!wish->answered)
        error_copy(wish->err, &all->ending);
    return !wish->err->code;
}

bool loader_take_batch(void *function, Session *session, SinkRows *rows, Error *err)
{
    Declarations *all = ((QueryFunction *)function)->declarations;
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    return await_wish(all, &(Wish){ function, .err = err, .rows = rows }, session->duck);
}

/* A SnapshotSource's `next`, on the flow's thread. */
static bool next_snapshot(void *data, Arena *arena, const char *after, Snapshot *next, Error *err)
{
    QueryFunction *function = data;
    Declarations *all = function->declarations;
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    bool is_known = !function->first_is_taken && g_strcmp0(after, function->last.version) == 0;
    function->first_is_taken = true;
    if (is_known) {
        *next = function->first;
        return true;
    }
    return await_wish(all, &(Wish){ function, after, arena, next, err }, NULL);
}

/* The calls. Each runs under the lock. */

static void refuse_early_reads(Declarations *all)
{
    Pipeline *pipeline = all->pipeline;
    EACH (name, all->early_reads) {
        const Dataset *dataset = pipeline_find(pipeline, pipeline->session, *name);
        if (!dataset)
            continue;
        g_auto(Error) err = { 0 };
        fail(&err, "PIPELINE_DATASET_READ_EARLY", dataset->definition->span,
             "the rows or columns of `%s` were asked for while the files were being imported, "
             "before the pipeline has refreshed it",
             dataset->shown_name);
        error_hint(&err, "Read it inside the function of a dataset.");
        pipeline_add_fault(pipeline, &err);
    }
}

static void take_declarations(Request *request, json_object *list)
{
    Declarations *all = request->server->pipeline;
    Pipeline *pipeline = all->pipeline;
    request_keep(request, all->calls);
    g_auto(Error) err = { 0 };
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        json_object *declaration = json_object_array_get_idx(list, i);
        if (json_member(declaration, "fault"))
            place_exception(all, json_member(declaration, "fault"), NOWHERE, &err);
        if (err.code || !declare(request, declaration, &err))
            pipeline_add_fault(pipeline, &err);
    }
    refuse_early_reads(all);
    graph_attach(pipeline);
    /* A full refresh changes what columns a table will have. The check reports a bad selection. */
    if (!selection_apply(pipeline, all->selection, &err))
        error_clear(&err);
    all->phase = PHASE_DECLARED;
}

static bool take_result(Request *request, Declarations *all, json_object *result, Error *err)
{
    EACH (each, all->functions) {
        QueryFunction *function = *each;
        if (!function->running || function->id != json_integer(result, "function", -1))
            continue;
        function->running = false;
        if (all->phase != PHASE_LOADED) {
            declared_query_take(request, function, result);
            return true;
        }
        Wish *wish = g_queue_pop_head(&all->wishes);
        all->in_sink = false;
        if (wish->rows && json_member(result, "fault"))
            place_exception(all, json_member(result, "fault"), function->span, wish->err);
        if (!wish->rows &&
            !declared_snapshot_take(wish->arena, request, function, result, wish->next, wish->err))
            place_error(wish->err, function->span);
        wish->answered = true;
        g_cond_broadcast(&all->changed);
        return true;
    }
    return fail(err, "INVALID_ARGUMENT_TYPE", NOWHERE, "no such function was asked for");
}

static json_object *task_for(QueryFunction *function, const char *after)
{
    g_autoptr(Arena) arena = arena_new();
    Options conf = { 0 };
    EACH (settings, function->declarations->settings)
        if (function->flow && settings->table == function->flow->target)
            conf = VEC_COPY(arena, settings->conf);
    EACH (setting, function->conf)
        options_set(arena, &conf, setting->key, setting->value);
    json_object *task = json_object_new_object();
    json_set_integer(task, "function", function->id);
    json_object_object_add(task, "conf", json_of_options(conf));
    json_object_object_add(task, "after", after ? json_tokener_parse(after) : NULL);
    function->running = true;
    return task;
}

static bool find_last_snapshot(Pipeline *pipeline, QueryFunction *function)
{
    Dataset *table = function->flow->target;
    if (!table || !table->flows.len)
        return false;
    function->snapshots->next = next_snapshot;
    function->snapshots->data = function;
    g_auto(Error) err = { 0 };
    if (publish_locate(pipeline, table, &err)) {
        pipeline->checking = true;
        Flow flow = resolve_flow(pipeline->arena, pipeline, function->flow);
        pipeline->checking = false;
        if (cdc_snapshot_last(pipeline->arena, &flow, &function->last, &err))
            return true;
    }
    pipeline_add_fault(pipeline, &err);
    return false;
}

/* For the function whose query is `needed`, or with NULL for any that has not run. */
static json_object *loading_task(Declarations *all, const Query *needed)
{
    EACH (each, all->functions) {
        QueryFunction *function = *each;
        if (!function->query || !function->query->awaited || function->running ||
            (needed && function->query != needed))
            continue;
        if (!function->snapshots || find_last_snapshot(all->pipeline, function))
            return task_for(function, function->last.version);
        function->query->awaited = false;
    }
    return NULL;
}

static json_object *running_task(Declarations *all, Client *client)
{
    bool is_needed = false;
    EACH (function, all->functions)
        is_needed |= (*function)->snapshots || !(*function)->query;
    all->phase = PHASE_LOADED;
    g_cond_broadcast(&all->changed);
    while (is_needed && !all->wishes.length && !all->ending.code)
        wait_for_change(all);
    const Wish *wish = all->ending.code ? NULL : g_queue_peek_head(&all->wishes);
    json_object *task = wish ? task_for(wish->function, wish->after) : NULL;
    if (wish && wish->rows) {
        json_object_object_add(task, "batch", hold_batch(client, wish->rows));
        all->in_sink = true;
    }
    return task;
}

static Declarations *declarations_of(const Request *request, Error *err)
{
    return request->server->pipeline ?: request->server->paused
               ?: fail_unsupported(err, NOWHERE, "declaring datasets outside a pipeline's run");
}

static bool give_sources(Request *request, [[maybe_unused]] json_object *arguments,
                         json_object **answer, Error *err)
{
    const Declarations *all = declarations_of(request, err);
    return all && json_object_deep_copy(all->sources, answer, NULL) == 0;
}

/* Takes `declarations` or a function's `result`. Answers with the function to call, if any: the
 * next, or with `within`, one that is needed by a function that is running. */
static bool give_task(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    Declarations *all = declarations_of(request, err);
    if (!all)
        return false;
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    json_object *declarations = json_member(arguments, "declarations");
    if (all->ending.code)
        return true;
    if (all->phase == PHASE_IMPORTING && json_object_is_type(declarations, json_type_array))
        take_declarations(request, declarations);
    if (json_member(arguments, "result") &&
        !take_result(request, all, json_member(arguments, "result"), err))
        return false;
    const Query *needed = g_steal_pointer(&all->needed);
    if (json_boolean(arguments, "within"))
        *answer = needed ? loading_task(all, needed) : NULL;
    else if (all->phase != PHASE_IMPORTING)
        *answer = loading_task(all, NULL) ?: running_task(all, request->client);
    return true;
}

const Call pipeline_calls[] = {
    { "pipeline.sources", give_sources },
    { "pipeline.task", give_task },
    { 0 },
};

const ServerOptions *loader_options(const ServerOptions *server)
{
    return server->pipeline && server->pipeline->in_sink ? &server->pipeline->plain : server;
}

bool loader_allows(const Statement *statement, Error *err)
{
    switch (statement->kind) {
    case STATEMENT_QUERY:
    case STATEMENT_SET:
    case STATEMENT_RESET:
    case STATEMENT_USE:
    case STATEMENT_SHOW:
    case STATEMENT_SHOW_CREATE:
    case STATEMENT_SHOW_DROPPED:
    case STATEMENT_DESCRIBE:
    case STATEMENT_DESCRIBE_QUERY:
        return true;
    default:
        fail(err, "UNSUPPORTED_PIPELINE_SPARK_SQL_COMMAND", NOWHERE,
             "a pipeline's Python cannot write or change anything by itself");
        return error_hint(err, "Return a DataFrame from a dataset's function, or run this with "
                               "`lochan exec`.");
    }
}

void loader_note(const Request *request, const char *name, const char *text)
{
    Declarations *all = request->server->pipeline;
    if (!all)
        return;
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    Arena *arena = all->pipeline->arena;
    if (all->phase != PHASE_LOADED && !all->ending.code)
        PUSH(arena, all->notes, (Option){ arena_strdup(arena, name), arena_strdup(arena, text) });
}

/* The process. */

static void *watch(void *data)
{
    Declarations *all = data;
    g_auto(Error) ending = { 0 };
    int status;
    if (python_wait(all->process, &status, &ending))
        fail(&ending, "PYTHON_PROCESS_DIED", NOWHERE, "Python ended early, with status %d", status);
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    EACH (function, all->functions)
        if ((*function)->running)
            error_locate(&ending, (*function)->span);
    error_move(&all->ending, &ending);
    g_cond_broadcast(&all->changed);
    return NULL;
}

static void stop_watching(Declarations *all)
{
    process_signal(all->process, SIGKILL);
    g_thread_join(all->watcher);
}

/* The project's root, and the folders of its files. */
static Names import_paths(Arena *arena, const Declarations *all)
{
    Names paths = VEC_OF(arena, Names, all->pipeline->spec->root_path);
    json_object_object_foreach (all->sources, file, cells) {
        (void)cells;
        if (names_find(paths, store_parent(arena, file)) < 0)
            PUSH(arena, paths, store_parent(arena, file));
    }
    return paths;
}

static bool start(Declarations *all, Interpreter *interpreter, Error *err)
{
    Pipeline *pipeline = all->pipeline;

    Arena *arena = pipeline->arena;
    options_set(arena, &interpreter->environment, "LOCHAN_PROJECT_PATH",
                names_join(arena, import_paths(arena, all), "\n"));
    Session *session = session_fork(arena, pipeline->session);
    session->listings = NULL;
    const ServerOptions *options =
        NEW(arena, ServerOptions, session, .statements = { pipeline_own_table_functions(pipeline) },
            .tables = { declared_table_find, all }, .files = resolve_whole_files(pipeline),
            .interpreter = interpreter, .pipeline = all);
    Server *server = server_listen_privately(arena, options, err);
    if (!server)
        return false;
    all->plain =
        (ServerOptions){ session, .statements = { pipeline_table_functions() },
                         .interpreter = interpreter, .url = server_url(server), .paused = all };
    /* With a fixed seed, code that walks a set of names makes the same plan in every run. */
    PythonCommand command = { "lochan.pipelines.runner",
                              .environment =
                                  VEC_OF(arena, Options, { "SPARK_REMOTE", server_url(server) },
                                         { "PYTHONHASHSEED", g_getenv("PYTHONHASHSEED") ?: "0" }) };
    if (!(all->process = python_start(arena, interpreter, &command, err)))
        return false;
    all->watcher = g_thread_new("python", watch, all);
    OWN(arena, all, stop_watching);
    return true;
}

/* Nothing has been written yet, so a signal that a run would handle may just end the program. */
static sigset_t allow_signals(void)
{
    sigset_t none, before;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, &before);
    return before;
}

static bool wait_until_loaded(Declarations *all, Error *err)
{
    sigset_t blocked = allow_signals();
    G_MUTEX_AUTO_LOCK(&all->lock, locked);
    while (all->phase != PHASE_LOADED && !all->ending.code)
        wait_for_change(all);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    if (all->phase != PHASE_LOADED)
        error_copy(err, &all->ending);
    /* What previews opened may be out of date by the time that the update has its lock. */
    EACH (dataset, all->pipeline->datasets)
        (*dataset)->snapshot = NULL;
    return all->phase == PHASE_LOADED;
}

static void release_declarations(Declarations *all)
{
    error_clear(&all->ending);
    g_cond_clear(&all->changed);
    g_mutex_clear(&all->lock);
}

bool load_python(Pipeline *pipeline, const Selection *selection, Error *err)
{
    Arena *arena = pipeline->arena;
    Declarations *all =
        OWN(arena, NEW(arena, Declarations, pipeline, selection), release_declarations);
    all->calls = arena_child(arena);
    g_mutex_init(&all->lock);
    g_cond_init(&all->changed);
    Names dependencies = sources_read(all);
    if (!json_object_object_length(all->sources)) {
        graph_attach(pipeline);
        return true;
    }
    sigset_t blocked = allow_signals();
    Interpreter *interpreter = interpreter_find(arena, dependencies, err);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    g_mutex_lock(&all->lock);
    bool started = interpreter && start(all, interpreter, err);
    g_mutex_unlock(&all->lock);
    if (started)
        server_warm_up(pipeline->session);
    return started && wait_until_loaded(all, err);
}
