#include "bind/column_index.h"

struct ColumnIndex {
    GHashTable *by_name; /* to Attributes */
};

static guint hash_name(const void *name)
{
    guint hash = 0;
    for (const char *at = name; *at; at = g_utf8_next_char(at))
        hash = hash * 33 + g_unichar_tolower(g_utf8_get_char(at));
    return hash;
}

static gboolean equal_names(const void *a, const void *b)
{
    return name_equal(a, b);
}

const ColumnIndex *column_index_new(Arena *arena, Attributes columns)
{
    GHashTable *by_name = OWN(arena, g_hash_table_new(hash_name, equal_names), g_hash_table_unref);
    EACH (column, columns) {
        Attributes *namesakes = g_hash_table_lookup(by_name, (*column)->name);
        if (namesakes)
            PUSH(arena, *namesakes, *column);
        else
            g_hash_table_insert(by_name, (char *)(*column)->name,
                                NEW(arena, Attributes, column, 1));
    }
    return NEW(arena, ColumnIndex, by_name);
}

Attributes column_index_find(const ColumnIndex *index, const char *name)
{
    const Attributes *namesakes = g_hash_table_lookup(index->by_name, name);
    return namesakes ? *namesakes : (Attributes){ 0 };
}
