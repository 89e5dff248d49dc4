/* bind/kernel.h: functions computed in C, a batch of rows at a time.
 * A kernel is the `row` or `batch` member of a Function. Its arguments arrive as flat columns
 * of the types that binding gave them, constants too, and it appends to an empty result. */
#pragma once
#include "base/bytes.h"
#include "plan/expr.h"

/* Is told of a value that a kernel could not decode, and did not keep. */
typedef struct UndecodableHook {
    void (*tell)(void *data, Bytes value, const char *reason);
    void *data;
} UndecodableHook;

/* One call in a query, as one thread sees it. */
typedef struct KernelCall {
    const Expr *expr; /* the bound call */
    int64_t rows;     /* at most BATCH_ROWS */
    int arg_count;
    const Column *args;
    Column *result;

    const struct Duck *duck; /* the query's, for a kernel that waits to see it cancelled */
    GTimeZone *zone;         /* the session's */
    bool ansi;               /* as it was when the call was bound */
    bool lenient;            /* kernel_reject gives NULL instead of an error */

    int instance; /* counts the threads that run this call, from 0 */
    UndecodableHook undecodable;

    void *state;     /* the kernel's own, kept from batch to batch; starts as NULL */
    Arena *arena;    /* lives as long as `state` */
    Arena *scratch;  /* is reset after each batch; result strings may point into it */
    GString *buffer; /* is emptied before each call of a RowKernel */
    Error error;
    bool is_set_up;
} KernelCall;

/* Appends the value for one row; if it appends none, the value is NULL and whatever it added to
 * the result's children is dropped. It is not called for a row with a NULL argument, which gives
 * NULL, unless the function has FN_SEES_NULLS. */
typedef void RowKernel(KernelCall *call, int64_t row);

/* Appends a value for every row, and deals with NULLs itself. Result strings may point into the
 * arguments. */
typedef void BatchKernel(KernelCall *call);

/* Runs before a thread's first batch, to set `state` from constant arguments. It may fail. */
typedef void KernelSetup(KernelCall *call);

/* Fails the query; the first failure counts. The function needs FN_RAISES or FN_ANSI. */
void kernel_fail(KernelCall *call, const char *code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* For a bad value: fails the query, unless the call is lenient. Then the message is not even
 * computed, and the kernel goes on to give NULL. */
#define kernel_reject(call, ...) ((call)->lenient ? (void)0 : kernel_fail(call, __VA_ARGS__))

static inline void kernel_tell_undecodable(const KernelCall *call, Bytes value, const char *reason)
{
    if (call->undecodable.tell)
        call->undecodable.tell(call->undecodable.data, value, reason);
}

/* The value of an argument that is a literal, else NULL. */
static inline const Value *kernel_constant(const KernelCall *call, int arg)
{
    const Expr *expr = call->expr->args.items[arg];
    return expr->kind == EXPR_LITERAL ? &expr->value : NULL;
}

/* The value of argument `arg` in a row, given its C type. */
#define ARG(T, call, arg, row) (VALUES(T, &(call)->args[arg])[row])

static inline Bytes kernel_bytes(const KernelCall *call, int arg, int64_t row)
{
    return column_bytes(&call->args[arg], row);
}

/* Appends what `buffer` holds to the result. */
static inline void kernel_append_buffer(KernelCall *call)
{
    column_append_text(call->result, call->buffer->str, call->buffer->len);
}

/* For a BatchKernel whose result is not nested: gives the result all its rows, NULL where an
 * argument is NULL, and returns its values for the kernel to write. */
void *kernel_fill(KernelCall *call);

/* For a BatchKernel that has found no short cut: runs its function's RowKernel. */
void kernel_run_rows(KernelCall *call);

/* Loops over the rows of the result that kernel_fill left valid, until a failure. */
#define EACH_VALID_ROW(row, call)                                                                  \
    for (int64_t row = 0; row < (call)->rows && !(call)->error.code; row++)                        \
        if (!column_is_null((call)->result, row))

/* Whether the bound call is a kernel's that may fail the query. */
bool kernel_can_fail(const Expr *expr);

/* For whoever runs kernels: a call's state for one thread, freed with the arena. */
KernelCall *kernel_new(Arena *arena, const Expr *expr, GTimeZone *zone);
/* Computes call->result, which stays valid until the next run. False with call->error set. */
[[nodiscard]] bool kernel_run(KernelCall *call, const Column *args, int64_t rows);
