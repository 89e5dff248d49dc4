/* spark/client.c: the calls of Spark Connect: sessions, executions and the causes of failures. */
#include "spark/client.h"

#include "arrow/ipc.h"
#include "spark/failure.h"
#include "spark/message.h"
#include "spark/settings.h"

#include <google/rpc/error_details.upb.h>
#include <google/rpc/status.upb.h>

#define METHOD(name) "/spark.connect.SparkConnectService/" name

enum { SECONDS_TO_OPEN = 120, SECONDS_TO_END = 5 };

typedef struct RemoteSession {
    const char *id;
    const char *server_id; /* by which a server that has lost the settings says so */
    const char *settings;  /* as text; NULL once the server has dropped it */
} RemoteSession;

struct SparkClient {
    const SparkAddress *address;
    GMutex lock;  /* over the rest */
    Arena *arena; /* its own */
    VEC(RemoteSession *) sessions;
};

/* One request and its answers. */
typedef struct Exchange {
    Arena *arena;
    upb_Arena *messages;
    const SparkClient *client;
    const Duck *duck; /* or NULL */
    upb_StringView last_answer;
    /* Of an execution: */
    Batch *rows;
    BatchHandler *handle;
    void *data;
    bool has_answered;
    int64_t *written; /* or NULL */
} Exchange;

static Exchange exchange_new(Arena *arena, const SparkClient *client)
{
    return (Exchange){ arena, OWN(arena, upb_Arena_New(), upb_Arena_Free), client };
}

/* A request of that type, with the fields that all have. */
#define REQUEST(exchange, Type, session)                                                           \
    ({                                                                                             \
        const SparkAddress *address_ = (exchange)->client->address;                                \
        PB(Type) *request_ = PB(Type##_new)((exchange)->messages);                                 \
        PB(Type##_set_session_id)(request_, VIEW((session)->id));                                  \
        PB(Type##_set_client_type)(request_, VIEW(address_->agent));                               \
        PB(UserContext_set_user_id)(                                                               \
            PB(Type##_mutable_user_context)(request_, (exchange)->messages),                       \
            VIEW(address_->user));                                                                 \
        request_;                                                                                  \
    })

#define ENCODE(exchange, Type, request)                                                            \
    ({                                                                                             \
        RpcMessage encoded_;                                                                       \
        encoded_.data = PB(Type##_serialize)(request, (exchange)->messages, &encoded_.length);     \
        encoded_;                                                                                  \
    })

#define LAST_ANSWER(exchange, Type)                                                                \
    PB(Type##_parse)((exchange)->last_answer.data, (exchange)->last_answer.size,                   \
                     (exchange)->messages)

static void *fail_answer(Error *err)
{
    return fail(err, "EXECUTION_ERROR", NOWHERE, "the answer is not what Spark Connect gives");
}

static bool keep_answer(void *data, RpcMessage message, [[maybe_unused]] Error *err)
{
    Exchange *exchange = data;
    exchange->last_answer = upb_StringView_FromDataAndSize(
        arena_strndup(exchange->arena, message.data, message.length), message.length);
    return true;
}

static bool is_wanted(void *data, Error *err)
{
    return duck_check_cancelled(((const Exchange *)data)->duck, err);
}

static bool ask(Exchange *exchange, const char *method, RpcMessage message, int seconds, Error *err)
{
    const SparkAddress *address = exchange->client->address;
    RpcRequest request = { method, message, keep_answer, is_wanted, exchange, seconds };
    return rpc_call(&address->target, &request, err) || spark_explain(address, NULL, err);
}

static const char *new_id(Arena *arena)
{
    return OWN(arena, g_uuid_string_random(), g_free);
}

/* Sessions. */

static RemoteSession *session_new(SparkClient *client)
{
    PUSH(client->arena, client->sessions, NEW(client->arena, RemoteSession, new_id(client->arena)));
    return LAST(client->sessions);
}

static bool configure(Exchange *exchange, RemoteSession *session, Options settings, Error *err)
{
    upb_Arena *messages = exchange->messages;
    PB(ConfigRequest) *request = REQUEST(exchange, ConfigRequest, session);
    PB(ConfigRequest_Set) *set = PB(ConfigRequest_Operation_mutable_set)(
        PB(ConfigRequest_mutable_operation)(request, messages), messages);
    EACH (setting, settings) {
        PB(KeyValue) *pair = PB(ConfigRequest_Set_add_pairs)(set, messages);
        PB(KeyValue_set_key)(pair, VIEW(setting->key));
        PB(KeyValue_set_value)(pair, VIEW(setting->value));
    }
    if (!ask(exchange, METHOD("Config"), ENCODE(exchange, ConfigRequest, request), SECONDS_TO_OPEN,
             err))
        return false;
    const PB(ConfigResponse) *response = LAST_ANSWER(exchange, ConfigResponse);
    if (!response)
        return fail_answer(err);
    upb_StringView id = PB(ConfigResponse_server_side_session_id)(response);
    session->server_id = id.size ? arena_strndup(exchange->client->arena, id.data, id.size) : NULL;
    return true;
}

static RemoteSession *find_session(SparkClient *client, Exchange *exchange, const Session *ours,
                                   Error *err)
{
    Options settings = spark_settings(exchange->arena, ours);
    GString *text = arena_string(exchange->arena);
    EACH (setting, settings)
        g_string_append_printf(text, "%s=%s\n", setting->key, setting->value);
    G_MUTEX_AUTO_LOCK(&client->lock, locked);
    EACH (known, client->sessions)
        if (g_strcmp0((*known)->settings, text->str) == 0)
            return *known;
    /* The last is unused if it only asked for the version, or could not be set up. */
    RemoteSession *session = LAST(client->sessions);
    if (session->settings || session->server_id)
        session = session_new(client);
    if (!configure(exchange, session, settings, err))
        return NULL;
    session->settings = arena_strdup(client->arena, text->str);
    return session;
}

/* Nothing depends on it: the server drops an idle session by itself. */
static bool release_session(const SparkClient *client, const RemoteSession *session)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) ignored = { 0 };
    Exchange exchange = exchange_new(arena, client);
    PB(ReleaseSessionRequest) *request = REQUEST(&exchange, ReleaseSessionRequest, session);
    return ask(&exchange, METHOD("ReleaseSession"),
               ENCODE(&exchange, ReleaseSessionRequest, request), SECONDS_TO_END, &ignored);
}

static void release_sessions(const SparkClient *client)
{
    EACH (session, client->sessions)
        if (!release_session(client, *session))
            break;
}

/* Keeps the lock, at which the executions that now fail stop. */
void spark_client_halt(SparkClient *client)
{
    enum { TRIES = 20 };
    for (int i = 0; i < TRIES; i++, g_usleep(G_USEC_PER_SEC / TRIES))
        if (g_mutex_trylock(&client->lock))
            return release_sessions(client);
}

static void client_close(SparkClient *client)
{
    release_sessions(client);
    arena_free(client->arena);
    g_mutex_clear(&client->lock);
}

SparkClient *spark_client_open(Arena *arena, const SparkAddress *address, const char **version,
                               Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    SparkClient *client =
        OWN(arena, NEW(arena, SparkClient, address, .arena = arena_new()), client_close);
    Exchange exchange = exchange_new(scratch, client);
    const RemoteSession *session = session_new(client);
    PB(AnalyzePlanRequest) *request = REQUEST(&exchange, AnalyzePlanRequest, session);
    PB(AnalyzePlanRequest_mutable_spark_version)(request, exchange.messages);
    if (!ask(&exchange, METHOD("AnalyzePlan"), ENCODE(&exchange, AnalyzePlanRequest, request),
             SECONDS_TO_OPEN, err)) {
        client->sessions.len = 0;
        return NULL;
    }
    const PB(AnalyzePlanResponse) *response = LAST_ANSWER(&exchange, AnalyzePlanResponse);
    if (!response || !PB(AnalyzePlanResponse_has_spark_version)(response))
        return fail_answer(err);
    upb_StringView text = PB(AnalyzePlanResponse_SparkVersion_version)(
        PB(AnalyzePlanResponse_spark_version)(response));
    *version = arena_strndup(arena, text.size ? text.data : "", text.size);
    return client;
}

/* Executions. */

static bool is_laid_out_as(const Type *a, const Type *b)
{
    if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
        a->fields.len != b->fields.len)
        return false;
    for (int i = 0; i < a->fields.len; i++)
        if (!is_laid_out_as(a->fields.items[i].type, b->fields.items[i].type))
            return false;
    return !a->element || is_laid_out_as(a->element, b->element);
}

static bool hand_over(Exchange *exchange, const Batch *sent, Error *err)
{
    Batch *rows = exchange->rows;
    for (int i = 0; i < rows->width; i++)
        if (i >= sent->width || !is_laid_out_as(sent->columns[i].type, rows->columns[i].type))
            return fail_answer(err);
    for (int64_t first = 0; first < sent->rows; first += BATCH_ROWS) {
        batch_clear(rows);
        rows->rows = MIN(sent->rows - first, BATCH_ROWS);
        for (int i = 0; i < rows->width; i++)
            for (int64_t row = 0; row < rows->rows; row++)
                column_append_from(&rows->columns[i], &sent->columns[i], first + row);
        if (!exchange->handle(exchange->data, rows, err))
            return false;
    }
    return true;
}

static void note_written(const PB(ExecutePlanResponse) * response, int64_t *written)
{
    size_t count;
    const PB(ExecutePlanResponse_ObservedMetrics) *const *metrics =
        PB(ExecutePlanResponse_observed_metrics)(response, &count);
    const PB(Expression_Literal) *const *values =
        count ? PB(ExecutePlanResponse_ObservedMetrics_values)(metrics[0], &count) : NULL;
    if (count && PB(Expression_Literal_has_long)(values[0]))
        *written = PB(Expression_Literal_long)(values[0]);
}

static bool take_result(void *data, RpcMessage message, Error *err)
{
    Exchange *exchange = data;
    g_autoptr(Arena) arena = arena_new();
    const PB(ExecutePlanResponse) *response = PB(ExecutePlanResponse_parse)(
        message.data, message.length, OWN(arena, upb_Arena_New(), upb_Arena_Free));
    exchange->has_answered = true;
    if (!response)
        return fail_answer(err);
    if (exchange->written)
        note_written(response, exchange->written);
    if (!exchange->handle || !PB(ExecutePlanResponse_has_arrow_batch)(response))
        return true;
    upb_StringView stream =
        PB(ExecutePlanResponse_ArrowBatch_data)(PB(ExecutePlanResponse_arrow_batch)(response));
    const Type *schema;
    const Batch *sent = ipc_decode(arena, stream.data, stream.size, &schema, err);
    return sent && hand_over(exchange, sent, err);
}

static void interrupt(const Exchange *execution, const RemoteSession *session,
                      const char *operation)
{
    g_auto(Error) ignored = { 0 };
    Exchange exchange = exchange_new(execution->arena, execution->client);
    PB(InterruptRequest) *request = REQUEST(&exchange, InterruptRequest, session);
    PB(InterruptRequest_set_interrupt_type)(request,
                                            PB(InterruptRequest_INTERRUPT_TYPE_OPERATION_ID));
    PB(InterruptRequest_set_operation_id)(request, VIEW(operation));
    ask(&exchange, METHOD("Interrupt"), ENCODE(&exchange, InterruptRequest, request),
        SECONDS_TO_END, &ignored);
}

static bool find_error_id(upb_Arena *messages, const GString *details, upb_StringView *id)
{
    const google_rpc_Status *status = google_rpc_Status_parse(details->str, details->len, messages);
    size_t count = 0;
    const google_protobuf_Any *const *items =
        status ? google_rpc_Status_details(status, &count) : NULL;
    if (!count)
        return false;
    upb_StringView bytes = google_protobuf_Any_value(items[0]);
    const google_rpc_ErrorInfo *info = google_rpc_ErrorInfo_parse(bytes.data, bytes.size, messages);
    return info && google_rpc_ErrorInfo_metadata_get(info, VIEW("errorId"), id);
}

/* Spark tells what led to an exception only when it is asked. NULL if nothing did. */
static const char *find_cause(const Exchange *execution, const RemoteSession *session,
                              const GString *details)
{
    g_auto(Error) ignored = { 0 };
    Exchange exchange = exchange_new(execution->arena, execution->client);
    upb_StringView id;
    if (!find_error_id(exchange.messages, details, &id))
        return NULL;
    PB(FetchErrorDetailsRequest) *request = REQUEST(&exchange, FetchErrorDetailsRequest, session);
    PB(FetchErrorDetailsRequest_set_error_id)(request, id);
    if (!ask(&exchange, METHOD("FetchErrorDetails"),
             ENCODE(&exchange, FetchErrorDetailsRequest, request), SECONDS_TO_END, &ignored))
        return NULL;
    const PB(FetchErrorDetailsResponse) *response =
        LAST_ANSWER(&exchange, FetchErrorDetailsResponse);
    size_t count = 0;
    const PB(FetchErrorDetailsResponse_Error) *const *chain =
        response ? PB(FetchErrorDetailsResponse_errors)(response, &count) : NULL;
    if (count < 2)
        return NULL;
    upb_StringView text = PB(FetchErrorDetailsResponse_Error_message)(chain[count - 1]);
    return text.size ? arena_strndup(exchange.arena, text.data, text.size) : NULL;
}

static bool execute_in(Exchange *exchange, const RemoteSession *session, PB(Plan) * plan,
                       Error *err)
{
    const SparkAddress *address = exchange->client->address;
    const char *operation = new_id(exchange->arena);
    PB(ExecutePlanRequest) *request = REQUEST(exchange, ExecutePlanRequest, session);
    PB(ExecutePlanRequest_set_operation_id)(request, VIEW(operation));
    PB(ExecutePlanRequest_set_plan)(request, plan);
    if (session->server_id)
        PB(ExecutePlanRequest_set_client_observed_server_side_session_id)(request,
                                                                          VIEW(session->server_id));
    RpcRequest call = { METHOD("ExecutePlan"),
                        ENCODE(exchange, ExecutePlanRequest, request),
                        take_result,
                        is_wanted,
                        exchange,
                        .details = arena_string(exchange->arena) };
    if (rpc_call(&address->target, &call, err))
        return true;
    if (!error_is(err, RPC_FAILED) && !error_is(err, RPC_NO_CONNECTION))
        interrupt(exchange, session, operation);
    return spark_explain(address, find_cause(exchange, session, call.details), err);
}

/* A server that was restarted, or has dropped an idle session, refuses before it runs anything. */
static bool execute(SparkClient *client, Exchange *exchange, const Session *ours, PB(Plan) * plan,
                    Error *err)
{
    exchange->duck = ours->duck;
    for (bool is_first = true;; is_first = false) {
        RemoteSession *session = find_session(client, exchange, ours, err);
        if (!session)
            return false;
        if (execute_in(exchange, session, plan, err))
            return true;
        G_MUTEX_AUTO_LOCK(&client->lock, locked);
        if (!is_first || exchange->has_answered ||
            !g_str_has_prefix(err->code, "INVALID_HANDLE.SESSION_"))
            return false;
        error_clear(err);
        session->settings = NULL;
    }
}

bool spark_client_stream(SparkClient *client, const Session *session, const SparkQuery *query,
                         const Type *schema, BatchHandler *handle, void *data, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Exchange exchange = exchange_new(arena, client);
    exchange.rows = batch_new(arena, schema);
    exchange.handle = handle;
    exchange.data = data;
    g_debug("%s", query->sql);
    return execute(client, &exchange, session,
                   spark_message(arena, exchange.messages, query, (Names){ 0 }, NULL), err);
}

bool spark_gather(void *all, const Batch *batch, [[maybe_unused]] Error *err)
{
    batch_append_all(all, batch);
    return true;
}

bool spark_client_write(SparkClient *client, const Session *session, const SparkQuery *query,
                        const Type *schema, const SparkOutput *output, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Exchange exchange = exchange_new(arena, client);
    exchange.written = output->written;
    g_debug("%s", query->sql);
    return execute(
        client, &exchange, session,
        spark_message(arena, exchange.messages, query, type_field_names(arena, schema), output),
        err);
}
