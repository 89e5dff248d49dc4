#include "statement/execution.h"

bool run_table_change(Execution *run, Error *err)
{
    return fail_unsupported(err, run->statement->span, "this statement");
}
