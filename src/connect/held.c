#include "connect/held.h"

#include "base/json.h"
#include "bind/provenance.h"
#include "connect/client.h"
#include "connect/translate.h"
#include "exec/exec.h"

static const char *key_of(Request *request, const PB(CachedRemoteRelation) * relation)
{
    upb_StringView id = relation ? PB(CachedRemoteRelation_relation_id)(relation) : VIEW("");
    return arena_printf(request->arena, "relation/%s", request_text(request, id));
}

const char *hold_relation(Request *request, Plan *plan)
{
    const char *id = OWN(request->arena, g_uuid_string_random(), g_free);
    request_store(request, arena_printf(request->arena, "relation/%s", id), plan);
    return id;
}

json_object *hold_batch(Client *client, SinkRows *rows)
{
    g_autofree char *id = g_uuid_string_random(), *key = g_strconcat("relation/", id, NULL);
    client_store(client, key, g_steal_pointer(&rows->arena), rows->plan, NULL);
    json_object *batch = json_object_new_object();
    json_set_string(batch, "relation", id);
    json_set_integer(batch, "batch_id", rows->batch_id);
    return batch;
}

Plan *held_relation(Request *request, const PB(CachedRemoteRelation) * relation, Error *err)
{
    Plan *plan = request_stored(request, key_of(request, relation));
    return plan ? plan_rename(request->arena, plan)
                : fail(err, "CONNECT_INVALID_PLAN.DATAFRAME_NOT_FOUND", NOWHERE,
                       "the DataFrame is no longer held by the server");
}

bool run_checkpoint(Request *request, const PB(CheckpointCommand) * command, Error *err)
{
    Plan *rows = translate_and_bind(request, PB(CheckpointCommand_relation)(command), err);
    Plan *plan = rows ? exec_materialize(request->arena, request->session, rows, NULL, err) : NULL;
    if (!plan)
        return false;
    plan->scan->provenance = provenance_trace(request->arena, rows);
    PB(ExecutePlanResponse) *response = request_response(request);
    PB(CheckpointCommandResult) *result =
        PB(ExecutePlanResponse_mutable_checkpoint_command_result)(response, request->messages);
    PB(CachedRemoteRelation) *held =
        PB(CheckpointCommandResult_mutable_relation)(result, request->messages);
    PB(CachedRemoteRelation_set_relation_id)(held, VIEW(hold_relation(request, plan)));
    return request_send(request, response, err);
}

bool release_held(Request *request, const PB(RemoveCachedRemoteRelationCommand) * command)
{
    request_store(request, key_of(request, PB(RemoveCachedRemoteRelationCommand_relation)(command)),
                  NULL);
    return true;
}
