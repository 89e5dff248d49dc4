#include "connect/views.h"

#include "bind/view.h"
#include "connect/loader.h"
#include "connect/sql.h"
#include "connect/stream/batch_function.h"
#include "connect/translate.h"

typedef struct Reads {
    Arena *arena;
    Plans tables;
    Names ctes;
} Reads;

static bool note_read(const Plan *plan, void *data)
{
    Reads *reads = data;
    if (plan->kind == PLAN_TABLE)
        PUSH(reads->arena, reads->tables, (Plan *)plan);
    else if (plan->kind == PLAN_CTE && plan->name)
        PUSH(reads->arena, reads->ctes, plan->name);
    return false;
}

void views_spell_out(Request *request, Plan *plan, TemporaryViews views)
{
    Arena *arena = request->arena;
    Reads reads = { arena };
    plan_any(plan, note_read, &reads);
    EACH (each, reads.tables) {
        Plan *table = *each;
        const char *name =
            table->kind == PLAN_TABLE ? temporary_view_name(arena, table->names) : NULL;
        if (!name || names_find(reads.ctes, name) >= 0)
            continue;
        const TemporaryView *view =
            request->server->pipeline ? request_pin_view(request, name) : NULL;
        EACH (given, views)
            if (name_equal(given->name, name))
                view = given;
        if (view)
            *table = (Plan){ PLAN_ALIAS, table->span, VEC_OF(arena, Plans, view->query),
                             .name = LAST(table->names), .names = view->shape.columns };
    }
}

typedef struct Capture {
    Request *request;
    Session *origin;
    TableHook next;
} Capture;

static bool capture_view(void *data, Binder *binder, const Plan *table, Plan **found, Error *err)
{
    const Capture *capture = data;
    const char *name = temporary_view_name(binder->arena, table->names);
    const TemporaryView *read = temporary_view_find(binder->session, table->names);
    const TemporaryView *own = read ? request_pin_view(capture->request, name) : NULL;
    /* Another view of that name is one that a view further in has captured. */
    if (own && own->query == read->query && !temporary_view_find(capture->origin, table->names))
        PUSH(capture->request->arena, capture->origin->views, *own);
    return !capture->next.find || capture->next.find(capture->next.data, binder, table, found, err);
}

/* Checks the view's query, and records what it means now. */
static bool settle_view(Request *request, TemporaryView *view, Error *err)
{
    Arena *arena = request->arena;
    const Session *session = request->session;
    Session *origin = NEW(arena, Session, .arena = arena,
                          .current_catalog = arena_strdup(arena, session->current_catalog),
                          .current_schema = arena_strdup(arena, session->current_schema));
    g_autoptr(Arena) scratch = arena_new();
    Binder *binder = request_binder(request);
    binder->arena = scratch;
    binder->allow_streams = true;
    binder->tables = (TableHook){ capture_view, &(Capture){ request, origin, binder->tables } };
    const Plan *rows = bind_query(binder, view->query, err);
    if (!rows || !batch_function_take_turn(request, rows, err))
        return false;
    view->origin = origin;
    EACH (output, rows->outputs)
        PUSH(arena, view->shape.outputs, arena_strdup(arena, (*output)->name));
    view->shape.settings = view_settings(arena, session);
    EACH (setting, view->shape.settings)
        setting->value = arena_strdup(arena, setting->value);
    return true;
}

bool view_define(Request *request, const Statement *statement, Error *err)
{
    Session *session = request->session;
    TemporaryView view = { .query = statement->query };
    EACH (column, statement->table.columns)
        PUSH(request->arena, view.shape.columns, column->field.name);
    if (!temporary_view_check(session, statement, err) ||
        (!request->server->pipeline && !settle_view(request, &view, err)))
        return false;
    temporary_view_put(session, statement, view);
    loader_note(request, LAST(statement->name), statement->query_text);
    return true;
}

bool command_create_view(Request *request, const PB(CreateDataFrameViewCommand) * command,
                         Error *err)
{
    Arena *arena = request->arena;
    Names written = request_table_name(request, PB(CreateDataFrameViewCommand_name)(command), err);
    if (!written.len)
        return false;
    Statement statement = { STATEMENT_CREATE_VIEW, .temporary = true,
                            .replace = PB(CreateDataFrameViewCommand_replace)(command) };
    if (PB(CreateDataFrameViewCommand_is_global)(command))
        PUSH(arena, statement.name, GLOBAL_VIEW_SCHEMA);
    PUSH_ALL(arena, statement.name, written);
    statement.query =
        translate_relation(request, PB(CreateDataFrameViewCommand_input)(command), err);
    if (statement.query && request->server->pipeline)
        statement.query_text =
            relation_text(request, PB(CreateDataFrameViewCommand_input)(command));
    return statement.query && view_define(request, &statement, err);
}
