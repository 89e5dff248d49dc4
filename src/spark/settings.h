/* spark/settings.h: the settings under which Spark computes what we would. */
#pragma once
#include "bind/session.h"

/* Spark cuts files into splits of a size between these two powers of 2, whatever its workers. */
enum { SPLIT_LEAST_BITS = 20, SPLIT_MOST_BITS = 27 };

/* With the session's ANSI mode and time zone, and what it sets to tune Spark. In a fixed order. */
Options spark_settings(Arena *arena, const Session *session);
