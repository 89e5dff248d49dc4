#include "connect/calls.h"

#include "base/json.h"
#include "bind/access.h"
#include "connect/methods.h"
#include "connect/notebook.h"
#include "connect/stream.h"
#include "connect/stream/batch_function.h"

#define CALL_PREFIX "lochan/"

static const Call *const families[] = {
    notebook_calls, object_calls, pipeline_calls, delta_calls, stream_calls, batch_calls, NULL,
};

static const Call *find_call(const char *url)
{
    if (!g_str_has_prefix(url, CALL_PREFIX))
        return NULL;
    for (const Call *const *family = families; *family; family++)
        for (const Call *call = *family; call->name; call++)
            if (strcmp(call->name, url + strlen(CALL_PREFIX)) == 0)
                return call;
    return NULL;
}

bool run_call(Request *request, const google_protobuf_Any *message, Error *err)
{
    Arena *arena = request->arena;
    const char *url = request_text(request, google_protobuf_Any_type_url(message));
    const Call *call = find_call(url);
    if (!call)
        return fail_unsupported(err, NOWHERE, arena_printf(arena, "the extension %s", url));
    /* Each call of delta.tables is a statement, which is checked as any other. */
    if (!g_str_has_prefix(call->name, "delta.") &&
        !access_require_owner(request->session, "use dbutils, notebooks, pipelines or streams",
                              err))
        return false;
    const char *text = request_text(request, google_protobuf_Any_value(message));
    json_object *arguments = json_parse(arena, text), *answer = NULL;
    if (!json_object_is_type(arguments, json_type_object))
        return fail(err, "CONNECT_INVALID_PLAN.CANNOT_PARSE", NOWHERE, "%s takes an object", url);
    if (call->run(request, arguments, &answer, err))
        return call_answer(request, answer, err);
    json_object_put(answer);
    return false;
}

bool call_answer(const Request *request, json_object *answer, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Request part = request_part(arena, request);
    PB(ExecutePlanResponse) *response = request_response(&part);
    google_protobuf_Any_set_value(
        PB(ExecutePlanResponse_mutable_extension)(response, part.messages),
        VIEW(json_into_text(arena, answer)));
    return request_send(&part, response, err);
}

Options call_options(Arena *arena, const json_object *arguments, const char *key)
{
    Options options = { 0 };
    json_object *object = json_member(arguments, key);
    if (json_object_is_type(object, json_type_object)) {
        json_object_object_foreach (object, name, value)
            options_set(arena, &options, name, json_object_get_string(value) ?: "");
    }
    return options;
}

static void *decode_member(Request *request, json_object *value, const char *key,
                           const upb_MiniTable *table, Error *err)
{
    const char *text = json_string(value, key);
    upb_StringView bytes;
    bytes.data = OWN(request->arena, g_base64_decode(text, &bytes.size), g_free);
    return request_decode(request, table, bytes, err);
}

static void *fail_argument(json_object *value, const char *wanted, Error *err)
{
    return fail(err, "INVALID_ARGUMENT_TYPE", NOWHERE, "a %s is needed, not %.200s", wanted,
                json_plain_text(value));
}

const PB(Relation) * call_relation(Request *request, json_object *value, Error *err)
{
    if (!json_member(value, "$relation"))
        return fail_argument(value, "DataFrame", err);
    return decode_member(request, value, "$relation", &spark__connect__Relation_msg_init, err);
}

const PB(Expression) * call_expression(Request *request, json_object *value, Error *err)
{
    if (!call_is_expression(value))
        return fail_argument(value, "Column", err);
    return decode_member(request, value, "$expression", &spark__connect__Expression_msg_init, err);
}

bool call_is_expression(json_object *value)
{
    return json_member(value, "$expression");
}
