/* peer.c: sends a request to a server in this process, and reads its answer. */
#include "fuzz.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PATIENCE = 300 * 1000, POLL_MILLISECONDS = 10 };

typedef struct Visit {
    const Peer *peer;
    int socket;
    GAsyncQueue *ended;
} Visit;

static void serve(void *data, [[maybe_unused]] void *unused)
{
    Visit *visit = data;
    visit->peer->serve(visit->peer->data, visit->socket);
    g_async_queue_push(visit->ended, visit);
}

static void exchange(const Peer *peer, int socket, Bytes request)
{
    g_autoptr(GString) answer = g_string_new(NULL);
    for (int64_t end = g_get_monotonic_time() + PATIENCE; g_get_monotonic_time() < end;) {
        ssize_t sent = send(socket, request.data, request.length, MSG_DONTWAIT | MSG_NOSIGNAL);
        request = bytes_between(request.data + MAX(sent, 0), bytes_end(request));
        if (!request.length && !peer->is_answered)
            shutdown(socket, SHUT_WR);
        if (poll(&(struct pollfd){ socket, POLLIN }, 1, POLL_MILLISECONDS) <= 0)
            continue;
        char piece[16 << 10];
        ssize_t got = recv(socket, piece, sizeof piece, 0);
        if (got <= 0)
            return;
        g_string_append_len(answer, piece, got);
        if (peer->is_answered && peer->is_answered((Bytes){ answer->str, answer->len }))
            return;
    }
}

void peer_converse(const Peer *peer, Bytes request)
{
    static GThreadPool *servers;
    static GAsyncQueue *ended;
    if (!servers) {
        servers = g_thread_pool_new(serve, NULL, 1, true, NULL);
        ended = g_async_queue_new();
    }
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    Visit visit = { peer, ends[1], ended };
    g_thread_pool_push(servers, &visit, NULL);
    exchange(peer, ends[0], request);
    close(ends[0]);
    while (!g_async_queue_timeout_pop(ended, POLL_MILLISECONDS * 1000))
        if (peer->interrupt)
            peer->interrupt(peer->data);
}
