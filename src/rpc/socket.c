/* rpc/socket.c: opens a listening socket. */
#include "rpc/socket.h"

#include <netdb.h>
#include <unistd.h>

int socket_listen(Arena *arena, const char *host, int port, Error *err)
{
    struct addrinfo *address, wanted = { .ai_socktype = SOCK_STREAM };
    int fault = getaddrinfo(host, arena_printf(arena, "%d", port), &wanted, &address);
    if (fault) {
        fail(err, "IO_ERROR", NOWHERE, "cannot listen on %s: %s", host, gai_strerror(fault));
        return -1;
    }
    OWN(arena, address, freeaddrinfo);
    int listening = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listening >= 0 &&
        setsockopt(listening, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
        bind(listening, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listening, SOMAXCONN) == 0)
        return listening;
    fail_errno(err, "listen on", arena_printf(arena, "%s:%d", host, port));
    if (listening >= 0)
        close(listening);
    return -1;
}

int socket_port(int socket)
{
    struct sockaddr_in6 address = { 0 }; /* an IPv4 address has its port in the same place */
    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    return ntohs(address.sin6_port);
}

const char *socket_peer(Arena *arena, int socket)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char text[NI_MAXHOST] = "";
    if (getpeername(socket, (struct sockaddr *)&address, &length) == 0)
        getnameinfo((struct sockaddr *)&address, length, text, sizeof text, NULL, 0,
                    NI_NUMERICHOST);
    return arena_strdup(arena, text);
}
