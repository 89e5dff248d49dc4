/* connect/translate/read.h: spark.read, spark.readStream and spark.table. */
#pragma once
#include "connect/request.h"

[[nodiscard]] Plan *translate_read(Request *request, const PB(Read) * read, Error *err);
/* The lines are written to a temporary file here, which lasts as long as the call's arena. */
[[nodiscard]] Plan *translate_parse(Request *request, const PB(Parse) * parse, Error *err);
