/* bind/system/information.c: the tables of information_schema. */
#include "bind/system_table.h"

static bool fill_catalog_name(SystemRows *rows, [[maybe_unused]] Error *err)
{
    SYSTEM_ROW(rows, rows->within ?: SYSTEM_CATALOG);
    return true;
}

const SystemTable information_tables[] = {
    { INFORMATION_SCHEMA, "information_schema_catalog_name", "The catalog that this schema is in.",
      "catalog_name STRING", fill_catalog_name },
    { 0 },
};
