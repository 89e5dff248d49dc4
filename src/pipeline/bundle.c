/* pipeline/bundle.c: gathers a bundle's files, fills in its variables and reads one pipeline. */
#include "pipeline/bundle.h"

#include "pipeline/libraries.h"
#include "store/store.h"

#include <glob.h>

enum { MAX_VARIABLE_DEPTH = 16, MAX_VALUE_LENGTH = 1 << 20 };

/* The keys on the second and later lines choose machines or serve Python: no result hangs on them.
 */
static const char PIPELINE_KEYS[] =
    "name catalog schema target libraries configuration parameters continuous event_log "
    "root_path environment development serverless photon channel edition clusters storage "
    "permissions notifications tags budget_policy_id run_as lifecycle allow_duplicate_names";

typedef struct Bundle {
    Arena *arena;
    const Yaml *tree;   /* all files merged, under the default target */
    const char *root;   /* the absolute path of its folder */
    const char *target; /* or NULL */
    Error *err;
} Bundle;

bool bundle_recognises(const Yaml *document)
{
    return yaml_get(document, "resources") || yaml_get(document, "bundle");
}

static bool merge_file(Bundle *bundle, const char *path)
{
    const Yaml *document =
        yaml_read(bundle->arena, libraries_path(bundle->arena, path, NOWHERE), bundle->err);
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
            if (!merge_file(bundle, found->gl_pathv[i]))
                return false;
    }
    return true;
}

static bool is_true(const Yaml *value)
{
    return value && value->text && name_equal(value->text, "true");
}

static void apply_default_target(Bundle *bundle)
{
    const Yaml *targets = yaml_get(bundle->tree, "targets");
    if (!targets || targets->kind != YAML_MAP)
        return;
    EACH (target, targets->children) {
        if (targets->children.len == 1 || is_true(yaml_get(*target, "default"))) {
            bundle->target = (*target)->key;
            bundle->tree = yaml_merge(bundle->arena, bundle->tree, *target);
            return;
        }
    }
}

static bool gather(Bundle *bundle, const Yaml *document)
{
    Arena *arena = bundle->arena;
    bundle->root = store_parent(
        arena, OWN(arena, g_canonicalize_filename(document->span.source->path, NULL), g_free));
    for (const char *folder = bundle->root; !yaml_get(document, "bundle") && strlen(folder) > 1;
         folder = store_parent(arena, folder)) {
        const char *file = store_join(arena, folder, BUNDLE_ROOT_FILE);
        if (store_exists(file)) {
            bundle->root = folder;
            if (!merge_file(bundle, file))
                return false;
            break;
        }
    }
    bundle->tree = yaml_merge(arena, bundle->tree, document);
    if (!merge_includes(bundle))
        return false;
    apply_default_target(bundle);
    return true;
}

/* What ${name} stands for, which may hold further references; or NULL. */
static const char *reference_value(const Bundle *bundle, const char *name)
{
    const Yaml *value;
    if (g_str_has_prefix(name, "var.")) {
        name += strlen("var.");
        const char *given = g_getenv(arena_printf(bundle->arena, "BUNDLE_VAR_%s", name));
        if (given)
            return given;
        value = yaml_get(yaml_get(bundle->tree, "variables"), name);
        if (value && value->kind == YAML_MAP)
            value = yaml_get(value, "default");
    } else if (g_str_equal(name, "workspace.file_path")) {
        return bundle->root;
    } else if (g_str_has_prefix(name, "workspace.current_user.")) {
        return g_get_user_name();
    } else if (g_str_equal(name, "bundle.target") || g_str_equal(name, "bundle.environment")) {
        return bundle->target ? bundle->target : "default";
    } else {
        value = yaml_get_path(bundle->tree, name);
    }
    return value ? value->text : NULL;
}

static bool expand(const Bundle *bundle, GString *out, const char *text, Span span, int depth)
{
    if (depth > MAX_VARIABLE_DEPTH || out->len > MAX_VALUE_LENGTH)
        return fail(bundle->err, "PIPELINE_SPEC_INVALID_VALUE", span,
                    "the variables in this value refer to each other without end");
    for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));
         text = close + 1) {
        g_string_append_len(out, text, open - text);
        const char *name = arena_strndup(bundle->arena, open + 2, close - open - 2);
        const char *value = reference_value(bundle, name);
        if (!value) {
            fail(bundle->err, "PIPELINE_SPEC_UNDEFINED_VARIABLE", span, "${%s} has no value", name);
            if (g_str_has_prefix(name, "var."))
                error_hint(bundle->err,
                           "Give it a default under `variables`, or set BUNDLE_VAR_%s.",
                           name + strlen("var."));
            return false;
        }
        if (!expand(bundle, out, value, span, depth + 1))
            return false;
    }
    g_string_append(out, text);
    return true;
}

/* Leaves *setting as it is if `value` is NULL. */
static bool read_setting(const Bundle *bundle, const Yaml *value, Setting *setting)
{
    if (!value)
        return true;
    GString *text = arena_string(bundle->arena);
    if (!yaml_expect(value, YAML_SCALAR, bundle->err) ||
        !expand(bundle, text, value->text, value->span, 0))
        return false;
    *setting = (Setting){ value->key, text->str, value->span };
    return true;
}

/* An overridden value is not read, since its variables may have none. */
static bool read_settings(const Bundle *bundle, const Yaml *map, Options overridden,
                          Settings *settings)
{
    if (!map)
        return true;
    if (!yaml_expect(map, YAML_MAP, bundle->err))
        return false;
    EACH (value, map->children) {
        if (options_get(overridden, (*value)->key))
            continue;
        PUSH(bundle->arena, *settings, (Setting){ 0 });
        if (!read_setting(bundle, *value, &LAST(*settings)))
            return false;
    }
    return true;
}

static bool read_library(const Bundle *bundle, const Yaml *library, Spec *spec)
{
    if (!yaml_expect_keys(library, "glob file notebook", bundle->err))
        return false;
    EACH (kind, library->children) {
        const char *key = g_str_equal((*kind)->key, "glob") ? "include" : "path";
        const Yaml *value = yaml_require(*kind, key, YAML_SCALAR, bundle->err);
        Setting path;
        if (!value || !read_setting(bundle, value, &path))
            return false;
        /* A notebook may be named without its extension. */
        const char *with_extension = arena_printf(bundle->arena, "%s.sql", path.value);
        if (g_str_equal((*kind)->key, "notebook") &&
            store_exists(libraries_path(bundle->arena, with_extension, path.span)))
            path.value = with_extension;
        if (!libraries_add(bundle->arena, path.value, path.span, OTHER_FILES_SKIPPED, &spec->files,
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
    if (!yaml_expect_keys(log, "catalog schema name", bundle->err) ||
        !yaml_require(log, "name", YAML_SCALAR, bundle->err) ||
        !read_setting(bundle, yaml_get(log, "catalog"), &catalog) ||
        !read_setting(bundle, yaml_get(log, "schema"), &schema) ||
        !read_setting(bundle, yaml_get(log, "name"), &name))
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
    const Yaml *libraries;
    if (!yaml_expect_keys(pipeline, PIPELINE_KEYS, bundle->err) ||
        !read_setting(bundle, yaml_get(pipeline, "name"), &name) ||
        !read_setting(bundle, yaml_get(pipeline, "catalog"), &spec->catalog) ||
        !read_setting(bundle, yaml_get(pipeline, "target"), &spec->schema) ||
        !read_setting(bundle, yaml_get(pipeline, "schema"), &spec->schema) ||
        !read_setting(bundle, yaml_get(pipeline, "continuous"), &continuous) ||
        !read_settings(bundle, yaml_get(pipeline, "configuration"), conf, &spec->configuration) ||
        !read_settings(bundle, yaml_get(pipeline, "parameters"), conf, &parameters) ||
        !read_event_log(bundle, yaml_get(pipeline, "event_log"), spec) ||
        !(libraries = yaml_require(pipeline, "libraries", YAML_LIST, bundle->err)))
        return false;
    if (name_equal(continuous.value, "true"))
        return fail_unsupported(bundle->err, continuous.span, "continuous pipelines");
    spec->id = (PipelineId){ name.value, pipeline->span.source->path };
    spec->bundle_key = pipeline->key;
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
    if (!gather(&bundle, document))
        return false;
    const Yaml *pipeline = choose_pipeline(&bundle, document, request->pipeline);
    return pipeline && read_pipeline(&bundle, pipeline, request->conf, spec);
}
