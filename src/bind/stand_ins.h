/* bind/stand_ins.h: lets a test or a diff decide what a session's queries find in their inputs.
 * Several threads may call the functions. */
#pragma once
#include "bind/binder.h"

struct KafkaSource;

typedef struct StandIns {
    void *data;
    /* Before files are opened. It may write them, or change the request. */
    bool (*files)(void *data, Arena *arena, struct FileRequest *request, Error *err);
    /* It may change the source, or set *rows to a bound plan that takes its place. */
    bool (*kafka)(void *data, Binder *binder, struct KafkaSource *source, Plan **rows, Error *err);
    /* It may give the scan another version of its table. */
    bool (*table)(void *data, Arena *arena, Scan *scan, Error *err);
    int64_t now; /* current_timestamp() in microseconds, or 0 for the clock's */
} StandIns;
