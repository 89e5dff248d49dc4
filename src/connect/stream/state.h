/* connect/stream/state.h: what the files behind connect/stream.h share. */
#pragma once
#include "connect/stream.h"

typedef PB(WriteStreamOperationStart) Write;
#define WRITE(field) PB(WriteStreamOperationStart_##field)

/* How the descriptions of two sinks start. */
#define FILE_SINK "FileSink"
#define MEMORY_SINK "MemorySink"

/* Is counted by g_atomic_rc_box, and outlasts its run so that it can be asked about. */
typedef struct Stream {
    Streams *streams;
    Arena *arena;
    Arena *running; /* holds the flow, its checkpoint's lock and its sink, until it ends */
    const char *id, *run_id;
    const char *name; /* or NULL */
    const char *sink; /* in words */
    const char *plan; /* for explain() */
    Trigger trigger;
    Driver *driver;
    struct Duck *duck;
    GThread *thread;
    guint most_progress;

    /* Under the lock of `streams`: */
    GQueue progress;    /* of JSON texts, oldest first */
    int64_t last_start; /* of a batch, or 0 */
    bool in_batch, has_data, ended;
    Error failure;
    bool failure_is_known; /* to the client */
} Stream;

typedef struct StreamEvent {
    int type; /* a StreamingQueryEventType */
    char *json;
} StreamEvent;

struct Streams {
    GMutex lock; /* over the rest */
    GCond changed;
    GPtrArray *all;     /* in the order of their starts */
    Stream *last_ended; /* for awaitAnyTermination, which a failure takes precedence in */
    bool closed;
    bool listening;
    GQueue events; /* that the listeners have yet to get */
};

/* stream.c */

Stream *stream_new(Streams *streams);
void stream_unref(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_unref)
/* Makes it one of the client's queries, and starts its thread. */
[[nodiscard]] bool stream_start(Stream *stream, const Flow *flow, Error *err);
/* Waits for its end. The batch under way has a few seconds to finish. */
void stream_stop(Stream *stream);
/* With the lock: waits for a change, but not beyond a monotonic time. False once that has passed
 * or the call is cancelled. */
bool streams_wait(Streams *streams, const Request *request, int64_t deadline);
/* With the lock: fails as Spark does for a query that has failed. */
[[nodiscard]] bool stream_check(Stream *stream, Error *err);
/* Words a hint that is meant for pipelines for a query. */
void stream_adapt_hint(Error *err);

void stream_event_free(void *event);

/* stream_commands.c */

void stream_identify(const Stream *stream, PB(StreamingQueryInstanceId) * id);

/* stream_progress.c: JSON texts, to be freed with g_free. */

/* For a batch that began at that time and took that long, in microseconds. */
char *progress_of_batch(const Stream *stream, const FlowResult *result, int64_t start,
                        int64_t duration);
char *progress_of_start(const Stream *stream);
char *progress_of_end(const Stream *stream);

/* stream_sinks.c */

/* Sets flow->sink and stream->sink, and refuses what the sink cannot do. */
[[nodiscard]] bool stream_choose_sink(Request *request, const Write *write, Options options,
                                      Stream *stream, Flow *flow, Error *err);
/* Once the flow is known to be right and has a checkpoint: makes its table, view or process. */
[[nodiscard]] bool stream_open_sink(Request *request, const Write *write, const Stream *stream,
                                    const Flow *flow, const Type *schema, Error *err);
