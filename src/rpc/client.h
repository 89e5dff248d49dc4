/* rpc/client.h: calls a gRPC server. Each call has a connection of its own, and runs wholly on the
 * calling thread. */
#pragma once
#include "base/names.h"
#include "rpc/rpc.h"

#include <openssl/types.h>

/* The classes of its errors. */
#define RPC_NO_CONNECTION "CONNECTION_FAILED" /* none was made, or it was lost */
#define RPC_NOT_ADMITTED "UNAUTHENTICATED"
#define RPC_FAILED "CALL_FAILED" /* the message is the server's own */

typedef struct RpcTarget {
    const char *host;
    int port;
    SSL_CTX *tls;    /* from tls_trusting(), or NULL */
    Options headers; /* with names in lower case */
} RpcTarget;

typedef struct RpcRequest {
    const char *method;
    RpcMessage message;
    /* Gets each message of the answer, which is valid during the call only. */
    bool (*take)(void *data, RpcMessage message, Error *err);
    /* Or NULL. Is asked several times a second, and may fail the call. */
    bool (*may_go_on)(void *data, Error *err);
    void *data;
    int seconds;      /* that the whole call may take; with 0, as long as the server shows life */
    GString *details; /* or NULL; gets the google.rpc.Status of a failure, if it has one */
} RpcRequest;

[[nodiscard]] bool rpc_call(const RpcTarget *target, const RpcRequest *request, Error *err);
