/* web/watchdog.h: keeps clients to their time. A thread closes the connections that are too slow,
 * and cancels the queries that run too long or whose client has gone. */
#pragma once
#include "duck/duck.h"

enum {
    MOST_CONNECTIONS = 256,
    PATIENCE_SECONDS = 15,  /* for a request's headers, and for each pause in a transfer */
    SLOWEST_RATE = 8 * 1024 /* bytes a second */
};

typedef struct Watchdog Watchdog;
typedef struct Watch Watch;

/* Free the arena only once every watch has ended. */
Watchdog *watchdog_new(Arena *arena);
int watchdog_connections(Watchdog *watchdog);

/* A new connection, which waits for a request. If there are too many, the one that has waited
 * longest is closed. */
Watch *watch_begin(Watchdog *watchdog, int socket);
void watch_end(Watch *watch);

void watch_await_request(Watch *watch);
/* A transfer begins that is given time for so many bytes; and more time as more arrive. */
void watch_transfer(Watch *watch, int64_t bytes);
void watch_extend(Watch *watch, int64_t bytes);
/* It is the client's turn to wait. */
void watch_pause(Watch *watch);

void watch_query(Watch *watch, Duck *duck, int64_t seconds);
/* Returns whether the query was cancelled for its time. */
bool watch_query_end(Watch *watch);
