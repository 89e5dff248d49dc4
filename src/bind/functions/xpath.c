/* The functions that pick parts of XML text by an XPath. */
#include "bind/functions/xpath.h"

#include "base/decimal.h"
#include "bind/functions/bytes.h"

#include <stdlib.h>

typedef VEC(const XmlNode *) Nodes;

typedef struct Found {
    TypeKind kind; /* T_ARRAY for nodes, T_STRING, T_DOUBLE or T_BOOLEAN */
    Nodes nodes;   /* in the order of the document */
    const char *text;
    double number; /* also a truth */
} Found;

typedef struct Context {
    Arena *arena;
    const XmlNode *document, *node;
    int position, count;
} Context;

static Found of_text(const char *text)
{
    return (Found){ T_STRING, .text = text };
}

static Found of_number(double number)
{
    return (Found){ T_DOUBLE, .number = number };
}

static Found of_truth(bool truth)
{
    return (Found){ T_BOOLEAN, .number = truth };
}

static const char *as_text(Arena *arena, Found found)
{
    char digits[NUMBER_TEXT_MAX];
    if (found.kind == T_ARRAY)
        return found.nodes.len ? xml_text(arena, found.nodes.items[0]) : "";
    if (found.kind != T_DOUBLE)
        return found.text ?: found.number ? "true" : "false";
    if (isfinite(found.number) && found.number == trunc(found.number))
        return arena_printf(arena, "%.0f", found.number + 0.0);
    Decimal exact = isfinite(found.number) ? decimal_of_double(found.number) : (Decimal){ 0, -1 };
    if (exact.scale >= 0 && exact.scale <= DECIMAL_MAX_PRECISION)
        decimal_format(digits, exact);
    else
        number_format_double(digits, found.number);
    return arena_strdup(arena, digits);
}

static double as_number(Arena *arena, Found found)
{
    if (found.kind == T_DOUBLE || found.kind == T_BOOLEAN)
        return found.number;
    const char *text = g_strstrip(arena_strdup(arena, as_text(arena, found)));
    size_t length = strspn(text, G_CSET_DIGITS ".-");
    return !text[length] && number_parse_double(text, length, &found.number) ? found.number : NAN;
}

static bool as_truth(Found found)
{
    return found.kind == T_ARRAY    ? found.nodes.len
           : found.kind == T_STRING ? *found.text
                                    : found.number != 0 && !isnan(found.number);
}

/* A set of nodes compares as any one of them does. */
static bool compare(Arena *arena, XpathKind kind, Found a, Found b)
{
    bool by_truth = a.kind == T_BOOLEAN || b.kind == T_BOOLEAN;
    Found *set = a.kind == T_ARRAY ? &a : b.kind == T_ARRAY ? &b : NULL;
    if (set && !by_truth) {
        Nodes nodes = set->nodes;
        EACH (node, nodes) {
            *set = of_text(xml_text(arena, *node));
            if (compare(arena, kind, a, b))
                return true;
        }
        return false;
    }
    if (kind <= XPATH_UNEQUAL && a.kind == T_STRING && b.kind == T_STRING)
        return g_str_equal(a.text, b.text) == (kind == XPATH_EQUAL);
    by_truth &= set || kind <= XPATH_UNEQUAL;
    double x = by_truth ? as_truth(a) : as_number(arena, a);
    double y = by_truth ? as_truth(b) : as_number(arena, b);
    bool outcomes[] = { x == y, x != y, x <= y, (x < y), x >= y, (x > y) };
    return outcomes[kind - XPATH_EQUAL];
}

static int compare_nodes(const void *left, const void *right)
{
    const XmlNode *a = *(const XmlNode *const *)left, *b = *(const XmlNode *const *)right;
    return (a > b) - (a < b);
}

static Found of_nodes(Nodes nodes)
{
    int kept = 0;
    if (nodes.len)
        qsort(nodes.items, nodes.len, sizeof *nodes.items, compare_nodes);
    EACH (node, nodes)
        if (!kept || nodes.items[kept - 1] != *node)
            nodes.items[kept++] = *node;
    nodes.len = kept;
    return (Found){ T_ARRAY, nodes };
}

static Found evaluate(Context context, const Xpath *path);

static Nodes keep_matches(Context context, const Xpath *step, Nodes nodes)
{
    for (int i = 1; i < step->operands.len; i++) {
        context.count = nodes.len;
        nodes.len = 0;
        for (context.position = 1; context.position <= context.count; context.position++) {
            context.node = nodes.items[context.position - 1];
            Found verdict = evaluate(context, step->operands.items[i]);
            if (verdict.kind == T_DOUBLE ? verdict.number == context.position : as_truth(verdict))
                nodes.items[nodes.len++] = context.node;
        }
    }
    return nodes;
}

static Nodes children_of(Context context, const Xpath *step, const XmlNode *parent)
{
    Nodes children = { 0 };
    EACH_XML_CHILD(child, parent)
    if ((step->wanted ? child->kind == step->wanted : child->kind != XML_ATTRIBUTE) &&
        (!step->text || g_str_equal(xml_local_name(child), step->text)))
        PUSH(context.arena, children, child);
    return keep_matches(context, step, children);
}

static Found take_step(Context context, const Xpath *step, Nodes from)
{
    Nodes to = { 0 };
    const XmlNode *covered = context.document; /* the end of the descendants so far */
    EACH (each, from) {
        const XmlNode *node = *each;
        if (step->kind == XPATH_CHILDREN)
            PUSH_ALL(context.arena, to, children_of(context, step, node));
        else if (step->kind == XPATH_PARENTS && node->parent_distance)
            PUSH(context.arena, to, node - node->parent_distance);
        else if (step->kind == XPATH_DESCENDANTS)
            for (covered = MAX(covered, node); covered < node + node->size; covered++)
                if (covered->kind != XML_ATTRIBUTE)
                    PUSH(context.arena, to, covered);
    }
    return of_nodes(to);
}

static Found apply_operator(Context context, XpathKind kind, Found a, Found b)
{
    if (kind <= XPATH_AND)
        return of_truth(kind == XPATH_OR ? as_truth(a) || as_truth(b) : as_truth(a) && as_truth(b));
    if (kind <= XPATH_MORE)
        return of_truth(compare(context.arena, kind, a, b));
    if (kind == XPATH_UNION) {
        PUSH_ALL(context.arena, a.nodes, b.nodes);
        return of_nodes(a.nodes);
    }
    double x = as_number(context.arena, a), y = as_number(context.arena, b);
    double results[] = { x + y, x - y, x * y, x / y, fmod(x, y) };
    return of_number(results[kind - XPATH_ADD]);
}

static Found apply_to_text(Context context, const Xpath *call, const char *text)
{
    GString *all = arena_string(context.arena);
    for (int i = 1; i < call->operands.len; i++)
        g_string_append(all, as_text(context.arena, evaluate(context, call->operands.items[i])));
    switch (call->kind) {
    case XPATH_CONTAINS:
        return of_truth(strstr(text, all->str));
    case XPATH_STARTS_WITH:
        return of_truth(g_str_has_prefix(text, all->str));
    case XPATH_STRING_LENGTH:
        return of_number(g_utf8_strlen(text, -1));
    case XPATH_NORMALIZE_SPACE:
        for (; *text; text++)
            if (!g_ascii_isspace(*text) || !g_ascii_isspace(text[1]))
                g_string_append_c(all, g_ascii_isspace(*text) ? ' ' : *text);
        return of_text(g_strstrip(all->str));
    default:
        return of_text(g_string_prepend(all, text)->str);
    }
}

static Found apply_function(Context context, const Xpath *call, Found first)
{
    double total = 0;
    switch (call->kind) {
    case XPATH_LAST:
    case XPATH_POSITION:
        return of_number(call->kind == XPATH_LAST ? context.count : context.position);
    case XPATH_COUNT:
        return of_number(first.nodes.len);
    case XPATH_SUM:
        EACH (node, first.nodes)
            total += as_number(context.arena, of_text(xml_text(context.arena, *node)));
        return of_number(total);
    case XPATH_NAME:
        return of_text(first.nodes.len ? first.nodes.items[0]->name : "");
    case XPATH_LOCAL_NAME:
        return of_text(first.nodes.len ? xml_local_name(first.nodes.items[0]) : "");
    case XPATH_NUMBER:
        return of_number(as_number(context.arena, first));
    case XPATH_BOOLEAN:
    case XPATH_NOT:
        return of_truth(as_truth(first) == (call->kind == XPATH_BOOLEAN));
    case XPATH_TRUE:
    case XPATH_FALSE:
        return of_truth(call->kind == XPATH_TRUE);
    default:
        return apply_to_text(context, call, as_text(context.arena, first));
    }
}

static Found evaluate(Context context, const Xpath *path)
{
    if (path->kind == XPATH_TEXT)
        return of_text(path->text);
    if (path->kind == XPATH_DIGITS)
        return of_number(as_number(context.arena, of_text(path->text)));
    if (!path->operands.len)
        return of_nodes(VEC_OF(context.arena, Nodes,
                               path->kind == XPATH_ROOT ? context.document : context.node));
    Found first = evaluate(context, path->operands.items[0]);
    if (path->kind <= XPATH_UNION)
        return apply_operator(context, path->kind, first, evaluate(context, LAST(path->operands)));
    if (path->kind == XPATH_FILTER)
        return of_nodes(keep_matches(context, path, first.nodes));
    return path->kind >= XPATH_PARENTS ? take_step(context, path, first.nodes)
                                       : apply_function(context, path, first);
}

static void append_found(KernelCall *call, Found found)
{
    Column *result = call->result;
    const Type *type = result->type;
    if (type->kind == T_ARRAY) {
        int64_t first = result->children->rows;
        EACH (node, found.nodes)
            column_append_string(result->children, (*node)->text);
        column_append_slice(result, first);
    } else if (type->kind == T_STRING) {
        column_append_string(result, as_text(call->scratch, found));
    } else if (type->kind == T_BOOLEAN) {
        APPEND(bool, result, as_truth(found));
    } else if (type_is_integral(type)) {
        int64_t whole = number_to_long(as_number(call->scratch, found));
        column_append_integer(result,
                              type->kind == T_LONG ? whole : CLAMP(whole, INT32_MIN, INT32_MAX));
    } else {
        column_append_real(result, as_number(call->scratch, found));
    }
}

static void xpath_row(KernelCall *call, int64_t row)
{
    Bytes text = kernel_bytes(call, 0, row);
    if (!text.length || !kernel_bytes(call, 1, row).length)
        return;
    arena_reset(call->scratch);
    const Xpath *path = kernel_compiled(call, 1, row, xpath_compile);
    const XmlNode *document = path ? xml_tree_parse(call->scratch, text, &call->error) : NULL;
    if (document && call->result->type->element && !xpath_gives_nodes(path))
        kernel_fail(call, "INVALID_XPATH", "xpath takes a path that selects nodes");
    else if (document)
        append_found(call, evaluate((Context){ call->scratch, document, document, 1, 1 }, path));
}

#define XPATH(names, type, text)                                                                   \
    { names, "string!, const string!", type, FN_RAISES, .row = xpath_row, .doc = text }

const Function xpath_functions[] = {
    XPATH("xpath", "array<string>", "The texts and attributes of XML that an XPath selects."),
    XPATH("xpath_string", "string", "The text of the first node that an XPath selects."),
    XPATH("xpath_boolean", "boolean", "Whether an XPath holds, or selects a node."),
    XPATH("xpath_short", "smallint", "An XPath's value; 0 if it is no number."),
    XPATH("xpath_int", "int", "An XPath's value; 0 if it is no number."),
    XPATH("xpath_long", "bigint", "An XPath's value; 0 if it is no number."),
    XPATH("xpath_float", "float", "An XPath's value; NaN if it is no number."),
    XPATH("xpath_double xpath_number", "double", "An XPath's value; NaN if it is no number."),
    { 0 },
};
