/* statement/function.c: CREATE and DESCRIBE of functions that are written in SQL. The session keeps
 * a temporary one's text, and the catalog that of any other. */
#include "statement/execution.h"

#include "bind/function.h"
#include "bind/user_function.h"
#include "bind/view.h"
#include "sql/unparse.h"

const char *temporary_function_find(const Session *session, Names name)
{
    return name.len == 1 ? options_get(session->functions, *name.items) : NULL;
}

void temporary_function_drop(Session *session, const char *name)
{
    Options kept = { 0 };
    EACH (function, session->functions)
        if (!name_equal(function->key, name))
            PUSH(session->arena, kept, *function);
    session->functions = kept;
}

/* `replaced` is the text of the function whose place it takes, or NULL. */
static bool check_body(Binder *binder, const UserFunction *function, const char *replaced,
                       Error *err)
{
    if (!user_function_result(binder, function, err))
        return false;
    for (int i = 1; replaced && i < binder->view_texts.len; i++)
        if (g_str_equal(binder->view_texts.items[i], replaced))
            return fail(err, "USER_DEFINED_FUNCTIONS.CYCLIC_FUNCTION_REFERENCE", NOWHERE,
                        "`%s` would call itself", LAST(function->name));
    return true;
}

bool temporary_function_put(Session *session, const Statement *statement, Error *err)
{
    const char *name = arena_lower(session->arena, LAST(statement->name));
    if (statement->name.len > 1)
        return fail(err, "INVALID_SQL_SYNTAX.CREATE_TEMP_FUNC_WITH_DATABASE", statement->name_span,
                    "a temporary function is in no schema, so its name has one part");
    bool exists = temporary_function_find(session, statement->name);
    if (function_find(name) || (exists && !statement->replace && !statement->if_exists))
        return fail(err, "ROUTINE_ALREADY_EXISTS", statement->name_span,
                    "the function `%s` already exists", name);
    if (!exists || statement->replace)
        options_set(session->arena, &session->functions, name,
                    arena_strdup(session->arena, statement->text));
    return true;
}

static bool create_temporary(Execution *run, Error *err)
{
    const Statement *statement = run->statement;
    UserFunction function = { statement->name, statement->text, statement->function };
    return check_body(run->binder, &function,
                      temporary_function_find(run->session, statement->name), err) &&
           temporary_function_put(run->session, statement, err);
}

bool run_create_function(Execution *run, Error *err)
{
    const Statement *statement = run->statement;
    const Session *session = run->session;
    if (statement->temporary)
        return create_temporary(run, err);
    CatalogEntry *existing, entry = {
        ENTRY_FUNCTION,
        target_name(run, ENTRY_FUNCTION, err),
        statement->comment,
        .view_text = statement->text,
        .view_catalog = session->current_catalog,
        .view_schema = session->current_schema,
        .view_shape.settings = view_settings(run->arena, session),
        .creator = session->user,
    };
    if (!entry.name.len ||
        !catalog_find(run->arena, session->catalog, ENTRY_FUNCTION, entry.name, &existing, err))
        return false;
    UserFunction function = { entry.name, statement->text, statement->function, &entry,
                              session->user };
    return (existing && statement->if_exists) ||
           (check_body(run->binder, &function, existing ? existing->view_text : NULL, err) &&
            catalog_create(session->catalog, &entry,
                           statement->replace ? IF_EXISTS_REPLACE : IF_EXISTS_FAIL, err));
}

static void list_property(Execution *run, const char *name, const char *value)
{
    if (value)
        LIST_ROW(run, arena_printf(run->arena, "%-15s%s", name, value));
}

static const char *result_text(Arena *arena, const SqlFunction *function)
{
    if (!function->returns || !function->is_table)
        return function->returns ? unparse_type(arena, function->returns) : NULL;
    Names columns = { 0 };
    EACH (column, function->returns->fields)
        PUSH(arena, columns, unparse_field(arena, column));
    return names_join(arena, columns, ", ");
}

bool describe_user_function(Execution *run, const UserFunction *function, Error *err)
{
    Arena *arena = run->arena;
    const SqlFunction *definition = function->definition;
    if (function->entry &&
        !access_require(run->session, (Need){ PRIVILEGE_TO_SEE, ENTRY_FUNCTION, function->name },
                        err))
        return false;
    listing_begin(run, "function_desc STRING");
    list_property(run, "Function:", names_join(arena, function->name, "."));
    list_property(run, "Type:", definition->is_table ? "TABLE" : "SCALAR");
    EACH (parameter, definition->parameters) {
        const char *fallback = parameter->default_value.text;
        list_property(run, parameter == definition->parameters.items ? "Input:" : "",
                      arena_printf(arena, "%s%s%s", unparse_field(arena, &parameter->field),
                                   fallback ? " DEFAULT " : "", fallback ?: ""));
    }
    list_property(run, "Returns:", result_text(arena, definition));
    if (run->statement->extended) {
        list_property(run, "Comment:", function->entry ? function->entry->comment : NULL);
        list_property(run, "Deterministic:", definition->is_random ? "false" : "true");
        list_property(run, "Owner:", function->owner);
        list_property(run, "Body:", definition->body);
    }
    return true;
}
