/* bind/functions/xpath.h: XPath 1.0 in its abbreviated syntax, without variables or named axes. */
#pragma once
#include "base/xml_tree.h"

/* The operators stand by precedence; the functions follow. */
// clang-format off
#define XPATH_OPERATORS(X)                                                                         \
    X(OR, "or", 1) X(AND, "and", 2) X(EQUAL, "=", 3) X(UNEQUAL, "!=", 3)                           \
    X(AT_MOST, "<=", 4) X(LESS, "<", 4) X(AT_LEAST, ">=", 4) X(MORE, ">", 4)                       \
    X(ADD, "+", 5) X(SUBTRACT, "-", 5)                                                             \
    X(MULTIPLY, "*", 6) X(DIVIDE, "div", 6) X(MODULO, "mod", 6) X(UNION, "|", 8)

/* With the least and the most arguments. */
#define XPATH_FUNCTIONS(X)                                                                         \
    X(LAST, "last", 0, 0) X(POSITION, "position", 0, 0) X(COUNT, "count", 1, 1)                    \
    X(SUM, "sum", 1, 1) X(NAME, "name", 0, 1) X(LOCAL_NAME, "local-name", 0, 1)                    \
    X(STRING, "string", 0, 1) X(NUMBER, "number", 0, 1) X(BOOLEAN, "boolean", 1, 1)                \
    X(NOT, "not", 1, 1) X(TRUE, "true", 0, 0) X(FALSE, "false", 0, 0)                              \
    X(CONCAT, "concat", 2, INT_MAX) X(CONTAINS, "contains", 2, 2)                                  \
    X(STARTS_WITH, "starts-with", 2, 2) X(STRING_LENGTH, "string-length", 0, 1)                    \
    X(NORMALIZE_SPACE, "normalize-space", 0, 1)
// clang-format on

#define XPATH_KIND(name, ...) XPATH_##name,
typedef enum XpathKind {
    XPATH_OPERATORS(XPATH_KIND) XPATH_FUNCTIONS(XPATH_KIND) XPATH_TEXT, /* `text`, in quotes */
    XPATH_DIGITS,                                                       /* `text`, a number */
    XPATH_ROOT,                                                         /* the document */
    XPATH_SELF,                                                         /* the node in question */
    /* These take a step from the nodes of their first operand, and the others are predicates: */
    XPATH_PARENTS,
    XPATH_DESCENDANTS, /* with the nodes themselves */
    XPATH_CHILDREN,    /* of the kind `wanted`, and the name `text` unless that is NULL */
    XPATH_FILTER,      /* the same nodes, counted as one list */
} XpathKind;

typedef struct Xpath {
    XpathKind kind;
    VEC(struct Xpath *) operands;
    const char *text;
    XmlKind wanted; /* XML_DOCUMENT for elements and texts */
} Xpath;

/* A PatternCompiler, whose result is an Xpath. */
void *xpath_compile(Arena *arena, Bytes text, Error *err);

/* Whether its value is a set of nodes. */
static inline bool xpath_gives_nodes(const Xpath *path)
{
    return path->kind >= XPATH_ROOT || path->kind == XPATH_UNION;
}
