/* pipeline/yaml.c: copies libfyaml's document into our own tree. */
#include "pipeline/yaml.h"

#include "store/store.h"

#include <libfyaml.h>

/* Aliases are expanded, so a few lines could otherwise stand for an endless document. */
enum { MAX_DEPTH = 64, MAX_NODES = 200000 };

typedef struct Reader {
    Arena *arena;
    const SourceText *source;
    int nodes;
    Error *err;
} Reader;

static Span token_span(const SourceText *source, struct fy_token *token, Span otherwise)
{
    const struct fy_mark *start = token ? fy_token_start_mark(token) : NULL;
    const struct fy_mark *end = token ? fy_token_end_mark(token) : NULL;
    return start && end ? (Span){ source, start->input_pos, end->input_pos } : otherwise;
}

static int key_position(const Yaml *map, const char *key)
{
    for (int i = 0; map && map->kind == YAML_MAP && i < map->children.len; i++)
        if (g_str_equal(map->children.items[i]->key, key))
            return i;
    return -1;
}

static const Yaml *convert(Reader *reader, struct fy_node *node, const Yaml *place, int depth);

static bool convert_map(Reader *reader, struct fy_node *node, Yaml *map, int depth)
{
    const Yaml *inherited = NULL;
    void *position = NULL;
    for (struct fy_node_pair *pair; (pair = fy_node_mapping_iterate(node, &position));) {
        const Yaml *key =
            convert(reader, fy_node_pair_key(pair), &(Yaml){ .span = map->span }, depth);
        if (!key || !yaml_expect(key, YAML_SCALAR, reader->err))
            return false;
        Yaml place = { .span = key->span, .key = key->text, .key_span = key->span };
        const Yaml *value = convert(reader, fy_node_pair_value(pair), &place, depth);
        if (!value)
            return false;
        if (!key->plain || !g_str_equal(key->text, "<<"))
            PUSH(reader->arena, map->children, value);
        else if (!yaml_expect(inherited = value, YAML_MAP, reader->err))
            return false;
    }
    if (inherited)
        EACH (child, inherited->children)
            if (key_position(map, (*child)->key) < 0)
                PUSH(reader->arena, map->children, *child);
    return true;
}

static bool convert_list(Reader *reader, struct fy_node *node, Yaml *list, int depth)
{
    void *position = NULL;
    for (struct fy_node *item; (item = fy_node_sequence_iterate(node, &position));) {
        const Yaml *value = convert(reader, item, &(Yaml){ .span = list->span }, depth);
        if (!value)
            return false;
        PUSH(reader->arena, list->children, value);
    }
    return true;
}

static void convert_scalar(Reader *reader, struct fy_node *node, Yaml *scalar)
{
    const char *text = fy_node_get_scalar0(node);
    scalar->plain = fy_node_get_style(node) == FYNS_PLAIN;
    if (!text || (scalar->plain && (!*text || g_str_equal(text, "~") || name_equal(text, "null"))))
        return;
    scalar->kind = YAML_SCALAR;
    scalar->text = arena_strdup(reader->arena, text);
    scalar->span = token_span(reader->source, fy_node_get_scalar_token(node), scalar->span);
}

/* `place` gives the key, and the span for a node that has no text of its own. */
static const Yaml *convert(Reader *reader, struct fy_node *node, const Yaml *place, int depth)
{
    if (depth > MAX_DEPTH || ++reader->nodes > MAX_NODES)
        return fail(reader->err, "PIPELINE_SPEC_INVALID_YAML", place->span,
                    "the file has more than %d levels or %d values", MAX_DEPTH, MAX_NODES);
    if (node && fy_node_is_alias(node) && !(node = fy_node_resolve_alias(node)))
        return fail(reader->err, "PIPELINE_SPEC_INVALID_YAML", place->span,
                    "this alias names no anchor; a value that starts with `*` needs quotes");
    Yaml *value = arena_copy(reader->arena, place, sizeof *place);
    if (!node)
        return value;
    if (fy_node_is_scalar(node)) {
        convert_scalar(reader, node, value);
        return value;
    }
    if (!value->key)
        value->span = token_span(reader->source, fy_node_get_start_token(node), value->span);
    value->kind = fy_node_is_mapping(node) ? YAML_MAP : YAML_LIST;
    bool converted =
        (value->kind == YAML_MAP ? convert_map : convert_list)(reader, node, value, depth + 1);
    return converted ? value : NULL;
}

const Yaml *yaml_read(Arena *arena, const char *path, Error *err)
{
    size_t size;
    const char *text = store_read(arena, path, &size, err);
    if (!text)
        return NULL;
    if (!g_utf8_validate(text, size, NULL))
        return fail(err, "PIPELINE_SPEC_INVALID_YAML", NOWHERE, "%s is not UTF-8 text", path);
    const SourceText *source = NEW(arena, SourceText, arena_strdup(arena, path), text);
    Span start = { source, 0, 0 };

    g_autoptr(Arena) scratch = arena_new();
    struct fy_diag *diag = OWN(scratch, fy_diag_create(NULL), fy_diag_destroy);
    fy_diag_set_collect_errors(diag, true);
    struct fy_parse_cfg config = { .flags = FYPCF_QUIET | FYPCF_JSON_NONE, .diag = diag };
    struct fy_document *document = fy_document_build_from_string(&config, text, size);
    if (document)
        OWN(scratch, document, fy_document_destroy);
    void *position = NULL;
    const struct fy_diag_error *fault = fy_diag_errors_iterate(diag, &position);
    if (fault) {
        fail(err, "PIPELINE_SPEC_INVALID_YAML", token_span(source, fault->fyt, start),
             "this is not valid YAML: %s", fault->msg);
        return error_hint(err, "Check the indentation and the quotes of this line and the next.");
    }
    return convert(&(Reader){ arena, source, .err = err },
                   document ? fy_document_root(document) : NULL, &(Yaml){ .span = start }, 0);
}

const Yaml *yaml_get(const Yaml *map, const char *key)
{
    int at = key_position(map, key);
    return at >= 0 && map->children.items[at]->kind != YAML_NULL ? map->children.items[at] : NULL;
}

const Yaml *yaml_get_path(const Yaml *map, const char *path)
{
    g_auto(GStrv) keys = g_strsplit_set(path, ".[", -1);
    for (char **key = keys; *key && map; key++) {
        char *end;
        unsigned long position = strtoul(*key, &end, 10);
        if (map->kind == YAML_LIST && g_str_equal(end, "]"))
            map = position < map->children.len ? map->children.items[position] : NULL;
        else if (**key)
            map = yaml_get(map, *key);
    }
    return map;
}

Names yaml_keys(Arena *arena, const Yaml *map)
{
    Names keys = { 0 };
    if (map && map->kind == YAML_MAP)
        EACH (child, map->children)
            PUSH(arena, keys, (*child)->key);
    return keys;
}

const Yaml *yaml_merge(Arena *arena, const Yaml *base, const Yaml *over)
{
    if (!over || over->kind == YAML_NULL)
        return base;
    if (!base || base->kind != over->kind || over->kind == YAML_SCALAR)
        return over;
    Yaml *merged = arena_copy(arena, base, sizeof *base);
    merged->children = VEC_COPY(arena, base->children);
    EACH (child, over->children) {
        int at = key_position(base, (*child)->key);
        if (at < 0)
            PUSH(arena, merged->children, *child);
        else
            merged->children.items[at] = yaml_merge(arena, base->children.items[at], *child);
    }
    return merged;
}

bool yaml_expect(const Yaml *node, YamlKind kind, Error *err)
{
    static const char *const kinds[] = { "nothing", "text", "a list", "keys and values" };
    return node->kind == kind ||
           fail(err,
                kind == YAML_MAP ? "PIPELINE_SPEC_FIELD_NOT_DICT" : "PIPELINE_SPEC_INVALID_VALUE",
                node->span, "expected %s, but found %s", kinds[kind], kinds[node->kind]);
}

const Yaml *yaml_require(const Yaml *map, const char *key, YamlKind kind, Error *err)
{
    const Yaml *value = yaml_get(map, key);
    if (!value)
        return fail(err, "PIPELINE_SPEC_MISSING_REQUIRED_FIELD", map->span, "`%s` is missing", key);
    return yaml_expect(value, kind, err) ? value : NULL;
}

bool yaml_expect_keys(const Yaml *map, const char *known, Error *err)
{
    if (!yaml_expect(map, YAML_MAP, err))
        return false;
    g_auto(GStrv) keys = g_strsplit(known, " ", -1);
    EACH (child, map->children) {
        if (g_strv_contains((const char **)keys, (*child)->key))
            continue;
        fail(err, "PIPELINE_SPEC_UNEXPECTED_FIELD", (*child)->key_span, "unknown key `%s`",
             (*child)->key);
        const char *near =
            names_nearest((Names){ (const char **)keys, g_strv_length(keys) }, (*child)->key);
        if (!near && child > map->children.items && child[-1]->kind == YAML_NULL)
            return error_hint(err, "If it belongs under `%s`, indent it further.", child[-1]->key);
        g_autofree char *all = g_strjoinv(", ", keys);
        return error_hint(err, near ? "Try `%s`." : "The keys here are %s.", near ? near : all);
    }
    return true;
}
