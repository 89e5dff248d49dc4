/* pgwire/types.c: the table of PostgreSQL's types. */
#include "pgwire/types.h"

const Type pg_oid_type = { T_INT, .precision = OID_OID };

/* The first of a kind is the one that results have. */
const PgType pg_types[] = {
    { "bool", "boolean", 16, 1000, 1, 'B', T_BOOLEAN },
    { "int2", "smallint", 21, 1005, 2, 'N', T_SHORT },
    { "int4", "integer", 23, 1007, 4, 'N', T_INT },
    { "int8", "bigint", 20, 1016, 8, 'N', T_LONG },
    { "numeric", "numeric", 1700, 1231, -1, 'N', T_DECIMAL },
    { "float4", "real", 700, 1021, 4, 'N', T_FLOAT },
    { "float8", "double precision", 701, 1022, 8, 'N', T_DOUBLE },
    { "text", "text", OID_TEXT, 1009, -1, 'S', T_STRING },
    { "bytea", "bytea", 17, 1001, -1, 'U', T_BINARY },
    { "date", "date", 1082, 1182, 4, 'D', T_DATE },
    { "timestamp", "timestamp without time zone", 1114, 1115, 8, 'D', T_TIMESTAMP_NTZ },
    { "timestamptz", "timestamp with time zone", 1184, 1185, 8, 'D', T_TIMESTAMP },
    { "interval", "interval", 1186, 1187, 16, 'T', T_DAY_TIME },
    { "json", "json", OID_JSON, 199, -1, 'U', T_STRING },
    { "jsonb", "jsonb", OID_JSONB, 3807, -1, 'U', T_STRING },
    { "uuid", "uuid", OID_UUID, 2951, 16, 'U', T_STRING },
    { "varchar", "character varying", 1043, 1015, -1, 'S', T_STRING },
    { "bpchar", "character", 1042, 1014, -1, 'S', T_STRING },
    { "name", "name", 19, 1003, 64, 'S', T_STRING },
    { "char", "\"char\"", 18, 1002, 1, 'S', T_STRING },
    { "oid", "oid", OID_OID, 1028, 4, 'N', T_LONG },
    { "time", "time without time zone", 1083, 1183, 8, 'D', T_VOID },
    { 0 },
};

const PgType *pg_type_find(int oid)
{
    for (const PgType *type = pg_types; type->name; type++)
        if (type->oid == oid || type->array_oid == oid)
            return type;
    return NULL;
}

const PgType *pg_type_named(const char *name)
{
    for (const PgType *type = pg_types; type->name; type++)
        if (name_equal(type->name, name) || name_equal(type->sql_name, name))
            return type;
    return name_equal(name, "int") ? pg_type_named("int4") : NULL;
}

bool pg_is_array(const Type *type)
{
    return type->kind == T_ARRAY && !type_is_nested(type->element);
}

int pg_oid_of(const Type *type)
{
    if (pg_is_array(type))
        return pg_type_find(pg_oid_of(type->element))->array_oid;
    if (type->kind == T_INT && type->precision == pg_oid_type.precision)
        return OID_OID;
    if (type_is_nested(type) || type->kind == T_VARIANT)
        return OID_JSON;
    TypeKind kind = type->kind == T_BYTE                                     ? T_SHORT
                    : type->kind == T_YEAR_MONTH || type->kind == T_CALENDAR ? T_DAY_TIME
                                                                             : type->kind;
    for (const PgType *row = pg_types; row->name && kind != T_VOID; row++)
        if (row->kind == kind)
            return row->oid;
    return OID_TEXT;
}

int pg_modifier_of(const Type *type)
{
    enum { HEADER = 4 };
    type = pg_is_array(type) ? type->element : type;
    return type->kind == T_DECIMAL ? (type->precision << 16 | type->scale) + HEADER : -1;
}
