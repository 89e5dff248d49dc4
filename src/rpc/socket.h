/* rpc/socket.h: TCP sockets that listen or connect. */
#pragma once
#include "base/error.h"

/* The socket, which the caller closes, or -1. Port 0 takes any that is free. */
[[nodiscard]] int socket_listen(Arena *arena, const char *host, int port, Error *err);
/* Likewise. The error's message is just the reason. */
[[nodiscard]] int socket_connect(Arena *arena, const char *host, int port, int seconds, Error *err);
/* host:port, with an IPv6 address in brackets. */
const char *socket_name(Arena *arena, const char *host, int port);
int socket_port(int socket);
/* The address of the other end of a connection, in digits; "" if it has gone. */
const char *socket_peer(Arena *arena, int socket);
