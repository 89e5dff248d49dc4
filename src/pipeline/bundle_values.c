/* pipeline/bundle_values.c: finds what a ${reference} stands for. */
#include "pipeline/bundle_values.h"

#include "store/store.h"

enum { MAX_VARIABLE_DEPTH = 16, MAX_VALUE_LENGTH = 1 << 20 };

static const char *target_name(const Bundle *bundle)
{
    return bundle->target ? bundle->target->key : "default";
}

bool bundle_override(Bundle *bundle, Options given)
{
    Arena *arena = bundle->arena;
    Names declared = yaml_keys(arena, bundle->variables);
    EACH (variable, given)
        if (names_find(declared, variable->key) < 0) {
            fail(bundle->err, "PIPELINE_SPEC_UNDEFINED_VARIABLE", NOWHERE,
                 "the bundle has no variable `%s`", variable->key);
            const char *near = names_nearest(declared, variable->key);
            return near && error_hint(bundle->err, "Try `%s`.", near);
        }
    bundle->given = given;
    const char *path = arena_printf(arena, "%s/.databricks/bundle/%s/variable-overrides.json",
                                    bundle->root, target_name(bundle));
    return !store_exists(path) || (bundle->overrides = yaml_read(arena, path, bundle->err));
}

static const Yaml *scalar_of(const Bundle *bundle, const char *text)
{
    return NEW(bundle->arena, Yaml, YAML_SCALAR, .text = text);
}

/* A variable is written as its value, or as a map with that under `default`. */
static const Yaml *written_value(const Yaml *variable, bool may_be_plain_map)
{
    if (!variable || variable->kind != YAML_MAP)
        return variable;
    return yaml_get(variable, "default") ?: may_be_plain_map ? variable : NULL;
}

static const Yaml *variable_value(const Bundle *bundle, const char *name)
{
    const char *given = options_get(bundle->given, name)
                            ?: g_getenv(arena_printf(bundle->arena, "BUNDLE_VAR_%s", name));
    if (given)
        return scalar_of(bundle, given);
    const Yaml *declared = yaml_get(bundle->variables, name), *type = yaml_get(declared, "type");
    bool is_complex = type && g_strcmp0(type->text, "complex") == 0;
    const Yaml *value = yaml_get(bundle->overrides, name);
    if (!value)
        value = written_value(yaml_get(yaml_get(bundle->target, "variables"), name), is_complex);
    return value ?: written_value(declared, false);
}

/* What ${name} stands for, which may hold further references; or NULL. */
static const Yaml *look_up(const Bundle *bundle, const char *name)
{
    if (g_str_has_prefix(name, "var.")) {
        name += strlen("var.");
        size_t length = strcspn(name, ".[");
        return yaml_get_path(variable_value(bundle, arena_strndup(bundle->arena, name, length)),
                             name + length);
    }
    if (g_str_equal(name, "workspace.file_path"))
        return scalar_of(bundle, bundle->root);
    if (g_str_has_prefix(name, "workspace.current_user."))
        return scalar_of(bundle, g_get_user_name());
    if (g_str_equal(name, "bundle.target") || g_str_equal(name, "bundle.environment"))
        return scalar_of(bundle, target_name(bundle));
    return yaml_get_path(bundle->tree, name);
}

static const Yaml *follow(const Bundle *bundle, const char *open, const char *close, Span span,
                          int depth)
{
    if (depth > MAX_VARIABLE_DEPTH)
        return fail(bundle->err, "PIPELINE_SPEC_INVALID_VALUE", span,
                    "the variables in this value refer to each other without end");
    const char *name = arena_strndup(bundle->arena, open + 2, close - open - 2);
    const Yaml *value = look_up(bundle, name);
    if (value)
        return value;
    fail(bundle->err, "PIPELINE_SPEC_UNDEFINED_VARIABLE", span, "${%s} has no value", name);
    if (g_str_has_prefix(name, "var."))
        error_hint(bundle->err,
                   "Give it a default under `variables`, use --var, or set BUNDLE_VAR_%s.",
                   name + strlen("var."));
    return NULL;
}

static bool expand(const Bundle *bundle, GString *out, const Yaml *value, Span span, int depth)
{
    if (!yaml_expect(value, YAML_SCALAR, bundle->err))
        return false;
    if (out->len > MAX_VALUE_LENGTH)
        return fail(bundle->err, "PIPELINE_SPEC_INVALID_VALUE", span,
                    "the variables in this value make it grow without end");
    const char *text = value->text;
    for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));
         text = close + 1) {
        g_string_append_len(out, text, open - text);
        const Yaml *inner = follow(bundle, open, close, span, depth);
        if (!inner || !expand(bundle, out, inner, span, depth + 1))
            return false;
    }
    g_string_append(out, text);
    return true;
}

const char *bundle_text(const Bundle *bundle, const Yaml *scalar)
{
    if (!bundle->tree)
        return yaml_expect(scalar, YAML_SCALAR, bundle->err) ? scalar->text : NULL;
    GString *text = arena_string(bundle->arena);
    return expand(bundle, text, scalar, scalar->span, 0) ? text->str : NULL;
}

const Yaml *bundle_node(const Bundle *bundle, const Yaml *value, YamlKind kind)
{
    Span span = value->span;
    for (int depth = 0; value && value->text && g_str_has_prefix(value->text, "${"); depth++) {
        const char *close = strchr(value->text, '}');
        if (!close || close[1])
            break;
        value = follow(bundle, value->text, close, span, depth);
    }
    return value && (yaml_expect(value, kind, bundle->err) || error_locate(bundle->err, span))
               ? value
               : NULL;
}
