/* pipeline/spec.c: finds a pipeline's spec, and reads Spark's form of it. */
#include "pipeline/spec.h"

#include "pipeline/bundle.h"
#include "pipeline/libraries.h"
#include "store/store.h"

#include <stdlib.h>

/* Sets *found to the folder's spec, if it has one. */
static bool find_in_folder(Arena *arena, const char *folder, const char **found, Error *err)
{
    const char *yml = store_join(arena, folder, "spark-pipeline.yml");
    const char *yaml = store_join(arena, folder, "spark-pipeline.yaml");
    if (store_exists(yml) && store_exists(yaml)) {
        fail(err, "MULTIPLE_PIPELINE_SPEC_FILES_FOUND", NOWHERE,
             "%s holds both spark-pipeline.yml and spark-pipeline.yaml", folder);
        return error_hint(err, "Remove one, or choose with --spec.");
    }
    *found = store_exists(yml) ? yml : store_exists(yaml) ? yaml : bundle_root_file(arena, folder);
    return true;
}

static const char *find_spec(Arena *arena, const char *given, Error *err)
{
    if (given && !store_exists(given))
        return fail(err, "PIPELINE_SPEC_FILE_DOES_NOT_EXIST", NOWHERE, "there is no file %s",
                    given);
    if (given && !g_file_test(given, G_FILE_TEST_IS_DIR))
        return given;
    const char *start = OWN(arena, g_canonicalize_filename(given ? given : ".", NULL), g_free);
    for (const char *folder = start, *found;; folder = store_parent(arena, folder)) {
        if (!find_in_folder(arena, folder, &found, err))
            return NULL;
        if (found)
            return found;
        if (given || strlen(folder) <= 1)
            break;
    }
    fail(err, "PIPELINE_SPEC_FILE_NOT_FOUND", NOWHERE, "there is no spark-pipeline.yml in %s%s",
         start, given ? "" : " or above it");
    return error_hint(
        err,
        "Name one with --spec, or start a project with `lochan init DIR`. For code that you have, "
        "the file needs two lines: `name: NAME` and `libraries: [glob: {include: FOLDER/**}]`.");
}

/* Leaves *setting as it is if `value` is NULL. */
static bool read_setting(const Yaml *value, Setting *setting, Error *err)
{
    if (value)
        *setting = (Setting){ value->key, value->text, value->span };
    return !value || yaml_expect(value, YAML_SCALAR, err);
}

/* Whether Spark's YAML reader takes it for text. It would turn 010 into 8, and `no` into false. */
static bool is_string(const Yaml *value)
{
    static const char other_types[] =
        "^(true|false|yes|no|on|off|[-+]?[0-9][0-9_]*([.][0-9]*)?|[0-9]{4}-[0-9]{2}-[0-9]{2})$";
    return value->kind == YAML_SCALAR &&
           !(value->plain && g_regex_match_simple(other_types, value->text, G_REGEX_CASELESS, 0));
}

static bool read_configuration(Arena *arena, const Yaml *map, Spec *spec, Error *err)
{
    if (!yaml_expect(map, YAML_MAP, err))
        return false;
    EACH (child, map->children) {
        const Yaml *value = *child;
        if (!is_string(value)) {
            fail(err, "PIPELINE_SPEC_DICT_VALUE_NOT_STRING", value->span,
                 "the value of `%s` must be a string", value->key);
            return error_hint(err, "Put it in quotes: \"%s\".", value->text ? value->text : "");
        }
        PUSH(arena, spec->configuration, (Setting){ value->key, value->text, value->span });
    }
    return true;
}

static bool read_library(Arena *arena, const Yaml *library, Spec *spec, Error *err)
{
    const Yaml *glob, *include;
    return yaml_expect_keys(library, "glob", err) &&
           (glob = yaml_require(library, "glob", YAML_MAP, err)) &&
           yaml_expect_keys(glob, "include", err) &&
           (include = yaml_require(glob, "include", YAML_SCALAR, err)) &&
           libraries_add(arena, include->text, include->span, OTHER_FILES_REFUSED, spec, err);
}

static bool read_spark_spec(Arena *arena, const Yaml *document, Spec *spec, Error *err)
{
    const Yaml *configuration = yaml_get(document, "configuration"), *name, *libraries;
    Setting continuous = { .value = "false" };
    if (!yaml_expect_keys(document,
                          "name storage catalog database schema configuration libraries continuous",
                          err) ||
        !read_setting(yaml_get(document, "continuous"), &continuous, err) ||
        !(name = yaml_require(document, "name", YAML_SCALAR, err)) ||
        !read_setting(yaml_get(document, "storage"), &spec->storage, err) ||
        !read_setting(yaml_get(document, "catalog"), &spec->catalog, err) ||
        !read_setting(yaml_get(document, "schema"), &spec->schema, err) ||
        !read_setting(yaml_get(document, "database"), &spec->schema, err) ||
        (configuration && !read_configuration(arena, configuration, spec, err)) ||
        !(libraries = yaml_require(document, "libraries", YAML_LIST, err)))
        return false;
    spec->continuous = name_equal(continuous.value, "true");
    spec->id = (PipelineId){ name->text, document->span.source->path };
    EACH (library, libraries->children)
        if (!read_library(arena, *library, spec, err))
            return false;
    return true;
}

Spec *spec_load(Arena *arena, const SpecRequest *request, Error *err)
{
    const char *path = find_spec(arena, request->path, err);
    const Yaml *document =
        path ? yaml_read(arena, libraries_path(arena, path, NOWHERE), err) : NULL;
    if (!document)
        return NULL;
    Spec *spec = NEW(arena, Spec, 0);
    if (bundle_recognises(document)) {
        if (!bundle_read(arena, document, request, spec, err))
            return NULL;
    } else if (request->target || request->variables.len) {
        return fail(err, "PIPELINE_SPEC_INVALID_VALUE", NOWHERE,
                    "--target and --var are for Databricks bundles, and %s is not one", path);
    } else if (!read_spark_spec(arena, document, spec, err)) {
        return NULL;
    } else if (request->pipeline && !g_str_equal(request->pipeline, spec->id.name)) {
        return fail(err, "PIPELINE_NOT_FOUND", NOWHERE, "%s defines the pipeline `%s`, not `%s`",
                    path, spec->id.name, request->pipeline);
    }
    /* However the spec was reached, it is the same pipeline. */
    char *real = realpath(spec->id.spec, NULL);
    if (!real)
        return fail_errno(err, "find", spec->id.spec);
    spec->id.spec = OWN(arena, real, free);
    if (!spec->root_path)
        spec->root_path = store_parent(arena, spec->id.spec);
    EACH (pair, request->conf) {
        PUSH(arena, spec->configuration, (Setting){ pair->key, pair->value });
        options_set(arena, &spec->parameters, pair->key, pair->value);
    }
    return spec;
}
