/* statement/view.c: CREATE VIEW. The session keeps a temporary view's query, and the catalog a
 * permanent one's text; both are bound anew whenever they are read. */
#include "bind/view.h"
#include "bind/lineage.h"
#include "statement/execution.h"

typedef struct ViewCheck {
    Execution *run;
    Names name; /* in full, of a permanent view */
} ViewCheck;

static bool fail_recursive(const Plan *table, Error *err)
{
    return fail(err, "RECURSIVE_VIEW", table->span, "the view `%s` would read itself",
                LAST(table->names));
}

static bool check_permanent_input(void *data, Binder *binder, const Plan *table,
                                  [[maybe_unused]] Plan **found, Error *err)
{
    const ViewCheck *check = data;
    if (temporary_view_find(binder->session, table->names))
        return fail(err, "INVALID_TEMP_OBJ_REFERENCE", table->span,
                    "a permanent view cannot read the temporary view `%s`", LAST(table->names));
    Names name = session_qualify(binder->arena, binder->session, table->names, table->span, err);
    if (name.len && name_equal(names_join(binder->arena, name, "."),
                               names_join(binder->arena, check->name, ".")))
        return fail_recursive(table, err);
    return name.len;
}

typedef struct Pin {
    const Plan *table; /* the binder's copy */
    Names name;
} Pin;

static bool pin_name(const Plan *written, void *data)
{
    const Pin *pin = data;
    if (written->kind == PLAN_TABLE && written->names.items == pin->table->names.items)
        ((Plan *)written)->names = pin->name;
    return false;
}

/* Writes the names of the catalog's tables in full, so that neither USE nor a later temporary
 * view changes what the query reads. */
static bool pin_temporary_input(void *data, Binder *binder, const Plan *table,
                                [[maybe_unused]] Plan **found, Error *err)
{
    const Execution *run = ((const ViewCheck *)data)->run;
    Session *session = binder->session;
    const TemporaryView *view = temporary_view_find(session, table->names);
    if (view) {
        const TemporaryView *replaced = temporary_view_find(run->session, run->statement->name);
        return !replaced || view->query != replaced->query || fail_recursive(table, err);
    }
    if (table->span.source != run->statement->span.source)
        return true;
    Names name = session_qualify(run->session->arena, session, table->names, table->span, err);
    CatalogEntry *entry;
    if (!name.len || !catalog_find(run->arena, session->catalog, ENTRY_TABLE, name, &entry, err))
        return false;
    if (entry)
        plan_any(run->statement->query, pin_name, &(Pin){ table, name });
    return true;
}

static bool check_column_names(Names names, Error *err)
{
    for (int i = 0; i < names.len; i++) {
        if (names_find(names, names.items[i]) < i) {
            fail(err, "COLUMN_ALREADY_EXISTS", NOWHERE, "the view has two columns named `%s`",
                 names.items[i]);
            return error_hint(err, "Give one of them another name with AS.");
        }
    }
    return true;
}

/* Checks the query, and fills in a shape that lives as long as the session. */
static bool find_shape(Execution *run, Names columns, ViewShape *shape, Error *err)
{
    Plan *bound = bind_query(run->binder, run->statement->query, err);
    if (!bound)
        return false;
    if (columns.len && columns.len != bound->outputs.len)
        return fail(err, "CREATE_VIEW_COLUMN_ARITY_MISMATCH", NOWHERE,
                    "the view names %d columns, but its query has %d", columns.len,
                    bound->outputs.len);
    Arena *kept = run->session->arena;
    *shape = (ViewShape){ .columns = VEC_COPY(kept, columns),
                          .settings = view_settings(kept, run->session) };
    EACH (output, bound->outputs)
        PUSH(kept, shape->outputs, arena_strdup(kept, (*output)->name));
    return check_column_names(columns.len ? columns : shape->outputs, err);
}

bool temporary_view_check(Session *session, const Statement *statement, Error *err)
{
    if (!temporary_view_name(session->arena, statement->name))
        return fail(err, "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", NOWHERE,
                    "a temporary view is in no schema, so its name has one part");
    const TemporaryView *existing = temporary_view_find(session, statement->name);
    return !existing || statement->replace || statement->if_exists ||
           fail(err, "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", NOWHERE,
                "the temporary view `%s` already exists", existing->name);
}

void temporary_view_put(Session *session, const Statement *statement, TemporaryView view)
{
    TemporaryView *existing = temporary_view_find(session, statement->name);
    view.name = temporary_view_name(session->arena, statement->name);
    if (!existing)
        PUSH(session->arena, session->views, view);
    else if (statement->replace)
        *existing = view;
}

static bool create_temporary(Execution *run, Names columns, Error *err)
{
    const Statement *statement = run->statement;
    if (statement->if_exists && temporary_view_find(run->session, statement->name))
        return true;
    run->binder->tables = (TableHook){ pin_temporary_input, &(ViewCheck){ run } };
    TemporaryView view = { .query = statement->query };
    if (!temporary_view_check(run->session, statement, err) ||
        !find_shape(run, columns, &view.shape, err))
        return false;
    temporary_view_put(run->session, statement, view);
    return true;
}

static bool create_permanent(Execution *run, Names columns, Error *err)
{
    const Statement *statement = run->statement;
    const Session *session = run->session;
    CatalogEntry *existing, entry = {
        ENTRY_VIEW,
        target_name(run, ENTRY_VIEW, err),
        statement->table.comment,
        .view_text = statement->query_text,
        .view_catalog = session->current_catalog,
        .view_schema = session->current_schema,
        .properties = statement->table.properties,
        .creator = session->user,
    };
    if (!entry.name.len ||
        !catalog_find(run->arena, session->catalog, ENTRY_VIEW, entry.name, &existing, err))
        return false;
    if (existing && existing->owner.name && statement->replace)
        return target_refuse_owned(existing, "replace", err);
    run->binder->session = session_fork(run->arena, session);
    run->binder->session->functions.len = 0; /* which its readers will not have */
    run->binder->tables = (TableHook){ check_permanent_input, &(ViewCheck){ run, entry.name } };
    IfExists if_exists = statement->replace     ? IF_EXISTS_REPLACE
                         : statement->if_exists ? IF_EXISTS_KEEP
                                                : IF_EXISTS_FAIL;
    if (!find_shape(run, columns, &entry.view_shape, err) ||
        !catalog_create(session->catalog, &entry, if_exists, err))
        return false;
    lineage_record_view(session, entry.name, !existing || statement->replace);
    return true;
}

bool run_create_view(Execution *run, Error *err)
{
    Names columns = { 0 };
    EACH (column, run->statement->table.columns) {
        if (column->field.type || column->field.not_null || column->mask)
            return fail(err, "PARSE_SYNTAX_ERROR", column->span,
                        "a view's columns take their types from its query");
        PUSH(run->arena, columns, column->field.name);
    }
    return (run->statement->temporary ? create_temporary : create_permanent)(run, columns, err);
}
