/* rpc/rpc.h: a gRPC server, over HTTP/2. It knows nothing of what messages hold. */
#pragma once
#include "base/error.h"

typedef struct RpcServer RpcServer;
typedef struct RpcCall RpcCall;

typedef enum RpcCode {
    RPC_OK = 0,
    RPC_RESOURCE_EXHAUSTED = 8,
    RPC_INTERNAL = 13,
    RPC_UNAVAILABLE = 14,
    RPC_UNAUTHENTICATED = 16,
} RpcCode;

#define RPC_WRONG_TOKEN                                                                            \
    "the token is missing or wrong. Connect to sc://localhost:PORT/;token=TOKEN, or with "         \
    ";user_id=USER;token=PASSWORD"

typedef struct RpcMessage {
    const char *data;
    size_t length;
} RpcMessage;

typedef struct RpcService {
    const char *token; /* a call without this bearer token is refused before its body is read */
    /* Runs on a thread of its own, once the whole request is there. It must end in rpc_finish. */
    void (*handle)(void *data, RpcCall *call);
    void *data;
    const struct Tls *tls; /* or NULL */
    /* Any other bearer token is then a password, for the handler to check. Until a connection has
     * had a call admitted, such a call's request may be 1 MiB. */
    bool takes_passwords;
} RpcService;

/* Serves until the arena is freed, which drops the connections and waits for the handlers. */
[[nodiscard]] RpcServer *rpc_listen(Arena *arena, const char *host, int port,
                                    const RpcService *service, Error *err);
int rpc_port(const RpcServer *server);

/* Such as "/spark.connect.SparkConnectService/Config". */
const char *rpc_method(const RpcCall *call);
/* NULL if the call has the service's token. */
const char *rpc_password(const RpcCall *call);
/* Of the call's connection. */
int rpc_socket(const RpcCall *call);
/* Says whose password the call has, or with NULL that it is wrong. The connection remembers it. */
void rpc_set_user(RpcCall *call, const char *user);
bool rpc_has_user(RpcCall *call, const char *user);
/* The request's next message; false if there is none. It lasts until the handler returns. */
bool rpc_receive(RpcCall *call, RpcMessage *message);
/* Waits while the client is far behind. False if it has given up the call. */
bool rpc_send(RpcCall *call, RpcMessage message);
/* `details` is a google.rpc.Status, or empty. Keep it and `text` within 2 KiB each. */
void rpc_finish(RpcCall *call, RpcCode code, const char *text, RpcMessage details);

/* Has `cancel` called, on any thread, if the client gives up the call. NULL withdraws it. */
void rpc_on_cancel(RpcCall *call, void (*cancel)(void *data), void *data);
