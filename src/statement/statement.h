/* statement/statement.h: runs the statements that need no pipeline. */
#pragma once
#include "bind/binder.h"
#include "catalog/catalog.h"
#include "sql/statement.h"

/* Takes a statement's rows. */
typedef struct ResultSink {
    /* Called first, and only by a statement that has a result. */
    bool (*begin)(void *data, const Type *schema, Error *err);
    bool (*rows)(void *data, const Batch *batch, Error *err);
    void *data;
} ResultSink;

/* What statements need from pipeline/, which is a layer above. */
typedef struct StatementHooks {
    TableFunctionHook table_functions;
    /* The pipeline of a spec; `name` picks one from a bundle, and may be NULL. */
    const PipelineId *(*identify_pipeline)(Arena *arena, const char *spec, const char *name,
                                           Error *err);
} StatementHooks;

/* The class of the error for a change in a session that is read_only. */
#define READ_ONLY "READ_ONLY_SESSION"

/* The statement must last as long as the session, which keeps temporary views' queries. */
[[nodiscard]] bool statement_run(Session *session, const Statement *statement,
                                 const StatementHooks *hooks, const ResultSink *sink, Error *err);

/* How the session drops tables: they are kept for as long as its setting says. */
[[nodiscard]] bool statement_dropping(const Session *session, Dropping *how, Error *err);

/* The two ends of a STATEMENT_CREATE_VIEW that is temporary, for a caller that makes the view
 * itself: whether its name may be taken, and giving the session the view under that name. */
[[nodiscard]] bool temporary_view_check(Session *session, const Statement *statement, Error *err);
void temporary_view_put(Session *session, const Statement *statement, TemporaryView view);
/* Gives the session the function of a STATEMENT_CREATE_FUNCTION that is temporary. */
[[nodiscard]] bool temporary_function_put(Session *session, const Statement *statement, Error *err);
/* A global view's name without its schema; NULL for any other view. */
const char *global_view_name(const TemporaryView *view);

/* A LIKE pattern of SHOW is alternatives with `|` between them, in which `*` is any text and the
 * rest is a regular expression. NULL matches all. */
bool show_pattern_matches(const char *written, const char *name);
