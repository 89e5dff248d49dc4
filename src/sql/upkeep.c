#include "sql/upkeep.h"

#include "sql/parser.h"

bool sql_upkeep(Parser *p, [[maybe_unused]] Statement *statement)
{
    sql_refuse(p, "OPTIMIZE,VACUUM");
    return false;
}
