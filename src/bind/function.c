/* Finds a call's row in the function table and binds the call by it. */
#include "bind/function.h"

#include "bind/frame.h"
#include "bind/signature.h"

#include <stdarg.h>

/* Each family ends with a row of zeros. */
#define FAMILIES(X)                                                                                \
    X(logic_functions, "Conditions")                                                               \
    X(postgres_functions, "PostgreSQL")                                                            \
    X(cast_functions, "Casts")                                                                     \
    X(arithmetic_functions, "Numbers")                                                             \
    X(math_functions, "Numbers")                                                                   \
    X(rounding_functions, "Numbers")                                                               \
    X(number_text_functions, "Numbers as text")                                                    \
    X(number_picture_functions, "Numbers as text")                                                 \
    X(session_functions, "Session")                                                                \
    X(random_functions, "Chance")                                                                  \
    X(aggregate_functions, "Aggregates")                                                           \
    X(statistic_functions, "Aggregates")                                                           \
    X(percentile_functions, "Aggregates")                                                          \
    X(bitmap_functions, "Aggregates")                                                              \
    X(window_functions, "Windows")                                                                 \
    X(string_functions, "Strings")                                                                 \
    X(text_check_functions, "Strings")                                                             \
    X(letter_case_functions, "Strings")                                                            \
    X(format_string_functions, "Strings")                                                          \
    X(like_functions, "Patterns")                                                                  \
    X(regex_functions, "Patterns")                                                                 \
    X(hash_functions, "Hashes and encodings")                                                      \
    X(encoding_functions, "Hashes and encodings")                                                  \
    X(url_functions, "Hashes and encodings")                                                       \
    X(aes_functions, "Hashes and encodings")                                                       \
    X(datetime_functions, "Dates and times")                                                       \
    X(datetime_field_functions, "Dates and times")                                                 \
    X(datetime_arithmetic_functions, "Dates and times")                                            \
    X(calendar_functions, "Dates and times")                                                       \
    X(interval_functions, "Dates and times")                                                       \
    X(array_functions, "Arrays")                                                                   \
    X(sequence_functions, "Arrays")                                                                \
    X(map_functions, "Maps and structs")                                                           \
    X(struct_functions, "Maps and structs")                                                        \
    X(lambda_functions, "Lambdas")                                                                 \
    X(generator_functions, "Generators")                                                           \
    X(xpath_functions, "XML")                                                                      \
    X(variant_functions, "VARIANT")                                                                \
    X(json_functions, "JSON and CSV")                                                              \
    X(json_path_functions, "JSON and CSV")

#define DECLARE(rows, title) extern const Function rows[];
FAMILIES(DECLARE)

#define LIST(rows, title) { rows, title },
static const struct {
    const Function *rows;
    const char *title;
} families[] = { FAMILIES(LIST) };

/* From each name to a GSList of its rows. */
static GHashTable *index_rows(void)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        for (const Function *row = families[i].rows; row->name; row++) {
            g_autofree char **names = g_strsplit(row->name, " ", -1);
            for (char **name = names; *name; name++)
                g_hash_table_insert(index, *name,
                                    g_slist_append(g_hash_table_lookup(index, *name), (void *)row));
        }
    }
    return index;
}

static GHashTable *rows_by_name(void)
{
    static GHashTable *index;
    if (g_once_init_enter_pointer(&index))
        g_once_init_leave_pointer(&index, index_rows());
    return index;
}

const GSList *function_rows(const char *name)
{
    return g_hash_table_lookup(rows_by_name(), name);
}

const char *function_family(const Function *row)
{
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        for (const Function *other = families[i].rows; other->name; other++)
            if (other == row)
                return families[i].title;
    return NULL;
}

const Function *function_find(const char *name)
{
    const GSList *rows = function_rows(name);
    return rows ? rows->data : NULL;
}

static bool has_flag(const char *name, FunctionFlags flag)
{
    const Function *row = function_find(name);
    return row && (row->flags & flag);
}

bool function_is_aggregate(const char *name)
{
    return has_flag(name, FN_AGGREGATE);
}

bool function_is_generator(const char *name)
{
    return has_flag(name, FN_GENERATOR);
}

Names function_names(Arena *arena)
{
    Names names = { 0 };
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, rows_by_name());
    for (void *name; g_hash_table_iter_next(&entries, &name, NULL);)
        if (!has_flag(name, FN_HIDDEN))
            PUSH(arena, names, name);
    names_sort(names);
    return names;
}

static unsigned call_flags(const Function *row)
{
    return (row->flags & FN_RANDOM ? CALL_RANDOM : 0) | (row->flags & FN_CLOCK ? CALL_CLOCK : 0) |
           (row->flags & FN_GENERATOR ? CALL_GENERATOR : 0) |
           (row->flags & FN_OUTER ? CALL_OUTER : 0) |
           (row->flags & FN_AGGREGATE ? CALL_AGGREGATE : 0) |
           (row->flags & FN_ROUTINE ? CALL_ROUTINE : 0);
}

Expr *function_apply(Arena *arena, const Function *row, const Type *type, Exprs args)
{
    const char *names = row->name ? row->name : "";
    Expr *call = expr_call(arena, arena_strndup(arena, names, strcspn(names, " ")), args);
    call->function = row;
    call->type = type;
    call->flags = call_flags(row);
    return call;
}

void *function_mismatch(Binder *binder, const Expr *call, const char *subclass, Error *err,
                        const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *problem = g_strdup_vprintf(format, args);
    va_end(args);
    return fail(err, arena_printf(binder->arena, "DATATYPE_MISMATCH.%s", subclass), call->span,
                "cannot call `%s`: %s", call->name, problem);
}

/* The row that fits best, which may not fit at all. */
static const Function *choose_row(Binder *binder, const Expr *call, Error *err)
{
    if (call->function && (call->function->flags & FN_ROUTINE))
        return call->function;
    const GSList *rows = function_rows(call->name);
    if (!rows) {
        const char *near = names_nearest(function_names(binder->arena), call->name);
        fail(err, "UNRESOLVED_ROUTINE", call->span, "no function named `%s`", call->name);
        return near ? error_hint(err, "Try `%s`.", near)
                    : error_hint(err, "SHOW FUNCTIONS lists those that lochan has.");
    }
    const Function *best = rows->data;
    Fit best_fit = FIT_WRONG_COUNT;
    for (const GSList *row = rows->next ? rows : NULL; row; row = row->next) {
        Fit fit = signature_fit(binder, row->data, call);
        if (fit > best_fit) {
            best = row->data;
            best_fit = fit;
        }
    }
    return best;
}

static bool check_clauses(const Function *row, const Expr *call, Error *err)
{
    bool is_aggregate = row->flags & FN_AGGREGATE;
    const char *refused = NULL;
    if ((call->flags & CALL_DISTINCT) && !is_aggregate)
        refused = "DISTINCT";
    else if (call->filter && !is_aggregate)
        refused = "FILTER";
    else if ((call->flags & CALL_IGNORE_NULLS) && !(row->flags & FN_SKIPS_NULLS))
        refused = "IGNORE NULLS";
    else if (call->order.len && !(row->flags & FN_ORDERED))
        refused = "WITHIN GROUP";
    if (refused)
        return fail(err, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", call->span,
                    "`%s` does not take %s", call->name, refused);
    if (call->window && !(row->flags & (FN_AGGREGATE | FN_WINDOW)))
        return fail(err, "UNSUPPORTED_EXPR_FOR_WINDOW", call->span,
                    "`%s` is neither an aggregate nor a window function", call->name);
    if (!call->window && (row->flags & FN_WINDOW))
        return fail(err, "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", call->span,
                    "`%s` needs an OVER clause", call->name);
    return true;
}

/* DuckDB computes an aggregate's arguments even for the rows that its FILTER drops. */
static void guard_arguments(Arena *arena, Expr *call)
{
    static const Function guard = { .name = "if", .sql = "CASE WHEN $1 THEN $2 ELSE $3 END" };
    EACH (arg, call->args)
        if ((*arg)->kind == EXPR_CALL)
            *arg = APPLY(arena, &guard, (*arg)->type, call->filter, *arg,
                         expr_null(arena, (*arg)->type));
}

Expr *function_bind(Binder *binder, const Expr *call, Error *err)
{
    const Function *row = choose_row(binder, call, err);
    if (!row || !check_clauses(row, call, err))
        return NULL;
    Expr *bound = expr_copy(binder->arena, call);
    bound->function = row;
    bound->flags |= call_flags(row);
    bound->cast_mode = binder->session->ansi ? CAST_ANSI : CAST_LEGACY;
    if ((!(row->flags & FN_ROUTINE) && !signature_apply(binder, row, bound, err)) ||
        (call->window && !(bound->window = frame_check(binder, call->window, err))))
        return error_locate(err, call->span);
    if (bound->filter && !expr_has(bound->filter, CALL_RANDOM))
        guard_arguments(binder->arena, bound);
    if (row->resolve && !(bound = row->resolve(binder, bound, err)))
        return error_locate(err, call->span);
    return bound;
}

Expr *function_call(Binder *binder, const char *name, Exprs args, Error *err)
{
    EACH (arg, args)
        if (!*arg)
            return NULL;
    return function_bind(binder, expr_call(binder->arena, name, args), err);
}
