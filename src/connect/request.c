/* connect/request.c: reading a call's messages, and running statements for it. */
#include "connect/request.h"

#include "connect/loader.h"

/* Each call of a DataFrame's method nests two deep. */
enum { MOST_MESSAGE_DEPTH = 10000 };

const char *request_text(const Request *request, upb_StringView text)
{
    return arena_strndup(request->arena, text.size ? text.data : "", text.size);
}

const char *request_given(const Request *request, upb_StringView text)
{
    return text.size ? request_text(request, text) : NULL;
}

Names request_names(const Request *request, const upb_StringView *texts, size_t count)
{
    Names names = { 0 };
    for (size_t i = 0; i < count; i++)
        PUSH(request->arena, names, request_text(request, texts[i]));
    return names;
}

void *request_refuse(const char *message, int field, Error *err)
{
    const upb_FieldDef *known = upb_MessageDef_FindFieldByNumber(protocol_message(message), field);
    g_autofree char *what =
        known ? g_strdup_printf("%s (in Spark Connect's %s)", upb_FieldDef_Name(known), message)
              : g_strdup_printf("this kind of %s, which pyspark 4.1 does not have", message);
    return fail_unsupported(err, NOWHERE, what);
}

void *request_decode(Request *request, const upb_MiniTable *table, upb_StringView bytes, Error *err)
{
    upb_Message *message = upb_Message_New(table, request->messages);
    int options = kUpb_DecodeOption_AliasString | upb_DecodeOptions_MaxDepth(MOST_MESSAGE_DEPTH);
    upb_DecodeStatus status =
        upb_Decode(bytes.data, bytes.size, message, table, NULL, options, request->messages);
    if (status == kUpb_DecodeStatus_MaxDepthExceeded)
        return fail(err, "QUERY_TOO_COMPLEX", NOWHERE, "the DataFrame is more than %d calls deep",
                    MOST_MESSAGE_DEPTH / 2);
    if (status != kUpb_DecodeStatus_Ok)
        return fail(err, "CONNECT_INVALID_PLAN.CANNOT_PARSE", NOWHERE, "a message is malformed: %s",
                    upb_DecodeStatus_String(status));
    return message;
}

upb_StringView request_encode(Request *request, const upb_MiniTable *table, const void *message)
{
    char *data;
    size_t size;
    int options = kUpb_EncodeOption_Deterministic | upb_EncodeOptions_MaxDepth(UINT16_MAX);
    if (upb_Encode(message, table, options, request->messages, &data, &size))
        g_error("out of memory");
    return upb_StringView_FromDataAndSize(data, size);
}

Request request_part(Arena *arena, const Request *request)
{
    Request part = *request;
    part.arena = arena;
    part.messages = OWN(arena, upb_Arena_New(), upb_Arena_Free);
    return part;
}

Binder *request_binder(Request *request)
{
    Binder *binder = binder_new(request->arena, request->session);
    binder->tables = request->server->tables;
    binder->files = request->server->files;
    binder->table_functions = request->server->statements.table_functions;
    return binder;
}

Plan *request_analyze(Request *request, const Plan *query, Error *err)
{
    Binder *binder = request_binder(request);
    binder->allow_streams = true;
    return bind_query(binder, query, err);
}

static bool drop_schema([[maybe_unused]] void *data, [[maybe_unused]] const Type *schema,
                        [[maybe_unused]] Error *err)
{
    return true;
}

static bool drop_rows([[maybe_unused]] void *data, [[maybe_unused]] const Batch *batch,
                      [[maybe_unused]] Error *err)
{
    return true;
}

bool request_run(Request *request, const Statement *statement, const ResultSink *sink, Error *err)
{
    static const ResultSink nowhere = { drop_schema, drop_rows };
    if (request->server->pipeline && !loader_allows(statement, err))
        return false;
    return statement_run(request->session, statement, &request->server->statements,
                         sink ? sink : &nowhere, err);
}
