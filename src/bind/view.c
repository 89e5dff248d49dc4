/* Binds a view's query anew where it is read, and fits it to the view's shape. */
#include "bind/view.h"

#include "bind/clauses.h"
#include "bind/policy.h"
#include "bind/provenance.h"
#include "catalog/paths.h"
#include "catalog/rights.h"
#include "sql/parse.h"

enum { MOST_VIEW_DEPTH = 100 };

Options view_settings(Arena *arena, const Session *session)
{
    static const char *const kept[] = { "spark.sql.ansi.enabled", "spark.sql.session.timeZone",
                                        BASE_FOLDER_SETTING, MOUNTS_SETTING, LAKEHOUSE_SETTING };
    const char *usual[] = { "true", "UTC", OWN(arena, g_get_current_dir(), g_free), NULL, NULL };
    Options settings = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        const char *value = options_get(session->conf, kept[i]) ?: usual[i];
        if (value)
            options_set(arena, &settings, kept[i], value);
    }
    return settings;
}

static bool pin_call(const Expr *expr, void *data)
{
    const Session *session = data;
    Expr *call = (Expr *)expr;
    if (!call->function || call->zone)
        return false;
    call->zone = session->zone;
    if (call->cast_mode == CAST_SESSION)
        call->cast_mode = session->ansi ? CAST_ANSI : CAST_LEGACY;
    return false;
}

static bool pin_node(const Plan *plan, void *session)
{
    return plan_any_expr(plan, pin_call, session);
}

void view_pin_settings(Plan *rows, const Session *own, const Session *reader)
{
    if (own->zone != reader->zone || own->ansi != reader->ansi)
        plan_any(rows, pin_node, (void *)own);
}

/* Of several outputs with one name, the first stands for the first that was kept, and so on. */
static Plan *keep_outputs(Arena *arena, const Plan *table, Plan *rows, Names wanted, Error *err)
{
    Attributes left = VEC_COPY(arena, rows->outputs), kept = { 0 };
    bool moved = wanted.len != left.len;
    int first_left = 0;
    EACH (name, wanted) {
        while (first_left < left.len && !left.items[first_left])
            first_left++;
        int at = first_left;
        while (at < left.len && !(left.items[at] && name_equal(left.items[at]->name, *name)))
            at++;
        if (at == left.len) {
            fail(err, "INCOMPATIBLE_VIEW_SCHEMA_CHANGE", table->span,
                 "the query of the view `%s` no longer has the column `%s`", LAST(table->names),
                 *name);
            return error_hint(err, "Define it again with CREATE OR REPLACE VIEW.");
        }
        moved |= at != kept.len;
        PUSH(arena, kept, left.items[at]);
        left.items[at] = NULL;
    }
    return moved && kept.len ? plan_keep(arena, rows, kept) : rows;
}

/* They were allowed when the view was defined. */
static bool restore_settings(Session *session, Options settings, Error *err)
{
    const char *definer = session->definer;
    bool done = true;
    session->definer = OWNER_USER;
    EACH (setting, settings)
        done = done && session_set(session, setting->key, setting->value, err);
    session->definer = definer;
    return done;
}

Session *view_session(Arena *arena, const Session *reader, const CatalogEntry *entry,
                      const char *owner, Error *err)
{
    Session *session = session_fork(arena, reader);
    session->current_catalog = entry->view_catalog;
    session->current_schema = entry->view_schema;
    session->views.len = session->functions.len = 0;
    session->definer = owner;
    return restore_settings(session, entry->view_shape.settings, err) ? session : NULL;
}

/* `session` is the view's own. */
static Plan *bind_view(Binder *binder, const Plan *table, const Plan *query, ViewShape shape,
                       Session *session, Error *err)
{
    Arena *arena = binder->arena;
    const char *name = names_join(arena, table->names, ".");
    if (table->streaming || table->options.len)
        return fail_unsupported(
            err, table->span,
            arena_printf(arena, "STREAM, time travel or options on the view %s", name));
    if (binder->view_depth >= MOST_VIEW_DEPTH)
        return fail(err, "VIEW_EXCEED_MAX_NESTED_DEPTH", table->span,
                    "the view %s reads itself, or views nest more than %d deep", name,
                    MOST_VIEW_DEPTH);
    Session *reader = binder->session;
    binder->session = session;
    binder->view_depth++;
    Plan *rows = bind_query(binder, query, err);
    binder->view_depth--;
    binder->session = reader;
    if (!rows || !(rows = keep_outputs(arena, table, rows, shape.outputs, err)))
        return NULL;
    view_pin_settings(rows, session, reader);
    return rows;
}

Plan *bind_stored_view(Binder *binder, const Plan *table, const CatalogEntry *view, Error *err)
{
    Arena *arena = binder->arena;
    const char *owner = rights_owner(arena, binder->session->catalog, ENTRY_VIEW, view->name, err);
    Session *session = owner ? view_session(arena, binder->session, view, owner, err) : NULL;
    if (!session)
        return NULL;
    ViewShape shape = view->view_shape;
    PUSH(arena, binder->view_texts, view->view_text);
    PUSH_ALL(arena, binder->view_texts, shape.outputs);
    PUSH_ALL(arena, binder->view_texts, shape.columns);
    EACH (setting, shape.settings)
        PUSH(arena, binder->view_texts, setting->value);
    Plan *query = parse_query(arena, view->view_text, err);
    Plan *rows = query ? bind_view(binder, table, query, shape, session, err) : NULL;
    if (rows)
        rows = bind_alias(binder, policy_lend_rows(binder, rows, view->name, owner), table->names,
                          shape.columns, table->span, err);
    return rows ? provenance_mark_view(arena, rows, names_join(arena, view->name, ".")) : NULL;
}

Plan *bind_temporary_view(Binder *binder, const Plan *table, const TemporaryView *view, Error *err)
{
    Session *session = session_fork(binder->arena, binder->session);
    if (view->origin) {
        session->current_catalog = view->origin->current_catalog;
        session->current_schema = view->origin->current_schema;
        session->views = view->origin->views;
    }
    Plan batch = *table;
    batch.streaming = false;
    Plan *rows = restore_settings(session, view->shape.settings, err)
                     ? bind_view(binder, &batch, view->query, view->shape, session, err)
                     : NULL;
    if (rows && table->streaming && !plan_is_streaming(rows))
        return fail_unsupported(err, table->span,
                                arena_printf(binder->arena,
                                             "STREAM of the view %s, which reads no stream",
                                             view->name));
    return rows ? bind_alias(binder, rows, table->names, view->shape.columns, table->span, err)
                : NULL;
}
