/* sql/table_change.h: ALTER TABLE, RESTORE, DESCRIBE HISTORY and DESCRIBE DETAIL. */
#pragma once
#include "plan/definition.h"

struct Parser;
struct Statement;

/* Parses one of these statements if the parser is at one, and says whether it was. */
bool sql_table_change(struct Parser *p, struct Statement *statement);
