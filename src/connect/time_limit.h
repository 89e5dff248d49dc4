/* connect/time_limit.h: stops a call that runs too long. The owner's have no limit, since a
 * session's work may rightly take hours. */
#pragma once
#include "bind/session.h"

typedef struct TimeLimit TimeLimit;

/* From the server's settings; 0 on error. */
int64_t time_limit_seconds(const Session *server, Error *err);

/* NULL for the owner. */
TimeLimit *time_limit_start(const Session *call, int64_t seconds);
/* Frees it. If the call failed because its time was up, *err then says so. */
void time_limit_end(TimeLimit *limit, Error *err);
