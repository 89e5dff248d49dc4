#include "bind/session.h"

#include "base/number.h"
#include "base/zone.h"
#include "bind/access.h"
#include "bind/routine.h"
#include "bind/settings.h"
#include "catalog/catalog.h"
#include "catalog/paths.h"
#include "duck/duck.h"
#include "store/remote.h"

Session *session_open(Arena *arena, PlanEvaluator *evaluate, Error *err)
{
    Catalog *catalog = catalog_open(arena, catalog_default_home(arena), err);
    if (!catalog)
        return NULL;
    return NEW(arena, Session, .arena = arena, .catalog = catalog,
               .duck = duck_new(arena, catalog_scratch(catalog)), .evaluate = evaluate,
               .user = OWNER_USER, .way_in = "sql", .current_catalog = "main",
               .current_schema = "default", .ansi = true, .routines = routines_new(arena),
               .zone = zone_find("UTC", strlen("UTC")), .authorship = authorship_new(arena));
}

Session *session_fork(Arena *arena, const Session *parent)
{
    Session *session = arena_copy(arena, parent, sizeof *parent);
    session->arena = arena;
    session->conf = VEC_COPY(arena, session->conf);
    session->parameters = VEC_COPY(arena, session->parameters);
    session->views = VEC_COPY(arena, session->views);
    session->functions = VEC_COPY(arena, session->functions);
    return session;
}

static bool fail_value(const char *key, const char *value, const char *wanted, Error *err)
{
    return fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s must be %s, not '%s'", key, wanted, value);
}

static bool check_boolean(const char *key, const char *value, Error *err)
{
    return name_equal(value, "true") || name_equal(value, "false") ||
           fail_value(key, value, "true or false", err);
}

static bool apply_setting(Session *session, const char *key, const char *value, Error *err)
{
    if (name_equal(key, "spark.sql.ansi.enabled")) {
        if (!check_boolean(key, value, err))
            return false;
        session->ansi = name_equal(value, "true");
    } else if (name_equal(key, "spark.sql.session.timeZone")) {
        GTimeZone *zone = zone_require(value, strlen(value), NOWHERE, err);
        if (!zone)
            return false;
        session->zone = zone;
    } else if (name_equal(key, RETENTION_CHECK_SETTING) || name_equal(key, AUTO_MERGE_SETTING)) {
        return check_boolean(key, value, err);
    } else if (name_equal(key, OVERWRITE_MODE_SETTING)) {
        if (!name_equal(value, "static") && !name_equal(value, "dynamic"))
            return fail_value(key, value, "static or dynamic", err);
    } else if (name_equal(key, "lochan.threads")) {
        guint64 threads;
        if (!g_ascii_string_to_unsigned(value, 10, 1, 1024, &threads, NULL))
            return fail_value(key, value, "from 1 to 1024", err);
        return duck_set_threads(session->duck, threads, err);
    } else if (name_equal(key, "lochan.memory_limit")) {
        int64_t bytes = number_parse_size(value);
        if (!bytes)
            return fail_value(key, value, "a size such as 2GiB", err);
        return duck_set_memory_limit(session->duck, bytes, err);
    } else if (store_is_setting(key)) {
        if (name_equal(key, STORE_CACHE_SETTING) && !number_parse_size(value))
            return fail_value(key, value, "a size such as 2GiB", err);
        store_configure(key, value);
    } else if (name_equal(key, TXN_VERSION_SETTING)) {
        if (!g_ascii_string_to_signed(value, 10, 0, INT64_MAX, NULL, NULL))
            return fail_value(key, value, "a whole number from 0 up", err);
    } else if (!name_equal(key, DEFAULT_FORMAT_SETTING) &&
               !name_equal(key, TXN_APPLICATION_SETTING) &&
               !name_equal(key, USER_METADATA_SETTING)) {
        return setting_check(session->arena, key, value, err);
    }
    return true;
}

bool session_set(Session *session, const char *key, const char *value, Error *err)
{
    /* These reach files, or hold for the whole process. */
    if ((name_equal(key, MOUNTS_SETTING) || store_is_setting(key) ||
         g_ascii_strncasecmp(key, "lochan.", strlen("lochan.")) == 0) &&
        !access_require_owner(session, "change the settings mounts, fs.s3a.* and lochan.*", err))
        return false;
    if (!apply_setting(session, key, value, err))
        return false;
    Arena *arena = session->arena;
    options_set(arena, &session->conf, arena_strdup(arena, key), arena_strdup(arena, value));
    return true;
}

const char *temporary_view_name(Arena *arena, Names name)
{
    bool is_global = name.len == 2 && name_equal(name.items[0], GLOBAL_VIEW_SCHEMA);
    return is_global ? names_join(arena, name, ".") : name.len == 1 ? name.items[0] : NULL;
}

TemporaryView *temporary_view_find(const Session *session, Names name)
{
    g_autoptr(Arena) scratch = session->views.len ? arena_new() : NULL;
    const char *wanted = scratch ? temporary_view_name(scratch, name) : NULL;
    EACH (view, session->views)
        if (wanted && name_equal(view->name, wanted))
            return view;
    return NULL;
}

Names session_qualify(Arena *arena, const Session *session, Names name, Span span, Error *err)
{
    Names full = VEC_OF(arena, Names, session->current_catalog, session->current_schema);
    if (name.len < 1 || name.len > 3) {
        fail(err, "IDENTIFIER_TOO_MANY_NAME_PARTS", span,
             "%s has more parts than catalog.schema.name", names_join(arena, name, "."));
        return (Names){ 0 };
    }
    full.len = 3 - name.len;
    PUSH_ALL(arena, full, name);
    EACH (part, full)
        *part = arena_lower(arena, *part);
    return full;
}
