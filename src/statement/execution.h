/* statement/execution.h: one statement while it runs. Private to statement/. */
#pragma once
#include "bind/access.h"
#include "delta/snapshot.h"
#include "statement/statement.h"
#include "write/write.h"

typedef struct Execution {
    Arena *arena; /* freed when the statement ends */
    Session *session;
    Binder *binder;
    const Statement *statement;
    const StatementHooks *hooks;
    const ResultSink *sink;
    /* A result that the statement lists itself, which goes to the sink if it succeeds: */
    const Type *listed_schema;
    Batch *listed;
    Facts facts; /* that the table which is being created is to have */
} Execution;

/* Starts such a result; `columns` is a schema in text. */
void listing_begin(Execution *run, const char *columns);
/* A value in text, or NULL, for each column. */
void listing_add(Execution *run, const char *const *values);
#define LIST_ROW(run, ...) listing_add(run, (const char *[]){ __VA_ARGS__ })

/* authorize.c */

/* "DROP TABLE" and so on; NULL for a statement that changes nothing but its session. */
const char *statement_action(Arena *arena, const Session *session, const Statement *statement);
/* For a statement that has an action. */
[[nodiscard]] bool authorize(const Execution *run, const char *action, Error *err);
/* Denies the statement, giving the `rule`, unless its user is the principal or is in it. */
[[nodiscard]] bool authorize_as(const Execution *run, const char *principal, const char *rule,
                                Error *err);
void audit_statement(const Execution *run, const char *action, const Error *failure);

/* target.c: from the statement's name to what it stands for. */

EntryKind target_kind(ObjectKind object);
/* The name in full, taken as one of that kind; the current catalog or schema if there is no
 * name. Empty on error. */
Names target_name(const Execution *run, EntryKind kind, Error *err);

/* What RENAME TO makes of a full name. Empty on error. */
Names target_new_name(const Execution *run, Names name, Error *err);
/* The entry of that kind that the statement names, if the session may see it. */
[[nodiscard]] CatalogEntry *target_entry(const Execution *run, EntryKind kind, Error *err);

typedef struct Target {
    Names name;           /* empty for delta.`path` and for a temporary view */
    const char *label;    /* for messages */
    CatalogEntry *entry;  /* NULL unless it is in the catalog */
    DeltaSnapshot *table; /* NULL for a view */
    const Type *schema;
} Target;

/* The table or view, which must exist. A view's schema is found by binding it. */
[[nodiscard]] Target *target_open(Execution *run, Error *err);
/* Sets *location to the folder that delta.`path` names, or to NULL for any other name. */
[[nodiscard]] bool target_path(const Execution *run, const char **location, Error *err);
/* Resolves a folder that the user gives for a table, which cannot be one of the catalog's own. */
[[nodiscard]] const char *target_location(const Execution *run, const char *path, Error *err);
/* Fails, saying that the entry's pipeline forbids `action`. */
bool target_refuse_owned(const CatalogEntry *entry, const char *action, Error *err);

/* Whether the table has had the commit that the session's txnAppId and txnVersion name. */
[[nodiscard]] bool commit_is_repeat(const Session *session, const DeltaSnapshot *table,
                                    bool *is_repeat, Error *err);
/* Has the write record those, if the session has them. */
void commit_note_txn(const Session *session, TableWrite *write);
/* Has COPY INTO load every file again, once the write commits. */
[[nodiscard]] bool copy_forget_files(TableWrite *write, const DeltaSnapshot *table, Error *err);
/* Refuses a format other than Delta. Parquet is let pass for a table without a LOCATION, where no
 * query can tell the difference. */
[[nodiscard]] bool table_check_format(const TableDefinition *table, Error *err);

/* governance.c: checks a policy as it was written for such a table, and adds its fact. */
[[nodiscard]] bool policy_prepare(Execution *run, Names table, const Type *schema, Policy policy,
                                  Facts *facts, Error *err);

/* entry.c: keeps the pipelines that own the entry, or anything in it, from running until the
 * statement ends. `held` lists the locks that are taken. */
[[nodiscard]] bool hold_owners(Execution *run, const CatalogEntry *entry, Names *held, Error *err);

/* function.c */

struct UserFunction;
/* The text of the session's function of that name, or NULL. */
const char *temporary_function_find(const Session *session, Names name);
void temporary_function_drop(Session *session, const char *name);
[[nodiscard]] bool describe_user_function(Execution *run, const struct UserFunction *function,
                                          Error *err);

/* The statements, a file for each group. */

/* One that fails with a conflict (delta_is_conflict) is run again from the start, with a new
 * Execution. So it must not have used the sink by then, or done what may not be done twice. */
typedef bool StatementRunner(Execution *run, Error *err);

StatementRunner run_create_container, run_drop, run_set_pipeline;  /* entry.c */
StatementRunner run_undrop, run_show_dropped;                      /* dropped.c */
StatementRunner run_create_table;                                  /* table.c */
StatementRunner run_insert;                                        /* insert.c */
StatementRunner run_create_view;                                   /* view.c */
StatementRunner run_use, run_set, run_reset;                       /* setting.c */
StatementRunner run_row_change, run_table_change, run_upkeep;      /* files of those names */
StatementRunner run_copy, run_save;                                /* files of those names */
StatementRunner run_create_function;                               /* function.c */
StatementRunner run_governance;                                    /* governance.c */
StatementRunner run_show;                                          /* show.c */
StatementRunner run_describe, run_describe_query, run_show_create; /* describe.c */

/* history.c: the TableFunctionHook of an Execution, for DESCRIBE HISTORY and DETAIL. It passes
 * other functions on to the Execution's hooks. */
[[nodiscard]] bool find_table_description(void *data, Binder *binder, const Plan *call,
                                          Plan **found, Error *err);
