/* bind/lineage.h: keeps the provenance of what was written as the catalog's lineage.
 * The rows are written whatever becomes of this, so a failure is only a notice. */
#pragma once
#include "bind/binder.h"
#include "bind/provenance.h"
#include "catalog/lineage.h"

void lineage_record(const Session *session, const LineageWrite *write, const Provenance *rows);

/* For a statement. `replaces` says that these are now all of the target's rows. */
void lineage_record_statement(const Session *session, const char *target, bool replaces,
                              const Provenance *rows);

/* For a view that is in the catalog. Unless it has `changed`, lineage that it has is kept. */
void lineage_record_view(const Session *session, Names view, bool changed);

/* The place that a writer to Kafka with these options writes to; NULL if each row names its own. */
const char *lineage_topic(Arena *arena, Options options);
