/* bind/raw_text.c: each such column, unless it has a usual name, is a fact of its table. */
#include "bind/raw_text.h"

#include "catalog/facts.h"
#include "catalog/lineage.h"

bool raw_text_columns(Arena *arena, Catalog *catalog, Names table, Names *columns, Error *err)
{
    Facts marks;
    *columns = VEC_OF(arena, Names, "_rescued_data", "_corrupt_record");
    if (!facts_find(arena, catalog, (Fact){ FACT_RAW_TEXT, ENTRY_TABLE, table }, &marks, err))
        return false;
    EACH (mark, marks)
        PUSH(arena, *columns, mark->subject);
    return true;
}

static bool mark_column(Arena *arena, Catalog *catalog, Names table, const char *column, Error *err)
{
    Names known;
    Fact mark = { FACT_RAW_TEXT, ENTRY_TABLE, table, arena_lower(arena, column), .value = "" };
    return raw_text_columns(arena, catalog, table, &known, err) &&
           (names_find(known, column) >= 0 ||
            facts_change(catalog, (Facts){ 0 }, (Facts){ &mark, 1 }, err));
}

typedef struct Source {
    const char *place;
    Names raw_columns;
} Source;
typedef VEC(Source) Sources;

static bool copies_raw_text(Origins origins, Sources sources)
{
    EACH (origin, origins) {
        if (!origin->is_copy)
            continue;
        if (origin->is_raw_text)
            return true;
        EACH (source, sources)
            if (g_str_equal(source->place, origin->place) &&
                names_find(source->raw_columns, origin->column) >= 0)
                return true;
    }
    return false;
}

bool raw_text_mark(Catalog *catalog, const char *target, const Provenance *rows, Error *err)
{
    if (!lineage_is_table(target))
        return true;
    g_autoptr(Arena) arena = arena_new();
    Sources sources = { 0 };
    EACH (read, rows->places) {
        if (!read->place || !lineage_is_table(read->place))
            continue;
        PUSH(arena, sources, (Source){ read->place });
        if (!raw_text_columns(arena, catalog, name_split(arena, read->place),
                              &LAST(sources).raw_columns, err))
            return false;
    }
    EACH (column, rows->columns)
        if (copies_raw_text(column->origins, sources) &&
            !mark_column(arena, catalog, name_split(arena, target), column->name, err))
            return false;
    return true;
}

bool raw_text_rename(Catalog *catalog, Names table, const char *column, const char *to, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Names known;
    return raw_text_columns(arena, catalog, table, &known, err) &&
           (names_find(known, column) < 0 || mark_column(arena, catalog, table, to, err));
}
