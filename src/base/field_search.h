/* base/field_search.h: matching the columns of two schemas, which mostly have them in one order. */
#pragma once
#include "base/type.h"

/* type_find_field for a struct that repeats no name. It looks at `likely` first, so that matching
 * thousands of columns does not take time by their square. */
static inline int type_find_field_near(const Type *type, const char *name, int likely)
{
    return likely < type->fields.len && g_str_equal(type->fields.items[likely].name, name)
               ? likely
               : type_find_field(type, name);
}
