/* Functions that pick parts of JSON text without a schema. Text that is not JSON gives NULL. */
#include "base/cursor.h"
#include "base/json_tree.h"
#include "bind/functions/bytes.h"

typedef struct Step {
    enum { STEP_END, STEP_KEY, STEP_INDEX, STEP_ALL, STEP_NOTHING } kind;
    Bytes key;
    bool exact; /* the key was in brackets */
    int64_t index;
} Step;

static Step read_step(Cursor *in)
{
    Step step = { STEP_KEY };
    bool valid = true;
    if (cursor_take_word(in, "[*]")) {
        step.kind = STEP_ALL;
    } else if (cursor_take_word(in, "['")) {
        step = (Step){ STEP_KEY, cursor_take_until(in, "'"), .exact = true };
        valid = cursor_take_word(in, "']");
    } else if (cursor_take(in, '[')) {
        step.kind = STEP_INDEX;
        valid = cursor_take_digits(in, 1, 18, &step.index) && cursor_take(in, ']');
    } else {
        valid = cursor_take(in, '.');
        step.key = cursor_take_until(in, ".[");
        valid = valid && step.key.length && !bytes_is(step.key, "*");
    }
    return valid ? step : (Step){ STEP_NOTHING };
}

/* Steps up to a STEP_END. A path that is not valid is one that finds nothing. */
static void *compile_path(Arena *arena, Bytes text, [[maybe_unused]] Error *err)
{
    VEC(Step) steps = { 0 };
    Cursor in = { text.data, bytes_end(text) };
    bool valid = cursor_take(&in, '$');
    while (valid && !cursor_done(&in)) {
        PUSH(arena, steps, read_step(&in));
        valid = LAST(steps).kind != STEP_NOTHING;
    }
    PUSH(arena, steps, (Step){ STEP_END });
    return valid ? steps.items : NEW(arena, Step, STEP_NOTHING);
}

/* The tree of the first argument, valid until the next row. */
static const JsonNode *parse_argument(KernelCall *call, int64_t row)
{
    arena_reset(call->scratch);
    return json_tree_parse(call->scratch, kernel_bytes(call, 0, row), false);
}

static const JsonNode *item_at(const JsonNode *array, int64_t index)
{
    EACH_JSON_ITEM (item, array)
        if (!index--)
            return item;
    return NULL;
}

/* How get_json_object writes what it finds. */
typedef enum Style { BARE, QUOTED, FLATTENED } Style;

static bool append_found(GString *out, const JsonNode *node, const Step *step, Style style);

static void separate(GString *out)
{
    if (out->len && out->str[out->len - 1] != '[')
        g_string_append_c(out, ',');
}

static int append_from_items(GString *out, const JsonNode *array, const Step *step, Style style)
{
    int found = 0;
    EACH_JSON_ITEM (item, array)
        found += append_found(out, item, step, style);
    return found;
}

/* The outermost [*] drops its brackets if it finds one value, and [*][*] flattens all arrays. */
static bool append_all(GString *out, const JsonNode *array, const Step *step, Style style)
{
    bool twice = step[1].kind == STEP_ALL;
    size_t start = out->len;
    separate(out);
    size_t bracket = out->len;
    int found = append_from_items(g_string_append_c(out, '['), array, step + 1 + twice,
                                  twice || style == FLATTENED ? FLATTENED : QUOTED);
    if (twice || style == QUOTED || found > 1)
        g_string_append_c(out, ']');
    else if (found)
        g_string_erase(out, bracket, 1);
    else
        g_string_truncate(out, start);
    return found;
}

static bool append_found(GString *out, const JsonNode *node, const Step *step, Style style)
{
    if (step->kind == STEP_END) {
        if (node->kind == JSON_ARRAY && style == FLATTENED)
            return append_from_items(out, node, step, style);
        separate(out);
        if (node->kind == JSON_STRING && style == BARE)
            bytes_append(out, node->text);
        else
            json_tree_append(out, node, true);
        return true;
    }
    if (step->kind == STEP_KEY && node->kind == JSON_OBJECT)
        EACH_JSON_KEY (key, node)
            if (bytes_equal(key->text, step->key) && key[1].kind != JSON_NULL &&
                append_found(out, key + 1, step + 1, style))
                return true;
    if (node->kind != JSON_ARRAY)
        return false;
    if (step->kind == STEP_ALL)
        return append_all(out, node, step, style);
    const JsonNode *item = step->kind == STEP_INDEX ? item_at(node, step->index) : NULL;
    return item && append_found(out, item, step + 1, step[1].kind == STEP_ALL ? QUOTED : style);
}

static void get_json_object_row(KernelCall *call, int64_t row)
{
    const Step *path = kernel_compiled(call, 1, row, compile_path);
    const JsonNode *root = parse_argument(call, row);
    if (root && append_found(call->buffer, root, path, BARE))
        kernel_append_buffer(call);
}

/* For `:`, a key outside brackets matches in any case, if none matches exactly. */
static const JsonNode *follow_key(const JsonNode *object, const Step *step)
{
    const JsonNode *loose = NULL;
    EACH_JSON_KEY (key, object) {
        if (bytes_equal(key->text, step->key))
            return key + 1;
        if (!loose && !step->exact && key->text.length == step->key.length &&
            g_ascii_strncasecmp(key->text.data, step->key.data, step->key.length) == 0)
            loose = key + 1;
    }
    return loose;
}

/* Appends nothing for a missing value or a null; under [*] those are written as null. */
static bool append_extracted(GString *out, const JsonNode *node, const Step *step, bool bare)
{
    for (; node && step->kind != STEP_END && step->kind != STEP_ALL; step++)
        node = step->kind == STEP_KEY && node->kind == JSON_OBJECT    ? follow_key(node, step)
               : step->kind == STEP_INDEX && node->kind == JSON_ARRAY ? item_at(node, step->index)
                                                                      : NULL;
    if (!node || node->kind == JSON_NULL || (step->kind == STEP_ALL && node->kind != JSON_ARRAY))
        return false;
    if (step->kind == STEP_ALL) {
        g_string_append_c(out, '[');
        EACH_JSON_ITEM (item, node) {
            separate(out);
            if (!append_extracted(out, item, step + 1, false))
                g_string_append(out, "null");
        }
        g_string_append_c(out, ']');
    } else if (bare && node->kind == JSON_STRING) {
        bytes_append(out, node->text);
    } else {
        json_tree_append(out, node, false);
    }
    return true;
}

static void extract_row(KernelCall *call, int64_t row)
{
    const Step *path = kernel_compiled(call, 1, row, compile_path);
    if (append_extracted(call->buffer, parse_argument(call, row), path, true))
        kernel_append_buffer(call);
}

static Expr *resolve_extract(Binder *binder, Expr *call, Error *err)
{
    const Type *type = call->args.items[0]->type;
    if (type->kind == T_VARIANT)
        return function_call(binder, "variant_get", call->args, err);
    if (type->kind != T_STRING && type->kind != T_VOID) {
        function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                          "it reads JSON text or a VARIANT, not %s", type_sql(binder->arena, type));
        return error_hint(err, "For a field of a struct, write a dot.");
    }
    return function_coerce_arg(binder, call, 0, "string", err) ? call : NULL;
}

static void json_tuple_row(KernelCall *call, int64_t row)
{
    const JsonNode *root = column_is_null(call->args, row) ? NULL : parse_argument(call, row);
    Column *tuples = call->result->children;
    int64_t first = column_append_row(tuples);
    for (int i = 1; i < call->arg_count; i++) {
        const JsonNode *value = NULL;
        if (root && root->kind == JSON_OBJECT && !column_is_null(&call->args[i], row))
            EACH_JSON_KEY (key, root)
                if (bytes_equal(key->text, kernel_bytes(call, i, row)) && key[1].kind != JSON_NULL)
                    value = key + 1;
        GString *text = g_string_truncate(call->buffer, 0);
        if (value && append_found(text, value, &(Step){ STEP_END }, BARE))
            column_append_text(&tuples->children[i - 1], text->str, text->len);
        else
            column_append_null(&tuples->children[i - 1]);
    }
    column_append_slice(call->result, first);
}

static Expr *resolve_json_tuple(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    Fields columns = { 0 };
    for (int i = 1; i < call->args.len; i++)
        PUSH(binder->arena, columns,
             (Field){ arena_printf(binder->arena, "c%d", i - 1), type_of(T_STRING) });
    call->type = type_array(binder->arena, type_struct(binder->arena, columns));
    return call;
}

static void array_length_row(KernelCall *call, int64_t row)
{
    const JsonNode *root = parse_argument(call, row);
    if (!root || root->kind != JSON_ARRAY)
        return;
    int count = 0;
    EACH_JSON_ITEM (item, root)
        count++;
    APPEND(int32_t, call->result, count);
}

static void object_keys_row(KernelCall *call, int64_t row)
{
    const JsonNode *root = parse_argument(call, row);
    if (!root || root->kind != JSON_OBJECT)
        return;
    int64_t first = call->result->children->rows;
    EACH_JSON_KEY (key, root)
        column_append_text(call->result->children, key->text.data, key->text.length);
    column_append_slice(call->result, first);
}

const Function json_path_functions[] = {
    { "get_json_object", "string!, string!", "string", .row = get_json_object_row,
      .doc = "The text at a path such as $.items[0].id." },
    { ":", "any, string", "string", FN_HIDDEN, resolve_extract, .row = extract_row },
    { "json_tuple", "string, string, string...", NULL, FN_GENERATOR | FN_SEES_NULLS,
      resolve_json_tuple, .row = json_tuple_row,
      .doc = "A row of an object's values for the keys." },
    { "json_array_length", "string!", "int", .row = array_length_row,
      .doc = "The number of elements in a JSON array." },
    { "json_object_keys", "string!", "array<string>", .row = object_keys_row,
      .doc = "The keys of a JSON object." },
    { 0 },
};
