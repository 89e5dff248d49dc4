/* connect.c: an input is a byte that picks a method of Spark Connect, and the request's message. It
 * reaches the server as a gRPC call. The linker puts the __wrap_ functions in place of those that
 * would listen on a port. */
#include "fuzz.h"

#include "cli/command.h"
#include "connect/request.h"
#include "pgwire/wire.h"
#include "rpc/connection.h"

#include <unistd.h>
#include <upb/message/copy.h>
#include <upb/reflection/message.h>

enum { FRAME_DATA = 0, FRAME_HEADERS = 1, FRAME_SETTINGS = 4 };
enum { END_STREAM = 1, END_HEADERS = 4, LONGEST_FRAME = 16 << 10 };

static const struct {
    const char *name, *takes;
} methods[] = {
    { "AnalyzePlan", "AnalyzePlanRequest" },
    { "ExecutePlan", "ExecutePlanRequest" },
    { "Config", "ConfigRequest" },
    { "AddArtifacts", "AddArtifactsRequest" },
    { "ArtifactStatus", "ArtifactStatusesRequest" },
    { "Interrupt", "InterruptRequest" },
    { "ReattachExecute", "ReattachExecuteRequest" },
    { "FetchErrorDetails", "FetchErrorDetailsRequest" },
    { "ReleaseExecute", "ReleaseExecuteRequest" },
    { "ReleaseSession", "ReleaseSessionRequest" },
};

static RpcService service;

// NOLINTBEGIN(bugprone-reserved-identifier)
RpcServer *__wrap_rpc_listen(Arena *arena, [[maybe_unused]] const char *host,
                             [[maybe_unused]] int port, const RpcService *given,
                             [[maybe_unused]] Error *err)
{
    service = *given;
    return arena_alloc(arena, 1);
}

int __wrap_rpc_port([[maybe_unused]] const RpcServer *server)
{
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier)

static void put_frame(GString *out, int type, int flags, Bytes body)
{
    put_integer(out, body.length, 3);
    put_integer(out, type, 1);
    put_integer(out, flags, 1);
    put_integer(out, type != FRAME_SETTINGS, 4);
    bytes_append(out, body);
}

/* As an HPACK literal. */
static void put_header(GString *out, const char *name, const char *value)
{
    g_string_append_printf(g_string_append_c(out, 0), "%c%s%c%s", (int)strlen(name), name,
                           (int)strlen(value), value);
}

static Bytes frame_call(Arena *arena, const char *method, Bytes message)
{
    GString *out = arena_string(arena), *headers = arena_string(arena), *body = arena_string(arena);
    put_header(headers, ":method", "POST");
    put_header(headers, ":scheme", "http");
    put_header(headers, ":authority", "localhost");
    put_header(headers, ":path",
               arena_printf(arena, "/spark.connect.SparkConnectService/%s", method));
    put_header(headers, "authorization", "Bearer token");
    put_integer(body, message.length, 5);
    bytes_append(body, message);

    g_string_append(out, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    put_frame(out, FRAME_SETTINGS, 0, (Bytes){ "" });
    put_frame(out, FRAME_HEADERS, END_HEADERS, (Bytes){ headers->str, headers->len });
    for (size_t at = 0; at < body->len; at += LONGEST_FRAME)
        put_frame(out, FRAME_DATA, at + LONGEST_FRAME >= body->len ? END_STREAM : 0,
                  (Bytes){ body->str + at, MIN(body->len - at, LONGEST_FRAME) });
    return (Bytes){ out->str, out->len };
}

static bool has_trailers(Bytes answer)
{
    for (Message frames = { 0, answer.data, bytes_end(answer) }; !frames.malformed;) {
        size_t length = message_integer(&frames, 3);
        int type = message_integer(&frames, 1), flags = message_integer(&frames, 1);
        if (type == FRAME_HEADERS && flags & END_STREAM)
            return true;
        message_bytes(&frames, sizeof(uint32_t) + length);
    }
    return false;
}

static void serve([[maybe_unused]] void *data, int socket)
{
    connection_serve(socket, &service);
    close(socket);
}

void fuzz_connect(Arena *arena, Bytes input, Error *err)
{
    const char *method = methods[fuzz_take_byte(&input) % G_N_ELEMENTS(methods)].name;
    ServerOptions options = { fuzz_session(arena), "token", command_statement_hooks() };
    REQUIRE(server_listen(arena, &options, "127.0.0.1", 0, err));
    peer_converse(&(Peer){ serve, has_trailers }, frame_call(arena, method, input));
}

/* Changed bytes seldom leave a nested message whole, so the rest changes fields. */

typedef struct Part {
    upb_Message *message;
    const upb_MessageDef *type;
} Part;

typedef struct Mutation {
    Arena *arena;
    upb_Arena *messages;
    GRand *random;
    VEC(Part) parts; /* every message in the request */
} Mutation;

static int pick(Mutation *mutation, int count)
{
    return g_rand_int_range(mutation->random, 0, count);
}

static void list_parts(Mutation *mutation, const upb_Message *message, const upb_MessageDef *type)
{
    PUSH(mutation->arena, mutation->parts, (Part){ (upb_Message *)message, type });
    const upb_FieldDef *field;
    upb_MessageValue value;
    for (size_t at = kUpb_Message_Begin;
         upb_Message_Next(message, type, NULL, &field, &value, &at);) {
        const upb_MessageDef *inner = upb_FieldDef_MessageSubDef(field);
        if (!inner || upb_FieldDef_IsMap(field))
            continue;
        if (!upb_FieldDef_IsRepeated(field))
            list_parts(mutation, value.msg_val, inner);
        else
            for (size_t i = 0; i < upb_Array_Size(value.array_val); i++)
                list_parts(mutation, upb_Array_Get(value.array_val, i).msg_val, inner);
    }
}

/* A copy of one of that type from elsewhere in the request, or an empty one. */
static upb_Message *new_message(Mutation *mutation, const upb_MessageDef *type)
{
    const upb_MiniTable *table = upb_MessageDef_MiniTable(type);
    for (int tries = pick(mutation, 3) * mutation->parts.len; tries > 0; tries--) {
        Part part = mutation->parts.items[pick(mutation, mutation->parts.len)];
        if (part.type == type)
            return upb_Message_DeepClone(part.message, table, mutation->messages);
    }
    return upb_Message_New(table, mutation->messages);
}

static upb_MessageValue new_value(Mutation *mutation, const upb_FieldDef *field,
                                  upb_MessageValue old)
{
    enum { GROWTH = 32 };
    static const int64_t numbers[] = { 0,  1,  2,         3,         4,         5,        7,
                                       39, -1, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN };
    if (upb_FieldDef_IsSubMessage(field))
        return (upb_MessageValue){ .msg_val =
                                       new_message(mutation, upb_FieldDef_MessageSubDef(field)) };
    if (upb_FieldDef_CType(field) == kUpb_CType_Bool)
        return (upb_MessageValue){ .bool_val = !old.bool_val };
    if (!upb_FieldDef_IsString(field))
        return (upb_MessageValue){ .int64_val = numbers[pick(mutation, G_N_ELEMENTS(numbers))] };
    size_t size = old.str_val.size;
    char *text = arena_alloc(mutation->arena, size + GROWTH);
    memcpy(text, size ? old.str_val.data : "", size);
    size = LLVMFuzzerMutate((uint8_t *)text, size, size + GROWTH);
    return (upb_MessageValue){ .str_val = { text, size } };
}

static void change_field(Mutation *mutation, upb_Message *message, const upb_FieldDef *field)
{
    if (upb_FieldDef_IsMap(field) || !pick(mutation, 8)) {
        upb_Message_ClearFieldByDef(message, field);
    } else if (!upb_FieldDef_IsRepeated(field)) {
        upb_MessageValue old = upb_Message_GetFieldByDef(message, field);
        upb_Message_SetFieldByDef(message, field, new_value(mutation, field, old),
                                  mutation->messages);
    } else {
        upb_Array *array = upb_Message_Mutable(message, field, mutation->messages).array;
        int count = upb_Array_Size(array), at = pick(mutation, count + 1);
        upb_MessageValue old = { .str_val = { 0 } };
        upb_MessageValue value =
            new_value(mutation, field, at < count ? upb_Array_Get(array, at) : old);
        if (at == count)
            upb_Array_Append(array, value, mutation->messages);
        else if (pick(mutation, 2))
            upb_Array_Set(array, at, value);
        else
            upb_Array_Delete(array, at, 1);
    }
}

size_t mutate_call(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    if (!size)
        return 0;
    g_autoptr(Arena) arena = arena_new();
    Mutation mutation = { arena, OWN(arena, upb_Arena_New(), upb_Arena_Free),
                          OWN(arena, g_rand_new_with_seed(seed), g_rand_free) };
    const upb_MessageDef *type = protocol_message(methods[*data % G_N_ELEMENTS(methods)].takes);
    const upb_MiniTable *table = upb_MessageDef_MiniTable(type);
    upb_Message *request = upb_Message_New(table, mutation.messages);
    if (upb_Decode((const char *)data + 1, size - 1, request, table, NULL, 0, mutation.messages))
        return 0;
    list_parts(&mutation, request, type);
    Part part = mutation.parts.items[pick(&mutation, mutation.parts.len)];
    int fields = upb_MessageDef_FieldCount(part.type);
    if (!fields)
        return 0;
    change_field(&mutation, part.message, upb_MessageDef_Field(part.type, pick(&mutation, fields)));
    char *encoded;
    if (upb_Encode(request, table, 0, mutation.messages, &encoded, &size) || size >= room)
        return 0;
    memcpy(data + 1, encoded, size);
    return size + 1;
}
