/* connect/sql.h: spark.sql, as a command and as a relation. */
#pragma once
#include "connect/request.h"

/* Checks a query, which the client then sends again as a relation. Runs any other statement, and
 * hands back its rows. */
[[nodiscard]] bool command_sql(Request *request, const PB(SqlCommand) * command, Error *err);

/* Whether the relation is SQL, alone or with the DataFrames that it names. */
bool relation_is_sql(const PB(Relation) * relation);
[[nodiscard]] Plan *translate_sql(Request *request, const PB(Relation) * relation, Error *err);

/* Runs a statement, and gives a bound plan of its rows: one without columns if it has none. */
[[nodiscard]] Plan *request_collect(Request *request, const Statement *statement, Error *err);
/* Makes a local relation of such rows; NULL stands for none. */
[[nodiscard]] bool rows_to_relation(Request *request, const Plan *rows, PB(Relation) * relation,
                                    Error *err);

/* A table's name as the client writes it. Empty on error. */
Names request_table_name(Request *request, upb_StringView text, Error *err);
