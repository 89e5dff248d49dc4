#include "base/xml_tree.h"

enum { MAX_DEPTH = 1000 };

typedef struct Reader {
    Arena *arena;
    VEC(XmlNode) nodes;
    int open, depth;
    GString *text; /* that has come since the last tag */
} Reader;

static void add_node(Reader *reader, XmlKind kind, const char *name, const char *text)
{
    PUSH(reader->arena, reader->nodes,
         (XmlNode){ kind, 1, reader->nodes.len - reader->open, arena_strdup(reader->arena, name),
                    arena_strdup(reader->arena, text) });
}

static void end_text(Reader *reader)
{
    if (reader->text->len && reader->depth)
        add_node(reader, XML_TEXT, "", reader->text->str);
    g_string_truncate(reader->text, 0);
}

static void open_element([[maybe_unused]] GMarkupParseContext *context, const char *name,
                         const char **keys, const char **values, void *data, GError **error)
{
    Reader *reader = data;
    end_text(reader);
    if (reader->depth == MAX_DEPTH || (!reader->depth && reader->nodes.len > 1))
        return g_set_error_literal(error, G_MARKUP_ERROR, G_MARKUP_ERROR_INVALID_CONTENT,
                                   reader->depth ? "it nests too deeply" : "it has a second root");
    add_node(reader, XML_ELEMENT, name, NULL);
    reader->open = reader->nodes.len - 1;
    reader->depth++;
    for (; *keys; keys++, values++)
        if (!g_str_equal(*keys, "xmlns") && !g_str_has_prefix(*keys, "xmlns:"))
            add_node(reader, XML_ATTRIBUTE, *keys, *values);
}

static void close_element([[maybe_unused]] GMarkupParseContext *context,
                          [[maybe_unused]] const char *name, void *data,
                          [[maybe_unused]] GError **error)
{
    Reader *reader = data;
    end_text(reader);
    XmlNode *element = &reader->nodes.items[reader->open];
    element->size = reader->nodes.len - reader->open;
    reader->open -= element->parent_distance;
    reader->depth--;
}

static void add_text([[maybe_unused]] GMarkupParseContext *context, const char *text, gsize length,
                     void *data, [[maybe_unused]] GError **error)
{
    g_string_append_len(((Reader *)data)->text, text, length);
}

const XmlNode *xml_tree_parse(Arena *arena, Bytes text, Error *err)
{
    static const GMarkupParser events = { open_element, close_element, add_text };
    Reader reader = { arena, .text = arena_string(arena) };
    add_node(&reader, XML_DOCUMENT, "", NULL);
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&events, G_MARKUP_TREAT_CDATA_AS_TEXT, &reader, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_markup_parse_context_parse(context, text.data, text.length, &error) ||
        !g_markup_parse_context_end_parse(context, &error) || reader.nodes.len == 1)
        return fail(err, "INVALID_XML", NOWHERE, "the text is not XML: %s",
                    error ? error->message : "it has no element");
    reader.nodes.items->size = reader.nodes.len;
    return reader.nodes.items;
}

const char *xml_text(Arena *arena, const XmlNode *node)
{
    if (node->text)
        return node->text;
    GString *text = arena_string(arena);
    for (const XmlNode *inner = node; inner < node + node->size; inner++)
        if (inner->kind == XML_TEXT)
            g_string_append(text, inner->text);
    return text->str;
}
