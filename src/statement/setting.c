/* statement/setting.c: USE, SET and RESET, which change only the session. */
#include "statement/execution.h"

#include "base/secrets.h"
#include "bind/settings.h"
#include "store/remote.h"

/* `USE name` means a schema, or else the catalog of that name. */
bool run_use(Execution *run, Error *err)
{
    Session *session = run->session;
    EntryKind kind = target_kind(run->statement->object);
    Names name = target_name(run, kind, err);
    CatalogEntry *entry = NULL;
    if (!name.len || !catalog_find(run->arena, session->catalog, kind, name, &entry, err))
        return false;
    if (!entry && kind == ENTRY_SCHEMA && run->statement->name.len == 1 &&
        !catalog_find(run->arena, session->catalog, ENTRY_CATALOG, run->statement->name, &entry,
                      err))
        return false;
    entry = target_entry(run, entry ? entry->kind : kind, err);
    if (!entry)
        return false;
    name = entry->name;
    session->current_catalog = arena_strdup(session->arena, name.items[0]);
    session->current_schema =
        name.len > 1 ? arena_strdup(session->arena, name.items[1]) : "default";
    return true;
}

/* Databricks SQL has short names for settings. In Spark they are ordinary parameters. */
static void warn_of_short_name(const char *key)
{
    static Option meant[] = {
        { "timezone", "spark.sql.session.timeZone" },
        { "ansi_mode", "spark.sql.ansi.enabled" },
    };
    const char *setting = options_get((Options){ meant, G_N_ELEMENTS(meant) }, key);
    if (setting)
        notice("this sets only ${%s}. To change how queries are computed, set %s.", key, setting);
}

bool run_set(Execution *run, Error *err)
{
    const char *key = run->statement->key, *value = run->statement->value;
    if (value && !session_set(run->session, key, value, err))
        return false;
    if (value)
        warn_of_short_name(key);
    Options conf = run->session->conf;
    listing_begin(run, "key STRING, value STRING");
    if (key) {
        LIST_ROW(run, key, secrets_shown_value(key, options_get(conf, key)) ?: setting_default(key) ?: "<undefined>");
        return true;
    }
    conf = options_sorted(run->arena, conf);
    EACH (setting, conf)
        LIST_ROW(run, setting->key, secrets_shown_value(setting->key, setting->value));
    return true;
}

bool run_reset(Execution *run, Error *err)
{
    Session *session = run->session;
    const char *key = run->statement->key;
    Names applied =
        VEC_OF(run->arena, Names, "spark.sql.ansi.enabled", "spark.sql.session.timeZone");
    EACH (name, applied)
        if ((!key || name_equal(key, *name)) &&
            !session_set(session, *name, setting_default(*name), err))
            return false;
    Options kept = { 0 };
    EACH (setting, session->conf)
        if (key && !name_equal(key, setting->key))
            PUSH(session->arena, kept, *setting);
        else if (access_is_unlimited(session))
            store_configure(setting->key, NULL);
    session->conf = kept;
    return true;
}
