/* sql/type.c: data types and lists of fields. */
#include "sql/postgres_forms.h"

static IntervalUnit interval_unit(Parser *p)
{
    for (IntervalUnit unit = UNIT_YEAR; unit <= UNIT_SECOND; unit++)
        if (sql_take(p, interval_unit_name(unit)))
            return unit;
    sql_unexpected(p, "YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
    return UNIT_DAY;
}

const Type *sql_interval_fields(Parser *p)
{
    int first = p->at;
    IntervalUnit from = interval_unit(p), to = from;
    if (sql_take(p, "TO")) {
        to = interval_unit(p);
        if (to <= from || (from <= UNIT_MONTH) != (to <= UNIT_MONTH)) {
            sql_fail(p, "INVALID_INTERVAL_FORMAT", sql_span(p, first),
                     "Use YEAR TO MONTH, or a range within DAY TO SECOND.",
                     "there is no such type of interval");
            to = from;
        }
    }
    return type_interval(p->arena, from, to);
}

static const Type *decimal_type(Parser *p, int first)
{
    if (!sql_take(p, "("))
        return type_of(T_DECIMAL);
    int64_t precision = sql_integer(p), scale = sql_take(p, ",") ? sql_integer(p) : 0;
    sql_expect(p, ")");
    if (precision > DECIMAL_MAX_PRECISION)
        sql_fail(p, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", sql_span(p, first), NULL,
                 "a decimal has at most %d digits", DECIMAL_MAX_PRECISION);
    else if (precision < 1 || scale < 0 || scale > precision)
        sql_fail(p, "UNSUPPORTED_DATATYPE", sql_span(p, first), NULL,
                 "a decimal needs a precision of 1 or more, and a scale from 0 to its precision");
    return p->failed ? type_of(T_DECIMAL) : type_decimal(p->arena, precision, scale);
}

/* Takes one `>`, which the lexer may have joined to what follows it. */
static void close_angle(Parser *p)
{
    if (sql_at(p, ">>,>>>,>="))
        p->tokens[p->at].start++;
    else
        sql_expect(p, ">");
}

static const Type *nested_type(Parser *p)
{
    if (sql_take(p, "STRUCT <>,STRUCT < >"))
        return type_of(T_STRUCT);
    const Type *type;
    if (sql_take(p, "STRUCT <")) {
        type = sql_fields(p);
    } else if (sql_take(p, "ARRAY <")) {
        type = type_array(p->arena, sql_type(p));
    } else {
        sql_expect(p, "MAP <");
        const Type *key = sql_type(p);
        sql_expect(p, ",");
        type = type_map(p->arena, key, sql_type(p));
    }
    close_angle(p);
    return type;
}

static const Type *plain_type(Parser *p)
{
    static const struct {
        const char *pattern;
        TypeKind kind;
    } types[] = {
        { "STRING", T_STRING },
        { "INT,INTEGER", T_INT },
        { "BIGINT,LONG", T_LONG },
        { "DOUBLE", T_DOUBLE },
        { "BOOLEAN", T_BOOLEAN },
        { "DATE", T_DATE },
        { "TIMESTAMP_NTZ,TIMESTAMP WITHOUT TIME ZONE", T_TIMESTAMP_NTZ },
        { "TIMESTAMP,TIMESTAMP_LTZ", T_TIMESTAMP },
        { "TINYINT,BYTE", T_BYTE },
        { "SMALLINT,SHORT", T_SHORT },
        { "FLOAT,REAL", T_FLOAT },
        { "BINARY", T_BINARY },
        { "VARIANT", T_VARIANT },
        { "INTERVAL", T_CALENDAR },
        { "VOID", T_VOID },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (sql_take(p, types[i].pattern))
            return type_of(types[i].kind);
    return NULL;
}

static void fail_type(Parser *p)
{
    static const char *names[] = { "STRING", "INT",     "INTEGER", "BIGINT",    "DOUBLE", "FLOAT",
                                   "DATE",   "BOOLEAN", "DECIMAL", "TIMESTAMP", "BINARY" };
    int first = p->at;
    if (sql_take(p, "ARRAY,MAP,STRUCT")) {
        sql_fail(p, "INCOMPLETE_TYPE_DEFINITION", sql_span(p, first),
                 "Write ARRAY<INT>, MAP<STRING, INT> or STRUCT<a: INT>.",
                 "this type must say what it holds");
    } else if (sql_take(p, "TIME,GEOMETRY,GEOGRAPHY")) {
        sql_unsupported(p, first, arena_printf(p->arena, "the type %s", sql_text(p, first)));
    } else if (sql_is_name(p, first)) {
        const char *name = sql_identifier(p);
        const char *near = names_nearest((Names){ names, G_N_ELEMENTS(names) }, name);
        sql_fail(p, "UNSUPPORTED_DATATYPE", sql_span(p, first),
                 near ? arena_printf(p->arena, "Try %s.", near) : NULL, "there is no type %s",
                 name);
    } else {
        sql_unexpected(p, "a type");
    }
}

static const Type *any_type(Parser *p)
{
    int first = p->at;
    if (sql_at(p, "ARRAY <,MAP <,STRUCT <,STRUCT <>"))
        return nested_type(p);
    if (sql_take(p, "DECIMAL,DEC,NUMERIC"))
        return decimal_type(p, first);
    if (sql_at(p, "INTERVAL") && sql_next_is(p, "YEAR,MONTH,DAY,HOUR,MINUTE,SECOND")) {
        sql_advance(p);
        return sql_interval_fields(p);
    }
    if (sql_take(p, "VARCHAR,CHAR,CHARACTER")) {
        if (!sql_take(p, "("))
            sql_fail(p, "DATATYPE_MISSING_SIZE", sql_span(p, first),
                     "Give a length, or use STRING.", "this type needs a length");
        sql_integer(p);
        sql_expect(p, ")");
        return type_of(T_STRING);
    }
    const Type *type = plain_type(p);
    if (!type)
        fail_type(p);
    return type ? type : type_of(T_VOID);
}

const Type *sql_type(Parser *p)
{
    int outer = sql_descend(p);
    const Type *type = p->postgres ? postgres_type(p) : NULL;
    type = type ?: any_type(p);
    if (!p->postgres && !sql_take(p, "COLLATE UTF8_BINARY"))
        sql_refuse(p, "COLLATE");
    sql_ascend(p, outer);
    return type;
}

const Type *sql_fields(Parser *p)
{
    Fields fields = { 0 };
    do {
        Field field = { .name = sql_identifier(p) };
        sql_take(p, ":");
        field.type = sql_type(p);
        field.not_null = sql_take(p, "NOT NULL");
        if (sql_take(p, "COMMENT"))
            field.comment = sql_string(p);
        PUSH(p->arena, fields, field);
    } while (sql_take(p, ","));
    return type_struct(p->arena, fields);
}
