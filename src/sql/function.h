/* sql/function.h: CREATE FUNCTION, for functions that are written in SQL. */
#pragma once
#include "plan/definition.h"

struct Parser;
struct Statement;

typedef struct SqlFunction {
    ColumnDefinitions parameters; /* each a field, and maybe a default */
    bool is_table;
    const Type *returns; /* of a table, a struct of its columns; NULL if the body is to tell */
    Expr *value;         /* unless it is a table */
    Plan *query;         /* if it is */
    const char *body;    /* the text of either */
    bool is_random;      /* NOT DETERMINISTIC */
} SqlFunction;

/* What follows the function's name. */
void sql_function_definition(struct Parser *p, struct Statement *statement);
/* From the text of a whole CREATE FUNCTION. */
[[nodiscard]] const SqlFunction *parse_function(Arena *arena, const char *text, Error *err);
