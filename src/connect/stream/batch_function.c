#include "connect/stream/batch_function.h"

#include "base/json.h"
#include "connect/client.h"
#include "connect/held.h"
#include "duck/duck.h"

#include <signal.h>

enum { CANCEL_CHECK = G_USEC_PER_SEC / 10 };

/* Is counted by g_atomic_rc_box, since calls may outlast the query. */
typedef struct BatchFunction {
    Client *client;
    char *run_id;
    json_object *code; /* of a pickled function */
    Process *process;
    GThread *watcher;
    bool closed;
    Error gone; /* why no process follows any more */

    /* The batch that it has: */
    enum { BATCH_NONE, BATCH_OFFERED, BATCH_SENT, BATCH_DONE } phase;
    json_object *offer;
    const struct KeptRows *rows;
    bool has_turn;
    Error fault;
} BatchFunction;

static struct {
    GMutex lock; /* over the list and all that is in it */
    GCond changed;
    GSList *list;
} functions;

/* With the lock. False if `duck` is cancelled. */
static bool await_change(const Duck *duck, Error *err)
{
    g_cond_wait_until(&functions.changed, &functions.lock, g_get_monotonic_time() + CANCEL_CHECK);
    return duck_check_cancelled(duck, err);
}

static void clear_function(void *data)
{
    BatchFunction *function = data;
    g_free(function->run_id);
    json_object_put(function->code);
    error_clear(&function->gone);
    error_clear(&function->fault);
}

static void release_function(void *function)
{
    g_atomic_rc_box_release_full(function, clear_function);
}

static void close_function(BatchFunction *function)
{
    G_MUTEX_AUTO_LOCK(&functions.lock, locked);
    functions.list = g_slist_remove(functions.list, function);
    function->closed = true;
    g_cond_broadcast(&functions.changed);
    release_function(function);
}

static bool hand_over(void *data, Session *session, SinkRows *rows, Error *err)
{
    BatchFunction *function = data;
    const struct KeptRows *kept = rows->plan->scan->kept;
    json_object *offer = hold_batch(function->client, rows);
    G_MUTEX_AUTO_LOCK(&functions.lock, locked);
    function->offer = offer;
    function->rows = kept;
    function->phase = BATCH_OFFERED;
    g_cond_broadcast(&functions.changed);
    while (function->phase != BATCH_DONE && !function->gone.code &&
           await_change(session->duck, err))
        continue;
    if (function->fault.code)
        error_move(err, &function->fault);
    else if (function->phase != BATCH_DONE && !err->code)
        error_copy(err, &function->gone);
    g_clear_pointer(&function->offer, json_object_put);
    function->rows = NULL;
    function->has_turn = false;
    function->phase = BATCH_NONE;
    g_cond_broadcast(&functions.changed);
    return !err->code;
}

SinkCallback batch_function_new(Arena *arena, Client *client, const char *run_id)
{
    BatchFunction *function = g_atomic_rc_box_new(BatchFunction);
    *function = (BatchFunction){ client, g_strdup(run_id) };
    G_MUTEX_AUTO_LOCK(&functions.lock, locked);
    functions.list = g_slist_prepend(functions.list, function);
    return (SinkCallback){ hand_over, OWN(arena, function, close_function) };
}

static void note_gone(BatchFunction *function, const char *why)
{
    G_MUTEX_AUTO_LOCK(&functions.lock, locked);
    fail(&function->gone, "PYTHON_PROCESS_DIED", NOWHERE,
         "the Python process of the query's function is gone: %s", why);
    g_cond_broadcast(&functions.changed);
}

static void *watch_process(void *data)
{
    BatchFunction *function = data;
    g_auto(Error) err = { 0 };
    int status;
    if (python_wait(function->process, &status, &err))
        fail(&err, "PYTHON_PROCESS_DIED", NOWHERE, "it ended with status %d", status);
    note_gone(function, err.message);
    return NULL;
}

static void end_process(BatchFunction *function)
{
    process_signal(function->process, SIGKILL);
    g_thread_join(function->watcher);
}

bool batch_function_start(Arena *arena, const Request *request, SinkCallback callback,
                          const PB(PythonUDF) * sent, bool by_row, Error *err)
{
    BatchFunction *function = callback.data;
    upb_StringView pickle = PB(PythonUDF_command)(sent);
    g_autofree char *text = g_base64_encode((const guchar *)pickle.data, pickle.size);
    function->code = json_object_new_object();
    json_set_string(function->code, "pickle", text);
    json_set_string(function->code, "python",
                    request_text(request, PB(PythonUDF_python_ver)(sent)));
    json_set_boolean(function->code, "by_row", by_row);
    const char *url =
        arena_printf(arena, "%s;session_id=%s", request->server->url, client_id(request->client));
    PythonCommand command = { "lochan.stream_worker", VEC_OF(arena, Names, function->run_id),
                              VEC_OF(arena, Options, { "SPARK_REMOTE", url }) };
    const Interpreter *interpreter =
        request->server->interpreter ?: interpreter_find(arena, (Names){ 0 }, err);
    if (!interpreter || !(function->process = python_start(arena, interpreter, &command, err)))
        return false;
    function->watcher = g_thread_new("python", watch_process, function);
    OWN(arena, function, end_process);
    return true;
}

static BatchFunction *reader_of(const Request *request, Scans scans)
{
    for (const GSList *link = functions.list; link; link = link->next) {
        BatchFunction *function = link->data;
        EACH (scan, scans)
            if (function->client == request->client && function->rows &&
                function->rows == (*scan)->kept)
                return function;
    }
    return NULL;
}

static bool is_anothers_turn(const BatchFunction *function)
{
    for (const GSList *link = functions.list; link; link = link->next) {
        const BatchFunction *other = link->data;
        if (other != function && other->client == function->client && other->has_turn)
            return true;
    }
    return false;
}

bool batch_function_take_turn(const Request *request, const Plan *rows, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Scans scans = plan_scans(arena, rows);
    G_MUTEX_AUTO_LOCK(&functions.lock, locked);
    BatchFunction *function;
    while ((function = reader_of(request, scans)) && is_anothers_turn(function))
        if (!await_change(request->session->duck, err))
            return false;
    if (function)
        function->has_turn = true;
    return true;
}

/* The calls. Each names its query's `run`, and does nothing if that has ended. */

static BatchFunction *find_function(Request *request, json_object *arguments)
{
    G_MUTEX_AUTO_LOCK(&functions.lock, locked);
    for (const GSList *link = functions.list; link; link = link->next) {
        BatchFunction *function = link->data;
        if (function->client == request->client &&
            g_strcmp0(function->run_id, json_string(arguments, "run")) == 0)
            return OWN(request->arena, g_atomic_rc_box_acquire(function), release_function);
    }
    return NULL;
}

static bool give_code(Request *request, json_object *arguments, json_object **answer,
                      [[maybe_unused]] Error *err)
{
    BatchFunction *function = find_function(request, arguments);
    G_MUTEX_AUTO_LOCK(&functions.lock, locked);
    *answer = function ? g_steal_pointer(&function->code) : NULL;
    return true;
}

static json_object *next_offer(const Request *request, BatchFunction *function, Error *err)
{
    G_MUTEX_AUTO_LOCK(&functions.lock, locked);
    while (function->phase != BATCH_OFFERED)
        if (function->closed || !await_change(request->session->duck, err))
            return NULL;
    function->phase = BATCH_SENT;
    return g_steal_pointer(&function->offer);
}

static bool follow_batches(Request *request, json_object *arguments,
                           [[maybe_unused]] json_object **answer, Error *err)
{
    BatchFunction *function = find_function(request, arguments);
    for (json_object *offer; function && (offer = next_offer(request, function, err));)
        if (!call_answer(request, offer, err))
            break;
    if (err->code)
        note_gone(function, "it has ended or was interrupted");
    return !err->code;
}

static bool take_outcome(Request *request, json_object *arguments,
                         [[maybe_unused]] json_object **answer, [[maybe_unused]] Error *err)
{
    BatchFunction *function = find_function(request, arguments);
    const char *fault = json_string(arguments, "fault");
    G_MUTEX_AUTO_LOCK(&functions.lock, locked);
    if (!function || function->phase != BATCH_SENT)
        return true;
    if (fault)
        fail(&function->fault,
             json_boolean(arguments, "by_row") ? "FOREACH_USER_FUNCTION_ERROR"
                                               : "FOREACH_BATCH_USER_FUNCTION_ERROR",
             NOWHERE, "the query's function failed:\n%s", fault);
    function->phase = BATCH_DONE;
    g_cond_broadcast(&functions.changed);
    return true;
}

const Call batch_calls[] = {
    { "batches.code", give_code },
    { "batches.follow", follow_batches },
    { "batches.done", take_outcome },
    { 0 },
};
