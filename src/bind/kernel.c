/* Runs a kernel over a batch, and sees to its NULLs. */
#include "bind/kernel.h"

#include "bind/function.h"

#include <stdarg.h>

static bool is_lenient(const Expr *expr)
{
    unsigned flags = expr->function->flags;
    return (flags & FN_TRY) || expr->cast_mode == CAST_TRY ||
           ((flags & FN_ANSI) && expr->cast_mode == CAST_LEGACY);
}

bool kernel_can_fail(const Expr *expr)
{
    const Function *function = expr->function;
    if (!function || !(function->row || function->batch))
        return false;
    return (function->flags & FN_RAISES) || ((function->flags & FN_ANSI) && !is_lenient(expr));
}

KernelCall *kernel_new(Arena *arena, const Expr *expr, GTimeZone *zone)
{
    KernelCall *call =
        NEW(arena, KernelCall, .expr = expr, .arg_count = expr->args.len,
            .result = NEW_ARRAY(arena, Column, 1), .zone = zone,
            .ansi = expr->cast_mode != CAST_LEGACY, .lenient = is_lenient(expr), .arena = arena,
            .scratch = arena_child(arena), .buffer = arena_string(arena));
    column_init(arena, call->result, expr->type);
    OWN(arena, &call->error, error_clear);
    return call;
}

void kernel_fail(KernelCall *call, const char *code, const char *format, ...)
{
    if (call->error.code)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    fail(&call->error, code, call->expr->span, "%s", message);
}

/* Of 64 rows, a bit for each in which no argument is NULL. */
static uint64_t valid_rows(const KernelCall *call, int64_t word)
{
    uint64_t valid = UINT64_MAX;
    for (int i = 0; i < call->arg_count; i++)
        if (call->args[i].validity)
            valid &= call->args[i].validity[word];
    return valid;
}

void *kernel_fill(KernelCall *call)
{
    Column *result = call->result;
    result->rows = call->rows;
    for (int64_t word = 0; word * 64 < call->rows; word++)
        result->validity[word] = valid_rows(call, word);
    return result->values;
}

void kernel_run_rows(KernelCall *call)
{
    const Function *function = call->expr->function;
    Column *result = call->result;
    uint64_t valid = UINT64_MAX;
    for (int64_t row = 0; row < call->rows && !call->error.code; row++) {
        if (row % 64 == 0 && !(function->flags & FN_SEES_NULLS))
            valid = valid_rows(call, row / 64);
        if (valid >> (row % 64) & 1) {
            call->buffer->len = 0;
            call->buffer->str[0] = '\0';
            function->row(call, row);
        }
        if (result->rows == row) {
            column_truncate(result, row);
            column_append_null(result);
        }
    }
}

bool kernel_run(KernelCall *call, const Column *args, int64_t rows)
{
    const Function *function = call->expr->function;
    call->args = args;
    call->rows = rows;
    error_clear(&call->error);
    arena_reset(call->scratch);
    column_clear(call->result);
    column_reserve(call->result, rows);
    if (function->setup && !call->is_set_up)
        function->setup(call);
    call->is_set_up = !call->error.code;
    if (call->is_set_up)
        (function->batch ? function->batch : kernel_run_rows)(call);
    if (call->error.code && (call->expr->flags & CALL_CONCEALED))
        fail(&call->error, call->error.code, NOWHERE,
             "`%s` failed within a policy, view or function, on a value that is not shown to you",
             call->expr->name);
    error_locate(&call->error, call->error.code ? call->expr->span : NOWHERE);
    return !call->error.code;
}
