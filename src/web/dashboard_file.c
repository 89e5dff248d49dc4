/* web/dashboard_file.c: the keys of a dashboard, and of each kind of panel. */
#include "web/dashboard_file.h"

#include "pipeline/yaml.h"
#include "web/exchange.h"

enum { MOST_PANELS = 50, GRID_COLUMNS = 12, USUAL_REFRESH_SECONDS = 10 };

#define PANEL_KEYS "title description kind sql width"

static const struct PanelKind {
    const char *name, *keys;
    int width;
    bool takes_several_y;
} KINDS[] = {
    { "number", PANEL_KEYS " prefix suffix value", 3 },
    { "line", PANEL_KEYS " prefix suffix x y series", 6, true },
    { "bar", PANEL_KEYS " prefix suffix x y series stacked horizontal", 6, true },
    { "heatmap", PANEL_KEYS " prefix suffix x y value", 6 },
    { "table", PANEL_KEYS, GRID_COLUMNS },
};

static bool fail_value(const Yaml *node, const char *wanted, Error *err)
{
    return fail(err, "INVALID_DASHBOARD", node->span, "`%s` must be %s", node->key, wanted);
}

static const struct PanelKind *read_kind(const Yaml *panel, Error *err)
{
    const Yaml *kind =
        yaml_expect(panel, YAML_MAP, err) ? yaml_require(panel, "kind", YAML_SCALAR, err) : NULL;
    for (size_t i = 0; kind && i < G_N_ELEMENTS(KINDS); i++)
        if (g_str_equal(kind->text, KINDS[i].name))
            return &KINDS[i];
    if (kind)
        fail_value(kind, "number, line, bar, heatmap or table", err);
    return NULL;
}

static bool read_columns(json_object *json, const Yaml *node, Error *err)
{
    json_object *names = json_add_array(json, node->key);
    EACH (item, node->children) {
        if (!yaml_expect(*item, YAML_SCALAR, err))
            return false;
        json_object_array_add(names, json_object_new_string((*item)->text));
    }
    return true;
}

static bool read_setting(json_object *json, const Yaml *node, Error *err)
{
    if (node->kind == YAML_NULL)
        return true;
    if (!yaml_expect(node, YAML_SCALAR, err))
        return false;
    if (g_str_equal(node->key, "width")) {
        guint64 width;
        if (!g_ascii_string_to_unsigned(node->text, 10, 1, GRID_COLUMNS, &width, NULL))
            return fail_value(node, "from 1 to 12", err);
        json_set_integer(json, node->key, (int64_t)width);
    } else if (g_str_equal(node->key, "stacked") || g_str_equal(node->key, "horizontal")) {
        if (!name_equal(node->text, "true") && !name_equal(node->text, "false"))
            return fail_value(node, "true or false", err);
        json_set_boolean(json, node->key, name_equal(node->text, "true"));
    } else if (!g_str_equal(node->key, "sql")) {
        json_set_string(json, node->key, node->text);
    }
    return true;
}

/* Gives its query. */
static const char *read_panel(json_object *json, const Yaml *panel, Error *err)
{
    const struct PanelKind *kind = read_kind(panel, err);
    if (!kind || !yaml_expect_keys(panel, kind->keys, err))
        return NULL;
    json_set_integer(json, "width", kind->width);
    EACH (child, panel->children) {
        const Yaml *node = *child;
        bool is_list =
            kind->takes_several_y && g_str_equal(node->key, "y") && node->kind == YAML_LIST;
        if (is_list && node->children.len > 1 && yaml_get(panel, "series"))
            return fail(err, "INVALID_DASHBOARD", node->span, "`series` goes with a single `y`");
        if (!(is_list ? read_columns : read_setting)(json, node, err))
            return NULL;
    }
    const Yaml *sql = yaml_require(panel, "sql", YAML_SCALAR, err);
    return sql ? sql->text : NULL;
}

static bool read_refresh(json_object *layout, const Yaml *node, Error *err)
{
    char *unit = "";
    int64_t count = node ? g_ascii_strtoll(node->text, &unit, 10) : USUAL_REFRESH_SECONDS;
    int seconds = !*unit || g_str_equal(unit, "s") ? 1
                  : g_str_equal(unit, "m")         ? 60
                  : g_str_equal(unit, "h")         ? 3600
                                                   : 0;
    if (node && (!seconds || !g_ascii_isdigit(*node->text) || count > 24 * 3600 / seconds))
        return fail_value(node, "a whole number of s, m or h, such as 30s, up to 24h", err);
    json_set_integer(layout, "refresh", count * seconds);
    return true;
}

const Dashboard *dashboard_read(Arena *arena, const char *path, Error *err)
{
    const Yaml *root = yaml_read(arena, path, err);
    if (!root || !yaml_expect_keys(root, "title description catalog schema refresh panels", err))
        return NULL;
    json_object *layout = OWN(arena, json_object_new_object(), json_object_put);
    EACH (child, root->children)
        if (!g_str_equal((*child)->key, "panels") && !read_setting(layout, *child, err))
            return NULL;
    const Yaml *panels = yaml_require(root, "panels", YAML_LIST, err);
    if (!panels || !read_refresh(layout, yaml_get(root, "refresh"), err))
        return NULL;
    if (!panels->children.len || panels->children.len > MOST_PANELS)
        return fail(err, "INVALID_DASHBOARD", panels->span, "a dashboard has 1 to %d panels",
                    MOST_PANELS);
    Dashboard *dashboard = NEW(arena, Dashboard, json_string(layout, "catalog"),
                               json_string(layout, "schema"), .layout = layout);
    json_object *list = json_add_array(layout, "panels");
    EACH (panel, panels->children) {
        PUSH(arena, dashboard->queries, read_panel(json_push_object(list), *panel, err));
        if (!LAST(dashboard->queries))
            return NULL;
    }
    return dashboard;
}
