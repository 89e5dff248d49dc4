/* pgwire/sqlstate.h: errors as the protocol reports them. */
#pragma once
#include "base/error.h"

/* An ErrorResponse. `severity` is ERROR, or FATAL before the connection is closed. */
void put_error(GString *out, const char *severity, const Error *err);
void put_warning(GString *out, const char *sqlstate, const char *text);
