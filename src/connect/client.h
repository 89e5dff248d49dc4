/* connect/client.h: what the server keeps for each Spark session, and how calls share it. */
#pragma once
#include "connect/request.h"
#include "rpc/rpc.h"

/* A client, like a call's arena, lasts while anything refers to it. */
Client *client_new(const ServerOptions *server, const char *user, const char *id);
Client *client_ref(Client *client);
void client_unref(Client *client);
/* Stops its streaming queries, interrupts its calls and lets go of what it has stored. */
void client_close(Client *client);

const char *client_id(const Client *client);
/* Differs from that of an earlier session with the same id, whose views and settings are lost. */
const char *client_incarnation(const Client *client);
struct Streams *client_streams(const Client *client);
/* As request_store(), for a value in an arena of its own, which this takes over. It
 * also lasts as long as `holder`, unless that is NULL. */
void client_store(Client *client, const char *key, Arena *arena, void *value, Arena *holder);
/* Microseconds since it last had a call running; 0 while it has a streaming query. */
int64_t client_idle_time(Client *client);

/* A request with no client yet, which is enough to read a message and to refuse it. */
Request *request_new(const ServerOptions *server, RpcCall *call);
/* Makes it one of the client's running calls, with a fork of the client's session. */
void request_join(Request *request, Client *client);
/* Makes what it changed in its session the client's. */
void request_commit(Request *request);
/* After this nothing interrupts its session, which what it has stored may go on using. */
void request_leave(Request *request);
void request_end(Request *request);

/* Names a running call, for interruptions. Fails if the id was used before. */
[[nodiscard]] bool request_name_operation(Request *request, const char *id, Names tags, Error *err);
/* Interrupts the running operations with that id or tag, or all if both are NULL. Their ids. */
Names client_interrupt(Arena *arena, Client *client, const char *id, const char *tag);
/* Whether an operation has begun, and the client has not yet said that it is done with it. */
bool client_knows_operation(Client *client, const char *id);
void client_forget_operation(Client *client, const char *id);
