/* sql/row_change.h: MERGE, UPDATE, DELETE and TRUNCATE. */
#pragma once
#include "plan/definition.h"

struct Parser;
struct Statement;

/* Parses one of these statements if the parser is at one, and says whether it was. */
bool sql_row_change(struct Parser *p, struct Statement *statement);
