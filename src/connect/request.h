/* connect/request.h: one call of a Spark Connect client, as its handler sees it.
 * Each call has a thread of its own, and several calls of one client may run at once. */
#pragma once
#include "connect/server.h"
#include "spark/protocol.h"
#include "statement/statement.h"

typedef struct Client Client;

typedef struct Request {
    Arena *arena;        /* freed when the call ends, unless something keeps it */
    upb_Arena *messages; /* for the messages that come and go; freed with `arena` */
    /* The call's own fork of its client's session, which can be interrupted by itself. What a call
     * that succeeds changes in it (settings, current schema, temporary views) becomes the client's,
     * and a temporary view keeps the call's arena for as long as it exists. */
    Session *session;
    const ServerOptions *server;
    Client *client;
    struct Translation *translation;   /* what connect/translate.h remembers; starts as NULL */
    VEC(const struct Udf *) functions; /* the Python functions that have been translated */
    VEC(const struct CachedGroups *) cached_groups; /* that cache.h has met in binding */

    /* The server's own: */
    struct RpcCall *call;
    const char *operation; /* the id of an execution */
    bool computing;        /* its plan was found right, so a failure now is no AnalysisException */
} Request;

/* A copy with a NUL after it. */
const char *request_text(const Request *request, upb_StringView text);
/* The same, but NULL for a field that the client left out. */
const char *request_given(const Request *request, upb_StringView text);
Names request_names(const Request *request, const upb_StringView *texts, size_t count);
/* Of a repeated string field: NAMES_OF(request, PB(ToDF_column_names), message). */
#define NAMES_OF(request, field, message)                                                          \
    ({                                                                                             \
        size_t count_;                                                                             \
        const upb_StringView *texts_ = field(message, &count_);                                    \
        request_names(request, texts_, count_);                                                    \
    })
/* Of a map<string, string> field: OPTIONS_OF(request, PB(WriteOperation_options_next), message).
 * They come sorted by key, since a map has no order. */
#define OPTIONS_OF(request, next, message)                                                         \
    ({                                                                                             \
        Options options_ = { 0 };                                                                  \
        upb_StringView key_, value_;                                                               \
        for (size_t at_ = kUpb_Map_Begin; next(message, &key_, &value_, &at_);)                    \
            options_set((request)->arena, &options_, request_text(request, key_),                  \
                        request_text(request, value_));                                            \
        options_sorted((request)->arena, options_);                                                \
    })

/* Refuses a field of the protocol by its name; `message` is as "Relation" or "Expression.Literal",
 * and a oneof's case is the number of its field. */
void *request_refuse(const char *message, int field, Error *err);

/* Reads a message of the type that `table` describes: &spark__connect__Relation_msg_init. It points
 * into `bytes`, which must last as long as it does. */
[[nodiscard]] void *request_decode(Request *request, const upb_MiniTable *table,
                                   upb_StringView bytes, Error *err);
upb_StringView request_encode(Request *request, const upb_MiniTable *table, const void *message);

/* A binder on the call's session, with the server's hooks. */
Binder *request_binder(Request *request);
/* Binds a query that is not to be run, and so may be a stream. */
[[nodiscard]] Plan *request_analyze(Request *request, const Plan *query, Error *err);
/* Runs a statement on the call's session. With no sink, its rows are dropped. */
[[nodiscard]] bool request_run(Request *request, const Statement *statement, const ResultSink *sink,
                               Error *err);

/* Keeps the call's arena beyond its end. Free `holder` to let go. */
void request_keep(Request *request, Arena *holder);
/* The client's temporary view of that name, or NULL. It lasts as long as the call's arena, also if
 * it is replaced meanwhile, so a plan that is kept may be built on it. */
const TemporaryView *request_pin_view(Request *request, const char *name);

/* What a client keeps from call to call, under a key of the caller's: a held DataFrame, a running
 * stream. The value lives in this call's arena, which is kept until the key is set again or the
 * client goes. NULL removes it. */
void request_store(Request *request, const char *key, void *value);
/* The value, or NULL. It lasts as long as the call's arena. */
void *request_stored(Request *request, const char *key);
/* The keys with a prefix, sorted. */
Names request_stored_keys(Request *request, const char *prefix);

/* Whether the client has interrupted the call or is gone, for a handler that waits. Queries on the
 * call's session stop by themselves. */
bool request_is_cancelled(const Request *request);

/* For one of the many responses of a long call: the call with memory that goes with `arena`. */
Request request_part(Arena *arena, const Request *request);

/* For a command: an empty response to fill in, and sending it. A command may send none. */
PB(ExecutePlanResponse) * request_response(Request *request);
[[nodiscard]] bool request_send(Request *request, PB(ExecutePlanResponse) * response, Error *err);
