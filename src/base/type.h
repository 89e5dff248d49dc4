/* base/type.h: Spark's data types. Types are immutable; a schema is a struct type. */
#pragma once
#include "base/names.h"

/* The numeric kinds stand in widening order. Each comment gives a value's form in a Column. */
typedef enum TypeKind {
    T_VOID,          /* int32_t, always NULL */
    T_BOOLEAN,       /* bool */
    T_BYTE,          /* int8_t */
    T_SHORT,         /* int16_t */
    T_INT,           /* int32_t */
    T_LONG,          /* int64_t */
    T_DECIMAL,       /* unscaled; 2, 4, 8 or 16 bytes for a precision up to 4, 9, 18 or 38 */
    T_FLOAT,         /* float */
    T_DOUBLE,        /* double */
    T_STRING,        /* Text, valid UTF-8 */
    T_BINARY,        /* Text */
    T_VARIANT,       /* Text: see base/variant.h */
    T_CALENDAR,      /* Text that holds a CalendarInterval: see base/interval.h */
    T_DATE,          /* int32_t days since 1970 */
    T_TIMESTAMP_NTZ, /* int64_t wall-clock microseconds since 1970 */
    T_TIMESTAMP,     /* int64_t UTC microseconds since 1970 */
    T_YEAR_MONTH,    /* int32_t months */
    T_DAY_TIME,      /* int64_t microseconds */
    T_ARRAY,         /* Slice of the one child */
    T_MAP,           /* Slice of the one child, a struct of key and value */
    T_STRUCT,        /* nothing; a child per field */
    T_KIND_COUNT,
} TypeKind;

typedef enum IntervalUnit {
    UNIT_YEAR,
    UNIT_MONTH,
    UNIT_DAY,
    UNIT_HOUR,
    UNIT_MINUTE,
    UNIT_SECOND
} IntervalUnit;

enum { DECIMAL_MAX_PRECISION = 38 };

typedef struct Type Type;

typedef struct Field {
    const char *name;
    const Type *type;
    bool not_null;
    const char *comment;
    const char *metadata; /* a JSON object of Delta's other field metadata, or NULL */
} Field;
typedef VEC(Field) Fields;

/* A BIGINT that rises with a row's arrival. Scans and our data files have it, but no schema. */
#define ARRIVAL_COLUMN "_lochan_arrival"

struct Type {
    TypeKind kind;
    int precision, scale;  /* decimal */
    IntervalUnit from, to; /* intervals */
    const Type *element;   /* array; for a map, struct<key, value> */
    Fields fields;         /* struct */
    bool no_null_elements; /* array: like Field.not_null, and as little a part of its identity */
};
typedef VEC(const Type *) Types;

/* A type without parameters; for the others decimal(10,0), YEAR TO MONTH, DAY TO SECOND. */
const Type *type_of(TypeKind kind);
const Type *type_decimal(Arena *arena, int precision, int scale);
const Type *type_interval(Arena *arena, IntervalUnit from, IntervalUnit to);
const Type *type_array(Arena *arena, const Type *element);
const Type *type_map(Arena *arena, const Type *key, const Type *value);
const Type *type_struct(Arena *arena, Fields fields);
const Type *type_copy(Arena *arena, const Type *type);
/* The same type with NULL allowed at every depth. */
const Type *type_nullable(Arena *arena, const Type *type);

static inline const Type *type_map_key(const Type *map)
{
    return map->element->fields.items[0].type;
}

static inline const Type *type_map_value(const Type *map)
{
    return map->element->fields.items[1].type;
}

static inline bool type_is_integral(const Type *type)
{
    return type->kind >= T_BYTE && type->kind <= T_LONG;
}

static inline bool type_is_numeric(const Type *type)
{
    return type->kind >= T_BYTE && type->kind <= T_DOUBLE;
}

static inline bool type_is_real(const Type *type)
{
    return type->kind == T_FLOAT || type->kind == T_DOUBLE;
}

/* Whether its values are kept as Text. */
static inline bool type_is_text(const Type *type)
{
    return type->kind >= T_STRING && type->kind <= T_CALENDAR;
}

/* Whether that Text is an encoding of ours, which means nothing to a user as it is. */
static inline bool type_is_encoded(const Type *type)
{
    return type->kind == T_VARIANT || type->kind == T_CALENDAR;
}

static inline bool type_is_datetime(const Type *type)
{
    return type->kind >= T_DATE && type->kind <= T_TIMESTAMP;
}

static inline bool type_is_interval(const Type *type)
{
    return type->kind == T_YEAR_MONTH || type->kind == T_DAY_TIME;
}

static inline bool type_is_nested(const Type *type)
{
    return type->kind >= T_ARRAY;
}

/* Bytes that one value takes in a Column. */
int type_width(const Type *type);
/* Ignores nullability, comments and the case of field names. */
bool type_equal(const Type *a, const Type *b);
/* Whether the type is of that kind or holds it at any depth. */
bool type_contains(const Type *type, TypeKind kind);
/* The position of a struct's field, or -1. An exact match beats one in another case. */
int type_find_field(const Type *type, const char *name);
/* The same for a struct that repeats no name. It looks at `likely` first, so that matching two
 * schemas of thousands of columns does not take time by their square. */
int type_find_field_near(const Type *type, const char *name, int likely);
Names type_field_names(Arena *arena, const Type *type);
/* As DESCRIBE prints it: `array<struct<id:bigint>>`. */
char *type_name(Arena *arena, const Type *type);
/* As messages print it: `DECIMAL(10,2)`. */
char *type_sql(Arena *arena, const Type *type);
const char *interval_unit_name(IntervalUnit unit);
