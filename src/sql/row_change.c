#include "sql/row_change.h"

#include "sql/parser.h"

bool sql_row_change(Parser *p, [[maybe_unused]] Statement *statement)
{
    sql_refuse(p, "MERGE,UPDATE,DELETE,TRUNCATE");
    return false;
}
