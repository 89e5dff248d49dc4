/* pgwire/types.h: PostgreSQL's types, and which of them stands for each of Spark's. */
#pragma once
#include "base/calendar.h"
#include "base/type.h"

typedef enum Oid {
    OID_NONE = 0,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_JSON = 114,
    OID_UNKNOWN = 705,
    OID_UUID = 2950,
    OID_JSONB = 3802,
} Oid;

/* Binary dates and times count from the year 2000. */
#define POSTGRES_EPOCH_DAYS 10957
#define POSTGRES_EPOCH_MICROS (POSTGRES_EPOCH_DAYS * MICROS_PER_DAY)
/* A binary NUMERIC has digits in base 10,000. */
enum { NUMERIC_GROUP = 4, NUMERIC_NEGATIVE = 0x4000 };

typedef struct PgType {
    const char *name, *sql_name; /* such as int8 and bigint */
    int oid, array_oid;
    int size;      /* -1 if it varies */
    char category; /* as in pg_type */
    TypeKind kind; /* that its values have here; T_VOID if they have none */
} PgType;

/* An INT that clients are told is an OID. */
extern const Type pg_oid_type;

/* Ends with a row of zeros. */
extern const PgType pg_types[];

/* The type that has that OID, or whose arrays have it; or NULL. */
const PgType *pg_type_find(int oid);
/* By either name, or NULL. */
const PgType *pg_type_named(const char *name);

/* An array of plain values is PostgreSQL's array. Anything else that is nested is JSON. */
bool pg_is_array(const Type *type);
int pg_oid_of(const Type *type);
/* What atttypmod holds for it. */
int pg_modifier_of(const Type *type);
