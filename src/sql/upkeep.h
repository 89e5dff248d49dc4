/* sql/upkeep.h: OPTIMIZE and VACUUM. */
#pragma once
#include "plan/definition.h"

struct Parser;
struct Statement;

/* Parses one of these statements if the parser is at one, and says whether it was. */
bool sql_upkeep(struct Parser *p, struct Statement *statement);
