/* The functions that exist only over a window. */
#include "bind/coerce.h"
#include "bind/function.h"

static bool check_ordered(const Expr *call, Error *err)
{
    if (call->window->order.len)
        return true;
    fail(err, "WINDOW_FUNCTION_FRAME_NOT_ORDERED", call->span,
         "`%s` needs a window with an ORDER BY", call->name);
    return error_hint(err, "Write OVER (PARTITION BY ... ORDER BY ...).");
}

static bool check_positive(Binder *binder, const Expr *call, const char *what, Error *err)
{
    return LAST(call->args)->value.integer > 0 ||
           function_mismatch(binder, call, "VALUE_OUT_OF_RANGE", err, "%s must be positive", what);
}

static Expr *resolve_rank([[maybe_unused]] Binder *binder, Expr *call, Error *err)
{
    call->args.len = 0; /* Spark passes over those of rank and its kin */
    return check_ordered(call, err) ? call : NULL;
}

static Expr *resolve_ntile(Binder *binder, Expr *call, Error *err)
{
    return check_ordered(call, err) && check_positive(binder, call, "the number of buckets", err)
               ? call
               : NULL;
}

static Expr *resolve_nth(Binder *binder, Expr *call, Error *err)
{
    return check_ordered(call, err) && check_positive(binder, call, "the position", err) ? call
                                                                                         : NULL;
}

static Expr *resolve_offset(Binder *binder, Expr *call, Error *err)
{
    Expr **fallback = &LAST(call->args);
    if (!coerce_is_implicit(binder, (*fallback)->type, call->type))
        return function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                                 "the default must be %s", type_name(binder->arena, call->type));
    *fallback = cast_to(binder, *fallback, call->type, CAST_SESSION, err);
    return *fallback && check_ordered(call, err) ? call : NULL;
}

#define RANKING(name, args, type, text)                                                            \
    { name, args, type, FN_WINDOW, resolve_rank, .sql = name "()", .doc = text }
#define OFFSET(name, text)                                                                         \
    { name,           "any, const int=1, any=null", "$1",       FN_WINDOW | FN_SKIPS_NULLS,        \
      resolve_offset, .sql = name "($*)",           .doc = text }

const Function window_functions[] = {
    RANKING("row_number", "", "int", "The row's position in its partition, from 1."),
    RANKING("rank", "any...", "int", "One more than the number of rows that sort before this one."),
    RANKING("dense_rank", "any...", "int", "The rank, without gaps after ties."),
    RANKING("percent_rank", "any...", "double", "The rank as a fraction from 0 to 1."),
    RANKING("cume_dist", "", "double", "The fraction of rows that do not sort after this one."),
    { "ntile", "const int=1", "int", FN_WINDOW, resolve_ntile, .sql = "ntile($1)",
      .doc = "Which of that many equal buckets the row is in." },
    OFFSET("lag", "The value that many rows earlier, or the default."),
    OFFSET("lead", "The value that many rows later, or the default."),
    { "nth_value", "any, const int", "$1", FN_WINDOW | FN_SKIPS_NULLS, resolve_nth,
      .sql = "nth_value($1, $2)", .doc = "The value in that row of the frame." },
    { 0 },
};
