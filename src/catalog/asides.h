/* catalog/asides.h: what each pipeline has set aside. It is kept here, and not with a table, since
 * it must outlast a full refresh and may come before any table. */
#pragma once
#include "catalog/catalog.h"
#include "plan/aside.h"

/* Oldest first. */
[[nodiscard]] bool catalog_read_asides(Arena *arena, Catalog *catalog, PipelineId pipeline,
                                       AsideList *asides, Error *err);
/* In one step. Each replaces any with the same place, line, size and time. */
[[nodiscard]] bool catalog_save_asides(Catalog *catalog, PipelineId pipeline, AsideList asides,
                                       Error *err);
