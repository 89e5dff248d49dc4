/* Binds what FROM names: CTEs, views, tables and table functions. */
#include "bind/access.h"
#include "bind/clauses.h"
#include "bind/function.h"
#include "bind/kafka.h"
#include "bind/policy.h"
#include "bind/routine.h"
#include "bind/system_table.h"
#include "bind/user_function.h"
#include "bind/view.h"
#include "catalog/catalog.h"
#include "delta/snapshot.h"
#include "delta/warm.h"
#include "source/file_source.h"
#include "source/rate.h"

Plan *plan_file_scan(Arena *arena, const Type *schema, Scan *scan, Span span)
{
    Plan *plan = plan_scan(arena, schema, scan);
    plan->span = span;
    scan->metadata = attribute_new(arena, "_metadata", file_metadata_type());
    PUSH(arena, plan->hidden, scan->metadata);
    return plan;
}

static Plan *bind_from_catalog(Binder *binder, const Plan *table, Error *err)
{
    Arena *arena = binder->arena;
    Session *session = binder->session;
    Names name = session_qualify(arena, session, table->names, table->span, err);
    if (system_table_find(name))
        return bind_system_table(binder, table, name, err);
    CatalogEntry *entry =
        name.len ? access_get(arena, session, (Need){ PRIVILEGE_SELECT, ENTRY_TABLE, name }, err)
                 : NULL;
    if (!entry)
        return NULL;
    const char *full_name = names_join(arena, name, ".");
    if (entry->is_private)
        return fail(err, "TABLE_OR_VIEW_NOT_FOUND", table->span, "%s is private to the pipeline %s",
                    full_name, entry->owner.name);
    if (entry->kind == ENTRY_VIEW)
        return bind_stored_view(binder, table, entry, err);
    DeltaSnapshot *snapshot = bind_snapshot(binder, entry->location, err);
    Plan *rows = snapshot ? bind_delta_scan(binder, table, full_name, snapshot, err) : NULL;
    Policies policies;
    return rows && policies_of(arena, session->catalog, name, &policies, err)
               ? policy_apply(binder, rows, name, policies, snapshot, err)
               : NULL;
}

DeltaSnapshot *bind_snapshot(Binder *binder, const char *location, Error *err)
{
    EACH (opened, binder->snapshots)
        if (strcmp((*opened)->location, location) == 0)
            return *opened;
    Session *session = binder->session;
    if (session->warm)
        warm_tables_add(session->warm, location);
    GHashTable *kept = session->kept_versions;
    const int64_t *version = kept ? g_hash_table_lookup(kept, location) : NULL;
    DeltaSnapshot *snapshot =
        version ? delta_open_version(binder->arena, session->duck, location, *version, err)
                : delta_open(binder->arena, session->duck, location, err);
    if (!snapshot)
        return error_blame_input(err);
    if (kept && !version)
        g_hash_table_insert(kept, g_strdup(location),
                            g_memdup2(&snapshot->version, sizeof *version));
    PUSH(binder->arena, binder->snapshots, snapshot);
    return snapshot;
}

static bool find_temporary_view(Binder *binder, const Plan *table, Plan **found, Error *err)
{
    const TemporaryView *view = temporary_view_find(binder->session, table->names);
    return !view || (*found = bind_temporary_view(binder, table, view, err));
}

static bool check_stream(Binder *binder, const Plan *plan, Error *err)
{
    if (!plan->streaming || binder->allow_streams)
        return true;
    fail(err, "UNSUPPORTED_STREAMING_QUERY", plan->span,
         "STREAM can be read only by a flow into a streaming table");
    return error_hint(err, "Leave out STREAM to read what is there now. A DataFrame with streaming "
                           "sources must be executed with writeStream.start().");
}

Plan *bind_table(Binder *binder, const Plan *written, Error *err)
{
    Arena *arena = binder->arena;
    Plan *table = plan_copy(arena, written), *rows = NULL;
    if (table->exprs.len &&
        !(table->names = bind_identifier_name(binder, table->exprs.items[0], err)).len)
        return NULL;
    table->exprs.len = 0;
    if (!bind_computed_options(binder, table, err))
        return NULL;
    if (!check_stream(binder, table, err) || !bind_cte_reference(binder, table, &rows, err) || rows)
        return rows;
    TableHook hook = binder->tables;
    if ((hook.find && !hook.find(hook.data, binder, table, &rows, err)) ||
        (!rows && !find_temporary_view(binder, table, &rows, err)) ||
        (!rows && !bind_path_table(binder, table, &rows, err)) ||
        (!rows && !(rows = bind_from_catalog(binder, table, err))))
        return NULL;
    Names qualifier =
        VEC_OF(arena, Names, binder->session->current_catalog, binder->session->current_schema);
    qualifier.len = MAX(3 - table->names.len, 0);
    PUSH_ALL(arena, qualifier, table->names);
    return bind_alias(binder, rows, qualifier, (Names){ 0 }, table->span, err);
}

/* range([start,] end [, step [, partitions]]) */
static Plan *bind_range(Binder *binder, const Plan *call, Error *err)
{
    Arena *arena = binder->arena;
    Exprs args = call->exprs;
    if (args.len < 1 || args.len > 4)
        return fail(err, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", call->span,
                    "range takes an end, or a start, an end and maybe a step");
    Expr *zero = expr_integer(arena, type_of(T_LONG), 0),
         *one = expr_integer(arena, type_of(T_LONG), 1);
    Exprs bounds = VEC_OF(arena, Exprs, args.len > 1 ? args.items[0] : zero,
                          args.items[args.len > 1], args.len > 2 ? args.items[2] : one);
    EACH (bound, bounds)
        if (!(*bound = bind_literal(binder, *bound, T_LONG, "an argument of range", err)))
            return NULL;
    if (!LAST(bounds)->value.integer)
        return fail(err, "FAILED_FUNCTION_CALL", call->span, "the step of range must not be zero");
    return NEW(arena, Plan, .kind = PLAN_RANGE, .span = call->span, .exprs = bounds,
               .outputs = VEC_OF(arena, Attributes, attribute_new(arena, "id", type_of(T_LONG))));
}

static Plan *bind_rate(Binder *binder, const Plan *call, Error *err)
{
    Arena *arena = binder->arena;
    Options options = { 0 };
    if (!call->streaming)
        return fail(err, "UNSUPPORTED_FEATURE", call->span, "%s can only be read as a stream",
                    call->name);
    RateSource *rate =
        bind_named_options(binder, call, "rowsPerSecond => 10", &options, err)
            ? rate_new(arena, !g_str_equal(call->name, "rate"), options, call->span, err)
            : NULL;
    if (!rate)
        return NULL;
    Fields fields =
        VEC_OF(arena, Fields, { "timestamp", type_of(T_TIMESTAMP) }, { "value", type_of(T_LONG) });
    return plan_scan(arena, type_struct(arena, fields),
                     NEW(arena, Scan, .name = call->name, .streaming = true, .rate = rate));
}

bool bind_named_options(Binder *binder, const Plan *call, const char *example, Options *options,
                        Error *err)
{
    EACH (each, call->exprs) {
        const Expr *arg = *each;
        if (arg->kind != EXPR_NAMED)
            return fail(err, "UNEXPECTED_POSITIONAL_ARGUMENT", arg->span,
                        "the arguments of %s are named, as in %s", call->name, example);
        if (!bind_option(binder, options, arg->name, arg->args.items[0], err))
            return false;
    }
    return true;
}

Plan *bind_table_function(Binder *binder, const Plan *call, Error *err)
{
    Arena *arena = binder->arena;
    TableFunctionHook hook = binder->table_functions;
    const Routine *routine = call->routine ?: routines_find(binder->session->routines, call->name);
    if (routine && routine->bind_table && !call->streaming)
        return routine->bind_table(binder, routine, call, err);
    Plan *rows = NULL;
    if (!check_stream(binder, call, err) || !bind_file_function(binder, call, &rows, err) || rows)
        return rows;
    if (!bind_kafka_function(binder, call, &rows, err) || rows)
        return rows;
    if (g_str_equal(call->name, "rate") || g_str_equal(call->name, "rate_micro_batch"))
        return bind_rate(binder, call, err);
    if (call->streaming)
        return fail_unsupported(err, call->span,
                                arena_printf(arena, "a stream of %s()", call->name));
    if (hook.find && (!hook.find(hook.data, binder, call, &rows, err) || rows))
        return rows;
    if (strcmp(call->name, "range") == 0)
        return bind_range(binder, call, err);
    if (!bind_user_table_function(binder, call, &rows, err) || rows)
        return rows;
    if (!function_is_generator(call->name))
        return fail(err, "UNRESOLVABLE_TABLE_VALUED_FUNCTION", call->span,
                    "there is no table function named `%s`", call->name);
    Expr *generator = expr_call(arena, call->name, call->exprs);
    generator->span = call->span;
    return bind_plan(
        binder, &(Plan){ PLAN_SELECT, call->span, .exprs = VEC_OF(arena, Exprs, generator) }, err);
}
