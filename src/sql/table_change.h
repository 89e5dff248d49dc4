/* sql/table_change.h: ALTER TABLE, COMMENT ON, RESTORE, DESCRIBE HISTORY and DESCRIBE DETAIL. */
#pragma once
#include "plan/definition.h"

/* Each comment names what the kind sets, of the TableChange and of its Statement. */
typedef enum TableChangeKind {
    CHANGE_ADD_COLUMNS,      /* columns */
    CHANGE_ALTER_COLUMNS,    /* columns; also RENAME COLUMN */
    CHANGE_DROP_COLUMNS,     /* columns, if_exists */
    CHANGE_ADD_CONSTRAINT,   /* table.properties, which is empty for a key */
    CHANGE_DROP_CONSTRAINT,  /* key, if_exists */
    CHANGE_SET_PROPERTIES,   /* table.properties */
    CHANGE_UNSET_PROPERTIES, /* names, if_exists */
    CHANGE_CLUSTERING,       /* table.cluster_by, table.cluster_by_auto */
    CHANGE_COMMENT,          /* object, comment */
    CHANGE_NAME,             /* names */
    CHANGE_RESTORE,          /* query, which reads the version to restore */
} TableChangeKind;

typedef struct ColumnChange {
    Names path;
    Span span;
    ColumnDefinition given; /* what it is to have; the name is a new one, or NULL */
    bool sets_comment, drops_not_null, drops_default, syncs_identity;
    bool first;
    const char *after;
} ColumnChange;

typedef struct TableChange {
    TableChangeKind kind;
    VEC(ColumnChange) columns;
    Names names;
} TableChange;

/* DESCRIBE HISTORY and DETAIL are queries of these table functions, whose `names` are the table's.
 * History has its LIMIT, if any, as an argument. */
#define HISTORY_FUNCTION "DESCRIBE HISTORY"
#define DETAIL_FUNCTION "DESCRIBE DETAIL"

struct Parser;
struct Statement;

/* Parses one of these statements if the parser is at one, and says whether it was. */
bool sql_table_change(struct Parser *p, struct Statement *statement);
/* The same for DESCRIBE HISTORY or DETAIL alone, giving NULL if it was not. */
Plan *sql_table_description(struct Parser *p);
