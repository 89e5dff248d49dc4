/* rpc/listener.c: accepts connections, and gives each a thread. */
#include "rpc/connection.h"

#include "rpc/socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 256, ACCEPT_RETRY_MICROSECONDS = 100000 };

struct RpcServer {
    RpcService service;
    int socket, port;
    GThread *acceptor;
    GThreadPool *readers;
    GMutex lock;
    GSList *sockets; /* of the connections, each an int */
};

static void read_connection(void *item, void *data)
{
    RpcServer *server = data;
    g_autofree int *socket = item;
    setsockopt(*socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    connection_serve(*socket, &server->service);
    G_MUTEX_AUTO_LOCK(&server->lock, locked);
    server->sockets = g_slist_remove(server->sockets, socket);
    close(*socket);
}

static void *accept_connections(void *data)
{
    RpcServer *server = data;
    for (;;) {
        int socket = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC);
        if (socket < 0 && errno == EINVAL) /* it was shut down */
            return NULL;
        if (socket < 0) {
            g_usleep(ACCEPT_RETRY_MICROSECONDS);
            continue;
        }
        G_MUTEX_AUTO_LOCK(&server->lock, locked);
        if (g_slist_length(server->sockets) >= MOST_CONNECTIONS) {
            close(socket);
            continue;
        }
        server->sockets = g_slist_prepend(server->sockets, g_memdup2(&socket, sizeof socket));
        g_thread_pool_push(server->readers, server->sockets->data, NULL);
    }
}

static void stop(RpcServer *server)
{
    shutdown(server->socket, SHUT_RDWR);
    g_thread_join(server->acceptor);
    close(server->socket);
    g_mutex_lock(&server->lock);
    for (const GSList *link = server->sockets; link; link = link->next)
        shutdown(*(int *)link->data, SHUT_RDWR);
    g_mutex_unlock(&server->lock);
    g_thread_pool_free(server->readers, false, true);
}

RpcServer *rpc_listen(Arena *arena, const char *host, int port, const RpcService *service,
                      Error *err)
{
    int listening = socket_listen(arena, host, port, err);
    if (listening < 0)
        return NULL;
    RpcServer *server = NEW(arena, RpcServer, *service, listening, socket_port(listening));
    server->readers = g_thread_pool_new(read_connection, server, -1, false, NULL);
    server->acceptor = g_thread_new("accept", accept_connections, server);
    return OWN(arena, server, stop);
}

int rpc_port(const RpcServer *server)
{
    return server->port;
}
