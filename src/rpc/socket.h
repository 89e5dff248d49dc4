/* rpc/socket.h: a TCP socket that listens. */
#pragma once
#include "base/error.h"

/* The socket, which the caller closes, or -1. Port 0 takes any that is free. */
[[nodiscard]] int socket_listen(Arena *arena, const char *host, int port, Error *err);
int socket_port(int socket);
/* The address of the other end of a connection, in digits; "" if it has gone. */
const char *socket_peer(Arena *arena, int socket);
