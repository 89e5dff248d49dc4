/* pipeline/bundle.c: gathers a bundle's files, applies a target and reads one pipeline. */
#include "pipeline/bundle.h"

#include "pipeline/libraries.h"
#include "store/store.h"

#include <glob.h>

/* The keys from `development` on choose machines and people: no result hangs on them. */
static const char PIPELINE_KEYS[] =
    "name catalog schema target libraries configuration parameters continuous event_log "
    "root_path environment development serverless photon channel edition clusters storage "
    "permissions notifications tags budget_policy_id run_as lifecycle allow_duplicate_names";

const char *bundle_root_file(Arena *arena, const char *folder)
{
    const char *yml = store_join(arena, folder, "databricks.yml");
    const char *yaml = store_join(arena, folder, "databricks.yaml");
    return store_exists(yml) ? yml : store_exists(yaml) ? yaml : NULL;
}

bool bundle_recognises(const Yaml *document)
{
    return yaml_get(document, "resources") || yaml_get(document, "bundle");
}

/* Each file once, since lists are joined. */
static bool merge_file(Bundle *bundle, const char *path)
{
    path = libraries_path(bundle->arena, path, NOWHERE);
    EACH (merged, bundle->files)
        if (g_str_equal(*merged, path))
            return true;
    PUSH(bundle->arena, bundle->files, path);
    const Yaml *document = yaml_read(bundle->arena, path, bundle->err);
    bundle->tree = yaml_merge(bundle->arena, bundle->tree, document);
    return document;
}

static bool merge_includes(Bundle *bundle)
{
    const Yaml *patterns = yaml_get(bundle->tree, "include");
    if (!patterns)
        return true;
    if (!yaml_expect(patterns, YAML_LIST, bundle->err))
        return false;
    EACH (pattern, patterns->children) {
        if (!yaml_expect(*pattern, YAML_SCALAR, bundle->err))
            return false;
        glob_t *found = OWN(bundle->arena, NEW(bundle->arena, glob_t, 0), globfree);
        glob(libraries_path(bundle->arena, (*pattern)->text, (*pattern)->span), 0, NULL, found);
        for (size_t i = 0; i < found->gl_pathc; i++)
            if (!g_str_equal(basename(found->gl_pathv[i]), NOTIFICATIONS_FILE) &&
                !merge_file(bundle, found->gl_pathv[i]))
                return false;
    }
    return true;
}

static bool is_true(const Yaml *value)
{
    return value && value->text && name_equal(value->text, "true");
}

static bool apply_target(Bundle *bundle, const char *wanted)
{
    const Yaml *targets = yaml_get(bundle->tree, "targets");
    Names names = yaml_keys(bundle->arena, targets);
    bundle->variables = yaml_get(bundle->tree, "variables");
    for (int i = 0; i < names.len; i++) {
        const Yaml *target = targets->children.items[i];
        if (wanted ? g_str_equal(target->key, wanted)
                   : names.len == 1 || is_true(yaml_get(target, "default"))) {
            bundle->target = target;
            bundle->tree = yaml_merge(bundle->arena, bundle->tree, target);
            return true;
        }
    }
    if (!wanted || (!names.len && g_str_equal(wanted, "default")))
        return true;
    fail(bundle->err, "BUNDLE_TARGET_NOT_FOUND", NOWHERE, "the bundle has no target `%s`", wanted);
    return names.len &&
           error_hint(bundle->err, "Its targets are %s.", names_join(bundle->arena, names, ", "));
}

bool bundle_gather(Bundle *bundle, const Yaml *document, const char *target, Options variables)
{
    Arena *arena = bundle->arena;
    bundle->root = store_parent(
        arena, OWN(arena, g_canonicalize_filename(document->span.source->path, NULL), g_free));
    for (const char *folder = bundle->root; !yaml_get(document, "bundle") && strlen(folder) > 1;
         folder = store_parent(arena, folder)) {
        const char *file = bundle_root_file(arena, folder);
        if (file) {
            bundle->root = folder;
            if (!merge_file(bundle, file))
                return false;
            break;
        }
    }
    return merge_file(bundle, document->span.source->path) && merge_includes(bundle) &&
           apply_target(bundle, target ?: g_getenv("DATABRICKS_BUNDLE_TARGET")) &&
           bundle_override(bundle, variables);
}

bool bundle_setting(const Bundle *bundle, const Yaml *value, Setting *setting)
{
    if (!value)
        return true;
    const char *text = bundle_text(bundle, value);
    if (!text)
        return false;
    *setting = (Setting){ value->key, text, value->span };
    return true;
}

bool bundle_settings(const Bundle *bundle, const Yaml *map, Options overridden, Settings *settings)
{
    if (!map)
        return true;
    if (!(map = bundle_node(bundle, map, YAML_MAP)))
        return false;
    EACH (value, map->children) {
        if (options_get(overridden, (*value)->key))
            continue;
        PUSH(bundle->arena, *settings, (Setting){ 0 });
        if (!bundle_setting(bundle, *value, &LAST(*settings)))
            return false;
    }
    return true;
}

const char *bundle_notebook_path(Arena *arena, const char *path, Span written)
{
    static const char *const extensions[] = { ".sql", ".py", ".ipynb" };
    for (size_t i = 0; i < G_N_ELEMENTS(extensions); i++) {
        const char *whole = arena_printf(arena, "%s%s", path, extensions[i]);
        if (store_exists(libraries_path(arena, whole, written)))
            return whole;
    }
    return path;
}

const char *bundle_absolute_path(Arena *arena, const char *path, Span written)
{
    return OWN(arena, g_canonicalize_filename(libraries_path(arena, path, written), NULL), g_free);
}

bool bundle_add_dependency(const Bundle *bundle, const Yaml *value, Names *dependencies)
{
    Arena *arena = bundle->arena;
    const char *text = bundle_text(bundle, value);
    if (!text)
        return false;
    int option = *text == '-' ? (int)strcspn(text, " =") : 0;
    const char *operand = text + option + strspn(text + option, " =");
    glob_t *found = OWN(arena, NEW(arena, glob_t, 0), globfree);
    if (*operand &&
        (option || *operand == '.' || strchr(operand, '/') || g_str_has_suffix(operand, ".whl")))
        glob(bundle_absolute_path(arena, operand, value->span), 0, NULL, found);
    for (size_t i = 0; i < found->gl_pathc; i++) {
        g_autofree char *quoted = g_shell_quote(found->gl_pathv[i]);
        PUSH(arena, *dependencies,
             option ? arena_printf(arena, "%.*s %s", option, text, quoted) : found->gl_pathv[i]);
    }
    if (!found->gl_pathc)
        PUSH(arena, *dependencies, text);
    return true;
}

bool bundle_add_environment(const Bundle *bundle, const Yaml *environment, Names *packages)
{
    if (!environment)
        return true;
    if (!(environment = bundle_node(bundle, environment, YAML_MAP)) ||
        !yaml_expect_keys(environment, "dependencies environment_version client", bundle->err))
        return false;
    const Yaml *dependencies = yaml_get(environment, "dependencies");
    if (!dependencies)
        return true;
    if (!(dependencies = bundle_node(bundle, dependencies, YAML_LIST)))
        return false;
    EACH (dependency, dependencies->children)
        if (!bundle_add_dependency(bundle, *dependency, packages))
            return false;
    return true;
}

static bool read_library(const Bundle *bundle, const Yaml *library, Spec *spec)
{
    if (!(library = bundle_node(bundle, library, YAML_MAP)) ||
        !yaml_expect_keys(library, "glob file notebook whl", bundle->err))
        return false;
    EACH (kind, library->children) {
        if (g_str_equal((*kind)->key, "whl")) {
            if (!bundle_add_dependency(bundle, *kind, &spec->dependencies))
                return false;
            continue;
        }
        const char *key = g_str_equal((*kind)->key, "glob") ? "include" : "path";
        const Yaml *value = yaml_require(*kind, key, YAML_SCALAR, bundle->err);
        Setting path;
        if (!value || !bundle_setting(bundle, value, &path))
            return false;
        if (g_str_equal((*kind)->key, "notebook"))
            path.value = bundle_notebook_path(bundle->arena, path.value, path.span);
        if (!libraries_add(bundle->arena, path.value, path.span, OTHER_FILES_SKIPPED, spec,
                           bundle->err))
            return false;
    }
    return true;
}

static bool read_event_log(const Bundle *bundle, const Yaml *log, Spec *spec)
{
    if (!log)
        return true;
    Setting catalog = { 0 }, schema = spec->schema, name = { 0 };
    if (!(log = bundle_node(bundle, log, YAML_MAP)) ||
        !yaml_expect_keys(log, "catalog schema name", bundle->err) ||
        !yaml_require(log, "name", YAML_SCALAR, bundle->err) ||
        !bundle_setting(bundle, yaml_get(log, "catalog"), &catalog) ||
        !bundle_setting(bundle, yaml_get(log, "schema"), &schema) ||
        !bundle_setting(bundle, yaml_get(log, "name"), &name))
        return false;
    if (catalog.value)
        PUSH(bundle->arena, spec->event_log, catalog.value);
    PUSH(bundle->arena, spec->event_log, schema.value ? schema.value : "default");
    PUSH(bundle->arena, spec->event_log, name.value);
    spec->event_log_span = name.span;
    return true;
}

static bool read_pipeline(const Bundle *bundle, const Yaml *pipeline, Options conf, Spec *spec)
{
    Setting name = { .value = pipeline->key }, continuous = { .value = "false" };
    Settings parameters = { 0 };
    Setting root = { .value = bundle->root };
    const Yaml *libraries = yaml_get(pipeline, "libraries");
    if (!yaml_expect_keys(pipeline, PIPELINE_KEYS, bundle->err) ||
        !bundle_setting(bundle, yaml_get(pipeline, "name"), &name) ||
        !bundle_setting(bundle, yaml_get(pipeline, "storage"), &spec->storage) ||
        !bundle_setting(bundle, yaml_get(pipeline, "catalog"), &spec->catalog) ||
        !bundle_setting(bundle, yaml_get(pipeline, "target"), &spec->schema) ||
        !bundle_setting(bundle, yaml_get(pipeline, "schema"), &spec->schema) ||
        !bundle_setting(bundle, yaml_get(pipeline, "continuous"), &continuous) ||
        !bundle_settings(bundle, yaml_get(pipeline, "configuration"), conf, &spec->configuration) ||
        !bundle_settings(bundle, yaml_get(pipeline, "parameters"), conf, &parameters) ||
        !read_event_log(bundle, yaml_get(pipeline, "event_log"), spec) ||
        !bundle_setting(bundle, yaml_get(pipeline, "root_path"), &root) ||
        !bundle_add_environment(bundle, yaml_get(pipeline, "environment"), &spec->dependencies) ||
        !(libraries = libraries ? bundle_node(bundle, libraries, YAML_LIST)
                                : yaml_require(pipeline, "libraries", YAML_LIST, bundle->err)))
        return false;
    spec->continuous = name_equal(continuous.value, "true");
    spec->id = (PipelineId){ name.value, pipeline->span.source->path };
    spec->bundle_key = pipeline->key;
    spec->root_path = bundle_absolute_path(bundle->arena, root.value, root.span);
    EACH (parameter, parameters)
        options_set(bundle->arena, &spec->parameters, parameter->key, parameter->value);
    EACH (library, libraries->children)
        if (!read_library(bundle, *library, spec))
            return false;
    return true;
}

static const Yaml *choose_pipeline(const Bundle *bundle, const Yaml *document, const char *wanted)
{
    const Yaml *all = yaml_get_path(bundle->tree, "resources.pipelines");
    const Yaml *own = yaml_get_path(document, "resources.pipelines");
    Names keys = yaml_keys(bundle->arena, own && !wanted ? own : all);
    const Yaml *pipeline = yaml_get(all, wanted ? wanted : keys.len == 1 ? keys.items[0] : "");
    if (pipeline)
        return pipeline;
    const char *path = document->span.source->path;
    if (wanted)
        fail(bundle->err, "PIPELINE_NOT_FOUND", NOWHERE, "%s has no pipeline `%s`", path, wanted);
    else
        fail(bundle->err, "PIPELINE_NOT_FOUND", NOWHERE, "%s defines %d pipelines", path, keys.len);
    if (keys.len > 1 || (wanted && keys.len))
        error_hint(bundle->err, "Choose one with --pipeline: %s.",
                   names_join(bundle->arena, keys, ", "));
    return NULL;
}

bool bundle_read(Arena *arena, const Yaml *document, const SpecRequest *request, Spec *spec,
                 Error *err)
{
    Bundle bundle = { arena, .err = err };
    if (!bundle_gather(&bundle, document, request->target, request->variables))
        return false;
    const Yaml *pipeline = choose_pipeline(&bundle, document, request->pipeline);
    return pipeline && read_pipeline(&bundle, pipeline, request->conf, spec);
}
