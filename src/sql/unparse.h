/* sql/unparse.h: names, strings and types as SQL text that the parser reads back as they were. */
#pragma once
#include "base/type.h"

/* With dots between the parts, each in backticks if it needs them. */
char *unparse_name(Arena *arena, Names parts);
char *unparse_identifier(Arena *arena, const char *name);
char *unparse_string(Arena *arena, const char *text);
char *unparse_type(Arena *arena, const Type *type);
/* `id BIGINT NOT NULL COMMENT 'text'` */
char *unparse_field(Arena *arena, const Field *field);
