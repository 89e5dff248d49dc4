/* bind/raw_text.h: the columns that hold rescued data or corrupt records, under whatever name.
 * They have the text of fields, whatever masks there are on the columns that it was for. A name
 * stays marked until its table is dropped, since earlier versions can still be read. */
#pragma once
#include "bind/provenance.h"
#include "catalog/catalog.h"

/* Their names, which the table need not have now. */
[[nodiscard]] bool raw_text_columns(Arena *arena, Catalog *catalog, Names table, Names *columns,
                                    Error *err);

/* Both come before the commit, so that the text is never there unmarked. The first marks the
 * columns into which `rows` copy such text; `target` is a place, as catalog/lineage.h has it. */
[[nodiscard]] bool raw_text_mark(Catalog *catalog, const char *target, const Provenance *rows,
                                 Error *err);
[[nodiscard]] bool raw_text_rename(Catalog *catalog, Names table, const char *column,
                                   const char *to, Error *err);
