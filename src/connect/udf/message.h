/* connect/udf/message.h: the protocol's messages that carry Python functions. */
#pragma once
#include "connect/request.h"

[[nodiscard]] Expr *translate_udf(Request *request,
                                  const PB(CommonInlineUserDefinedFunction) * message, Error *err);
/* For map_partitions, group_map, co_group_map and common_inline_user_defined_table_function. */
[[nodiscard]] Plan *translate_udf_relation(Request *request, const PB(Relation) * relation,
                                           Error *err);
/* For register_function and register_table_function. */
[[nodiscard]] bool register_udf(Request *request, const PB(Command) * command, Error *err);
