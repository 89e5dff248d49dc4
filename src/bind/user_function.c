#include "bind/user_function.h"

#include "bind/access.h"
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "bind/policy.h"
#include "bind/routine.h"
#include "bind/view.h"

enum { MOST_CALL_DEPTH = 100, MOST_REPEATED_NODES = 500 };

const UserFunction *user_function_of(Arena *arena, Catalog *catalog, const CatalogEntry *entry,
                                     Error *err)
{
    UserFunction *function = NEW(arena, UserFunction, entry->name, entry->view_text,
                                 parse_function(arena, entry->view_text, err), entry);
    return function->definition && (function->owner = rights_owner(arena, catalog, ENTRY_FUNCTION,
                                                                   entry->name, err))
               ? function
               : NULL;
}

bool user_function_find(Arena *arena, const Session *session, const char *name,
                        const UserFunction **found, Error *err)
{
    *found = NULL;
    if (!*name || function_find(name) || routines_find(session->routines, name))
        return true;
    const char *text = options_get(session->functions, name);
    if (text) {
        *found = NEW(arena, UserFunction, VEC_OF(arena, Names, name), text,
                     parse_function(arena, text, err));
        return (*found)->definition;
    }
    Names full = session_qualify(arena, session, name_split(arena, name), NOWHERE, err);
    CatalogEntry *entry;
    return full.len && catalog_find(arena, session->catalog, ENTRY_FUNCTION, full, &entry, err) &&
           (!entry || (*found = user_function_of(arena, session->catalog, entry, err)));
}

bool user_function_names(Arena *arena, const Session *session, Names schema, Names *names,
                         Error *err)
{
    CatalogEntry *exists;
    CatalogEntries entries = { 0 };
    const Rights *rights = rights_load(arena, session->catalog, session->user, err);
    if (!rights || !catalog_find(arena, session->catalog, ENTRY_SCHEMA, schema, &exists, err) ||
        (exists && !catalog_list(arena, session->catalog, ENTRY_FUNCTION, schema, &entries, err)))
        return false;
    EACH (temporary, session->functions)
        PUSH(arena, *names, temporary->key);
    EACH (entry, entries)
        if (rights_show(rights, ENTRY_FUNCTION, entry->name))
            PUSH(arena, *names, names_join(arena, entry->name, "."));
    return true;
}

Session *user_function_session(Arena *arena, const Session *caller, const UserFunction *function,
                               Error *err)
{
    Session *session = function->entry
                           ? view_session(arena, caller, function->entry, function->owner, err)
                           : session_fork(arena, caller);
    if (session)
        session->parameters.len = 0;
    return session;
}

static int find_parameter(ColumnDefinitions parameters, const char *name)
{
    for (int i = 0; i < parameters.len; i++)
        if (name_equal(parameters.items[i].field.name, name))
            return i;
    return -1;
}

/* An item for each parameter, whose expression is NULL if it is given none. */
static bool match_arguments(Arena *arena, const UserFunction *function, Exprs args,
                            SelectItems *items, Error *err)
{
    ColumnDefinitions parameters = function->definition->parameters;
    const char *name = LAST(function->name);
    EACH (parameter, parameters)
        PUSH(arena, *items, (SelectItem){ parameter->field.name });
    for (int i = 0; i < args.len; i++) {
        Expr *arg = args.items[i];
        bool is_named = arg->kind == EXPR_NAMED;
        int at = is_named ? find_parameter(parameters, arg->name) : i;
        if (at < 0)
            return fail(err, "UNRECOGNIZED_PARAMETER_NAME", arg->span, "`%s` has no parameter `%s`",
                        name, arg->name);
        if (at >= parameters.len)
            return fail(err, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", NOWHERE,
                        "`%s` has %d parameters, and is given %d arguments", name, parameters.len,
                        args.len);
        if (!is_named && i && args.items[i - 1]->kind == EXPR_NAMED)
            return fail(err, "UNEXPECTED_POSITIONAL_ARGUMENT", arg->span,
                        "an argument that follows a named one needs a name too");
        if (items->items[at].expr)
            return fail(err, "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", arg->span,
                        "`%s` is given twice", arg->name);
        items->items[at].expr = is_named ? arg->args.items[0] : arg;
        if (items->items[at].expr->kind == EXPR_LAMBDA)
            return fail(err, "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", arg->span,
                        "`%s` takes no lambda", name);
    }
    return true;
}

static bool complete_arguments(Binder *binder, const UserFunction *function, SelectItems items,
                               Error *err)
{
    for (int i = 0; i < items.len; i++) {
        const ColumnDefinition *parameter = &function->definition->parameters.items[i];
        Expr **value = &items.items[i].expr;
        if (!*value && !parameter->default_value.expr)
            return fail(err, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", NOWHERE,
                        "`%s` needs a value for its parameter `%s`", LAST(function->name),
                        parameter->field.name);
        *value = *value ?: bind_expression(binder, NULL, parameter->default_value.expr, err);
        if (!(*value = cast_to(binder, *value, parameter->field.type, CAST_SESSION, err)))
            return false;
    }
    return true;
}

static Expr *bind_value(Binder *binder, const UserFunction *function, SelectItems items,
                        unsigned allowed, Error *err)
{
    const SqlFunction *definition = function->definition;
    Scope scope = { .items = items, .function = LAST(function->name) };
    Expr *value = bind_in(binder, &scope, definition->value, "a function's body", allowed, err);
    return definition->returns ? cast_to(binder, value, definition->returns, CAST_SESSION, err)
                               : value;
}

static bool passes_limit([[maybe_unused]] const Expr *expr, void *count)
{
    return ++*(int *)count > MOST_REPEATED_NODES;
}

/* Whether each use of a parameter can be the argument's whole expression. */
static bool can_be_repeated(const Expr *arg)
{
    return !expr_any(arg, passes_limit, &(int){ 0 }) && !expr_has(arg, CALL_RANDOM | CALL_ROUTINE);
}

/* Computes each argument once, as the parameter of a lambda around the body. */
static Expr *share_arguments(Binder *binder, Expr *body, SelectItems parameters, SelectItems args,
                             Error *err)
{
    Arena *arena = binder->arena;
    for (int i = 0; body && i < args.len; i++) {
        Attribute *parameter = parameters.items[i].expr->attribute;
        if (!parameter)
            continue;
        Expr *lambda =
            NEW(arena, Expr, EXPR_LAMBDA, .type = body->type, .args = VEC_OF(arena, Exprs, body),
                .names = VEC_OF(arena, Names, parameter->name),
                .parameters = VEC_OF(arena, Attributes, parameter));
        Expr *each = FUNCTION(binder, err, "transform",
                              FUNCTION(binder, err, "array", args.items[i].expr), lambda);
        body = FUNCTION(binder, err, "get", each, expr_integer(arena, type_of(T_INT), 0));
    }
    return body;
}

static bool is_unsteady(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->window || (expr->flags & (CALL_AGGREGATE | CALL_RANDOM));
}

static bool any_is_unsteady(SelectItems args)
{
    EACH (arg, args)
        if (expr_any(arg->expr, is_unsteady, NULL))
            return true;
    return false;
}

static void *refuse_unsteady(Error *err)
{
    fail_unsupported(err, NOWHERE,
                     "an aggregate, a window or a random value as the argument of a function that "
                     "holds a query");
    return error_hint(err, "Compute the argument in a subquery first.");
}

static Expr *bind_inline(Binder *binder, const UserFunction *function, SelectItems args, Error *err)
{
    Arena *arena = binder->arena;
    bool repeats = true;
    EACH (arg, args)
        repeats &= can_be_repeated(arg->expr);
    if (repeats && !any_is_unsteady(args))
        return bind_value(binder, function, args, 0, err);
    SelectItems parameters = VEC_COPY(arena, args);
    EACH (item, parameters)
        if (item->expr->kind != EXPR_LITERAL)
            item->expr = expr_column(arena, attribute_new(arena, item->name, item->expr->type));
    Expr *body = bind_value(binder, function, parameters, 0, err);
    if (!body)
        return NULL;
    bool holds_query = expr_any(body, expr_is_subquery, NULL); /* which no lambda can */
    if (holds_query && any_is_unsteady(args))
        return refuse_unsteady(err);
    return repeats || holds_query
               ? bind_value(binder, function, args, ALLOW_AGGREGATES | ALLOW_WINDOWS, err)
               : share_arguments(binder, body, parameters, args, err);
}

/* A scalar's value is the one expression of the plan, which is of no other use. */
static Plan *bind_scalar(Binder *binder, const UserFunction *function, SelectItems args, Error *err)
{
    Expr *value = bind_inline(binder, function, args, err);
    return value ? NEW(binder->arena, Plan, .exprs = VEC_OF(binder->arena, Exprs, value)) : NULL;
}

static Plan *bind_rows(Binder *binder, const UserFunction *function, SelectItems args, Error *err)
{
    Arena *arena = binder->arena;
    const Type *returns = function->definition->returns;
    if (any_is_unsteady(args))
        return refuse_unsteady(err);
    binder->scope = NEW(arena, Scope, .items = args, .function = LAST(function->name));
    Plan *rows = bind_plan(binder, function->definition->query, err);
    if (!rows || !returns)
        return rows;
    if (returns->fields.len != rows->outputs.len)
        return fail(err, "USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH", NOWHERE,
                    "`%s` returns %d columns, and its query has %d", LAST(function->name),
                    returns->fields.len, rows->outputs.len);
    Exprs columns = expr_columns(arena, rows->outputs);
    for (int i = 0; i < columns.len; i++)
        if (!(columns.items[i] = cast_to(binder, columns.items[i], returns->fields.items[i].type,
                                         CAST_SESSION, err)))
            return NULL;
    return plan_project(arena, rows, columns, type_field_names(arena, returns));
}

/* The body sees nothing of the query that calls it but the arguments. */
static Plan *bind_body(Binder *binder, const UserFunction *function, Exprs args, Error *err)
{
    Arena *arena = binder->arena;
    Binder caller = *binder;
    SelectItems items = { 0 };
    Session *session = user_function_session(arena, caller.session, function, err);
    if (!session || !match_arguments(arena, function, args, &items, err))
        return NULL;
    if (binder->view_depth >= MOST_CALL_DEPTH)
        return fail(err, "USER_DEFINED_FUNCTIONS.CYCLIC_FUNCTION_REFERENCE", NOWHERE,
                    "`%s` calls itself, or calls nest more than %d deep", LAST(function->name),
                    MOST_CALL_DEPTH);
    PUSH(arena, binder->view_texts, function->text);
    EACH (setting, function->entry ? function->entry->view_shape.settings : (Options){ 0 })
        PUSH(arena, binder->view_texts, setting->value);
    view_pin_settings(&(Plan){ .exprs = args }, caller.session, session);
    binder->session = session;
    binder->ctes = NULL;
    binder->view_depth++;
    binder->plan_nodes++;
    Plan *body = complete_arguments(binder, function, items, err)
                     ? (function->definition->is_table ? bind_rows : bind_scalar)(binder, function,
                                                                                  items, err)
                     : NULL;
    binder->view_depth--;
    binder->session = caller.session;
    binder->ctes = caller.ctes;
    binder->scope = caller.scope;
    if (body)
        view_pin_settings(body, session, caller.session);
    return body;
}

Expr *user_function_apply(Binder *binder, const UserFunction *function, Exprs args, Error *err)
{
    if (function->definition->is_table)
        return fail(err, "NOT_A_SCALAR_FUNCTION", NOWHERE,
                    "`%s` returns a table, so it belongs in FROM", LAST(function->name));
    Plan *holder = bind_body(binder, function, args, err);
    if (holder && function->entry && plan_any_expr(holder, expr_is_subquery, NULL))
        policy_lend(binder, holder, function->name, function->owner);
    return holder ? holder->exprs.items[0] : NULL;
}

const Type *user_function_result(Binder *binder, const UserFunction *function, Error *err)
{
    Arena *arena = binder->arena;
    Exprs args = { 0 };
    EACH (parameter, function->definition->parameters) {
        Field field = parameter->field;
        const Expr *fallback = parameter->default_value.expr;
        if (fallback && !cast_to(binder, bind_expression(binder, NULL, fallback, err), field.type,
                                 CAST_SESSION, err))
            return NULL;
        PUSH(arena, args, expr_column(arena, attribute_new(arena, field.name, field.type)));
    }
    const Plan *body = bind_body(binder, function, args, err);
    if (!body || function->definition->is_table)
        return body ? plan_schema(arena, body) : NULL;
    return body->exprs.items[0]->type;
}

static bool find_executable(Binder *binder, const char *name, const UserFunction **found,
                            Error *err)
{
    return user_function_find(binder->arena, binder->session, name, found, err) &&
           (!*found || !(*found)->entry ||
            access_require(binder->session,
                           (Need){ PRIVILEGE_EXECUTE, ENTRY_FUNCTION, (*found)->name }, err));
}

bool bind_user_function(Binder *binder, const Expr *call, Expr **bound, Error *err)
{
    const UserFunction *function = NULL;
    if (!call->function && !find_executable(binder, call->name, &function, err))
        return false;
    if (!function)
        return true;
    if (call->window || call->filter || call->order.len ||
        (call->flags & (CALL_DISTINCT | CALL_IGNORE_NULLS)))
        return fail(err, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", call->span,
                    "`%s` is no aggregate, and takes only arguments", call->name);
    return (*bound = user_function_apply(binder, function, call->args, err));
}

bool bind_user_table_function(Binder *binder, const Plan *call, Plan **bound, Error *err)
{
    Arena *arena = binder->arena;
    const UserFunction *function;
    if (!find_executable(binder, call->name, &function, err))
        return false;
    if (!function)
        return true;
    if (!function->definition->is_table)
        return fail(err, "NOT_A_TABLE_FUNCTION", call->span, "`%s` returns one value, not a table",
                    call->name);
    Exprs args = VEC_COPY(arena, call->exprs);
    EACH (arg, args)
        if (!(*arg =
                  bind_in(binder, &(Scope){ .outer = binder->scope }, *arg, "an argument", 0, err)))
            return false;
    Plan *rows = bind_body(binder, function, args, err);
    if (rows && function->entry)
        rows = policy_lend_rows(binder, rows, function->name, function->owner);
    return rows &&
           (*bound = bind_alias(binder, rows, function->name, (Names){ 0 }, call->span, err));
}
