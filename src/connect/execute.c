/* connect/execute.c: runs a plan for a client, and streams its rows back as Arrow batches.
 * A result is not kept for a client that loses its connection: the execution is interrupted. */
#include "connect/methods.h"

#include "arrow/ipc.h"
#include "base/zone.h"
#include "bind/nullability.h"
#include "connect/translate.h"
#include "connect/types.h"
#include "exec/exec.h"

/* Each response costs the client a call to release it, so they are few and large. */
enum { RESPONSE_BYTES = 4 << 20 };

static void name_response(Request *request, PB(ExecutePlanResponse) * response)
{
    const char *id = OWN(request->arena, g_uuid_string_random(), g_free);
    PB(ExecutePlanResponse_set_operation_id)(response, VIEW(request->operation));
    PB(ExecutePlanResponse_set_response_id)(response, VIEW(id));
}

PB(ExecutePlanResponse) * request_response(Request *request)
{
    PB(ExecutePlanResponse) *response = PB(ExecutePlanResponse_new)(request->messages);
    const Client *client = request->client;
    PB(ExecutePlanResponse_set_session_id)(response, VIEW(client_id(client)));
    PB(ExecutePlanResponse_set_server_side_session_id)(response, VIEW(client_incarnation(client)));
    name_response(request, response);
    return response;
}

bool request_send(Request *request, PB(ExecutePlanResponse) * response, Error *err)
{
    upb_Arena *scratch = upb_Arena_New();
    size_t length;
    const char *bytes = PB(ExecutePlanResponse_serialize_ex)(
        response, upb_EncodeOptions_MaxDepth(UINT16_MAX), scratch, &length);
    bool sent = bytes && rpc_send(request->call, (RpcMessage){ bytes, length });
    upb_Arena_Free(scratch);
    return sent || fail(err, "OPERATION_CANCELED", NOWHERE, "the client has gone");
}

typedef struct Result {
    Request *request;
    const Type *schema;
    IpcEncoder *encoder;
    int64_t rows_sent;
} Result;

static bool send_batch(Result *result, Error *err)
{
    Request *request = result->request;
    PB(ExecutePlanResponse) *response = request_response(request);
    if (!result->rows_sent)
        PB(ExecutePlanResponse_set_schema)(response, type_to_message(request, result->schema));
    PB(ExecutePlanResponse_ArrowBatch) *batch =
        PB(ExecutePlanResponse_mutable_arrow_batch)(response, request->messages);
    int64_t rows = ipc_encoder_rows(result->encoder);
    upb_StringView data;
    data.data = ipc_encoder_finish(result->encoder, &data.size);
    PB(ExecutePlanResponse_ArrowBatch_set_data)(batch, data);
    PB(ExecutePlanResponse_ArrowBatch_set_row_count)(batch, rows);
    PB(ExecutePlanResponse_ArrowBatch_set_start_offset)(batch, result->rows_sent);
    result->rows_sent += rows;
    return request_send(request, response, err);
}

static bool take_rows(void *data, const Batch *batch, Error *err)
{
    Result *result = data;
    return ipc_encoder_add(result->encoder, batch, err) &&
           (ipc_encoder_bytes(result->encoder) < RESPONSE_BYTES || send_batch(result, err));
}

static bool send_rows(Request *request, const PB(Relation) * relation, Error *err)
{
    Plan *plan = translate_and_bind(request, relation, err);
    if (!plan)
        return false;
    request->computing = true;
    Result result = { request, plan_described_schema(request->arena, plan) };
    result.encoder = ipc_encoder_new(request->arena, plan_schema(request->arena, plan),
                                     zone_id(request->session->zone));
    const Scan *scan = plan->kind == PLAN_SCAN && !plan->condition ? plan->scan : NULL;
    bool is_computed = scan && scan->rows && scan->rows->width == plan->outputs.len;
    if (is_computed ? !take_rows(&result, scan->rows, err)
                    : !exec_stream(request->session, plan, take_rows, &result, err))
        return false;
    return (result.rows_sent && !ipc_encoder_rows(result.encoder)) || send_batch(&result, err);
}

/* python/lochan/shortcuts.py releases a complete operation with its next request. */
static void release_named(Request *request, const PB(ExecutePlanRequest) * message)
{
    size_t count;
    const PB(ExecutePlanRequest_RequestOption) *const *options =
        PB(ExecutePlanRequest_request_options)(message, &count);
    for (size_t i = 0; i < count; i++) {
        const google_protobuf_Any *any = PB(ExecutePlanRequest_RequestOption_extension)(options[i]);
        if (any &&
            upb_StringView_IsEqual(google_protobuf_Any_type_url(any), VIEW("lochan/release")))
            client_forget_operation(request->client,
                                    request_text(request, google_protobuf_Any_value(any)));
    }
}

bool execute_plan(Request *request, const void *message, void *response, Error *err)
{
    release_named(request, message);
    const char *id = PB(ExecutePlanRequest_has_operation_id)(message)
                         ? request_text(request, PB(ExecutePlanRequest_operation_id)(message))
                         : OWN(request->arena, g_uuid_string_random(), g_free);
    Names tags = NAMES_OF(request, PB(ExecutePlanRequest_tags), message);
    if (!request_name_operation(request, id, tags, err))
        return false;
    name_response(request, response);
    PB(ExecutePlanResponse_mutable_result_complete)(response, request->messages);

    const PB(Plan) *plan = PB(ExecutePlanRequest_plan)(message);
    int kind = plan ? PB(Plan_op_type_case)(plan) : 0;
    bool done = kind == PB(Plan_op_type_root) ? send_rows(request, PB(Plan_root)(plan), err)
                : kind == PB(Plan_op_type_command)
                    ? run_connect_command(request, PB(Plan_command)(plan), err)
                    : request_refuse("Plan", kind, err) != NULL;
    if (!PB(ExecutePlanRequest_has_operation_id)(message)) /* it will never be asked about */
        client_forget_operation(request->client, id);
    return done;
}

/* Told that its operation is not found, pyspark sends it again. A write that has begun must not
 * be made twice. */
bool reattach_execute(Request *request, const void *message, [[maybe_unused]] void *response,
                      Error *err)
{
    const char *id = request_text(request, PB(ReattachExecuteRequest_operation_id)(message));
    if (!client_knows_operation(request->client, id))
        return fail(err, "INVALID_HANDLE.OPERATION_NOT_FOUND", NOWHERE, "no operation %s", id);
    fail(err, "INVALID_HANDLE.OPERATION_ABANDONED", NOWHERE,
         "the connection was lost while the operation ran");
    return error_hint(err, "If it was a write, DESCRIBE HISTORY tells whether it was made.");
}

bool release_execute(Request *request, const void *message, [[maybe_unused]] void *response,
                     [[maybe_unused]] Error *err)
{
    if (PB(ReleaseExecuteRequest_has_release_all)(message)) {
        const char *id = request_text(request, PB(ReleaseExecuteRequest_operation_id)(message));
        client_interrupt(request->arena, request->client, id, NULL);
        client_forget_operation(request->client, id);
    }
    return true;
}

bool interrupt_operations(Request *request, const void *message, void *response,
                          [[maybe_unused]] Error *err)
{
    const char *id = PB(InterruptRequest_has_operation_id)(message)
                         ? request_text(request, PB(InterruptRequest_operation_id)(message))
                         : NULL;
    const char *tag = PB(InterruptRequest_has_operation_tag)(message)
                          ? request_text(request, PB(InterruptRequest_operation_tag)(message))
                          : NULL;
    Names ids = client_interrupt(request->arena, request->client, id, tag);
    EACH (each, ids)
        PB(InterruptResponse_add_interrupted_ids)(response, VIEW(*each), request->messages);
    return true;
}
