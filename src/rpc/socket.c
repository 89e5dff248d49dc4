#include "rpc/socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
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

int socket_connect(Arena *arena, const char *host, int port, int seconds, Error *err)
{
    struct addrinfo *addresses, wanted = { .ai_socktype = SOCK_STREAM };
    int fault = getaddrinfo(host, arena_printf(arena, "%d", port), &wanted, &addresses);
    if (fault) {
        fail(err, "IO_ERROR", NOWHERE, "%s", gai_strerror(fault));
        return -1;
    }
    OWN(arena, addresses, freeaddrinfo);
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        int made = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct timeval patience = { seconds };
        if (made >= 0 &&
            setsockopt(made, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
            setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) == 0 &&
            connect(made, address->ai_addr, address->ai_addrlen) == 0)
            return made;
        fault = errno == EINPROGRESS ? ETIMEDOUT : errno;
        if (made >= 0)
            close(made);
    }
    fail(err, "IO_ERROR", NOWHERE, "%s", g_strerror(fault));
    return -1;
}

const char *socket_name(Arena *arena, const char *host, int port)
{
    return arena_printf(arena, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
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
