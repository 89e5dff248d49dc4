#include "sql/table_change.h"

#include "sql/parser.h"

bool sql_table_change(Parser *p, [[maybe_unused]] Statement *statement)
{
    sql_refuse(p, "RESTORE");
    return false;
}
