/* pipeline/withheld.c: takes from rejected rows and events what the reader may not see. */
#include "pipeline/withheld.h"

#include "base/json.h"
#include "bind/access.h"
#include "bind/function.h"
#include "bind/policy.h"

#define WITHHELD "Only the owner is shown more."

Plan *withhold_rejected_rows(Binder *binder, Names table, Plan *rows, Error *err)
{
    Arena *arena = binder->arena;
    Policies withheld;
    if (!policies_withholding(arena, binder->session, table, &withheld, err))
        return NULL;
    access_mark_read(arena, rows, names_join(arena, table, "."));
    if (!withheld.len)
        return rows;
    Names names = type_field_names(arena, plan_schema(arena, rows));
    Exprs values = expr_columns(arena, rows->outputs);
    Names raw = VEC_OF(arena, Names, "record", "file");
    for (int i = 0; i < values.len; i++)
        if (names_find(raw, names.items[i]) >= 0)
            values.items[i] = expr_null(arena, values.items[i]->type);
    rows = plan_project(arena, rows, values, names);
    if (policies_find(withheld, NULL))
        rows = plan_filter(arena, rows, expr_boolean(arena, false));
    rows->is_barrier = true;
    return rows;
}

typedef enum Sight { SIGHT_NONE = 1, SIGHT_OUTLINE, SIGHT_COUNTS } Sight;

/* The counts of a table with a row filter take in the rows that it hides. 0 on error. */
static Sight sight_of(Arena *arena, const Session *session, const Rights *rights,
                      const char *dataset, Error *err)
{
    Names name = name_split(arena, dataset);
    Policies withheld;
    if (!rights_allow(rights, PRIVILEGE_SELECT, ENTRY_TABLE, name))
        return SIGHT_NONE;
    if (!policies_withholding(arena, session, name, &withheld, err))
        return 0;
    return policies_find(withheld, NULL) ? SIGHT_OUTLINE : SIGHT_COUNTS;
}

/* Errors and warnings may quote a row, even one of another table. */
static void redact(Arena *arena, Event *event, Sight sight)
{
    if (!event->error && g_str_equal(event->level, "INFO") && sight == SIGHT_COUNTS)
        return;
    json_object *details = json_parse(arena, event->details ?: "{}");
    json_object *kept = json_object_new_object(), *outline = json_object_new_object();
    const json_object *progress = json_member(details, event->event_type);
    json_object_object_add(kept, event->event_type, outline);
    for (const char *const *key = (const char *[]){ "status", "state", NULL }; *key; key++)
        if (json_member(progress, *key))
            json_set_string(outline, *key, json_string(progress, *key));
    event->details = json_into_text(arena, kept);
    event->message = WITHHELD;
    if (event->error) {
        json_object *error = json_tokener_parse(event->error) ?: json_object_new_object();
        json_set_string(error, "message", WITHHELD);
        event->error = json_into_text(arena, error);
    }
}

bool withhold_events(Arena *arena, const Session *session, PipelineId pipeline, Events *events,
                     Error *err)
{
    if (g_str_equal(session->user, OWNER_USER) && access_is_unlimited(session))
        return true;
    const Rights *rights = rights_load(arena, session->catalog, access_principal(session), err);
    g_autoptr(GHashTable) sights = g_hash_table_new(g_str_hash, g_str_equal);
    Events shown = { 0 };
    bool sees_a_table = access_is_unlimited(session);
    if (!rights)
        return false;
    EACH (event, *events) {
        const char *dataset = event->dataset_name;
        Sight sight =
            dataset ? GPOINTER_TO_UINT(g_hash_table_lookup(sights, dataset)) : SIGHT_COUNTS;
        if (!sight && !(sight = sight_of(arena, session, rights, dataset, err)))
            return false;
        if (dataset)
            g_hash_table_insert(sights, (char *)dataset, GUINT_TO_POINTER(sight));
        if (sight == SIGHT_NONE)
            continue;
        sees_a_table |= dataset != NULL;
        redact(arena, event, sight);
        PUSH(arena, shown, *event);
    }
    *events = shown;
    return sees_a_table ||
           access_deny(session, "SELECT", pipeline.name, err,
                       "`%s` needs SELECT on a table of the pipeline to read its event log",
                       access_principal(session));
}
