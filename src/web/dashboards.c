/* web/dashboards.c: finds dashboards' files anew for each request, and runs their queries. */
#include "web/dashboards.h"

#include "bind/access.h"
#include "store/store.h"
#include "web/dashboard_file.h"
#include "web/query.h"

typedef struct Found {
    const char *id; /* project/name */
    const char *name, *project, *folder, *path;
} Found;
typedef VEC(Found) Founds;

static bool find_in_project(Arena *arena, const char *folder, const char *project, Founds *all,
                            Error *err)
{
    const char *parent = store_join(arena, folder, "dashboards");
    Names files = { 0 };
    if (g_file_test(parent, G_FILE_TEST_IS_DIR) && !store_list_names(arena, parent, &files, err))
        return false;
    names_sort(files);
    EACH (file, files) {
        if (**file == '.' || !(g_str_has_suffix(*file, ".yml") || g_str_has_suffix(*file, ".yaml")))
            continue;
        const char *name = arena_strndup(arena, *file, strrchr(*file, '.') - *file);
        PUSH(arena, *all,
             (Found){ arena_printf(arena, "%s/%s", project, name), name, project, folder,
                      store_join(arena, parent, *file) });
    }
    return true;
}

static bool find_all(const Exchange *exchange, Founds *all, Error *err)
{
    Arena *arena = exchange->arena;
    Names folders = supervisor_folders(exchange->web->options.supervisor), projects = { 0 };
    EACH (folder, folders) {
        const char *project = OWN(arena, g_path_get_basename(*folder), g_free);
        if (names_find(projects, project) >= 0)
            project = arena_printf(arena, "%s-%d", project, projects.len + 1);
        PUSH(arena, projects, project);
        if (!find_in_project(arena, *folder, project, all, err))
            return false;
    }
    return true;
}

/* An error's place quotes the file, which only the owner may read. */
static void *hide_source(const Exchange *exchange, Error *err)
{
    if (!access_is_unlimited(exchange->session))
        g_clear_pointer(&err->place, g_free);
    return NULL;
}

static void describe_heading(json_object *json, const Found *found, const Dashboard *dashboard)
{
    const json_object *layout = dashboard ? dashboard->layout : NULL;
    json_set_string(json, "id", found->id);
    json_set_string(json, "project", found->project);
    json_set_string(json, "title", json_string(layout, "title") ?: found->name);
}

bool dashboards_list(Exchange *exchange, Error *err)
{
    Founds all = { 0 };
    if (!find_all(exchange, &all, err))
        return false;
    json_object *list = json_add_array(reply_object(exchange), "dashboards");
    EACH (found, all) {
        g_auto(Error) fault = { 0 };
        const Dashboard *dashboard = dashboard_read(exchange->arena, found->path, &fault);
        json_object *json = json_push_object(list);
        describe_heading(json, found, dashboard);
        json_set_string(json, "description",
                        dashboard ? json_string(dashboard->layout, "description") : NULL);
        json_set_integer(json, "panels", dashboard ? dashboard->queries.len : 0);
        json_set_boolean(json, "has_fault", !dashboard);
    }
    return true;
}

static const Dashboard *read_requested(const Exchange *exchange, Found *found, Error *err)
{
    const char *id = exchange_require(exchange, "id", err);
    Founds all = { 0 };
    if (!id || !find_all(exchange, &all, err))
        return NULL;
    EACH (each, all)
        if (g_str_equal(each->id, id)) {
            *found = *each;
            return dashboard_read(exchange->arena, found->path, err) ?: hide_source(exchange, err);
        }
    return fail(err, "DASHBOARD_NOT_FOUND", NOWHERE, "there is no such dashboard");
}

bool dashboards_describe(Exchange *exchange, Error *err)
{
    Found found;
    const Dashboard *dashboard = read_requested(exchange, &found, err);
    if (!dashboard)
        return false;
    json_object *reply = reply_object(exchange);
    json_object_object_foreach (dashboard->layout, key, value)
        json_object_object_add(reply, key, json_object_get(value));
    describe_heading(reply, &found, dashboard);
    return true;
}

static void default_to_pipeline(const Exchange *exchange, const Found *found, WebQuery *query)
{
    ServedPipelines all = supervisor_pipelines(exchange->arena, exchange->web->options.supervisor);
    EACH (pipeline, all) {
        g_auto(Error) fault = { 0 };
        const Spec *spec = g_str_equal(pipeline->folder, found->folder)
                               ? spec_load(exchange->arena, &pipeline->request, &fault)
                               : NULL;
        if (spec) {
            query->catalog = query->catalog ?: spec->catalog.value;
            query->schema = query->schema ?: spec->schema.value;
            return;
        }
    }
}

bool dashboards_query(Exchange *exchange, Error *err)
{
    Found found;
    const Dashboard *dashboard = read_requested(exchange, &found, err);
    if (!dashboard)
        return false;
    int64_t panel = exchange_number(exchange, "panel");
    if (!panel || panel > dashboard->queries.len)
        return fail(err, "PANEL_NOT_FOUND", NOWHERE, "the panels are numbered from 1 to %d",
                    dashboard->queries.len);
    WebQuery query = { dashboard->queries.items[panel - 1], dashboard->catalog, dashboard->schema };
    if (!query.catalog || !query.schema)
        default_to_pipeline(exchange, &found, &query);
    exchange->session->read_only = true;
    /* The text is the owner's, so its ${key} means the same for every reader. */
    exchange->session->conf = VEC_COPY(exchange->arena, exchange->web->options.session->conf);
    return query_run(exchange, query, err) || hide_source(exchange, err);
}
