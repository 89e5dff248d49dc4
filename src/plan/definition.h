/* plan/definition.h: the parts of a table's or a flow's definition, as written.
 * Expressions and queries in them are unbound. What was not written is NULL, empty or false. */
#pragma once
#include "plan/plan.h"
#include "plan/policy.h"

/* An expression with the text that it was written as, after ${key} substitution. */
typedef struct WrittenExpr {
    Expr *expr;
    const char *text;
} WrittenExpr;

/* GENERATED {ALWAYS | BY DEFAULT} AS IDENTITY [(START WITH start INCREMENT BY step)] */
typedef struct Identity {
    bool always;
    int64_t start, step;
} Identity;

/* The key of a STRING field's metadata under which Spark keeps "varchar(10)". */
#define FIELD_DECLARED_TYPE "__CHAR_VARCHAR_TYPE_STRING"
/* How the metadata of a CHAR(n) field says so, up to the n. */
#define CHAR_DECLARATION "\"" FIELD_DECLARED_TYPE "\":\"char("

/* The n of a CHAR(n) field, else 0. */
static inline int field_char_length(const Field *field)
{
    const char *found = field->metadata ? strstr(field->metadata, CHAR_DECLARATION) : NULL;
    return found ? (int)strtol(found + strlen(CHAR_DECLARATION), NULL, 10) : 0;
}

typedef struct ColumnDefinition {
    Field field;           /* name, type, NOT NULL, COMMENT; the type is NULL if none was written */
    WrittenExpr generated; /* GENERATED ALWAYS AS (e) */
    WrittenExpr default_value;
    const Identity *identity;
    const Policy *mask;
    Span span;
} ColumnDefinition;
typedef VEC(ColumnDefinition) ColumnDefinitions;

typedef enum ViolationAction { VIOLATION_WARN, VIOLATION_DROP, VIOLATION_FAIL } ViolationAction;

/* CONSTRAINT name EXPECT (condition) [ON VIOLATION {DROP ROW | FAIL UPDATE}] */
typedef struct Expectation {
    const char *name;
    Expr *condition;
    const char *text; /* of the condition */
    ViolationAction action;
    Span span;
} Expectation;
typedef VEC(Expectation) Expectations;

/* Of a table or a view. Primary and foreign keys are informational, and are not kept. */
typedef struct TableDefinition {
    Names name; /* one to three parts; a `LIVE.` prefix is kept */
    Span span;  /* of the name */
    ColumnDefinitions columns;
    Expectations expectations;
    Names partition_by, cluster_by;
    bool cluster_by_auto;
    const char *format; /* USING format, in lower case */
    Options options;    /* OPTIONS (...) */
    const char *location, *comment;
    Options properties;
    const Policy *row_filter;
} TableDefinition;

/* `a, b`, or `* EXCEPT (a, b)`. All zeros is every column, as is a bare `*`. */
typedef struct ColumnChoice {
    Names names;
    bool except;
    Span span;
} ColumnChoice;

static inline bool column_choice_has(const ColumnChoice *choice, const char *name)
{
    return !choice->names.len || (names_find(choice->names, name) >= 0) != choice->except;
}

/* The clauses of AUTO CDC that follow its source. */
typedef struct CdcSpec {
    Names keys;
    bool ignore_null_updates;
    ColumnChoice ignore_null_columns; /* IGNORE NULL UPDATES ON ... */
    Expr *delete_when, *truncate_when;
    Expr *sequence_by; /* several expressions are one call of `struct` */
    ColumnChoice columns;
    int scd_type; /* 1 or 2 */
    ColumnChoice track_history;
    /* Set if the source is whole snapshots, which take the place of the sequence and of deletes. */
    const struct SnapshotSource *snapshots;
    const char *text; /* all of these clauses */
    Span span;
} CdcSpec;

/* What each batch of a stream gives: the rows that are final, the rows that changed, or all. */
typedef enum OutputMode { OUTPUT_APPEND, OUTPUT_UPDATE, OUTPUT_COMPLETE } OutputMode;

struct Session;

/* One batch of a flow. After a failure or a crash the same one comes again, under the same id. */
typedef struct SinkRows {
    Arena *arena; /* holds `plan` and its rows; to keep them, take it and leave NULL */
    Plan *plan;   /* bound; it reads no stream, and gives the same rows however often it is run */
    int64_t count;
    int64_t batch_id; /* from 0 */
} SinkRows;

/* Takes each batch, on the flow's thread. */
typedef struct SinkCallback {
    bool (*take)(void *data, struct Session *session, SinkRows *rows, Error *err);
    void *data;
} SinkCallback;

/* A target of flows that is not one of the pipeline's tables. */
typedef struct SinkDefinition {
    Names name;
    const char *format; /* "delta" or "kafka", in lower case; NULL if it has a callback */
    Options options;    /* may hold secrets */
    Names partition_by; /* of a Delta table that the sink creates */
    SinkCallback callback;
    Span span;
} SinkDefinition;

/* How rows get into a pipeline's table or sink. */
typedef struct FlowDefinition {
    Names name;   /* empty unless CREATE FLOW gave one */
    Names target; /* one to three parts; a `LIVE.` prefix is kept */
    const char *comment;
    bool once;
    OutputMode mode;    /* only a flow into a sink may have another than append */
    Plan *query;        /* for AUTO CDC, SELECT * FROM its source */
    const char *text;   /* of the query, or of the source, after ${key} substitution */
    const CdcSpec *cdc; /* NULL unless AUTO CDC */
    Span span;
} FlowDefinition;

/* One entry of Auto Loader's schemaHints: `a.element.id INT`. */
typedef struct SchemaHint {
    Names path;
    const Type *type;
} SchemaHint;
typedef VEC(SchemaHint) SchemaHints;
