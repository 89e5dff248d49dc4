/* base/type_limits.c: measures a type against the limits. */
#include "base/type_limits.h"

bool columns_check_count(int count, Span span, Error *err)
{
    return count <= TYPE_MOST_FIELDS ||
           fail(err, "TOO_MANY_COLUMNS", span,
                "there are more than %d columns, counting the fields of structs", TYPE_MOST_FIELDS);
}

static bool measure(const Type *type, int depth, int *fields, Span span, Error *err)
{
    if (depth > TYPE_MOST_DEPTH)
        return fail(err, "TYPE_TOO_DEEP", span, "a type nests more than %d deep", TYPE_MOST_DEPTH);
    if (!columns_check_count(*fields += type->fields.len, span, err))
        return false;
    EACH (field, type->fields)
        if (!measure(field->type, depth + 1, fields, span, err))
            return false;
    /* A map's entry is no level of its own. */
    return !type->element ||
           measure(type->element, depth + (type->kind == T_ARRAY), fields, span, err);
}

bool type_count_fields(const Type *type, int *fields, Span span, Error *err)
{
    return measure(type, 0, fields, span, err);
}
