/* statement/statement.h: runs the statements that need no pipeline. */
#pragma once
#include "bind/binder.h"
#include "sql/statement.h"

/* Takes a statement's rows. */
typedef struct ResultSink {
    /* Called first, and only by a statement that has a result. */
    bool (*begin)(void *data, const Type *schema, Error *err);
    bool (*rows)(void *data, const Batch *batch, Error *err);
    void *data;
} ResultSink;

/* The statement must outlive the session, which keeps temporary views' queries. */
[[nodiscard]] bool statement_run(Session *session, const Statement *statement,
                                 TableFunctionHook table_functions, const ResultSink *sink,
                                 Error *err);
