/* connect/types.h: data types in the protocol's form, and in the texts that clients use. */
#pragma once
#include "connect/request.h"

[[nodiscard]] const Type *type_from_message(Request *request, const PB(DataType) * message,
                                            Error *err);
PB(DataType) * type_to_message(Request *request, const Type *type);

/* From Spark's JSON or from DDL, either of which a client may send for a schema. */
[[nodiscard]] const Type *type_from_text(Arena *arena, const char *text, Error *err);
