/* connect/udf/worker.h: the Python processes that run users' functions, and the frames sent to
 * them. For each interpreter one parent imports the libraries, and forks a worker whenever none is
 * idle. python/lochan/worker/ is the other end. */
#pragma once
#include "bind/kernel.h"
#include "connect/python.h"
#include "duck/duck.h"

typedef struct WorkerPool WorkerPool;
typedef struct Worker Worker;

/* Starts nothing yet. It lasts as long as the program, and does not refer to the interpreter. */
WorkerPool *worker_pool(const Interpreter *interpreter);

/* A worker only ever serves one `owner`, since it keeps what it has imported. A light one starts
 * without waiting for pandas and pyarrow. */
[[nodiscard]] Worker *worker_take(WorkerPool *pool, const char *owner, bool light, Error *err);
/* Keeps a worker that is between tasks for the next. */
void worker_return(Worker *worker);
/* Ends it, whatever it is doing. */
void worker_discard(Worker *worker);

/* A frame is its kind and its length, both of 64 bits, and then that many bytes. */
typedef enum FrameKind {
    FRAME_TASK,  /* what to do, in JSON */
    FRAME_CODE,  /* a pickled function; from a worker, the wish for it */
    FRAME_PART,  /* a part of an input; from a worker, rows of the result */
    FRAME_MORE,  /* ends an input that others may follow; from a worker, the wish for the next */
    FRAME_LAST,  /* ends the last input; from a worker, the task */
    FRAME_ERROR, /* from a worker: the traceback that ends the task */
} FrameKind;

void frame_append(GString *frames, FrameKind kind, const void *data, size_t length);

/* Both give up when `duck` is cancelled. After a failure the worker can only be discarded.
 * `opening`, which may be NULL, goes ahead of the frames without waking the worker twice. */
[[nodiscard]] bool worker_send(Worker *worker, const GString *opening, const GString *frames,
                               const Duck *duck, Error *err);
/* *payload is valid until the next call. */
[[nodiscard]] bool worker_receive(Worker *worker, FrameKind *kind, Bytes *payload, const Duck *duck,
                                  Error *err);
