/* connect/translate/catalog.h: spark.catalog. */
#pragma once
#include "connect/request.h"

/* Does what is asked, and gives a plan of the answer, with the columns that clients expect. */
[[nodiscard]] Plan *translate_catalog(Request *request, const PB(Relation) * relation, Error *err);
