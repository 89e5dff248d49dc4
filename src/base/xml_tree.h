/* base/xml_tree.h: one XML document, checked and indexed. Namespaces are not resolved, and
 * no entity is known but XML's own five, so nothing outside the text is ever read. */
#pragma once
#include "base/bytes.h"
#include "base/error.h"

typedef enum XmlKind { XML_DOCUMENT, XML_ELEMENT, XML_ATTRIBUTE, XML_TEXT } XmlKind;

/* Nodes stand in the order of the text. An element's attributes are its first children. */
typedef struct XmlNode {
    XmlKind kind;
    int size;            /* this node and all within it */
    int parent_distance; /* how many nodes back its parent is; 0 for the document */
    const char *name;    /* as written, with any prefix */
    const char *text;    /* of an attribute or a text */
} XmlNode;

#define EACH_XML_CHILD(child, node)                                                                \
    for (const XmlNode *child = (node) + 1; child < (node) + (node)->size; child += child->size)

static inline const char *xml_local_name(const XmlNode *node)
{
    const char *colon = strchr(node->name, ':');
    return colon ? colon + 1 : node->name;
}

/* The document. Fails if it is not well formed, or nests more than 1000 deep. */
[[nodiscard]] const XmlNode *xml_tree_parse(Arena *arena, Bytes text, Error *err);

/* An attribute's value, or all the text within a node. */
const char *xml_text(Arena *arena, const XmlNode *node);
