/* sql/statement.h: a parsed statement. Each kind's comment names the members that it sets. */
#pragma once
#include "plan/definition.h"

typedef enum StatementKind {
    STATEMENT_QUERY,            /* query */
    STATEMENT_CREATE_CONTAINER, /* object (catalog, schema or volume), name, comment, if_exists */
    STATEMENT_CREATE_TABLE,     /* table, replace, if_exists; maybe query */
    /* table, query, temporary, replace, if_exists. A LIVE VIEW is temporary, and may have
     * expectations. `USING csv OPTIONS (...)` becomes a query of the function spark_read. */
    STATEMENT_CREATE_VIEW,
    STATEMENT_INSERT,       /* name, columns, by_name, overwrite, query, row_change */
    STATEMENT_DROP,         /* object, name, if_exists, cascade, purge */
    STATEMENT_UNDROP,       /* name, or else the id as `key` */
    STATEMENT_SHOW_DROPPED, /* name (of a schema; maybe empty), and any LIMIT as `value` */
    STATEMENT_SET_PIPELINE, /* ALTER TABLE name SET PIPELINE 'value' [NAME 'key'] */
    STATEMENT_USE,          /* object (catalog or schema), name */
    STATEMENT_SET,          /* key = value; SET TIME ZONE too. Lists if value, or both, are NULL */
    STATEMENT_RESET,        /* key, or NULL for all */
    STATEMENT_SHOW,         /* object, name (what they are in; maybe empty), pattern, key */
    STATEMENT_SHOW_CREATE,  /* name */
    STATEMENT_DESCRIBE,     /* object, name, extended */
    STATEMENT_DESCRIBE_QUERY,  /* query */
    STATEMENT_ROW_CHANGE,      /* name, row_change */
    STATEMENT_TABLE_CHANGE,    /* name, table_change */
    STATEMENT_UPKEEP,          /* name, upkeep */
    STATEMENT_COPY,            /* name, copy */
    STATEMENT_SAVE,            /* name, table, query, save: a DataFrame's write, which SQL lacks */
    STATEMENT_ADVICE,          /* REFRESH, ANALYZE and so on: maybe a name, which must exist */
    STATEMENT_CREATE_FUNCTION, /* name, function, temporary, replace, if_exists */
    STATEMENT_GOVERN,          /* governance, and what sql/governance.h says */
    /* Only in a pipeline. `temporary` is PRIVATE. */
    STATEMENT_STREAMING_TABLE,   /* table, temporary; flow, unless it has no query */
    STATEMENT_MATERIALIZED_VIEW, /* table, temporary, flow */
    STATEMENT_FLOW,              /* flow: CREATE FLOW, or a bare APPLY CHANGES INTO */
    STATEMENT_SINK,              /* table, of which only the name, format, options and partitions */
} StatementKind;

typedef enum ObjectKind {
    OBJECT_CATALOG,
    OBJECT_SCHEMA,
    OBJECT_VOLUME,
    OBJECT_TABLE,
    OBJECT_VIEW,
    OBJECT_FUNCTION,
    OBJECT_COLUMN,
    OBJECT_PROPERTY,
} ObjectKind;

typedef struct Statement {
    StatementKind kind;
    Span span;
    const char *text; /* after ${key} substitution */

    ObjectKind object;
    Names name; /* also of `table` */
    Span name_span;
    TableDefinition table;
    FlowDefinition *flow;
    struct RowChange *row_change;
    struct TableChange *table_change;
    struct Upkeep *upkeep;
    struct Copy *copy;
    const struct Save *save;
    struct SqlFunction *function;
    struct Governance *governance;
    Plan *query;            /* also of `flow` */
    const char *query_text; /* after ${key} substitution */
    Names columns;
    const char *key, *value, *pattern, *comment;
    enum { CACHING_NONE, CACHING_ADD, CACHING_REMOVE } caching; /* of `name`, else of all */
    bool if_exists;                                             /* also IF NOT EXISTS */
    bool must_exist; /* REPLACE TABLE without CREATE OR */
    bool replace, temporary, cascade, purge, overwrite, by_name, extended;
} Statement;
